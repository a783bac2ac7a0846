"""Which parts of a wide table are labels, where those are numbers like its values."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from lagrange.algebra.nodes import Symbol
from lagrange.algebra.sets import dim_along
from lagrange.data.axis_names import KEY_HEADINGS, names_axis
from lagrange.data.headers import counts_rows
from lagrange.data.numerals import is_numeral
from lagrange.data.tables import Grid, Table

_YEARS = range(1900, 2200)
_TITLE_ROWS = 4


@dataclass(frozen=True)
class Neighbours:
    """These are the cells of the tables that are read together with one."""

    headings: Collection[str] = ()
    """These head their first columns, in lower case."""
    labels: Collection[str] = ()
    words: Collection[str] = ()
    """These are the labels, and the members of the sets that have tables."""


def _is_over_sets(symbol: Symbol) -> bool:
    return any(dim.is_set for axis in symbol.axes if (dim := dim_along(axis)))


def with_numbered_header(grid: Grid, symbol: Symbol, neighbours: Neighbours) -> tuple[Grid, list[str]]:
    """Take a row such as  product,2025,2026  or  unit,1,2,3  for the header, or warn if it may be one."""
    top = [(line, row) for line, row in grid.top(_TITLE_ROWS).items() if sum(map(bool, row[1:])) > 1]
    if grid.is_headed or len(top) < 2:
        return grid, []
    line, (corner, *cells) = top[0]
    if not corner or is_numeral(corner) or corner in neighbours.labels or not all(map(is_numeral, cells)):
        return grid, []
    names_set = any(dim.is_set and corner == dim.name for axis in symbol.axes if (dim := dim_along(axis)))
    is_distinct, under_labels = len(set(cells)) == len(cells), all(row[0] in neighbours.words for _, row in top[1:])
    if is_distinct and corner not in neighbours.words and (names_set or under_labels):
        return grid.from_line(line), []
    if not all(map(str.isdecimal, cells)):
        return grid, []
    doubt = (
        f"Warning: {grid.path.name}: line {line} is read as the values of {symbol.name} for {corner}. "
        "If it is a header, leave its first cell blank."
    )
    steps = set(np.diff(np.array(cells, float)).tolist())
    if len(steps) > 1 or min(steps) <= 0:
        return grid, [doubt] if is_distinct and _is_over_sets(symbol) and corner not in neighbours.words else []
    are_years = all(float(cell) in _YEARS for cell in cells) and (steps == {1} or len(cells) > 2)
    is_alone = not any(cell.isdecimal() and float(cell) in _YEARS for cell in top[1][1][1:2])
    is_key = corner.casefold() in neighbours.headings
    if (are_years and is_alone and steps <= {1, 5, 10}) or is_key or names_axis(corner, symbol.axes):
        return grid.from_line(line), []
    if not counts_rows(cells) or len(cells) < 4:
        return grid, [doubt] if _is_over_sets(symbol) and corner not in neighbours.words else []
    if _is_over_sets(symbol):
        return grid.from_line(line), [f"{grid.path.name}: line {line} is read as the header."]
    return grid, [doubt]


def first_column_labels(table: Table, symbol: Symbol, neighbours: Neighbours) -> tuple[bool, list[str]]:
    """Tell whether a first column of whole numbers, such as the hours, labels the rows; warn if it may."""
    first, *others = table.cells.columns
    cells = table.cells[first]
    if not table.has_header or not first or not cells.str.isdecimal().all() or not cells.is_unique:
        return False, []
    if first in neighbours.labels or any(names_axis(heading, symbol.axes) for heading in (first, *others)):
        return False, []
    is_key = first.casefold() in (*KEY_HEADINGS, *neighbours.headings)
    are_labels = all(map(is_numeral, others)) or all(heading in neighbours.labels for heading in others)
    if (are_labels and not is_numeral(first)) or (is_key and _is_over_sets(symbol)):
        return True, []
    if not is_key:
        return False, []
    return False, [
        f"Warning: {table.path.name}: the column {first} is read as values of {symbol.name}. "
        "If it holds labels, leave its heading blank."
    ]
