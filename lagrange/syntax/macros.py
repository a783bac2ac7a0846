"""A model's own functions, `let hinge(u) = ...`, which are written out where they are used."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from typing import Any, cast

from lagrange import tree
from lagrange.algebra.fresh_names import fresh_name
from lagrange.errors import LagrangeError
from lagrange.syntax import limits
from lagrange.syntax.traversal import (
    Root,
    bound_letters,
    declared_items,
    descendants,
    introduced_names,
    map_children,
    renamed,
    used_names,
)


def with_macros_expanded(document: tree.Document) -> tree.Document:
    """Return the document without its function definitions; the same object if it has none."""
    definitions = [s for s in document.statements if isinstance(s, tree.Macro)]
    if not definitions:
        return document
    others = tree.Document(tuple(s for s in document.statements if not isinstance(s, tree.Macro)))
    symbols = {item.name for item in declared_items(others.statements)}
    symbols |= {s.name for s in others.statements if isinstance(s, tree.Definition)}
    taken, macros = introduced_names(others), dict[str, tree.Macro]()
    for macro in definitions:
        if macro.name in symbols or macro.name in macros:
            raise LagrangeError(f"{macro.name} is already declared", "give one of the two another name", macro.place)
        # A body may use only the functions above it, so none can call itself.
        macros[macro.name] = _expanded(macro, macros, symbols)
        require_closed(macros[macro.name], taken - symbols)
    return tree.Document(tuple(_expanded(statement, macros, symbols) for statement in others.statements))


def require_closed(macro: tree.Macro, hidden: Collection[str]) -> None:
    """Refuse a body that uses a `hidden` name, such as an index that would mean something only where it is called."""
    bound = {*macro.parameters, *introduced_names(tree.Document((macro,)))}
    for part in descendants(macro.value):
        if isinstance(part, tree.Name) and part.name in hidden and part.name not in bound:
            header = ", ".join([*macro.parameters, part.name])
            cause = f"{part.name} has no meaning inside {macro.name}"
            raise LagrangeError(cause, f"make it an argument:  {macro.name}({header})", part.place)


def _expanded(statement: Root, macros: Mapping[str, tree.Macro], symbols: Collection[str]) -> Root:
    taken = {*symbols, *used_names(statement)}

    def expand(node: tree.Node) -> tree.Node:
        node = map_children(node, expand)
        if not isinstance(node, tree.Call) or node.function not in macros:
            return node
        macro = macros[node.function]
        if node.keywords or len(node.arguments) != len(macro.parameters):
            usage = f"{macro.name}({', '.join(macro.parameters)})"
            raise LagrangeError(f"{macro.name} cannot take these arguments", f"write  {usage}", node.place)
        return instantiated(macro, node.arguments, taken, symbols)

    return map_children(statement, expand)


def instantiated(
    macro: tree.Macro, arguments: Sequence[tree.Node], taken: Collection[str], symbols: Collection[str] = ()
) -> tree.Node:
    """Return the body at these arguments. Its indices avoid the `taken` names, and those in the arguments."""
    return substituted(macro.value, dict(zip(macro.parameters, arguments, strict=True)), taken, symbols)


def substituted(
    body: Root, values: Mapping[str, tree.Node], taken: Collection[str], symbols: Collection[str] = ()
) -> Root:
    avoided = {*taken, *(name for value in values.values() for name in used_names(value))}
    letters: dict[str, str] = {}
    for letter in bound_letters(body, {*values, *symbols}):
        if letter in avoided:
            letters[letter] = fresh_name("ijklpq", {*avoided, *used_names(body), *letters.values()})
    uses = [part.name for part in descendants(body) if isinstance(part, tree.Name) and part.name in values]
    sizes = {name: sum(1 for _ in descendants(value)) for name, value in values.items()}
    limits.check_expansion(sum(sizes[name] for name in uses))

    def put(part: Any) -> Any:
        if isinstance(part, tree.Name) and part.name in values:
            return deepcopy(values[part.name])  # Shapes are kept by a node's identity, so no two uses share one.
        return map_children(part, put)

    return cast(Root, put(renamed(body, letters)))
