"""Domains that stand among the constraints, as in `x integer`, and belong in the declarations."""

from __future__ import annotations

from dataclasses import replace

from lagrange import tree
from lagrange.errors import LagrangeError
from lagrange.syntax.statement_lists import FREE, written_sizes
from lagrange.syntax.traversal import declared_items
from lagrange.syntax.values import quote


def with_declared_domains(document: tree.Document) -> tree.Document:
    """Return the document with each `Domain` moved into the declarations; the same object if it has none."""
    domains = [statement for statement in document.statements if isinstance(statement, tree.Domain)]
    if not domains:
        return document
    statements = [statement for statement in document.statements if not isinstance(statement, tree.Domain)]
    items = {item.name: item for item in declared_items(statements, "var")}
    for domain in domains:
        for subject in domain.subjects:
            item = _whole_variable(subject, domain.loops, items)
            if domain.attribute.kind != FREE:
                items[item.name] = replace(item, attributes=(*item.attributes, domain.attribute))
            elif item.attributes:
                raise LagrangeError(
                    f"{item.name} is declared with a domain, so it is not free", "drop one", subject.place
                )
    return tree.Document(
        tuple(
            replace(s, items=tuple(items[item.name] for item in s.items))
            if isinstance(s, tree.Declaration) and s.kind == "var"
            else s
            for s in statements
        )
    )


def _whole_variable(subject: tree.Node, loops: tree.Loops | None, items: dict[str, tree.Declared]) -> tree.Declared:
    """Return the variable of `x`, or of `x[i] ... for i in n` where the loops run over all its entries."""
    base, indices = (subject.base, subject.indices) if isinstance(subject, tree.Subscript) else (subject, ())
    item = items.get(base.name) if isinstance(base, tree.Name) else None
    if item is not None and not indices and loops is None:
        return item
    if item is not None and loops is not None and loops.condition is None:
        sizes, declared = written_sizes(loops), written_sizes(item.shape)
        every_index = indices == tuple(key for binding in loops.bindings for key in binding.keys)
        if every_index and (sizes == declared or sizes == [":"] * len(declared)):
            return item
    cause = f"a domain holds for a whole variable, and {quote(subject)} is not one"
    raise LagrangeError(cause, "declare that part by itself, as in  var z[n] integer", subject.place)
