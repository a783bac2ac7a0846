"""Adding statements to a document and taking them out, so that it stays as a person would have written it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from lagrange import tree
from lagrange.errors import LagrangeError
from lagrange.model import Model
from lagrange.syntax.suggest import nearest
from lagrange.syntax.traversal import descendants

Part = tuple[str, str]
"""What a statement supplies, of which a model has only one: a kind of thing, and its name."""

_OBJECTIVE: Part = ("objective", "")


def _parts(statement: tree.Statement) -> list[Part]:
    match statement:
        case tree.Declaration():
            return [("declaration of", item.name) for item in statement.items]
        case tree.Definition():
            return [("declaration of", statement.name)]
        case tree.Relation():
            return [("constraint", name) for name in [statement.label, *statement.duals[:1]] if name][:1]
    return [_OBJECTIVE if isinstance(statement, tree.Objective) else ("title", "")]


def _without(statement: tree.Statement, parts: Collection[Part]) -> Iterator[tree.Statement]:
    if isinstance(statement, tree.Declaration):
        pairs = zip(statement.items, _parts(statement), strict=True)
        if items := tuple(item for item, part in pairs if part not in parts):
            yield replace(statement, items=items)
    elif not any(part in parts for part in _parts(statement)):
        yield statement


def added(document: tree.Document, new: Sequence[tree.Statement]) -> tuple[tree.Document, list[str]]:
    """Also says what was replaced; the new statement takes the old one's place."""
    statements, replaced = list(document.statements), []
    for statement in new:
        parts, kept, position = _parts(statement), list[tree.Statement](), None
        for old in statements:
            kept += _without(old, parts)
            if shared := [part for part in _parts(old) if part in parts]:
                replaced += [f"the {kind} {name}".strip() for kind, name in shared]
                position = len(kept) if position is None else position
        kept.insert(len(kept) if position is None else position, statement)
        statements = kept
    return tree.Document(_in_order(statements)), replaced


def dropped(model: Model, names: Sequence[str]) -> tree.Document:
    """A constraint goes by its label or by its multiplier's name."""
    statements = model.document.statements
    owners = [own for own in statements if isinstance(own, tree.Relation) for _ in own.relations]
    relations: dict[str, tree.Relation] = {}
    for owner, constraint in zip(owners, model.problem.constraints, strict=True):
        called = [owner.label, *([constraint.multiplier.name] if constraint.multiplier else [])]
        relations |= {name: owner for name in called if name}
    others = {name or kind: (kind, name) for own in statements for kind, name in _parts(own)}
    for name in names:
        if name not in relations and name not in others:
            meant = nearest(name, [*relations, *others])
            listed = ", ".join(dict.fromkeys([*relations, *others])) or "nothing yet"
            raise LagrangeError(f"the model has no {name}", f"did you mean {meant}?" if meant else f"it has {listed}")
    gone = {id(relations[name]) for name in names if name in relations}
    parts = [others[name] for name in names if name not in relations]
    return tree.Document(tuple(rest for own in statements if id(own) not in gone for rest in _without(own, parts)))


def _section(statement: tree.Statement) -> int:
    kind = statement.kind if isinstance(statement, tree.Declaration | tree.Definition) else type(statement)
    sections = {tree.Header: 0, "dim": 1, "param": 1, "var": 2, "let": 2, tree.Objective: 3, tree.Relation: 4}
    return sections.get(kind, len(sections))


def _in_order(statements: Sequence[tree.Statement]) -> tuple[tree.Statement, ...]:
    """By section, and each after the declarations that it uses."""
    homes = {name: own for own in statements for kind, name in _parts(own) if kind == "declaration of"}
    seen: set[int] = set()

    def with_needs(statement: tree.Statement) -> Iterator[tree.Statement]:
        if id(statement) not in seen:
            seen.add(id(statement))
            for node in descendants(statement):
                if isinstance(node, tree.Name) and node.name in homes:
                    yield from with_needs(homes[node.name])
            yield statement

    return tuple(own for statement in sorted(statements, key=_section) for own in with_needs(statement))
