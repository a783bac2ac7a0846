"""Which params of a model hold the samples and the target."""

from __future__ import annotations

from collections.abc import Mapping

from lagrange.algebra.nodes import Symbol
from lagrange.errors import LagrangeError


def sample_symbols(declared: Mapping[str, Symbol]) -> tuple[Symbol, Symbol]:
    """The params that a table fills: X and y, or else the only matrix and the only vector that need data."""
    if "X" in declared and "y" in declared:
        return declared["X"], declared["y"]
    arrays = [symbol for symbol in declared.values() if symbol.axes and symbol.definition is None]
    arrays.sort(key=lambda symbol: -len(symbol.axes))
    if [len(symbol.axes) for symbol in arrays] != [2, 1]:
        raise LagrangeError("a table of samples fills X and y, which the model lacks", "declare  param X[n, p], y[n]")
    return arrays[0], arrays[1]
