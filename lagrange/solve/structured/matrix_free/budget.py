"""How many products an iterative method may take before a conic solver would have been the better choice."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.kronecker import Kronecker
from lagrange.solve.structured.matrix_free.normal_matrix import NormalMatrix
from lagrange.solve.structured.saddle import SaddleProblem

_FEWEST_PRODUCTS = 200
"""A conic solver takes several times as long as this many products, even if its factorizations have no fill."""
_SLOW_CONIC_PRODUCTS = 2000
"""With dense data or exponential cones, it takes several times as long as this many."""
_FACTORIZATIONS = 5
"""An iterative method may take as long as this many of the 15 to 50 factorizations of an interior-point method."""
_VECTOR_PASSES = 10
"""A step of conjugate gradients passes over its vectors this many times."""


@dataclass
class Budget:
    saddle: SaddleProblem
    matrix: NormalMatrix
    options: SolveOptions

    @cached_property
    def _most_products(self) -> float:
        return affordable_products(self.saddle)

    @property
    def is_spent(self) -> bool:
        products = self.matrix.products
        return self.options.out_of_time or (products > _FEWEST_PRODUCTS and products > self._most_products)


def affordable_products(saddle: SaddleProblem) -> float:
    """Estimate, from the design's largest block, how many products cost a fair share of a conic solver's time."""
    largest = max((block for *_, block in saddle.design.blocks), key=lambda block: block.stored_entries)
    factor: Any = largest.matrix
    factor, copies = (factor.factor, factor.rows.batches) if isinstance(factor, Kronecker) else (factor, 1)
    is_dense = isinstance(factor, np.ndarray)
    least = _SLOW_CONIC_PRODUCTS if is_dense or saddle.x_cost.functions or saddle.u_cost.functions else _FEWEST_PRODUCTS
    if factor is None:
        return least
    separator, row_length = min(factor.shape) if is_dense else _separator(factor), factor.size / max(factor.shape)
    factorization = (copies * separator) ** 3 / 3 + largest.stored_entries * copies * row_length
    product = 2 * largest.stored_entries + _VECTOR_PASSES * sum(saddle.design.shape)
    return float(least + _FACTORIZATIONS * factorization / product)


def _separator(matrix: Any) -> int:
    """Return how many rows or columns cut the matrix's graph in half, as the levels of a breadth-first search do."""
    pattern = sparse.csr_array((np.ones(matrix.nnz, bool), matrix.tocoo().coords), shape=matrix.shape)
    graph = sparse.block_array([[None, pattern], [pattern.T, None]], format="csr")
    degrees = np.diff(graph.indptr)
    # A minimum-degree ordering leaves such dense rows and columns to the end.
    kept = np.flatnonzero(degrees <= 10 * np.sqrt(degrees.size))
    graph = graph[kept][:, kept]
    if not graph.nnz:
        return int(min(matrix.shape))
    levels = csgraph.dijkstra(graph, indices=np.diff(graph.indptr).argmax(), unweighted=True)
    levels = levels[np.isfinite(levels)].astype(np.intp)
    widths, middle = np.bincount(levels), int(np.median(levels))
    narrower = widths[middle : middle + 2].min() if middle + 2 < widths.size else widths[max(middle - 1, 0) :][:2].min()
    return int(min(narrower + degrees.size - kept.size, *matrix.shape))
