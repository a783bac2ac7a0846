"""A damped Newton method, for a smooth loss with a quadratic penalty or none."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.dense.newton_system import factored
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.uniform import expanded
from lagrange.solve.structured.warm_start import WarmStarts, probe

OBJECTIVE_ROUNDING = 1e-14
"""A change of the objective under this fraction of its terms is rounding, which the line search must allow."""
_MOST_STEPS = 60
_TARGET_GAP = 1e-12
"""A point is proposed at this relative gap, which quadratic convergence reaches for about one step more."""
_MOST_HALVINGS = 40
_NEGLIGIBLE_DAMPING = 1e-3
"""Below this the steps are Newton's, so one that promises no decrease means convergence."""


def is_smooth(saddle: SaddleProblem) -> bool:
    """Return whether the loss, which is the conjugate of u's cost, has a gradient, and x's cost is a quadratic."""
    return saddle.form is None and bool(saddle.x_cost.free_quadratic.all() and saddle.u_cost.strictly_convex.all())


def newton_points(saddle: SaddleProblem, options: SolveOptions, warm_starts: WarmStarts | None) -> Iterator[Iterate]:
    penalty, loss, design = saddle.x_cost, saddle.u_cost, saddle.design
    key = WarmStarts.key("Newton", design @ probe(penalty.size)) if warm_starts else b""
    (x,) = (warm_starts and warm_starts.recall(key)) or (np.zeros(penalty.size),)
    scores, damping = design @ x, 1.0
    for _ in range(_MOST_STEPS):
        u = loss.conjugate_argmax(scores)
        gradient, value = penalty.gradient(x) + design.rmatvec(u), _objective(saddle, x, scores)
        if (
            _duality_gap(penalty, x, gradient) <= min(_TARGET_GAP, options.tol / 100) * abs(value)
            or options.out_of_time
        ):
            yield x, u
        step = _newton_step(saddle, loss_curvature(loss, u, scores, damping), gradient)
        predicted, rounding = gradient @ step, OBJECTIVE_ROUNDING * (abs(value) + np.abs(u) @ np.abs(scores))
        length = armijo_length(_along(saddle, x, scores, step), value + rounding, float(predicted))
        if not length:
            break
        x = x + length * step
        scores = design @ x
        if warm_starts:
            warm_starts.keep(key, x)
        if -predicted <= rounding and damping < _NEGLIGIBLE_DAMPING:
            break
        damping = damping / 30 if length == 1 else min(1, damping * 10)
    yield x, loss.conjugate_argmax(scores)


def armijo_length(objective: Callable[[float], float], value: float, predicted: float) -> float:
    """Return the first of the lengths 1, 1/2, ... that wins a share of the predicted change, or 0 if none does."""
    lengths = (0.5**halvings for halvings in range(_MOST_HALVINGS))
    return next((length for length in lengths if objective(length) <= value + length * predicted / 100), 0)


def loss_curvature(loss: SeparableCost, u: Array, scores: Array, damping: float) -> Array:
    """Return the loss's curvature. Where the loss is linear, a damped secant curvature keeps early steps short."""
    curvature = expanded(1 / loss.curvature(u), u.size)
    if not (loss.is_bounded or loss.has_l1):
        return curvature
    below, above = loss.subdifferential(u)
    if (below == above).all():
        return curvature
    # The secant runs from the middle of a box, since presolve may have shifted one of its ends to 0.
    middle = np.nan_to_num((loss.lower + loss.upper) / 2, nan=0, posinf=0, neginf=0)
    slopes = (u - middle) / (scores - loss.linear - loss.quadratic * middle)
    secant = np.nan_to_num(np.abs(slopes), nan=0, posinf=0) * ~loss.has_function
    return np.where(below == above, curvature, damping * np.minimum(secant, 1 / loss.quadratic))


def _newton_step(saddle: SaddleProblem, curvature: Array, gradient: Array) -> Array:
    hessian = saddle.design.gram(curvature, np.arange(gradient.size))
    hessian[np.diag_indices_from(hessian)] += saddle.x_cost.quadratic
    return factored(hessian, np.zeros((0, 0)))(-gradient)


def _objective(saddle: SaddleProblem, x: Array, scores: Array) -> float:
    return float(saddle.x_cost.value(x).sum() + saddle.u_cost.conjugate(scores).sum())


def _along(saddle: SaddleProblem, x: Array, scores: Array, step: Array) -> Callable[[float], float]:
    moved = saddle.design @ step
    return lambda length: _objective(saddle, x + length * step, scores + length * moved)


def _duality_gap(penalty: SeparableCost, x: Array, gradient: Array) -> float:
    """Return the duality gap, plus the cost of the infeasibility in unpenalized entries."""
    curved = expanded(penalty.quadratic > 0, x.size)
    infeasibility = np.abs(gradient[~curved]).sum()
    gap = (gradient**2 / penalty.quadratic)[curved].sum() / 2
    return float(gap + infeasibility * (np.abs(x).max() or np.inf) if infeasibility else gap)
