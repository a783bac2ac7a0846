"""The cost of the side whose coordinates are updated: a separable cost, plus the Euclidean norms of groups."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.conic.program import Mask
from lagrange.solve.structured.block_costs import GroupNorm, Groups
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.saddle import Blocks
from lagrange.solve.structured.uniform import expanded


def is_penalty(cost: SeparableCost, blocks: Blocks) -> bool:
    """Return whether the proximal map is a soft threshold, a clip and then a shrinkage of each group."""
    return not cost.functions and all(
        isinstance(block, GroupNorm)
        and block.groups.order == 2
        and all(np.isin(expanded(end, cost.size)[span], (0, -np.inf, np.inf)).all() for end in (cost.lower, cost.upper))
        for span, block in blocks
    )


@dataclass(frozen=True)
class Optimality:
    """How far each entry is from being optimal."""

    violation: Array
    """The size of the least subgradient."""
    priority: Array
    """This is the same throughout a group. It is infinite on the support, and negative where there is slack."""


@dataclass(frozen=True, eq=False)
class Penalty:
    cost: SeparableCost
    groups: Groups
    weights: Array
    """Each group's weight, which is positive."""

    @staticmethod
    def of(cost: SeparableCost, blocks: Blocks) -> Penalty:
        labels, weights = np.full(cost.size, -1), np.zeros(0)
        for span, block in blocks:
            assert isinstance(block, GroupNorm)
            weighted = block.groups.spread(block.weights, 0) > 0
            labels[span] = np.where(weighted, block.groups.labels + weights.size, -1)
            weights = np.append(weights, np.broadcast_to(block.weights, block.groups.count))
        return Penalty._renumbered(cost, np.where(labels < 0, weights.size, labels), weights)

    @staticmethod
    def _renumbered(cost: SeparableCost, labels: Positions, weights: Array) -> Penalty:
        """Return the penalty without the groups that have no entries."""
        used = np.bincount(labels, minlength=weights.size + 1)[:-1] > 0
        numbers = np.append(0, np.cumsum(used))
        return Penalty(cost, Groups(numbers[labels], int(numbers[-1]), 2), weights[used])

    def take(self, which: Positions) -> Penalty:
        return Penalty._renumbered(self.cost.take(which), self.groups.labels[which], self.weights)

    @property
    def grouped(self) -> Mask:
        return self.groups.labels < self.groups.count

    def value(self, x: Array) -> float:
        return float(self.cost.value(x).sum() + (self.weights @ self.groups.norms(x) if self.groups.count else 0))

    def group_curvature(self, x: Array) -> Array:
        """Return the weight over the norm of each entry's group, or 0 if it has none or that is 0."""
        norms = self.groups.norms(x)
        return self.groups.spread(np.divide(self.weights, norms, out=np.zeros(norms.size), where=norms > 0), 0)

    def support(self, x: Array) -> Mask:
        """Return the entries in which the penalty is smooth at x."""
        below, above = self.cost.subdifferential(x)
        return np.asarray((below == above) & (self.groups.spread(self.groups.norms(x), 1) > 0))

    def optimality(self, x: Array, slope: Array) -> Optimality:
        """Measure the optimality of x, where the rest of the objective has this slope."""
        below, above = self.cost.subdifferential(x)
        slope = slope + self.cost.gradient(x)
        if self.groups.count:
            slope += self.group_curvature(x) * x
        excess = np.maximum(-slope - above, slope + below)
        violation, priority = np.maximum(excess, 0), np.where(below == above, np.inf, excess)
        if self.groups.count:
            nonzero, norms = self.groups.norms(x) > 0, self.groups.norms(violation)
            violation *= self.groups.spread(np.where(nonzero, 1, 1 - self.weights / np.maximum(norms, self.weights)), 1)
            of_groups = self.groups.spread(np.where(nonzero, np.inf, norms - self.weights), 0)
            priority = np.where(self.grouped, of_groups, priority)
        return Optimality(violation, priority)

    def dual_rescaling(self, slope: Array) -> float:
        """Return the factor that brings minus the slope into the conjugate's domain, where that surrounds 0."""
        least, most = self.cost.conjugate_domain
        if (least > 0).any() or (most < 0).any():
            return 1.0
        nearest = np.clip(-slope, least, most)
        excess = np.abs(slope + nearest)
        ratios = (excess / np.abs(nearest))[(nearest != 0) & ~self.grouped]
        return float(1 / max(1 + ratios.max(initial=0), (self.groups.norms(excess) / self.weights).max(initial=0)))
