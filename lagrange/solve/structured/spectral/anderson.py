"""Anderson's acceleration of a fixed-point iteration."""

from __future__ import annotations

import numpy as np

from lagrange.evaluation.operands import Array

_MEMORY = 8
_REGULARIZATION = 1e-10
"""This share of its trace is added to the diagonal of the least-squares problem."""


class Anderson:
    """The iteration is point + residual, and never lengthens the residual. An extrapolation that does is taken back."""

    def __init__(self, size: int) -> None:
        self._residual_changes, self._image_changes = np.empty((2, _MEMORY, size))
        self._gram, self._count = np.zeros((_MEMORY, _MEMORY)), 0
        self._last: tuple[Array, Array] | None = None

    def next(self, point: Array, residual: Array) -> Array:
        image, last = point + residual, self._last
        self._last = image, residual
        if last is None:
            return image
        if self._count and residual @ residual > last[1] @ last[1]:
            self._count, self._last = 0, None
            return last[0]
        slot, held = self._count % _MEMORY, min(self._count + 1, _MEMORY)
        self._count += 1
        self._image_changes[slot], self._residual_changes[slot] = image - last[0], residual - last[1]
        changes = self._residual_changes[:held]
        self._gram[slot, :held] = self._gram[:held, slot] = changes @ changes[slot]
        gram = self._gram[:held, :held]
        regularized = gram + _REGULARIZATION * (np.trace(gram) + residual @ residual) * np.eye(held)
        return np.asarray(image - np.linalg.solve(regularized, changes @ residual) @ self._image_changes[:held])
