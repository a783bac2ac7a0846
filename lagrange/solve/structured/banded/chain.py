"""Exact algorithms for a chain: a fit whose first differences have a sign or a piecewise linear cost with one kink.

If the entries' costs are multiples of one convex function plus linear terms, the multipliers are those of a weighted
least-squares fit, and the entries are an increasing function of that fit.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.diagonals import Diagonals
from lagrange.solve.structured.operators import ScaledMatrix
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.uniform import compacted, expanded, is_constant, scaled


@dataclass(frozen=True, eq=False)
class Chain:
    """The problem min_f max_u cost(f) + sum(scale*u*diff(f)) - link_cost(u), where u has only bounds and a slope."""

    cost: SeparableCost
    link_cost: SeparableCost
    scale: Array
    links: slice
    """These entries of the saddle problem's vector are u. Any others are fixed."""
    swapped: bool

    @staticmethod
    def of(saddle: SaddleProblem) -> Chain | None:
        if saddle.form or len(saddle.design.blocks) != 1 or saddle.design.blocks[0][2].shape != saddle.design.shape:
            return None
        return Chain._oriented(saddle, False) or Chain._oriented(saddle.swapped, True)

    @staticmethod
    def _oriented(saddle: SaddleProblem, swapped: bool) -> Chain | None:
        matrix, cost = saddle.design.blocks[0][2], saddle.x_cost.compacted
        if matrix.shape[0] - cost.size not in (-1, 0) or not (differences := _first_differences(matrix)):
            return None
        links, scale = differences
        link_cost = SeparableCost(cost.size - 1, *(compacted(array[links]) for array in saddle.u_cost.arrays))
        if not link_cost.is_box_quadratic or link_cost.quadratic.any() or not _has_common_shape(cost):
            return None
        if link_cost.linear.any() and not cost.free_quadratic.all():
            return None
        return Chain(cost, link_cost, scale, links, swapped)

    def solution(self) -> Iterate:
        """Return f and u."""
        cost, link_cost, scale = self.cost, self.link_cost, self.scale
        weights, linear = cost.weight if cost.functions else cost.quadratic, expanded(cost.linear, cost.size)
        ends = scale * link_cost.lower, scale * link_cost.upper
        lower, upper = np.minimum(*ends), np.maximum(*ends)
        ramp = None
        if link_cost.linear.any():
            # Measured from this ramp, the differences have their kinks at 0.
            ramp = np.cumulative_sum(expanded(link_cost.linear / scale, link_cost.size), include_initial=True)
            linear = linear + weights * ramp
        fit = _least_squares_fit(weights, linear, lower, upper)
        u = link_cost.clip(scaled(1 / scale, _multipliers(fit, weights, linear, lower, upper)))
        if ramp is not None:
            return fit + ramp, u
        return (fit if cost.free_quadratic.all() else _per_weight(cost).conjugate_argmax(fit)), u


def chain_points(saddle: SaddleProblem) -> Iterator[Iterate]:
    if chain := Chain.of(saddle):
        f, u = chain.solution()
        whole = saddle.x_cost if chain.swapped else saddle.u_cost
        if u.size < whole.size:
            u, links = whole.conjugate_argmax(np.zeros(whole.size)), u
            u[chain.links] = links
        yield (u, f) if chain.swapped else (f, u)


def _first_differences(matrix: ScaledMatrix) -> tuple[slice, Array] | None:
    """Return the rows that are multiples of f[i + 1] - f[i] for each i in turn, and the multiples, if that is all."""
    diagonals = matrix.diagonals
    if diagonals is None:
        if matrix.stored_entries > 2 * matrix.shape[1] or isinstance(matrix.matrix, np.ndarray):
            return None
        written = matrix.to_sparse()
        found = {offset: entries for offset in (-1, 0, 1) if (entries := written.diagonal(offset)).any()}
        if sum(map(np.count_nonzero, found.values())) != written.nnz:
            return None
        diagonals = Diagonals(matrix.shape, found)
    offsets, count = sorted(diagonals.entries), matrix.shape[1] - 1
    if offsets not in ([0, 1], [-1, 0]):
        return None
    earlier, later = (diagonals.entries[offset] for offset in offsets)
    if min(earlier.size, later.size) < count or earlier[count:].any() or later[:-count].any():
        return None
    scale = compacted(later[-count:])
    if (scale != -compacted(earlier[:count])).any() or not scale.all():
        return None
    return slice(-offsets[0], count - offsets[0]), scale


def _has_common_shape(cost: SeparableCost) -> bool:
    """Return whether each entry's cost is a linear term plus a multiple of one strictly convex function."""
    weights = cost.weight if cost.functions else cost.quadratic
    missing = weights == 0
    if missing.any() and (cost.functions or missing.all() or np.any(missing & (cost.linear != 0))):
        return False
    shared = cost.lower, cost.upper, cost.parameter
    is_proportional = not cost.has_l1 or is_constant(cost.l1_weight / weights)
    return is_proportional and is_constant(cost.function) and all(map(is_constant, shared))


def _per_weight(cost: SeparableCost) -> SeparableCost:
    """Return the function of which each entry's cost is a multiple."""
    first, one = cost.take(slice(0, 1)), np.ones(1)
    first = replace(first, size=cost.size, linear=np.zeros(1))
    if cost.functions:
        return replace(first, weight=one)
    return replace(first, quadratic=one, l1_weight=first.l1_weight / first.quadratic if cost.has_l1 else np.zeros(1))


def _least_squares_fit(weights: Array, linear: Array, lower: Array, upper: Array) -> Array:
    """Minimize sum(weights*f^2/2 + linear*f) + sum(max(lower*diff(f), upper*diff(f)))."""
    increasing = bool((lower == -np.inf).all() and not upper.any())
    if weights.all() and (increasing or ((upper == np.inf).all() and not lower.any())):
        from scipy.optimize import isotonic_regression

        given = None if weights.size == 1 else weights
        return np.asarray(isotonic_regression(linear / -weights, weights=given, increasing=increasing).x)
    from lagrange.solve.structured.banded.dynamic_programming import total_variation_fit

    return total_variation_fit(weights, linear, lower, upper)


def _multipliers(fit: Array, weights: Array, linear: Array, lower: Array, upper: Array) -> Array:
    """Return the running sums of the gradient, which are exactly on a bound wherever the fit has a jump."""
    sums: Array = scaled(weights, fit) + linear
    sums = np.cumsum(sums, out=sums)[:-1]
    jumps = np.flatnonzero(fit[1:] != fit[:-1])
    lower, upper = (expanded(bound, sums.size)[jumps] for bound in (lower, upper))
    sums[jumps] = np.where(fit[jumps + 1] > fit[jumps], upper, lower)
    return sums
