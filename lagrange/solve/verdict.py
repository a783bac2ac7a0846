"""Trying both sides until their points prove something, and saying no more than they prove."""

from __future__ import annotations

import itertools
import math
import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagrange.duality import Derivation
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import Array
from lagrange.solve.conic.as_written import fits_as_written
from lagrange.solve.conic.certifying_solver import CertifyingSolver, Qualification
from lagrange.solve.conic.checking import Checked
from lagrange.solve.conic.dual_point import dual_candidate
from lagrange.solve.conic.history import History
from lagrange.solve.conic.limit_points import farther_points, rounded_points
from lagrange.solve.conic.side_solver import Candidate
from lagrange.solve.conic.slater import has_slater_point_nearby, is_slater_point
from lagrange.solve.conic.solvers import QUICK_SIZE
from lagrange.solve.conic.strict import never_inside
from lagrange.solve.options import SolveOptions
from lagrange.solve.report.record import Status, Verdict
from lagrange.solve.tolerances import (
    CONVERGED_SHARE,
    CONVEX_GAP_MARGIN,
    LEAST_CERTIFICATE_GAIN,
    TARGET_GAP_SHARE,
    VIOLATION_SAFETY_FACTOR,
)

ONE_SOLVE_SIZE = 20_000
"""From this many nonzeros, rows and columns on, the primal is solved first. Below it a second solve costs little."""
_SPARE_SECONDS = 2
"""Once the tolerance is met, further attempts get this long, or as long again as the earlier ones took."""
_CENTRING_HINT = "Centre the data: take a starting value from timestamps and the like, before any powers of them."
_SLATER = "The problem is convex and Slater's condition holds: a strictly feasible point was found."
_QUALIFIED_DUAL = "The problem is convex and a constraint qualification holds for its dual, which rules out a gap."
_ILL_CONDITIONED = (
    "The data is too ill-conditioned: some of it is so nearly a combination of the rest that rounding hides the "
    f"difference, which could be worth any amount. {_CENTRING_HINT}"
)


@dataclass(frozen=True, eq=False)
class PrimalDualPair:
    """A feasible point of each side."""

    primal: Candidate
    dual: Candidate
    derivation: Derivation
    evaluator: Evaluator

    @cached_property
    def multipliers(self) -> list[Array]:
        """The multipliers of the primal's constraints, at the dual's point."""
        at_dual = self.evaluator.at(self.dual.checked.point, slack=math.inf)
        return [
            at_dual.array(self.derivation.multipliers[constraint.label])
            for constraint in self.derivation.primal.constraints
        ]

    @cached_property
    def allowances(self) -> tuple[float, float]:
        """How much of the primal's and of the dual's value may be due to violations."""
        checked = self.primal.checked
        cost_at = checked.weighted_violation if self.primal.orthogonalized else checked.violation_cost
        primal_cost = float(np.max([self.primal.violation_cost, cost_at(self.multipliers)]))
        return VIOLATION_SAFETY_FACTOR * primal_cost, VIOLATION_SAFETY_FACTOR * self.dual.violation_cost

    @property
    def gap(self) -> float:
        return self.derivation.primal.sign * (self.primal.checked.value - self.dual.checked.value)

    @property
    def unit(self) -> float:
        """The gap is relative to this size."""
        size = max(1, abs(self.primal.checked.value), abs(self.dual.checked.value))
        return self.derivation.reductions.gap_scale(size)

    @cached_property
    def error(self) -> float:
        error = (abs(self.gap) + sum(self.allowances)) / self.unit
        return math.inf if math.isnan(error) else error

    @property
    def interval(self) -> tuple[float, float]:
        sign, values = self.derivation.primal.sign, (self.primal.checked.value, self.dual.checked.value)
        ends = (*values, values[0] + sign * self.allowances[0], values[1] - sign * self.allowances[1])
        return min(ends), max(ends)


@dataclass(frozen=True)
class VerdictResult:
    duality: Verdict
    reason: str
    statuses: tuple[Status, Status]
    pair: PrimalDualPair | None = None
    qualification: Qualification | None = None


def _may_be_infeasible(checked: Checked, tol: float) -> bool:
    """Return whether a violation that passes as rounding is large enough to have a Farkas certificate."""
    return checked.violation > tol and checked.relative_violation > LEAST_CERTIFICATE_GAIN


class GapChecker:
    """The checker judges the points of a convex problem and its dual, whichever method proposed them."""

    def __init__(
        self, derivation: Derivation, evaluator: Evaluator, options: SolveOptions, history: History | None = None
    ) -> None:
        self.derivation, self.evaluator, self.options = derivation, evaluator, options
        self.primal = CertifyingSolver(
            "primal", derivation.primal, evaluator, options, history.primal if history else None
        )
        self.dual = CertifyingSolver("dual", derivation.dual, evaluator, options, history.dual if history else None)
        self._pairs: dict[tuple[Candidate, Candidate], PrimalDualPair] = {}
        self.tried_one_solve = False

    @property
    def pair(self) -> PrimalDualPair | None:
        """The points that agree best, among the candidates of both sides."""
        for both in itertools.product(self.primal.feasible, self.dual.feasible):
            self._pairs.setdefault(both, PrimalDualPair(*both, self.derivation, self.evaluator))
        return min(self._pairs.values(), key=lambda pair: pair.error, default=None)

    def agree(self, share: float = 1) -> bool:
        pair = self.pair
        return pair is not None and pair.error <= share * self.options.tol

    def verdict(self) -> VerdictResult:
        """Run conic solvers on the two sides in turn until their points, and any proposed ones, prove something."""
        if not (self.primal.candidates or self.dual.candidates or self.options.out_of_time) and self.solves_once:
            self._try_one_solve()
            if self.agree():
                return self.verdict_so_far()
        until = math.inf
        while not self.agree(TARGET_GAP_SHARE) and not self.options.out_of_time and time.monotonic() < until:
            if self.agree():
                until = min(until, time.monotonic() + max(_SPARE_SECONDS, self.primal.seconds + self.dual.seconds))
            if (
                self.primal.solver_statuses
                and self.dual.solver_statuses
                and (found := self._no_optimum() or self._gap())
            ):
                return found
            if self.primal.has_attempts_left and (fault := self._dual_fault()):
                self.primal.try_next()
                reason = f"The dual could not be solved: {fault}."
                return VerdictResult("unknown", reason, (self._status(self.primal), "failed"))
            waiting = [side for side in (self.primal, self.dual) if side.has_attempts_left]
            if not waiting:
                break
            side = min(waiting, key=lambda side: (side.converged(CONVERGED_SHARE), len(side.solver_statuses)))
            if side.converged(CONVERGED_SHARE) and (self.agree() or self.pair is None):
                break
            side.try_next(until)
        if not self.agree():
            self._propose_limit_points()
        return self.verdict_so_far()

    @property
    def solves_once(self) -> bool:
        """Whether the primal solver's multipliers are tried before the dual is solved apart."""
        return not self.options.requests.apart and self.primal.lowered.program.size >= ONE_SOLVE_SIZE

    def _try_one_solve(self) -> None:
        """Solve the primal, and propose its multipliers as the dual's point if they prove the optimum."""
        primal, self.tried_one_solve = self.primal, True
        primal.run_until(lambda: bool(primal.solver_statuses))
        # Nearly dependent data needs the dual's check on its orthogonalized rows, which only a solve of it has.
        if primal.best is None or primal.orthogonal.changed or primal.orthogonal.unresolved:
            return
        pair = self.pair_from(primal.best)
        if pair is not None and primal.qualification is not None:
            self.dual.propose(pair.dual)

    def pair_from(self, primal: Candidate) -> PrimalDualPair | None:
        """Return a primal point with the dual point that its multipliers make, if the two pass the check."""
        tol = self.options.tol
        with self.dual.working("checking the solver's multipliers in the {}"):
            dual = dual_candidate(self.derivation, self.primal, self.dual.checker, primal)
        if dual is None or not (primal.checked.feasible(tol) and dual.checked.feasible(tol)):
            return None
        pair = PrimalDualPair(primal, dual, self.derivation, self.evaluator)
        return pair if pair.error <= tol and not _may_be_infeasible(dual.checked, tol) else None

    def _propose_limit_points(self) -> None:
        """Add the points that solvers miss in a small problem with no constraint qualification."""
        primal, dual = self.primal, self.dual
        if self.options.out_of_time or not (primal.solver_statuses and dual.solver_statuses and self.pair):
            return
        if any(side.program.size >= QUICK_SIZE or side.orthogonal.changed for side in (primal, dual)):
            return
        if primal.qualification is None and (rounded := list(rounded_points(primal))):
            farther = list(farther_points(dual))
            pairs = itertools.product(rounded, [*dual.feasible, *farther])
            best = min(
                (PrimalDualPair(*both, self.derivation, self.evaluator) for both in pairs), key=lambda p: p.error
            )
            if best.error <= self.options.tol:
                primal.propose(best.primal)
                dual.propose(best.dual)

    def verdict_so_far(self) -> VerdictResult:
        """Judge the points that there are, and make no attempt to improve them."""
        if any(side.solver_statuses and side.orthogonal.unresolved for side in (self.primal, self.dual)):
            return VerdictResult("unknown", _ILL_CONDITIONED, (self._status(self.primal), self._status(self.dual)))
        if self.agree() and not self._hides_infeasibility():
            return self._agreement()
        return self._no_optimum(last=True) or self._gap() or self._unknown()

    def _dual_fault(self) -> str:
        """Return why the dual cannot be lowered. Data that suits the primal may make it too large, or not finite."""
        try:
            _ = self.dual.lowered
        except LagrangeError as error:
            return error.cause
        return ""

    def _hides_infeasibility(self) -> bool:
        """Return whether a violation that passes as rounding, such as 1 beside 1e9, has a Farkas certificate."""
        pair = self.pair
        assert pair is not None
        return any(
            _may_be_infeasible(checked, self.options.tol)
            and bool(side.solver_statuses)
            and not side.program.curved
            and side.infeasible
            for side, checked in ((self.primal, pair.primal.checked), (self.dual, pair.dual.checked))
        )

    def _agreement(self) -> VerdictResult:
        pair = self.pair
        assert pair is not None
        if reason := self._mismatch_with_model(pair):
            return VerdictResult("unknown", reason, ("failed", "failed"))
        if name := never_inside(self.primal, pair.primal.checked.point):
            reason = (
                f"The constraints seem to hold only with {name} on a bound that is strict, so no point is feasible. "
                "Allow the bound, or relax a constraint."
            )
            return VerdictResult("unknown", reason, ("failed", "local"))
        if not (self.primal.solver_statuses or self.primal.polyhedral) and (found := self._without_lowering(pair)):
            return found
        qualification = self.primal.qualification
        lacking = self._lack_of_qualification()
        if qualification == "affine":
            kind = "affine" if self.primal.affine else "piecewise affine"
            reason = f"The problem is convex and its constraints are {kind}."
            reason = reason if self.primal.problem.constraints else "The problem is convex and has no constraints."
        elif qualification == "slater":
            reason = _SLATER
        elif not pair.primal.checked.violation and not pair.dual.checked.violation:
            reason = f"{lacking}, but both points are exactly feasible, so weak duality alone closes the gap."
        elif self._established(self.primal) and self._established(self.dual):
            reason = f"{lacking}, but each optimum was established by itself, and they agree."
        elif self.dual.qualification:
            reason = f"{lacking}, but one holds for the dual, which rules out a gap as well."
        elif self.options.out_of_time:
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

    def _without_lowering(self, pair: PrimalDualPair) -> VerdictResult | None:
        """Return `strong` if the points alone prove it. A cone program can cost far more than finding them did."""
        primal, dual = pair.primal.checked, pair.dual.checked
        if is_slater_point(self.primal.checker, primal):
            reason = _SLATER
        elif not primal.violation and not dual.violation:
            reason = "Both points are exactly feasible, so weak duality alone closes the gap."
        elif self.dual.polyhedral or is_slater_point(self.dual.checker, dual):
            reason = _QUALIFIED_DUAL
        elif has_slater_point_nearby(self.primal.checker, primal.point):
            reason = _SLATER
        elif has_slater_point_nearby(self.dual.checker, dual.point):
            reason = _QUALIFIED_DUAL
        else:
            return None
        return VerdictResult("strong", reason, ("optimal", "optimal"), pair, "slater" if reason == _SLATER else None)

    def _mismatch_with_model(self, pair: PrimalDualPair) -> str:
        """Return why the convex form was not confirmed by the model as it is written, or "" if it was."""
        checked = pair.primal.checked
        # A conic solver's point may have been checked in another precision.
        value = None if self.primal.solver_statuses else checked.value
        try:
            if fits_as_written(self.derivation, self.evaluator, checked.point, self.options.tol, value):
                return ""
            fault = "disagrees there"
        except LagrangeError as error:
            fault = f"could not be checked there: {error.cause}"
        return f"The point is optimal for the model's convex form, but the model as it is written {fault}."

    def _lack_of_qualification(self) -> str:
        if self.primal.polyhedral or not self.primal.faces:
            return "No constraint qualification was found to hold"
        return "No point is strictly feasible, so no constraint qualification holds"

    @staticmethod
    def _established(side: CertifyingSolver) -> bool:
        return side.converged() and side.qualification_on_faces is not None

    def _gap(self) -> VerdictResult | None:
        """Return the verdict of a gap. A convex problem has one only if neither side is strictly feasible."""
        if not all(side.faces and side.converged(TARGET_GAP_SHARE) for side in (self.primal, self.dual)):
            return None
        points = self.primal.best, self.dual.best
        assert points[0] and points[1]
        pair = PrimalDualPair(points[0], points[1], self.derivation, self.evaluator)
        error_bound = points[0].suboptimality + points[1].suboptimality + self.options.tol * pair.unit
        closest = self.pair
        if pair.gap <= CONVEX_GAP_MARGIN * error_bound or (
            closest is not None and closest.error < pair.gap / pair.unit / 2
        ):
            return None
        if not (self._established(self.primal) and self._established(self.dual)):
            return None
        reason = (
            "The problem is convex, but neither it nor its dual has a strictly feasible point. "
            "Each was solved with the entries that it forces to 0 fixed there, and the optima differ."
        )
        return VerdictResult("gap", reason, ("optimal", "optimal"), pair)

    def _no_optimum(self, last: bool = False) -> VerdictResult | None:
        """Return an infeasible or unbounded verdict. Certificates are sought after a solver's hint, or last."""
        sides = self.primal, self.dual
        if not last and not any(side.claimed("infeasible", "unbounded") for side in sides):
            return None
        if self.primal.infeasible:
            if self.dual.infeasible:
                reason = "No point satisfies the constraints, and the dual is infeasible too." + self._rounding_hint()
                return VerdictResult("infeasible", reason, ("infeasible", "infeasible"))
            if self._dual_is_unbounded():
                reason = "No point satisfies the constraints, and the dual is unbounded." + self._rounding_hint()
                return VerdictResult("infeasible", reason, ("infeasible", "unbounded"))
            if last:
                reason = "The primal is infeasible, but the dual was not shown to be unbounded or infeasible."
                return VerdictResult("unknown", reason, ("infeasible", self._status(self.dual)))
        elif self.dual.infeasible:
            if self._unbounded(self.primal, self.dual):
                reason = "The objective improves without end, and the dual is infeasible."
                return VerdictResult("unbounded", reason, ("unbounded", "infeasible"))
            if last:
                reason = "The dual is infeasible, but the primal was not shown to be unbounded or infeasible."
                return VerdictResult("unknown", reason, (self._status(self.primal), "infeasible"))
        return None

    def _rounding_hint(self) -> str:
        """Return a further sentence if the numbers in the Farkas certificate cancel to within single precision."""
        if (weights := self.primal.farkas_certificate) is None:
            return ""
        terms = weights * self.primal.lowered.program.b
        if (share := -terms.sum() / np.abs(terms).sum()) > np.finfo(np.float32).eps:
            return ""
        return (
            f" The conflict is only {share:.0e} of the numbers in it, which may be rounding in the data. "
            "If two totals are meant to be equal, scale one to match the other, in double precision."
        )

    def _dual_is_unbounded(self) -> bool:
        # A Farkas certificate of the primal is an improving ray of the dual, so only a feasible point is needed.
        if self.primal.farkas_certificate is None:
            return self._unbounded(self.dual, self.primal)
        return self.dual.feasible_point is not None

    @staticmethod
    def _unbounded(side: CertifyingSolver, other: CertifyingSolver) -> bool:
        """Return whether a side with an infeasible dual is unbounded. max log(x) has no ray, so duality decides."""
        if side.feasible_point is None:
            return False
        if side.improving_ray is not None:
            return True
        return side.qualification is not None and (other.farkas_certificate is None or side.claimed("unbounded"))

    def _status(self, side: CertifyingSolver) -> Status:
        if side.feasible:
            return "local"
        return "limit" if self.options.out_of_time or side.claimed("limit") else "failed"

    def _unknown(self) -> VerdictResult:
        pair, statuses = self.pair, (self._status(self.primal), self._status(self.dual))
        hint = "Try a looser tolerance, another solver, or data in units that bring its numbers nearer to 1."
        if any(side.solver_statuses and side.orthogonal.changed for side in (self.primal, self.dual)):
            hint = f"Some of the data is nearly a combination of the rest. {_CENTRING_HINT}"
        if pair is None:
            side = self.dual if self.primal.feasible else self.primal
            answers = ", ".join(dict.fromkeys(f"{solver}: {status}" for solver, status in side.solver_statuses))
            cause = f"No feasible point of the {side.name} was found, and no proof that there is none"
            cause += f" ({answers})." if answers else "."
        elif abs(pair.gap) <= self.options.tol * pair.unit:
            cause = f"The values agree, but the points' violations could be worth {pair.error:.1g} of them."
        elif pair.gap < 0:
            cause = "The dual's value passes the primal's, which weak duality forbids: the points are too inexact."
        else:
            cause = f"The solvers left a relative gap of {pair.gap / pair.unit:.1g}, which may be only their error."
        if self.options.out_of_time:
            cause, hint = f"The time limit was reached. {cause}", "Try a longer time limit."
        return VerdictResult("unknown", f"{cause} {hint}", statuses, pair)
