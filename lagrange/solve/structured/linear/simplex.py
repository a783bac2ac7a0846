"""The master of any linear program, which stays in HiGHS so that each round starts from the last basis."""

from __future__ import annotations

import time

import highspy
import numpy as np

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.highs import configured_solver
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.linear.program import Columns, LinearProgram, MasterSolution

_TOLERANCE = 1e-9
"""This is the feasibility tolerance of both sides, in units in which the sides and the costs are near 1."""


class SimplexMaster:
    def __init__(self, program: LinearProgram, columns: Columns) -> None:
        tolerances = {f"{kind}_feasibility_tolerance": _TOLERANCE for kind in ("primal", "dual")}
        self._highs = configured_solver(presolve="off", **tolerances)
        self._program, self._slacks = program, program.slacks.cost.size
        largest = abs(columns.matrix).max(axis=0).toarray() if columns.cost.size else np.zeros(program.rows)
        self._row_units = _power_of_two(np.where(largest > 0, largest, 1))
        sides = program.sides / self._row_units
        self._value_unit = _typical(program.required_sides / self._row_units, 0.5)
        self._cost_unit = _typical(columns.cost, 0.01)
        sides /= self._value_unit
        self._highs.addRows(sides.size, sides, sides, 0, [], [], [])
        self.add(program.slacks + columns)

    def add(self, columns: Columns) -> None:
        matrix, count = columns.matrix, columns.cost.size
        bounds = np.zeros(count), columns.capacity / self._value_unit
        entries = matrix.indptr[:-1], matrix.indices, matrix.data / self._row_units[matrix.indices]
        self._highs.addCols(count, columns.cost / self._cost_unit, *bounds, matrix.nnz, *entries)

    def keep(self, which: Positions) -> None:
        dropped = np.setdiff1d(np.arange(self._slacks, self._highs.getNumCol()), which + self._slacks)
        self._highs.deleteCols(dropped.size, dropped)

    def solve(self, options: SolveOptions) -> MasterSolution | None:
        highs = self._highs
        # The limit counts the time of every run so far.
        highs.setOptionValue("time_limit", highs.getRunTime() + max(options.deadline - time.monotonic(), 0))
        highs.run()
        if highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
            _, found, ray = highs.getDualRay()
            return MasterSolution(None, -np.asarray(ray) / self._row_units) if found else None
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            return None
        solution = highs.getSolution()
        values = np.maximum(solution.col_value, 0) * self._value_unit
        return self._program.solution(values, -np.array(solution.row_dual) * self._cost_unit / self._row_units)


def _power_of_two(sizes: Array) -> Array:
    """Return a power of two near each size. Scaling by it rounds nothing."""
    return np.asarray(np.exp2(np.round(np.log2(sizes))))


def _typical(numbers: Array, quantile: float) -> float:
    sizes = np.abs(numbers[numbers != 0])
    return float(_power_of_two(np.asarray(np.quantile(sizes, quantile)))) if sizes.size else 1.0
