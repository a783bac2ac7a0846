"""A linear, quadratic or mixed-integer program from a file, as a model in matrix notation with its data."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import highspy
import numpy as np
from scipy import sparse

from lagrange.data.assumptions import is_definite
from lagrange.data.formats.highs import read_model
from lagrange.errors import LagrangeError


@dataclass(frozen=True)
class _Columns:
    """The columns of one kind, which become one variable; `suffix` ends the names of their params."""

    variable: str
    dim: str
    suffix: str
    chosen: Any


class _Draft:
    """A model's statements and data, as they are gathered."""

    def __init__(self) -> None:
        self.data: dict[str, Any] = {}
        self.dims: list[str] = []
        self.params: list[str] = []

    def dim(self, name: str, labels: list[str], chosen: Any) -> None:
        self.dims.append(name)
        self.data[name] = [labels[k] for k in chosen]

    def param(self, name: str, value: Any, *dims: str, attribute: str = "") -> str:
        shape = f"[{', '.join(dims)}]" if dims else ""
        self.params.append(f"param {name}{shape} {attribute}")
        self.data[name] = value
        return name


def read_program(lines: list[str], path: Path, kind: str) -> tuple[str, dict[str, Any]]:
    model = read_model(lines, path, kind)
    program, draft = model.lp_, _Draft()
    groups = _column_groups(program, path)
    names = _names(program.col_names_, program.num_col_, path)
    for group in groups:
        draft.dim(group.dim, names, group.chosen)
    variables = [_variable(draft, program, group) for group in groups]
    objective = _objective(draft, model, groups)
    constraints = _constraints(draft, program, groups, path)
    statements = [f"dim {', '.join(draft.dims)}", *draft.params, *variables, objective]
    return "\n".join(statements + (["subject to", *constraints] if constraints else [])), draft.data


def _names(names: list[str], count: int, path: Path) -> list[str]:
    if len(set(names)) != count:
        raise LagrangeError(
            f"{path} gives one name to two rows, or to two columns",
            "make the names distinct, and keep the lines of a column together",
        )
    return names


def _column_groups(program: Any, path: Path) -> list[_Columns]:
    kinds = program.integrality_ or [highspy.HighsVarType.kContinuous] * program.num_col_
    if not kinds:
        raise LagrangeError(f"{path} has no variables")
    integer = np.array([kind == highspy.HighsVarType.kInteger for kind in kinds])
    if any(kind not in (highspy.HighsVarType.kInteger, highspy.HighsVarType.kContinuous) for kind in kinds):
        raise LagrangeError(f"{path} has semi-continuous variables", "model each with a binary variable")
    groups = [
        _Columns("x", "columns", "", np.flatnonzero(~integer)),
        _Columns("z", "integers", "z" if not integer.all() else "", np.flatnonzero(integer)),
    ]
    return [group for group in groups if len(group.chosen)]


def _variable(draft: _Draft, program: Any, group: _Columns) -> str:
    lower, upper = (np.array(ends)[group.chosen] for ends in (program.col_lower_, program.col_upper_))
    words = [f"var {group.variable}[{group.dim}]", "integer" if group.variable == "z" else ""]
    for relation, name, ends, absent in ((">=", "l", lower, -np.inf), ("<=", "u", upper, np.inf)):
        if (ends == ends[0]).all() and ends[0] in (0, 1):
            words.append(f"{relation} {ends[0]:.0f}")
        elif (ends != absent).any():
            words.append(f"{relation} {draft.param(name + group.suffix, ends, group.dim)}")
    return " ".join(words)


def _objective(draft: _Draft, model: Any, groups: list[_Columns]) -> str:
    program, hessian = model.lp_, model.hessian_
    maximize = program.sense_ == highspy.ObjSense.kMaximize
    costs = np.array(program.col_cost_)
    terms = [f"+ {draft.param(f'c{g.suffix}', costs[g.chosen], g.dim)}'*{g.variable}" for g in groups]
    if np.any(hessian.value_):
        half = sparse.csc_array((hessian.value_, hessian.index_, hessian.start_), shape=(hessian.dim_,) * 2)
        whole = (half + half.T - sparse.diags_array(half.diagonal())).tocsr() * (-1 if maximize else 1)
        terms += [f"{'-' if maximize else '+'} {term}" for term in _quadratic_terms(draft, whole, groups)]
    if program.offset_:
        terms.append(f"+ {draft.param('constant', program.offset_)}")
    return f"{'maximize' if maximize else 'minimize'} {' '.join(terms).removeprefix('+ ')}"


def _quadratic_terms(draft: _Draft, hessian: Any, groups: list[_Columns]) -> list[str]:
    terms = []
    for position, left in enumerate(groups):
        for right in groups[position:]:
            block = hessian[left.chosen][:, right.chosen]
            if not block.count_nonzero():
                continue
            if left is right:
                attribute = "psd" if is_definite(block, strictly=False) else "symmetric"
                name = "1/2*{}'*" + draft.param(f"Q{left.suffix}", block, left.dim, left.dim, attribute=attribute)
            else:
                name = "{}'*" + draft.param("Qxz", block, left.dim, right.dim)
            terms.append(f"{name.format(left.variable)}*{right.variable}")
    return terms


def _constraints(draft: _Draft, program: Any, groups: list[_Columns], path: Path) -> list[str]:
    stored = program.a_matrix_
    matrix = sparse.csc_array((stored.value_, stored.index_, stored.start_), (program.num_row_, program.num_col_))
    names = _names(program.row_names_, program.num_row_, path)
    lower, upper = np.array(program.row_lower_), np.array(program.row_upper_)
    above, below = np.isfinite(lower), np.isfinite(upper)
    kinds = [
        ("equal", "A", lower == upper, "{} == b  dual y", {"b": lower}),
        ("at_most", "G", below & ~above, "{} <= h  dual p", {"h": upper}),
        ("at_least", "D", above & ~below, "{} >= d  dual q", {"d": lower}),
        ("between", "R", above & below & (lower != upper), "lo <= {} <= hi  dual r, s", {"lo": lower, "hi": upper}),
    ]
    constraints = []
    for label, letter, holds, form, sides in kinds:
        chosen, dim = np.flatnonzero(holds), f"{label}_rows"
        if not len(chosen):
            continue
        draft.dim(dim, names, chosen)
        rows = matrix.tocsr()[chosen]
        terms = [f"{draft.param(letter + g.suffix, rows[:, g.chosen], dim, g.dim)}*{g.variable}" for g in groups]
        for name, side in sides.items():
            draft.param(name, side[chosen], dim)
        constraints.append(f"  {label}: {form.format(' + '.join(terms))}")
    return constraints
