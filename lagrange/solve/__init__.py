"""The one entry to solving: a model and its dual are solved, and the gap between them is judged.

Importing this package is cheap, since the numerical libraries are loaded by the first call.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lagrange.solve.options import Limits, Progress

if TYPE_CHECKING:
    from lagrange.algebra.problem import Problem
    from lagrange.data.instance import Instance
    from lagrange.duality import Derivation
    from lagrange.solve.conic.history import History
    from lagrange.solve.report.record import Report
    from lagrange.solve.task import Method


def solve(
    problem: Problem,
    instance: Instance,
    limits: Limits,
    *,
    relax: Collection[str] | None = None,
    exact: bool = False,
    progress: Progress | None = None,
    derivation: Derivation | None = None,
    methods: Sequence[Method] | None = None,
    as_printed: bool = False,
    history: History | None = None,
) -> Report:
    """Return the report of the first method that accepts the problem and does not give up on it.

    A caller that solves one model many times passes the `derivation` and the `history` that it keeps.
    `methods` replaces the table in `lagrange.solve.methods`; if they are all for convex models and this one is not,
    `NoDual` is raised.
    With `as_printed`, the report is for a reader: the dual's point is given in the unknowns of the printed dual, and a
    small LP's prices that are not unique are noted.
    """
    from lagrange.solve.methods import METHODS, ConicMethod
    from lagrange.solve.ranging.linearity import ranging_refusal
    from lagrange.solve.search.relaxed_rows import chosen_rows
    from lagrange.solve.structured.method import StructuredMethod, warn_if_large
    from lagrange.solve.task import DeclinedError, Task, convex_derivation

    relaxed, parts = (problem.constraints, {}) if relax is None else chosen_rows(problem, instance, relax)
    options = limits.start(progress)
    derived = derivation or convex_derivation(problem, instance, options)
    task = Task(
        problem,
        instance,
        options,
        relaxed,
        exact,
        derived,
        parts,
        as_written=relax is not None,
        for_reader=as_printed,
        history=history,
    )
    if options.requests.ranges and (no_ranges := ranging_refusal(task)):
        raise no_ranges
    refusals: dict[str, str] = {}
    for method in METHODS if methods is None else methods:
        if refusal := method.refusal(task):
            refusals[method.name] = refusal
            continue
        if isinstance(method, ConicMethod) and StructuredMethod.name in refusals:
            warn_if_large(task, refusals[StructuredMethod.name])
        try:
            report = method.solve(task)
        except DeclinedError as reason:
            refusals[method.name] = str(reason)
            continue
        report = task.in_printed_unknowns(report) if as_printed else report
        return replace(task.with_kept_constraints(report), why_not_structured=refusals.get(StructuredMethod.name))
    raise task.no_dual or DeclinedError(refusals)
