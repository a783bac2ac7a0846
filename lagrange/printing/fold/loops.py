"""Writing indices out: their letters, their ranges, and the brackets that become filters."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.arrays import BEYOND_FINITE
from lagrange.algebra.fresh_names import fresh_name
from lagrange.algebra.nodes import ONE, Bracket, Expr, Index, Ref, total
from lagrange.algebra.rewrite import brackets_of
from lagrange.algebra.terms import partition, sign_balance
from lagrange.analysis.definedness import guards_first

Scope = Mapping[Index, str]
Scalar = Callable[[Expr, Scope], tree.Node]


class Letters(set[str]):
    """These are the names that an index may not have; `customary` holds the model's letters for each size."""

    def __init__(self, taken: Collection[str], used: Iterable[Index] = ()) -> None:
        super().__init__(taken)
        self.customary: dict[Expr, dict[str, None]] = {}
        for index in used:
            if index.letter:
                self.customary.setdefault(index.hi, {})[index.letter] = None


def with_letters(scope: Scope, indices: Sequence[Index], taken: Letters) -> dict[Index, str]:
    """Return the scope with a letter for each index: the one it was written with, unless that is in use."""
    wider = dict(scope)
    for index in indices:
        wishes = {other.letter for other in indices if other is not index}
        usual = "ksr" if index.letter in ("t", "s") else "ijkl"
        spare = (letter for letter in [*taken.customary.get(index.hi, ()), *usual] if letter not in wishes)
        preferred = [index.letter, *spare] if index.letter else [*spare]
        wider[index] = fresh_name(preferred, {*taken, *wider.values()}, index.letter or "i")
    return wider


def span(lo: Expr, hi: Expr, scope: Scope, scalar: Scalar) -> tree.Span:
    by_name = lo == ONE and isinstance(hi.factor, Ref) and hi.factor.symbol.kind == "dim"
    return tree.Span(None if by_name else scalar(lo, scope), scalar(hi, scope))


def loops(
    indices: Sequence[Index], tests: Sequence[Bracket], scope: Scope, scalar: Scalar, tighten: bool = True
) -> tree.Loops:
    """Return `for` over indices in scope. A bracket becomes an end of a range where it can, or else a filter."""
    filters, bindings = list(tests), []
    for position, index in enumerate(indices):
        ends = {1: index.lo, -1: index.hi}
        cuts: list[tuple[Bracket, int, Expr]] = []
        loose: list[tuple[Bracket, int, Expr]] = []
        for test in filters if tighten else ():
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
