"""A primal-dual active-set method, whose Newton steps on the free entries polish a near point into an exact one."""

from __future__ import annotations

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.dense.newton_system import NewtonSystem, factored
from lagrange.solve.structured.saddle import Iterate, SaddleProblem

_RELEASE_THRESHOLD = 1e-11
"""An active entry is released if its multiplier has the wrong sign by this fraction of its terms; less is rounding."""
_SPARE_ROWS = 500
"""The search ends if the equations outnumber twice the free entries by more than this, as the set is then far off."""
_OVERSHOOT = 1e-12
"""A step passes its breakpoint by this fraction, so that rounding cannot leave the entry just short of its bound."""


def active_set_solution(
    saddle: SaddleProblem, iterate: Iterate, options: SolveOptions, rounds: int, most_free: float = np.inf
) -> Iterate | None:
    """Return the saddle point of a piecewise quadratic, if this many changes of the active set reach it.

    Entries are released only after a step that no bound blocked. The steps need not descend, so cycling ends the
    search, as does a set of more than `most_free` free entries.
    """
    cost, count = SeparableCost.concatenate([saddle.x_cost, saddle.u_cost]), saddle.x_cost.size
    v, exact, seen = cost.clip(np.concatenate(iterate)), False, set()
    for iteration in range(rounds + 1):
        residual = np.concatenate(saddle.residuals(v[:count], v[count:]))
        below, above = cost.subdifferential(v)
        free = below == above
        rounding = _RELEASE_THRESHOLD * (np.abs(cost.linear) + cost.l1_weight + np.abs(residual - cost.linear))
        rising, falling = ~free & (residual + above < -rounding), ~free & (residual + below > rounding)
        if exact and not (rising | falling).any():
            return v[:count], v[count:]
        if exact or not iteration:
            free |= rising | falling
        subgradient = np.where(free, np.where(falling, below, above), 0)
        free_columns = np.flatnonzero(free[:count])
        inverse_curvature = np.where(free[count:], 1 / saddle.u_cost.quadratic, 0)
        state = free.tobytes(), np.where(free, subgradient, v).tobytes()
        too_large = (
            free_columns.size > most_free or np.isinf(inverse_curvature).sum() > 2 * free_columns.size + _SPARE_ROWS
        )
        if iteration == rounds or state in seen or too_large or options.out_of_time:
            break
        seen.add(state)
        newton = NewtonSystem(saddle.design, inverse_curvature, free_columns)
        solver = factored(newton.matrix(saddle.hessian(free_columns), cost.quadratic[free_columns]), newton.border)
        piece = cost.restricted(np.where(subgradient > 0, 0, -np.inf), np.where(subgradient < 0, 0, np.inf))
        for refining in (False, True):
            residual = np.concatenate(saddle.residuals(v[:count], v[count:])) if refining else residual
            slope = np.where(free, residual + subgradient, 0)
            target = v + np.concatenate(newton.step(solver, -slope[:count], -slope[count:]))
            before, v = v, piece.clip(target)
            if not (exact := np.array_equal(v, target)):
                v = v if saddle.u_cost.size else _projected_search(saddle, piece, before, target - before)
                break
    return None


def _projected_search(saddle: SaddleProblem, piece: SeparableCost, v: Array, step: Array) -> Array:
    """Backtrack along the projected step until the objective falls. The problem must have no u.

    A step along which the objective is almost flat is huge, and has to be cut short.
    """
    step_limits = (np.where(step > 0, piece.upper, piece.lower) - v) / step
    breakpoints = np.sort(step_limits[(step != 0) & (step_limits > 0) & (step_limits < 1)])

    def value(x: Array) -> float:
        return float(piece.value(x).sum() + x @ saddle.form_gradient(x) / 2)

    start, count, moved = value(v), breakpoints.size, piece.clip(v + step)
    while not value(moved) < start:
        if not count:
            return v
        count //= 2
        moved = piece.clip(v + breakpoints[count] * (1 + _OVERSHOOT) * step)
    return moved
