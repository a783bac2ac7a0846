"""A report that finds its arrays by cvxpy's objects, and gives them as cvxpy would."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lagrange.convert.from_cvxpy.keys import Keys, Part, Parts
from lagrange.solve.report.labelled import Table
from lagrange.solve.report.ranges import Intervals, Ranges
from lagrange.solve.report.record import Report


class CvxpyTable(Table):
    def __init__(self, table: Table, parts: Parts) -> None:
        super().__init__(table.labelled, table._aliases)
        self._parts = parts

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return super().__getitem__(key)
        if getattr(key, "id", None) not in self._parts:
            raise KeyError(key)
        values = [part.shaped(self[part.name]) if part.name else np.zeros(part.shape) for part in self._parts[key.id]]
        return values if values[1:] else values[0]


@dataclass(frozen=True)
class CvxpyReport(Report):
    _keys: Keys = field(default_factory=Keys, repr=False, compare=False)

    def gradient(self, param: Any) -> Any:
        """Return the derivative of the optimal value in a param; for a `Parameter`, in its shape."""
        assert self._gradients is not None
        parts = self._keys.parts(param)
        if parts and not parts[0].name:
            return np.zeros(parts[0].shape)
        value = self._gradients(self, self._keys.name(param))
        return parts[0].shaped(value) if parts else value


def keyed_report(report: Report, keys: Keys) -> Report:
    rows = {key: _as_one_row(parts) for key, parts in keys.constraints.items()}
    duals = {key: tuple(part for part in parts if part.in_dual_value) for key, parts in keys.constraints.items()}
    outputs = CvxpyTable(report.outputs, keys.variables)
    primal = replace(report.primal, variables=CvxpyTable(report.primal.variables, keys.variables))
    if certificate := report.certificate:
        along = duals if certificate.kind == "infeasible" else keys.variables
        certificate = replace(certificate, ray=CvxpyTable(certificate.ray, along))
    keyed = replace(
        report,
        primal=primal.with_outputs(outputs),
        outputs=outputs,
        recovered=CvxpyTable(report.recovered, keys.variables),
        reduced_costs=CvxpyTable(report.reduced_costs, keys.variables),
        multipliers=CvxpyTable(report.multipliers, duals),
        shadow_prices=CvxpyTable(report.shadow_prices, rows),
        active=CvxpyTable(report.active, rows),
        certificate=certificate,
        ranges=report.ranges and _keyed_ranges(report.ranges, rows, keys.variables),
    )
    return CvxpyReport(**vars(keyed), _keys=keys)


def _keyed_ranges(ranges: Ranges, rows: Parts, variables: Parts) -> Ranges:
    def keyed(intervals: Intervals, parts: Parts) -> Intervals:
        return Intervals(*(CvxpyTable(table, parts) for table in (intervals.value, intervals.first, intervals.second)))

    return Ranges(keyed(ranges.constraints, rows), keyed(ranges.costs, variables), keyed(ranges.prices, rows))


def _as_one_row(parts: tuple[Part, ...]) -> tuple[Part, ...]:
    """A cone's price and activity are those of its inequality, and cvxpy has no sign for them."""
    return next((replace(part, sign=1),) for part in parts if not part.is_definition)
