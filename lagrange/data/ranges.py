"""Which dim an axis runs over, or a look-up points into."""

from __future__ import annotations

from lagrange.algebra.nodes import ONE, Expr, Index, Ref, Symbol


def dim_named(expr: Expr | None) -> str | None:
    factor = None if expr is None else expr.factor
    return factor.symbol.name if isinstance(factor, Ref) and factor.symbol.kind == "dim" else None


def looked_up_axis(symbol: Symbol) -> Index | None:
    """Return the range whose positions a parameter declared `in 1..n` holds."""
    if symbol.integer and symbol.lower == ONE and symbol.upper is not None and dim_named(symbol.upper):
        return Index(ONE, symbol.upper)
    return None


def holds_members(symbol: Symbol) -> bool:
    """Tell whether a parameter looks up a set, so that its data is labels even where they are numbers."""
    factor = symbol.upper.factor if looked_up_axis(symbol) and symbol.upper is not None else None
    return isinstance(factor, Ref) and factor.symbol.is_set


def dim_of(axis: Index) -> str | None:
    return dim_named(axis.hi) if axis.lo == ONE else None


def looks_up(symbol: Symbol) -> str | None:
    """Return the name of the dim whose positions a parameter holds."""
    axis = looked_up_axis(symbol)
    return None if axis is None else dim_of(axis)
