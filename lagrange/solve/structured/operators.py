"""Linear maps and quadratic forms that scale the data in place, and never copy it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.structured.diagonals import Diagonals
from lagrange.solve.structured.kernel_rows import KernelRows
from lagrange.solve.structured.kronecker import Kronecker
from lagrange.solve.structured.uniform import compacted, expanded, is_constant, scaled

Matrix: TypeAlias = Array | sparse.csr_array | sparse.csc_array | Kronecker | Diagonals | KernelRows
_Implicit = Kronecker | Diagonals
"""These matrices are not stored entry by entry, and can write themselves out."""

_MOST_SPARSE_ENTRIES = 50_000_000
"""A sum of two linear terms is written out as a sparse matrix, which may have this many entries."""


class Unstructured(Exception):
    """No structured algorithm applies to the model with this data. The reason is a clause for the user's report."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)


def is_same_matrix(first: Matrix | None, second: Matrix | None) -> bool:
    """Return whether the two are one matrix in memory."""
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return (first.ctypes.data, first.shape, first.strides) == (second.ctypes.data, second.shape, second.strides)
    if isinstance(first, Kronecker) and isinstance(second, Kronecker):
        alike = (first.rows, first.columns) == (second.rows, second.columns)
        return alike and is_same_matrix(first.factor, second.factor)
    if isinstance(first, Diagonals) and isinstance(second, Diagonals):
        alike = first.shape == second.shape and first.entries.keys() == second.entries.keys()
        return alike and all((compacted(one) == compacted(second.entries[k])).all() for k, one in first.entries.items())
    if isinstance(first, sparse.sparray) and isinstance(second, sparse.sparray):
        alike = (first.format, first.shape) == (second.format, second.shape)
        return alike and is_same_matrix(first.data, second.data) and is_same_matrix(first.indices, second.indices)
    return first is second


@dataclass(frozen=True, eq=False)
class ScaledMatrix:
    """The matrix diag(left)*matrix*diag(right), where a matrix of None is the identity.

    Both scalings have their full length, but may be views that repeat one number.
    """

    left: Array
    matrix: Matrix | None
    right: Array

    @staticmethod
    def of(matrix: Matrix, left: Any = 1.0, right: Any = 1.0) -> ScaledMatrix:
        rows, columns = (matrix.size, matrix.size) if isinstance(matrix, KernelRows) else matrix.shape
        return ScaledMatrix(expanded(np.atleast_1d(left), rows), matrix, expanded(np.atleast_1d(right), columns))

    @staticmethod
    def diagonal(entries: Array, size: int) -> ScaledMatrix:
        return ScaledMatrix(expanded(entries, size), None, expanded(np.ones(1), size))

    @property
    def shape(self) -> tuple[int, int]:
        return self.left.size, self.right.size

    @property
    def stored_entries(self) -> int:
        """The entries that the matrix would store if it were written out."""
        matrix, copies = self.matrix, 1
        if isinstance(matrix, Kronecker):
            matrix, copies = matrix.factor, matrix.rows.batches
        if matrix is None:
            return self.left.size
        return matrix.size**2 if isinstance(matrix, KernelRows) else copies * int(matrix.size)

    @cached_property
    def entries(self) -> Array:
        """The diagonal, given that `matrix` is None. It is one number if both scalings repeat one."""
        return np.asarray(compacted(self.left) * compacted(self.right))

    @cached_property
    def diagonals(self) -> Diagonals | None:
        """The matrix with its scalings multiplied in, if it is stored by diagonals."""
        if self.matrix is None:
            return Diagonals(self.shape, {0: expanded(self.entries, self.left.size)})
        return self.matrix.scaled(self.left, self.right) if isinstance(self.matrix, Diagonals) else None

    @property
    def transposed(self) -> ScaledMatrix:
        return ScaledMatrix(self.right, None if self.matrix is None else self.matrix.T, self.left)

    def __matmul__(self, vector: Array) -> Array:
        if self.matrix is None:
            return self.entries * vector
        if compacted(self.left).size == 1 and vector.size < self.left.size:
            return np.asarray(self.matrix @ scaled(self.left[0] * compacted(self.right), vector))
        return scaled(self.left, self.matrix @ scaled(self.right, vector))

    def rows_times(self, factors: Array) -> ScaledMatrix:
        return ScaledMatrix(expanded(compacted(self.left) * factors, self.left.size), self.matrix, self.right)

    def __neg__(self) -> ScaledMatrix:
        return self.rows_times(-np.ones(1))

    def __add__(self, other: ScaledMatrix) -> ScaledMatrix:
        if self.matrix is None and other.matrix is None:
            return ScaledMatrix.diagonal(self.entries + other.entries, self.left.size)
        if self.diagonals and other.diagonals:
            return ScaledMatrix.of(self.diagonals + other.diagonals)
        if is_same_matrix(self.matrix, other.matrix):
            if (ratio := _ratio(other.right, self.right)) is not None:
                return ScaledMatrix(self.left + ratio * other.left, self.matrix, self.right)
            if (ratio := _ratio(other.left, self.left)) is not None:
                return ScaledMatrix(self.left, self.matrix, self.right + ratio * other.right)
        if isinstance(self.matrix, np.ndarray) or isinstance(other.matrix, np.ndarray):
            return ScaledMatrix.of(self._to_dense() + other._to_dense())
        return ScaledMatrix.of(self.to_sparse() + other.to_sparse())

    def _to_dense(self) -> Array:
        if isinstance(self.matrix, np.ndarray):
            return np.asarray(self.left[:, None] * self.matrix * self.right)
        return np.asarray(self.to_sparse().toarray())

    def to_sparse(self) -> sparse.csr_array:
        """Return a new sparse matrix, with the scalings multiplied in and no zeros stored."""
        if self.matrix is None:
            return sparse.diags_array(expanded(self.entries, self.left.size), format="csr")
        if isinstance(self.matrix, KernelRows) or self.stored_entries > _MOST_SPARSE_ENTRIES:
            raise Unstructured("a linear term is too large to write out")
        matrix = self.matrix
        written = matrix.to_sparse() if isinstance(matrix, _Implicit) else sparse.csr_array(matrix, copy=True)
        left, right = compacted(self.left), compacted(self.right)
        written.data *= left if left.size == 1 else np.repeat(left, np.diff(written.indptr))
        written.data *= right if right.size == 1 else right[written.indices]
        written.eliminate_zeros()
        return written

    def sparse_rows(self, rows: Positions) -> sparse.csr_array:
        """Return a few rows as a sparse matrix."""
        if self.matrix is None:
            part = sparse.csr_array((np.ones(rows.size), (np.arange(rows.size), rows)), (rows.size, self.right.size))
        else:
            part = self.matrix.sparse_rows(rows) if isinstance(self.matrix, _Implicit) else self._indexable[rows]
        return ScaledMatrix(self.left[rows], part, self.right).to_sparse()

    def equals(self, other: ScaledMatrix) -> bool:
        if self.diagonals and other.diagonals:
            return is_same_matrix(self.diagonals, other.diagonals)
        if not is_same_matrix(self.matrix, other.matrix):
            return False
        ratio = _ratio(other.right, self.right)
        return ratio is not None and np.array_equal(self.left, ratio * other.left)

    @cached_property
    def _indexable(self) -> Any:
        return self.matrix.to_sparse() if isinstance(self.matrix, _Implicit) else self.matrix

    def write(self, out: Array, rows: Positions | slice, columns: Positions | slice, weights: Array) -> None:
        """Write the submatrix of these rows and columns to `out`, with each row times its weight."""
        left, right = self.left[rows] * weights, self.right[columns]
        part = self._indexable
        if part is None:
            positions = np.arange(self.left.size)
            part = positions[rows, None] == positions[columns]
        elif sparse.issparse(part):
            part = (part[rows][:, columns] if part.format == "csr" else part[:, columns][rows]).toarray()
        elif isinstance(rows, slice) or isinstance(columns, slice):
            part = part[rows, columns]
        else:
            part = part[np.ix_(rows, columns)]
        if is_constant(right):
            np.multiply(part, (left * right[0])[:, None], out=out)
        elif is_constant(left):
            np.multiply(part, right * left[0], out=out)
        else:
            np.multiply(part, left[:, None], out=out)
            out *= right


MOST_UNKNOWNS = 12_000
"""A dense system of equations may have this order, at which its matrix takes just over a gibibyte."""


def _ratio(vector: Array, unit: Array) -> float | None:
    """Return the number r with vector = r*unit, if there is one."""
    at = np.abs(unit).argmax()
    ratio = float(vector[at] / unit[at]) if unit[at] else 0.0
    return ratio if np.array_equal(vector, ratio * unit) else None


@dataclass(frozen=True, eq=False)
class QuadraticForm:
    """The function (scale*v)'*matrix*(scale*v)/2, for a positive semidefinite matrix."""

    matrix: Array | KernelRows
    scale: Array
    inverse: bool = False
    """If set, the form has the matrix's inverse. It is then never evaluated: its conjugate has the matrix itself."""

    def gradient(self, v: Array) -> Array:
        return np.asarray(self.scale * (self.matrix @ (self.scale * v)))

    def block(self, which: Positions) -> Array:
        """Return a new array of these rows and the same columns of the Hessian."""
        if isinstance(self.matrix, KernelRows):
            block = self.matrix.block(which)
        else:
            block = self.matrix.copy() if which.size == self.scale.size else self.matrix[np.ix_(which, which)]
        block *= self.scale[which]
        block *= self.scale[which, None]
        return block
