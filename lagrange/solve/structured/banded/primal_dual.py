"""Chambolle and Pock's accelerated primal-dual method, for differences over an image or a graph, whose band is wide."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.block_costs import GroupBall
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.tolerances import TARGET_GAP_SHARE

_FIRST_STEP, _ACCELERATION_IN_BALLS, _ACCELERATION_IN_BOXES = 5.0, 0.4, 0.15
"""These are in units of x's curvature. Any acceleration up to 1 converges, and about these shares do so fastest."""
_STEPS_A_ROUND, _MOST_ROUNDS = 50, 400
_TIGHTENING = 10
"""If a point fails the check, the next has a gap this many times smaller."""


def denoising_side(saddle: SaddleProblem) -> SaddleProblem | None:
    """Return the problem with a strongly convex x, and a linear u in boxes or balls with two coefficients an entry."""
    for side in () if saddle.form else (saddle, saddle.swapped):
        cost, entries = side.u_cost.compacted, sum(scaled.stored_entries for *_, scaled in side.design.blocks)
        if not 0 < entries <= 2 * cost.size or side.x_blocks or not side.x_cost.compacted.quadratic.all():
            continue
        is_bounded = np.broadcast_to(np.isfinite(cost.upper - cost.lower), cost.size).copy()
        for span, block in side.u_blocks:
            is_ball = isinstance(block, GroupBall) and (block.groups.labels < block.groups.count).all()
            is_bounded[span] = is_ball and not cost.take(span).is_bounded
        if cost.is_box_quadratic and not cost.quadratic.any() and is_bounded.all():
            return side
    return None


def primal_dual_points(saddle: SaddleProblem, options: SolveOptions) -> Iterator[Iterate]:
    side = denoising_side(saddle)
    assert side is not None
    x_cost, u_cost, matrix = side.x_cost.compacted, side.u_cost.compacted, side.design.to_sparse()
    transposed, curvature = matrix.T.tocsr(), x_cost.quadratic
    squared_norm = (abs(matrix) @ (abs(matrix).sum(0) / curvature)).max() or 1
    centre, u = x_cost.conjugate_argmax(np.zeros(x_cost.size)), np.zeros(u_cost.size)
    x, extrapolated, step, target = centre, centre, _FIRST_STEP, TARGET_GAP_SHARE * options.tol / 2
    acceleration = _ACCELERATION_IN_BALLS if side.u_blocks else _ACCELERATION_IN_BOXES
    for _ in range(_MOST_ROUNDS):
        for _ in range(_STEPS_A_ROUND):
            ascent = matrix @ extrapolated
            ascent -= u_cost.linear
            ascent /= step * squared_norm
            u = u_cost.clip(np.add(u, ascent, out=ascent))
            for span, block in side.u_blocks:
                u[span] = block.prox(u[span], 1)
            weights = curvature / step
            earlier, x = x, x_cost.plus(quadratic=weights).conjugate_argmax(weights * x - transposed @ u)
            momentum = 1 / np.sqrt(1 + 2 * acceleration * step)
            extrapolated, step = x + momentum * (x - earlier), momentum * step
        primal = x_cost.value(x).sum() + _support(side, matrix @ x - u_cost.linear)
        gap = primal + x_cost.conjugate(-(transposed @ u)).sum() + u_cost.value(u).sum()
        # The saddle problem lacks the model's constant, which in denoising brings the least cost of x to 0.
        if not gap > target * abs(primal - x_cost.value(centre).sum()) or options.out_of_time:
            yield (x, u) if side is saddle else (u, x)
            target /= _TIGHTENING
            if not gap > 0 or options.out_of_time:
                return
    yield (x, u) if side is saddle else (u, x)


def _support(side: SaddleProblem, slopes: Array) -> float:
    """Return the greatest product of the slopes with a feasible u."""
    gains, total = np.maximum(slopes * side.u_cost.lower, slopes * side.u_cost.upper), 0.0
    for span, block in side.u_blocks:
        assert isinstance(block, GroupBall)
        gains[span] = 0
        total += float((block.radii * block.groups.dual.norms(slopes[span])).sum())
    return total + float(gains.sum())
