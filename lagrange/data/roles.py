"""Which params of a model hold the samples and the target."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from lagrange.algebra.nodes import Symbol
from lagrange.algebra.problem import Output, Problem
from lagrange.algebra.ranges import same_range
from lagrange.errors import LagrangeError

PREDICTION = "prediction"


def prediction_of(problem: Problem) -> Output | None:
    return next((output for output in problem.outputs if output.name == PREDICTION), None)


def sample_symbols(declared: Mapping[str, Symbol]) -> tuple[Symbol, Symbol | None]:
    """Return the params that a table fills: X or the only matrix, and the target if the model has one.

    The target is y or Y, or else the vector of labels, or the only other param with a row for each sample.
    """
    wanting = [symbol for symbol in declared.values() if symbol.definition is None and symbol.axes]
    matrices = [declared["X"]] if "X" in declared else [s for s in wanting if len(s.axes) == 2 and s.name != "Y"]
    if len(matrices) == 1 and matrices[0].axes:
        (matrix,) = matrices
        if named := [declared[name] for name in "yY" if name in declared and declared[name].axes]:
            return matrix, named[0]
        others = [symbol for symbol in wanting if symbol is not matrix and same_range(symbol.axes[0], matrix.axes[0])]
        vectors = [symbol for symbol in others if len(symbol.axes) == 1]
        targets = [symbol for symbol in vectors if len(symbol.values) == 2] or vectors or others
        if len(targets) <= 1:
            return matrix, next(iter(targets), None)
    raise LagrangeError(
        "cannot tell which params of the model hold the samples and the target", "declare  param X[n, p], y[n]"
    )


def column_params(declared: Mapping[str, Symbol]) -> list[str]:
    """Return the names of the params, other than the target, that have one entry for each sample."""
    matrix, target = sample_symbols(declared)
    vectors = (symbol for symbol in declared.values() if len(symbol.axes) == 1 and symbol is not target)
    return [symbol.name for symbol in vectors if same_range(symbol.axes[0], matrix.axes[0])]


def indicators(codes: Any, count: int, target: Symbol) -> Any:
    """Return a row for each sample, with the target's higher value in the column of its class, counted from 0."""
    low, high = map(float, target.values)
    return np.where(codes[:, None] == np.arange(count), high, low)
