"""What the two sides of a nonconvex problem prove together, and no more."""

from __future__ import annotations

import math

from lagrange.solve.report.record import Verdict
from lagrange.solve.search.bound import Bound
from lagrange.solve.search.result import SearchResult
from lagrange.solve.tolerances import NONCONVEX_GAP_MARGIN


def nonconvex_verdict(
    primal: SearchResult, dual: Bound, allowance: float, tol: float, sign: int
) -> tuple[Verdict, str]:
    """Return the verdict and its reason.

    `allowance` is how much of the primal's value may be due to violations. `sign` turns values into the model's.
    """
    if primal.unbounded:
        return "unbounded", "The objective improves without end, so the dual function is infinite everywhere."
    if primal.best is None:
        return _without_a_point(primal, dual, sign)
    proven = primal.proven(tol)
    found = f"The optimum is proven by {primal.method}" if proven else "The point is the best that was found"
    searched = "" if proven else _search_remark(primal, sign)
    if dual.side.status == "infeasible":
        sentence = "the dual function is infinite everywhere, so the dual gives no bound."
        return (
            ("gap", f"{found}, but {sentence}")
            if proven
            else ("bracket", _joined(f"{found}, and {sentence}", searched))
        )
    if dual.value == -math.inf:
        opening = f"{found}." if dual.skipped else f"{found}, but there is no dual bound."
        # A search's bound brackets the optimum too.
        return "bracket" if primal.bound > -math.inf else "unknown", _joined(opening, searched, dual.remark)
    gap, unit = primal.value - dual.value, max(1, abs(primal.value), abs(dual.value))
    if math.isfinite(gap) and abs(gap) + allowance + dual.error_bound <= tol * unit:
        return "strong", "The problem is not known to be convex, but a feasible point meets the dual's bound."
    if gap < 0:
        return "unknown", "The dual's value passes the primal's, which weak duality forbids: the points are inexact."
    if (
        proven
        and dual.settled
        and gap > tol * unit + NONCONVEX_GAP_MARGIN * dual.error_bound + primal.value - primal.bound
    ):
        return "gap", f"{found}, and the best bound that the dual can give falls short of it."
    return "bracket", _joined(f"{found}{'' if proven else ', and is not proven optimal'}.", searched, dual.remark)


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _search_remark(primal: SearchResult, sign: int) -> str:
    """Say why the search stopped, and what bound it had proven by then."""
    stopped = f"The search stopped at {primal.stopped_at}." if primal.stopped_at else ""
    if primal.bound == -math.inf:
        return stopped
    gap = f", a relative gap of {primal.relative_gap:.2g}" if primal.best else ""
    return _joined(
        stopped,
        f"{'It' if stopped else 'The search'} proved that no point is better than {sign * primal.bound:.10g}{gap}.",
    )


def _without_a_point(primal: SearchResult, dual: Bound, sign: int) -> tuple[Verdict, str]:
    if dual.value == math.inf:
        return "infeasible", "No point satisfies the constraints, and the dual is unbounded."
    if primal.skipped and dual.value > -math.inf:
        return "bracket", _joined("No point is better than the dual's value, and none was sought.", dual.remark)
    if primal.skipped:
        endless = "The dual function is infinite everywhere." if dual.side.status == "infeasible" else ""
        return "unknown", _joined("No point was sought, and there is no dual bound.", endless, dual.remark)
    if primal.bound < math.inf:
        opening = "No feasible point was found, and no proof that there is none."
        hint = "Try a longer time limit." if primal.stopped_at else dual.remark
        return "unknown", _joined(opening, _search_remark(primal, sign), hint)
    if dual.side.status == "optimal":
        return "gap", "No point satisfies the constraints, yet the dual's optimum is finite: the gap is infinite."
    return "infeasible", f"No point satisfies the constraints, as {primal.method} showed."
