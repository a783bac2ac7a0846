"""The sections of a report, in order. The terminal, the web page and LaTeX each lay out this one list."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    from lagrange.algebra.problem import Constraint
    from lagrange.solve.report.labelled import Table
    from lagrange.solve.report.record import Report


@dataclass(frozen=True)
class Section:
    kind: Literal["certificate", "variables", "multipliers", "dual", "reduced_costs", "ranges", "outputs"]
    title: str
    table: Table
    heading: str = "value"
    """The heading stands over the table's numbers."""
    beside: Mapping[str, Table] = field(default_factory=dict)
    """These tables, by heading, have further numbers for the same entries."""
    remark: str = ""
    mostly_zero: bool = False

    def entries(self, most: int | None = None) -> Iterator[tuple[str, tuple[int, ...]]]:
        """Yield the name and the position of each entry that exists, or of the first few of each array."""
        for name, item in self.table.labelled.items():
            exists = np.ones(item.array.shape, bool) if item.exists is None else item.exists
            yield from ((name, tuple(at)) for at in np.argwhere(exists)[:most].tolist())


def sections(report: Report, constraints: Sequence[Constraint] = ()) -> list[Section]:
    """Return the sections that are not empty. The multipliers of `constraints` are not repeated as dual variables."""
    multipliers = {constraint.multiplier.name for constraint in constraints if constraint.multiplier}
    dual_title = "Other dual variables" if multipliers else "Dual variables"
    names = captions(constraints)
    heading, prices = "multiplier", {"shadow price": _renamed(report.shadow_prices, names)}
    if _agree(report.multipliers, report.shadow_prices):
        heading, prices = "multiplier = shadow price", {}
    sensitivities = {**prices, "active": _renamed(report.active, names)}
    listed = [
        Section("variables", "Variables", report.primal.variables, beside={"reduced cost": report.reduced_costs}),
        Section("multipliers", "Constraints", _renamed(report.multipliers, names), heading, sensitivities),
        Section("dual", dual_title, shown_dual_point(report).without(multipliers)),
        Section(
            "reduced_costs",
            "Reduced costs",
            report.reduced_costs,
            remark="the shadow prices of the variables' bounds",
            mostly_zero=True,
        ),
        *_ranges(report, names),
        Section("outputs", "Outputs", report.outputs),
    ]
    if report.certificate:
        ray = _renamed(report.certificate.ray, names if report.certificate.kind == "infeasible" else {})
        listed.insert(0, Section("certificate", "Certificate", ray, "", remark="the certificate", mostly_zero=True))
    return [section for section in listed if section.table]


def _ranges(report: Report, names: Mapping[str, str]) -> Iterator[Section]:
    if report.ranges is None:
        return
    for title, remark, intervals, shown in (
        ("Ranges of right-hand sides", "within each, the prices stay optimal", report.ranges.constraints, names),
        ("Ranges of costs", "within each, the point stays optimal", report.ranges.costs, {}),
    ):
        ends = {"lowest": _renamed(intervals.first, shown), "highest": _renamed(intervals.second, shown)}
        yield Section("ranges", title, _renamed(intervals.value, shown), beside=ends, remark=remark)
    prices = report.ranges.prices.where_ends_differ()
    yield Section(
        "ranges",
        "Prices that are not unique",
        _renamed(prices.value, names),
        "shadow price",
        {"falling": _renamed(prices.first, names), "rising": _renamed(prices.second, names)},
        "as the right-hand side moves; inf where no point is then feasible",
    )


def captions(constraints: Sequence[Constraint]) -> dict[str, str]:
    """Return what each label is shown as. Constraints that read alike keep their labels, which differ."""
    counts = Counter(row.caption for row in constraints)
    return {row.label: row.caption if counts[row.caption] == 1 else row.label for row in constraints}


def _renamed(table: Table, names: Mapping[str, str]) -> Table:
    return type(table)({names.get(name, name): item for name, item in table.labelled.items()})


def _agree(multipliers: Table, prices: Table) -> bool:
    """Return whether each multiplier is its shadow price. One that is minus its price differs even where it is tiny."""
    return multipliers.keys() == prices.keys() and all(np.array_equal(multipliers[key], prices[key]) for key in prices)


def shown_dual_point(report: Report) -> Table:
    """Return the dual's variables, or none if there is no verdict: they are then only where a solver stopped."""
    variables = report.dual.variables
    return variables.without(variables) if report.duality == "unknown" else variables


def gap_digits(report: Report) -> int:
    """Return how many digits of the gap to show. Under strong duality only its order of magnitude means anything."""
    return 2 if report.duality == "strong" else 6
