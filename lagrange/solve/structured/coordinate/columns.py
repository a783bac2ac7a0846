"""Copies of some of the design's columns, each of which lies together in memory."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.structured.kronecker import Kronecker
from lagrange.solve.structured.operators import ScaledMatrix
from lagrange.solve.structured.saddle import BlockMatrix
from lagrange.solve.structured.uniform import compacted

Columns: TypeAlias = Array | sparse.csr_array
"""Each row of this matrix is a column of the design."""


class ColumnReader:
    def __init__(self, design: BlockMatrix) -> None:
        self.design = design
        stored = sum(scaled.stored_entries for *_, scaled in design.blocks if isinstance(scaled.matrix, np.ndarray))
        self.is_dense = 2 * stored >= design.shape[0] * design.shape[1]
        self._transposes = {
            (columns.start, rows.start): _stored_by_rows(scaled.transposed)
            for rows, columns, scaled in (() if self.is_dense else design.blocks)
        }
        self._row_spans = _partition(design.shape[0], [rows for rows, _, _ in design.blocks])
        self._column_spans = _partition(design.shape[1], [columns for _, columns, _ in design.blocks])

    def take(self, which: Positions) -> Columns:
        """Return these sorted columns."""
        if self.is_dense:
            return self.design.submatrix(np.arange(self.design.shape[0]), which).T
        bands = []
        for left, right in self._column_spans:
            some = which[(left <= which) & (which < right)] - left
            parts = [self._part(left, top, some, bottom - top) for top, bottom in self._row_spans]
            bands.append(parts[0] if len(parts) == 1 else sparse.hstack(parts, "csr"))
        return bands[0] if len(bands) == 1 else sparse.vstack(bands, "csr")

    def _part(self, left: int, top: int, which: Positions, length: int) -> sparse.csr_array:
        scaled = self._transposes.get((left, top))
        if scaled is None or not which.size:
            return sparse.csr_array((which.size, length))
        if not sparse.issparse(scaled.matrix):
            return scaled.sparse_rows(which)
        matrix: Any = scaled.matrix
        part, right = matrix[which], compacted(scaled.right)
        factors = np.repeat(scaled.left[which] * (right[0] if right.size == 1 else 1), np.diff(part.indptr))
        factors *= part.data
        part.data = factors if right.size == 1 else factors * right[part.indices]
        return part


def _partition(size: int, spans: list[slice]) -> list[tuple[int, int]]:
    """Return the starts and stops of the spans and of the gaps between them."""
    return list(itertools.pairwise(sorted({0, size, *(end for span in spans for end in (span.start, span.stop))})))


def _stored_by_rows(scaled: ScaledMatrix) -> ScaledMatrix:
    matrix: Any = scaled.matrix
    if isinstance(matrix, Kronecker) and sparse.issparse(matrix.factor):
        return replace(scaled, matrix=replace(matrix, factor=matrix.factor.tocsr()))
    return replace(scaled, matrix=matrix.tocsr()) if sparse.issparse(matrix) else scaled
