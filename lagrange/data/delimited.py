"""Splitting lines of text into cells."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any

from lagrange.data.numerals import is_numeral
from lagrange.errors import LagrangeError

SAMPLED_ROWS = 200
_DELIMITERS = "\t;,| "

Rows = dict[int, list[str]]
"""Cells by the number of their line."""


def split_lines(lines: list[str], delimiter: str, path: Path) -> Rows:
    reader = _reader(lines, delimiter)
    try:
        return _filled((reader.line_num, row) for row in reader)
    except csv.Error as error:
        raise LagrangeError(f"{path}, line {reader.line_num}: {error}", "look for a quote left open") from None


def split_line(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(_reader([line], delimiter), [])]


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    """Where spaces separate the cells, so do tabs."""
    spaced = (line.replace("\t", " ") if delimiter == " " else line for line in lines)
    return csv.reader((f"{line.strip(' ')}\n" for line in spaced), delimiter=delimiter, skipinitialspace=True)


def _filled(rows: Iterable[tuple[int, list[str]]]) -> Rows:
    stripped = ((line, list(map(str.strip, row))) for line, row in rows)
    return {line: row for line, row in stripped if any(row)}


def find_delimiter(lines: list[str], path: Path) -> str:
    """Return the first delimiter that splits most lines. Spaces count only between numbers, as labels hold them."""
    sample = [line for line in lines[: 10 * SAMPLED_ROWS] if line.strip()][:SAMPLED_ROWS]
    for delimiter in _DELIMITERS:
        rows = split_lines(sample, delimiter, path).values()
        split = [row for row in rows if len(row) > 1 and (delimiter != " " or any(map(is_numeral, row)))]
        if split and 2 * len(split) >= len(rows):
            return delimiter
    return ","


def tabbed_header(lines: list[str], rows: Rows, path: Path) -> Rows:
    """A header with tabs over rows with spaces is split at its tabs alone, as a heading may hold a space."""
    above = list(takewhile(lambda line: not any(map(is_numeral, rows[line])), rows))
    if not above or len(above) == len(rows) or "\t" not in lines[above[-1] - 1].strip():
        return {}
    header = split_line(lines[above[-1] - 1].rstrip(), "\t")
    for line, row in list(rows.items())[len(above) :]:
        if len(row) != len(header):
            raise LagrangeError(
                f"{path}, line {line}: spaces separate the cells of this row, which gives {len(row)}, "
                f"but tabs the {len(header)} of the header",
                "use one delimiter on every line",
            )
    return {above[-1]: header}


def refuse_mixed_delimiters(rows: Rows, delimiter: str, path: Path) -> None:
    """A row that is too short because spaces stand for some of its delimiters has no cell missing."""
    first_line, first = next(iter(rows.items()))
    for line, row in rows.items():
        if not delimiter or len(row) >= len(first):
            continue
        gap = " " if delimiter == "\t" else "  "
        run_together = [cell for cell in row if gap in cell and is_numeral(cell.split()[-1])]
        if run_together and len(" ".join(row).split()) >= len(first):
            name = "tabs" if delimiter == "\t" else f"'{delimiter}'"
            raise LagrangeError(
                f"{path}, line {line}: spaces separate the cells in {run_together[0]!r:.40}, "
                f"but {name} those of line {first_line}",
                "use one delimiter on every line",
            )
