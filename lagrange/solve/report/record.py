"""What a solve found: both sides, the multipliers, and the verdict on the gap."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal

from lagrange.algebra.problem import Sense
from lagrange.errors import LagrangeError
from lagrange.solve.report.labelled import Table, json_numbers
from lagrange.solve.report.ranges import Ranges
from lagrange.solve.report.sections import shown_dual_point
from lagrange.solve.report.typeset import report_latex, report_markdown

if TYPE_CHECKING:
    import pandas as pd

Status = Literal["optimal", "local", "infeasible", "unbounded", "limit", "failed", "unavailable"]
Verdict = Literal["strong", "gap", "bracket", "infeasible", "unbounded", "unknown"]
Number = float | Fraction

SCHEMA = 1


@dataclass(frozen=True)
class Side:
    """The primal or the dual problem's result. The value and the violation come from the model's own expressions."""

    status: Status
    value: Number | None = None
    variables: Table = field(default_factory=Table)
    violation: float | None = None
    solver: str | None = None
    seconds: float = 0.0
    _outputs: Table = field(default_factory=Table, repr=False)

    def __getitem__(self, name: str) -> Any:
        """An output is found too, since tidying may turn a variable of a printed dual into one."""
        return self._outputs[name] if name in self._outputs else self.variables[name]

    def with_outputs(self, outputs: Table) -> Side:
        return replace(self, _outputs=outputs)

    def to_dict(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "value": json_numbers(self.value),
            "variables": self.variables.to_dict(),
            "violation": json_numbers(self.violation),
            "solver": self.solver,
            "seconds": self.seconds,
        }


@dataclass(frozen=True)
class Certificate:
    """A checked proof that the primal has no optimum."""

    kind: Literal["infeasible", "unbounded"]
    ray: Table
    """The Farkas multipliers by label if it is infeasible, and an improving ray by variable if it is unbounded."""
    explanation: str

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "ray": self.ray.to_dict(), "explanation": self.explanation}


@dataclass(frozen=True)
class Report:
    sense: Sense
    primal: Side
    dual: Side
    duality: Verdict
    reason: str
    multipliers: Table = field(default_factory=Table)
    shadow_prices: Table = field(default_factory=Table)
    reduced_costs: Table = field(default_factory=Table)
    """For each variable with bounds, the rate at which the optimum changes as the bound that holds it grows."""
    outputs: Table = field(default_factory=Table)
    active: Table = field(default_factory=Table)
    """By label, whether each constraint holds with equality; for a matrix inequality, whether it is singular."""
    recovered: Table = field(default_factory=Table)
    """Primal variables from the dual's formulas: a cross-check on `primal.variables`."""
    certificate: Certificate | None = None
    interval: tuple[Number, Number] | None = None
    """A range that holds the primal's optimum, allowing for what each point violates."""
    qualification: Literal["affine", "slater"] | None = None
    """The constraint qualification that was established."""
    exact: bool = False
    """Whether values and points are fractions, verified in exact arithmetic."""
    notes: tuple[str, ...] = ()
    """Sentences on how the data was read, what was taken from it, and what the solve had to try."""
    convergence: tuple[tuple[float, float], ...] = ()
    """For each step of the bundle method, the best bound so far and a value that no bound can pass."""
    why_not_structured: str | None = None
    """Why no structured method solved the model. It is None if one did, or if an exact proof was asked for."""
    ranges: Ranges | None = None
    """A linear program has these if they were asked for, and an optimal basis was found."""
    solved_apart: bool | None = None
    """Whether the dual of a convex model had a solve of its own. If not, one solve gave the points of both sides."""

    _gradients: Callable[[Report, str], Any] | None = field(default=None, repr=False, compare=False)

    def gradient(self, param: str) -> Any:
        """Return the derivative of the optimal value in each entry of a param."""
        if self._gradients is None:
            raise LagrangeError("this report has no gradients", "take one from Model.solve")
        return self._gradients(self, param)

    @property
    def gap(self) -> Number | None:
        primal, dual = self.primal.value, self.dual.value
        if primal is None or dual is None or not (math.isfinite(primal) and math.isfinite(dual)):
            return None
        return primal - dual if self.sense == "minimize" else dual - primal

    @property
    def relative_gap(self) -> Number | None:
        gap, primal, dual = self.gap, self.primal.value or 0, self.dual.value or 0
        return None if gap is None else gap / max(1, primal, -primal, dual, -dual)

    def latex(self) -> str:
        """Return the report for LaTeX's mathematics mode, with long arrays cut short."""
        return report_latex(self)

    def markdown(self) -> str:
        return report_markdown(self)

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def _tables(self) -> dict[str, Table]:
        return {
            "primal": self.primal.variables,
            "dual": self.dual.variables,
            "multipliers": self.multipliers,
            "shadow_prices": self.shadow_prices,
            "reduced_costs": self.reduced_costs,
            "outputs": self.outputs,
        }

    def frames(self) -> dict[str, dict[str, pd.DataFrame]]:
        """Return results by part and name, indexed by label: `report.frames()["multipliers"]["need"]`."""
        tables = self._tables() | {"dual": shown_dual_point(self)}
        return {part: table.frames() for part, table in tables.items()} | (self.ranges.frames() if self.ranges else {})

    def to_dict(self) -> dict[str, Any]:
        """Return the report as strict JSON, with None for what does not exist or is not finite."""
        return {
            "schema": SCHEMA,
            "sense": self.sense,
            "primal": self.primal.to_dict(),
            "dual": self.dual.to_dict(),
            "multipliers": self.multipliers.to_dict(),
            "shadow_prices": self.shadow_prices.to_dict(),
            "reduced_costs": self.reduced_costs.to_dict(),
            "outputs": self.outputs.to_dict(),
            "gap": json_numbers(self.gap),
            "relative_gap": json_numbers(self.relative_gap),
            "duality": self.duality,
            "reason": self.reason,
            "interval": json_numbers(self.interval),
            "qualification": self.qualification,
            "certificate": self.certificate and self.certificate.to_dict(),
            "exact": self._fractions() if self.exact else None,
            "notes": list(self.notes),
            "solved_apart": self.solved_apart,
            "labels": self._labels(),
            **({"ranges": self.ranges.to_dict()} if self.ranges else {}),
        }

    def _labels(self) -> dict[str, Any]:
        parts = {
            "variables": self.primal.variables,
            "constraints": self.multipliers,
            "dual_variables": self.dual.variables,
            "outputs": self.outputs,
        }
        if self.certificate:
            parts["constraints" if self.certificate.kind == "infeasible" else "variables"] = self.certificate.ray
        return {part: table.labels() for part, table in parts.items()}

    def _fractions(self) -> dict[str, Any]:
        return {"value": str(self.primal.value), **{part: table.fractions() for part, table in self._tables().items()}}
