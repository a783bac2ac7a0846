"""Arrays built from other arrays: literals, blocks, traces and inner products."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations
from typing import Any

from lagrange.algebra import ranges
from lagrange.algebra.nodes import ONE, ZERO, Bracket, Expr, Index, Ref, Symbol, Tensor, as_expr, total
from lagrange.algebra.normal import bracket, entry, summed, symbol_array, within
from lagrange.algebra.rewrite import inline_lets, rewrite
from lagrange.errors import LagrangeError

INFINITY = entry(Symbol("inf", "literal"))
BEYOND_FINITE = Fraction(10**308)
"""A condition compares with this in the place of inf, since inf - inf has no sign."""

_LARGEST_WRITTEN_OUT = 30
"""Up to this side, a matrix's entries are compared one by one, at a cost that grows with its square."""


def axis_of(size: Expr | int) -> Index:
    return Index(ONE, as_expr(size))


def literal(table: tuple[Any, ...]) -> Tensor:
    """Return an array of numbers, nested by rows."""
    axes, row = [], table
    while isinstance(row, tuple):
        axes.append(axis_of(len(row)))
        row = row[0]
    symmetric = len(axes) == 2 and table == tuple(zip(*table, strict=True))
    return symbol_array(Symbol(_literal_name(table), "literal", tuple(axes), symmetric=symmetric, table=table))


def _literal_name(table: Any) -> str:
    return f"[{', '.join(map(_literal_name, table))}]" if isinstance(table, tuple) else str(table)


def delta(a: Index, b: Index) -> Expr:
    return bracket(a.expr - b.expr, "==")


def identity(like: Index) -> Tensor:
    row, column = Index(like.lo, like.hi), Index(like.lo, like.hi)
    return Tensor(delta(row, column), (row, column))


def inner(a: Tensor, b: Tensor) -> Expr:
    """Return the sum of the products of like entries."""
    if not b.free.isdisjoint(a.axes):
        a = a.fresh()
    return summed(a.expr * b.at(*a.axes), a.axes)


def sum_of(array: Tensor) -> Expr:
    return summed(array.expr, array.axes)


def trace(matrix: Tensor) -> Expr:
    index = matrix.axes[0].fresh()
    return summed(matrix.at(index, index), (index,))


def symmetric_part(matrix: Tensor) -> Tensor:
    """Return the symmetric part in the last two axes."""
    return matrix.with_entry((matrix.expr + matrix.transposed.at(*matrix.axes)) * Fraction(1, 2))


def is_symmetric(matrix: Tensor) -> bool:
    """Say whether exchanging the last two axes provably changes nothing."""
    if len(matrix.axes) < 2 or not ranges.same_range(*matrix.axes[-2:]):
        return False
    skew = matrix.expr - matrix.transposed.at(*matrix.axes)
    if not skew or not (skew := inline_lets(skew)):
        return True
    plain = Tensor(skew, matrix.axes[-2:])
    return not _with_implied_ranges(plain) or _vanishes_above_diagonal(plain)


def _with_implied_ranges(matrix: Tensor) -> Expr:
    """Spell out what the entry's deltas imply: [j == i - n] holds only where i > n, as j is at least 1."""
    parts = []
    for term, weight in matrix.expr.terms.items():
        part = Expr({term: weight})
        for factor, _ in term.factors:
            if isinstance(factor, Bracket) and factor.relation == "==" and factor.free.isdisjoint(term.bound):
                for axis in matrix.axes:
                    if (solved := ranges.isolate(factor.expr, axis)) and ranges.is_integer(solved[1]):
                        part *= within(solved[1], axis)
        parts.append(part)
    return total(parts)


def _vanishes_above_diagonal(matrix: Tensor) -> bool:
    """Say whether a small matrix of known size is 0 there entry by entry, which shows the numbers in its literals."""
    size, first = _with_fixed_dims(matrix.axes[0].size).number, matrix.axes[0].lo
    if size is None or not 2 <= size <= _LARGEST_WRITTEN_OUT:
        return False
    try:
        return not any(_with_fixed_dims(matrix.at(first + i, first + j)) for i, j in combinations(range(int(size)), 2))
    except LagrangeError:  # An entry divides by zero.
        return False


def _with_fixed_dims(expr: Expr) -> Expr:
    """Return the expression with its value in the place of each dim that is declared as `dim n = 2`."""
    return rewrite(expr, lambda f: f.symbol.definition if isinstance(f, Ref) and f.symbol.kind == "dim" else None)


def _segments(sizes: Sequence[Expr]) -> tuple[Index, list[tuple[Expr, Expr]]]:
    """Return an axis through pieces of these sizes; for each, its bracket and the offset of the axis within it."""
    axis, before, pieces = axis_of(total(sizes)), ZERO, []
    for size in sizes:
        offset = axis.expr - before - 1
        if size == ONE:
            pieces.append((bracket(offset, "=="), ZERO))
        else:
            pieces.append((bracket(offset, ">=") * bracket(size - 1 - offset, ">="), offset))
        before += size
    return axis, pieces


def concatenate(parts: Sequence[Tensor]) -> Tensor:
    """Put scalars and vectors end to end."""
    axis, pieces = _segments([part.axes[0].size if part.axes else ONE for part in parts])
    entries = (
        inside * part.at(*(along.lo + offset for along in part.axes))
        for part, (inside, offset) in zip(parts, pieces, strict=True)
    )
    return Tensor(total(entries), (axis,))


def as_matrix(part: Tensor, row: bool = False) -> Tensor:
    """Return a scalar or a vector as a block: a column, or a row."""
    if len(part.axes) == 2:
        return part
    along = part.axes[0] if part.axes else axis_of(1)
    return Tensor(part.expr, (axis_of(1), along) if row else (along, axis_of(1)))


def blocks(rows: Sequence[Sequence[Tensor]]) -> Tensor:
    """Return a matrix from rows of matrices whose heights agree along each row, and whose rows are equally wide."""
    down, bands = _segments([row[0].axes[0].size for row in rows])
    across = axis_of(total(block.axes[1].size for block in rows[0]))
    entries = []
    for row, (in_band, row_offset) in zip(rows, bands, strict=True):
        columns, pieces = _segments([block.axes[1].size for block in row])
        band = total(
            inside * block.at(block.axes[0].lo + row_offset, block.axes[1].lo + offset)
            for block, (inside, offset) in zip(row, pieces, strict=True)
        )
        entries.append(in_band * Tensor(band, (columns,)).at(across))
    return Tensor(total(entries), (down, across))
