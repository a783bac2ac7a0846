"""`lagrange predict`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from lagrange.app.options import Decimal, DropMissing, Encoding, Header, layout_of, names, option
from lagrange.app.overwriting import require_apart
from lagrange.app.streams import emit, say


def predict(
    saved: Annotated[Path, typer.Argument(metavar="FIT", help="A file that fit or sweep saved with -o.")],
    table: Annotated[Path, option("--data", "FILE", "A table with the columns that the fit was made from.")],
    target: Annotated[str | None, option("--target", "COLUMN", "The true values, to report the error on.")] = None,
    ids: Annotated[list[str] | None, option("--id", "A,B", "Columns to copy beside the predictions.")] = None,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Add each class's probability.")] = False,
    drop_missing: DropMissing = False,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    header: Header = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write it here.")] = None,
) -> None:
    """Print a saved fit's prediction for each row of a table, as CSV."""
    import pandas as pd

    from lagrange.app.fit_report import quality_text
    from lagrange.app.results import csv_text
    from lagrange.app.workbook import write_table
    from lagrange.data.samples import Selection
    from lagrange.learn.new_samples import read_new_samples
    from lagrange.learn.saving import load_fit
    from lagrange.learn.summary import quality

    require_apart(saved, [table], output)
    fit = load_fit(saved)
    layout = layout_of(encoding, decimal, header)
    samples = read_new_samples(table, fit, Selection(target, drop_missing=drop_missing, layout=layout, ids=names(ids)))
    for note in samples.notes:
        say(note)
    scores = fit.scores(samples.features)
    columns = [("row", samples.rows), *samples.ids.items()]
    if len(fit.targets) > 1:
        columns += zip((f"prediction[{name}]" for name in fit.targets), scores.T, strict=True)
    else:
        columns.append(("prediction", fit.predictions(scores).ravel()))
    if len(fit.classes) == 2 or fit.finds_outliers:
        columns.append(("score", (fit.pair_scores(scores) if fit.classes else scores)[:, 0]))
    if probabilities:
        columns += zip((f"probability[{name}]" for name in fit.classes), fit.probabilities(scores).T, strict=True)
    predicted = pd.concat([pd.Series(cells, name=name) for name, cells in columns], axis="columns")
    if output is not None and output.suffix.lower() == ".xlsx":
        write_table("Predictions", predicted, output)
    else:
        emit(csv_text(predicted), output)
    if target is not None:
        say(" ".join(quality_text(quality(fit, scores, samples.target), len(scores))))
