"""An exact certificate of optimality: a primal and a dual point, each feasible, with equal rational values."""

from __future__ import annotations

import contextlib
import itertools
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from lagrange.algebra.nodes import Apply, Expr, Tensor
from lagrange.algebra.problem import Problem
from lagrange.algebra.rewrite import walk
from lagrange.atoms.base import atom_of
from lagrange.data.instance import Instance
from lagrange.duality.signs import price_sign
from lagrange.errors import LagrangeError
from lagrange.solve.conic.side_solver import Candidate, SideSolver
from lagrange.solve.exact.evaluator import Entries, ExactEvaluator, NotExact
from lagrange.solve.exact.points import ExactPoint, Rationalizer
from lagrange.solve.exact.rational_polynomials import combination, gradient, value_at
from lagrange.solve.pair import PrimalDualPair, VerdictResult
from lagrange.solve.report.assembly import Reporter
from lagrange.solve.report.record import Report, Side
from lagrange.solve.verdict import GapChecker

MOST_UNKNOWNS = 300
"""The limit holds for the primal, and again for the dual."""
MOST_DATA = 50_000
_MOST_BITS = 13_000
"""Python refuses to print an integer of more than 4,300 digits."""


def exact_report(gap_checker: GapChecker, instance: Instance) -> Report:
    """Return the report with an exact proof, or else the ordinary report with a note that says why there is none."""
    _require_suitable(gap_checker, instance)
    result, reporter = gap_checker.verdict(), Reporter(gap_checker, instance)
    try:
        if result.pair is None:
            raise NotExact("no optimum was found")
        gap_checker.options.progress("proving the optimum in exact arithmetic")
        return _Proof(gap_checker, result.pair, reporter).report()
    except NotExact as reason:
        report = reporter.report(result)
        return replace(report, notes=(*report.notes, f"There is no exact proof: {reason}."))


def _require_suitable(gap_checker: GapChecker, instance: Instance) -> None:
    mend = "solve it without exact"
    if gap_checker.derivation.reductions.changes_variables or not _is_quadratic(gap_checker.primal.problem):
        cause = "an exact proof needs a linear or quadratic program, which may hold abs, max, min and huber"
        raise LagrangeError(cause, mend, gap_checker.primal.problem.objective_place)
    for side in (gap_checker.primal, gap_checker.dual):
        count = sum(math.prod(instance.shape(variable.axes)) for variable in side.problem.variables)
        if count > MOST_UNKNOWNS:
            cause = f"an exact proof takes at most {MOST_UNKNOWNS} unknowns a side, and the {side.name} has {count:,}"
            raise LagrangeError(cause, mend)
    count = sum(math.prod(np.shape(value)) for value in instance.values.values())
    if count > MOST_DATA:
        raise LagrangeError(
            f"an exact proof takes at most {MOST_DATA:,} numbers of data, and there are {count:,}", mend
        )


def _calls(expr: Expr) -> list[Apply]:
    return [factor for factor in walk(expr) if isinstance(factor, Apply) and factor.variables]


def _is_quadratic(problem: Problem) -> bool:
    outermost = [f for term in problem.objective.terms for f, _ in term.factors if isinstance(f, Apply) and f.variables]
    inner = [arg.expr for call in outermost for arg in call.args] + [row.expr for row in problem.constraints]
    return (
        all(call.scale is None and (atom_of(call).piecewise_linear or atom_of(call).quadratic) for call in outermost)
        and all(atom_of(call).piecewise_linear for expr in inner for call in _calls(expr))
        and all(row.cone != "<<" for row in problem.constraints)
        and not any(variable.definite for variable in problem.variables)
    )


class _Proof:
    def __init__(self, gap_checker: GapChecker, pair: PrimalDualPair, reporter: Reporter) -> None:
        self.gap_checker, self.pair, self.reporter = gap_checker, pair, reporter
        self.derivation = gap_checker.derivation
        self.exact = ExactEvaluator(gap_checker.evaluator, self._tick)
        self.rationalizer = Rationalizer(gap_checker.primal.problem, pair.primal.checked.point, self.exact)

    def _tick(self) -> None:
        if self.gap_checker.options.out_of_time:
            raise NotExact("the time limit was reached")

    def _points(self) -> tuple[ExactPoint, ExactPoint]:
        of_dual = Rationalizer(self.gap_checker.dual.problem, self.pair.dual.checked.point, self.exact)
        primals: dict[Fraction, ExactPoint] = {}
        duals: dict[Fraction, ExactPoint] = {}
        for both in itertools.zip_longest(self.rationalizer.candidates(), of_dual.candidates()):
            for found, point in zip((primals, duals), both, strict=True):
                if point is not None:
                    found.setdefault(point.value, point)
            for value in primals.keys() & duals.keys():
                return primals[value], duals[value]
        raise NotExact("the solvers' points were too inexact to show which constraints are active")

    def _at(self, point: dict[str, Entries], tensor: Tensor, guard: Expr | None = None) -> Entries:
        self.exact.variables = point
        return self.exact.array(tensor, guard)

    def report(self) -> Report:
        primal, dual = self._points()
        numbers = [
            primal.value,
            *(a for point in (primal, dual) for array in point.variables.values() for a in array.flat),
        ]
        if max(max(a.numerator.bit_length(), a.denominator.bit_length()) for a in numbers) > _MOST_BITS:
            raise NotExact("its fractions have thousands of digits")
        gap_checker, problem, tables = self.gap_checker, self.derivation.problem, self.reporter.tables
        floats = (
            _candidate(gap_checker.primal, self.pair.primal, primal),
            _candidate(gap_checker.dual, self.pair.dual, dual),
        )
        reason = "Both points are feasible and their values are equal, in exact arithmetic."
        pair = PrimalDualPair(*floats, self.derivation, gap_checker.evaluator)
        report = self.reporter.report(VerdictResult("strong", reason, ("optimal", "optimal"), pair, "affine"))
        formulas = self.derivation.multipliers
        multipliers = [self._at(dual.variables, formulas[row.label], None) for row in problem.constraints]
        both = list(zip(problem.constraints, multipliers, strict=True))
        named = {row.multiplier.name: array for row, array in both if row.multiplier is not None}
        determined = (output for output in problem.outputs if not np.isnan(report.outputs[output.name]).any())
        for output in determined:
            with contextlib.suppress(NotExact):
                value = self._at({**named, **primal.variables}, output.value)
                report.outputs.labelled[output.name] = tables.labelled(value, output.value.axes)
        costs = self._reduced_costs(primal, multipliers)
        report.reduced_costs.labelled |= tables.variables(
            problem, {k: costs[k] for k in report.reduced_costs if k in costs}
        ).labelled

        def side(given: Side, side_solver: SideSolver, point: ExactPoint) -> Side:
            return replace(
                given, value=point.value, variables=tables.variables(side_solver.problem, point.variables), violation=0
            )

        return replace(
            report,
            primal=side(report.primal, gap_checker.primal, primal),
            dual=side(report.dual, gap_checker.dual, dual),
            multipliers=tables.constraints(problem, multipliers),
            shadow_prices=tables.constraints(problem, (price_sign(problem, row) * array for row, array in both)),
            interval=(primal.value, primal.value),
            exact=True,
        )

    def _reduced_costs(self, primal: ExactPoint, multipliers: list[Entries]) -> dict[str, Entries]:
        """Return the Lagrangian's gradient in the variables that are in no piecewise linear atom."""
        problem, exact, unknowns = self.gap_checker.primal.problem, self.exact, self.rationalizer.unknowns
        exact.variables, exact.near = unknowns, self.rationalizer.near
        parts = [(1, exact.expr(problem.objective, {}))]
        for constraint, weights in zip(problem.constraints, multipliers, strict=True):
            rows = zip(weights.flat, exact.loop(constraint.axes, {}), strict=True)
            parts += [(problem.sign * weight, exact.expr(constraint.expr, at)) for weight, at in rows if weight]
        slopes = gradient(combination(parts))
        entries = [
            pair for name in unknowns for pair in zip(unknowns[name].flat, primal.variables[name].flat, strict=True)
        ]
        values = {next(iter(unknown))[0]: value for unknown, value in entries if unknown}
        exprs = [problem.objective, *(row.expr for row in problem.constraints)]
        kinked = {
            name for expr in exprs for call in _calls(expr) if atom_of(call).piecewise_linear for name in call.variables
        }
        slope_of = np.frompyfunc(
            lambda entry: value_at(slopes.get(next(iter(entry))[0], {}), values) if entry else entry, 1, 1
        )
        plain = (
            variable.name for variable in problem.variables if variable.name not in kinked and not variable.symmetric
        )
        return {name: np.asarray(slope_of(unknowns[name]), dtype=object) for name in plain}


def _candidate(side_solver: SideSolver, rough: Candidate, point: ExactPoint) -> Candidate:
    floats = {name: array.astype(float) for name, array in point.variables.items()}
    return replace(rough, checked=side_solver.checker.check(floats))
