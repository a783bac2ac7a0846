"""An optimal basis of a lowered LP and what it shows, in the program's rows and columns, within the time limit."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.conic.program import Solution
from lagrange.solve.conic.scaling import Scaling, equilibration
from lagrange.solve.conic.side_solver import SideSolver
from lagrange.solve.conic.solvers import QUICK_SIZE
from lagrange.solve.ranging.one_sided import OneSidedMultipliers
from lagrange.solve.ranging.simplex import Basis, Simplex
from lagrange.solve.time_limit import CrashedError, TimedOutError, isolated

Result = TypeVar("Result")

_GRACE_SECONDS = 1.0
_SAME_SOLUTION = 1e-7
"""A basis that is factored again gives the same solution to within this share of its largest entry."""


@dataclass(frozen=True, eq=False)
class Analysis:
    """Each array has a row for each of the program's rows or columns, and two columns."""

    side_changes: Array
    """Within these changes in an entry of b, the basis stays optimal."""
    cost_changes: Array
    """The same holds for an entry of q."""
    one_sided: Array
    """These are a row's multiplier as its entry of b falls and as it rises. They are NaN where none was proven."""


@dataclass(frozen=True, eq=False)
class Vertex:
    """This is an optimal basic solution of the side's lowered program, which HiGHS got in the units of `scaling`."""

    side: SideSolver
    scaling: Scaling
    basis: Basis
    solution: Solution

    @staticmethod
    def of(side: SideSolver, scaling: Scaling) -> Vertex | None:
        def work() -> tuple[Basis, Solution]:
            simplex = _simplex(side, scaling)
            solution = simplex.solve()
            return simplex.basis, solution

        found = _in_time(side, work) if side.lowered.program.q.size else None
        if found is None or found[1].x is None:
            return None
        return Vertex(side, scaling, found[0], scaling.undone(side.lowered.program, found[1]))

    def analysis(self, most_solves: int) -> Analysis | None:
        """Range the basis, and spend up to this many solves on one-sided derivatives."""
        return _in_time(self.side, lambda: self._analysis(most_solves))

    def _analysis(self, most_solves: int) -> Analysis | None:
        side, scaling = self.side, self.scaling
        simplex = _simplex(side, scaling, self.basis)
        solution = simplex.solve()
        x, z = solution.x, solution.z
        if x is None or z is None or not self._is_at(solution) or (changes := simplex.allowed_changes(x)) is None:
            return None
        search = OneSidedMultipliers(simplex, equilibration(simplex.program), x, z)
        one_sided = search.of(_joined(*side.lowered.rows), changes[0], most_solves, side.options.deadline)
        rows, costs = scaling.rows[:, None], scaling.columns[:, None] * scaling.cost
        return Analysis(changes[0] / rows, changes[1] / costs, one_sided * rows / scaling.cost)

    def _is_at(self, scaled: Solution) -> bool:
        again = self.scaling.undone(self.side.lowered.program, scaled)
        return _agree(self.solution.x, again.x) and _agree(self.solution.z, again.z)


def _agree(old: Array | None, new: Array | None) -> bool:
    assert old is not None and new is not None
    return bool(np.abs(new - old).max(initial=0) <= _SAME_SOLUTION * np.abs(old).max(initial=0))


def _joined(*rows: Positions) -> Positions:
    flat = np.concatenate([np.zeros(0, np.intp), *(positions.ravel() for positions in rows)])
    return flat[flat >= 0]


def _simplex(side: SideSolver, scaling: Scaling, start: Basis | None = None) -> Simplex:
    lowered = side.lowered
    bounds = _joined(*lowered.domain_rows.values())
    return Simplex(scaling.applied(lowered.program), bounds, side.options.deadline, start)


def _in_time(side: SideSolver, work: Callable[[], Result]) -> Result | None:
    if side.options.out_of_time:
        return None
    if side.lowered.program.size < QUICK_SIZE:
        return work()
    with suppress(TimedOutError, CrashedError):
        return isolated(work, side.options.deadline - time.monotonic() + _GRACE_SECONDS)
    return None
