"""The conjugate of a strongly convex cost plus norms or balls of groups, from their proximal map and its Jacobian."""

from __future__ import annotations

import math

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.structured.block_costs import BlockCost, GroupBall, GroupNorm, Groups
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.matrix_free.smooth_functions import Expansion, Hessian, SmoothFunction, conjugate


def composes(cost: SeparableCost, block: BlockCost) -> bool:
    """Return whether the proximal map of the sum is that of the cost followed by that of the block."""
    if not isinstance(block, GroupBall | GroupNorm) or cost.functions:
        return False
    groups = block.groups
    conic = np.isin(cost.lower, (0, -np.inf)) & np.isin(cost.upper, (0, np.inf))
    alike = np.isclose(cost.quadratic, groups.spread(group_means(groups, cost.quadratic), 0), rtol=1e-9, atol=0)
    return bool(((conic & alike) | (groups.labels == groups.count)).all())


def group_means(groups: Groups, v: Array) -> Array:
    sizes = np.bincount(groups.labels, minlength=groups.count + 1)
    return np.asarray(np.bincount(groups.labels, v, sizes.size) / np.maximum(sizes, 1))[:-1]


def group_conjugate(cost: SeparableCost, block: BlockCost) -> SmoothFunction:
    assert isinstance(block, GroupBall | GroupNorm)
    separable, is_ball = conjugate(cost), isinstance(block, GroupBall)
    if isinstance(block, GroupBall):
        ball = block
    else:
        ball = GroupBall(
            block.groups.dual, block.weights / np.maximum(group_means(block.groups, cost.quadratic), 1e-300)
        )

    def expand(scores: Array) -> Expansion:
        inner = separable(scores)
        projection = ball.prox(inner.gradient, 1)
        # By Moreau's identity, a norm's proximal map takes away the projection on the dual ball.
        u = projection if is_ball else inner.gradient - projection

        def hessian() -> Hessian:
            slopes = inner.hessian().diagonal
            diagonal, direction = _projection_jacobian(ball, inner.gradient, projection)
            diagonal, signed = (slopes * diagonal, -slopes) if is_ball else (slopes * (1 - diagonal), slopes)
            labels, column = ball.groups.labels, signed * direction
            return Hessian(
                np.maximum(diagonal + column * direction, 0),
                lambda step: diagonal * step + column * np.bincount(labels, direction * step)[labels],
            )

        return Expansion(float(u @ scores - cost.value(u).sum()) - block.value(u), u, hessian)

    return expand


def _projection_jacobian(ball: GroupBall, v: Array, projection: Array) -> tuple[Array, Array]:
    """Return d and w such that the projection's Jacobian at v is diag(d) - w*w' within each group."""
    groups = ball.groups
    radii = groups.spread(ball.radii, np.inf)
    if groups.order == math.inf:
        return (np.abs(v) < radii).astype(float), np.zeros(v.size)
    norms = groups.spread(groups.norms(v), 0)
    outside = norms >= radii
    if groups.order == 1:
        signs = np.sign(projection)
        counts = groups.spread(groups.norms(signs), 1)
        return np.where(outside, np.abs(signs), 1), np.where(outside, signs / np.sqrt(np.maximum(counts, 1)), 0)
    shrinkage = np.where(outside, np.nan_to_num(radii / norms), 1)
    return shrinkage, np.where(outside & (norms > 0), np.sqrt(shrinkage) * v / norms, 0)
