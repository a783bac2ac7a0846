"""The members of sets: the keys that name one, and the member that some keys name.

A key is a position in a dim that lies within no other, such as one end of an arc.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lagrange.algebra.nodes import ONE, Expr, Factor, Index, Ref, Symbol
from lagrange.algebra.normal import bracket, entry, product, summed
from lagrange.algebra.sets import component_symbols, dim_along, dim_with_size, key_dims, size_of

Keys = tuple[Expr, ...]


def dim_of(position: Expr) -> Symbol | None:
    """Return the dim or set of which an index, or a look-up, is a member."""
    factor = position.factor
    if isinstance(factor, Index):
        return dim_along(factor)
    if isinstance(factor, Ref) and factor.symbol.kind == "param" and factor.symbol.integer and factor.symbol.upper:
        return dim_with_size(factor.symbol.upper)
    return None


def set_of(position: Expr) -> Symbol | None:
    """Return the subset or set of tuples of which this is a member."""
    dim = dim_of(position)
    return dim if dim is not None and dim.within else None


def is_component(factor: Factor | None) -> bool:
    return isinstance(factor, Ref) and factor.symbol.component_of is not None


def label_in(position: Expr) -> str | None:
    """Return the label, if the expression is nothing but the position of one."""
    factor = position.factor
    return factor.symbol.label_of[1] if isinstance(factor, Ref) and factor.symbol.label_of else None


def components(dim: Symbol, position: Expr) -> Iterator[tuple[Symbol, Expr]]:
    """Yield each factor of a set, with the position that one member has in it."""
    return zip(dim.within, (entry(symbol, position) for symbol in component_symbols(dim)), strict=True)


def keys_at(dim: Symbol, position: Expr) -> Keys:
    return tuple(key for part in components(dim, position) for key in keys_at(*part)) or (position,)


def keys_of(position: Expr) -> Keys:
    """Return the keys of a member of a set; any other number is its only key."""
    dim = set_of(position)
    return (position,) if dim is None else keys_at(dim, position)


def by_factor(dim: Symbol, keys: Sequence[Expr]) -> Iterator[Keys]:
    """Yield the keys that belong to each factor of a set."""
    start = 0
    for factor in dim.within:
        width = len(key_dims(factor))
        yield tuple(keys[start : start + width])
        start += width


def owners(key: Expr) -> Iterator[Expr]:
    """Yield the member of which this is a component, then the member of which that is one, and so on."""
    while isinstance(ref := key.factor, Ref) and is_component(ref):
        (key,) = ref.indices
        yield key


def position_of(dim: Symbol, keys: Sequence[Expr]) -> Expr | None:
    """Return the member with these keys, if they were taken from one."""
    if not dim.within:
        return keys[0]
    return next((member for member in owners(keys[0]) if keys_at(dim, member) == tuple(keys)), None)


def position_within(whole: Symbol, subset: Symbol, member: Expr) -> Expr | None:
    """Return the position in `whole` of a member of `subset`, if the declarations put that within it."""
    is_alike = [dim.name for dim in key_dims(whole)] == [dim.name for dim in key_dims(subset)]
    return position_of(whole, keys_at(subset, member)) if is_alike else None


def has_keys(dim: Symbol, position: Expr, keys: Sequence[Expr]) -> Expr:
    """Return the guard that holds where the member at a position has these keys."""
    if (known := position_of(dim, keys)) is not None:
        return bracket(position - known, "==")
    parts = zip(components(dim, position), by_factor(dim, keys), strict=True)
    return product(has_keys(factor, component, wanted) for (factor, component), wanted in parts)


def membership(dim: Symbol, keys: Sequence[Expr]) -> Expr:
    """Return the guard that holds where the keys name a member."""
    if position_of(dim, keys) is not None:
        return ONE
    member = Index(ONE, size_of(dim))
    return bracket(summed(has_keys(dim, member.expr, keys), [member]), "!=")
