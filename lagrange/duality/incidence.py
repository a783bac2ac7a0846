"""Rows and terms, indexed by the symbols that they hold, so that a change costs as much as what it touches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Generic, TypeVar

from lagrange.algebra.nodes import Expr, Term

Item = TypeVar("Item")
Position = tuple[int, ...]
"""The items that replace the one at (3,) stand at (3, 0), (3, 1) and so on, so that no other has to move."""


class IndexedList(Generic[Item]):
    """The list keeps its order, and finds the items that hold a name. A loop over it sees no later change."""

    def __init__(self, names_in: Callable[[Item], Iterable[str]], items: Iterable[Item] = ()) -> None:
        self._names_in = names_in
        self._items: dict[Position, Item] = {(number,): item for number, item in enumerate(items)}
        self._in_order: tuple[Item, ...] | None = tuple(self._items.values())
        self.end = len(self._items)
        """The next item that is appended gets this number."""

    def __copy__(self) -> IndexedList[Item]:
        return IndexedList(self._names_in, self)

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self._items)

    def __contains__(self, item: Item) -> bool:
        """Look for this very object."""
        return bool(self._index[id(item)])

    @property
    def items(self) -> tuple[Item, ...]:
        if self._in_order is None:
            self._in_order = tuple(self._items[position] for position in sorted(self._items))
        return self._in_order

    @cached_property
    def _index(self) -> defaultdict[str | int, set[Position]]:
        """Each name, and each item's identity, has its positions here."""
        index = defaultdict[str | int, set[Position]](set)
        for position, item in self._items.items():
            for key in self._keys(item):
                index[key].add(position)
        return index

    def _keys(self, item: Item) -> list[str | int]:
        return [id(item), *self._names_in(item)]

    def holding(self, name: str) -> list[Item]:
        return [self._items[position] for position in sorted(self._index[name])]

    def since(self, end: int) -> list[Item]:
        """List the items that were appended after the list had this `end`, and have not been split or removed."""
        return [self._items[number,] for number in range(end, self.end) if (number,) in self._items]

    def append(self, item: Item) -> None:
        self._put((self.end,), item)
        self.end += 1

    def replace(self, item: Item, *successors: Item) -> None:
        """Put any number of items in the place of this very object."""
        for position in list(self._index[id(item)]):
            del self._items[position]
            self._in_order = None
            for key in self._keys(item):
                self._index[key].discard(position)
            for number, successor in enumerate(successors):
                self._put((*position, number) if successors[1:] else position, successor)

    def _put(self, position: Position, item: Item) -> None:
        for key in self._keys(item):
            self._index[key].add(position)
        self._items[position], self._in_order = item, None


class IndexedSum:
    """The sum keeps its terms in the order that adding expressions would, and finds those that hold a name."""

    def __init__(self, expr: Expr) -> None:
        self._terms = dict(expr.terms)
        self._expr: Expr | None = expr

    def __copy__(self) -> IndexedSum:
        return IndexedSum(self.expr)

    @property
    def expr(self) -> Expr:
        if self._expr is None:
            self._expr = Expr(dict(self._terms))
        return self._expr

    @cached_property
    def _index(self) -> defaultdict[str, dict[Term, None]]:
        index = defaultdict[str, dict[Term, None]](dict)
        for term in self._terms:
            for name in term.names:
                index[name][term] = None
        return index

    def holding(self, name: str) -> Expr:
        return Expr({term: self._terms[term] for term in self._index[name]})

    def add(self, expr: Expr) -> None:
        index, self._expr = self._index, None
        for term, weight in expr.terms.items():
            self._terms[term] = self._terms.get(term, 0) + weight
            for name in term.names:
                index[name].setdefault(term)
            if not self._terms[term]:
                del self._terms[term]
                for name in term.names:
                    del index[name][term]
