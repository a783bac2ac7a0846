"""A cone program handed straight to HiGHS or Clarabel. It is in their form already, which cvxpy would derive again."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import clarabel
import highspy
import numpy as np
from scipy import sparse

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.conic.highs_input import linear_model, silent_solver
from lagrange.solve.conic.program import Cones, Mask, Program, Solution

_ORDER = ("zero", "nonneg", "soc", "exp", "power")
_CLARABEL_STATUSES = {
    "Solved": "optimal",
    **dict.fromkeys(["AlmostSolved", "InsufficientProgress"], "inaccurate"),
    **dict.fromkeys(["PrimalInfeasible", "AlmostPrimalInfeasible"], "infeasible"),
    **dict.fromkeys(["DualInfeasible", "AlmostDualInfeasible"], "unbounded"),
    **dict.fromkeys(["MaxIterations", "MaxTime"], "limit"),
}
_HIGHS_STATUSES = {
    "kOptimal": "optimal",
    **dict.fromkeys(["kInfeasible", "kUnboundedOrInfeasible"], "infeasible"),
    "kUnbounded": "unbounded",
    **dict.fromkeys(["kTimeLimit", "kIterationLimit"], "limit"),
}


@dataclass(frozen=True)
class _SlackForm:
    """The constraints are b - Ax in the cones, with A stored by columns and the equations first."""

    A: Any
    b: Array
    cones: list[Cones]
    rows: Positions
    signs: Array
    """Each row is this multiple of the program's row that `rows` names."""

    @staticmethod
    def of(program: Program) -> _SlackForm:
        parts = sorted(program.parts(), key=lambda part: _ORDER.index(part[0].kind))
        rows = np.concatenate([np.zeros(0, np.intp), *(rows.ravel() for _, rows in parts)])
        signs = np.where(program.rows_of("zero")[rows], -1.0, 1.0)
        A = (program.A if (np.diff(rows) == 1).all() else program.A[rows]).tocsc(copy=True)
        A.data *= -signs[A.indices]
        A.sum_duplicates()
        A.eliminate_zeros()
        return _SlackForm(A, signs * program.b[rows], [cones for cones, _ in parts if cones.count], rows, signs)

    def solution(self, status: str, x: Array, z: Array) -> Solution:
        if status not in ("optimal", "inaccurate", "limit"):
            return Solution(status)
        if x.size != self.A.shape[1] or not np.isfinite(x).all():
            return Solution("limit" if status == "limit" else "failed")
        if z.size != self.b.size or not np.isfinite(z).all():
            return Solution(status, x)
        multipliers = np.empty(z.size)
        multipliers[self.rows] = self.signs * z
        return Solution(status, x, multipliers)


def prepared_natively(
    program: Program, solver: str, options: Mapping[str, Any], active_rows: Mask | None = None
) -> Callable[[], Solution] | None:
    """Build the solver's input and return a function that runs it, or None for a program that is left to cvxpy."""
    if program.integer.any() or any(cones.kind not in _ORDER for cones in program.cones):
        return None
    if solver == "HIGHS" and program.linear:
        return partial(_by_highs, program.q, _SlackForm.of(program), options, active_rows)
    if solver == "CLARABEL":
        return partial(_by_clarabel, sparse.triu(program.P, format="csc"), program.q, _SlackForm.of(program), options)
    return None


def _by_highs(q: Array, form: _SlackForm, options: Mapping[str, Any], active_rows: Mask | None) -> Solution:
    highs, free = silent_solver(options), np.full(q.size, np.inf)
    highs.passModel(linear_model(q, form.A, (-free, free), (np.where(form.signs < 0, form.b, -np.inf), form.b)))
    if active_rows is not None:
        basis, statuses = highspy.HighsBasis(), highspy.HighsBasisStatus
        basis.col_status = [statuses.kBasic] * q.size
        basis.row_status = [statuses.kUpper if active else statuses.kBasic for active in active_rows[form.rows]]
        highs.setBasis(basis)
    highs.run()
    status, found = _HIGHS_STATUSES.get(highs.getModelStatus().name, "failed"), highs.getSolution()
    return form.solution(status, np.array(found.col_value), -np.array(found.row_dual))


def _by_clarabel(P: Any, q: Array, form: _SlackForm, options: Mapping[str, Any]) -> Solution:
    settings = clarabel.DefaultSettings()
    for name, value in {"verbose": False, **options}.items():
        if name != "accept_unknown":  # This asks cvxpy for the point of a solve that stalled, which is kept here too.
            setattr(settings, name, value)
    cones = [cone for batch in form.cones for cone in _clarabel_cones(batch)]
    found = clarabel.DefaultSolver(P, q, form.A, form.b, cones, settings).solve()
    return form.solution(_CLARABEL_STATUSES.get(str(found.status), "failed"), np.array(found.x), np.array(found.z))


def _clarabel_cones(batch: Cones) -> list[Any]:
    if not batch.curved:
        return [(clarabel.ZeroConeT if batch.kind == "zero" else clarabel.NonnegativeConeT)(batch.count * batch.size)]
    if batch.exponents is not None:
        return [clarabel.PowerConeT(exponent) for exponent in batch.exponents]
    return [clarabel.SecondOrderConeT(batch.size) if batch.kind == "soc" else clarabel.ExponentialConeT()] * batch.count
