"""Writing indices out: their letters, their ranges, and the brackets that become filters."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import cycle

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.arrays import BEYOND_FINITE
from lagrange.algebra.fresh_names import fresh_name
from lagrange.algebra.members import keys_at, position_within, set_of
from lagrange.algebra.nodes import ONE, Bracket, Expr, Index, Ref, total
from lagrange.algebra.rewrite import brackets_of
from lagrange.algebra.sets import dim_along, key_axes, key_dims, size_of
from lagrange.algebra.terms import partition, sign_balance
from lagrange.analysis.definedness import guards_first
from lagrange.printing.fold.set_notation import Member, Scalar, Scope, SetNotation, asked_member, selections

__all__ = ["Letters", "Scope", "binding", "comparison", "conjunction", "loops", "with_letters"]


class Letters(set[str]):
    """These are the names that an index may not have; `customary` holds the model's letters for each size."""

    def __init__(self, taken: Collection[str], used: Iterable[Index] = ()) -> None:
        super().__init__(taken)
        self.customary: dict[Expr, dict[str, None]] = {}
        for index in used:
            for axis in (index, *key_axes((index,))):
                if axis.letter:
                    self.customary.setdefault(axis.hi, {})[axis.letter] = None


def with_letters(
    scope: Scope, indices: Sequence[Index], taken: Letters, tests: Sequence[Bracket] = (), scalar: Scalar | None = None
) -> dict[Index, str]:
    """Return the scope with a letter for each index: the one it was written with, unless that is in use.

    The index of a set has one for each key. A key that one of the `tests` fixes is written by `scalar` instead.
    """
    wider = dict(scope)
    for position, index in enumerate(indices):
        wishes = {letter for other in indices if other is not index for letter in other.letter.split(",")}
        used = {*taken, *(letter for letters in wider.values() for letter in letters.split(","))}
        if (dim := set_of(index.expr)) is None:
            wider[index] = _letter(index, taken, used, wishes)
            continue
        given: dict[Expr, tree.Node] = {}
        fixed = selections(index, tests, indices[position:])
        keys = keys_at(dim, index.expr)
        for key, of in zip(keys, key_dims(dim), strict=True):
            if key in fixed and scalar is not None and len(fixed) < len(keys):
                (given[key],) = SetNotation(scalar, wider).keys(of, fixed[key][0]) or ()
        letters: dict[Expr, str] = {}
        axes = _lettered_keys(index, taken)
        for key, axis in zip(keys, axes, strict=True):
            if key not in given:
                others = {other.letter for other, of in zip(axes, keys, strict=True) if of != key and of not in given}
                letters[key] = _letter(axis, taken, {*used, *letters.values()}, wishes | others)
        wider[index] = member = Member(",".join(letters.values()))
        member.keys = tuple(given.get(key) or tree.Name(letters[key]) for key in keys)
        member.selecting = tuple(fixed[key][1] for key in given)
    return wider


def _lettered_keys(index: Index, taken: Letters) -> tuple[Index, ...]:
    """Return an axis for each key, with the letter that was written for this index, or else elsewhere for its set."""
    written = [
        key_axes((Index(ONE, index.hi, letters),)) for letters in [index.letter, *taken.customary.get(index.hi, ())]
    ]
    sizes = [axis.hi for axis in written[0]]
    # Keys of one dim, such as the ends of an arc, are i and j on paper.
    usual = [Index(ONE, size, letter * (sizes.count(size) > 1)) for size, letter in zip(sizes, cycle("ijkl"))]
    return tuple(next((axis for axis in axes if axis.letter), axes[0]) for axes in zip(*written, usual, strict=True))


def _letter(index: Index, taken: Letters, used: Collection[str], wishes: Collection[str]) -> str:
    wanted = index.letter if "," not in index.letter else ""
    usual = "ksr" if wanted in ("t", "s") else "ijkl"
    spare = [one for one in [*taken.customary.get(index.hi, ()), *usual] if one not in wishes and "," not in one]
    return fresh_name([wanted, *spare] if wanted else spare, used, wanted or "i")


def binding(index: Index, scope: Scope, over: tree.Span) -> tree.Binding:
    letter = scope.get(index)
    if not isinstance(letter, Member):
        return tree.Binding(letter, over)
    return tree.Binding(str(letter), over) if len(letter.keys) == 1 else tree.Binding(None, over, letter.keys)


def span(lo: Expr, hi: Expr, scope: Scope, scalar: Scalar) -> tree.Span:
    by_name = lo == ONE and isinstance(hi.factor, Ref) and hi.factor.symbol.kind == "dim"
    return tree.Span(None if by_name else scalar(lo, scope), scalar(hi, scope))


def loops(
    indices: Sequence[Index], tests: Sequence[Bracket], scope: Scope, scalar: Scalar, tighten: bool = True
) -> tree.Loops:
    """Return `for` over indices in scope. A bracket becomes an end of a range where it can, or else a filter."""
    filters, bindings = list(tests), []
    for position, index in enumerate(indices):
        letter = scope[index]
        subset = _subset_among(filters, index) if tighten else None
        if subset or isinstance(letter, Member):
            said = [*(letter.selecting if isinstance(letter, Member) else ()), subset and subset[0]]
            filters = [test for test in filters if test not in said]
            over = tree.Span(None, tree.Name(subset[1])) if subset else span(index.lo, index.hi, scope, scalar)
            bindings.append(binding(index, scope, over))
            continue
        ends = {1: index.lo, -1: index.hi}
        cuts: list[tuple[Bracket, int, Expr]] = []
        loose: list[tuple[Bracket, int, Expr]] = []
        # A member that a filter names may be missing, and the ends of a range are read before the filter.
        for test in filters if tighten and not any(map(asked_member, filters)) else ():
            solved = ranges.isolate(test.expr, index) if test.relation == ">=" else None
            if solved and ranges.is_integer(solved[1]) and solved[1].free.isdisjoint(indices[position:]):
                sign, end = solved
                if ranges.least((end - ends[sign]) * sign) >= 0 and all(sign != other for _, other, _ in cuts):
                    cuts.append((test, sign, end))
                elif end.free:
                    loose.append((test, sign, end))
        # A window that slides over the range is cut off at the range's ends.
        is_window = sorted(sign for _, sign, _ in (*cuts, *loose)) == [-1, 1]
        clipped = loose if is_window else []
        cuts += clipped
        for test, sign, end in cuts:
            # "if i < j" reads better than "for j in i + 1..n".
            strict = isinstance((end - sign).factor, Index)
            if len(cuts) == 2 or not strict:
                ends[sign] = end
                filters.remove(test)
        over = span(ends[1], ends[-1], scope, scalar)
        for _, sign, end in clipped:
            limits = scalar(index.lo if sign > 0 else index.hi, scope), scalar(end, scope)
            over = (
                replace(over, lo=tree.Call("max", limits)) if sign > 0 else replace(over, hi=tree.Call("min", limits))
            )
        bindings.append(tree.Binding(scope[index], over))
    return tree.Loops(tuple(bindings), conjunction(filters, scope, scalar) if filters else None)


def _subset_among(tests: Sequence[Bracket], index: Index) -> tuple[Bracket, str] | None:
    """Return a test that confines the index to a subset, and the name of that."""
    whole = dim_along(index)
    for test in tests:
        if whole and test.relation == "!=" and (asked := asked_member(test)):
            subset, keys = asked
            is_inside = position_within(whole, subset, Index(ONE, size_of(subset)).expr) is not None
            if is_inside and keys == keys_at(whole, index.expr):
                return test, subset.name
    return None


def conjunction(tests: Sequence[Bracket], scope: Scope, scalar: Scalar) -> tree.Node:
    nodes = tuple(comparison(test, scope, scalar) for test in guards_first(tests))
    return nodes[0] if len(nodes) == 1 else tree.Logic("and", nodes)


def _beside_infinity(margin: Expr, scope: Scope, scalar: Scalar) -> tree.Node:
    """Write a margin whose constant stands for inf, as in `cap < inf` or `low == -inf`."""
    rest, is_finite = margin - margin.constant, margin.constant > 0
    is_added = sign_balance(rest) > 0
    infinity: tree.Node = tree.Sum(((-1, tree.Name("inf")),)) if is_added == is_finite else tree.Name("inf")
    relation = "==" if not is_finite else ">" if is_added else "<"
    return tree.Comparison((scalar(rest if is_added else -rest, scope), infinity), (relation,))


def comparison(test: Bracket, scope: Scope, scalar: Scalar) -> tree.Node:
    expr, relation = test.expr, str(test.relation)
    if (worded := SetNotation(scalar, scope).condition(test)) is not None:
        return worded
    if abs(expr.constant) > BEYOND_FINITE / 2:
        return _beside_infinity(expr, scope, scalar)
    cases = expr.parts()
    logical = all(weight > 0 and not term.bound for term, weight in expr.terms.items()) and all(
        term.factors and all(isinstance(factor, Bracket) for factor, _ in term.factors) for term in expr.terms
    )
    if logical and relation in ("==", "!="):
        options = tuple(conjunction(brackets_of(case), scope, scalar) for case in cases)
        either = options[0] if len(options) == 1 else tree.Logic("or", options)
        return either if relation == "!=" else tree.Logic("not", (either,))
    if relation == ">=" and expr.constant < 0 and len(expr.terms) > 2 and ranges.is_integer(expr):
        expr, relation = expr + 1, ">"
    moving = total(part for part in cases if part.free) or partition(expr, expr.names)[0]
    left = total(part for part in moving.parts() if next(iter(part.terms.values())) > 0)
    right = left - expr
    if not left:
        left, right = -moving, expr - moving
        relation = relation.replace(">", "<")
    elif right.free and (">" in relation or (isinstance(left.factor, Index) and isinstance(right.factor, Ref))):
        left, right, relation = right, left, relation.replace(">", "<")
    return tree.Comparison((scalar(left, scope), scalar(right, scope)), (relation,))
