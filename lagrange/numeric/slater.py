"""The search for a strictly feasible point."""

from __future__ import annotations

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.numeric.attempts import has_costly_matrix
from lagrange.numeric.cones import inside, inward, rotation
from lagrange.numeric.program import Program
from lagrange.numeric.scaling import Scaling
from lagrange.numeric.solvers import Settings, run

_LEAST_MARGIN = 1e-7
_SAFETY = 100


def strictly_feasible(restrictions: Program, scaling: Scaling, deadline: float) -> Array | None:
    """A point that satisfies the linear rows and lies well inside every curved cone, if one is found."""
    program = scaling.applied(restrictions)
    equations, inequalities = program.rows_of("zero"), program.rows_of("nonneg")
    direction = np.where(inequalities, 0, inward(program))
    settings = Settings("SCS", 1e-9, {"max_iters": 2_000}) if has_costly_matrix(program) else Settings("CLARABEL", 1e-9)
    solution = run(program.loosened(direction), settings, deadline)
    if solution.x is None or solution.z is None:
        return None
    x, margin = solution.x[:-1], -solution.x[-1]
    rows = program.A @ x + program.b
    missed = np.where(equations, np.abs(rows), np.where(inequalities, np.maximum(-rows, 0), 0))
    # The margin must not be something that the residuals of the linear rows could have bought.
    if margin < max(_LEAST_MARGIN, _SAFETY * float(missed @ np.abs(solution.z[:-1])), _SAFETY * missed.max()):
        return None
    shrunk = rotation(program) @ (rows - margin / 2 * direction)
    if all(inside(cones, shrunk[own], 0) for cones, own in program.parts() if cones.curved):
        return np.asarray(x * scaling.columns)
    return None
