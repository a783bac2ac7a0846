"""A table that gives the members of a set: as a list, or by marks beside labels."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lagrange.algebra.nodes import Symbol
from lagrange.algebra.sets import key_dims
from lagrange.data.axis_names import arc_ends, dim_headings
from lagrange.data.columns import TRUTHS, labels_in
from lagrange.data.numerals import is_numeral
from lagrange.data.tables import Grid, Layout, Table
from lagrange.errors import LagrangeError

_MEMBER_HEADINGS = ("name", "member", "members", "label", "id")
_MARK_HEADINGS = ("member", "in", "include", "included", "active", "selected", "value")
_MARKS = {**TRUTHS, "1": "1", "1.0": "1", "x": "1", "y": "1", "0": "0", "0.0": "0", "n": "0", "": "0"}


def are_marks(cells: Iterable[str]) -> bool:
    """Tell whether each cell says yes or no, as 1, x, TRUE or a blank do."""
    return all(cell.casefold() in _MARKS for cell in cells)


def is_marked(cell: str) -> bool:
    return _MARKS[cell.casefold()] == "1"


def _marked_pairs(grid: Grid, symbol: Symbol) -> pd.DataFrame | None:
    """Return the members that an adjacency matrix marks, or None if the table is another kind."""
    (corner, *across), *body = grid.rows.values()
    dims = key_dims(symbol)
    if len(dims) != 2 or len(across) < 2 or not body or not are_marks(cell for row in body for cell in row[1:]):
        return None
    is_list = arc_ends([corner, *across]) or any(
        cell.casefold() in dim_headings(dim) for cell in across for dim in dims
    )
    if is_list or are_marks(across) or len({row[0] for row in body}) < len(body):
        return None
    pairs = [(row[0], label) for row in body for label, cell in zip(across, row[1:], strict=False) if is_marked(cell)]
    is_turned = corner.casefold() in dim_headings(dims[1]) - dim_headings(dims[0])
    return pd.DataFrame([pair[::-1] for pair in pairs] if is_turned else pairs, columns=["1", "2"], dtype=object)


def _marked_rows(table: Table, symbol: Symbol) -> Table:
    """Keep the rows that a last column marks, if its heading says that the marks mean membership."""
    heading = table.cells.columns[-1]
    if table.cells.shape[1] != len(key_dims(symbol)) + 1 or not are_marks(cells := table.cells[heading]):
        return table
    marked = cells.map(is_marked).to_numpy(bool)
    if heading.casefold() in (symbol.name.casefold(), *_MARK_HEADINGS):
        return replace(table, cells=table.cells[marked].drop(columns=heading))
    warning = (
        f"Warning: {table.path.name}: every row is read as a member of {symbol.name}. "
        f"If the last column marks the members, head it {symbol.name}."
    )
    return table if marked.all() else replace(table, notes=(*table.notes, warning))


def read_members(grid: Grid, symbol: Symbol, layout: Layout, known: Collection[str] = ()) -> tuple[Any, list[str]]:
    """Return a dim's size or labels, or a set's members, with notes. Other tables head their labels with `known`."""
    dims, first = key_dims(symbol), next(iter(grid.rows.values()))
    words = {word.casefold() for word in known}.union(_MEMBER_HEADINGS, *map(dim_headings, (symbol, *dims)))
    words |= {dim.name.casefold() for dim in dims} if symbol.is_set else set()
    if grid.is_headed and len(grid.rows) == 1:
        return [], list(grid.notes)
    if symbol.is_set and (pairs := _marked_pairs(grid, symbol)) is not None:
        return pairs, list(grid.notes)
    words.update(heading.casefold() for heading in arc_ends(first))
    notes = []
    is_open = layout.header is None and not grid.is_headed
    if is_open and symbol.is_set and not any(is_numeral(c) for row in grid.rows.values() for c in row):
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
        table = _marked_rows(table.without_total(), symbol)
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
    ends = arc_ends(headings) if keys.count(None) == 2 else []
    others = (heading for heading in dict.fromkeys([*ends, *headings]) if heading not in keys)
    chosen = [next(others) if key is None else key for key in keys]
    table = table.with_repeated_labels([heading for heading in headings if heading in chosen])
    for heading in chosen:
        if (blanks := np.flatnonzero(table.cells[heading] == "")).size:
            raise table.fault(heading, blanks[0], "the label is missing", "fill in the cell")
    return pd.DataFrame({heading: labels_in(table, heading) for heading in chosen})
