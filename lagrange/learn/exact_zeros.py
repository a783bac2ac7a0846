"""The weights that complementary slackness holds at 0, where an interior-point method leaves them only near it.

A multiplier inside its cone makes its rows 0. For lambda*abs(w), that is a correlation below lambda in size.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np
from scipy import sparse

from lagrange.evaluation.operands import Array
from lagrange.solve.conic.checking import Point
from lagrange.solve.conic.program import Mask, Program
from lagrange.solve.conic.scaling import equilibration
from lagrange.solve.conic.side_solver import Candidate, SideSolver

_SLACK_RATIOS = (1.0, 1e-2, 1e-4)
"""A row counts as tight if its slack is under this multiple of its multiplier, each relative to the largest."""
_PARALLEL = 1e-9


def points_with_zeros(side: SideSolver, candidate: Candidate, weights: Collection[str]) -> Iterator[Point]:
    """Yield the candidate's point with exact zeros, from the boldest reading of its multipliers to the most wary."""
    solution, point = candidate.solution, candidate.checked.point
    if solution is None or solution.x is None or solution.z is None:
        return
    program, columns = side.lowered.program, side.lowered.columns
    scaling = equilibration(program) if side.faces else side.equilibrated
    scaled, x = scaling.applied(program), solution.x / scaling.columns
    z = scaling.rescaled_multipliers(program, solution.z)
    slack = (scaled.A @ x + scaled.b) / (np.abs(x).max(initial=0) or 1)
    tried = np.zeros(0, bool)
    for ratio in _SLACK_RATIOS:
        tight = _tight_rows(scaled, slack, ratio * z / (np.abs(z).max(initial=0) or 1))
        zeros = np.append(_forced_zeros(sparse.csr_array(program.A)[tight & (program.b == 0)]), False)
        if not np.array_equal(zeros, tried) and any(point[name][zeros[columns[name]]].any() for name in weights):
            yield {name: np.where(zeros[columns[name]], 0.0, array) for name, array in point.items()}
        tried = zeros


def _tight_rows(program: Program, slack: Array, multipliers: Array) -> Mask:
    """Return the equations, and the rows of each cone whose multiplier is farther inside it than they are from 0."""
    tight = program.rows_of("zero")
    for cones, rows in program.parts():
        if cones.kind in ("nonneg", "soc"):
            depth = multipliers[rows[:, 0]] - np.linalg.norm(multipliers[rows[:, 1:]], axis=1)
            tight[rows] = (np.abs(slack[rows]).max(axis=1) < depth)[:, None]
    return tight


def _forced_zeros(equations: sparse.csr_array) -> Mask:
    """Return the columns that `equations @ x == 0` makes 0 by a row with one entry, or by two rows on the same two."""
    zeros = np.zeros(equations.shape[1], bool)
    while True:
        live = sparse.csr_array(equations @ sparse.diags_array((~zeros).astype(float)))
        live.eliminate_zeros()
        live.sort_indices()
        counts, starts = np.diff(live.indptr), live.indptr[:-1]
        entries = starts[counts == 2, None] + np.arange(2)
        entries = entries[np.lexsort(live.indices[entries].T)]
        pairs, slopes = live.indices[entries], np.divide(*live.data[entries].T)
        crossing = (pairs[1:] == pairs[:-1]).all(axis=1) & ~np.isclose(slopes[1:], slopes[:-1], _PARALLEL, 0)
        found = np.concatenate([live.indices[starts[counts == 1]], pairs[1:][crossing].ravel()])
        if not found.size:
            return zeros
        zeros[found] = True
