"""Equi-joins: the pairs of points at which several equalities hold, found through one whole-number key."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from lagrange.algebra.nodes import ONE, Apply, Bracket, Expr, Index, Term, as_expr
from lagrange.algebra.ranges import isolate
from lagrange.evaluation.interface import Evaluating
from lagrange.evaluation.operands import EVERYWHERE, Array, Positions, spread, volume

_FEW_PAIRS = 10_000
"""A join with no more pairs than this, beyond its members, is listed pair by pair."""


def join_keys(columns: Iterable[Array], count: int) -> tuple[Positions, int]:
    """Give each row a key, the same for rows that agree in every column, and return a number above all the keys."""
    keys, span = np.zeros(count, np.intp), 1
    for column in columns:
        least, most = column.min(initial=0), column.max(initial=0)
        if most - least <= 2 * count and (np.rint(column) == column).all():
            codes, size = (column - least).astype(np.intp), int(most - least) + 1
        else:
            values, codes = np.unique(column, return_inverse=True)
            size = values.size
        keys, span = keys * size + codes, span * size
        if span > 2 * count + 1:
            used, keys = np.unique(keys, return_inverse=True)
            span = used.size
    return keys, span


def through_keys(evaluator: Evaluating, term: Term) -> Term | None:
    """Write [a(e) == b(f)] as the sum over k of [a(e) == k]*[b(f) == k], if many e and many f share a key.

    The sum over f is then taken once for each key, as over the arcs out of a hub, and not once for each pair.
    """
    tests = [f for f, _ in term.factors if isinstance(f, Bracket) and f.relation == "==" and len(f.free) == 2]
    for pair in dict.fromkeys(test.free for test in tests if not test.free.isdisjoint(term.bound)):
        first, second = sorted(pair, key=lambda index: index.serial)
        links = [factor for factor, _ in term.factors if pair <= factor.free]
        if volume(evaluator.box_of([first, second])) <= _FEW_PAIRS or any(link not in tests for link in links):
            continue
        sides = [_sides(test.expr, first, second) for test in tests if test.free == pair]
        if all(sides) and (keyed := _keyed(evaluator, first, second, [side for side in sides if side])):
            key, brackets = keyed
            rest = tuple(item for item in term.factors if item[0] not in links)
            return Term((*rest, *((test, 1) for test in brackets)), (*term.bound, key))
    return None


def _sides(equation: Expr, first: Index, second: Index) -> tuple[Expr, Expr] | None:
    """Return the sides of an equation between look-ups at two indices. A bare index would match only once."""
    left = Expr({term: weight for term, weight in equation.terms.items() if first in term.free})
    if second in left.free or Apply in equation.features or isolate(equation, first) or isolate(equation, second):
        return None
    return left, left - equation


def _keyed(
    evaluator: Evaluating, first: Index, second: Index, sides: list[tuple[Expr, Expr]]
) -> tuple[Index, list[Bracket]] | None:
    """Return an index over the keys, and the two brackets that tie the indices to it."""
    boxes = evaluator.box_of([first]), evaluator.box_of([second])
    columns = (
        np.concatenate(
            [spread(evaluator.operand(side, EVERYWHERE), box) for side, box in zip(both, boxes, strict=True)]
        )
        for both in sides
    )
    numbers = (np.where(np.isnan(column), 0.0, column) for column in columns)
    keys, span = join_keys(numbers, volume(boxes[0]) + volume(boxes[1]))
    halves = np.split(keys, [volume(boxes[0])])
    if np.bincount(halves[0], minlength=span) @ np.bincount(halves[1], minlength=span) <= _FEW_PAIRS + 2 * keys.size:
        return None
    key = Index(ONE, as_expr(span))
    naming = {first: f"first {first.range_key}", second: f"second {second.range_key}"}
    name = ", ".join(side.key(naming) for both in sides for side in both)
    entries = (
        evaluator.look_up(f"{naming[index]} of {name}", half.astype(float) + 1, index)
        for index, half in zip((first, second), halves, strict=True)
    )
    return key, [Bracket(entry - key.expr, "==") for entry in entries]
