"""Moving the offsets of uncentred features and targets into the intercept, where they cost no digits."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.structured.saddle import BlockMatrix, Iterate, SaddleProblem
from lagrange.solve.structured.uniform import expanded

_SAMPLES = 16
_FAR = 20
"""Data is centred if its mean is this many standard deviations from 0."""
_LARGEST_IMBALANCE = 1e-6
"""The intercept's equation is mended only if it fails by under this share of its terms."""


@dataclass(frozen=True, eq=False)
class Centring:
    """The change of variables intercept = new intercept + target - means'*x, on either side of the problem."""

    side: SaddleProblem
    """The centred problem, with the intercept in x."""
    is_swapped: bool
    intercept: int
    column: Array
    means: Array
    target: float

    @staticmethod
    def of(saddle: SaddleProblem) -> Centring | None:
        """Return the centring, if the problem has an intercept and data that is far from 0."""
        if saddle.form or saddle.nearly_dependent:
            return None
        return _centring(saddle, False) or _centring(saddle.swapped, True)

    @property
    def saddle(self) -> SaddleProblem:
        return self.side.swapped if self.is_swapped else self.side

    def restored(self, iterate: Iterate) -> Iterate:
        x, u = iterate[::-1] if self.is_swapped else iterate
        x, u = x.copy(), self._balanced(u)
        x[self.intercept] += self.target - self.means @ x
        return (u, x) if self.is_swapped else (x, u)

    def _balanced(self, u: Array) -> Array:
        """Meet the intercept's equation to rounding, since the offsets multiply its error."""
        cost, column = self.side.u_cost, self.column
        imbalance = column @ u + expanded(self.side.x_cost.linear, self.means.size)[self.intercept]
        # Each entry moves in proportion to its distance from 0 and its bounds, which keeps it on its piece.
        room = np.minimum(np.abs(u), np.minimum(u - cost.lower, cost.upper - u))
        share = imbalance / (room @ np.abs(column))
        return u - share * room * np.sign(column) if abs(share) < _LARGEST_IMBALANCE else u


def _centring(side: SaddleProblem, is_swapped: bool) -> Centring | None:
    design, (height, width) = side.design, side.design.shape
    if height < _SAMPLES or (intercept := _intercept(side)) is None:
        return None
    column = design.submatrix(np.arange(height), np.array([intercept]))[:, 0]
    if (rows := np.flatnonzero(column)).size < _SAMPLES:
        return None
    rows = np.sort(np.random.default_rng(0).choice(rows, _SAMPLES, replace=False))
    target, means = float(_offsets(expanded(side.u_cost.linear, height)[rows] / column[rows])), np.zeros(width)
    stored = sum(scaled.stored_entries for *_, scaled in design.blocks if isinstance(scaled.matrix, np.ndarray))
    if 2 * stored > height * width:
        means = _offsets(design.submatrix(rows, np.arange(width), 1 / column[rows]))
        means[intercept] = 0
    if means.any():
        matrix = design.submatrix(np.arange(height), np.arange(width))
        for far in np.flatnonzero(means):
            matrix[:, far] -= means[far] * column
        design = BlockMatrix.of(matrix)
    elif not target:
        return None
    x_cost = side.x_cost.plus(-means * expanded(side.x_cost.linear, width)[intercept])
    centred = replace(side, x_cost=x_cost, u_cost=side.u_cost.plus(-target * column), design=design)
    return Centring(centred, is_swapped, intercept, column, means, target)


def _intercept(side: SaddleProblem) -> int | None:
    """Return the position in x of a scalar variable that has no penalty and no bounds."""
    is_free, in_blocks = expanded(side.x_cost.free_linear, side.x_cost.size), [span for span, _ in side.x_blocks]
    scalars = (span for _, span, _ in side.design.blocks if span.stop == span.start + 1 and span not in in_blocks)
    return next((span.start for span in scalars if is_free[span.start]), None)


def _offsets(sample: Array) -> Array:
    """Return the mean of each column that is far from 0 and is not constant, and 0 for the others."""
    means, deviations = sample.mean(0), sample.std(0)
    is_varied = deviations > _SAMPLES * np.finfo(float).eps * np.abs(means)
    return np.where(is_varied & (np.abs(means) > _FAR * deviations), means, 0)
