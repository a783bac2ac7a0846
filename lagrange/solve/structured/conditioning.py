"""Tells from a sample of the data whether it is too ill-conditioned for the structured algorithms.

Their points are checked only in the model's original variables, which proves nothing where its terms cancel.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.conic.dependence import NEARLY_DEPENDENT, Dependence, near_dependence
from lagrange.solve.structured.dense.direct import is_quadratic
from lagrange.solve.structured.kronecker import Kronecker
from lagrange.solve.structured.operators import MOST_UNKNOWNS, ScaledMatrix, Unstructured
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
    if height < 2 or width < 2 or all(scaled.matrix is None for *_, scaled in design.blocks):
        return Dependence()
    rng = np.random.default_rng(0)
    if not all(scaled.matrix is None or isinstance(scaled.matrix, np.ndarray) for *_, scaled in design.blocks):
        return _sparse_dependence(design, rng)
    rows = np.sort(rng.choice(height, min(_SAMPLES, height), replace=False))
    columns = np.arange(width)
    if width > (count := min(_MOST_COLUMNS, max(rows.size // 2, 2))):
        # An intercept and a timestamp are among the columns whose entries vary least in size.
        few = rows[:: 1 + rows.size // 16]
        sizes = design.submatrix(few, columns, out=np.zeros((few.size, width)))
        largest = np.abs(sizes, out=sizes).max(0)
        variation = np.nan_to_num((largest - sizes.min(0)) / largest, nan=np.inf)
        least = np.flatnonzero(variation <= np.partition(variation, count - 1)[count - 1])
        columns = np.sort(least[np.argsort(variation[least], kind="stable")[:count]])
    sample = design.submatrix(rows, columns)
    return Dependence() if _is_clearly_independent(sample) else near_dependence(sample, np.ones(columns.size, bool))


def _is_clearly_independent(sample: Array) -> bool:
    """Return whether the least eigenvalue of the cosines, which bounds each squared sine, is well above the limit."""
    gram = sample.T @ sample
    norms = np.sqrt(gram.diagonal())
    cosines = gram / np.outer(norms, norms) - (2 * NEARLY_DEPENDENT) ** 2 * np.eye(norms.size)
    return bool(np.isfinite(cosines).all() and lapack.dpotrf(cosines)[1] == 0)


def _sparse_dependence(design: BlockMatrix, rng: np.random.Generator) -> Dependence:
    """Examine the columns that fill most of a sample of rows, since only those can hold an intercept or a timestamp."""
    span, _, largest = max(design.blocks, key=lambda block: block[2].stored_entries)
    # Every slice of a Kronecker product has the same data.
    pool = largest.matrix.rows.first_slice if isinstance(largest.matrix, Kronecker) else np.arange(largest.shape[0])
    rows = np.sort(rng.choice(pool, min(_SAMPLES, pool.size), replace=False))
    if rows.size < 4:
        return Dependence()
    parts = [part for down, _, scaled in design.blocks if down == span if (part := _filled_columns(scaled, rows)).size]
    if not parts:
        return Dependence()
    return _dependence(BlockMatrix.of(np.hstack(parts) if parts[1:] else parts[0]))


def _filled_columns(scaled: ScaledMatrix, rows: Positions) -> Array:
    """Return these rows, in the columns that are nonzero in most of them."""
    matrix = scaled.matrix
    if isinstance(matrix, Kronecker) and isinstance(matrix.factor, np.ndarray):
        slices, within = matrix.rows.located(rows)
        if not slices.any():
            dense = matrix.factor[within]
            dense *= scaled.left[rows, None]
            dense *= scaled.right[matrix.columns.first_slice]
            filled = 2 * np.count_nonzero(dense, axis=0) > rows.size
            return np.asarray(dense if filled.all() else dense[:, filled])
    sample = scaled.sparse_rows(rows)
    return np.asarray(sample[:, np.flatnonzero(2 * np.bincount(sample.indices) > rows.size)].toarray())
