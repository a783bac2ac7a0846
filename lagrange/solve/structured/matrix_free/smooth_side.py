"""Newton-CG on the side of the problem that is smooth once the other side is eliminated in closed form."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.matrix_free.budget import Budget
from lagrange.solve.structured.matrix_free.group_conjugates import group_conjugate
from lagrange.solve.structured.matrix_free.newton import NewtonCG, Point
from lagrange.solve.structured.matrix_free.normal_matrix import NormalMatrix
from lagrange.solve.structured.matrix_free.simplex import Simplices
from lagrange.solve.structured.matrix_free.smooth_functions import SmoothFunction, concatenated, conjugate, smooth_part
from lagrange.solve.structured.saddle import Blocks, Iterate, SaddleProblem
from lagrange.solve.structured.scalar_functions import BARRIERS, Function
from lagrange.solve.structured.warm_start import WarmStarts, probe

GAP_SHARES = (1e-3, 1e-5, 1e-7)
"""Points are proposed at these shares of the tolerance. The later ones serve if the model's value is much smaller."""
LEAST_VALUE = 1e-3
"""A gap is relative to the objective's value, or to this if that is less."""


def is_smooth_in_x(saddle: SaddleProblem) -> bool:
    """Return whether eliminating u leaves a differentiable function of x, apart from bounds and an l1 term."""
    finite = saddle.x_cost.functions <= {Function.EXPONENTIAL} and not saddle.u_cost.functions & BARRIERS
    return finite and bool(saddle.u_cost.compacted.strictly_convex.all())


def whole_conjugate(cost: SeparableCost, blocks: Blocks, simplices: Simplices | None = None) -> SmoothFunction:
    """Return the conjugate of a strictly convex cost, with the block costs and the simplices of some spans."""
    parts = [(span, group_conjugate(cost.take(span), block)) for span, block in blocks]
    parts += [(simplices.marginal.rows, simplices.with_cost(cost))] if simplices else []
    ends = sorted({0, cost.size, *(end for span, _ in parts for end in (span.start, span.stop))})
    given = {span.start: function for span, function in parts}
    spans = map(slice, ends, ends[1:])
    return concatenated([(span, given.get(span.start) or conjugate(cost.take(span))) for span in spans])


def has_kinks(cost: SeparableCost) -> bool:
    return cost.is_bounded or cost.has_l1


def infeasibility_cost(cost: SeparableCost, x: Array, gradient: Array) -> float:
    """Return the gradient where x's cost is flat, which makes u infeasible, priced at the largest entry of x."""
    return float(np.where(cost.curvature(x) > 0, 0, np.abs(gradient)).sum() * (np.abs(x).max() or 1))


def gap_error(cost: SeparableCost, tol: float, point: Point, gradient: Array, least: float = LEAST_VALUE) -> float:
    """Return the factor by which the gradient must shrink for a relative duality gap of `tol`."""
    target, curvature = tol * max(abs(point.value), least), cost.curvature(point.x)
    curved = np.where(curvature > 0, gradient**2 / curvature, 0).sum() / 2
    flat = infeasibility_cost(cost, point.x, gradient)
    return float(np.max([math.sqrt(curved / target), flat / target])) if math.isfinite(point.value) else math.inf


def converged_points(newton: NewtonCG, cost: SeparableCost, x: Array, options: SolveOptions) -> Iterator[Point]:
    """Yield ever more accurate minimizers, and the last point if it may pass or the time is over."""
    origin = cost.clip(np.zeros(x.size))
    # The floor shrinks with an objective that is tiny from the start.
    first_value = abs(newton.penalty(origin).value + newton.loss(newton.matrix.scores(origin)).value)
    least = LEAST_VALUE * (first_value if 0 < first_value < 1 else 1)
    for share in GAP_SHARES:
        point, error, _ = newton.minimize(x, partial(gap_error, cost, share * options.tol, least=least))
        if error <= 1 / share or options.out_of_time:
            yield point
        if not error <= 1:
            return
        x = point.x


def smoothest_side(saddle: SaddleProblem) -> SaddleProblem | None:
    """Return the problem with the smooth side as x. If both are, it is one without kinks, or else the smaller."""
    sides = filter(is_smooth_in_x, (saddle, saddle.swapped))
    return min(sides, key=lambda side: (has_kinks(side.x_cost), side.x_cost.size), default=None)


def newton_cg_points(saddle: SaddleProblem, options: SolveOptions, warm_starts: WarmStarts | None) -> Iterator[Iterate]:
    side = smoothest_side(saddle)
    assert side is not None
    simplices = Simplices.of(side)
    reduced = simplices.eliminated(side) if simplices else side
    cost, matrix = reduced.x_cost, NormalMatrix(reduced.design)
    loss = whole_conjugate(reduced.u_cost, (), simplices)
    newton = NewtonCG(
        matrix, smooth_part(cost), loss, Budget(reduced, matrix, options), cost if has_kinks(cost) else None
    )
    key = warm_starts.key("Newton-CG", probe(cost.size), matrix.scores(probe(cost.size))) if warm_starts else b""
    start = cost.clip((warm_starts and warm_starts.recall(key) or [np.zeros(cost.size)])[0])
    for point in converged_points(newton, cost, start, options):
        if warm_starts:
            warm_starts.keep(key, point.x)
        x, u = simplices.restored(point.x, point.scores) if simplices else point.x, point.loss.gradient
        yield (x, u) if side is saddle else (u, x)
