"""A matrix with a few diagonals, as in diff(f) or x[t + 1] - a*x[t]. A constant diagonal is stored as one number."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.structured.uniform import compacted, expanded, scaled


@dataclass(frozen=True, eq=False)
class Diagonals:
    shape: tuple[int, int]
    entries: Mapping[int, Array]
    """The entries along each diagonal, by its offset, which is the column minus the row."""

    @staticmethod
    def of_run(shape: tuple[int, int], row: int, column: int, entries: Array) -> Diagonals:
        """Return the matrix with these entries from this place on. Those that lie outside it are left out."""
        rows = _extent(shape, column - row)[0]
        entries = entries[max(rows.start - row, 0) : max(rows.stop - row, 0)]
        if not entries.size:
            return Diagonals(shape, {})
        before = max(row - rows.start, 0)
        after = rows.stop - rows.start - before - entries.size
        return Diagonals(shape, {column - row: np.pad(entries, (before, after)) if before or after else entries})

    @property
    def size(self) -> int:
        """The number of entries on the diagonals."""
        return sum(entries.size for entries in self.entries.values())

    @property
    def T(self) -> Diagonals:
        return Diagonals(self.shape[::-1], {-offset: entries for offset, entries in self.entries.items()})

    def extent(self, offset: int) -> tuple[slice, slice]:
        """Return the rows and the columns that a diagonal runs through."""
        return _extent(self.shape, offset)

    def scaled(self, left: Array, right: Array) -> Diagonals:
        """Return diag(left)*self*diag(right)."""
        products = {}
        for offset, entries in self.entries.items():
            rows, columns = self.extent(offset)
            products[offset] = expanded(scaled(left[rows], scaled(right[columns], compacted(entries))), entries.size)
        return Diagonals(self.shape, products)

    def __add__(self, other: Diagonals) -> Diagonals:
        sums = {
            offset: expanded(compacted(entries) + compacted(other.entries[offset]), entries.size)
            for offset, entries in self.entries.items()
            if offset in other.entries
        }
        return Diagonals(self.shape, {**self.entries, **other.entries, **sums})

    def __matmul__(self, vector: Array) -> Array:
        total = np.zeros(self.shape[0])
        for offset, entries in self.entries.items():
            rows, columns = self.extent(offset)
            total[rows] += scaled(entries, vector[columns])
        return total

    def to_sparse(self) -> sparse.csr_array:
        if not self.entries:
            return sparse.csr_array(self.shape)
        return sparse.diags_array([*self.entries.values()], offsets=[*self.entries], shape=self.shape, format="csr")

    def sparse_rows(self, rows: Positions) -> sparse.csr_array:
        total = sparse.csr_array((rows.size, self.shape[1]))
        for offset, entries in self.entries.items():
            span = self.extent(offset)[0]
            inside = np.flatnonzero((span.start <= rows) & (rows < span.stop))
            total += sparse.csr_array(
                (entries[rows[inside] - span.start], (inside, rows[inside] + offset)), total.shape
            )
        return total


def _extent(shape: tuple[int, int], offset: int) -> tuple[slice, slice]:
    start = max(0, -offset)
    stop = max(start, min(shape[0], shape[1] - offset))
    return slice(start, stop), slice(start + offset, stop + offset)
