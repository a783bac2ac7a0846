"""A kernel matrix whose rows are computed when they are needed, and kept within a budget."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg.blas import daxpy

from lagrange.algebra.nodes import Group, Index, Ref, Term
from lagrange.evaluation.contraction import contract
from lagrange.evaluation.evaluate import Evaluator, Values
from lagrange.evaluation.operands import Array, Dense, Operand, Positions, Scope, mapped, scalar, spread

BUDGET = 2**30
"""Bytes, for the rows that are kept."""
_BATCH = 2**19
"""Entries that are computed at once: enough for a matrix product, and few enough to stay in the processor's cache."""


class KernelRows:
    def __init__(self, compute: Callable[[Positions], Array], size: int, budget: int = BUDGET) -> None:
        """`compute` gives rows of a symmetric positive semidefinite matrix."""
        self.compute, self.size = compute, size
        room = min(size, max(1, budget // (8 * size)))
        self._store = np.empty((room, size))
        self._slots, self._held = np.full(size, -1), np.full(room, -1)
        self._used, self._clock = np.zeros(room, np.int64), 0

    @property
    def T(self) -> KernelRows:
        return self

    def _batches(self, which: Positions) -> Iterator[tuple[Positions, Positions]]:
        """Positions in `which`, and the slots that hold those rows until the next batch. Kept rows come first."""
        kept = self._slots[which] >= 0
        missing, step = np.flatnonzero(~kept), min(len(self._store), max(16, _BATCH // self.size))
        self._clock += 1
        self._used[self._slots[which[kept]]] = self._clock
        yield np.flatnonzero(kept), self._slots[which[kept]]
        for start in range(0, missing.size, step):
            at = missing[start : start + step]
            slots = np.argsort(self._used, kind="stable")[: at.size]
            self._store[slots] = self.compute(which[at])
            evicted = self._held[slots]
            self._slots[evicted[evicted >= 0]] = -1
            self._clock += 1
            self._held[slots], self._slots[which[at]], self._used[slots] = which[at], slots, self._clock
            yield at, slots

    def block(self, which: Positions) -> Array:
        block = np.empty((which.size, which.size))
        for at, slots in self._batches(which):
            for position, slot in zip(at.tolist(), slots.tolist(), strict=True):
                self._store[slot].take(which, out=block[position], mode="clip")
        return block

    def __matmul__(self, vector: Array) -> Array:
        return self.times(vector)

    def times(self, vector: Array, absolute: bool = False) -> Array:
        """Only the rows at which the vector is not 0 are read."""
        support, total = np.flatnonzero(vector), np.zeros(self.size)
        for at, slots in self._batches(support):
            for weight, slot in zip(vector[support[at]].tolist(), slots.tolist(), strict=True):
                daxpy(np.abs(self._store[slot]) if absolute else self._store[slot], total, a=weight)
        return total


class KernelEvaluator(Evaluator):
    """For a model that only ever multiplies the matrix of this name by vectors."""

    def __init__(self, values: Values, name: str, kernel: KernelRows) -> None:
        super().__init__(values)
        self._name, self._kernel = name, kernel
        self._products: dict[tuple[bytes, bool], Array] = {}

    def term(self, term: Term, weight: float, scope: Scope, absolute: bool = False) -> Operand:
        for item in term.factors:
            ref = item[0].expr.factor if isinstance(item[0], Group) else item[0]
            if isinstance(ref, Ref) and ref.symbol.name == self._name and item[1] == 1:
                row, column = (at.factor for at in ref.indices)
                rest = Term(tuple(other for other in term.factors if other is not item), term.bound)
                for kept, summed in ((row, column), (column, row)):
                    if isinstance(kept, Index) and isinstance(summed, Index) and self._separates(rest, kept, summed):
                        return self._through_kernel(rest, kept, summed, weight, scope, absolute)
        return super().term(term, weight, scope, absolute)

    @staticmethod
    def _separates(rest: Term, kept: Index, summed: Index) -> bool:
        alone = all(factor.free == {summed} for factor, _ in rest.factors if summed in factor.free)
        return alone and kept is not summed and summed in rest.bound and set(rest.bound) <= {kept, summed}

    def _through_kernel(
        self, rest: Term, kept: Index, summed: Index, weight: float, scope: Scope, absolute: bool
    ) -> Operand:
        scope = scope.without(rest.bound)
        inner = Term(tuple(item for item in rest.factors if summed in item[0].free))
        vector = spread(self.term(inner, 1, scope, absolute), self.box_of([summed]))
        key = vector.tobytes(), absolute
        if key not in self._products:
            self._products[key] = self._kernel.times(vector, absolute)
        outer = self.factors([item for item in rest.factors if summed not in item[0].free], scope)
        operands = [Dense(self._products[key], (kept,)), *(mapped(own, np.abs) if absolute else own for own in outer)]
        return contract([scalar(weight), *operands], {axis for own in operands for axis in own.axes} - set(rest.bound))
