"""A proximal Newton method on a working set, whose subproblems are solved by coordinate descent.

It minimizes penalty(x) + loss(design*x), where the loss is the conjugate of u's cost. The few entries of u in which
that is not smooth, such as the multiplier of an equation, are smoothed by the method of multipliers.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.coordinate.columns import ColumnReader, Columns
from lagrange.solve.structured.coordinate.effort import Effort
from lagrange.solve.structured.coordinate.hessian import Hessian
from lagrange.solve.structured.coordinate.penalty import Optimality, Penalty
from lagrange.solve.structured.coordinate.subproblem import Subproblem
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.dense.newton import OBJECTIVE_ROUNDING, armijo_length, loss_curvature
from lagrange.solve.structured.saddle import BlockMatrix, Iterate
from lagrange.solve.structured.uniform import expanded

_MOST_STEPS = 200
_MOST_STALLED_STEPS = 8
"""The method gives up after this many steps that neither halve the gap nor clearly lower the objective."""
_CLEAR_DECREASE = 1e-3
_FEWEST_NEW = 100
_MOST_INTERCEPTS = 32
"""Up to this many unpenalized entries are eliminated from each subproblem, which centres the other columns."""
_LOOSEST_REDUCTION, _FACTORED_REDUCTION = 0.1, 1e-3
_LEAST_GAP = 1e-14
_LEAST_SCALE = 1e-4
"""The gap is relative to at least this share of the first objective, so that an optimum of 0 can be reached."""
_RANK = 1e-12
"""An eigenvalue of a matrix with a unit diagonal is taken for 0 under this."""
_AUGMENTATION = 0.1
"""An equation's penalty starts by adding this share to the Hessian's trace."""


class Descent:
    """The method keeps its point and its working set, so that it starts warm when it is given other costs."""

    def __init__(self, design: BlockMatrix, start: Array, options: SolveOptions) -> None:
        self.design, self.x, self.options = design, start, options
        self.u, self.scale, self._least_scale = np.zeros(design.shape[0]), 0.0, 0.0
        self._reader, self._effort, self._rng = ColumnReader(design), Effort(), np.random.default_rng(0)
        self._working_set: Positions = np.zeros(0, np.intp)
        self._columns: Columns = np.zeros((0, self.u.size))

    def gaps(self, penalty: Penalty, u_cost: SeparableCost, target: float) -> Iterator[float]:
        """Step for as long as there is progress, and yield an estimate of the relative gap at each point."""
        self._begin(penalty, u_cost)
        least, lowest, stalled = np.inf, np.inf, 0
        for _ in range(_MOST_STEPS):
            optimality, value, gap = self._measure()
            if np.isnan(gap):
                return
            yield gap
            stalled = 0 if gap < least / 2 or value < lowest - _CLEAR_DECREASE * self.scale else stalled + 1
            least, lowest = (least, lowest) if stalled else (min(least, gap), min(lowest, value))
            if stalled > _MOST_STALLED_STEPS or gap < _LEAST_GAP or self.options.out_of_time:
                return
            self._choose_working_set(optimality)
            if not self._search(self._newton_point(self._reduction(gap, target)), value):
                return
            self._update_multipliers()

    def iterate(self, rescalings: int = 1) -> Iterate:
        """Return x, and u scaled this many times by the factor that makes it feasible."""
        return self.x.copy(), self._u_cost.clip(self.u * self._penalty.dual_rescaling(self._slope) ** rescalings)

    def _reduction(self, gap: float, target: float) -> float:
        """Return the factor by which the next subproblem's residual should fall."""
        wanted = max(np.sqrt(gap), target / gap / 4 if gap > target else 0)
        if self._effort.direct and self._model is not None:
            # On a settled working set, accuracy costs one more factorization, and only that brings real progress.
            return float(min(wanted, _FACTORED_REDUCTION))
        return float(min(_LOOSEST_REDUCTION, max(wanted, np.abs(self._rates).max(initial=0))))

    def _begin(self, penalty: Penalty, u_cost: SeparableCost) -> None:
        self._penalty, self._u_cost, self._loss, cost = penalty, u_cost, u_cost, penalty.cost
        self.x = cost.clip(self.x).copy()
        self._scores, self._damping = self.design @ self.x, 1.0
        self._model: tuple[Array, Hessian] | None = None
        self._intercepts = cost.free_linear & ~penalty.grouped
        self._intercepts &= self._intercepts.sum() <= _MOST_INTERCEPTS
        columns = self._reader.take(np.flatnonzero(self._intercepts))
        self._intercept_columns = columns if isinstance(columns, np.ndarray) else columns.toarray()
        self._widths = np.where(
            (cost.quadratic == 0) & np.isfinite(cost.upper - cost.lower), cost.upper - cost.lower, 0
        )
        self._equations = np.flatnonzero(~expanded(u_cost.strictly_convex, u_cost.size))
        self._multipliers, self._residuals = self.u[self._equations], np.full(self._equations.size, np.inf)
        self._rates = np.zeros(0)
        self._augmentation = self._first_augmentation()
        self._augment()

    def _first_augmentation(self) -> Array:
        if not self._equations.size:
            return np.zeros(0)
        curvature = loss_curvature(self._u_cost, self._u_cost.conjugate_argmax(self._scores), self._scores, 1).copy()
        curvature[self._equations] = 0
        trace = curvature @ (self.design @ self._rng.choice([-1.0, 1.0], self.x.size)) ** 2
        norms = [np.linalg.norm(self.design.rmatvec(np.eye(1, self.u.size, int(row))[0])) for row in self._equations]
        return np.asarray(_AUGMENTATION * (trace or 1) / np.square(norms) / self._equations.size)

    def _augment(self) -> None:
        """Add to u's cost a proximal term about the multipliers."""
        if self._equations.size:
            quadratic, linear = np.zeros((2, self.u.size))
            quadratic[self._equations] = 1 / self._augmentation
            linear[self._equations] = -self._multipliers / self._augmentation
            self._loss = self._u_cost.plus(linear, quadratic)

    def _update_multipliers(self) -> None:
        if self._equations.size:
            found = self._loss.conjugate_argmax(self._scores)[self._equations]
            residuals = (found - self._multipliers) / self._augmentation
            # A residual that falls slowly without changing sign shows too weak a penalty.
            self._rates = rates = residuals / self._residuals
            self._augmentation *= np.where((rates > 1 / 4) & (rates < 1.01), 4, 1)
            self._multipliers, self._residuals = found, residuals
            self._augment()

    def _measure(self) -> tuple[Optimality, float, float]:
        """Update u and the slope. The gap counts each violation times the distance that its entry might move."""
        self.u = self._loss.conjugate_argmax(self._scores)
        self._slope = self.design.rmatvec(self.u)
        optimality = self._penalty.optimality(self.x, self._slope)
        residuals = np.abs(self.u[self._equations] - self._multipliers) / self._augmentation
        error = optimality.violation @ np.maximum(self._widths, np.abs(self.x).max())
        error += residuals.sum() * np.abs(self.u).max()
        value = self._penalty.value(self.x) + float(self.u @ self._scores - self._loss.value(self.u).sum())
        objective = value - float((self._multipliers**2 / self._augmentation).sum() / 2)
        self._least_scale = self._least_scale or _LEAST_SCALE * abs(objective)
        self.scale = max(abs(objective), self._least_scale)
        if not self.x.any() and optimality.violation.any():
            return optimality, value, np.inf
        return optimality, value, float(np.divide(error, self.scale)) if error else 0.0

    def _choose_working_set(self, optimality: Optimality) -> None:
        """Take the support and the entries of the highest priority, unless the present set is still about as good."""
        priority, outside = optimality.priority, np.ones(self.x.size, bool)
        outside[self._working_set] = outside[self._intercepts] = False
        chosen = priority == np.inf
        support, violators = int(chosen.sum()), int((priority > 0).sum())
        count = min(max(_FEWEST_NEW, 2 * int((self.x != 0).sum())), violators - support + _FEWEST_NEW + support // 8)
        if not (priority[outside] > 0).any() and self._working_set.size <= 2 * (support + count):
            return
        rank = max(0, self.x.size - support - count - 1)
        threshold = np.partition(priority, rank)[rank]
        chosen |= priority >= threshold if threshold > 0 or not rank else priority > threshold
        self._working_set, self._model = np.flatnonzero(chosen & ~self._intercepts), None
        self._columns = self._reader.take(self._working_set)

    def _newton_point(self, reduction: float) -> Array:
        """Minimize the quadratic model of the loss, plus the penalty, on the working set."""
        chosen, intercepts = self._working_set, self._intercepts
        curvature = loss_curvature(self._loss, self.u, self._scores, self._damping)
        weighted = self._intercept_columns * curvature
        inverse_root = _inverse_root(weighted @ self._intercept_columns.T)
        correction = self._columns @ weighted.T @ inverse_root
        reduced = (self._slope + self._penalty.cost.linear)[intercepts] @ inverse_root
        point = self.x.copy()
        if chosen.size:
            if self._model is None or not np.array_equal(curvature, self._model[0]):
                self._model = None  # The old factor is freed before the new one is made.
                self._model = curvature, Hessian.weighted(self._columns, curvature, correction)
            slope, start = self._slope[chosen] - correction @ reduced, self.x[chosen]
            subproblem = Subproblem(self._penalty.take(chosen), self._model[1], slope, start, self.options)
            point[chosen] = subproblem.solve(reduction, self._effort, self._rng)
        point[intercepts] -= inverse_root @ (reduced + (point - self.x)[chosen] @ correction)
        return point

    def _search(self, point: Array, value: float) -> bool:
        """Move towards the point as far as Armijo's condition allows, and return whether that was possible."""
        step, penalty = point - self.x, self._penalty
        moved = step[self._working_set] @ self._columns + step[self._intercepts] @ self._intercept_columns
        predicted = penalty.value(point) - penalty.value(self.x) + float(self._slope @ step)
        rounding = OBJECTIVE_ROUNDING * (abs(value) + np.abs(self.u) @ np.abs(self._scores))

        def objective(length: float) -> float:
            loss = self._loss.conjugate(self._scores + length * moved).sum()
            return penalty.value(self.x + length * step) + float(loss)

        length = armijo_length(objective, value + rounding, predicted)
        self.x, self._scores = point if length == 1 else self.x + length * step, self._scores + length * moved
        self._damping = self._damping / 10 if length == 1 else min(1, self._damping * 10)
        return length > 0


def _inverse_root(matrix: Array) -> Array:
    """Return T for which T*T' is a generalized inverse of the positive semidefinite matrix."""
    units = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
    spectrum, vectors = np.linalg.eigh(matrix / units / units[:, None])
    return np.asarray(vectors[:, spectrum > _RANK] / np.sqrt(spectrum[spectrum > _RANK]) / units[:, None])
