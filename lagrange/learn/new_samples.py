"""Reading the samples that a saved fit is to predict."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from lagrange.data.labels import listed
from lagrange.data.samples import Samples, Selection, classes_of, is_libsvm, read_samples
from lagrange.data.tables import Layout, counts_rows, read_table
from lagrange.errors import LagrangeError
from lagrange.learn.fit import Fit


def read_new_samples(path: Path, fit: Fit, target: str | None, drop_missing: bool, layout: Layout) -> Samples:
    """Columns are matched by name; those of a fit to a table with no header, by number."""
    columns = fit.basis.columns
    notes = [] if is_libsvm(path, layout) else list(_check_headings(path, columns, layout))
    samples = read_samples(path, Selection(target, columns, drop_missing=drop_missing, layout=layout))
    if len(samples.columns) != len(columns):
        raise LagrangeError(f"two of the fit's columns match the same column of {path}", f"it needs {listed(columns)}")
    if target is not None and fit.classes and (strange := sorted({*classes_of(samples.target)} - {*fit.classes})):
        notes.append(f"{path.name}: the fit knows no class {listed(strange)}, so those rows count as wrong.")
    if target is not None and not fit.classes and samples.target.dtype == object:
        raise LagrangeError(f"the column {target} holds text, but the fit predicts numbers", "choose another --target")
    return replace(samples, notes=(*samples.notes, *notes, *_unseen_levels(path, samples)))


def _check_headings(path: Path, columns: tuple[str, ...], layout: Layout) -> Iterator[str]:
    if not all(name.partition("=")[0].isdecimal() for name in columns):
        table = read_table(path, layout, columns, numbered=True)
        if not table.has_header:
            raise LagrangeError(f"{path} has no header, and columns are matched by name", f"add one: {listed(columns)}")
        return
    table = read_table(path, layout, numbered=True)
    first, cells = table.cells.columns[0], table.cells.iloc[:, 0].tolist()
    if "1" in columns and first != "1" and "1" in table.cells.columns:
        return
    if "1" in columns and (not first or (len(cells) > 2 and counts_rows(cells))):
        raise LagrangeError(
            f"the first column of {path} counts or names the rows, but the fit takes its columns by number, from 1",
            "delete that column, or fit on a table with a header",
        )
    if table.has_header and not set(columns) <= set(table.cells.columns):
        yield f"{path.name}: the fit's table had no header, so columns are taken by their place, not by their names."


def _unseen_levels(path: Path, samples: Samples) -> Iterator[str]:
    groups = defaultdict(list)
    for position, name in enumerate(samples.columns):
        if "=" in name:
            groups[name.partition("=")[0]].append(position)
    for column, positions in groups.items():
        if len(positions) > 1 and len(unseen := np.flatnonzero(~samples.features[:, positions].any(axis=1))):
            rows = listed(str(samples.rows[own]) for own in unseen)
            yield f"{path.name}: {column} has a value that the fit never saw in row {rows}; its 0/1 columns are all 0."
