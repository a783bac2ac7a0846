"""Which files a source of data names."""

from __future__ import annotations

import os
import re
from pathlib import Path

from lagrange.files import reading

ARRAY_FILES = (".json", ".npz", ".npy")
SPREADSHEETS = (".xlsx", ".xlsm")
_DATA_FILES = (*ARRAY_FILES, *SPREADSHEETS, ".csv", ".tsv", ".txt")
_SHEET = re.compile(r"(.*\.xls[xm]):(.+)", re.I)


def split_sheet(path: Path) -> tuple[Path, str | None]:
    """Return the file and the sheet of `book.xlsx:Sheet`; any other path has no sheet."""
    match = _SHEET.fullmatch(path.name)
    return (path.with_name(match[1]), match[2]) if match and not os.path.exists(path) else (path, None)


def suffix_of(path: Path) -> str:
    return split_sheet(path)[0].suffix.lower()


def split_source(source: str) -> tuple[str | None, Path]:
    """Return the name and the path of `NAME=FILE`; a plain path has no name."""
    name, equals, file = source.partition("=")
    if equals and name.isidentifier() and not os.path.exists(source):
        return name, Path(os.path.expanduser(file))
    return None, Path(source)


def data_files(folder: Path) -> list[Path]:
    """Return the files of a folder that are read as data; hidden files and Excel's lock files are not."""
    with reading(folder):
        paths = sorted(folder.iterdir())
    return [path for path in paths if path.suffix.lower() in _DATA_FILES and not path.name.startswith((".", "~$"))]
