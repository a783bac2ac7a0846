"""A projected, semismooth Newton method whose steps come from conjugate gradients."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.conic.program import Mask
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.matrix_free.budget import Budget
from lagrange.solve.structured.matrix_free.normal_matrix import NormalMatrix
from lagrange.solve.structured.matrix_free.smooth_functions import Expansion, LinearMap, SmoothFunction

_MOST_STEPS = 300
_PATIENCE = 25
"""The method has stalled if its error has not halved in this many steps."""
_LOOSEST_FORCING = 0.3
"""Conjugate gradients reduce the residual to at most this share."""
_MOST_REFINEMENTS = 4
_MOST_BACKTRACKS = 40
_ROUNDING = 1e-14
"""A change of the objective under this share of its terms is rounding, which the line search must allow."""
_LEAST_DAMPING, _FIRST_DAMPING = 1e-12, 1e-4
"""The damping is relative to the Hessian's diagonal at the loss's mean curvature."""
_STEP_COST = 4
"""A step's gradient, line search and preconditioner cost about this many products."""


@dataclass(frozen=True)
class Point:
    x: Array
    scores: Array
    penalty: Expansion
    loss: Expansion

    @property
    def value(self) -> float:
        return self.penalty.value + self.loss.value


class Outcome(NamedTuple):
    point: Point
    error: float
    """The error is at most 1, unless progress or the budget ended."""
    steps: int


Error = Callable[[Point, Array], float]
"""An error takes a point and its least subgradient, and gives the factor by which that must still shrink."""


@dataclass
class NewtonCG:
    """The method minimizes penalty(x) + loss(design*x)."""

    matrix: NormalMatrix
    penalty: SmoothFunction
    loss: SmoothFunction
    budget: Budget
    kinks: SeparableCost | None = None
    """This has the penalty's bounds and l1 term, if any. No step crosses a kink, so zeros and bounds are exact."""
    damping: float = _FIRST_DAMPING

    def minimize(self, x: Array, error_of: Error) -> Outcome:
        point = self._point(x, self.matrix.scores(x))
        forcing, foreseen, previous, milestone, waited = _LOOSEST_FORCING, 0.0, 0.0, math.inf, 0
        for steps in range(_MOST_STEPS + 1):
            gradient, free = self._least_subgradient(point)
            error, size = error_of(point, gradient), self._norm(gradient)
            milestone, waited = (error, 0) if error < milestone / 2 else (milestone, waited + 1)
            if not 1 < error < math.inf or waited > _PATIENCE or steps == _MOST_STEPS or self.budget.is_spent:
                break
            if previous:
                # Eisenstat and Walker: solve only as accurately as the last linear model turned out to be.
                forcing = max(abs(size - foreseen) / previous, forcing**2 / 3)
            forcing = min(_LOOSEST_FORCING, max(forcing, _LOOSEST_FORCING / error))
            step, residual = self._step(point, gradient, free, forcing)
            foreseen, previous = self._norm(residual * free), size
            if (better := self._line_search(point, gradient, step)) is None:
                break
            point = better
            self.matrix.products += _STEP_COST
        return Outcome(point, error, steps)

    def _point(self, x: Array, scores: Array) -> Point:
        return Point(x, scores, self.penalty(x), self.loss(scores))

    def _norm(self, gradient: Array) -> float:
        return math.sqrt(gradient @ (gradient / self.matrix.squared_column_norms))

    def _least_subgradient(self, point: Point) -> tuple[Array, Mask]:
        """Return the least subgradient, and which entries may move."""
        gradient = point.penalty.gradient + self.matrix.design.rmatvec(point.loss.gradient)
        if self.kinks is None:
            return gradient, np.ones(gradient.size, bool)
        below, above = self.kinks.subdifferential(point.x)
        gradient += np.clip(-gradient, below, above)
        return gradient, (below == above) | (gradient != 0)

    def _step(self, point: Point, gradient: Array, free: Mask, forcing: float) -> tuple[Array, Array]:
        """Return an inexact solution of the damped Newton system, and its residual."""
        inner = point.loss.hessian()
        damping = self.damping * (inner.diagonal.mean() or 1) * self.matrix.squared_column_norms
        product, outer = self.matrix.product(inner), point.penalty.hessian().plus(damping)
        precondition, most_steps = self.matrix.preconditioner(inner, outer, free)

        def multiply(v: Array) -> Array:
            self.matrix.products += self.matrix.product_cost
            return product(v) + outer @ v

        step, residual = np.zeros(gradient.size), -gradient
        target = forcing**2 * float(residual @ precondition(residual))
        self._conjugate_gradients(multiply, precondition, step, residual, target, most_steps)
        for _ in range(_MOST_REFINEMENTS if self.kinks else 0):
            # Entries that would cross a kink stop there, and the others are solved for again.
            reached = self._projected(point.x + step, np.where(point.x != 0, point.x, -gradient))
            if not (crossing := free & (reached != point.x + step)).any():
                break
            free, refined = free & ~crossing, reached - point.x
            remainder = -gradient - multiply(refined)
            self._conjugate_gradients(
                multiply, partial(_masked, precondition, free), refined, remainder, target, most_steps
            )
            if not refined @ (gradient - remainder) < 0:
                break
            step, residual = refined, remainder * free
        return step, residual

    def _conjugate_gradients(
        self, multiply: LinearMap, precondition: LinearMap, step: Array, residual: Array, target: float, most_steps: int
    ) -> None:
        """Improve the step and its residual in place, until the residual's squared norm meets the target."""
        direction = precondition(residual)
        size = residual @ direction
        for _ in range(most_steps):
            if size <= target or self.budget.is_spent:
                return
            image = multiply(direction)
            if not (curvature := direction @ image) > 0:
                return
            step += size / curvature * direction
            residual -= size / curvature * image
            preconditioned = precondition(residual)
            size, earlier = residual @ preconditioned, size
            direction = preconditioned + size / earlier * direction

    def _line_search(self, point: Point, gradient: Array, step: Array) -> Point | None:
        """Return a point along the projected step that meets Armijo's condition, and adapt the damping."""
        x, length = point.x, 1.0
        terms = abs(point.penalty.value) + abs(point.loss.value) + abs(point.loss.gradient @ point.scores)
        moved = self.matrix.scores(step) if self.kinks is None else None
        for _ in range(_MOST_BACKTRACKS):
            if moved is None:
                projected = self._projected(x + length * step, np.where(x != 0, x, -gradient))
                trial = self._point(projected, self.matrix.scores(projected))
            else:
                trial = self._point(x + length * step, point.scores + length * moved)
            foreseen, change = float(gradient @ (trial.x - x)), trial.value - point.value
            if math.isfinite(change) and change <= min(foreseen, 0) / 100 + _ROUNDING * terms:
                self.damping = max(
                    self.damping / 10 if length == 1 else self.damping / math.sqrt(length), _LEAST_DAMPING
                )
                return trial if (trial.x != x).any() else None
            # The next length minimizes the parabola through what is known, within safe limits.
            shrink = foreseen / (2 * (foreseen - change)) if foreseen < min(change, 0) else 0
            length *= min(max(shrink, 0.1), 0.5)
        return None

    def _projected(self, x: Array, orthant: Array) -> Array:
        assert self.kinks is not None
        return self.kinks.clip(np.where((self.kinks.l1_weight > 0) & (x * orthant <= 0), 0, x))


def _masked(precondition: LinearMap, free: Mask, residual: Array) -> Array:
    return np.asarray(free * precondition(free * residual))
