"""Estimates of work, which decide between coordinate descent, conjugate gradients and a factorization.

They are in rough nanoseconds, but are computed from sizes alone, so that a solve takes the same steps on any machine.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lagrange.evaluation.operands import Positions
from lagrange.solve.structured.coordinate.columns import Columns
from lagrange.solve.structured.dense import estimated_nonzeros
from lagrange.solve.structured.saddle import BlockMatrix, SaddleProblem

_DENSE_ENTRY, _SPARSE_ENTRY, _COLUMN = 0.4, 3.0, 30.0
_BLAS_OPERATION, _COPIED_ENTRY = 0.04, 8.0
_INTERIOR_PRODUCTS = 10
"""Beside its factorization, an interior-point step takes as long as this many products."""
PRODUCT_OVERHEAD, NEWTON_OVERHEAD = 5e4, 5e5
"""The interpreter needs this long for a step of conjugate gradients, and for a Newton step."""


@dataclass
class Effort:
    """The work of all the subproblems so far."""

    is_excessive: Callable[[float], bool]
    """This tells whether a total of work is too much for the progress so far."""
    iterative: float = 0.0
    direct: float = 0.0

    @property
    def total(self) -> float:
        return self.iterative + self.direct

    @property
    def is_spent(self) -> bool:
        return self.is_excessive(self.total)

    @property
    def allowance(self) -> float:
        """The work that factorizations may still take, which is in proportion to the iterative work so far."""
        return 3 * self.iterative + 20 * NEWTON_OVERHEAD - self.direct


def epoch_work(factor: Columns, which: Positions | slice) -> float:
    """Return the work of an epoch over these columns, which is also that of a product with their Hessian."""
    if isinstance(factor, np.ndarray):
        return float(factor[which, :0].shape[0] * (_DENSE_ENTRY * factor.shape[1] + _COLUMN))
    return float((_SPARSE_ENTRY * np.diff(factor.indptr)[which] + _COLUMN).sum())


def gram_work(factor: Columns) -> float:
    count, length = factor.shape
    if isinstance(factor, np.ndarray):
        return float(_BLAS_OPERATION * count**2 * length)
    return float(_SPARSE_ENTRY * np.square(np.bincount(factor.indices), dtype=float).sum() + _COPIED_ENTRY * count**2)


def cholesky_work(order: int) -> float:
    return _BLAS_OPERATION * order**3 / 3 + _COPIED_ENTRY * order**2 + NEWTON_OVERHEAD


def product_work(design: BlockMatrix) -> float:
    """Return the work of a product with the design and one with its transpose."""
    blocks = (scaled for *_, scaled in design.blocks)
    entries = sum(
        b.stored_entries * (_DENSE_ENTRY if isinstance(b.matrix, np.ndarray) else _SPARSE_ENTRY) for b in blocks
    )
    return entries + _COLUMN * sum(design.shape) + PRODUCT_OVERHEAD


def interior_step_work(saddle: SaddleProblem, is_dense: bool) -> float:
    """Return the work of forming and factoring the interior-point method's normal matrix."""
    order, rows = saddle.reduced_size, saddle.u_cost.size
    gram = _BLAS_OPERATION * order**2 * rows if is_dense else _COPIED_ENTRY * estimated_nonzeros(saddle) ** 2 / rows
    return gram + cholesky_work(order) + _INTERIOR_PRODUCTS * product_work(saddle.design)
