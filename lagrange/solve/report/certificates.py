"""Farkas certificates of infeasibility and rays of unboundedness, explained in the model's names."""

from __future__ import annotations

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.conic.side_solver import SideSolver
from lagrange.solve.report.labelled import Table
from lagrange.solve.report.record import Certificate
from lagrange.solve.report.sections import captions
from lagrange.solve.report.tables import Tables

_MOST_NAMED = 8


def conflict_certificate(primal: SideSolver, weights: Array, tables: Tables) -> Certificate:
    lowered = primal.lowered
    stated = lowered.multipliers(weights)
    unit = _largest(stated)
    ray = tables.constraints(primal.problem, (multiplier / unit for multiplier in stated))
    rows = np.concatenate([np.zeros(0, np.intp), *lowered.domain_rows.values()])
    domain_weights = lowered.point(abs(lowered.program.A[rows]).T @ np.abs(weights[rows]))
    domains = _joined(_listed(tables.variables(primal.problem, domain_weights), "{}"))
    matrices = {constraint.label for constraint in primal.problem.constraints if constraint.cone == "<<"}
    names = captions(primal.problem.constraints)
    entries = _listed(Table({names[k]: v for k, v in ray.labelled.items() if k not in matrices}), "{} (weight {:.4g})")
    matrix_rows = [
        f"{names[label]} (with a matrix of weights)" for label in ray if label in matrices and np.any(ray[label])
    ]
    if not (named := _joined([*matrix_rows, *entries])):
        cause = f"The declared domain of {domains} leaves" if domains else "The domains of the model's functions leave"
        return Certificate("infeasible", ray, f"{cause} no point.")
    within = f" within the declared domain of {domains}" if domains else ""
    sentence = f"These constraints conflict: {named}. Added up with these weights, they hold at no point{within}."
    return Certificate("infeasible", ray, sentence)


def descent_certificate(primal: SideSolver, direction: Array, tables: Tables, notation: str) -> Certificate:
    steps = primal.lowered.point(direction)
    unit = _largest(list(steps.values()))
    ray = tables.variables(primal.problem, {name: step / unit for name, step in steps.items()})
    moves = _joined(_listed(ray, notation + " by {:+.4g}"))
    sentence = f"From any feasible point, the objective improves without end in steps that change {moves}."
    return Certificate("unbounded", ray, sentence)


def _largest(arrays: list[Array]) -> float:
    return max((float(np.abs(array).max(initial=0)) for array in arrays), default=0) or 1


def _listed(table: Table, form: str) -> list[str]:
    """Return the nonzero entries as text; if there are many, only the largest."""
    found, count = [], 0
    for order, (name, item) in enumerate(table.labelled.items()):
        values = item.array.ravel()
        count += int(np.count_nonzero(values))
        for at in np.argsort(-np.abs(values), kind="stable")[: min(_MOST_NAMED, int(np.count_nonzero(values)))]:
            entry = item.entry_name(name, [int(k) for k in np.unravel_index(at, item.array.shape)])
            found.append((-abs(values[at]), (order, int(at)), form.format(entry, values[at])))
    texts = [text for _, _, text in sorted(sorted(found)[:_MOST_NAMED], key=lambda item: item[1])]
    if count > len(texts):
        texts.append(f"{count - len(texts):,} more")
    return texts


def _joined(texts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))
