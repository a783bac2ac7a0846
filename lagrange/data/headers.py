"""Which rows at the top of a table are titles, and which one is its header."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable

from lagrange.data.comments import uncommented
from lagrange.data.delimited import SAMPLED_ROWS, Rows, split_line
from lagrange.data.numerals import MISSING, is_numeral

_CAPTION = re.compile(r"(Sum|Average|Count|Min|Max|Product) of .+")
"""Excel writes this over a pivot table, on a row above the header."""


def title_lines(rows: Rows) -> list[int]:
    """Return the lines of text above the header, or above the data if there is none."""
    lines, width = list(rows), usual_width(rows.values())
    has_numbers = any(map(is_numeral, rows[lines[-1]]))
    for count, (line, following) in enumerate(zip(lines, lines[1:], strict=False)):
        row = rows[line]
        alone = width > 1 and not any(row[1:]) and not (len(row) == width - 1 and is_numeral(rows[following][0]))
        above_header = has_numbers and not any(is_numeral(cell) or cell in MISSING for cell in rows[following][1:])
        spans_columns = width > 2 and not row[0] and sum(map(bool, row)) == 1 and above_header
        if spans_columns or (_CAPTION.fullmatch(row[0]) and not row[-1]):
            continue
        if is_numeral(row[0]) or not (alone or len(row) < width - 1 or (len(row) < width and above_header)):
            return lines[:count]
    return lines[:-1]


def starts_with_header(rows: list[list[str]], headings: Collection[str]) -> bool:
    first, body = rows[0], rows[1:SAMPLED_ROWS]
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


def commented_header(
    comment: str, rows: Rows, delimiter: str, has_header: bool | None, headings: Collection[str]
) -> list[str] | None:
    """The last comment above a table is its header, if it has a word for each column and no other header follows."""
    body, text = list(rows.values()), uncommented(comment)
    width, words = usual_width(body), {heading.casefold() for heading in headings}
    # The header of numpy.savetxt is free text, which need not have the delimiter of the rows.
    spellings = [re.split(r"[\s,;]+", text.strip()), split_line(text, delimiter)]
    if (len(body) > 1 and counts_rows([row[0] for row in body])) or not is_numeral(body[0][0]):
        spellings.append(split_line(comment, delimiter))  # The sign itself may head the first column.
    header = next((cells for cells in spellings if len(cells) == width), None)
    if header is None or has_header is False or any(cell.casefold() in words for cell in _words(body[0])):
        return None
    if any(cell.casefold() in words for cell in _words(header)):
        return header
    follows = any(map(is_numeral, body[-1])) and starts_with_header(body, headings)
    return header if not follows and (has_header or _words(header)) else None


def _words(row: list[str]) -> list[str]:
    return [cell for cell in row if not is_numeral(cell)]


def usual_width(rows: Iterable[list[str]]) -> int:
    return max(Counter(map(len, rows)).items(), key=lambda item: item[::-1])[0]
