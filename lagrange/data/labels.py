"""Giving each dim the labels of its data, and putting every array in their order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from lagrange.algebra.nodes import ONE, Index, Symbol
from lagrange.algebra.problem import Problem
from lagrange.algebra.sets import size_of
from lagrange.data.coerce import Given, Labels, NamedPositions, RowNumbers, label_of
from lagrange.data.completion import Completion, Mention
from lagrange.data.label_matching import listed, positions_in, suggestion, unknown_labels
from lagrange.data.label_order import rising_orders
from lagrange.data.look_ups import Use, is_count, look_up_uses
from lagrange.data.numerals import is_numeral
from lagrange.data.order_dependence import OrderDependence
from lagrange.data.ranges import dim_of, looked_up_axis, looks_up
from lagrange.data.totals import without_totals
from lagrange.errors import LagrangeError


@dataclass
class _Order:
    labels: Labels
    source: str
    stated: bool = False
    """An order is stated if the data lists the labels under the dim's name."""
    conflicting: str = ""
    """This array has the same labels in another order."""
    axis: Index | None = None
    """The labels name this range, which is None while only the dim's list has them."""
    keyed: bool = True
    """Labels that name samples or features are not keys, and keep their places."""
    moved: bool = False
    """This is true if sorting changed the order in which the labels came."""


@dataclass
class Alignment:
    """The labels found so far, by dim; those of any other range are kept under its key and first label."""

    problem: Problem
    orders: dict[str, _Order] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    counts: set[str] = field(default_factory=set)
    """These params are declared `in 1..n`, but the model uses them only as numbers, and the data gives numbers."""

    def state(self, dim: str, labels: Labels) -> None:
        self.orders[dim] = _Order(labels, dim, stated=True)

    def arrange(
        self, arrays: Mapping[Symbol, Given], sizes: Mapping[str, int], mentions: Mapping[str, Sequence[Mention]]
    ) -> dict[Symbol, Given]:
        """The data gives some `sizes` outright, and the members of sets make `mentions` of labels."""
        listed_by_dim = {dim: order.labels for dim, order in self.orders.items()}
        numeric = (symbol.name for symbol, given in arrays.items() if looks_up(symbol) and given.array.dtype != object)
        self.counts = {name for name in numeric if is_count(self._uses[name])}
        arrays = self._without_refuted_positions(arrays)
        arrays = without_totals(arrays, listed_by_dim, self.notes)
        completion = Completion(arrays, listed_by_dim, self._sizes(arrays, sizes), self.notes)
        completion.complete(self._with_look_ups(arrays, mentions))
        for name, (gathered, source) in completion.found.items():
            ordered = gathered if isinstance(gathered, RowNumbers) else _by_number(gathered, 1) or gathered
            self.orders.setdefault(name, _Order(ordered, source, axis=Index(ONE, size_of(self._dims[name]))))
        for symbol, given in arrays.items():
            for axis, labels in zip(symbol.axes, given.labels, strict=True):
                if labels:
                    order = self._unify(symbol, axis, labels)
                    order.axis, order.keyed = axis, order.keyed and given.keyed
                elif (dim := dim_of(axis)) in self.orders:
                    self.orders[dim].axis = axis
        self.counts -= {symbol.name for symbol, given in arrays.items() if self._cannot_count(symbol, given)}
        self._label_by_look_ups(arrays)
        for order in self.orders.values():
            if order.axis is not None and len(order.labels) > 1 and self._dependence.matters(order.axis):
                self._fix_order(order, order.axis)
        return {symbol: self._positions(symbol, self._reordered(symbol, given)) for symbol, given in arrays.items()}

    @cached_property
    def _dependence(self) -> OrderDependence:
        return OrderDependence(self.problem, self.counts)

    @cached_property
    def _uses(self) -> dict[str, set[Use]]:
        return look_up_uses(self.problem)

    def _without_refuted_positions(self, arrays: Mapping[Symbol, Given]) -> dict[Symbol, Given]:
        """A named index 0, 1, 2 is no labelling if other data has other labels, or a look-up points to entry 3."""
        held = [(dim, order.labels) for dim, order in self.orders.items()]
        for symbol, given in arrays.items():
            pairs = zip(symbol.axes, given.labels, strict=True)
            held += [(dim_of(axis) or axis.range_key, labels) for axis, labels in pairs if labels]
        look_ups = [
            (looks_up(symbol), given.array)
            for symbol, given in arrays.items()
            if looks_up(symbol) and symbol.name not in self.counts and not sparse.issparse(given.array)
        ]

        def is_refuted(axis: Index, labels: Labels | None) -> bool:
            if not isinstance(labels, NamedPositions):
                return False
            along = dim_of(axis) or axis.range_key
            return any(key == along and set(other) != set(labels) for key, other in held) or any(
                dim == along and (array.dtype == object or np.any(array == len(labels))) for dim, array in look_ups
            )

        kept = {}
        for symbol, given in arrays.items():
            pairs = zip(symbol.axes, given.labels, strict=True)
            kept[symbol] = replace(given, labels=tuple(None if is_refuted(*pair) else pair[1] for pair in pairs))
        return kept

    @cached_property
    def _dims(self) -> dict[str, Symbol]:
        return {symbol.name: symbol for symbol in self.problem.symbols if symbol.kind == "dim"}

    def _is_set(self, dim: str | None) -> bool:
        return dim in self._dims and self._dims[dim].is_set

    def _sizes(self, arrays: Mapping[Symbol, Given], stated: Mapping[str, int]) -> dict[str, int | None]:
        """Return the dims that have a size without any labels. It is None where it follows from a formula."""
        sizes: dict[str, int | None] = {}
        for symbol, given in arrays.items():
            for axis, labels, count in zip(symbol.axes, given.labels, given.array.shape, strict=True):
                if labels is None and (dim := dim_of(axis)):
                    sizes[dim] = count
        for name, symbol in self._dims.items():
            if symbol.definition is not None:
                sizes[name] = sizes.get(name) if symbol.definition.number is None else int(symbol.definition.number)
        return {**sizes, **stated}

    def _with_look_ups(
        self, arrays: Mapping[Symbol, Given], mentions: Mapping[str, Sequence[Mention]]
    ) -> dict[str, Sequence[Mention]]:
        """Add the labels in the arrays that point into a set. A scalar only chooses among the members."""
        more = dict(mentions)
        for symbol, given in arrays.items():
            dim = looks_up(symbol) or ""
            if self._is_set(dim) and symbol.axes and not sparse.issparse(given.array):
                labels = dict.fromkeys(label_of(key) for key in pd.unique(given.array.ravel()) if not pd.isna(key))
                more[dim] = [*more.get(dim, ()), Mention(symbol, tuple(labels))]
        return more

    def _fix_order(self, order: _Order, axis: Index) -> None:
        """Sort numbers and dates along a range whose order matters, and name any other order that is used."""
        along = dim_of(axis) or f"the range of {order.source}"
        rising = rising_orders(order.labels)
        if order.labels in rising and len(rising) == 1:
            return
        if isinstance(order.labels, RowNumbers):
            self.notes.append(
                f"Warning: order matters along {along}, and the rows of {order.source} are read as they stand, though "
                f"their index is out of order: {listed(order.labels)}. To sort them by it, give the index a name."
            )
            return
        if rising and order.keyed and not order.stated and order.labels not in rising:
            if len(rising) > 1:
                readings = "decimals or dates" if is_numeral(order.labels[0]) else "day/month or month/day"
                raise LagrangeError(
                    f"order matters along {along}, but the labels of {order.source} ({listed(order.labels)}) are "
                    f"out of order, and may be {readings}",
                    "write dates as 2026-01-31, or sort the rows",
                )
            order.labels, order.moved = rising[0], True
            self.notes.append(f"Order matters along {along}, so its labels are sorted: {listed(order.labels)}.")
            return
        origin = "the order that the data lists" if order.stated else f"the order of {order.source}"
        self.notes.append(f"Order matters along {along}, which is in {origin}: {listed(order.labels)}.")
        if len(rising) > 1 and is_numeral(order.labels[0]) and order.labels != rising[0] and not order.stated:
            self.notes.append(f"The labels of {along} are read as dates. If they are decimals, sort the rows.")
        if order.conflicting and not order.stated:
            mend = f"list the labels in the data under the name {along}" if dim_of(axis) else "give both one order"
            self.notes.append(
                f"Warning: {order.source} and {order.conflicting} disagree on the order of {along}, and that of "
                f"{order.source} is used. To settle it, {mend}."
            )

    def _key(self, axis: Index, labels: Labels) -> str:
        """Two ranges such as 1..3 may be different sets, so they are one only where their labels overlap."""
        if dim := dim_of(axis):
            return dim
        stem = f"{axis.range_key} "
        alike = (key for key, order in self.orders.items() if key.startswith(stem) and set(labels) & set(order.labels))
        return next(alike, stem + labels[0])

    def _unify(self, symbol: Symbol, axis: Index, labels: Labels) -> _Order:
        order = self.orders.setdefault(self._key(axis, labels), _Order(_by_index(labels, axis), symbol.name))
        if isinstance(order.labels, RowNumbers) and not isinstance(labels, RowNumbers):
            order.labels = _by_index(tuple(order.labels), axis)
        if labels == order.labels:
            return order
        order.conflicting = symbol.name
        held, known = set(labels), set(order.labels)
        if held == known:
            return order
        lacking = [label for label in order.labels if label not in held]
        extra = [label for label in labels if label not in known]
        faults = [f"lacks {listed(lacking)}, which {order.source} has"] if lacking else []
        faults += [f"has {listed(extra)}, which {order.source} lacks"] if extra else []
        raise LagrangeError(
            f"the labels do not match: {symbol.name} {', and '.join(faults)}",
            (suggestion(extra[0], lacking) if extra else "")
            + f"give every array over {dim_of(axis) or 'this range'} the same labels, in any order",
            symbol.place,
        )

    def _cannot_count(self, symbol: Symbol, given: Given) -> bool:
        """Tell whether a param that would be a count holds labels outside 1..n, such as years."""
        order = self.orders.get(looks_up(symbol) or "")
        if symbol.name not in self.counts or order is None or sparse.issparse(given.array):
            return False
        return not _are_counts(given, order.labels) and set(map(label_of, given.array.flat)) <= set(order.labels)

    def _label_by_look_ups(self, arrays: Mapping[Symbol, Given]) -> None:
        """A dim that no array runs over takes the labels that its look-ups hold, as they first appear."""
        spanned = {name for symbol in arrays for axis in symbol.axes for name in axis.hi.names} | set(self.orders)
        for symbol, given in arrays.items():
            dim = looks_up(symbol)
            if dim and dim not in spanned and given.array.dtype == object:
                before = self.orders[dim].labels if dim in self.orders else ()
                held = (label_of(key) for key in given.array.flat if not pd.isna(key))
                self.orders[dim] = _Order(tuple(dict.fromkeys([*before, *held])), symbol.name)
            if dim in self.orders and symbol.name not in self.counts:
                self.orders[dim].axis = looked_up_axis(symbol)

    def _reordered(self, symbol: Symbol, given: Given) -> Given:
        array = given.array
        for position, (axis, labels) in enumerate(zip(symbol.axes, given.labels, strict=True)):
            if not labels:
                self._accept_unlabelled(symbol, dim_of(axis))
            elif labels != (wanted := self.orders[self._key(axis, labels)].labels):
                array = array[(slice(None),) * position + (pd.Index(labels).get_indexer(pd.Index(wanted)),)]
        return replace(given, array=array)

    def _accept_unlabelled(self, symbol: Symbol, dim: str | None) -> None:
        order = self.orders.get(dim or "")
        if order is None or order.stated:
            return
        shuffled = _by_number(order.labels, 0) not in (None, order.labels)
        if order.conflicting or shuffled or order.moved:
            raise LagrangeError(
                f"{symbol.name} has no labels along {dim}, and {order.conflicting or order.source} has its own in "
                "another order, so their entries cannot be matched",
                f'label {symbol.name} too, or state the order in the data: "{dim}": [{listed(order.labels)}]',
                symbol.place,
            )
        if order.source != symbol.name:
            self.notes.append(f"{symbol.name} has no labels along {dim}, so it is read in the order of {order.source}.")

    def _positions(self, symbol: Symbol, given: Given) -> Given:
        """Replace a look-up's labels by positions from 1."""
        dim = looks_up(symbol)
        if dim not in self.orders or sparse.issparse(given.array):
            return given
        labels = self.orders[dim].labels
        is_numeric, is_counted = given.array.dtype != object, symbol.name in self.counts
        is_set = self._is_set(dim)
        if is_numeric and (is_counted or not is_set) and not all(label.lstrip("-").isdecimal() for label in labels):
            if not is_counted:
                self._accept_unlabelled(symbol, dim)
            return given
        is_given = ~pd.isna(given.array.ravel())
        keys = pd.Index([label_of(key) for key in given.array.ravel()[is_given]], dtype=object)
        codes, distinct = keys.factorize()
        found = positions_in(labels, list(map(str, distinct)))[codes]
        positions = np.full(np.shape(given.array), np.nan)
        positions.flat[is_given] = found + 1.0
        are_labels, uses = bool((found >= 0).all()), self._uses[symbol.name]
        are_counts = is_numeric and _are_counts(given, labels)
        is_ambiguous = are_labels and are_counts and not np.array_equal(positions, given.array, equal_nan=True)
        if is_counted:
            if is_ambiguous:
                self.notes.append(f"The model uses {symbol.name} as a number, so it is not read as a label of {dim}.")
            return given
        if are_counts and not are_labels and not is_set and ("offset" in uses or not uses):
            self.notes.append(
                f"{symbol.name} holds {keys[found < 0][0]}, which is no label of {dim}, so it counts from 1."
            )
            self.counts.add(symbol.name)
            return given
        if not are_labels:
            raise unknown_labels(f"{symbol.name} holds", keys[found < 0].unique().tolist(), dim, labels, symbol.place)
        if is_count(uses) and len(keys):
            self.notes.append(
                f"Warning: the model uses {symbol.name} as a number, but it holds labels of {dim}, so it takes their "
                f"positions: {keys[0]} stands for {found[0] + 1}."
            )
        elif is_ambiguous and not is_set and uses and "subscript" not in uses:
            at = int(np.argmax((positions != given.array).ravel()[is_given]))
            self.notes.append(
                f"Warning: {symbol.name} may be a label of {dim} or a count, and is read as a label: {keys[at]} stands "
                f"for position {found[at] + 1}. If it is a count, declare it  integer > 0 <= {dim} ."
            )
        return Given(positions, given.labels)


def _are_counts(given: Given, labels: Labels) -> bool:
    return bool((np.isin(given.array, np.arange(1, len(labels) + 1)) | pd.isna(given.array)).all())


def _by_number(labels: Labels, start: int) -> Labels | None:
    """Return the labels in rising order, if they are the whole numbers from `start`."""
    numerals = tuple(map(str, range(start, start + len(labels))))
    return numerals if set(numerals) == set(labels) else None


def _by_index(labels: Labels, axis: Index) -> Labels:
    """Labels that are the axis's own indices mean those indices."""
    if isinstance(labels, RowNumbers):
        return labels
    return (axis.lo.number is not None and _by_number(labels, int(axis.lo.number))) or labels
