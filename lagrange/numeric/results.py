"""Arrays of results in the model's own names and labels."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from lagrange.algebra.nodes import Expr, Index, Tensor
from lagrange.algebra.problem import Constraint, Problem
from lagrange.data.instance import Instance
from lagrange.evaluation.evaluate import Evaluator
from lagrange.numeric.checking import Checked, Point
from lagrange.numeric.entries import family
from lagrange.numeric.report import Labelled, Table, Ticks

ACTIVE_SLACK = 1e-6
"""A constraint is active if its slack is within this share of the size of its terms."""


class Tables:
    def __init__(self, instance: Instance, evaluator: Evaluator) -> None:
        self.instance, self.evaluator = instance, evaluator

    def labelled(self, array: Any, axes: Sequence[Index], guard: Expr | None = None) -> Labelled:
        names = [axis.letter or min(axis.hi.names, default="index") for axis in axes]
        names = [f"{name}_{k}" if names.count(name) > 1 else name for k, name in enumerate(names, 1)]
        ticks = tuple(Ticks(name, self.instance.ticks(axis)) for name, axis in zip(names, axes, strict=True))
        if guard is None or guard.number:
            return Labelled(np.array(array), ticks)
        exists = family(self.evaluator, axes, guard).exists
        return Labelled(np.where(exists, array, np.zeros_like(array)), ticks, exists)

    def variables(self, problem: Problem, point: Point) -> Table:
        chosen = (own for own in problem.variables if own.name in point)
        return Table({own.name: self.labelled(point[own.name], own.axes, own.guard) for own in chosen})

    def constraints(self, problem: Problem, arrays: Iterable[Any]) -> Table:
        """An array may lack the last two axes of a matrix inequality."""
        pairs = zip(problem.constraints, arrays, strict=True)
        return Table({own.label: self.labelled(array, own.axes[: np.ndim(array)], own.guard) for own, array in pairs})

    def active(self, problem: Problem, checked: Checked) -> Table:
        return self.constraints(problem, (own.excess >= -ACTIVE_SLACK * own.scale for own in checked.residuals))

    def formulas(self, formulas: Mapping[str, Tensor], point: Point) -> Table:
        """Those whose variables the point has."""
        there = self.evaluator.at(point)
        known = {name: tensor for name, tensor in formulas.items() if tensor.variables <= point.keys()}
        return Table({name: self.labelled(there.array(tensor), tensor.axes) for name, tensor in known.items()})


def price_sign(problem: Problem, constraint: Constraint) -> int:
    """Turns a multiplier into the rate at which the optimum changes as the side without unknowns grows."""
    left, right = constraint.sides or (constraint.expr, Expr({}))
    left_grows = bool(right.variables) and not left.variables
    return problem.sign * (1 if constraint.relation in (">=", ">>") else -1) * (-1 if left_grows else 1)
