"""The sum of a product of operands, worked out a pair at a time. Zero times anything is zero."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from string import ascii_letters
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.evaluation.memory import MOST_SPARSE_ENTRIES, require_entries
from lagrange.evaluation.operands import (
    Array,
    Axis,
    Dense,
    Operand,
    Positions,
    Sparse,
    dense,
    distinct,
    joined,
    mapped,
    part,
    reduced,
    repeated,
    scalar,
    volume,
)

_SLAB = 2**17
"""Entries that stay in the processor's cache."""


def times(a: Any, b: Any) -> Array:
    product = np.asarray(a * b)
    if np.isnan(product).any():
        return np.where((a == 0) | (b == 0), 0.0, product)
    return product


def scaled(operand: Operand, weight: float) -> Operand:
    if weight == 1:
        return operand
    multiply = np.multiply if weight and math.isfinite(weight) else times
    return mapped(operand, lambda values: multiply(values, weight))


def contract(operands: Sequence[Operand], kept: Collection[Axis]) -> Operand:
    """Return the product of the operands, summed over the axes that are not kept."""
    left = list(operands)

    def needed(*apart_from: int) -> set[Axis]:
        return {*kept, *(axis for k, other in enumerate(left) if k not in apart_from for axis in other.axes)}

    for k, operand in enumerate(left):
        left[k] = reduced(operand, needed(k))
    while len(left) > 1:
        pairs = itertools.combinations(range(len(left)), 2)
        j, k = min(pairs, key=lambda pair: _cost(left[pair[0]], left[pair[1]], needed(*pair))) if left[2:] else (0, 1)
        left[j] = _pair(left[j], left[k], needed(j, k))
        del left[k]
    return left[0] if left else scalar(1)


def contract_sizes(operands: Sequence[Operand], kept: Collection[Axis]) -> Operand:
    """Contract the absolute values. A large array is taken a slab at a time, and is never copied whole."""
    arrays = [operand for operand in operands if isinstance(operand, Dense)]
    largest = max(arrays, key=lambda operand: operand.count, default=scalar(1))
    if len(arrays) < len(operands) or largest.count <= _SLAB or all(axis in kept for axis in largest.axes):
        return contract([mapped(operand, np.abs) for operand in operands], kept)
    axis = largest.axes[int(np.argmax(np.abs(largest.array.strides)))]
    length = largest.box[axis]
    step = max(1, _SLAB * length // largest.count)
    slabs = (
        dense(contract([mapped(_cut(array, axis, slice(start, start + step)), np.abs) for array in arrays], kept))
        for start in range(0, length, step)
    )
    first = next(slabs)
    if axis not in kept:
        return Dense(np.asarray(sum((slab.aligned(first.axes) for slab in slabs), first.array)), first.axes)
    parts = [first.array, *(slab.aligned(first.axes) for slab in slabs)]
    return Dense(np.concatenate(parts, first.axes.index(axis)), first.axes)


def _cut(operand: Dense, axis: Axis, run: slice) -> Dense:
    if axis not in operand.axes:
        return operand
    return Dense(operand.array[tuple(run if other == axis else slice(None) for other in operand.axes)], operand.axes)


def _cost(a: Operand, b: Operand, kept: set[Axis]) -> float:
    """Estimate how many entries the product has."""
    shared = part(a.box, b.axes)
    products = a.count * b.count / max(1, volume(shared))
    if isinstance(a, Sparse) and isinstance(b, Sparse) and shared and a.count * b.count > _SLAB:
        # The mean misleads where many points share one position, as the arcs of a hub do.
        count, left, right = _meetings(a, b)
        products = int(np.bincount(left, minlength=count) @ np.bincount(right, minlength=count))
    return min(products, volume(part({**a.box, **b.box}, kept)))


def _meetings(a: Sparse, b: Sparse) -> tuple[int, Positions, Positions]:
    """Number the positions on the shared axes. Return their count, and which of them each point of a and of b has."""
    shared = part(a.box, b.axes)
    positions, which = distinct(joined([Sparse(side.values, side.positions, shared) for side in (a, b)]), shared)
    return positions.count, which[: a.count], which[a.count :]


def _pair(a: Operand, b: Operand, kept: set[Axis]) -> Operand:
    if isinstance(a, Sparse):
        return _sparse_sparse(a, b, kept) if isinstance(b, Sparse) else _sparse_dense(a, b, kept)
    return _sparse_dense(b, a, kept) if isinstance(b, Sparse) else _dense_dense(a, b, kept)


def _safely(product: Callable[[Array, Array], Array], a: Array, b: Array) -> Array:
    """Return a bilinear sum of products, in which a zero hides an infinity or a NaN."""
    result = np.asarray(product(a, b))
    if not np.isnan(result).any():
        return result

    def meet(*pairs: tuple[Any, Any]) -> Any:
        return sum(product(u.astype(float), v.astype(float)) for u, v in pairs) > 0

    def rise(u: Array, v: Array) -> Any:
        return meet((u == np.inf, v > 0), (u == -np.inf, v < 0), (u > 0, v == np.inf), (u < 0, v == -np.inf))

    finite = product(np.where(np.isfinite(a), a, 0), np.where(np.isfinite(b), b, 0))
    undefined = meet((np.isnan(a), b != 0), (a != 0, np.isnan(b)))
    return np.where(undefined, np.nan, finite + np.where(rise(a, b), np.inf, 0) - np.where(rise(-a, b), np.inf, 0))


def _dense_dense(a: Dense, b: Dense, kept: set[Axis]) -> Dense:
    box = {**a.box, **b.box}
    axes = tuple(axis for axis in box if axis in kept)
    require_entries(volume(part(box, kept)))
    if len(axes) == len(box):
        return Dense(times(a.aligned(axes), b.aligned(axes)), axes)
    shared = [axis for axis in a.axes if axis in b.axes]
    if not axes and len(box) == 1:
        return Dense(_safely(np.dot, a.array, b.array))
    if kept.isdisjoint(shared) and not _is_strided_product(a, b, shared):
        along = [a.axes.index(axis) for axis in shared], [b.axes.index(axis) for axis in shared]
        return Dense(_safely(lambda u, v: np.tensordot(u, v, along), a.array, b.array), axes)
    left, right, out = (
        "".join(ascii_letters[list(box).index(axis)] for axis in labels) for labels in (a.axes, b.axes, axes)
    )
    # Planning pays only for a batch of true matrix products, and may copy its operands.
    plan = len(shared) < min(len(left), len(right))
    return Dense(_safely(lambda u, v: np.einsum(f"{left},{right}->{out}", u, v, optimize=plan), a.array, b.array), axes)


def _is_strided_product(a: Dense, b: Dense, shared: Sequence[Axis]) -> bool:
    """Return whether a large array meets a vector along axes that lie apart, so that `tensordot` would copy it."""
    large, small = (a, b) if a.count >= b.count else (b, a)
    if large.count <= _SLAB or len(small.axes) > len(shared):
        return False
    in_memory = [large.axes[k] in shared for k in np.argsort(large.array.strides)]
    return len(list(itertools.groupby(in_memory))) > 2


def _sparse_dense(a: Sparse, b: Dense, kept: set[Axis]) -> Operand:
    shared = [axis for axis in b.axes if axis in a.box]
    only_in_b = {axis: size for axis, size in b.box.items() if axis not in a.box}
    if not only_in_b:
        return reduced(a.with_values(times(a.values, b.array[tuple(a.positions[axis] for axis in shared)])), kept)
    projection, rows = distinct(a, part(a.box, kept))
    require_entries(projection.count * volume(only_in_b))
    table = b.aligned([*shared, *only_in_b]).reshape(volume(part(b.box, shared)), volume(only_in_b))
    at, shape = (rows, a.flat(shared)), (projection.count, len(table))
    result = _safely(lambda u, v: sparse.coo_array((u, at), shape=shape) @ v, a.values, table)
    if projection.count == volume(projection.box):
        return Dense(result.reshape((*projection.box.values(), *only_in_b.values())), (*projection.box, *only_in_b))
    return repeated(projection, only_in_b).with_values(result.ravel())


def _sparse_sparse(a: Sparse, b: Sparse, kept: set[Axis]) -> Operand:
    a, b = a.take(a.values != 0), b.take(b.values != 0)
    count, of_a, of_b = _meetings(a, b)
    down, rows = distinct(a, part(a.box, kept))
    across, columns = distinct(b, [axis for axis in b.axes if axis not in a.box])
    left = sparse.csr_array((a.values, (rows, of_a)), shape=(down.count, count))
    right = sparse.csr_array((b.values, (of_b, columns)), shape=(count, across.count))
    products = int(np.diff(right.indptr)[left.indices].sum(dtype=np.int64))
    require_entries(min(products, down.count * across.count), MOST_SPARSE_ENTRIES)
    result = (left @ right).tocoo()
    if not down.box and not across.box:
        return scalar(result.data.sum())
    positions = {**down.take(result.row).positions, **across.take(result.col).positions}
    return Sparse(result.data, positions, {**down.box, **across.box})
