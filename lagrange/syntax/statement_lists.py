"""Statements whose commas leave open what an attribute or a relation reaches: `var x, y >= 0` and `x, y >= 0`."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import pairwise

from lagrange import tree
from lagrange.errors import LagrangeError
from lagrange.syntax.traversal import descendants
from lagrange.syntax.writer import write_declared, write_node, write_statement

FREE = ""
"""This is the kind of an attribute such as `free`, which only says that none is missing."""


def declarations_of(statement: tree.Declaration) -> list[tree.Declaration]:
    """Return the declaration with each attribute given to the one name before it, or refuse it if that is in doubt."""
    typed = statement.items
    items = tuple(replace(item, attributes=tuple(a for a in item.attributes if a.kind != FREE)) for item in typed)
    doubtful = [(bare, item) for bare, item in pairwise(typed) if item.attributes and not bare.attributes]
    if statement.kind != "var" or not items[-1].attributes or not doubtful:
        return [replace(statement, items=items)]
    for bare, item in doubtful:
        if written_sizes(bare.shape) == written_sizes(item.shape):
            raise _two_readings(items, bare, item)
    reach = ", and ".join(f"{_domain(item)} holds for {item.name} alone" for _, item in doubtful)
    *others, last = (item.name for item in items if not item.attributes)
    free = f"{', '.join(others)} and {last} are free" if others else f"{last} is free"
    cut = typed.index(doubtful[-1][1])
    note = f"The domain {reach}; {free}."
    return [replace(statement, items=items[:cut]), replace(statement, items=items[cut:], note=note)]


def written_sizes(shape: tree.Loops | None) -> list[str]:
    return [write_node(binding.span).removeprefix("1..") for binding in shape.bindings] if shape else []


def _domain(item: tree.Declared) -> str:
    return write_declared(tree.Declared("", attributes=item.attributes)).strip()


def _two_readings(items: Sequence[tree.Declared], bare: tree.Declared, bounded: tree.Declared) -> LagrangeError:
    alike = [
        other for other in items if not other.attributes and written_sizes(other.shape) == written_sizes(bounded.shape)
    ]
    shared = [replace(other, attributes=bounded.attributes) if other in alike else other for other in items]
    apart = sorted(items, key=lambda other: not other.attributes)
    every, one = (", ".join(map(write_declared, spelling)) for spelling in (shared, apart))
    return LagrangeError(
        f"this domain could be meant for {bounded.name} alone, or for {bare.name} too",
        f"write  var {every}  for all, or  var {one}  to leave {bare.name} free",
        bounded.attributes[0].place,
    )


@dataclass(frozen=True)
class Chain:
    """A chain relates each of its `subjects` to the sides `after` it, and to the side `before` it if there is one."""

    subjects: tuple[tree.Node, ...]
    relations: tuple[str, ...]
    after: tuple[tree.Node, ...]
    before: tuple[tree.Node, ...] = ()


def statements_of(demands: Sequence[Chain | tree.Domain], common: tree.Relation) -> list[tree.Statement]:
    """Return what one line demands. `common` has its label, its loops and its multipliers."""
    statements: list[tree.Statement] = [*_relations([part for part in demands if isinstance(part, Chain)], common)]
    for k, domain in enumerate(demands):
        if isinstance(domain, tree.Domain):
            # In `x >= 0, integer` the domain is that of the subject before it.
            subjects = domain.subjects or (demands[k - 1].subjects if k else ())
            if not subjects:
                raise LagrangeError("this domain belongs to no variable", "write  x in {0, 1}", domain.place)
            statements.append(replace(domain, subjects=subjects, loops=common.loops))
    return statements


def _relations(chains: Sequence[Chain], common: tree.Relation) -> list[tree.Relation]:
    for first, second in pairwise(chains):
        _refuse_shared_bounds(first, second)
    relations = [
        replace(common, sides=(*chain.before, subject, *chain.after), relations=chain.relations)
        for chain in chains
        for subject in chain.subjects
    ]
    if len(relations) == 1:
        return relations
    links = sum(len(relation.relations) for relation in relations)
    if len(common.duals) not in (0, links):
        raise LagrangeError(f"these constraints have {links} multipliers", "name each after dual, with commas between")
    result, duals = [], iter(common.duals)
    for number, relation in enumerate(relations, 1):
        label = common.label and f"{common.label}_{number}"
        named = tuple(next(duals) for _ in relation.relations) if common.duals else ()
        negated = tuple(name for name in named if name in common.negated)
        loops = common.loops if number == len(relations) or _uses_loops(relation) else None
        # A shared side is copied, since an I in it may have another size in each constraint.
        result.append(deepcopy(replace(relation, label=label, duals=named, negated=negated, loops=loops)))
    return result


def _uses_loops(relation: tree.Relation) -> bool:
    if relation.loops is None:
        return False
    names = {part.name for side in relation.sides for part in descendants(side) if isinstance(part, tree.Name)}
    names |= {letter for name in names for letter in name.partition("_")[2]}
    return relation.loops.condition is not None or any(
        names.intersection(one.letters) for one in relation.loops.bindings
    )


def _refuse_shared_bounds(first: Chain, second: Chain) -> None:
    """Refuse 0 <= x, y <= 1, which on paper may bound both variables on both sides."""
    middle = (first.after[-1], *second.subjects)
    if first.relations != second.relations or first.relations not in (("<=",), (">=",), ("<<",), (">>",)):
        return
    if all(isinstance(node, tree.Name | tree.Subscript) for node in middle):
        outer, sign = first.subjects[-1], first.relations
        both = [tree.Relation((outer, node, *second.after), sign * 2) for node in middle]
        apart = [
            tree.Relation((outer, middle[0]), sign),
            *(tree.Relation((n, *second.after), sign) for n in middle[1:]),
        ]
        raise LagrangeError(
            "the two bounds could hold for each name between them, or each for its neighbour alone",
            "write  " + "  or  ".join("; ".join(map(write_statement, reading)) for reading in (both, apart)),
            middle[1].place,
        )
