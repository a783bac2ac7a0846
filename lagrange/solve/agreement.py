"""The verdict on two points whose values agree."""

from __future__ import annotations

from lagrange.errors import LagrangeError
from lagrange.solve.conic.as_written import fits_as_written
from lagrange.solve.conic.certifying_solver import CertifyingSolver
from lagrange.solve.conic.side_solver import SideSolver
from lagrange.solve.conic.slater import has_slater_point_nearby, is_slater_point
from lagrange.solve.conic.strict import never_inside
from lagrange.solve.pair import PrimalDualPair, VerdictResult

_SLATER = "The problem is convex and Slater's condition holds: a strictly feasible point was found."
_QUALIFIED_DUAL = "The problem is convex and a constraint qualification holds for its dual, which rules out a gap."


def agreement_verdict(primal: CertifyingSolver, dual: CertifyingSolver, pair: PrimalDualPair) -> VerdictResult:
    """Return `strong` with its reason, or `unknown` if the agreement proves nothing."""
    if reason := _mismatch_with_model(primal, pair):
        return VerdictResult("unknown", reason, ("failed", "failed"))
    if name := never_inside(primal, pair.primal.checked.point):
        reason = (
            f"The constraints seem to hold only with {name} on a bound that is strict, so no point is feasible. "
            "Allow the bound, or relax a constraint."
        )
        return VerdictResult("unknown", reason, ("failed", "local"))
    if not (primal.solver_statuses or primal.polyhedral) and (found := _without_lowering(primal, dual, pair)):
        return found
    qualification = primal.qualification
    lacking = _lack_of_qualification(primal)
    if qualification == "affine":
        kind = "affine" if primal.affine else "piecewise affine"
        reason = f"The problem is convex and its constraints are {kind}."
        reason = reason if primal.problem.constraints else "The problem is convex and has no constraints."
    elif qualification == "slater":
        reason = _SLATER
    elif not pair.primal.checked.violation and not pair.dual.checked.violation:
        reason = f"{lacking}, but both points are exactly feasible, so weak duality alone closes the gap."
    elif primal.established and dual.established:
        reason = f"{lacking}, but each optimum was established by itself, and they agree."
    elif dual.qualification:
        reason = f"{lacking}, but one holds for the dual, which rules out a gap as well."
    elif primal.options.out_of_time:
        reason = (
            "The values agree, but the time limit was reached before a constraint qualification was found. "
            "Try a longer time limit."
        )
        return VerdictResult("unknown", reason, ("local", "local"), pair)
    else:
        reason = (
            f"The values agree, but small residuals prove nothing here. {lacking}, nor does one hold for the dual. "
            "State as equations what the constraints force."
        )
        return VerdictResult("unknown", reason, ("local", "local"), pair)
    return VerdictResult("strong", reason, ("optimal", "optimal"), pair, qualification)


def _without_lowering(primal: CertifyingSolver, dual: CertifyingSolver, pair: PrimalDualPair) -> VerdictResult | None:
    """Return `strong` if the points alone prove it. A cone program can cost far more than finding them did."""
    at_primal, at_dual = pair.primal.checked, pair.dual.checked
    if is_slater_point(primal.checker, at_primal):
        reason = _SLATER
    elif not at_primal.violation and not at_dual.violation:
        reason = "Both points are exactly feasible, so weak duality alone closes the gap."
    elif dual.polyhedral or is_slater_point(dual.checker, at_dual):
        reason = _QUALIFIED_DUAL
    elif has_slater_point_nearby(primal.checker, at_primal.point):
        reason = _SLATER
    elif has_slater_point_nearby(dual.checker, at_dual.point):
        reason = _QUALIFIED_DUAL
    else:
        return None
    return VerdictResult("strong", reason, ("optimal", "optimal"), pair, "slater" if reason == _SLATER else None)


def _mismatch_with_model(primal: SideSolver, pair: PrimalDualPair) -> str:
    """Return why the convex form was not confirmed by the model as it is written, or "" if it was."""
    checked = pair.primal.checked
    # A conic solver's point may have been checked in another precision.
    value = None if primal.solver_statuses else checked.value
    try:
        if fits_as_written(pair.derivation, pair.evaluator, checked.point, primal.options.tol, value):
            return ""
        fault = "disagrees there"
    except LagrangeError as error:
        fault = f"could not be checked there: {error.cause}"
    return f"The point is optimal for the model's convex form, but the model as it is written {fault}."


def _lack_of_qualification(primal: CertifyingSolver) -> str:
    if primal.polyhedral or not primal.faces:
        return "No constraint qualification was found to hold"
    return "No point is strictly feasible, so no constraint qualification holds"
