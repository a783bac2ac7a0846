"""The points where brackets hold, found without visiting the whole box wherever the brackets allow it."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from lagrange.algebra.nodes import Bracket, Expr, Factor, Ref, Term
from lagrange.algebra.ranges import isolate
from lagrange.evaluation.interface import Evaluating
from lagrange.evaluation.joins import join_keys
from lagrange.evaluation.memory import MOST_SPARSE_ENTRIES, require_entries
from lagrange.evaluation.operands import (
    POINT,
    Array,
    Axis,
    Box,
    Operand,
    Scope,
    Sparse,
    distinct,
    part,
    repeated,
    spread,
    volume,
)

COMPARISONS = {">=": operator.ge, ">": operator.gt, "==": operator.eq, "!=": operator.ne}
_SPARSE_COST = 8
"""An entry of a sparse array costs about as much as this many of a dense one."""


def holds(test: Bracket, values: Any) -> Any:
    """Return where the test holds. A difference of two like infinities counts as 0."""
    return COMPARISONS[test.relation](_numbers(values), 0)


def _numbers(values: Any) -> Array:
    return np.where(np.isnan(values), 0.0, values)


def restricted(
    evaluator: Evaluating, operands: list[Operand], tests: Sequence[Bracket], later: Sequence[Factor], scope: Scope
) -> list[Operand]:
    """Return operands whose product is that of these and the tests. The `later` factors will want their points."""
    operands, boxes = list(operands), {test: evaluator.box(test, scope) for test in tests}
    while boxes:
        first = max(boxes, key=lambda test: (len(boxes[test]), test.relation != "=="))
        box = boxes[first]
        if covering := _covering(operands, box):
            position, points = covering
            operands[position], group = _filtered(evaluator, points, first, scope), [first]
        else:
            equalities = {test: axes for test, axes in boxes.items() if test.relation == "==" and len(axes) > 1}
            wanted = [box, *(evaluator.box(factor, scope) for factor in later if first in equalities)]
            ties = [tie for axes in wanted if first in (tie := _ties(equalities, axes)) or axes is box]
            box = {axis: size for test in (first, *max(ties, key=len)) for axis, size in boxes[test].items()}
            group = [test for test, axes in boxes.items() if axes.keys() <= box.keys()]
            operands.append(_satisfying(evaluator, group, box, scope))
        boxes = {test: axes for test, axes in boxes.items() if test not in group}
    return operands


def _ties(equalities: dict[Bracket, Box], box: Box) -> list[Bracket]:
    """Return the equalities that tie axes of the box to each other, directly or through one axis outside it."""
    reached: dict[Axis, set[Axis]] = {}
    for axes in equalities.values():
        if len(outside := axes.keys() - box.keys()) == 1:
            reached.setdefault(outside.pop(), set()).update(axes.keys() & box.keys())
    inside = {*box, *(axis for axis, tied in reached.items() if len(tied) > 1)}
    return [test for test, axes in equalities.items() if axes.keys() <= inside]


def _covering(operands: Sequence[Operand], box: Box) -> tuple[int, Sparse] | None:
    """Return the sparse operand with the fewest points among those that have all these axes, and its position."""
    found = [(k, u) for k, u in enumerate(operands) if isinstance(u, Sparse) and box.keys() <= u.box.keys()]
    return min(found, key=lambda item: item[1].count, default=None)


def needed(operands: Sequence[Operand], box: Box) -> Sparse | None:
    """Return points on some or all axes of the box, away from which the product of the operands is 0."""
    if box and (covering := _covering(operands, box)):
        points, _ = distinct(covering[1], box)
        return points if points.count < volume(box) else None
    shadows = [
        distinct(operand, shared)[0]
        for operand in operands
        if isinstance(operand, Sparse) and len(shared := part(box, operand.axes)) > 1
    ]
    best = min(shadows, key=lambda shadow: shadow.count / volume(shadow.box), default=None)
    if best is None or best.count * _SPARSE_COST > volume(best.box):
        return None
    return repeated(best, part(box, [POINT]))


def _filtered(evaluator: Evaluating, points: Sparse, test: Bracket, scope: Scope) -> Sparse:
    return points.take(holds(test, evaluator.at_points(test.expr, points, scope)))


def _satisfying(evaluator: Evaluating, tests: Sequence[Bracket], box: Box, scope: Scope) -> Sparse:
    """Return ones at the points of the box where all the tests hold. The points gain one axis at a time."""
    pending = {test: set(evaluator.box(test, scope)) for test in tests}
    if len(tests) == 1 and (point := _only_point(evaluator, tests[0], scope)) is not None:
        return point
    points = _seed(evaluator, tests, scope)
    while True:
        for test in [test for test, axes in pending.items() if axes <= points.box.keys()]:
            points = _filtered(evaluator, points, test, scope)
            del pending[test]
        missing = sorted((axis for axis in box if axis not in points.box), key=box.__getitem__)
        if not missing:
            return points
        choices = {axis: _limits(evaluator, pending, points, axis, scope) for axis in missing}
        axis = min(missing, key=lambda axis: _preference(choices[axis]))
        if not points.box and len(missing) == 2 and not choices[axis]:
            axis = missing[-1]  # This leaves the shorter axis to be sorted.
        if not choices[axis]:
            points = repeated(points, {axis: box[axis]})
            continue
        used, points = _extended(evaluator, points, {axis: box[axis]}, choices[axis], scope)
        for test in used:
            del pending[test]


def _seed(evaluator: Evaluating, tests: Sequence[Bracket], scope: Scope) -> Sparse:
    """Start from the stored entries, where a test such as `cap[i, j] > 0` fails at the zeros of sparse data."""

    def is_sparse(term: Term) -> bool:
        return any(
            power > 0 and f.free and (isinstance(f, Bracket) or (isinstance(f, Ref) and evaluator.is_sparse(f.symbol)))
            for f, power in term.factors
        )

    for test in tests:
        moving = Expr({term: weight for term, weight in test.expr.terms.items() if term.free})
        if all(map(is_sparse, moving.terms)) and not holds(test, evaluator.number(test.expr - moving)):
            entries = evaluator.operand(moving, scope)
            if isinstance(entries, Sparse):
                return entries.with_values(np.ones(entries.count))
    return Sparse(np.ones(1), {}, {})


def _only_point(evaluator: Evaluating, test: Bracket, scope: Scope) -> Sparse | None:
    """Return where a test such as `i == 7` holds, without visiting the rest of the range."""
    if test.relation != "==" or len(test.free) != 1 or not test.free.isdisjoint(scope.values):
        return None
    (index,) = test.free
    solved = isolate(test.expr, index)
    if solved is None or solved[1].number is None or solved[1].number.denominator != 1:
        return None
    span, value = evaluator.span(index), int(solved[1].number)
    positions = np.array([value - span.start] if value in span else [], np.intp)
    return Sparse(np.ones(positions.size), {index: positions}, evaluator.box_of([index]))


def _limits(
    evaluator: Evaluating, pending: dict[Bracket, set[Axis]], points: Sparse, axis: Axis, scope: Scope
) -> dict[Bracket, Expr]:
    """Return the tests that compare a function of the axis alone with one of the points, each with the former."""
    limits = {}
    for test, axes in sorted(pending.items(), key=lambda item: item[0].relation != "=="):
        if test.relation != "!=" and axes - points.box.keys() == {axis}:
            on_axis = Expr({t: weight for t, weight in test.expr.terms.items() if axis in evaluator.box(t, scope)})
            if len(evaluator.box(on_axis, scope)) == 1:
                limits[test] = on_axis
    return limits


def _preference(limits: dict[Bracket, Expr]) -> tuple[bool, bool]:
    return all(test.relation != "==" for test in limits), not limits


def _extended(
    evaluator: Evaluating, points: Sparse, new: Box, limits: dict[Bracket, Expr], scope: Scope
) -> tuple[list[Bracket], Sparse]:
    """Once the axis is sorted by all the equalities and then by one other function, each point keeps one run of it."""
    ((axis, size),) = new.items()
    require_entries(size, MOST_SPARSE_ENTRIES)

    def along(function: Expr) -> Array:
        return _numbers(spread(evaluator.operand(function, scope), new))

    def rest(test: Bracket) -> Array:
        return _numbers(evaluator.at_points(test.expr - limits[test], points, scope))

    used = [test for test in limits if test.relation == "=="]
    joint, span = join_keys((np.concatenate([along(limits[test]), -rest(test)]) for test in used), size + points.count)
    keys, wanted = joint[:size], joint[size:]
    if len(used) == len(limits):
        edges = np.append(0, np.cumsum(np.bincount(keys, minlength=span)))
        order, start, stop = np.argsort(keys, kind="stable"), edges[wanted], edges[wanted + 1]
    else:
        function = next(on_axis for test, on_axis in limits.items() if test not in used)
        levels, ranks = np.unique(along(function), return_inverse=True)
        low, high = np.zeros(points.count, np.intp), np.full(points.count, levels.size)
        for test in [test for test in limits if test not in used and limits[test] in (function, -function)]:
            used.append(test)
            if limits[test] == function:
                low = np.maximum(low, np.searchsorted(levels, -rest(test), "right" if test.relation == ">" else "left"))
            else:
                high = np.minimum(
                    high, np.searchsorted(levels, rest(test), "left" if test.relation == ">" else "right")
                )
        keys = keys * levels.size + ranks
        order = np.argsort(keys, kind="stable")
        start, stop = np.searchsorted(keys[order], [wanted * levels.size + low, wanted * levels.size + high])
    counts = np.maximum(stop - start, 0)
    require_entries(int(counts.sum()), MOST_SPARSE_ENTRIES)
    if (counts == 1).all():
        grown, at = points, order[start]
    else:
        grown = points.take(np.repeat(np.arange(points.count), counts))
        at = order[np.arange(grown.count) + np.repeat(start - (np.cumsum(counts) - counts), counts)]
    return used, Sparse(grown.values, {**grown.positions, axis: at}, {**points.box, **new})


def scope_at(evaluator: Evaluating, points: Sparse, outer: Scope) -> Scope:
    """Return the scope whose points these are."""
    values = {index: at[points.positions[POINT]] for index, at in outer.values.items()} if POINT in points.box else {}
    for axis, at in points.positions.items():
        if not isinstance(axis, str):
            values[axis] = at + evaluator.span(axis).start
    return Scope(points.count, values)
