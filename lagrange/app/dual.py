"""`lagrange dual`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from lagrange.app.options import DataOptions, ModelName, takes_data
from lagrange.app.streams import emit, say
from lagrange.data.formats import format_of
from lagrange.model import load


@takes_data
def dual(
    source: ModelName,
    data: DataOptions,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write it here; as numbers, if FILE ends in .mps or .lp."),
    ] = None,
) -> None:
    """Print the Lagrange dual, as a model that runs on the same data. It needs no data."""
    model = load(source)
    derived = model.dual()
    if output is not None and format_of(output):
        from lagrange.app.lp_file import write_program

        write_program(derived.problem, data.instance(derived), output)
        return
    if data != DataOptions():
        say("The dual holds for all data, so the data options are used only with  -o FILE.mps  or  -o FILE.lp")
    emit(str(derived), output)
    if output is not None and model.data:
        say(f"The numbers stay in {source}; to solve:  lagrange solve {output} --data {source}")
