"""The error that every fault of a user's becomes, and the place that it points at."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

_WIDEST_EXCERPT = 100


@dataclass(frozen=True)
class Place:
    """A position in a model's text; lines and columns count from 1."""

    line: int
    column: int
    source: str = ""
    text: str = field(default="", repr=False)
    """This is the whole line that the position is on."""

    def __str__(self) -> str:
        return f"{self.source or 'model'}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        """Return the line, cut to a readable width, over a caret."""
        start = max(0, self.column - 1 - _WIDEST_EXCERPT * 2 // 3)
        shown = self.text[start : start + _WIDEST_EXCERPT].replace("\t", " ").rstrip()
        return f"  {shown}\n  {' ' * (self.column - 1 - start)}^"


class LagrangeError(Exception):
    """A fault in a model, in its data or in a call: the cause, how to mend it, and where it is."""

    def __init__(self, cause: str, mend: str = "", place: Place | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.mend = mend
        self.place = place

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy skips the constructor, whose arguments differ from one subclass to the next."""
        return _unconstructed, (type(self), *self.args), vars(self)

    @property
    def line(self) -> int | None:
        return self.place.line if self.place else None

    @property
    def column(self) -> int | None:
        return self.place.column if self.place else None

    def __str__(self) -> str:
        rows = [f"{self.place}: {self.cause}" if self.place else self.cause]
        if self.place and self.place.text:
            rows.append(self.place.excerpt())
        if self.mend:
            rows.append(self.mend)
        return "\n".join(rows)


class SlowSolveWarning(UserWarning):
    """A large model is about to go to the general solvers. The message says why no fast method applies."""


def _unconstructed(kind: type[LagrangeError], *args: object) -> LagrangeError:
    return kind.__new__(kind, *args)
