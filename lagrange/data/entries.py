"""The entries that a param's array does not give: those that are set one by one, and those that take its default."""

from __future__ import annotations

import csv
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from lagrange.algebra.nodes import Index, Symbol, Tensor
from lagrange.algebra.sets import dim_along, key_axes
from lagrange.data.coerce import label_of
from lagrange.data.instance import Instance
from lagrange.data.label_matching import positions_in, respelt, unknown_labels
from lagrange.data.ranges import looked_up_axis
from lagrange.errors import LagrangeError, Place
from lagrange.evaluation.evaluate import evaluate
from lagrange.evaluation.memory import require_room


def entry_keys(symbol: Symbol, entry: str) -> list[str]:
    """Return the labels in a name such as `cost[Oslo, "Portland, OR"]`."""
    inside, width = entry.partition("[")[2].strip(), len(key_axes(symbol.axes))
    text = inside.removesuffix("]").replace("\n", " ").replace("\r", " ")[: csv.field_size_limit()]
    keys = [text] if width == 1 else next(csv.reader([text], skipinitialspace=True))
    if not width:
        raise LagrangeError(f"{entry} names an entry, but {symbol.name} is no array", f"write {symbol.name} alone")
    if len(keys) != width or not inside.endswith("]"):
        form = ", ".join(["LABEL"] * width)
        raise LagrangeError(f"{entry} does not name one entry of {symbol.name}", f"write {symbol.name}[{form}]")
    return [label_of(label_of(key).strip('"')) for key in keys]


def position_along(axis: Index, keys: list[str], instance: Instance, holder: str, place: Place | None = None) -> int:
    """Return the position from 0 that has these labels, or this index where there are no labels."""
    dim = dim_along(axis)
    name = dim.name if dim else "its range"
    ticks = instance.ticks(axis)
    if isinstance(ticks, range):
        number = keys[0].removeprefix("-")
        if len(keys) == 1 and number.isdecimal() and len(number) < 20 and int(keys[0]) in ticks:
            return ticks.index(int(keys[0]))
        raise LagrangeError(
            f"{holder} {', '.join(keys)}, but {name} has no labels, and runs over {ticks.start}..{ticks.stop - 1}",
            "give one of these numbers, or label the data",
            place,
        )
    if len(keys) > 1 and (members := instance.members.get(name)):
        columns = zip(keys, zip(*members, strict=True), strict=True)
        wanted = tuple(respelt((key,), tuple(dict.fromkeys(column)))[0] for key, column in columns)
        if wanted in members:
            return members.index(wanted)
        raise unknown_labels(holder, [f"({', '.join(keys)})"], name, [f"({tick})" for tick in ticks], place)
    if len(keys) == 1 and (found := positions_in(ticks, keys)[0]) >= 0:
        return int(found)
    raise unknown_labels(holder, [", ".join(keys)], name, ticks, place)


def with_entries(symbol: Symbol, array: Any, entries: Mapping[str, Any], instance: Instance) -> Any:
    """Return a copy with these entries set. In a symmetric array, an entry's mirror image is set too."""
    if sparse.issparse(array) and array.ndim != 2:
        require_room(symbol.name, array.shape, symbol.place)
        array = array.toarray()
    changed = array.tolil(copy=True) if sparse.issparse(array) else np.array(array)
    for entry, value in entries.items():
        keys, at = entry_keys(symbol, entry), list[int]()
        for axis in symbol.axes:
            width = len(key_axes((axis,)))
            at.append(position_along(axis, keys[:width], instance, f"{entry} names"))
            keys = keys[width:]
        if symbol.guard is not None and not _present(symbol, instance)[tuple(at)]:
            raise LagrangeError(f"{entry} does not exist: the filter of {symbol.name} leaves it out", "", symbol.place)
        changed[tuple(at)] = number = _number(symbol, entry, value, instance)
        if symbol.symmetric:
            changed[(*at[:-2], at[-1], at[-2])] = number
    return sparse.csr_array(changed) if sparse.issparse(array) else changed


def _number(symbol: Symbol, entry: str, value: Any, instance: Instance) -> float:
    if (axis := looked_up_axis(symbol)) is not None and symbol.name not in instance.counts:
        return position_along(axis, [label_of(value)], instance, f"{entry} is set to") + 1.0
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise LagrangeError(f"{entry} is set to {value!r:.40}, which is no number", f"write {entry}=2.5") from None


def _present(symbol: Symbol, instance: Instance) -> Any:
    return True if symbol.guard is None else evaluate(Tensor(symbol.guard, symbol.axes), instance.values) != 0


def default_of(symbol: Symbol, instance: Instance) -> Any:
    assert symbol.definition is not None
    require_room(symbol.name, instance.shape(symbol.axes), symbol.place)
    return np.asarray(evaluate(Tensor(symbol.definition, symbol.axes), instance.values), float)


def blanks_of(symbol: Symbol, array: Any, instance: Instance) -> Any:
    """Return where the default fills in for an absent row or a blank cell, or None if it does so nowhere."""
    if symbol.definition is None or sparse.issparse(array) or not (blanks := np.asarray(pd.isna(array))).any():
        return None
    blanks = blanks & _present(symbol, instance)
    return blanks if blanks.any() else None


def note_on_blanks(symbol: Symbol, blanks: Any, instance: Instance) -> str:
    if not symbol.axes:
        return f"{symbol.name} is blank, so it takes its default."
    count, size = int(blanks.sum()), int(np.broadcast_to(_present(symbol, instance), blanks.shape).sum())
    at = tuple(map(int, np.unravel_index(blanks.argmax(), blanks.shape)))
    first = instance.entry_name(symbol.name, symbol.axes, at)
    taken = f"takes its default: {first}" if count == 1 else f"take its default, such as {first}"
    return (
        f"{count:,} of the {size:,} entries of {symbol.name} {'has' if count == 1 else 'have'} no value, and {taken}."
    )
