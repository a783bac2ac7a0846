"""Tables with a param to a row: names beside their values, or beside a row of values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from lagrange.algebra.nodes import Symbol
from lagrange.data.annotations import REMARKS
from lagrange.data.axis_names import meant_names
from lagrange.data.columns import Column, read_column
from lagrange.data.numerals import MISSING, is_amount, is_numeral
from lagrange.data.ranges import looks_up
from lagrange.data.tables import Grid, Layout
from lagrange.errors import LagrangeError

_NAME_COLUMNS = 3
"""The names are in one of the first columns; a section or a description may come before them."""
_MOST_ROWS = 2000


def read_scalars(grid: Grid, declared: Mapping[str, Symbol], layout: Layout) -> dict[str, Column]:
    """Return the values in a `name,value` table, and nothing if it is another kind. A stray name has no value."""
    if len(grid.rows) > _MOST_ROWS:
        return {}
    scalars = {name: symbol for name, symbol in declared.items() if not symbol.axes and not symbol.is_set}
    width = max(map(len, grid.rows.values()))
    rows = {line: row + [""] * (width - len(row)) for line, row in grid.rows.items()}
    for at in range(min(_NAME_COLUMNS, width - 1)):
        meant = meant_names([row[at] for row in rows.values()], scalars)
        named = {line: scalars[meant[row[at]]] for line, row in rows.items() if row[at] in meant}
        named |= {line: entry for line, row in rows.items() if (entry := _entry(row[at], declared))}
        # A header such as  budget,rate  names a second param where a value would be.
        named = {line: symbol for line, symbol in named.items() if rows[line][at + 1] not in scalars}
        named = {
            line: s for line, s in named.items() if s.kind == "param" or any(map(is_numeral, rows[line][at + 1 :]))
        }
        if named and _lists_scalars(rows, at, named, declared) and (column := _value_column(grid, rows, at, named)):
            return _values(grid, rows, (at, column), named, layout)
    return {}


def _entry(cell: str, declared: Mapping[str, Symbol]) -> Symbol | None:
    """Return a scalar for a name such as `cap[Oslo]`."""
    symbol = declared.get(cell.partition("[")[0]) if cell.endswith("]") else None
    return replace(symbol, name=cell, axes=(), definition=None) if symbol is not None and symbol.axes else None


def _lists_scalars(
    rows: dict[int, list[str]], at: int, named: dict[int, Symbol], declared: Mapping[str, Symbol]
) -> bool:
    """Under a param's heading, the rows are that param's entries, unless each is named exactly as a scalar is."""
    above = [cell for line, row in rows.items() if line < min(named) for cell in row[at + 1 :]]
    if any(declared[name].kind == "param" for name in meant_names(above, declared).values()):
        body = [line for line in rows if line >= min(named) or any(map(is_numeral, rows[line]))]
        return all(line in named and named[line].name == rows[line][at] for line in body)
    return True


def _value_column(grid: Grid, rows: dict[int, list[str]], at: int, named: dict[int, Symbol]) -> int | None:
    above = [row for line, row in rows.items() if line < min(named) and not any(map(is_numeral, row))]
    header = [cell.casefold() for cell in above[-1]] if above else []
    if "value" in header[at + 1 :]:
        return header.index("value", at + 1)
    later = [k for k in range(at + 1, len(rows[min(named)])) if not header or header[k] not in REMARKS]
    numeric = [k for k in later if any(is_numeral(rows[line][k]) for line in named)]
    numeric = numeric or [k for k in later if any(is_amount(rows[line][k]) for line in named)]
    if len(numeric) > 1 and all(symbol.kind == "dim" for symbol in named.values()):
        return None  # These are a dim's labels, across the top of a table.
    if len(numeric) > 1:
        line = next(line for line in named if is_amount(rows[line][numeric[1]]))
        raise LagrangeError(
            f"{grid.place(line, numeric[1])}: {named[line].name} is a scalar, but more than one column holds numbers",
            "head the column to use with the word value",
        )
    is_label = any(looks_up(symbol) and len(rows[line][at + 1].split()) == 1 for line, symbol in named.items())
    return numeric[0] if numeric else at + 1 if is_label else None


def _values(
    grid: Grid, rows: dict[int, list[str]], columns: tuple[int, int], named: dict[int, Symbol], layout: Layout
) -> dict[str, Column]:
    at, column = columns
    heading = str(column + 1)
    cells = pd.DataFrame({heading: [rows[line][column] for line in named]}, list(named), dtype=object)
    table = grid.with_cells(cells, 0, layout, positions={heading: column})
    values: dict[str, Column] = {}
    for line, row in rows.items():
        if line not in named:
            if row[at] and is_numeral(row[column]):
                values.setdefault(row[at], Column(None))
        elif (symbol := named[line]).name in values:
            raise LagrangeError(f"{grid.place(line, at)}: {symbol.name} is given a second time", "keep one row for it")
        elif symbol.kind == "param" or is_numeral(row[column]):
            entry = read_column(table.only(cells.index == line), heading, symbol)
            values[symbol.name] = Column(entry.value[0], entry.blank)
    return values


def runs_across(grid: Grid, params: Mapping[str, Symbol]) -> bool:
    """Tell whether the params' names stand down the first column, each with its values beside it."""
    rows = list(grid.rows.values())
    if len(rows) > _MOST_ROWS or any(is_numeral(row[0]) for row in rows):
        return False
    meant = meant_names([row[0] for row in rows], params)
    named = [row for row in rows if row[0] in meant and params[meant[row[0]]].axes]
    if not named or meant_names([cell for row in rows[: rows.index(named[0]) + 1] for cell in row[1:]], params):
        return False
    numeric = [row[1:] for row in named if not looks_up(params[meant[row[0]]])]
    counts = [(sum(map(is_amount, row)), sum(cell not in MISSING for cell in row)) for row in numeric]
    return bool(counts) and all(2 * numerals > max(filled, 2) for numerals, filled in counts)
