"""The check that a command's output replaces none of its inputs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from lagrange.data.paths import data_files, split_sheet, split_source
from lagrange.errors import LagrangeError
from lagrange.models import built_ins


def require_apart(model: str | Path, data: Iterable[str | Path] | None, *outputs: Path | None) -> None:
    """Refuse an output that is an input. `model` may be a saved fit, and `data` is as `--data` takes it."""
    for output in filter(None, outputs):
        # Writing resolves the path in this way, so missing/../table.csv is table.csv.
        target = os.path.realpath(output)
        if not os.path.isfile(target):
            continue
        for role, path in _inputs(model, data or ()):
            if os.path.isfile(path) and os.path.samefile(target, path):
                raise LagrangeError(f"{output} is {role}, which would be lost", "give the output another name")


def _inputs(model: str | Path, data: Iterable[str | Path]) -> Iterator[tuple[str, str | Path]]:
    yield "the model itself", model if os.path.isfile(model) else built_ins().get(str(model), model)
    for source in data:
        path = source if isinstance(source, Path) else split_source(source)[1]
        for file in data_files(path) if os.path.isdir(path) else [split_sheet(path)[0]]:
            yield f"the input {file}", file
