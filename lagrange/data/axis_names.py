"""Matching the headings of a table's labels, or the names of a pandas index, to a parameter's axes."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from lagrange.algebra.nodes import Index, Symbol
from lagrange.algebra.sets import dim_along, key_axes, key_dims

KEY_HEADINGS = ("hour", "day", "week", "month", "quarter", "year", "period", "time", "step", "id")
"""Whole numbers under these headings are often labels."""
_ENDS = (
    *(("from", "to"), ("origin", "destination"), ("origin", "dest"), ("tail", "head"), ("source", "target")),
    *(("pred", "succ"), ("predecessor", "successor"), ("before", "after")),
)


def meant_names(headings: Iterable[str], declared: Mapping[str, Symbol]) -> dict[str, str]:
    """Return the declared name for each heading that is one, or that differs from just one in case alone."""
    written = list(headings)
    spare = [heading.casefold() for heading in written if heading not in declared]
    meant = {}
    for heading in written:
        alike = [name for name in declared if name.casefold() == heading.casefold() and name not in written]
        if heading in declared:
            meant[heading] = heading
        elif len(alike) == 1 and spare.count(heading.casefold()) == 1:
            meant[heading] = alike[0]
    return meant


def arc_ends(headings: Sequence[str]) -> list[str]:
    """Return the headings of an arc's start and end, such as from_bus and to_bus, or nothing."""
    words = [re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold()) for heading in headings]
    for ends in _ENDS:
        found = [[heading for heading, its in zip(headings, words, strict=True) if end in its] for end in ends]
        if len(found[0]) == len(found[1]) == 1 and found[0] != found[1]:
            return found[0] + found[1]
    return []


def is_over_set(symbol: Symbol) -> bool:
    """Tell whether a param runs over a subset or a set of tuples, so that it has only some combinations of labels."""
    return any(dim.within for axis in symbol.axes if (dim := dim_along(axis)))


def is_over_arcs(symbol: Symbol) -> bool:
    """Tell whether a set, or one that a param runs over, has two components from the same dim."""
    sets = [symbol] if symbol.is_set else [dim for axis in symbol.axes if (dim := dim_along(axis))]
    return any(len(set(dims := key_dims(members))) < len(dims) for members in sets)


def with_key_axes(symbol: Symbol) -> Symbol:
    """Return the param as its table shows it, with an axis for each component of its sets."""
    return replace(symbol, axes=key_axes(symbol.axes)) if is_over_set(symbol) else symbol


def _spellings(name: str) -> set[str]:
    """Return a name and its singulars, in lower case. A letter alone is as likely to be a label or a feature."""
    word = name.casefold()
    singulars = re.sub("ies$", "y", word), re.sub("(?<=[sxh])es$", "", word), word.removesuffix("s")
    return {spelling for spelling in (word, *singulars) if len(spelling) > 1}


def dim_headings(dim: Symbol) -> set[str]:
    return _spellings(dim.name)


def headings_of(axis: Index) -> set[str]:
    """Return the headings that name an axis, in lower case: `plants`, `plant`, or the index's letter."""
    return {(axis.letter or "").casefold()}.union(*map(_spellings, axis.hi.names)) - {""}


def param_headings(symbols: Collection[Symbol]) -> set[str]:
    """Return words that mark a row as the header of these params' table."""
    words = {word for symbol in symbols for word in (symbol.name, symbol.name.removesuffix("s"))}
    words = words.union(*(headings_of(axis) for symbol in symbols for axis in key_axes(symbol.axes)))
    return {word for word in words if len(word) > 1}


def names_axis(heading: object, axes: Sequence[Index]) -> bool:
    """Tell whether a column is headed by one of these axes.

    A one-letter dim does not count: a feature may be called N.
    """
    return any(_row_part(heading).casefold() in headings_of(axis) for axis in axes)


def _row_part(heading: object) -> str:
    """A corner such as `plant/market` names the rows first."""
    return re.split(r"[\\/]", str(heading))[0].strip()


def labels_first(headings: Sequence[object], symbol: Symbol) -> list[int]:
    """Return the positions of a table's columns, led by those that are headed by the symbol's axes, in their order."""
    rest, leading = list(range(len(headings))), []
    for axis in symbol.axes:
        words = headings_of(axis)
        named = next((k for k in rest if str(headings[k]).casefold() in words), None)
        if named is None:
            break
        rest.remove(named)
        leading.append(named)
    return leading + rest


def axis_order(names: Sequence[object], symbol: Symbol) -> list[int]:
    """Return, for each of the symbol's axes, the position of the data's axis that it takes.

    A name that fits just one axis goes to it, and the other axes keep their order.
    """
    claims = [_axis_named(name, symbol) for name in names]
    claimed = {axis: at for at, axis in enumerate(claims) if axis is not None and claims.count(axis) == 1}
    others = (at for at in range(len(names)) if at not in claimed.values())
    return [claimed[axis] if axis in claimed else next(others) for axis in range(len(names))]


def _axis_named(name: object, symbol: Symbol) -> int | None:
    if name is None:
        return None
    word = _row_part(name)
    exact = [at for at, axis in enumerate(symbol.axes) if word in axis.hi.names]
    alike = [
        at
        for at, axis in enumerate(symbol.axes)
        if word.casefold() in headings_of(axis) | {dim.casefold() for dim in axis.hi.names}
    ]
    fitting = exact or alike
    return fitting[0] if len(fitting) == 1 else None
