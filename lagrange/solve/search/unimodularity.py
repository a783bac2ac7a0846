"""Sufficient conditions for a polyhedron to have integral corners."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lagrange.evaluation.operands import Array


def has_integral_corners(matrix: Any, sides: Array, lower: Array, upper: Array) -> bool:
    """Return whether the rows, each divided by its largest entry, are totally unimodular with whole sides and bounds.

    By Hoffman and Kruskal's theorem the corners are then integral. False only means that this was not shown.
    """
    entries = sparse.coo_array(matrix, copy=True)
    entries.eliminate_zeros()
    units = np.zeros(sides.size)
    np.maximum.at(units, entries.row, np.abs(entries.data))
    numbers = np.concatenate([sides[units > 0] / units[units > 0], lower, upper])
    if (np.abs(entries.data) != units[entries.row]).any() or (numbers != np.rint(numbers)).any():
        return False
    core = _without_singletons(sparse.csr_array(entries).sign())
    return not core.nnz or any(_is_network(form) or _has_consecutive_ones(form) for form in (core, core.T))


def _without_singletons(signs: Any) -> Any:
    """Remove the rows and columns with at most one entry, such as slacks, which cannot spoil total unimodularity."""
    rows = signs[signs.count_nonzero(axis=1) > 1]
    return rows[:, rows.count_nonzero(axis=0) > 1]


def _is_network(signs: Any) -> bool:
    """Apply Heller and Tompkins's test: with some rows negated, no column has two entries of one sign."""
    columns, count = sparse.csc_array(signs), signs.shape[0]
    lengths = np.diff(columns.indptr)
    if (lengths > 2).any():
        return False
    first = columns.indptr[:-1][lengths == 2]
    left, right = columns.indices[first], columns.indices[first + 1]
    # Node r + count is row r negated. No row may be forced to have both signs.
    flip = count * (columns.data[first] == columns.data[first + 1])
    ends = np.append(left, left + count), np.append(right + flip, right + count - flip)
    labels = connected_components(sparse.coo_array((np.ones(2 * first.size), ends), (2 * count,) * 2), False)[1]
    return bool((labels[:count] != labels[count:]).all())


def _has_consecutive_ones(signs: Any) -> bool:
    """Return whether each row is one unbroken run of equal entries, as in an interval matrix."""
    entries = sparse.csr_array(signs).sorted_indices().tocoo()
    breaks = (np.diff(entries.col) != 1) | (np.diff(entries.data) != 0)
    return not (breaks & (np.diff(entries.row) == 0)).any()
