"""Proofs that a cone program is infeasible or has no floor: found by a solver, and then verified here.

A sum that must vanish may miss by a tiny share of its own terms, never by a tiny absolute amount: a problem whose
solution is merely huge has no such proof.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from lagrange.evaluation.operands import Array
from lagrange.numeric.cones import inside, inward, rotation, unrotation
from lagrange.numeric.faces import on_faces
from lagrange.numeric.program import Cones, Program, Solution
from lagrange.numeric.scaling import equilibration
from lagrange.numeric.solvers import Settings, run

CANCELLATION = 1e-11
"""The share of its terms by which a sum may miss 0."""
_CONE_SLACK = 1e-8
_LEAST_GAIN = 1e-9
"""The share of its terms by which the deciding sum must be negative."""
_NOISE_LEVELS = (1e-12, 1e-9, 1e-7, 1e-5, 1e-3, 0)


def _solutions(program: Program, deadline: float) -> Iterator[Solution]:
    for solver in ("HIGHS", "CLARABEL") if program.linear else ("CLARABEL",):
        yield run(program, Settings(solver), deadline)


def _cleaned(vector: Array) -> Iterator[Array]:
    for level in _NOISE_LEVELS:
        yield np.where(np.abs(vector) > level * np.abs(vector).max(initial=0), vector, 0)


def _sums(matrix: Any, vector: Array) -> Array:
    """The product, with 0 where the terms cancel."""
    sums = matrix @ vector
    return np.where(np.abs(sums) <= CANCELLATION * (abs(matrix) @ np.abs(vector)), 0, sums)


def _balanced(matrix: Any, vector: Array) -> Array:
    """With each entry changed by as small a share of itself as makes the product vanish."""
    if not _sums(matrix, vector).any():
        return vector
    terms = matrix @ sparse.diags_array(vector)
    sizes = abs(terms).sum(1)
    terms = sparse.diags_array(1 / np.where(sizes > 0, sizes, 1)) @ terms
    return np.asarray(vector * (1 - lsqr(terms, terms.sum(1), atol=0, btol=0, iter_lim=500)[0]))


def _in_cones(program: Program, rotated: Array, dual: bool) -> bool:
    if (rotated[program.rows_of("nonneg")] < 0).any() or (not dual and rotated[program.rows_of("zero")].any()):
        return False
    return all(inside(cones, rotated[rows], _CONE_SLACK, dual) for cones, rows in program.parts() if cones.curved)


def _negative(costs: Array, vector: Array) -> bool:
    return bool(costs @ vector < -_LEAST_GAIN * (np.abs(costs) @ np.abs(vector)))


def conflict(whole: Program, deadline: float) -> Array | None:
    """Weights z in the dual cones with A'z = 0 and b'z < 0, so that no point satisfies the rows."""
    restrictions, picked = whole.restrictions()
    if not restrictions.b.size:
        return None
    scaling = equilibration(restrictions)
    program = scaling.applied(restrictions)
    equations = np.flatnonzero(program.rows_of("zero"))
    both_ways = sparse.vstack([sparse.eye_array(program.b.size), -program.selection(equations)], format="csr")
    cones = [replace(batch, kind="nonneg") if batch.kind == "zero" else batch for batch in program.cones]
    elastic = program.recombined(both_ways, [*cones, Cones("nonneg", equations.size)])
    turn = rotation(program)
    transposed, offsets = sparse.csr_array((turn @ program.A).T), turn @ program.b
    for solution in _solutions(elastic.loosened(inward(elastic)), deadline):
        if solution.z is None or solution.x is None or solution.x[-1] <= 0:
            continue
        for rough in _cleaned(unrotation(program).T @ (both_ways.T @ solution.z[:-1])):
            z = _balanced(transposed, rough)
            if not _sums(transposed, z).any() and _negative(offsets, z) and _in_cones(program, z, dual=True):
                return np.asarray(picked.T @ scaling.multipliers(restrictions, turn.T @ z))
    return None


def descent(whole: Program, deadline: float) -> Array | None:
    """A direction d with Ad in the cones, Pd = 0 and q'd < 0, along which the cost falls from any feasible point."""
    if not whole.q.any():
        return None
    continuous = replace(whole, integer=np.zeros_like(whole.integer), restricts=np.ones_like(whole.restricts))
    flat = sparse.csr_array(whole.P)[whole.P.diagonal() != 0]
    homogeneous = replace(continuous, b=np.zeros_like(whole.b)).with_cost(whole.q)
    homogeneous = homogeneous.with_rows("zero", flat, np.zeros(flat.shape[0]))
    homogeneous = (on_faces(homogeneous) or (homogeneous,))[0]
    scaling = equilibration(homogeneous)
    program = scaling.applied(homogeneous)
    unit = sparse.eye_array(program.q.size)
    boxed = program.with_rows("nonneg", sparse.vstack([unit, -unit]), np.ones(2 * program.q.size))
    rows = sparse.csr_array(rotation(program) @ program.A)
    for solution in _solutions(boxed, deadline):
        if solution.x is None or program.q @ solution.x >= 0:
            continue
        for rough in _cleaned(solution.x):
            tight = np.abs(rows @ rough) <= 1e-6 * (abs(rows) @ np.abs(rough))
            d = _balanced(rows[tight], rough)
            if _negative(program.q, d) and _in_cones(program, _sums(rows, d), dual=False):
                return np.asarray(d * scaling.columns)
    return None
