"""`lagrange solve`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

from lagrange.app.options import DataOptions, ModelName, Solver, TimeLimit, Tolerance, takes_data
from lagrange.app.streams import emit, progress, say
from lagrange.model import TIME_LIMIT, TOLERANCE, load


@takes_data
def solve(
    source: ModelName,
    data: DataOptions,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole report as JSON.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Print long arrays in full.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write the results here, as CSV.")] = None,
    page: Annotated[
        Path | None, typer.Option("--report", metavar="FILE", help="Also write a web page, with the derivation.")
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Prove an LP's or QP's optimum in fractions.")] = False,
    solver: Solver = "auto",
    tol: Tolerance = TOLERANCE,
    time_limit: TimeLimit = TIME_LIMIT,
) -> None:
    """Solve the model and its dual, and report the gap between them."""
    model = load(source)
    with progress("reading the data") as stage:
        instance = data.instance(model)
        report = model.solve(instance, solver=solver, tol=tol, time_limit=time_limit, exact=exact, progress=stage)
    if as_json:
        for note in report.notes:
            say(note)
        emit(json.dumps(report.to_dict(), allow_nan=False))
    else:
        from lagrange.app.terminal import print_report

        print_report(report, model, instance, everything=everything)
    if out is not None:
        from lagrange.app.results import write_results

        write_results(report, out)
    if page is not None:
        from lagrange.app.page.writing import write_page

        write_page(model, instance, report, page)
    raise typer.Exit(int(report.duality == "unknown"))
