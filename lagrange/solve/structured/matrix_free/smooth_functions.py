"""Differentiable convex functions of a vector, each of which gives its second-order expansion at a point."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.kronecker import Slicing
from lagrange.solve.structured.scalar_functions import BARRIERS, Function
from lagrange.solve.structured.uniform import expanded

LinearMap = Callable[[Array], Array]

_MOST_CURVATURE = 1e12
"""A power under 2 has no finite curvature at 0, so this stands for it."""


@dataclass(frozen=True)
class Hessian:
    """A generalized Hessian."""

    diagonal: Array
    product: LinearMap | None = None
    """This multiplies by the whole matrix, unless the diagonal is all of it."""
    across_slices: Slicing | None = None
    """If set, the matrix couples only entries that have the same place in these slices."""

    def plus(self, diagonal: Array) -> Hessian:
        return Hessian(self.diagonal + diagonal, self.product and (lambda v: self @ v + diagonal * v))

    def __matmul__(self, v: Array) -> Array:
        return self.diagonal * v if self.product is None else self.product(v)


@dataclass(frozen=True)
class Expansion:
    value: float
    gradient: Array
    hessian: Callable[[], Hessian]
    """The Hessian is formed only on request, since a line search needs none."""


SmoothFunction = Callable[[Array], Expansion]


def smooth_part(cost: SeparableCost) -> SmoothFunction:
    """Return the cost, with derivatives that leave out its l1 term and its bounds."""

    def expand(v: Array) -> Expansion:
        return Expansion(float(cost.value(v).sum()), cost.gradient(v), lambda: Hessian(cost.curvature(v)))

    return expand


def conjugate(cost: SeparableCost) -> SmoothFunction:
    """Return the conjugate of a strictly convex cost. Its gradient is the point that attains it."""
    cost = cost.compacted

    def expand(scores: Array) -> Expansion:
        u = expanded(cost.conjugate_argmax(scores), cost.size)
        if cost.functions & BARRIERS:
            u = np.where(np.isin(cost.function, list(BARRIERS)), _barrier_argmax(cost, scores), u)

        def hessian() -> Hessian:
            moves = (u > cost.lower) & (u < cost.upper)
            if cost.has_l1:
                moves &= (u != 0) | (cost.l1_weight == 0)
            curvature = np.where(moves, 1 / cost.curvature(u), 0)
            if Function.POWER in cost.functions:
                # Newton's steps overshoot on a power under 2, and those with the secant's curvature do not.
                secant = np.minimum(curvature * np.maximum(cost.parameter - 1, 1), _MOST_CURVATURE)
                curvature = np.where(cost.function == Function.POWER, secant, curvature)
            return Hessian(curvature)

        return Expansion(float(u @ scores - cost.value(u).sum()), u, hessian)

    return expand


def _barrier_argmax(cost: SeparableCost, scores: Array) -> Array:
    """Return the v that attains the conjugate of a barrier plus a quadratic, which is a root of a quadratic."""
    inward = np.where(cost.function == Function.LOWER_BARRIER, 1, -1)
    slope = inward * (scores - cost.linear - cost.quadratic * cost.parameter)
    larger = np.abs(slope) + np.sqrt(slope**2 + 4 * cost.quadratic * cost.weight)
    return cost.clip(
        cost.parameter + inward * np.where(slope > 0, larger / (2 * cost.quadratic), 2 * cost.weight / larger)
    )


def concatenated(parts: Sequence[tuple[slice, SmoothFunction]]) -> SmoothFunction:
    """Return the sum of functions of consecutive spans, which together cover the vector."""
    if len(parts) == 1:
        return parts[0][1]

    def expand(v: Array) -> Expansion:
        expansions = [function(v[span]) for span, function in parts]

        def hessian() -> Hessian:
            blocks = [(span, part.hessian()) for (span, _), part in zip(parts, expansions, strict=True)]
            return Hessian(
                np.concatenate([block.diagonal for _, block in blocks]),
                lambda step: np.concatenate([block @ step[span] for span, block in blocks]),
            )

        gradient = np.concatenate([part.gradient for part in expansions])
        return Expansion(sum(part.value for part in expansions), gradient, hessian)

    return expand
