"""Solving a linear program so that its point, its prices and its ranges all belong to one basis."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from lagrange.evaluation.evaluate import Evaluator
from lagrange.solve.conic.scaling import Scaling, equilibration, has_wide_range, unscaled
from lagrange.solve.conic.side_solver import Candidate, SideSolver
from lagrange.solve.pair import PrimalDualPair, VerdictResult
from lagrange.solve.ranging.analysis import Vertex
from lagrange.solve.ranging.linearity import ranging_refusal
from lagrange.solve.ranging.model_ranges import ModelRanges
from lagrange.solve.report.record import Report
from lagrange.solve.report.tables import Tables
from lagrange.solve.task import Task
from lagrange.solve.verdict import GapChecker

_MOST_SOLVES, _MOST_WORK = 2_000, 20_000_000
"""One-sided derivatives get this many solves, or fewer if their number times the program's size would pass this."""
_UNASKED_SIZE, _UNASKED_SOLVES = 1_000, 20
"""Below this size, this many solves take a few milliseconds, and are made without being asked for."""


class BasisChecker(GapChecker):
    """The verdict is reached as usual, but it reports the points of an optimal basis if they pass the check."""

    def __init__(self, task: Task) -> None:
        super().__init__(task.derivation, Evaluator(task.instance.values), task.options)
        self.tables = Tables(task.instance, self.evaluator)
        self.reported: Vertex | None = None

    @cached_property
    def _basic(self) -> tuple[Vertex, PrimalDualPair] | None:
        for scaling in _scalings(self.primal):
            with self.primal.working("finding an optimal basis of the {}"):
                vertex = Vertex.of(self.primal, scaling)
            if vertex is not None and (pair := self.pair_from(_candidate(vertex))) is not None:
                return vertex, pair
        return None

    def verdict(self) -> VerdictResult:
        form = self.primal.orthogonal
        if self.solves_once and not (form.changed or form.unresolved) and self._basic is not None:
            _, pair = self._basic
            self.primal.propose(pair.primal)
            self.dual.propose(pair.dual)
        result = super().verdict()
        if result.duality != "strong" or result.pair is None or self._basic is None:
            return result
        vertex, pair = self._basic
        if abs(pair.primal.checked.value - result.pair.primal.checked.value) > self.options.tol * pair.unit:
            return result
        self.reported = vertex
        return replace(result, pair=pair)

    def with_ranges(self, report: Report) -> Report:
        """Add the ranges to the report of this checker's verdict, or a note on why there are none."""
        vertex, analysis = self.reported, None
        if vertex is not None:
            self.options.progress("finding the ranges")
            analysis = vertex.analysis(min(_MOST_SOLVES, _MOST_WORK // self.primal.lowered.program.size))
        if vertex is None or analysis is None:
            cause = "no optimal basis passed the check" if report.duality == "strong" else "no optimum was proven"
            cause = "the time limit was reached" if self.options.out_of_time else cause
            return replace(report, notes=(*report.notes, f"There are no ranges: {cause}."))
        found = ModelRanges(vertex, analysis, self.tables)
        notes = [*report.notes, *found.price_notes(asked=True)]
        if self.dual.solver_statuses:
            notes.append("Both sides were solved apart. The points shown are those of the basis that has these ranges.")
        return replace(report, ranges=found.ranges(), notes=tuple(notes))


def with_price_notes(report: Report, task: Task, gap_checker: GapChecker) -> Report:
    """Note the prices of a small LP that are not unique."""
    side = gap_checker.primal
    if report.duality != "strong" or not report.shadow_prices:
        return report
    program = side.lowered.program
    if program.size >= _UNASKED_SIZE or not program.q.any() or ranging_refusal(task) or side.orthogonal.changed:
        return report
    vertex = Vertex.of(side, next(_scalings(side)))
    if vertex is None or (analysis := vertex.analysis(_UNASKED_SOLVES)) is None:
        return report
    found = ModelRanges(vertex, analysis, Tables(task.instance, gap_checker.evaluator))
    return replace(report, notes=(*report.notes, *found.price_notes(asked=False)))


def _scalings(side: SideSolver) -> Iterator[Scaling]:
    """Yield the units to try. The model's go first where they can, so that the basis is the one that HiGHS gives."""
    program = side.lowered.program
    order = (equilibration, unscaled) if has_wide_range(program) else (unscaled, equilibration)
    return (scaling(program) for scaling in order)


def _candidate(vertex: Vertex) -> Candidate:
    side, x, z = vertex.side, vertex.solution.x, vertex.solution.z
    assert x is not None and z is not None
    program, checked = side.lowered.program, side.checked(x)
    cost = checked.violation_cost(side.lowered.multipliers(z))
    gap = abs(side.problem.sign * checked.value - program.constant + program.b @ z)
    suboptimality = gap + np.abs(program.q - program.A.T @ z) @ np.abs(x) + cost
    return Candidate(checked, "HIGHS", "", cost, float(suboptimality), vertex.solution)
