"""A table of samples as features and a target."""

from __future__ import annotations

import io
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.data.binding import nearest
from lagrange.data.coerce import label_of
from lagrange.data.comments import uncommented
from lagrange.data.headers import counts_rows
from lagrange.data.label_matching import listed
from lagrange.data.paths import SPREADSHEETS, suffix_of
from lagrange.data.table_files import read_lines, read_table
from lagrange.data.tables import Layout, Table
from lagrange.errors import LagrangeError
from lagrange.evaluation.memory import require_room
from lagrange.option_names import option

SAMPLE_WEIGHT = "a sample's weight"
"""Among the params that columns fill, the weights have this name, which no model can declare."""

_LIBSVM_ROW = re.compile(r"\s*[-+]?[\d.]+(\s+\d+:[-+\d.eE]+)+\s*(#.*)?")
_ROW_HEADINGS = re.compile(r"#|id|idx|index|n[or]\.?|obs|row.?(id|no|num|number|names?)?", re.I)


@dataclass(frozen=True)
class Selection:
    """Which columns of a table to use. A column is named by its heading, or by its number from 1."""

    target: str | None = None
    """Commas part the columns of a target that has several."""
    features: tuple[str, ...] = ()
    """If this is empty, all other columns are used. `island=Dream` is 1 where that column holds that text."""
    drop: tuple[str, ...] = ()
    drop_missing: bool = False
    one_hot: bool = False
    layout: Layout = field(default_factory=Layout)
    params: Mapping[str, str] = field(default_factory=dict)
    """Each of these names takes its numbers from a column, which is then no feature unless `features` lists it."""
    ids: tuple[str, ...] = ()
    """These columns are kept as text."""


@dataclass(frozen=True)
class Samples:
    features: Any
    """Each row is a sample. The matrix is sparse if it comes from a LIBSVM file."""
    columns: tuple[str, ...]
    """Given back as a selection's `features`, these pick the same columns from another table."""
    target: Any
    """The target holds floats or the table's text. It is a matrix for several columns, and None for none."""
    rows: tuple[int, ...]
    """These give each sample's place in the table, from 1."""
    notes: tuple[str, ...] = ()
    headed: bool = False
    """If this is true, the columns' names are headings, which may be numbers too; otherwise they are positions."""
    targets: tuple[str, ...] = ()
    """These name the target's columns."""
    headings: tuple[str, ...] = ()
    """These name all of the table's columns."""
    params: Mapping[str, Any] = field(default_factory=dict)
    ids: Mapping[str, Any] = field(default_factory=dict)


def is_libsvm(path: Path, layout: Layout) -> bool:
    return suffix_of(path) not in SPREADSHEETS and any(map(_LIBSVM_ROW.fullmatch, read_lines(path, layout)[:20]))


def read_samples(path: Path, selection: Selection) -> Samples:
    if is_libsvm(path, selection.layout):
        return _libsvm(path, selection)
    named = [selection.target or "", *_parts(selection.target), *selection.features, *selection.drop]
    named += [*selection.params.values(), *selection.ids]
    table = read_table(path, selection.layout, [name for name in named if name], numbered=True).without_total()
    columns, notes = list(table.cells.columns), list(table.notes)
    targets = _targets(selection.target, columns, path)
    params = {name: _column(column, columns, path) for name, column in selection.params.items()}
    dropped = {_column(name, columns, path) for name in selection.drop}
    if selection.features:
        wanted = [_feature(name, columns, path) for name in selection.features]
    else:
        others = [name for name in columns if name not in (*targets, *params.values(), *dropped)]
        wanted = [(name, None) for name in _without_row_numbers(others, table, notes)]
    wanted = [(name, level) for name, level in wanted if name not in dropped]
    if both := [name for name, _ in wanted if name in targets]:
        raise LagrangeError(f"{both[0]} is both the target and a feature", f"take it out of {option('features')}")
    if not wanted:
        raise LagrangeError(f"{path} has no column left for features", f"its columns are {listed(columns)}")
    used = [name for name, _ in wanted] + [*targets, *params.values()]
    complete = _complete_rows(table, used, selection.drop_missing, notes)
    features: dict[str, Any] = {}
    for name, level in wanted:
        features |= _encoded(table, name, level, complete, selection.one_hot, notes)
    values: Any = None
    if len(targets) > 1:
        values = np.column_stack([_numbers(table, name, complete, "a target of several columns") for name in targets])
    elif targets and (values := _target(table, targets[0], complete)).dtype == object:
        notes += _alike(table, targets[0], sorted(set(values)))
    ids = [_column(name, columns, path) for name in selection.ids]
    return Samples(
        np.column_stack(list(features.values())),
        tuple(features),
        values,
        tuple((np.flatnonzero(complete) + 1).tolist()),
        tuple(notes),
        table.has_header,
        targets,
        tuple(columns),
        {name: _numbers(table, column, complete, name) for name, column in params.items()},
        {name: table.cells[name].to_numpy(object)[complete] for name in ids},
    )


def _parts(target: str | None) -> list[str]:
    return [name.strip() for name in (target or "").split(",") if name.strip()]


def _targets(target: str | None, columns: Sequence[str], path: Path) -> tuple[str, ...]:
    """Return the target's columns. A heading may itself hold a comma."""
    if target is None:
        return ()
    is_heading = _heading_words(target) in map(_heading_words, columns)
    names = [target] if is_heading else _parts(target) or [target]
    return tuple(dict.fromkeys(_column(name, columns, path) for name in names))


def _column(name: str, columns: Sequence[str], path: Path) -> str:
    if name in columns:
        return name
    alike = [column for column in columns if _heading_words(column) == _heading_words(name)]
    if len(alike) == 1:
        return alike[0]
    if re.fullmatch(r"-?[1-9]\d{0,8}", name) and abs(int(name)) <= len(columns):
        return columns[int(name) - (int(name) > 0)]
    if columns[0] == "1":
        mend = f"it has no header, so name a column by its number, 1 to {len(columns)}; -1 is the last"
    else:
        mend = f"the nearest is {nearest(name, columns)}; its columns are {listed(columns)}"
    raise LagrangeError(f"{path} has no column {name}", mend)


def _heading_words(heading: str) -> list[str]:
    return uncommented(heading).casefold().split()


def _feature(name: str, columns: Sequence[str], path: Path) -> tuple[str, str | None]:
    column, equals, level = name.partition("=")
    if name in columns or not equals:
        return _column(name, columns, path), None
    return _column(column, columns, path), level


def _without_row_numbers(names: list[str], table: Table, notes: list[str]) -> list[str]:
    first = table.cells.columns[0]
    if len(names) < 2 or names[0] != first:
        return names
    counts = len(table.cells) > 2 and counts_rows(table.cells[first].tolist())
    if not first or (counts and _ROW_HEADINGS.fullmatch(first)):
        notes.append(f"{table.path.name}: the first column names the rows, and is not used as a feature.")
        return names[1:]
    if counts and not table.has_header:
        raise LagrangeError(
            f"the first column of {table.path} counts the rows, and may or may not be a feature",
            f"leave it out with  {option('drop', '1')} , or list the columns to use with {option('features')}",
        )
    if counts or _ROW_HEADINGS.fullmatch(first):
        notes.append(
            f"{table.path.name}: {first} looks like a row number, but is a feature; {option('drop')} leaves it out."
        )
    return names


def _complete_rows(table: Table, names: list[str], may_drop: bool, notes: list[str]) -> Any:
    missing = np.column_stack([table.missing(name) for name in names])
    count = int(missing.any(axis=1).sum())
    if count and (not may_drop or count == len(missing)):
        row, column = np.argwhere(missing)[0]
        rows = "the row" if count == 1 else f"the {count} rows"
        mend = (
            f"leave out {rows} with missing cells with {option('drop_missing')}, "
            f"or the column with  {option('drop', names[column])}"
        )
        raise table.fault(names[column], row, "the cell is missing", mend if not may_drop else "no row is complete")
    if count:
        notes.append(f"{table.path.name}: {count} of {len(missing)} rows have missing cells, and are left out.")
    return ~missing.any(axis=1)


def _numbers_or_text(table: Table, name: str, rows: Any) -> Any:
    """A column that is mostly numbers is a column of numbers, and any text in it is a slip."""
    numbers = table.numbers(name)
    texts = np.isnan(numbers) & rows
    if not texts.any():
        if (infinite := np.isinf(numbers) & rows).any():
            raise table.fault(name, int(infinite.argmax()), "the number is not finite", "mend the cell, or empty it")
        return numbers[rows]
    if 2 * texts.sum() >= rows.sum():
        return table.cells[name].to_numpy(object)[rows]
    row = int(texts.argmax())
    raise table.fault(name, row, f"{table.cells[name].iloc[row]!r:.40} is not a number", "mend the cell, or empty it")


def _numbers(table: Table, name: str, rows: Any, taker: str) -> Any:
    if (values := _numbers_or_text(table, name, rows)).dtype == object:
        row = int((np.isnan(table.numbers(name)) & rows).argmax())
        raise table.fault(name, row, f"{table.cells[name].iloc[row]!r:.40} is not a number", f"{taker} takes numbers")
    return values


def _target(table: Table, name: str, rows: Any) -> Any:
    labels = table.cells[name].to_numpy(object)[rows]
    two_classes = len(set(labels)) == 2 and np.isnan(table.numbers(name)[rows]).any()
    return labels if two_classes else _numbers_or_text(table, name, rows)


def _encoded(table: Table, name: str, level: str | None, rows: Any, one_hot: bool, notes: list[str]) -> dict[str, Any]:
    if level is not None:
        return {f"{name}={level}": (table.cells[name].to_numpy(object)[rows] == level).astype(float)}
    values = _numbers_or_text(table, name, rows)
    if values.dtype != object:
        return {name: values}
    if not one_hot:
        row = int((np.isnan(table.numbers(name)) & rows).argmax())
        mend = (
            f"turn text columns into 0/1 columns with {option('one_hot')}, "
            f"or leave this one out with  {option('drop', name)}"
        )
        raise table.fault(name, row, f"{table.cells[name].iloc[row]!r:.40} is text, not a number", mend)
    levels = sorted(set(values))
    require_room(f"{name}, as 0/1 columns,", (len(values), 2 * len(levels)), None)
    notes.append(f"{table.path.name}: {name} becomes a 0/1 column for each of {listed(levels)}.")
    notes += _alike(table, name, levels)
    return {f"{name}={text}": (values == text).astype(float) for text in levels}


def _alike(table: Table, name: str, labels: Sequence[str]) -> list[str]:
    """Return a note on the first two labels that may be one, typed in two ways."""
    seen: dict[str, str] = {}
    for label in labels:
        plain = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        if (other := seen.setdefault(plain, label)) != label:
            return [f"{table.path.name}: {name} holds both {other!a:.40} and {label!a:.40}, which count as different."]
    return []


def _libsvm(path: Path, selection: Selection) -> Samples:
    from sklearn.datasets import load_svmlight_file

    if named := [*selection.params.values(), *selection.ids]:
        raise LagrangeError(f"{path} is in LIBSVM's format, and has no column {named[0]}", "give a table instead")
    try:
        text = "\n".join(read_lines(path, selection.layout))
        stored, target = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise LagrangeError(f"{path} is not in LIBSVM's format: {error}", "a row reads  1 3:0.5 7:-2") from None
    first = int(not (stored.indices == 0).any())
    asked = [int(name) for name in selection.features if name.isdecimal()]
    width = max([stored.shape[1], *(index + 1 for index in asked)])
    require_room(str(path), (width, 20), None)
    stored.resize(stored.shape[0], width)  # a file leaves out the last columns where they are all 0
    columns = [str(index) for index in range(first, width)]
    dropped = {_column(name, columns, path) for name in selection.drop}
    if selection.features:
        columns = [name if name.isdecimal() else _column(name, columns, path) for name in selection.features]
    columns = [name for name in columns if name not in dropped]
    features = sparse.csr_array(stored)[:, [int(name) for name in columns]]
    return Samples(features, tuple(columns), target, tuple(range(1, len(target) + 1)))


def classes_of(target: Any) -> list[str]:
    """Return the distinct labels, in rising order."""
    return [label_of(label) for label in np.unique(target).tolist()]
