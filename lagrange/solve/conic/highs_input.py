"""HiGHS's solver and model objects, made from options and arrays."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import highspy

from lagrange.evaluation.operands import Array

Bounds = tuple[Array, Array]


def silent_solver(options: Mapping[str, Any]) -> highspy.Highs:
    highs = highspy.Highs()
    for name, value in {"output_flag": False, **options}.items():
        highs.setOptionValue(name, value)
    return highs


def linear_model(cost: Array, matrix: Any, columns: Bounds, rows: Bounds) -> highspy.HighsLp:
    """Return the program with these lower and upper bounds. The matrix is stored by columns."""
    model = highspy.HighsLp()
    model.num_row_, model.num_col_ = matrix.shape
    model.col_cost_ = cost
    model.col_lower_, model.col_upper_ = columns
    model.row_lower_, model.row_upper_ = rows
    model.a_matrix_.start_, model.a_matrix_.index_, model.a_matrix_.value_ = matrix.indptr, matrix.indices, matrix.data
    return model
