"""The samples that a saved fit is to predict."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from lagrange.data.headers import counts_rows
from lagrange.data.label_matching import listed
from lagrange.data.samples import Samples, Selection, classes_of, is_libsvm, read_samples
from lagrange.data.table_files import read_table
from lagrange.data.tables import Layout
from lagrange.errors import LagrangeError
from lagrange.learn.fit import Fit
from lagrange.option_names import option


def read_new_samples(path: Path, fit: Fit, selection: Selection) -> Samples:
    """Read the fit's columns by name, or by number if the table that it was fitted to had no header."""
    columns, notes, target, layout = fit.basis.columns, list[str](), selection.target, selection.layout
    if target is not None and fit.finds_outliers:
        raise LagrangeError("the fit's model has no target", f"leave out {option('target')}")
    if not is_libsvm(path, layout):
        columns = _by_name(path, columns, layout) if fit.headed else _by_place(path, columns, layout, notes)
    samples = read_samples(path, replace(selection, features=columns))
    if len(samples.columns) != len(columns):
        raise LagrangeError(f"two of the fit's columns match the same column of {path}", f"it needs {listed(columns)}")
    if (given := len(samples.targets)) > 1 and given != len(fit.targets):
        wanted = f"its columns: {listed(fit.targets)}" if fit.targets else "one column"
        raise LagrangeError(
            f"the target has {given} columns, and the prediction {len(fit.targets) or 1}", f"name {wanted}"
        )
    if target is not None and fit.classes and (strange := sorted({*classes_of(samples.target)} - {*fit.classes})):
        notes.append(f"{path.name}: the fit knows no class {listed(strange)}, so those rows count as wrong.")
    if target is not None and not fit.classes and samples.target.dtype == object:
        raise LagrangeError(
            f"the column {target} holds text, but the fit predicts numbers", f"choose another {option('target')}"
        )
    if given > 1 and {*samples.targets} == {*fit.targets}:
        samples = replace(samples, target=samples.target[:, [samples.targets.index(name) for name in fit.targets]])
    elif target is not None and given <= 1 < len(fit.targets) and fit.has_several_targets:
        raise LagrangeError("the fit has several targets", f"name them all:  {option('target', ','.join(fit.targets))}")
    return replace(samples, notes=(*samples.notes, *notes, *_unseen_levels(path, samples)))


def _by_name(path: Path, columns: tuple[str, ...], layout: Layout) -> tuple[str, ...]:
    table = read_table(path, layout, columns, numbered=True)
    if not table.has_header:
        raise LagrangeError(f"{path} has no header, and columns are matched by name", f"add one: {listed(columns)}")
    for heading in (name.partition("=")[0] for name in columns):
        if heading.isdecimal() and heading not in table.cells.columns:  # It must not be taken for a place.
            raise LagrangeError(f"{path} has no column headed {heading}", f"the fit needs {listed(columns)}")
    return columns


def _by_place(path: Path, columns: tuple[str, ...], layout: Layout, notes: list[str]) -> tuple[str, ...]:
    """Return this table's names for the columns at those positions."""
    table = read_table(path, layout, numbered=True)
    names, cells = list(table.cells.columns), table.cells.iloc[:, 0].tolist()
    places = [(int(place), equals + level) for place, equals, level in (name.partition("=") for name in columns)]
    if lacking := [place for place, _ in places if not 1 <= place <= len(names)]:
        raise LagrangeError(
            f"the fit takes its columns by number and needs column {lacking[0]}, but {path} has 1 to {len(names)}",
            "lay it out as the table that was fitted, with the target's column in its place",
        )
    if any(place == 1 for place, _ in places) and (not names[0] or (len(cells) > 2 and counts_rows(cells))):
        raise LagrangeError(
            f"the first column of {path} counts or names the rows, but the fit takes its columns by number, from 1",
            "delete that column, or fit on a table with a header",
        )
    if table.has_header:
        notes.append(f"{path.name}: the fit's table had no header, so columns are taken by their place.")
    return tuple(names[place - 1] + level for place, level in places)


def _unseen_levels(path: Path, samples: Samples) -> Iterator[str]:
    groups = defaultdict(list)
    for position, name in enumerate(samples.columns):
        if "=" in name:
            groups[name.partition("=")[0]].append(position)
    for column, positions in groups.items():
        if len(positions) > 1 and len(unseen := np.flatnonzero(~samples.features[:, positions].any(axis=1))):
            rows = listed(str(samples.rows[position]) for position in unseen)
            yield f"{path.name}: {column} has a value that the fit never saw in row {rows}; its 0/1 columns are all 0."
