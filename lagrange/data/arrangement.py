"""From data in any of its forms to arrays in the order of their dims' labels and their sets' members."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lagrange.algebra.nodes import ONE, Index, Symbol
from lagrange.algebra.problem import Problem
from lagrange.algebra.sets import component_name, dim_along, size_of
from lagrange.data.axis_names import is_over_set
from lagrange.data.coerce import Given, Labels, as_days, as_given, distinct_labels
from lagrange.data.completion import Mention
from lagrange.data.entries import position_along
from lagrange.data.instance import Instance
from lagrange.data.label_matching import positions_in, unknown_labels
from lagrange.data.labels import Alignment
from lagrange.data.members import Members, find_members, over_members, parts_of
from lagrange.data.orientation import axis_orders
from lagrange.data.records import Records, as_members, as_records, distinct_in
from lagrange.errors import LagrangeError


@dataclass(frozen=True)
class Arranged:
    arrays: dict[Symbol, Given]
    sizes: dict[str, int]
    """The data gives these sizes outright."""
    labels: dict[str, Labels]
    members: dict[Symbol, Members]
    counts: frozenset[str]
    notes: list[str]

    def look_up(self, symbol: Symbol, instance: Instance) -> Any:
        """Return the positions from 1 of a label that the model names, or of a component of each member."""
        if symbol.label_of is not None:
            assert symbol.upper is not None
            axis, label = Index(ONE, symbol.upper), symbol.label_of[1]
            return np.array(position_along(axis, [label], instance, "the model names", symbol.place) + 1.0)
        assert symbol.component_of is not None
        name, place = symbol.component_of
        by_name = {dim.name: (dim, rows) for dim, rows in self.members.items()}
        dim, rows = by_name[name]
        factor, part = parts_of(dim, Members(rows.keys, dim))[place]
        assert factor is not None
        if factor.within:
            return by_name[factor.name][1].require(part, factor) + 1.0
        codes, distinct = pd.factorize(part.keys[0])[0], np.array(distinct_in(part.keys[0]), object)
        holder, axis = f"{name if rows.source is dim else rows.source.name} has", Index(ONE, size_of(factor))
        known = self.labels.get(factor.name) or tuple(map(str, instance.span(axis)))
        if ((found := positions_in(known, distinct.tolist())) >= 0).all():
            return found[codes] + 1.0
        if factor.name not in self.labels:
            position_along(axis, [distinct[found.argmin()]], instance, holder, dim.place)
        raise unknown_labels(holder, distinct[found < 0].tolist(), factor.name, known, dim.place)


def arrange(problem: Problem, dims: Mapping[Symbol, Any], params: Mapping[Symbol, Any], numbered: bool) -> Arranged:
    """With `numbered`, the data is another instance's values, which give each set as a size and its look-ups."""
    sets = [] if numbered else [symbol for symbol in problem.symbols if symbol.within]
    alignment, sizes = Alignment(problem), dict[str, int]()
    tables: dict[Symbol, Given | Records] = {}
    for dim, raw in dims.items():
        if dim in sets:
            tables[dim] = as_members(raw, dim)
        else:
            sizes[dim.name] = _stated_size(dim, raw, alignment)
    for symbol, raw in params.items():
        records = as_records(raw, symbol) if sets and is_over_set(symbol) else None
        tables[symbol] = records or _without_labels_along_sets(as_given(raw, symbol), symbol)
    stated = {dim: order.labels for dim, order in alignment.orders.items()}
    for symbol, order in axis_orders(tables, stated, alignment.notes).items():
        tables[symbol] = tables[symbol].transposed(order)
    members = find_members(sets, {symbol: rows for symbol, rows in tables.items() if isinstance(rows, Records)})
    mentions: dict[str, list[Mention]] = {}
    for dim, rows in members.items():
        sizes[dim.name] = len(rows.labels)
        alignment.state(dim.name, rows.labels)
        alignment.notes += _notes_on_order(dim, rows, tables)
        for factor, part in parts_of(dim, rows):
            if factor is not None and not factor.within:
                mentions.setdefault(factor.name, []).append(Mention(dim, distinct_in(part.keys[0])))
    arrays = {
        symbol: over_members(symbol, table, members) if isinstance(table, Records) else table
        for symbol, table in tables.items()
        if symbol.kind == "param"
    }
    arrays = alignment.arrange(arrays, sizes, mentions)
    declared = {symbol.name for symbol in problem.symbols}
    labels = {name: tuple(order.labels) for name, order in alignment.orders.items() if name in declared}
    named_sets = labels.keys() & {dim.name for dim in problem.symbols if dim.is_set}
    labels |= {name: tuple(as_days(labels[name])) for name in named_sets}
    return Arranged(arrays, sizes, labels, members, frozenset(alignment.counts), [*dict.fromkeys(alignment.notes)])


def is_numbered(problem: Problem, data: Mapping[str, Any]) -> bool:
    return all(component_name(symbol.name, 0) in data for symbol in problem.symbols if symbol.within)


def _without_labels_along_sets(given: Given, symbol: Symbol) -> Given:
    if not is_over_set(symbol):
        return given
    pairs = zip(map(dim_along, symbol.axes), given.labels, strict=True)
    return replace(given, labels=tuple(None if dim and dim.within else labels for dim, labels in pairs), keyed=False)


def _notes_on_order(dim: Symbol, rows: Members, tables: Mapping[Symbol, Given | Records]) -> list[str]:
    return [
        f"{symbol.name} has no labels along {dim.name}, so it is read in the order of {rows.source.name}."
        for symbol, table in tables.items()
        if rows.source is not dim and isinstance(table, Given) and any(dim.name in a.hi.names for a in symbol.axes)
    ]


def _stated_size(symbol: Symbol, raw: Any, alignment: Alignment) -> int:
    """A dim is given as a number, or as the list of its labels."""
    is_collection = pd.api.types.is_list_like(raw) and not hasattr(raw, "shape") and not isinstance(raw, list | tuple)
    stated = np.asarray(as_members(raw, replace(symbol, within=(symbol,))).keys[0] if is_collection else raw, object)
    if stated.ndim == 2 and 1 in stated.shape:
        stated = stated.ravel()
    if stated.ndim == 1:
        alignment.state(symbol.name, distinct_labels(stated, symbol))
        return len(stated)
    size = stated.item() if stated.ndim == 0 else None
    if isinstance(size, bool) or not isinstance(size, int | float | np.integer | np.floating) or size % 1:
        raise LagrangeError(
            f"the size {symbol.name} is given as {raw!r:.40}", "give a whole number, or a list of labels", symbol.place
        )
    return int(size)
