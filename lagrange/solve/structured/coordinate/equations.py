"""The method of multipliers, for the entries of u in which the loss is not smooth: a few equations, or all samples."""

from __future__ import annotations

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.dense.newton import loss_curvature
from lagrange.solve.structured.saddle import SaddleProblem
from lagrange.solve.structured.uniform import expanded

_FIRST_SHARE = 0.1
"""The penalties start by adding this share to the Hessian's trace. More would slow coordinate descent."""
_PULL_FACTOR = 10
_SLOWEST_RATE = 0.25
_GROWTH = 3
"""The penalties of a piecewise linear loss grow by this factor in each update."""
_INEXACTNESS = 10
"""Its multipliers are updated only once the error in x is within this multiple of the error in u."""


def is_piecewise_linear(u_cost: SeparableCost) -> bool:
    """Return whether the loss is, in every entry, and with bounded slopes, as the hinge and the quantile loss are."""
    cost = u_cost.compacted
    return bool(np.isfinite(cost.upper - cost.lower).all() and not (cost.quadratic.any() or cost.functions))


class Equations:
    def __init__(self, saddle: SaddleProblem, u: Array, scores: Array) -> None:
        u_cost = saddle.u_cost
        self.rows, self._u_cost = np.flatnonzero(~expanded(u_cost.strictly_convex, u_cost.size)), u_cost
        self._multipliers, self._residuals = u[self.rows], np.full(self.rows.size, np.inf)
        self.is_piecewise_linear = is_piecewise_linear(u_cost)
        self._penalties = self._first_penalties(saddle, scores) if self.rows.size else np.zeros(0)
        self.rate = 0.0
        """The largest factor by which a residual changed in the last update."""
        self.loss = self._augmented()
        """The cost of u, with a proximal term about the multipliers, less its `constant`."""

    @property
    def constant(self) -> float:
        return float((self._multipliers**2 / self._penalties).sum() / 2)

    def residuals(self, u: Array) -> Array:
        return np.asarray((u[self.rows] - self._multipliers) / self._penalties)

    def update(self, scores: Array, error_ratio: float) -> bool:
        """Update the multipliers if the ratio of the errors in x and u allows, and return whether it did."""
        if not self.rows.size or (self.is_piecewise_linear and not error_ratio < _INEXACTNESS):
            return False
        u = self.loss.conjugate_argmax(scores)
        if self.is_piecewise_linear:
            self._penalties *= _GROWTH
        else:
            residuals = self.residuals(u)
            rates = np.nan_to_num(residuals / self._residuals)
            # A residual that falls slowly without changing sign shows too weak a penalty.
            self._penalties[(rates > _SLOWEST_RATE) & (rates <= 1)] /= _SLOWEST_RATE
            self._residuals, self.rate = residuals, float(np.abs(rates).max())
        self._multipliers = u[self.rows]
        self.loss = self._augmented()
        return True

    def _first_penalties(self, saddle: SaddleProblem, scores: Array) -> Array:
        if self.is_piecewise_linear:
            # Each kink is first smoothed over the width of a typical residual.
            cost = self._u_cost.take(self.rows)
            return np.asarray((cost.upper - cost.lower) / (np.abs(scores[self.rows] - cost.linear).mean() or 1))
        design, x_cost = saddle.design, saddle.x_cost
        curvature = loss_curvature(self._u_cost, self._u_cost.conjugate_argmax(scores), scores, 1).copy()
        curvature[self.rows] = 0
        # This is Hutchinson's estimate, from one sample.
        trace = curvature @ (design @ np.random.default_rng(0).choice([-1.0, 1.0], design.shape[1])) ** 2
        rows = np.abs([design.rmatvec(np.eye(1, scores.size, int(row))[0]) for row in self.rows])
        by_curvature = _FIRST_SHARE * (trace or 1) / (rows**2).sum(1) / self.rows.size
        # Where the Hessian is slight, the penalty must still hold x against the pull of its linear cost.
        pulled = x_cost.conjugate_argmax(np.zeros(x_cost.size))
        by_pull = _PULL_FACTOR * np.abs(x_cost.linear * pulled).sum() / (rows @ np.abs(pulled)) ** 2
        penalties = np.fmax(by_curvature, by_pull)
        return np.where(np.isfinite(penalties), penalties, 1)

    def _augmented(self) -> SeparableCost:
        if not self.rows.size:
            return self._u_cost
        quadratic, linear = np.zeros((2, self._u_cost.size))
        quadratic[self.rows], linear[self.rows] = 1 / self._penalties, -self._multipliers / self._penalties
        return self._u_cost.plus(linear, quadratic)
