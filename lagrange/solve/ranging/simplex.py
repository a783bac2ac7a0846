"""A linear program in HiGHS's simplex method, which keeps its basis from one solve to the next."""

from __future__ import annotations

import time
from dataclasses import dataclass

import highspy
import numpy as np
from scipy import sparse

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.conic.highs_input import linear_model
from lagrange.solve.conic.program import Mask, Program, Solution
from lagrange.solve.highs import configured_solver

TOLERANCE = 1e-9
"""HiGHS gets this feasibility tolerance, as it does in any other solve."""
_LEAST_SECONDS = 1e-3


@dataclass(frozen=True, eq=False)
class Basis:
    """These are HiGHS's statuses, as numbers, so that they can cross to another process."""

    columns: list[int]
    rows: list[int]


class Simplex:
    """The rows in `bounds` have one entry each, and become bounds on columns. Results speak of the program's rows."""

    def __init__(self, program: Program, bounds: Positions, deadline: float, start: Basis | None = None) -> None:
        self.program, self.equation = program, program.rows_of("zero")
        self.bounds = bounds[np.diff(program.A.indptr)[bounds] == 1]
        self.rows = np.setdiff1d(np.arange(program.b.size), self.bounds)
        first = program.A.indptr[self.bounds]
        self._bounded, self._slopes = program.A.indices[first], program.A.data[first]
        self.highs = configured_solver(
            solver="simplex",
            time_limit=max(deadline - time.monotonic(), _LEAST_SECONDS),
            primal_feasibility_tolerance=TOLERANCE,
            dual_feasibility_tolerance=TOLERANCE,
        )
        self.highs.passModel(self._model())
        if start is not None:
            basis, statuses = highspy.HighsBasis(), [highspy.HighsBasisStatus(k) for k in range(5)]
            basis.col_status, basis.row_status = ([statuses[k] for k in part] for part in (start.columns, start.rows))
            self.highs.setBasis(basis)

    def _model(self) -> highspy.HighsLp:
        # HiGHS keeps no basis for a matrix of zeros, so a last row holds the first column and restricts nothing.
        program = self.program
        matrix = sparse.vstack([program.A[self.rows], sparse.eye_array(1, program.q.size)], format="csc")
        low, high = self._sides(program.b, np.ones(program.b.size, bool))
        rows = np.append(low[self.rows], -np.inf), np.append(high[self.rows], np.inf)
        return linear_model(program.q, matrix, self._column_bounds(low, high), rows)

    def _sides(self, b: Array, kept: Mask) -> tuple[Array, Array]:
        return np.where(kept, -b, -np.inf), np.where(kept & self.equation, -b, np.inf)

    def _column_bounds(self, low: Array, high: Array) -> tuple[Array, Array]:
        lower, upper = np.full(self.program.q.size, -np.inf), np.full(self.program.q.size, np.inf)
        ends = np.sort([low[self.bounds] / self._slopes, high[self.bounds] / self._slopes], axis=0)
        np.maximum.at(lower, self._bounded, ends[0])
        np.minimum.at(upper, self._bounded, ends[1])
        return lower, upper

    def restrict_to_directions(self, active: Mask) -> None:
        """Keep only the active rows, with no constants: the columns are then a direction from the solution."""
        low, high = self._sides(np.zeros(active.size), active)
        columns, rows = (np.arange(count, dtype=np.int32) for count in (self.program.q.size, self.rows.size))
        self.highs.changeColsBounds(columns.size, columns, *self._column_bounds(low, high))
        self.highs.changeRowsBounds(rows.size, rows, low[self.rows], high[self.rows])

    def set_constant(self, row: int, constant: float) -> None:
        position = int(np.searchsorted(self.rows, row))
        self.highs.changeRowBounds(position, -constant, -constant if self.equation[row] else np.inf)

    def solve(self) -> Solution:
        self.highs.run()
        if self.highs.getModelStatus() == highspy.HighsModelStatus.kUnknown:  # A warm start can end with no answer.
            self.highs.clearSolver()
            self.highs.run()
        status = self.highs.getModelStatus()
        if status != highspy.HighsModelStatus.kOptimal:
            return Solution("infeasible" if status == highspy.HighsModelStatus.kInfeasible else "failed")
        found = self.highs.getSolution()
        return Solution("optimal", np.array(found.col_value), self._multipliers(found.row_dual, found.col_dual))

    def dual_ray(self) -> Array | None:
        """Return the weights on the rows that show the last solve to be infeasible."""
        _, exists, ray = self.highs.getDualRay()
        return self._multipliers(ray, -(self.program.A[self.rows].T @ ray[:-1])) if exists else None

    def _multipliers(self, of_rows: Array, of_columns: Array) -> Array:
        z = np.empty(self.program.b.size)
        z[self.rows], z[self.bounds] = of_rows[:-1], np.asarray(of_columns)[self._bounded] / self._slopes
        return np.where(self.equation, z, np.maximum(z, 0))

    @property
    def basis(self) -> Basis:
        basis = self.highs.getBasis()
        return Basis(list(map(int, basis.col_status)), list(map(int, basis.row_status)))

    def allowed_changes(self, x: Array) -> tuple[Array, Array] | None:
        """Return the lowest and highest change in each entry of b, and then of q, that keeps the basis optimal."""
        status, ranging = self.highs.getRanging()
        if status != highspy.HighsStatus.kOk or not ranging.valid:
            return None
        program = self.program
        # For a basic row HiGHS ranges the activity instead. Its side may move until the slack is used up.
        slack = np.maximum(program.A @ x + program.b, 0)
        sides = np.where(self.equation[:, None], 0, np.stack([-slack, np.full(slack.size, np.inf)], -1))
        nonbasic = np.array(self.basis.rows[:-1], int) != int(highspy.HighsBasisStatus.kBasic)
        activities = np.stack([ranging.row_bound_up.value_, ranging.row_bound_dn.value_], -1)[:-1]
        sides[self.rows[nonbasic]] = (-activities - program.b[self.rows, None])[nonbasic]
        costs = np.stack([ranging.col_cost_dn.value_, ranging.col_cost_up.value_], -1)[: program.q.size]
        return _around_zero(sides), _around_zero(costs - program.q[:, None])


def _around_zero(changes: Array) -> Array:
    """Rounding can put an end on the wrong side of 0."""
    return np.asarray(np.clip(changes, [-np.inf, 0], [0, np.inf]))
