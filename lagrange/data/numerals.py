"""Numbers as tables spell them: with a decimal point or a decimal comma, and perhaps groups of three digits."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lagrange.errors import LagrangeError
from lagrange.option_names import option

MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?"])
CURRENCY = re.compile(r"[$€£¥]")


class StoredNumber(str):
    """A cell that a spreadsheet holds as a number, so that no decimal mark applies to it."""

    __slots__ = ()


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    digits = rf"(?:[1-9]\d{{0,2}}(?:[{grouping}' \u00a0\u202f]\d{{3}})+|\d+)"
    return re.compile(
        rf"[-+\u2212]?(?:(?:{digits}(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+\u2212]?\d+)?|inf|infinity)", re.I
    )


_AMOUNT = re.compile(rf"(-?){CURRENCY.pattern}\s?(.+)|(.*\d)\s?{CURRENCY.pattern}")
_PLAIN_DECIMALS = re.compile(r"[-+.;0-9eE]*")
_SPELLINGS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = {
    mark: str.maketrans({mark: ".", "\u2212": "-", **dict.fromkeys(f"{grouping}' \u00a0\u202f")})
    for mark, grouping in (".,", ",.")
}


def is_numeral(cell: str) -> bool:
    return any(spelling.fullmatch(cell) for spelling in _SPELLINGS.values())


def without_format(cell: str) -> str:
    """Return a cell without its one currency sign or final percent sign."""
    if cell.endswith("%"):
        return cell[:-1].rstrip()
    return "".join(match.groups("")) if (match := _AMOUNT.fullmatch(cell)) else cell


def is_amount(cell: str) -> bool:
    """Tell whether a cell holds a number, perhaps with a currency or percent sign."""
    return is_numeral(without_format(cell))


def to_number(cell: str, mark: str) -> float:
    """Return the cell's number, or NaN if it is no number with this decimal mark."""
    if isinstance(cell, StoredNumber):
        return float(cell)
    return float(cell.translate(_PLAIN[mark])) if _SPELLINGS[mark].fullmatch(cell) else math.nan


def to_numbers(cells: list[str], mark: str) -> Any:
    """Return `to_number` of each cell, in one step if all are plain decimals."""
    if mark == "." and _PLAIN_DECIMALS.fullmatch(";".join(cells)):
        with suppress(ValueError):
            return np.array(cells, object).astype(float)
    return np.array([to_number(cell, mark) for cell in cells], float)


def decimal_mark(cells: pd.DataFrame, delimiter: str, path: Path) -> str:
    """Return the mark of the first number that can be read only one way; 1,234 alone can be read in two."""
    doubtful = None
    for line, row in zip(cells.index, cells.to_numpy(), strict=True):
        for cell in row:
            if isinstance(cell, StoredNumber) or ("," not in cell and "." not in cell):
                continue
            marks = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell)]
            if len(marks) == 1:
                return marks[0]
            if marks and doubtful is None and ("," in cell or delimiter == ";"):
                doubtful = line, cell
    if doubtful is None:
        return "."
    line, cell = doubtful
    raise LagrangeError(
        f"{path}, line {line}: {cell} may mean {to_number(cell, '.'):g} or {to_number(cell, ','):g}",
        f"name the decimal mark:  {option('decimal', '.')}  or  {option('decimal', ',')}",
    )
