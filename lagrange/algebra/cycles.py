"""Indices on a cycle: a remainder over one period takes each value once, so it can be solved for its index."""

from __future__ import annotations

from fractions import Fraction

from lagrange.algebra import ranges
from lagrange.algebra.nodes import Apply, Expr, Index, total


def _remainder_in(part: Expr) -> Apply | None:
    """Return the call, if the expression is a whole multiple of a remainder of whole numbers."""
    (term,) = part.terms
    call = Expr({term: Fraction(1)}).factor
    return call if isinstance(call, Apply) and ranges.is_integer(part) else None


def without_turns(dividend: Expr, period: Expr) -> Expr:
    """Return a dividend with the same remainder, but with no whole turns and no inner remainder over that period."""
    parts = []
    for part in dividend.parts():
        (weight,) = part.terms.values()
        inner = _remainder_in(part)
        if inner is not None and inner.args[1].expr == period:
            parts.append(without_turns(inner.args[0].expr * weight, period))
        elif period.number is not None or weight.denominator != 1 or part != period * weight:
            parts.append(part)
    return total(parts)


def unwound(equation: Expr, index: Index) -> tuple[Apply, Expr, Expr] | None:
    """Solve mod(index + shift, period) == value, where the index runs over at most one period.

    Return the call, the value, and a dividend whose remainder is the distance of the index from its first value.
    """
    holding = [part for part in equation.parts() if index in part.free]
    call = _remainder_in(holding[0]) if len(holding) == 1 else None
    if call is None:
        return None
    (weight,) = holding[0].terms.values()
    dividend, period = (argument.expr for argument in call.args)
    value, solved = (holding[0] - equation) * weight, ranges.isolate(dividend, index)
    if abs(weight) != 1 or solved is None or index in period.free:
        return None
    if not ranges.is_integer(value) or not ranges.at_most(index.size, period):
        return None
    sign, origin = solved
    return call, value, value * sign + origin - index.lo
