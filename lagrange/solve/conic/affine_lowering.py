"""Canonicalization: expressions in convex form become affine functions of a cone program's columns."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.algebra.nodes import Apply, Bracket, Expr, Index, Ref, Tensor, Term
from lagrange.algebra.normal import rename_bound
from lagrange.atoms.base import atom_of
from lagrange.conic.affine import Affine, concatenate
from lagrange.conic.builder import Builder
from lagrange.evaluation.contraction import times
from lagrange.evaluation.domains import has_domain
from lagrange.evaluation.evaluate import Evaluator, as_float
from lagrange.evaluation.joins import through_keys
from lagrange.evaluation.memory import require_entries
from lagrange.evaluation.operands import (
    POINT,
    Array,
    Axis,
    Box,
    Operand,
    Positions,
    Scope,
    Sparse,
    distinct,
    joined,
    nonzeros,
    part,
    repeated,
    spread,
    volume,
)
from lagrange.evaluation.reading import read_dense
from lagrange.evaluation.running import RunningSum, running_sum
from lagrange.evaluation.supports import scope_at
from lagrange.solve.conic.history import LoweredTerm, TermCache

_LEAST_NONZEROS_SAVED = 10_000
"""A subexpression gets auxiliary columns only if they save this many nonzeros."""


@dataclass(frozen=True)
class Batch:
    """A batch holds the points at which an atom is lowered; `which` gives each coefficient's position among them."""

    box: Box
    scope: Scope
    which: Positions


class _AffineSum:
    """The sum accumulates terms into one affine array."""

    def __init__(self, box: Box) -> None:
        require_entries(volume(box))
        self.box = box
        self.offset = np.zeros(volume(box))
        self.entries: list[tuple[Positions, Positions, Array]] = []

    def add_constant(self, operand: Operand) -> None:
        self.offset += spread(operand, self.box).ravel()

    def add_columns(self, weights: Sparse, columns: Positions) -> None:
        there = slice(None) if columns.min(initial=0) >= 0 else columns >= 0
        self.entries.append((weights.flat(tuple(self.box))[there], columns[there], weights.values[there]))

    def add_rows(self, weights: Sparse, rows: Affine, which: Positions) -> None:
        at = weights.flat(tuple(self.box))
        mix = sparse.csr_array((weights.values, (at, which)), shape=(self.offset.size, rows.size))
        product = (mix @ rows.matrix).tocoo()
        self.entries.append((product.row, product.col, product.data))
        self.offset += np.bincount(at, times(weights.values, rows.offset.ravel()[which]), self.offset.size)

    def total(self, width: int) -> Affine:
        matrix = sparse.csr_array((self.offset.size, width)) if not self.entries else self._matrix(width)
        return Affine(matrix, self.offset.reshape(tuple(self.box.values())))

    def _matrix(self, width: int) -> Any:
        rows, columns, values = (
            np.concatenate(parts) if parts[1:] else parts[0] for parts in zip(*self.entries, strict=True)
        )
        matrix = sparse.csr_array((values, (rows, columns)), shape=(self.offset.size, width))
        matrix.eliminate_zeros()
        return matrix


def unknown_of(term: Term) -> Ref | Apply:
    """Return the one factor that holds variables."""
    ((factor, power),) = (item for item in term.factors if item[0].variables)
    assert isinstance(factor, Ref | Apply) and power == 1, f"{term} is not in convex form"
    return factor


class Linearizer:
    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.cones = Builder()
        self.columns: dict[str, Positions] = {}
        """The column of each entry of each variable, or -1 where it has no entry."""
        self.cache: TermCache | None = None

    def affine(self, expr: Expr, box: Box, scope: Scope) -> Affine:
        """Return the expression over a box that holds its axes; an atom becomes epigraph columns, bounded by cones."""
        result = _AffineSum(box)
        running: dict[Hashable, list[tuple[RunningSum, Term, float]]] = {}
        for written, fraction in expr.terms.items() if volume(box) else ():
            if not volume(self.evaluator.box_of(written.bound)):
                continue
            term, weight = rename_bound(written, frozenset(i for i in written.bound if i in box)), as_float(fraction)
            inside = scope.without(term.bound)
            if (found := running_sum(self.evaluator, term, inside)) and self._may_accumulate(found, term, inside):
                running.setdefault(found.pattern, []).append((found, term, weight))
            elif term.variables and self.cache is not None and not scope.values and POINT not in box:
                self._add_cached(self.cache, result, term, fraction, inside)
            elif term.variables:
                self._add(result, term, weight, inside)
            else:
                result.add_constant(self.evaluator.term(term, weight, scope))
        for alike in running.values():
            if any(term.variables for _, term, _ in alike):
                self._add_running(result, [(found, weight) for found, _, weight in alike], scope)
            else:
                for _, term, weight in alike:
                    result.add_constant(self.evaluator.term(term, weight, scope))
        return result.total(self.cones.width)

    def argument(self, tensor: Tensor, batch: Batch) -> Affine:
        """Return an atom's argument, with one leading axis for the batch."""
        if not batch.box.keys().isdisjoint(tensor.axes):
            tensor = tensor.fresh()
        argument_box = self.evaluator.box_of(tensor.axes)
        rows = self.affine(tensor.expr, {**batch.box, **argument_box}, batch.scope.without(tensor.axes))
        return rows.reshape((volume(batch.box), *argument_box.values()))

    def named(self, rows: Affine) -> Affine:
        """Return new columns that are constrained to equal the rows."""
        columns = self.cones.unknown(rows.shape)
        self.cones.zero(rows - columns)
        return columns

    def weights(self, term: Term, weight: float, kept: Box, scope: Scope) -> Sparse:
        """Return the coefficient of the term's unknown at each point of the unknown's axes."""
        data = Term(
            tuple(item for item in term.factors if not item[0].variables),
            tuple(index for index in term.bound if index not in kept),
        )
        return repeated(nonzeros(self.evaluator.term(data, weight, scope)), kept)

    def batch(self, term: Term, weights: Sparse, scope: Scope) -> Batch:
        """Return the points where the atom has a weight, or where its domain applies because the brackets hold."""
        call = unknown_of(term)
        box = self.evaluator.box(call, scope)
        wanted = [Sparse(weights.values, weights.positions, box)]
        if has_domain(call):
            wanted.append(self.evaluator.support([f for f, _ in term.factors if isinstance(f, Bracket)], box, scope))
        points, which = distinct(joined(wanted), box)
        if points.count == volume(box):
            return Batch(box, scope, which[: weights.count])
        return Batch({POINT: points.count}, scope_at(self.evaluator, points, scope), which[: weights.count])

    def _add_cached(self, cache: TermCache, result: _AffineSum, term: Term, weight: Fraction, scope: Scope) -> None:
        """Add the term as an earlier lowering did, if it met the term with the same data and the same columns."""
        axes = tuple(axis for axis in result.box if isinstance(axis, Index))
        cones, key = self.cones, (Tensor(Expr({term: weight}), axes), self.cones.width)
        if known := cache.terms.get(key):
            # A block is known by its identity, and a term may come twice.
            cones.blocks += [replace(block) for block in known.blocks]
            cones.width = known.width
        else:
            alone, before = _AffineSum(result.box), len(cones.blocks)
            self._add(alone, term, as_float(weight), scope)
            known = LoweredTerm(term.names, alone.entries, alone.offset, cones.blocks[before:], cones.width)
            cache.terms[key] = known
        result.entries += known.entries
        result.offset += known.offset

    def _add(self, result: _AffineSum, term: Term, weight: float, scope: Scope) -> None:
        unknown = unknown_of(term)
        if isinstance(unknown, Ref):
            if (
                not result.box
                and len(term.factors) == 1
                and not term.bound
                and (at := self.evaluator.position(unknown)) is not None
            ):
                result.add_columns(Sparse(np.full(1, weight), {}, {}), self.columns[unknown.symbol.name][at].reshape(1))
                return
            keyed = through_keys(self.evaluator, term)
            if self._add_in_stages(result, keyed or term, weight, scope, unknown.free if keyed else frozenset()):
                return
        weights = self.weights(term, weight, self.evaluator.box(unknown, scope), scope)
        used_box = part(result.box, weights.axes)
        copies = volume(result.box) // volume(used_box)
        if (weights.count - 2 * volume(used_box)) * (copies - 1) > _LEAST_NONZEROS_SAVED:
            # As in x - mean(x): a long row is stated once, not in every row that uses it.
            shared = _AffineSum(used_box)
            self._add_weighted(shared, term, weights, scope)
            ones = repeated(Sparse(np.ones(1), {}, {}), result.box)
            result.add_rows(ones, self.named(shared.total(self.cones.width)), ones.flat(tuple(used_box)))
        else:
            self._add_weighted(result, term, repeated(weights, result.box), scope)

    def _add_weighted(self, result: _AffineSum, term: Term, weights: Sparse, scope: Scope) -> None:
        unknown = unknown_of(term)
        if isinstance(unknown, Ref):
            inner = scope_at(self.evaluator, weights, scope)
            subscripts = self.evaluator.subscripts(unknown.indices, unknown.symbol.axes, inner)
            table = self.columns[unknown.symbol.name]
            if table.size:
                result.add_columns(weights, spread(read_dense(table, subscripts), {POINT: weights.count}))
            return
        batch = self.batch(term, weights, scope)
        if volume(batch.box):
            result.add_rows(weights, self._lowered(unknown, batch), batch.which)

    def _lowered(self, call: Apply, batch: Batch) -> Affine:
        atom = atom_of(call)
        count = len(atom.unknowns(call))
        unknowns = [self.argument(arg, batch) for arg in call.args[:count]]
        data = [self.evaluator.batched(arg, batch.box, batch.scope) for arg in atom.numeric_arguments(call)[count:]]
        ones = Affine.of(np.ones(volume(batch.box)))
        scale = ones if call.scale is None else self.argument(Tensor(call.scale), batch)
        return atom.lower(self.cones, scale, *unknowns, *data)

    def _may_accumulate(self, running: RunningSum, term: Term, scope: Scope) -> bool:
        """Tell whether equations can define the totals: they would impose a domain everywhere, and hold no infinity."""
        if term.variables:
            return bool(running.inner.variables) and not has_domain(unknown_of(term))
        return bool(np.isfinite(spread(self.evaluator.term(running.inner, 1, scope), running.box)).all())

    def _add_running(self, result: _AffineSum, alike: Sequence[tuple[RunningSum, float]], scope: Scope) -> None:
        """Add running sums of one pattern through columns for their totals, each the one before it plus an entry.

        So cumsum(x) - cumsum(d) becomes a stock, which stays small where each sum alone grows without end.
        """
        running, weight = next(item for item in alike if item[0].inner.variables)
        scope = scope.without(running.outer.bound)
        parts = (
            self.affine(Expr({each.inner: Fraction(share / weight)}), each.box, scope.without([each.index]))
            for each, share in alike
        )
        entries, scope = reduce(operator.add, parts), scope.without([running.index])
        totals = concatenate([np.zeros((1, *entries.shape[1:])), self.cones.unknown(entries.shape)])
        self.cones.zero(totals[:-1] + (entries if running.upwards else entries[::-1]) - totals[1:])
        which = running.read(self.evaluator, np.arange(totals.size).reshape(totals.shape), scope)
        weights = repeated(self.weights(running.outer, weight, which.box, scope), result.box)
        result.add_rows(weights, totals, which.array[tuple(weights.positions[axis] for axis in which.axes)])

    def _add_in_stages(
        self, result: _AffineSum, term: Term, weight: float, scope: Scope, batch: frozenset[Index]
    ) -> bool:
        """Add A*(B*x) through columns for B*x, where multiplying it out would cause fill-in.

        B*x may also run over the free indices in `batch`.
        """
        unknown = unknown_of(term)
        first = tuple(index for index in term.bound if index in unknown.free)
        if not first or len(first) == len(term.bound):
            return False
        reach = frozenset[Index]().union(*(f.free for f, _ in term.factors if not f.free.isdisjoint(first)))
        inner = Term(tuple(item for item in term.factors if item[0].free and item[0].free <= reach), first)
        outer = Term(tuple(item for item in term.factors if item not in inner.factors), term.bound)
        link: dict[Axis, int] = dict(self.evaluator.box(inner, scope))
        if (
            link.keys() - term.bound - batch
            or volume(self.evaluator.box_of(first)) * volume(result.box) < _LEAST_NONZEROS_SAVED
        ):
            return False
        outer = Term(outer.factors, tuple(index for index in term.bound if index not in first))
        weights = repeated(self.weights(outer, weight, link, scope), result.box)
        rows = self.affine(Expr({inner: Fraction(1)}), link, scope)
        which = weights.flat(tuple(link))
        filled = min(int(np.diff(rows.matrix.indptr)[which].sum()), volume(result.box) * rows.width)
        cheaper = filled - weights.count - rows.matrix.nnz > _LEAST_NONZEROS_SAVED
        result.add_rows(weights, self.named(rows) if cheaper and np.isfinite(rows.matrix.data).all() else rows, which)
        return True
