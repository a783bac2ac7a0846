"""What a declaration says, as mathematics: its space, its bounds, and the entries that its filter leaves out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, count, groupby

from lagrange import tree
from lagrange.printing.write.typesetter import ONE, ZERO, Typesetter
from lagrange.syntax.notation import Level

_SYMMETRIC, _DEFINITE = {"symmetric", "psd", "pd"}, {"psd", "pd"}
_WHOLE, _LISTED = {"integer", "range"}, {"set", "binary"}


def space(notation: Typesetter, item: tree.Declared) -> str:
    """Write a membership such as x in R^n."""
    return spaces(notation, [item])


def spaces(notation: Typesetter, items: Iterable[tree.Declared]) -> str:
    """Write the memberships, with neighbours in one space together, as in x, y in R^n."""
    runs = groupby(items, lambda item: _set_of(notation, item))
    listed = ((notation.listed(tree.Name(item.name) for item in run), text) for text, run in runs)
    return notation.form("comma").join(f"{names} {notation.symbol('in')} {text}" for names, text in listed)


def _set_of(notation: Typesetter, item: tree.Declared) -> str:
    """A range that does not start at 1 is written out in the exponent."""
    spans = [binding.span for binding in item.shape.bindings] if item.shape else []
    # The zeros that a filter leaves need not be among the listed values, so those get a row of their own.
    sets = [] if is_filtered(item) else _listed_sets(notation, item)
    sets += [notation.form("integers")] if _kinds(item) & _WHOLE else []
    text = notation.symbol("cap").join(sets) or notation.form("reals")
    if _has_symmetric_space(item):
        text, spans = notation.form("space", notation.form("symmetric"), _extent(notation, spans[-1])), spans[:-2]
    if spans:
        text = notation.bracket(text) if len(sets) > 1 or _has_symmetric_space(item) else text
        least = Level.SUM if len(spans) == 1 else Level.PRODUCT
        text = notation.form("space", text, notation.form("by").join(_extent(notation, span, least) for span in spans))
    return text


def bounds(notation: Typesetter, item: tree.Declared) -> Iterator[str]:
    """Yield all that the attributes and the filter demand, and that `space` does not show."""
    name = tree.Name(item.name)
    entry, loops = (entry_over(item.name, item.shape), item.shape) if is_lettered(item) else (name, None)
    lower, upper = ([one for one in item.attributes if one.kind[0] == sign] for sign in "><")
    chained = [*lower, *upper] if len(lower) == len(upper) == 1 else []
    if chained:
        signs = (lower[0].kind.replace(">", "<"), upper[0].kind)
        yield notation.ranging(notation.chain((*lower[0].values, entry, *upper[0].values), signs), loops)
    for attribute in (one for one in item.attributes if one not in chained and not one.over_set):
        kind, ends = attribute.kind, attribute.values
        if kind in ("interval", "range"):
            yield notation.ranging(notation.chain((ends[0], entry, ends[1]), ("<=", "<=")), loops)
        elif kind in ("<", "<=", ">", ">="):
            yield notation.ranging(notation.chain((entry, *ends), (kind,)), loops)
        elif kind == "cone":
            yield notation.chain((name, *ends), ("in",))
        elif kind in _DEFINITE:
            matrix, family = _each_matrix(notation, item)
            yield notation.ranging(notation.chain((matrix, ZERO), (">>" if kind == "psd" else "pd",)), family)
    if _kinds(item) & _SYMMETRIC and not _has_symmetric_space(item):
        matrix, family = _each_matrix(notation, item)
        yield notation.ranging(notation.chain((matrix, tree.Transpose(matrix)), ("==",)), family)
    if item.shape is not None and item.shape.condition is not None:
        for members in _listed_sets(notation, item):
            yield notation.ranging(f"{notation.write(entry)} {notation.symbol('in')} {members}", item.shape)
        elsewhere = tree.Loops(item.shape.bindings, _negated(item.shape.condition))
        yield notation.ranging(notation.chain((entry, ZERO), ("==",)), elsewhere)


def _each_matrix(notation: Typesetter, item: tree.Declared) -> tuple[tree.Node, tree.Loops | None]:
    """Return P[i] and the range of i for a family of matrices, and the bare name for a single one."""
    if item.shape is None or len(item.shape.bindings) <= 2:
        return tree.Name(item.name), None
    taken = {*notation.symbol_names, *(letter for binding in item.shape.bindings for letter in binding.letters)}
    letters = (letter for letter in chain("ijkl", (f"i{k}" for k in count(1))) if letter not in taken)
    leading = tuple(one if one.keys else tree.Binding(next(letters), one.span) for one in item.shape.bindings[:-2])
    condition = item.shape.condition
    if condition is not None and notation.uses_indices(condition, tree.Loops(item.shape.bindings[-2:])):
        condition = None
    family = tree.Loops(leading, condition)
    return entry_over(item.name, family), family


def domain(notation: Typesetter, item: tree.Declared) -> list[str]:
    """Write the bounds of a name that is declared elsewhere, after its space unless that is all the real arrays."""
    demands = list(bounds(notation, item))
    kinds = _kinds(item)
    telling = kinds & (_WHOLE | _LISTED) or ("symmetric" in kinds and not kinds & _DEFINITE)
    return [space(notation, item), *demands] if telling or not demands else demands


def datum(notation: Typesetter, item: tree.Declared, kind: str) -> list[str]:
    """Write all that is assumed of a dim or a param, and its default. A dim with neither is left out."""
    if kind in ("function", "cone"):
        return [_abstract(notation, item)]
    if kind == "set":
        factors = (notation.form("by").join(map(notation.write, one.values)) for one in item.attributes)
        return [f"{notation.write(tree.Name(item.name))} {notation.symbol('within')} {text}" for text in factors]
    if item.shape is not None:
        parts = [space(notation, item), *bounds(notation, item)]
    elif kind == "dim" or (item.default is not None and not item.attributes):
        parts = list(bounds(notation, item)) if kind == "dim" else []
    else:
        parts = domain(notation, item)
    if item.default is None:
        return parts
    loops = item.shape if is_lettered(item) and notation.uses_indices(item.default, item.shape) else None
    value = notation.ranging(notation.chain((entry_over(item.name, loops), item.default), ("==",)), loops)
    fills_gaps = item.shape is not None and (isinstance(item.default, tree.Number) or item.default == tree.Name("inf"))
    return [*parts, notation.form("default", value) if item.attributes or fills_gaps else value]


def _abstract(notation: Typesetter, item: tree.Declared) -> str:
    kind = notation.functions.get(item.name)
    if kind == "norm":
        return notation.abstract_norm(notation.form("dot"), item.name, is_dual=False) + notation.words(" a norm")
    words = f" closed proper {kind}" if kind else " a closed convex cone"
    return notation.write(tree.Name(item.name)) + notation.words(words)


def is_lettered(item: tree.Declared) -> bool:
    return item.shape is not None and any(binding.keys for binding in item.shape.bindings)


def is_filtered(item: tree.Declared) -> bool:
    return item.shape is not None and item.shape.condition is not None


def entry_over(name: str, loops: tree.Loops | None) -> tree.Node:
    if loops is None:
        return tree.Name(name)
    indices = (key for binding in loops.bindings for key in binding.keys or (tree.Span(None, None),))
    return tree.Subscript(tree.Name(name), tuple(indices))


def _kinds(item: tree.Declared) -> set[str]:
    return {"set" if attribute.over_set else attribute.kind for attribute in item.attributes}


def _has_symmetric_space(item: tree.Declared) -> bool:
    kinds = _kinds(item)
    return item.shape is not None and bool(kinds & _SYMMETRIC) and not kinds & (_WHOLE | _LISTED)


def _listed_sets(notation: Typesetter, item: tree.Declared) -> list[str]:
    listed = (attribute.values or (ZERO, ONE) for attribute in item.attributes if attribute.kind in _LISTED)
    named = [notation.write(attribute.values[1]) for attribute in item.attributes if attribute.over_set]
    return [*named, *(notation.fence(notation.listed(members), "{}") for members in listed)]


def _extent(notation: Typesetter, span: tree.Span, least: Level = Level.SUM) -> str:
    assert span.hi is not None
    if span.lo is None or span.lo == ONE:
        return notation.write(span.hi, least)
    return notation.form("indices", notation.write(span.lo), notation.write(span.hi))


def _negated(test: tree.Node) -> tree.Node:
    match test:
        case tree.Comparison(sides, relations):
            links = tuple(
                tree.Comparison(sides[k : k + 2], (tree.OPPOSITES[sign],)) for k, sign in enumerate(relations)
            )
            return links[0] if len(links) == 1 else tree.Logic("or", links)
        case tree.Logic("not", (operand,)):
            return operand
        case tree.Logic(operator, operands):
            return tree.Logic("or" if operator == "and" else "and", tuple(map(_negated, operands)))
    return tree.Comparison((test, ZERO), ("==",))
