"""The matrix A'*H*A of a Newton system: products with it, and a preconditioner for it."""

from __future__ import annotations

import contextlib
from functools import cached_property

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.conic.program import Mask
from lagrange.solve.structured.matrix_free.cholesky import SlicedCholesky
from lagrange.solve.structured.matrix_free.sliced_block import GRAM_SPEEDUP, SlicedBlock
from lagrange.solve.structured.matrix_free.smooth_functions import Hessian, LinearMap
from lagrange.solve.structured.saddle import BlockMatrix
from lagrange.solve.structured.uniform import expanded

_FEWEST_CG_STEPS, _MOST_CG_STEPS = 20, 1000


class NormalMatrix:
    """The preconditioner is at first the diagonal, or for narrow dense data the Gram matrix that all slices share.

    Once a solve has cost as much as a factorization of the whole matrix, that is used, and renewed as often.
    """

    product_cost = 1.0

    def __init__(self, design: BlockMatrix) -> None:
        self.design = design
        self.products = 0.0
        """The work so far, counted in products with the design and its transpose."""
        self._blocks = [SlicedBlock(*block) for block in design.blocks]
        self._cholesky = SlicedCholesky.of(self._blocks, design.shape)
        self._inverse: LinearMap | None = None
        self._gram_updated_at = self._factored_at = self._asked_at = 0.0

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

    def preconditioner(self, hessian: Hessian, outer: Hessian, free: Mask) -> tuple[LinearMap, int]:
        """Return a map near the inverse of A'*hessian*A + outer on the free entries, and how many steps it is worth."""
        if self._cholesky is None or (cost := self._cholesky.cost(hessian, free)) > _MOST_CG_STEPS:
            return self._by_blocks(hessian, outer.diagonal, free), _MOST_CG_STEPS
        steps = max(int(cost), _FEWEST_CG_STEPS)
        if self.products - self._factored_at >= cost if self._inverse else self.products - self._asked_at >= steps:
            self.products += cost
            self._factored_at, self._inverse = self.products, None
            with contextlib.suppress(np.linalg.LinAlgError):
                self._inverse = self._cholesky.inverse(hessian, outer, free)
        self._asked_at, inverse = self.products, self._inverse
        if inverse is None:
            return self._by_blocks(hessian, outer.diagonal, free), steps
        return (lambda residual: free * inverse(free * residual)), steps

    def _by_blocks(self, hessian: Hessian, added: Array, free: Mask) -> LinearMap:
        narrow = {block.columns.start: block for block in self._blocks if block.suits_gram}.values()
        diagonal, weights = added + np.zeros(free.size), {}
        for block in self._blocks:
            # A softmax is flat along the sum of its slices. Treating them alike keeps the steps out of that direction.
            weights[block] = block.row_weights(hessian.diagonal, block in narrow or hessian.product is not None)
            if block not in narrow:
                diagonal[block.columns] += block.diagonal(weights[block])
        cost = max((block.kronecker.factor.shape[1] for block in narrow), default=0) / GRAM_SPEEDUP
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
