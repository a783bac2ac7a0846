"""An instance as data again, so that it can be changed, or bound to another model over the same sets."""

from __future__ import annotations

from typing import Any

import numpy as np

from lagrange.algebra.problem import Problem
from lagrange.algebra.sets import is_implicit
from lagrange.data.instance import Instance
from lagrange.data.ranges import looks_up


def needs_labels(problem: Problem) -> bool:
    return any(symbol.is_set or is_implicit(symbol) for symbol in problem.symbols)


def as_data(problem: Problem, instance: Instance) -> dict[str, Any]:
    """Return the values. Where the model has sets or names a label, dims and look-ups are given by their labels."""
    data = dict(instance.values)
    for symbol in problem.symbols if needs_labels(problem) else ():
        name = symbol.name
        if is_implicit(symbol):
            data.pop(name, None)
        elif symbol.kind == "dim" and name in instance.labels:
            is_tuples = any(len(member) > 1 for member in instance.members.get(name, ())[:1])
            data[name] = list(instance.members[name] if is_tuples else instance.labels[name])
        elif name in data and name not in instance.counts and (labels := instance.labels.get(looks_up(symbol) or "")):
            # Outside a filter the position is 0, and any label will do.
            data[name] = np.array(labels, object)[np.asarray(data[name], int) - 1]
    return data
