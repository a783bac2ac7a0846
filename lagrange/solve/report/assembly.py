"""Assembling a report, in the model's names and units, from a verdict and its points."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from lagrange.algebra.problem import Problem
from lagrange.data.instance import Instance
from lagrange.duality.reductions.base import Solution
from lagrange.duality.signs import price_sign
from lagrange.duals import assumptions, domain_remark
from lagrange.option_names import option
from lagrange.solve.conic.attainment import attainment_notes
from lagrange.solve.conic.checking import Checker
from lagrange.solve.conic.reduced_costs import reduced_costs
from lagrange.solve.conic.side_solver import Candidate, SideSolver
from lagrange.solve.pair import PrimalDualPair, VerdictResult
from lagrange.solve.report.certificates import conflict_certificate, descent_certificate
from lagrange.solve.report.labelled import Table
from lagrange.solve.report.record import Certificate, Report, Side, Status
from lagrange.solve.report.tables import Tables, undetermined_notes
from lagrange.solve.verdict import GapChecker


def with_outputs(report: Report, problem: Problem, tables: Tables) -> Report:
    """Add the model's outputs, evaluated at the report's variables and multipliers."""
    point = {
        constraint.multiplier.name: report.multipliers.labelled[constraint.label].array
        for constraint in problem.constraints
        if constraint.multiplier is not None and constraint.label in report.multipliers
    }
    point |= {name: item.array for name, item in report.primal.variables.labelled.items()}
    outputs = tables.formulas(problem.outputs, point)
    notes = (*report.notes, *undetermined_notes(problem.outputs, outputs))
    return replace(report, primal=report.primal.with_outputs(outputs), outputs=outputs, notes=notes)


def finite_interval(ends: Iterable[float]) -> tuple[float, float] | None:
    low, high = sorted(ends)
    return (low, high) if math.isfinite(high - low) else None


class Reporter:
    """The reporter turns a convex problem's verdict into a report."""

    def __init__(self, gap_checker: GapChecker, instance: Instance) -> None:
        self.gap_checker, self.derivation, self.instance = gap_checker, gap_checker.derivation, instance
        self.tables = Tables(instance, gap_checker.evaluator)

    def report(self, result: VerdictResult) -> Report:
        gap_checker, problem, pair = self.gap_checker, self.derivation.problem, result.pair
        # A logarithm that falls without end is a value that approaches 0.
        if result.duality == "unbounded" and math.isfinite(self._value(-self.derivation.primal.sign * math.inf)):
            reason = (
                "The objective comes as near to 0 as you like, but no point attains that: a variable needs a bound."
            )
            result = VerdictResult("unknown", reason, ("failed", "infeasible"))
        primal, dual = (pair.primal, pair.dual) if pair else (gap_checker.primal.best, gap_checker.dual.best)
        report = Report(
            problem.sense,
            self._side(gap_checker.primal, result.statuses[0], primal),
            self._side(gap_checker.dual, result.statuses[1], dual),
            result.duality,
            result.reason,
            certificate=self._certificate(result.statuses[0]),
            qualification=result.qualification,
            notes=(*self.instance.notes, *self._notes(result)),
            solved_apart=bool(gap_checker.dual.solver_statuses),
        )
        if pair is not None:
            report = self._with_interval(report, pair)
        if pair is not None and result.duality != "unknown":
            report = self._with_multipliers(report, pair)
        return with_outputs(report, problem, self.tables)

    def _value(self, value: float) -> float:
        return self.derivation.reductions.invert_value(value) + 0.0

    def _side(self, side_solver: SideSolver, status: Status, candidate: Candidate | None) -> Side:
        if candidate is None or status not in ("optimal", "local"):
            return Side(
                status,
                solver=side_solver.solver_statuses[0][0] if side_solver.solver_statuses else None,
                seconds=side_solver.seconds,
            )
        point, violation = candidate.checked.point, candidate.checked.violation
        reductions = self.derivation.reductions
        if reductions.changes_variables and side_solver is self.gap_checker.primal:
            point = reductions.invert(Solution(candidate.checked.value, point), self.gap_checker.evaluator).point
            violation = Checker(self.derivation.problem, self.gap_checker.evaluator).check(point).violation
        variables = self.tables.variables(side_solver.problem, point, copy=reductions.changes_variables)
        return Side(
            status, self._value(candidate.checked.value), variables, violation, candidate.solver, side_solver.seconds
        )

    def _with_interval(self, report: Report, pair: PrimalDualPair) -> Report:
        proven = report.duality == "strong" or (report.duality == "unknown" and self.gap_checker.primal.polyhedral)
        return replace(report, interval=finite_interval(map(self._value, pair.interval)) if proven else None)

    def _with_multipliers(self, report: Report, pair: PrimalDualPair) -> Report:
        problem, tables, solution = self.derivation.problem, self.tables, pair.primal.solution
        has_multipliers = solution is not None and solution.z is not None and report.duality != "gap"
        costs = reduced_costs(pair, self.gap_checker.primal.lowered) if has_multipliers else {}
        by_label = {row.label: array for row, array in zip(problem.constraints, pair.multipliers, strict=True)}
        reduced = Solution(pair.primal.checked.value, pair.primal.checked.point, by_label, costs)
        original = self.derivation.reductions.invert(reduced, pair.evaluator)
        multipliers = [original.multipliers[row.label] for row in problem.constraints]
        prices = [price_sign(problem, row) * original.multipliers[row.label] for row in problem.constraints]
        # Across a gap a multiplier says nothing of how the optimum changes.
        slopes = Table() if report.duality == "gap" else tables.constraints(problem, prices, copy=False)
        return replace(
            report,
            multipliers=tables.constraints(problem, multipliers),
            shadow_prices=slopes,
            reduced_costs=tables.variables(problem, original.reduced_costs),
            active=tables.active(self.derivation.primal, pair.primal.checked),
            recovered=tables.formulas(self.derivation.recovered.values(), pair.dual.checked.point),
        )

    def _certificate(self, status: Status) -> Certificate | None:
        primal = self.gap_checker.primal
        if status == "infeasible" and primal.farkas_certificate is not None:
            return conflict_certificate(primal, primal.farkas_certificate, self.tables)
        if status == "unbounded" and primal.improving_ray is not None:
            return descent_certificate(
                primal, primal.improving_ray, self.tables, self.derivation.reductions.variable_notation
            )
        return None

    def _notes(self, result: VerdictResult) -> Iterator[str]:
        for assumption in assumptions(self.derivation):
            yield f"The dual relies on this: {assumption}."
        if self.derivation.domains:
            yield domain_remark(self.derivation)
        yield from self.derivation.reductions.report_notes
        if result.duality == "unbounded" and self.gap_checker.primal.improving_ray is None:
            yield "This follows from strong duality. No straight line was found that shows it, so there is no ray."
        if result.pair is None or result.duality == "unknown":
            return
        for name, candidate in (("primal", result.pair.primal), ("dual", result.pair.dual)):
            if candidate.method:
                yield f"The first solves fell short of the check; the {name}'s point is from {candidate.method}."
        if result.pair.dual.from_multipliers and not self.gap_checker.dual.solver_statuses:
            yield (
                f"The dual's point is made of {result.pair.dual.solver}'s multipliers for the primal, and passed the "
                f"usual check. With {option('apart', python='apart=True')} the dual is solved by itself."
            )
        elif self.gap_checker.tried_one_solve:
            yield "The solver's multipliers for the primal did not settle the verdict, so the dual was solved apart."
        yield from attainment_notes(self.gap_checker, result.pair, result.qualification is not None)
