"""Farkas certificates of infeasibility and improving rays of unboundedness: found by a solver, verified here.

A sum that must vanish may miss by a tiny share of its terms, never by a tiny absolute amount: a problem whose
solution is merely huge has no such proof.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from lagrange.evaluation.operands import Array
from lagrange.solve.conic.cones import inside, interior_direction, rotation, unrotation
from lagrange.solve.conic.facial_reduction import facial_reduction
from lagrange.solve.conic.program import Cones, Program
from lagrange.solve.conic.scaling import equilibration
from lagrange.solve.conic.solvers import QUICK_SIZE, WHOLE_MATRICES, Settings, run
from lagrange.solve.tolerances import CERTIFICATE_CONE_SLACK, CERTIFICATE_RESIDUAL, LEAST_CERTIFICATE_GAIN

_ZERO_THRESHOLDS = (1e-12, 1e-9, 1e-7, 1e-5, 1e-3, 0)
"""Entries below each of these shares of the largest are zeroed in turn, as a solver's noise level is unknown."""
_ROUNDS = 8
_LARGEST_SLACK = 1e12
"""A rescaled slack is capped at this, so that the solver does not take it for infinite."""
_MAGNIFICATION = 1e5
"""The cost of a second phase I solve is multiplied by this, to lift it above the solver's tolerances."""
_DAMPING = 1e-9
"""This Tikhonov term keeps the least-norm system nonsingular when rows are dependent."""
_ACTIVE_ROW = 1e-6
"""A row is taken as active along a ray if it is within this share of its terms, well above a solver's error."""


def _solvers(program: Program) -> Iterator[Settings]:
    if program.linear:
        yield Settings("HIGHS")
    yield Settings("CLARABEL")
    if program.rows_of("psd").any() and program.size < QUICK_SIZE:
        yield Settings("CLARABEL", options=WHOLE_MATRICES)


def _thresholded(vector: Array) -> Iterator[Array]:
    for level in _ZERO_THRESHOLDS:
        yield np.where(np.abs(vector) > level * np.abs(vector).max(initial=0), vector, 0)


def _sums(matrix: Any, vector: Array) -> Array:
    """Return the product, with 0 where the terms cancel."""
    sums = matrix @ vector
    return np.where(np.abs(sums) <= CERTIFICATE_RESIDUAL * (abs(matrix) @ np.abs(vector)), 0, sums)


def _onto_null_space(matrix: Any, vector: Array) -> Array:
    """Project the vector onto the matrix's null space, changing each entry by as small a share as possible."""
    for _ in range(_ROUNDS):
        if not _sums(matrix, vector).any():
            break
        live = np.flatnonzero(vector)
        terms = matrix[:, live] @ sparse.diags_array(vector[live])
        sizes = abs(terms).sum(1)
        terms = sparse.diags_array(1 / sizes[sizes > 0]) @ terms[sizes > 0]
        kept = np.zeros(vector.size)
        kept[live] = 1 - _least_norm(terms, terms.sum(1))
        # An entry that has to lose half of itself is what a solver left of a 0.
        vector = np.where(kept > 0.5, vector * kept, 0)
    return vector


def _least_norm(matrix: Any, target: Array) -> Array:
    m, n = matrix.shape
    blocks = [[_DAMPING * sparse.eye_array(n), matrix.T], [matrix, -_DAMPING * sparse.eye_array(m)]]
    return np.asarray(splu(sparse.block_array(blocks, format="csc")).solve(np.append(np.zeros(n), target))[:n])


def _proves(program: Program, rotated: Array, gain: float, dual: bool) -> bool:
    """Return whether the rows lie in their cones, or so near that the miss cannot account for the gain."""
    if (rotated[program.rows_of("nonneg")] < 0).any() or (not dual and rotated[program.rows_of("zero")].any()):
        return False
    slack = min(gain * CERTIFICATE_RESIDUAL / LEAST_CERTIFICATE_GAIN, CERTIFICATE_CONE_SLACK)
    curved = (inside(cones, rotated[rows], slack, dual) for cones, rows in program.parts() if cones.curved)
    return gain > LEAST_CERTIFICATE_GAIN and all(curved)


def _gain(costs: Array, vector: Array) -> float:
    """Return how negative the deciding sum is, as a share of its terms.

    In balanced units each entry counts even where its cost is 0, or a large one could hide a fault among small ones.
    """
    return float(-(costs @ vector) / ((np.abs(costs) + 1) @ np.abs(vector))) if vector.any() else 0


def _phase_one_multipliers(program: Program, deadline: float) -> Iterator[Array]:
    """Yield the multipliers of the phase I problem, which are candidates for a Farkas certificate.

    A solver's tolerances are absolute. So linear rows are tried again from the nearest point, with their violations and
    the cost magnified: that shows a faint conflict, and leaves no multiplier with the wrong sign.
    """
    for settings in _solvers(program):
        loosened = program.phase_one(interior_direction(program))
        for _ in range(2 if program.linear else 1):
            solution = run(loosened, settings, deadline)
            if solution.x is None or solution.z is None:
                break
            if solution.x[-1] > 0:
                yield solution.z[:-1]
            x = solution.x[:-1]
            rows = program.A @ x + program.b
            if (
                program.linear
                and (rows >= -LEAST_CERTIFICATE_GAIN * (abs(program.A) @ np.abs(x) + np.abs(program.b))).all()
            ):
                return
            b = np.append(np.minimum(rows / max(-rows.min(), 1 / _LARGEST_SLACK), _LARGEST_SLACK), 1)
            loosened = replace(loosened, b=b, q=loosened.q * _MAGNIFICATION)


def _with_bounds(program: Program, z: Array) -> Array:
    """Return z with weights added on the tightest bounds, which cancel what it leaves in their columns."""
    A, z = sparse.csr_array(program.A), z.copy()
    rows = np.flatnonzero((np.diff(A.indptr) == 1) & (program.rows_of("nonneg") | program.rows_of("zero")))
    columns, entries = A.indices[A.indptr[rows]], A.data[A.indptr[rows]]
    weights = -_sums(A.T, z)[columns] / entries
    usable = np.flatnonzero((weights > 0) | program.rows_of("zero")[rows])
    usable = usable[np.argsort((weights * program.b[rows])[usable])]
    tightest = usable[np.unique(columns[usable], return_index=True)[1]]
    z[rows[tightest]] += weights[tightest]
    return z


def farkas_certificate(whole: Program, deadline: float, guess: Array | None = None) -> Array | None:
    """Return a Farkas certificate: z in the dual cones with A'z = 0 and b'z < 0, so that no point is feasible.

    A guess, which may leave out the bounds, is verified in place of the multipliers of a phase I solve.
    """
    restrictions, picked = whole.restrictions()
    if not restrictions.b.size:
        return None
    scaling = equilibration(restrictions)
    program = scaling.applied(restrictions)
    equations = np.flatnonzero(program.rows_of("zero"))
    both_ways = sparse.vstack([sparse.eye_array(program.b.size), -program.selection(equations)], format="csr")
    cones = [replace(batch, kind="nonneg") if batch.kind == "zero" else batch for batch in program.cones]
    elastic = program.recombined(both_ways, [*cones, Cones("nonneg", equations.size)])
    rotate = rotation(program)
    transposed, offsets = sparse.csr_array((rotate @ program.A).T), rotate @ program.b
    candidates: Iterable[Array] = (both_ways.T @ found for found in _phase_one_multipliers(elastic, deadline))
    if guess is not None:
        candidates = [scaling.rescaled_multipliers(restrictions, _with_bounds(restrictions, picked @ guess))]
    for multipliers in candidates:
        for rough in _thresholded(unrotation(program).T @ multipliers):
            z = _onto_null_space(transposed, rough)
            if not _sums(transposed, z).any() and _proves(program, z, _gain(offsets, z), dual=True):
                return np.asarray(picked.T @ scaling.multipliers(restrictions, rotate.T @ z))
    return None


def improving_ray(whole: Program, deadline: float) -> Array | None:
    """Return a recession direction d with Ad in the cones, Pd = 0 and q'd < 0, along which the cost falls for ever."""
    if not whole.q.any():
        return None
    continuous = replace(whole, integer=np.zeros_like(whole.integer), restricts=np.ones_like(whole.restricts))
    quadratic_rows = sparse.csr_array(whole.P)[whole.P.diagonal() != 0]
    homogeneous = replace(continuous, b=np.zeros_like(whole.b)).with_cost(whole.q)
    homogeneous = homogeneous.with_rows("zero", quadratic_rows, np.zeros(quadratic_rows.shape[0]))
    homogeneous = (facial_reduction(homogeneous) or (homogeneous,))[0]
    scaling = equilibration(homogeneous)
    program = scaling.applied(homogeneous)
    unit = sparse.eye_array(program.q.size)
    boxed = program.with_rows("nonneg", sparse.vstack([unit, -unit]), np.ones(2 * program.q.size))
    rows = sparse.csr_array(rotation(program) @ program.A)
    for settings in _solvers(boxed):
        solution = run(boxed, settings, deadline)
        if solution.x is None or program.q @ solution.x >= 0:
            continue
        for rough in _thresholded(solution.x):
            tight = np.abs(rows @ rough) <= _ACTIVE_ROW * (abs(rows) @ np.abs(rough))
            d = _onto_null_space(rows[tight], rough)
            if _proves(program, _sums(rows, d), _gain(program.q, d), dual=False):
                return np.asarray(d * scaling.columns)
    return None
