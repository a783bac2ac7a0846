"""Folding the index algebra back into the notation that a model was written in.

Indices with a letter are written out, and the others become matrix notation. Whatever that cannot say
falls back on a written index, so every expression has a spelling.
"""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from fractions import Fraction

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.arrays import axis_of
from lagrange.algebra.nodes import ONE, Bracket, Expr, Group, Index, Ref, Tensor, Term, total
from lagrange.algebra.normal import common_factor, monomial, rename_bound, substitute, summed
from lagrange.algebra.rewrite import brackets_of
from lagrange.algebra.splitting import Segment, cutting_brackets, segments
from lagrange.algebra.terms import is_affine, product_of
from lagrange.analysis.definedness import is_defined_everywhere
from lagrange.analysis.facts import Facts
from lagrange.printing.fold import layout, matrix_chains
from lagrange.printing.fold.atom_notation import AtomPrinter
from lagrange.printing.fold.factors import Factors
from lagrange.printing.fold.layout import Item, Link
from lagrange.printing.fold.loops import Letters, Scope, loops, with_letters
from lagrange.printing.fold.matrix_chains import Piece, Unfoldable
from lagrange.printing.fold.set_notation import Member, with_named_members

Axes = tuple[Index, ...]


def fold_tensor(tensor: Tensor, facts: Facts | None = None, taken: Collection[str] = ()) -> tree.Node:
    """Free indices are shown by their letters, or as the axes of an array if they have none. No letter is `taken`."""
    builder = NotationBuilder({*tensor.names, *taken}, facts or Facts())
    free = sorted(tensor.free, key=lambda index: index.serial)
    written = [index for index in (*free, *tensor.axes) if index.letter]
    axes = tuple(index for index in (*free, *tensor.axes) if not index.letter)
    return builder.array(builder.prepared(tensor.expr), axes, with_letters({}, written, builder.taken))


class NotationBuilder:
    def __init__(self, taken: Collection[str], facts: Facts, used: Iterable[Index] = ()) -> None:
        self.taken, self.facts = Letters(taken, used), facts
        self.factors = Factors(self)

    def prepared(self, expr: Expr) -> Expr:
        """Return an expression of the algebra, ready for the other methods."""
        return AtomPrinter(self.facts).expr(self._with_sums_split(with_named_members(expr)))

    def may_drop_letters(self, expr: Expr, indices: Sequence[Index], scope: Collection[Index]) -> bool:
        """Say whether these indices may be folded although the user wrote them."""
        return False

    def _with_sums_split(self, expr: Expr) -> Expr:
        parts = []
        for part in expr.parts():
            ((term, weight),) = part.terms.items()
            body = Expr({Term(term.factors): weight})
            # Cutting the weight of a curved function could leave terms of either sign, each with its own curvature.
            moving = (factor.free for factor, _ in term.factors if factor.variables)
            cuttable = set(term.bound) if is_affine(part) else set().union(*moving)
            for index in term.bound:
                if index.letter and index in cuttable and (cut := segments(index, body)) is not None:
                    others = [other for other in term.bound if other is not index]
                    pieces = (self.restricted(body, index, segment) for segment in cut)
                    part = self._with_sums_split(total(summed(piece, [*axes, *others]) for piece, axes in pieces))
                    break
            parts.append(part)
        return total(parts)

    def restricted(self, expr: Expr, index: Index, segment: Segment, shifted: bool = False) -> tuple[Expr, Axes]:
        """Return `expr` on one segment of an index's range, and the index that now runs over it, if any."""
        decided = segment.decide(expr)
        if segment.single:
            return substitute(decided, {index: segment.lo}), ()
        new = axis_of(segment.hi - segment.lo + 1) if shifted else Index(segment.lo, segment.hi, index.letter)
        return substitute(decided, {index: new.expr + (segment.lo - new.lo)}), (new,)

    def scalar(self, expr: Expr, scope: Scope) -> tree.Node:
        factor = expr.factor
        if isinstance(factor, Index) and factor in scope and not isinstance(scope[factor], Member):
            return tree.Name(scope[factor])
        if isinstance(factor, Ref) and factor.symbol.kind == "dim":
            return tree.Name(factor.symbol.name)
        return self.fold(expr, (), scope)

    def array(self, expr: Expr, axes: Axes, scope: Scope) -> tree.Node:
        """Fold an array, or write a comprehension where that fails; all other free indices are in scope."""
        try:
            return self.fold(expr, axes, scope)
        except Unfoldable:
            if not axes or not expr.free <= {*axes, *scope}:
                raise
        wider = with_letters(scope, axes, self.taken)
        return tree.Comprehension(self.scalar(expr, wider), loops(axes, (), wider, self.scalar))

    def fold(self, expr: Expr, axes: Axes, scope: Scope, broadcast: bool = False, square: bool = False) -> tree.Node:
        """Return an array over `axes`; with `broadcast`, a scalar may stand for it. A `square` adds no scalar to a
        matrix.
        """
        if len(axes) > 2:
            raise Unfoldable
        if expr.constant and not expr.variables and ranges.is_integer(expr):
            expr = total((expr - expr.constant, ONE * expr.constant))
        items = self._items(expr, axes, scope)
        full = any(item.rank for item in items)
        if axes and not full and not broadcast and not items:
            return self.factors.filled("zeros", *axes)
        if axes and (square or not (full or broadcast)):
            ones = (Link(self.factors.filled("ones", *axes)),) if not all(item.rank for item in items) else ()
            items = [item if item.rank else _times(item, ones, len(axes)) for item in items]
        return layout.summation(items)

    def _items(self, expr: Expr, axes: Axes, scope: Scope) -> list[Item]:
        blocked = [part for part in expr.parts() if self._needs_blocks(part, axes)]
        items = [self._item(part, axes, scope) for part in (expr - total(blocked) if blocked else expr).parts()]
        return items + self._blocks(blocked, axes, scope)

    @staticmethod
    def _needs_blocks(part: Expr, axes: Axes) -> bool:
        (term,) = part.terms
        tests = [factor for factor, _ in term.factors if isinstance(factor, Bracket) and len(factor.free) == 1]
        return any(cutting_brackets(product_of([(test, 1)]), axis) for test in tests for axis in axes)

    def _blocks(self, parts: list[Expr], axes: Axes, scope: Scope) -> list[Item]:
        """Return one stack for terms that share their cuts, and one for each of those that overlap."""
        if not parts:
            return []
        if any(axis.lo != ONE for axis in axes):
            raise Unfoldable
        whole = total(parts)
        if len(axes) == 1 and segments(axes[0], whole) is None and (items := self._differences(parts, axes[0], scope)):
            return items
        if len(parts) > 1:
            for axis in axes:
                pieces = segments(axis, whole)
                cut = [part for part in parts if cutting_brackets(part, axis)]
                if any(pieces is None or sum(bool(piece.decide(part)) for piece in pieces) > 1 for part in cut):
                    return [item for part in parts for item in self._blocks([part], axes, scope)]
        sign = common_factor(whole, signed=True)
        whole /= sign
        cuts = [segments(axis, whole) or [Segment(axis.lo, axis.hi, {})] for axis in axes]
        if any(not cut[0].truths and cutting_brackets(whole, axis) for cut, axis in zip(cuts, axes, strict=True)):
            raise Unfoldable
        rows = []
        for down in cuts[0]:
            band, row_axes = self.restricted(whole, axes[0], down, shifted=True)
            if len(axes) == 1:
                rows.append(self.fold(band, row_axes, scope))
                continue
            cells = []
            for across in cuts[1]:
                cell, column_axes = self.restricted(band, axes[1], across, shifted=True)
                node = self.fold(cell, row_axes + column_axes, scope)
                cells.append(layout.as_row(node) if column_axes and not row_axes else node)
            rows.append(tree.Stack(tuple(cells)))
        link = Link(tree.Stack(tuple(rows)), windows=tuple(self._paddings(whole, cuts, axes, scope)))
        return [Item(Fraction(sign), chain=(link,), rank=len(axes), unknown=bool(whole.variables))]

    def _differences(self, parts: list[Expr], axis: Index, scope: Scope) -> list[Item]:
        """Return the terms as adjoints of differences, if they all are. These hold where a stack would be too long."""
        items = []
        for part in parts:
            tests = cutting_brackets(part, axis)
            ends = {1: axis.lo, -1: axis.hi} | dict(tests.values())
            if any(test.relation != ">=" for test in tests) or len(dict(tests.values())) < len(tests):
                return []
            (weight,) = part.terms.values()
            if any(test not in brackets_of(part) for test in tests):
                return []
            window = self._padding(
                part / weight, Segment(ends[1], ends[-1], dict.fromkeys(tests, True)), 0, (axis,), scope
            )
            if window is None:
                return []
            items.append(
                Item(weight, chain=(Link(window.whole, windows=(window,)),), rank=1, unknown=bool(part.variables))
            )
        items = layout.with_differences(items)
        return [] if any(link.windows for item in items for link in item.chain) else items

    def _paddings(self, expr: Expr, cuts: list[list[Segment]], axes: Axes, scope: Scope) -> Iterator[layout.Window]:
        """Describe a stack along each axis on which it is one block between zeros."""
        for position, cut in enumerate(cuts):
            filled = [segment for segment in cut if segment.decide(expr)]
            if len(filled) == 1 and (window := self._padding(expr, filled[0], position, axes, scope)) is not None:
                yield window

    def _padding(self, expr: Expr, filled: Segment, position: int, axes: Axes, scope: Scope) -> layout.Window | None:
        axis = axes[position]
        window = self.factors.window(layout.ZERO, position, axis, True, (filled.lo - axis.lo, axis.hi - filled.hi))
        if window is None or filled.single:
            return None
        block, inner = self.restricted(expr, axis, filled, shifted=True)
        return dataclasses.replace(
            window, whole=self.fold(block, (*axes[:position], *inner, *axes[position + 1 :]), scope)
        )

    def _item(self, part: Expr, axes: Axes, scope: Scope) -> Item:
        ((term, weight),) = part.terms.items()
        term = rename_bound(term, frozenset((*axes, *scope)))
        term = without_implied_filters(term, [index for index in term.bound if index.letter])
        implied = [index for index in term.bound if not index.letter]
        powers = _guarded_powers(term)
        for count in range(len(implied) + 1):
            for chosen in itertools.combinations(implied, count):
                written = [index for index in term.bound if index.letter or index in chosen]
                for version in (term, _from_one(term, written)):
                    try:
                        if version is not None:
                            item = self._term(version, written, axes, scope)
                            return dataclasses.replace(
                                item,
                                weight=weight * item.weight,
                                guarded_divisor=any(power < 0 for power in powers),
                                guarded_factor=bool(powers),
                            )
                    except Unfoldable:
                        continue
        raise Unfoldable

    def _term(self, term: Term, written: Sequence[Index], axes: Axes, scope: Scope) -> Item:
        if not written:
            return self._product(term, axes, scope)
        steady = [item for item in term.factors if item[0].free.isdisjoint(written)]
        if any(not factor.free <= scope.keys() for factor, _ in steady):
            # An array that is the same for every written index stands outside the sum.
            shared = tuple(index for index in term.bound if any(index in factor.free for factor, _ in steady))
            varying = tuple(item for item in term.factors if item not in steady)
            inner = Group(Expr({Term(varying, tuple(i for i in term.bound if i not in shared)): Fraction(1)}))
            with contextlib.suppress(Unfoldable):
                if len(inner.free - scope.keys()) <= 1:
                    return self._product(Term((*steady, (inner, 1)), shared), axes, scope)
        folded = tuple(index for index in term.bound if index not in written)
        tests = [f for f, _ in term.factors if isinstance(f, Bracket) and f.free <= {*scope, *written}]
        tests = [test for test in tests if not test.free.isdisjoint(written)]
        wider = with_letters(scope, written, self.taken, tests, self.scalar)
        outside = tuple(item for item in term.factors if item[0].free <= scope.keys())
        inside = tuple(item for item in term.factors if item not in outside and item[0] not in tests)
        body = self._product(Term(inside, folded), axes, wider)
        total_node = tree.Reduction("sum", layout.unsigned(body), loops(written, tests, wider, self.scalar))
        front = self._product(Term(outside), (), scope)
        item = _times(front, (Link(total_node),), body.rank)
        return dataclasses.replace(item, weight=front.weight * body.weight, unknown=bool(term.variables))

    def _product(self, term: Term, axes: Axes, scope: Scope) -> Item:
        """Fold a term whose bound indices are all to be folded."""
        pieces, bound = self.factors.pieces(term, axes, scope)
        sign = math.prod(piece.sign for piece in pieces)
        pieces = matrix_chains.contract(pieces, bound, lambda *over: self.factors.filled("ones", *over))
        scalars = sorted((piece for piece in pieces if not piece.axes), key=lambda piece: piece.unknown)
        arrays = [piece for piece in pieces if piece.axes]
        above = [piece for piece in scalars if not piece.inverted]
        below = [piece for piece in scalars if piece.inverted]
        chain: layout.Chain = ()
        if arrays:
            chain = matrix_chains.assemble(arrays, axes, lambda *over: self.factors.filled("ones", *over))
        elif compound := [piece for piece in above if _is_compound(piece)]:
            chain = compound[-1].chain
            above = [piece for piece in above if piece is not compound[-1]]
        return Item(
            Fraction(sign),
            tuple(layout.chained(piece.chain) for piece in above),
            tuple(layout.chained(piece.chain) for piece in below),
            chain,
            len(axes) if arrays else 0,
            bool(term.variables),
            any(piece.unknown for piece in below),
        )


def _is_compound(piece: Piece) -> bool:
    """Return whether a scalar is big enough for a coefficient to read better in front of it than under it."""
    node = piece.chain[0].node
    base = node.base if isinstance(node, tree.Power) else node
    return len(piece.chain) > 1 or (isinstance(base, tree.Call) and base.function in ("norm", "sum", "trace", "dot"))


def _times(scalar: Item, chain: layout.Chain, rank: int) -> Item:
    top = scalar.top + ((layout.chained(scalar.chain),) if scalar.chain else ())
    return dataclasses.replace(scalar, top=top, chain=chain, rank=rank)


def without_implied_filters(term: Term, written: Sequence[Index]) -> Term:
    """An array is 0 outside its filter, so only a written sum, or a factor that needs the filter, repeats it."""
    implied = [
        test
        for factor, power in term.factors
        if isinstance(factor, Ref) and factor.symbol.guard is not None and power > 0
        for test in brackets_of(Tensor(factor.symbol.guard, factor.symbol.axes).at(*factor.indices))
        if not test.free <= {*written, *term.free} or test.free.isdisjoint(written)
    ]
    if not implied:
        return term
    guarded = [factor for factor, power in term.factors if not is_defined_everywhere(factor, power)]
    idle = [test for test in implied if all(test.free and test.free.isdisjoint(factor.free) for factor in guarded)]
    return Term(tuple(item for item in term.factors if item[0] not in idle), term.bound)


def _guarded_powers(term: Term) -> list[int]:
    """Return the powers of the factors that may have no value where a condition outside the term's sums fails."""
    tests = [f for f, _ in term.factors if isinstance(f, Bracket) and f.free.isdisjoint(term.bound)]
    return [
        power
        for factor, power in term.factors
        if any(test is not factor and (not test.free or test.free & factor.free) for test in tests)
        if not is_defined_everywhere(factor, power)
    ]


def _from_one(term: Term, written: Sequence[Index]) -> Term | None:
    """Return the term with its folded sums shifted to start at 1, as slices do; None if they all do."""
    moved = {index: axis_of(index.size) for index in term.bound if index not in written and index.lo != ONE}
    if not moved:
        return None
    body = substitute(monomial(Fraction(1), term.factors), {old: new.expr + old.lo - 1 for old, new in moved.items()})
    if list(body.terms.values()) != [1]:
        return None
    return Term(next(iter(body.terms)).factors, tuple(moved.get(index, index) for index in term.bound))
