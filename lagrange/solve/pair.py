"""A point of each side, with the gap between them, and the verdict that rests on them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagrange.duality import Derivation
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import Array
from lagrange.solve.conic.certifying_solver import Qualification
from lagrange.solve.conic.side_solver import Candidate
from lagrange.solve.report.record import Status, Verdict
from lagrange.solve.tolerances import (
    VIOLATION_SAFETY_FACTOR,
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
