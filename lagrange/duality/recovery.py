"""Formulas for the primal variables in terms of the dual's unknowns."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from lagrange.algebra.nodes import Symbol, Tensor
from lagrange.algebra.rewrite import replace
from lagrange.duality.board import Board
from lagrange.duality.isolating import as_formula, isolate
from lagrange.duality.stationarity import lettered_axes


def recover(variables: Sequence[Symbol], board: Board) -> dict[str, Tensor]:
    """Each variable that the saddle-point equations fix entry by entry, found by back substitution."""
    wanted = {variable.name: variable for variable in variables}
    found: dict[str, Tensor] = {}
    equations = sorted(board.recovery, key=lambda equation: len(equation.expr.terms))
    progress = True
    while progress:
        progress = False
        for equation in equations:
            unknown = [name for name in equation.expr.variables if name in wanted and name not in found]
            if len(unknown) != 1:
                continue
            variable = wanted[unknown[0]]
            solved = isolate(dataclasses.replace(equation, expr=replace(equation.expr, found)), variable, board.facts)
            if solved is not None and not solved.spare:
                axes = lettered_axes(variable, equation.expr)
                found[variable.name] = Tensor(as_formula(variable, solved.value).at(*axes), axes)
                progress = True
    return {name: found[name] for name in wanted if name in found}
