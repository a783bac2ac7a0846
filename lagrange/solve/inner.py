"""What the data shows of a reformulation: whether each inner problem equals its dual, and where its worst case lies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lagrange.algebra.fresh_names import fresh_name
from lagrange.algebra.nodes import total
from lagrange.analysis.collecting import has_hidden_domain
from lagrange.data.instance import Instance
from lagrange.duals import derive
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import Evaluator
from lagrange.reformulation.inner import InnerProblem, Reformulation, single_level
from lagrange.solve import solve
from lagrange.solve.methods import CONIC_ONLY
from lagrange.solve.options import Limits
from lagrange.solve.report.labelled import Labelled, Table
from lagrange.solve.report.record import Report
from lagrange.solve.verdict import GapChecker
from lagrange.syntax.elaborate import standard_form

_NEEDS_EXACTNESS = ("strong", "gap", "bracket", "infeasible")
"""A replacement that errs on the safe side can show that a model is unbounded, but none of these."""


def with_inner_problems_checked(
    report: Report, replaced: Sequence[InnerProblem], instance: Instance, limits: Limits
) -> Report:
    """Return the report with each worst case as an output, and with no verdict that a replacement could falsify."""
    if not replaced:
        return report
    limits = replace(limits, solver="auto")
    point = {name: item.array.astype(float) for name, item in report.primal.variables.labelled.items()}
    at_solution = replace(instance, values={**instance.values, **point})
    for inner in replaced:
        reformulation = single_level(*standard_form(inner.document))
        if doubt := _doubt(inner, reformulation, at_solution, limits):
            report = _without_verdict(report, doubt)
        elif not inner.node.stands_for:
            why = ": with this data it meets a constraint qualification" if inner.condition else ""
            report = _noted(report, f"Replacing {inner.title} by its dual is exact{why}.")
            if point:
                report = _with_worst_case(report, inner, reformulation, at_solution, limits)
    return report


def _noted(report: Report, note: str) -> Report:
    return replace(report, notes=tuple(dict.fromkeys((*report.notes, note))))


def _doubt(inner: InnerProblem, reformulation: Reformulation, instance: Instance, limits: Limits) -> str:
    """Return why the replacement is not known to be exact, or "" if it is."""
    needed = f"Replacing {inner.title} by its dual is exact if {inner.condition}"
    if inner.is_coupled:
        return f"{needed} wherever the outer variables lie, which no solve can check."
    if inner.condition and not _is_qualified(reformulation, instance, limits):
        return f"{needed}, and none was found."
    doubts = (_doubt(one, single_level(*standard_form(one.document)), instance, limits) for one in reformulation.inner)
    return next(filter(None, doubts), "")


def _is_qualified(reformulation: Reformulation, instance: Instance, limits: Limits) -> bool:
    """Look for a point that meets a constraint qualification. Outer variables with no value are taken as 1."""
    problem, values = reformulation.problem, dict(instance.values)
    for symbol in problem.symbols:
        if symbol.kind == "param" and symbol.name not in values:
            values[symbol.name] = np.ones(instance.shape(symbol.axes))
    try:
        primal = derive(problem).primal
        domains = total(part for part in primal.objective.parts() if has_hidden_domain(part))
        side = GapChecker(derive(replace(primal, objective=domains)), Evaluator(values), limits.start(None)).primal
        return side.feasible_point is not None and side.qualification is not None
    except LagrangeError:
        return False


def _without_verdict(report: Report, doubt: str) -> Report:
    if report.duality not in _NEEDS_EXACTNESS:
        return _noted(report, doubt)
    found = (
        "The point is feasible, but there may be a better one."
        if report.primal.variables
        else "The reformulation is infeasible, but the model may not be."
    )
    return replace(
        report,
        duality="unknown",
        reason=f"{doubt} {found}",
        primal=replace(report.primal, status="local" if report.primal.variables else "failed"),
        dual=replace(report.dual, status="failed", value=None, variables=Table()),
        multipliers=Table(),
        shadow_prices=Table(),
        reduced_costs=Table(),
        certificate=None,
        interval=None,
        qualification=None,
        exact=False,
        ranges=None,
    )


def _with_worst_case(
    report: Report, inner: InnerProblem, reformulation: Reformulation, at_solution: Instance, limits: Limits
) -> Report:
    missing = f"No point was found where {inner.title} is reached at the solution."
    try:
        worst = solve(reformulation.problem, at_solution, limits, methods=CONIC_ONLY)
    except LagrangeError as error:
        return _noted(report, f"{missing.removesuffix('.')}: {error.cause}.")
    if worst.duality != "strong":
        return _noted(report, missing)
    found: dict[str, Labelled] = {}
    for item in inner.node.variables:
        name = fresh_name([item.name], {*report.outputs, *report.primal.variables, *found})
        found[name] = worst.primal.variables.labelled[item.name]
    outputs = Table(report.outputs.labelled | found)
    report = replace(report, outputs=outputs, primal=report.primal.with_outputs(outputs))
    return _noted(
        report, f"The worst case of {inner.title}, at the solution, is among the outputs as {', '.join(found)}."
    )
