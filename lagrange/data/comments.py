"""Lines that start with `#` above and below a table, as `numpy.savetxt` writes its header and footer."""

from __future__ import annotations

import re
from itertools import takewhile

_ABOVE = re.compile(r"#+( |$|(?!N/A)[^\W\d](?!.*[\s,;|][-+.]?\d))")
"""This leaves out cells such as `#1`, `#N/A` and `#red,5`, and a lone `#` that heads a column of row numbers."""
_BELOW = re.compile(r"#+( |$)")


def comment_lines(lines: list[str]) -> tuple[list[int], list[int]]:
    """Return the numbers of the comment lines above the table, and of those below it."""
    if not any("#" in line for line in lines):
        return [], []
    filled = {number: line.strip(" ") for number, line in enumerate(lines, 1) if line.strip()}
    above = list(takewhile(lambda number: _ABOVE.match(filled[number]), filled))
    below = list(takewhile(lambda number: _BELOW.match(filled[number]), reversed(filled)))
    body = list(filled)[len(above) : len(filled) - len(below)]
    if not body or any(_ABOVE.match(filled[number]) for number in body):
        return [], []  # Then the sign is part of the rows' labels.
    return above, [] if any(filled[number].startswith("#") for number in body) else below[::-1]


def uncommented(text: str) -> str:
    return text.lstrip("# ")
