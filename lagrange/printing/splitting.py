"""Cutting a range where brackets change, so that first and last periods, or blocks, stand on their own."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from fractions import Fraction

from lagrange.algebra import ranges
from lagrange.algebra.nodes import Bracket, Expr, Factor, Index, Ref, as_expr
from lagrange.algebra.rewrite import rewrite, walk


class _Unordered(Exception):
    pass


@dataclass(frozen=True)
class Segment:
    lo: Expr
    hi: Expr
    truths: dict[Factor, bool]

    @property
    def single(self) -> bool:
        return self.lo == self.hi

    def decide(self, expr: Expr) -> Expr:
        return rewrite(expr, lambda factor: as_expr(int(self.truths[factor])) if factor in self.truths else None)


def cutting_brackets(expr: Expr, index: Index) -> dict[Factor, tuple[int, Expr]]:
    """The brackets at any depth that compare this index with a size: their direction, and that size."""
    found: dict[Factor, tuple[int, Expr]] = {}
    if "<" in expr.key():
        for factor in walk(expr):
            if isinstance(factor, Bracket) and factor.free == {index} and factor.relation != ">":
                solved = ranges.isolate(factor.expr, index)
                if solved and ranges.is_integer(solved[1]):
                    found[factor] = solved
    return found


class Splitter:
    """Orders sizes as they stand when dims are large enough, and keeps in `least` how large that is."""

    def __init__(self) -> None:
        self.least: dict[str, int] = {}

    @staticmethod
    def _need(difference: Expr) -> dict[str, int] | None:
        """The least sizes at which `difference` is never negative, if large sizes make it so."""
        shortfall = -ranges.least(difference)
        if shortfall <= 0:
            return {}
        if not math.isinf(shortfall):
            for term, weight in difference.terms.items():
                dim = Expr({term: Fraction(1)}).factor
                if weight > 0 and isinstance(dim, Ref) and dim.symbol.kind == "dim" and dim.symbol.upper is None:
                    return {dim.symbol.name: math.ceil(ranges.least(Expr({term: Fraction(1)})) + shortfall / weight)}
        return None

    def _rely_on(self, need: dict[str, int]) -> None:
        for name, size in need.items():
            self.least[name] = max(size, self.least.get(name, size))

    def _compare(self, a: Expr, b: Expr) -> int:
        rising, falling = self._need(b - a), self._need(a - b)
        if rising is None and falling is None:
            raise _Unordered
        return (falling is not None) - (rising is not None)

    def segments(self, index: Index, *exprs: Expr) -> list[Segment] | None:
        """The pieces of the index's range on which its brackets are constant; None if there is no such cut."""
        tests = {test: solved for expr in exprs for test, solved in cutting_brackets(expr, index).items()}
        if not tests:
            return None
        starts = {}
        for test, (sign, size) in tests.items():
            assert isinstance(test, Bracket)
            starts[test] = (size, size + 1) if test.relation != ">=" else (size, None) if sign > 0 else (None, size + 1)
        points = [index.lo, index.hi + 1, *(point for pair in starts.values() for point in pair if point is not None)]
        try:
            order = sorted(dict.fromkeys(points), key=functools.cmp_to_key(self._compare))
        except _Unordered:
            return None
        needs = [self._need(later - earlier) for earlier, later in zip(order, order[1:], strict=False)]
        if None in needs:
            return None
        for need in needs:
            self._rely_on(need or {})
        rank = {point: position for position, point in enumerate(order)}
        segments = []
        for position in range(rank[index.lo], rank[index.hi + 1]):
            truths: dict[Factor, bool] = {}
            for test, (first, after) in starts.items():
                inside = (first is None or position >= rank[first]) and (after is None or position < rank[after])
                truths[test] = inside != (test.relation == "!=")
            lo, end = order[position], order[position + 1]
            if not ranges.at_most(end, lo):
                segments.append(Segment(lo, lo if ranges.same_value(end, lo + 1) else end - 1, truths))
        return segments

    def settle(self, expr: Expr) -> Expr:
        """`expr` with the brackets that compare sizes alone decided."""

        def rule(factor: Factor) -> Expr | None:
            if not isinstance(factor, Bracket) or factor.free or not ranges.is_integer(factor.expr):
                return None
            cases = [(factor.expr, True), (-factor.expr - 1, False)]
            if factor.relation != ">=":
                cases = [(side - 1, factor.relation == "!=") for side in (factor.expr, -factor.expr)]
            for difference, truth in cases:
                if (need := self._need(difference)) is not None:
                    self._rely_on(need)
                    return as_expr(int(truth))
            return None

        return rewrite(expr, rule, lambda node: "<" in node.key())
