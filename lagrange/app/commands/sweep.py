"""`lagrange sweep`."""

from __future__ import annotations

import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lagrange.app.fit_options import FitOptions
from lagrange.app.options import DataOptions, ModelName, option, takes_data
from lagrange.app.overwriting import require_apart
from lagrange.app.streams import emit, progress, say
from lagrange.errors import LagrangeError
from lagrange.files import write_text
from lagrange.model import Model, load, with_formulas

if TYPE_CHECKING:
    from lagrange.learn.grid import Point
    from lagrange.learn.sweep import SweepRow, SweepSpec

_MOST_MULTIPLIERS = 6
_TABLE_SHARE = 10
"""Rewriting a long table takes at most one part in this many of the time."""


@takes_data
def sweep(
    source: ModelName,
    over: Annotated[
        list[str], option("--over", "NAME=LO..HI", "Or NAME=A,B,C; NAME may be an entry. May repeat, for a grid.")
    ],
    data: DataOptions,
    options: FitOptions,
    count: Annotated[int, typer.Option("--points", metavar="N", help="In each range.")] = 13,
    cv: Annotated[int | None, option("--cv", "K", "Validate on K folds.")] = None,
    holdout: Annotated[float | None, option("--holdout", "SHARE", "Validate on this share of the rows.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="Shuffles the rows into folds.")] = 0,
    out: Annotated[Path | None, option("--out", "DIR", "Keep each point here, to resume from, and table.csv.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save the best fit.")] = None,
    plot: Annotated[Path | None, option("--plot", "FILE", "Draw the curves, as PNG, SVG or PDF.")] = None,
    jobs: Annotated[int, typer.Option(metavar="N", help="Processes to use; -1 is one for each core.")] = 1,
    scheduler: Annotated[str | None, option("--scheduler", "ADDRESS", "Run on this Dask cluster.")] = None,
) -> None:
    """Solve along a parameter. For a learner, validate each value and refit at the best."""
    from lagrange.learn.grid import grid
    from lagrange.learn.sweep import best, binding_notes
    from lagrange.plots import canvas, paths

    require_apart(source, data.files, output, plot, None if out is None else out / "table.csv")
    model = load(source)
    points = grid(over, count, model.problem.symbols)
    if jobs == 0 or (jobs != 1 and scheduler is not None):
        raise LagrangeError(f"--jobs {jobs} cannot be used here", "give 1 or more, or else --scheduler alone")
    if output is not None and cv is None and holdout is None:
        raise LagrangeError("-o saves the best fit, and only validation tells which that is", "add  --cv 5")
    if plot is not None:
        canvas.require_matplotlib()
        canvas.require_format(plot)
        if any(isinstance(value, str) for value in points[0].values()):
            raise LagrangeError("--plot draws along numbers, and these are labels", "keep the table, with  --out DIR")
        if len(points[0]) > 1:
            raise LagrangeError("--plot draws along one parameter", "give one --over, and fix the others")
    job = _job(model, data, options, cv, holdout, seed)
    for point in points:
        job.at(point)  # A wrong name or value is refused before any work.
    for note in binding_notes(job, points[0]) if job.data is None else ():
        say(note)
    rows = _run(job, points, out, jobs, scheduler)
    chosen = best(rows)
    emit(_listing(rows, chosen, learns=job.data is not None))
    if job.folds:
        _refit(job, chosen, points, model, output)
    if plot is not None and (pictures := paths.sweep_pictures(rows)):
        canvas.save(pictures, plot)
    raise typer.Exit(int(any(row.verdict == "unknown" for row in rows)))


def _job(
    model: Model, data: DataOptions, options: FitOptions, cv: int | None, holdout: float | None, seed: int
) -> SweepSpec:
    from lagrange.data.roles import prediction_of
    from lagrange.learn.grid import folds
    from lagrange.learn.learner import learner_for
    from lagrange.learn.sweep import SweepSpec
    from lagrange.learn.training import Recipe

    must_learn = cv is not None or holdout is not None or options.shapes_features
    predicts = prediction_of(model.problem) is not None
    sources = data.sources(model, fill=not (must_learn or predicts), sample_weight=options.sample_weight)
    model, sources.values = with_formulas(model, sources.values)
    if not must_learn and not (predicts and sources.samples is not None):
        for note in sources.notes:
            say(note)
        return SweepSpec(Recipe(model.stated, {**model.data, **sources.values}, limits=options.limits()))
    recipe, table = options.prepared(model, sources)
    return SweepSpec(
        recipe, table, folds(table.target, learner_for(model.document).roles.classifies, cv, holdout, seed)
    )


def _run(job: SweepSpec, points: list[Point], folder: Path | None, jobs: int, scheduler: str | None) -> list[SweepRow]:
    from lagrange.app.results import csv_text
    from lagrange.learn.checkpoints import Checkpoints, table
    from lagrange.learn.sweep import format_point
    from lagrange.learn.workers import finishing

    journal = None if folder is None else Checkpoints(folder, job)
    rows = [journal.finished(point) if journal else None for point in points]
    left = [point for point, row in zip(points, rows, strict=True) if row is None]
    if len(left) < len(points):
        say(f"{len(points) - len(left)} of {len(points)} points are already in {folder}.")

    def tabulate() -> list[SweepRow]:
        finished = [row for row in rows if row is not None]
        if folder is not None and finished:
            write_text(folder / "table.csv", csv_text(table(finished)))
        return finished

    due = 0.0
    try:
        with progress(f"sweeping {len(left)} points") as stage, closing(finishing(job, left, jobs, scheduler)) as found:
            for done, row in enumerate(found, len(points) - len(left) + 1):
                rows[points.index(row.point)] = row
                if journal:
                    journal.record(row)
                if (start := time.monotonic()) >= due:
                    tabulate()
                    due = start + _TABLE_SHARE * (time.monotonic() - start)
                stage(f"{done} of {len(points)} points are done; the latest is {format_point(row.point)}")
    finally:
        finished = tabulate()
    return finished


def _listing(rows: list[SweepRow], chosen: SweepRow | None, learns: bool) -> str:
    from lagrange.app.fit_report import aligned, figure

    columns = list(dict.fromkeys(name for row in rows for name in row.figures))
    multipliers = list(dict.fromkeys(name for row in rows for name in row.multipliers))
    if learns and len(multipliers) > _MOST_MULTIPLIERS:
        multipliers = []  # Those of the first few samples would say nothing.
    shown = multipliers[:_MOST_MULTIPLIERS]
    lines = [[*rows[0].point, "verdict", *columns, *shown, ""]]
    for row in rows:
        figures = (figure(row.figures.get(name), 2 if name == "gap" else 6) for name in columns)
        values = (figure(None if (value := row.multipliers.get(name)) is None else round(value, 7)) for name in shown)
        place = (value if isinstance(value, str) else figure(value) for value in row.point.values())
        lines.append([*place, row.verdict, *figures, *values, "best" if row is chosen else ""])
    rest = f"\n\n--out DIR writes all {len(multipliers)} multipliers, and the variables, to DIR/table.csv."
    return aligned(lines, "") + (rest if len(multipliers) > len(shown) else "")


def _refit(job: SweepSpec, chosen: SweepRow | None, points: list[Point], model: Model, output: Path | None) -> None:
    from lagrange.app.fit_report import fit_report
    from lagrange.learn.saving import save_fit
    from lagrange.learn.summary import summary
    from lagrange.learn.sweep import format_point
    from lagrange.learn.training import train

    if chosen is None or job.data is None:
        say("No point gave a fit, so none is best.")
        raise typer.Exit(1)
    with progress("refitting") as stage:
        trained = train(job.at(chosen.point), job.data, progress=stage)
    heading = f"The validation error is least at {format_point(chosen.point)}. Refitted there on all the rows:"
    emit(f"\n{heading}\n\n{fit_report(summary(trained, job.data), model.title)}")
    for name, value in chosen.point.items():
        values = {point[name] for point in points}
        if len(values) > 2 and not isinstance(value, str) and value in (min(values), max(values)):
            emit(f"\nThe best {name} is at an end of its range, so a better one may lie beyond.")
    if output is not None:
        save_fit(trained.fit, output)
