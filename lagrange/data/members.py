"""The members of subsets and of sets of tuples: where they come from, and the arrays that run over them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lagrange.algebra.nodes import Symbol
from lagrange.algebra.sets import dim_along, key_dims
from lagrange.data.coerce import Given, Labels, categorical, repeated_label
from lagrange.data.label_matching import listed, respelt, suggestion, unknown_labels
from lagrange.data.records import Records, distinct_in
from lagrange.errors import LagrangeError
from lagrange.evaluation.memory import require_room
from lagrange.evaluation.operands import Positions
from lagrange.option_names import option

_MOST_COMPARED = 5000


@dataclass(frozen=True, eq=False)
class Members:
    """These are rows of labels, which `source` gave."""

    keys: tuple[Any, ...]
    source: Symbol
    headings: tuple[object, ...] = ()

    @cached_property
    def index(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays(self.keys)

    @cached_property
    def tuples(self) -> list[tuple[str, ...]]:
        return list(zip(*(np.asarray(column).tolist() for column in self.keys), strict=True))

    @cached_property
    def labels(self) -> Labels:
        return tuple(map(", ".join, self.tuples))

    def only(self, rows: Any) -> Members:
        return Members(tuple(column[rows] for column in self.keys), self.source, self.headings)

    def distinct(self) -> Members:
        repeats = self.index.duplicated()
        return self.only(~repeats) if repeats.any() else self

    def written_as(self, known: Members) -> Members:
        """Return the rows with their columns in the order of the known ones' headings, and dates spelt alike."""
        names, wanted = list(self.headings), list(known.headings)
        if names != wanted and len(set(names)) == len(names) == len(wanted) and set(names) == set(wanted):
            columns = tuple(self.keys[names.index(name)] for name in wanted)
            return Members(columns, self.source, known.headings).written_as(known)
        keys = []
        for column, theirs in zip(self.keys, known.keys, strict=True):
            keys.append(categorical(respelt(distinct_in(column), distinct_in(theirs)))[pd.factorize(column)[0]])
        return Members(tuple(keys), self.source, self.headings)

    def positions_of(self, rows: Members) -> Positions:
        """Return the position of each row from 0, or -1."""
        if rows.headings == self.headings and all(map(_are_equal, rows.keys, self.keys)):
            return np.arange(len(self.keys[0]))
        return self.index.get_indexer(rows.written_as(self).index)

    def require(self, rows: Members, dim: Symbol) -> Positions:
        """Return the position of each row, all of which must be members."""
        if ((found := self.positions_of(rows)) >= 0).all():
            return found
        strays, holder = rows.only(found < 0).distinct().labels, rows.source
        if len(self.keys) == 1:
            raise unknown_labels(f"{holder.name} has", strays, dim.name, self.labels, holder.place)
        first = rows.tuples[int(found.argmin())]
        alike = np.logical_or.reduce([column == key for column, key in zip(self.keys, first, strict=True)])
        near = [f"({label})" for label in self.only(np.flatnonzero(alike)[:_MOST_COMPARED]).labels]
        raise LagrangeError(
            f"{holder.name} has {listed(f'({stray})' for stray in strays)}, which {dim.name} lacks",
            f"{suggestion(f'({strays[0]})', near)}the members are those in the data for {self.source.name}",
            holder.place,
        )


def _are_equal(one: pd.Categorical, other: pd.Categorical) -> bool:
    return one is other or (np.array_equal(one.codes, other.codes) and one.categories.equals(other.categories))


def _split(rows: Members, dims: Sequence[Symbol | None]) -> Iterator[Members]:
    """Yield the columns that belong to each dim in turn, as far as there are any."""
    start = 0
    for dim in dims:
        stop = start + (len(key_dims(dim)) if dim else 1)
        if stop <= len(rows.keys):
            yield Members(rows.keys[start:stop], rows.source, rows.headings[start:stop])
        start = stop


def parts_of(symbol: Symbol, rows: Members) -> list[tuple[Symbol | None, Members]]:
    """Return each axis of a param, or each factor of a set, with its columns."""
    dims = symbol.within or [dim_along(axis) for axis in symbol.axes]
    return list(zip(dims, _split(rows, dims), strict=False))


def _rows(symbol: Symbol, records: Records) -> Members:
    headings = records.axis_names if all(isinstance(name, str) and name for name in records.axis_names) else ()
    return Members(records.keys, symbol, headings)


def find_members(sets: Sequence[Symbol], records: Mapping[Symbol, Records]) -> dict[Symbol, Members]:
    """A set has the members that the data lists, or else the keys of a param with no default, or else all it meets."""
    met: dict[str, list[Members]] = {dim.name: [] for dim in sets}

    def meet(symbol: Symbol, rows: Members) -> None:
        for dim, part in parts_of(symbol, rows):
            if dim is not None and dim.name in met:
                met[dim.name].append(part)

    for symbol, rows in records.items():
        if symbol.kind == "param":
            meet(symbol, _rows(symbol, rows))
    found = {}
    for dim in reversed(sets):  # A set is declared after its factors, to which it may give members.
        full = [rows for rows in met[dim.name] if _needs_every_member(rows.source)]
        if dim in records:
            found[dim] = _rows(dim, records[dim])
            if (repeats := found[dim].index.duplicated()).any():
                raise repeated_label(dim, found[dim].labels[repeats.argmax()])
        elif met[dim.name]:
            found[dim] = _union(full[:1] or met[dim.name])
        else:
            raise LagrangeError(
                f"the members of {dim.name} are not known",
                f"list them, as with  {option('data', f'{dim.name}=FILE')} , or give the keys of a param over it",
                dim.place,
            )
        meet(dim, Members(found[dim].keys, dim))
    return {dim: found[dim] for dim in sets}


def _needs_every_member(symbol: Symbol) -> bool:
    return symbol.kind == "param" and symbol.definition is None and symbol.guard is None


def _union(parts: Sequence[Members]) -> Members:
    whole, *others = parts
    for part in others:
        columns = zip(whole.keys, part.written_as(whole).keys, strict=True)
        whole = Members(tuple(categorical(np.concatenate(pair)) for pair in columns), whole.source, whole.headings)
    return whole.distinct()


def over_members(symbol: Symbol, records: Records, members: Mapping[Symbol, Members]) -> Given:
    """Return a param's array, in the order of the members along its sets. An entry that has no row is NaN."""
    by_name = {dim.name: rows for dim, rows in members.items()}
    if records.values.ndim == 1 and (is_blank := pd.isna(records.values)).any():
        for dim, part in parts_of(symbol, _rows(symbol, records)):
            if dim is not None and dim.within:
                is_blank_stray = is_blank & (by_name[dim.name].positions_of(part) < 0)
                if is_blank_stray.any():
                    return over_members(symbol, records.only(~is_blank_stray), members)
    positions, shape, labels = [], list[int](), list[Labels | None]()
    for dim, part in parts_of(symbol, _rows(symbol, records)):
        if dim is not None and dim.within:
            positions.append(by_name[dim.name].require(part, dim))
            shape.append(len(by_name[dim.name].keys[0]))
            labels.append(None)
        else:
            positions.append(pd.factorize(part.keys[0])[0])
            distinct = distinct_in(part.keys[0])
            labels.append(distinct)
            shape.append(len(distinct))
    trailing = records.values.shape[1:]
    require_room(symbol.name, (*shape, *trailing), symbol.place)
    if len(records.values) and (repeats := pd.Index(np.ravel_multi_index(positions, shape)).duplicated()).any():
        raise repeated_label(symbol, ", ".join(column[repeats.argmax()] for column in records.keys))
    array = np.full((*shape, *trailing), np.nan, records.values.dtype)
    array[tuple(positions)] = records.values
    return Given(array, (*labels, *[None] * len(trailing)), keyed=True)
