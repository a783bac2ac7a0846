"""A primal-dual active-set method on a band, whose Newton steps polish a near point into an exact one."""

from __future__ import annotations

import numpy as np

from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.banded.band import Band
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.saddle import Iterate, SaddleProblem

_MOST_ROUNDS = 8
_ROUNDING = 1e-13
"""An entry is stationary if its residual is under this share of its terms, at the size of the largest entries."""


def active_set_solution(saddle: SaddleProblem, band: Band, iterate: Iterate, options: SolveOptions) -> Iterate | None:
    """Return the saddle point of a piecewise quadratic, if a few changes of the active set reach it.

    Each round fixes the entries that crossed a breakpoint and releases those whose multipliers have the wrong sign.
    """
    cost, count = SeparableCost.concatenate([saddle.x_cost, saddle.u_cost]), saddle.x_cost.size
    v, fewest = cost.clip(np.concatenate(iterate)), np.inf
    below, above = cost.subdifferential(v)
    free, subgradient = below == above, below
    for _ in range(_MOST_ROUNDS):
        solver = band.solver(np.where(free, cost.quadratic, np.inf), (v[:count], v[count:]))
        residual = np.concatenate(saddle.residuals(v[:count], v[count:]))
        # The second step is iterative refinement.
        for _ in range(2):
            v = v - solver(np.where(free, residual + subgradient, 0))
            residual = np.concatenate(saddle.residuals(v[:count], v[count:]))
        sizes = (float(np.abs(side).max()) for side in (v[:count], v[count:]))
        rounding = _ROUNDING * (band.terms(cost.quadratic, *sizes) + np.abs(cost.linear))
        if not (np.abs(residual + subgradient) <= rounding)[free].all():
            return None
        piece = cost.restricted(
            np.where(free & (subgradient > 0), 0, -np.inf), np.where(free & (subgradient < 0), 0, np.inf)
        )
        unclipped, v = v, piece.clip(v)
        below, above = cost.subdifferential(v)
        blocked, rising, falling = (
            v != unclipped,
            ~free & (residual + above < -rounding),
            ~free & (residual + below > rounding),
        )
        if not (changes := int(np.count_nonzero(blocked | rising | falling))):
            return v[:count], v[count:]
        if changes > 2 * fewest or options.out_of_time:
            break
        fewest = min(fewest, changes)
        free, subgradient = (
            (free & ~blocked) | rising | falling,
            np.where(rising, above, np.where(falling, below, subgradient)),
        )
    return None
