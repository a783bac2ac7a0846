"""What each table of a folder or a workbook gives, and which one counts where two give the same name."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lagrange.algebra.nodes import Symbol
from lagrange.algebra.sets import key_axes
from lagrange.data.arrays import param_table, read_array
from lagrange.data.axis_names import is_over_set, meant_names
from lagrange.data.coerce import label_of
from lagrange.data.columns import Column, is_formatted, labels_in, read_column
from lagrange.data.keys import KeyedTable
from lagrange.data.label_matching import listed
from lagrange.data.label_order import rising_orders
from lagrange.data.member_tables import members_in, read_members
from lagrange.data.numerals import MISSING, is_numeral
from lagrange.data.paths import split_sheet
from lagrange.data.ranges import dim_of, looks_up
from lagrange.data.scalars import read_scalars, runs_across
from lagrange.data.sections import Section
from lagrange.data.tables import Grid, Layout
from lagrange.data.wide import Neighbours
from lagrange.errors import LagrangeError

_HEADER_ROWS = 12
"""A header is looked for in this many rows from the top."""


@dataclass(frozen=True)
class Finding:
    """This is what one table or file gives for one name. A name that the model does not declare has no value."""

    name: str
    origin: Path
    value: Any = None
    fault: LagrangeError | None = None
    """This is raised if the finding is used."""
    heading: str = ""
    """This is the name as the table spells it, if that differs."""
    is_foreign: bool = False
    """The table seems to be about something else."""
    is_secondary: bool = False
    """The finding is in a row of its table, or in a sheet other than the largest."""

    def precedence(self) -> tuple[bool, ...]:
        return not self.is_foreign, not self.heading, not self.is_secondary


@dataclass
class TableReader:
    """This reads tables that belong together. `notes` gathers what it has to say of them."""

    declared: Mapping[str, Symbol]
    layout: Layout
    notes: list[str]
    grids: Sequence[Grid] = ()
    given: Collection[str] = ()
    """Earlier sources gave these names."""
    params: dict[str, Symbol] = field(init=False)
    _headers: dict[int, tuple[Grid, tuple[int, list[str]]]] = field(init=False, default_factory=dict)
    """Each grid's header is kept by the grid's id, with the grid itself, so that the id is not reused."""

    def __post_init__(self) -> None:
        self.params = {name: symbol for name, symbol in self.declared.items() if symbol.kind == "param"}

    def one(self, grid: Grid, symbol: Symbol) -> Finding:
        """Read a table as the data of one param or dim."""
        if not symbol.axes and (entry := read_scalars(grid, {symbol.name: symbol}, self.layout).get(symbol.name)):
            return _found(symbol.name, grid, entry)
        if symbol.kind == "dim":
            members, notes = read_members(grid, symbol, self.layout, self._label_headings(grid))
            column = Column(members)
        elif self._has_column_among_others(grid, symbol):
            return next(finding for finding in self.columns(grid) if finding.name == symbol.name)
        else:
            column, notes = read_array(grid, symbol, self.layout, self._neighbours(grid))
        self.notes += notes
        return _found(symbol.name, grid, column)

    def file(self, grid: Grid, name: str, symbol: Symbol | None) -> list[Finding]:
        """Read a table that has a name, which may be that of a `symbol`."""
        if symbol is None:
            return self.unnamed(grid)
        if symbol.kind == "dim":
            return self._named_for_dim(grid, name, symbol)
        if self._has_column_among_others(grid, symbol):
            return self.columns(grid)
        is_sheet = split_sheet(grid.path)[1] == name
        may_be_chance = name != symbol.name or (is_sheet and len(key_axes(symbol.axes)) < 2)
        if may_be_chance and len(grid.rows) > 2 and self._header(grid)[1] and not self._is_wide(grid, symbol):
            found = self.unnamed(grid)
            if name != symbol.name or sum(finding.value is not None for finding in found) > 1:
                return found + self._key_as_param(grid, symbol, found)
        found = [replace(self.one(grid, symbol), heading="" if name == symbol.name else name)]
        return found + self._key_as_param(grid, symbol, found)

    def _is_wide(self, grid: Grid, symbol: Symbol) -> bool:
        """In a table of a matrix, a heading that is spelt like a param is a label."""
        return len(key_axes(symbol.axes)) > 1 and symbol.name not in self._header(grid)[1]

    def _key_as_param(self, grid: Grid, symbol: Symbol, found: list[Finding]) -> list[Finding]:
        """The labels in a table such as hour,demand also give the param hour, unless another table does."""
        frame = found[0].value if len(found) == 1 else None
        if not isinstance(frame, pd.DataFrame) or frame.shape[1] != 2 or len(symbol.axes) != 1:
            return []
        key, labels = self.params.get(frame.columns[0]), frame.iloc[:, 0]
        if key is None or key is symbol or key.definition is not None or key.name in self.given or looks_up(key):
            return []
        if [axis.range_key for axis in key.axes] != [symbol.axes[0].range_key]:
            return []
        if (numbers := pd.to_numeric(labels, errors="coerce")).isna().any():
            return []
        return [Finding(key.name, grid.path, dict(zip(map(label_of, labels), numbers, strict=True)), is_foreign=True)]

    def _has_column_among_others(self, grid: Grid, symbol: Symbol) -> bool:
        """Tell whether a param has a column of its own in a table that holds more than it and its labels."""
        line, names = self._header(grid)
        rank = len(key_axes(symbol.axes))
        if symbol.name not in names or not rank:
            return False
        header, below = grid.rows[line], self._below(grid, line)
        if not below:
            return False
        if len(below) < 2 and (is_numeral(below[0][0]) or not all(cell in self.params for cell in header[rank:])):
            return False  # The table may be a vector that is written across.
        at = [cell.casefold() for cell in header].index(symbol.name.casefold())
        is_among_others = len(names) > 1 if at < rank else sum(map(bool, header)) > rank + 1
        is_label = rank > 1 and (at < rank or all(is_numeral(row[1]) for row in below if row[1:]))
        return is_among_others and (not is_label or (at >= rank and len(names) > 1))

    def _named_for_dim(self, grid: Grid, name: str, symbol: Symbol) -> list[Finding]:
        """A table named for a dim, such as arcs.csv, may hold the params over it."""
        found = self.unnamed(grid, symbol) if self._header(grid)[1] or runs_across(grid, self.params) else []
        if found or not (symbol.is_set or name == symbol.name):
            return found
        return [self.one(grid, symbol)]

    def unnamed(self, grid: Grid, members: Symbol | None = None) -> list[Finding]:
        """Read a table by the names that it holds: beside values, down its first column, or in its header."""
        if scalars := read_scalars(grid, self.declared, self.layout):
            self.notes += grid.notes
            return [replace(_found(name, grid, entry), is_secondary=True) for name, entry in scalars.items()]
        if runs_across(grid, self.params):
            return [replace(finding, is_secondary=True) for finding in self.columns(grid.transposed(), members)]
        return self.columns(grid, members) if not grid.letters or self._header(grid)[1] else []

    def columns(self, grid: Grid, members: Symbol | None = None) -> list[Finding]:
        """Read each column that is headed by a param's name, and the `members` of a set from the labels."""
        line, names = self._header(grid)
        headed = grid.from_line(line) if names and (grid.letters or self._is_under_captions(grid, line)) else grid
        table = param_table(headed, self.layout, self.params.values())
        lists_set = members is not None and members.is_set
        others = {cell for other in self.grids if other.path != grid.path for cell in self._top_cells(other)}
        keyed = KeyedTable(table.without_total() if lists_set else table, self.declared, others, self.given)
        self.notes += keyed.table.notes
        if not keyed.params:
            return []
        found = self._matrix_beside(keyed) or [Finding(heading, grid.path) for heading in keyed.unused()]
        if not any(keyed.keys.values()) and any(symbol.axes for symbol in keyed.params.values()):
            texts = [heading for heading in keyed.unused() if table.values(heading).dtype == object]
            self.notes += [unsorted_warning(grid.path.name, text) for text in texts if is_unsorted(table.cells[text])]
        for heading, symbol in keyed.params.items():
            finding = _found(symbol.name, grid, keyed.column(heading))
            spelling = "" if heading == symbol.name else heading
            found.append(replace(finding, heading=spelling, is_foreign=keyed.is_foreign(heading)))
        if members is not None and lists_set:
            labels = [heading for heading in keyed.headings if heading not in keyed.params]
            found += [Finding(members.name, grid.path, members_in(keyed.table, members, labels))] if labels else []
        return found

    def _matrix_beside(self, keyed: KeyedTable) -> list[Finding]:
        """Read the spare columns of  food,cost,protein,fat  as the one matrix over both dims that has no table."""
        table, keys, spare = keyed.table, keyed.leading, keyed.unused()
        if len(keys) != 1 or not spare or not table.has_header:
            return []
        down = {dim_of(axis) for symbol in keyed.params.values() for axis in symbol.axes}
        across = {dim for other in self.grids for dim in self._dims_listing(other, spare) if other.path != table.path}
        stems = {(split_sheet(grid.path)[1] or grid.path.stem).casefold().removesuffix("s") for grid in self.grids}
        held = {*self.given, *(name for grid in self.grids for name in self._header(grid)[1])}
        matrices = [
            symbol
            for name, symbol in self.params.items()
            if len(symbol.axes) == 2 == len(down | across) and set(map(dim_of, symbol.axes)) == down | across
            if across and name not in held and name.casefold().removesuffix("s") not in stems
            if not is_over_set(symbol) and (symbol.definition is None or symbol.definition.number is not None)
        ]
        if len(matrices) != 1 or not all(table.values(heading).dtype == float for heading in spare):
            return []
        (symbol,), rows = matrices, labels_in(table, keys[0])
        columns = {heading: read_column(table, heading, symbol) for heading in spare}
        frame = pd.DataFrame({heading: column.value for heading, column in columns.items()}, [*map(label_of, rows)])
        self.notes.append(f"{table.path.name}: the columns {listed(spare)} are read as {symbol.name}.")
        blank = next((column.blank for column in columns.values() if column.blank), None)
        return [Finding(symbol.name, table.path, frame if dim_of(symbol.axes[0]) in down else frame.T, blank)]

    def _dims_listing(self, grid: Grid, labels: Collection[str]) -> set[str | None]:
        """Return the dims of a table's vectors, if its first column has all these labels."""
        vectors = [self.params[name] for name in self._header(grid)[1] if len(self.params[name].axes) == 1]
        lists_all = bool(vectors) and {row[0] for row in grid.rows.values()}.issuperset(labels)
        return {dim_of(vector.axes[0]) for vector in vectors} if lists_all else set()

    def section(self, section: Section) -> list[Finding]:
        """A fault in a secondary section counts only if no other table takes precedence."""
        grid, symbol = section.grid, section.symbol
        try:
            found = self.file(grid, section.name, symbol)
        except LagrangeError as error:
            names = self._header(grid)[1] or ([symbol.name] if symbol else [])
            if not section.is_secondary or not names:
                raise
            found = [Finding(name, grid.path, fault=error) for name in names]
        return [replace(finding, is_secondary=True) for finding in found] if section.is_secondary else found

    def _is_under_captions(self, grid: Grid, line: int) -> bool:
        """Tell whether rows of words stand over the header, such as one that groups the columns."""
        above = [cell for number, row in grid.top(_HEADER_ROWS).items() if number < line for cell in row]
        is_text = not any(map(is_numeral, (*above, *grid.rows[line])))
        return "" in above and is_text and not meant_names(above, self.params) and self.layout.header is None

    def _top_cells(self, grid: Grid) -> list[str]:
        line, names = self._header(grid)
        return grid.rows[line] if names else next(iter(grid.rows.values()))

    def _label_headings(self, grid: Grid) -> list[str]:
        """Return the words that head the first columns of the other tables of params."""
        headers = (self._top_cells(other) for other in self.grids if other.path != grid.path and self._header(other)[1])
        return [header[0] for header in headers]

    def _neighbours(self, grid: Grid) -> Neighbours:
        others = [other for other in self.grids if other is not grid and self._header(other)[1]]
        starts = [(other, self._header(other)[0]) for other in others]
        labels = {row[0] for other, start in starts for line, row in other.rows.items() if line > start}
        lists = [other for other in self.grids if other is not grid and max(map(len, other.rows.values())) == 1]
        words = labels.union(row[0] for other in lists for row in other.rows.values())
        return Neighbours({other.rows[start][0].casefold() for other, start in starts}, labels, words)

    def _below(self, grid: Grid, line: int) -> list[list[str]]:
        return [row for number, row in grid.top(4 * _HEADER_ROWS).items() if number > line]

    def _header(self, grid: Grid) -> tuple[int, list[str]]:
        if id(grid) not in self._headers:
            self._headers[id(grid)] = grid, self._find_header(grid)
        return self._headers[id(grid)][1]

    def _find_header(self, grid: Grid) -> tuple[int, list[str]]:
        """Return the line that has most params' names over their values, and those names; a glossary has none."""
        best: tuple[tuple[int, int], int, list[str]] = (0, 0), next(iter(grid.rows)), []
        top = grid.top(_HEADER_ROWS)
        for line, row in top.items():
            meant = meant_names(row, self.params)
            if row[0] in meant and any(map(is_numeral, row[1:2])):
                continue  # This is a label beside its value.
            below = self._below(grid, line)
            shift = int(bool(below) and len(below[0]) == len(row) + 1)  # R writes no heading over its row names.
            names = [
                meant[cell]
                for at, cell in enumerate(row)
                if cell in meant and below and self._heads_values(self.params[meant[cell]], at + shift, top, below)
            ]
            if names and (score := (len(names), sum(map(bool, row)))) > best[0]:
                best = score, line, names
        return best[1:]

    def _heads_values(self, symbol: Symbol, at: int, top: dict[int, list[str]], below: list[list[str]]) -> bool:
        cells = [cell for row in below for cell in row[at : at + 1] if cell not in MISSING and cell != symbol.name]
        if looks_up(symbol):
            column = {cell for row in top.values() for cell in row[at : at + 1]} - {symbol.name}
            return not column.intersection(self.params)
        return 2 * sum(cell not in self.params and _is_number_like(cell) for cell in cells) >= len(cells)


def _is_number_like(cell: str) -> bool:
    """A cell such as 5 kg counts, so that it is refused and not passed over."""
    return is_formatted(cell) or (len(cell.split()) < 3 and bool(re.search(r"\d", cell)))


def _found(name: str, grid: Grid, column: Column) -> Finding:
    return Finding(name, grid.path, column.value, column.blank)


def settled(findings: Sequence[Finding], declared: Collection[str], notes: list[str]) -> list[Finding]:
    """Return one finding for each name. Two that differ, and have the same precedence, are an error."""
    by_name: dict[str, list[Finding]] = {}
    for finding in findings:
        by_name.setdefault(finding.name, []).append(finding)
    chosen = []
    for name, rivals in by_name.items():
        giving = [rival for rival in rivals if rival.value is not None or rival.fault]
        if not giving and name in declared:
            continue  # A column that is headed by a dim, and labels nothing.
        best, *others = sorted(giving or rivals[:1], key=Finding.precedence, reverse=True)
        chosen.append(best)
        for other in others:
            if _alike(best.value, other.value):
                continue
            if other.precedence() == best.precedence():
                clash = LagrangeError(f"both {best.origin} and {other.origin} give {name}", "keep one of them")
                raise best.fault or other.fault or clash
            notes.append(
                f"Warning: both {best.origin.name} and {other.origin.name} have {name}, and only the first is used."
            )
    return chosen


def _alike(one: Any, other: Any) -> bool:
    if isinstance(one, pd.DataFrame) and isinstance(other, pd.DataFrame):
        return one.equals(other)
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_alike(one[key], other[key]) for key in one)
    plain = (float, int, str, list, np.ndarray)
    return isinstance(one, plain) and isinstance(other, plain) and np.array_equal(one, other)


def is_unsorted(column: pd.Series[Any]) -> bool:
    cells = tuple(map(label_of, column))
    orders = rising_orders(cells)
    return bool(orders) and cells not in orders


def unsorted_warning(origin: str, column: str) -> str:
    return (
        f"Warning: {origin}: the rows are read as they stand, though {column} is out of order. "
        "To label them by it, make it the first column."
    )
