"""`lagrange solve`."""

from __future__ import annotations

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lagrange.app.options import (
    DataOptions,
    Maximize,
    ModelName,
    Relax,
    RequestOptions,
    Solver,
    TimeLimit,
    Tolerance,
    names,
    takes_data,
)
from lagrange.app.overwriting import require_apart
from lagrange.app.streams import emit, progress, say
from lagrange.errors import LagrangeError
from lagrange.model import Model, load
from lagrange.solve.options import TIME_LIMIT, TOLERANCE

if TYPE_CHECKING:
    from lagrange.data.instance import Instance
    from lagrange.solve.report.record import Report


def _residuals(model: Model, report: Report, instance: Instance) -> dict[str, float] | None:
    try:
        return model.kkt().residuals(report, instance)
    except LagrangeError as error:
        say(str(error))
        return None


def _finite(residuals: dict[str, float] | None) -> dict[str, float | None] | None:
    if residuals is None:
        return None
    return {group: size if math.isfinite(size) else None for group, size in residuals.items()}


def _listed(residuals: dict[str, float] | None) -> str:
    if residuals is None:
        return ""
    return "\n\nResiduals\n---------\n" + "".join(f"\n    {group:<25}{size:.2g}" for group, size in residuals.items())


@takes_data
def solve(
    source: ModelName,
    data: DataOptions,
    requests: RequestOptions,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole report as JSON.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Print long arrays in full.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Also write the results: a folder of CSV, or an .xlsx file.")
    ] = None,
    page: Annotated[
        Path | None, typer.Option("--report", metavar="FILE", help="Also write a web page, with the derivation.")
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Prove an LP's or QP's optimum in fractions.")] = False,
    kkt: Annotated[bool, typer.Option("--kkt", help="Also print the KKT conditions and their residuals.")] = False,
    relax: Relax = None,
    solver: Solver = "auto",
    tol: Tolerance = TOLERANCE,
    time_limit: TimeLimit = TIME_LIMIT,
    maximize: Maximize = False,
) -> None:
    """Solve the model and its dual, and report the gap between them."""
    as_workbook = out is not None and out.suffix.lower() == ".xlsx" and not out.is_dir()
    require_apart(source, data.files, page, out if as_workbook else None)
    model = load(source, maximize=maximize)
    with progress("reading the data") as stage:
        instance = data.instance(model)
        model = model.specialize(instance)
        report = model.solve(
            instance,
            relax=names(relax) if relax else None,
            solver=solver,
            tol=tol,
            time_limit=time_limit,
            exact=exact,
            progress=stage,
            **asdict(requests),
        )
    residuals = _residuals(model, report, instance) if kkt else None
    if as_json:
        for note in report.notes:
            say(note)
        emit(json.dumps(report.to_dict() | ({"kkt": _finite(residuals)} if kkt else {}), allow_nan=False))
    else:
        from lagrange.app.terminal import print_report

        print_report(report, model, instance, everything=everything)
        if kkt:
            emit(f"\n{model.kkt()}" + _listed(residuals))
    if out is not None and as_workbook:
        from lagrange.app.workbook import write_workbook

        write_workbook(report, out)
    elif out is not None:
        from lagrange.app.results import write_results

        write_results(report, out, source, data.files)
    if page is not None:
        from lagrange.app.page.writing import write_page

        write_page(model, instance, report, page)
    raise typer.Exit(int(report.duality == "unknown"))
