"""A proximal Newton method on a working set, for a smooth loss with a separable penalty."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.dense.active_set import active_set_solution
from lagrange.solve.structured.dense.interior_point import interior_points
from lagrange.solve.structured.operators import MOST_UNKNOWNS, QuadraticForm
from lagrange.solve.structured.saddle import BlockMatrix, Iterate, SaddleProblem
from lagrange.solve.structured.warm_start import WarmStarts, probe

_MOST_STEPS = 60
_FEWEST_NEW = 100
"""The working set may grow by this many entries in a step, or double if that is more."""
_TARGET_GAP = 1e-12
"""A point is proposed at this relative gap, which quadratic convergence reaches for about one step more."""
_ACTIVE_SET_ROUNDS = 50
_MOST_HALVINGS = 40
_OBJECTIVE_ROUNDING = 1e-14
"""A change of the objective under this fraction of its terms is rounding, which the line search must allow."""
_NEGLIGIBLE_DAMPING = 1e-3
"""Below this the steps are Newton's, so one that promises no decrease means convergence."""


def is_smooth(saddle: SaddleProblem) -> bool:
    """Return whether the loss, which is the conjugate of u's cost, has a gradient, and x has a separable penalty."""
    return saddle.form is None and not saddle.x_cost.functions and bool(saddle.u_cost.strictly_convex.all())


def proximal_newton_points(
    saddle: SaddleProblem, options: SolveOptions, warm_starts: WarmStarts | None
) -> Iterator[Iterate]:
    penalty, loss, design = saddle.x_cost, saddle.u_cost, saddle.design
    key = WarmStarts.key("working set", design @ probe(penalty.size)) if warm_starts else b""
    x = penalty.clip((warm_starts and warm_starts.recall(key) or [np.zeros(penalty.size)])[0])
    scores, damping = design @ x, 1.0
    for _ in range(_MOST_STEPS):
        u = loss.conjugate_argmax(scores)
        linear_term, value = -design.rmatvec(u), _objective(saddle, x, scores)
        gap = _duality_gap(saddle, x, u, scores, linear_term)
        if gap <= min(_TARGET_GAP, options.tol / 100) * abs(value) or options.out_of_time:
            yield x, u
        working_set = _working_set(penalty, x, linear_term)
        if not 0 < working_set.size <= MOST_UNKNOWNS:
            break
        hessian = design.gram(_loss_curvature(loss, u, scores, damping), working_set)
        step = np.zeros(x.size)
        model = penalty.take(working_set).plus(-linear_term[working_set] - hessian @ x[working_set])
        step[working_set] = _solve_subproblem(model, hessian, x[working_set], options) - x[working_set]
        moved = design @ step
        predicted_change = (penalty.value(x + step) - penalty.value(x)).sum() - linear_term @ step
        rounding = _OBJECTIVE_ROUNDING * (abs(value) + np.abs(u) @ np.abs(scores))
        for length in 0.5 ** np.arange(_MOST_HALVINGS):
            trial = _objective(saddle, x + length * step, scores + length * moved)
            if trial <= value + length * predicted_change / 100 + rounding:  # This is Armijo's condition.
                break
        else:
            break
        x = penalty.clip(x + length * step)
        scores = design @ x
        if warm_starts:
            warm_starts.keep(key, x)
        stalled = -predicted_change <= rounding and damping < _NEGLIGIBLE_DAMPING
        damping = damping / 30 if length == 1 else min(1, damping * 10)
        if stalled:
            break
    u = loss.conjugate_argmax(scores)
    yield x, u
    # Under a tiny penalty, rounding alone makes u infeasible. Shrinking it by several times that costs almost nothing.
    yield x, u * _dual_rescaling(penalty, -design.rmatvec(u)) ** 4


def _objective(saddle: SaddleProblem, x: Array, scores: Array) -> float:
    return float(saddle.x_cost.value(x).sum() + saddle.u_cost.conjugate(scores).sum())


def _dual_rescaling(penalty: SeparableCost, linear_term: Array) -> float:
    """Return the factor that scales u into the domain of the l1 penalty's conjugate."""
    excess = np.abs(linear_term - np.clip(linear_term, *penalty.conjugate_domain))
    return float(1 / (1 + (excess / penalty.l1_weight)[penalty.l1_weight > 0].max(initial=0)))


def _duality_gap(saddle: SaddleProblem, x: Array, u: Array, scores: Array, linear_term: Array) -> float:
    """Return the duality gap at the rescaled u, plus the cost of the infeasibility in unpenalized entries."""
    penalty, loss = saddle.x_cost, saddle.u_cost
    l1_only = (penalty.l1_weight > 0) & (penalty.quadratic == 0)
    excess = linear_term - np.clip(linear_term, *penalty.conjugate_domain)
    shrink = _dual_rescaling(penalty, linear_term)
    penalty_gap = penalty.value(x) + penalty.conjugate(shrink * linear_term) - shrink * linear_term * x
    loss_gap = loss.value(shrink * u) - loss.value(u) + (1 - shrink) * u * scores
    infeasibility_cost = np.abs(excess[~l1_only]).sum() * (np.abs(x).max() or np.inf) if excess[~l1_only].any() else 0
    return float(np.abs(penalty_gap).sum() + abs(loss_gap.sum()) + infeasibility_cost)


def _working_set(penalty: SeparableCost, x: Array, linear_term: Array) -> Positions:
    """Return the free entries, and as many again of those that violate the optimality conditions most."""
    (below, above), slope = penalty.subdifferential(x), penalty.gradient(x) - linear_term
    free = below == above
    excess = np.where(free, 0, np.maximum(-slope - above, slope + below))
    worst = np.argsort(-excess, kind="stable")[: max(_FEWEST_NEW, int(free.sum()))]
    free[worst[excess[worst] > 0]] = True
    return np.flatnonzero(free)


def _loss_curvature(loss: SeparableCost, u: Array, scores: Array, damping: float) -> Array:
    """Return the loss's curvature. Where the loss is linear, a damped secant curvature keeps early steps short."""
    below, above = loss.subdifferential(u)
    secant = np.nan_to_num(np.abs(u / (scores - loss.linear)), nan=0, posinf=0) * ~loss.has_function
    return np.where(below == above, 1 / loss.curvature(u), damping * np.minimum(secant, 1 / loss.quadratic))


def _solve_subproblem(cost: SeparableCost, hessian: Array, x: Array, options: SolveOptions) -> Array:
    """Minimize the cost plus a quadratic form, by the quick active-set method or else by interior points."""
    model = SaddleProblem(
        cost, SeparableCost.zero(0), BlockMatrix((0, x.size)), QuadraticForm(hessian, np.ones(x.size))
    )
    exact = active_set_solution(model, (x, np.zeros(0)), options, _ACTIVE_SET_ROUNDS)
    return (exact or next(interior_points(model, options)))[0]
