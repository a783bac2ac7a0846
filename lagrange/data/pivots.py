"""Tables with labels down the side and across the top, as a value for each combination of labels."""

from __future__ import annotations

import calendar
import math
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lagrange.algebra.nodes import Symbol
from lagrange.data.annotations import REMARKS
from lagrange.data.axis_names import axis_order, is_over_set, names_axis, with_key_axes
from lagrange.data.columns import Column, is_formatted, labels_in, read_column
from lagrange.data.numerals import MISSING, is_numeral
from lagrange.data.ranges import dim_of, looks_up
from lagrange.data.tables import Grid, Layout, Table
from lagrange.data.totals import adds_up, named_totals
from lagrange.errors import LagrangeError

_MOST_TITLES = 8
_VALUE_HEADINGS = ("value", "values", "val")
_MONTHS = {month.casefold() for month in (*calendar.month_abbr[1:], *calendar.month_name[1:])}


@dataclass(frozen=True)
class _Pivot:
    """The first `side` columns hold labels, as do the rows of the `header`."""

    side: int
    header: list[list[str]]
    names: list[str | None]
    """These are the names that the table gives to its axes: first those down the side, then those across the top."""
    lines: list[int]

    def across(self) -> list[tuple[str, ...]]:
        """Return the labels over each column of values."""
        return _repeated(list(zip(*(row[self.side :] for row in self.header), strict=True)))


def read_pivot(grid: Grid, symbol: Symbol, layout: Layout, known: Collection[str]) -> tuple[Column, list[str]] | None:
    """Return the param's entries with notes, or None if the table is no pivot.

    A plain matrix is left to binding, which turns it round to fit the other data. The `known` words stand
    in other tables as labels.
    """
    keyed = with_key_axes(symbol)
    if len(keyed.axes) < (2 if is_over_set(symbol) else 3) or layout.header is False:
        return None
    grid = _without_last_remarks(grid.part(grid.rows))
    rows, width = grid.rows, len(next(iter(grid.rows.values())))
    pivot = _find(rows, keyed)
    if pivot is None:
        return None
    may_be_long = width == pivot.side + 2 and len(pivot.header) == 1
    if may_be_long and not all(cell in known for cell in pivot.header[0][-2:]) and _is_long(pivot, grid, rows, symbol):
        return None
    headings = [f"{at + 1}" for at in range(width)]
    cells = pd.DataFrame([rows[line] for line in pivot.lines], pivot.lines, headings, dtype=object)
    table = grid.with_cells(cells, pivot.side, layout).with_repeated_labels(headings[: pivot.side])
    return _entries(table, pivot, symbol)


def _without_last_remarks(grid: Grid) -> Grid:
    heading, *cells = [row[-1] for row in grid.rows.values() if row[-1]]
    width = len(next(iter(grid.rows.values())))
    if heading.casefold() not in REMARKS or any(map(is_formatted, cells)) or width < 2:
        return grid
    note = f"{grid.path.name}: the text under {heading} is left out."
    return replace(grid.part(grid.rows, range(width - 1)), notes=(*grid.notes, note))


def _find(rows: dict[int, list[str]], keyed: Symbol) -> _Pivot | None:
    """Try each number of header rows, below as few titles as may be."""
    lines, rank = list(rows), len(keyed.axes)
    for start, line in enumerate(lines[:_MOST_TITLES]):
        for depth in range(min(rank, len(lines) - start) - 1, 0, -1):
            if pivot := _fitted(rows, lines[start:], depth, keyed):
                return pivot
        if sum(map(bool, rows[line])) > max(1, len(rows[line]) - 2) or any(map(is_numeral, rows[line][1:])):
            break
    return None


def _fitted(rows: dict[int, list[str]], lines: list[int], depth: int, keyed: Symbol) -> _Pivot | None:
    side = len(keyed.axes) - depth
    header, lines = [rows[line] for line in lines[:depth]], lines[depth:]
    if len(header[0]) < side + 2 or not all(row[side] for row in header):
        return None
    if any(all(row[side:]) and len(set(row[side:])) == len(row[side:]) for row in header[:-1]):
        return None  # A row of groups repeats its labels, or leaves blanks.
    down, over = header[-1][:side], [row[side - 1] or row[0] for row in header[:-1]] + [""]
    if depth > 1 and len(lines) > 1 and not any(rows[lines[0]][side:]) and (side == 1 or not all(down)):
        # pandas names the rows' axes on a line of their own, and the columns' axes beside their labels.
        down, over[-1], lines = rows[lines[0]][:side], down[-1] or down[0], lines[1:]
    over = ["" if name in down else name for name in over]
    pivot = _Pivot(side, header, [name or None for name in (*down, *over)], lines)
    across = [labels for labels in pivot.across() if not _is_subtotal(labels)]
    values = [cell for line in lines for cell in rows[line][side:] if cell not in MISSING]
    if len(set(across)) < len(across) or not all(map(all, across)):
        return None
    first_column = [rows[line][side] for line in lines if rows[line][side] not in MISSING]
    holds_values = all(2 * sum(map(is_formatted, cells)) >= len(cells) for cells in (values, first_column))
    return pivot if holds_values or looks_up(keyed) else None


def _repeated(keys: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Fill the blanks at the start of each key from the key before it."""
    full: list[tuple[str, ...]] = []
    for key in keys:
        start = next((at for at, label in enumerate(key) if label), 0)
        full.append(full[-1][:start] + key[start:] if full else key)
    return full


def _is_subtotal(labels: tuple[str, ...]) -> bool:
    return not labels[-1] and bool(named_totals([label for label in labels if label][-1:]))


def _is_long(pivot: _Pivot, grid: Grid, rows: dict[int, list[str]], symbol: Symbol) -> bool:
    """Tell whether the last two columns hold labels and values, and not the values for two labels."""
    (header,), axes = pivot.header, with_key_axes(symbol).axes
    *side, before, last = header
    if last.casefold() in (symbol.name.casefold(), *_VALUE_HEADINGS) or names_axis(before, axes):
        return True
    keys = _repeated([tuple(rows[line][:-1]) for line in pivot.lines])
    if len({key[:-1] for key in keys}) < len(keys):
        return True
    if not all(key[-1] for key in keys) or not side[0] or re.search(r"[\\/]", side[-1]):
        return False
    is_headed = not is_numeral(last) or any(names_axis(heading, axes) for heading in side)
    if not is_headed or math.prod(len(set(labels)) for labels in zip(*keys, strict=True)) == len(keys):
        return True
    if re.sub(r"\d+", "0", before) == re.sub(r"\d+", "0", last) or {before.casefold(), last.casefold()} <= _MONTHS:
        return False
    if not all(key[-1].isdecimal() for key in keys):
        return not all(is_numeral(key[-1]) for key in keys)
    if symbol.definition is None and not is_over_set(symbol):
        return symbol.guard is not None  # Otherwise a long table would have to list every entry.
    raise LagrangeError(
        f"{grid.path}: the column {before} may hold labels, or the values of {symbol.name} for the label {before}",
        f"if it holds labels, head the last column {symbol.name}; if values, list those labels in another table, "
        f"or change the heading {side[-1]} to {side[-1]}/{dim_of(axes[-1]) or 'columns'}",
    )


def _entries(table: Table, pivot: _Pivot, symbol: Symbol) -> tuple[Column, list[str]]:
    headings, notes = list(table.cells.columns), list(table.notes)
    across = dict(zip(headings[pivot.side :], pivot.across(), strict=True))
    totals = [heading for heading, labels in across.items() if _is_subtotal(labels)]
    *others, last = across
    if named_totals(across[last][-1:]) and adds_up(np.array([*map(table.numbers, others)]), table.numbers(last)):
        totals.append(last)
    if totals:
        named = ", ".join(" ".join(across.pop(heading)).strip() for heading in totals)
        notes.append(f"{table.path.name}: the totals across the top are left out: {named}.")
    if is_over_set(symbol):
        table = table.without_total()
        notes += [note for note in table.notes if note not in notes]
    columns = [read_column(table, heading, symbol) for heading in across]
    down = [np.repeat(labels_in(table, heading), len(across)) for heading in headings[: pivot.side]]
    top = [np.tile(np.array(labels, object), len(table.cells)) for labels in zip(*across.values(), strict=True)]
    order, keys = axis_order(pivot.names, with_key_axes(symbol)), down + top
    names = [None if pivot.names.count(name) > 1 else name for name in pivot.names]
    index = pd.MultiIndex.from_arrays([keys[at] for at in order], names=[names[at] for at in order])
    series: pd.Series[Any] = pd.Series(np.column_stack([column.value for column in columns]).ravel(), index)
    if is_over_set(symbol):
        return Column(series.dropna()), notes  # A blank is no member.
    return replace(next((column for column in columns if column.blank), columns[0]), value=series), notes
