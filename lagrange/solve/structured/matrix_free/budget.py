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
from lagrange.solve.structured.saddle import BlockMatrix

_FEWEST_PRODUCTS = 500
"""A conic solver takes several times as long as this many products, even if its factorizations have no fill."""
_FACTORIZATIONS = 5
"""An iterative method may take as long as this many of the 15 to 50 factorizations of an interior-point method."""
_VECTOR_PASSES = 10
"""A step of conjugate gradients passes over its vectors this many times."""


@dataclass
class Budget:
    matrix: NormalMatrix
    options: SolveOptions

    @cached_property
    def _most_products(self) -> float:
        return _FEWEST_PRODUCTS + _FACTORIZATIONS * factorization_cost(self.matrix.design)

    @property
    def is_spent(self) -> bool:
        products = self.matrix.products
        return self.options.out_of_time or (products > _FEWEST_PRODUCTS and products > self._most_products)


def factorization_cost(design: BlockMatrix) -> float:
    """Estimate how many products with the design cost as much as one sparse factorization, from its largest block."""
    largest = max((block for *_, block in design.blocks), key=lambda block: block.stored_entries)
    factor: Any = largest.matrix
    if factor is None:
        return 0
    factor, copies = (factor.factor, factor.rows.batches) if isinstance(factor, Kronecker) else (factor, 1)
    separator = _separator(factor) if sparse.issparse(factor) else min(factor.shape)
    row_length = copies * factor.size / max(factor.shape)
    arithmetic = (copies * separator) ** 3 / 3 + largest.stored_entries * row_length
    return float(arithmetic / (2 * largest.stored_entries + _VECTOR_PASSES * sum(design.shape)))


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
