"""Sheets that hold several tables: one under another, in the margins of a matrix, or a param to a row."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from lagrange.algebra.nodes import Symbol
from lagrange.algebra.sets import key_axes
from lagrange.data.axis_names import meant_names
from lagrange.data.numerals import is_amount
from lagrange.data.ranges import looks_up
from lagrange.data.tables import Grid

_KEY_COLUMNS = 4
HEADER_ROWS = 4


@dataclass(frozen=True)
class Section:
    """This is a file, a sheet or a part of one, with its name and the dim or param of that name."""

    grid: Grid
    name: str
    symbol: Symbol | None = None
    is_secondary: bool = False
    """The section is in a sheet other than the largest."""

    def named(self, symbol: Symbol, grid: Grid) -> Section:
        """Return a part of the section that holds this symbol."""
        return replace(self, grid=grid, name=symbol.name, symbol=symbol)

    @property
    def holds_matrix(self) -> bool:
        return self.symbol is not None and len(key_axes(self.symbol.axes)) > 1


def stacked_tables(section: Section, declared: Mapping[str, Symbol]) -> list[Section]:
    """Split at each empty row that is followed by a param's name, as a title or in a header."""
    rows, lines = section.grid.rows, list(section.grid.rows)
    gaps = [at for at in range(1, len(lines)) if lines[at] > lines[at - 1] + 1]
    starts = [0]
    for at in gaps:
        if _opens_table([rows[line] for line in lines[at : at + 2]], declared):
            above = [rows[line] for line in lines[starts[-1] : at]]
            is_set = len(above) > 1 and (title := _titled(above[0], declared)) is not None and title.is_set
            if is_set or any(is_amount(cell) for row in above for cell in row):
                starts.append(at)
    if len(starts) == 1:
        return [section]
    parts = []
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        if end - start > 1 and (symbol := _titled(rows[lines[start]], declared)):
            parts.append(section.named(symbol, section.grid.part(lines[start + 1 : end])))
        else:
            grid = section.grid.part(lines[start:end])
            parts.append(replace(section, grid=grid, symbol=None if start else section.symbol))
    return parts


def _titled(row: list[str], declared: Mapping[str, Symbol]) -> Symbol | None:
    """Return the array or set whose name stands alone in the row."""
    cells = [cell.removesuffix(":") for cell in row if cell]
    symbol = declared.get(meant_names(cells, declared).get(cells[0], "")) if len(cells) == 1 else None
    return symbol if symbol is not None and (symbol.axes or symbol.is_set) else None


def _opens_table(rows: list[list[str]], declared: Mapping[str, Symbol]) -> bool:
    first = [cell for cell in rows[0] if cell]
    if len(first) == 2 and len(first[0]) > 1 and first[0] in declared and is_amount(first[1]):
        return not declared[first[0]].axes
    if len(rows) < 2 or any(map(is_amount, first)):
        return False
    if title := _titled(rows[0], declared):
        return title.is_set or sum(map(bool, rows[1])) > 1
    header = rows[1] if len(first) == 1 else rows[0]
    names = meant_names(header[1:], declared).values()
    names_values = any(declared[name].kind == "param" and not looks_up(declared[name]) for name in names)
    return (names_values or "value" in map(str.casefold, header[1:])) and not any(map(is_amount, header))


def margins(section: Section, lacking: Collection[Symbol]) -> list[Section]:
    """Split a matrix from the columns and rows that are named for `lacking` vectors, as in a transportation tableau."""
    if section.symbol is None or len(axes := key_axes(section.symbol.axes)) != 2:
        return [section]
    grid, ranges = section.grid, {axis.range_key for axis in axes}
    vectors = {v.name: v for v in lacking if len(v.name) > 1 and len(v.axes) == 1 and v.axes[0].range_key in ranges}
    top = next((line for line, row in grid.top(HEADER_ROWS).items() if sum(map(bool, row[1:])) > 1), None)
    if top is None or not vectors or meant_names(header := grid.rows[top], {section.symbol.name: section.symbol}):
        return [section]
    meant = meant_names(header[1:], vectors)
    columns = {at: vectors[meant[cell]] for at, cell in enumerate(header) if at and cell in meant}
    firsts = {line: row[0] for line, row in grid.rows.items() if line > top}
    meant = meant_names(firsts.values(), vectors)
    rows = {line: vectors[meant[cell]] for line, cell in firsts.items() if cell in meant}
    body = [line for line in firsts if line not in rows]
    inner = [at for at in range(len(header)) if at not in columns]
    if not (columns or rows) or not body or len(inner) < 3 or len({firsts[line] for line in body}) < len(body):
        return [section]
    down = [(vector, grid.part([top, *body], [0, at]).from_line(top)) for at, vector in columns.items()]
    across = [(vector, grid.part([top, line], inner).transposed()) for line, vector in rows.items()]
    matrix = replace(section, grid=grid.part([top, *body], inner).from_line(top))
    return [matrix, *(section.named(vector, part) for vector, part in down + across)]


def measures(section: Section, lacking: Collection[Symbol]) -> list[Section]:
    """Split a pivot whose last row key names the param, as in  product,measure,Jan,Feb."""
    grid, params = section.grid, {symbol.name: symbol for symbol in lacking}
    top = next((line for line, row in grid.top(HEADER_ROWS).items() if all(row[1:]) and row[2:]), None)
    if section.symbol is not None or top is None or meant_names(grid.rows[top], params):
        return [section]
    width = len(grid.rows[top])
    for at in range(1, min(_KEY_COLUMNS, width - 1)):
        rank = at + (width > at + 2)
        fitting = {name: symbol for name, symbol in params.items() if len(key_axes(symbol.axes)) == rank}
        names = {line: "".join(row[at : at + 1]) for line, row in grid.rows.items() if line > top} if fitting else {}
        if not (meant := meant_names(set(names.values()), fitting)):
            continue
        filled, kept = _with_keys_filled(grid, top, at), [k for k in range(width) if k != at]
        parts = []
        for cell, name in sorted(meant.items()):
            part = filled.part([top, *(line for line in names if names[line] == cell)], kept)
            parts.append(section.named(fitting[name], part.from_line(top)))
        return parts
    return [section]


def _with_keys_filled(grid: Grid, top: int, count: int) -> Grid:
    """Fill the blanks at the start of each row from the row above."""
    rows, above = {top: grid.rows[top]}, [""] * count
    for line, row in grid.rows.items():
        if line > top:
            start = next((at for at, cell in enumerate(row[:count]) if cell), count)
            rows[line] = above = above[:start] + row[start:]
    return replace(grid, rows=rows)
