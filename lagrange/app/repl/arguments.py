"""Reading what follows a command's name."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable

import typer

from lagrange.errors import LagrangeError

_ASSIGNMENT = re.compile(r'"[^"]*"|[(\[{]|[)\]}]|(?<![^\s,;])([^\W\d]\w*(?:\[[^\[\]=]*\])?)\s*=(?!=)')
_QUOTED_OR_ESCAPED = re.compile(r"""("[^"]*"|'[^']*')|\\([ '"()\[\]&,;!#])""")
"""A Unix terminal escapes these characters in the path of a file that is dropped on it."""


def with_options(command: Callable[..., None], text: str) -> None:
    """Call a function whose parameters are declared as those of a subcommand are."""
    app = typer.Typer(add_completion=False)
    app.command(add_help_option=False)(command)
    parser = typer.main.get_command(app)
    try:
        context = parser.make_context(command.__name__, [os.path.expanduser(word) for word in words(text)])
    except typer.TyperException as error:
        raise LagrangeError(error.format_message(), f"see  help {command.__name__}") from None
    parser.invoke(context)


def words(text: str) -> list[str]:
    """Split as a shell does, but keep the backslashes of a Windows path."""
    if os.sep == "/":
        text = _QUOTED_OR_ESCAPED.sub(lambda match: match[1] or shlex.quote(match[2]), text)
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        return list(lexer)
    except ValueError:
        raise LagrangeError("a quotation mark is never closed", 'put a name with spaces or a \' in "..."') from None


def path_in(text: str, usage: str) -> str:
    """Read the whole text as one path, so that spaces need no quotes."""
    if not text:
        raise LagrangeError("a file's name is needed here", f"write  {usage}")
    return os.path.expanduser(" ".join(words(text)))


def assignments(text: str, example: str) -> dict[str, str]:
    """Return the text of each value in `a=1 b = [1, 2]`, by name."""
    depth, marks = 0, []
    for match in _ASSIGNMENT.finditer(text):
        depth += (match[0] in "([{") - (match[0] in ")]}")
        if match[1] and not depth:
            marks.append(match)
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    found = {mark[1]: text[mark.end() : end].strip(" \t\n,;") for mark, end in zip(marks, ends, strict=False)}
    if not marks or marks[0].start() or not all(found.values()):
        raise LagrangeError("each value needs a name and an =", f"write  {example}")
    return found
