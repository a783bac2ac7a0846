"""The derivative of the optimal value in a param as numbers, with a test of whether it is finite and has one value.

A point or multipliers that are not unique matter only if the formula's value differs between them. A small change in
the param then breaks the tie, and the value jumps. So the model is solved again on both sides, and the values compared.
Where the param can move only one way, the value after the jump is the derivative.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lagrange.algebra.problem import Problem
from lagrange.data.instance import Instance
from lagrange.errors import LagrangeError
from lagrange.evaluation.memory import require_room
from lagrange.evaluation.operands import Array
from lagrange.explain.dependence import Dependence
from lagrange.explain.envelope.approach import FINE_STEP, STEP, Approach
from lagrange.explain.envelope.perturbation import inward_signs, is_singular
from lagrange.explain.envelope.sampling import JUMP, Sample, Sampler, excess, explains_change, largest_entry, spread
from lagrange.solve.options import TOLERANCE
from lagrange.solve.report.record import Report

_LEAST_SHRINKING = 30
"""An entry whose change falls by this factor from one step to the next is taken to be continuous."""
_MOST_EDGE_ENTRIES = 12
"""Up to this many entries at the edge of the declaration are moved one at a time, which takes a solve or more each."""


@dataclass(frozen=True)
class Gradient:
    value: Array
    doubt: str
    """This says why the value may not be the derivative in every direction; it is "" if nothing suggests that."""


def gradient(problem: Problem, instance: Instance, report: Report, param: str) -> Gradient:
    dependence = Dependence.of(problem, param, lambda symbol: symbol.name not in instance.defaulted)
    _require_whole_followers(problem, instance, dependence)
    _require_saddle_point(problem, report)
    symbol = dependence.param
    require_room(f"the gradient in {param}", instance.shape(symbol.axes), symbol.place)
    slope, doubt = _Envelope(Sampler(problem, instance, report, dependence)).tested_slope()
    return Gradient(np.asarray(slope + 0.0), doubt)


def _require_whole_followers(problem: Problem, instance: Instance, dependence: Dependence) -> None:
    for symbol in problem.symbols:
        if symbol.name in instance.filled and symbol.definition is not None and dependence.reaches(symbol.definition):
            raise LagrangeError(
                f"only some entries of {symbol.name} take its default, which moves with {dependence.param.name}",
                f"give all of {symbol.name} or none of it, or solve at two values and compare the optima",
                symbol.place,
            )


def _require_saddle_point(problem: Problem, report: Report) -> None:
    if report.duality in ("infeasible", "unbounded"):
        raise LagrangeError(
            f"the model is {report.duality} with this data, so there is no optimal value to differentiate",
            "change the model or the data until it has an optimum",
        )
    if report.duality != "strong":
        raise LagrangeError(
            f"strong duality was not proven (the verdict is {report.duality}), so the multipliers give no derivative",
            "see the report's reason, or solve at two values of the param and compare the optima",
        )
    if missing := [row.label for row in problem.constraints if row.label not in report.multipliers]:
        raise LagrangeError(f"the report has no multiplier for {missing[0]}", "solve with every constraint dualized")


class _Envelope:
    def __init__(self, sampler: Sampler) -> None:
        self.sampler, self.name, self.param = sampler, sampler.name, sampler.dependence.param
        self.reported = self.middle = sampler.sample(sampler.instance, sampler.report)
        self.sides = [Approach(sampler, 1), Approach(sampler, -1)]
        self.step = STEP
        self.inward = inward_signs(self.param, sampler.instance)

    def tested_slope(self) -> tuple[Array, str]:
        """Return the derivative, and any doubt that it holds in every direction."""
        samples, jumps = self._compare_sides()
        failure = self._failure()
        if failure and not any(side.at(STEP) for side in self.sides) and self.middle.slope.size > 1:
            # A random move tightens some constraint either way, but one that the slope favours relaxes them all.
            Approach(self.sampler, -self.sampler.problem.sign, np.sign(self.middle.slope)).require_finite(self.middle)
        if jumps.any():
            for side in self.sides:
                side.require_finite(self.middle)
        elif not failure:
            self._require_agreement(samples)
        slope = (self.reported if jumps.any() or failure else self.middle).slope.copy()
        approaches = self._inward_approaches(jumps)
        changed, settled = np.zeros(slope.shape, bool), np.zeros(slope.shape, bool)
        unsettled = ""
        for at, approach in approaches.items():
            if (limit := self._from_inside(approach, at)) is not None:
                settled[at], changed[at], slope[at] = True, limit != self.middle.slope[at], limit
            else:
                unsettled = self._not_found(f"the slope does not settle as {self.sampler.entry_name(at)} moves alone")
        doubts = [failure or self._tie(samples, np.where(settled, 0.0, jumps)) or unsettled]
        if slope.size > 1 and (changed | settled & (jumps > 0)).any():
            doubts.append(
                f"The derivative in {self.name} may depend on the direction, as there is a tie at the edge of its "
                "declaration. An entry at the edge holds the derivative from the inside when it moves alone; these "
                "need not add up when several entries move."
            )
        return slope, " ".join(filter(None, doubts))

    def _compare_sides(self) -> tuple[list[Sample], Array]:
        """Return the middle's sample with the sides', and the size of each entry's jump, or 0 if it has none."""
        samples = coarse = self._around(STEP)
        jumps = excess(coarse)
        if (jumps > 1).any():
            with suppress(LagrangeError):  # The report may be too rough for the fine step.
                self.middle = self.sampler.solved(self.sampler.instance)
            if len(fine := self._around(FINE_STEP)) >= len(coarse):
                self.step = FINE_STEP
                samples, jumps = fine, np.where(spread(fine) * _LEAST_SHRINKING < spread(coarse), 0.0, excess(fine))
        return samples, np.where(jumps > 1, jumps, 0.0)

    def _around(self, step: float) -> list[Sample]:
        """A side that fails at the coarse step stays out, as a finer one is within the solver's tolerance."""
        sides = (side.at(step) for side in self.sides if STEP not in side.failures)
        return [self.middle, *filter(None, sides)]

    def _failure(self) -> str:
        for cause in (cause for side in self.sides for cause in side.failures.values()):
            return (
                f"The derivative in {self.name} may have two sides, or only one: after a relative change of at most "
                f"{STEP:g} in {self.name}, {cause}."
            )
        return ""

    def _inward_approaches(self, jumps: Array) -> dict[tuple[int, ...], Approach]:
        """Return a move for each entry that can go only one way, unless there are too many."""
        if jumps.size == 1:
            open_sides = [side for side in self.sides if side.at(STEP)]
            return {(0,) * jumps.ndim: open_sides[0]} if jumps.any() and len(open_sides) == 1 else {}
        if self.param.definite or np.count_nonzero(self.inward) > _MOST_EDGE_ENTRIES:
            return {}
        approaches = {}
        for at in (tuple(map(int, position)) for position in np.argwhere(self.inward)):
            direction = np.zeros(jumps.shape)
            direction[at] = 1
            direction = np.maximum(direction, direction.mT) if self.param.symmetric else direction
            approaches[at] = Approach(self.sampler, int(self.inward[at]), direction)
        return approaches

    def _from_inside(self, approach: Approach, at: tuple[int, ...]) -> float | None:
        if approach.at(STEP) is None:
            return None
        for sample in (approach.at(step) for step in (STEP, FINE_STEP)):
            if sample is not None and excess([self.middle, sample])[at] <= 1:
                return float(self.middle.slope[at])
        approach.require_finite(self.middle)
        return approach.limit(self.middle, at)

    def _tie(self, samples: Sequence[Sample], jumps: Array) -> str:
        if not jumps.any():
            return ""
        at = largest_entry(jumps)
        values = [sample.slope[at] for sample in samples]
        low, high = (0.0 if abs(end) < JUMP * np.ptp(values) else end for end in (min(values), max(values)))
        extent = (
            f"∂p*/∂{self.sampler.entry_name(at)} ranges from {low:.4g} to {high:.4g} within a relative change of "
            f"{self.step:g} in {self.name}"
        )
        if self.inward[at] or is_singular(self.param, self.middle.param):
            return self._not_found(extent)
        return f"The derivative in {self.name} may have two sides, as {self._cause(samples)}: {extent}."

    def _not_found(self, evidence: str) -> str:
        return (
            f"The derivative in {self.name} from inside its declaration was not found: {evidence}. The value is the "
            "formula's at the report's solution; for the slope in a given direction, solve again a little way along it."
        )

    def _cause(self, samples: Sequence[Sample]) -> str:
        of_data = (kink for kink in self.sampler.optimality.subgradients if not kink.call.variables)
        unknowns = self.sampler.formula.variables - {symbol.name for kink in of_data for symbol in kink.unknowns}
        jumping = {name for name in unknowns if _jumps([sample.point[name] for sample in samples])}
        primal = jumping & {variable.name for variable in self.sampler.problem.variables}
        causes = ["the optimum is not unique"] * bool(primal) + ["the multipliers are not unique"] * (jumping != primal)
        return " and ".join(causes) or "the optimal value has a kink here"

    def _require_agreement(self, samples: Sequence[Sample]) -> None:
        if not all(explains_change(self.middle, side) for side in samples[1:]):
            raise LagrangeError(
                f"the multipliers do not explain how the optimal value changes with {self.name}",
                "a function may be at the edge of its domain; solve at two values, and compare the optima",
            )


def _jumps(arrays: Sequence[Array]) -> bool:
    return bool(np.ptp(arrays, axis=0).max(initial=0) > JUMP * np.abs(arrays).max(initial=0) + TOLERANCE)
