"""Sets and labels in the index algebra, which knows only dims and look-ups.

A set of tuples is a dim that counts its members, with a look-up for each component, so that work and memory follow the
members. A subset is a set of tuples with one component. A label is a scalar look-up. Binding fills these look-ups.
"""

from __future__ import annotations

from lagrange.algebra.nodes import ONE, Expr, Index, Ref, Symbol, factor_expr


def size_of(dim: Symbol) -> Expr:
    return factor_expr(Ref(dim, ()))


def component_name(members: str, place: int) -> str:
    """Return a name that no model can declare, such as `LINKS.1`, for the component at a place from 0."""
    return f"{members}.{place + 1}"


def component_symbols(members: Symbol) -> tuple[Symbol, ...]:
    """Return the params that give, for each member of a set of tuples, the positions of its components."""
    return tuple(
        Symbol(
            component_name(members.name, place),
            "param",
            (Index(ONE, size_of(members)),),
            lower=ONE,
            upper=size_of(factor),
            integer=True,
            place=members.place,
            component_of=(members.name, place),
        )
        for place, factor in enumerate(members.within)
    )


def label_symbol(dim: Symbol, label: str) -> Symbol:
    """Return the param that gives the position of a label among those of a dim."""
    name = f'{dim.name}."{label}"'
    return Symbol(name, "param", lower=ONE, upper=size_of(dim), integer=True, label_of=(dim.name, label))


def is_implicit(symbol: Symbol) -> bool:
    """Tell whether the symbol is one of these look-ups, which no person declares, gives or reads."""
    return symbol.component_of is not None or symbol.label_of is not None


def dim_with_size(size: Expr) -> Symbol | None:
    """Return the dim or set, if the expression is nothing but the size of one."""
    factor = size.factor
    return factor.symbol if isinstance(factor, Ref) and factor.symbol.kind == "dim" else None


def dim_along(axis: Index) -> Symbol | None:
    """Return the dim or set that an axis runs over in full."""
    return dim_with_size(axis.hi) if axis.lo == ONE else None


def key_dims(dim: Symbol) -> tuple[Symbol, ...]:
    """Return the dims whose labels name one member: the dim itself, or those of its components in turn."""
    return tuple(key for factor in dim.within for key in key_dims(factor)) or (dim,)


def key_letters(axis: Index, dim: Symbol) -> list[str]:
    """Return a letter or "" for each key. An index that was written `(i, j) in LINKS` has the letter "i,j"."""
    letters, width = axis.letter.split(","), len(key_dims(dim))
    return letters if len(letters) == width else [""] * width


def key_axes(axes: tuple[Index, ...]) -> tuple[Index, ...]:
    """Return an axis for each key column of a long table over these axes."""
    keys: list[Index] = []
    for axis in axes:
        if (dim := dim_along(axis)) and dim.within:
            named = zip(key_dims(dim), key_letters(axis, dim), strict=True)
            keys += [Index(ONE, size_of(key), letter) for key, letter in named]
        else:
            keys.append(axis)
    return tuple(keys)
