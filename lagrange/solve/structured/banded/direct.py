"""A quadratic with no inequalities, such as a Whittaker smoother's, needs one banded factorization."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator

import numpy as np
from scipy import linalg

from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.banded.active_set import active_set_solution
from lagrange.solve.structured.banded.band import MOST_BANDWIDTH, Band
from lagrange.solve.structured.diagonals import Diagonals
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.uniform import compacted, expanded

_MOST_REFINEMENTS = 4
_CONVERGED = 1e-6
"""Iterative refinement ends at a correction of this relative size, as the error left is then about its square."""


def is_quadratic(saddle: SaddleProblem) -> bool:
    costs = saddle.x_cost.compacted, saddle.u_cost.compacted
    return saddle.form is None and all((cost.free_quadratic | (cost.lower == cost.upper)).all() for cost in costs)


def has_normal_equations(saddle: SaddleProblem) -> bool:
    return saddle.form is None and any(map(_eliminates_u, (saddle, saddle.swapped)))


def direct_points(saddle: SaddleProblem, options: SolveOptions) -> Iterator[Iterate]:
    """Yield the solution of the normal equations, and then that of the whole system, which is slower but more exact."""
    with contextlib.suppress(np.linalg.LinAlgError):
        if _eliminates_u(saddle):
            yield _normal_solution(saddle)
        elif _eliminates_u(saddle.swapped):
            yield _normal_solution(saddle.swapped)[::-1]
    start = np.zeros(saddle.x_cost.size), np.zeros(saddle.u_cost.size)
    if (band := Band.of(saddle.design)) and (exact := active_set_solution(saddle, band, start, options)):
        yield exact


def _eliminates_u(saddle: SaddleProblem) -> bool:
    """Return whether eliminating u leaves a band in x, in the order that x has."""
    blocks = saddle.design.blocks
    if saddle.x_cost.is_bounded or not saddle.u_cost.compacted.strictly_convex.all():
        return False
    return bool(blocks) and all(
        block.shape[1] == saddle.x_cost.size and block.diagonals and _width(block.diagonals) <= MOST_BANDWIDTH
        for *_, block in blocks
    )


def _width(matrix: Diagonals) -> int:
    return max(matrix.entries, default=0) - min(matrix.entries, default=0)


def _normal_solution(saddle: SaddleProblem) -> Iterate:
    x_cost, u_cost, design = saddle.x_cost, saddle.u_cost.compacted, saddle.design
    factor = linalg.cholesky_banded(_normal_matrix(saddle), overwrite_ab=True, lower=True, check_finite=False)
    x = np.zeros(x_cost.size)
    u = u_cost.conjugate_argmax(design @ x)
    for _ in range(_MOST_REFINEMENTS):
        residual = x_cost.gradient(x) + design.rmatvec(u)
        step = linalg.cho_solve_banded((factor, True), residual, overwrite_b=True, check_finite=False)
        x -= step
        u = u_cost.conjugate_argmax(design @ x)
        if np.linalg.norm(step) <= _CONVERGED * np.linalg.norm(x):
            return x, u
    raise np.linalg.LinAlgError


def _normal_matrix(saddle: SaddleProblem) -> Array:
    """Return the lower diagonals of the Hessian in x once u is eliminated, in LAPACK's band storage."""
    u_cost = saddle.u_cost.compacted
    weights = expanded(np.where(u_cost.lower == u_cost.upper, 0, 1 / u_cost.quadratic), u_cost.size)
    blocks = [(weights[rows], block.diagonals) for rows, _, block in saddle.design.blocks if block.diagonals]
    lower = np.zeros((1 + max(_width(matrix) for _, matrix in blocks), saddle.x_cost.size))
    lower[0] = saddle.x_cost.quadratic
    for row_weights, matrix in blocks:
        for near, far in itertools.combinations_with_replacement(sorted(matrix.entries), 2):
            start, stop = matrix.extent(near)[0].start, matrix.extent(far)[0].stop
            if start < stop:
                first = compacted(matrix.entries[near][: stop - start])
                second = compacted(matrix.entries[far][start - stop :])
                lower[far - near, start + near : stop + near] += compacted(row_weights[start:stop]) * first * second
    return lower
