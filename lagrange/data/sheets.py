"""The cells of a workbook's sheets."""

from __future__ import annotations

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lagrange.data.numerals import MISSING, StoredNumber
from lagrange.errors import LagrangeError
from lagrange.files import reading
from lagrange.syntax.suggest import nearest

Cells = dict[tuple[int, int], str]
"""Filled cells by their row and column, both from 1."""

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNCOMPUTED = re.compile(rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


class FailedCell(str):
    """A formula with no value is missing, like a blank, but no default may stand in for it."""

    cause: str

    @classmethod
    def because(cls, cause: str) -> FailedCell:
        cell = cls()
        cell.cause = cause
        return cell


class Workbook:
    """A workbook is opened once, and each of its sheets is parsed when it is first asked for."""

    def __init__(self, path: Path) -> None:
        from openpyxl import load_workbook

        self.path = path
        with self._parsing():
            book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True, keep_links=False)
        self._sheets: dict[str, Any] = {sheet.title: sheet for sheet in book.worksheets}
        self._cells: dict[str, Cells] = {}
        self.hidden = [name for name, sheet in self._sheets.items() if sheet.sheet_state != "visible"]

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            with reading(self.path), warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)  # openpyxl warns of styles and rules that it drops.
                yield
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError) as error:
            cause = f"{self.path} is not a readable spreadsheet: {error}"
            raise LagrangeError(cause, "save it again, or as CSV") from None

    def visible(self) -> list[str]:
        """Return the sheets that are shown and not empty."""
        return [name for name in self._sheets if name not in self.hidden and self.cells(name)]

    def find(self, name: str) -> str:
        """Return a sheet's exact name. As in Excel, case does not count."""
        for title in self._sheets:
            if title.casefold() == name.casefold():
                return title
        hint = f"the nearest is {nearest(name, self._sheets, cutoff=0.0)}; its sheets are {', '.join(self._sheets)}"
        raise LagrangeError(f"{self.path} has no sheet {name}", hint)

    def largest(self) -> str:
        filled = self.visible() or [name for name in self.hidden if self.cells(name)]
        if not filled:
            raise LagrangeError(f"{self.path} is empty")
        return max(filled, key=self._area)

    def _area(self, name: str) -> int:
        rows, columns = zip(*self.cells(name), strict=True)
        return int(max(rows) * max(columns))

    def notes_on_hidden(self, chosen: str) -> list[str]:
        return [
            f"{self.path.name}: the visible sheets are empty, so the hidden sheet {name} is read."
            if name == chosen
            else f"{self.path.name}: the sheet {name} is hidden, and is not read."
            for name in self.hidden
        ]

    def cells(self, name: str) -> Cells:
        if name not in self._cells:
            with self._parsing():
                self._cells[name] = _read_cells(self._sheets[name])
        return self._cells[name]

    def rows(self, name: str) -> tuple[dict[int, list[str]], tuple[str, ...]]:
        """Return a sheet's rows by number, and its columns' letters. Empty rows and columns are left out."""
        from openpyxl.utils import get_column_letter

        cells = self.cells(name)
        lines, columns = (sorted({place[axis] for place, cell in cells.items() if cell}) for axis in (0, 1))
        rows = {line: [cells.get((line, column), "") for column in columns] for line in lines}
        return rows, tuple(map(get_column_letter, columns))


def _read_cells(sheet: Any) -> Cells:
    from openpyxl.utils import coordinate_to_tuple

    sheet.reset_dimensions()  # Some programs state them wrongly.
    texts = (((cell.row, cell.column), _text(cell)) for row in sheet.rows for cell in row if cell.value is not None)
    cells = {place: text for place, text in texts if text or isinstance(text, FailedCell)}
    # In its fast mode, openpyxl tells neither of merged cells nor of formulas whose values were not saved.
    with sheet._get_source() as stream:
        source = stream.read()
    for address in _UNCOMPUTED.findall(source):
        cells[coordinate_to_tuple(address.decode())] = FailedCell.because("the cell's formula was never computed")
    if not any(cells.values()):
        return {}
    if merged := _MERGED.findall(source):
        _spread(cells, [span.decode() for span in merged])
    return cells


def _spread(cells: Cells, spans: list[str]) -> None:
    """Copy each merged cell to the filled rows that it covers, and a number also to the filled columns."""
    from openpyxl.utils import range_boundaries

    lines, columns = ({place[axis] for place in cells} for axis in (0, 1))
    last_line, last_column = max(lines), max(columns)
    for span in spans:
        left, top, right, bottom = (int(end or 0) for end in range_boundaries(span))
        if cell := cells.get((top, left)):
            right = min(right, last_column) if isinstance(cell, StoredNumber) else left
            across = columns.intersection(range(left, right + 1))
            if len(across) < len(columns):  # What spans the whole sheet is a title.
                down = lines.intersection(range(top, min(bottom, last_line) + 1))
                cells.update({(line, column): cell for line in down for column in across})


def _text(cell: Any) -> str:
    value = cell.value
    if cell.data_type == "e":
        return "" if value in MISSING else FailedCell.because(f"the cell holds the error {value}")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return StoredNumber(int(value) if value % 1 == 0 else value)
    return str(value).strip()
