"""The reduced graph as a convex-concave saddle-point problem in two vectors, x and u, with one matrix between them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.structured.block_costs import BlockCost
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.diagonals import Diagonals
from lagrange.solve.structured.graph import LagrangianGraph, Values
from lagrange.solve.structured.kernel_rows import KernelRows
from lagrange.solve.structured.operators import QuadraticForm, ScaledMatrix, Unstructured
from lagrange.solve.structured.uniform import expanded, is_constant

Iterate = tuple[Array, Array]
"""An iterate holds values of x and u."""
Blocks = tuple[tuple[slice, BlockCost], ...]

_CHUNK_ENTRIES = 2**16
"""This many entries are scaled and multiplied at a time, while they are in the processor's cache."""
_FEWEST_ROWS = 1024
"""A chunk of fewer rows makes an inefficient matrix product."""


@dataclass(frozen=True, eq=False)
class BlockMatrix:
    """A matrix made of blocks, each a scaled matrix at its rows and columns. All other entries are 0."""

    shape: tuple[int, int]
    blocks: tuple[tuple[slice, slice, ScaledMatrix], ...] = ()

    @staticmethod
    def of(matrix: Array | sparse.csr_array) -> BlockMatrix:
        rows, columns = matrix.shape
        return BlockMatrix((rows, columns), ((slice(0, rows), slice(0, columns), ScaledMatrix.of(matrix)),))

    @property
    def negated_transpose(self) -> BlockMatrix:
        blocks = tuple((columns, rows, -scaled.transposed) for rows, columns, scaled in self.blocks)
        return BlockMatrix((self.shape[1], self.shape[0]), blocks)

    def __matmul__(self, x: Array) -> Array:
        total = np.zeros(self.shape[0])
        for rows, columns, scaled in self.blocks if x.any() else ():
            total[rows] += scaled @ x[columns]
        return total

    def rmatvec(self, u: Array) -> Array:
        """Return the transpose times u."""
        total = np.zeros(self.shape[1])
        for rows, columns, scaled in self.blocks if u.any() else ():
            total[columns] += scaled.transposed @ u[rows]
        return total

    def to_sparse(self) -> sparse.csr_array:
        """Return the whole as a new sparse matrix."""
        if len(self.blocks) == 1 and self.blocks[0][2].shape == self.shape:
            return self.blocks[0][2].to_sparse()
        parts = [(rows.start, columns.start, scaled.to_sparse().tocoo()) for rows, columns, scaled in self.blocks]
        entries = np.concatenate([part.data for *_, part in parts])
        rows = np.concatenate([part.row + top for top, _, part in parts])
        columns = np.concatenate([part.col + left for _, left, part in parts])
        return sparse.csr_array((entries, (rows, columns)), shape=self.shape)

    def submatrix(
        self, rows: Positions, columns: Positions, weights: Array | None = None, out: Array | None = None
    ) -> Array:
        """Return the sorted rows, times their weights, and sorted columns. `out` is zeros or an earlier result."""
        part = np.zeros((rows.size, columns.size), order="F") if out is None else out
        weights = np.ones(rows.size) if weights is None else weights
        if out is not None and sum(scaled.left.size * scaled.right.size for *_, scaled in self.blocks) < np.prod(
            self.shape
        ):
            part[:] = 0
        for block_rows, block_columns, scaled in self.blocks:
            (down, some_rows) = _positions_within(rows, block_rows)
            (across, some_columns) = _positions_within(columns, block_columns)
            if part[down, across].size:
                scaled.write(part[down, across], some_rows, some_columns, weights[down])
        return part

    def chunks(self, weights: Array, columns: Positions) -> Iterator[Array]:
        """Yield the rows with a nonzero weight, each times its weight's square root, a few at a time in one buffer."""
        rows = np.flatnonzero(weights)
        roots, step = np.sqrt(weights[rows]), max(_FEWEST_ROWS, _CHUNK_ENTRIES // max(1, columns.size))
        matrices = [scaled.matrix for *_, scaled in self.blocks if isinstance(scaled.matrix, np.ndarray)]
        by_rows = bool(matrices) and max(matrices, key=np.size).flags.c_contiguous
        buffer = np.zeros((min(step, rows.size), columns.size), order="C" if by_rows else "F")
        for start in range(0, rows.size, step):
            chunk = slice(start, start + step)
            yield self.submatrix(rows[chunk], columns, roots[chunk], buffer[: rows[chunk].size])

    def gram(self, weights: Array, columns: Positions) -> Array:
        """Return A'*diag(weights)*A on these columns."""
        if self.blocks and all(sparse.issparse(scaled.matrix) for *_, scaled in self.blocks):
            rooted = sparse.diags_array(np.sqrt(weights)) @ self.to_sparse()[:, columns]
            return np.asarray((rooted.T @ rooted).toarray())
        total = np.zeros((columns.size, columns.size))
        blocks = [block for block in self.blocks if weights[block[0]].any()]
        if columns.size == self.shape[1] and all(
            rows == blocks[0][0]
            and isinstance(scaled.matrix, np.ndarray)
            and is_constant(weights[rows])
            and is_constant(scaled.left)
            for rows, _, scaled in blocks
        ):
            # With nothing to scale row by row, the data is multiplied where it lies.
            for (rows, down, one), (_, across, other) in itertools.combinations_with_replacement(blocks, 2):
                scale = weights[rows.start] * np.outer(one.left[0] * one.right, other.left[0] * other.right)
                total[down, across] = scale * (np.asarray(one.matrix).T @ np.asarray(other.matrix))
                total[across, down] = total[down, across].T
            return total
        for chunk in self.chunks(weights, columns):
            total += chunk.T @ chunk
        return total


def _positions_within(chosen: Positions, span: slice) -> tuple[slice, Positions | slice]:
    """Return which of the sorted positions lie in the span, and where in it, as a slice if they are consecutive."""
    start, stop = np.searchsorted(chosen, [span.start, span.stop])
    if start < stop and chosen[stop - 1] - chosen[start] == stop - 1 - start:
        return slice(start, stop), slice(chosen[start] - span.start, chosen[stop - 1] + 1 - span.start)
    return slice(start, stop), chosen[start:stop] - span.start


@dataclass(frozen=True, eq=False)
class SaddleProblem:
    """The problem min_x max_u x_cost(x) + form(x) + u'*design*x - u_cost(u). Either side may be the model's primal."""

    x_cost: SeparableCost
    u_cost: SeparableCost
    design: BlockMatrix
    form: QuadraticForm | None = None
    """The form acts on the leading entries of x."""
    nearly_dependent: bool = False
    """If set, the design's columns are so nearly dependent that the normal equations would lose them."""
    x_blocks: Blocks = ()
    u_blocks: Blocks = ()
    """The costs of x and u also hold these functions, each of a span of entries."""

    def form_gradient(self, x: Array) -> Array:
        gradient = np.zeros(x.size)
        if self.form is not None:
            gradient[: self.form.scale.size] = self.form.gradient(x[: self.form.scale.size])
        return gradient

    def hessian(self, which: Positions) -> Array:
        """Return a new array of these sorted rows and the same columns of the form's Hessian."""
        if self.form is None or not (which < self.form.scale.size).any():
            return np.zeros((which.size, which.size))
        inside = which[which < self.form.scale.size]
        block = self.form.block(inside)
        return block if inside.size == which.size else np.pad(block, (0, which.size - inside.size))

    def residuals(self, x: Array, u: Array) -> Iterate:
        """Return the stationarity residuals of x and u, without the l1 terms and the bounds."""
        return self.x_cost.gradient(x) + self.form_gradient(x) + self.design.rmatvec(u), self.u_cost.gradient(
            u
        ) - self.design @ x

    @property
    def reduced_size(self) -> int:
        """Return the order of the Newton system that is left once u is eliminated."""
        return self.x_cost.size + _free_count(self.u_cost.compacted)

    @cached_property
    def without_diagonals(self) -> SaddleProblem:
        """The same problem, with a sparse matrix for each block that is stored by diagonals."""
        blocks = tuple(
            (rows, columns, ScaledMatrix.of(scaled.to_sparse()) if isinstance(scaled.matrix, Diagonals) else scaled)
            for rows, columns, scaled in self.design.blocks
        )
        return self if blocks == self.design.blocks else replace(self, design=BlockMatrix(self.design.shape, blocks))

    @property
    def swapped(self) -> SaddleProblem:
        """Return the problem with x and u exchanged. It must have no quadratic form."""
        design = self.design.negated_transpose
        return SaddleProblem(
            self.u_cost, self.x_cost, design, None, self.nearly_dependent, self.u_blocks, self.x_blocks
        )


class SaddleLayout:
    """The layout places each node in x or u. x is the side with a form, or else the one with the smaller system."""

    def __init__(self, graph: LagrangianGraph) -> None:
        nodes = graph.nodes
        forms = [name for name, node in nodes.items() if node.form]
        edges = (scaled for node in nodes.values() for scaled in node.edges.values())
        if len(forms) > 1 or any(isinstance(scaled.matrix, KernelRows) for scaled in edges):
            raise Unstructured("the model has several quadratic forms, or a kernel outside its quadratic form")
        names = [*forms, *(name for name in nodes if name not in forms)]
        sides = [[name for name in names if (name in graph.primal) == primal] for primal in (True, False)]

        def system_size(side: Sequence[str]) -> int:
            return sum(node.cost.size if name in side else _free_count(node.cost) for name, node in nodes.items())

        sides.sort(key=lambda side: (not set(forms) & set(side), system_size(side)))
        self.spans = [_spans({name: nodes[name].cost.size for name in side}) for side in sides]
        x_cost, u_cost = (SeparableCost.concatenate([nodes[name].cost for name in side]) for side in sides)
        columns, rows = self.spans
        blocks = tuple(
            (rows[name], columns[other], scaled) for name in rows for other, scaled in nodes[name].edges.items()
        )
        design = BlockMatrix((u_cost.size, x_cost.size), blocks)
        x_blocks, u_blocks = (
            tuple((span, block) for name, span in spans.items() if (block := nodes[name].block)) for spans in self.spans
        )
        form = nodes[forms[0]].form if forms else None
        self.saddle = SaddleProblem(x_cost, u_cost, design, form, x_blocks=x_blocks, u_blocks=u_blocks)

    def values(self, iterate: Iterate) -> Values:
        return {
            name: vector[span]
            for vector, spans in zip(iterate, self.spans, strict=True)
            for name, span in spans.items()
        }


def _free_count(cost: SeparableCost) -> int:
    return int(np.count_nonzero(expanded(cost.free_linear, cost.size)))


def _spans(sizes: dict[str, int]) -> dict[str, slice]:
    ends = np.cumsum(list(sizes.values()), dtype=int).tolist()
    return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}
