"""The matrix of a bilinear term: a few diagonals, the data where it lies, a Kronecker product or a sparse matrix."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.algebra.adjoint import adjoint
from lagrange.algebra.nodes import ONE, Expr, Ref, Tensor, Term
from lagrange.algebra.rewrite import walk
from lagrange.algebra.terms import FactoredTerm
from lagrange.evaluation.operands import Array, Sparse, dense, repeated, spread
from lagrange.solve.structured.diagonals import Diagonals
from lagrange.solve.structured.kronecker import Kronecker, Slicing
from lagrange.solve.structured.operators import ScaledMatrix, Unstructured
from lagrange.solve.structured.term_reader import Axes, TermReader
from lagrange.solve.structured.uniform import expanded

_MOST_COMPUTED_ENTRIES = 5_000_000
"""A dense matrix that is not the data itself has to be written out, and may have this many entries."""


class EdgeReader:
    def __init__(self, reader: TermReader) -> None:
        self.reader, self.evaluator = reader, reader.evaluator
        self._matrices: dict[tuple[Tensor, int], Any] = {}

    def edge(self, part: FactoredTerm, dual: Ref, primal: Ref) -> ScaledMatrix:
        """Return the A of a term that is dual'*A*primal."""
        rows, columns = self.reader.full_indices(dual), self.reader.full_indices(primal)
        if rows is not None and columns is not None and (edge := self._factored(part, rows, columns)):
            return edge
        if diagonal := self._shifted_diagonal(part, dual, primal):
            return ScaledMatrix.of(diagonal)
        rows, columns = (tuple(axis.fresh() for axis in ref.symbol.axes) for ref in (dual, primal))
        # A node's entries are independent, so a symmetric matrix is read where the term has it, without its mirror.
        entry = adjoint(adjoint(part.expr, dual.symbol, rows), replace(primal.symbol, symmetric=False), columns)
        return ScaledMatrix.of(self.matrix(entry, rows, columns))

    def _shifted_diagonal(self, part: FactoredTerm, dual: Ref, primal: Ref) -> Diagonals | None:
        """Return the matrix of a sum over i of data[i]*dual[i + j]*primal[i + k]."""
        if not len(part.bound) == len(dual.indices) == len(primal.indices) == 1:
            return None
        span, starts = self.evaluator.span(part.bound[0]), []
        for ref in (dual, primal):
            shift = ref.indices[0] - part.bound[0].expr
            if shift.free:
                return None
            origin = self.evaluator.span(ref.symbol.axes[0]).start
            starts.append(span.start + round(self.evaluator.number(shift)) - origin)
        shape = self.reader.size(dual.symbol.axes), self.reader.size(primal.symbol.axes)
        return Diagonals.of_run(
            shape, starts[0], starts[1], expanded(self.reader.vector(part.data, part.bound), len(span))
        )

    def _factored(self, part: FactoredTerm, rows: Axes, columns: Axes) -> ScaledMatrix | None:
        """Return the term as two scalings around one matrix, unless that matrix depends on an index of both sides."""
        ((data, weight),) = part.data.terms.items()
        inner = tuple(index for index in part.bound if index not in (*rows, *columns))
        if rows == columns:
            entries = self.reader.vector(Expr({Term(data.factors, inner): weight}), rows)
            return ScaledMatrix.diagonal(entries, self.reader.size(rows))
        shared = tuple(index for index in rows if index in columns)
        left = [item for item in data.factors if item[0].free <= set(rows)]
        right = [item for item in data.factors if item[0].free <= set(columns) and item not in left]
        middle = Term(tuple(item for item in data.factors if item not in left + right), inner)
        if not middle.free.isdisjoint(shared):
            return None
        down, across = (tuple(index for index in axes if index not in shared) for axes in (rows, columns))
        matrix = self.matrix(Expr({middle: ONE.constant}), down, across)
        if shared:
            slicings = (Slicing(self.reader.shape(axes), tuple(map(axes.index, shared))) for axes in (rows, columns))
            matrix = Kronecker(matrix, *slicings)
        return ScaledMatrix.of(
            matrix,
            self.reader.vector(Expr({Term(tuple(left)): weight}), rows),
            self.reader.vector(Expr({Term(tuple(right)): ONE.constant}), columns),
        )

    def matrix(self, entry: Expr, rows: Axes, columns: Axes) -> Any:
        """Evaluate the entry as a dense or a sparse matrix. Equal expressions give the same one."""
        key = Tensor(entry, (*rows, *columns)), len(rows)
        if key not in self._matrices:
            given = self._given_sparse(entry, rows, columns)
            self._matrices[key] = self._evaluated(entry, rows, columns) if given is None else given
        return self._matrices[key]

    def symmetric(self, entry: Expr, axes: Axes) -> Array:
        """Return the symmetric part of a square matrix, densely."""
        if Tensor(entry, axes) != Tensor(entry, axes[::-1]):
            entry = (entry + Tensor(entry, axes).at(*axes[::-1])) / 2
        matrix = self.matrix(entry, axes[:1], axes[1:])
        if not isinstance(matrix, np.ndarray):
            raise Unstructured("the matrix of a quadratic form is sparse")
        return matrix

    def _given_sparse(self, entry: Expr, rows: Axes, columns: Axes) -> Any:
        """Return the user's sparse matrix without a copy, if the entry is only a reference to one."""
        ref = entry.factor
        indices = self.reader.full_indices(ref)
        if not isinstance(ref, Ref) or len(rows) != 1 or indices not in ((*rows, *columns), (*columns, *rows)):
            return None
        given = self.evaluator.values.get(ref.symbol.name)
        if len(columns) != 1 or not isinstance(given, sparse.sparray | sparse.spmatrix):
            return None
        matrix = (sparse.csc_array if given.format == "csc" else sparse.csr_array)(given, dtype=float)
        return matrix if indices == (*rows, *columns) else matrix.T

    def _evaluated(self, entry: Expr, rows: Axes, columns: Axes) -> Any:
        shape, box = (self.reader.size(rows), self.reader.size(columns)), self.evaluator.box_of((*rows, *columns))
        data = [ref.symbol for ref in walk(entry) if isinstance(ref, Ref) and not self.evaluator.is_sparse(ref.symbol)]
        most_entries = max(_MOST_COMPUTED_ENTRIES, *shape, *(self.reader.size(symbol.axes) for symbol in data))
        operand = self.evaluator.operand(entry)
        if isinstance(operand, Sparse):
            points = repeated(operand, box)
            return sparse.csr_array((points.values, (points.flat(rows), points.flat(columns))), shape=shape)
        if math.prod(shape) > most_entries:
            raise Unstructured("a data matrix is too large to write out densely")
        whole = dense(operand).aligned(tuple(box)) if len(operand.axes) == len(box) else spread(operand, box).copy()
        if len(columns) > 1 and not (whole.flags.c_contiguous or whole.flags.f_contiguous):
            # A copy is needed, and is quicker to make, and to read a column at a time, if it is stored by columns.
            by_columns = np.moveaxis(whole, range(len(rows)), range(-len(rows), 0))
            return by_columns.reshape(shape[::-1]).T
        return whole.reshape(shape)
