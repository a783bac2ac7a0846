"""A linear program with its numbers, as an MPS or CPLEX LP file for other solvers."""

from __future__ import annotations

import gzip
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.algebra.nodes import Index
from lagrange.algebra.problem import Constraint, Problem
from lagrange.analysis.convexity import convex_form
from lagrange.analysis.facts import Facts
from lagrange.analysis.unproven import Unproven
from lagrange.app.streams import say
from lagrange.data.formats import format_of
from lagrange.data.formats.matrix_form import INFINITE, MatrixForm
from lagrange.data.formats.writing import program_text
from lagrange.data.instance import Instance
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.evidence import DataEvidence
from lagrange.files import replacing
from lagrange.solve.conic.lowering import Lowered, lower


def write_program(problem: Problem, instance: Instance, path: Path) -> None:
    kind = format_of(path)
    if kind not in ("mps", "lp"):
        raise LagrangeError(f"cannot write {path}: only MPS and LP files are written", "end its name in .mps or .lp")
    form = _matrix_form(problem, _linear_program(problem, instance, path), instance)
    sides = np.where(np.isneginf(form.row_lower), form.row_upper, form.row_lower)
    numbers = np.concatenate([form.costs, [form.constant], form.matrix.data, sides])
    if not (np.abs(numbers) < INFINITE).all():
        raise LagrangeError(
            f"cannot write {path}: solvers take a number of 1e20 or more as infinite", "rescale the data"
        )
    content = program_text(form, kind).encode()
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(content, mtime=0) if path.suffix.lower() == ".gz" else content)
    if kind == "mps" and form.maximize:
        say(
            f"MPS has no portable way to maximize, so {path} minimizes the negated objective: "
            "other solvers report minus the optimum. An .lp file keeps the sense."
        )


def _linear_program(problem: Problem, instance: Instance, path: Path) -> Lowered:
    for variable in problem.variables:
        if variable.values and not (
            variable.integer and variable.values[-1] - variable.values[0] < len(variable.values)
        ):
            raise LagrangeError(
                f"cannot write {path}: {variable.name} takes its values from a set with gaps",
                "write it in binary variables",
                variable.place,
            )
    with suppress(Unproven):
        lowered = lower(convex_form(problem, Facts(DataEvidence(instance.values))), Evaluator(instance.values))
        if lowered.program.linear:
            return lowered
    raise LagrangeError(
        f"cannot write {path}: only a linear program, with or without integers, can be written in numbers",
        "keep it as an .opt file; in Python, model.to_cvxpy(data) takes it to other solvers",
    )


def _is_negated(constraint: Constraint) -> bool:
    """Tell whether the lowered row is minus the row as it was written, read with its variables on the left."""
    if constraint.sides is None:
        return False
    left, right = constraint.sides
    return (constraint.expr == left - right) == bool(left.variables)


def _matrix_form(problem: Problem, lowered: Lowered, instance: Instance) -> MatrixForm:
    program = lowered.program
    matrix, least = program.A.copy(), -program.b
    matrix.eliminate_zeros()
    most = np.where(program.rows_of("zero"), least, np.inf)
    rows = [(c.label or "row", c.axes, at) for c, at in zip(problem.constraints, lowered.rows, strict=True)]
    columns = [(variable.name, variable.axes, lowered.columns[variable.name]) for variable in problem.variables]

    is_bound = np.diff(matrix.indptr) == 1
    for _, _, at in rows:
        is_bound[at[at >= 0]] = False
    bounds = matrix[is_bound]
    ends = np.sort([least[is_bound] / bounds.data, most[is_bound] / bounds.data], axis=0)
    lower_ends, upper_ends = np.full(program.q.size, -np.inf), np.full(program.q.size, np.inf)
    np.maximum.at(lower_ends, bounds.indices, ends[0])
    np.minimum.at(upper_ends, bounds.indices, ends[1])
    for variable in (variable for variable in problem.variables if variable.integer):
        at = np.setdiff1d(lowered.columns[variable.name], [-1])
        # GLPK refuses a fraction as the bound of an integer, and no format has a strict bound.
        lower_ends[at] = np.floor(lower_ends[at]) + 1 if variable.strict_lower else np.ceil(lower_ends[at])
        upper_ends[at] = np.ceil(upper_ends[at]) - 1 if variable.strict_upper else np.floor(upper_ends[at])

    negated = np.zeros(program.b.size, bool)
    for constraint, at in zip(problem.constraints, lowered.rows, strict=True):
        negated[at[at >= 0]] = _is_negated(constraint)
    matrix = (sparse.diags_array(np.where(negated, -1.0, 1.0)) @ matrix).tocsr().sorted_indices()
    least, most = np.where(negated, -most, least), np.where(negated, -least, most)
    return MatrixForm(
        maximize=problem.sign < 0,
        costs=problem.sign * program.q,
        constant=problem.sign * program.constant,
        matrix=matrix[~is_bound],
        row_names=np.array(_names(rows, program.b.size, "link", instance))[~is_bound].tolist(),
        row_lower=least[~is_bound],
        row_upper=most[~is_bound],
        column_names=_names(columns, program.q.size, "aux", instance),
        column_lower=lower_ends,
        column_upper=upper_ends,
        integer=program.integer,
    )


def _names(
    arrays: Iterable[tuple[str, tuple[Index, ...], Any]], count: int, other: str, instance: Instance
) -> list[str]:
    """Return names such as `need_Chicago`. A scalar's ends in an underscore, so that it is no keyword."""
    names = [f"{other}{number}" for number in range(1, count + 1)]
    for name, axes, places in arrays:
        ticks = [instance.ticks(axis) for axis in axes]
        for position in np.argwhere(places >= 0):
            labels = (str(along[at]).replace(", ", "_") for along, at in zip(ticks, position, strict=True))
            names[places[tuple(position)]] = "_".join([name, *labels]) if axes else f"{name}_"
    return names
