"""Arrays with named axes, dense or sparse, and what can be done to one of them at a time."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lagrange.algebra.nodes import Index
from lagrange.evaluation.memory import MOST_SPARSE_ENTRIES, require_entries

Array = NDArray[np.float64]
Positions = NDArray[np.intp]
Axis = Index | Literal["point"]
Box = Mapping[Axis, int]
"""The length of each axis, in order."""

POINT: Axis = "point"
"""The axis that runs through the points of a `Scope`."""


@dataclass(slots=True)
class Dense:
    array: NDArray[Any]
    axes: tuple[Axis, ...] = ()

    @property
    def box(self) -> Box:
        return dict(zip(self.axes, self.array.shape, strict=True))

    @property
    def count(self) -> int:
        return self.array.size

    def aligned(self, axes: Sequence[Axis]) -> NDArray[Any]:
        """Return a view on these axes, of length 1 along those that the operand lacks."""
        order = [self.axes.index(axis) for axis in axes if axis in self.axes]
        return self.array.transpose(order)[(..., *(slice(None) if axis in self.axes else None for axis in axes))]


@dataclass(slots=True)
class Sparse:
    """This holds values at distinct points of a box, and is zero elsewhere. Positions count from 0."""

    values: Array
    positions: dict[Axis, Positions]
    box: Box

    @property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(self.box)

    @property
    def count(self) -> int:
        return self.values.size

    def take(self, which: NDArray[Any]) -> Sparse:
        return Sparse(self.values[which], {axis: at[which] for axis, at in self.positions.items()}, self.box)

    def with_values(self, values: Array) -> Sparse:
        return Sparse(values, self.positions, self.box)

    def flat(self, axes: Sequence[Axis]) -> Positions:
        """Return where each point lies in the box of these axes, in C order."""
        flat = np.zeros(self.count, np.intp)
        for axis in axes:
            flat *= self.box[axis]
            flat += self.positions[axis]
        return flat


Operand = Dense | Sparse


def scalar(value: float) -> Dense:
    return Dense(np.asarray(value, dtype=float))


def volume(box: Box) -> int:
    return math.prod(box.values())


def part(box: Box, axes: Collection[Axis]) -> Box:
    return {axis: size for axis, size in box.items() if axis in axes}


def spread(operand: Operand, box: Box) -> NDArray[Any]:
    """Return the operand as an array on a box that holds its axes; a read-only view where it can be."""
    require_entries(volume(box))
    return np.broadcast_to(dense(operand).aligned(tuple(box)), tuple(box.values()))


def unrepeated(array: NDArray[Any]) -> NDArray[Any]:
    """Undo broadcasting: return a view of length 1 along each axis on which the array repeats itself."""
    array = np.asarray(array)
    return array[(..., *(slice(None) if stride else slice(1) for stride in array.strides))]


def dense(operand: Operand) -> Dense:
    if isinstance(operand, Dense):
        return operand
    require_entries(volume(operand.box))
    flat = np.bincount(operand.flat(operand.axes), operand.values, volume(operand.box))
    return Dense(flat.astype(float, copy=False).reshape(tuple(operand.box.values())), operand.axes)


def nonzeros(operand: Operand) -> Sparse:
    if isinstance(operand, Sparse):
        return operand if operand.values.all() else operand.take(operand.values != 0)
    array = np.atleast_1d(operand.array)
    require_entries(int(np.count_nonzero(array)), MOST_SPARSE_ENTRIES)
    positions = np.nonzero(array)
    return Sparse(array[positions], dict(zip(operand.axes, positions, strict=False)), operand.box)


def repeated(points: Sparse, box: Box) -> Sparse:
    """Return the points, at every position along the axes of `box` that they lack."""
    new = {axis: size for axis, size in box.items() if axis not in points.box}
    if not new:
        return points
    times = volume(new)
    require_entries(times * points.count, MOST_SPARSE_ENTRIES)
    positions = {axis: np.repeat(at, times) for axis, at in points.positions.items()}
    for axis, at in zip(new, np.indices(tuple(new.values())), strict=True):
        positions[axis] = np.tile(at.ravel(), points.count)
    return Sparse(np.repeat(points.values, times), positions, {**points.box, **new})


def distinct(points: Sparse, axes: Collection[Axis]) -> tuple[Sparse, Positions]:
    """Return ones at the points' distinct projections on these axes, in C order, and which of them each point has."""
    box = {axis: points.box[axis] for axis in axes}
    key, span = np.zeros(points.count, np.intp), 1
    for axis, size in box.items():
        if span * size > np.iinfo(np.intp).max:
            key, span = np.unique(key, return_inverse=True)[1], points.count
        key, span = key * size + points.positions[axis], span * size
    if span <= 4 * points.count:
        holder = np.full(span, -1)
        holder[key] = np.arange(points.count)
        first, which = holder[holder >= 0], (np.cumsum(holder >= 0) - 1)[key]
    else:
        _, first, which = np.unique(key, return_index=True, return_inverse=True)
    return Sparse(np.ones(first.size), {axis: points.positions[axis][first] for axis in box}, box), which


def merged(points: Sparse, axes: Collection[Axis]) -> Sparse:
    """Return the sum over all but these axes; the points need not be distinct."""
    shadow, which = distinct(points, axes)
    return shadow.with_values(np.bincount(which, points.values, shadow.count).astype(float, copy=False))


def joined(parts: Sequence[Sparse]) -> Sparse:
    """Return the points of like boxes one after another, distinct or not."""
    box = parts[0].box
    positions = {axis: np.concatenate([points.positions[axis] for points in parts]) for axis in box}
    return Sparse(np.concatenate([points.values for points in parts]), positions, box)


def reduced(operand: Operand, kept: Collection[Axis]) -> Operand:
    """Return the sum over the axes that are not kept."""
    axes = tuple(axis for axis in operand.axes if axis in kept)
    if len(axes) == len(operand.axes):
        return operand
    if isinstance(operand, Dense):
        dropped = tuple(k for k, axis in enumerate(operand.axes) if axis not in kept)
        return Dense(np.asarray(operand.array.sum(dropped)), axes)
    return merged(operand, axes) if axes else scalar(operand.values.sum())


def mapped(operand: Operand, function: Any) -> Operand:
    """Apply a function that keeps zeros to each entry."""
    if isinstance(operand, Sparse):
        return operand.with_values(function(operand.values))
    return Dense(np.asarray(function(operand.array)), operand.axes)


def added(operands: Sequence[Operand]) -> Operand:
    if len(operands) == 1:
        return operands[0]
    box = {axis: size for operand in operands for axis, size in operand.box.items()}
    parts = [operand for operand in operands if isinstance(operand, Sparse)]
    if box and len(parts) == len(operands) and sum(points.count for points in parts) < volume(box) / 4:
        return merged(joined([repeated(points, box) for points in parts]), box)
    require_entries(volume(box))
    axes = tuple(box)
    if parts:
        total = np.zeros(tuple(box.values()))
    else:
        first, second, *operands = operands
        total = np.add(dense(first).aligned(axes), dense(second).aligned(axes), out=np.empty(tuple(box.values())))
    for operand in operands:
        if isinstance(operand, Sparse) and box and len(operand.box) == len(box):
            total[tuple(operand.positions[axis] for axis in axes)] += operand.values
        else:
            total += dense(operand).aligned(axes)
    return Dense(total, axes)


@dataclass(frozen=True)
class Scope:
    """A scope lists points at which some indices take given values; those indices become the one axis POINT."""

    count: int
    values: Mapping[Index, Positions]

    def without(self, indices: Collection[Index]) -> Scope:
        """Return the scope inside a binder of these indices."""
        if self.values.keys().isdisjoint(indices):
            return self
        return Scope(self.count, {index: at for index, at in self.values.items() if index not in indices})


EVERYWHERE = Scope(1, {})
