"""One column of a table as labels, or as a param's values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from lagrange.algebra.nodes import Symbol
from lagrange.data.label_order import are_dotted_dates
from lagrange.data.ranges import looks_up
from lagrange.data.sheets import FailedCell
from lagrange.data.tables import Table
from lagrange.data.totals import named_totals
from lagrange.errors import LagrangeError


@dataclass(frozen=True)
class Column:
    value: Any
    blank: LagrangeError | None = None
    """This names a blank cell that no default fills. It is raised unless a later source replaces the value."""


def labels_in(table: Table, heading: str) -> Any:
    """Dotted dates stay as they are written, since 2026.10 is not 2026.1."""
    cells = table.cells[heading]
    return cells.to_numpy(object) if are_dotted_dates(cells.tolist()) else table.values(heading)


def read_column(table: Table, heading: str, symbol: Symbol) -> Column:
    """Return numbers, or labels if the param is a look-up. A blank is NaN."""
    cells, values = table.cells[heading].to_numpy(object), table.values(heading)
    if values.dtype == object:
        if not looks_up(symbol):
            row = int((np.isnan(table.numbers(heading)) & ~table.missing(heading)).argmax())
            raise table.fault(heading, row, f"{cells[row]!r:.40} is not a number", f"{symbol.name} takes numbers")
        values = np.where(cells == "", np.nan, values)
    return Column(values, first_blank(table, heading, values != values, symbol))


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
