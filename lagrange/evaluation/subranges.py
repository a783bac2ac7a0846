"""Terms that hold on most of an index's range, such as [i >= 2]*x[i - 1], which are read as slices and padded."""

from __future__ import annotations

import math

import numpy as np

from lagrange.algebra.nodes import ONE, Bracket, Expr, Index, Term, as_expr
from lagrange.algebra.normal import substitute
from lagrange.algebra.ranges import isolate
from lagrange.evaluation.interface import Evaluating
from lagrange.evaluation.memory import require_entries
from lagrange.evaluation.operands import Dense, Operand, Scope, Sparse, volume

_FEW_POINTS = 5_000
"""Listing this many points takes about as long as rewriting the term."""


def on_subrange(evaluator: Evaluating, term: Term, weight: float, scope: Scope, absolute: bool) -> Operand | None:
    """Evaluate a large term whose only brackets are bounds on one free index, or return None for any other."""
    tests = [factor for factor, _ in term.factors if isinstance(factor, Bracket)]
    indices = frozenset[Index]().union(*(test.free for test in tests))
    if (
        scope.values
        or len(indices) != 1
        or not indices <= term.free
        or volume(evaluator.box(term, scope)) <= _FEW_POINTS
    ):
        return None
    (index,) = indices
    whole, kept = evaluator.span(index), _kept_range(evaluator, tests, index)
    if kept is None or 2 * len(kept) <= len(whole):
        return None
    narrow = Index(as_expr(kept.start), as_expr(kept.stop - 1))
    rest = Term(tuple(item for item in term.factors if item[0] not in tests), term.bound)
    renamed = substitute(Expr({rest: ONE.constant}), {index: narrow.expr})
    if list(renamed.terms.values()) != [1]:
        return None
    inner = evaluator.term(next(iter(renamed.terms)), weight, scope, absolute)
    return _padded(inner, narrow, index, slice(kept.start - whole.start, kept.stop - whole.start), len(whole))


def _kept_range(evaluator: Evaluating, tests: list[Bracket], index: Index) -> range | None:
    start, stop = evaluator.span(index).start, evaluator.span(index).stop
    for test in tests:
        solved = isolate(test.expr, index) if test.relation == ">=" else None
        if solved is None or not math.isfinite(end := evaluator.number(solved[1])):
            return None
        start, stop = (max(start, math.ceil(end)), stop) if solved[0] > 0 else (start, min(stop, math.floor(end) + 1))
    return range(start, stop) if start < stop else None


def _padded(inner: Operand, narrow: Index, index: Index, run: slice, length: int) -> Operand | None:
    others = {axis: size for axis, size in inner.box.items() if axis is not narrow}
    if isinstance(inner, Sparse):
        if narrow not in inner.box:
            return None
        positions = {index: inner.positions[narrow] + run.start, **{axis: inner.positions[axis] for axis in others}}
        return Sparse(inner.values, positions, {index: length, **others})
    require_entries(length * volume(others))
    padded = np.zeros((length, *others.values()))
    padded[run] = inner.aligned((narrow, *others))
    return Dense(padded, (index, *others))
