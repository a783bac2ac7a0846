"""Index bounds: proven on the symbols, refused there, or left for the data to settle."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, product

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.members import dim_of, membership, set_of
from lagrange.algebra.nodes import ONE, Expr, Index, Ref, Symbol
from lagrange.algebra.normal import substitute
from lagrange.algebra.problem import IndexCheck
from lagrange.algebra.rewrite import assume, brackets_of, walk
from lagrange.algebra.sets import size_of
from lagrange.errors import LagrangeError
from lagrange.syntax.notation import Level
from lagrange.syntax.scope import Scope
from lagrange.syntax.values import extent, quote, spell

_MOST_CORNER_INDICES = 4


def check_index(scope: Scope, value: Expr, axis: Index, node: tree.Subscript, written: tree.Node) -> None:
    """Check that `value`, which is `written` among the indices of `node`, lies on `axis`."""
    if isinstance(value.factor, Index) and value.factor.range_key == axis.range_key:
        return
    margins = [margin for margin in (value - axis.lo, axis.hi - value) if not _proven(margin, scope.guard)]
    if not margins or not scope.guard or any(ranges.least(-i.size) >= 0 for i in scope.indices.values()):
        return
    _refuse_corner(scope, value, margins, axis, node, written)
    if scope.guard.free.isdisjoint(value.free) or _is_in_set(value):
        _refuse_other_dim(value, axis, node, written)
    place = written.place or node.place
    scope.checks.append(IndexCheck(value, axis, _loops(scope, value), scope.guard, quote(node), place))


def check_member(scope: Scope, members: Symbol, keys: tuple[Expr, ...], node: tree.Subscript) -> None:
    """Leave it to the data to show that the keys name a member, unless a filter has asked that."""
    found = membership(members, keys)
    if scope.guard and assume(found, scope.guard) != ONE:
        loops, true = _loops(scope, found), Index(ONE, ONE)
        scope.checks.append(IndexCheck(found, true, loops, scope.guard, quote(node), node.place, members, keys))


def _loops(scope: Scope, value: Expr) -> tuple[Index, ...]:
    needed = value.free | scope.guard.free
    # A range that may be empty matters even if the index does not run over it.
    loops = [index for index in scope.indices.values() if index in needed or ranges.least(index.size) < 1]
    return tuple(dict.fromkeys([*loops, *sorted(needed, key=lambda index: index.serial)]))


def essential(checks: Sequence[IndexCheck]) -> tuple[IndexCheck, ...]:
    """Of the plain numbers on one range, only the least and the greatest need checking."""
    kept, plain = [], defaultdict[str, list[IndexCheck]](list)
    for check in checks:
        if check.value.number is not None and not check.loops and check.guard == ONE:
            plain[check.axis.range_key].append(check)
        else:
            kept.append(check)
    for group in plain.values():
        group.sort(key=lambda check: check.value.constant)
        kept += [group[0], group[-1]][: len(group)]
    return tuple(kept)


def _proven(margin: Expr, guard: Expr) -> bool:
    """Return whether the margin is never negative where the guard holds."""
    if ranges.least(margin) >= 0:
        return True
    given = []
    for test in brackets_of(guard):
        if test.relation == "!=":
            whole = ranges.is_integer(test.expr)
            given += [side - 1 for side in (test.expr, -test.expr) if whole and ranges.least(side) >= 0]
        else:
            given += [test.expr, -test.expr] if test.relation == "==" else [test.expr]
    sums = [*given, *(a + b for a, b in combinations(given, 2))]
    return any(ranges.least(margin - known) >= 0 for known in sums)


def _refuse_corner(
    scope: Scope, value: Expr, margins: list[Expr], axis: Index, node: tree.Subscript, written: tree.Node
) -> None:
    moving = sorted(value.free | scope.guard.free, key=lambda index: index.serial)
    if len(moving) > _MOST_CORNER_INDICES or any(set_of(index.expr) for index in moving):
        return
    for ends in product(*((index.lo, index.hi) for index in moving)):
        corner = dict(zip(moving, ends, strict=True))
        if substitute(scope.guard, corner) == ONE and any(ranges.least(-substitute(m, corner)) > 0 for m in margins):
            at = ", ".join(f"{i.letter} = {spell(end)}" for i, end in corner.items() if i.letter and i in value.free)
            base = quote(node.base, Level.ATOM)
            raise LagrangeError(
                f"{quote(node)} is out of range: {f'at {at} ' if at else ''}the index is "
                f"{spell(substitute(value, corner))}, but {base} runs over {spell(axis.lo)}..{spell(axis.hi)}",
                f"narrow the range or filter it with if, or declare {base} over a wider one, such as 0..T"
                if at
                else "indices start at 1 unless the declaration gives a range, and never wrap around",
                written.place or node.place,
            )


def _dims(expr: Expr | None) -> set[str]:
    factors = () if expr is None else walk(expr)
    return {f.symbol.name for f in factors if isinstance(f, Ref) and f.symbol.kind == "dim"}


def _is_in_set(value: Expr) -> bool:
    return (dim := dim_of(value)) is not None and dim.is_set


def _refuse_other_dim(value: Expr, axis: Index, node: tree.Subscript, written: tree.Node) -> None:
    reach = ranges.extreme(value, upper=True) if value.free else None
    if (dim := dim_of(value)) is not None and dim.is_set:
        reach = size_of(dim)
    ours, theirs = _dims(reach), _dims(axis.hi)
    if reach is None or not ours or not theirs or ours & theirs or ranges.at_most(reach, axis.hi):
        return
    if _is_in_set(value):
        raise LagrangeError(
            f"in {quote(node)}, {quote(written)} is in {spell(reach)}, "
            f"but that index of {quote(node.base, Level.ATOM)} runs over {extent(axis)}",
            f"check the order of the indices; for a subset, declare  set {min(ours)} within {min(theirs)}",
            written.place or node.place,
        )
    raise LagrangeError(
        f"in {quote(node)}, {quote(written)} runs up to {spell(reach)}, "
        f"but that index of {quote(node.base, Level.ATOM)} runs over {extent(axis)}",
        f"check the order of the indices; for a part of the range, declare  dim {min(ours)} <= {spell(axis.hi)}",
        written.place or node.place,
    )
