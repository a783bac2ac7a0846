"""Projected Newton steps on the support, which do what coordinate descent is slow at where columns are correlated."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.conic.program import Mask
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.coordinate.hessian import Hessian
from lagrange.solve.structured.coordinate.penalty import Penalty
from lagrange.solve.structured.dense.newton_system import factored

_SHIFT = 1e-11
"""This share of the diagonal is added to it, since the support may have more entries than the Hessian's rank."""
_OVERSHOOT = 1e-12
"""A step passes its breakpoint by this fraction, so that rounding cannot leave the entry just short of its bound."""
_HALVINGS = 6
_SEARCH_PRODUCTS = 3
"""A line search takes about this many products with the Hessian."""


class SupportNewton:
    """The problem is to minimize penalty(x) + slope'*(x - start) + (x - start)'*hessian*(x - start)/2.

    The penalty is smooth at the start. No entry crosses a kink, and one that reaches a kink or a bound stays there.
    """

    def __init__(self, penalty: Penalty, hessian: Hessian, slope: Array, start: Array, options: SolveOptions) -> None:
        cost, kinked = penalty.cost, penalty.cost.l1_weight > 0
        piece = cost.restricted(np.where(kinked & (start > 0), 0, -np.inf), np.where(kinked & (start < 0), 0, np.inf))
        smooth = replace(piece.plus(cost.l1_weight * np.sign(start)), l1_weight=np.zeros(start.size))
        self.penalty, self.slope, self.x, self.options = replace(penalty, cost=smooth), slope, start, options
        self.hessian: Hessian | Array = hessian
        self.diagonal = hessian.diagonal

    def factor(self, rounds: int) -> int:
        """Take exact steps until one is not cut short, and return their number."""
        assert isinstance(self.hessian, Hessian)
        self.hessian, taken = self.hessian.to_array(), 1
        while self._search(self._exact_step(self.hessian)) and taken < rounds and not self.options.out_of_time:
            taken += 1
        return taken

    def iterate(self, products: int, target: float) -> int:
        """Take inexact steps until the residual is within the target. Return the products with the Hessian."""
        taken = 0
        while taken < products and not self.options.out_of_time:
            step, spent = self._inexact_step(products - taken, target)
            taken += spent + _SEARCH_PRODUCTS
            if not self._search(step):
                break
        return taken

    def _linearized(self) -> tuple[Mask, Array, Array, Array]:
        """Return the free entries, the gradient, and d and v for the penalty's Hessian, diag(d) - v*v' by group."""
        penalty, x = self.penalty, self.x
        free, curvature = penalty.support(x), penalty.group_curvature(x)
        gradient = (self.slope + penalty.cost.gradient(x) + curvature * x) * free
        radial = np.where(curvature > 0, np.sqrt(curvature) * x / penalty.groups.spread(penalty.groups.norms(x), 1), 0)
        return free, gradient, curvature + penalty.cost.quadratic + _SHIFT * self.diagonal, radial

    def _exact_step(self, hessian: Array) -> Array:
        free, gradient, diagonal, radial = self._linearized()
        matrix, step = hessian.copy() if free.all() else hessian[free][:, free], np.zeros(free.size)
        matrix[np.diag_indices_from(matrix)] += diagonal[free]
        if self.penalty.groups.count:
            labels = self.penalty.groups.labels[free]
            matrix -= np.outer(radial[free], radial[free]) * (labels[:, None] == labels)
        step[free] = factored(matrix, np.zeros((0, 0)))(-gradient[free])
        return step

    def _inexact_step(self, products: int, target: float) -> tuple[Array, int]:
        """Run conjugate gradients, preconditioned by the diagonal. Return the step and the number of products."""
        free, gradient, diagonal, radial = self._linearized()
        groups, cost = self.penalty.groups, self.penalty.cost
        inverse = np.where(free & (self.diagonal + diagonal > 0), 1 / (self.diagonal + diagonal), 0)
        step, residual = np.zeros(free.size), -gradient
        direction = inverse * residual
        size = first_size = residual @ direction
        for spent in range(products):
            # Once the step leaves the support's bounds, more accuracy would be lost in the projection.
            outside = self.x + step - cost.clip(self.x + step)
            lost = outside @ (self.diagonal * outside)
            if size <= target or lost > max(100 * size, first_size / 100) or self.options.out_of_time:
                return step, spent
            product = self.hessian @ direction + diagonal * direction
            if groups.count:
                product -= radial * np.bincount(groups.labels, radial * direction)[groups.labels]
            if not (curvature := direction @ product) > 0:
                return step, spent
            step += size / curvature * direction
            residual -= size / curvature * product
            size, before = residual @ (inverse * residual), size
            direction = inverse * residual + size / before * direction
        return step, products

    def _search(self, step: Array) -> bool:
        """Backtrack along the projected step until the objective falls. Return whether another step is worth taking."""
        cost, groups, x = self.penalty.cost, self.penalty.groups, self.x
        limits = (np.where(step > 0, cost.upper, cost.lower) - x) / step
        # A group is set to 0 when the step has used up its length along itself.
        inward, norms = -np.bincount(groups.labels, x * step, groups.count + 1)[:-1], groups.norms(x)
        vanishing = groups.spread(np.where(inward > 0, norms**2 / inward, np.inf), np.inf)
        breakpoints = np.unique(np.concatenate([limits[(step != 0) & (limits < 1)], vanishing[vanishing < 1]]))
        ranks = np.unique(breakpoints.size >> np.arange(1, breakpoints.size.bit_length() + 1))[::-1]
        lengths = np.append(1, breakpoints[ranks] * (1 + _OVERSHOOT))
        if groups.count:
            lengths = np.append(lengths, lengths[-1] / 2 ** np.arange(1, _HALVINGS))
        for length in lengths:
            moved = np.where(length < vanishing, cost.clip(x + length * step), 0)
            change, middle = moved - x, (moved + x) / 2
            product = self.hessian @ change
            # The difference of two values would be lost in rounding long before the gradient is.
            rise = change @ (self.slope + product / 2 + cost.gradient(middle))
            if groups.count:
                sums = norms + groups.norms(moved)
                rise += (change * middle) @ groups.spread(np.where(sums > 0, 2 * self.penalty.weights / sums, 0), 0)
            if rise < 0:
                self.x, self.slope = moved, self.slope + product
                return bool(breakpoints.size or length < 1)
        return False
