"""The one reader of tables: delimited text or a spreadsheet, as people save them."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Collection
from pathlib import Path

from lagrange.data.comments import comment_lines
from lagrange.data.delimited import Rows, find_delimiter, split_lines, tabbed_header
from lagrange.data.headers import commented_header
from lagrange.data.paths import SPREADSHEETS, split_sheet, suffix_of
from lagrange.data.sheets import Workbook
from lagrange.data.tables import Grid, Layout, Table, lines_are
from lagrange.errors import LagrangeError
from lagrange.files import reading
from lagrange.option_names import option

_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")


def read_lines(path: Path, layout: Layout) -> list[str]:
    if path.suffix.lower() in _OTHER_SPREADSHEETS and _is_binary(path):
        raise LagrangeError(f"{path} is a kind of spreadsheet that is not read", "save it as .xlsx, or as CSV")
    try:
        encoding = codecs.lookup(layout.encoding).name
        mend = f"name its encoding, as with  {option('encoding', 'cp1252')}  or  {option('encoding', 'utf-16')}"
        with reading(path, mend):
            return path.read_text("utf-8-sig" if encoding == "utf-8" else encoding).split("\n")
    except LookupError:
        raise LagrangeError(f"{layout.encoding} is not a text encoding", "try utf-8, utf-16 or cp1252") from None


def read_table(path: Path, layout: Layout, headings: Collection[str] = (), *, numbered: bool = False) -> Table:
    return read_grid(path, layout, headings).table(layout, headings, numbered=numbered)


def read_grid(
    path: Path, layout: Layout, headings: Collection[str] = (), open_book: Callable[[Path], Workbook] = Workbook
) -> Grid:
    """Read text, the sheet of `book.xlsx:Sheet`, or else a workbook's largest sheet."""
    if suffix_of(path) in SPREADSHEETS:
        file, sheet = split_sheet(path)
        grid = _sheet_grid(open_book(file), sheet)
    else:
        delimiter, rows, header, notes = _text_rows(read_lines(path, layout), layout, headings, path)
        grid = Grid(path, header | rows, delimiter, tuple(notes), bool(header))
    if not grid.rows:
        raise LagrangeError(f"{path} is empty")
    return grid


def _is_binary(path: Path) -> bool:
    """Some programs give the name .xls to delimited text."""
    with reading(path), path.open("rb") as stream:
        return stream.read(2) in (b"PK", b"\xd0\xcf")


def _sheet_grid(book: Workbook, sheet: str | None) -> Grid:
    name, notes = book.find(sheet) if sheet else book.largest(), []
    if sheet is None:
        if (count := len(book.visible())) > 1:
            notes.append(f"{book.path.name} has {count} sheets; the largest, {name}, is read.")
        notes += book.notes_on_hidden(name)
    rows, letters = book.rows(name)
    return Grid(Path(f"{book.path}:{name}"), rows, notes=tuple(notes), letters=letters)


def _text_rows(
    lines: list[str], layout: Layout, headings: Collection[str], path: Path
) -> tuple[str, Rows, Rows, list[str]]:
    """Return the delimiter, the rows, the header if it is written as a comment, and a note on the other comments."""
    above, below = comment_lines(lines)
    comments = {line: lines[line - 1] for line in above + below}
    lines = ["" if line in comments else text for line, text in enumerate(lines, 1)]
    delimiter = find_delimiter(lines, path)
    rows = split_lines(lines, delimiter, path)
    if delimiter == " ":
        rows |= tabbed_header(lines, rows, path)
    header = {}
    if rows and above and (cells := commented_header(comments[above[-1]], rows, delimiter, layout.header, headings)):
        header = {above[-1]: cells}
    skipped = [line for line in comments if line not in header]
    notes = [f"{path.name}: {lines_are(skipped)} skipped, as # starts a comment."] if skipped else []
    return delimiter, rows, header, notes
