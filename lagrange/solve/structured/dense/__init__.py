"""The algorithms that factor dense matrices, in the order in which they are tried."""

from __future__ import annotations

import numpy as np

from lagrange.solve.structured.algorithm import Algorithm, is_separable
from lagrange.solve.structured.dense.direct import direct_points, is_quadratic
from lagrange.solve.structured.dense.interior_point import sparse_interior_points
from lagrange.solve.structured.dense.newton import is_smooth, newton_points
from lagrange.solve.structured.dense.screening import screened_points
from lagrange.solve.structured.dense.smo import is_kernel_box, smo_points
from lagrange.solve.structured.operators import MOST_UNKNOWNS, ScaledMatrix
from lagrange.solve.structured.saddle import SaddleProblem

_MOST_FILL = 20
"""The dense algebra may hold this many entries for each nonzero of the data; beyond that, a sparse solver is better."""
_SAMPLED_ROWS = 64
_QUICK_ORDER = 2000
"""On sparse data, the interior-point method goes before the augmented Lagrangian method up to this order."""


def suits_dense_algebra(saddle: SaddleProblem) -> bool:
    """Return whether the interior-point method applies."""
    return is_separable(saddle) and _is_dense(saddle) and _has_small_system(saddle)


def has_dense_normal_matrix(saddle: SaddleProblem) -> bool:
    """Return whether the interior-point method applies to sparse data, since any solver's factors would be dense."""
    size, rows = saddle.reduced_size, saddle.u_cost.size
    if saddle.form or size > MOST_UNKNOWNS or not is_separable(saddle):
        return False
    return bool(rows) and size**2 * rows <= _MOST_FILL * estimated_nonzeros(saddle) ** 2


def _is_dense(saddle: SaddleProblem) -> bool:
    return saddle.x_cost.size * (saddle.reduced_size + saddle.u_cost.size) <= _MOST_FILL * estimated_nonzeros(saddle)


def _has_small_system(saddle: SaddleProblem) -> bool:
    return saddle.reduced_size <= MOST_UNKNOWNS


def _has_quick_system(saddle: SaddleProblem) -> bool:
    return saddle.reduced_size <= _QUICK_ORDER


ALGORITHMS = (
    Algorithm(
        "direct factorization",
        direct_points,
        (is_separable, _is_dense, is_quadratic, _has_small_system),
        supersedes=("SMO", "Newton", "interior point"),
    ),
    Algorithm("SMO", smo_points, (is_separable, _is_dense, is_kernel_box)),
    Algorithm("Newton", newton_points, (is_separable, _is_dense, is_smooth, _has_small_system)),
    Algorithm(
        "interior point",
        lambda saddle, options, _: screened_points(saddle, options),
        (is_separable, _is_dense, _has_small_system),
        supersedes=("interior point",),
    ),
    Algorithm(
        "interior point",
        sparse_interior_points,
        (has_dense_normal_matrix, _has_quick_system),
        ("interior point",),
        rank=7,
    ),
    Algorithm("interior point", sparse_interior_points, (has_dense_normal_matrix,), rank=101),
)


def estimated_nonzeros(saddle: SaddleProblem) -> float:
    parts = [scaled for *_, scaled in saddle.design.blocks]
    count = 0.0
    for part in parts + ([ScaledMatrix.of(saddle.form.matrix)] if saddle.form else []):
        if isinstance(part.matrix, np.ndarray):
            sample = part.matrix[:: 1 + len(part.matrix) // _SAMPLED_ROWS]
            count += part.stored_entries * np.count_nonzero(sample) / sample.size
        elif part.matrix is not None:
            count += part.stored_entries
    return count
