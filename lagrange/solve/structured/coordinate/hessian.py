"""The Hessian of the loss on a working set, kept as its factors."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.structured.coordinate.columns import Columns

_CANCELLATION = 1e-13
"""What the correction leaves of a diagonal entry is rounding if it is under this share."""


def equilibrated(matrix: Array) -> tuple[Array, Array]:
    """Return the semidefinite matrix with its positive diagonal entries scaled to 1, and the divisor of each line."""
    units = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
    return matrix / units / units[:, None], units


@dataclass(frozen=True, eq=False)
class Hessian:
    """The matrix factor*factor' - correction*correction', where the correction has a few dense columns."""

    factor: Columns
    correction: Array

    @staticmethod
    def weighted(columns: Columns, weights: Array, correction: Array) -> Hessian:
        """Return columns*diag(weights)*columns', less the correction."""
        if (weights == 1).all():
            factor = columns
        elif isinstance(columns, np.ndarray):
            factor = columns * np.sqrt(weights)
        else:
            entries = columns.data * np.sqrt(weights)[columns.indices]
            factor = sparse.csr_array((entries, columns.indices, columns.indptr), columns.shape)
        return Hessian(factor, correction)

    def compressed(self, most_columns: int) -> Hessian:
        """Return the same matrix with a square factor, by pivoted Cholesky, if a few long dense columns make it."""
        count, length = self.factor.shape
        if not isinstance(self.factor, np.ndarray) or not 0 < count <= min(most_columns, length / 3):
            return self
        matrix, units = equilibrated(self.to_array())
        triangle, pivots, rank, _ = lapack.dpstrf(matrix, lower=True)
        factor = np.tril(triangle)[np.argsort(pivots), :rank] * units[:, None]
        return Hessian(np.ascontiguousarray(factor), np.zeros((units.size, 0)))

    @cached_property
    def diagonal(self) -> Array:
        factor = self.factor
        if isinstance(factor, np.ndarray):
            squares = np.einsum("ij,ij->i", factor, factor)
        else:
            squares = sparse.csr_array((factor.data**2, factor.indices, factor.indptr), factor.shape).sum(1)
        return np.asarray(np.maximum(squares - (self.correction**2).sum(1), _CANCELLATION * squares))

    def take(self, which: Positions) -> Hessian:
        return Hessian(self.factor[which], self.correction[which])

    @cached_property
    def _transposed_factor(self) -> Columns:
        return self.factor.T

    def images(self, v: Array) -> tuple[Array, Array]:
        return self._transposed_factor @ v, v @ self.correction

    def from_images(self, image: Array, correction_image: Array) -> Array:
        return np.asarray(self.factor @ image - self.correction @ correction_image)

    def __matmul__(self, v: Array) -> Array:
        return self.from_images(*self.images(v))

    def to_array(self) -> Array:
        product = self.factor @ self.factor.T
        matrix = product if isinstance(product, np.ndarray) else product.toarray()
        return np.asarray(matrix - self.correction @ self.correction.T if self.correction.size else matrix)
