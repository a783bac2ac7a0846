"""A whole problem in sympy."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.core.symbol import Str
from sympy.core.sympify import converter

from lagrange.algebra.nodes import Symbol
from lagrange.algebra.problem import ABSTRACT_KINDS, Problem
from lagrange.symbolic.binders import Limits
from lagrange.symbolic.closures import function_domains, with_closures
from lagrange.symbolic.conversion import sympy_name
from lagrange.symbolic.writer import Writer, writer_for


class ByName(dict[str, Any]):
    """`sympify` takes the keys of this dictionary as names, where it would parse those of a plain one."""


converter[ByName] = lambda items: sp.Dict({Str(name): value for name, value in items.items()})


@dataclass(frozen=True)
class Declaration:
    """A declaration holds what a sympy symbol cannot. The condition and the default are over the limits."""

    name: str
    kind: str
    limits: Limits = ()
    condition: Any = sp.true
    domain: tuple[Any, ...] = ()
    default: Any = None
    is_spare: bool = False
    """The objective and the constraints do without it, though the model's data may hold it."""
    is_inferred: bool = False
    """It follows from a symbol's assumptions and uses, and comes from no model."""


class Variables(tuple[Any, ...]):
    """The symbols of the variables come with the declarations of their model, for `from_sympy`."""

    declarations: tuple[Declaration, ...] = ()


@dataclass(frozen=True)
class SympyModel:
    sense: str
    objective: sp.Expr
    constraints: tuple[Any, ...]
    """The model's constraints come first, then the domains of its variables, and then those of its functions."""
    variables: Variables
    outputs: ByName
    params: tuple[Any, ...]
    """These are the symbols of the dims and the params."""
    assumptions: tuple[Any, ...]
    """These relations are what the model declares of its dims and params."""

    def _sympy_(self) -> Any:
        return sp.sympify(ByName({**vars(self), "sense": Str(self.sense)}))


def names_of(parts: Iterable[Any]) -> set[str]:
    """Return the names of the symbols and undefined functions that stand anywhere inside."""
    kinds = (sp.Symbol, sp.MatrixSymbol, sp.core.function.AppliedUndef)
    return {found.name for part in parts for found in part.atoms(*kinds)}


def _declaration(symbol: Symbol, writer: Writer, is_spare: bool) -> Declaration:
    if symbol.kind in ABSTRACT_KINDS:
        return Declaration(symbol.name, symbol.kind)
    inner, limits = writer.family(symbol.axes)
    default = None if symbol.definition is None else inner.expr(symbol.definition)
    domain = tuple(writer.domain(symbol))
    return Declaration(
        sympy_name(symbol), symbol.kind, limits, inner.condition(symbol.guard), domain, default, is_spare
    )


def sympy_model(problem: Problem) -> SympyModel:
    writer = writer_for([*problem.symbols, *(row.multiplier for row in problem.constraints if row.multiplier)])
    closed = with_closures(problem)
    objective = writer.expr(closed.objective)
    constraints = (
        *map(writer.relation, closed.constraints),
        *writer.domains(problem.variables),
        *map(writer.relation, function_domains(problem)),
    )
    used = names_of([objective, *constraints])
    variables = Variables(map(writer.name, problem.variables))
    variables.declarations = tuple(
        _declaration(symbol, writer, sympy_name(symbol) not in used)
        for symbol in problem.symbols
        if symbol.kind != "let"
    )
    params = [symbol for symbol in problem.symbols if symbol.kind in ("dim", "param")]
    outputs = ByName({output.name: writer.output(output) for output in problem.outputs})
    assumptions = tuple(writer.domains(params))
    return SympyModel(
        problem.sense, objective, constraints, variables, outputs, tuple(map(writer.name, params)), assumptions
    )
