"""The master of a program whose rows have curved costs, as unbalanced transport has: a sparse interior-point method."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.central_path import CentralPath
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.dense.newton_system import LinearSolver, factored
from lagrange.solve.structured.linear.program import Columns, LinearProgram, MasterSolution
from lagrange.solve.structured.saddle import BlockMatrix, SaddleProblem
from lagrange.solve.tolerances import CONVERGED_SHARE

_GAP_SHARE = 1e-5
"""A master is solved to this share of the tolerance, at which the columns in use are clear, or to rounding."""


class InteriorMaster:
    def __init__(self, program: LinearProgram, columns: Columns) -> None:
        self._program, self._columns = program, columns

    def add(self, columns: Columns) -> None:
        self._columns += columns

    def keep(self, which: Positions) -> None:
        self._columns = self._columns.take(which)

    def solve(self, options: SolveOptions) -> MasterSolution | None:
        columns = self._columns
        count = columns.cost.size
        cost = replace(SeparableCost.zero(count), lower=np.zeros(1), upper=columns.capacity, linear=columns.cost)
        design = BlockMatrix.of(-columns.matrix)
        path = _SparsePath(SaddleProblem(self._program.price_cost, SeparableCost.concatenate([cost]), design))
        best, least = None, options.tol
        for gap in path.gaps(options):
            if gap < least:
                best, least = MasterSolution(path.snapped()[1], path.iterate(path.v)[0]), gap
            if gap <= _GAP_SHARE * options.tol or least < min(gap, CONVERGED_SHARE * options.tol):
                break
        return best


class _SparsePath(CentralPath):
    def __init__(self, saddle: SaddleProblem) -> None:
        super().__init__(saddle)
        matrix = saddle.design.to_sparse()
        self._matrix = sparse.hstack([matrix, -matrix[:, self.x_parts.split]], format="csr")

    def _newton_solver(self, diagonal: Array) -> LinearSolver:
        matrix, count = self._matrix, self.count
        weights = 1 / diagonal[count:]
        normal = matrix.T @ sparse.diags_array(weights) @ matrix
        solver = _factored(sparse.csr_array(normal + sparse.diags_array(np.nan_to_num(diagonal[:count]))))

        def direction(right: Array) -> Array:
            dx = solver(right[:count] - matrix.T @ (weights * right[count:]))
            return np.append(dx, weights * (right[count:] + matrix @ dx))

        return direction


def _factored(normal: sparse.csr_array) -> LinearSolver:
    """Eliminate the leading diagonal block, such as the senders', and factor the rest, which fills in, densely."""
    count = sparse.tril(normal, -1).row.min(initial=normal.shape[0])
    pivots, coupling = normal.diagonal()[:count], normal[count:, :count]
    pivots = np.where(pivots > 0, pivots, 1)
    multipliers = coupling @ sparse.diags_array(1 / pivots)
    solver = factored((normal[count:, count:] - multipliers @ coupling.T).toarray(), np.zeros((0, 0)))

    def solve(right: Array) -> Array:
        rest = solver(right[count:] - multipliers @ right[:count])
        return np.append(right[:count] / pivots - rest @ multipliers, rest)

    return solve
