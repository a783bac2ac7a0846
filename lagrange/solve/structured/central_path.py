"""Mehrotra's predictor-corrector steps along a saddle problem's central path. A subclass solves the Newton systems."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.scalar_functions import Function

_MOST_STEPS = 150
_MOST_STALLED_STEPS = 15
"""After this many steps without a smaller error, the problem is taken to have no solution."""
_LEAST_OBJECTIVE, _LEAST_SHARE = (1e-20, 1e-3), 1e-3
"""The gap is relative to at least this share of the objective's terms, within this range, so that 0 can be reached."""
_LEAST_SHRINKAGE = 1e-3
"""This floor keeps the longest step finite when no slack or multiplier falls."""
_FRACTION_TO_BOUNDARY = 0.99
_CORRECTORS = 2
_MOST_GROWTH = 2.0
"""An exponent rises by at most this in a step, since Newton's method would undo an overshoot by only 1 a step."""


class SplitVariables:
    """This form of x or u splits each entry whose l1 term has a kink inside its bounds into two nonnegative parts."""

    def __init__(self, cost: SeparableCost) -> None:
        inside = (cost.l1_weight > 0) & (cost.lower < 0) & (cost.upper > 0)
        self.count, self.split = cost.size, np.flatnonzero(inside)
        linear = cost.linear + np.where(cost.upper <= 0, -cost.l1_weight, cost.l1_weight)
        positive = replace(cost, lower=np.where(inside, 0, cost.lower), linear=linear, l1_weight=np.zeros(cost.size))
        negative = replace(positive, upper=-cost.lower, linear=cost.l1_weight - cost.linear).take(self.split)
        self.cost = SeparableCost.concatenate([positive, negative])

    def combine(self, parts: Array, sign: float = -1) -> Array:
        """Return the positive parts plus `sign` times the negative ones."""
        if not self.split.size:
            return parts
        combined = parts[: self.count].copy()
        combined[self.split] += sign * parts[self.count :]
        return combined

    def expand(self, linear_term: Array) -> Array:
        """Map a linear term on the entries to one on their parts, which is the adjoint of `combine`."""
        return np.concatenate([linear_term, -linear_term[self.split]]) if self.split.size else linear_term


class CentralPath:
    """The iterate on the central path. Arrays of two rows are for lower and upper bounds; `signs` is 0 without one."""

    def __init__(self, saddle: SaddleProblem) -> None:
        self.saddle, self.x_parts, self.u_parts = saddle, SplitVariables(saddle.x_cost), SplitVariables(saddle.u_cost)
        self.cost = SeparableCost.concatenate([self.x_parts.cost, self.u_parts.cost])
        self.count = self.x_parts.cost.size
        self.ends = np.stack([self.cost.lower, self.cost.upper])
        self.fixed = np.flatnonzero(self.cost.lower == self.cost.upper)
        self.has_bound = (np.isfinite(self.ends) & (self.cost.lower < self.cost.upper)).astype(float)
        self.signs = self.has_bound * [[1], [-1]]
        self.bound_count = max(1.0, self.has_bound.sum())
        self.shrinking = np.zeros(self.ends.shape, bool)
        self._absorb_barriers()
        self._start()

    def gaps(self, options: SolveOptions) -> Iterator[float]:
        """Step along the path, and yield the relative gap at each point."""
        least, stalled_steps = np.inf, 0
        for _ in range(_MOST_STEPS):
            error, size = self.measure()
            least, stalled_steps = (error, 0) if error < least else (least, stalled_steps + 1)
            if options.out_of_time or stalled_steps > _MOST_STALLED_STEPS or not np.isfinite(error):
                return
            yield error / size
            self.advance()

    def iterate(self, v: Array) -> Iterate:
        return self.x_parts.combine(v[: self.count]), self.u_parts.combine(v[self.count :])

    def snapped(self) -> Iterate:
        """Put each entry on its bound if its slack falls faster than its multiplier (Tapia's scale-free indicator)."""
        active = self.shrinking & (self.has_bound > 0)
        return self.iterate(np.where(active[0], self.ends[0], np.where(active[1], self.ends[1], self.v)))

    def _absorb_barriers(self) -> None:
        """Treat a cost of -weight*log(slack) as a bound whose slack times multiplier tends to that weight, not to 0."""
        cost, self.final_products = self.cost, None
        barriers = np.array([[Function.LOWER_BARRIER], [Function.UPPER_BARRIER]])
        if cost.functions.isdisjoint(barriers.ravel()):
            return
        absorbed = (cost.function == barriers) & (cost.parameter == self.ends) & (self.has_bound > 0)
        self.final_products = absorbed * cost.weight
        self.cost = replace(cost, function=np.where(absorbed.any(0), Function.NONE, cost.function).astype(np.int8))

    def _start(self) -> None:
        """Start in the middle of each box, with multipliers that balance the gradient."""
        cost, (has_lower, has_upper), count = self.cost, self.has_bound > 0, self.count
        boxed, width = has_lower & has_upper, cost.upper - cost.lower
        self.v = np.where(boxed, cost.lower + width / 2, cost.clip(np.zeros(cost.size)))
        self._fit_start()
        self.v += cost.has_function * (has_lower * 1 - has_upper)
        residual = self._residual()
        level = np.empty(cost.size)
        for side in (slice(0, count), slice(count, None)):
            sizes = np.abs(residual[side])[(has_lower | has_upper)[side]]
            level[side] = (sizes.mean() if sizes.size else 0) or 1
        multipliers = np.maximum(self.signs * residual, 0) + level
        product = (
            (multipliers.sum(0) * width)[boxed].mean() / 4 if boxed.any() else np.median(level) * max(1, level.min())
        )
        self.slacks = np.where(self.has_bound > 0, np.where(boxed, width / 2, product / multipliers), 1)
        self.multipliers = np.where(self.has_bound > 0, multipliers, 1)
        self.v = np.where(
            has_lower, cost.lower + self.slacks[0], np.where(has_upper, cost.upper - self.slacks[1], self.v)
        )

    def _residual(self) -> Array:
        x, u = self.iterate(self.v)
        self.scores, self.form_gradient = self.saddle.design @ x, self.saddle.form_gradient(x)
        linear_terms = (
            self.x_parts.expand(-self.saddle.design.rmatvec(u) - self.form_gradient),
            self.u_parts.expand(self.scores),
        )
        residual = self.cost.gradient(self.v) - np.concatenate(linear_terms)
        residual[self.fixed] = 0
        return residual

    def measure(self) -> tuple[float, float]:
        """Update the residuals, and return an estimate of the duality gap and the size of the objective."""
        self.residual = self._residual()
        self.complementarity, self.signed_multipliers = self.slacks * self.multipliers, self.signs * self.multipliers
        excess = (
            self.complementarity if self.final_products is None else np.abs(self.complementarity - self.final_products)
        )
        self.gap = float(np.vdot(excess, self.has_bound))
        (x, u), values = self.iterate(self.v), self.cost.value(self.v)
        value = values[: self.count].sum() + x @ self.form_gradient / 2 + u @ self.scores - values[self.count :].sum()
        stationarity = self.residual - self.signed_multipliers[0] - self.signed_multipliers[1]
        error = self.gap + np.abs(stationarity) @ np.abs(self.v)
        least = np.clip(_LEAST_SHARE * (np.abs(values).sum() + np.abs(u) @ np.abs(self.scores)), *_LEAST_OBJECTIVE)
        return float(error), max(abs(float(value)), float(least))

    def _fit_start(self) -> None:
        """Improve the starting point's free entries. By default they stay at 0."""

    def _newton_solver(self, diagonal: Array) -> Callable[[Array], Array]:
        """Factor the Newton system, in which the costs and barriers give this diagonal. It is infinite if fixed."""
        raise NotImplementedError

    def advance(self) -> None:
        """Take one step. The changes of slacks and multipliers are relative, as are the targets for their products."""
        rates = self.signs / self.slacks
        barrier_curvature = rates * self.signed_multipliers
        diagonal = self.cost.curvature(self.v) + barrier_curvature[0] + barrier_curvature[1]
        diagonal[self.fixed] = np.inf
        solver = self._newton_solver(diagonal)

        def direction_to(targets: Array | None) -> tuple[Array, Array, Array, float]:
            correction = 0 if targets is None else np.einsum("ij,ij->j", self.signed_multipliers, targets)
            dv = solver(correction - self.residual)
            slacks = rates * dv
            multipliers = -self.has_bound - slacks if targets is None else targets - self.has_bound - slacks
            return dv, slacks, multipliers, 1 / max(-slacks.min(), -multipliers.min(), _LEAST_SHRINKAGE)

        final = None if self.final_products is None else self.final_products / self.complementarity
        dv, slacks, multipliers, longest = direction_to(final)
        self.shrinking = slacks < multipliers
        length, second_order = min(1, longest), slacks * multipliers
        gap_ratio = 1 - length + length**2 * np.vdot(self.complementarity, second_order) / self.gap if self.gap else 0
        centre = np.clip(gap_ratio, 0, 1) ** 3 * self.gap / self.bound_count * self.has_bound / self.complementarity
        if final is not None:
            # A short predictor says little of how the products bend, and its correction would throw the step off.
            centre, second_order = centre + final, length**2 * second_order
        targets = centre - second_order
        dv, slacks, multipliers, longest = direction_to(targets)
        # Gondzio's centrality correctors adjust the few complementarity products that would block a longer step.
        for _ in range(_CORRECTORS):
            if longest > 0.9:
                break
            length = min(1, 1.5 * longest + 0.2)
            trial_products = (1 + length * slacks) * (1 + length * multipliers) * self.has_bound
            corrected = targets + np.maximum(
                np.clip(trial_products, 0.1 * centre, 10 * centre) - trial_products, -10 * centre
            )
            tried = direction_to(corrected)
            if tried[3] < 1.05 * longest:
                break
            targets, (dv, slacks, multipliers, longest) = corrected, tried
        length = min(1, _FRACTION_TO_BOUNDARY * longest)
        if Function.EXPONENTIAL in self.cost.functions:
            exponents = (self.cost.function == Function.EXPONENTIAL) * self.cost.parameter * dv
            length = min(length, _MOST_GROWTH / max(exponents.max(), _MOST_GROWTH))
        self.v = self.v + length * dv
        self.slacks *= 1 + length * slacks
        self.multipliers *= 1 + length * multipliers
