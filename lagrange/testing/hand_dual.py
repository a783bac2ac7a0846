"""Testing a dual that was derived by hand: its optimum against the primal's, instance by instance."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lagrange.algebra.problem import Problem
from lagrange.data.binding import inputs, nearest, require_declared
from lagrange.data.instance import Instance
from lagrange.data.sources import named_values
from lagrange.duality.derive import NoDual, derive
from lagrange.errors import LagrangeError
from lagrange.evaluation.evidence import DataEvidence
from lagrange.model import TIME_LIMIT, TOLERANCE, Data, Model
from lagrange.numeric.report import Report
from lagrange.testing.diagnosis import Diagnosis, counted, diagnose, smallest
from lagrange.testing.instances import Search, has_optimum
from lagrange.testing.trials import Trial, shared_instance, tried, value_of

INSTANCES = 40
_DRAWS_AN_INSTANCE = 5
_LONGEST_QUOTE = 2000


def assert_is_dual(
    model: Model, dual: Model, data: Data = None, *, instances: int = INSTANCES, seed: int = 0, tol: float = TOLERANCE
) -> None:
    """`dual` has the model's optimum: on the data if that is complete, and else on random instances that keep it."""
    given = named_values(data, model.problem)[0]
    diagnosis = Comparison(model, dual, given, instances, seed, tol).diagnosis()
    if diagnosis.kind != "agrees":
        quoted = json.dumps(diagnosis.witness.data()) if diagnosis.witness else ""
        raise AssertionError(f"{diagnosis}\n{quoted if 2 < len(quoted) <= _LONGEST_QUOTE else ''}".rstrip())


@dataclass
class Comparison:
    model: Model
    dual: Model
    given: Mapping[str, Any]
    instances: int = INSTANCES
    seed: int = 0
    tol: float = TOLERANCE
    time_limit: float = TIME_LIMIT
    """For the search for instances, and for each solve."""
    progress: Callable[[str], None] = lambda stage: None
    _remarks: dict[str, str] = field(default_factory=dict, init=False)

    def diagnosis(self) -> Diagnosis:
        self._refuse_faulty_call()
        given = {**self.model.data, **self.given}
        declared = inputs(self.model.problem).values()
        complete = all(own.name in given or own.definition is not None for own in declared if own.kind == "param")
        search = self._search({} if complete and given else given)
        trials: list[Trial] = []
        if complete and (given or not search.dims):
            instance = self.model.bind(given)
            report = self.model.solve(instance, tol=self.tol, time_limit=self.time_limit, progress=self.progress)
            trials += self._trial(instance, report)
            if not trials and "primal" in self._remarks:
                return Diagnosis("untested", "Nothing was checked: the primal was not solved.", (report.reason,))
        # Random instances add to complete data only to explain a mismatch, and to make it small.
        if (search.params or search.dims) and not (complete and given and all(own.agrees for own in trials)):
            trials += self._random_trials(search)
        if not trials:
            return self._untested(search)
        found = self._wrong_sense(trials) if self.dual.problem.sign == trials[0].sign else diagnose(trials)
        return replace(found, remarks=(*found.remarks, *self._remarks.values()))

    def _refuse_faulty_call(self) -> None:
        if self.instances < 1 or self.seed < 0:
            raise LagrangeError("a check takes at least 1 instance, and a seed of at least 0")
        if not 0 < self.tol <= 1e-3 or not self.time_limit > 0:
            raise LagrangeError("a check takes a tolerance above 0 and at most 1e-3, and a positive time limit")
        theirs = inputs(self.model.problem)
        for name, symbol in inputs(self.dual.problem).items():
            if symbol.kind == "param" and symbol.definition is None and name not in theirs:
                hint = f" (the nearest is {nearest(name, theirs)})" if theirs else ""
                raise LagrangeError(
                    f"the dual has the param {name}, which the primal lacks",
                    f"use the primal's names{hint}, or define {name} with let",
                    symbol.place,
                )

    def _search(self, given: Mapping[str, Any]) -> Search:
        """A default that the dual does not declare may be written into it as a number, so it is not varied."""
        theirs, own = inputs(self.model.problem), inputs(self.dual.problem)
        for name in given:
            require_declared(name, theirs)
        params = (symbol for symbol in theirs.values() if symbol.kind == "param" and symbol.definition is not None)
        return Search(self.model, given, {s.name for s in params if s.name not in own}, self.seed, extreme=True)

    def _random_trials(self, search: Search) -> list[Trial]:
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
        """None, if the primal was not solved or the dual's declarations refuse the data."""
        sign = self.model.problem.sign
        primal, wanted = value_of(report.primal, sign), value_of(report.dual, -sign)
        if primal is None or wanted is None or report.duality == "unknown":
            self._remarks["primal"] = report.reason
            return
        try:
            own = shared_instance(self.dual.problem, instance)
        except LagrangeError as error:
            self._remarks["assumes"] = f"Data that your dual's declarations refuse was left out, such as:\n{error}"
            return
        trial = Trial(instance, sign, self.tol, primal, primal if report.duality == "strong" else wanted)
        if has_optimum(report):
            trial = self._in_units_of_the_dual(trial)
        yield tried(trial, self.dual.problem, own, self.time_limit)

    def _in_units_of_the_dual(self, trial: Trial) -> Trial:
        try:
            derivation = derive(self.model.problem, DataEvidence(trial.instance.values))
        except NoDual:
            return trial
        if not derivation.geometric:
            return trial
        self._remarks["geometric"] = "The primal is a geometric program, so its optimum is taken as a logarithm."
        value = math.log(derivation.value_sign * trial.primal)
        return replace(trial, sign=derivation.primal.sign, primal=value, wanted=value)

    def _untested(self, search: Search) -> Diagnosis:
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
        """0, unless the dual would be accepted."""
        again = []
        for trial in trials:
            blank = Trial(trial.instance, trial.sign, trial.tol, trial.primal, trial.wanted)
            again.append(tried(blank, dual, shared_instance(dual, trial.instance), self.time_limit))
            if again[-1].differs or not again[-1].convex:
                return 0
        return sum(trial.agrees for trial in again) if diagnose(again).kind == "agrees" else 0
