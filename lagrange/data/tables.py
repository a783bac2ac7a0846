"""The rows of a file or a sheet as a grid of text, and as a table with headed columns."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lagrange.data.delimited import Rows, refuse_mixed_delimiters
from lagrange.data.headers import counts_rows, starts_with_header, title_lines, usual_width
from lagrange.data.numerals import MISSING, decimal_mark, is_numeral, to_numbers
from lagrange.data.totals import adds_up, named_totals
from lagrange.errors import LagrangeError
from lagrange.option_names import option

_UNNAMED = re.compile(r"(Unnamed: \d+)?")


@dataclass(frozen=True)
class Layout:
    """What a user has said of a file's form; whatever is None is read from the file."""

    encoding: str = "utf-8"
    decimal: str | None = None
    header: bool | None = None


@dataclass(frozen=True)
class Grid:
    """These are the filled rows of a file or a sheet, before any is taken for a title or a header."""

    path: Path
    """A sheet's path is `book.xlsx:Sheet`."""
    rows: Rows
    delimiter: str = ""
    notes: tuple[str, ...] = ()
    is_headed: bool = False
    """The first row is known to be a header."""
    letters: tuple[str, ...] = ()
    """These name a sheet's columns."""
    untransposed: Grid | None = None
    positions: tuple[int, ...] = ()
    """These are the columns' places in the file, if the grid is a part of it."""

    def place(self, line: int, position: int, heading: str = "") -> str:
        if self.untransposed is not None:
            return self.untransposed.place(list(self.untransposed.rows)[position], line - 1)
        position = self.positions[position] if position < len(self.positions) else position
        if self.letters:
            return f"{self.path}, cell {self.letters[position]}{line}" + (f", under {heading}" if heading else "")
        return f"{self.path}, line {line}, column {heading or position + 1}"

    def top(self, count: int) -> Rows:
        return dict(islice(self.rows.items(), count))

    def part(self, lines: Collection[int], columns: Iterable[int] | None = None) -> Grid:
        """Return these rows, with these columns or else with those that they fill."""
        width = max(len(self.rows[line]) for line in lines)
        rows = {line: self.rows[line] + [""] * (width - len(self.rows[line])) for line in lines}
        kept = list(columns or (at for at in range(width) if any(row[at] for row in rows.values())))
        return replace(
            self,
            rows={line: [row[at] for at in kept] for line, row in rows.items()},
            is_headed=self.is_headed and next(iter(self.rows)) in rows,
            positions=tuple(self.positions[at] if self.positions else at for at in kept),
        )

    def from_line(self, start: int) -> Grid:
        """Return the grid with its header on this line, and without the titles above it."""
        notes = tuple(_title_note(self.path, line) for line in self.rows if line < start)
        rows = {line: row for line, row in self.rows.items() if line >= start}
        return replace(self, rows=rows, notes=self.notes + notes, is_headed=True)

    def transposed(self) -> Grid:
        grid = self.from_line(next(line for line, row in self.rows.items() if any(row[1:])))
        width = max(map(len, grid.rows.values()))
        rows = {at + 1: [row[at] if at < len(row) else "" for row in grid.rows.values()] for at in range(width)}
        rows = {line: row for line, row in rows.items() if any(row)}
        return Grid(self.path, rows, self.delimiter, grid.notes, is_headed=True, untransposed=grid)

    def table(
        self, layout: Layout, headings: Collection[str] = (), *, numbered: bool = False, params: Collection[str] = ()
    ) -> Table:
        """`headings` are words that mark a row as the header, where numbers alone leave it in doubt.

        With `numbered`, so do the headings 0, 1, 2, ... that pandas writes over columns with no names.
        The columns before the first that is headed by one of the `params` hold labels.
        """
        path, has_header = self.path, self.is_headed or layout.header
        titles = [] if self.is_headed else title_lines(self.rows)
        lone_heading = len(next(iter(self.rows.values()))) == 1
        rows = {line: row for line, row in self.rows.items() if line not in titles}
        first = next(iter(rows.values()))
        if has_header is None:
            by_number = numbered and len(first) > 2 and first[0] == "0" and counts_rows(first)
            has_header = by_number or starts_with_header(list(rows.values()), headings)
        refuse_mixed_delimiters(rows, self.delimiter, path)
        cells, positions = _frame(rows, has_header, path)
        if lone_heading and self.delimiter == "," and cells.shape[1] == 2 and layout.decimal != ".":
            _refuse_split_decimals(cells, path)
        table = self.with_cells(cells, _count_label_columns(cells, headings, params), layout, positions)
        notes = tuple(_title_note(path, line) for line in titles)
        return replace(table, has_header=has_header, notes=self.notes + notes)

    def with_cells(
        self, cells: pd.DataFrame, label_columns: int, layout: Layout, positions: Mapping[str, int] | None = None
    ) -> Table:
        """Return a table of some of the grid's cells, with no header."""
        mark = layout.decimal or _mark_of_values(cells, label_columns, self.delimiter, self.path)
        positions = positions or {heading: at for at, heading in enumerate(cells.columns)}
        return Table(self, cells, False, mark, self.notes, positions, layout)


@dataclass(frozen=True)
class Table:
    grid: Grid
    cells: pd.DataFrame
    """The cells are text, indexed by line. With no header the columns are "1", "2", ...; a blank corner is ""."""
    has_header: bool
    decimal: str
    notes: tuple[str, ...]
    positions: Mapping[str, int]
    """These give each column's place in the grid."""
    layout: Layout

    @property
    def path(self) -> Path:
        return self.grid.path

    def only(self, rows: Any) -> Table:
        return replace(self, cells=self.cells[rows])

    def missing(self, column: str) -> Any:
        return self.cells[column].isin(MISSING).to_numpy()

    def numbers(self, column: str) -> Any:
        """Return a column as floats, with NaN where a cell is missing or holds text."""
        cells = self.cells[column].to_numpy(object)
        # In a sheet, a stored number and a text that look alike may differ in value.
        codes, distinct = pd.factorize(cells) if self.grid.delimiter else (slice(None), cells)
        return to_numbers(distinct.tolist(), self.decimal)[codes]

    def values(self, column: str) -> Any:
        """Return numbers if every cell that is filled holds one, and text otherwise."""
        if any(cell not in MISSING and not is_numeral(cell) for cell in self.cells[column].iloc[:1]):
            return self.cells[column].to_numpy(object)
        numbers = self.numbers(column)
        texts = np.isnan(numbers) & ~self.missing(column)
        return self.cells[column].to_numpy(object) if texts.any() else numbers

    def final_total(self) -> str | None:
        """Return the first cell of the last row, if it reads like a total and no other row has it."""
        for column in self.cells.columns:
            if label := self.cells[column].iloc[-1]:
                return label if named_totals([label]) and (self.cells[column] == label).sum() == 1 else None
        return None

    def without_total(self) -> Table:
        """Drop a last row that is named as a total and adds up; one that does not add up is only noted."""
        if (label := self.final_total()) is None:
            return self
        numbers = np.column_stack([self.numbers(column) for column in self.cells.columns])
        row = f"{self.path.name}: line {self.cells.index[-1]} ({label})"
        if adds_up(numbers[:-1], numbers[-1]):
            note = f"{row} is the sum of the rows above it, and is left out."
            return replace(self, cells=self.cells.iloc[:-1], notes=(*self.notes, note))
        note = f"Warning: {row} is read as a row like any other. If it is a total, delete it."
        return replace(self, notes=(*self.notes, note))

    def with_repeated_labels(self, keys: list[str]) -> Table:
        """Read the key columns as a pivot shows them: a blank repeats the label above, and a total has no last key."""
        labels, notes = self.cells[keys].to_numpy(object, copy=True), list(self.notes)
        blank = labels == ""
        if not blank.any():
            return self
        kept = np.ones(len(labels), bool)
        for row in np.flatnonzero(blank[:, -1]):
            kept[row] = not named_totals(labels[row][~blank[row]][-1:].tolist())
        if not kept.all():
            notes.append(f"{self.path.name}: {lines_are(self.cells.index[~kept].tolist())} left out, as totals.")
        cells = self.cells[kept].copy()
        repeats = np.logical_and.accumulate(blank[kept], axis=1) & ~blank[kept, -1:]
        for at in np.flatnonzero(repeats.any(axis=0)):
            rows = np.maximum.accumulate(np.where(repeats[:, at], 0, np.arange(len(cells))))
            cells[keys[at]] = pd.Series(labels[kept, at][rows], cells.index, object)
        if repeats.any():
            notes.append(f"{self.path.name}: a blank label is read as the one above it.")
        return replace(self, cells=cells, notes=tuple(notes))

    def fault(self, column: str, row: int, cause: str, mend: str) -> LagrangeError:
        place = self.grid.place(self.cells.index[row], self.positions[column], column if self.has_header else "")
        return LagrangeError(f"{place}: {cause}", mend)


def _title_note(path: Path, line: int) -> str:
    return f"{path.name}: line {line} is read as a title, and skipped."


def _count_label_columns(cells: pd.DataFrame, headings: Collection[str], params: Collection[str]) -> int:
    columns, names = [column.casefold() for column in cells.columns], {name.casefold() for name in params}
    has_corner = bool(params) and columns[0] in {"", *map(str.casefold, headings)}
    return next((at for at, column in enumerate(columns) if column in names), int(has_corner))


def _mark_of_values(cells: pd.DataFrame, label_columns: int, delimiter: str, path: Path) -> str:
    """Return the decimal mark. A label such as the arc 1,2 must not make 1125 of the 1.125 beside it."""
    mark, values = decimal_mark(cells, delimiter, path), cells.iloc[:, label_columns:]
    grouping = "," if mark == "." else "."
    if label_columns and (not delimiter or any(grouping in cell for cell in values.to_numpy().flat)):
        return decimal_mark(values, delimiter, path)
    return mark


def lines_are(lines: list[int]) -> str:
    return f"line {lines[0]} is" if len(lines) == 1 else f"{len(lines)} lines, from line {lines[0]}, are"


def _refuse_split_decimals(cells: pd.DataFrame, path: Path) -> None:
    if all(re.fullmatch(r"-?\d+,\d+", ",".join(row)) for row in cells.to_numpy()):
        raise LagrangeError(
            f"{path}, line {cells.index[0]}: {','.join(cells.iloc[0])} may be one number or two columns",
            f"save one column with decimal points, or give  {option('decimal', '.')}  for two",
        )


def _frame(rows: Rows, has_header: bool, path: Path) -> tuple[pd.DataFrame, dict[str, int]]:
    body = dict(rows)
    header = body.pop(next(iter(rows))) if has_header else []
    if not body:
        raise LagrangeError(f"{path} has a header, but no rows")
    width = usual_width(body.values())
    row_names = (row[0] for row in body.values() if any(row[width - 1 :]))
    if has_header and len(header) == width - 1 and len(set(row_names)) == len(body):
        header = ["", *header]  # R writes no heading over its row names
    width = len(header) or width
    for line, row in body.items():
        if any(row[width:]) or (len(row) < width and not has_header):
            raise LagrangeError(
                f"{path}, line {line}: the row has {len(row)} cells, and the table {width} columns",
                "give every row the same cells, and put quotes around a cell that holds the delimiter",
            )
    names = ["" if _UNNAMED.fullmatch(name) else name for name in header] or [""] * width
    padded = [row if len(row) == width else row[:width] + [""] * (width - len(row)) for row in body.values()]
    cells = pd.DataFrame(padded, list(body), dtype=object)
    kept = [k for k in range(width) if names[k] or (cells[k] != "").any()]
    columns = pd.Index([names[k] or ("" if has_header and at == 0 else str(at + 1)) for at, k in enumerate(kept)])
    if columns.has_duplicates:
        raise LagrangeError(f"{path} has two columns headed {columns[columns.duplicated()][0]}", "rename one of them")
    return cells[kept].set_axis(columns, axis="columns"), dict(zip(columns, kept, strict=True))
