"""The order in which solvers and settings are tried."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from lagrange.numeric.program import Program
from lagrange.numeric.scaling import is_tame
from lagrange.numeric.solvers import Settings

Units = Literal["given", "balanced", "fitted"]

_TIGHT = 1e-13
_WHOLE_MATRICES = {"chordal_decomposition_enable": False}
_CAUTIOUS = {"max_step_fraction": 0.8, "max_iter": 500, "static_regularization_constant": 1e-11, **_WHOLE_MATRICES}
_LARGE_MATRIX = 60
"""Past this order a step of an interior-point method costs more than a whole first-order solve."""


@dataclass(frozen=True)
class Attempt:
    settings: Settings
    units: Units = "given"
    remark: str = ""

    def __str__(self) -> str:
        units = {"given": "", "balanced": "rescaled data", "fitted": "data rescaled to an earlier solution"}
        remarks = " and ".join(filter(None, [units[self.units], self.remark]))
        return f"{self.settings.solver} with {remarks}" if remarks else self.settings.solver


def attempts(program: Program, solver: str | None) -> list[Attempt]:
    """A solver that is named is the only one tried."""
    first: Units = "given" if is_tame(program) else "balanced"
    second: Units = "balanced" if first == "given" else "given"
    largest = max((cones.order for cones in program.cones if cones.kind == "psd"), default=0)
    if solver:
        names = [solver]
    elif program.curved:
        names = ["CLARABEL"]
    else:
        names = ["CLARABEL", "PIQP"] if program.P.nnz else ["HIGHS", "CLARABEL"]
    plan = [Attempt(Settings(name), first) for name in names]
    if largest and "CLARABEL" in names:
        plan.append(Attempt(Settings("CLARABEL", options=_WHOLE_MATRICES), first, "no chordal decomposition"))
    options = {name: _WHOLE_MATRICES if name == "CLARABEL" else {} for name in names}
    plan += [Attempt(Settings(name, options=options[name]), units) for units in (second, "fitted") for name in names]
    plan += [Attempt(Settings(name, _TIGHT, options[name]), "fitted", "tighter tolerances") for name in names]
    if "CLARABEL" in names:
        every: tuple[Units, ...] = (first, "fitted", second)
        plan += [Attempt(Settings("CLARABEL", _TIGHT, _CAUTIOUS), units, "shorter steps") for units in every]
    if program.curved and not solver:
        plan.insert(
            0 if largest > _LARGE_MATRIX else len(plan), Attempt(Settings("SCS", options={"max_iters": 20_000}), first)
        )
    return plan
