"""The compiled loop of block coordinate descent. Importing this module imports Numba."""

from __future__ import annotations

import numba
import numpy as np
from numpy.typing import NDArray

from lagrange.evaluation.operands import Array, Positions

_RUN_ENTRIES, _RUNS = 32, 500
"""Sparse blocks are visited in runs of neighbours, which converges less well but misses the cache less.

A run has at least this many entries, and there are at most this many runs.
"""
_MULTIPLIER, _INCREMENT, _MASK = 1103515245, 12345, 2**31 - 1
"""These make a linear congruential generator, which leaves Numba's own random state alone."""


@numba.njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")  # type: ignore[untyped-decorator]
def run_epochs(
    starts: NDArray[np.uint64],
    rows: NDArray[np.uint32],
    entries: Array,
    correction: Array,
    costs: Array,
    block_starts: Positions,
    members: Positions,
    block_weights: Array,
    lipschitz: Array,
    order: Positions,
    x: Array,
    image: Array,
    correction_image: Array,
    scratch: Array,
    epochs: int,
    target: float,
    seed: int,
) -> tuple[float, float, int]:
    """Take a proximal gradient step in each block, in a random order, and then again in the blocks that moved.

    The Hessian is B'*B - C'*C. Column j of B is `entries[starts[j]:starts[j + 1]]`, at `rows`, or dense if there are
    none; column j of C is `correction[j]`. The images are B and C times the change of x, and are updated with it.
    A row of `costs` holds an entry's bounds, its linear, quadratic and l1 terms, and the Hessian's diagonal.

    An epoch's progress is the sum of its squared steps, each times its Lipschitz constant. The result is the progress
    of the first and of the last epoch, and the number of epochs, which end early once the progress is within `target`.
    """
    dense, count, first, progress, epoch = rows.size == 0, order.size, 0.0, 0.0, 0
    run = 1 if dense else 1 + max(_RUN_ENTRIES * count // (entries.size + count), count // _RUNS)
    for position in range(count):
        order[position] = position
    while epoch < epochs:
        progress, moved = 0.0, 0
        end = 0
        for position in range(count):
            # The runs are shuffled, and then the blocks within each.
            if position == end:
                end = min(position + run, count)
                seed = (seed * _MULTIPLIER + _INCREMENT) & _MASK
                ahead = run * ((seed * ((count - position) // run)) >> 31)
                for k in range(position, end):
                    order[k], order[k + ahead] = order[k + ahead], order[k]
            seed = (seed * _MULTIPLIER + _INCREMENT) & _MASK
            drawn = position + ((seed * (end - position)) >> 31)
            block = order[drawn]
            order[drawn] = order[position]
            order[position] = block
            begin, size = block_starts[block], block_starts[block + 1] - block_starts[block]
            constant, squared_norm = lipschitz[block], 0.0
            for k in range(size):
                j = members[begin + k]
                start, stop, slope = starts[j], starts[j + 1], 0.0
                if dense:
                    for i in range(start, stop):
                        slope += entries[i] * image[i - start]
                else:
                    for i in range(start, stop):
                        slope += entries[i] * image[rows[i]]
                for i in range(correction_image.size):
                    slope -= correction[j, i] * correction_image[i]
                value, threshold = x[j] - (slope + costs[j, 2] + costs[j, 3] * x[j]) / constant, costs[j, 4] / constant
                value = value - threshold if value > threshold else value + threshold if value < -threshold else 0.0
                value = costs[j, 0] if value < costs[j, 0] else costs[j, 1] if value > costs[j, 1] else value
                scratch[k, 0], scratch[k, 1], scratch[k, 2] = value, slope, x[j]
                squared_norm += value * value
            shrinkage = 1.0
            if block_weights[block] > 0:
                threshold, norm = block_weights[block] / constant, np.sqrt(squared_norm)
                shrinkage = 1 - threshold / norm if norm > threshold else 0.0
            squared_step = 0.0
            for undoing in range(2):
                squared_step, curvature, trace = 0.0, 0.0, 0.0
                for k in range(size):
                    j = members[begin + k]
                    value = scratch[k, 2] if undoing else shrinkage * scratch[k, 0]
                    step = value - x[j]
                    if step == 0:
                        continue
                    x[j] = value
                    start, stop, slope = starts[j], starts[j + 1], 0.0
                    if dense:
                        for i in range(start, stop):
                            slope += entries[i] * image[i - start]
                            image[i - start] += step * entries[i]
                    else:
                        for i in range(start, stop):
                            slope += entries[i] * image[rows[i]]
                            image[rows[i]] += step * entries[i]
                    for i in range(correction_image.size):
                        slope -= correction[j, i] * correction_image[i]
                        correction_image[i] += step * correction[j, i]
                    squared_step += step * step
                    curvature += step * (2 * (slope - scratch[k, 1]) + (costs[j, 3] + costs[j, 5]) * step)
                    trace += costs[j, 3] + costs[j, 5]
                # A group's constant starts as a lower bound. It rises to the curvature that a step meets, and a step
                # that was far too long is taken back.
                if undoing or size == 1 or not constant * squared_step < curvature <= 2 * trace * squared_step:
                    break
                lipschitz[block] = curvature / squared_step
                if lipschitz[block] < 1.8 * constant:
                    break
            if squared_step > 0:
                progress += squared_step * constant * constant / lipschitz[block]
                if epoch == 0:
                    order[moved] = block
                    moved += 1
        if epoch == 0:
            first, count = progress, moved
        epoch += 1
        if not progress > target:
            break
    return first, progress, epoch
