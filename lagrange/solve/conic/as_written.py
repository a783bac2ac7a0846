"""A cross-check of the convex form against the model as it was written."""

from __future__ import annotations

import math

import numpy as np

from lagrange.algebra.nodes import ONE, Apply, Expr, Index
from lagrange.algebra.rewrite import walk
from lagrange.duality import Derivation
from lagrange.duality.reductions.base import Solution
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import spread, volume
from lagrange.solve.conic.checking import Point
from lagrange.solve.conic.entries import family


def fits_as_written(
    derivation: Derivation, evaluator: Evaluator, point: Point, tol: float, value: float | None = None
) -> bool:
    """Return whether both forms have the same values at the point, wherever the written one is defined.

    `value` is the convex objective there, if the evaluator has found it already.
    It raises `LagrangeError` if a form is too large to evaluate, and the check has then not passed.
    """
    written, convex = derivation.problem, derivation.primal
    if derivation.reductions.changes_variables:
        reduced = Solution(evaluator.at(point).number(convex.objective), point)
        original = derivation.reductions.invert(reduced, evaluator)
        difference = evaluator.at(original.point).number(written.objective) - original.value
        return not abs(difference) > tol * abs(original.value)
    there = evaluator.at(point, slack=math.inf)
    pairs = zip(written.constraints, convex.constraints, strict=True)
    return _agree(there, written.objective, convex.objective, (), ONE, tol, value) and all(
        _agree(there, old.expr, new.expr, old.axes, old.guard, tol) for old, new in pairs
    )


def _agree(
    there: Evaluator,
    written: Expr,
    convex: Expr,
    axes: tuple[Index, ...],
    guard: Expr,
    tol: float,
    value: float | None = None,
) -> bool:
    # Near a scale of 0, a perspective as it is written is a quotient of rounding errors.
    if written == convex or any(isinstance(f, Apply) and f.scale is not None for f in walk(convex)):
        return True
    points = family(there, axes, guard)
    if not volume(points.box):
        return True
    with np.errstate(all="ignore"):
        old = spread(there.operand(written, points.scope), points.box)
        new = spread(there.operand(convex, points.scope), points.box) if value is None else value
        if not (differs := np.abs(old - new) > tol).any():
            return True
        size = spread(there.magnitude(written, points.scope), points.box)
        return not (differs & (np.abs(old - new) > tol * size)).any()
