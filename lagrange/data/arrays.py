"""A table that holds one param, or the members of one set."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lagrange.algebra.nodes import Symbol
from lagrange.algebra.sets import key_dims
from lagrange.data.axis_names import dim_headings, labels_first, names_axis, param_headings, with_key_axes
from lagrange.data.columns import Column, first_blank, labels_in, read_column
from lagrange.data.numerals import is_numeral
from lagrange.data.pivots import read_pivot
from lagrange.data.ranges import looks_up
from lagrange.data.tables import Grid, Layout, Table, counts_rows
from lagrange.errors import LagrangeError

_MEMBER_HEADINGS = ("from", "to", "origin", "destination", "tail", "head", "name", "member", "members", "label", "id")


def param_table(grid: Grid, layout: Layout, symbols: Collection[Symbol]) -> Table:
    """Return the table in which these params are looked for."""
    table = grid.table(layout, param_headings(symbols), params=[symbol.name for symbol in symbols])
    if table.final_total() is not None and (table.cells.iloc[-1] == "").any():
        return table.without_total()  # A full row may be an entry; binding decides, as it sees all the data.
    return table


def read_array(grid: Grid, symbol: Symbol, layout: Layout) -> tuple[Column, list[str]]:
    """Return a param's data from a long table, a wide one or a pivot, with notes."""
    if pivot := read_pivot(grid, symbol, layout):
        return pivot
    table, keyed = param_table(grid, layout, [symbol]), with_key_axes(symbol)
    headings, rank = list(table.cells.columns), len(keyed.axes)
    if has_spare_index(table, headings, keyed, keyed=False):
        headings = headings[1:]
    if len(headings) == rank + 1 and rank > 1 and _has_inner_labels(table, headings, keyed):
        table = table.with_repeated_labels(headings[:rank])
    return as_frame(table, keyed, headings), list(table.notes)


def _has_inner_labels(table: Table, headings: list[str], symbol: Symbol) -> bool:
    """Tell whether a table is long, so that a blank in its first column is no missing value."""
    is_text = table.values(headings[-2]).dtype == object and not looks_up(symbol)
    is_headed = headings[-1].casefold() == symbol.name.casefold() or names_axis(headings[-2], symbol.axes)
    return len(symbol.axes) > 2 or is_text or is_headed


def has_spare_index(table: Table, headings: list[str], symbol: Symbol, *, keyed: bool) -> bool:
    """Tell whether the first column is a saved index that only counts the rows, or stands before their labels.

    With `keyed`, all the columns but the last are known to hold labels.
    """
    if len(headings) < 2 or headings[0]:
        return False
    if counts_rows(table.cells[""].tolist()):
        return True
    rank = len(symbol.axes)
    if len(headings) < 3 or not table.cells[""].str.isdecimal().all():
        return False
    if keyed or rank != 2:
        return len(headings) > rank + 1
    is_text = table.values(headings[1]).dtype == object and not looks_up(symbol)
    return len(headings) > 3 and (is_text or names_axis(headings[1], symbol.axes))


def as_frame(table: Table, symbol: Symbol, headings: list[str]) -> Column:
    """Return these columns as a frame for binding. The symbol has an axis for each key."""
    rank = len(symbol.axes)
    headings = [headings[position] for position in labels_first(headings, symbol)]
    keys = headings[: min(rank, len(headings) - 1)]
    columns = {key: Column(labels_in(table, key)) for key in keys}
    for key in keys:
        if columns[key].value.dtype != object:  # It may hold values after all.
            columns[key] = replace(columns[key], blank=first_blank(table, key, table.missing(key), symbol))
    for heading in headings[len(keys) :]:
        may_be_label = len(table.cells) == 1 and heading != headings[-1] and table.values(heading).dtype == object
        columns[heading] = Column(table.values(heading)) if may_be_label else read_column(table, heading, symbol)
    frame = pd.DataFrame({heading: column.value for heading, column in columns.items()})
    if not table.has_header:
        frame = frame.set_axis(range(len(headings)), axis="columns")
    elif not headings[0] and len(headings) > 1 and rank <= 2 and not (rank == 2 and headings[-1] == symbol.name):
        frame = frame.set_index("")
    return Column(frame, next((column.blank for column in columns.values() if column.blank), None))


def read_members(grid: Grid, symbol: Symbol, layout: Layout, known: Collection[str] = ()) -> tuple[Any, list[str]]:
    """Return a dim's size or labels, or a set's members, with notes. Other tables head their labels with `known`."""
    dims, first = key_dims(symbol), next(iter(grid.rows.values()))
    words = {word.casefold() for word in known}.union(_MEMBER_HEADINGS, *map(dim_headings, (symbol, *dims)))
    words |= {dim.name.casefold() for dim in dims} if symbol.is_set else set()
    notes = []
    if layout.header is None and symbol.is_set and not any(is_numeral(c) for row in grid.rows.values() for c in row):
        body = {cell for row in list(grid.rows.values())[1:] for cell in row}
        is_listed = bool(body.intersection(first))
        is_headed = not is_listed and any(cell.casefold() in words for cell in first)
        if is_headed and not body:
            return [], []
        if all(first):
            layout = replace(layout, header=is_headed)
            if not is_listed and not is_headed:
                notes.append(
                    f"{grid.path.name}: its first row ({', '.join(first)}) is read as a member of {symbol.name}. "
                    f"If that is a header, write {', '.join(dim.name for dim in dims)} there."
                )
    elif not symbol.is_set:
        words = dim_headings(symbol)
    table = grid.table(layout, words, params=[symbol.name])
    if symbol.is_set:
        table = table.without_total()
    return members_in(table, symbol, list(table.cells.columns)), [*table.notes, *notes]


def members_in(table: Table, symbol: Symbol, headings: list[str]) -> Any:
    """Return the labels in those of the columns that are headed by the set's dims, or else come first."""
    dims = key_dims(symbol)
    if len(headings) > len(dims) and not headings[0] and table.cells[""].str.isdecimal().all():
        headings = headings[1:]
    if len(dims) == 1:
        named = [heading for heading in headings if heading.casefold() in dim_headings(symbol) | dim_headings(dims[0])]
        if len(table.cells) == 1 and not table.has_header and symbol.is_set:
            return table.cells.iloc[0].tolist()
        labels = labels_in(table, (named or (headings if symbol.is_set else headings[::-1]))[0])
        return labels[0] if len(labels) == 1 and labels.dtype != object and not symbol.is_set else labels
    if len(headings) < len(dims):
        raise LagrangeError(
            f"{table.path} has too few columns for {symbol.name}, whose members have {len(dims)} labels each",
            f"give it a column for each of {', '.join(dim.name for dim in dims)}",
        )
    claimed = [[heading for heading in headings if heading.casefold() in dim_headings(dim)] for dim in dims]
    keys = [named[0] if len(named) == 1 and claimed.count(named) == 1 else None for named in claimed]
    others = (heading for heading in headings if heading not in keys)
    chosen = [next(others) if key is None else key for key in keys]
    table = table.with_repeated_labels([heading for heading in headings if heading in chosen])
    for heading in chosen:
        if (blanks := np.flatnonzero(table.cells[heading] == "")).size:
            raise table.fault(heading, blanks[0], "the label is missing", "fill in the cell")
    return pd.DataFrame({heading: labels_in(table, heading) for heading in chosen})
