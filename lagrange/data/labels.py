"""Giving each dim the labels of its data, and putting every array in their order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from lagrange.algebra.nodes import ONE, Expr, Index, Ref, Symbol
from lagrange.data.given import Given, Labels, label_of
from lagrange.errors import LagrangeError

_MOST_NAMED = 5


def dim_named(expr: Expr | None) -> str | None:
    factor = None if expr is None else expr.factor
    return factor.symbol.name if isinstance(factor, Ref) and factor.symbol.kind == "dim" else None


def dim_of(axis: Index) -> str | None:
    return dim_named(axis.hi) if axis.lo == ONE else None


def looks_up(symbol: Symbol) -> str | None:
    """The dim whose positions a parameter declared `in 1..n` holds."""
    return dim_named(symbol.upper) if symbol.integer and symbol.lower == ONE else None


def listed(labels: Iterable[str]) -> str:
    names = list(labels)
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


@dataclass
class _Order:
    labels: Labels
    source: str
    stated: bool = False
    """Whether the data lists the labels under the dim's name."""
    rival: str = ""
    """An array that has the same labels in another order."""


@dataclass
class Alignment:
    """The labels found so far, by dim; those of any other range are kept under its key and first label."""

    orders: dict[str, _Order] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def state(self, dim: str, labels: Labels) -> None:
        self.orders[dim] = _Order(labels, dim, stated=True)

    def arrange(self, arrays: Mapping[Symbol, Given]) -> dict[Symbol, Given]:
        for symbol, given in arrays.items():
            for axis, labels in zip(symbol.axes, given.labels, strict=True):
                if labels:
                    self._meet(symbol, axis, labels)
        self._label_by_look_ups(arrays)
        return {symbol: self._positions(symbol, self._reordered(symbol, given)) for symbol, given in arrays.items()}

    def _key(self, axis: Index, labels: Labels) -> str:
        """Two ranges such as 1..3 may be different sets, so they are one only where their labels overlap."""
        if dim := dim_of(axis):
            return dim
        stem = f"{axis.range_key} "
        alike = (key for key, order in self.orders.items() if key.startswith(stem) and set(labels) & set(order.labels))
        return next(alike, stem + labels[0])

    def _meet(self, symbol: Symbol, axis: Index, labels: Labels) -> None:
        order = self.orders.setdefault(self._key(axis, labels), _Order(_by_index(labels, axis), symbol.name))
        if labels == order.labels:
            return
        order.rival = symbol.name
        own, known = set(labels), set(order.labels)
        if own == known:
            return
        lacking = [label for label in order.labels if label not in own]
        extra = [label for label in labels if label not in known]
        faults = [f"lacks {listed(lacking)}, which {order.source} has"] if lacking else []
        faults += [f"has {listed(extra)}, which {order.source} lacks"] if extra else []
        raise LagrangeError(
            f"the labels do not match: {symbol.name} {', and '.join(faults)}",
            f"give every array over {dim_of(axis) or 'this range'} the same labels, in any order",
            symbol.place,
        )

    def _label_by_look_ups(self, arrays: Mapping[Symbol, Given]) -> None:
        """A dim that no array runs over takes the labels that its look-ups hold, as they first appear."""
        spanned = {name for symbol in arrays for axis in symbol.axes for name in axis.hi.names} | set(self.orders)
        for symbol, given in arrays.items():
            dim = looks_up(symbol)
            if dim and dim not in spanned and given.array.dtype == object:
                before = self.orders[dim].labels if dim in self.orders else ()
                held = (label_of(key) for key in given.array.flat if not pd.isna(key))
                self.orders[dim] = _Order(tuple(dict.fromkeys([*before, *held])), symbol.name)

    def _reordered(self, symbol: Symbol, given: Given) -> Given:
        array = given.array
        for position, (axis, labels) in enumerate(zip(symbol.axes, given.labels, strict=True)):
            if not labels:
                self._accept_unlabelled(symbol, dim_of(axis))
            elif labels != (wanted := self.orders[self._key(axis, labels)].labels):
                array = array[(slice(None),) * position + (pd.Index(labels).get_indexer(pd.Index(wanted)),)]
        return Given(array, given.labels)

    def _accept_unlabelled(self, symbol: Symbol, dim: str | None) -> None:
        order = self.orders.get(dim or "")
        if order is None or order.stated:
            return
        shuffled = _by_number(order.labels, 0) not in (None, order.labels)
        if order.rival or shuffled:
            raise LagrangeError(
                f"{symbol.name} has no labels along {dim}, and {order.rival or order.source} has its own in "
                "another order, so their entries cannot be matched",
                f'label {symbol.name} too, or state the order in the data: "{dim}": [{listed(order.labels)}]',
                symbol.place,
            )
        if order.source != symbol.name:
            self.notes.append(f"{symbol.name} has no labels along {dim}, so it is read in the order of {order.source}.")

    def _positions(self, symbol: Symbol, given: Given) -> Given:
        """A look-up's labels, as positions from 1."""
        dim = looks_up(symbol)
        if dim not in self.orders or sparse.issparse(given.array):
            return given
        labels = self.orders[dim].labels
        if given.array.dtype != object and not all(label.lstrip("-").isdecimal() for label in labels):
            self._accept_unlabelled(symbol, dim)
            return given
        keys = pd.Index([label_of(key) for key in given.array.flat])
        found = pd.Index(labels).get_indexer(keys)
        if (found < 0).any():
            raise LagrangeError(
                f"{symbol.name} holds {listed(keys[found < 0].unique())}, which is not a label of {dim}",
                f"{dim} has its labels from {self.orders[dim].source}: {listed(labels)}",
                symbol.place,
            )
        return Given((found + 1.0).reshape(np.shape(given.array)), given.labels)


def _by_number(labels: Labels, start: int) -> Labels | None:
    """The labels in rising order, if they are the whole numbers from `start`."""
    numerals = tuple(map(str, range(start, start + len(labels))))
    return numerals if set(numerals) == set(labels) else None


def _by_index(labels: Labels, axis: Index) -> Labels:
    """Labels that are the axis's own indices mean those indices."""
    return (axis.lo.number is not None and _by_number(labels, int(axis.lo.number))) or labels
