"""Breaking a long statement at places where the parser reads on."""

from __future__ import annotations

import re
from bisect import bisect_right

WIDTH = 100
_SHORTEST_LINE = 30
_MARKS = re.compile(r'"[^"]*"|[(\[{]|[)\]}]|, | (?:[-+−]|[<>=]=|<<|>>|[=≤≥⪯⪰]|for|dual|if) ')


def wrap(text: str, indent: int, *, trailing_minus: bool = False, width: int = WIDTH) -> str:
    """Lines after the first are indented. A constraint needs `trailing_minus`: its lines cannot start with a minus."""
    if len(text) <= width:
        return text
    breaks, depth = [], 0
    for mark in _MARKS.finditer(text):
        found = mark.group()
        if found in "([{)]}":
            depth += 1 if found in "([{" else -1
        elif found[0] != '"':
            after = found == ", " or (found == " - " and trailing_minus and depth == 0)
            breaks.append((mark.end() - 1 if after else mark.start(), 2 * depth + (found.strip() in "+-−,")))
    positions = [position for position, _ in breaks]
    lines, start, room = [], 0, width
    while len(text) - start > room:
        first = bisect_right(positions, start + _SHORTEST_LINE)
        choices = breaks[first : max(bisect_right(positions, start + room), first + 1)]
        if not choices:
            break
        end, _ = min(reversed(choices), key=lambda choice: choice[1])
        lines.append(text[start:end].rstrip())
        start, room = end + 1, width - indent
    return ("\n" + " " * indent).join([*lines, text[start:]])
