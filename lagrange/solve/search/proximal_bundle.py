"""Maximizes a dual function that has no formula, by a proximal bundle method with a model for each block.

Each step maximizes the model less a penalty on the distance from the best multipliers so far. The model's maximum
with no penalty is a limit that no bound can pass. Only a subproblem's proven bound is taken as a value.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lagrange.duality.lagrangian import multiplier_of
from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.report.labelled import Table
from lagrange.solve.report.record import Side, Status
from lagrange.solve.report.tables import Tables
from lagrange.solve.search.bound import Bound
from lagrange.solve.search.bundle import Bundle
from lagrange.solve.search.result import NotApplicable
from lagrange.solve.search.subproblem import FEASIBILITY, Cut, Multipliers, Oracle, Subproblem
from lagrange.solve.tolerances import SEARCH_GAP_SHARE

_METHOD = "proximal bundle"
_MOST_STALLED_STEPS = 25
"""The method stops after this many steps in a row, for each multiplier, that move neither the bound nor the limit."""
_MOST_FRUITLESS_STEPS = 12
"""It also stops after this many in a row that give neither a better bound nor a new cut."""
_FIRST_STEP = 0.1
"""The first step may change the multipliers by about this share of their size."""
_WIDEST_STEP = 1e12
"""The step size and the multipliers may grow to this multiple of what they were at first."""
_BUNDLE_GROWTH = 1.3
"""The limit takes an LP with every cut, so it is found again only near the end, or once the bundle has grown so."""
_POLISHING_RADIUS = 1e-4
_PROGRESS_SECONDS = 1.0


class ProximalBundle:
    def __init__(self, subproblem: Subproblem, multipliers: Multipliers, sign: int, options: SolveOptions) -> None:
        """`sign` turns the values of a minimization into the model's."""
        self.subproblem, self.multipliers, self.sign = subproblem, multipliers, sign
        self.options = replace(options, requests=replace(options.requests, mip_gap=None))
        self.bundle = Bundle(multipliers.lower, subproblem.block_count)
        self.centre = np.zeros(multipliers.lower.size)
        """These are the best multipliers, or the latest while none has given a bound."""
        self.best, self.limit = -math.inf, math.inf
        self.history: list[tuple[float, float]] = []
        self._shown = -math.inf

    def maximized(self, start: Mapping[str, Array], cuts: Iterable[Cut], limit: float, tables: Tables) -> Bound | None:
        """Return the best bound, or None if none can be proven. The cuts and the limit are known beforehand."""
        began, self.limit = time.perf_counter(), limit
        self.bundle.add(cuts)
        if self._has_feasibility_cuts:
            self._update_limit()
        if self.limit > -math.inf:
            with suppress(NotApplicable), self.subproblem.oracle(self.options) as oracle:
                if self._start(oracle, self.multipliers.vector(start) if start else self.centre):
                    self._ascend(oracle)
        seconds = time.perf_counter() - began
        if math.isinf(self.best):
            side = Side("unbounded" if self.best > 0 else "infeasible", solver=_METHOD, seconds=seconds)
            return Bound(side, self.best) if self.best == math.inf or self.limit == -math.inf else None
        status: Status = "optimal" if self._is_near(self.limit, 1) else "local"
        arrays, relaxed = self.multipliers.arrays(self.centre), self.multipliers.relaxed
        named = {multiplier_of(row).name: tables.labelled(arrays[row.label], row.axes, row.guard) for row in relaxed}
        cause = "reached the time limit" if self.options.out_of_time else "stalled"
        remark = f"The bundle method {cause} before it proved this bound to be the best."
        if math.isfinite(self.limit):
            remark += f" No multipliers give a bound beyond {self.sign * self.limit:.10g}."
        return Bound(
            Side(status, self.sign * self.best + 0.0, Table(named), 0.0, _METHOD, seconds),
            self.best,
            max(self.limit - self.best, 0) if status == "optimal" else 0,
            arrays,
            "" if status == "optimal" else remark,
            tuple((self.sign * best, self.sign * limit) for best, limit in self.history),
        )

    @property
    def _has_feasibility_cuts(self) -> bool:
        return FEASIBILITY in self.bundle.blocks

    def _is_near(self, value: float, share: float = SEARCH_GAP_SHARE) -> bool:
        return self.best > -math.inf and value - self.best <= share * self.options.tol * max(1, abs(self.best))

    def _evaluate(self, oracle: Oracle, trial: Array) -> float:
        value, cuts = oracle(trial)
        self.bundle.add(cuts)
        if value > self.best or self.best == -math.inf:
            self.centre, self.best = trial, value
        return value

    def _start(self, oracle: Oracle, first: Array) -> bool:
        """Look for multipliers that give a bound or a feasibility cut, and return whether some were found."""
        for shift in (0, 1, -1, 10, -10, 1e3, -1e3):
            self._evaluate(oracle, np.maximum(first + shift, self.multipliers.lower))
            if self.best > -math.inf or self._has_feasibility_cuts:
                return True
        return False

    def _update_limit(self) -> Array | None:
        """Lower the limit to the model's maximum, and return the maximizer if there is one."""
        maximizer, value = self.bundle.maximum(self.centre, self.options.deadline)
        # Cuts cannot rule out multipliers that gave a bound, so the LP has failed if it says that they do.
        if value > -math.inf or self.best == -math.inf:
            self.limit = min(self.limit, value)
        return maximizer

    def _record(self) -> None:
        self.history.append((self.best, self.limit))
        if time.monotonic() >= self._shown + _PROGRESS_SECONDS:
            self._shown = time.monotonic()
            limit = f", and cannot pass {self.sign * self.limit:.8g}" if math.isfinite(self.limit) else ""
            self.options.progress(f"{_METHOD}: the bound is {self.sign * self.best:.8g}{limit}")

    def _ascend(self, oracle: Oracle) -> None:
        size = max(1.0, float(np.abs(self.centre).max(initial=0)))
        typical = np.abs(self.centre * self.bundle.units).sum() / max(1, self.centre.size)
        step_size = _FIRST_STEP * max(typical, 1.0)
        widest, stalled, fruitless, cuts_at_limit = _WIDEST_STEP * step_size, 0, 0, 0
        self._record()
        while (
            self.best < math.inf
            and not self.options.out_of_time
            and stalled < _MOST_STALLED_STEPS * (1 + self.centre.size)
            and fruitless < _MOST_FRUITLESS_STEPS
            and np.abs(self.centre).max(initial=0) < _WIDEST_STEP * size
        ):
            best, limit, cuts = self.best, self.limit, self.bundle.size
            trial, maximizer = self._promising_point(step_size), None
            if trial is None or cuts >= _BUNDLE_GROWTH * cuts_at_limit:
                maximizer, cuts_at_limit = self._update_limit(), cuts
            if self._is_near(self.limit) or self.limit == -math.inf:
                self._polish(oracle)
                break
            while trial is None and step_size < widest and not self.options.out_of_time:
                trial = self._promising_point(step_size := 10 * step_size)
            if (trial := maximizer if trial is None else trial) is None:
                break
            predicted = self.bundle.value(trial) - best
            value = self._evaluate(oracle, trial)
            if best > -math.inf and FEASIBILITY not in self.bundle.blocks[cuts:]:
                step_size = min(step_size * _step_factor(value - best, predicted), widest)
            stalled = stalled + 1 if (self.best, self.limit) == (best, limit) else 0
            fruitless = fruitless + 1 if (self.best, self.bundle.size) == (best, cuts) else 0
            self._record()
        self._record()

    def _promising_point(self, step_size: float) -> Array | None:
        """Return the proximal point, unless the model promises no gain there."""
        trial = self.bundle.proximal_point(self.centre, step_size, self.options.deadline)
        return None if trial is None or self._is_near(self.bundle.value(trial), SEARCH_GAP_SHARE / 2) else trial

    def _polish(self, oracle: Oracle) -> None:
        """Try the model's best corner near the centre, which is often the exact optimum of a polyhedral function."""
        if self.limit > self.best > -math.inf:
            radius = _POLISHING_RADIUS * max(1.0, float(np.abs(self.centre).max(initial=0)))
            if (corner := self.bundle.maximum(self.centre, self.options.deadline, radius)[0]) is not None:
                self._evaluate(oracle, corner)


def _step_factor(gain: float, predicted: float) -> float:
    """Lengthen the step where the model held, and shorten it where the value fell further than it was to rise."""
    if gain >= predicted / 2:
        return 2
    if gain == -math.inf:
        return 1 / 3
    return 0.85 if gain < -predicted else 1
