"""A block of the design as one factor that is applied to each slice, with its weighted Gram matrix and diagonal."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.evaluation.operands import Array
from lagrange.solve.conic.program import Mask
from lagrange.solve.structured.kronecker import Kronecker, Slicing
from lagrange.solve.structured.matrix_free.smooth_functions import LinearMap
from lagrange.solve.structured.operators import ScaledMatrix
from lagrange.solve.structured.uniform import scaled

_CHUNK_ROWS = 2048
GRAM_SPEEDUP = 8
"""A product of two matrices does this many times the arithmetic of one with a vector, in the same time."""
RIDGE = 1e-10
"""This share of its diagonal is added to a Gram matrix, which may be singular."""


def gram(factor: Any, weights: Array) -> Array:
    """Return factor'*diag(weights)*factor, from the rows whose weight is not 0."""
    rows = np.flatnonzero(weights)
    if sparse.issparse(factor):
        factor = factor[rows]
        return np.asarray((factor.T @ (sparse.diags_array(weights[rows]) @ factor)).toarray())
    total = np.zeros((factor.shape[1],) * 2)
    for sign in (1, -1):
        alike = rows[sign * weights[rows] > 0]
        for start in range(0, alike.size, _CHUNK_ROWS):
            some = alike[start : start + _CHUNK_ROWS]
            chunk = factor[some] * np.sqrt(sign * weights[some, None])
            total += sign * (chunk.T @ chunk)
    return total


@dataclass(eq=False)
class SlicedBlock:
    rows: slice
    columns: slice
    matrix: ScaledMatrix
    gram: Array | None = None
    """The factor's Gram matrix at earlier weights, divided by their mean."""

    @cached_property
    def kronecker(self) -> Kronecker:
        if isinstance(self.matrix.matrix, Kronecker):
            return self.matrix.matrix
        height, width = self.matrix.shape
        factor = sparse.eye_array(height, format="csr") if self.matrix.matrix is None else self.matrix.matrix
        return Kronecker(factor, Slicing((height,), ()), Slicing((width,), ()))

    @cached_property
    def _squares(self) -> Any:
        factor = self.kronecker.factor
        return factor.power(2) if sparse.issparse(factor) else np.square(factor)

    @property
    def suits_gram(self) -> bool:
        """Whether the factor is dense, and so narrow that inverting its Gram matrix costs only a few products."""
        height, width = self.kronecker.factor.shape
        return isinstance(self.kronecker.factor, np.ndarray) and 1 < width <= min(height, (50 * height) ** 0.5)

    def row_weights(self, weights: Array, shared: bool) -> Array:
        """Return the weights of the factor's rows, for each slice or else averaged over the slices."""
        slices = self.kronecker.rows.sliced(scaled(self.matrix.left, scaled(self.matrix.left, weights[self.rows])))
        return np.asarray(np.full((1, len(slices)), 1 / len(slices)) @ slices if shared else slices)

    def diagonal(self, row_weights: Array) -> Array:
        columns = self.kronecker.columns
        slices = np.broadcast_to(row_weights @ self._squares, (columns.batches, self._squares.shape[1]))
        return columns.flattened(slices) * self.matrix.right**2

    def update_gram(self, weights: Array) -> None:
        self.gram = gram(self.kronecker.factor, weights / (weights.mean() or 1))

    def inverse(self, mean_weight: float, added: Array, free: Mask) -> LinearMap:
        """Return the product with the inverse of each slice's Gram matrix plus a diagonal, on the free entries."""
        assert self.gram is not None
        slicing = self.kronecker.columns
        scales, diagonals = slicing.sliced(self.matrix.right * free), slicing.sliced(added)
        if (scales == scales[0]).all() and np.allclose(diagonals, diagonals[0], atol=0):
            scales, diagonals = scales[:1], diagonals[:1]
        matrices = mean_weight * self.gram * scales[:, :, None] * scales[:, None, :]
        entries = np.einsum("kii->ki", matrices)
        entries += RIDGE * entries + diagonals
        entries[entries == 0] = 1
        inverses = np.linalg.inv(matrices)
        return lambda v: slicing.flattened((inverses @ slicing.sliced(v)[:, :, None])[:, :, 0])
