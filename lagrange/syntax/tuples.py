"""Round brackets that hold a tuple, and loops that a filter confines to a set of tuples."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lark import Token

from lagrange import tree
from lagrange.algebra.nodes import Symbol
from lagrange.algebra.sets import key_dims
from lagrange.syntax.tokens import OPERAND_ENDS, outermost, retyped
from lagrange.syntax.traversal import used_names


def with_tuples(tokens: Sequence[Token]) -> list[Token]:
    """Return the tokens with the brackets of each tuple marked: before `in`, in a comparison, or in a subscript."""
    result = list(tokens)
    for start, opener in enumerate(tokens if "," in tokens else ()):
        if opener.type != "LPAREN" or (start and tokens[start - 1].type in OPERAND_ENDS):
            continue
        *inner, end = outermost(tokens, start + 1)
        if not any(tokens[k] == "," for k in inner) or tokens[end].type != "RPAREN":
            continue
        before, after = tokens[max(start - 2, 0) : start], tokens[end + 1 : end + 3]
        is_tested = any(token.type in ("IN", "NOT") for token in after[:1])
        is_compared = any(token.type == "RELATION" for token in after[:1]) and after[1:] == ["("]
        is_compared |= "if" in tokens[:start] or (start > 1 and result[start - 2].type == "RTUPLE")
        in_subscript = [token.type for token in before] == ["NAME", "LBRACKET"] or before[1:] == [","]
        if is_tested or is_compared or (in_subscript and after[:1] in (["]"], [","])):
            result[start], result[end] = retyped(opener, "LTUPLE"), retyped(tokens[end], "RTUPLE")
    return result


def conjuncts(test: tree.Node | None) -> list[tree.Node]:
    if isinstance(test, tree.Logic) and test.operator == "and":
        return [part for operand in test.operands for part in conjuncts(operand)]
    return [] if test is None else [test]


def all_of(tests: Sequence[tree.Node]) -> tree.Node | None:
    return tree.Logic("and", tuple(tests), place=tests[0].place) if len(tests) > 1 else next(iter(tests), None)


def over_members(loops: tree.Loops, symbols: Mapping[str, Symbol], in_order: bool = False) -> tree.Loops:
    """Return `for i in N, j in N if (i, j) in LINKS` as a loop over LINKS, or else the same object.

    With `in_order` the loops are a shape, so the keys must stay in the order in which they were written.
    """
    tests = conjuncts(loops.condition)
    for test in tests:
        match test:
            case tree.Comparison([tree.Tuple(pattern), members], ["in"]):
                merged = tree.Binding(None, tree.Span(None, members), pattern, place=test.place)
                others = [other for other in tests if other is not test]
                if shorter := _absorbed(loops.bindings, merged, others, symbols, in_order):
                    return over_members(replace(shorter, place=loops.place), symbols, in_order)
    for binding in loops.bindings if not in_order else ():
        rest = [other for other in loops.bindings if other is not binding]
        if binding.pattern and (shorter := _absorbed(rest, binding, tests, symbols, in_order)):
            return over_members(replace(shorter, place=loops.place), symbols)
    return loops


def _absorbed(
    bindings: Sequence[tree.Binding],
    merged: tree.Binding,
    tests: Sequence[tree.Node],
    symbols: Mapping[str, Symbol],
    in_order: bool,
) -> tree.Loops | None:
    """Return the loops with `merged` in the place of those over its keys, whose narrower ranges become filters."""
    members = symbols.get(merged.span.hi.name) if isinstance(merged.span.hi, tree.Name) else None
    if members is None or len(key_dims(members)) != len(merged.pattern):
        return None
    dims = dict(zip(merged.pattern, key_dims(members), strict=True))
    filters: dict[int, list[tree.Node]] = {}
    for k, binding in enumerate(bindings):
        key = tree.Name(binding.index or "", place=binding.place)
        if key in dims and (inside := _as_filter(key, binding.span, dims[key], symbols)) is not None:
            filters[k] = inside
    if not filters:
        return None
    first = min(filters)
    if in_order and [one.index for one in bindings[first : first + len(filters)]] != [*map(_name_of, merged.pattern)]:
        return None
    later = [binding for k, binding in enumerate(bindings) if k > first and k not in filters]
    bound_later = {letter for binding in later for letter in binding.letters}
    if any(bound_later & used_names(part) for part in (*merged.pattern, *(bindings[k] for k in filters))):
        return None
    condition = all_of([*(test for inside in filters.values() for test in inside), *tests])
    return tree.Loops((*bindings[:first], merged, *later), condition)


def _name_of(node: tree.Node) -> str:
    return node.name if isinstance(node, tree.Name) else ""


def _as_filter(key: tree.Name, span: tree.Span, dim: Symbol, symbols: Mapping[str, Symbol]) -> list[tree.Node] | None:
    """Return the conditions under which a key in `dim` lies in a range, or None if the two do not go together."""
    if span.hi is None:
        return []
    whole = symbols.get(_name_of(span.hi))
    if span.lo is not None:
        return [tree.Comparison((span.lo, key, span.hi), ("<=", "<="), place=key.place)]
    if whole is None or [part.name for part in key_dims(whole)] != [dim.name]:
        return None
    return [tree.Comparison((key, span.hi), ("in",), place=key.place)] if whole.within else []
