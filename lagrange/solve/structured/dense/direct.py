"""Solves an unconstrained quadratic by factoring the smaller of the primal and dual systems."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from lagrange.evaluation.operands import Array
from lagrange.solve.least_squares import diagonalize_normal_equations
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.dense.newton_system import LinearSolver, NewtonSystem, factored
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.warm_start import WarmStarts, probe

_MOST_REFINEMENTS = 6
_NEGLIGIBLE_CORRECTION = 1e-12
"""Refinement ends at a relative correction this small, since the next would be rounding."""
_ACCEPTED_CORRECTION = 1e-9
"""If corrections stall above this, the factorization has lost too many digits, and a more stable one is tried."""
_SINGULAR_VALUE_CUTOFF = 4 * float(np.finfo(float).eps)
"""The rounding of one column accounts for this fraction of the largest singular value."""


def is_quadratic(saddle: SaddleProblem) -> bool:
    return all((cost.free_quadratic | (cost.lower == cost.upper)).all() for cost in (saddle.x_cost, saddle.u_cost))


def direct_points(saddle: SaddleProblem, options: SolveOptions, warm_starts: WarmStarts | None) -> Iterator[Iterate]:
    """Yield the point of the cheapest factorization whose refinement converges, or else that of the last."""
    x_cost, u_cost = saddle.x_cost, saddle.u_cost
    newton = NewtonSystem(
        saddle.design, np.where(u_cost.free_quadratic, 1 / u_cost.quadratic, 0), np.flatnonzero(x_cost.free_quadratic)
    )
    unconverged = None
    for solver in _solvers(saddle, newton, warm_starts):
        iterate, correction = _refined(saddle, newton, solver)
        if correction <= _ACCEPTED_CORRECTION or options.out_of_time:
            yield iterate
        else:
            unconverged = iterate
    if unconverged:
        yield unconverged


def _refined(saddle: SaddleProblem, newton: NewtonSystem, solver: LinearSolver) -> tuple[Iterate, float]:
    """Return the point after iterative refinement, and the relative size of the last correction."""
    x_cost, u_cost, design = saddle.x_cost, saddle.u_cost, saddle.design
    x, u = x_cost.clip(np.zeros(x_cost.size)), u_cost.clip(np.zeros(u_cost.size))
    scores, correction = design @ x, np.inf
    for _ in range(_MOST_REFINEMENTS):
        # u takes its step first, which spares a pass over the data.
        u_residual = scores - u_cost.gradient(u)
        u = u + newton.weights * u_residual
        dx, multipliers = newton.reduced(
            solver, -x_cost.gradient(x) - saddle.form_gradient(x) - design.rmatvec(u), u_residual
        )
        u[newton.border_rows] += multipliers
        before, correction = correction, float(np.abs(dx).max(initial=0) / (np.abs(x + dx).max(initial=0) or 1))
        if not _NEGLIGIBLE_CORRECTION < correction < before / 2:
            if saddle.nearly_dependent:
                # The residual of an exact fit is all rounding, and satisfies the dual's equations only after this step.
                u = u + newton.weights * (design @ dx)
            break
        moved = design @ dx
        x, u, scores = x + dx, u + newton.weights * moved, scores + moved
    return (x, u), correction


def _solvers(saddle: SaddleProblem, newton: NewtonSystem, warm_starts: WarmStarts | None) -> Iterator[LinearSolver]:
    """Yield factorizations, from the cheapest to the most stable."""
    free_columns = newton.free_columns
    diagonal = saddle.x_cost.quadratic[free_columns]
    by_qr = saddle.form is None and not newton.border_rows.size
    if saddle.nearly_dependent:
        if by_qr:
            yield _qr_solver(newton, diagonal, _SINGULAR_VALUE_CUTOFF)
        return
    if warm_starts is None:
        yield factored(newton.matrix(saddle.hessian(free_columns), diagonal), newton.border)
    else:
        yield from _warm_solvers(saddle, newton, warm_starts)
    if by_qr:
        yield _qr_solver(newton, diagonal, diagonal.size * _SINGULAR_VALUE_CUTOFF)


def _warm_solvers(saddle: SaddleProblem, newton: NewtonSystem, warm_starts: WarmStarts) -> Iterator[LinearSolver]:
    """Reuse work across a sweep, which only rescales the matrix's dense part and its diagonal.

    The first solve stores the dense part. The second finds the generalized eigenvectors, which diagonalize both, and
    later solves factor nothing.
    """
    free_columns, design, test = newton.free_columns, saddle.design, probe(saddle.x_cost.size)
    diagonal = saddle.x_cost.quadratic[free_columns]
    fingerprint = (design.rmatvec(newton.weights * (design @ test)) + saddle.form_gradient(test))[free_columns]
    key = WarmStarts.key("direct", fingerprint, diagonal)
    sizes = np.array([np.abs(fingerprint).max(initial=0), diagonal.max(initial=0)])
    stored = warm_starts.recall(key)
    if stored is not None and sizes.all():
        if len(stored) == 2:
            rescaled = stored[1] * (sizes[0] / stored[0][0]) + np.diag(diagonal)
            try:
                stored = (sizes, *linalg.eigh(np.diag(diagonal), rescaled))
                warm_starts.keep(key, *stored)
            except linalg.LinAlgError:
                stored = None
        if stored is not None:
            (dense, sparse), shares = sizes / stored[0], stored[1]
            yield _spectral_solver(stored[2], dense * (1 - shares) + sparse * shares, newton.border)
    matrix = newton.matrix(saddle.hessian(free_columns), np.zeros(free_columns.size))
    warm_starts.keep(key, sizes, matrix)
    yield factored(matrix + np.diag(diagonal), newton.border)


def _spectral_solver(basis: Array, spectrum: Array, border: Array) -> LinearSolver:
    """Return a solver for the bordered matrix that this basis diagonalizes, with this spectrum."""
    rotated_border = border @ basis
    inverse = np.linalg.pinv((rotated_border / spectrum) @ rotated_border.T)

    def solve(right: Array) -> Array:
        along = basis.T @ right[: len(basis)]
        multipliers = inverse @ (rotated_border @ (along / spectrum) - right[len(basis) :])
        return np.concatenate([basis @ ((along - rotated_border.T @ multipliers) / spectrum), multipliers])

    return solve


def _qr_solver(newton: NewtonSystem, diagonal: Array, cutoff: float) -> LinearSolver:
    """Factor by QR, which does not square the condition number as the normal equations do."""
    basis, spectrum = diagonalize_normal_equations(
        newton.design.chunks(newton.weights, newton.free_columns), diagonal, cutoff
    )
    return _spectral_solver(basis, spectrum, newton.border)
