"""A search for the multiplier of one norm, which makes that norm a separable cost.

An l1 ball becomes an l1 penalty. A Euclidean ball or norm becomes a quadratic, as in the scaled lasso.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.structured.block_costs import GroupBall, GroupNorm
from lagrange.solve.structured.coordinate.descent import Descent
from lagrange.solve.structured.coordinate.penalty import Penalty
from lagrange.solve.structured.saddle import Iterate, SaddleProblem

_MOST_TRIALS = 60
_LONGEST_STEP = 1.0
"""The multiplier's logarithm changes by at most this, since a small multiplier makes a costly problem."""
_ACCURACY = 1e-2
"""Each trial is solved to a gap of this share of its norm's mismatch."""


@dataclass(frozen=True, eq=False)
class SingleNorm:
    """A ball about some entries of x, or a Euclidean ball or norm of some entries of u."""

    rest: SaddleProblem
    """The problem without the norm."""
    on_x: bool
    members: Array
    """This is 1 in the entries of the norm, and 0 elsewhere."""
    order: float
    is_ball: bool
    size: float
    """The ball's radius, or the norm's weight."""

    @staticmethod
    def find(saddle: SaddleProblem) -> SingleNorm | None:
        on_x = not saddle.u_blocks
        blocks, cost = (saddle.x_blocks, saddle.x_cost) if on_x else (saddle.u_blocks, saddle.u_cost)
        if len(blocks) != 1 or cost.functions:
            return None
        ((span, block),) = blocks
        if not isinstance(block, GroupBall if on_x else GroupBall | GroupNorm):
            return None
        size = float((block.radii if isinstance(block, GroupBall) else block.weights).max())
        if block.groups.count != 1 or block.groups.order not in ((1, 2) if on_x else (2,)) or not 0 < size < np.inf:
            return None
        members = np.zeros(cost.size)
        members[span] = block.groups.labels == 0
        rest = replace(saddle, x_blocks=()) if on_x else replace(saddle, u_blocks=())
        return SingleNorm(rest, on_x, members, block.groups.order, isinstance(block, GroupBall), size)

    def relaxed(self, multiplier: float) -> SaddleProblem:
        rest, term = self.rest, multiplier * self.members
        if not self.on_x:
            return replace(rest, u_cost=rest.u_cost.plus(quadratic=term))
        return replace(rest, x_cost=rest.x_cost.plus(l1_weight=term) if self.order == 1 else rest.x_cost.plus(0, term))

    def mismatch(self, iterate: Iterate, multiplier: float) -> float:
        """Return the logarithm of a ratio that falls as the multiplier rises, and is 1 at the solution."""
        norm = np.linalg.norm(self.members * iterate[not self.on_x], self.order)
        return float(np.log(norm / self.size if self.is_ball else self.size / (multiplier * norm)))

    def first_multiplier(self) -> float:
        """Return a multiplier at which x is near 0."""
        design, x_cost, u_cost = self.rest.design, self.rest.x_cost, self.rest.u_cost
        if self.on_x:
            slope = self.members * (design.rmatvec(u_cost.conjugate_argmax(np.zeros(u_cost.size))) + x_cost.linear)
            return float(np.abs(slope).max() / 2 if self.order == 1 else np.linalg.norm(slope) / self.size)
        residual = -self.members * u_cost.linear
        if self.is_ball:
            return float(np.linalg.norm(residual) / self.size)
        return 1 / Penalty.of(x_cost, self.rest.x_blocks).dual_rescaling(design.rmatvec(residual)) / 2

    def within_ball(self, iterate: Iterate, mismatch: float) -> Iterate:
        (x, u), factor = iterate, np.exp(-max(mismatch, 0) * self.is_ball)
        return (self.rest.x_cost.clip(x * factor**self.members), u) if self.on_x else (x, u * factor)


def searched_points(norm: SingleNorm, descent: Descent, target: float) -> Iterator[Iterate]:
    """Find the multiplier by the secant method on its logarithm, within the bracket of earlier trials."""
    position, trials = np.log(norm.first_multiplier() or 1), list[tuple[float, float]]()
    for _ in range(_MOST_TRIALS):
        multiplier = float(np.exp(position))
        relaxed, mismatch, error, gap = norm.relaxed(multiplier), np.nan, np.nan, np.inf
        for gap in descent.gaps(relaxed, _ACCURACY * target):
            mismatch = norm.mismatch((descent.x, descent.u), multiplier)
            error = min(1, abs(mismatch))
            if norm.is_ball:
                # A mismatch costs in proportion to the ball's share of the objective, which is 0 if it is not reached.
                error *= min(1, np.divide(multiplier * norm.size**norm.order, descent.scale))
            if gap <= _ACCURACY * max(error, target):
                break
        if error <= target or descent.options.out_of_time:
            yield norm.within_ball(descent.iterate(rescalings=0 if norm.on_x else 1), mismatch)
            target = error / 100
        if not (gap < error and target > 0) or descent.options.out_of_time:
            return
        trials.append((position, mismatch))
        position = _next_position(trials)


def _next_position(trials: list[tuple[float, float]]) -> float:
    position, mismatch = trials[-1]
    step = mismatch
    if len(trials) > 1:
        slope = np.divide(mismatch - trials[-2][1], position - trials[-2][0])
        step = -mismatch / slope if -np.inf < slope < 0 else np.sign(mismatch) * _LONGEST_STEP
    # Where the norm has all but stopped growing, a smaller multiplier costs no more.
    longest = _LONGEST_STEP * (4 if -np.inf < step < -10 else 1)
    proposed = position + float(np.clip(step, -longest, longest))
    # The latest trial on the other side bounds the step.
    other = next((at for at, found in reversed(trials) if found * mismatch < 0), np.copysign(np.inf, mismatch))
    return proposed if abs(proposed - position) < abs(other - position) else (position + other) / 2
