"""A table with a column for each of several params: which of its other columns label each."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from itertools import combinations, product

import numpy as np

from lagrange.algebra.nodes import Index, Symbol
from lagrange.data.arrays import as_frame, has_spare_index
from lagrange.data.axis_names import (
    KEY_HEADINGS,
    arc_ends,
    headings_of,
    is_over_set,
    labels_first,
    meant_names,
    names_axis,
    with_key_axes,
)
from lagrange.data.columns import Column, read_column
from lagrange.data.ranges import dim_of, looks_up
from lagrange.data.tables import Table
from lagrange.errors import LagrangeError

_MOST_KEYS = 8


def _shape(symbol: Symbol) -> tuple[str, ...]:
    return tuple(dim_of(axis) or axis.range_key for axis in symbol.axes)


class KeyedTable:
    """The columns before the first param's hold labels, as do later ones that are headed by a dim."""

    def __init__(
        self, table: Table, declared: Mapping[str, Symbol], shared: Collection[str], given: Collection[str]
    ) -> None:
        """The headings in `shared` are also found in other tables, and earlier sources gave the names in `given`."""
        self.table, self.headings = table, list(table.cells.columns)
        meant = meant_names(self.headings, declared).items()
        self.params = {heading: declared[name] for heading, name in meant if declared[name].kind == "param"}
        for heading in list(self.params)[:-1]:
            if not self._only_labels(heading, {*shared, *given}):
                break
            del self.params[heading]
        self.leading = self.headings[: self.headings.index(next(iter(self.params)))] if self.params else []
        if self.params and not self.leading and self._labels_too(self.headings[0], shared):
            self.leading = self.headings[:1]
        self._keyed = {heading: with_key_axes(symbol) for heading, symbol in self.params.items()}
        self.keys: dict[str, list[str]] = {}
        self._holds: dict[str, str] = {}
        """This gives the range whose labels a column holds, where that is settled."""
        widest_first = sorted(self.params, key=lambda heading: -len(self._keyed[heading].axes))
        for heading in widest_first:
            is_first = heading == widest_first[0]
            self.keys[heading] = self._first_keys(heading) if is_first else self._further_keys(heading)
            if len(self.keys[heading]) == len(shape := _shape(self._keyed[heading])):
                self._holds = dict(zip(self.keys[heading], shape, strict=True)) | self._holds

    def _is_text(self, heading: str) -> bool:
        return bool(self.table.values(heading).dtype == object)

    def _only_labels(self, heading: str, shared: Collection[str]) -> bool:
        """Tell whether a column that is headed by a param labels the others instead, as bus does in bus,demand."""
        symbol = self.params[heading]
        others = [other for other in self.params.values() if other is not symbol]
        if not (dim := looks_up(symbol)):
            return heading in shared and heading == self.headings[0] and self._is_text(heading)
        axes = [axis for other in others for axis in with_key_axes(other).axes if dim_of(axis) == dim]
        if not axes or any(_shape(other) == _shape(symbol) for other in others):
            return False
        before = self.headings[: self.headings.index(heading)]
        if any(names_axis(other, with_key_axes(symbol).axes) for other in before):
            return False
        widest = max(len(with_key_axes(other).axes) for other in others)
        is_key = heading in shared or self._is_text(heading) or names_axis(heading, axes)
        return is_key and len([other for other in before if other]) < widest

    def _labels_too(self, heading: str, shared: Collection[str]) -> bool:
        """A vector that heads several tables, such as the hours, also matches their rows."""
        symbol, cells = self.params[heading], self.table.cells[heading]
        is_key = heading in shared and len(symbol.axes) == 1 and len(self.params) > 1 and not looks_up(symbol)
        is_key &= heading.casefold() in KEY_HEADINGS or names_axis(heading, symbol.axes)
        is_key &= not any(other in shared for other in self.params if other != heading)  # Not a copy of the table.
        return (
            is_key
            and cells.is_unique
            and bool(cells.str.isdecimal().all())
            and all(_shape(other) == _shape(symbol) for other in self.params.values())
        )

    def _named_for(self, axis: Index) -> list[str]:
        free = [heading for heading in self.headings if heading not in self.params]
        return [heading for heading in free if heading in axis.hi.names or names_axis(heading, [axis])]

    def _first_keys(self, heading: str) -> list[str]:
        symbol, keys = self._keyed[heading], list(self.leading)
        if has_spare_index(self.table, [*keys, heading], symbol, keyed=True):
            keys = keys[1:]
        self.leading, rank = list(keys), len(symbol.axes)
        named = [key for key in self.headings if any(key in self._named_for(axis) for axis in symbol.axes)]
        ends = arc_ends([key for key in self.headings if key not in self.params])
        if ends and len(keys) != rank and len({*named, *ends}) == rank:
            named = [key for key in self.headings if key in (*named, *ends)]
        if len(keys) < rank or (len(named) == rank and any(self._claimed_by_other(key, symbol) for key in keys)):
            keys += [key for key in named if key not in keys]
        if len(keys) > rank:  # Some columns only describe the rows.
            ranked = sorted(keys, key=lambda key: key not in named)[:_MOST_KEYS]
            choices = [sorted(choice, key=keys.index) for choice in combinations(ranked, rank)]
            distinct = (choice for choice in choices if not self.table.cells.duplicated(choice).any())
            keys = choices[0] if set(choices[0]) <= set(named) else next(distinct, choices[0])
        if len(keys) > 1:
            self.table = self.table.with_repeated_labels(keys)
        return [keys[at] for at in labels_first(keys, symbol)]

    def _claimed_by_other(self, key: str, symbol: Symbol) -> bool:
        axes = [axis for other in self._keyed.values() for axis in other.axes]
        return names_axis(key, axes) and not names_axis(key, symbol.axes)

    def _candidates(self, heading: str, axis: Index) -> list[str]:
        """Return the columns that may hold an axis's labels, from the surest sign that any shows."""
        along = dim_of(axis) or axis.range_key
        first = next(iter(self.keys.values()))
        labels = {cell for key in first for cell in self.table.cells[key]}
        look_ups = [other for other, symbol in self.params.items() if looks_up(symbol) == along and other != heading]
        look_ups = [
            other
            for other in look_ups
            if names_axis(other, [axis]) or (first and not labels.issuperset(self.table.cells[other]))
        ]
        beside = self.headings[: self.headings.index(heading)][-1:]
        spare = [other for other in beside if other not in (*self.params, *self._holds) and self._is_text(other)]
        # A second table, set beside the first, has its own labels and ends on another row.
        apart = [key for key in spare if first and (self.table.missing(key) != self.table.missing(first[0])).any()]
        held = [key for key, held in self._holds.items() if held == along]
        return held or self._named_for(axis) or look_ups or apart

    def _further_keys(self, heading: str) -> list[str]:
        symbol, first = self._keyed[heading], next(iter(self.keys.values()))
        if alike := [keys for other, keys in self.keys.items() if _shape(self._keyed[other]) == _shape(symbol)]:
            return alike[0]
        choices = [list(keys) for keys in product(*(self._candidates(heading, axis) for axis in symbol.axes))]
        choices = [keys for keys in choices if len(set(keys)) == len(keys)]
        if not choices and len(first) <= len(symbol.axes):
            return first
        choices = choices or [list(keys) for keys in combinations(first, len(symbol.axes))]
        fitting = [keys for keys in choices if self._first_clash(heading, keys) is None]
        if len(fitting) > 1:
            raise LagrangeError(
                f"{self.table.path}: the column {heading} may be labelled by "
                + " or by ".join(", ".join(keys) for keys in fitting),
                f"give {symbol.name} a table of its own",
            )
        return (fitting or choices)[0]

    def _first_clash(self, heading: str, keys: list[str]) -> tuple[int, int] | None:
        """Return two rows that have the same labels and different values."""
        cells, values = self.table.cells, self.table.values(heading).tolist()
        labels = list(map(tuple, cells[keys].to_numpy().tolist()))
        seen: dict[tuple[str, ...], int] = {}
        for row in np.flatnonzero(~self.table.missing(heading)).tolist():
            if values[earlier := seen.setdefault(labels[row], row)] != values[row]:
                return earlier, row
        return None

    def unused(self) -> list[str]:
        """Return the columns that hold neither values nor labels."""
        used = {"", *self.params, *(key for keys in self.keys.values() for key in keys)}
        return [heading for heading in self.headings if heading not in used]

    def is_foreign(self, heading: str) -> bool:
        """Tell whether the table seems to be about something else than this param, and only shares its heading."""
        symbol, keys = self._keyed[heading], self.keys[heading]
        shapes = [_shape(other) for other in self.params.values()]
        is_named = any(key.casefold() in headings_of(axis) for key in keys for axis in symbol.axes)
        return len(shapes) > 1 and shapes.count(_shape(self.params[heading])) == 1 and not is_named

    def column(self, heading: str) -> Column:
        symbol, keys = self._keyed[heading], self.keys[heading]
        table = self._rows_of(heading)
        if not symbol.axes:
            entry = read_column(table, heading, symbol)
            return Column(entry.value[0], entry.blank)
        if heading in keys:
            entries = read_column(table, heading, symbol)
            return Column(dict(zip(table.cells[heading], entries.value, strict=True)), entries.blank)
        return as_frame(table, symbol, [*keys, heading])

    def _rows_of(self, heading: str) -> Table:
        """Return one row for each entry of a param, where the table has more for the sake of another."""
        table, symbol, keys = self.table, self.params[heading], self.keys[heading]
        fellows = [other for other, param in self.params.items() if _shape(param) == _shape(symbol)]
        if symbol.axes and len(fellows) == len(self.params):
            return table
        is_blank = np.logical_and.reduce([table.missing(other) for other in fellows])
        if symbol.axes and not keys:
            is_needed = any(self.params[other].definition is None for other in fellows) and not is_blank.all()
            return table.only(np.arange(len(is_blank)) <= np.flatnonzero(~is_blank)[-1]) if is_needed else table
        is_unlabelled = (table.cells[keys] == "").all(axis="columns").to_numpy() & bool(keys)
        kept = ~(is_blank & (is_unlabelled | is_over_set(symbol)))
        if not keys or keys != next(iter(self.keys.values())):
            self._refuse_clash(heading, keys)
            groups = table.cells.groupby(keys, sort=False).ngroup().to_numpy() if keys else np.zeros(len(kept))
            order = np.lexsort((table.missing(heading), groups))
            kept &= np.isin(np.arange(len(kept)), order[np.unique(groups[order], return_index=True)[1]])
        return table.only(kept) if kept.any() else table

    def _refuse_clash(self, heading: str, keys: list[str]) -> None:
        if clash := self._first_clash(heading, keys):
            earlier, later = (self.table.cells.iloc[row] for row in clash)
            entry = self.params[heading].name + (f"[{', '.join(later[keys])}]" if keys else "")
            cause = f"{entry} is {later[heading]} here, but {earlier[heading]} in an earlier row"
            raise self.table.fault(heading, clash[1], cause, "give it one value, or declare it with more indices")
