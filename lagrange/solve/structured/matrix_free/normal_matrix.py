"""The matrix A'*H*A of a Newton system: products with it, and a preconditioner for it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.evaluation.operands import Array
from lagrange.solve.conic.program import Mask
from lagrange.solve.structured.kronecker import Kronecker, Slicing
from lagrange.solve.structured.matrix_free.smooth_functions import Hessian, LinearMap
from lagrange.solve.structured.operators import ScaledMatrix
from lagrange.solve.structured.saddle import BlockMatrix
from lagrange.solve.structured.uniform import expanded, scaled

_CHUNK_ROWS = 2048
_GRAM_SPEEDUP = 8
"""A product of two matrices does this many times the arithmetic of one with a vector, in the same time."""
_RIDGE = 1e-10
"""This share of its diagonal is added to a Gram matrix, which may be singular."""


@dataclass(eq=False)
class _Block:
    """A block of the design, seen as one factor that is applied to each of some slices."""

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
        factor, roots = self.kronecker.factor, np.sqrt(weights / (weights.mean() or 1))
        self.gram = np.zeros((factor.shape[1],) * 2)
        for start in range(0, len(factor), _CHUNK_ROWS):
            chunk = factor[start : start + _CHUNK_ROWS] * roots[start : start + _CHUNK_ROWS, None]
            self.gram += chunk.T @ chunk

    def inverse(self, mean_weight: float, added: Array, free: Mask) -> LinearMap:
        """Return the product with the inverse of each slice's Gram matrix plus a diagonal, on the free entries."""
        assert self.gram is not None
        slicing = self.kronecker.columns
        scales, diagonals = slicing.sliced(self.matrix.right * free), slicing.sliced(added)
        if (scales == scales[0]).all() and np.allclose(diagonals, diagonals[0], atol=0):
            scales, diagonals = scales[:1], diagonals[:1]
        matrices = mean_weight * self.gram * scales[:, :, None] * scales[:, None, :]
        entries = np.einsum("kii->ki", matrices)
        entries += _RIDGE * entries + diagonals
        entries[entries == 0] = 1
        inverses = np.linalg.inv(matrices)
        return lambda v: slicing.flattened((inverses @ slicing.sliced(v)[:, :, None])[:, :, 0])


class NormalMatrix:
    """The preconditioner is the diagonal, or for narrow dense data the Gram matrix that all slices share."""

    def __init__(self, design: BlockMatrix) -> None:
        self.design = design
        self.products = 0
        """The products that conjugate gradients have taken so far."""
        self._blocks = [_Block(*block) for block in design.blocks]
        self._gram_updated_at = 0

    @cached_property
    def squared_column_norms(self) -> Array:
        """The squared norms of the design's columns, with the mean in place of a 0."""
        norms, ones = np.zeros(self.design.shape[1]), expanded(np.ones(1), self.design.shape[0])
        for block in self._blocks:
            norms[block.columns] += block.diagonal(block.row_weights(ones, shared=False))
        return np.where(norms > 0, norms, norms.mean() or 1)

    def scores(self, x: Array) -> Array:
        return self.design @ x

    def product(self, hessian: Hessian) -> LinearMap:
        return lambda x: self.design.rmatvec(hessian @ (self.design @ x))

    def preconditioner(self, hessian: Hessian, added: Array, free: Mask) -> LinearMap:
        """Return a map near the inverse of A'*H*A + diag(added) on the free entries, which gives 0 elsewhere."""
        narrow = {block.columns.start: block for block in self._blocks if block.suits_gram}.values()
        diagonal, weights = added + np.zeros(free.size), {}
        for block in self._blocks:
            # A softmax is flat along the sum of its slices. Treating them alike keeps the steps out of that direction.
            weights[block] = block.row_weights(hessian.diagonal, block in narrow or hessian.product is not None)
            if block not in narrow:
                diagonal[block.columns] += block.diagonal(weights[block])
        cost = max((block.kronecker.factor.shape[1] for block in narrow), default=0) / _GRAM_SPEEDUP
        if self.products - self._gram_updated_at >= cost or any(block.gram is None for block in narrow):
            self._gram_updated_at = self.products
            for block in narrow:
                block.update_gram(weights[block][0])
        inverses = [
            (block.columns, block.inverse(weights[block].mean(), diagonal[block.columns], free[block.columns]))
            for block in narrow
        ]
        reciprocals = np.where(free & (diagonal > 0), 1 / diagonal, 0)

        def precondition(residual: Array) -> Array:
            result = reciprocals * residual
            for columns, inverse in inverses:
                result[columns] = inverse(residual[columns] * free[columns])
            return result

        return precondition
