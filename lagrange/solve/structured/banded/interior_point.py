"""An interior-point method whose steps take linear time, since its Newton systems are banded."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.banded.active_set import active_set_solution
from lagrange.solve.structured.banded.band import MOST_BANDWIDTH, Band
from lagrange.solve.structured.central_path import CentralPath
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.tolerances import CONVERGED_SHARE

_FIRST_GAP, _LAST_GAP = 1e-9, 1e-20
"""Points are proposed from the relative gap at which the active set is usually clear.

The last is so small because the gap is relative to a value that lacks constants, such as norm(y)^2.
"""
_MOST_STALLED_STEPS = 2
_HIGHEST_ORDER = 3
"""Differences of a higher order are singular to rounding on any long sequence."""


def banded_interior_points(saddle: SaddleProblem, options: SolveOptions) -> Iterator[Iterate]:
    """Yield points with ever smaller gaps."""
    if (band := Band.of(saddle.design)) is None:
        return
    path, target_gap = _BandedPath(saddle, band), min(_FIRST_GAP, options.tol * CONVERGED_SHARE)
    is_piecewise_quadratic = not (saddle.x_cost.functions or saddle.u_cost.functions)
    best, least, stalled_steps = path.point, np.inf, 0
    for gap in path.gaps(options):
        best, least, stalled_steps = (path.point, gap, 0) if gap < least else (best, least, stalled_steps + 1)
        # With multipliers that are sums over a long sequence, rounding may keep the target out of reach.
        at_rounding = least < options.tol and stalled_steps == _MOST_STALLED_STEPS
        if gap <= target_gap or at_rounding:
            if is_piecewise_quadratic and (exact := active_set_solution(saddle, band, path.snapped(), options)):
                yield exact
            yield best
            if (target_gap := least / 100) < _LAST_GAP:
                return
    yield best


class _BandedPath(CentralPath):
    def __init__(self, saddle: SaddleProblem, band: Band) -> None:
        self.band = band
        super().__init__(saddle)
        x_parts, u_parts = self.x_parts, self.u_parts
        self.entries = np.r_[: x_parts.count, self.count : self.count + u_parts.count]
        self.negative_parts = np.r_[x_parts.count : self.count, self.count + u_parts.count : self.cost.size]
        self.split = np.concatenate([x_parts.split, x_parts.count + u_parts.split])
        self.one_sided = [np.flatnonzero(ends) for ends in self.has_bound > self.has_bound[::-1]]
        self._enlarge_start()

    def _enlarge_start(self) -> None:
        """Take the scale of the data from one Newton step, since from too small a start every step is short.

        The multiplier of a difference of order k is a k-fold running sum of the other side's gradient.
        """
        cost, band, bounds = self.cost, self.band, self.has_bound.sum(0)
        diagonal = cost.curvature(self.v) + (self.has_bound * self.multipliers / self.slacks).sum(0)
        diagonal[self.fixed] = np.inf
        estimate = self.v - self._newton_solver(diagonal)(self._residual())
        self.v = np.where((bounds == 0) & ~cost.has_function, estimate, self.v)
        sizes = (float(np.abs(side).mean()) for side in self.iterate(estimate))
        lines = np.empty(cost.size, np.intp)
        lines[self.entries], lines[self.negative_parts] = np.arange(self.entries.size), self.split
        terms = band.terms(np.zeros(self.entries.size), *sizes)[lines] + np.abs(cost.linear)
        is_unlimited = (bounds == 1) & (cost.quadratic == 0) & ~cost.has_function
        sides = slice(0, self.count), slice(self.count, None)
        for side, other in (sides, sides[::-1]):
            self.multipliers[:, side] += terms[side].mean() * self.has_bound[:, side]
            if (chosen := side.start + np.flatnonzero(is_unlimited[side])).size:
                degrees, row_sums = band.degrees[lines[chosen]], band.row_sums[lines[chosen]]
                order = min(degrees[degrees <= MOST_BANDWIDTH].max(initial=1) - 1, _HIGHEST_ORDER)
                distance = terms[other].mean() / (row_sums.mean() or 1) * float(terms[other].size) ** order
                self.slacks[:, chosen] += distance * self.has_bound[:, chosen]
        products = self.slacks * self.multipliers
        mean = np.vdot(products, self.has_bound) / self.bound_count
        self.multipliers = np.where(self.has_bound > 0, np.maximum(products, mean) / self.slacks, 1)
        self._follow_slacks()

    def _follow_slacks(self) -> None:
        """Measure each entry from its one bound, or it would keep the rounding errors of the large start."""
        for end, entries in enumerate(self.one_sided):
            self.v[entries] = self.ends[end, entries] + (1 - 2 * end) * self.slacks[end, entries]

    def advance(self) -> None:
        super().advance()
        self._follow_slacks()

    @property
    def point(self) -> Iterate:
        return self.iterate(self.v)

    def _newton_solver(self, diagonal: Array) -> Callable[[Array], Array]:
        if not self.split.size:
            return self.band.solver(diagonal, self.point)
        split, entries, negative_parts = self.split, self.entries, self.negative_parts
        joint = diagonal[entries]
        positive, negative = joint[split], diagonal[negative_parts]
        total = positive + negative
        joint[split] = positive * negative / total
        solver = self.band.solver(joint, self.point)

        def direction(right: Array) -> Array:
            net, step = right[entries], np.empty(right.size)
            both = net[split] + right[negative_parts]
            net[split] = (negative * net[split] - positive * right[negative_parts]) / total
            net = solver(net)
            step[negative_parts] = (both - positive * net[split]) / total
            net[split] = (both + negative * net[split]) / total
            step[entries] = net
            return step

        return direction
