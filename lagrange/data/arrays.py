"""A table that holds one param."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from lagrange.algebra.nodes import Symbol
from lagrange.data.annotations import REMARKS
from lagrange.data.axis_names import is_over_set, labels_first, names_axis, param_headings, with_key_axes
from lagrange.data.columns import Column, first_blank, is_formatted, labels_in, labels_or_values, read_column
from lagrange.data.headers import counts_rows
from lagrange.data.numerals import MISSING
from lagrange.data.pivots import read_pivot
from lagrange.data.ranges import looks_up
from lagrange.data.tables import Grid, Layout, Table
from lagrange.data.wide import Neighbours, first_column_labels, with_numbered_header


def param_table(grid: Grid, layout: Layout, symbols: Collection[Symbol]) -> Table:
    """Return the table in which these params are looked for."""
    table = grid.table(layout, param_headings(symbols), params=[symbol.name for symbol in symbols])
    if table.final_total() is not None and (table.cells.iloc[-1] == "").any():
        return table.without_total()  # A full row may be an entry; binding decides, as it sees all the data.
    return table


def read_array(grid: Grid, symbol: Symbol, layout: Layout, neighbours: Neighbours) -> tuple[Column, list[str]]:
    """Return a param's data from a long table, a wide one or a pivot, with notes."""
    if _is_bare_header(grid, symbol):
        return Column({}), list(grid.notes)
    if pivot := read_pivot(grid, symbol, layout, neighbours.words):
        return pivot
    keyed, notes = with_key_axes(symbol), list[str]()
    rank = len(keyed.axes)
    if rank == 2 and layout.header is None:
        grid, notes = with_numbered_header(grid, keyed, neighbours)
    table = _without_remarks(param_table(grid, layout, [symbol]), keyed)
    headings = list(table.cells.columns)
    if has_spare_index(table, headings, keyed, keyed=False):
        headings = headings[1:]
    if len(headings) == rank + 1 and rank > 1 and _has_inner_labels(table, headings, keyed):
        table = table.with_repeated_labels(headings[:rank])
    column = as_frame(table, keyed, headings)
    if rank == 2 and len(headings) > 2 and not _has_inner_labels(table, headings, keyed):
        holds_labels, warnings = first_column_labels(table, keyed, neighbours)
        if holds_labels:
            labelled = column.value.assign(**{headings[0]: labels_in(table, headings[0])})
            column = replace(column, value=labelled.set_index(headings[0]))
        notes += warnings
    return column, [*table.notes, *notes]


def _is_bare_header(grid: Grid, symbol: Symbol) -> bool:
    """Tell whether a table lists no entries of an array that needs none."""
    first, *others = grid.rows.values()
    may_be_empty = bool(symbol.axes) and (symbol.definition is not None or is_over_set(symbol))
    return may_be_empty and not others and not looks_up(symbol) and not any(map(is_formatted, first))


def _without_remarks(table: Table, symbol: Symbol) -> Table:
    """Leave out columns of text, such as Notes, that follow the labels of a wide table or the values of a long one."""
    headings, rank = list(table.cells.columns), len(symbol.axes)
    first = 1 if rank == 2 and len(headings) > 3 and table.cells.iloc[:, 0].is_unique else rank + 1
    remarks = [
        heading
        for heading in headings[first:]
        if heading.casefold() in (*REMARKS, "name") and not any(map(is_formatted, table.cells[heading]))
    ]
    if not remarks or looks_up(symbol):
        return table
    note = f"{table.path.name}: the text under {', '.join(remarks)} is left out."
    return replace(table, cells=table.cells.drop(columns=remarks), notes=(*table.notes, note))


def _has_inner_labels(table: Table, headings: list[str], symbol: Symbol) -> bool:
    """Tell whether a table is long, so that a blank in its first column is no missing value."""
    is_text = not _holds_values(table, headings[-2]) and not looks_up(symbol)
    is_headed = headings[-1].casefold() == symbol.name.casefold() or names_axis(headings[-2], symbol.axes)
    return len(symbol.axes) > 2 or is_text or is_headed


def _holds_values(table: Table, heading: str) -> bool:
    return all(cell in MISSING or is_formatted(cell) for cell in table.cells[heading].unique())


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
    if rank == 2 and len(headings) > 3 and table.values(keys[1]).dtype == object and _holds_values(table, keys[1]):
        keys.pop()
    is_long = headings[-1].casefold() == symbol.name.casefold() or (len(headings) == rank + 1 and rank > 2)
    is_long |= rank == 1 and len(headings) == 2 and len(table.cells) > 1 and table.has_header
    are_labels = {key: is_long or (table.has_header and (not key or names_axis(key, symbol.axes))) for key in keys}
    columns = {key: Column((labels_in if are_labels[key] else labels_or_values)(table, key)) for key in keys}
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
