"""Expressions as stock sympy, for users who go on with them there."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import sympy as sp
from sympy.tensor.array import ArrayComprehension

from lagrange.algebra.fresh_names import fresh_name
from lagrange.algebra.nodes import ZERO, Apply, Bracket, Expr, Factor, Group, Index, Ref, Symbol, Tensor, Term
from lagrange.algebra.problem import Constraint
from lagrange.atoms.base import atom_of
from lagrange.errors import LagrangeError
from lagrange.symbolic.binders import ArrayOf, ForAll, IfElse, Limits
from lagrange.symbolic.functions import lambda_min

RELATIONS = {">=": sp.Ge, ">": sp.Gt, "==": sp.Eq, "!=": sp.Ne}


@dataclass(frozen=True)
class SymbolicConstraint:
    """`lhs relation rhs` for every value of `indices` at which `condition` is 1."""

    label: str
    lhs: sp.Expr
    relation: str
    rhs: sp.Expr
    indices: Limits
    condition: sp.Expr

    def _sympy_(self) -> Any:
        if self.relation == "in":
            raise LagrangeError(f"{self.label} does not name its cone", "take it from model.sympy().constraints")
        holds = sp.And(*(_where_one(test) for test in sp.Mul.make_args(self.condition)))
        if self.relation in ("<<", ">>"):
            matrix = ArrayOf(self.lhs - self.rhs if self.relation == ">>" else self.rhs - self.lhs, *self.indices[-2:])
            return ForAll(lambda_min(matrix) >= 0, *self.indices[:-2], holds)
        return ForAll(sp.Rel(self.lhs, self.rhs, self.relation, evaluate=False), *self.indices, holds)


def _where_one(test: Any) -> Any:
    return test.args[0].cond if isinstance(test, sp.Piecewise) else sp.Ne(test, 0)


@dataclass(frozen=True)
class Scope:
    """A scope writes expressions, with the indices that are in reach. A new index takes no name that is in use."""

    taken: frozenset[str]
    symbols: Mapping[Index, Any]
    depth: int = 0
    """This many sums lie around what is written."""

    def index(self, name: str) -> Any:
        return sp.Symbol(name, integer=True)

    def binding(self, indices: Sequence[Index], symbol: Callable[[str], Any] | None = None) -> tuple[Self, Limits]:
        scope = self
        for index in indices:
            name = fresh_name([index.letter.replace(",", "") or "i", *"ijkl"], scope.taken, "i")
            symbols = {**scope.symbols, index: (symbol or self.index)(name)}
            scope = replace(scope, taken=scope.taken | {name}, symbols=symbols)
        return scope, tuple((scope.symbols[index], self.expr(index.lo), self.expr(index.hi)) for index in indices)

    def _inside(self, indices: Sequence[Index]) -> tuple[Self, Limits]:
        return replace(self, depth=self.depth + 1).binding(indices) if indices else (self, ())

    def summed(self, body: Any, limits: Limits) -> Any:
        return sp.Sum(body, *limits) if limits else body

    def expr(self, expr: Expr) -> Any:
        terms = []
        for term, weight in expr.terms.items():
            scope, limits = self._inside(term.bound)
            terms.append(sp.Rational(weight.numerator, weight.denominator) * self.summed(scope.product(term), limits))
        return sp.Add(*terms)

    def product(self, term: Term) -> Any:
        return sp.Mul(*(self.factor(factor) ** power for factor, power in term.factors))

    def factor(self, factor: Factor) -> Any:
        if isinstance(factor, Index):
            return self.symbols[factor]
        if isinstance(factor, Group):
            return self.expr(factor.expr)
        if isinstance(factor, Bracket):
            holds = RELATIONS[factor.relation](self.expr(factor.expr), 0)
            return IfElse(holds, 1, 0) if self.depth > 1 else sp.Piecewise((1, holds), (0, True))
        return self.entry(factor) if isinstance(factor, Ref) else self.call(factor)

    def name(self, symbol: Symbol) -> Any:
        if symbol.kind == "dim":
            return sp.Symbol(symbol.name, integer=True, positive=True)
        name = sp.Symbol(sympy_name(symbol), real=True)
        return sp.IndexedBase(name, real=True) if symbol.axes else name

    def entry(self, ref: Ref) -> Any:
        symbol, indices = ref.symbol, tuple(map(self.expr, ref.indices))
        if symbol.kind == "let" and symbol.definition is not None:
            scope = replace(self, taken=self.taken | symbol.definition.names)
            return scope.expr(Tensor(symbol.definition, symbol.axes).at(*ref.indices))
        if symbol.kind == "literal":
            return sp.Array(_numbers(symbol.table))[tuple(index - 1 for index in indices)] if indices else sp.oo
        return self.name(symbol)[indices] if indices else self.name(symbol)

    def call(self, call: Apply) -> Any:
        if call.scale is not None:
            count = len(atom_of(call).unknowns(call))
            scale = Group(call.scale)
            shrunk = tuple(arg.with_entry(arg.expr / call.scale) for arg in call.args[:count])
            return self.factor(scale) * self.call(Apply(call.function, shrunk + call.args[count:]))
        args = [self.array(arg) for arg in call.args]
        if (formula := atom_of(call).sympy(sp, call, *args)) is not None:
            return formula
        arrays = [ArrayComprehension(arg.entry, *arg.limits) if arg.limits else arg.entry for arg in args]
        return sp.Function(call.function.name, real=True)(*arrays, *map(self.expr, call.indices))

    def array(self, tensor: Tensor) -> _Array:
        tensor = tensor if self.symbols.keys().isdisjoint(tensor.axes) else tensor.fresh()
        scope, limits = self._inside(tensor.axes)
        return _Array(scope.expr(tensor.expr), limits, tensor.axes, scope)


@dataclass(frozen=True)
class _Array:
    entry: Any
    limits: Limits
    axes: tuple[Index, ...]
    scope: Scope

    def summed(self, body: Any) -> Any:
        return self.scope.summed(body, self.limits)

    def along_each_axis(self, vector: Tensor) -> list[Any]:
        return [self.scope.expr(vector.at(axis)) for axis in self.axes]


def _numbers(table: Any) -> Any:
    if isinstance(table, tuple):
        return [_numbers(row) for row in table]
    return sp.Float(table) if isinstance(table, float) else sp.Rational(table.numerator, table.denominator)


def _scope_of(exprs: Iterable[Expr], reserved: frozenset[str]) -> Scope:
    return Scope(reserved.union(*(expr.names for expr in exprs)), {})


def to_sympy(expr: Expr, reserved: frozenset[str] = frozenset()) -> sp.Expr:
    """No index is given a `reserved` name."""
    return _scope_of([expr], reserved).expr(expr)


def symbolic_constraint(constraint: Constraint, reserved: frozenset[str] = frozenset()) -> SymbolicConstraint:
    left, right = constraint.sides or (constraint.expr, ZERO)
    scope, limits = _scope_of([left, right, constraint.guard], reserved).binding(constraint.axes)
    relation = constraint.relation or constraint.cone
    return SymbolicConstraint(
        constraint.label, scope.expr(left), relation, scope.expr(right), limits, scope.expr(constraint.guard)
    )


def sympy_name(symbol: Symbol) -> str:
    """Return the symbol's name. A set's look-up becomes an identifier, such as LINKS_1 or CROP_rye."""
    if symbol.component_of:
        return symbol.name.replace(".", "_")
    if not symbol.label_of:
        return symbol.name
    dim, label = symbol.label_of
    # Other marks are spelled by their codes, so that two labels never share a name.
    return f"{dim}_" + "".join(c if c.isalnum() else "_" if c == " " else f"_{ord(c)}_" for c in label)
