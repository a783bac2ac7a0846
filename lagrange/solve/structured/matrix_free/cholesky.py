"""A dense factorization of the whole Newton system, which takes over where conjugate gradients need many steps."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.conic.program import Mask
from lagrange.solve.structured.matrix_free.sliced_block import GRAM_SPEEDUP, RIDGE, SlicedBlock, gram
from lagrange.solve.structured.matrix_free.smooth_functions import Hessian, LinearMap

_MOST_UNKNOWNS = 4000
_CALL_COST = 100_000
"""The calls that form one Gram matrix take as long as this much arithmetic."""
_SPARSE_SLOWDOWN = 3
"""A product of two sparse matrices takes this many times as long for its arithmetic as one with a vector."""


class SlicedCholesky:
    """The blocks lie side by side and slice their rows alike, so that together they are one factor for all slices."""

    def __init__(self, blocks: Sequence[SlicedBlock]) -> None:
        self.blocks, self.rows = blocks, blocks[0].kronecker.rows

    @staticmethod
    def of(blocks: Sequence[SlicedBlock], shape: tuple[int, int]) -> SlicedCholesky | None:
        first = blocks[0]
        alike = all(
            block.rows == slice(0, shape[0])
            and block.kronecker.rows == first.kronecker.rows
            and np.array_equal(block.matrix.left * first.matrix.left[0], first.matrix.left * block.matrix.left[0])
            and block.matrix.left[0]
            for block in blocks
        )
        covered = sum(block.matrix.shape[1] for block in blocks) == shape[1]
        return SlicedCholesky(blocks) if alike and covered and shape[1] <= _MOST_UNKNOWNS else None

    @cached_property
    def _factor(self) -> Any:
        factors = [block.kronecker.factor for block in self.blocks]
        if any(map(sparse.issparse, factors)):
            return sparse.hstack([sparse.csr_array(factor) for factor in factors], "csr")
        return factors[0] if len(factors) == 1 else np.hstack(factors)

    @cached_property
    def _positions(self) -> Positions:
        """The entry of x that each column of the factor multiplies, slice after slice."""
        spans = ((block.kronecker.columns, block.columns) for block in self.blocks)
        return np.hstack([slicing.sliced(np.arange(span.start, span.stop)) for slicing, span in spans]).ravel()

    def cost(self, hessian: Hessian, free: Mask) -> float:
        """Estimate how many products take as long as a factorization."""
        factors, slices = [block.kronecker.factor for block in self.blocks], self.rows.batches
        entries, height = sum(factor.size for factor in factors), factors[0].shape[0]
        pairs = slices * (slices + 1) / 2 if hessian.across_slices == self.rows else slices
        grams = pairs * np.count_nonzero(hessian.diagonal) / self.rows.size * entries**2 / height
        grams *= _SPARSE_SLOWDOWN if any(map(sparse.issparse, factors)) else 1 / GRAM_SPEEDUP
        arithmetic = grams + np.count_nonzero(free) ** 3 / 6 / GRAM_SPEEDUP + 10 * free.size**2
        arithmetic += pairs * (_CALL_COST + 10 * height)
        return float(arithmetic / (2 * slices * entries + 10 * self.rows.size))

    def inverse(self, hessian: Hessian, outer: Hessian, free: Mask) -> LinearMap:
        """Return the product with the inverse of A'*hessian*A + outer on the free entries."""
        matrix, chosen = self._normal_matrix(hessian), np.flatnonzero(free)
        if outer.product is None:
            matrix[np.diag_indices(free.size)] += outer.diagonal
        else:
            matrix += [outer @ unit for unit in np.eye(free.size)]
        # An entry that is freed later is preconditioned by its diagonal.
        reciprocals, matrix = 1 / matrix.diagonal(), matrix[np.ix_(chosen, chosen)]
        matrix[np.diag_indices(chosen.size)] *= 1 + RIDGE
        factor = linalg.cho_factor(matrix, overwrite_a=True, check_finite=False)

        def solve(residual: Array) -> Array:
            result = reciprocals * residual
            result[chosen] = linalg.cho_solve(factor, residual[chosen], check_finite=False)
            return result

        return solve

    def _normal_matrix(self, hessian: Hessian) -> Array:
        rows, left, width = self.rows, self.blocks[0].matrix.left, self._factor.shape[1]
        blocks, lefts = np.zeros((rows.batches, width, rows.batches, width)), rows.sliced(left)
        for one in range(rows.batches):
            if hessian.across_slices == rows:
                # Only the same row of two slices is coupled, so one product gives this slice's weights with all.
                indicator = np.zeros(lefts.shape)
                indicator[one] = lefts[one]
                weights = enumerate(rows.sliced(left * (hessian @ rows.flattened(indicator))))
                coupled = list(itertools.islice(weights, one + 1))
            else:
                coupled = [(one, rows.sliced(hessian.diagonal)[one] * lefts[one] ** 2)]
            for other, row_weights in coupled:
                blocks[one, :, other] = blocks[other, :, one] = gram(self._factor, row_weights)
        right = np.zeros(self._positions.size)
        for block in self.blocks:
            right[block.columns] = block.matrix.right * block.matrix.left[0] / left[0]
        order = np.argsort(self._positions)
        return np.asarray(blocks.reshape(right.size, -1)[np.ix_(order, order)] * right * right[:, None])
