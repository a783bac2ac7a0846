"""Formulas for the primal variables in terms of the dual's unknowns."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from lagrange.algebra.nodes import Index, Symbol, Tensor, total
from lagrange.algebra.normal import bracket, entry
from lagrange.algebra.problem import Constraint
from lagrange.algebra.rewrite import replace
from lagrange.analysis.facts import Facts
from lagrange.duality.board import Board
from lagrange.duality.isolating import as_formula, isolate
from lagrange.duality.stationarity import lettered_axes
from lagrange.duality.unrolling import positions


def recover(variables: Sequence[Symbol], board: Board) -> dict[str, Tensor]:
    """Each variable that the saddle-point equations fix entry by entry."""
    found = _substituted_back(variables, board.recovery, board.facts)
    short = {own.name: _as_scalars(own) for own in variables if own.name not in found and positions(own.axes)}
    if short:
        stacks = {name: stack for name, (stack, _) in short.items()} | found
        equations = [dataclasses.replace(row, expr=replace(row.expr, stacks)) for row in board.recovery]
        rest = [own for own in variables if own.name not in stacks]
        found |= _substituted_back([*rest, *(s for _, own in short.values() for s in own)], equations, board.facts)
        for name, (stack, scalars) in short.items():
            if all(scalar.name in found for scalar in scalars):
                found[name] = stack.with_entry(replace(stack.expr, found))
    return {variable.name: found[variable.name] for variable in variables if variable.name in found}


def _as_scalars(variable: Symbol) -> tuple[Tensor, list[Symbol]]:
    """A short vector as a stack of new scalars, and those."""
    axis, places = Index(variable.axes[0].lo, variable.axes[0].hi), positions(variable.axes)
    scalars = [Symbol(f"{variable.name}~entry{number}", "var", ()) for number in range(len(places))]
    stack = total(bracket(axis.expr - at, "==") * entry(scalar) for at, scalar in zip(places, scalars, strict=True))
    return Tensor(stack, (axis,)), scalars


def _substituted_back(variables: Sequence[Symbol], equations: Sequence[Constraint], facts: Facts) -> dict[str, Tensor]:
    wanted = {variable.name: variable for variable in variables}
    found: dict[str, Tensor] = {}
    equations = sorted(equations, key=lambda equation: len(equation.expr.terms))
    progress = True
    while progress:
        progress = False
        for equation in equations:
            unknown = [name for name in equation.expr.variables if name in wanted and name not in found]
            if len(unknown) != 1:
                continue
            variable = wanted[unknown[0]]
            solved = isolate(dataclasses.replace(equation, expr=replace(equation.expr, found)), variable, facts)
            if solved is not None and not solved.spare:
                axes = lettered_axes(variable, equation.expr)
                found[variable.name] = Tensor(as_formula(variable, solved.value).at(*axes), axes)
                progress = True
    return found
