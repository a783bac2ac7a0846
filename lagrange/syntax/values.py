"""An elaborated expression, and the words for its shape."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.members import keys_at, owners, set_of
from lagrange.algebra.nodes import ONE, Apply, Expr, Factor, Index, Ref, Tensor, factor_expr
from lagrange.algebra.sets import key_letters
from lagrange.errors import LagrangeError, Place
from lagrange.syntax.notation import Level, Notation

_LONGEST_QUOTE = 60


@dataclass(frozen=True)
class Value:
    """A value is an array as the page means it: a `Tensor` does not know whether it is a row or a column."""

    expr: Expr
    axes: tuple[Index, ...] = ()
    row: bool = False
    spread: tree.Node | None = None
    """A scalar that was added to every entry of this matrix."""

    @property
    def tensor(self) -> Tensor:
        return Tensor(self.expr, self.axes)

    @property
    def rank(self) -> int:
        return len(self.axes)

    def with_entry(self, expr: Expr) -> Value:
        return replace(self, expr=expr)

    def over(self, axes: tuple[Index, ...]) -> Expr:
        """Return the entry on another array's axes; a scalar broadcasts."""
        return self.tensor.at(*axes) if self.axes else self.expr

    def fits(self, other: Value) -> bool:
        """Return whether the two can be combined entry by entry."""
        return not self.axes or not other.axes or (self.row == other.row and ranges.same_shape(self.axes, other.axes))


def value_of(tensor: Tensor, row: bool = False) -> Value:
    return Value(tensor.expr, tensor.axes, row and len(tensor.axes) == 1)


def quote(node: tree.Node, least: Level = Level.OR) -> str:
    """Return an expression as a message shows it."""
    text = Notation().write(node, least)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE - 20]} ... {text[-15:]}"


def spell(expr: Expr) -> str:
    """Return a size or an index, for a message."""
    text = ""
    for term, weight in sorted(expr.terms.items(), key=lambda item: (item[1] < 0, not item[0].factors)):
        factors = [_spell_factor(factor) + (f"^{power}" if power != 1 else "") for factor, power in term.factors]
        body = "*".join(factors if factors and abs(weight) == 1 else [str(abs(weight)), *factors])
        text += (f" {'+' if weight > 0 else '-'} " if text else "" if weight > 0 else "-") + body
    return text or "0"


def _spell_factor(factor: Factor) -> str:
    if isinstance(factor, Index):
        return factor.letter or ":"
    if isinstance(factor, Ref) and factor.symbol.label_of:
        return quote(tree.Text(factor.symbol.label_of[1]))
    if isinstance(factor, Ref) and factor.symbol.component_of:
        *_, member = owners(key := factor_expr(factor))
        if isinstance(member.factor, Index) and (dim := set_of(member)):
            return dict(zip(keys_at(dim, member), key_letters(member.factor, dim), strict=True)).get(key) or ":"
        return spell(member)
    if isinstance(factor, Ref):
        return factor.symbol.name + (f"[{', '.join(map(spell, factor.indices))}]" if factor.indices else "")
    if isinstance(factor, Apply):
        return f"{factor.function.name}({', '.join(spell(arg.expr) for arg in factor.args)})"
    return f"({spell(factor.expr)})"


def extent(axis: Index) -> str:
    return spell(axis.hi) if axis.lo == ONE else f"{spell(axis.lo)}..{spell(axis.hi)}"


def describe(value: Value) -> str:
    """Return what follows the expression in a sentence: `has n entries`, `is m x n`."""
    if value.rank != 1:
        sizes = (f"({size})" if " " in size else size for size in map(extent, value.axes))
        return "is " + (" x ".join(sizes) or "a scalar")
    (axis,) = value.axes
    entries = f"{extent(axis)} entries" if axis.lo == ONE else f"entries {extent(axis)}"
    entries = "1 entry" if entries == "1 entries" else entries
    return f"is a row with {entries}" if value.row else f"has {entries}"


def contrast(nodes: Sequence[tree.Node], values: Sequence[Value]) -> str:
    shapes = list(map(describe, values))
    joint = ", and " if len(set(shapes)) == 1 else ", but "
    return joint.join(f"{quote(node)} {shape}" for node, shape in zip(nodes, shapes, strict=True))


def mismatch(action: str, nodes: Sequence[tree.Node], values: Sequence[Value], place: Place | None) -> LagrangeError:
    """Return the error for two arrays that should have had one shape."""
    left, right = values
    if left.rank == right.rank == 1 and left.row != right.row:
        mend = "one is a row and the other a column: transpose one with '"
    elif left.rank != right.rank:
        mend = "only a scalar broadcasts: repeat a vector with ones, as in v*ones(n)', or write it with indices"
    elif all(ranges.same_value(a.size, b.size) for a, b in zip(left.axes, right.axes, strict=True)):
        mend = "the ranges must be equal, not just the sizes; a slice, such as x[0..T], starts at 1"
    else:
        mend = "check the declared shapes: two dims differ even if the data makes them equal"
    return LagrangeError(f"cannot {action}: {contrast(nodes, values)}", mend, place)


def shared_shape(action: str, nodes: Sequence[tree.Node], values: Sequence[Value]) -> Value:
    """Return the first array among values that must all have its shape or be scalars."""
    lead = next((k for k, value in enumerate(values) if value.axes), 0)
    for node, value in zip(nodes[lead + 1 :], values[lead + 1 :], strict=True):
        if not values[lead].fits(value):
            raise mismatch(action, (nodes[lead], node), (values[lead], value), node.place)
    return values[lead]
