"""Random labels and members for a model's sets."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lagrange.algebra.nodes import ZERO, Symbol
from lagrange.algebra.problem import Problem
from lagrange.algebra.sets import component_symbols, label_symbol
from lagrange.data.arrangement import arrange
from lagrange.data.instance import Instance
from lagrange.data.round_trip import needs_labels

_SHARES = (0.4, 0.6, 0.8, 1.0)
"""A set has one of these shares of all tuples. A model may need them all, as when it reads each arc's reverse."""
_MOST_MEMBERS = 200


class RandomSets:
    """`known` holds the sizes, labels, members and look-ups so far, starting from those in the given data."""

    def __init__(self, problem: Problem, given: Mapping[str, Any], generator: np.random.Generator) -> None:
        self.generator = generator
        self.named = [symbol.label_of for symbol in problem.symbols if symbol.label_of]
        self.values: dict[str, Any] = {}
        self.labels: dict[str, tuple[str, ...]] = {}
        self.members: dict[str, list[tuple[str, ...]]] = {}
        self.known = Instance(self.values, self.labels, members=self.members)
        if needs_labels(problem):
            self._read(problem, given)

    def _read(self, problem: Problem, given: Mapping[str, Any]) -> None:
        used = set(given)
        for symbol in reversed(problem.symbols):
            if symbol.name in used:
                used |= {*(dim.name for dim in symbol.within), *(name for a in symbol.axes for name in a.size.names)}
        symbols = tuple(symbol for symbol in problem.symbols if symbol.name in used)
        dims, params = (
            {s: given[s.name] for s in symbols if s.name in given and s.kind == k} for k in ("dim", "param")
        )
        found = arrange(replace(problem, symbols=symbols, objective=ZERO, constraints=()), dims, params, False)
        self.labels |= found.labels
        self.members |= {dim.name: rows.tuples for dim, rows in found.members.items()}
        self.values |= {name: len(labels) for name, labels in found.labels.items()} | found.sizes
        self.values |= {symbol.name: array.array for symbol, array in found.arrays.items()}

    def label(self, dim: Symbol) -> None:
        """Give a dim of known size the labels that the model names, among others that are made up."""
        named = [label for name, label in self.named if name == dim.name]
        if not named:
            return
        if dim.name not in self.labels:
            size = self.values[dim.name] = max(self.values[dim.name], len(named))
            stem = "" if all(label.isdecimal() for label in named) else dim.name.lower()
            others = (label for k in itertools.count(1) if (label := f"{stem}{k}") not in named)
            labels = [*named, *itertools.islice(others, size - len(named))]
            self.labels[dim.name] = tuple(
                self.generator.permutation(labels).tolist() if stem else sorted(labels, key=int)
            )
        rows = self._rows(dim)
        for label in named:
            self.values[label_symbol(dim, label).name] = rows.index((label,)) + 1.0 if (label,) in rows else 1.0

    def fill(self, dim: Symbol) -> None:
        """Draw the members of a subset or a set of tuples, unless they are given."""
        factors = [self._rows(factor) for factor in dim.within]
        if dim.name not in self.members:
            shape = [len(rows) for rows in factors]
            count = min(
                math.ceil(self.generator.choice(_SHARES) * math.prod(shape)), max(_MOST_MEMBERS, 4 * max(shape))
            )
            chosen = np.unravel_index(np.sort(self.generator.choice(math.prod(shape), count, replace=False)), shape)
            parts = ([rows[at] for at in positions] for rows, positions in zip(factors, chosen, strict=True))
            self.members[dim.name] = [sum(member, ()) for member in zip(*parts, strict=True)]
        members, start = self.members[dim.name], 0
        self.labels[dim.name], self.values[dim.name] = tuple(map(", ".join, members)), len(members)
        for component, rows in zip(component_symbols(dim), factors, strict=True):
            positions, stop = {row: at for at, row in enumerate(rows, 1)}, start + len(rows[0] if rows else ())
            self.values[component.name] = np.array([positions.get(member[start:stop], 1) for member in members], float)
            start = stop

    def _rows(self, dim: Symbol) -> list[tuple[str, ...]]:
        if dim.within:
            return self.members[dim.name]
        return [(str(label),) for label in self.labels.get(dim.name) or range(1, self.values[dim.name] + 1)]
