"""Running sums, such as that of x[k] for k in 1..t, which take one pass and not one for each t."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lagrange.algebra.nodes import Bracket, Expr, Index, Term
from lagrange.algebra.ranges import isolate
from lagrange.evaluation.interface import Evaluating
from lagrange.evaluation.operands import Box, Dense, Scope, dense, spread, volume
from lagrange.evaluation.reading import Run, read_dense

_SMALL_TRIANGLE = 10_000
"""Up to this many entries, a plain contraction is as fast as a running sum."""


@dataclass(frozen=True)
class RunningSum:
    """This writes a term as `outer` times the sum of `inner` over `index`, up to `end` or down to it."""

    index: Index
    upwards: bool
    end: Expr
    inner: Term
    outer: Term
    box: Box
    """This is the box of `inner`, with the index first."""

    @property
    def pattern(self) -> Hashable:
        """Running sums with one pattern differ only in what they add up."""
        return self.index.range_key, self.upwards, self.end, self.outer, self.outer.bound, tuple(self.box)[1:]

    def read(self, evaluator: Evaluating, totals: NDArray[Any], scope: Scope) -> Dense:
        """Read the totals at the end; `totals[k]` is the sum of the first k entries, in the order of adding."""
        span, end = evaluator.span(self.index), dense(evaluator.operand(self.end, scope))
        taken = np.floor(end.array) - span.start + 1 if self.upwards else span.stop - np.ceil(end.array)
        count = Dense(np.clip(np.nan_to_num(taken), 0, len(span)).astype(np.intp), end.axes)
        return read_dense(totals, [count, *(Run(axis, 0, size) for axis, size in list(self.box.items())[1:])])

    def operand(self, evaluator: Evaluating, scope: Scope, absolute: bool) -> Dense:
        entries = spread(evaluator.term(self.inner, 1, scope, absolute), self.box)
        totals = np.cumsum(entries if self.upwards else entries[::-1], axis=0)
        return self.read(evaluator, np.concatenate([np.zeros_like(totals[:1]), totals]), scope)


def running_sum(evaluator: Evaluating, term: Term, scope: Scope) -> RunningSum | None:
    """Recognize a running sum, where one inequality alone ties a summed index to its end and the triangle is large."""
    for test, _ in term.factors:
        if not isinstance(test, Bracket) or test.relation != ">=":
            continue
        for index in term.bound:
            solved = isolate(test.expr, index)
            if solved is None or not solved[1].free:
                continue
            inner = Term(tuple(item for item in term.factors if index in item[0].free and item[0] is not test))
            box, ends = {**evaluator.box_of([index]), **evaluator.box(inner, scope)}, evaluator.box(solved[1], scope)
            triangle = box[index] * volume(ends)
            if box.keys().isdisjoint(ends) and triangle > max(_SMALL_TRIANGLE, volume(box)):
                outer = tuple(item for item in term.factors if index not in item[0].free)
                others = tuple(other for other in term.bound if other is not index)
                return RunningSum(index, solved[0] < 0, solved[1], inner, Term(outer, others), box)
    return None
