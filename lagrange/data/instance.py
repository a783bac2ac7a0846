"""A model's data, checked and put in the order of its indices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lagrange.algebra.nodes import Expr, Index, Tensor
from lagrange.data.entry_names import entry_name
from lagrange.evaluation.evaluate import evaluate


@dataclass(frozen=True)
class Instance:
    values: Mapping[str, Any]
    """Dims are ints, and params are float arrays (scalars too) or sparse arrays."""
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The names that the data gave to the positions of a dim."""
    notes: tuple[str, ...] = ()
    """The notes say how the data was read."""
    formulas: Mapping[str, object] = field(default_factory=dict)
    """The data gave these for the functions and cones that the model declares with no formula."""
    defaulted: frozenset[str] = frozenset()
    """The data gave no value for these params, so they have their defaults."""
    members: Mapping[str, Sequence[tuple[str, ...]]] = field(default_factory=dict)
    """Each member of a set of tuples has a label for each key; in `labels`, these are joined by a comma and a space."""
    filled: Mapping[str, Any] = field(default_factory=dict)
    """The data gave only some entries of these params. Each has a mask of the others, which have its default."""
    counts: frozenset[str] = frozenset()
    """These params are declared `in 1..n`, but hold numbers, and no labels of n."""
    headings: Mapping[str, tuple[object, ...]] = field(default_factory=dict)
    """The table that gave a set its members had these headings over their keys, if it had any."""

    def whole_number(self, expr: Expr) -> int:
        return int(expr.number if expr.number is not None else evaluate(Tensor(expr), self.values))

    def span(self, axis: Index) -> range:
        return range(self.whole_number(axis.lo), self.whole_number(axis.hi) + 1)

    def shape(self, axes: Sequence[Index]) -> tuple[int, ...]:
        return tuple(max(0, self.whole_number(axis.size)) for axis in axes)

    def ticks(self, axis: Index) -> Sequence[str] | range:
        """Return what each position along an axis is called: its label, or else its index."""
        span = self.span(axis)
        labels = self.labels.get(next(iter(axis.hi.names)), ()) if len(axis.hi.names) == 1 else ()
        if not labels or span.stop - 1 > len(labels):
            return span
        before = tuple(map(str, range(span.start, 1)))
        return before + labels[max(span.start - 1, 0) : span.stop - 1] if set(before).isdisjoint(labels) else span

    def entry_name(self, name: str, axes: Sequence[Index], position: Sequence[int]) -> str:
        """Name the entry at a position that counts from 0."""
        return entry_name(name, [self.ticks(axis) for axis in axes], position)
