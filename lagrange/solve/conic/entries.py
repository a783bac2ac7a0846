"""Which entries a variable or a family of constraints has, and their bounds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lagrange.algebra.nodes import Expr, Index, Symbol
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.memory import MOST_SPARSE_ENTRIES, require_entries
from lagrange.evaluation.operands import (
    EVERYWHERE,
    POINT,
    Array,
    Box,
    Positions,
    Scope,
    distinct,
    nonzeros,
    repeated,
    scalar,
    spread,
    volume,
)
from lagrange.evaluation.supports import scope_at
from lagrange.solve.conic.program import Mask


@dataclass(frozen=True)
class Family:
    """A family holds the points of a box where a guard holds."""

    shape: tuple[int, ...]
    box: Box
    """Expressions are evaluated on this box, within `scope`. The guard's axes have become its first."""
    scope: Scope
    positions: Positions | slice
    """The entries of `box` lie at these positions of the flattened shape."""

    def placed(self, values: NDArray[Any], elsewhere: float = 0) -> NDArray[Any]:
        """Return values on `box` as an array of the whole shape."""
        if isinstance(self.positions, slice):
            return values.reshape(self.shape)
        whole = np.full(math.prod(self.shape), elsewhere, dtype=values.dtype)
        whole[self.positions] = values.ravel()
        return whole.reshape(self.shape)

    @property
    def exists(self) -> Mask:
        return self.placed(np.ones(volume(self.box))) > 0


def family(evaluator: Evaluator, axes: Sequence[Index], guard: Expr | None) -> Family:
    box = evaluator.box_of(axes)
    shape = tuple(box.values())
    if guard is None or guard.number or not volume(box):
        require_entries(volume(box), MOST_SPARSE_ENTRIES)
        return Family(shape, box, EVERYWHERE, slice(None))
    require_entries(volume(box))
    held = nonzeros(evaluator.operand(guard))
    points, _ = distinct(held, [axis for axis in box if axis in held.box])
    rest = {axis: size for axis, size in box.items() if axis not in points.box}
    scope = scope_at(evaluator, points, EVERYWHERE)
    return Family(shape, {POINT: points.count, **rest}, scope, repeated(points, box).flat(axes))


def variable_columns(evaluator: Evaluator, variable: Symbol, start: int) -> tuple[Positions, Mask]:
    """Number a variable's entries from `start`, and return their columns and which entries got a new one.

    Mirrored entries of a symmetric variable share a column, and an entry that a filter leaves out has -1.
    """
    exists = family(evaluator, variable.axes, variable.guard).exists
    exists = np.triu(exists | exists.mT) if variable.symmetric else exists
    columns = np.full(exists.shape, -1)
    columns[exists] = start + np.arange(exists.sum())
    return (np.maximum(columns, columns.mT) if variable.symmetric else columns), exists


def bounds(evaluator: Evaluator, variable: Symbol) -> tuple[Array, Array]:
    """Return each entry's bounds as read-only arrays. Mirrored entries of a symmetric variable share them."""
    box = evaluator.box_of(variable.axes)
    lower, upper = (
        spread(scalar(none) if end is None or not volume(box) else evaluator.operand(end), box)
        for end, none in ((variable.lower, -np.inf), (variable.upper, np.inf))
    )
    return (np.maximum(lower, lower.mT), np.minimum(upper, upper.mT)) if variable.symmetric else (lower, upper)
