"""Signs that an optimum is approached but never reached."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lagrange.numeric.checking import Point
from lagrange.numeric.effort import Effort
from lagrange.numeric.entries import bounds, family
from lagrange.numeric.solvers import QUICK_SIZE, Settings
from lagrange.numeric.verdict import Judge, Pair

_ON_BOUND = 1e-8
_GROWTH = 1.25


def attainment_notes(judge: Judge, pair: Pair, qualified: bool) -> Iterator[str]:
    """A qualification of the primal proves that the multipliers are attained."""
    for name in _on_strict_bounds(judge.primal, pair.primal.checked.point):
        yield f"The best point found has {name} on a bound that is strict, so the optimum may not be attained."
    if _runs_off(judge.primal, pair.primal.checked.point):
        yield "The optimum appears not to be attained: the point keeps growing as the tolerance is tightened."
    if not qualified and _runs_off(judge.dual, pair.dual.checked.point):
        yield "The multipliers appear not to be attained: they keep growing as the tolerance is tightened."


def _on_strict_bounds(side: Effort, point: Point) -> Iterator[str]:
    evaluator = side.checker.evaluator
    for variable in side.problem.variables:
        if variable.strict_lower or variable.strict_upper:
            exists, value = family(evaluator, variable.axes, variable.guard).exists, point[variable.name]
            ends = zip((variable.strict_lower, variable.strict_upper), bounds(evaluator, variable), strict=True)
            near = _ON_BOUND * max(1, _size(point))
            if any(strict and (exists & (np.abs(value - end) <= near)).any() for strict, end in ends):
                yield variable.name


def _size(point: Point) -> float:
    return max((float(np.abs(array).max(initial=0)) for array in point.values()), default=0)


def _runs_off(side: Effort, point: Point) -> bool:
    """Linear and quadratic programs attain their optima. Others are solved again, if that takes only a moment."""
    if not side.claims or not side.program.curved or side.program.size > QUICK_SIZE or _size(point) < 10:
        return False
    larger = _size(point)
    for accuracy in (1e-6, 1e-3):
        x = side.solved(side.program, Settings("CLARABEL", accuracy)).x
        if x is None or _GROWTH * _size(side.lowered.point(x)) >= larger:
            return False
        larger = _size(side.lowered.point(x))
    return True
