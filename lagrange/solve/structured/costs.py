"""Separable convex functions, which are sums of one function for each entry of a vector."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lagrange.evaluation.operands import Array
from lagrange.solve.conic.program import Mask
from lagrange.solve.structured.scalar_functions import FORMULAS, Formula, Formulas, Function
from lagrange.solve.structured.uniform import compacted, expanded, scaled


@dataclass(frozen=True, eq=False)
class SeparableCost:
    """The function linear*v + quadratic*v^2/2 + l1_weight*|v| + weight*function(v), for v from lower to upper.

    Any of the arrays may hold one number, which stands for all `size` entries; a result is then as short as the arrays
    that it came from. An entry with a function has neither a quadratic nor an l1 term.
    """

    size: int
    lower: Array
    upper: Array
    linear: Array
    quadratic: Array
    l1_weight: Array
    function: NDArray[np.int8]
    """Each entry's `Function`."""
    weight: Array
    parameter: Array

    @staticmethod
    def zero(size: int) -> SeparableCost:
        zero, infinite = np.zeros(min(size, 1)), np.full(min(size, 1), np.inf)
        return SeparableCost(size, -infinite, infinite, zero, zero, zero, zero.astype(np.int8), zero, zero)

    @staticmethod
    def concatenate(costs: Sequence[SeparableCost]) -> SeparableCost:
        """Return the cost of the vectors one after another, with every array at its full length."""
        costs = [cost for cost in costs if cost.size] or [SeparableCost.zero(0)]
        size, arrays = sum(cost.size for cost in costs), []
        for parts in zip(*(cost.compacted.arrays for cost in costs), strict=True):
            if len(parts) == 1 or all(part.size == 1 and part[0] == parts[0][0] for part in parts):
                arrays.append(expanded(parts[0], size))
            else:
                arrays.append(np.concatenate([expanded(part, c.size) for part, c in zip(parts, costs, strict=True)]))
        return SeparableCost(size, *arrays)

    @property
    def arrays(self) -> tuple[NDArray[Any], ...]:
        quadratic_part = self.lower, self.upper, self.linear, self.quadratic, self.l1_weight
        return *quadratic_part, self.function, self.weight, self.parameter

    @cached_property
    def compacted(self) -> SeparableCost:
        """The same cost, with one number for each array that only repeats it."""
        return SeparableCost(self.size, *map(compacted, self.arrays))

    @cached_property
    def functions(self) -> frozenset[Function]:
        """The functions that some entry has."""
        codes = compacted(self.function)
        return frozenset(function for function in FORMULAS if (codes == function).any())

    @cached_property
    def has_function(self) -> Mask:
        return np.asarray(self.function != Function.NONE)

    @cached_property
    def has_l1(self) -> bool:
        return bool(compacted(self.l1_weight).any())

    @cached_property
    def is_bounded(self) -> bool:
        """Whether some entry has a bound."""
        return bool((compacted(self.lower) > -np.inf).any() or (compacted(self.upper) < np.inf).any())

    @cached_property
    def is_box_quadratic(self) -> bool:
        """Whether the cost is a quadratic between its bounds."""
        return not (self.functions or self.has_l1)

    @cached_property
    def free_quadratic(self) -> Mask:
        """Which entries are one quadratic on the whole line."""
        return np.asarray((self.lower == -np.inf) & (self.upper == np.inf) & (self.l1_weight == 0) & ~self.has_function)

    @cached_property
    def free_linear(self) -> Mask:
        """Which entries are unbounded and linear, as an intercept or the multiplier of an equation is."""
        return np.asarray(self.free_quadratic & (self.quadratic == 0))

    @cached_property
    def strictly_convex(self) -> Mask:
        """Which entries have one minimizer, whatever linear term is added. Their conjugates are smooth."""
        return np.asarray((self.quadratic > 0) | self.has_function | (self.lower == self.upper))

    @property
    def is_proper(self) -> bool:
        """Whether the cost is proper and convex, with only a linear term beside a function."""
        numbers = self.linear, self.quadratic, self.l1_weight, self.weight
        convex = (self.quadratic >= 0) & (self.l1_weight >= 0)
        nonempty = (self.lower <= self.upper) & (self.lower < np.inf) & (self.upper > -np.inf)
        alone = ~self.has_function | ((self.quadratic + self.l1_weight == 0) & (self.weight > 0))
        return all(np.isfinite(array).all() for array in numbers) and bool((convex & nonempty & alone).all())

    def take(self, which: Any) -> SeparableCost:
        arrays = [expanded(part, self.size)[which] for part in self.arrays]
        return SeparableCost(arrays[0].size, *arrays)

    def plus(self, linear: Any = 0.0, quadratic: Any = 0.0, l1_weight: Any = 0.0) -> SeparableCost:
        return replace(
            self,
            linear=_sum(self.linear, linear),
            quadratic=_sum(self.quadratic, quadratic),
            l1_weight=_sum(self.l1_weight, l1_weight),
        )

    def with_function(self, function: Function, weight: Array, parameter: Any = 0.0) -> SeparableCost:
        """Return the cost with this function in each entry that has a weight. The bounds must hold its domain."""
        codes = np.where(weight != 0, function, Function.NONE).astype(np.int8)
        return replace(self, function=codes, weight=weight, parameter=np.atleast_1d(np.asarray(parameter, float)))

    def restricted(self, lower: Any, upper: Any) -> SeparableCost:
        return replace(self, lower=np.maximum(self.lower, lower), upper=np.minimum(self.upper, upper))

    def with_fixed(self, which: Mask, at: Any) -> SeparableCost:
        """Return the cost with these entries fixed at these values."""
        if not which.any():
            return self
        return replace(self, lower=np.where(which, at, self.lower), upper=np.where(which, at, self.upper))

    def restricted_affine(self, slope: Array, offset: Any, lower: Any, upper: Any) -> SeparableCost:
        """Return the cost restricted to lower <= slope*v + offset <= upper. No slope may be 0."""
        ends = [end / slope if np.isinf(end).all() else (end - offset) / slope for end in (lower, upper)]
        if (slope > 0).all() or (slope < 0).all():
            return self.restricted(*(ends if (slope > 0).all() else ends[::-1]))
        return self.restricted(np.where(slope > 0, ends[0], ends[1]), np.where(slope > 0, ends[1], ends[0]))

    def clip(self, v: Array) -> Array:
        """Return the nearest point within the bounds, which is v itself if there are none."""
        return np.clip(v, compacted(self.lower), compacted(self.upper)) if self.is_bounded else v

    def value(self, v: Array) -> Array:
        cost = self.compacted
        value = v * (cost.linear + cost.quadratic / 2 * v if cost.quadratic.any() else cost.linear)
        if self.has_l1:
            value += cost.l1_weight * np.abs(v)
        if self.functions:
            value += scaled(cost.weight, self._apply(lambda formulas: formulas.value, v))
        return np.asarray(value)

    def gradient(self, v: Array) -> Array:
        """Return the gradient of the smooth part, which leaves out the l1 term and the bounds."""
        cost = self.compacted
        result = cost.linear + cost.quadratic * v
        if self.functions:
            result = result + scaled(cost.weight, self._apply(lambda formulas: formulas.gradient, v))
        return result

    def curvature(self, v: Array) -> Array:
        if not self.functions:
            return self.quadratic
        return np.asarray(self.quadratic + scaled(self.weight, self._apply(lambda formulas: formulas.curvature, v)))

    def _apply(self, chosen: Callable[[Formulas], Formula], v: Array) -> Array:
        """Return a formula of each entry's function, and 0 for an entry that has none."""
        cost, result = self.compacted, np.zeros(1)
        for function in self.functions:
            values, there = chosen(FORMULAS[function])(v, cost.parameter), cost.function == function
            result = values if there.all() else np.where(there, values, result)
        return result

    def subdifferential(self, v: Array) -> tuple[Array, Array]:
        """Return the ends of the subdifferential of the l1 term and the bounds. They are equal where it is smooth."""
        below = np.where(v <= self.lower, -np.inf, np.where(v > 0, self.l1_weight, -self.l1_weight))
        above = np.where(v >= self.upper, np.inf, np.where(v < 0, -self.l1_weight, self.l1_weight))
        return below, above

    def conjugate_argmax(self, y: Array) -> Array:
        """Return the v that maximizes y*v - cost(v), or, where none does, the feasible point nearest to 0."""
        cost = self.compacted
        net = y - cost.linear
        if self.functions:
            stationary = self._apply(lambda formulas: formulas.inverse_gradient, scaled(1 / cost.weight, net))
            if cost.has_function.all():
                return self.clip(stationary)
        shrunk = net - np.clip(net, -cost.l1_weight, cost.l1_weight) if self.has_l1 else net
        v = self.clip(shrunk / cost.quadratic)
        if not cost.quadratic.all():
            v = np.where(np.isfinite(v), v, self.clip(np.zeros(1)))
        return self.clip(np.where(cost.has_function, stationary, v)) if self.functions else v

    def conjugate(self, y: Array) -> Array:
        """Return the Fenchel conjugate, entry by entry, for y within `conjugate_domain`."""
        v = self.conjugate_argmax(y)
        return y * v - self.value(v)

    @cached_property
    def conjugate_domain(self) -> tuple[Array, Array]:
        """The least and the greatest y at which the conjugate is finite."""
        linear_ends = (self.quadratic == 0) & ~self.has_function
        exponential = self.function == Function.EXPONENTIAL
        flat_below = linear_ends | (exponential & (self.parameter > 0)) | (self.function == Function.UPPER_BARRIER)
        flat_above = linear_ends | (exponential & (self.parameter < 0)) | (self.function == Function.LOWER_BARRIER)
        return (
            _where(flat_below & (self.lower == -np.inf), lambda: self.linear - self.l1_weight, -np.inf),
            _where(flat_above & (self.upper == np.inf), lambda: self.linear + self.l1_weight, np.inf),
        )


def _sum(array: Array, addend: Any) -> Array:
    return array if np.size(addend) == 1 and not np.any(addend) else np.asarray(array + addend)


def _where(mask: Mask, values: Callable[[], Array], otherwise: float) -> Array:
    return np.where(mask, values(), otherwise) if mask.any() else np.full(mask.size, otherwise)
