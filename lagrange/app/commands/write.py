"""`lagrange write`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from lagrange.app.options import DataOptions, Maximize, ModelName, takes_data
from lagrange.app.overwriting import require_apart
from lagrange.model import load


@takes_data
def write(
    source: ModelName,
    data: DataOptions,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="It ends in .mps or .lp.")],
    maximize: Maximize = False,
) -> None:
    """Write a linear model with its data as an MPS or LP file, for other solvers."""
    from lagrange.app.lp_file import write_program

    require_apart(source, data.files, output)
    model = load(source, maximize=maximize)
    instance = data.instance(model)
    write_program(model.specialize(instance).problem, instance, output)
