"""The Newton (KKT) system of a saddle-point problem, reduced to its Schur complement by eliminating u."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.structured.saddle import BlockMatrix, Iterate

LinearSolver = Callable[[Array], Array]

_REGULARIZATIONS = (1e-15, 1e-13, 1e-10, 1e-7, 1e-4)
"""Each is added to a unit diagonal if the one before leaves the matrix singular. Iterative refinement undoes it."""
_EQUILIBRATION_PASSES = 4
"""Each pass of Ruiz equilibration takes the square root of the imbalance, so a few are enough."""


def factored(matrix: Array, border: Array) -> LinearSolver:
    """Factor [matrix, border'; border, 0], for a positive semidefinite matrix, which is overwritten."""
    if not matrix.size:
        return np.zeros_like
    if not len(border):
        return _cholesky(matrix)
    if len(border) == 1 and border.any() and (matrix.diagonal() > 0).all():
        return _with_one_equation(matrix, border[0])
    return _bordered(matrix, border)


def _with_one_equation(matrix: Array, row: Array) -> LinearSolver:
    """Factor by Cholesky after adding a multiple of row*row', as an augmented Lagrangian does. No solution changes."""
    weight = 1 / (row**2 / matrix.diagonal()).max()
    solver = _cholesky(blas.dger(weight, row, row, a=matrix.T, overwrite_a=True).T)
    column = solver(row)

    def solve(right: Array) -> Array:
        free = solver(right[:-1] + weight * right[-1] * row)
        multiplier = (row @ free - right[-1]) / (row @ column)
        return np.append(free - multiplier * column, multiplier)

    return solve


def _cholesky(matrix: Array) -> LinearSolver:
    diagonal = matrix.diagonal()
    units = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
    matrix *= units
    matrix *= units[:, None]
    for shift in _REGULARIZATIONS:
        np.fill_diagonal(matrix, 1 + shift)
        factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False)
        if not failed:
            return lambda right: np.asarray(units * lapack.dpotrs(factor, units * right, lower=True)[0])
    raise np.linalg.LinAlgError


def _bordered(matrix: Array, border: Array) -> LinearSolver:
    """Factor the whole indefinite system by LU, after equilibration and a small regularization."""
    diagonal, sizes = matrix.diagonal(), np.abs(border)
    columns, rows = np.ones(diagonal.size), np.ones(len(border))
    # Balancing needs only the diagonal of a semidefinite matrix, which bounds its other entries.
    for _ in range(_EQUILIBRATION_PASSES):
        scaled = sizes * rows[:, None] * columns
        across, down = np.maximum(scaled.max(0), diagonal * columns**2), scaled.max(1)
        columns, rows = columns / np.sqrt(np.where(across > 0, across, 1)), rows / np.sqrt(np.where(down > 0, down, 1))
    units = np.concatenate([columns, rows])
    system = np.block([[matrix, border.T], [border, np.zeros((rows.size, rows.size))]])
    system *= units
    system *= units[:, None]
    system[np.diag_indices_from(system)] += np.repeat(
        [_REGULARIZATIONS[1], -_REGULARIZATIONS[1]], [columns.size, rows.size]
    )
    lu, pivots, failed = lapack.dgetrf(system.T, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError
    return lambda right: np.asarray(units * lapack.dgetrs(lu, pivots, units * right)[0])


class NewtonSystem:
    """The system H*dx + A'*du = bx and du/inverse_curvature - A*dx = bu, in which only the free columns of x move.

    An entry of u whose inverse curvature is 0 is fixed. One where it is infinite cannot be eliminated, and borders the
    system as an equation.
    """

    def __init__(self, design: BlockMatrix, inverse_curvature: Array, free_columns: Positions) -> None:
        self.design, self.free_columns = design, free_columns
        self.border_rows = np.flatnonzero(inverse_curvature == np.inf)
        self.weights = (
            np.where(inverse_curvature == np.inf, 0, inverse_curvature) if self.border_rows.size else inverse_curvature
        )
        self.border = design.submatrix(self.border_rows, free_columns)

    def matrix(self, hessian: Array, diagonal: Array) -> Array:
        """Return the Schur complement, which overwrites `hessian`."""
        if self.weights.any():
            hessian += self.design.gram(self.weights, self.free_columns)
        hessian[np.diag_indices_from(hessian)] += diagonal
        return hessian

    def reduced(self, solver: LinearSolver, right: Array, bu: Array) -> tuple[Array, Array]:
        """Return dx, and du on the border, where `right` is bx - A'*(weights*bu)."""
        solution, dx = solver(np.concatenate([right[self.free_columns], -bu[self.border_rows]])), np.zeros(right.size)
        dx[self.free_columns] = solution[: self.free_columns.size]
        return dx, solution[self.free_columns.size :]

    def step(self, solver: LinearSolver, bx: Array, bu: Array) -> Iterate:
        dx, multipliers = self.reduced(solver, bx - self.design.rmatvec(self.weights * bu), bu)
        du = self.weights * (bu + self.design @ dx)
        du[self.border_rows] = multipliers
        return dx, du
