"""Folding the factors of one term: entries of symbols, brackets and functions."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, Protocol

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.arrays import is_symmetric
from lagrange.algebra.members import set_of
from lagrange.algebra.nodes import ONE, Apply, Bracket, Expr, Factor, Group, Index, Ref, Tensor, Term, factor_expr
from lagrange.algebra.rewrite import assume, brackets_of
from lagrange.algebra.sets import is_implicit
from lagrange.algebra.terms import call_of
from lagrange.analysis.definedness import guards_first
from lagrange.atoms import ABS, MAX
from lagrange.atoms.abstract import Abstract
from lagrange.atoms.base import Atom
from lagrange.atoms.printed import BRACKETS, MIN, PERSPECTIVE, QUAD_OVER_LIN, RAISED, UNIT_VECTOR
from lagrange.printing.fold import layout
from lagrange.printing.fold.layout import Link, Window, call
from lagrange.printing.fold.loops import Letters, Scope, comparison, loops, with_letters
from lagrange.printing.fold.matrix_chains import Piece, Unfoldable
from lagrange.printing.fold.set_notation import SetNotation
from lagrange.syntax.traversal import flat_keys

Axes = tuple[Index, ...]
TWO = tree.Number(Fraction(2))
EVERY = tree.Span(None, None)
_HIGHEST_DIFFERENCE = 4


class Folding(Protocol):
    @property
    def taken(self) -> Letters: ...
    def scalar(self, expr: Expr, scope: Scope) -> tree.Node: ...
    def array(self, expr: Expr, axes: Axes, scope: Scope) -> tree.Node: ...
    def fold(self, expr: Expr, axes: Axes, scope: Scope, broadcast: bool = False) -> tree.Node: ...


def _table(entries: Any) -> tree.Node:
    if isinstance(entries, tuple):
        return tree.Stack(tuple(map(_table, entries)))
    if isinstance(entries, Fraction):
        return layout.summation([layout.Item(entries)] if entries else [])
    return tree.Name("inf") if entries > 0 else tree.Sum(((-1, tree.Name("inf")),))


class Factors:
    def __init__(self, builder: Folding) -> None:
        self.builder = builder

    def filled(self, function: str, *axes: Index) -> tree.Node:
        """Return ones, zeros or eye, whose indices must start at 1."""
        if any(axis.lo != ONE for axis in axes):
            raise Unfoldable
        return call(function, *(self.builder.scalar(axis.hi, {}) for axis in axes))

    def pieces(self, term: Term, axes: Axes, scope: Scope) -> tuple[list[Piece], list[Index]]:
        """Return the factors over the open and bound indices, and those bound ones that are still to be summed."""
        pieces, bound = [], list(term.bound)
        tests = iter(guards_first(factor for factor, _ in term.factors if isinstance(factor, Bracket)))
        for factor, power in ((next(tests) if isinstance(f, Bracket) else f, k) for f, k in term.factors):
            over = tuple(index for index in (*axes, *term.bound) if index in factor.free)
            if len(over) > 2 or not factor.free <= {*over, *scope}:
                raise Unfoldable
            summed_alone = all(i in bound and sum(i in other.free for other, _ in term.factors) == 1 for i in over)
            unknown = bool(factor.variables)
            if over and summed_alone and (norm := self._norm(factor, power, over, scope)) is not None:
                pieces.append(Piece((Link(norm),), (), unknown))
                bound = [index for index in bound if index not in over]
                continue
            piece, sign = self._piece(factor, over, scope), 1
            if power in (1, 2) and isinstance(factor, Apply) and factor.function is BRACKETS:
                sign, node = layout.signed(piece.chain[0].node)
                piece = dataclasses.replace(piece, chain=(dataclasses.replace(piece.chain[0], node=node),))
            if abs(power) != 1:
                node = tree.Power(layout.chained(piece.chain), layout.number(abs(power)), bool(over))
                piece = Piece((Link(node),), piece.axes)
            elif over and summed_alone and power == 1 and (inner := _diagonal_of(factor, piece)) is not None:
                piece, bound = Piece((Link(call("trace", inner)),), ()), [i for i in bound if i not in over]
            pieces.append(dataclasses.replace(piece, unknown=unknown, inverted=power < 0, sign=sign ** abs(power)))
        return pieces, bound

    def _norm(self, factor: Factor, power: int, over: Axes, scope: Scope) -> tree.Node | None:
        """Return the sum of a power of a factor over all its indices, where that is a norm."""
        if power == 2:
            _, base = layout.signed(layout.chained(self._piece(factor, over, scope).chain))
            return tree.Power(call("norm", base, tree.Text("fro")) if len(over) > 1 else call("norm", base), TWO)
        size = call_of(factor_expr(factor, power), ABS)
        if size is not None and len(over) == 1:
            return call("norm", self.builder.fold(size.args[0].expr, over, scope), layout.ONE)
        return None

    def _piece(self, factor: Factor, over: Axes, scope: Scope) -> Piece:
        if not over and (member := SetNotation(self.builder.scalar, scope).number(factor)) is not None:
            return Piece((Link(member),), ())
        if isinstance(factor, Ref) and (is_implicit(factor.symbol) or set_of(factor_expr(factor))):
            raise Unfoldable
        if isinstance(factor, Index):
            if over:
                raise Unfoldable
            return Piece((Link(tree.Name(scope[factor])),), ())
        if isinstance(factor, Ref):
            symbol = factor.symbol
            fixed = [at.number for at in factor.indices]
            if symbol.table and len(fixed) == 2 and fixed.count(None) == 1:
                free = fixed.index(None)
                lines = list(zip(*symbol.table, strict=True)) if free == 0 else symbol.table
                line = _table(lines[int(fixed[1 - free] or 0) - 1])
                return self._entry(line, (symbol.axes[free],), (factor.indices[free],), False, over, scope)
            base = _table(symbol.table) if symbol.table else tree.Name(symbol.name)
            return self._entry(base, symbol.axes, factor.indices, symbol.symmetric, over, scope)
        if isinstance(factor, Bracket):
            return self._bracket(factor, over, scope)
        if isinstance(factor, Group):
            return self._oriented(factor.expr, over, scope)
        if any(axis in scope for arg in factor.args for axis in arg.axes):
            fresh = tuple(arg.fresh() for arg in factor.args)
            factor = Apply(factor.function, fresh, factor.scale, factor.indices, factor.symmetric)
        if factor.function is BRACKETS:
            return self._oriented(factor.args[0].expr, over, scope)
        if factor.function is UNIT_VECTOR:
            position, along = (arg.expr for arg in factor.args)
            if [index.expr for index in over] != [along]:
                raise Unfoldable
            row = tree.Subscript(self.filled("eye", *over), (self.builder.scalar(position, scope),))
            return Piece((Link(row),), over)
        if factor.indices:
            (matrix,) = factor.args
            if not matrix.free <= scope.keys():
                raise Unfoldable
            base = call(factor.function.name, self.builder.array(matrix.expr, matrix.axes, scope))
            return self._entry(base, matrix.axes[::-1], factor.indices, factor.symmetric, over, scope)
        takes_arrays = factor.function in (QUAD_OVER_LIN, PERSPECTIVE) or isinstance(factor.function, Abstract)
        if takes_arrays or any(arg.axes for arg in factor.args):
            if over:
                raise Unfoldable
            return Piece((Link(self._reducing(factor, scope)),), ())
        over = _natural_order(factor.args[0].expr, over)
        return Piece((Link(self._entrywise(factor, over, scope)),), over)

    def _oriented(self, expr: Expr, over: Axes, scope: Scope) -> Piece:
        over = _natural_order(expr, over)
        symmetric = len(over) == 2 and is_symmetric(Tensor(expr, over))
        return Piece((Link(self.builder.fold(expr, over, scope), symmetric=symmetric),), over)

    def _bracket(self, test: Bracket, over: Axes, scope: Scope) -> Piece:
        if not over:
            return Piece((Link(comparison(test, scope, self.builder.scalar)),), ())
        if len(over) == 2 and test == Bracket(over[0].expr - over[1].expr, "==") and ranges.same_range(*over):
            return Piece((Link(self.filled("eye", over[0]), symmetric=True),), over, identity=True)
        raise Unfoldable

    def _entry(
        self, base: tree.Node, shape: Axes, indices: Sequence[Expr], symmetric: bool, over: Axes, scope: Scope
    ) -> Piece:
        subscripts: list[tree.Node] = []
        running: list[tuple[Index, Index, Expr]] = []
        for at, axis in zip(indices, shape, strict=True):
            moving = [index for index in over if index in at.free]
            solved = ranges.isolate(at, moving[0]) if len(moving) == 1 else None
            if not moving:
                keys = SetNotation(self.builder.scalar, scope).subscript(axis, at)
                subscripts.append(keys[0] if len(keys) == 1 else tree.Tuple(keys))
                continue
            if solved is None or solved[0] != 1:
                raise Unfoldable
            running.append((moving[0], axis, -solved[1]))
            subscripts.append(self._slice(moving[0], axis, -solved[1], scope))
        # A list of matrices is taken matrix by matrix.
        if len(running) > 2 or (len(shape) > 2 and isinstance(subscripts[0], tree.Span)):
            raise Unfoldable
        while subscripts and subscripts[-1] == EVERY:
            subscripts.pop()
        sliced = sum(isinstance(subscript, tree.Span) for subscript in subscripts)
        if any(index.lo != ONE for index, _, _ in running[:sliced]):
            raise Unfoldable
        node = _subscripted(base, subscripts)
        axes = tuple(index for index, _, _ in running)
        if len(axes) == 2 and axes[0] is axes[1]:
            return Piece((Link(call("diag", node)),), axes[:1])
        windows = tuple(self._windows(base, subscripts, running)) if sliced and len(shape) == len(running) else ()
        return Piece((Link(node, symmetric=symmetric and len(axes) == 2 and not sliced, windows=windows),), axes)

    def _windows(
        self, base: tree.Node, spans: Sequence[tree.Node], running: Sequence[tuple[Index, Index, Expr]]
    ) -> Iterator[Window]:
        for position, (index, axis, shift) in enumerate(running):
            others = [EVERY if k == position else span for k, span in enumerate(spans)]
            while others and others[-1] == EVERY:
                others.pop()
            whole = _subscripted(base, others)
            window = self.window(whole, position, axis, False, (index.lo + shift - axis.lo, axis.hi - index.hi - shift))
            if window is not None and all(axis.lo == ONE for _, axis, _ in running):
                yield window

    def window(
        self, whole: tree.Node, position: int, longer: Index, padded: bool, margins: tuple[Expr, Expr]
    ) -> Window | None:
        """Return the window, if its margins are numbers, and do not take up the `longer` axis for all data."""
        before, after = (margin.number for margin in margins)
        if before is None or after is None or min(before, after) < 0 or not 0 < before + after <= _HIGHEST_DIFFERENCE:
            return None
        if ranges.at_most(longer.size, ONE * (before + after)):
            return None
        return Window(whole, position, self.builder.scalar(longer.hi, {}), padded, int(before), int(after))

    def _slice(self, index: Index, axis: Index, shift: Expr, scope: Scope) -> tree.Span:
        if not shift and ranges.same_range(index, axis):
            return EVERY
        lo, hi = index.lo + shift, index.hi + shift
        return tree.Span(self.builder.scalar(lo, scope), self.builder.scalar(hi, scope))

    def _entrywise(self, applied: Apply, over: Axes, scope: Scope) -> tree.Node:
        function, first = applied.function, applied.args[0].expr
        if isinstance(function, Atom) and function.reflection and all(weight < 0 for weight in first.terms.values()):
            return call(function.reflection, self.builder.fold(-first, over, scope))
        nodes = [self.builder.fold(arg.expr, () if arg.free.isdisjoint(over) else over, scope) for arg in applied.args]
        return tree.Power(nodes[0], nodes[1], bool(over)) if function is RAISED else call(function.name, *nodes)

    def _reducing(self, applied: Apply, scope: Scope) -> tree.Node:
        function = applied.function
        if function in (MAX, MIN):
            return self._extremum("max" if function is MAX else "min", applied.args, scope)
        nodes = [self.builder.array(arg.expr, arg.axes, scope) for arg in applied.args]
        return function.written(applied, nodes) if isinstance(function, Atom) else call(function.name, *nodes)

    def _extremum(self, function: str, args: Sequence[Tensor], scope: Scope) -> tree.Node:
        values = args[0]
        guard = args[1].at(*values.axes) if len(args) > 1 else ONE
        if guard == ONE and not any(axis.letter for axis in values.axes):
            size = call_of(values.expr, ABS)
            try:
                if size is not None and len(values.axes) == 1 and function == "max":
                    return call("norm", self.builder.fold(size.args[0].expr, values.axes, scope), tree.Name("inf"))
                return call(function, self.builder.fold(values.expr, _natural_order(values.expr, values.axes), scope))
            except Unfoldable:
                pass
        wider = with_letters(scope, values.axes, self.builder.taken, brackets_of(guard), self.builder.scalar)
        over = loops(values.axes, brackets_of(guard), wider, self.builder.scalar)
        return tree.Reduction(function, self.builder.scalar(assume(values.expr, guard), wider), over)


def _subscripted(base: tree.Node, subscripts: Sequence[tree.Node]) -> tree.Node:
    keys = flat_keys(subscripts)
    return tree.Subscript(base, keys) if keys else base


def _diagonal_of(factor: Factor, piece: Piece) -> tree.Node | None:
    node = piece.chain[0].node
    diagonal = isinstance(factor, Ref | Apply) and len(factor.indices) > 1 and len(piece.axes) == 1
    diagonal = diagonal and isinstance(node, tree.Call) and node.function == "diag"
    return node.arguments[0] if diagonal and isinstance(node, tree.Call) else None


def _natural_order(expr: Expr, over: Axes) -> Axes:
    """Order two indices as the first matrix inside has them, so that it needs no transpose."""
    if len(over) == 2:
        for term in expr.terms:
            for factor, _ in term.factors:
                if isinstance(factor, Ref) and len(factor.indices) == 2:
                    return (
                        over[::-1] if over[1] in factor.indices[0].free or over[0] in factor.indices[1].free else over
                    )
    return over
