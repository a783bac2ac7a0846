"""A Lagrangian subproblem in numbers, as independent blocks whose costs depend on the multipliers."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.algebra.terms import is_affine
from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.conic.lowering import lower
from lagrange.solve.conic.program import Program
from lagrange.solve.conic.scaling import has_wide_range
from lagrange.solve.options import SolveOptions, quietly
from lagrange.solve.search.blocks import Block, Minimum
from lagrange.solve.search.mixed_integer import column_bounds, with_selectors
from lagrange.solve.search.separation import block_labels, blocks_of, with_only_rows
from lagrange.solve.search.subproblem import FEASIBILITY, Cut, Multipliers, Oracle
from lagrange.solve.search.vectorized import VectorizedProblem, convex_or_none
from lagrange.solve.workers import Workers, started_workers

_MOST_LONE_BLOCKS = 200
"""Columns that only bounds restrict are gathered into at most this many blocks."""
_COST_ROUNDING = 1e-9
"""On an unbounded column, a cost under this share of its terms counts as 0, as in an LP solver's dual feasibility."""
_LEAST_MULTIPLIER = 1e-3
"""Among those terms, each multiplier counts as at least this share of the largest."""


def decomposed(vectorized: VectorizedProblem, multipliers: Multipliers) -> Decomposition | None:
    """Return the blocks, if the relaxed rows are affine and the rest is convex but for its integers."""
    problem, relaxed = vectorized.problem, tuple(multipliers.relaxed)
    if not all(row.cone != "<<" and is_affine(row.expr) for row in relaxed):
        return None
    kept = tuple(row for row in problem.constraints if row.label not in multipliers.exists)
    # The relaxed rows do not hold in the subproblem, so they may not help to prove it convex.
    convex = convex_or_none(replace(problem, constraints=kept), vectorized.evaluator)
    if convex is None:
        return None
    lowered = lower(replace(convex, constraints=(*relaxed, *convex.constraints)), vectorized.evaluator)
    program = with_selectors(problem, lowered)
    if not program.q.size:
        return None
    rows = np.concatenate([lowered.rows[k][exists] for k, exists in enumerate(multipliers.exists.values())])
    decomposition = Decomposition(program, rows, *column_bounds(vectorized, lowered, program.q.size))
    # A big M needs the whole search's safeguards, and one curved block may be quicker to enumerate.
    wide = any(has_wide_range(block.rows.with_cost(np.zeros_like(block.rows.q))) for block in decomposition.blocks)
    return None if wide or (len(decomposition.blocks) == 1 and not program.linear) else decomposition


class Decomposition:
    """The dual function is the sum of the blocks' minima, and of one more part that holds the constant terms."""

    def __init__(self, program: Program, relaxed: Positions, lower: Array, upper: Array) -> None:
        """`relaxed` has each multiplier's row, or -1 where an infinite side leaves none."""
        self.cost = program.q
        self.coupling = -sparse.vstack([program.A, sparse.csr_array((1, program.q.size))], format="csr")[relaxed]
        rest = with_only_rows(program, ~np.isin(np.arange(program.b.size), relaxed))
        self.columns: list[Positions] = []
        self.blocks: list[Block] = []
        self._couplings: list[tuple[Positions, Any]] = []
        """Each block's columns stand in these relaxed rows, with this matrix."""
        self._unbounded = np.zeros(program.q.size, bool)
        by_column = sparse.csc_array(self.coupling)
        for columns, part in blocks_of(rest, *_with_lone_columns_gathered(rest, *block_labels(rest))):
            self.columns.append(columns)
            self.blocks.append(block := Block(part, lower[columns], upper[columns]))
            self._unbounded[columns] = np.isinf(block.lower) | np.isinf(block.upper)
            touched = np.unique((matrix := by_column[:, columns]).indices)
            self._couplings.append((touched, sparse.csr_array(matrix)[touched]))
        self._ceiling = _largest_value(program, lower, upper)
        self.block_count = len(self.blocks) + 1
        self._constants = Cut.dense(len(self.blocks), np.append(program.constant, -np.append(program.b, 0)[relaxed]))

    @property
    def has_integral_corners(self) -> bool:
        return all(block.has_integral_corners for block in self.blocks)

    @contextmanager
    def oracle(self, options: SolveOptions) -> Iterator[Oracle]:
        with started_workers(options.requests.jobs, options.requests.scheduler, len(self.blocks)) as workers:
            count = min(workers.count, len(self.blocks))
            batches = [workers.share(self.blocks[first::count]) for first in range(count)]
            yield partial(self._minimize, workers, batches, options)

    def _minimize(
        self, workers: Workers, batches: Sequence[Any], options: SolveOptions, multipliers: Array
    ) -> tuple[float, list[Cut]]:
        cost, count = self._cost_at(multipliers), len(batches)
        limits = replace(options, progress=quietly), options.deadline - time.monotonic()
        calls = (
            (first, batch, [cost[columns] for columns in self.columns[first::count]], *limits)
            for first, batch in enumerate(batches)
        )
        minima = [Minimum()] * len(self.blocks)
        for first, found in workers.results(_minimize_batch, calls):
            minima[first::count] = found
        bounds = [minimum.bound for minimum in minima]
        if math.inf in bounds:
            return math.inf, []
        cuts = [cut for k, minimum in enumerate(minima) for cut in self._cuts(k, minimum)]
        constant = self._constants.constant + float(self._constants.slopes @ multipliers)
        value = math.fsum([constant, *bounds])
        # A bound beyond every value of the objective proves that not even the blocks' convex hulls meet the rows.
        rounding = _COST_ROUNDING * (abs(constant) + sum(map(abs, bounds)))
        is_infeasible = value > self._ceiling + max(1, abs(self._ceiling)) + rounding
        return (math.inf, []) if is_infeasible else (value, [self._constants, *cuts])

    def _cost_at(self, multipliers: Array) -> Array:
        cost, sizes = self.cost + self.coupling.T @ multipliers, np.abs(multipliers)
        terms = np.abs(self.cost) + abs(self.coupling).T @ (sizes + _LEAST_MULTIPLIER * sizes.max(initial=0))
        return np.where(self._unbounded & (np.abs(cost) <= _COST_ROUNDING * terms), 0, cost)

    def _cuts(self, k: int, minimum: Minimum) -> Iterator[Cut]:
        program, (rows, coupling) = self.blocks[k].program, self._couplings[k]
        if minimum.x is not None:
            yield Cut(k, program.value(minimum.x), rows, coupling @ minimum.x)
        for ray in minimum.rays:
            yield Cut(FEASIBILITY, float(program.q @ ray), rows, coupling @ ray)


def _largest_value(program: Program, lower: Array, upper: Array) -> float:
    """Return the most that a linear objective reaches within the bounds, and infinity for any other."""
    used = program.q != 0
    corner = np.where(program.q > 0, upper, lower)[used]
    return program.constant + float(program.q[used] @ corner) if program.linear else math.inf


def _minimize_batch(
    first: int, blocks: Sequence[Block], costs: Sequence[Array], options: SolveOptions, seconds: float
) -> tuple[int, list[Minimum]]:
    """A worker's clock differs from the caller's, so it is told the seconds that are left."""
    options = replace(options, deadline=time.monotonic() + seconds)
    pairs = zip(blocks, costs, strict=True)
    return first, [Minimum() if options.out_of_time else block.minimize(cost, options) for block, cost in pairs]


def _with_lone_columns_gathered(
    program: Program, of_columns: Positions, of_rows: Positions
) -> tuple[Positions, Positions]:
    sizes = np.bincount(of_columns)
    lone = np.flatnonzero(sizes == 1) if program.linear else np.zeros(0, np.intp)
    merged = np.arange(sizes.size)
    merged[lone] = lone[np.arange(lone.size) % _MOST_LONE_BLOCKS]
    return merged[of_columns], merged[of_rows]
