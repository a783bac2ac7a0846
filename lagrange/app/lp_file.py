"""A linear program with its numbers, as an MPS or CPLEX LP file for other solvers."""

from __future__ import annotations

import gzip
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import highspy
import numpy as np

from lagrange.algebra.nodes import Index
from lagrange.algebra.problem import Problem
from lagrange.analysis.convexity import convex_form
from lagrange.analysis.facts import Facts
from lagrange.data.formats import format_of
from lagrange.data.formats.highs import quiet_highs
from lagrange.data.instance import Instance
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.evidence import DataEvidence
from lagrange.files import replacing
from lagrange.numeric.lowering import Lowered, lower

_LONGEST_NAME = 200


def write_program(problem: Problem, instance: Instance, path: Path) -> None:
    kind = format_of(path)
    lowered = lower(convex_form(problem, Facts(DataEvidence(instance.values))), Evaluator(instance.values))
    if kind not in ("mps", "lp") or not lowered.program.linear:
        raise LagrangeError(
            f"cannot write {path}: only the dual of a linear program can be written in numbers, as .mps or .lp",
            "write it as a model, with  -o dual.opt",
        )
    highs = quiet_highs()
    status = highs.passModel(_as_highs(problem, lowered, instance))
    with replacing(path) as scratch:
        plain = scratch.with_name(f"model.{kind}")
        if highspy.HighsStatus.kError in (status, highs.writeModel(str(plain))):
            raise LagrangeError(f"cannot write {path}: HiGHS refuses the program", "look for numbers beyond 1e20")
        content = plain.read_bytes()
        scratch.write_bytes(gzip.compress(content, mtime=0) if path.suffix.lower() == ".gz" else content)


def _as_highs(problem: Problem, lowered: Lowered, instance: Instance) -> Any:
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
    kept = matrix[~is_bound].tocsc()

    record = highspy.HighsLp()
    record.num_row_, record.num_col_ = kept.shape
    record.sense_ = highspy.ObjSense.kMinimize if problem.sign > 0 else highspy.ObjSense.kMaximize
    record.col_cost_, record.offset_ = problem.sign * program.q + 0.0, problem.sign * program.constant + 0.0
    record.col_lower_, record.col_upper_ = lower_ends + 0.0, upper_ends + 0.0
    record.row_lower_, record.row_upper_ = least[~is_bound] + 0.0, most[~is_bound] + 0.0
    record.a_matrix_.start_, record.a_matrix_.index_, record.a_matrix_.value_ = kept.indptr, kept.indices, kept.data
    record.col_names_ = _names(columns, program.q.size, "aux", instance)
    record.row_names_ = np.array(_names(rows, program.b.size, "link", instance))[~is_bound].tolist()
    return record


def _names(
    arrays: Iterable[tuple[str, tuple[Index, ...], Any]], count: int, other: str, instance: Instance
) -> list[str]:
    """Such as `need_Chicago`: distinct, and of the characters that every solver's reader takes."""
    names = [f"{other}{number}" for number in range(1, count + 1)]
    for name, axes, places in arrays:
        ticks = [instance.ticks(axis) for axis in axes]
        for position in np.argwhere(places >= 0):
            labels = (str(along[at]) for along, at in zip(ticks, position, strict=True))
            names[places[tuple(position)]] = "_".join([name, *labels]) if axes else f"{name}_"
    taken: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        safe = re.sub(r"[^A-Za-z0-9_]", "_", name[:_LONGEST_NAME])
        safe = f"_{safe}" if re.match(r"inf|nan|e[\de]", safe, re.I) else safe  # or it would start a number
        taken[f"{safe}.{number}" if safe in taken else safe] = None
    return list(taken)
