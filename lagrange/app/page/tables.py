"""The numbers of a report, as HTML tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from lagrange.app.listing import denoised, format_number
from lagrange.app.page.markup import Markup, element
from lagrange.data.instance import Instance
from lagrange.model import Model
from lagrange.solve.report.labelled import Labelled, Table
from lagrange.solve.report.record import Report
from lagrange.solve.report.sections import Section, sections

_MOST_ROWS = 200
_OPEN_UP_TO = 12


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "") -> Markup:
    head = [element("tr", *(element("th", heading) for heading in headings))] if any(headings) else []
    body = (element("tr", *(element("td", cell) for cell in row)) for row in rows)
    return element("div", element("table", *head, *body, kind=kind), kind="wide")


def data_table(model: Model, instance: Instance) -> Iterator[Markup]:
    rows = []
    for symbol in model.problem.symbols:
        if symbol.name in instance.values:
            shape = np.shape(value := instance.values[symbol.name])
            shown = f"{' × '.join(map(str, shape))} entries" if shape else format_number(float(value))
            rows.append((symbol.name, shown, symbol.description))
    if rows:
        yield element("h3", "Data")
        yield table((), rows, "data")


def result_tables(model: Model, report: Report) -> Iterator[Markup]:
    for section in sections(report, model.problem.constraints):
        if section.kind != "reduced_costs":  # They have a column beside the variables.
            yield from _section(section)


def _section(section: Section) -> Iterator[Markup]:
    """Yield the section's title and tables, with each long array folded away."""
    columns = {section.heading: section.table, **section.beside}
    # The ends of ranges come from a basis, so a small one is no solver's noise.
    shown = _arrays if section.kind == "ranges" else denoised
    arrays = {heading: shown(column) for heading, column in columns.items() if column}

    def rows(name: str, item: Labelled, positions: Iterable[Sequence[int]]) -> Iterator[list[str]]:
        fitting = [
            column[name] if name in column and column[name].shape == item.array.shape else None
            for column in arrays.values()
        ]
        for at in map(tuple, positions):
            cells = [None if array is None else array[at] for array in fitting]
            yield [item.entry_name(name, at), *map(_cell, cells)]

    short, folded = list[list[str]](), []
    for name, item in section.table.labelled.items():
        positions = np.argwhere(np.ones(item.array.shape, bool) if item.exists is None else item.exists)
        if len(positions) <= _OPEN_UP_TO:
            short += rows(name, item, positions.tolist())
            continue
        cut = f", the first {_MOST_ROWS} shown" if len(positions) > _MOST_ROWS else ""
        listed = table(["", *arrays], rows(name, item, positions[:_MOST_ROWS].tolist()), "numbers")
        folded.append(element("details", element("summary", f"{name}: {len(positions)} entries{cut}"), listed))
    yield element("h3", section.title)
    if section.kind == "ranges":
        yield element("p", f"{section.remark.capitalize()}.")
    if short:
        yield table(["", *arrays], short, "numbers")
    yield from folded


def _arrays(results: Table) -> dict[str, Any]:
    return {name: item.array for name, item in results.labelled.items()}


def _cell(value: Any) -> str:
    if isinstance(value, np.bool_):
        return "yes" if value else ""
    return "" if value is None else format_number(value)
