"""The direct route to HiGHS, for linear and mixed-integer programs.

A bound that is taken from HiGHS holds only if the program reached it unchanged.
"""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace

import highspy
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lagrange.evaluation.operands import Array
from lagrange.solve.conic.highs_input import linear_model, silent_solver
from lagrange.solve.conic.program import Cones, Program
from lagrange.solve.conic.scaling import has_wide_range, integer_equilibration, unscaled
from lagrange.solve.conic.solvers import HIGHS_LIMITS, HIGHS_SMALLEST

_NEGLIGIBLE_TERM = 1e-12
"""A term that can never reach this share of its row is moved into the row's bounds, so that it affects no scaling."""
_COARSE_SPACING = 1e-3
"""Where floats are further apart than this, a number may be whole only because it was rounded."""
_WIDEST_ROW, _WIDEST_CANCELLING = 1e12, 1e9
"""The greatest ratios of a big M to its row's smallest coefficient, alone and when cancelled as in M*(1 - z).

In sixteen digits, the second leaves the small terms good to 1e-7.
"""
_LEAST_COST = 100
"""A cost under this many tolerances may be taken for 0."""
_FEASIBILITY_TOLERANCE = 1e-9
"""The default is a tenth of what the search's check lets a point violate."""
_LEAST_SECONDS = 1e-3
"""HiGHS needs a positive time limit."""


@dataclass(frozen=True)
class Answer:
    x: Array | None = None
    """The best point that was found."""
    bound: float = -math.inf
    """A proven lower bound on the optimum, which is infinite if no point is feasible."""


def inequalities(cost: Array, G: Array, h: Array, A: Array | None = None, b: Array | None = None) -> Program:
    """Return the program that minimizes cost'x with Gx <= h and Ax = b."""
    n = cost.size
    cones = (Cones("nonneg", h.size),)
    no_hessian, continuous = sparse.csr_array((n, n)), np.zeros(n, bool)
    program = Program(no_hessian, cost, 0.0, sparse.csr_array(-G), h, cones, continuous, np.ones(h.size, bool))
    return program if A is None or b is None else program.with_rows("zero", sparse.csr_array(A), -b)


def minimize(
    program: Program,
    lower: Array | float = -math.inf,
    upper: Array | float = math.inf,
    *,
    tolerance: float = _FEASIBILITY_TOLERANCE,
    deadline: float = math.inf,
    presolve: bool = True,
    gap: float = 0.0,
) -> Answer:
    """Return a point and a bound. There is no bound if HiGHS would drop or round away numbers, even rescaled."""
    if not program.q.size:
        return Answer(np.zeros(0), program.constant)
    low, high = (np.broadcast_to(end, program.q.shape) for end in (lower, upper))
    program, slack = _without_negligible_terms(program, np.maximum(np.abs(low), np.abs(high)))
    scaling = integer_equilibration(program) if has_wide_range(program) else unscaled(program)
    if program.integer.any():
        slack += _rounding_of(program.b, tolerance)
    scaled, low, high = scaling.applied(program), low / scaling.columns, high / scaling.columns
    highs = configured_solver(
        time_limit=max(deadline - time.monotonic(), _LEAST_SECONDS),
        presolve="choose" if presolve else "off",
        mip_rel_gap=gap,
        mip_abs_gap=0.0,
        **{f"{kind}_feasibility_tolerance": tolerance for kind in ("mip", "primal", "dual")},
    )
    # HiGHS warns when it changes a model that it is given.
    taken = highs.passModel(_model(scaled, slack * scaling.rows, low, high))
    if taken == highspy.HighsStatus.kError or highs.run() == highspy.HighsStatus.kError:
        return Answer()
    info = highs.getInfo()
    found = info.primal_solution_status == highspy.kSolutionStatusFeasible
    x = np.array(highs.getSolution().col_value) * scaling.columns if found else None
    if taken != highspy.HighsStatus.kOk or not keeps_coefficients(scaled) or _exceeds_precision(scaled):
        return Answer(x)
    bound = _bound(highs, bool(program.integer.any()))
    tiny_costs = (scaled.q != 0) & (np.abs(scaled.q) < _LEAST_COST * tolerance) & (bound < math.inf)
    return Answer(x, float(bound - np.abs(scaled.q[tiny_costs]) @ (high - low)[tiny_costs]) / scaling.cost)


class WarmProgram:
    """A well-scaled LP stays in HiGHS, so that each new cost starts from the last basis. Integrality is dropped."""

    def __init__(self, program: Program, lower: Array, upper: Array) -> None:
        tolerances = {f"{kind}_feasibility_tolerance": _FEASIBILITY_TOLERANCE for kind in ("primal", "dual")}
        self._highs = configured_solver(presolve="off", **tolerances)
        continuous = replace(program, integer=np.zeros_like(program.integer))
        taken = self._highs.passModel(_model(continuous, np.zeros(program.b.size), lower, upper))
        self._unchanged = taken == highspy.HighsStatus.kOk

    def minimize(self, cost: Array, deadline: float) -> Answer:
        highs = self._highs
        highs.changeColsCost(cost.size, np.arange(cost.size, dtype=np.int32), cost)
        # The limit counts the time of every run so far.
        highs.setOptionValue("time_limit", highs.getRunTime() + max(deadline - time.monotonic(), _LEAST_SECONDS))
        if not self._unchanged or highs.run() == highspy.HighsStatus.kError:
            return Answer()
        bound = _bound(highs, mixed=False)
        return Answer(np.array(highs.getSolution().col_value) if math.isfinite(bound) else None, bound)


def basic_solution(
    program: Program, tolerance: float, tight: NDArray[np.bool_] | bool = False
) -> tuple[Array, Array] | None:
    """Return an optimal vertex and its rows' multipliers, with the `tight` rows as equations. It proves no bound."""
    highs, free = configured_solver(primal_feasibility_tolerance=tolerance), np.full(program.q.size, np.inf)
    model = _model(program, np.zeros(program.b.size), -free, free)
    model.row_upper_ = np.where(tight, -program.b, model.row_upper_)
    highs.passModel(model)
    highs.run()
    if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    solution = highs.getSolution()
    return np.array(solution.col_value), np.array(solution.row_dual)


def configured_solver(**options: object) -> highspy.Highs:
    return silent_solver(HIGHS_LIMITS | options)


def keeps_coefficients(program: Program) -> bool:
    sizes = np.abs(np.append(program.A.data, program.P.data))
    return not ((sizes > 0) & (sizes <= HIGHS_SMALLEST)).any()


def _exceeds_precision(program: Program) -> bool:
    """Return whether a big M is so large that a search's bounds and cuts round its row's small terms away."""
    entries = program.A.tocoo()
    sizes, whole = np.abs(entries.data), program.integer[entries.col]
    smallest, big_m = np.full(program.b.size, np.inf), np.zeros(program.b.size)
    np.minimum.at(smallest, entries.row[sizes > 0], sizes[sizes > 0])
    np.maximum.at(big_m, entries.row[whole], sizes[whole])
    cancelling = np.minimum(big_m, np.abs(program.b))
    return bool(((big_m > _WIDEST_ROW * smallest) | (cancelling > _WIDEST_CANCELLING * smallest)).any())


def _without_negligible_terms(program: Program, reach: Array) -> tuple[Program, Array]:
    """Return the program without its negligible terms, and how much those could change each row."""
    entries = program.A.tocoo(copy=True)
    entries.eliminate_zeros()
    sizes, scale = np.abs(entries.data), np.abs(program.b)
    np.maximum.at(scale, entries.row, sizes * np.minimum(reach[entries.col], 1))
    greatest = sizes * reach[entries.col]
    negligible = (greatest < _NEGLIGIBLE_TERM * scale[entries.row]) & (sizes < _NEGLIGIBLE_TERM * scale[entries.row])
    slack = np.bincount(entries.row[negligible], greatest[negligible], program.b.size).astype(float)
    entries.data[negligible] = 0
    entries.eliminate_zeros()
    return replace(program, A=sparse.csr_array(entries)), slack


def _rounding_of(sides: Array, tolerance: float) -> Array:
    """Return what each row's side may have lost when a big M was added to it, if that passes the tolerance."""
    unit = np.spacing(np.abs(sides))
    return np.where((unit > tolerance) & ((sides != np.rint(sides)) | (unit > _COARSE_SPACING)), unit, 0)


def _model(program: Program, slack: Array, lower: Array, upper: Array) -> highspy.HighsLp:
    rows = -program.b - slack, np.where(program.rows_of("zero"), slack - program.b, np.inf)
    model = linear_model(program.q, sparse.csc_array(program.A), (lower, upper), rows)
    model.offset_ = program.constant
    if program.integer.any():
        model.integrality_ = [highspy.HighsVarType(int(whole)) for whole in program.integer]
    return model


def _bound(highs: highspy.Highs, mixed: bool) -> float:
    status, info, statuses = highs.getModelStatus(), highs.getInfo(), highspy.HighsModelStatus
    if status == statuses.kInfeasible:
        return math.inf
    if mixed:
        return float(info.mip_dual_bound) if status in (statuses.kOptimal, statuses.kTimeLimit) else -math.inf
    return float(info.objective_function_value) if status == statuses.kOptimal else -math.inf
