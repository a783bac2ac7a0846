"""Cutting input into entries, and telling a command from a statement."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from lagrange.errors import LagrangeError
from lagrange.syntax.parser import is_unfinished
from lagrange.syntax.tokens import Source, Unfinished

_FIRST_WORD = re.compile(r"\s*(:?)(\w+)(.*)", re.S)
_COMMENT = re.compile(r'("[^"\n]*")|(?<!\S)#.*')
_RELATION = re.compile(r"[<>=≤≥⩽⩾⪯⪰≼≽]")
_SET_DECLARATION = re.compile(r'\w+\s*(([,;"⊆]|\s(within|subset|in)\b).*)?', re.S)
"""The command `set` has an = or a bracket after its first name, and the statement has not."""


def as_command(text: str, commands: Collection[str], names: Collection[str]) -> tuple[str, str] | None:
    """Return the command's name and the rest of the text, or None for a statement.

    In a statement a name is followed by an operator, never by a word or by nothing, so few lines could be both.
    Those go to the model if it has the name. A colon in front marks a command.
    """
    match = _FIRST_WORD.fullmatch(_COMMENT.sub(r"\1", text))
    if match is None:
        return None
    colon, word, rest = match[1], match[2], match[3].strip()
    if colon:
        return word, rest
    if word not in commands or rest.startswith(":") or _RELATION.match(rest):
        return None
    if word == "set" and _SET_DECLARATION.fullmatch(rest) and re.split(r"\W", rest)[0] not in names:
        return None
    if word in names and re.match(r"(?!--\w)\W", rest) and (_RELATION.search(rest) or is_unfinished(text)):
        return None
    return word, rest


def is_open(text: str, is_command: bool) -> bool:
    """Tell whether the entry needs another line."""
    if is_command:
        bare = _COMMENT.sub("", text)
        return sum(map(bare.count, "([{")) > sum(map(bare.count, ")]}"))
    return is_unfinished(text)


def entries(lines: Iterable[str], is_command: Callable[[str], bool]) -> Iterator[tuple[int, str]]:
    """Yield each command or statement with the number of lines before it. Statements go on as they do in a file."""
    pending, start = "", 0
    for number, line in enumerate(line.rstrip("\r\n") for line in lines):
        if pending and not _continues(pending, line, is_command):
            yield start, pending
            pending = ""
        pending, start = (f"{pending}\n{line}", start) if pending else (line, number)
        if not pending.strip():
            pending = ""
        elif is_command(pending) and not is_open(pending, is_command=True):
            yield start, pending
            pending = ""
    if pending:
        yield start, pending


def _continues(pending: str, line: str, is_command: Callable[[str], bool]) -> bool:
    if is_command(pending):
        return not is_command(line)
    if not _COMMENT.sub("", line).strip():
        return True
    names_a_multiplier = re.match(r"\s*dual\s+\w", line) and _RELATION.search(pending)
    if is_command(line) and not names_a_multiplier and not (line[0].isspace() and is_unfinished(pending)):
        return False
    if is_unfinished(pending):
        return not re.match(r"\s*(model|dim|param|var|let|output|m(in|ax)imi[sz]e)\b", line)
    before, after = _statements_in(pending), _statements_in(f"{pending}\n{line}")
    # A line that is sound alone and faulty after the others is the file's ambiguous minus, and is refused with them.
    return before > 0 and (after == before or (after < 0 <= _statements_in(line)))


def _statements_in(text: str) -> int:
    """Count the statements, or return -1 if the text cannot be cut into statements."""
    count = 0
    try:
        for _ in Source(text).sentences():
            count += 1
    except LagrangeError as error:
        return count + 1 if isinstance(error, Unfinished) else -1
    return count
