"""Choosing the side whose coordinates are updated, and telling whether another algorithm should go first."""

from __future__ import annotations

import numpy as np

from lagrange.solve.structured.coordinate.equations import is_piecewise_linear
from lagrange.solve.structured.coordinate.multiplier_search import SingleNorm
from lagrange.solve.structured.coordinate.penalty import is_penalty
from lagrange.solve.structured.dense import suits_dense_algebra
from lagrange.solve.structured.saddle import SaddleProblem
from lagrange.solve.structured.uniform import expanded

_MOST_EQUATIONS = 16
_SMALL_SYSTEM = 500
"""Up to this order, the interior-point method is quicker on a dense piecewise linear loss."""
_TALL = 3
"""With this many samples for each feature, the dual's Hessian is far from full rank, and coordinates are slow."""


def _applies(saddle: SaddleProblem) -> bool:
    """Return whether x has a penalty with a kink or a bound, and the loss is piecewise linear or mostly smooth."""
    if norm := SingleNorm.find(saddle):
        saddle = norm.relaxed(1)
    if saddle.u_blocks or not is_penalty(saddle.x_cost, saddle.x_blocks):
        return False
    if is_piecewise_linear(saddle.u_cost):
        # Smoothing every sample is costly, and only a sparse solution repays it.
        return not norm and bool(saddle.x_blocks or (saddle.x_cost.has_l1 and not is_piecewise_linear(saddle.x_cost)))
    cost, equations = saddle.x_cost, int(np.count_nonzero(~expanded(saddle.u_cost.strictly_convex, saddle.u_cost.size)))
    has_kinks = bool(saddle.x_blocks) or not (cost.free_quadratic | (cost.lower == cost.upper)).all()
    return has_kinks and equations <= _MOST_EQUATIONS and equations < saddle.u_cost.size


def updated_side(saddle: SaddleProblem) -> SaddleProblem | None:
    """Return the problem with the side to be updated as x."""
    sides = [] if saddle.form else [side for side in (saddle, saddle.swapped) if _applies(side)]
    return max(sides, key=_preference, default=None)


def _preference(side: SaddleProblem) -> tuple[bool, bool]:
    """Return whether the loss is smooth, and whether x has a norm, which keeps its working sets small."""
    return bool(side.u_blocks) or not is_piecewise_linear(side.u_cost), bool(side.x_blocks) or side.x_cost.has_l1


def updates_samples(side: SaddleProblem) -> bool:
    """Return whether x holds the dual variables of a loss. A penalty is least at 0, and a loss's conjugate is not."""
    cost = side.x_cost
    pulled = expanded(np.abs(cost.linear) > cost.l1_weight, cost.size) & ~expanded(cost.free_quadratic, cost.size)
    return bool((pulled & np.where(cost.linear > 0, cost.lower < 0, cost.upper > 0)).any())


def is_first_choice(saddle: SaddleProblem) -> bool:
    """Return whether the problem suits this method better than the Newton and interior-point methods."""
    side = updated_side(saddle)
    assert side is not None
    if is_piecewise_linear(side.u_cost):
        return saddle.reduced_size > _SMALL_SYSTEM or not suits_dense_algebra(saddle)
    cost = side.x_cost
    if side.u_cost.functions or not updates_samples(side) or cost.size <= _TALL * side.u_cost.size:
        return True
    return not (suits_dense_algebra(saddle) or (cost.strictly_convex.all() and not side.u_blocks))
