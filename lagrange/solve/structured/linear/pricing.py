"""Column generation: a master program over a few columns is solved, and its prices show which others to add.

The columns to add are drawn at random from those that improve, as in Clarkson's algorithm. The most improving ones
would crowd into a few rows, and take more rounds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.algorithm import NoSaddlePoint
from lagrange.solve.structured.linear.program import Columns, LinearProgram, MasterSolution
from lagrange.solve.structured.saddle import Iterate

_SAMPLED, _ADDED, _KEPT = 16, 10, 8
"""For each row, this many columns make the first master, are added in a round, and are kept though unused."""
_LEAST_SAVING = 4
"""Unless a sample is this many times smaller than the program, its rounds take longer than one solve of the whole."""
_FEWEST_ROWS = 100
"""A program with fewer rows gets as many columns as one with this many, since its rounds cost most in pricing."""


class Master(Protocol):
    """A master holds the program's slacks, and the columns that it is given."""

    def add(self, columns: Columns) -> None: ...

    def keep(self, which: Positions) -> None: ...

    def solve(self, options: SolveOptions) -> MasterSolution | None:
        """Return None if the master is unbounded, or cannot be solved in time."""


def first_columns(program: LinearProgram) -> Positions:
    """Return a random sample of each array's columns. Its prices are roughly right in every row."""
    random, count = np.random.default_rng(0), _SAMPLED * max(program.rows, _FEWEST_ROWS)
    if program.size <= _LEAST_SAVING * count:
        return program.columns_of(np.arange(program.size))
    entries = [span.start + random.choice(len(span), min(count, len(span)), replace=False) for span in program.spans]
    return program.columns_of(np.sort(np.concatenate(entries)))


def priced_points(
    program: LinearProgram, master_of: Callable[[LinearProgram, Columns], Master], options: SolveOptions
) -> Iterator[Iterate]:
    """Yield an optimal vertex with its prices, or the best one at the time limit, or nothing if there is no optimum."""
    random, rows = np.random.default_rng(1), max(program.rows, _FEWEST_ROWS)
    working = first_columns(program)
    columns = program.columns(working)
    master, fewest = master_of(program, columns), np.inf
    best: tuple[Array, Positions, Array] | None = None
    while solution := master.solve(options):
        improving = program.improving(solution)
        improving = improving[~np.isin(improving, working, kind="table")]
        count = max(_ADDED * rows, working.size // 2)
        if solution.values is not None:
            used = np.flatnonzero(solution.values)
            best = solution.prices, working[used], solution.values[used]
            count = max(_ADDED * rows, used.size)
        elif not improving.size:
            raise NoSaddlePoint((solution.prices, np.zeros(program.size)))
        if not improving.size or options.out_of_time:
            break
        # Columns are dropped only when fewer improve than ever before, so the rounds cannot cycle.
        if solution.values is not None and improving.size < fewest and working.size > used.size + _KEPT * rows:
            fewest = improving.size
            reduced_costs = np.where(solution.values > 0, -np.inf, columns.cost + columns.matrix @ solution.prices)
            kept = np.sort(np.argsort(reduced_costs)[: used.size + _KEPT * rows])
            working, columns = working[kept], columns.take(kept)
            master.keep(kept)
        added = np.sort(random.choice(improving, count, replace=False)) if improving.size > count else improving
        new = program.columns(added)
        working, columns = np.append(working, added), columns + new
        master.add(new)
    if best is not None and (solution or options.out_of_time):
        yield program.x_of(best[0]), program.point(best[1], best[2])
