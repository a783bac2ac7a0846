"""Total variation denoising with weights in linear time, by dynamic programming along the chain (Johnson, 2013).

The least cost of the entries up to i is a convex function of f[i]. Its derivative is piecewise linear, and is kept as
its outermost two lines and a double-ended queue of knots, each with the change of the line there.
"""

from __future__ import annotations

import numba
import numpy as np

from lagrange.evaluation.operands import Array


def total_variation_fit(weights: Array, linear: Array, lower: Array, upper: Array) -> Array:
    """Minimize sum(weights*f^2/2 + linear*f) + sum(max(lower*diff(f), upper*diff(f))). One number may stand for all."""
    size = linear.size
    fit, ceilings, knots = np.empty(size), np.empty(size), np.empty((2 * size + 2, 3))
    # A read-only view has the same type whether or not it repeats a number, so the loop is compiled once.
    views = (np.broadcast_to(array, size - 1) for array in (lower, upper))
    _fit(np.broadcast_to(weights, size), np.broadcast_to(linear, size), *views, fit, ceilings, knots)
    return fit


_VIEW = numba.types.Array(numba.float64, 1, "A", readonly=True)
_SIGNATURE = numba.void(_VIEW, _VIEW, _VIEW, _VIEW, numba.float64[::1], numba.float64[::1], numba.float64[:, ::1])


@numba.njit(_SIGNATURE, cache=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _fit(weights: Array, linear: Array, lower: Array, upper: Array, fit: Array, ceilings: Array, knots: Array) -> None:
    size = fit.size
    first = stop = size + 1
    left_slope = left_value = right_slope = right_value = 0.0
    for i in range(size):
        left_slope, left_value = left_slope + weights[i], left_value + linear[i]
        right_slope, right_value = right_slope + weights[i], right_value + linear[i]
        # The link to the next entry clips the derivative. After the last entry, its zero is sought.
        least, most = (lower[i], upper[i]) if i < size - 1 else (0.0, 0.0)
        floor, ceiling = -np.inf, np.inf
        if least > -np.inf and (left_slope > 0 or left_value < least):
            while first < stop and left_slope * knots[first, 0] + left_value < least:
                floor = knots[first, 0]
                left_slope, left_value = left_slope + knots[first, 1], left_value + knots[first, 2]
                first += 1
            if first == stop:
                left_slope, left_value = right_slope, right_value
            if left_slope > 0:
                floor = max(floor, min((least - left_value) / left_slope, knots[first, 0] if first < stop else np.inf))
            first -= 1
            knots[first, 0], knots[first, 1], knots[first, 2] = floor, left_slope, left_value - least
            left_slope, left_value = 0.0, least
        if most < np.inf and (right_slope > 0 or right_value > most):
            while first < stop and right_slope * knots[stop - 1, 0] + right_value > most:
                stop -= 1
                ceiling = knots[stop, 0]
                right_slope, right_value = right_slope - knots[stop, 1], right_value - knots[stop, 2]
            if first == stop:
                right_slope, right_value = left_slope, left_value
            if right_slope > 0:
                crossing = (most - right_value) / right_slope
                ceiling = min(ceiling, max(crossing, knots[stop - 1, 0] if first < stop else -np.inf))
            knots[stop, 0], knots[stop, 1], knots[stop, 2] = ceiling, -right_slope, most - right_value
            stop += 1
            right_slope, right_value = 0.0, most
        fit[i], ceilings[i] = floor, ceiling
    if not np.isfinite(fit[-1]):
        fit[-1] = ceilings[-1] if np.isfinite(ceilings[-1]) else knots[first, 0] if first < stop else 0.0
    for i in range(size - 2, -1, -1):
        fit[i] = min(max(fit[i + 1], fit[i]), ceilings[i])
