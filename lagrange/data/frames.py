"""A pandas frame with a column for each param."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from lagrange.algebra.nodes import Symbol
from lagrange.algebra.sets import key_axes
from lagrange.data.axis_names import arc_ends, is_over_arcs, is_over_set, meant_names, names_axis
from lagrange.data.coerce import label_of, numbers_rows
from lagrange.data.collection import is_unsorted, unsorted_warning
from lagrange.data.label_order import rising_orders


def frame_columns(data: pd.DataFrame, declared: Mapping[str, Symbol]) -> tuple[dict[str, Any], list[str]]:
    """Return the columns by name, with notes. COST gives cost, unless another column is headed so."""
    frame = _indexed(data, declared)
    meant = meant_names(map(str, frame.columns), declared)
    params = {heading: name for heading, name in meant.items() if declared[name].kind == "param"}
    columns = {params.get(str(heading), str(heading)): frame[heading] for heading in frame}
    strays = [name for name in columns if name not in declared and numbers_rows(frame.index)]
    dates = [name for name in strays if not pd.api.types.is_numeric_dtype(columns[name])]
    return columns, [unsorted_warning("the frame", name) for name in dates if is_unsorted(columns[name])]


def _indexed(frame: pd.DataFrame, declared: Mapping[str, Symbol]) -> pd.DataFrame:
    """As in a file, a first column that is no param labels the rows, if it is headed by a dim or holds dates."""
    is_numbered = numbers_rows(frame.index) or frame.index.equals(pd.RangeIndex(len(frame)))
    meant = meant_names(map(str, frame.columns), declared)
    params = [declared[name] for name in meant.values() if declared[name].kind == "param"]
    if is_numbered and params and all(map(is_over_set, params)):
        keys = [heading for heading in frame if declared.get(meant.get(str(heading), "")) not in params]
        if len(keys) >= (width := len(key_axes(params[0].axes))):
            ends = arc_ends([key for key in keys if isinstance(key, str)])
            return frame.set_index(ends if ends and width == 2 and is_over_arcs(params[0]) else keys[:width])
    if frame.shape[1] < 2 or not is_numbered or not frame.iloc[:, 0].is_unique:
        return frame
    heading, first = str(frame.columns[0]), frame.iloc[:, 0]
    if name := meant_names([heading], declared).get(heading):
        holds_labels = declared[name].kind == "dim"
    else:
        axes = [axis for symbol in declared.values() if symbol.kind == "param" for axis in symbol.axes]
        holds_dates = not pd.api.types.is_numeric_dtype(first) and bool(rising_orders(tuple(map(label_of, first))))
        holds_labels = holds_dates or names_axis(heading, axes)
    return frame.set_index(frame.columns[0]) if holds_labels else frame
