"""The dual side's result, and how a derived dual is solved to give it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from lagrange.duality import Derivation
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import Array
from lagrange.solve.conic.certifying_solver import CertifyingSolver
from lagrange.solve.options import SolveOptions
from lagrange.solve.report.record import Side, Status
from lagrange.solve.report.tables import Tables
from lagrange.solve.tolerances import CONVERGED_SHARE, VIOLATION_SAFETY_FACTOR

_STRICT_ATTEMPTS = 4
"""After this many attempts, a point within the tolerance itself is enough."""


@dataclass(frozen=True)
class Bound:
    """A lower bound on the optimum of the problem as a minimization."""

    side: Side
    """Its status is `optimal`, `infeasible` or `unbounded` only if that is proven of the Lagrange dual itself."""
    value: float = -math.inf
    error_bound: float = 0.0
    """How far the value may be from that of exact arithmetic."""
    multipliers: Mapping[str, Array] = field(default_factory=dict)
    remark: str = ""
    """Why the bound is not the Lagrange dual's optimum, if it is not."""
    history: tuple[tuple[float, float], ...] = ()
    skipped: bool = False
    """The caller asked for no bound."""

    @property
    def settled(self) -> bool:
        return self.side.status in ("optimal", "infeasible", "unbounded")


def solved_dual(
    derivation: Derivation, weaker: str, evaluator: Evaluator, tables: Tables, options: SolveOptions
) -> Bound:
    """Solve the derived dual. `weaker` says why it is weaker than the Lagrange dual, and is empty if it is not."""
    side_solver = CertifyingSolver("dual", derivation.dual, evaluator, options)
    infinite = derivation.is_infinite

    def no_optimum_suspected() -> bool:
        return side_solver.claimed("infeasible", "unbounded") and not side_solver.converged()

    def unbounded() -> bool:
        return (
            not side_solver.infeasible
            and side_solver.improving_ray is not None
            and side_solver.feasible_point is not None
        )

    def done() -> bool:
        if no_optimum_suspected() and (side_solver.infeasible or unbounded()):
            return True
        return side_solver.converged(CONVERGED_SHARE if len(side_solver.solver_statuses) < _STRICT_ATTEMPTS else 1)

    if not infinite:
        side_solver.run_until(done)
    if no_optimum_suspected() and unbounded():
        return Bound(Side("unbounded", solver=side_solver.solver_statuses[0][0], seconds=side_solver.seconds), math.inf)
    if infinite or (not side_solver.converged() and side_solver.infeasible):
        remark = weaker and "The only dual that could be derived relaxes more than the constraints, and is infeasible."
        return Bound(Side("unavailable" if weaker else "infeasible", seconds=side_solver.seconds), remark=remark)
    best = side_solver.best
    # Where no point is strictly feasible, one that is nearly feasible may have any value.
    if (
        best is None
        or not side_solver.feasible
        or not (side_solver.qualification_on_faces or not best.checked.violation)
    ):
        side = Side("limit" if options.out_of_time else "failed", seconds=side_solver.seconds)
        return Bound(side, remark="No feasible point of the dual was found, and no proof that there is none.")
    checked, proven = best.checked, side_solver.established
    at_dual = evaluator.at(checked.point, slack=math.inf)
    status: Status = "optimal" if proven and not weaker else "local"
    return Bound(
        tables.side(status, derivation.dual, checked, best.solver, side_solver.seconds),
        derivation.problem.sign * checked.value,
        best.suboptimality if proven else VIOLATION_SAFETY_FACTOR * best.violation_cost,
        {label: at_dual.array(formula) for label, formula in derivation.multipliers.items()},
        weaker or ("" if proven else "The solver did not prove this to be the dual's optimum."),
    )
