"""`lagrange fit`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

from lagrange.app.fit_options import FitOptions
from lagrange.app.options import DataOptions, ModelName, option, takes_data
from lagrange.app.overwriting import require_apart
from lagrange.app.streams import emit, progress, say
from lagrange.model import load, with_formulas


@takes_data
def fit(
    source: ModelName,
    data: DataOptions,
    options: FitOptions,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save the fit here.")] = None,
    plot: Annotated[Path | None, option("--plot", "FILE", "Draw the fit, as PNG, SVG or PDF.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Fit a model to a table, and certify the fit by its duality gap."""
    from lagrange.app.fit_report import fit_report
    from lagrange.learn.learner import learner_for
    from lagrange.learn.saving import save_fit
    from lagrange.learn.summary import summary
    from lagrange.learn.training import NoFit, train
    from lagrange.plots import boundary, canvas

    require_apart(source, data.files, output, plot)
    model = load(source)
    sources = data.sources(model, fill=False, sample_weight=options.sample_weight)
    model, sources.values = with_formulas(model, sources.values)
    recipe, table = options.prepared(model, sources)
    if plot is not None:
        canvas.require_matplotlib()
        canvas.require_format(plot)
        boundary.require_plane(table, learner_for(model.document).roles)
    try:
        with progress("fitting") as stage:
            trained = train(recipe, table, progress=stage)
    except NoFit as failure:
        say(str(failure))
        raise typer.Exit(1) from None
    facts = summary(trained, table)
    emit(json.dumps(facts, allow_nan=False) if as_json else fit_report(facts, model.title))
    if output is not None:
        save_fit(trained.fit, output)
    if plot is not None:
        canvas.save([boundary.fit_picture(trained, table)], plot)
    raise typer.Exit(int(trained.verdict == "unknown"))
