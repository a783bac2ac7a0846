"""What a leaf of the graph adds to its one neighbour's cost when it is eliminated: its conjugate."""

from __future__ import annotations

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.structured.block_costs import BlockCost, GroupBall, GroupNorm
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.scalar_functions import Function
from lagrange.solve.structured.uniform import expanded


def with_conjugate(cost: SeparableCost, leaf: SeparableCost, coefficient: Array) -> SeparableCost | None:
    """Return cost(v) plus the leaf's conjugate at -coefficient*v, if that is again a `SeparableCost`."""
    if leaf.is_box_quadratic:
        total = _with_quadratic_conjugate(cost, leaf, coefficient)
    else:
        total = None if cost.functions else _with_function_conjugate(cost, leaf, coefficient)
    return total if total and (not total.functions or total.is_proper) else None


def _with_quadratic_conjugate(cost: SeparableCost, leaf: SeparableCost, coefficient: Array) -> SeparableCost | None:
    if leaf.free_quadratic.all() and (leaf.quadratic > 0).all():
        gain = coefficient / leaf.quadratic
        return cost.plus(gain * leaf.linear, gain * coefficient)
    has_lower, has_upper, fixed = leaf.lower > -np.inf, leaf.upper < np.inf, leaf.lower == leaf.upper
    curved = (leaf.quadratic > 0) & ~fixed
    boxed, unboxed = ~curved & has_lower & has_upper, ~curved & ~(has_lower & has_upper)
    maximizers = [(-coefficient * end - leaf.linear) / leaf.quadratic for end in (cost.lower, cost.upper)]
    clipped = (np.minimum(*maximizers) < leaf.lower) | (np.maximum(*maximizers) > leaf.upper)
    # An entry with no coefficient, as a mask leaves, restricts nothing unless its cost is unbounded.
    falls = (~has_lower & (leaf.linear > 0)) | (~has_upper & (leaf.linear < 0))
    if ((curved & clipped) | (boxed & ~fixed & (leaf.linear != 0)) | (unboxed & falls & (coefficient == 0))).any():
        return None
    gain = np.where(curved, coefficient / leaf.quadratic, 0)
    end = np.where(has_lower, leaf.lower, np.where(has_upper, leaf.upper, 0))
    half = np.where(boxed, (leaf.upper - leaf.lower) / 2, 0)
    cost = cost.plus(
        gain * leaf.linear - np.where(curved, 0, coefficient * (end + half)),
        gain * coefficient,
        np.abs(coefficient) * half,
    )
    unboxed = unboxed & (coefficient != 0)
    if not unboxed.any():
        return cost
    least, most = np.where(unboxed & ~has_lower, 0, -np.inf), np.where(unboxed & ~has_upper, 0, np.inf)
    return cost.restricted_affine(np.where(unboxed, -coefficient, 1), -leaf.linear, least, most)


def _with_function_conjugate(cost: SeparableCost, leaf: SeparableCost, coefficient: Array) -> SeparableCost | None:
    """Add the conjugate of an exponential, an entropy, a barrier or a power that has no bound but its domain's."""
    if len(leaf.functions) != 1 or not coefficient.all():
        return None
    (function,), weight, parameter = leaf.functions, leaf.weight, leaf.parameter
    if not leaf.has_function.all():
        # An exponential with a weight of 0, as a zero in the reference of a divergence gives, fixes v at 0.
        absent = ~leaf.has_function
        if (
            function is not Function.EXPONENTIAL
            or (absent & ~(leaf.free_linear & (cost.lower <= 0) & (cost.upper >= 0))).any()
        ):
            return None
        whole = _with_function_conjugate(
            cost, leaf.with_function(function, np.where(absent, 1, weight), parameter), coefficient
        )
        return whole and whole.with_fixed(absent, 0)
    on_half_line = (leaf.lower == 0).all() and (leaf.upper == np.inf).all()
    if function is Function.ENTROPY and on_half_line:
        return cost.with_function(
            Function.EXPONENTIAL, weight * np.exp(-leaf.linear / weight - 1), -coefficient / weight
        )
    if function is Function.LOWER_BARRIER and on_half_line and not parameter.any() and (coefficient > 0).all():
        pole = -leaf.linear / coefficient
        return cost.restricted(pole, np.inf).with_function(function, weight, pole)
    if leaf.is_bounded or leaf.linear.any():
        return None
    if function is Function.EXPONENTIAL and ((rate := -coefficient / parameter) > 0).all():
        entropy = cost.restricted(0, np.inf).with_function(Function.ENTROPY, rate)
        return entropy.plus(rate * (np.log(rate / weight) - 1))
    if function is Function.POWER:
        power = parameter / (parameter - 1)
        return cost.with_function(function, np.abs(coefficient) ** power * weight ** (1 - power), power)
    return None


def block_conjugate(block: BlockCost, coefficient: Array) -> BlockCost | None:
    """Return the conjugate of group norms or balls at -coefficient*v, if each group's coefficients have one size."""
    if not isinstance(block, GroupBall | GroupNorm):
        return None
    groups, sizes = block.groups, np.zeros(block.groups.count + 1)
    sizes[groups.labels] = magnitudes = expanded(np.abs(coefficient), groups.labels.size)
    # An entry in no group would be free, and its conjugate would fix the neighbour at 0.
    if (sizes[groups.labels] != magnitudes).any() or sizes[-1]:
        return None
    if isinstance(block, GroupBall):
        return GroupNorm(groups.dual, block.radii * sizes[:-1])
    return GroupBall(groups.dual, block.weights / sizes[:-1])
