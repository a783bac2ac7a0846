"""Running a solver on a cone program, within a deadline. cvxpy is imported only when one is needed."""

from __future__ import annotations

import contextlib
import io
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from lagrange.errors import LagrangeError
from lagrange.solve.conic.program import Mask, Program, Solution
from lagrange.solve.conic.standard_form import dualized
from lagrange.solve.time_limit import CrashedError, TimedOutError, can_fork, isolated, spawned

QUICK_SIZE = 5_000
"""A continuous program with fewer nonzeros is solved in a moment, so it need not be interruptible."""
WHOLE_MATRICES = {"chordal_decomposition_enable": False}
"""Clarabel's chordal decomposition is quick, but it can end at a wrong point and call that optimal."""
HIGHS_SMALLEST = 1e-12
"""HiGHS drops a coefficient up to this size. No lower limit can be set, and its default is 1e-9."""
HIGHS_LIMITS = {
    "small_matrix_value": HIGHS_SMALLEST,
    **dict.fromkeys(["large_matrix_value", "infinite_bound", "infinite_cost"], 1e300),
}
"""By default HiGHS refuses a coefficient of 1e15, and takes a bound or a cost of 1e20 for infinite."""
_DEFAULT_ACCURACY = 1e-10
"""This is four digits finer than the default tolerance, and about the most that an interior-point method reaches."""
_GRACE_SECONDS = 1.0
_LEAST_SECONDS = 1e-3
"""Some solvers read a time limit of 0 as no limit."""
_HIGHS_FINEST_TOLERANCE = 1e-10
"""HiGHS refuses a smaller feasibility tolerance."""


@dataclass(frozen=True)
class Settings:
    solver: str
    accuracy: float = _DEFAULT_ACCURACY
    options: Mapping[str, Any] = field(default_factory=dict)
    restate: bool = False
    """If this is true, the conic dual is solved where possible, and the variables are read from its multipliers."""
    active_rows: Mask | None = None
    """HiGHS starts a linear program from the vertex at which these rows hold as equations."""


@cache
def installed(name: str) -> str:
    """Return a solver's name as cvxpy spells it."""
    import cvxpy as cp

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
            **dict.fromkeys(
                ["primal_feasibility_tolerance", "dual_feasibility_tolerance"], max(10 * eps, _HIGHS_FINEST_TOLERANCE)
            ),
            **HIGHS_LIMITS,
            "mip_rel_gap": eps,
            "time_limit": seconds,
        },
        "SCS": {"eps_abs": 10 * eps, "eps_rel": 10 * eps, "max_iters": 25_000, "time_limit_secs": seconds},
        "OSQP": {"eps_abs": 10 * eps, "eps_rel": 10 * eps, "max_iter": 100_000, "time_limit": seconds},
    }
    return {**known.get(settings.solver, {}), **settings.options}


def run(program: Program, settings: Settings, deadline: float) -> Solution:
    """Solve the program by `deadline`, which is a reading of `time.monotonic`."""
    if time.monotonic() >= deadline:
        return Solution("limit")
    if not program.q.size:
        return Solution("optimal", np.zeros(0), np.zeros_like(program.b))
    if settings.restate and (other := dualized(program)):
        return other.undone(run(other.program, replace(settings, restate=False), deadline))
    from lagrange.solve.conic.through_cvxpy import prepared

    options = _options(settings, max(deadline - time.monotonic(), _LEAST_SECONDS))
    solved = prepared(program, settings.solver, options, settings.active_rows)
    with contextlib.redirect_stdout(io.StringIO()):  # SCS prints warnings even when it is told to be quiet.
        if program.size < QUICK_SIZE and not program.integer.any():
            return solved()
        seconds = deadline - time.monotonic() + _GRACE_SECONDS
        try:
            if can_fork() or any(name.startswith("time_limit") for name in options):
                return isolated(solved, seconds)
            # A thread cannot be stopped, and this solver would not stop by itself.
            return spawned(partial(_solved, program, settings.solver, options), seconds)
        except TimedOutError:
            return Solution("limit")
        except CrashedError:
            return Solution("failed")


def _solved(program: Program, solver: str, options: dict[str, Any]) -> Solution:
    from lagrange.solve.conic.through_cvxpy import prepared

    return prepared(program, solver, options)()
