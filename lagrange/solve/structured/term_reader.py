"""Reads the parts of a Lagrangian's terms as flat vectors, for the graph's nodes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from lagrange.algebra.nodes import Expr, Factor, Index, Ref, Tensor
from lagrange.algebra.rewrite import walk
from lagrange.algebra.terms import factor_terms, partition
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import Array
from lagrange.solve.structured.operators import Unstructured

Axes = tuple[Index, ...]


class TermReader:
    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator

    def shape(self, axes: Sequence[Index]) -> tuple[int, ...]:
        return tuple(len(self.evaluator.span(axis)) for axis in axes)

    def size(self, axes: Sequence[Index]) -> int:
        return math.prod(self.shape(axes))

    def vector(self, expr: Expr, axes: Sequence[Index]) -> Array:
        """Return the entries over these axes in C order, or one number if they depend on none."""
        if not expr.free <= set(axes):
            raise Unstructured("a coefficient depends on an index that its variable lacks")
        if not expr.free:
            return np.array([self.evaluator.number(expr)])
        return self.evaluator.array(Tensor(expr, tuple(axes))).reshape(-1)

    def at_values(self, formula: Tensor, values: Mapping[str, Array]) -> Array:
        """Return the formula's entries in C order, at these flat values of its variables."""
        symbols = {ref.symbol for ref in walk(formula.expr) if isinstance(ref, Ref) and ref.symbol.kind == "var"}
        point = {symbol.name: values[symbol.name].reshape(self.shape(symbol.axes)) for symbol in symbols}
        return self.evaluator.at(point).array(formula).flatten()

    def full_indices(self, ref: Factor | None) -> Axes | None:
        """Return the reference's indices, if they are distinct and run through the whole array in order."""
        if not isinstance(ref, Ref):
            return None
        pairs = list(zip((at.factor for at in ref.indices), ref.symbol.axes, strict=True))
        span = self.evaluator.span
        indices = tuple(at for at, axis in pairs if isinstance(at, Index) and span(at) == span(axis))
        return indices if len(set(indices)) == len(pairs) else None

    def affine_in_one(self, expr: Expr, axes: Sequence[Index]) -> tuple[str, Axes, Array, Array]:
        """Read slope*v + offset, with each entry of v once over these axes.

        Return v's name, the axes in the order that v has them, and the slope and the offset in that order.
        """
        varying, offset = partition(expr)
        parts = list(factor_terms(varying))
        ref = parts[0].single if parts else None
        if any(part.bound or part.single != ref for part in parts) or not isinstance(ref, Ref):
            raise Unstructured("an atom's conjugate is a function of several variables")
        indices = self.full_indices(ref)
        if indices is None or set(indices) != set(axes):
            raise Unstructured("an atom's conjugate is not separable: it mixes the entries of an array")
        slope = sum((self.vector(part.data, indices) for part in parts), np.zeros(1))
        if not slope.all():
            raise Unstructured("an atom's conjugate has a coefficient of 0")
        return ref.symbol.name, indices, slope, self.vector(offset, indices)
