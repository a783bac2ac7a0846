"""A report as an Excel workbook, with a sheet for each array."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from lagrange.errors import LagrangeError
from lagrange.files import replacing
from lagrange.option_names import option
from lagrange.solve.report.labelled import Table
from lagrange.solve.report.record import Report

_MOST_ROWS = 1_048_576
_LONGEST_TITLE = 31
"""Excel sets both limits."""
_WIDEST_COLUMN, _ROWS_MEASURED = 60, 200

Row = Sequence[Any]


def write_workbook(report: Report, path: Path) -> None:
    """Write the verdict, then the variables, the constraints and the outputs. Scalars of one kind share a sheet."""
    sheets = [("Summary", _summary(report))]
    for kind, columns in _parts(report).items():
        sheets += _sheets(kind, columns)
    _write_sheets(sheets, path, f"write CSV files, as with  {option('out', 'results')}")


def write_table(title: str, table: pd.DataFrame, path: Path) -> None:
    """Write a workbook with one sheet, which has the table's columns."""
    _write_sheets([(title, _rows(table))], path, "write a CSV file")


def _write_sheets(sheets: Sequence[tuple[str, Sequence[Row]]], path: Path, mend: str) -> None:
    for title, rows in sheets:
        if len(rows) > _MOST_ROWS:
            raise LagrangeError(
                f"cannot write {path}: {title} has {len(rows) - 1:,} entries, more than a sheet has rows",
                mend,
            )
    with replacing(path) as scratch:
        book = Workbook(write_only=True)
        for title, (_, rows) in zip(_titles(title for title, _ in sheets), sheets, strict=True):
            _fill(book.create_sheet(title), rows)
        book.save(scratch)


def _summary(report: Report) -> list[Row]:
    rows: list[Row] = [
        ("verdict", report.duality),
        ("reason", report.reason),
        ("sense", report.sense),
        ("primal value", report.primal.value),
        ("dual value", report.dual.value),
        ("gap", report.gap),
        ("relative gap", report.relative_gap),
    ]
    if report.certificate:
        rows.append(("certificate", report.certificate.explanation))
    return [*rows, *(("note", note) for note in report.notes)]


def _parts(report: Report) -> dict[str, dict[str, Table]]:
    """Return the columns of each kind of sheet, by heading. The first column's table says which arrays there are."""
    parts = {
        "Variables": {"value": report.primal.variables, "reduced cost": report.reduced_costs},
        "Constraints": {
            "multiplier": report.multipliers,
            "shadow price": report.shadow_prices,
            "active": report.active,
        },
        "Outputs": {"value": report.outputs},
    }
    if ranges := report.ranges:
        costs, sides, prices = ranges.costs, ranges.constraints, ranges.prices
        parts["Variables"] |= {"cost": costs.value, "lowest cost": costs.first, "highest cost": costs.second}
        parts["Constraints"] |= {
            "right-hand side": sides.value,
            "lowest side": sides.first,
            "highest side": sides.second,
            "price as it falls": prices.first,
            "price as it rises": prices.second,
        }
    return parts | ({"Certificate": {"certificate": report.certificate.ray}} if report.certificate else {})


def _sheets(kind: str, columns: Mapping[str, Table]) -> list[tuple[str, list[Row]]]:
    arrays, scalars = [], {}
    for name, first in next(iter(columns.values())).labelled.items():
        items = {heading: table.labelled[name] for heading, table in columns.items() if name in table}
        # A matrix inequality is active as a whole, and not entry by entry.
        alike = {heading: item for heading, item in items.items() if item.array.shape == first.array.shape}
        if first.axes:
            frame = first.frame("").drop(columns="")
            # Of a family that is relaxed in part, only some rows have multipliers.
            entries = {key: replace(item, exists=first.exists).entries for key, item in alike.items()}
            arrays.append((name, _rows(frame.assign(**entries).reset_index(allow_duplicates=True))))
        else:
            scalars[name] = {heading: item.array.item() for heading, item in alike.items()}
    if not scalars:
        return arrays
    headings = [heading for heading in columns if any(heading in cells for cells in scalars.values())]
    listed = [(name, *map(cells.get, headings)) for name, cells in scalars.items()]
    return [(kind, [("name", *headings), *listed]), *arrays]


def _rows(table: pd.DataFrame) -> list[Row]:
    return [list(table.columns), *table.itertuples(index=False, name=None)]


def _titles(names: Iterable[str]) -> Iterator[str]:
    """Yield titles that Excel accepts: short, and distinct even without their case. It keeps History for itself."""
    taken = {"history"}
    for name in names:
        stem = re.sub(r"[\[\]:*?/\\']", "_", name)
        title, count = stem[:_LONGEST_TITLE], 1
        while title.casefold() in taken:
            count += 1
            suffix = f" ({count})"
            title = stem[: _LONGEST_TITLE - len(suffix)] + suffix
        taken.add(title.casefold())
        yield title


def _fill(sheet: Any, rows: Sequence[Row]) -> None:
    for number, column in enumerate(zip(*rows[:_ROWS_MEASURED], strict=True), 1):
        width = max(len(cell) if isinstance(cell, str) else 10 for cell in column)
        sheet.column_dimensions[get_column_letter(number)].width = min(width, _WIDEST_COLUMN) + 2
    sheet.freeze_panes = "A2"
    headings = [_text(sheet, heading) for heading in rows[0]]
    for cell in headings:
        cell.font = Font(bold=True)
    sheet.append(headings)
    for row in rows[1:]:
        sheet.append([_text(sheet, cell) if isinstance(cell, str) else _number(cell) for cell in row])


def _text(sheet: Any, text: str) -> Any:
    """Return a cell that stays text, even if it reads as a formula, an error or a number."""
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", text))
    cell.data_type, cell.quotePrefix = "s", True
    return cell


def _number(value: float | Fraction | None) -> float | str | None:
    """Return what a cell can hold: no infinity is a number there, and what is undetermined is left blank."""
    if value is None or isinstance(value, int):
        return value
    number = float(value) + 0.0
    return None if math.isnan(number) else str(number) if math.isinf(number) else number
