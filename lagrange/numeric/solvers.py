"""Handing a cone program to a solver, through cvxpy."""

from __future__ import annotations

import contextlib
import io
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import cvxpy as cp
import numpy as np

from lagrange.errors import LagrangeError
from lagrange.evaluation.operands import Array
from lagrange.numeric.isolation import isolated
from lagrange.numeric.program import Cones, Program, Solution
from lagrange.numeric.standard_form import restated

QUICK_SIZE = 5_000
"""A continuous program with fewer nonzeros is solved in a moment, so it need not be interruptible."""
_GRACE_SECONDS = 1.0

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


@dataclass(frozen=True)
class Settings:
    solver: str
    accuracy: float = 1e-10
    options: Mapping[str, Any] = field(default_factory=dict)
    restate: bool = False
    """Whether to solve for matrix variables as multipliers, where that is possible."""


@cache
def installed(name: str) -> str:
    """A solver's name as cvxpy spells it."""
    if name.upper() not in cp.installed_solvers():
        raise LagrangeError(
            f"no solver called {name:.40} is installed", f"use auto, or one of: {', '.join(cp.installed_solvers())}"
        )
    return name.upper()


def _options(settings: Settings, seconds: float) -> dict[str, Any]:
    eps = settings.accuracy
    known: dict[str, dict[str, Any]] = {
        "CLARABEL": {
            **dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], eps),
            "time_limit": seconds,
            "accept_unknown": True,
            "max_threads": 1,  # Its pool of threads would not survive a fork.
        },
        "PIQP": {
            **dict.fromkeys(["eps_abs", "eps_duality_gap_abs", "eps_duality_gap_rel"], eps),
            "eps_rel": eps / 100,
        },
        "HIGHS": {
            **dict.fromkeys(["primal_feasibility_tolerance", "dual_feasibility_tolerance"], max(10 * eps, 1e-10)),
            "mip_rel_gap": eps,
            "time_limit": seconds,
        },
        "SCS": {"eps_abs": 10 * eps, "eps_rel": 10 * eps, "max_iters": 25_000, "time_limit_secs": seconds},
        "OSQP": {"eps_abs": 10 * eps, "eps_rel": 10 * eps, "max_iter": 100_000, "time_limit": seconds},
    }
    return {**known.get(settings.solver, {}), **settings.options}


def run(program: Program, settings: Settings, deadline: float) -> Solution:
    """`deadline` is a reading of `time.monotonic`."""
    if time.monotonic() >= deadline:
        return Solution("limit")
    if not program.q.size:
        return Solution("optimal", np.zeros(0), np.zeros_like(program.b))
    if settings.restate and (other := restated(program)):
        return other.undone(run(other.program, replace(settings, restate=False), deadline))
    problem, x = as_cvxpy(program)
    options = _options(settings, max(deadline - time.monotonic(), 1e-3))
    with warnings.catch_warnings(action="ignore"):
        try:
            data, chain, inverse = problem.get_problem_data(settings.solver, solver_opts=options)
        except cp.SolverError:
            raise LagrangeError(
                f"{settings.solver} cannot solve this kind of problem", "leave the solver to lagrange, or name another"
            ) from None

    def solved() -> Solution:
        try:
            with warnings.catch_warnings(action="ignore"):
                problem.unpack_results(chain.solve_via_data(problem, data, solver_opts=options), chain, inverse)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # A panic in Clarabel is no Exception.
            return Solution("failed")
        status = _STATUSES.get(problem.status, "failed")
        if x.value is None or not np.isfinite(x.value).all():
            return Solution("failed" if status in ("optimal", "inaccurate") else status)
        return Solution(status, np.asarray(x.value, dtype=float), _multipliers(program, problem.constraints))

    with contextlib.redirect_stdout(io.StringIO()):  # SCS prints warnings even when it is told to be quiet.
        if program.size < QUICK_SIZE and not program.integer.any():
            return solved()
        solution = isolated(solved, deadline - time.monotonic() + _GRACE_SECONDS)
    return solution or Solution("limit" if time.monotonic() >= deadline else "failed")


def as_cvxpy(program: Program) -> tuple[Any, Any]:
    """The problem and its one variable. It has a constraint for each batch of cones, and for each matrix."""
    x = cp.Variable(program.q.size, integer=np.nonzero(program.integer) if program.integer.any() else False)

    def at(rows: Any) -> Any:
        return program.A[rows.ravel()] @ x + program.b[rows.ravel()]

    constraints = []
    for cones, rows in program.parts():
        if cones.kind == "zero":
            constraints.append(cp.Zero(at(rows)))
        elif cones.kind == "nonneg":
            constraints.append(cp.NonNeg(at(rows)))
        elif cones.kind == "soc":
            rest = cp.reshape(at(rows[:, 1:]), (cones.size - 1, cones.count), order="F")
            constraints.append(cp.SOC(at(rows[:, 0]), rest))
        elif cones.kind == "exp":
            constraints.append(cp.ExpCone(*map(at, rows.T)))
        elif cones.kind == "power":
            constraints.append(cp.PowCone3D(*map(at, rows.T), cones.exponents))
        else:
            constraints += [cp.PSD(cp.reshape(at(own), (cones.order, cones.order), order="F")) for own in rows]
    objective = program.q @ x
    if program.P.nnz:
        objective += cp.quad_form(x, cp.psd_wrap(program.P / 2))
    return cp.Problem(cp.Minimize(objective), constraints), x


def _multipliers(program: Program, constraints: list[Any]) -> Array | None:
    values = [[dual.value for dual in constraint.dual_variables] for constraint in constraints]
    if any(value is None for own in values for value in own):
        return None
    found = iter(values)

    def batch(cones: Cones) -> Array:
        if cones.kind == "psd":
            return np.ravel([next(found)[0] for _ in range(cones.count)])
        parts = np.vstack([np.reshape(part, (-1, cones.count)) for part in next(found)]).T.ravel()
        return -parts if cones.kind == "zero" else parts

    z = np.concatenate([np.zeros(0), *map(batch, program.cones)])
    return z if np.isfinite(z).all() else None
