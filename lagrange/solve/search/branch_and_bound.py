"""Branch and bound for a mixed-integer cone program, run on each of its independent blocks."""

from __future__ import annotations

import heapq
import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.conic.program import Program
from lagrange.solve.conic.solvers import Settings, run
from lagrange.solve.options import SolveOptions
from lagrange.solve.search.separation import block_labels, blocks_of

_INTEGRALITY_TOLERANCE = 1e-7
"""A relaxed point this near the integers is rounded to give an incumbent. Cone solvers are no more accurate."""
_PRUNING_SHARE = 0.01
"""A node is pruned once its bound is within this share of the tolerance of the incumbent's value."""


def branch_and_bound(
    program: Program, lower: Array, upper: Array, settings: Settings, options: SolveOptions
) -> tuple[Array | None, float]:
    """Return the best point, if any, and the bound that was proven."""
    gap = options.requests.mip_gap or 0
    x, bound = _search_blocks(program, lower, upper, settings, options, gap)
    # Each block's gap is relative to its value, and values may cancel in the sum.
    if gap and x is not None and (value := program.value(x)) - bound > gap * max(1, abs(value)):
        closer, tighter = _search_blocks(program, lower, upper, settings, options, 0)
        return closer if closer is not None and program.value(closer) < value else x, max(bound, tighter)
    return x, bound


def _search_blocks(
    program: Program, lower: Array, upper: Array, settings: Settings, options: SolveOptions, gap: float
) -> tuple[Array | None, float]:
    parts = list(_independent_blocks(program))
    x, bound, complete = np.zeros(program.q.size), program.constant, True
    for done, (columns, part) in enumerate(parts):
        now = time.monotonic()
        # A part may take twice its share of the time that is left, so that the last ones still get a point.
        part_options = replace(options, deadline=now + (options.deadline - now) * min(1, 2 / (len(parts) - done)))
        point, least = _Tree(part, lower[columns], upper[columns], settings, part_options, gap).search()
        if least == math.inf:
            return None, least
        bound, complete = bound + least, complete and point is not None
        x[columns] = 0 if point is None else point
    return x if complete else None, bound


def _independent_blocks(program: Program) -> Iterator[tuple[Positions, Program]]:
    """Yield the columns and program of each block that no cone or product joins to another.

    The blocks with no integer column are yielded as one.
    """
    if not program.integer.any():
        yield np.arange(program.q.size), replace(program, constant=0.0)
        return
    of_columns, of_rows = block_labels(program)
    discrete = of_columns[program.integer]
    yield from blocks_of(
        program, *(np.where(np.isin(labels, discrete), labels, -1) for labels in (of_columns, of_rows))
    )


class _Tree:
    def __init__(
        self, program: Program, lower: Array, upper: Array, settings: Settings, options: SolveOptions, gap: float
    ) -> None:
        self.gap = max(gap, _PRUNING_SHARE * options.tol)
        self.integer_columns, self.settings, self.options = np.flatnonzero(program.integer), settings, options
        self.lower, self.upper = lower[self.integer_columns], upper[self.integer_columns]
        self.continuous = replace(program, integer=np.zeros_like(program.integer))
        self.selection_rows = sparse.eye_array(program.q.size, format="csr")[self.integer_columns]
        self.best: Array | None = None
        self.value = math.inf

    def search(self) -> tuple[Array | None, float]:
        """Search depth first until there is an incumbent, and then best bound first."""
        serial, pruned_bound = itertools.count(0, -1), math.inf
        nodes = [(-math.inf, next(serial), self.lower, self.upper)]
        while nodes and not self.options.out_of_time:
            bound, _, low, high = nodes.pop() if self.best is None else heapq.heappop(nodes)
            x, least = self._solve_relaxation(low, high) if self._may_improve(bound) else (None, bound)
            bound = max(bound, least)
            if x is not None and self._may_improve(bound):
                at = np.clip(x[self.integer_columns], low, high)
                fractionality = np.abs(at - np.rint(at))
                if fractionality.max(initial=0) <= _INTEGRALITY_TOLERANCE:
                    self._update_incumbent(x, np.rint(at))
                    heapq.heapify(nodes)
                # Even a tiny fraction is branched on, since a big-M coefficient may multiply it.
                if fractionality.max(initial=0) > 0 and self._may_improve(bound):
                    k, branched = fractionality.argmax(), np.arange(at.size) == fractionality.argmax()
                    sides = [
                        (low, np.where(branched, np.floor(at), high)),
                        (np.where(branched, np.ceil(at), low), high),
                    ]
                    for side in sides if np.rint(at[k]) > at[k] else sides[::-1]:
                        (list.append if self.best is None else heapq.heappush)(nodes, (bound, next(serial), *side))
                    continue
            pruned_bound = min(pruned_bound, bound)
        return self.best, min([pruned_bound, self.value, *(node[0] for node in nodes)])

    def _may_improve(self, bound: float) -> bool:
        return self.best is None or bound < self.value - self.gap * max(1, abs(self.value))

    def _solve_relaxation(self, low: Array, high: Array) -> tuple[Array | None, float]:
        """Solve a box's continuous relaxation, and return its point and the lesser of its primal and dual values."""
        fixed = low == high
        below, above = (low > self.lower) & ~fixed, (high < self.upper) & ~fixed
        node = self.continuous.with_rows("zero", self.selection_rows[fixed], -low[fixed])
        node = node.with_rows("nonneg", self.selection_rows[below], -low[below])
        node = node.with_rows("nonneg", -self.selection_rows[above], high[above])
        solution = run(node, self.settings, self.options.deadline)
        x, z = solution.x, solution.z
        if solution.status == "infeasible":
            return None, math.inf
        if solution.status != "optimal" or x is None or z is None:
            return x if solution.status == "inaccurate" else None, -math.inf
        return x, min(node.value(x), float(node.constant - x @ (node.P @ x) / 2 - node.b @ z))

    def _update_incumbent(self, x: Array, rounded: Array) -> None:
        """Update the incumbent, solving for the continuous columns again if rounding has moved anything."""
        point = x if (x[self.integer_columns] == rounded).all() else self._solve_relaxation(rounded, rounded)[0]
        if point is not None and (value := self.continuous.value(point)) < self.value:
            self.best, self.value = point, value
