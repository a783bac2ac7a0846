"""A cone program in cvxpy's terms, and a solver's answer in the program's. Importing this takes a second."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np

from lagrange.errors import LagrangeError
from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.conic.native import prepared_natively
from lagrange.solve.conic.program import Cones, Mask, Program, Solution

_STATUSES = {
    cp.OPTIMAL: "optimal",
    cp.OPTIMAL_INACCURATE: "inaccurate",
    cp.INFEASIBLE: "infeasible",
    cp.INFEASIBLE_INACCURATE: "infeasible",
    cp.settings.INFEASIBLE_OR_UNBOUNDED: "infeasible",
    cp.UNBOUNDED: "unbounded",
    cp.UNBOUNDED_INACCURATE: "unbounded",
    cp.USER_LIMIT: "limit",
}


def prepared(
    program: Program, solver: str, options: dict[str, Any], active_rows: Mask | None = None
) -> Callable[[], Solution]:
    """Build the solver's input, and return a function that runs the solver on it."""
    run = prepared_natively(program, solver, options, active_rows) or prepared_by_cvxpy(program, solver, options)

    def solved() -> Solution:
        try:
            return run()
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # A panic in Clarabel is no Exception.
            return Solution("failed")

    return solved


def prepared_by_cvxpy(program: Program, solver: str, options: dict[str, Any]) -> Callable[[], Solution]:
    problem, x = as_cvxpy(program)
    with warnings.catch_warnings(action="ignore"):
        try:
            data, chain, inverse = problem.get_problem_data(solver, solver_opts=options)
        except cp.SolverError:
            raise LagrangeError(
                f"{solver} cannot solve this kind of problem", "leave the solver to lagrange, or name another"
            ) from None

    def solved() -> Solution:
        with warnings.catch_warnings(action="ignore"):
            problem.unpack_results(chain.solve_via_data(problem, data, solver_opts=options), chain, inverse)
        status = _STATUSES.get(problem.status, "failed")
        if x.value is None or not np.isfinite(x.value).all():
            return Solution("failed" if status in ("optimal", "inaccurate") else status)
        return Solution(status, np.asarray(x.value, dtype=float), _multipliers(program, problem.constraints))

    return solved


def as_cvxpy(program: Program) -> tuple[Any, Any]:
    """Return the problem and its one variable. It has a constraint for each batch of cones, and for each matrix."""
    x = cp.Variable(program.q.size, integer=np.nonzero(program.integer) if program.integer.any() else False)

    def at(rows: Any) -> Any:
        which = rows.ravel()
        if which.size and which[-1] - which[0] == which.size - 1:
            which = slice(which[0], which[-1] + 1)
        return program.A[which] @ x + program.b[which]

    constraints = [stated for cones, rows in program.parts() for stated in cone_constraints(cones, rows, at)]
    objective = program.q @ x
    if program.P.nnz:
        objective += cp.quad_form(x, cp.psd_wrap(program.P / 2))
    return cp.Problem(cp.Minimize(objective), constraints), x


def cone_constraints(cones: Cones, rows: Positions, at: Callable[[Positions], Any]) -> list[Any]:
    """Return the constraints of one batch. `at` gives the affine function of some rows, as a vector."""
    if cones.kind == "zero":
        return [cp.Zero(at(rows))]
    if cones.kind == "nonneg":
        return [cp.NonNeg(at(rows))]
    if cones.kind == "soc":
        return [cp.SOC(at(rows[:, 0]), cp.reshape(at(rows[:, 1:]), (cones.size - 1, cones.count), order="F"))]
    if cones.kind == "exp":
        return [cp.ExpCone(*map(at, rows.T))]
    if cones.kind == "power":
        return [cp.PowCone3D(*map(at, rows.T), cones.exponents)]
    return [cp.PSD(cp.reshape(at(matrix), (cones.order, cones.order), order="F")) for matrix in rows]


def _multipliers(program: Program, constraints: list[Any]) -> Array | None:
    values = [[dual.value for dual in constraint.dual_variables] for constraint in constraints]
    if any(value is None for duals in values for value in duals):
        return None
    found = iter(values)

    def batch(cones: Cones) -> Array:
        if cones.kind == "psd":
            return np.ravel([next(found)[0] for _ in range(cones.count)])
        parts = np.vstack([np.reshape(part, (-1, cones.count)) for part in next(found)]).T.ravel()
        return -parts if cones.kind == "zero" else parts

    z = np.concatenate([np.zeros(0), *map(batch, program.cones)])
    return z if np.isfinite(z).all() else None
