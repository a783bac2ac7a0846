"""One column of a table as labels, or as a param's values."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from lagrange.algebra.nodes import Symbol
from lagrange.data.coerce import label_of
from lagrange.data.label_order import are_dotted_dates
from lagrange.data.numerals import CURRENCY, decimal_mark, is_amount, to_number, without_format
from lagrange.data.ranges import holds_members, looks_up
from lagrange.data.sheets import FailedCell
from lagrange.data.tables import Table
from lagrange.data.totals import named_totals
from lagrange.errors import LagrangeError

TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_LONG_NUMERAL = 16
"""A float cannot hold every whole number of this many digits."""
_CODE = re.compile(rf"\d+\.\d*[1-9]0+|0\d+|\d{{{_LONG_NUMERAL},}}")


@dataclass(frozen=True)
class Column:
    value: Any
    blank: LagrangeError | None = None
    """This names a blank cell that no default fills. It is raised unless a later source replaces the value."""


def labels_or_values(table: Table, heading: str) -> Any:
    """Dotted dates stay as they are written, since 2026.10 is not 2026.1."""
    cells = table.cells[heading]
    return cells.to_numpy(object) if are_dotted_dates(cells.tolist()) else table.values(heading)


def labels_in(table: Table, heading: str) -> Any:
    """Return a column that is known to hold labels. A code keeps its text, as its number would lose part of it."""
    labels, cells = labels_or_values(table, heading), table.cells[heading]
    if labels.dtype == object or not (codes := _codes(cells.unique().tolist())):
        return labels
    return np.where(cells.isin(codes), cells.to_numpy(object), np.array([*map(label_of, labels.tolist())], object))


def _codes(cells: list[str]) -> list[str]:
    """Return the cells such as 1.10 or 02139. A count that is padded, as 01 to 24 are, holds plain numbers."""
    if all(map(str.isdecimal, cells)) and len(widths := set(map(len, cells))) == 1:
        counts = max(widths) < _LONG_NUMERAL and max(map(int, cells)) <= len(cells)
        if counts or max(widths) < 3:
            return []
    return list(filter(_CODE.fullmatch, cells))


def read_column(table: Table, heading: str, symbol: Symbol) -> Column:
    """Return numbers, or labels if the param is a look-up. A blank is NaN."""
    cells = table.cells[heading].to_numpy(object)
    values = labels_in(table, heading) if holds_members(symbol) else table.values(heading)
    if values.dtype == object:
        values = np.where(cells == "", np.nan, values) if looks_up(symbol) else _formatted(table, heading, symbol)
    return Column(values, first_blank(table, heading, values != values, symbol))


def _formatted(table: Table, heading: str, symbol: Symbol) -> Any:
    """Read numbers as a spreadsheet shows them: $1,200.50, 5% or TRUE."""
    cells = table.cells[heading].tolist()
    bare = [TRUTHS.get(cell.casefold()) or without_format(cell) for cell in cells]
    mark = table.layout.decimal or decimal_mark(table.cells.map(without_format), table.grid.delimiter, table.path)
    values = np.array([to_number(cell, mark) for cell in bare], float)
    if (faulty := np.flatnonzero(np.isnan(values) & ~table.missing(heading))).size:
        raise table.fault(
            heading, faulty[0], f"{cells[faulty[0]]!r:.40} is not a number", f"{symbol.name} takes numbers"
        )
    signs = [(row, sign[0]) for row, cell in enumerate(cells) if (sign := CURRENCY.search(cell))]
    for row, currency in signs:
        if currency != signs[0][1]:
            raise table.fault(heading, row, f"{cells[row]} is in another currency than {cells[signs[0][0]]}", "use one")
    return values / np.where([cell.endswith("%") for cell in cells], 100, 1)


def is_formatted(cell: str) -> bool:
    """Tell whether a cell holds a number, perhaps as a spreadsheet shows it."""
    return is_amount(cell) or cell.casefold() in TRUTHS


def first_blank(table: Table, heading: str, blanks: Any, symbol: Symbol) -> LagrangeError | None:
    """Return the error for the first cell that must be filled. Those of totals, or outside a filter, need not be."""
    if symbol.guard is not None or named_totals([heading]):
        return None
    cells, firsts = table.cells[heading].tolist(), table.cells.iloc[:, 0].tolist()
    for row in np.flatnonzero(blanks).tolist():
        if isinstance(cell := cells[row], FailedCell):
            return table.fault(heading, row, cell.cause, "compute or mend it in a spreadsheet program, and save")
        if symbol.definition is None and not named_totals([firsts[row]]):
            mend = f"fill in the cell, or end the declaration of {symbol.name} with a default, such as  default 0"
            return table.fault(heading, row, f"the value of {symbol.name} is missing", mend)
    return None
