"""Maximizes a dual function that has no formula, by Kelley's cutting-plane method within a trust region (boxstep).

Each point of the subproblem gives an optimality cut, a plane above the dual function, and each ray gives a feasibility
cut. The master problem maximizes over the cuts, for the next multipliers and an upper bound on the dual's optimum. Only
a subproblem's proven bound is taken as a value of the dual function.
"""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence

import numpy as np

from lagrange.algebra.nodes import Tensor
from lagrange.algebra.problem import Constraint, Problem
from lagrange.algebra.terms import is_affine
from lagrange.duality.lagrangian import multiplier_of
from lagrange.duality.relaxation import subproblem
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import Array
from lagrange.solve import highs
from lagrange.solve.conic.checking import Point
from lagrange.solve.conic.entries import family
from lagrange.solve.options import SolveOptions
from lagrange.solve.report.labelled import Table
from lagrange.solve.report.record import Side, Status
from lagrange.solve.report.tables import Tables
from lagrange.solve.search.bound import Bound
from lagrange.solve.search.global_search import global_minimum
from lagrange.solve.search.result import SearchResult
from lagrange.solve.search.vectorized import VectorizedProblem
from lagrange.solve.tolerances import SEARCH_GAP_SHARE

_MOST_STALLED_STEPS = 25
"""The method stops after this many steps in a row, for each multiplier, that move neither bound."""
_MOST_UNPROVEN_SUBPROBLEMS = 8
"""The method stops once more subproblems than this have ended with no proven bound."""
_LARGEST_RADIUS = 1e12
_METHOD = "cutting planes"
_MASTER_TOLERANCE = 1e-10
"""This is the least tolerance that HiGHS accepts."""
_SUBGRADIENT_ROUNDING = 1e-13
"""A row's value under this share of its largest is what rounding left of a row that holds with equality."""


class CuttingPlanes:
    def __init__(
        self, problem: Problem, relaxed: Sequence[Constraint], evaluator: Evaluator, options: SolveOptions
    ) -> None:
        self.problem, self.relaxed, self.evaluator, self.options = problem, relaxed, evaluator, options
        self.subproblem = subproblem(problem, relaxed)
        self.exists = [family(evaluator, constraint.axes, constraint.guard).exists for constraint in relaxed]
        pairs = zip(relaxed, self.exists, strict=True)
        self.lower = np.concatenate(
            [np.full(e.sum(), -np.inf if constraint.cone == "==" else 0.0) for constraint, e in pairs]
        )
        """The multipliers have these lower bounds."""
        self.optimality_cuts: list[Array] = []
        """Each holds the objective and the relaxed rows at a point of the subproblem."""
        self.feasibility_cuts: list[Array] = []
        """Each holds their slopes along a ray, whose sum, weighted by the multipliers, must not be negative."""
        self.centre: Array | None = None
        self.best, self.upper_bound = -math.inf, math.inf
        self.history: list[tuple[float, float]] = []

    def _arrays(self, multipliers: Array) -> dict[str, Array]:
        arrays, start = {}, 0
        for constraint, exists in zip(self.relaxed, self.exists, strict=True):
            arrays[constraint.label] = np.zeros(exists.shape)
            arrays[constraint.label][exists] = multipliers[start : (start := start + int(exists.sum()))]
        return arrays

    def _vector(self, arrays: Sequence[Array]) -> Array:
        return np.concatenate([array[exists] for array, exists in zip(arrays, self.exists, strict=True)])

    def _cut_at(self, point: Point) -> Array:
        at_point = self.evaluator.at(point)
        rows = self._vector(
            [at_point.array(Tensor(constraint.expr * constraint.guard, constraint.axes)) for constraint in self.relaxed]
        )
        return np.append(self.problem.sign * at_point.number(self.problem.objective), rows)

    def _solve_subproblem(self, multipliers: Array) -> SearchResult:
        """Solve the subproblem at these multipliers, and add the cuts that it gives."""
        arrays = self._arrays(multipliers)
        values = {
            **self.evaluator.values,
            **{multiplier_of(constraint).name: arrays[constraint.label] for constraint in self.relaxed},
        }
        result = global_minimum(VectorizedProblem(self.subproblem, Evaluator(values)), self.options)
        if result.best is not None and np.isfinite(cut := self._cut_at(result.best.point)).all():
            self.optimality_cuts.append(cut)
        if result.ray is not None and self._affine:
            origin = {name: np.zeros_like(array) for name, array in result.ray.items()}
            cut = self._cut_at(result.ray) - self._cut_at(origin)
            self.feasibility_cuts.append(cut / np.abs(cut).max())
        if result.bound > self.best:
            self.centre, self.best = multipliers, result.bound
        return result

    @property
    def _affine(self) -> bool:
        return is_affine(self.problem.objective) and all(is_affine(constraint.expr) for constraint in self.relaxed)

    def _solve_master(self, centre: Array, radius: float) -> tuple[Array | None, float]:
        """Return the master problem's maximizer within the radius, and its value, which is -inf if it is infeasible."""
        optimality_cuts, feasibility_cuts = (
            np.reshape(cuts, (-1, self.lower.size + 1)) for cuts in (self.optimality_cuts, self.feasibility_cuts)
        )
        rows = np.vstack([optimality_cuts, feasibility_cuts])
        epigraph_column = np.append(np.ones(len(optimality_cuts)), np.zeros(len(feasibility_cuts)))
        slopes = rows[:, 1:]
        slopes = np.where(np.abs(slopes) > _SUBGRADIENT_ROUNDING * np.abs(slopes).max(0, initial=0), slopes, 0)
        cost = np.append(-1.0, np.zeros(centre.size))
        program = highs.inequalities(cost, np.column_stack([epigraph_column, -slopes]), rows[:, 0])
        low = np.append(-np.inf, np.maximum(self.lower, centre - radius))
        high = np.append(np.inf, centre + radius)
        answer = highs.minimize(program, low, high, tolerance=_MASTER_TOLERANCE, presolve=False)
        if answer.x is None or not math.isfinite(answer.bound):
            return None, -answer.bound
        return np.maximum(answer.x[1:], self.lower), -answer.bound

    def _gap_closed(self, upper_bound: float, share: float = SEARCH_GAP_SHARE) -> bool:
        return self.centre is not None and upper_bound - self.best <= share * self.options.tol * max(1, abs(self.best))

    def maximized(
        self, start: Mapping[str, Array], known: Point | None, feasibility_cuts: Sequence[Array], tables: Tables
    ) -> Bound | None:
        """Return the best bound, or None if none can be proven. A `known` feasible point gives a first cut."""
        began = time.perf_counter()
        self.feasibility_cuts += feasibility_cuts
        if feasibility_cuts and self._solve_master(np.zeros(self.lower.size), math.inf)[1] == -math.inf:
            return Bound(Side("infeasible", solver=_METHOD))
        if known is not None:
            self.optimality_cuts.append(self._cut_at(known))
        first = (
            self._vector([start[constraint.label] for constraint in self.relaxed])
            if start
            else np.zeros(self.lower.size)
        )
        for shift in (0, 1, -1, 10, -10, 1e3, -1e3):
            result = self._solve_subproblem(multipliers := np.maximum(first + shift, self.lower))
            if not result.unbounded and not result.method:
                return None
            if self.centre is not None or self.feasibility_cuts:
                self._trust_region_loop(multipliers)
                break
        seconds = time.perf_counter() - began
        if math.isinf(self.best) or self.centre is None:
            proven = self.best == math.inf or self.upper_bound == -math.inf
            side = Side("unbounded" if self.best > 0 else "infeasible", solver=_METHOD, seconds=seconds)
            return Bound(side, self.best) if proven else None
        status: Status = "optimal" if self._gap_closed(self.upper_bound, 1) else "local"
        arrays, sign = self._arrays(self.centre), self.problem.sign
        named = {multiplier_of(c).name: tables.labelled(arrays[c.label], c.axes, c.guard) for c in self.relaxed}
        cause = "reached the time limit" if self.options.out_of_time else "stalled"
        return Bound(
            Side(status, sign * self.best + 0.0, Table(named), 0.0, _METHOD, seconds),
            self.best,
            max(self.upper_bound - self.best, 0) if status == "optimal" else 0,
            arrays,
            "" if status == "optimal" else f"The cutting planes {cause} before they proved this bound to be the best.",
            tuple((sign * best, sign * upper_bound) for best, upper_bound in self.history),
        )

    def _trust_region_loop(self, multipliers: Array) -> None:
        radius, stalled_steps, unproven = 0.1 * max(1, float(np.abs(multipliers).max(initial=0))), 0, 0
        while (
            self.best < math.inf
            and not self.options.out_of_time
            and stalled_steps < _MOST_STALLED_STEPS * (1 + multipliers.size)
        ):
            centre, before = multipliers if self.centre is None else self.centre, (self.best, self.upper_bound)
            self.upper_bound = min(self.upper_bound, self._solve_master(centre, math.inf)[1])
            self.history.append((self.best, self.upper_bound))
            shown = (self.problem.sign * bound for bound in self.history[-1])
            self.options.progress("cutting planes: the bound is {:.7g}, and cannot pass {:.7g}".format(*shown))
            if self._gap_closed(self.upper_bound) or self.upper_bound == -math.inf:
                return
            trial, model_value = self._solve_master(centre, radius)
            while (trial is None or self._gap_closed(model_value, SEARCH_GAP_SHARE / 2)) and radius < _LARGEST_RADIUS:
                trial, model_value = self._solve_master(centre, radius := 4 * radius)
            if trial is None or radius >= _LARGEST_RADIUS or unproven > _MOST_UNPROVEN_SUBPROBLEMS:
                return
            result, step = self._solve_subproblem(trial), float(np.abs(trial - centre).max())
            unproven += result.bound == -math.inf and not result.unbounded
            gain, predicted_gain = result.bound - before[0], model_value - before[0]
            if gain >= predicted_gain / 2 and step >= radius / 2:
                radius *= 2
            elif gain < -predicted_gain and result.ray is None:
                radius = max(step, radius / 2) / 1.5
            stalled_steps = stalled_steps + 1 if (self.best, self.upper_bound) == before else 0
