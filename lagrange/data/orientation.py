"""Turning a table the right way round, by the names of its axes and by the labels of the other data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from lagrange.algebra.nodes import Symbol
from lagrange.data.axis_names import axis_order, names_axis
from lagrange.data.coerce import Given, Labels
from lagrange.data.label_matching import listed, positions_in
from lagrange.data.ranges import dim_of
from lagrange.data.records import Records, keyed_symbol
from lagrange.errors import LagrangeError

Order = tuple[int, ...]
"""An order gives, for each of a symbol's axes, the position of the data's axis that it takes."""

_MOST_AXES = 4


@dataclass
class _Known:
    whole: dict[str | None, Labels]
    some: dict[str | None, set[str]] = field(default_factory=dict)
    """A dim may have more labels than these. Numbers are left out, as any dim may have them."""


@dataclass
class _Table:
    symbol: Symbol
    data: Given | Records
    dims: list[str | None] = field(init=False)
    order: Order = field(init=False)
    is_named: bool = field(init=False)

    def __post_init__(self) -> None:
        keyed, names = keyed_symbol(self.symbol), self.data.axis_names
        self.dims = [dim_of(axis) for axis in keyed.axes][: len(self.data.labels)]
        has_names = len(names) == len(keyed.axes) == len(self.data.labels)
        self.order = tuple(axis_order(names, keyed)) if has_names else self.as_written
        self.is_named = has_names and any(
            name in axis.hi.names or names_axis(name, [axis]) for name in names if name for axis in keyed.axes
        )

    @property
    def as_written(self) -> Order:
        return tuple(range(len(self.dims)))

    @property
    def can_turn(self) -> bool:
        is_keyed = isinstance(self.data, Records) or self.data.keyed
        return is_keyed and len(set(self.dims)) > 1 and len(self.dims) <= _MOST_AXES and any(self.data.labels)

    def others(self) -> list[Order]:
        """Return the orders that give some axis of the data to another dim."""

        def takers(order: Order) -> tuple[str | None, ...]:
            return tuple(self.dims[order.index(at)] for at in self.as_written)

        distinct = {takers(order): order for order in reversed(list(permutations(self.as_written)))}
        return [order for taken, order in distinct.items() if taken != takers(self.order)]

    @property
    def is_whole(self) -> bool:
        return isinstance(self.data, Given) and self.symbol.definition is None

    def fit(self, order: Order, known: _Known) -> tuple[int, bool]:
        """Return how many labels are known to their dims in this order, and whether nothing speaks against it."""
        matches, fits = 0, True
        for dim, at in zip(self.dims, order, strict=True):
            labels = self.data.labels[at]
            if dim in known.whole and labels:
                found = int((positions_in(known.whole[dim], labels) >= 0).sum())
                matches += found
                fits &= found == len(labels) and not (self.is_whole and found < len(known.whole[dim]))
            elif dim in known.whole and labels is None and isinstance(self.data, Given):
                fits &= self.data.array.shape[at] == len(known.whole[dim])
            elif dim in known.some and labels:
                matches += len(known.some[dim].intersection(labels))
        return matches, fits

    def teach(self, known: _Known) -> None:
        for dim, at in zip(self.dims, self.order, strict=True):
            if dim and (labels := self.data.labels[at]) and self.is_whole:
                known.whole.setdefault(dim, labels)
            elif dim and labels:
                known.some.setdefault(dim, set()).update(label for label in labels if not label.isdecimal())


def axis_orders(
    data: Mapping[Symbol, Given | Records], stated: Mapping[str, Labels], notes: list[str]
) -> dict[Symbol, Order]:
    """Return the orders of the tables that must be transposed. Names decide, unless the other labels refute them."""
    tables = [_Table(symbol, given) for symbol, given in data.items()]
    pending = sorted((table for table in tables if table.can_turn), key=lambda table: not table.is_named)
    known = _Known(dict(stated.items()))
    for table in tables:
        if pending and not table.can_turn:
            table.teach(known)
    guessed: list[_Table] = []
    while pending:
        decidable = [
            table for table in pending if table.is_named or not {*known.whole, *known.some}.isdisjoint(table.dims)
        ]
        table = (decidable or pending)[0]
        guessed += [] if decidable else [table]
        pending = [other for other in pending if other is not table]
        _turn(table, known, guessed, notes)
        table.teach(known)
    turned = [table for table in tables if table.order != table.as_written]
    notes += map(_transposal, turned)
    return {table.symbol: table.order for table in turned}


def _turn(table: _Table, known: _Known, guessed: Sequence[_Table], notes: list[str]) -> None:
    matches, fits = table.fit(table.order, known)
    if fits and table.is_named:
        return
    rivals = {order: table.fit(order, known) for order in table.others()}
    if fits and (matches or not known.whole.keys().isdisjoint(table.dims)):
        if matches and (matches, True) in rivals.values() and not _is_symmetric(table.data):
            notes.append(
                f"Warning: the labels of {table.symbol.name} fit either way round, so it is read as it stands, with "
                f"{table.dims[0]} first. To settle it, head its first column with the name of its dim."
            )
        return
    best = max(rivals, key=lambda order: rivals[order])
    if rivals[best][0] <= matches and not (rivals[best] == (matches, True) and matches):
        return
    if doubtful := [other for other in guessed if set(table.dims) - {None} <= set(other.dims)]:
        raise LagrangeError(
            f"{table.symbol.name} and {doubtful[0].symbol.name} lie different ways round, and it is ambiguous which is "
            f"right: {listed(table.data.labels[0] or ())} may be labels of {' or of '.join(filter(None, table.dims))}",
            "head the first column of one of them with the name of its dim, or list that dim's labels",
            table.symbol.place,
        )
    table.order = best


def _is_symmetric(data: Given | Records) -> bool:
    return isinstance(data, Given) and len(set(data.labels)) == 1 and np.array_equal(data.array, data.array.T)


def _transposal(table: _Table) -> str:
    by_label = [table.dims[table.order.index(at)] for at in table.as_written]
    names = table.data.axis_names if table.is_named and all(table.data.axis_names) else by_label
    order = ", ".join(str(name or "unnamed") for name in names)
    return f"The data for {table.symbol.name} has its axes in the order {order}, and is transposed to fit the model."
