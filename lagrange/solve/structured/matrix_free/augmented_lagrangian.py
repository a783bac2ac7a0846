"""A semismooth Newton augmented Lagrangian method, which smooths both costs around their current multipliers."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.block_costs import GroupBall, GroupNorm
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.matrix_free.budget import Budget, affordable_products
from lagrange.solve.structured.matrix_free.group_conjugates import composes, group_means
from lagrange.solve.structured.matrix_free.newton import NewtonCG, Point
from lagrange.solve.structured.matrix_free.normal_matrix import NormalMatrix
from lagrange.solve.structured.matrix_free.simplex import Simplices
from lagrange.solve.structured.matrix_free.smooth_functions import (
    Expansion,
    Hessian,
    SmoothFunction,
)
from lagrange.solve.structured.matrix_free.smooth_side import LEAST_VALUE, infeasibility_cost, whole_conjugate
from lagrange.solve.structured.saddle import Blocks, Iterate, SaddleProblem
from lagrange.solve.structured.scalar_functions import BARRIERS
from lagrange.solve.structured.warm_start import WarmStarts

_TYPICAL_PRODUCTS, _TYPICAL_LINEAR_PRODUCTS = 400, 10_000
"""The method seldom ends in fewer products than these. A linear program takes far more than a curved one."""
_MOST_ROUNDS = 200
_PATIENCE = 15
"""The method has stalled if its gap has not halved in this many rounds."""
_GAP_SHARES = (1e-2, 1e-3, 1e-4, 1e-5)
"""Points are proposed at these shares of the tolerance."""
_INNER_SHARE = 0.5
"""A round ends once the gradient's part of the gap is this share of the multipliers' part."""
_FIRST_PENALTY = 0.1
"""The first penalty is this share of a guess, since one that is too small costs only a few easy rounds."""
_GROWTH, _EASY_STEPS = 3, 10
"""The penalty grows by this factor after a round that shrinks the gap by less, in at most this many Newton steps."""
_UNSCALED = 30
"""Features differ in scale if the first and last deciles of their norms are this factor apart."""
_STIFFNESS = 100
"""An entry's penalty is at least this many times its cost's curvature, so that its multiplier settles at once."""


def has_proximal_maps(saddle: SaddleProblem) -> bool:
    """Return whether both costs have proximal maps in closed form, once any functions are on u's side."""
    sides = (saddle.x_cost, saddle.x_blocks), (saddle.u_cost, saddle.u_blocks)
    blocks_compose = all(composes(cost.take(span), block) for cost, blocks in sides for span, block in blocks)
    return blocks_compose and not (saddle.x_cost.functions and saddle.u_cost.functions)


def may_beat_conic_solver(saddle: SaddleProblem) -> bool:
    costs = saddle.x_cost, saddle.u_cost
    curved = saddle.x_blocks or saddle.u_blocks or any(cost.functions or cost.quadratic.any() for cost in costs)
    return affordable_products(saddle) >= (_TYPICAL_PRODUCTS if curved else _TYPICAL_LINEAR_PRODUCTS)


def augmented_lagrangian_points(
    saddle: SaddleProblem, options: SolveOptions, _: WarmStarts | None
) -> Iterator[Iterate]:
    """Yield points from Newton's method on the side with no function, and else the side that suits it better."""
    sides = [(side, Simplices.of(side)) for side in (saddle, saddle.swapped) if not side.x_cost.functions]
    side, simplices = min(
        sides, key=lambda pair: (pair[1] is None, not _has_unscaled_features(pair[0]), pair[0].x_cost.size)
    )
    reduced = simplices.eliminated(side) if simplices else side
    for x, u in _points(reduced, simplices, options):
        whole = simplices.restored(x, reduced.design @ x) if simplices else x
        yield (whole, u) if side is saddle else (u, whole)


def _has_unscaled_features(side: SaddleProblem) -> bool:
    """Return whether x holds weights of features that differ in scale, which the preconditioner undoes only in x."""
    if not side.x_cost.free_quadratic.all():
        return False
    low, high = np.quantile(NormalMatrix(side.design).squared_column_norms, [0.1, 0.9])
    return bool(high > _UNSCALED**2 * low)


def _points(saddle: SaddleProblem, simplices: Simplices | None, options: SolveOptions) -> Iterator[Iterate]:
    matrix, x = NormalMatrix(saddle.design), saddle.x_cost.clip(np.zeros(saddle.x_cost.size))
    norms, u = np.sqrt(matrix.squared_column_norms), saddle.u_cost.clip(np.zeros(saddle.u_cost.size))
    problem = _Subproblem(saddle, simplices, norms, _first_penalty(saddle, simplices, norms), u, np.zeros(x.size))
    newton = NewtonCG(matrix, problem.envelope, problem.loss, Budget(saddle, matrix, options))
    targets, earlier, milestone, waited = [share * options.tol for share in _GAP_SHARES], math.inf, math.inf, 0
    for _ in range(_MOST_ROUNDS):
        point, error, steps = newton.minimize(x, partial(problem.error, targets[0]))
        gap, value = problem.multiplier_gap(point), max(abs(point.value), LEAST_VALUE)
        milestone, waited = (gap, 0) if gap < milestone / 2 else (milestone, waited + 1)
        ended = newton.budget.is_spent or waited > _PATIENCE or not math.isfinite(gap + error)
        if gap <= (options.tol if ended else targets[0]) * value or options.out_of_time:
            yield problem.proximal(problem.y + problem.stiffness * point.x).gradient, point.loss.gradient
            targets.pop(0)
        if ended or not targets:
            return
        if error <= 1:
            growth = _GROWTH if gap > earlier / _GROWTH and steps <= _EASY_STEPS else 1
            problem = replace(
                problem, penalty=growth * problem.penalty, u=point.loss.gradient, y=point.penalty.gradient
            )
        else:
            problem = replace(problem, penalty=problem.penalty / _GROWTH)
        x, earlier, newton = point.x, gap, replace(newton, penalty=problem.envelope, loss=problem.loss)


@dataclass(frozen=True, eq=False)
class _Subproblem:
    """The multiplier u belongs to scores = design*x, and the multiplier y to x = z, where z has x's cost."""

    saddle: SaddleProblem
    simplices: Simplices | None
    column_norms: Array
    penalty: float
    u: Array
    y: Array

    @cached_property
    def _proximal_weights(self) -> Array:
        """The weights of u's proximal term. An entry whose conjugate is smooth and finite needs none."""
        cost = self.saddle.u_cost
        weights = (~cost.has_function | np.isin(cost.function, list(BARRIERS))) / self.penalty
        if self.simplices and self.simplices.cost.functions:
            weights[self.simplices.marginal.rows] = 0
        return np.asarray(weights)

    @cached_property
    def stiffness(self) -> Array:
        """The penalty on each entry of x - z, which is the same throughout a group."""
        stiffness = self.penalty * self.column_norms**2 + _STIFFNESS * self.saddle.x_cost.quadratic
        for span, block in self.saddle.x_blocks:
            assert isinstance(block, GroupBall | GroupNorm)
            means = block.groups.spread(group_means(block.groups, stiffness[span]), 0)
            stiffness[span] = np.where(means > 0, means, stiffness[span])
        return np.asarray(stiffness)

    @cached_property
    def loss(self) -> SmoothFunction:
        """The conjugate of u's cost plus the proximal term."""
        weights = self._proximal_weights
        cost = self.saddle.u_cost.plus(-weights * self.u, weights)
        function, constant = whole_conjugate(cost, self.saddle.u_blocks, self.simplices), weights * self.u @ self.u / 2

        def expand(scores: Array) -> Expansion:
            expansion = function(scores)
            return replace(expansion, value=expansion.value - float(constant))

        return expand

    @cached_property
    def proximal(self) -> SmoothFunction:
        """The function whose gradient at y + stiffness*x is the best z."""
        return whole_conjugate(self.saddle.x_cost.plus(quadratic=self.stiffness), self.saddle.x_blocks)

    def envelope(self, x: Array) -> Expansion:
        """Expand the least, over z, of its cost plus y'*(x - z) and the penalty."""
        saddle, y, stiffness = self.saddle, self.y, self.stiffness
        inner = self.proximal(y + stiffness * x)
        z = inner.gradient
        value = saddle.x_cost.value(z).sum() + sum(block.value(z[span]) for span, block in saddle.x_blocks)

        def hessian() -> Hessian:
            jacobian = inner.hessian()
            return Hessian(
                stiffness * np.maximum(1 - stiffness * jacobian.diagonal, 0),
                jacobian.product and (lambda step: stiffness * (step - jacobian @ (stiffness * step))),
            )

        return Expansion(float(value + (y + stiffness * (x - z) / 2) @ (x - z)), y + stiffness * (x - z), hessian)

    def multiplier_gap(self, point: Point) -> float:
        """Bound the part of the gap that is due to the two equations, which fail by their multipliers' change."""
        u, y, norms = point.loss.gradient, point.penalty.gradient, self.column_norms
        by_u = np.linalg.norm(self._proximal_weights * (u - self.u)) * np.linalg.norm(u)
        return float(by_u + np.linalg.norm((y - self.y) / self.stiffness * norms) * np.linalg.norm(y / norms))

    def error(self, tol: float, point: Point, gradient: Array) -> float:
        """Return the factor by which the gradient must shrink to be small beside the multipliers' gap, or `tol`."""
        residual = np.linalg.norm(gradient / self.column_norms)
        size = np.linalg.norm(point.x * self.column_norms) + residual / self.penalty
        gap, target = self.multiplier_gap(point), tol * max(abs(point.value), LEAST_VALUE)
        error = float(residual * size / (_INNER_SHARE * max(gap, target)))
        if gap <= target:
            # The check prices what is left of the gradient without regard to the columns' scales.
            error = max(error, infeasibility_cost(self.saddle.x_cost, point.x, gradient) / target)
        return error if math.isfinite(point.value) else math.inf


def _first_penalty(saddle: SaddleProblem, simplices: Simplices | None, column_norms: Array) -> float:
    """Return a share of a guess at the size of u, divided by one at the size of the scores."""
    x_size, x_slope = _scales(saddle.x_cost, saddle.x_blocks)
    u_size, u_slope = _scales(saddle.u_cost, saddle.u_blocks)
    u_size, column_norm = _typical(simplices.masses) if simplices else u_size, _typical(column_norms)
    row_norm = column_norm * math.sqrt(saddle.x_cost.size / saddle.u_cost.size)
    return _FIRST_PENALTY * (u_size or x_slope / column_norm or 1) / (u_slope or x_size * row_norm or 1)


def _typical(values: Array) -> float:
    """Return the root mean square of the finite, nonzero values, or 0 if there are none."""
    values = values[np.isfinite(values) & (values != 0)]
    return float(np.sqrt(np.mean(values**2))) if values.size else 0.0


def _scales(cost: SeparableCost, blocks: Blocks) -> tuple[float, float]:
    """Return the typical size of an entry that the bounds suggest, and the cost's typical slope. Either may be 0."""
    sizes, slopes = [cost.lower, cost.upper], [cost.linear, cost.l1_weight]
    for _, block in blocks:
        assert isinstance(block, GroupBall | GroupNorm)
        groups = block.groups
        entries = groups.labels.size / groups.count
        if isinstance(block, GroupBall):
            sizes.append(groups.spread(block.radii / entries ** (1 / groups.order), 0))
        else:
            slopes.append(groups.spread(block.weights / entries ** (1 / groups.dual.order), 0))
    return _typical(np.concatenate(sizes)), _typical(np.concatenate(slopes))
