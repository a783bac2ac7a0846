"""The verdict on a convex problem that is infeasible or unbounded."""

from __future__ import annotations

import numpy as np

from lagrange.solve.conic.certifying_solver import CertifyingSolver
from lagrange.solve.conic.side_solver import SideSolver
from lagrange.solve.pair import VerdictResult
from lagrange.solve.report.record import Status


def no_optimum_verdict(primal: CertifyingSolver, dual: CertifyingSolver, last: bool = False) -> VerdictResult | None:
    """Return an infeasible or unbounded verdict. Certificates are sought after a solver's hint, or last."""
    if not last and not any(side.claimed("infeasible", "unbounded") for side in (primal, dual)):
        return None
    if primal.infeasible:
        if dual.infeasible:
            reason = "No point satisfies the constraints, and the dual is infeasible too." + _rounding_hint(primal)
            return VerdictResult("infeasible", reason, ("infeasible", "infeasible"))
        if _dual_is_unbounded(primal, dual):
            reason = "No point satisfies the constraints, and the dual is unbounded." + _rounding_hint(primal)
            return VerdictResult("infeasible", reason, ("infeasible", "unbounded"))
        if last:
            reason = "The primal is infeasible, but the dual was not shown to be unbounded or infeasible."
            return VerdictResult("unknown", reason, ("infeasible", unproven_status(dual)))
    elif dual.infeasible:
        if _unbounded(primal, dual):
            reason = "The objective improves without end, and the dual is infeasible."
            return VerdictResult("unbounded", reason, ("unbounded", "infeasible"))
        if last:
            reason = "The dual is infeasible, but the primal was not shown to be unbounded or infeasible."
            return VerdictResult("unknown", reason, (unproven_status(primal), "infeasible"))
    return None


def _rounding_hint(primal: CertifyingSolver) -> str:
    """Return a further sentence if the numbers in the Farkas certificate cancel to within single precision."""
    if (weights := primal.farkas_certificate) is None:
        return ""
    terms = weights * primal.lowered.program.b
    if (share := -terms.sum() / np.abs(terms).sum()) > np.finfo(np.float32).eps:
        return ""
    return (
        f" The conflict is only {share:.0e} of the numbers in it, which may be rounding in the data. "
        "If two totals are meant to be equal, scale one to match the other, in double precision."
    )


def _dual_is_unbounded(primal: CertifyingSolver, dual: CertifyingSolver) -> bool:
    # A Farkas certificate of the primal is an improving ray of the dual, so only a feasible point is needed.
    if primal.farkas_certificate is None:
        return _unbounded(dual, primal)
    return dual.feasible_point is not None


def _unbounded(side: CertifyingSolver, other: CertifyingSolver) -> bool:
    """Return whether a side with an infeasible dual is unbounded. max log(x) has no ray, so duality decides."""
    if side.feasible_point is None:
        return False
    if side.improving_ray is not None:
        return True
    return side.qualification is not None and (other.farkas_certificate is None or side.claimed("unbounded"))


def unproven_status(side: SideSolver) -> Status:
    if side.feasible:
        return "local"
    return "limit" if side.options.out_of_time or side.claimed("limit") else "failed"
