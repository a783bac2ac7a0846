"""The full list of a dim's labels, where a param with a default, a set or a look-up may hold only some of them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from lagrange.algebra.nodes import Symbol
from lagrange.data.axis_names import is_over_set
from lagrange.data.coerce import Given, Labels, NamedPositions, RowNumbers
from lagrange.data.label_matching import respelt, unknown_labels
from lagrange.data.ranges import dim_of
from lagrange.evaluation.memory import require_room
from lagrange.syntax.suggest import nearest

_MOST_COMPARISONS = 20_000
_SLIP = 0.8
"""Two labels that are this much alike may be one, mistyped."""


@dataclass(frozen=True)
class Mention:
    """A symbol's data names these labels of a dim: along its axis at `position`, or else in its values or members."""

    symbol: Symbol
    labels: Labels
    position: int | None = None

    @property
    def is_whole(self) -> bool:
        has_no_rows = not self.labels and is_over_set(self.symbol)
        return self.position is not None and self.symbol.definition is None and not has_no_rows


@dataclass
class Completion:
    """This pads the arrays that have defaults with NaN, so that all arrays over a dim have the same labels."""

    arrays: dict[Symbol, Given]
    stated: Mapping[str, Labels]
    sizes: Mapping[str, int | None]
    """These dims have a size without their labels, which is None if it is yet to be worked out."""
    notes: list[str]
    found: dict[str, tuple[Labels, str]] = field(default_factory=dict)
    """Where some array lacks labels or none has any, a dim has these, from this source."""

    def complete(self, others: Mapping[str, Sequence[Mention]]) -> None:
        mentions: dict[str, list[Mention]] = {}
        for symbol, given in list(self.arrays.items()):
            for position, (axis, labels) in enumerate(zip(symbol.axes, given.labels, strict=True)):
                if labels is not None and (dim := dim_of(axis)):
                    mentions.setdefault(dim, []).append(Mention(symbol, labels, position))
                elif labels is not None and axis.lo.number is not None and axis.hi.number is not None:
                    span = range(int(axis.lo.number), int(axis.hi.number) + 1)
                    self._pad_by_index([Mention(symbol, labels, position)], span)
        for dim in dict.fromkeys([*mentions, *others]):
            self._complete(dim, [*mentions.get(dim, ()), *others.get(dim, ())])

    def _complete(self, dim: str, mentions: list[Mention]) -> None:
        axes = [mention for mention in mentions if mention.position is not None]
        whole = next((mention for mention in axes if mention.is_whole), None)
        if dim in self.stated:
            known, source = self.stated[dim], dim
        elif whole is not None:
            known, source = whole.labels, whole.symbol.name
        elif dim in self.sizes and (not axes or self._pad_by_index(axes, range(1, (self.sizes[dim] or 0) + 1))):
            return
        else:
            known, source = self._gathered(dim, axes if dim in self.sizes else mentions)
        spelt = [replace(mention, labels=respelt(mention.labels, known)) for mention in axes]
        held = set(known)
        full = [mention for mention in spelt if mention.is_whole or held <= set(mention.labels)]
        if full and dim not in self.stated and set(full[0].labels) == held:
            known, source = full[0].labels, full[0].symbol.name
        if len(full) < len(spelt) or not full:
            self.found[dim] = known, source
        for mention in spelt:
            if mention in full:
                self._relabel(mention, mention.labels)
            elif strays := [label for label in mention.labels if label not in held]:
                raise unknown_labels(f"{mention.symbol.name} has", strays, dim, known, mention.symbol.place)
            else:
                self._pad(mention, known)

    def _gathered(self, dim: str, mentions: Sequence[Mention]) -> tuple[Labels, str]:
        """Return every label that is mentioned, led by the longest list, and the source of that list."""
        longest = max(mentions, key=lambda mention: len(mention.labels))
        known, holders = longest.labels, dict[str, set[str]]()
        for mention in mentions:
            labels = respelt(mention.labels, known)
            holders.setdefault(mention.symbol.name, set()).update(labels)
            if not set(labels) <= set(known):
                known = tuple(dict.fromkeys((*known, *labels)))
        twins = _differing_in_case(dim, known)
        if all(len(labels) < len(known) for labels in holders.values()):
            self.notes.append(
                f"No table lists all of {dim}, so it has the {len(known)} labels in {', '.join(holders)}."
            )
            self.notes += [] if twins else _slips(dim, known, holders)
        self.notes += twins
        return known, longest.symbol.name

    def _pad_by_index(self, mentions: Sequence[Mention], span: range) -> bool:
        """Pad arrays whose labels are some of the indices, and tell whether they all are."""
        if any(mention.is_whole or isinstance(mention.labels, RowNumbers | NamedPositions) for mention in mentions):
            return False
        numbers = (re.fullmatch(r"0|-?[1-9]\d{0,17}", label) for mention in mentions for label in mention.labels)
        if not span or not all(number and int(number[0]) in span for number in numbers):
            return False
        if any(len(mention.labels) < len(span) for mention in mentions):
            require_room(mentions[0].symbol.name, [len(span)], mentions[0].symbol.place)
            for mention in mentions:
                self._pad(mention, tuple(map(str, span)))
                self._relabel(mention, None)
        return True

    def _relabel(self, mention: Mention, labels: Labels | None) -> None:
        given = self.arrays[mention.symbol]
        changed = tuple(labels if at == mention.position else old for at, old in enumerate(given.labels))
        self.arrays[mention.symbol] = replace(given, labels=changed)

    def _pad(self, mention: Mention, known: Labels) -> None:
        symbol, given, position = mention.symbol, self.arrays[mention.symbol], mention.position or 0
        shape = [len(known) if at == position else count for at, count in enumerate(given.array.shape)]
        require_room(symbol.name, shape, symbol.place)
        array = np.full(shape, np.nan, given.array.dtype)
        array[(slice(None),) * position + (pd.Index(known).get_indexer(pd.Index(mention.labels)),)] = given.array
        self.arrays[symbol] = replace(given, array=array)
        self._relabel(mention, known)


def _differing_in_case(dim: str, known: Labels) -> list[str]:
    """Warn of two labels such as Oslo and OSLO. Single letters often differ in case on purpose."""
    first: dict[str, str] = {}
    for label in known:
        if len(label) > 1 and (twin := first.setdefault(label.casefold(), label)) != label:
            return [f"Warning: {dim} has both {twin} and {label}. If they are one, spell them alike."]
    return []


def _slips(dim: str, known: Labels, holders: Mapping[str, set[str]]) -> list[str]:
    """Warn of a label in one table that is nearly a label of the others. Labels that differ in a number are apart."""
    counts = Counter(label for labels in holders.values() for label in labels)
    budget = _MOST_COMPARISONS
    for name, labels in sorted(holders.items(), key=lambda holder: len(holder[1])):
        others: dict[str, list[str]] = {}
        for label in known:
            if label not in labels:
                others.setdefault(re.sub(r"\D", "", label), []).append(label)
        for label in sorted(label for label in labels if counts[label] == 1):
            rivals = others.get(re.sub(r"\D", "", label), [])
            if rivals and (budget := budget - len(rivals)) >= 0 and (meant := nearest(label, rivals, _SLIP)):
                return [f"Warning: only {name} has the label {label} of {dim}. If that means {meant}, mend it."]
    return []
