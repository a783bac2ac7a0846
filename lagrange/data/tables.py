"""The one reader of tables: delimited text or a spreadsheet, as people save them."""

from __future__ import annotations

import codecs
import csv
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lagrange.data.numerals import MISSING, decimal_mark, is_numeral, to_number
from lagrange.errors import LagrangeError
from lagrange.files import reading

SPREADSHEETS = (".xlsx", ".xlsm")
_DELIMITERS = "\t;,| "
_SAMPLED_ROWS = 200
_UNNAMED = re.compile(r"(Unnamed: \d+)?")

Rows = dict[int, list[str]]
"""Cells by the number of their line."""


@dataclass(frozen=True)
class Layout:
    """What a user has said of a file's form; whatever is None is read from the file."""

    encoding: str = "utf-8"
    decimal: str | None = None
    header: bool | None = None


@dataclass(frozen=True)
class Table:
    path: Path
    cells: pd.DataFrame
    """Text, indexed by line. With no header the columns are "1", "2", ...; a corner with no heading is ""."""
    has_header: bool
    decimal: str
    notes: tuple[str, ...]

    def missing(self, column: str) -> Any:
        return self.cells[column].isin(MISSING).to_numpy()

    def numbers(self, column: str) -> Any:
        """NaN where a cell is missing or holds text."""
        return np.array([to_number(cell, self.decimal) for cell in self.cells[column].tolist()], float)

    def values(self, column: str) -> Any:
        """Numbers if every cell that is filled holds one, and text otherwise."""
        numbers = self.numbers(column)
        texts = np.isnan(numbers) & ~self.missing(column)
        return self.cells[column].to_numpy(object) if texts.any() else numbers

    def fault(self, column: str, row: int, cause: str, mend: str) -> LagrangeError:
        return LagrangeError(f"{self.path}, line {self.cells.index[row]}, column {column or 1}: {cause}", mend)


def read_lines(path: Path, layout: Layout) -> list[str]:
    try:
        encoding = codecs.lookup(layout.encoding).name
        with reading(path, "name its encoding, as with  --encoding cp1252  or  --encoding utf-16"):
            return path.read_text("utf-8-sig" if encoding == "utf-8" else encoding).split("\n")
    except LookupError:
        raise LagrangeError(f"{layout.encoding} is not a text encoding", "try utf-8, utf-16 or cp1252") from None


def read_table(path: Path, layout: Layout, headings: Collection[str] = (), *, numbered: bool = False) -> Table:
    """`headings` are words that mark a row as the header, where numbers alone would leave it in doubt.

    With `numbered`, so do the headings 0, 1, 2, ... that pandas writes over columns with no names.
    """
    if path.suffix.lower() in SPREADSHEETS:
        delimiter, (rows, notes) = "", _sheet(path)
    else:
        lines = read_lines(path, layout)
        delimiter, notes = _delimiter(lines, path), []
        rows = _split(lines, delimiter, path)
    if not rows:
        raise LagrangeError(f"{path} is empty")
    titles, lone_heading = _title_lines(rows), len(next(iter(rows.values()))) == 1
    rows = {line: row for line, row in rows.items() if line not in titles}
    notes += [f"{path.name}: line {line} is read as a title, and skipped." for line in titles]
    first, has_header = next(iter(rows.values())), layout.header
    if has_header is None:
        by_number = numbered and len(first) > 2 and first[0] == "0" and counts_rows(first)
        has_header = by_number or _has_header(list(rows.values()), headings)
    cells = _frame(rows, has_header, path)
    if lone_heading and delimiter == "," and cells.shape[1] == 2 and layout.decimal != ".":
        _refuse_split_decimals(cells, path)
    return Table(path, cells, has_header, layout.decimal or decimal_mark(cells, delimiter, path), tuple(notes))


def _refuse_split_decimals(cells: pd.DataFrame, path: Path) -> None:
    if all(re.fullmatch(r"-?\d+,\d+", ",".join(row)) for row in cells.to_numpy()):
        raise LagrangeError(
            f"{path}, line {cells.index[0]}: {','.join(cells.iloc[0])} may be one number or two columns",
            "save one column with decimal points, or give  --decimal .  for two",
        )


def _sheet(path: Path) -> tuple[Rows, list[str]]:
    try:
        with reading(path):
            sheets = pd.read_excel(path, None, header=None, dtype=str, keep_default_na=False, engine="openpyxl")
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise LagrangeError(f"{path} is not a readable spreadsheet: {error}", "save it again, or as CSV") from None
    filled = {name: sheet for name, sheet in sheets.items() if not sheet.empty}
    if not filled:
        return {}, []
    name = max(filled, key=lambda name: filled[name].size)
    sheet = filled[name].fillna("")
    notes = [f"{path.name} has {len(filled)} sheets; the largest, {name}, is read."] if len(filled) > 1 else []
    return _filled(enumerate(sheet.loc[:, (sheet != "").any()].to_numpy().tolist(), 1)), notes


def _filled(rows: Iterable[tuple[int, list[str]]]) -> Rows:
    stripped = ((line, [cell.strip() for cell in row]) for line, row in rows)
    return {line: row for line, row in stripped if any(row)}


def _split(lines: list[str], delimiter: str, path: Path) -> Rows:
    reader = csv.reader((f"{line.strip(' ')}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    try:
        return _filled((reader.line_num, row) for row in reader)
    except csv.Error as error:
        raise LagrangeError(f"{path}, line {reader.line_num}: {error}", "look for a quote left open") from None


def _delimiter(lines: list[str], path: Path) -> str:
    """The first that splits most lines. Spaces count only between numbers, since labels hold them too."""
    sample = [line for line in lines[: 10 * _SAMPLED_ROWS] if line.strip()][:_SAMPLED_ROWS]
    for delimiter in _DELIMITERS:
        rows = _split(sample, delimiter, path).values()
        split = [row for row in rows if len(row) > 1 and (delimiter != " " or any(map(is_numeral, row)))]
        if split and 2 * len(split) >= len(rows):
            return delimiter
    return ","


def _width(rows: Iterable[list[str]]) -> int:
    return max(Counter(map(len, rows)).items(), key=lambda item: item[::-1])[0]


def _title_lines(rows: Rows) -> list[int]:
    """The lines of text above the header, or above the data if there is none."""
    lines, width = list(rows), _width(rows.values())
    has_numbers = any(map(is_numeral, rows[lines[-1]]))
    for count, (line, following) in enumerate(zip(lines, lines[1:], strict=False)):
        row = rows[line]
        alone = width > 1 and not any(row[1:]) and not (len(row) == width - 1 and is_numeral(rows[following][0]))
        above_header = has_numbers and not any(is_numeral(cell) or cell in MISSING for cell in rows[following][1:])
        if is_numeral(row[0]) or not (alone or len(row) < width - 1 or (len(row) < width and above_header)):
            return lines[:count]
    return lines[:-1]


def _has_header(rows: list[list[str]], headings: Collection[str]) -> bool:
    first, body = rows[0], rows[1:_SAMPLED_ROWS]
    words = {heading.casefold() for heading in headings}
    if any(cell.casefold() in words and not is_numeral(cell) for cell in first):
        return True
    if not body:
        return not any(map(is_numeral, first))
    if not first[0] and all(row[0] for row in body) and len({row[0] for row in body}) == len(body):
        return _names_rows([row[0] for row in body]) or not any(map(is_numeral, first))
    numeric = [k for k in range(len(first)) if 2 * sum(is_numeral("".join(r[k : k + 1])) for r in body) >= len(body)]
    worded = [k for k in numeric if not is_numeral(first[k]) and first[k] not in MISSING]
    return 2 * len(worded) > len(numeric) if numeric else len(first) > 1


def _names_rows(cells: list[str]) -> bool:
    return counts_rows(cells) or not any(map(is_numeral, cells))


def counts_rows(cells: list[str]) -> bool:
    return any(cells == [str(k) for k in range(start, start + len(cells))] for start in (0, 1))


def _frame(rows: Rows, has_header: bool, path: Path) -> pd.DataFrame:
    body = dict(rows)
    header = body.pop(next(iter(rows))) if has_header else []
    if not body:
        raise LagrangeError(f"{path} has a header, but no rows")
    width = _width(body.values())
    named_rows = {row[0] for row in body.values() if any(row[width - 1 :])}
    if has_header and len(header) == width - 1 and len(named_rows) == len(body):
        header = ["", *header]  # R writes no heading over its row names
    width = len(header) or width
    for line, row in body.items():
        if any(row[width:]) or (len(row) < width and not has_header):
            raise LagrangeError(
                f"{path}, line {line}: the row has {len(row)} cells, and the table {width} columns",
                "give every row the same cells, and put quotes around a cell that holds the delimiter",
            )
    names = ["" if _UNNAMED.fullmatch(name) else name for name in header] or [""] * width
    cells = pd.DataFrame([row[:width] + [""] * (width - len(row)) for row in body.values()], list(body), dtype=object)
    kept = [k for k in range(width) if names[k] or (cells[k] != "").any()]
    columns = pd.Index([names[k] or ("" if has_header and at == 0 else str(at + 1)) for at, k in enumerate(kept)])
    if columns.has_duplicates:
        raise LagrangeError(f"{path} has two columns headed {columns[columns.duplicated()][0]}", "rename one of them")
    return cells[kept].set_axis(columns, axis="columns")
