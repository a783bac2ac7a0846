"""Tells from a sample of the data whether it is too ill-conditioned for the structured algorithms.

Their points are checked only in the model's original variables, which proves nothing where its terms cancel.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from lagrange.solve.conic.dependence import Dependence, near_dependence
from lagrange.solve.structured.dense.direct import is_quadratic
from lagrange.solve.structured.kronecker import Kronecker
from lagrange.solve.structured.operators import MOST_UNKNOWNS, Unstructured
from lagrange.solve.structured.saddle import BlockMatrix, SaddleProblem

_SAMPLES, _MOST_COLUMNS = 256, 64
"""Nearly dependent columns are so in any sample of rows, and at these sizes the test takes milliseconds."""


def check_conditioning(saddle: SaddleProblem) -> SaddleProblem:
    """Refuse nearly dependent data, unless the problem is least squares, which is marked to be solved by QR alone."""
    columns, rows = _dependence(saddle.design), _dependence(saddle.design.negated_transpose)
    if columns.unresolved or rows.unresolved:
        raise Unstructured("the data's rows or columns are dependent to within rounding")
    if columns.shear is None and rows.shear is None:
        return saddle
    if columns.shear is None or not is_quadratic(saddle) or saddle.reduced_size > MOST_UNKNOWNS:
        raise Unstructured("the data's rows or columns are nearly dependent")
    return replace(saddle, nearly_dependent=True)


def _dependence(design: BlockMatrix) -> Dependence:
    height, width = design.shape
    if height < 2 or width < 2:
        return Dependence()
    rng = np.random.default_rng(0)
    if not all(scaled.matrix is None or isinstance(scaled.matrix, np.ndarray) for *_, scaled in design.blocks):
        return _sparse_dependence(design, rng)
    rows = np.sort(rng.choice(height, min(_SAMPLES, height), replace=False))
    columns = np.arange(width)
    if width > (count := min(_MOST_COLUMNS, max(rows.size // 2, 2))):
        # An intercept and a timestamp are among the columns whose entries vary least in size.
        sizes = np.abs(design.submatrix(rows[:: 1 + rows.size // 16], columns))
        columns = np.sort(np.argsort(np.ptp(sizes, axis=0) / sizes.max(0), kind="stable")[:count])
    return near_dependence(design.submatrix(rows, columns), np.ones(columns.size, bool))


def _sparse_dependence(design: BlockMatrix, rng: np.random.Generator) -> Dependence:
    """Examine the columns that fill most of a sample of rows, since only those can hold an intercept or a timestamp."""
    span, _, largest = max(design.blocks, key=lambda block: block[2].stored_entries)
    # Every slice of a Kronecker product has the same data.
    pool = largest.matrix.rows.first_slice if isinstance(largest.matrix, Kronecker) else np.arange(largest.shape[0])
    rows = np.sort(rng.choice(pool, min(_SAMPLES, pool.size), replace=False))
    sample = sparse.hstack([scaled.sparse_rows(rows) for down, _, scaled in design.blocks if down == span], "csr")
    filled = np.flatnonzero(2 * np.bincount(sample.indices) > rows.size)
    if filled.size < 2 or rows.size < 4:
        return Dependence()
    return _dependence(BlockMatrix.of(sample[:, filled].toarray()))
