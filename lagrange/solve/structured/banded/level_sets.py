"""A chain with any convex losses is solved by bisection on all of its entries at once (Hochbaum, 2001).

Which entries lie above a level depends only on the losses' derivatives there, and is a minimum cut of the chain.
Each round halves the set of floating-point numbers that an entry may be, so no range need be known.
"""

from __future__ import annotations

from collections.abc import Iterator

import numba
import numpy as np

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.banded.chain import Chain, Loss
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.saddle import Iterate
from lagrange.solve.structured.uniform import scaled

_RANK_BITS = 60
"""The levels are 0 and the floats of either sign from 2^-128 to 2^128, which have ranks up to 2^60 in size."""
_LEAST_LEVEL = int(np.float64(2.0**-128).view(np.int64))
_STEEP = 1e100
"""This stands for the infinite derivative outside a domain, so that sums of derivatives stay numbers."""


def level_set_points(chain: Chain, options: SolveOptions) -> Iterator[Iterate]:
    size = chain.cost.size
    lower, upper = (np.append(np.broadcast_to(slopes, size - 1), 0.0) for slopes in chain.link_slopes)
    ranks, levels = np.zeros(size, np.int64), np.zeros(size)
    for bit in range(_RANK_BITS - 1, -2, -1):
        if options.out_of_time:
            break
        slopes = sum((_loss_slope(loss, levels) for loss in chain.losses), _cost_slope(chain.cost, levels))
        # The last round moves a rank up by one or not at all, which leaves the least level that is not too low.
        steps = (2**bit, -(2**bit)) if bit >= 0 else (1, 0)
        _move_ranks(slopes, lower, upper, *steps, ranks, levels.view(np.int64))
    if np.abs(ranks).max() < 2**_RANK_BITS - 1:
        f = chain.cost.clip(levels)
        yield chain.iterate(f, *_multipliers(chain, f, lower, upper))


def _cost_slope(cost: SeparableCost, levels: Array) -> Array:
    """Return the derivative from the right."""
    slope = np.clip(cost.gradient(levels), -_STEEP, _STEEP) if cost.functions else cost.gradient(levels)
    if cost.has_l1:
        slope = slope + np.copysign(cost.l1_weight, levels)
    if cost.is_bounded:
        slope = np.where(levels < cost.lower, -_STEEP, np.where(levels >= cost.upper, _STEEP, slope))
    return slope


def _loss_slope(loss: Loss, levels: Array) -> Array:
    scores, (least, most) = scaled(loss.slope, levels), loss.cost.conjugate_domain
    u = loss.cost.conjugate_argmax(scores)
    if np.isfinite(least).any() or np.isfinite(most).any():
        u = np.where(scores < least, -_STEEP, np.where(scores > most, _STEEP, u))
    return scaled(loss.slope, np.clip(u, -_STEEP, _STEEP) if loss.cost.functions else u)


def _multipliers(chain: Chain, f: Array, lower: Array, upper: Array) -> list[Array]:
    """Return the differences' subgradients and each loss's multipliers, which together make f stationary."""
    margin = 2 * np.spacing(np.abs(f)) + 2.0**-127
    ranges = [(_loss_slope(loss, f - margin), _loss_slope(loss, f + margin)) for loss in chain.losses]
    ranges.append((_cost_slope(chain.cost, f - margin), _cost_slope(chain.cost, f + margin)))
    parts = [np.clip(0, *ends) for ends in ranges]
    least, most = (np.sum(ends, axis=0) for ends in zip(*ranges, strict=True))
    jumps = np.diff(f, append=f[-1])
    sums, ceilings = np.where(jumps > 0, upper, lower), np.where(jumps < 0, lower, upper)
    _choose_running_sums(least, most, sums, ceilings)
    remainder, found = np.diff(sums, prepend=0) - np.sum(parts, axis=0), [sums[:-1]]
    for loss, part, ends in zip(chain.losses, parts, ranges, strict=False):
        share = np.clip(part + remainder, *ends)
        remainder -= share - part
        unused = loss.cost.conjugate_argmax(np.zeros(f.size))
        found.append(loss.cost.clip(np.where(loss.slope != 0, share / loss.slope, unused)))
    return found


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _move_ranks(
    slopes: Array, lower: Array, upper: Array, up: int, down: int, ranks: Positions, bits: Positions
) -> None:
    """Move each entry's rank up or down, by the side of its level that it lies on, and write the new levels' bits."""
    size, carried = ranks.size, 0.0
    rises = np.empty(size, np.int8)
    for i in range(size):
        slope, least, most = slopes[i] + carried, lower[i], upper[i]
        if i + 1 < size and ranks[i + 1] != ranks[i]:
            least = most = most if ranks[i + 1] > ranks[i] else least
        carried = min(max(slope, least), most)
        # Where the objective is flat, the side that is nearer to 0 wins. An entry between the two follows the next.
        if ranks[i] < 0:
            rises[i] = 1 if slope <= least else 0 if slope > most else -1
        else:
            rises[i] = 1 if slope < least else 0 if slope >= most else -1
    side = 0
    for i in range(size - 1, -1, -1):
        side = side if rises[i] < 0 else rises[i]
        rank = ranks[i] = ranks[i] + (up if side else down)
        bits[i] = rank + _LEAST_LEVEL if rank > 0 else (_LEAST_LEVEL - rank) | (-1 << 63) if rank < 0 else 0


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _choose_running_sums(least: Array, most: Array, floors: Array, ceilings: Array) -> None:
    """Overwrite `floors` with running sums, from floor to ceiling, of terms that lie from `least` to `most`."""
    low = high = 0.0
    for i in range(floors.size):
        low = min(max(low + least[i], floors[i]), ceilings[i])
        high = min(max(high + most[i], floors[i]), ceilings[i])
        floors[i], ceilings[i] = low, high
    for i in range(floors.size - 1, 0, -1):
        term = min(max(0.0, least[i]), most[i])
        floors[i - 1] = min(max(floors[i] - term, floors[i - 1]), ceilings[i - 1])
