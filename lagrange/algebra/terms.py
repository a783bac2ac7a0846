"""A term taken apart into its data and its unknown factors."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fractions import Fraction

from lagrange.algebra.nodes import UNIT, Apply, Bracket, Expr, Factor, Index, Node, Powers, Ref, Term, total
from lagrange.algebra.normal import implied, monomial, subscript_conditions, summed


@dataclass(frozen=True)
class FactoredTerm:
    """The term is the sum over `bound` of `data` times the product of `unknown`."""

    data: Expr
    unknown: Powers
    bound: tuple[Index, ...]

    def with_unknown(self, value: Expr) -> Expr:
        return summed(self.data * value, self.bound)

    @property
    def expr(self) -> Expr:
        return self.with_unknown(product_of(self.unknown))

    @property
    def single(self) -> Factor | None:
        """Return the unknown factor, if there is just one, to the power 1."""
        return self.unknown[0][0] if len(self.unknown) == 1 and self.unknown[0][1] == 1 else None


def product_of(powers: Collection[tuple[Factor, int]]) -> Expr:
    return monomial(Fraction(1), powers)


def factor_terms(expr: Expr, among: Collection[str] | None = None) -> Iterator[FactoredTerm]:
    """Factor each term; the unknown factors are those that hold a variable, or one of the names `among`."""
    names = None if among is None else frozenset(among)

    def moves(node: Node) -> bool:
        return bool(node.variables) if names is None else not node.names.isdisjoint(names)

    for term, weight in expr.terms.items():
        steady = tuple(item for item in term.factors if not moves(item[0]))
        data = Expr({Term(steady) if steady else UNIT: weight})
        yield FactoredTerm(data, tuple(item for item in term.factors if moves(item[0])), term.bound)


def is_affine(expr: Expr) -> bool:
    for term in expr.terms:
        unknown = [item for item in term.factors if item[0].variables]
        if unknown and (len(unknown) > 1 or unknown[0][1] != 1 or not isinstance(unknown[0][0], Ref)):
            return False
    return True


def partition(expr: Expr, among: Collection[str] | None = None) -> tuple[Expr, Expr]:
    """Return the terms that hold a variable, or one of the names `among`, and the others."""
    names = None if among is None else frozenset(among)
    inside = {
        term: weight
        for term, weight in expr.terms.items()
        if (term.variables if names is None else not term.names.isdisjoint(names))
    }
    return Expr(inside), Expr({term: weight for term, weight in expr.terms.items() if term not in inside})


def call_of(expr: Expr, function: object) -> Apply | None:
    """Return the call, if `expr` is nothing but one of this function, with no scale."""
    factor = expr.factor
    return factor if isinstance(factor, Apply) and factor.function is function and factor.scale is None else None


def sign_balance(expr: Expr) -> int:
    """Count how many more terms are added than subtracted."""
    return sum(1 if weight > 0 else -1 for weight in expr.terms.values())


def common_guard(expr: Expr) -> tuple[Expr, Expr]:
    """Return the brackets on free indices that every term has, and what they multiply."""
    filters = [
        [f for f, _ in term.factors if isinstance(f, Bracket) and f.free.isdisjoint(term.bound)] for term in expr.terms
    ]
    guard = [test for tests in filters[:1] for test in tests if all(test in others for others in filters)]
    # The terms may keep a subscript of the guard in range by different brackets, such as i >= 1 and i >= 2.
    needed = [condition for test in guard for condition in subscript_conditions(test.expr)]
    guard += [c for c in needed if all(any(implied(c, test) for test in tests) for tests in filters)]
    rest = total(
        monomial(weight, [item for item in term.factors if item[0] not in guard], term.bound)
        for term, weight in expr.terms.items()
    )
    return product_of([(factor, 1) for factor in guard]), rest
