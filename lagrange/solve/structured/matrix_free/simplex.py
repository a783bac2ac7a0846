"""Equations that fix the sum of each slice of u. Eliminating their multipliers leaves a softmax or a maximum."""

from __future__ import annotations

import string
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.kronecker import Slicing
from lagrange.solve.structured.matrix_free.marginals import Marginal
from lagrange.solve.structured.matrix_free.smooth_functions import Expansion, Hessian, SmoothFunction
from lagrange.solve.structured.saddle import BlockMatrix, SaddleProblem
from lagrange.solve.structured.scalar_functions import Function
from lagrange.solve.structured.uniform import expanded


@dataclass(frozen=True, eq=False)
class Simplices:
    """Each slice of u[marginal.rows] is nonnegative and sums to its mass."""

    marginal: Marginal
    masses: Array
    cost: SeparableCost
    """The cost of these entries. It is an entropy or a quadratic, with one weight throughout each slice."""

    @staticmethod
    def of(saddle: SaddleProblem) -> Simplices | None:
        """Return the most numerous simplices whose multipliers appear nowhere else, if there are any."""
        blocks, found = saddle.design.blocks, []
        for rows, columns, block in blocks:
            alone = sum(other == columns for _, other, _ in blocks) == 1 and len(blocks) > 1
            joined = any(span == columns for span, _ in saddle.x_blocks) or any(
                span == rows for span, _ in saddle.u_blocks
            )
            if alone and not joined and (marginal := Marginal.of(rows, columns, block)):
                multipliers = saddle.x_cost.take(columns).compacted
                masses = -multipliers.linear / marginal.coefficients
                if multipliers.free_linear.all() and (masses >= 0).all():
                    found.append(Simplices(marginal, masses, saddle.u_cost.take(rows).compacted))
        return max((item for item in found if item._has_closed_form), key=lambda item: item.masses.size, default=None)

    @cached_property
    def _slicing(self) -> Slicing:
        return Slicing(self.marginal.shape, self.marginal.kept_axes)

    def _by_slice(self, vector: Array) -> Array:
        """Return a copy with a column for each slice, since sums down columns are quicker than along short rows."""
        return np.array(self._slicing.sliced(expanded(vector, self.cost.size)).T, order="C")

    @property
    def _has_closed_form(self) -> bool:
        cost, present = self.cost, self.cost.upper > 0
        if cost.lower.any() or cost.has_l1 or (present & (cost.upper < np.inf)).any():
            return False
        if cost.functions and (present & (cost.function != Function.ENTROPY)).any():
            return False
        weights = self._by_slice(np.where(present, cost.weight + cost.quadratic, np.nan))
        least, most = np.fmin.reduce(weights), np.fmax.reduce(weights)
        return bool(np.where(np.isnan(most), self.masses == 0, (least == most) & (self.masses > 0)).all())

    @cached_property
    def _weights(self) -> Array:
        weights = self._by_slice(np.where(self.cost.upper > 0, self.cost.weight + self.cost.quadratic, 0)).max(0)
        return np.where(self.masses > 0, weights, 1)

    @cached_property
    def _offsets(self) -> Array:
        return np.where(self.cost.upper > 0, self.cost.linear, np.inf)

    def _solved(self, scores: Array) -> tuple[Array, Array, float]:
        """Return the best u by slice, the level that the multipliers take from the scores, and the conjugate."""
        net, masses, weights = self._by_slice(scores - self._offsets), self.masses, self._weights
        highest = np.where(masses > 0, net.max(0), 0)
        net -= highest
        net /= weights
        if self.cost.functions:
            u = np.exp(net, out=net)
            ratios = np.where(masses > 0, masses / u.sum(0), 1)
            levels = highest - weights * (np.log(ratios) + 1)
            return u * ratios, levels, float(masses @ (levels + weights))
        totals = np.cumsum(np.sort(net, axis=0)[::-1], axis=0)
        thresholds = np.where(masses > 0, ((totals - masses) / np.arange(1, len(net) + 1)[:, None]).max(0), 0)
        u, levels = np.maximum(net - thresholds, 0), highest + weights * thresholds
        return u, levels, float(masses @ levels + weights @ np.square(u).sum(0) / 2)

    def conjugate(self, scores: Array) -> Expansion:
        """Expand the conjugate of the cost on the simplices. The cost must be strictly convex."""
        u, _, value = self._solved(scores)
        shape, kept = self.marginal.shape, self.marginal.kept_axes
        letters = string.ascii_lowercase[: len(shape)]
        inner_products = f"{letters},{letters}->{''.join(letters[axis] for axis in kept)}"
        summed = tuple(axis for axis in range(len(shape)) if axis not in kept)

        def hessian() -> Hessian:
            slopes = (u if self.cost.functions else u > 0) / self._weights
            shares = np.nan_to_num(slopes / slopes.sum(0))
            slopes, shares = (self._slicing.flattened(array.T).reshape(shape) for array in (slopes, shares))

            def product(step: Array) -> Array:
                step = step.reshape(shape)
                centred = step - np.expand_dims(np.einsum(inner_products, shares, step), summed)
                return np.asarray(np.multiply(centred, slopes, out=centred).reshape(-1))

            return Hessian((slopes * (1 - shares)).ravel(), product, Slicing(shape, summed))

        return Expansion(value, self._slicing.flattened(u.T), hessian)

    def with_cost(self, cost: SeparableCost) -> SmoothFunction:
        """Return the conjugate on the simplices, for this cost of the whole of u."""
        return replace(self, cost=cost.take(self.marginal.rows).compacted).conjugate

    def eliminated(self, saddle: SaddleProblem) -> SaddleProblem:
        """Return the problem without the multipliers."""
        gone = self.marginal.columns

        def shifted(span: slice) -> slice:
            shift = self.masses.size if span.start >= gone.stop else 0
            return slice(span.start - shift, span.stop - shift)

        cost = saddle.x_cost.take(np.delete(np.arange(saddle.x_cost.size), gone))
        blocks = tuple((rows, shifted(span), block) for rows, span, block in saddle.design.blocks if span != gone)
        design = BlockMatrix((saddle.u_cost.size, cost.size), blocks)
        x_blocks = tuple((shifted(span), block) for span, block in saddle.x_blocks)
        return replace(saddle, x_cost=cost, design=design, x_blocks=x_blocks)

    def restored(self, x: Array, scores: Array) -> Array:
        """Return x with the best multipliers put back."""
        scores = scores[self.marginal.rows]
        if self.cost.strictly_convex.all():
            levels = self._solved(scores)[1]
        else:
            levels = np.where(self.masses > 0, self._by_slice(scores - self._offsets).max(0), 0)
        return np.insert(x, self.marginal.columns.start, -levels / self.marginal.coefficients)
