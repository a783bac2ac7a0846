"""A proximal Newton method on a working set, whose subproblems are solved by coordinate descent.

It minimizes penalty(x) + loss(design*x), where the loss is the conjugate of u's cost.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.coordinate.budget import Budget
from lagrange.solve.structured.coordinate.effort import NEWTON_OVERHEAD, Effort, epoch_work
from lagrange.solve.structured.coordinate.equations import Equations
from lagrange.solve.structured.coordinate.hessian import Hessian
from lagrange.solve.structured.coordinate.penalty import Optimality, Penalty
from lagrange.solve.structured.coordinate.subproblem import Subproblem
from lagrange.solve.structured.coordinate.working_set import WorkingSet
from lagrange.solve.structured.dense.newton import OBJECTIVE_ROUNDING, armijo_length, loss_curvature
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.uniform import expanded

_MOST_STEPS = 400
_MOST_STALLED_STEPS = 8, 24
"""The method gives up after this many steps that neither halve the gap nor clearly lower the objective.

The second number is for a piecewise linear loss, whose pieces take more steps to settle.
"""
_MOST_UNSOLVED = 1
"""It also gives up after more than this many subproblems in a row that were not solved and did not halve the gap."""
_CLEAR_DECREASE = 1e-3
_LOOSEST_REDUCTION, _FACTORED_REDUCTION, _TIGHTEST_REDUCTION = 0.1, 1e-3, 1e-12
_CHEAP_EPOCHS = 30
"""An exact model is solved to the end if this many epochs cost less than another step would."""
_RESTART_DAMPING = 0.03
_LEAST_GAP = 1e-14
_LEAST_SCALE = 1e-4
"""The gap is relative to at least this share of the first objective after 0, so that an optimum of 0 can be reached."""


class Descent:
    """The method keeps its point and its working set, so that it starts warm when it is given other costs."""

    def __init__(self, saddle: SaddleProblem, start: Array, budget: Budget, options: SolveOptions) -> None:
        self.design, self.x, self.u, self.options = saddle.design, start, np.zeros(saddle.u_cost.size), options
        self.scale = self._least_scale = 0.0
        """The size of the objective, to which gaps are relative."""
        grouped = Penalty.of(saddle.x_cost, saddle.x_blocks).grouped
        self._working_set = WorkingSet(self.design, expanded(saddle.x_cost.free_linear, start.size) & ~grouped)
        self._budget, self._effort = budget, Effort(is_excessive=budget.is_exceeded)
        self._rng = np.random.default_rng(0)
        self._equations: Equations
        self._damping, self._error_ratio = 1.0, np.inf

    def gaps(self, saddle: SaddleProblem, target: float) -> Iterator[float]:
        """Step for as long as there is progress, and yield an estimate of the relative gap at each point.

        The problem has the design and the unpenalized entries of the one that the method was made with.
        """
        self._begin(saddle)
        least, lowest, stalled, unsolved, solved = np.inf, np.inf, 0, 0, True
        for _ in range(_MOST_STEPS):
            optimality, value, gap = self._measure()
            if np.isnan(gap):
                return
            yield gap
            unsolved = 0 if solved or gap < least / 2 else unsolved + 1
            stalled = 0 if gap < least / 2 or value < lowest - _CLEAR_DECREASE * self.scale else stalled + 1
            least, lowest = (least, lowest) if stalled else (min(least, gap), min(lowest, value))
            if stalled > _MOST_STALLED_STEPS[self._equations.is_piecewise_linear] or unsolved > _MOST_UNSOLVED:
                return
            self._budget.least_gap = min(self._budget.least_gap, gap)
            if gap < _LEAST_GAP or self._effort.is_spent or self.options.out_of_time:
                return
            self._working_set.choose(optimality.priority, int(np.count_nonzero(self.x)))
            point, solved = self._newton_point(gap, target)
            if not self._search(point, value):
                return
            if self._equations.update(self._scores, self._error_ratio) and self._equations.is_piecewise_linear:
                # The loss is a new one, and many samples change their piece.
                least, lowest, self._damping = np.inf, np.inf, max(self._damping, _RESTART_DAMPING)

    def iterate(self, rescalings: int = 1) -> Iterate:
        """Return x, and u scaled this many times by the factor that makes it feasible."""
        return self.x.copy(), self._u_cost.clip(self.u * self._penalty.dual_rescaling(self._slope) ** rescalings)

    def _begin(self, saddle: SaddleProblem) -> None:
        cost = saddle.x_cost.compacted
        self._budget.restart(self._effort.total)
        self._penalty, self._u_cost = Penalty.of(saddle.x_cost, saddle.x_blocks), saddle.u_cost
        self.x = cost.clip(self.x)
        self._scores, self._damping = self.design @ self.x, 1.0
        self._widths = np.where(cost.quadratic == 0, np.nan_to_num(cost.upper - cost.lower, posinf=0), 0)
        self._equations = Equations(saddle, self.u, self._scores)

    def _measure(self) -> tuple[Optimality, float, float]:
        """Update u and the slope, and return the optimality of x, the objective and the relative gap.

        The gap counts each violation times the distance that its entry might move.
        """
        equations = self._equations
        self.u = equations.loss.conjugate_argmax(self._scores)
        self._slope = self.design.rmatvec(self.u)
        optimality = self._penalty.optimality(self.x, self._slope)
        error = (optimality.violation * np.maximum(self._widths, np.abs(self.x).max())).sum()
        u_error = np.abs(equations.residuals(self.u)).sum() * np.abs(self.u).max()
        self._error_ratio, error = float(np.divide(error, u_error)), error + u_error
        value = self._penalty.value(self.x) + float(self.u @ self._scores - equations.loss.value(self.u).sum())
        size = abs(value - equations.constant)
        self._least_scale = self._least_scale or _LEAST_SCALE * size * self.x.any()
        self.scale = max(size, self._least_scale)
        if not self.x.any() and optimality.violation.any():
            self._error_ratio = np.inf
            return optimality, value, np.inf
        return optimality, value, float(np.divide(error, self.scale)) if error else 0.0

    def _newton_point(self, gap: float, target: float) -> tuple[Array, bool]:
        """Minimize the penalty plus the loss's quadratic model on the working set, and say whether that succeeded."""
        entries, intercepts = self._working_set.entries, self._working_set.intercepts
        curvature = loss_curvature(self._equations.loss, self.u, self._scores, self._damping)
        hessian, coupling, inverse_root = self._working_set.reduced_hessian(curvature)
        intercept_slope = (self._slope + self._penalty.cost.linear)[intercepts] @ inverse_root
        point, solved = self.x.copy(), True
        if entries.size:
            slope = self._slope[entries] - coupling @ intercept_slope
            subproblem = Subproblem(self._penalty.take(entries), hessian, slope, self.x[entries], self.options)
            solved = subproblem.solve(self._reduction(gap, target, hessian), self._effort, self._rng)
            point[entries] = subproblem.x
        point[intercepts] -= inverse_root @ (intercept_slope + (point - self.x)[entries] @ coupling)
        return point, solved

    def _reduction(self, gap: float, target: float, hessian: Hessian) -> float:
        """Return the factor by which the subproblem's residual should fall."""
        working_set, needed = self._working_set, target / gap / 4 if gap > target else 0
        is_exact = working_set.is_complete and self._u_cost.free_quadratic.all() and not self._equations.rows.size
        if is_exact and _CHEAP_EPOCHS * epoch_work(hessian.factor, slice(None)) < NEWTON_OVERHEAD:
            return max(needed / 10, _TIGHTEST_REDUCTION)
        wanted = max(float(np.sqrt(gap)), needed)
        if self._effort.direct and working_set.is_unchanged:
            # Accuracy costs one more factorization, and only that brings real progress.
            return min(wanted, _FACTORED_REDUCTION)
        return min(_LOOSEST_REDUCTION, max(wanted, self._equations.rate))

    def _search(self, point: Array, value: float) -> bool:
        """Move towards the point as far as Armijo's condition allows, and return whether that was possible."""
        step, penalty = point - self.x, self._penalty
        moved = self._working_set.image(step)
        predicted = penalty.value(point) - penalty.value(self.x) + float(self._slope @ step)
        rounding = OBJECTIVE_ROUNDING * (abs(value) + np.abs(self.u) @ np.abs(self._scores))

        def objective(length: float) -> float:
            loss = self._equations.loss.conjugate(self._scores + length * moved).sum()
            return penalty.value(self.x + length * step) + float(loss)

        length = armijo_length(objective, value + rounding, predicted)
        self.x, self._scores = point if length == 1 else self.x + length * step, self._scores + length * moved
        self._damping = self._damping / 10 if length == 1 else min(1, self._damping * 10)
        return length > 0
