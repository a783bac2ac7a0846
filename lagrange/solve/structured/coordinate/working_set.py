"""The entries of x that a step may change, with their columns and the loss's Hessian on them."""

from __future__ import annotations

import numpy as np

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.conic.program import Mask
from lagrange.solve.structured.coordinate.columns import ColumnReader, Columns
from lagrange.solve.structured.coordinate.hessian import Hessian, equilibrated
from lagrange.solve.structured.saddle import BlockMatrix

_FEWEST_NEW = 100
"""The set takes this many entries beside the support, or twice the nonzeros of x if that is more."""
_MOST_INTERCEPTS = 32
_MOST_COMPRESSED = 60, 300
"""The Gram matrix of this many dense columns repays its cost: in a set that will soon change, and in a complete one."""
_RANK = 1e-12
"""An eigenvalue of a matrix with a unit diagonal is taken for 0 under this."""


class WorkingSet:
    """A few intercepts, which have no penalty, are kept apart. Eliminating them centres the other columns."""

    def __init__(self, design: BlockMatrix, unpenalized: Mask) -> None:
        self._reader = ColumnReader(design)
        self.intercepts = np.flatnonzero(unpenalized & (unpenalized.sum() <= _MOST_INTERCEPTS))
        self.entries: Positions = np.zeros(0, np.intp)
        self._columns: Columns = np.zeros((0, design.shape[0]))
        columns = self._reader.take(self.intercepts) if self.intercepts.size else self._columns
        self._intercept_columns = columns if isinstance(columns, np.ndarray) else columns.toarray()
        self._reduced: tuple[Array, Hessian, Array, Array] | None = None
        self.is_complete = self.is_unchanged = False
        """Whether the set holds every entry that is not optimal, and whether the last choice kept it as it was."""

    def choose(self, priority: Array, nonzeros: int) -> None:
        """Take the support and the entries of the highest priority, unless the present set is still about as good."""
        missing, chosen = priority > 0, priority == np.inf
        support, wanted = int(chosen.sum()), int(missing.sum())
        # Entries that are nearly violated come too, which spares a change of the set when they are.
        count = min(max(_FEWEST_NEW, 2 * nonzeros), wanted - support + _FEWEST_NEW + support // 8)
        missing[self.entries] = missing[self.intercepts] = False
        self.is_unchanged = not missing.any() and self.entries.size <= 2 * (support + count)
        self.is_complete = self.is_unchanged or wanted <= support + count
        if not self.is_unchanged:
            rank = max(0, priority.size - support - count - 1)
            threshold = np.partition(priority, rank)[rank]
            chosen |= priority >= threshold if threshold > 0 or not rank else priority > threshold
            chosen[self.intercepts] = False
            self.entries, self._reduced = np.flatnonzero(chosen), None
            self._columns = self._reader.take(self.entries)

    def image(self, step: Array) -> Array:
        """Return the design times a step within the set."""
        image = step[self.entries] @ self._columns
        return np.asarray(image + step[self.intercepts] @ self._intercept_columns if self.intercepts.size else image)

    def reduced_hessian(self, curvature: Array) -> tuple[Hessian, Array, Array]:
        """Return the Hessian once the intercepts are eliminated, with C and T.

        T*T' is the inverse of the intercepts' block, and C is the block between the entries and them, times T.
        """
        if self._reduced is None or not np.array_equal(curvature, self._reduced[0]):
            self._reduced = None  # The old factor is freed before the new one is made.
            weighted = self._intercept_columns * curvature
            inverse_root = _inverse_root(weighted @ self._intercept_columns.T)
            coupling = self._columns @ weighted.T @ inverse_root
            hessian = Hessian.weighted(self._columns, curvature, coupling)
            self._reduced = curvature, hessian.compressed(_MOST_COMPRESSED[self.is_complete]), coupling, inverse_root
        return self._reduced[1:]


def _inverse_root(matrix: Array) -> Array:
    """Return T for which T*T' is a generalized inverse of the positive semidefinite matrix."""
    matrix, units = equilibrated(matrix)
    spectrum, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors[:, spectrum > _RANK] / np.sqrt(spectrum[spectrum > _RANK]) / units[:, None])
