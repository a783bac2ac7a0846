"""Walking and rewriting expressions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction

from lagrange.algebra.nodes import (
    ONE,
    ZERO,
    Apply,
    Bracket,
    Expr,
    Factor,
    Group,
    Index,
    Node,
    Ref,
    Tensor,
    Term,
    as_expr,
    factor_expr,
    total,
)
from lagrange.algebra.normal import bracket, implied, map_children, product, rebuilt, summed


def children(factor: Factor) -> list[Expr]:
    if isinstance(factor, Index):
        return []
    if isinstance(factor, Ref):
        return list(factor.indices)
    if isinstance(factor, Apply):
        scale = [] if factor.scale is None else [factor.scale]
        return [*(arg.expr for arg in factor.args), *scale, *factor.indices]
    return [factor.expr]


def walk(expr: Expr) -> Iterator[Factor]:
    """Yield every factor at any depth, outer ones first."""
    for term in expr.terms:
        for factor, _ in term.factors:
            yield factor
            for child in children(factor):
                yield from walk(child)


def rewrite(
    expr: Expr, rule: Callable[[Factor], Expr | None], concerns: Callable[[Node], bool] = lambda node: True
) -> Expr:
    """Return `expr` with each factor replaced by what `rule` gives; where that is None, its children are rewritten.

    Nodes that `concerns` rejects are left whole.
    """
    if not concerns(expr):
        return expr

    def change(factor: Factor) -> Expr:
        if not concerns(factor):
            return factor_expr(factor)
        replacement = rule(factor)
        if replacement is not None:
            return replacement
        return map_children(factor, lambda child: rewrite(child, rule, concerns))

    return total(
        summed(rebuilt(term.factors, change), term.bound) * weight if concerns(term) else Expr({term: weight})
        for term, weight in expr.terms.items()
    )


def replace(expr: Expr, values: Mapping[str, Tensor]) -> Expr:
    """Return `expr` with the named symbols replaced by arrays of their shapes."""

    def rule(factor: Factor) -> Expr | None:
        if isinstance(factor, Ref) and factor.symbol.name in values:
            return values[factor.symbol.name].at(*(replace(index, values) for index in factor.indices))
        return None

    return rewrite(expr, rule, lambda node: not values.keys().isdisjoint(node.names))


def inline_lets(expr: Expr) -> Expr:
    def rule(factor: Factor) -> Expr | None:
        if isinstance(factor, Ref) and factor.symbol.kind == "let" and factor.symbol.definition is not None:
            return inline_lets(Tensor(factor.symbol.definition, factor.symbol.axes).at(*factor.indices))
        return None

    return rewrite(expr, rule)


def number_of(expr: Expr) -> Fraction | None:
    """Return the value of an expression that is a number, perhaps through lets."""
    return expr.number if expr.number is not None or expr.variables else inline_lets(expr).number


def multiply_out(expr: Expr) -> Expr:
    """Return `expr` with the positive powers of its groups expanded; the insides of functions stay."""
    parts = []
    for term, weight in expr.terms.items():
        if not any(isinstance(factor, Group) and power > 0 for factor, power in term.factors):
            parts.append(Expr({term: weight}))
            continue
        operands = []
        for factor, power in term.factors:
            if isinstance(factor, Group) and power > 0:
                operands += [multiply_out(factor.expr)] * power
            else:
                operands.append(factor_expr(factor, power))
        parts.append(summed(product(operands), term.bound) * weight)
    return total(parts)


def brackets_of(guard: Expr) -> list[Bracket]:
    """Return the conditions that a guard, a product of brackets, is made of."""
    return [factor for term in guard.terms for factor, _ in term.factors if isinstance(factor, Bracket)]


def assume(expr: Expr, guard: Expr) -> Expr:
    """Return `expr` as it is wherever `guard` holds."""
    given = brackets_of(guard)
    if not given:
        return expr

    def rule(factor: Factor) -> Expr | None:
        if isinstance(factor, Bracket):
            for known in given:
                if (truth := implied(factor, known)) is not None:
                    return as_expr(int(truth))
        return None

    def binds_other_indices(node: Node) -> bool:
        """Under a sum or an argument that binds one of the guard's indices, that index is another."""
        if isinstance(node, Apply):
            return all(guard.free.isdisjoint(argument.axes) for argument in node.args)
        return not isinstance(node, Term) or guard.free.isdisjoint(node.bound)

    return rewrite(expr, rule, binds_other_indices)


def negation(guard: Expr) -> Expr:
    """Return the guard that holds where this one does not."""
    if guard.number is not None:
        return ZERO if guard else ONE
    test = guard.factor
    if not isinstance(test, Bracket):
        return bracket(guard, "==")
    if test.relation in ("==", "!="):
        return bracket(test.expr, "!=" if test.relation == "==" else "==")
    return bracket(-test.expr, ">" if test.relation == ">=" else ">=")


def either(*guards: Expr) -> Expr:
    """Return the guard that holds where any of these does."""
    count = total(guards)
    return guards[0] if len(guards) == 1 else bracket(count, "!=")
