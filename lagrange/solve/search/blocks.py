"""One independent block of a Lagrangian subproblem, which is minimized again and again under new costs."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve import highs
from lagrange.solve.conic import rays
from lagrange.solve.conic.program import Program
from lagrange.solve.options import SolveOptions
from lagrange.solve.search.knapsack import Knapsack
from lagrange.solve.search.mixed_integer import interruptible_highs, run_highs, search_cone_program
from lagrange.solve.search.separation import with_only_rows
from lagrange.solve.search.unimodularity import has_integral_corners

_ROUNDING = 1e-9
"""A number this near an integer is taken as one, and bounds that cross by this share are taken as equal."""
_ROW_TOLERANCE = 1e-8
"""A point may miss a row by this share of its terms."""
_LEAST_COST, _LARGEST_COST = 1e-5, 1e4
"""HiGHS may take a cost under the first for 0. So costs are scaled up until the largest is near the second."""
_QUICK_SECONDS = 1.0
"""HiGHS runs this long in this process, where Ctrl-C cannot stop it, before it starts again in another."""


@dataclass(frozen=True, eq=False)
class Minimum:
    bound: float = -math.inf
    """The bound is proven to be at most the block's optimum. It is infinite if no point is feasible."""
    x: Array | None = None
    """This is the best feasible point that was found."""
    rays: tuple[Array, ...] = ()
    """The cost falls without end along these directions."""


class Block:
    """A block takes the cheapest exact method: its bounds, dynamic programming, its LP, or branch and bound."""

    def __init__(self, program: Program, lower: Array, upper: Array) -> None:
        self.program = program
        equations, lengths = program.rows_of("zero"), program.A.count_nonzero(axis=1)
        linear = equations | program.rows_of("nonneg")
        idle = linear & (lengths == 0) & np.where(equations, program.b == 0, program.b >= 0)
        self.rows = with_only_rows(program, ~(linear & (lengths == 1)) & ~idle)
        """This program has only the rows that are not bounds."""
        self.stated_bounds = low, high = _tightened(with_only_rows(program, linear & (lengths == 1)), lower, upper)
        self.lower = np.where(program.integer, np.ceil(low - _ROUNDING), low)
        self.upper = np.where(program.integer, np.floor(high + _ROUNDING), high)

    def __getstate__(self) -> dict[str, Any]:
        """A live model of HiGHS cannot be sent to a worker, which builds another."""
        return {name: value for name, value in vars(self).items() if name != "_relaxation"}

    @property
    def has_integral_corners(self) -> bool:
        """Whether it is proven that, for every cost, the block has the optimum of its LP relaxation."""
        rows = self.rows
        return rows.linear and (not rows.integer.any() or has_integral_corners(rows.A, rows.b, *self.stated_bounds))

    @cached_property
    def _knapsack(self) -> Knapsack | None:
        rows = self.rows
        if rows.b.size != 1 or not rows.integer.all():
            return None
        return Knapsack.of(-rows.A.toarray()[0], rows.b[0], bool(rows.rows_of("zero")[0]), self.lower, self.upper)

    @cached_property
    def _relaxation(self) -> highs.WarmProgram:
        return highs.WarmProgram(self.rows, self.lower, self.upper)

    def minimize(self, cost: Array, options: SolveOptions) -> Minimum:
        if (self.lower > self.upper).any():
            return Minimum(math.inf)
        if not self.program.linear:
            x, bound = search_cone_program(replace(self.program, q=cost), self.lower, self.upper, options)
            found = Minimum(bound, x)
        elif not self.rows.b.size:
            return self._at_bounds(cost)
        elif self._knapsack is not None:
            x = self._knapsack.minimizer(cost)
            return Minimum(math.inf if x is None else float(cost @ x), x)
        else:
            found = self._by_highs(cost, options)
        return found if found.bound > -math.inf or options.out_of_time else self._with_ray(found, cost, options)

    def _at_bounds(self, cost: Array) -> Minimum:
        near_zero = np.clip(0, self.lower, self.upper)
        x = np.select([cost > 0, cost < 0], [self.lower, self.upper], near_zero)
        endless = np.isinf(x)
        directions = tuple(np.sign(x[k]) * np.eye(1, x.size, k)[0] for k in np.flatnonzero(endless).tolist())
        return Minimum(float(cost @ x), np.where(endless, near_zero, x), directions)

    def _by_highs(self, cost: Array, options: SolveOptions) -> Minimum:
        scale = max(1.0, _LARGEST_COST / np.abs(cost).max()) if cost.any() else 1.0
        tiny = np.abs(cost) * scale < _LEAST_COST
        program = replace(self.rows, q=np.where(tiny, 0, cost * scale))
        relaxed = self._relaxation.minimize(program.q, options.deadline)
        if relaxed.x is None:
            return Minimum(relaxed.bound)
        is_integral = (np.abs(relaxed.x - np.rint(relaxed.x))[program.integer] <= _ROUNDING).all()
        bound, x = relaxed.bound, self._checked(relaxed.x) if is_integral else None
        if x is None:
            search, quick = partial(run_highs, program, self.lower, self.upper), time.monotonic() + _QUICK_SECONDS
            answer, point = search(replace(options, deadline=min(options.deadline, quick)))
            if time.monotonic() >= quick and not options.out_of_time:
                answer, point = interruptible_highs(partial(search, options), options)
            bound, x = max(bound, answer.bound), self._checked(point)
        if bound == math.inf:
            return Minimum(bound)
        return Minimum(bound / scale + self._rough_bound(np.where(tiny, cost, 0), options), x)

    def _rough_bound(self, cost: Array, options: SolveOptions) -> float:
        """Bound a cost from below by the columns' bounds, or by the LP where those are infinite."""
        if (bound := self._at_bounds(cost).bound) > -math.inf:
            return bound
        unit = float(np.abs(cost).max())
        return unit * self._relaxation.minimize(cost / unit, options.deadline).bound

    def _checked(self, x: Array | None) -> Array | None:
        """Return the point with its integers rounded, if it then meets the rows."""
        if x is None:
            return None
        rows, rounded = self.rows, np.clip(np.where(self.rows.integer, np.rint(x), x), self.lower, self.upper)
        slack, allowed = rows.A @ rounded + rows.b, _ROW_TOLERANCE * (1 + abs(rows.A) @ np.abs(rounded))
        excess = np.where(rows.rows_of("zero"), np.abs(slack), -slack)
        return rounded if (excess <= allowed).all() else None

    def _with_ray(self, found: Minimum, cost: Array, options: SolveOptions) -> Minimum:
        """Look for a ray, and for a feasible point, without which it proves nothing."""
        program = self.program
        ray = rays.improving_ray(replace(program, q=cost), options.deadline)
        if ray is None or not (program.linear or not ray[program.integer].any()):
            return found
        witness = found if found.x is not None else self.minimize(np.zeros_like(cost), options)
        if witness.x is None:
            return witness if witness.bound == math.inf else found
        return Minimum(-math.inf, witness.x, (ray,))


def _tightened(singletons: Program, lower: Array, upper: Array) -> tuple[Array, Array]:
    """Return the bounds, tightened by rows that each hold one column."""
    entries, lower, upper = singletons.A.tocoo(copy=True), lower.copy(), upper.copy()
    entries.eliminate_zeros()
    ends, both = -singletons.b[entries.row] / entries.data, singletons.rows_of("zero")[entries.row]
    for bounds, tighten, which in ((lower, np.maximum, entries.data > 0), (upper, np.minimum, entries.data < 0)):
        tighten.at(bounds, entries.col[which | both], ends[which | both])
    return np.where(np.isclose(lower, upper, _ROUNDING, 0), np.minimum(lower, upper), lower), upper
