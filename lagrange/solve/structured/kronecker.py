"""One matrix applied to each slice of an array, as in X*W or the row sums of a transport plan."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.evaluation.operands import Array, Positions


@dataclass(frozen=True)
class Slicing:
    """A flattened array is seen as a matrix, with a row for each value of its batch axes."""

    shape: tuple[int, ...]
    batch_axes: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def batches(self) -> int:
        return math.prod(self.shape[axis] for axis in self.batch_axes)

    @property
    def batch_first(self) -> bool:
        return self._order == tuple(range(len(self.shape)))

    @cached_property
    def _order(self) -> tuple[int, ...]:
        return *self.batch_axes, *(axis for axis in range(len(self.shape)) if axis not in self.batch_axes)

    def sliced(self, vector: Any) -> Any:
        return vector.reshape(self.shape).transpose(self._order).reshape(self.batches, -1)

    def flattened(self, slices: Array) -> Array:
        return slices.reshape([self.shape[axis] for axis in self._order]).transpose(np.argsort(self._order)).ravel()

    @cached_property
    def first_slice(self) -> Positions:
        """Where each entry of the first slice lies in the flattened array."""
        return self._offsets(self._order[len(self.batch_axes) :])

    @cached_property
    def starts(self) -> Positions:
        """Where each slice begins in the flattened array."""
        return self._offsets(self.batch_axes)

    def _offsets(self, axes: tuple[int, ...]) -> Positions:
        offsets = np.zeros(1, np.intp)
        for axis in axes:
            offsets = np.add.outer(offsets, np.arange(self.shape[axis]) * math.prod(self.shape[axis + 1 :])).ravel()
        return offsets

    def located(self, positions: Positions) -> tuple[Positions, Positions]:
        """Return the slice of each position of the flattened array, and its place within that slice."""
        indices = np.unravel_index(positions, self.shape)
        flat = np.ravel_multi_index([indices[axis] for axis in self._order], [self.shape[axis] for axis in self._order])
        return np.divmod(flat, self.size // self.batches)


@dataclass(frozen=True, eq=False)
class Kronecker:
    """The Kronecker product of an identity with `factor`, up to the order of its rows and columns."""

    factor: Any
    """A dense or a sparse matrix, which takes a slice of the columns to the same slice of the rows."""
    rows: Slicing
    columns: Slicing

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.size, self.columns.size

    @cached_property
    def T(self) -> Kronecker:
        return Kronecker(self.factor.T, self.columns, self.rows)

    def __matmul__(self, vector: Array) -> Array:
        slices = self.columns.sliced(vector)
        # NumPy's matrix product is slow for an outer product.
        is_outer = isinstance(self.factor, np.ndarray) and self.factor.shape[1] == 1
        times = np.multiply if is_outer else operator.matmul
        # The product is formed in the order in which the rows are stored, which spares a copy.
        return self.rows.flattened(
            times(slices, self.factor.T) if self.rows.batch_first else times(self.factor, slices.T).T
        )

    def to_sparse(self) -> Any:
        factor = sparse.coo_array(self.factor)
        rows = np.add.outer(self.rows.starts, self.rows.first_slice[factor.row]).ravel()
        columns = np.add.outer(self.columns.starts, self.columns.first_slice[factor.col]).ravel()
        return sparse.csr_array((np.tile(factor.data, self.rows.batches), (rows, columns)), shape=self.shape)

    def sparse_rows(self, rows: Positions) -> Any:
        batches, within = self.rows.located(rows)
        part = sparse.coo_array(self.factor[within])
        columns = self.columns.starts[batches[part.row]] + self.columns.first_slice[part.col]
        return sparse.csr_array((part.data, (part.row, columns)), shape=(rows.size, self.columns.size))
