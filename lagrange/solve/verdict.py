"""Trying both sides until their points prove something, and saying no more than they prove."""

from __future__ import annotations

import itertools
import math
import time

from lagrange.duality import Derivation
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import Evaluator
from lagrange.solve.agreement import agreement_verdict
from lagrange.solve.conic.certifying_solver import CertifyingSolver
from lagrange.solve.conic.checking import Checked
from lagrange.solve.conic.dual_point import dual_candidate
from lagrange.solve.conic.history import History
from lagrange.solve.conic.limit_points import farther_points, rounded_points
from lagrange.solve.conic.side_solver import Candidate
from lagrange.solve.conic.solvers import QUICK_SIZE
from lagrange.solve.no_optimum import no_optimum_verdict, unproven_status
from lagrange.solve.options import SolveOptions
from lagrange.solve.pair import PrimalDualPair, VerdictResult
from lagrange.solve.tolerances import (
    CONVERGED_SHARE,
    CONVEX_GAP_MARGIN,
    LEAST_CERTIFICATE_GAIN,
    TARGET_GAP_SHARE,
)

ONE_SOLVE_SIZE = 20_000
"""From this many nonzeros, rows and columns on, the primal is solved first. Below it a second solve costs little."""
_SPARE_SECONDS = 2
"""Once the tolerance is met, further attempts get this long, or as long again as the earlier ones took."""
_CENTRING_HINT = "Centre the data: take a starting value from timestamps and the like, before any powers of them."
_ILL_CONDITIONED = (
    "The data is too ill-conditioned: some of it is so nearly a combination of the rest that rounding hides the "
    f"difference, which could be worth any amount. {_CENTRING_HINT}"
)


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
                and (found := no_optimum_verdict(self.primal, self.dual) or self._gap())
            ):
                return found
            if self.primal.has_attempts_left and (fault := self._dual_fault()):
                self.primal.try_next()
                reason = f"The dual could not be solved: {fault}."
                return VerdictResult("unknown", reason, (unproven_status(self.primal), "failed"))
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
            return VerdictResult(
                "unknown", _ILL_CONDITIONED, (unproven_status(self.primal), unproven_status(self.dual))
            )
        if (pair := self.pair) is not None and self.agree() and not self._hides_infeasibility(pair):
            return agreement_verdict(self.primal, self.dual, pair)
        return no_optimum_verdict(self.primal, self.dual, last=True) or self._gap() or self._unknown()

    def _dual_fault(self) -> str:
        """Return why the dual cannot be lowered. Data that suits the primal may make it too large, or not finite."""
        try:
            _ = self.dual.lowered
        except LagrangeError as error:
            return error.cause
        return ""

    def _hides_infeasibility(self, pair: PrimalDualPair) -> bool:
        """Return whether a violation that passes as rounding, such as 1 beside 1e9, has a Farkas certificate."""
        return any(
            _may_be_infeasible(checked, self.options.tol)
            and bool(side.solver_statuses)
            and not side.program.curved
            and side.infeasible
            for side, checked in ((self.primal, pair.primal.checked), (self.dual, pair.dual.checked))
        )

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
        if not (self.primal.established and self.dual.established):
            return None
        reason = (
            "The problem is convex, but neither it nor its dual has a strictly feasible point. "
            "Each was solved with the entries that it forces to 0 fixed there, and the optima differ."
        )
        return VerdictResult("gap", reason, ("optimal", "optimal"), pair)

    def _unknown(self) -> VerdictResult:
        pair, statuses = self.pair, (unproven_status(self.primal), unproven_status(self.dual))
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
