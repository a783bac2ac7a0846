"""The parts of a table that speak of sets: columns of members, columns of marks, and the two ends of arcs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from lagrange.algebra.nodes import Symbol
from lagrange.algebra.sets import dim_along, key_dims
from lagrange.data.axis_names import arc_ends, is_over_arcs, meant_names
from lagrange.data.member_tables import are_marks, is_marked
from lagrange.data.sections import HEADER_ROWS, Section
from lagrange.data.totals import named_totals


def origins_first(section: Section, declared: Mapping[str, Symbol]) -> Section:
    """An arc runs from its origin to its destination, whichever of the two the table shows first."""
    grid = section.grid
    for line, row in grid.top(HEADER_ROWS).items():
        symbols = [section.symbol, *(declared[name] for name in meant_names(row, declared).values())]
        if not any(symbol is not None and is_over_arcs(symbol) for symbol in symbols):
            continue
        corner = [part.strip() for part in re.split(r"[\\/]", row[0])]
        headings = corner if len(corner) == 2 else row
        if (ends := arc_ends(headings)) and (start := headings.index(ends[0])) > (end := headings.index(ends[1])):
            order = [{start: end, end: start}.get(at, at) for at in range(len(row))]
            turned = grid.transposed() if headings is corner else grid.part(grid.rows, order).from_line(line)
            note = f"{grid.path.name}: each pair is read as ({', '.join(ends)})."
            return replace(section, grid=replace(turned, notes=(*turned.notes, note)))
    return section


def set_columns(section: Section, sets: Mapping[str, Symbol], params: Mapping[str, Symbol]) -> list[Section]:
    """Split off the columns that are headed by sets: lists side by side, or marks beside a table's labels."""
    grid = section.grid
    if not sets or section.holds_matrix:
        return [section]
    if section.symbol is None and all(row[0] in sets and any(row[1:]) for row in grid.rows.values()):
        grid = grid.transposed()
    for top, header in grid.top(HEADER_ROWS).items():
        meant = meant_names(header, sets)
        columns = {at: sets[meant[cell]] for at, cell in enumerate(header) if cell in meant}
        if columns and len(table := grid.from_line(top).rows) > 1:
            headed = replace(section, grid=grid.from_line(top).part(table, range(len(header))))
            if parts := _marked_subsets(headed, columns, params) or _lists(headed, columns):
                return parts
    return [section]


def _marked_subsets(section: Section, columns: Mapping[int, Symbol], params: Mapping[str, Symbol]) -> list[Section]:
    grid = section.grid
    (top, header), *body = grid.rows.items()
    values = meant_names(header, params)
    if named_totals(body[-1][1][:1]) and not are_marks(body[-1][1][at] for at in columns):
        body.pop()  # It counts the marks.
    keyed_by = {dim_along(axis) for name in values.values() for axis in params[name].axes}
    marks = {
        at: subset
        for at, subset in columns.items()
        if subset.within and subset not in keyed_by and are_marks(row[at] for _, row in body)
    }
    if not marks or len(marks) == len(header):
        return []
    rest = [at for at in range(len(header)) if at not in marks]
    keys = [at for at in rest if header[at] not in values] or rest
    remainder = replace(section, grid=grid.part(grid.rows, rest))
    parts = _lists(remainder, {rest.index(at): columns[at] for at in rest if at in columns}) or [remainder]
    for at, subset in marks.items():
        parts.append(section.named(subset, grid.part([top, *(line for line, row in body if is_marked(row[at]))], keys)))
    return parts


def _lists(section: Section, columns: Mapping[int, Symbol]) -> list[Section]:
    grid = section.grid
    header = next(iter(grid.rows.values()))
    if section.symbol is not None or len(columns) < sum(map(bool, header)):
        return []
    parts = []
    for at, symbol in columns.items():
        filled = {line: row[at] for line, row in grid.rows.items() if row[at]}
        if len(key_dims(symbol)) > 1 or len(set(filled.values())) < len(filled):
            return []
        parts.append(section.named(symbol, grid.part(filled, [at])))
    return parts
