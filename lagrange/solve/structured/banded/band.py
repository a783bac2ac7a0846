"""The Newton (KKT) system of a sparse design, ordered into a narrow band with a border of a few dense lines.

It is factored whole, by LU with pivoting. The normal equations would square a condition number that, for differences
of order k, already grows as the k-th power of a segment's length.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.structured.diagonals import Diagonals
from lagrange.solve.structured.kronecker import Kronecker
from lagrange.solve.structured.saddle import BlockMatrix, Iterate

MOST_BANDWIDTH = 32
"""The band may reach this far from the diagonal. A row or column with more entries than this joins the border."""
_MOST_BORDER = 16
_LEAST_LENGTH = 8
"""A band is this many times longer than it and its border are wide; otherwise the matrix might as well be dense."""
_REGULARIZATION = 1e-12
"""This is added to the diagonal of a singular system, relative to each row's terms."""

_FOUND: WeakKeyDictionary[BlockMatrix, Band | None] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Band:
    """The matrix [0, A'; -A, 0], to which each step adds a diagonal."""

    coupling: sparse.csr_array
    columns: int
    """The number of A's columns."""
    order: Positions
    border: Positions
    width: int

    @staticmethod
    def of(design: BlockMatrix) -> Band | None:
        if design not in _FOUND:
            _FOUND[design] = _ordered(design.to_sparse()) if _may_be_banded(design) else None
        return _FOUND[design]

    @cached_property
    def _stored(self) -> Array:
        """Each column's entries within the band."""
        inner = self.coupling[self.order][:, self.order].tocoo()
        stored = np.zeros((self.order.size, 2 * self.width + 1))
        stored[inner.col, self.width + inner.row - inner.col] = inner.data
        return stored

    @cached_property
    def _border_lines(self) -> tuple[Array, Array]:
        """The border's rows, within the band's columns and within its own."""
        rows = self.coupling[self.border].toarray()
        return rows[:, self.order], rows[:, self.border]

    @cached_property
    def row_sums(self) -> Array:
        return np.asarray(abs(self.coupling).sum(axis=1))

    @property
    def degrees(self) -> Positions:
        """The number of nonzeros in each column of A, and then in each row."""
        return np.asarray(np.diff(self.coupling.indptr))

    def terms(self, diagonal: Array, x_size: float, u_size: float) -> Array:
        """Return the size of each row's terms, where the entries of x and of u have these sizes."""
        count, sums = self.columns, self.row_sums
        return np.concatenate(
            [diagonal[:count] * x_size + sums[:count] * u_size, diagonal[count:] * u_size + sums[count:] * x_size]
        )

    def solver(self, diagonal: Array, iterate: Iterate) -> Callable[[Array], Array]:
        """Factor the system with this diagonal. An entry where it is infinite stays fixed.

        Pivots are compared after Skeel's scaling, which divides each row by its terms at a point as large as this.
        """
        x_size, u_size = (float(np.abs(side).mean()) or 1.0 for side in iterate)
        terms = self.terms(diagonal, x_size, u_size)
        scale = 1 / np.where(terms > 0, terms, np.inf)
        # A fixed entry's row becomes a huge pivot with nothing beside it, so its step is exactly 0.
        pivots = np.where(scale > 0, diagonal * scale, 1e100)
        try:
            return self._bordered_solver(pivots, scale)
        except np.linalg.LinAlgError:
            sizes = np.repeat([x_size, u_size], [side.size for side in iterate])
            return self._bordered_solver(pivots + _REGULARIZATION / sizes, scale)

    def _bordered_solver(self, diagonal: Array, scale: Array) -> Callable[[Array], Array]:
        order, border, inner_scale = self.order, self.border, scale[self.order]
        solve_band = self._band_solver(diagonal[order], inner_scale)
        if border.size:
            rows, corner = self._border_lines
            responses = solve_band((-rows * inner_scale).T)
            complement = np.diag(diagonal[border]) + scale[border, None] * (corner - rows @ responses)
            lu, pivots, failed = lapack.dgetrf(complement)
            if failed:
                raise np.linalg.LinAlgError

        def solve(right: Array) -> Array:
            step, inner = np.empty(right.size), solve_band(right[order] * inner_scale)
            if border.size:
                step[border] = lapack.dgetrs(lu, pivots, scale[border] * (right[border] - rows @ inner))[0]
                inner -= responses @ step[border]
            step[order] = inner
            return step

        return solve

    def _band_solver(self, diagonal: Array, scale: Array) -> Callable[[Array], Array]:
        width = self.width
        if width == 1:
            below, above = self._stored[:-1, 2] * scale[1:], self._stored[1:, 0] * scale[:-1]
            *factors, failed = lapack.dgttrf(below, diagonal, above, True, True, True)
        else:
            packed = np.empty((diagonal.size, 3 * width + 1))
            np.multiply(self._stored, sliding_window_view(np.pad(scale, width), 2 * width + 1), out=packed[:, width:])
            packed[:, 2 * width] = diagonal
            lu, pivots, failed = lapack.dgbtrf(packed.T, width, width, overwrite_ab=True)
        if failed:
            raise np.linalg.LinAlgError
        if width == 1:
            return lambda right: np.asarray(lapack.dgttrs(*factors, right, overwrite_b=True)[0])
        return lambda right: np.asarray(lapack.dgbtrs(lu, width, width, right, pivots, overwrite_b=True)[0])


def _may_be_banded(design: BlockMatrix) -> bool:
    """Return whether the blocks that are too wide for the border are sparse, and one of them may link neighbours."""
    wide = [block for *_, block in design.blocks if min(block.shape) > _MOST_BORDER]
    factors = (block.matrix.factor if isinstance(block.matrix, Kronecker) else block.matrix for block in wide)
    return any(isinstance(factor, Diagonals | sparse.sparray) for factor in factors) and all(
        block.stored_entries <= MOST_BANDWIDTH * min(block.shape) for block in wide
    )


def _ordered(matrix: sparse.csr_array) -> Band | None:
    degrees = np.concatenate([np.bincount(matrix.indices, minlength=matrix.shape[1]), np.diff(matrix.indptr)])
    border, rest = np.flatnonzero(degrees > MOST_BANDWIDTH), np.flatnonzero(degrees <= MOST_BANDWIDTH)
    if border.size > _MOST_BORDER:
        return None
    coupling = sparse.block_array([[None, matrix.T.tocsr()], [-matrix, None]], format="csr")
    inner = coupling[rest][:, rest] if border.size else coupling
    columns = int(np.searchsorted(rest, matrix.shape[1]))
    orders = reverse_cuthill_mckee(inner, symmetric_mode=True), _interleaved(inner, columns)
    width, order = min(((_bandwidth(inner, order), order) for order in orders), key=lambda pair: pair[0])
    # Where only the border joins many short pieces, the problem is a dense one with few unknowns.
    pieces = connected_components(inner, return_labels=False) if border.size else 1
    if not 0 < width <= MOST_BANDWIDTH or order.size < _LEAST_LENGTH * (width + border.size) * pieces:
        return None
    return Band(coupling, matrix.shape[1], rest[order], border, width)


def _interleaved(graph: sparse.csr_array, columns: int) -> Positions:
    """Keep A's columns in their order, and put each row amid its columns. This suits stacked differences best."""
    places = np.arange(graph.shape[0], dtype=float)
    pattern = graph[columns:].astype(bool)
    places[columns:] = pattern @ places / np.maximum(np.diff(pattern.indptr), 1)
    return np.argsort(places, kind="stable")


def _bandwidth(graph: sparse.csr_array, order: Positions) -> int:
    places = np.empty_like(order)
    places[order] = np.arange(order.size)
    return int(np.abs(np.repeat(places, np.diff(graph.indptr)) - places[graph.indices]).max(initial=0))
