"""The test of a hand-derived dual: its optima, statuses and function are compared with the Lagrange dual's."""

from __future__ import annotations

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lagrange.algebra.problem import Problem
from lagrange.check.diagnosis import Diagnosis, counted, diagnose, diagnose_at_bound, diagnose_statuses, smallest
from lagrange.check.function_comparison import compare_functions
from lagrange.check.instances import InstanceSearch, has_optimum
from lagrange.check.sample_formulas import sample_formulas
from lagrange.check.trials import Trial, run_trial, shared_instance, value_of
from lagrange.data.binding import inputs, nearest, require_declared
from lagrange.data.instance import Instance
from lagrange.data.sources import named_values
from lagrange.duality import Derivation
from lagrange.duality.reductions.fractional import NOT_AS_PRINTED
from lagrange.duality.reductions.geometric import LogTransform
from lagrange.duals import NoDual, derive
from lagrange.errors import LagrangeError
from lagrange.evaluation.evidence import DataEvidence
from lagrange.model import Data, Model, with_formulas
from lagrange.solve.options import TIME_LIMIT, TOLERANCE
from lagrange.solve.report.record import Report

INSTANCES = 40
_DRAWS_AN_INSTANCE = 5
_LONGEST_QUOTE = 2000
_VARY = "write some of the numbers as params in both models, and leave them to be drawn."
_FUNCTION_INSTANCES = 3
"""The dual function is compared on only this many instances, as each takes dozens of solves."""
_LOOSEST_TOLERANCE = 1e-3
"""Values agree within ten tolerances, so a looser one would accept a dual that is off by over a percent."""
_TOLERANCE_AT_BOUNDS = 1e-4
"""Slater's condition often fails at a bound, and a supremum that is not attained is found to fewer digits."""


def assert_is_dual(
    model: Model, dual: Model, data: Data = None, *, instances: int = INSTANCES, seed: int = 0, tol: float = TOLERANCE
) -> None:
    """Assert that `dual` passes `lagrange check`: on the data if it is complete, else on random data that keeps it."""
    given = named_values(data, model.problem)[0]
    diagnosis = HandDualCheck(model, dual, given, instances, seed, tol).diagnosis()
    if diagnosis.kind != "agrees":
        quoted = json.dumps(diagnosis.witness.data()) if diagnosis.witness else ""
        raise AssertionError(f"{diagnosis}\n{quoted if 2 < len(quoted) <= _LONGEST_QUOTE else ''}".rstrip())


def _degeneracy(trial: Trial) -> tuple[bool, int, int]:
    """Rank first the small instances on which the unknowns are easily told apart: not 0, and of different sizes."""
    sizes = [size for size in trial.instance.values.values() if isinstance(size, int)]
    vanishes = any(trial.near(float(np.abs(value).max(initial=0)), 0) for value in trial.maximizer.values())
    return vanishes, len(sizes) - len(set(sizes)), trial.size


@dataclass
class HandDualCheck:
    model: Model
    dual: Model
    given: Mapping[str, Any]
    instances: int = INSTANCES
    seed: int = 0
    tol: float = TOLERANCE
    time_limit: float = TIME_LIMIT
    """The limit holds for the search for instances, and for each solve."""
    progress: Callable[[str], None] = lambda stage: None
    _remarks: dict[str, str] = field(default_factory=dict, init=False)

    def diagnosis(self) -> Diagnosis:
        if self.model.problem.abstract:
            return self._with_formulas()
        self._refuse_faulty_call()
        given = {**self.model.data, **self.given}
        complete = self._has_complete_data
        search = self._search({} if complete and given else given)
        trials: list[Trial] = []
        if complete and (given or not search.dims):
            instance = self.model.bind(given)
            report = self.model.solve(instance, tol=self.tol, time_limit=self.time_limit, progress=self.progress)
            trials += self._trial(instance, report)
            if not trials and "primal" in self._remarks:
                return Diagnosis("untested", "Nothing was checked: the primal was not solved.", (report.reason,))
        # Random instances add to complete data only to explain a mismatch, and to make it small.
        if (search.params or search.dims) and not (complete and given and all(trial.agrees for trial in trials)):
            trials += self._random_trials(search)
        has_optima = bool(trials)
        if not (trials := trials or self._trials_without_optimum(search)):
            return self._untested(search)
        found = self._wrong_sense(trials) if self.dual.problem.sign == trials[0].sign else diagnose(trials)
        if found.kind == "agrees" and has_optima:
            found = self._beyond_optima(found, trials, search)
        return replace(found, remarks=(*found.remarks, *self._remarks.values()))

    def _with_formulas(self) -> Diagnosis:
        """Check both models written out, with the formulas that were given and samples for the others."""
        samples = {name: text for name, text in sample_formulas(self.model).items() if name not in self.given}
        values = {**samples, **self.given}
        model, given = with_formulas(self.model, values)
        found = replace(self, model=model, dual=self.dual.specialize(values), given=given).diagnosis()
        tried = [f"For {name}, which has no formula, the check took  {text}" for name, text in samples.items()]
        return replace(found, remarks=(*found.remarks, *tried))

    @property
    def _has_complete_data(self) -> bool:
        given = {*self.model.data, *self.given}
        params = (symbol for symbol in inputs(self.model.problem).values() if symbol.kind == "param")
        return all(symbol.name in given or symbol.definition is not None for symbol in params)

    def _beyond_optima(self, agreed: Diagnosis, trials: Sequence[Trial], search: InstanceSearch) -> Diagnosis:
        """Compare the statuses on instances without an optimum, the optima at closed bounds, and the dual function."""
        remarks = list(agreed.remarks)
        if extra := self._trials_without_optimum(search):
            statuses = diagnose_statuses(extra)
            if statuses.kind != "agrees":
                return statuses
            remarks.append(statuses.headline)
        optimal = [trial for trial in trials if trial.agrees and math.isfinite(trial.wanted)]
        if not optimal:
            return replace(agreed, remarks=tuple(remarks))
        for where, at_bound in self._trials_at_bounds(search, optimal).items():
            if fault := diagnose_at_bound(at_bound, where, len(optimal)):
                return fault
        self.progress("comparing the dual function")
        varied = not all(trial.near(trial.wanted, optimal[0].wanted) for trial in optimal)
        has_data = bool(search.params or search.dims or self.given)
        comparisons = {
            trial: compare_functions(self.model.problem, self.dual.problem, trial, self.seed, has_data=has_data)
            for trial in sorted(optimal, key=_degeneracy)[:_FUNCTION_INSTANCES]
        }
        faulty = [trial for trial, comparison in comparisons.items() if comparison.fault]
        if faulty and all(comparison.fault or comparison.agreements for comparison in comparisons.values()):
            headline = "Your dual has the right optimum, but it is not the dual function, up to sign and scale."
            advice = () if has_data else (f"If your unknowns are another function of the multipliers, {_VARY}",)
            return Diagnosis("function", headline, (comparisons[faulty[0]].fault, *advice), faulty[0])
        counts = [comparison.agreements for comparison in comparisons.values() if comparison.agreements]
        if counts and not faulty:
            remarks.append(
                f"It agrees with the dual function, domain included, at {sum(counts)} choices of the multipliers "
                f"on {counted(len(counts))}."
            )
        elif varied or extra:
            remarks.append("Its unknowns were not matched with the multipliers, so only its optima were compared.")
        else:
            remarks.append(
                "That shows almost nothing: its unknowns were not matched with the multipliers, so only one optimum "
                f"was compared. For more evidence, {_VARY}"
            )
        return replace(agreed, remarks=tuple(remarks))

    def _trials_at_bounds(self, search: InstanceSearch, interior: Sequence[Trial]) -> dict[str, list[Trial]]:
        """Return the trials at each closed bound of a param that was drawn, by the phrase that names the bound."""
        trials: dict[str, list[Trial]] = defaultdict(list)
        if not (self._has_complete_data and (self.given or self.model.data)):
            instances, deadline = [trial.instance for trial in interior], time.monotonic() + self.time_limit
            for where, instance, report in search.at_bounds(instances, deadline, self.tol):
                tol = max(self.tol, _TOLERANCE_AT_BOUNDS)
                trials[where] += (replace(trial, tol=tol) for trial in self._trial(instance, report))
        return trials

    def _trials_without_optimum(self, search: InstanceSearch) -> list[Trial]:
        """Return the trials that bind every right dual, so none with a gap or with both sides infeasible."""
        sign, deadline = self.model.problem.sign, time.monotonic() + self.time_limit
        trials: list[Trial] = []
        for instance, report in search.without_optimum:
            if len(trials) == self.instances or time.monotonic() > deadline:
                break
            value = value_of(report.primal, sign)
            if value is not None and value == value_of(report.dual, -sign) and not self._geometric(instance):
                trials += (trial for trial in self._trial(instance, report) if trial.found is not None)
        return trials

    def _refuse_faulty_call(self) -> None:
        if self.instances < 1 or self.seed < 0:
            raise LagrangeError("a check takes at least 1 instance, and a seed of at least 0")
        if not 0 < self.tol <= _LOOSEST_TOLERANCE or not self.time_limit > 0:
            raise LagrangeError("a check takes a tolerance above 0 and at most 1e-3, and a positive time limit")
        of_primal = inputs(self.model.problem)
        for name, symbol in inputs(self.dual.problem).items():
            if symbol.kind == "param" and symbol.definition is None and name not in of_primal:
                hint = f" (the nearest is {nearest(name, of_primal)})" if of_primal else ""
                raise LagrangeError(
                    f"the dual has the param {name}, which the primal lacks",
                    f"use the primal's names{hint}, or define {name} with let",
                    symbol.place,
                )

    def _search(self, given: Mapping[str, Any]) -> InstanceSearch:
        """A default that the dual does not declare may be written into it as a number, so it is not varied."""
        of_primal, of_dual = inputs(self.model.problem), inputs(self.dual.problem)
        for name in given:
            require_declared(name, of_primal)
        params = (symbol for symbol in of_primal.values() if symbol.kind == "param" and symbol.definition is not None)
        return InstanceSearch(
            self.model, given, {s.name for s in params if s.name not in of_dual}, self.seed, extreme=True
        )

    def _random_trials(self, search: InstanceSearch) -> list[Trial]:
        trials: list[Trial] = []
        deadline = time.monotonic() + self.time_limit
        for instance, report in search.solvable(_DRAWS_AN_INSTANCE * self.instances, deadline, self.tol):
            trials += self._trial(instance, report)
            if len(trials) % 10 == 1:
                self.progress(f"comparing, from instance {len(trials)} of {self.instances}")
            settled = any(not trial.convex and trial.sign != self.dual.problem.sign for trial in trials)
            if len(trials) == self.instances or settled:
                break
        if isinstance(search.fault, NoDual):
            self._remarks["refused"] = f"Data on which the primal has no dual was left out: {search.fault.cause}."
        return trials

    def _trial(self, instance: Instance, report: Report) -> Iterator[Trial]:
        """Yield one trial, or none if the primal was not solved or the dual's declarations refuse the data."""
        sign = self.model.problem.sign
        primal, wanted = value_of(report.primal, sign), value_of(report.dual, -sign)
        if primal is None or wanted is None or report.duality == "unknown":
            self._remarks["primal"] = report.reason
            return
        try:
            dual_instance = shared_instance(self.dual.problem, instance)
        except LagrangeError as error:
            self._remarks["assumes"] = f"Data that your dual's declarations refuse was left out, such as:\n{error}"
            return
        trial = Trial(
            self.model.problem, instance, sign, self.tol, primal, primal if report.duality == "strong" else wanted
        )
        if has_optimum(report):
            trial = self._in_units_of_the_dual(trial)
        trial = run_trial(trial, self.dual.problem, dual_instance, self.time_limit)
        if not trial.agrees and any(NOT_AS_PRINTED in note for note in report.notes):
            self._remarks["ratio"] = "Data with a negative denominator or an infinite bound was left out."
            return
        yield trial

    def _geometric(self, instance: Instance) -> Derivation | None:
        """Return the derivation, if it goes through logarithms."""
        try:
            derivation = derive(self.model.problem, DataEvidence(instance.values))
        except NoDual:
            return None
        return derivation if derivation.reductions.find(LogTransform) else None

    def _in_units_of_the_dual(self, trial: Trial) -> Trial:
        if (derivation := self._geometric(trial.instance)) is None:
            return trial
        self._remarks["geometric"] = "The primal is a geometric program, so its optimum is taken as a logarithm."
        value = derivation.reductions.reduce_value(trial.primal)
        return replace(trial, sign=derivation.primal.sign, primal=value, wanted=value)

    def _untested(self, search: InstanceSearch) -> Diagnosis:
        if "assumes" in self._remarks:
            headline = "Nothing was checked: your dual takes none of the primal's data."
            return Diagnosis("untested", headline, (self._remarks["assumes"],))
        remarks = ["Give data on which it has one.", *([f"A draw was refused: {search.fault}"] if search.fault else [])]
        headline = "Nothing was checked: no random instance was found on which the primal has an optimum."
        return Diagnosis("untested", headline, tuple(remarks))

    def _wrong_sense(self, trials: Sequence[Trial]) -> Diagnosis:
        problem = self.dual.problem
        other = replace(problem, sense="maximize" if problem.sense == "minimize" else "minimize")
        headline = f"Your dual has the wrong sense: it must {other.sense}, where it says {problem.sense}."
        mends = {
            f"With {other.sense}": other,
            f"With {other.sense} and its objective negated": replace(other, objective=-other.objective),
        }
        remarks = [
            f"{mend}, it agrees on {counted(count)}."
            for mend, mended in mends.items()
            if (count := self._agreements(mended, trials))
        ]
        witness = smallest(trials)
        finite = witness.found is not None and math.isfinite(witness.found)
        return Diagnosis("sense", headline, tuple(remarks[:1]), witness if finite else replace(witness, found=None))

    def _agreements(self, dual: Problem, trials: Sequence[Trial]) -> int:
        """Count the trials that agree, or return 0 if the dual would not be accepted."""
        again = []
        for trial in trials:
            blank = Trial(trial.problem, trial.instance, trial.sign, trial.tol, trial.primal, trial.wanted)
            again.append(run_trial(blank, dual, shared_instance(dual, trial.instance), self.time_limit))
            if again[-1].differs or not again[-1].convex:
                return 0
        return sum(trial.agrees for trial in again) if diagnose(again).kind == "agrees" else 0
