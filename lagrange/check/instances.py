"""Varied random instances on which a model has an optimum."""

from __future__ import annotations

import math
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from lagrange.algebra.nodes import Symbol, Tensor
from lagrange.algebra.problem import Problem
from lagrange.check.planting import names_in_constraints, planted
from lagrange.check.random import random_data
from lagrange.data.binding import inputs, written_out
from lagrange.data.instance import Instance
from lagrange.data.round_trip import as_data
from lagrange.duals import NoDual, derive
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import evaluate
from lagrange.evaluation.evidence import DataEvidence
from lagrange.model import Model
from lagrange.solve.options import TOLERANCE
from lagrange.solve.report.record import Report

_LARGEST_SIZES = (3, 4, 6, 9)
_DECADES = (0.0, 0.5, 1.0, 1.0, 2.0)
"""A param's scale is up to this many decades from 1; a constraint that is seldom active shows only at some scales."""
_DRAWS_BEFORE_SMALL_SIZES = 2
"""After this many draws without an optimum, sizes are small, or those of an instance that had one."""
_SECONDS_A_SOLVE = 3.0
_DRAWS_A_BOUND = 6
"""An error at a bound often shows only for one sign of another param, so a single draw may miss it."""


def has_optimum(report: Report) -> bool:
    return report.duality in ("strong", "gap", "bracket") and report.dual.status == "optimal"


class InstanceSearch:
    """The search keeps `given` values and the defaults of `held` params, and draws the rest.

    With `extreme`, the params' scales range over several decades, and a psd matrix may be singular.
    """

    def __init__(
        self, model: Model, given: Mapping[str, Any], held: Collection[str], seed: int, *, extreme: bool
    ) -> None:
        self.model, self.given, self.held, self.extreme = model, given, held, extreme
        self.generator = np.random.default_rng(seed)
        self.declared = inputs(model.problem)
        self.fault: LagrangeError | None = None
        """This says why the latest refused draw was refused."""
        self.without_optimum: list[tuple[Instance, Report]] = []
        """These draws of `solvable` were infeasible or unbounded, before or after it repaired them."""

    @cached_property
    def params(self) -> list[Symbol]:
        """Return the params that are drawn."""
        kept = {*self.given, *self.held}
        return [symbol for symbol in self.declared.values() if symbol.kind == "param" and symbol.name not in kept]

    @cached_property
    def dims(self) -> list[Symbol]:
        """Return the dims that neither a declaration nor the shape of a given array fixes."""
        arrays = [
            symbol for symbol in self.declared.values() if symbol.name in self.given or written_out(symbol) is not None
        ]
        fixed = {*self.given, *(name for symbol in arrays for axis in symbol.axes for name in axis.size.names)}
        for symbol in reversed(self.declared.values()):
            fixed |= {factor.name for factor in symbol.within if symbol.name in fixed}
        dims = (symbol for symbol in self.declared.values() if symbol.kind == "dim" and not symbol.within)
        return [symbol for symbol in dims if symbol.definition is None and symbol.name not in fixed]

    def solvable(self, draws: int, deadline: float, tol: float = TOLERANCE) -> Iterator[tuple[Instance, Report]]:
        failures, solvable_sizes = 0, list[dict[str, int]]()
        for count in range(draws):
            if time.monotonic() > deadline:
                return
            failures += 1
            sizes = None
            if failures > _DRAWS_BEFORE_SMALL_SIZES:
                sizes = (
                    solvable_sizes[count % len(solvable_sizes)]
                    if solvable_sizes
                    else self._sizes(_LARGEST_SIZES[count % 2])
                )
            try:
                instance = self.draw(count, sizes)
                report = self.model.solve(instance, tol=tol, time_limit=_SECONDS_A_SOLVE)
                if report.duality in ("infeasible", "unbounded"):
                    self.without_optimum.append((instance, report))
                    if repaired := self._repaired(instance, report):
                        instance, report = repaired, self.model.solve(repaired, tol=tol, time_limit=_SECONDS_A_SOLVE)
                        if report.duality in ("infeasible", "unbounded"):
                            self.without_optimum.append((instance, report))
            except LagrangeError as error:
                self.fault = error
                continue
            if has_optimum(report):
                failures = 0
                solvable_sizes.append({symbol.name: instance.values[symbol.name] for symbol in self.dims})
                yield instance, report

    def at_bounds(
        self, interior: Sequence[Instance], deadline: float, tol: float
    ) -> Iterator[tuple[str, Instance, Report]]:
        """Yield instances that have an optimum with one param on a closed bound, each after a phrase that says so."""
        bounds = [
            (symbol, side, bound)
            for symbol in self._real
            for side, bound, is_strict in (
                ("lower", symbol.lower, symbol.strict_lower),
                ("upper", symbol.upper, symbol.strict_upper),
            )
            if bound is not None and not is_strict
        ]
        for count, (symbol, side, bound) in enumerate(bounds):
            for draw in range(min(_DRAWS_A_BOUND, len(interior))):
                if time.monotonic() > deadline:
                    return
                start = interior[(count * _DRAWS_A_BOUND + draw) % len(interior)]
                values = start.values
                limit = evaluate(Tensor(bound, symbol.axes), values)
                moved = self._some_entries(symbol, np.shape(limit)) & np.isfinite(limit)
                try:
                    instance = self._rebound(
                        start, {**values, symbol.name: np.where(moved, limit, values[symbol.name])}
                    )
                    report = self.model.solve(instance, tol=tol, time_limit=_SECONDS_A_SOLVE)
                except LagrangeError:  # The bound may break another assumption, or leave the primal undefined.
                    continue
                if moved.any() and has_optimum(report):
                    subject = f"an entry of {symbol.name}" if symbol.axes else symbol.name
                    place = f"its {side} bound" if bound.number is None else f"{float(bound.number):g}"
                    yield f"{subject} is {place}", instance, report

    def _some_entries(self, symbol: Symbol, shape: tuple[int, ...]) -> Any:
        """Return a mask of half the entries, rounded up, and their mirror images in a symmetric matrix."""
        size = math.prod(shape)
        mask = (self.generator.permutation(size) < size / 2).reshape(shape)
        return mask | mask.swapaxes(-1, -2) if symbol.symmetric else mask

    def draw(self, count: int, sizes: Mapping[str, int] | None = None) -> Instance:
        """Draw an instance. Each `count` has a different style of sizes, signs and scales."""
        if sizes is None:
            sizes = self._sizes(_LARGEST_SIZES[count % len(_LARGEST_SIZES)]) if self.extreme else {}
        seed = int(self.generator.integers(2**32))
        values = random_data(self.model, **{**sizes, **self.given}, seed=seed)
        values = {name: value for name, value in values.items() if name in self.given or name not in self.held}
        decades = _DECADES[count % len(_DECADES)] if self.extreme else 0.0
        varied = {
            symbol.name: self._varied(symbol, values[symbol.name], decades, count % 3 == 2) for symbol in self._real
        }
        with suppress(LagrangeError):  # Rescaled data may break an assumption that the plain draw keeps.
            return self.model.bind(values | varied)
        return self.model.bind(values)

    @property
    def _real(self) -> list[Symbol]:
        return [symbol for symbol in self.params if not symbol.integer and not symbol.values]

    def _sizes(self, top: int) -> dict[str, int]:
        return {symbol.name: self._size(symbol, top) for symbol in self.dims}

    def _size(self, dim: Symbol, top: int) -> int:
        least = 2 if dim.lower is None else max(2, int(dim.lower.constant) + dim.strict_lower)
        size = least + int(self.generator.integers(top - 1))
        return (
            size if dim.upper is None or not dim.upper.number else min(size, int(dim.upper.number) - dim.strict_upper)
        )

    def _varied(self, symbol: Symbol, value: Any, decades: float, positive: bool) -> Any:
        array = np.array(value, float)
        if not symbol.lower and not symbol.upper:
            array *= 10 ** self.generator.uniform(-decades, decades)
        if positive and symbol.upper is None and symbol.definition is None and not symbol.definite:
            array = np.abs(array)
        if self.extreme and symbol.definite == "psd" and self.generator.random() < 1 / 3:
            array[..., -1, :] = array[..., :, -1] = 0
        largest = np.abs(array[np.isfinite(array)]).max(initial=0)
        return np.round(array, 2 - math.ceil(math.log10(largest or 1)) + bool(symbol.definite)) + 0.0

    def _repaired(self, instance: Instance, report: Report) -> Instance | None:
        """Plant a feasible point in each infeasible side, since a feasible primal and dual have an optimum."""
        values, primal = dict(instance.values), self.model.problem
        try:
            dual = derive(primal, DataEvidence(values)).dual
        except NoDual:
            dual = Problem((), "maximize", primal.objective)
        real, moved = {symbol.name for symbol in self._real}, False
        for side, problem, other in ((report.dual, dual, primal), (report.primal, primal, dual)):
            if side.status == "infeasible":
                movable = real & names_in_constraints(problem)
                changes = planted(problem, values, movable - names_in_constraints(other) or movable, self.generator)
                values, moved = values | changes, moved or bool(changes)
        return self._rebound(instance, values) if moved else None

    def _rebound(self, instance: Instance, values: Mapping[str, Any]) -> Instance:
        data = as_data(self.model.problem, replace(instance, values=values))
        kept = {name: value for name, value in data.items() if name not in self.held}
        labelled = {name: data[name] for name in instance.labels if isinstance(data[name], list)}
        return self.model.bind(kept | dict(self.given) | labelled)
