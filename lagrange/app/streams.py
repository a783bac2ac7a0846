"""Results go to standard output or a file; progress and warnings go to standard error."""

from __future__ import annotations

import os
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from lagrange.errors import SlowSolveWarning
from lagrange.files import reporting_full_disk, write_text

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_QUIET_SECONDS = 3.0


def printable(text: str) -> str:
    """Replace the control characters that a terminal would obey."""
    return _CONTROLS.sub("\ufffd", text)


def say(message: str) -> None:
    with suppress(OSError):  # A message that cannot be shown must not cost the result.
        try:
            print(printable(message), file=sys.stderr)
        finally:
            _flush(sys.stderr)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show the warning of a slow solve as a sentence, without Python's file and line."""
    with warnings.catch_warnings():
        usual = warnings.showwarning

        def show(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> None:
            if category is not SlowSolveWarning:
                usual(message, category, *rest, **named)
            else:
                say(str(message))

        warnings.showwarning = show
        yield


@contextmanager
def flushed_output() -> Iterator[None]:
    """Flush standard output as the block ends, while a failure can still be reported."""
    with reporting_full_disk():
        try:
            yield
        finally:
            with suppress(BrokenPipeError):  # A reader such as head has seen all that it wants.
                _flush(sys.stdout)


def _flush(stream: TextIO | None) -> None:
    """After a failure the stream leads nowhere, or Python would try again at its exit and print a traceback."""
    if stream is None:
        return
    try:
        stream.flush()
    except OSError:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        raise


def emit(text: str, path: Path | None = None) -> None:
    ended = text.rstrip("\n") + "\n"
    if path is None:
        sys.stdout.write(printable(ended))
    else:
        write_text(path, ended)


@contextmanager
def progress(first: str) -> Iterator[Callable[[str], None]]:
    """Yield a function that names the stage: beside a spinner on a terminal, and otherwise once the work is long."""
    start = time.monotonic()

    def log(stage: str) -> None:
        if (elapsed := time.monotonic() - start) > _QUIET_SECONDS:
            say(f"[{elapsed:.0f} s] {stage}")

    try:
        if not sys.stderr.isatty():
            yield log
            return
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as spinner:
            task = spinner.add_task(first, total=None)
            yield lambda stage: spinner.update(task, description=printable(stage))
    except KeyboardInterrupt:
        say("interrupted")
        raise
