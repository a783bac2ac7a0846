"""Solving a fractional program: the denominator's sign is checked, and the convex problem's point is brought back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from lagrange.algebra.nodes import ZERO, Expr
from lagrange.algebra.problem import Problem
from lagrange.analysis.collecting import has_hidden_domain
from lagrange.atoms.base import NEITHER
from lagrange.duality import Derivation
from lagrange.duality.ratios import restated_ratio
from lagrange.duality.reductions.base import Solution
from lagrange.duality.reductions.fractional import NORMALIZATION, NOT_AS_PRINTED, CharnesCooper
from lagrange.duality.signs import price_sign
from lagrange.duals import NoDual
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.evidence import DataEvidence
from lagrange.evaluation.operands import EVERYWHERE, Array, spread
from lagrange.solve.conic.checking import Checked, Checker, Point, size_of
from lagrange.solve.conic.side_solver import SideSolver
from lagrange.solve.conic.strict import on_strict_bounds
from lagrange.solve.report.assembly import Reporter, finite_interval, with_outputs
from lagrange.solve.report.labelled import Table
from lagrange.solve.report.record import Report, Side, Verdict
from lagrange.solve.report.tables import Tables
from lagrange.solve.task import DeclinedError, Task, convex_derivation
from lagrange.solve.tolerances import LEAST_POINT_SIZE, ON_STRICT_BOUND, TARGET_GAP_SHARE, VIOLATION_SAFETY_FACTOR

_ROUNDING = 1e-13
"""A denominator counts as 0 within this share of its terms. Any more below 0 could make the ratio unbounded."""
_NOT_ATTAINED = (
    "The optimum appears not to be attained: the ratio approaches it along a ray, and the point lies far out on that."
)


def ratio_report(task: Task) -> Report | None:
    """Return None if the model is no fractional program, and raise `DeclinedError` if nothing can be proven of it."""
    found = restated_ratio(task.problem, DataEvidence(task.instance.values))
    if found is None:
        return None
    try:
        with np.errstate(all="ignore"):
            return _RatioSolve(task, *found).report()
    except LagrangeError as error:
        if task.options.solver and not isinstance(error, NoDual):
            raise
        raise DeclinedError(error.cause) from None


def _arrays(table: Table) -> dict[str, Array]:
    return {name: item.array.astype(float) for name, item in table.labelled.items()}


@dataclass(frozen=True)
class _Optimum:
    """A solution in the model's variables that was checked against the model as it is written."""

    solution: Solution
    checked: Checked
    attained: bool


class _RatioSolve:
    def __init__(self, task: Task, reduction: CharnesCooper, derivation: Derivation) -> None:
        self.task, self.reduction, self.derivation = task, reduction, derivation
        self.problem, self.tol, self.evaluator = task.problem, task.options.tol, Evaluator(task.instance.values)

    def report(self) -> Report:
        """The reduced problem may have an optimum where the model has no point, so the constraints go first."""
        unproven, denominator = self.reduction.unproven, self.reduction.ratio.denominator
        if labels := sorted(unproven - {NORMALIZATION}):
            raise DeclinedError(f"the denominator in the constraint {labels[0]} is not proven to keep one sign")
        lowest = self._minimum(denominator if unproven else ZERO)
        if lowest.primal.status == "infeasible":
            return self._infeasible(lowest)
        if lowest.duality not in ("strong", "unbounded"):
            raise DeclinedError("no point was proven to satisfy the constraints")
        if not unproven or self._is_nonnegative(lowest, denominator):
            return self._with_sign_known(lowest)
        highest = self._minimum(-denominator)
        negated = restated_ratio(self.problem, DataEvidence(self.task.instance.values), -1)
        if negated and self._is_nonnegative(highest, -denominator):
            return _RatioSolve(self.task, *negated)._with_sign_known(highest)
        # Each reduced problem stands for the part of the feasible set where the denominator has its sign.
        for derivation in [self.derivation, negated[1]] if negated else [self.derivation]:
            if self._is_unbounded(part := self._solved(derivation.problem, derivation), lowest):
                reason = (
                    "The denominator does not keep one sign on the feasible set, and the ratio improves without end."
                )
                return self._without_optimum(part, Side("unavailable"), reason)
        raise DeclinedError("the denominator is not proven to keep one sign on the feasible set")

    def _solved(self, problem: Problem, derivation: Derivation | None = None) -> Report:
        instance, options = self.task.instance, self.task.options
        derived = derivation or convex_derivation(problem, instance, options)
        task = Task(problem, instance, options, problem.constraints, False, derived)
        gap_checker = task.gap_checker()
        report = Reporter(gap_checker, instance).report(gap_checker.verdict())
        return task.in_printed_unknowns(report) if derivation else report

    def _minimum(self, objective: Expr) -> Report:
        """Minimize another function under the model's constraints."""
        return self._solved(replace(self.reduction.region, objective=objective))

    def _is_nonnegative(self, lowest: Report, objective: Expr) -> bool:
        if lowest.duality != "strong" or lowest.interval is None:
            return False
        there = self.evaluator.at(_arrays(lowest.primal.variables))
        size = float(spread(there.magnitude(objective, EVERYWHERE), {}))
        return lowest.interval[0] >= -_ROUNDING * size

    def _is_unbounded(self, reduced: Report, feasible: Report) -> bool:
        """A ray proves it only if some point lies in the domains of the numerator and of the constraints' ratios."""
        if reduced.duality != "unbounded" or self.reduction.curvature != NEITHER:
            return False
        if has_hidden_domain(self.derivation.primal.objective):
            return False
        if not self.reduction.divisors:
            return True
        point = _arrays(feasible.primal.variables)
        return bool(point) and Checker(replace(self.problem, objective=ZERO), self.evaluator).check(point).feasible(
            self.tol
        )

    def _without_optimum(self, proof: Report, dual: Side, reason: str) -> Report:
        verdict: Verdict = "infeasible" if proof.primal.status == "infeasible" else "unbounded"
        notes = (*self.task.instance.notes, *([] if self.reduction.as_printed else [NOT_AS_PRINTED]))
        return Report(self.problem.sense, proof.primal, dual, verdict, reason, notes=notes)

    def _infeasible(self, proof: Report) -> Report:
        """The reduced problem's dual may have an optimum even so, which would say nothing of the model."""
        report = self._without_optimum(proof, Side("unavailable"), "No point satisfies the constraints.")
        return replace(report, certificate=proof.certificate)

    def _with_sign_known(self, feasible: Report) -> Report:
        reduced = self._solved(self.reduction.reduced, self.derivation)
        if self._is_unbounded(reduced, feasible):
            reason = "The ratio improves without end, along a ray or as its denominator nears 0."
            return self._without_optimum(reduced, reduced.dual, reason)
        if reduced.duality == "infeasible":
            reason = "The ratio has no value at any point that satisfies the constraints: its denominator is 0 there."
            return self._without_optimum(reduced, reduced.dual, reason)
        if reduced.duality == "strong" and (optimum := self._in_the_model(reduced, feasible)):
            return self._report(reduced, optimum)
        # The numerator's domain is the one restriction that was not yet tried with the constraints.
        if has_hidden_domain(self.derivation.primal.objective):
            alone = self._minimum(self.reduction.ratio.numerator * self.problem.sign)
            if alone.primal.status == "infeasible":
                return self._infeasible(alone)
        if reduced.duality == "strong":
            raise DeclinedError(f"it proves the bound {reduced.dual.value:.7g}, but gives no point that meets it")
        raise DeclinedError(f"the convex problem that it gives ended as {reduced.duality}")

    def _in_the_model(self, reduced: Report, feasible: Report) -> _Optimum | None:
        arrays = map(_arrays, (reduced.primal.variables, reduced.multipliers, reduced.reduced_costs))
        solution = Solution(float(reduced.dual.value or 0), *arrays)
        return self._along_ray(solution, feasible) if self._is_ray(solution) else self._optimum(solution)

    def _is_ray(self, solution: Solution) -> bool:
        """Say whether t might as well be 0, in which case y/t would be a quotient of rounding errors."""
        scale = self.reduction.scale
        if scale not in solution.point:
            return False
        point = {**solution.point, scale: np.zeros(())}
        sizes = {name: np.full(array.shape, size_of(point) * (name != scale)) for name, array in point.items()}
        checked = Checker(self.derivation.primal, self.evaluator).check(point, sizes)
        return not solution.point[scale] > 0 or (checked.feasible(self.tol) and self._meets(checked.value, solution))

    def _meets(self, value: float, solution: Solution, allowance: float = 0) -> bool:
        return abs(value - solution.value) + allowance <= self.tol * max(1, abs(solution.value))

    def _optimum(self, reduced: Solution, size: float | None = None, attained: bool = True) -> _Optimum | None:
        """Check a solution against the model. Entries smaller than `size`, by default the largest, count as that."""
        solution = self.reduction.invert(reduced, self.evaluator)
        floor = max(size_of(solution.point) if size is None else size, LEAST_POINT_SIZE)
        sizes = {name: np.maximum(np.abs(array), floor) for name, array in solution.point.items()}
        checked = Checker(self.problem, self.evaluator).check(solution.point, sizes)
        cost = checked.violation_cost([solution.multipliers[row.label] for row in self.problem.constraints])
        holds = checked.feasible(self.tol) and self._meets(checked.value, reduced, VIOLATION_SAFETY_FACTOR * cost)
        return _Optimum(solution, checked, attained) if holds else None

    def _along_ray(self, solution: Solution, feasible: Report) -> _Optimum | None:
        """Find a point that attains the optimum by one of Dinkelbach's steps, or else go far along the ray from it."""
        ratio, sign = self.reduction.ratio, self.problem.sign
        value = solution.value - self.evaluator.number(ratio.offset)
        slack = TARGET_GAP_SHARE * self.tol * max(1, abs(solution.value))
        # A value just beyond the optimum keeps the step's problem bounded.
        nearest = self._minimum((ratio.numerator - ratio.denominator * Fraction(value - sign * slack)) * sign)
        start = _arrays(nearest.primal.variables) or _arrays(feasible.primal.variables)
        there = self.evaluator.at(start)
        distance = abs(there.number(ratio.numerator) - value * there.number(ratio.denominator)) / slack
        for step, attained in ((0.0, True), (max(distance, 1), distance <= 1)):
            point = self._stepped(start, solution.point, step)
            if found := self._optimum(replace(solution, point=point), size_of(start), attained):
                return found
        return None

    def _stepped(self, start: Point, ray: Point, step: float) -> Mapping[str, Array]:
        """Return start + step*ray as a reduced point with t = 1. A long step would magnify the ray's noise."""
        noise = ON_STRICT_BOUND * size_of(ray)
        return {
            new: start[old] + step * np.where(np.abs(ray[new]) > noise, ray[new], 0)
            for old, new in self.reduction.names.items()
        }

    def _report(self, reduced: Report, optimum: _Optimum) -> Report:
        problem, checked, tables = self.problem, optimum.checked, Tables(self.task.instance, self.evaluator)
        multipliers = [optimum.solution.multipliers[row.label] for row in problem.constraints]
        prices = [price_sign(problem, row) * array for row, array in zip(problem.constraints, multipliers, strict=True)]
        as_written = SideSolver("primal", problem, self.evaluator, self.task.options)
        notes = [*reduced.notes, self.reduction.report_note, *([] if optimum.attained else [_NOT_ATTAINED])]
        notes += [
            f"The best point found has {name} on a bound that is strict, so the optimum may not be attained."
            for name in on_strict_bounds(as_written, checked.point)
        ]
        ends = [checked.value, *map(float, reduced.interval or ())]
        report = Report(
            problem.sense,
            tables.side("optimal", problem, checked, reduced.primal.solver or "", reduced.primal.seconds),
            reduced.dual,
            "strong",
            "The denominator keeps its sign, so a change of variables makes the problem convex, and a feasible point "
            "meets the bound of that problem's dual.",
            multipliers=tables.constraints(problem, multipliers),
            shadow_prices=tables.constraints(problem, prices),
            reduced_costs=tables.variables(problem, optimum.solution.reduced_costs),
            active=tables.active(problem, checked),
            interval=finite_interval((min(ends), max(ends))),
            qualification=reduced.qualification,
            notes=tuple(notes),
        )
        return with_outputs(report, problem, tables)
