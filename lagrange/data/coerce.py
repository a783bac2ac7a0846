"""One parameter's data in any of its Python forms, as an array with the labels that came with it."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from lagrange.algebra.nodes import Symbol
from lagrange.data.axis_names import labels_first, names_axis
from lagrange.data.ranges import holds_members, looks_up
from lagrange.errors import LagrangeError
from lagrange.evaluation.memory import require_room

Labels = tuple[str, ...]

_MIDNIGHT = re.compile(r"\d{4}-\d\d-\d\d 00:00:00")
_YEARS = (1900, 2200)
_MOST_ROWS = 10**7
"""Larger numbers in an index are more likely dates, such as 20260131, or timestamps."""


class RowNumbers(tuple[str, ...]):
    """These labels are the index left over from sorting or filtering a frame. They match rows, but never sort them."""

    __slots__ = ()


class NamedPositions(tuple[str, ...]):
    """These are the labels 0, 1, 2, ... of an index with a name, which hold unless the other data refutes them."""

    __slots__ = ()


@dataclass(frozen=True)
class Given:
    """`array` is dense or sparse; it holds floats, or objects where some entry is not a number."""

    array: Any
    labels: tuple[Labels | None, ...]
    keyed: bool = False
    """Keys may be sorted or name a total. The labels of samples and features are not keys: they stay put."""
    axis_names: tuple[object, ...] = ()
    """These are the names that the data gives its axes, if it gives any."""

    def transposed(self, order: Sequence[int]) -> Given:
        return Given(self.array.transpose(order), tuple(self.labels[at] for at in order), self.keyed)


def label_of(key: object) -> str:
    """7, 7.0 and " 7" are one label, as are texts that differ only in how an accent or a space is stored."""
    if isinstance(key, float) and (key.is_integer() or math.isnan(key)):
        return "" if math.isnan(key) else str(int(key))
    return unicodedata.normalize("NFC", str(key)).replace("\u00a0", " ").strip()


def _labels_of(keys: Iterable[object]) -> list[str]:
    listed: list[Any] = keys.astype(object).tolist() if isinstance(keys, pd.Index | pd.Series) else list(keys)
    is_plain = set(map(type, listed)) == {str} and "".join(listed).isascii()
    return [key.strip() for key in listed] if is_plain else list(map(label_of, listed))


def _labels(keys: Iterable[object], symbol: Symbol) -> list[str]:
    labels = _labels_of(keys)
    if "" in labels:
        raise _unlabelled(symbol, labels.index(""))
    return labels


def as_days(labels: Sequence[str]) -> Sequence[str]:
    """Drop the time of day, if every label is a date at midnight."""
    are_days = all(map(_MIDNIGHT.fullmatch, labels))
    return [label.partition(" ")[0] for label in labels] if are_days else labels


def categorical(labels: Any) -> pd.Categorical:
    """Return labels as codes, so that their text is hashed only once."""
    codes, distinct = pd.factorize(np.asarray(labels, object))
    return pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=object))


def label_column(keys: pd.Series[Any], symbol: Symbol) -> pd.Categorical:
    """Return the label of each key, which is worked out once for keys that repeat."""
    try:
        codes, distinct = pd.factorize(keys)
    except TypeError:
        cause = f"the data for {symbol.name} has a list or a mapping in place of a label"
        raise LagrangeError(cause, "give text, a number or a date", symbol.place) from None
    labels = categorical([*as_days(_labels_of(distinct)), ""])[codes]
    if (blanks := np.flatnonzero(labels == "")).size:
        raise _unlabelled(symbol, int(blanks[0]))
    return labels


def _unlabelled(symbol: Symbol, position: int) -> LagrangeError:
    cause = f"the data for {symbol.name} has no label for its entry {position + 1}"
    return LagrangeError(cause, "fill in the label", symbol.place)


def distinct_labels(keys: Iterable[object], symbol: Symbol) -> Labels:
    labels = pd.Index(_labels(keys, symbol))
    if labels.has_duplicates:
        raise repeated_label(symbol, labels[labels.duplicated()][0])
    return tuple(labels)


def as_given(raw: Any, symbol: Symbol) -> Given:
    if isinstance(raw, Given):
        return _with_declared_rank(raw, symbol)
    if isinstance(raw, pd.DataFrame):
        given = _from_frame(raw, symbol)
    elif isinstance(raw, pd.Series):
        given = _from_series(raw, symbol)
    elif isinstance(raw, Mapping):
        given = _from_mapping(raw, symbol)
    else:
        array = _sparse(raw, symbol) if sparse.issparse(raw) else dense_array(raw, symbol)
        given = Given(array, (None,) * array.ndim)
    return _with_declared_rank(replace(given, keyed=True), symbol)


def repeated_label(symbol: Symbol, label: str) -> LagrangeError:
    return LagrangeError(f"the data for {symbol.name} repeats the label {label}", "give each label once", symbol.place)


def _sparse(raw: Any, symbol: Symbol) -> Any:
    _refuse_complex(raw, symbol)
    if len(symbol.axes) < 2 and math.prod(raw.shape) == max(raw.shape):
        return raw.toarray().astype(float, copy=False)
    array = (sparse.csr_array if raw.ndim == 2 else sparse.coo_array)(raw, dtype=float)
    if not array.has_canonical_format:
        array = array.copy()
        array.sum_duplicates()
    return array


def _refuse_complex(array: Any, symbol: Symbol) -> None:
    if array.dtype.kind in "cmM":
        kind = "complex numbers" if array.dtype.kind == "c" else "dates or times"
        raise LagrangeError(f"the data for {symbol.name} holds {kind}", "give real numbers", symbol.place)


def dense_array(raw: Any, symbol: Symbol) -> Any:
    if isinstance(raw, np.ma.MaskedArray):
        raw = np.ma.filled(raw.astype(float), np.nan)
    try:
        array = np.asarray(raw)
    except ValueError:
        raise LagrangeError(
            f"the data for {symbol.name} is ragged: its rows differ in length",
            "give every row the same number of entries",
            symbol.place,
        ) from None
    if array.dtype.kind == "M" and looks_up(symbol):
        array = pd.Series(array.ravel()).to_numpy(object).reshape(array.shape)
    _refuse_complex(array, symbol)
    if array.dtype.kind == "O":
        array = np.where(pd.isna(array), np.nan, array)
    if array.dtype.kind in "OU" and holds_members(symbol):
        return array.astype(object)  # The label 007 is not 7.
    try:
        return array.astype(float, copy=False)
    except (ValueError, TypeError, OverflowError):
        return array.astype(object)


def _is_positions(index: pd.Index[Any]) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _is_unnamed(index: pd.Index[Any]) -> bool:
    return index.name in (None, "", "Unnamed: 0")


def numbers_rows(index: pd.Index[Any]) -> bool:
    """Tell whether an index may be the one that pandas supplies unasked, perhaps after sorting or filtering."""
    if not _is_unnamed(index) or index.dtype.kind not in "iuf" or index.empty:
        return False
    numbers = index.to_numpy(float, na_value=np.nan)
    return bool(((numbers >= 0) & (numbers < _MOST_ROWS) & (numbers == numbers.round())).all())


def _explicit_labels(index: pd.Index[Any], symbol: Symbol) -> Labels | None:
    """The positions 0, 1, ... that pandas supplies unasked are no labels."""
    if not _is_positions(index):
        return distinct_labels(index, symbol)
    return None if _is_unnamed(index) else NamedPositions(map(str, range(len(index))))


def _row_labels(rows: pd.Series[Any] | pd.DataFrame, symbol: Symbol) -> Labels | None:
    """An index with no name was chosen if it holds years, or is 1..n in a series that is no frame's column."""
    labels = _explicit_labels(rows.index, symbol)
    if labels is None or not numbers_rows(rows.index):
        return labels
    least, most = rows.index.min(), rows.index.max()
    are_years = _YEARS[0] <= least and most <= _YEARS[1]
    are_indices = isinstance(rows, pd.Series) and rows.name is None and (least, most) == (1, len(rows))
    return labels if are_years or are_indices else RowNumbers(labels)


def _from_series(series: pd.Series[Any], symbol: Symbol) -> Given:
    if isinstance(series.index, pd.MultiIndex):
        levels = [series.index.get_level_values(level) for level in range(series.index.nlevels)]
        return _from_records(levels, series.to_numpy(), symbol, series.index.names)
    return Given(dense_array(series.to_numpy(), symbol), (_row_labels(series, symbol),))


def _from_frame(frame: pd.DataFrame, symbol: Symbol) -> Given:
    rank, width = len(symbol.axes), frame.shape[1]
    if (order := labels_first(list(frame.columns), symbol)) != list(range(width)):
        frame = frame.iloc[:, order]
    if width == 1 and frame.index.nlevels >= rank:
        return _from_series(frame.iloc[:, 0], symbol)
    is_numbered = numbers_rows(frame.index) or _is_positions(frame.index)
    if rank and width == rank + 1 and (is_numbered or rank > 1) and _is_long(frame, symbol):
        keys = [frame.iloc[:, k] for k in range(rank)]
        return _from_records(keys, frame.iloc[:, rank].to_numpy(), symbol, list(frame.columns[:rank]))
    corner = frame.index.name
    rows: Labels | None
    if is_numbered and width > 1 and (is_text(frame.iloc[:, 0]) or names_axis(frame.columns[0], symbol.axes)):
        corner, rows, frame = frame.columns[0], distinct_labels(frame.iloc[:, 0], symbol), frame.iloc[:, 1:]
    else:
        rows = _row_labels(frame, symbol)
    labels = rows, _explicit_labels(frame.columns, symbol)
    return Given(dense_array(frame.to_numpy(), symbol), labels, axis_names=(corner, frame.columns.name))


def is_text(column: pd.Series[Any]) -> bool:
    return bool(pd.to_numeric(column, errors="coerce").isna().all() and column.notna().any())


def _is_long(frame: pd.DataFrame, symbol: Symbol) -> bool:
    """Tell whether a table with one column more than the symbol has indices holds labels and a value."""
    first = frame.iloc[:, 0]
    if len(symbol.axes) == 1:
        is_headed = str(frame.columns[1]).casefold() == symbol.name.casefold()
        return is_text(first) or is_headed or (len(frame) > 1 and not _is_positions(frame.columns))
    if len(symbol.axes) > 2 or is_text(frame.iloc[:, 1]) or str(frame.columns[2]) == symbol.name:
        return True
    holds_labels = is_text(first) or names_axis(frame.columns[0], symbol.axes)
    headed_by_param = str(frame.columns[2]).casefold() == symbol.name.casefold()
    return names_axis(frame.columns[1], symbol.axes[1:]) or (
        holds_labels and (headed_by_param or bool(first.duplicated().any()))
    )


def _from_mapping(mapping: Mapping[Any, Any], symbol: Symbol) -> Given:
    records = list(leaves(mapping, (), symbol))
    if not records and symbol.definition is not None and symbol.axes:
        return Given(np.zeros([0] * len(symbol.axes)), ((),) * len(symbol.axes))
    if len({len(keys) for keys, _ in records}) != 1:
        raise LagrangeError(
            f"the data for {symbol.name} is empty, or its entries differ in their number of labels",
            'nest one level for each index, as in {"Seattle": {"Chicago": 1.7}}',
            symbol.place,
        )
    columns = list(zip(*(keys for keys, _ in records), strict=True))
    inner = next(iter(mapping.values()))
    names = list(inner.index.names) if isinstance(inner, pd.Series) else []
    return _from_records(columns, [v for _, v in records], symbol, [None] * (len(columns) - len(names)) + names)


def leaves(value: Any, keys: tuple[Any, ...], symbol: Symbol) -> Iterable[tuple[tuple[Any, ...], Any]]:
    if not isinstance(value, Mapping | pd.Series) or len(keys) > len(symbol.axes):
        yield keys, value
        return
    for key, inner in value.items():
        path = keys + (key if isinstance(key, tuple) else (key,))
        if type(inner) in (int, float):  # This spares a large mapping a generator for each entry.
            yield path, inner
        else:
            yield from leaves(inner, path, symbol)


def _from_records(keys: Sequence[Iterable[Any]], entries: Any, symbol: Symbol, axis_names: Sequence[object]) -> Given:
    """Build an array from one entry, or row of entries, for each combination of labels; those left out are NaN."""
    values = dense_array(entries, symbol)
    factors = [pd.factorize(np.array(_labels(column, symbol), object)) for column in keys]
    labels = [tuple(names) for _, names in factors]
    shape = (*map(len, labels), *values.shape[1:])
    require_room(symbol.name, shape, symbol.place)
    positions = tuple(codes for codes, _ in factors)
    repeats = pd.Index(np.ravel_multi_index(positions, shape[: len(keys)])).duplicated()
    if repeats.any():
        raise repeated_label(symbol, ", ".join(names[codes[repeats.argmax()]] for codes, names in factors))
    array = np.full(shape, np.nan, values.dtype)
    array[positions] = values
    return Given(array, (*labels, *[None] * (values.ndim - 1)), axis_names=tuple(axis_names))


def _with_declared_rank(given: Given, symbol: Symbol) -> Given:
    """A lone row or column serves as a vector, and a lone entry as a scalar."""
    rank, array, labels = len(symbol.axes), given.array, given.labels
    while array.ndim > rank and rank < 2 and 1 in array.shape:
        spare = array.ndim - 1 - array.shape[::-1].index(1)
        array, labels = array.squeeze(spare), labels[:spare] + labels[spare + 1 :]
    if array.ndim != rank:
        found = f"has the shape {' x '.join(map(str, array.shape))}" if array.ndim else "is a single value"
        declared = {0: "a scalar", 1: "a vector", 2: "a matrix"}.get(rank, f"an array with {rank} indices")
        raise LagrangeError(
            f"{symbol.name} is declared as {declared}, but its data {found}",
            f"give {declared}{', as a list of rows' if rank == 2 else ''}, or change the declaration",
            symbol.place,
        )
    return replace(given, array=array, labels=labels)
