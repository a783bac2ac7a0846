"""Seeded random data that keeps to a model's declarations."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from lagrange.algebra.nodes import Expr, Symbol, Tensor
from lagrange.algebra.problem import Problem
from lagrange.check.random_sets import RandomSets
from lagrange.data.binding import bind, inputs, require_declared, written_out
from lagrange.data.coerce import as_given
from lagrange.data.instance import Instance
from lagrange.data.ranges import dim_of
from lagrange.data.round_trip import as_data, needs_labels
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import evaluate
from lagrange.evaluation.memory import require_room
from lagrange.model import Model

_DRAWS = 50
_SIZES = (3, 6)


def random_data(model: Model, /, *, seed: int = 0, **given: Any) -> dict[str, Any]:
    """Return a value for every dim and param; those that are `given`, such as `n=20` or `C=10`, are kept.

    The data meets every assumption, but need not make the model feasible or bounded.
    """
    declared = inputs(model.problem)
    for name in given:
        require_declared(name, declared)
    generator, fault = np.random.default_rng(seed), None
    for _ in range(_DRAWS):
        values = _draw(model.problem, given, generator)
        try:
            bind(model.problem, values)
        except LagrangeError as error:
            fault = error
        else:
            return values
    assert fault is not None
    raise LagrangeError(
        f"none of {_DRAWS} random draws met the model's assumptions; in the last, {fault.cause}",
        "give that value yourself, as a keyword",
        fault.place,
    )


def _draw(problem: Problem, given: dict[str, Any], generator: np.random.Generator) -> dict[str, Any]:
    declared, sets = inputs(problem), RandomSets(problem, given, generator)
    values = sets.values
    for name, symbol in declared.items():
        fixed = values.get(name, given.get(name, written_out(symbol))) if symbol.axes else None
        shape = () if fixed is None else as_given(fixed, symbol).array.shape
        values |= {dim: size for axis, size in zip(symbol.axes, shape, strict=False) if (dim := dim_of(axis))}
    if not needs_labels(problem):
        values |= given
    for name, symbol in declared.items():
        if symbol.within:
            sets.fill(symbol)
        elif name not in values:
            values[name] = (_size if symbol.kind == "dim" else random_entries)(symbol, sets.known, generator)
        if symbol.kind == "dim":
            sets.label(symbol)
    kept = {name: value for name, value in given.items() if name not in sets.labels}
    data = as_data(problem, replace(sets.known, counts=frozenset(kept))) | kept
    return {name: data[name] for name in declared}


def _size(symbol: Symbol, known: Instance, generator: np.random.Generator) -> int:
    if symbol.definition is not None:
        return known.whole_number(symbol.definition)
    least = 1 if symbol.lower is None else known.whole_number(symbol.lower) + symbol.strict_lower
    size = max(int(generator.integers(*_SIZES, endpoint=True)), least)
    return size if symbol.upper is None else min(size, known.whole_number(symbol.upper) - symbol.strict_upper)


def random_entries(symbol: Symbol, known: Instance, generator: np.random.Generator) -> Any:
    shape = known.shape(symbol.axes)
    require_room(symbol.name, shape, symbol.place)

    def value(expr: Expr | None, absent: float) -> Any:
        return np.full(shape, absent) if expr is None else evaluate(Tensor(expr, symbol.axes), known.values)

    lower, upper = value(symbol.lower, -np.inf), value(symbol.upper, np.inf)
    if symbol.definition is not None and symbol.lower is None and symbol.upper is None:
        # The model may rest on a default's sign or definiteness without saying so, and scaling keeps both.
        array = value(symbol.definition, 0) * (1 if symbol.integer else generator.uniform(0.5, 2))
    elif symbol.values:
        array = generator.permutation(np.resize(generator.permutation(np.array(symbol.values, float)), lower.size))
    elif symbol.definite:
        array = _definite(lower, upper, generator)
    elif symbol.integer:
        least = np.floor(lower) + 1 if symbol.strict_lower else np.ceil(lower)
        most = np.ceil(upper) - 1 if symbol.strict_upper else np.floor(upper)
        array = np.clip(np.round(_between(least - 0.5, most + 0.5, generator, margin=0)), least, most)
    else:
        array = _between(lower, upper, generator, margin=0.1)
    array = np.reshape(array, shape)
    if symbol.symmetric:
        array = np.triu(array) + np.triu(array, 1).swapaxes(-1, -2)
    array = np.where(value(symbol.guard, 1) != 0, array, 0.0)
    return array if shape else float(array)


def _between(lower: Any, upper: Any, generator: np.random.Generator, margin: float) -> Any:
    """Draw from a normal distribution where there are no bounds, else uniformly, and within 3 of a single bound."""
    start = np.where(np.isfinite(lower), lower, np.where(np.isfinite(upper), upper - 3, 0))
    stop = np.where(np.isfinite(upper), upper, start + 3)
    uniform = start + (stop - start) * generator.uniform(margin, 1 - margin, np.shape(lower))
    return np.where(np.isfinite(lower) | np.isfinite(upper), uniform, generator.standard_normal(np.shape(lower)))


def _definite(lower: Any, upper: Any, generator: np.random.Generator) -> Any:
    order = lower.shape[-1]
    root = generator.standard_normal(lower.shape)
    root = abs(root) if np.isfinite(lower).any() else root
    gram = root @ root.swapaxes(-1, -2) / order + 0.1 * np.eye(order)
    floor = max(lower.max(), 0)
    return floor + gram * min(1, 0.9 * (upper.min() - floor) / gram.max())
