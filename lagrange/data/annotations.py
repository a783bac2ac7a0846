"""What a table holds for its readers: units, footnotes, remarks, and names spelt as words."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from lagrange.algebra.nodes import Symbol
from lagrange.data.axis_names import meant_names
from lagrange.data.numerals import MISSING, is_amount
from lagrange.data.ranges import looks_up
from lagrange.data.tables import Grid

REMARKS = ("unit", "units", "comment", "comments", "note", "notes", "remark", "remarks", "description", "source")
_UNIT = re.compile(r"\s*(\([^()]*\)|\[[^\[\]]*\])$|:$")
_FOOTNOTE = re.compile(r"\*.+|\w[\w ]*: .+|(\S+ ){4}.+")
_TOP_ROWS, _MOST_ROWS, _NAME_COLUMNS = 12, 2000, 3


def as_name(words: str) -> str:
    """Return what `Fuel cost ($/MWh)`, `FuelCost` and `fuel_cost` have in common."""
    return re.sub(r"[\s_-]", "", _UNIT.sub("", words)).casefold()


def name_cells(grid: Grid) -> dict[tuple[int, int], str]:
    """Return the cells that may hold a param's name, by line and position: in a header, or in the first columns."""
    rows = grid.top(_MOST_ROWS)
    top = set(grid.top(_TOP_ROWS))
    return {
        (line, at): cell
        for line, row in rows.items()
        for at, cell in enumerate(row if line in top or {line - 1, line - 2} - rows.keys() else row[:_NAME_COLUMNS])
        if cell[:1].isalpha()
    }


def with_declared_names(grid: Grid, lacking: Collection[Symbol]) -> Grid:
    """Put the name of each lacking param in place of the one cell that spells it in words, or with a unit."""
    names = [as_name(symbol.name) for symbol in lacking]
    wanted = {name: s for name, s in zip(names, lacking, strict=True) if len(name) > 1 and names.count(name) == 1}
    places: dict[str, list[tuple[int, int]]] = {}
    for place, cell in name_cells(grid).items() if wanted else ():
        places.setdefault(as_name(cell), []).append(place)
    rows, notes = dict(grid.rows), []
    for name, symbol in wanted.items():
        if len(places.get(name, ())) != 1:
            continue
        ((line, at),) = places[name]
        if symbol.axes and symbol.definition is not None and any(map(is_amount, rows[line])):
            continue  # It may be a label.
        notes.append(f"{grid.path.name}: {rows[line][at]} is read as {symbol.name}.")
        rows[line] = [*rows[line][:at], symbol.name, *rows[line][at + 1 :]]
    return replace(grid, rows=rows, notes=(*grid.notes, *notes))


def without_annotations(grid: Grid, params: Mapping[str, Symbol]) -> Grid:
    """Leave out a row of units under the header, and footnotes below an empty row."""
    skipped = dict.fromkeys(_unit_lines(grid, params), "units") | dict.fromkeys(_footnote_lines(grid), "a footnote")
    if not skipped:
        return grid
    notes = (f"{grid.path.name}: line {line} is read as {kind}, and skipped." for line, kind in skipped.items())
    rows = {line: row for line, row in grid.rows.items() if line not in skipped}
    return replace(grid, rows=rows, notes=(*grid.notes, *notes))


def _unit_lines(grid: Grid, params: Mapping[str, Symbol]) -> list[int]:
    top = list(grid.top(_TOP_ROWS).items())
    for (_, header), (line, row), (_, below) in zip(top, top[1:], top[2:], strict=False):
        meant = meant_names(header, params)
        if row[0].casefold() not in ("", "unit", "units") or any(map(is_amount, row)) or meant_names(row, params):
            continue
        for heading, unit, value in zip(header[1:], row[1:], below[1:], strict=False):
            symbol = params.get(meant.get(heading, ""))
            is_vector = symbol is not None and len(symbol.axes) == 1 and not looks_up(symbol)
            if is_vector and unit not in MISSING and is_amount(value):
                return [line]
    return []


def _footnote_lines(grid: Grid) -> list[int]:
    lines: list[int] = []
    for line, row in reversed(grid.rows.items()):
        if any(row[1:]) or not _FOOTNOTE.fullmatch(row[0]):
            is_table = any(row[1:]) and any(map(is_amount, row))
            return lines if lines and is_table and lines[0] > line + 1 else []
        lines.insert(0, line)
    return []
