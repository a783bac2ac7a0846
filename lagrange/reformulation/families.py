"""Moving statements between one member of a family, whose indices are fixed, and the whole family."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from lagrange import tree
from lagrange.algebra.nodes import Symbol
from lagrange.algebra.sets import key_dims
from lagrange.printing.fold.layout import ONE, ZERO
from lagrange.syntax.abstract import without_cones
from lagrange.syntax.traversal import Root, map_children, used_names

Family = tuple[tree.Loops, ...]
"""These loops stand around an expression, the outermost first. A 0/1 factor is a filter with no index."""


def with_families(part: Any, family: Family = ()) -> Iterator[tuple[tree.Node, Family]]:
    """Yield each expression in a statement, before those inside it, with the loops around it."""
    if isinstance(part, tuple):
        yield from (found for item in part for found in with_families(item, family))
    elif isinstance(part, tree.Placed):
        if isinstance(part, tree.Node):
            yield part, family
        if loops := getattr(part, "loops", None) or getattr(part, "shape", None):
            family = (*family, loops)
        if isinstance(part, tree.Product):
            factors = (part.first, *(operand for operator, operand in part.rest if "/" not in operator))
            family += tuple(tree.Loops((), test) for test in factors if isinstance(test, tree.Comparison | tree.Logic))
        yield from with_families(tuple(vars(part).values()), family)


def joined(family: Iterable[tree.Loops | None]) -> tree.Loops | None:
    """Return nested loops as one, or None if they have no index."""
    nested = [loops for loops in family if loops]
    bindings = tuple(binding for loops in nested for binding in loops.bindings)
    tests = tuple(loops.condition for loops in nested if loops.condition is not None)
    condition = tree.Logic("and", tests) if len(tests) > 1 else next(iter(tests), None)
    return tree.Loops(bindings, condition) if bindings else None


def letters_of(loops: tree.Loops | None) -> list[str]:
    return [letter for binding in loops.bindings for letter in binding.letters] if loops else []


def as_params(loops: tree.Loops | None, symbols: Mapping[str, Symbol]) -> list[tree.Declaration]:
    """Declare each index as a param in its range, and each key of a tuple as one in its dim."""
    spans: dict[str, tree.Span] = {}
    for binding in loops.bindings if loops else ():
        ranges = [binding.span] * len(binding.keys)
        if binding.pattern and isinstance(binding.span.hi, tree.Name):
            ranges = [tree.Span(None, tree.Name(dim.name)) for dim in key_dims(symbols[binding.span.hi.name])]
        for key, span in zip(binding.keys, ranges, strict=True):
            if isinstance(key, tree.Name) and (binding.index or key.name not in symbols):
                spans.setdefault(key.name, span)
    within = {name: tree.Attribute("range", (span.lo or ONE, span.hi or ONE)) for name, span in spans.items()}
    return [tree.Declaration("param", (tree.Declared(name, attributes=(one,)),)) for name, one in within.items()]


def _without_settled_tests(node: tree.Node, loops: tree.Loops) -> tree.Node:
    """Leave out the factors such as `(i, j) in LINKS`, which hold for every member of the family."""
    settled = [
        tree.Comparison((tree.Tuple(b.pattern), b.span.hi), ("in",)) for b in loops.bindings if b.span.hi and b.pattern
    ]
    if isinstance(node, tree.Product) and settled:
        kept = [item for item in (("*", node.first), *node.rest) if item[0] != "*" or item[1] not in settled]
        (_, first), *rest = kept if kept and kept[0][0] == "*" else [("*", ONE), *kept]
        return replace(node, first=first, rest=tuple(rest)) if rest else first
    return node


def lifted(statements: Sequence[tree.Statement], loops: tree.Loops | None) -> list[tree.Statement]:
    """Return the statements for every member. Each variable gains the loops' indices, and so do lets that need them."""
    if loops is None:
        return list(statements)
    letters, names = tuple(key for binding in loops.bindings for key in binding.keys), set[str]()

    def indexed(node: tree.Node) -> tree.Node:
        match node:
            case tree.Name(name) if name in names:
                return tree.Subscript(node, letters, place=node.place)
            case tree.Subscript(tree.Name(name) as base, indices) if name in names:
                return replace(node, base=base, indices=(*letters, *map(indexed, indices)))
        return _without_settled_tests(map_children(node, indexed), loops)

    result: list[tree.Statement] = []
    for statement in statements:
        statement = map_children(statement, indexed)
        match statement:
            case tree.Declaration(_, items):
                names.update(item.name for item in items)
                statement = replace(statement, items=tuple(_lifted_declaration(item, loops) for item in items))
            case tree.Definition(_, name) if used_names(statement).intersection(letters_of(loops)):
                names.add(name)
                statement = replace(statement, loops=joined([loops, statement.loops]))
            case tree.Relation():
                statement = replace(statement, loops=joined([loops, statement.loops]))
        result.append(statement)
    return result


def _lifted_declaration(item: tree.Declared, loops: tree.Loops) -> tree.Declared:
    """The shape names the family's indices only where a bound, a range or a filter needs them."""
    shape = joined([loops, item.shape])
    assert shape is not None
    item = replace(item, shape=shape)
    in_ranges = {name for binding in shape.bindings for name in used_names(binding.span)}
    has_plain_bounds = not any(used_names(attribute) for attribute in item.attributes)
    if (
        shape.condition
        or any(binding.pattern for binding in shape.bindings)
        or not has_plain_bounds
        or in_ranges.intersection(letters_of(shape))
    ):
        return item
    return replace(item, shape=tree.Loops(tuple(tree.Binding(None, binding.span) for binding in shape.bindings)))


def needed_statements(statements: Sequence[tree.Statement], names: Collection[str]) -> list[tree.Statement]:
    """Return the declarations and lets that these names need, with every variable declared as a param."""
    wanted, kept = set(names), list[tree.Statement]()
    for statement in reversed(statements):
        parts: list[tree.Statement] = []
        if isinstance(statement, tree.Declaration):
            for item in reversed(statement.items):
                if item.name in wanted:
                    kind = "param" if statement.kind == "var" else statement.kind
                    parts.append(tree.Declaration(kind, (without_cones(item),)))
                    wanted |= used_names(item)
        elif isinstance(statement, tree.Definition) and statement.kind == "let" and statement.name in wanted:
            parts.append(statement)
            wanted |= used_names(statement)
        kept += parts
    return kept[::-1]


def with_bounds_as_rows(
    statements: Iterable[tree.Statement], is_unknown: Callable[[tree.Node], bool]
) -> Iterator[tree.Statement]:
    """Yield the statements with each bound that is no data as a constraint, after all the others."""
    rows: list[tree.Relation] = []

    def without_unknown_bounds(item: tree.Declared) -> tree.Declared:
        if not any(is_unknown(end) for attribute in item.attributes for end in attribute.values):
            return item
        bindings = item.shape.bindings if item.shape else ()
        loops = item.shape and joined([replace(item.shape, bindings=tuple(b for b in bindings if b.keys))])
        indices = tuple(key for b in bindings for key in b.keys or (tree.Span(None, None),))
        entry = tree.Subscript(tree.Name(item.name), indices) if loops else tree.Name(item.name)
        attributes = []
        for attribute in (end for one in item.attributes for end in _one_sided(one)):
            if any(map(is_unknown, attribute.values)):
                rows.append(tree.Relation((entry, *attribute.values), (attribute.kind,), loops=loops))
            else:
                attributes.append(attribute)
        return replace(item, attributes=tuple(attributes))

    for statement in statements:
        if isinstance(statement, tree.Declaration) and statement.kind == "var":
            statement = replace(statement, items=tuple(map(without_unknown_bounds, statement.items)))
        yield statement
    yield from rows


def _one_sided(attribute: tree.Attribute) -> list[tree.Attribute]:
    if attribute.kind != "interval":
        return [attribute]
    return [tree.Attribute(kind, (end,)) for kind, end in zip((">=", "<="), attribute.values, strict=True)]


def with_node_replaced(root: Root, old: tree.Node, new: tree.Node) -> Root:
    """Return the root with this very node replaced. A sum that takes the place of a term joins the other terms."""

    def put(part: Any) -> Any:
        if part is old:
            return new
        if isinstance(part, tree.Sum) and (isinstance(new, tree.Sum) or (new == ZERO and len(part.terms) > 1)):
            inside = [getattr(new, "terms", ()) if term is old else ((1, put(term)),) for _, term in part.terms]
            pairs = zip(part.terms, inside, strict=True)
            return replace(part, terms=tuple((sign * k, term) for (sign, _), terms in pairs for k, term in terms))
        return map_children(part, put)

    return cast(Root, put(root))
