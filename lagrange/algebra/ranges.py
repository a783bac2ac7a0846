"""Reasoning about integer index expressions from the ranges of their indices and the sizes of dims."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction

from lagrange.algebra.nodes import ONE, ZERO, Apply, Bracket, Expr, Factor, Index, Ref, Term, total

_MOST_RESIDUES = 64


def is_integer(expr: Expr) -> bool:
    if not all(power > 0 and _is_integer(factor) for term in expr.terms for factor, power in term.factors):
        return False
    period = math.lcm(*(weight.denominator for weight in expr.terms.values()))
    if period == 1:
        return True
    # A polynomial such as n*(n - 1)/2 is whole everywhere if it is so over one period.
    factors = list({factor: None for term in expr.terms for factor, _ in term.factors})
    if period ** len(factors) > _MOST_RESIDUES or any(term.bound for term in expr.terms):
        return False
    for residues in itertools.product(range(period), repeat=len(factors)):
        at = dict(zip(factors, residues, strict=True))
        value = sum((w * math.prod(at[f] ** k for f, k in term.factors) for term, w in expr.terms.items()), Fraction(0))
        if value.denominator != 1:
            return False
    return True


def _is_integer(factor: Factor) -> bool:
    if isinstance(factor, Ref):
        symbol = factor.symbol
        if symbol.kind == "let" and symbol.definition is not None:
            return is_integer(symbol.definition)
        return symbol.kind == "dim" or symbol.integer
    if isinstance(factor, Apply):
        is_whole = factor.function.name == "mod" or bool(_candidates(factor))
        return is_whole and all(is_integer(arg.expr) for arg in factor.args)
    return isinstance(factor, Index | Bracket)


def _candidates(factor: Factor | None) -> list[Expr]:
    """Return the numbers of which the factor is the largest, if it is max(a, b) or pos(a)."""
    if not isinstance(factor, Apply) or factor.scale is not None or any(arg.axes for arg in factor.args):
        return []
    given = [arg.expr for arg in factor.args]
    return {"max": given, "pos": [ZERO, *given]}.get(factor.function.name, [])


def limits_in(end: Expr, upper: bool) -> list[Expr]:
    """Return the limits that the end of a range joins: those of a min in an upper end, or of a max in a lower one."""
    for term, weight in end.terms.items():
        part = Expr({term: Fraction(1)})
        if (weight < 0) == upper and (candidates := _candidates(part.factor)):
            return [limit for one in candidates for limit in limits_in(end + (one - part) * weight, upper)]
    return [end]


def _end_of_largest(candidates: Sequence[Expr], upper: bool) -> Expr | None:
    """Return the bound of one candidate that is proven to be the highest; for a lower bound, any will do."""
    ends = [end for one in candidates if (end := extreme(one, upper)) is not None]
    if upper and len(ends) < len(candidates):
        return None
    highest = (end for end in ends if all(at_most(other, end) for other in ends))
    return next(highest, None if upper else max(ends, key=least, default=None))


def _end(factor: Factor, upper: bool) -> Expr | None:
    """Return a bound on an integer factor, in terms of what was declared before it."""
    if isinstance(factor, Index):
        return factor.hi if upper else factor.lo
    if isinstance(factor, Bracket):
        return ONE if upper else ZERO
    if isinstance(factor, Apply) and factor.function.name == "mod" and _is_integer(factor):
        return factor.args[1].expr - 1 if upper else ZERO
    if (candidates := _candidates(factor)) and _is_integer(factor) and not factor.variables:
        return _end_of_largest(candidates, upper)
    if isinstance(factor, Ref) and factor.symbol.kind in ("dim", "param") and _is_integer(factor):
        symbol = factor.symbol
        end = symbol.upper if upper else symbol.lower
        if end is None or end.free or symbol.guard is not None or "inf" in end.names:
            return ONE if symbol.kind == "dim" and not upper else None
        if (symbol.strict_upper if upper else symbol.strict_lower) and is_integer(end):
            return end - 1 if upper else end + 1
        return end
    return None


def extreme(expr: Expr, upper: bool) -> Expr | None:
    """Return a bound on `expr` over the boxes of its indices that holds no index, if one can be read off."""
    if not expr.free:
        return expr
    parts = []
    for term, weight in expr.terms.items():
        moving = [(f, power) for f, power in term.factors if f.free]
        if not term.free:
            parts.append(Expr({term: weight}))
            continue
        if term.bound or len(moving) != 1 or moving[0][1] != 1:
            return None
        rest = Term(tuple(item for item in term.factors if not item[0].free))
        if rest.factors and _least_of_term(rest, Fraction(1)) < 0:
            return None
        end = _end(moving[0][0], upper == (weight > 0))
        end = None if end is None else extreme(end, upper == (weight > 0))
        if end is None:
            return None
        parts.append(end * Expr({rest: weight}))
    return total(parts)


def _least_of_term(term: Term, weight: Fraction) -> Fraction | float:
    if term.bound:
        return -math.inf
    value: Fraction | float = weight
    for factor, power in term.factors:
        end = _end(factor, weight < 0)
        if end is None or power < 0:
            return -math.inf
        if len(term.factors) > 1 or power > 1:
            floor = _end(factor, False)
            if floor is None or least(floor) < 0:
                return -math.inf
        reach = least(end) if weight > 0 else -least(-end)
        if math.isinf(reach):
            return -math.inf
        value *= reach**power
    return value


def least(expr: Expr) -> Fraction | float:
    """Return a number that `expr` is never below, over all indices and all sizes."""
    if expr.number is not None:
        return expr.number
    if expr.known_least is None:
        expr.known_least = _least(expr)
    return expr.known_least


def _least(expr: Expr) -> Fraction | float:
    bound = extreme(expr, upper=False)
    if bound is None:
        return -math.inf
    floor = sum((_least_of_term(term, weight) for term, weight in bound.terms.items()), Fraction(0))
    if math.isinf(floor):
        # A size may be bounded by another: with k in 1..n, n - k is not negative.
        for term, weight in bound.terms.items():
            factor = Expr({term: Fraction(1)}).factor
            end = _end(factor, weight < 0) if factor is not None else None
            if end is not None and end.number is None:
                return least(bound + (end - Expr({term: Fraction(1)})) * weight)
    return floor


def at_most(small: Expr, large: Expr) -> bool:
    """Say whether small <= large is proven."""
    return small == large or least(large - small) >= 0


def may_be_empty(box: Sequence[Index]) -> bool:
    """Say whether some data could leave one of these ranges without a point."""
    return any(least(index.size) < 1 for index in box)


def same_value(a: Expr, b: Expr) -> bool:
    return a == b or (at_most(a, b) and at_most(b, a))


def same_range(a: Index, b: Index) -> bool:
    return same_value(a.lo, b.lo) and same_value(a.hi, b.hi)


def same_shape(a: Sequence[Index], b: Sequence[Index]) -> bool:
    return len(a) == len(b) and all(map(same_range, a, b))


def isolate(expr: Expr, index: Index) -> tuple[int, Expr] | None:
    """Return (s, e) such that expr = s*(index - e), with s = 1 or -1 and e free of the index."""
    (alone,) = index.expr.terms
    weight = expr.terms.get(alone)
    if weight is None or abs(weight) != 1:
        return None
    rest = Expr({term: -w * weight for term, w in expr.terms.items() if term != alone})
    return None if index in rest.free else (int(weight), rest)
