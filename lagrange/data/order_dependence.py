"""Finding the ranges along which a model's meaning depends on the order of the entries.

Order is irrelevant where the entries of a range can be permuted without changing the model. That holds while its
indices are only used as subscripts or tested for equality, and while the range moves as one block, as x does in
`[x, t]`. Anything else counts as a dependence, so a range is never wrongly called free of order.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from lagrange.algebra.members import label_in
from lagrange.algebra.nodes import ZERO, Apply, Bracket, Expr, Factor, Index, Ref
from lagrange.algebra.problem import Problem
from lagrange.algebra.rewrite import children
from lagrange.data.ranges import dim_named, looked_up_axis

_MOST_PLACEMENTS = 100
"""A block that moves to more places than this counts as ordered, which bounds the search."""


class OrderDependence:
    """This records how a problem uses positions. Ranges are identified by their keys."""

    def __init__(self, problem: Problem, counts: Collection[str]) -> None:
        self._counts = counts
        """These params are declared `in 1..n`, but hold no positions."""
        self._numbered: set[str] = set()
        """The ranges whose positions serve as numbers."""
        self._cuts: dict[str, set[Expr]] = defaultdict(set)
        """A cut at q tells the positions up to q from those after it."""
        self._links: dict[str, dict[tuple[str, Expr], Index]] = defaultdict(dict)
        """Position p of a range is position p + shift of each range that it is linked to, by key and shift."""
        self._given = {axis.range_key for symbol in problem.symbols if symbol.kind == "param" for axis in symbol.axes}
        for expr in expressions(problem):
            if label_in(expr) is None:  # A label that is a look-up's default serves as no number.
                self._read_number(expr)

    def matters(self, axis: Index) -> bool:
        """Follow the range as a block through every range that it is linked to, until something breaks it up."""
        pending, seen = [(axis, ZERO)], {(axis.range_key, ZERO)}
        while pending:
            host, shift = pending.pop()
            key, before, last = host.range_key, axis.lo + shift - 1, axis.hi + shift
            if _at_most(last, host.lo - 1) or _at_most(host.hi, before):
                continue
            cuts = (*self._cuts[key], host.lo - 1, host.hi)
            split = not all(_at_most(cut, before) or _at_most(last, cut) for cut in cuts)
            meets_other_data = key != axis.range_key and key in self._given
            if split or meets_other_data or key in self._numbered or len(seen) > _MOST_PLACEMENTS:
                return True
            for (other_key, step), other in self._links[key].items():
                if (placement := (other_key, shift + step)) not in seen:
                    seen.add(placement)
                    pending.append((other, shift + step))
        return False

    def _read_number(self, expr: Expr) -> None:
        for term in expr.terms:
            for factor, _ in term.factors:
                if (axis := self._range_of(factor)) is not None:
                    self._numbered.add(axis.range_key)
                self._read_inside(factor)

    def _read_inside(self, factor: Factor) -> None:
        if isinstance(factor, Bracket):
            self._read_condition(factor)
        elif isinstance(factor, Ref):
            if factor.symbol.kind == "literal":
                self._numbered.update(axis.range_key for axis in factor.symbol.axes)
            for axis, subscript in zip(factor.symbol.axes, factor.indices, strict=True):
                self._read_subscript(axis, subscript)
        elif isinstance(factor, Apply) and factor.indices:
            (matrix,) = factor.args
            self._read_number(matrix.expr)
            # The rows of an inverse run over the columns of its matrix.
            for axis, subscript in zip(reversed(matrix.axes), factor.indices, strict=True):
                self._read_subscript(axis, subscript)
        else:
            for child in children(factor):
                self._read_number(child)

    def _read_subscript(self, axis: Index, subscript: Expr) -> None:
        positions, rest = self._split(subscript)
        self._compare([*positions, (axis, -1)], rest, "==")

    def _read_condition(self, condition: Bracket) -> None:
        self._compare(*self._split(condition.expr), condition.relation)

    def _split(self, expr: Expr) -> tuple[list[tuple[Index, int]], Expr]:
        """Return the signed ranges of the positions that are added or subtracted, and the remaining terms."""
        positions, rest = [], {}
        for term, weight in expr.terms.items():
            factor = Expr({term: abs(weight)}).factor
            if factor is not None and (axis := self._range_of(factor)) is not None:
                positions.append((axis, int(weight)))
                self._read_inside(factor)
            else:
                rest[term] = weight
        self._read_number(Expr(rest))
        return positions, Expr(rest)

    def _compare(self, positions: list[tuple[Index, int]], rest: Expr, relation: str) -> None:
        """Record the condition that the signed positions plus `rest` stand in this relation to 0."""
        is_equality = relation in ("==", "!=")
        if len(positions) == 1 and not rest.free:
            ((axis, sign),) = positions
            threshold = rest * -sign
            cuts_below = (sign > 0) == (relation == ">=")
            cuts = [threshold - 1, threshold] if is_equality else [threshold - 1 if cuts_below else threshold]
            self._cuts[axis.range_key].update(cuts)
        elif is_equality and sorted(sign for _, sign in positions) == [-1, 1] and not rest.free:
            (first, sign), (second, _) = positions
            self._links[first.range_key][second.range_key, rest * sign] = second
            self._links[second.range_key][first.range_key, rest * -sign] = first
        else:
            self._numbered.update(axis.range_key for axis, _ in positions)

    def _range_of(self, factor: Factor) -> Index | None:
        """Return the range of which this factor is a position, if it is an index or a look-up."""
        if isinstance(factor, Ref) and factor.symbol.name not in self._counts:
            return looked_up_axis(factor.symbol)
        return factor if isinstance(factor, Index) else None


def _at_most(low: Expr, high: Expr) -> bool:
    """Tell whether low <= high follows from every dim being at least 1."""
    gap = high - low
    growing = all(
        weight > 0 and dim_named(Expr({term: weight / weight})) for term, weight in gap.terms.items() if term.factors
    )
    return growing and sum(gap.terms.values()) >= 0


def expressions(problem: Problem) -> Iterator[Expr]:
    yield problem.objective
    for constraint in problem.constraints:
        yield from (constraint.expr, constraint.guard)
    for output in problem.outputs:
        yield output.value.expr
    for symbol in problem.symbols:
        yield from (part for part in (symbol.guard, symbol.lower, symbol.upper, symbol.definition) if part is not None)
