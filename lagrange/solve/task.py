"""What a method of solving is given, and what it must offer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from lagrange.algebra.problem import Constraint, Problem
from lagrange.data.instance import Instance
from lagrange.duality import Derivation
from lagrange.duality.lagrangian import multiplier_of
from lagrange.duals import NoDual, derive
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.evidence import DataEvidence
from lagrange.solve.conic.history import History
from lagrange.solve.conic.program import Mask
from lagrange.solve.options import SolveOptions
from lagrange.solve.report.labelled import Table
from lagrange.solve.report.record import Report
from lagrange.solve.report.tables import Tables
from lagrange.solve.verdict import GapChecker


class DeclinedError(Exception):
    """A method found, part of the way through, that it cannot solve the problem. The message says why."""


class Method(Protocol):
    """A way to find points. It never judges them: a convex method hands them to a `GapChecker`."""

    name: str

    def refusal(self, task: Task) -> str | None:
        """Return why this method does not suit the task, or None if it accepts. This does no solving."""

    def solve(self, task: Task) -> Report:
        """Propose points and report what they prove, or raise `DeclinedError` to let the next method try."""


@dataclass(frozen=True)
class Task:
    """One problem with its data, and what the caller asked for."""

    problem: Problem
    instance: Instance
    options: SolveOptions
    relaxed: Sequence[Constraint]
    """The constraints to dualize."""
    exact: bool
    derived: Derivation | NoDual
    """The derivation of the convex dual, or the reason that there is none."""
    parts: Mapping[str, Mask] = field(default_factory=dict)
    """By label, the rows to dualize of each family whose other rows are kept."""
    as_written: bool = False
    """The caller named the constraints to dualize, so a ratio is not to be restated."""
    for_reader: bool = False
    """A person will read the report, so it is worth a moment to look for prices that are not unique."""
    history: History | None = None
    """Earlier solves of a sweep left this for the conic solvers."""

    @property
    def no_dual(self) -> NoDual | None:
        return self.derived if isinstance(self.derived, NoDual) else None

    @property
    def derivation(self) -> Derivation:
        if isinstance(self.derived, NoDual):
            raise self.derived
        return self.derived

    def convex_refusal(self) -> str | None:
        """Return the refusal that every method for convex models gives to another model."""
        return "the model is not known to be convex" if self.no_dual else None

    def gap_checker(self) -> GapChecker:
        """Return a new checker for the convex problem and its dual, with no points yet."""
        return GapChecker(self.derivation, Evaluator(self.instance.values), self.options, self.history)

    def in_printed_unknowns(self, report: Report) -> Report:
        """Restate the dual's point in the unknowns of the printed dual. The constraints' multipliers all stay."""
        solved = report.dual.variables.labelled
        if self.no_dual or not solved or self.derivation.printed is self.derivation:
            return report
        derivation, evaluator = self.derivation, Evaluator(self.instance.values)
        there = evaluator.at({name: item.array.astype(float) for name, item in solved.items()})
        multipliers = {multiplier_of(constraint).name for constraint in derivation.primal.constraints}
        point = {name: there.array(formula) for name, formula in derivation.printed_point.items()}
        printed = Tables(self.instance, evaluator).variables(derivation.printed.dual, point).labelled
        variables = Table(printed | {name: item for name, item in solved.items() if name in multipliers})
        return replace(report, dual=replace(report.dual, variables=variables))

    def with_kept_constraints(self, report: Report) -> Report:
        """Adjust a convex report, which dualizes every constraint, if the caller asked to relax only some."""
        if self.no_dual or (len(self.relaxed) == len(self.problem.constraints) and not self.parts):
            return report
        # Keeping constraints inside the infimum can only raise the bound, so it is the same unless there was a gap.
        if report.duality == "gap":
            reason = (
                "With all constraints dualized there is a gap; relaxing only some gives a bound at least this good."
            )
            report = replace(report, duality="bracket", reason=reason, dual=replace(report.dual, status="local"))
        note = "The model is convex, so the constraints that are kept have multipliers too, and those are shown."
        return replace(report, notes=(*report.notes, note))


def convex_derivation(problem: Problem, instance: Instance, options: SolveOptions) -> Derivation | NoDual:
    options.progress("deriving the dual")
    try:
        return derive(problem, DataEvidence(instance.values))
    except NoDual as refusal:
        return refusal
