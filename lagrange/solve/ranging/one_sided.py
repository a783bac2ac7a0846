"""The one-sided derivatives of an LP's optimum in a right-hand side, each with a checked proof.

They are the greatest and the least multiplier of the row over all optimal dual points. Each is the optimum of an LP in
the directions that the active rows allow, which the simplex method finds in a few steps from the optimal basis.
"""

from __future__ import annotations

import math
import time

import numpy as np

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.conic.scaling import Scaling
from lagrange.solve.ranging.simplex import TOLERANCE, Simplex

_ACTIVE = 1e-11
"""A row is active at a vertex if its slack is within this share of its terms, which is what a factorization leaves."""
_SHORT_RANGE = 1e-6
"""A basis that holds for more than this share of a row's terms gives the derivative on that side with no solve."""
_DISTINCT = 1e-6
"""Two multipliers differ if they do by this share, a thousand times what their proofs may miss by."""
_LEAST_SIZE = 1e-2
"""In equilibrated units, an entry counts as at least this share of the largest."""


class OneSidedMultipliers:
    """`simplex` stands at an optimal basis with the point x and the multipliers z, and is changed by the search."""

    def __init__(self, simplex: Simplex, units: Scaling, x: Array, z: Array) -> None:
        self.simplex, self.units, self.z, self.program = simplex, units, z, simplex.program
        self.magnitudes = abs(self.program.A)
        self.terms = self.magnitudes @ _sizes(x, units.columns) + np.abs(self.program.b)
        slack = self.program.A @ x + self.program.b
        self.active = simplex.equation | (slack <= _ACTIVE * self.terms)
        self.is_optimal = self._is_feasible(slack, self.terms) and self._is_stationary(z, self.program.q)

    def of(self, rows: Positions, changes: Array, most_solves: int, deadline: float) -> Array:
        """Return each row's multiplier as its constant falls and as it rises, or NaN where that was not proven.

        `changes` holds the basis's range of each constant. A change that leaves no feasible point has an infinite one.
        """
        if not self.is_optimal:
            return np.full((self.z.size, 2), np.nan)
        sides = np.stack([self.z, self.z], -1)
        in_doubt = np.zeros(sides.shape, bool)
        in_doubt[rows] = ((np.abs(changes) <= _SHORT_RANGE * self.terms[:, None]) & self.active[:, None])[rows]
        sides[in_doubt] = np.nan
        self.simplex.restrict_to_directions(self.active)
        for row, end in np.argwhere(in_doubt)[:most_solves]:
            if time.monotonic() >= deadline:
                break
            sides[row, end] = self._towards(row, 1 if end else -1)
        finite = np.abs(np.where(np.isfinite(sides), sides, 0)).max(1, initial=0)
        same = sides[:, 0] - sides[:, 1] <= _DISTINCT * (finite + _sizes(self.z, self.units.rows))
        return np.where(same[:, None], self.z[:, None], sides)

    def _towards(self, row: int, direction: int) -> float:
        step = direction / self.units.rows[row]
        self.simplex.set_constant(row, step)
        solution = self.simplex.solve()
        ray = self.simplex.dual_ray() if solution.status == "infeasible" else None
        self.simplex.set_constant(row, 0)
        if ray is not None:
            deciding = -direction * ray[row] > _DISTINCT * _sizes(ray, self.units.rows)[row]
            return -direction * math.inf if deciding and self._is_stationary(ray, 0 * self.program.q) else math.nan
        if solution.x is None or solution.z is None:
            return math.nan
        # The multipliers are optimal, and the direction attains their rate, so no others give a greater one.
        moved, sizes = self.program.A @ solution.x, _sizes(solution.x, self.units.columns)
        moved[row] += step
        terms = self.magnitudes @ sizes
        terms[row] += abs(step)
        gap = abs(self.program.q @ solution.x + step * solution.z[row])
        is_proven = (
            self._is_feasible(np.where(self.active, moved, 0), terms)
            and self._is_stationary(solution.z, self.program.q)
            and gap <= TOLERANCE * (np.abs(self.program.q) @ sizes + _sizes(solution.z, self.units.rows) @ terms)
        )
        return float(solution.z[row]) if is_proven else math.nan

    def _is_feasible(self, slack: Array, terms: Array) -> bool:
        return bool((np.where(self.simplex.equation, np.abs(slack), -slack) <= TOLERANCE * terms).all())

    def _is_stationary(self, z: Array, cost: Array) -> bool:
        """Return whether the multipliers of the active rows alone make up the cost."""
        terms = self.magnitudes.T @ _sizes(z, self.units.rows) + np.abs(cost)
        return bool((np.abs(cost - self.program.A.T @ (z * self.active)) <= TOLERANCE * terms).all())


def _sizes(values: Array, units: Array) -> Array:
    return np.asarray(np.abs(values) + _LEAST_SIZE * units * np.abs(values / units).max(initial=0))
