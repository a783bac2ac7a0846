"""One instance, with the value that a dual must have on it and the value that a hand dual has."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.algebra.problem import Problem
from lagrange.analysis.convexity import convex_form
from lagrange.analysis.facts import Facts
from lagrange.data.binding import bind, inputs
from lagrange.data.instance import Instance
from lagrange.data.round_trip import as_data
from lagrange.duals import NoDual, worded_refusals
from lagrange.errors import LagrangeError
from lagrange.evaluation.evidence import DataEvidence
from lagrange.solve import solve
from lagrange.solve.methods import CONIC_ONLY
from lagrange.solve.options import Limits
from lagrange.solve.report.record import Side

_AGREEMENT_FACTOR = 10
"""Each of the two values is known only to the solves' tolerance; they agree within this many times that."""
_REFUTING_MARGIN = 1e-2
"""A merely local optimum refutes a dual only if it passes the primal's by this share, far beyond any tolerance."""
_SECONDS_A_SEARCH = 15.0
"""A right dual that the search does not settle is rejected, so this allows for a slow or busy machine."""


@dataclass(frozen=True, eq=False)
class Trial:
    """A side without an optimum has an infinite value."""

    problem: Problem
    """This is the primal, to which the instance is bound."""
    instance: Instance
    sign: int
    """The sign is 1 if the primal minimizes, and -1 if it maximizes."""
    tol: float
    primal: float
    wanted: float
    """This is the Lagrange dual's optimum, which is the primal's unless there is a duality gap."""
    found: float | None = None
    """This is the hand dual's optimum, or None if it was not solved, for the reason in `failure`."""
    failure: str = ""
    convex: bool = True
    undefined: bool = False
    """This is true if its formulas have no value on this data, as with the inverse of a singular matrix."""
    maximizer: Mapping[str, Any] = field(default_factory=dict)
    """These are the hand dual's variables at its optimum."""

    def near(self, a: float, b: float, magnified: float = 1) -> bool:
        allowed = _AGREEMENT_FACTOR * self.tol
        return math.isclose(a, b, rel_tol=allowed, abs_tol=allowed * max(1, abs(magnified)))

    @property
    def agrees(self) -> bool:
        return self.found is not None and self.near(self.found, self.wanted)

    @property
    def differs(self) -> bool:
        return self.found is not None and not self.agrees

    @property
    def passes_primal(self) -> bool:
        if self.found is None or self.near(self.found, self.primal):
            return False
        return self.sign * (self.found - self.primal) > 0

    @property
    def size(self) -> int:
        return sum(np.size(value) for value in self.instance.values.values())

    def data(self) -> dict[str, Any]:
        """Return the instance as JSON holds it."""
        values = as_data(self.problem, self.instance).items()
        return {
            name: np.asarray(array.toarray() if sparse.issparse(array) else array).tolist() for name, array in values
        }


def value_of(side: Side, sign: int) -> float | None:
    """Return the side's value, infinite if it has no optimum. `sign` is 1 for a side that minimizes."""
    if side.status in ("infeasible", "unbounded"):
        return sign * math.inf * (1 if side.status == "infeasible" else -1)
    return None if side.value is None else float(side.value)


def shared_instance(dual: Problem, instance: Instance) -> Instance:
    """Bind the primal's data to the dual. Sizes go by the arrays' shapes, so the dual may name them as it likes."""
    declared = inputs(dual)
    params = {name for name, symbol in declared.items() if symbol.kind == "param" and name in instance.values}
    implied = {dim for name in params for axis in declared[name].axes for dim in axis.size.names} - params
    data = as_data(dual, instance)
    shared = declared.keys() & data.keys()
    return bind(dual, {name: data[name] for name in shared if name not in implied or isinstance(data[name], list)})


def _require_convex(dual: Problem, instance: Instance) -> None:
    with worded_refusals():
        convex_form(dual, Facts(DataEvidence(instance.values)))


def _searched(trial: Trial, dual: Problem, instance: Instance, seconds: float) -> Trial:
    """A right dual may be in a form whose convexity cannot be shown, as Wolfe's is. Only a proven optimum counts."""
    if dual.sign == trial.sign or math.isinf(trial.wanted):
        return replace(trial, convex=False)
    try:
        side = solve(dual, instance, Limits(tol=trial.tol, time_limit=min(seconds, _SECONDS_A_SEARCH))).primal
    except LagrangeError:  # The search refuses this dual too, so it stays rejected.
        return replace(trial, convex=False)
    found = replace(trial, found=value_of(side, dual.sign), maximizer=side.variables)
    if not found.agrees:
        return replace(trial, convex=False)
    if side.status == "local":
        warning = "A search reaches the right value, but may have missed a better one, as convexity cannot be shown:"
        return replace(trial, failure=f"{warning}\n{trial.failure}")
    return found


def run_trial(trial: Trial, dual: Problem, instance: Instance, seconds: float) -> Trial:
    """Return the trial with the hand dual's optimum, or else with a value of it that is far past the primal's."""
    for variable in dual.variables:
        if variable.integer or variable.values:
            fault = LagrangeError(
                f"{variable.name} takes separate values", "multipliers are continuous", variable.place
            )
            return replace(trial, failure=str(fault), convex=False)
    try:
        _require_convex(dual, instance)
        report = solve(dual, instance, Limits(tol=trial.tol, time_limit=seconds), methods=CONIC_ONLY)
    except NoDual as error:
        return _searched(replace(trial, failure=str(error)), dual, instance, seconds)
    except LagrangeError as error:
        return replace(trial, failure=str(error), undefined=True)
    value = value_of(report.primal, dual.sign)
    if value is not None:
        refutes = dual.sign * (trial.primal - value) > _REFUTING_MARGIN * max(1, abs(trial.primal))
        if report.primal.status != "local" or refutes:
            return replace(trial, found=value, maximizer=report.primal.variables)
    return replace(trial, failure=report.reason)
