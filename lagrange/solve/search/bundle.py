"""The bundle of cuts, which models a dual function from above, and the master problems that maximize that model."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsmr

from lagrange.evaluation.operands import Array
from lagrange.solve import highs
from lagrange.solve.conic.program import Mask, Program
from lagrange.solve.conic.solvers import Settings, run
from lagrange.solve.search.subproblem import FEASIBILITY, Cut

_MASTER_TOLERANCE = 1e-10
"""This is the least tolerance that HiGHS accepts."""
_SLOPE_ROUNDING = 1e-13
"""A slope under this share of its multiplier's largest is what rounding left of a row that holds with equality."""
_MOST_IDLE_STEPS = 15
"""A cut that has not been tight for this many steps is left out of the proximal problem, until it is violated."""
_TIGHT = 1e-6
_MOST_PROJECTIONS = 4
_LARGEST_SLACK = 1e6
"""A larger slack, in the proximal problem's units, is cut to this. It would only cost the solver its accuracy."""


class Bundle:
    """The model is the sum, over the blocks, of each block's least cut."""

    def __init__(self, lower: Array, block_count: int) -> None:
        self.lower, self.block_count = lower, block_count
        self.blocks, self.constants = np.zeros(0, np.intp), np.zeros(0)
        self.slopes = sparse.csr_array((0, lower.size))
        self.units = np.zeros(lower.size)
        """Each multiplier's largest slope gives it a unit, in which steps are measured."""
        self._idle = np.zeros(0, np.intp)
        self._known: set[tuple[int, float, bytes, bytes]] = set()

    @property
    def size(self) -> int:
        return self.blocks.size

    def add(self, cuts: Iterable[Cut]) -> None:
        new = []
        for cut in cuts:
            if cut.block == FEASIBILITY and (size := np.abs(np.append(cut.slopes, cut.constant)).max()):
                cut = replace(cut, constant=cut.constant / size, slopes=cut.slopes / size)
            if (key := (cut.block, cut.constant, cut.rows.tobytes(), cut.slopes.tobytes())) not in self._known:
                self._known.add(key)
                new.append(cut)
        if not new:
            return
        blocks, lengths = np.array([cut.block for cut in new]), [cut.rows.size for cut in new]
        rows, slopes = np.concatenate([cut.rows for cut in new]), np.concatenate([cut.slopes for cut in new])
        np.maximum.at(self.units, rows, np.abs(slopes) * np.repeat(blocks != FEASIBILITY, lengths))
        added = sparse.csr_array((slopes, rows, np.append(0, np.cumsum(lengths))), (len(new), self.lower.size))
        self.slopes = sparse.vstack([self.slopes, added], format="csr")
        self.slopes.eliminate_zeros()
        self.blocks = np.append(self.blocks, blocks)
        self.constants = np.append(self.constants, [cut.constant for cut in new])
        self._idle = np.append(self._idle, np.zeros(len(new), np.intp))

    def _at(self, multipliers: Array) -> tuple[Array, Array]:
        """Return each block's least cut, and each cut's slack: its excess over that, or over 0."""
        values, least = self.constants + self.slopes @ multipliers, np.full(self.block_count + 1, np.inf)
        np.minimum.at(least, self.blocks, values)
        least[FEASIBILITY] = 0
        return least[:FEASIBILITY], values - least[self.blocks]

    def value(self, multipliers: Array) -> float:
        """Return the model's value, which is infinite while some block has no cut."""
        return float(self._at(multipliers)[0].sum())

    def _master(self, slopes: sparse.csr_array, slacks: Array, chosen: Mask) -> Program:
        """Return the LP in a step and in each block's gain, whose sum it maximizes under the chosen cuts."""
        blocks = self.blocks[chosen]
        optimality = np.flatnonzero(blocks != FEASIBILITY)
        modelled, columns = np.unique(blocks[optimality], return_inverse=True)
        gains = sparse.csr_array((np.ones(optimality.size), (optimality, columns)), (blocks.size, modelled.size))
        cost = np.append(np.zeros(self.lower.size), -np.ones(modelled.size))
        return highs.inequalities(cost, sparse.hstack([-slopes[chosen], gains]), slacks[chosen])

    def maximum(self, centre: Array, deadline: float, radius: float = math.inf) -> tuple[Array | None, float]:
        """Return the model's maximizer within the radius, and a bound on its value: -inf if the cuts leave no point."""
        (least, slacks), slopes = self._at(centre), self.slopes.copy()
        slopes.data[np.abs(slopes.data) <= _SLOPE_ROUNDING * self.units[slopes.indices]] = 0
        program, count = self._master(slopes, slacks, np.ones(self.size, bool)), centre.size
        free = np.full(program.q.size - count, np.inf)
        low, high = np.append(np.maximum(self.lower - centre, -radius), -free), np.append(np.full(count, radius), free)
        answer = highs.minimize(program, low, high, tolerance=_MASTER_TOLERANCE, deadline=deadline, presolve=False)
        if answer.x is None or not math.isfinite(answer.bound):
            return None, -answer.bound
        return np.maximum(centre + answer.x[:count], self.lower), float(least.sum()) - answer.bound

    def proximal_point(self, centre: Array, step_size: float, deadline: float) -> Array | None:
        """Maximize the model less |step|^2 / (2*step_size), with each multiplier's step in its unit."""
        units = np.where(self.units > 0, self.units, self.units.max(initial=0) or 1)
        slopes, slacks = self.slopes @ sparse.diags_array(1 / units), self._at(centre)[1] / step_size
        bounded, room = np.isfinite(self.lower), (centre - self.lower) * units / step_size
        self._idle += 1
        self._idle[slacks <= _TIGHT] = 0
        while True:
            chosen = (self._idle <= _MOST_IDLE_STEPS) | (self.blocks == FEASIBILITY)
            program = self._master(slopes, np.minimum(slacks, _LARGEST_SLACK), chosen)
            steps = sparse.eye_array(centre.size, program.q.size, format="csr")
            program = program.with_rows("nonneg", steps[bounded], np.minimum(room[bounded], _LARGEST_SLACK))
            solution = run(replace(program, P=sparse.csr_array(steps.T @ steps)), Settings("CLARABEL"), deadline)
            if solution.x is None or solution.status not in ("optimal", "inaccurate"):
                return None
            trial = np.maximum(centre + step_size * solution.x[: centre.size] / units, self.lower)
            tight = self._at(trial)[1] <= _TIGHT * step_size
            self._idle[tight] = 0
            if not (tight & ~chosen).any():
                return self._onto_feasibility_cuts(trial, units)

    def _onto_feasibility_cuts(self, trial: Array, units: Array) -> Array:
        """Project onto the cuts that the solver's tolerance let the point cross, as the function is infinite there."""
        crossed = np.zeros(self.size, bool)
        for _ in range(_MOST_PROJECTIONS):
            values = self.constants + self.slopes @ trial
            if not (violated := (self.blocks == FEASIBILITY) & (values < 0)).any():
                break
            crossed |= violated
            free = (trial > self.lower) / units
            step = lsmr(self.slopes[crossed] @ sparse.diags_array(free), -values[crossed], atol=0, btol=0, conlim=0)[0]
            trial = np.maximum(trial + free * step, self.lower)
        return trial
