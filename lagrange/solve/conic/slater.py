"""Slater's condition: the search for a strictly feasible point, which proves strong duality."""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from lagrange.algebra.nodes import Ref
from lagrange.algebra.terms import factor_terms
from lagrange.analysis.convexity import is_piecewise_affine
from lagrange.evaluation.domains import is_inside_domains
from lagrange.evaluation.operands import Array
from lagrange.solve.conic.checking import Checked, Checker, Point, size_of
from lagrange.solve.conic.cones import inside, interior_direction, rotation
from lagrange.solve.conic.program import Program
from lagrange.solve.conic.retry_plan import has_costly_matrix
from lagrange.solve.conic.scaling import Scaling
from lagrange.solve.conic.solvers import Settings, run
from lagrange.solve.tolerances import LEAST_SLATER_MARGIN, SLATER_LINEAR_VIOLATION, SLATER_SAFETY_FACTOR

_PHASE_ONE_ACCURACY = 1e-9
"""This is `SLATER_SAFETY_FACTOR` times finer than the least margin."""
_STEPS = (1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5)
"""These step lengths into the interior are tried in turn; a long one may cross another constraint."""
_MOST_ITERATIONS = 50


def strictly_feasible(restrictions: Program, scaling: Scaling, deadline: float) -> Array | None:
    """Return a Slater point, which satisfies the linear rows and lies well inside every curved cone, or None."""
    program = scaling.applied(restrictions)
    direction = np.where(program.rows_of("nonneg"), 0, interior_direction(program))
    if has_costly_matrix(program):
        settings = Settings("SCS", _PHASE_ONE_ACCURACY, {"max_iters": 2_000})
    else:
        settings = Settings("CLARABEL", _PHASE_ONE_ACCURACY)
    solution = run(program.phase_one(direction), settings, deadline)
    if solution.x is None or solution.z is None:
        return None
    x, margin = solution.x[:-1], -solution.x[-1]
    rows = program.A @ x + program.b
    violations = _linear_violations(program, rows)
    # The margin must not be one that the residuals of the linear rows could account for.
    if margin < max(
        LEAST_SLATER_MARGIN,
        SLATER_SAFETY_FACTOR * float(violations @ np.abs(solution.z[:-1])),
        SLATER_SAFETY_FACTOR * violations.max(),
    ):
        return None
    return np.asarray(x * scaling.columns) if _well_inside(program, rows, margin / 2) else None


def stepped_inside(restrictions: Program, scaling: Scaling, x: Array, z: Array) -> Array | None:
    """Find a Slater point without a solver, by stepping from an optimum x off each cone that z shows to be active."""
    program, x, z = scaling.applied(restrictions), x / scaling.columns, scaling.rescaled_multipliers(restrictions, z)
    equations, inequalities = program.rows_of("zero"), program.rows_of("nonneg")
    cone_of = np.concatenate([np.repeat(cone_rows[:, 0], cones.size) for cones, cone_rows in program.parts()])
    rows, normal = program.A @ x + program.b, np.where(equations | inequalities, 1, z)
    multiplier_size = np.bincount(cone_of, z * interior_direction(program), z.size)
    normal = normal / np.where(equations | inequalities | (multiplier_size[cone_of] <= 0), 1, multiplier_size[cone_of])
    planes = sparse.csr_array((normal, (cone_of, np.arange(z.size))), shape=(z.size, z.size))
    active = np.flatnonzero(equations | (multiplier_size > np.abs(planes @ rows)))
    tangent = planes[active] @ program.A
    onto, away = (
        lsqr(tangent, target[active], atol=0, btol=0, iter_lim=_MOST_ITERATIONS)[0]
        for target in (-(planes @ rows), 1.0 * ~equations)
    )
    for step in _STEPS:
        point, margin = x + onto + step * away, step / 10
        rows = program.A @ point + program.b
        if _linear_violations(program, rows).max() <= SLATER_LINEAR_VIOLATION * margin and _well_inside(
            program, rows, margin
        ):
            return np.asarray(point * scaling.columns)
    return None


def is_slater_point(checker: Checker, checked: Checked) -> bool:
    """Return whether a point violates nothing, and is well inside each curved constraint and each domain."""
    problem, margin = checker.problem, LEAST_SLATER_MARGIN
    if checked.violation:
        return False
    for variable in problem.variables:
        value = checked.point[variable.name]
        if variable.definite and value.size and np.linalg.eigvalsh(value).min() <= margin * np.abs(value).max():
            return False
    here = checker.evaluator.at(checked.point, slack=math.inf)
    for row, points, residual in zip(problem.constraints, checker.families, checked.residuals, strict=True):
        if row.cone == "<<" or not is_piecewise_affine(row.expr):
            slack = residual.excess < -margin * residual.scale
            if not (slack.all() and is_inside_domains(here, row.expr, margin, points.scope)):
                return False
    return is_inside_domains(here, problem.objective, margin)


def has_slater_point_nearby(checker: Checker, point: Point) -> bool:
    """Try points on the way to the origin, with the identity added to each definite variable.

    Then try the point with each variable that bounds a curved function, as t does in f(x) <= t, moved away from it.
    """
    definite = [variable.name for variable in checker.problem.variables if variable.definite]
    for share in (1, 0.5, 0) if definite else (0.5, 0):
        trial = {name: share * array for name, array in point.items()}
        for name in definite:
            trial[name] = trial[name] + (size_of({name: point[name]}) or 1) * np.eye(point[name].shape[-1])
        if is_slater_point(checker, checker.check(trial)):
            return True
    curved = (row.expr for row in checker.problem.constraints if row.cone == "<=" and not is_piecewise_affine(row.expr))
    signs = {
        part.single.symbol.name: np.sign(float(part.data.number))
        for expr in curved
        for part in factor_terms(expr)
        if isinstance(part.single, Ref) and part.data.number
    }
    moved = {name: point[name] - sign * (size_of(point) or 1) for name, sign in signs.items()}
    return bool(moved) and is_slater_point(checker, checker.check({**point, **moved}))


def _linear_violations(program: Program, rows: Array) -> Array:
    """Return the violation of each linear row."""
    return np.where(program.rows_of("zero"), np.abs(rows), np.where(program.rows_of("nonneg"), np.maximum(-rows, 0), 0))


def _well_inside(program: Program, rows: Array, margin: float) -> bool:
    shrunk = rotation(program) @ (rows - margin * interior_direction(program))
    return all(inside(cones, shrunk[cone_rows], 0) for cones, cone_rows in program.parts() if cones.curved)
