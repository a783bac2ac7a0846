"""Cutting a range where brackets change, so that first and last periods, or blocks, stand on their own."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

from lagrange.algebra import ranges
from lagrange.algebra.members import dim_of
from lagrange.algebra.nodes import Bracket, Expr, Factor, Index, Ref, as_expr, factor_expr
from lagrange.algebra.rewrite import rewrite, walk
from lagrange.algebra.sets import is_implicit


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


def cutting_brackets(expr: Expr, index: Index) -> dict[Bracket, tuple[int, Expr]]:
    """Return the brackets at any depth that compare this index with a size: their direction, and that size."""
    found: dict[Bracket, tuple[int, Expr]] = {}
    if expr.has_bracket:
        for factor in walk(expr):
            if isinstance(factor, Bracket) and factor.free == {index} and factor.relation != ">":
                solved = ranges.isolate(factor.expr, index)
                if solved and ranges.is_integer(solved[1]) and not _names_member(solved[1]):
                    found[factor] = solved
    return found


def _names_member(size: Expr) -> bool:
    """Say whether it holds a label or a look-up into a set, which a reader does not think of as a place in a range."""
    refs = (factor for factor in walk(size) if isinstance(factor, Ref))
    return any(is_implicit(ref.symbol) or ((dim := dim_of(factor_expr(ref))) and dim.is_set) for ref in refs)


def in_order(points: Iterable[Expr]) -> list[Expr] | None:
    """Sort whole numbers, if the declarations prove that they stand in one order for all data."""
    order: list[Expr] = []
    for point in dict.fromkeys(points):
        place = sum(ranges.at_most(other, point) for other in order)
        order.insert(place, point)
    return order if all(ranges.at_most(low, high) for low, high in itertools.pairwise(order)) else None


def segments(index: Index, *exprs: Expr) -> list[Segment] | None:
    """Cut the index's range into pieces on which its brackets are constant.

    The result is None if there is nothing to cut, or if the cuts might cross or leave the range for some data.
    """
    tests = {test: solved for expr in exprs for test, solved in cutting_brackets(expr, index).items()}
    if not tests:
        return None
    # For each test, the first index at which it holds and the first after that at which it fails; != is the opposite.
    spans = {}
    for test, (sign, size) in tests.items():
        spans[test] = (size, size + 1) if test.relation != ">=" else (size, None) if sign > 0 else (None, size + 1)
    order = in_order([index.lo, index.hi + 1, *(cut for span in spans.values() for cut in span if cut is not None)])
    if order is None:
        return None
    rank = {point: position for position, point in enumerate(order)}
    pieces = []
    for position in range(rank[index.lo], rank[index.hi + 1]):
        truths: dict[Factor, bool] = {}
        for test, (first, after) in spans.items():
            inside = (first is None or position >= rank[first]) and (after is None or position < rank[after])
            truths[test] = inside != (test.relation == "!=")
        lo, end = order[position], order[position + 1]
        if not ranges.at_most(end, lo):
            pieces.append(Segment(lo, lo if ranges.same_value(end, lo + 1) else end - 1, truths))
    return pieces
