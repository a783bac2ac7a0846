"""An interior-point method whose steps take linear time, since its Newton systems are banded."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.banded.active_set import active_set_solution
from lagrange.solve.structured.banded.band import Band
from lagrange.solve.structured.central_path import CentralPath
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.tolerances import CONVERGED_SHARE

_FIRST_GAP, _LAST_GAP = 1e-9, 1e-14
"""Points are proposed from the relative gap at which the active set is usually clear, down to rounding."""
_IGNORED = 1e-12
"""A barrier that is ignored keeps this share of its curvature, since constraints may depend on each other."""


def banded_interior_points(saddle: SaddleProblem, options: SolveOptions) -> Iterator[Iterate]:
    """Yield points with ever smaller gaps."""
    if (band := Band.of(saddle.design)) is None:
        return
    path, target_gap = _BandedPath(saddle, band), min(_FIRST_GAP, options.tol * CONVERGED_SHARE)
    is_piecewise_quadratic = not (saddle.x_cost.functions or saddle.u_cost.functions)
    for gap in path.gaps(options):
        path.it = getattr(path, "it", 0) + 1
        if gap <= target_gap:
            print("it", path.it, end=" ")
            if is_piecewise_quadratic and (exact := active_set_solution(saddle, band, path.snapped(), options)):
                print("polished", end=" ")
                yield exact
            yield path.point
            if (target_gap := gap / 100) < _LAST_GAP:
                return
    yield path.point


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
        """Move away from one-sided bounds by as far as a step that ignores them goes.

        Multipliers of differences are running sums, which grow with a power of the length. From a start that is
        smaller than the solution, every step would be short.
        """
        one_sided = (self.has_bound.sum(0) == 1) & ~self.cost.has_function
        if not one_sided.any():
            return
        barrier = (self.has_bound * self.multipliers / self.slacks).sum(0) * np.where(one_sided, _IGNORED, 1)
        diagonal = self.cost.curvature(self.v) + barrier
        diagonal[self.fixed] = np.inf
        step = np.abs(self._newton_solver(diagonal)(-self._residual()))
        for side in (slice(0, self.count), slice(self.count, None)):
            distance = step[side][one_sided[side]].max(initial=0)
            self.slacks[:, side] += distance * self.has_bound[:, side] * one_sided[side]
        products = self.slacks * self.multipliers
        mean = products[:, one_sided].sum() / one_sided.sum()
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
