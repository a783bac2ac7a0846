"""What the bundle method asks of a Lagrangian subproblem, and the subproblem that is solved whole."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lagrange.algebra.nodes import Tensor
from lagrange.algebra.problem import Constraint, Problem
from lagrange.algebra.terms import is_affine
from lagrange.duality.lagrangian import multiplier_of
from lagrange.duality.relaxation import subproblem
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.conic.checking import Point
from lagrange.solve.conic.entries import family
from lagrange.solve.options import SolveOptions
from lagrange.solve.search.global_search import global_minimum
from lagrange.solve.search.result import NotApplicable
from lagrange.solve.search.vectorized import VectorizedProblem

FEASIBILITY = -1
"""This stands for the block of a feasibility cut."""


@dataclass(frozen=True, eq=False)
class Cut:
    """A cut is an affine function of the multipliers in `rows`.

    An optimality cut is the Lagrangian at a point of a block, so it lies above that block's part of the dual function.
    A feasibility cut is its slope along a ray, and the dual function is minus infinity wherever that is negative.
    """

    block: int
    constant: float
    rows: Positions
    slopes: Array

    @classmethod
    def dense(cls, block: int, numbers: Array) -> Cut:
        """Return the cut with this constant, followed by a slope for every multiplier."""
        return cls(block, float(numbers[0]), np.arange(numbers.size - 1), numbers[1:])


Oracle = Callable[[Array], tuple[float, list[Cut]]]
"""An oracle returns a proven lower bound on the dual function at these multipliers, and the cuts that it found."""


class Subproblem(Protocol):
    block_count: int
    """The dual function is the sum of this many parts."""

    def oracle(self, options: SolveOptions) -> AbstractContextManager[Oracle]:
        """Start any workers. The oracle raises `NotApplicable` if no method can minimize the Lagrangian."""


class Multipliers:
    """The multipliers of the relaxed constraints, as one vector."""

    def __init__(self, relaxed: Sequence[Constraint], evaluator: Evaluator) -> None:
        self.relaxed = relaxed
        self.exists = {row.label: family(evaluator, row.axes, row.guard).exists for row in relaxed}
        self.lower = np.concatenate(
            [np.full(self.exists[row.label].sum(), -np.inf if row.cone == "==" else 0.0) for row in relaxed]
        )

    def arrays(self, vector: Array) -> dict[str, Array]:
        arrays, start = {}, 0
        for label, exists in self.exists.items():
            arrays[label] = np.zeros(exists.shape)
            arrays[label][exists] = vector[start : (start := start + int(exists.sum()))]
        return arrays

    def vector(self, arrays: Mapping[str, Array]) -> Array:
        return np.concatenate([arrays[label][exists] for label, exists in self.exists.items()])


class WholeSubproblem:
    """Any global method may minimize the Lagrangian, as one block."""

    block_count = 1

    def __init__(self, problem: Problem, multipliers: Multipliers, evaluator: Evaluator) -> None:
        self.problem, self.multipliers, self.evaluator = problem, multipliers, evaluator
        self.subproblem = subproblem(problem, multipliers.relaxed)
        self.affine = is_affine(problem.objective) and all(is_affine(row.expr) for row in multipliers.relaxed)

    def oracle(self, options: SolveOptions) -> AbstractContextManager[Oracle]:
        return nullcontext(lambda vector: self._minimize(vector, options))

    def cuts_at(self, point: Point) -> Iterator[Cut]:
        """Yield the optimality cut of a point of the subproblem, unless it is not finite."""
        if np.isfinite(numbers := self._functions_at(point)).all():
            yield Cut.dense(0, numbers)

    def _functions_at(self, point: Point) -> Array:
        there, problem = self.evaluator.at(point), self.problem
        rows = {row.label: there.array(Tensor(row.expr * row.guard, row.axes)) for row in self.multipliers.relaxed}
        return np.append(problem.sign * there.number(problem.objective), self.multipliers.vector(rows))

    def _minimize(self, vector: Array, options: SolveOptions) -> tuple[float, list[Cut]]:
        arrays = self.multipliers.arrays(vector)
        values = {multiplier_of(row).name: arrays[row.label] for row in self.multipliers.relaxed}
        evaluator = Evaluator({**self.evaluator.values, **values})
        result = global_minimum(VectorizedProblem(self.subproblem, evaluator), options)
        if not result.method and not result.unbounded:
            raise NotApplicable("no method minimizes the Lagrangian")
        cuts = [] if result.best is None else list(self.cuts_at(result.best.point))
        if result.ray is not None and self.affine:
            origin = {name: np.zeros_like(array) for name, array in result.ray.items()}
            cuts.append(Cut.dense(FEASIBILITY, self._functions_at(result.ray) - self._functions_at(origin)))
        return -math.inf if result.unbounded else result.bound, cuts
