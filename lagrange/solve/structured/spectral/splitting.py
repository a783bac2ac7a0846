"""A saddle problem as the sum of two functions of one matrix: an entrywise cost, and a spectral cost's conjugate."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.structured.block_costs import (
    GroupNorm,
    NegativeLogDet,
    SemidefiniteCone,
    SpectralBall,
    SpectralCost,
)
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.uniform import compacted, is_constant

_GREATEST_CHANGE, _LEAST_CURVATURE_SHARE = 1e3, 0.3
_INFLATION_POWER = 0.75
"""Beside an l1 term, a log determinant's metric is divided by this power of the mean variance inflation factor."""


@dataclass(frozen=True, eq=False)
class Neighbour:
    """An array of u that multiplies the matrix x entry by entry."""

    span: slice
    cost: SeparableCost
    coefficients: Array


@dataclass(frozen=True, eq=False)
class Splitting:
    """A metric is a positive weight for each entry, or one for all. It stands for the inverse of a proximal step."""

    saddle: SaddleProblem
    spectral_cost: SpectralCost
    spectral: Neighbour
    loss: Neighbour | None
    """A separable array that presolve could not eliminate, as that of abs(X - M). Its conjugate adds to x's cost."""
    groups: GroupNorm | None

    @staticmethod
    def of(saddle: SaddleProblem) -> Splitting | None:
        """Return the splitting in which x is the matrix, if there is one."""
        x_cost, blocks = saddle.x_cost, {span.start: block for span, block in saddle.u_blocks}
        if not blocks or saddle.form or x_cost.functions or saddle.u_cost.functions:
            return None
        spectral: list[tuple[SpectralCost, Neighbour]] = []
        losses = []
        for span, _, scaled in saddle.design.blocks:
            if scaled.matrix is not None or scaled.left.size != x_cost.size:
                return None
            neighbour = Neighbour(span, saddle.u_cost.take(span).compacted, scaled.entries)
            if (block := blocks.get(span.start)) is None:
                losses.append(neighbour)
            elif isinstance(block, SpectralCost) and neighbour.cost.free_linear.all() and is_constant(scaled.entries):
                spectral.append((block, neighbour))
            else:
                return None
        # A log determinant keeps its argument inside the cone, whose multiplier is then 0.
        if any(isinstance(block, NegativeLogDet) for block, _ in spectral):
            spectral = [pair for pair in spectral if not isinstance(pair[0], SemidefiniteCone)]
        groups = [block for _, block in saddle.x_blocks if isinstance(block, GroupNorm)]
        if len(spectral) != 1 or len(groups) < len(saddle.x_blocks) or len(losses) + len(groups) > 1:
            return None
        if (losses and not x_cost.free_quadratic.all()) or (groups and x_cost.is_bounded):
            return None
        if not spectral[0][1].coefficients[0] or (groups and not is_constant(x_cost.quadratic)):
            return None
        return Splitting(saddle, *spectral[0], losses[0] if losses else None, groups[0] if groups else None)

    @property
    def is_linear(self) -> bool:
        """Whether the problem is a semidefinite program with no curvature."""
        curved = compacted(self.saddle.x_cost.quadratic).any() or (self.loss and self.loss.cost.quadratic.any())
        return isinstance(self.spectral_cost, SemidefiniteCone) and not curved

    def entrywise_prox(self, v: Array, metric: Array) -> tuple[Array, Array | None]:
        """Return the proximal point of the entrywise cost, and the value of `loss` there."""
        cost = self.saddle.x_cost.compacted.plus(quadratic=metric)
        x = cost.conjugate_argmax(metric * v)
        if self.groups:
            return self.groups.prox(x, 1 / cost.quadratic[0]), None
        if self.loss is None:
            return x, None
        gain = self.loss.coefficients / cost.quadratic
        z = self.loss.cost.plus(quadratic=gain * self.loss.coefficients).conjugate_argmax(self.loss.coefficients * x)
        return x - gain * z, z

    def spectral_prox(self, v: Array, metric: Array) -> Array:
        """Return the proximal point of the spectral cost's conjugate, by Moreau's identity."""
        coefficient, root = self.spectral.coefficients[0], np.sqrt(metric)
        if not isinstance(self.spectral_cost, SpectralBall):
            matrix = v.reshape(self.spectral_cost.order, -1)
            v = (matrix + matrix.T).ravel() / 2
        scaled = root * (v - self.shift) / coefficient
        if metric.size == 1:
            multiplier = self.spectral_cost.prox(root * scaled, metric[0] / coefficient**2)
            return np.asarray(v - coefficient / metric * multiplier)
        # The metric is a congruence, which changes a log determinant only by a constant.
        return np.asarray(v - coefficient / root * self.spectral_cost.prox(scaled, coefficient**-2))

    @property
    def shift(self) -> Array:
        """The x at which the argument of the spectral cost's conjugate is 0."""
        return np.asarray(self.spectral.cost.linear / self.spectral.coefficients[0])

    def interior_optimum(self) -> Iterate | None:
        """Return the entrywise cost's minimizer with a multiplier of 0, if it is already in the cone."""
        cost, block = self.saddle.x_cost, self.spectral_cost
        if not isinstance(block, SemidefiniteCone) or self.loss or self.groups or not cost.strictly_convex.all():
            return None
        x = cost.conjugate_argmax(np.zeros(cost.size))
        argument = (self.spectral.coefficients * (self.shift - x)).reshape(block.order, block.order)
        if not np.allclose(argument, argument.T, atol=0) or np.linalg.eigvalsh(argument)[0] < 0:
            return None
        return x, np.zeros(self.saddle.u_cost.size)

    def first_metric(self) -> Array:
        """Return a metric in the data's units. A log determinant's slope is near the inverse of its argument."""
        cost, block = self.saddle.x_cost, self.spectral_cost
        if not isinstance(block, NegativeLogDet):
            return np.array([compacted(cost.quadratic).mean() or 1.0])
        sizes = np.abs(cost.clip(np.zeros(cost.size)) - self.shift)
        if self.loss:
            sizes += np.nan_to_num(np.abs(self.loss.cost.linear / self.loss.coefficients), posinf=0)
        slopes, sizes = (array[:: block.order + 1] for array in (np.abs(cost.linear) + cost.l1_weight, sizes))
        roots = np.where(slopes > 0, slopes / block.weight, np.where(sizes > 0, 1 / sizes, 1)) * np.sqrt(block.weight)
        return np.array([np.median(roots) ** 2]) if self.groups else np.outer(roots, roots).ravel()

    def balanced_metric(self, x: Array, slope: Array, metric: Array) -> Array:
        """Return a metric, near the last, in which a point of the spectral function and its slope have one size."""
        x = x - self.shift
        if isinstance(self.spectral_cost, SemidefiniteCone):
            # The slope is 0 inside the cone, where only the cost's curvature gives a scale.
            least = _LEAST_CURVATURE_SHARE * compacted(self.saddle.x_cost.quadratic).mean()
            return _limited(np.linalg.norm(slope) / np.linalg.norm(x), metric).clip(least)
        if isinstance(self.spectral_cost, SpectralBall) or self.groups:
            return _limited(np.linalg.norm(slope) / np.linalg.norm(x), metric)
        diagonal = slice(None, None, self.spectral_cost.order + 1)
        ratios = np.abs(slope[diagonal] / x[diagonal])
        if isinstance(self.spectral_cost, NegativeLogDet) and self.saddle.x_cost.has_l1:
            inflation = np.abs(slope[diagonal] * x[diagonal]).mean() / self.spectral_cost.weight
            ratios /= max(inflation, 1) ** _INFLATION_POWER
        ratios = np.sqrt(_limited(ratios, metric[diagonal]))
        return np.outer(ratios, ratios).ravel()

    def iterate(self, x: Array, slope: Array, loss: Array | None, spectral_x: Array) -> Iterate:
        """Return both sides' points, from a point of the entrywise cost and its slope there."""
        cost, u = self.saddle.x_cost, np.zeros(self.saddle.u_cost.size)
        u[self.spectral.span] = -slope / self.spectral.coefficients[0]
        if self.loss and loss is not None:
            u[self.loss.span] = loss
        if not isinstance(self.spectral_cost, SpectralBall):
            return _symmetric(x, cost, self.spectral_cost.order), u
        # Only the spectral side's point has exactly a low rank.
        return x if cost.has_l1 or cost.is_bounded or self.groups else spectral_x, u


def _limited(weights: Any, last: Array) -> Array:
    """Return the weights within a factor of the last ones. Far from balance, a point or a slope may round to 0."""
    return np.where(np.isnan(weights), last, np.clip(weights, last / _GREATEST_CHANGE, last * _GREATEST_CHANGE))


def _symmetric(x: Array, cost: SeparableCost, order: int) -> Array:
    """Return a nearby symmetric matrix. An entry at a kink or a bound of its cost prevails over its mirror image."""
    matrix = x.reshape(order, order)
    exact = ((x == 0) | (x == cost.lower) | (x == cost.upper)).reshape(order, order)
    merged = np.where(exact, matrix, np.where(exact.T, matrix.T, (matrix + matrix.T) / 2))
    return np.asarray(np.triu(merged) + np.triu(merged, 1).T).ravel()
