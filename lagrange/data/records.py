"""Data over a subset or a set of tuples, as a row of labels for each entry, so that its size follows the members."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lagrange.algebra.nodes import ONE, Index, Symbol
from lagrange.algebra.sets import key_axes, size_of
from lagrange.data.axis_names import labels_first, names_axis, with_key_axes
from lagrange.data.coerce import Labels, dense_array, is_text, label_column, label_of, leaves, numbers_rows
from lagrange.data.ranges import dim_of, looks_up
from lagrange.errors import LagrangeError

_ENDS = ("from", "to", "origin", "destination", "tail", "head", "source", "target")


@dataclass(frozen=True, eq=False)
class Records:
    keys: tuple[Any, ...]
    """Each key is a categorical array with a label for each row."""
    values: Any
    """Each row has an entry, or an array of them along the last axes. A set's rows have none."""
    axis_names: tuple[object, ...] = ()

    @cached_property
    def labels(self) -> tuple[Labels, ...]:
        """These are the distinct labels of each key."""
        return tuple(distinct_in(column) for column in self.keys)

    def transposed(self, order: Sequence[int]) -> Records:
        names = tuple(self.axis_names[at] for at in order) if self.axis_names else ()
        return Records(tuple(self.keys[at] for at in order), self.values, names)

    def only(self, rows: Any) -> Records:
        return replace(self, keys=tuple(column[rows] for column in self.keys), values=self.values[rows])


def distinct_in(column: pd.Categorical) -> Labels:
    """Return the labels in the order in which they first occur."""
    return tuple(np.asarray(column.unique()).tolist())


def keyed_symbol(symbol: Symbol) -> Symbol:
    """Return a param or a set with an axis for each column of labels in its table."""
    return replace(symbol, axes=key_axes((Index(ONE, size_of(symbol)),))) if symbol.within else with_key_axes(symbol)


def as_members(raw: Any, members: Symbol) -> Records:
    """Read a list of labels or tuples, a mapping, a mask, a pandas index, or a frame with a column for each key."""
    keyed = keyed_symbol(members)
    width = len(keyed.axes)
    if isinstance(raw, pd.MultiIndex):
        raw = _key_frame(raw)
    if isinstance(raw, list) and raw and all(isinstance(row, Mapping) for row in raw):
        raw = pd.DataFrame(raw)
    if isinstance(raw, Mapping) and len(raw) == width > 1 and all(_heads_keys(key, keyed) for key in raw):
        raw = pd.DataFrame({heading: pd.Series(_listed(column, members)) for heading, column in raw.items()})
    if isinstance(raw, Mapping | pd.Series) and all(isinstance(flag, bool | np.bool_) for _, flag in raw.items()):
        raw = [key for key, flag in raw.items() if flag]
    if isinstance(raw, pd.DataFrame):
        frame = raw.iloc[:, labels_first(list(raw.columns), keyed)]
        if frame.shape[1] != width:
            raise _wrong_width(members, frame.shape[1], width)
        return _from_columns(frame, width, np.zeros((len(frame), 0)), members)
    if isinstance(raw, Mapping) and width > 1 and not any(isinstance(key, tuple) for key in raw):
        rows = [(key, *_as_tuple(rest, width - 1)) for key, inner in raw.items() for rest in _listed(inner, members)]
    else:
        rows = [_as_tuple(member, width) for member in _listed(raw, members)]
    if odd := {len(row) for row in rows} - {width}:
        raise _wrong_width(members, min(odd), width)
    return _from_columns(
        pd.DataFrame(rows, columns=range(width), dtype=object), width, np.zeros((len(rows), 0)), members
    )


def _heads_keys(heading: object, keyed: Symbol) -> bool:
    return str(heading).casefold() in _ENDS or (isinstance(heading, str) and names_axis(heading, keyed.axes))


def _listed(raw: Any, members: Symbol) -> list[Any]:
    if isinstance(raw, Set) and not hasattr(raw, "mapping"):
        return sorted(raw, key=str)  # A Python set has another order in each run, unlike the keys of a dict.
    if not pd.api.types.is_list_like(raw):
        example = '[["a", "b"], ["b", "c"]]' if len(keyed_symbol(members).axes) > 1 else '["a", "b"]'
        cause = f"the set {members.name} is given as {raw!r:.40}"
        raise LagrangeError(cause, f"list its members, as in {example}", members.place)
    return list(raw)


def _as_tuple(member: Any, width: int) -> tuple[Any, ...]:
    """JSON has no tuples for keys, so one text may hold all the labels with commas between."""
    if isinstance(member, tuple | list | np.ndarray):
        return tuple(member)
    return tuple(member.split(",")) if isinstance(member, str) and member.count(",") == width - 1 else (member,)


def _wrong_width(symbol: Symbol, found: int, width: int) -> LagrangeError:
    dims = " * ".join(dim_of(axis) or "its range" for axis in keyed_symbol(symbol).axes)
    return LagrangeError(
        f"the data for {symbol.name} has {found} {'label' if found == 1 else 'labels'} in an entry, and needs {width}",
        f"give a label for each factor of {dims}",
        symbol.place,
    )


def as_records(raw: Any, symbol: Symbol) -> Records | None:
    """Read a param over a set, or return None if its data has no keys and follows the order of the members."""
    if isinstance(raw, list | tuple) and len(raw) and all(isinstance(row, Mapping) for row in raw):
        raw = pd.DataFrame(list(raw))
    if isinstance(raw, Mapping):
        return _from_mapping(raw, symbol)
    if isinstance(raw, pd.Series):
        if _is_counted(raw.index):
            return None
        if raw.index.nlevels == 1:
            return _from_mapping(raw, symbol)
        return _from_index(raw.index, raw.to_numpy(), symbol)
    if isinstance(raw, pd.DataFrame):
        return _from_frame(raw, symbol)
    width = len(key_axes(symbol.axes))
    if isinstance(raw, list | tuple) and raw and all(isinstance(row, list | tuple) for row in raw):
        has_keys = len(symbol.axes) == 1 or any(isinstance(cell, str) for cell in raw[0][:-1])
        if has_keys and {len(row) for row in raw} == {width + 1}:
            return _long(pd.DataFrame(list(raw), dtype=object), symbol)
    if len(symbol.axes) < getattr(raw, "ndim", 0) == width and 1 not in raw.shape:
        cause = f"{symbol.name} has an entry for each member of a set, but its data is a full array with no labels"
        raise LagrangeError(cause, "give its entries by their keys, or in the order of the members", symbol.place)
    return None


def _from_columns(frame: pd.DataFrame, width: int, values: Any, symbol: Symbol) -> Records:
    keys = tuple(label_column(frame.iloc[:, at], symbol) for at in range(width))
    return Records(keys, dense_array(values, symbol), tuple(frame.columns[:width]))


def _key_frame(index: pd.Index[Any]) -> pd.DataFrame:
    levels: dict[int, Any] = {0: index}
    if isinstance(index, pd.MultiIndex):
        levels = dict(enumerate(map(pd.Categorical.from_codes, index.codes, index.levels)))
    return pd.DataFrame(levels).set_axis(list(index.names), axis="columns")


def _from_index(index: pd.Index[Any], values: Any, symbol: Symbol) -> Records:
    if index.nlevels != (width := len(key_axes(symbol.axes))):
        raise _wrong_width(symbol, index.nlevels, width)
    return _from_columns(_key_frame(index), width, values, symbol)


def _from_mapping(mapping: Any, symbol: Symbol) -> Records:
    width = len(key_axes(symbol.axes))
    entries = list(leaves(mapping, (), with_key_axes(symbol)))
    values = dense_array([value for _, value in entries], symbol)
    trailing = values.ndim - 1
    if trailing and trailing < len(symbol.axes) and key_axes(symbol.axes[-trailing:]) == symbol.axes[-trailing:]:
        width -= trailing
    elif trailing:
        cause = f"the data for {symbol.name} has a list where a member of its set should be named"
        raise LagrangeError(cause, 'nest one level for each label, as in {"Seattle": {"Chicago": 1.7}}', symbol.place)
    rows = [
        keys if len(keys) >= width else (*_as_tuple(keys[0], width - len(keys) + 1), *keys[1:]) for keys, _ in entries
    ]
    if odd := {len(row) for row in rows} - {width}:
        raise _wrong_width(symbol, min(odd), width)
    return _from_columns(pd.DataFrame(rows, columns=range(width), dtype=object), width, values, symbol)


def _is_counted(index: pd.Index[Any]) -> bool:
    return index.name is None and index.equals(pd.RangeIndex(len(index)))


def _long(frame: pd.DataFrame, symbol: Symbol) -> Records:
    return _from_columns(frame, frame.shape[1] - 1, frame.iloc[:, -1].to_numpy(), symbol)


def _has_no_row_labels(frame: pd.DataFrame, symbol: Symbol) -> bool:
    """Tell whether a frame with the default index has a column for each member of a subset, and no others."""
    axes = key_axes(symbol.axes)
    if len(axes) != 2 or axes[0] != symbol.axes[0] or symbol.name in frame or _is_counted(frame.columns):
        return False
    keys = frame.iloc[:, :2]
    may_be_long = frame.shape[1] == 3 and (
        is_text(keys.iloc[:, 1]) or (keys.map(label_of).stack().str.isdecimal().all())
    )
    return not (may_be_long or is_text(frame.iloc[:, 0]) or names_axis(frame.columns[0], axes))


def _from_frame(frame: pd.DataFrame, symbol: Symbol) -> Records | None:
    keyed = with_key_axes(symbol)
    width, index = len(keyed.axes), frame.index
    is_counted = _is_counted(index)
    if is_counted and not frame.empty and _has_no_row_labels(frame, symbol):
        return _from_wide(frame.set_axis(range(1, len(frame) + 1)), symbol)
    if (
        not is_counted
        and _is_counted(frame.columns)
        and index.nlevels == width - 1
        and keyed.axes[-1] == symbol.axes[-1]
    ):
        return _from_columns(_key_frame(index), width - 1, frame.to_numpy(), symbol)
    is_square = len({axis.range_key for axis in keyed.axes}) == 1 and is_text(pd.Series(list(frame.columns)))
    has_key_columns = frame.shape[1] > width and (is_square or symbol.name in frame or is_text(frame.iloc[:, 0]))
    if not is_counted and not (numbers_rows(index) and has_key_columns):
        holds_values = not frame.shape[1] or bool(looks_up(symbol)) or not is_text(frame.iloc[:, 0])
        if index.nlevels + frame.columns.nlevels == width and holds_values and symbol.name not in frame:
            return _from_wide(frame, symbol)
        frame = frame.reset_index(allow_duplicates=True)
    if frame.shape[1] == 1:
        return None
    frame = frame.iloc[:, labels_first(list(frame.columns), keyed)]
    if symbol.name in frame.columns[:-1] or symbol.name in frame.columns[width + 1 :]:
        others = [at for at, heading in enumerate(frame.columns) if heading != symbol.name]
        frame = frame.iloc[:, [*others[:width], list(frame.columns).index(symbol.name)]]
    if frame.shape[1] == width + 1:
        return _long(frame, symbol)
    if frame.shape[1] <= width or width == 1:
        raise _wrong_width(symbol, frame.shape[1] - 1, width)
    return _from_wide(frame.set_index(list(frame.columns[: width - 1])), symbol)


def _from_wide(frame: pd.DataFrame, symbol: Symbol) -> Records:
    """A blank is no member."""
    rows, columns = np.nonzero(frame.notna().to_numpy())
    sides = [_key_frame(labels) for labels in (frame.index[rows], frame.columns[columns])]
    keys = pd.concat(sides, axis="columns")
    return _from_columns(keys, keys.shape[1], frame.to_numpy()[rows, columns], symbol)
