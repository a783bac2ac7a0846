"""Choosing the side whose coordinates are updated, and telling whether another algorithm should go first."""

from __future__ import annotations

import numpy as np

from lagrange.solve.structured.coordinate.multiplier_search import SingleNorm
from lagrange.solve.structured.coordinate.penalty import is_penalty
from lagrange.solve.structured.dense import suits_dense_algebra
from lagrange.solve.structured.saddle import SaddleProblem
from lagrange.solve.structured.uniform import expanded

_MOST_EQUATIONS = 16
_TALL = 3
"""With this many samples for each feature, the dual's Hessian is far from full rank, and coordinates are slow."""


def _applies(saddle: SaddleProblem) -> bool:
    """Return whether x has a penalty with a kink or a bound, and the loss is smooth but for a few equations."""
    if norm := SingleNorm.find(saddle):
        saddle = norm.relaxed(1)
    if saddle.u_blocks or not is_penalty(saddle.x_cost, saddle.x_blocks):
        return False
    cost, equations = saddle.x_cost, int(np.count_nonzero(~expanded(saddle.u_cost.strictly_convex, saddle.u_cost.size)))
    has_kinks = bool(saddle.x_blocks) or not (cost.free_quadratic | (cost.lower == cost.upper)).all()
    return has_kinks and equations <= _MOST_EQUATIONS and equations < saddle.u_cost.size


def updated_side(saddle: SaddleProblem) -> SaddleProblem | None:
    """Return the problem with the side to be updated as x. If both would do, it is the one with a norm."""
    sides = [] if saddle.form else [side for side in (saddle, saddle.swapped) if _applies(side)]
    return max(sides, key=lambda side: bool(side.x_blocks) or side.x_cost.has_l1, default=None)


def is_first_choice(saddle: SaddleProblem) -> bool:
    """Return whether the problem is other than the dual of a fit to many samples that a Newton method does better."""
    side = updated_side(saddle)
    assert side is not None
    cost = side.x_cost
    # A penalty is least at 0, and the conjugate of a loss is not.
    pulled = expanded(np.abs(cost.linear) > cost.l1_weight, cost.size) & ~expanded(cost.free_quadratic, cost.size)
    pulled &= np.where(cost.linear > 0, cost.lower < 0, cost.upper > 0)
    if side.u_cost.functions or not pulled.any() or cost.size <= _TALL * side.u_cost.size:
        return True
    return not (suits_dense_algebra(saddle) or (cost.strictly_convex.all() and not side.u_blocks))
