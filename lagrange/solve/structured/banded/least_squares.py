"""A chain whose entries' costs are linear terms plus multiples of one convex function is solved in linear time.

Its multipliers are those of a weighted least-squares fit, and its entries are an increasing function of that fit.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.structured.banded.chain import Chain
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.saddle import Iterate
from lagrange.solve.structured.uniform import expanded, is_constant, scaled


def is_least_squares(chain: Chain) -> bool:
    is_shifted = chain.link_cost.linear.any()
    return (
        not chain.losses and _has_common_shape(chain.cost) and bool(not is_shifted or chain.cost.free_quadratic.all())
    )


def least_squares_solution(chain: Chain) -> Iterate:
    cost, link_cost, (lower, upper) = chain.cost, chain.link_cost, chain.link_slopes
    weights, linear = cost.weight if cost.functions else cost.quadratic, expanded(cost.linear, cost.size)
    ramp = None
    if link_cost.linear.any():
        # Measured from this ramp, the differences have their kinks at 0.
        ramp = np.append(0, np.cumsum(expanded(link_cost.linear / chain.scale, link_cost.size)))
        linear = linear + weights * ramp
    fit = _least_squares_fit(weights, linear, lower, upper)
    slopes = _multipliers(fit, weights, linear, lower, upper)
    if ramp is not None:
        return chain.iterate(fit + ramp, slopes)
    return chain.iterate(fit if cost.free_quadratic.all() else _per_weight(cost).conjugate_argmax(fit), slopes)


def _has_common_shape(cost: SeparableCost) -> bool:
    """Return whether each entry's cost is a linear term plus a multiple of one strictly convex function."""
    weights = cost.weight if cost.functions else cost.quadratic
    missing = weights == 0
    if missing.any() and (cost.functions or missing.all() or np.any(missing & (cost.linear != 0))):
        return False
    shared = cost.lower, cost.upper, cost.parameter
    is_proportional = not cost.has_l1 or is_constant(cost.l1_weight / weights)
    return is_proportional and is_constant(cost.function) and all(map(is_constant, shared))


def _per_weight(cost: SeparableCost) -> SeparableCost:
    """Return the function of which each entry's cost is a multiple."""
    first, one = cost.take(slice(0, 1)), np.ones(1)
    first = replace(first, size=cost.size, linear=np.zeros(1))
    if cost.functions:
        return replace(first, weight=one)
    return replace(first, quadratic=one, l1_weight=first.l1_weight / first.quadratic if cost.has_l1 else np.zeros(1))


def _least_squares_fit(weights: Array, linear: Array, lower: Array, upper: Array) -> Array:
    """Minimize sum(weights*f^2/2 + linear*f) + sum(max(lower*diff(f), upper*diff(f)))."""
    increasing = bool((lower == -np.inf).all() and not upper.any())
    if weights.all() and (increasing or ((upper == np.inf).all() and not lower.any())):
        from scipy.optimize import isotonic_regression

        given = None if weights.size == 1 else weights
        return np.asarray(isotonic_regression(linear / -weights, weights=given, increasing=increasing).x)
    from lagrange.solve.structured.banded.dynamic_programming import total_variation_fit

    return total_variation_fit(weights, linear, lower, upper)


def _multipliers(fit: Array, weights: Array, linear: Array, lower: Array, upper: Array) -> Array:
    """Return the running sums of the gradient, which are exactly on a bound wherever the fit has a jump."""
    sums: Array = scaled(weights, fit) + linear
    sums = np.cumsum(sums, out=sums)[:-1]
    jumps = np.flatnonzero(fit[1:] != fit[:-1])
    lower, upper = (expanded(bound, sums.size)[jumps] for bound in (lower, upper))
    sums[jumps] = np.where(fit[jumps + 1] > fit[jumps], upper, lower)
    return sums
