"""The methods of solving, in the order in which they are tried. The rarer ones import their code on first use."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from lagrange.duality.reductions.fractional import Ratio
from lagrange.errors import LagrangeError
from lagrange.solve.ranging.method import BasisChecker, with_price_notes
from lagrange.solve.report.assembly import Reporter
from lagrange.solve.report.record import Report
from lagrange.solve.structured.method import StructuredMethod
from lagrange.solve.task import DeclinedError, Method, Task
from lagrange.solve.verdict import GapChecker


def _checked(task: Task, report_of: Callable[[GapChecker], Report]) -> Report:
    """Return the report of a new checker, with what a linear program's basis adds to it."""
    if task.options.requests.ranges:
        basis_checker = BasisChecker(task)
        return basis_checker.with_ranges(report_of(basis_checker))
    gap_checker = task.gap_checker()
    report = report_of(gap_checker)
    return with_price_notes(report, task, gap_checker) if task.for_reader else report


class ExactMethod:
    """Conic solvers find the points of an LP or a QP, which are then made fractions and verified exactly."""

    name = "exact"

    def refusal(self, task: Task) -> str | None:
        return None if task.exact else "no exact proof was asked for"

    def solve(self, task: Task) -> Report:
        from lagrange.solve.exact.proof import exact_report

        if task.no_dual:
            cause = f"only a convex LP or QP can be solved in fractions, and {task.no_dual.cause}"
            raise LagrangeError(cause, "solve it without exact", task.no_dual.place)
        return _checked(task, lambda gap_checker: exact_report(gap_checker, task.instance))


class ConicMethod:
    """Each side is lowered to a cone program and solved until the check passes. A large primal may settle both."""

    name = "conic"

    def refusal(self, task: Task) -> str | None:
        return task.convex_refusal()

    def solve(self, task: Task) -> Report:
        return _checked(task, lambda gap_checker: Reporter(gap_checker, task.instance).report(gap_checker.verdict()))


class RatioMethod:
    """A ratio is made convex by a change of variables. Where that proves nothing, the search takes over."""

    name = "ratio"

    def refusal(self, task: Task) -> str | None:
        if task.as_written:
            return "the constraints to dualize were named"
        return None if task.no_dual and Ratio.of(task.problem.objective) else "the objective is convex, or is no ratio"

    def solve(self, task: Task) -> Report:
        from lagrange.solve.ratios import ratio_report

        try:
            report = ratio_report(task)
        except DeclinedError as reason:
            searched = SearchMethod().solve(task)
            note = f"Charnes and Cooper's substitution does not settle this ratio: {reason}."
            return replace(searched, notes=(*searched.notes, note))
        if report is None:
            raise DeclinedError("no change of variables makes the ratio convex")
        return report


class SearchMethod:
    """Global and local searches find a point of any model, and its dual gives a bound."""

    name = "search"

    def refusal(self, task: Task) -> str | None:
        return None

    def solve(self, task: Task) -> Report:
        from lagrange.solve.search.driver import NonconvexSolve

        return NonconvexSolve(task.problem, task.relaxed, task.instance, task.options, task.parts).report()


METHODS: tuple[Method, ...] = (ExactMethod(), StructuredMethod(), ConicMethod(), RatioMethod(), SearchMethod())
CONIC_ONLY: tuple[Method, ...] = (ConicMethod(),)
"""The table for the small convex problems that lagrange poses to itself, where a search would prove nothing."""
