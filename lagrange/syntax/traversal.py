"""Walking the tree."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar, cast

from lagrange import tree

Root = TypeVar("Root", bound=tree.Placed)
_NAMES = {"name", "index"}
"""These fields of a node hold a name."""


def descendants(root: tree.Placed | tree.Document) -> Iterator[tree.Placed]:
    """Yield the root and everything in it, in the order of the fields."""
    pending: list[Any] = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, tuple):
            pending += reversed(item)
        elif isinstance(item, tree.Placed | tree.Document):
            if isinstance(item, tree.Placed):
                yield item
            pending += reversed(vars(item).values())


def replaced(root: Root, values: Mapping[tree.Placed, tree.Node]) -> Root:
    """Return the root with the given nodes in it replaced."""

    def copy(item: object) -> Any:
        if isinstance(item, tuple):
            return tuple(map(copy, item))
        if not isinstance(item, tree.Placed):
            return item
        if item in values:
            return values[item]
        return dataclasses.replace(item, **{name: copy(field) for name, field in vars(item).items()})

    return cast(Root, copy(root))


def map_children(part: Root, change: Callable[[tree.Node], tree.Node]) -> Root:
    """Return a copy with `change` applied to the outermost expressions inside it."""

    def changed(item: Any) -> Any:
        if isinstance(item, tuple):
            return tuple(map(changed, item))
        if isinstance(item, tree.Node):
            return change(item)
        return map_children(item, change) if isinstance(item, tree.Placed) else item

    return dataclasses.replace(
        part, **{field.name: changed(getattr(part, field.name)) for field in dataclasses.fields(part)}
    )


def renamed(root: Root, names: Mapping[str, str]) -> Root:
    """Return a copy with other names for some symbols and indices, wherever they stand."""

    def copy(item: object) -> Any:
        if isinstance(item, tuple):
            return tuple(map(copy, item))
        if not isinstance(item, tree.Placed):
            return item
        fields: dict[str, Any] = {
            key: names.get(field, field) if key in _NAMES else copy(field) for key, field in vars(item).items()
        }
        return dataclasses.replace(item, **fields)

    return cast(Root, copy(root))


def used_names(root: tree.Placed | tree.Document) -> set[str]:
    """Return the names of the symbols, indices and functions that stand anywhere inside."""
    fields = (vars(part) for part in descendants(root))
    names = (field[key] for field in fields for key in (*_NAMES, "function") if field.get(key))
    return {name.removesuffix(tree.STAR) for name in names}


def flat_keys(indices: Iterable[tree.Node]) -> tuple[tree.Node, ...]:
    """Return the subscripts with each tuple replaced by its items."""
    return tuple(key for index in indices for key in (index.items if isinstance(index, tree.Tuple) else (index,)))


def bound_letters(root: tree.Placed | tree.Document, given: Collection[str]) -> list[str]:
    """Return the letters that the loops inside bring in. In a tuple, a `given` name selects members instead."""
    bindings = (part for part in descendants(root) if isinstance(part, tree.Binding))
    return list({letter: None for one in bindings for letter in one.letters if one.index or letter not in given})


def declared_items(statements: Iterable[tree.Statement], kind: str | None = None) -> list[tree.Declared]:
    """Return what the declarations among the statements declare, or only those of one kind, such as `var`."""
    declarations = (statement for statement in statements if isinstance(statement, tree.Declaration))
    return [item for declaration in declarations if kind in (None, declaration.kind) for item in declaration.items]


def introduced_names(document: tree.Document) -> frozenset[str]:
    """Return the names of symbols, lets, outputs, labels, multipliers and index letters."""
    names: set[str] = set()
    for part in descendants(document):
        if isinstance(part, tree.Declared | tree.Definition):
            names.add(part.name)
        elif isinstance(part, tree.Binding):
            names.update(part.letters)
        elif isinstance(part, tree.Relation):
            names.update((part.label, *part.duals))
    return frozenset(names - {""})
