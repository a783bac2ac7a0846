"""Sequential minimal optimization (SMO), for a quadratic form with a box and at most one equation.

Pairs are chosen by the second-order rule of Fan, Chen and Lin, within a working set whose rows are computed together.
Active-set Newton steps finish the solve.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.dense.active_set import active_set_solution
from lagrange.solve.structured.operators import QuadraticForm
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.warm_start import WarmStarts

_WORKING_SET_SIZE = 256
_TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-7, 1e-9, 1e-11, 1e-13)
"""These bound the maximal violating pair, relative to the first gradient. Newton steps follow each."""
_MOST_STEPS_PER_ENTRY = 30
"""A problem that takes more is ill-conditioned, and better left to the interior-point method."""
_POLISHING_ROUNDS = 8
_MOST_FREE = 4096
"""A Newton step may have this many free entries, at which its matrix takes 128 MiB."""
_LEAST_CURVATURE = 1e-12
"""A pair's curvature is at least this fraction of the diagonal, since duplicate points have none."""
_RESCALING_ERROR = 1e-12
"""A rescaled warm start that is this near a bound or the equation, relatively, misses it only by rounding."""


def is_kernel_box(saddle: SaddleProblem) -> bool:
    x_cost, u_cost = saddle.x_cost, saddle.u_cost
    if saddle.form is None or saddle.form.scale.size != x_cost.size or x_cost.functions or u_cost.size > 1:
        return False
    return bool(u_cost.free_linear.all() and (not u_cost.size or saddle.design.rmatvec(np.ones(1)).all()))


def smo_points(saddle: SaddleProblem, options: SolveOptions, warm_starts: WarmStarts | None) -> Iterator[Iterate]:
    smo = _Smo(saddle)
    key = WarmStarts.key("smo", smo.units, smo.cost.linear)
    if not smo.start(warm_starts.recall(key) if warm_starts else None):
        return
    for tolerance in _TOLERANCES:
        reached = smo.run(tolerance, options)
        iterate = smo.iterate()
        exact = active_set_solution(saddle, iterate, options, _POLISHING_ROUNDS, _MOST_FREE)
        if warm_starts:
            warm_starts.keep(key, (exact or iterate)[0] * smo.units, np.array(smo.extent))
        if exact:
            yield exact[0], smo.multiplier(exact[0] * smo.units, exact[1])
        if tolerance <= options.tol / 10 or options.out_of_time:
            yield iterate
        if not reached:
            return


class _Smo:
    """The iterate is scaled to make the equation a plain sum, so a step moves an amount between two entries."""

    def __init__(self, saddle: SaddleProblem) -> None:
        assert saddle.form is not None
        self.has_equation = bool(saddle.u_cost.size)
        unscaled = saddle.x_cost
        self.units = units = saddle.design.rmatvec(np.ones(1)) if self.has_equation else np.ones(unscaled.size)
        cost = SeparableCost.concatenate([SeparableCost.zero(unscaled.size)]).restricted_affine(
            1 / units, 0, unscaled.lower, unscaled.upper
        )
        self.cost = cost.plus(
            unscaled.linear / units, unscaled.quadratic / units**2, unscaled.l1_weight / np.abs(units)
        )
        self.form: QuadraticForm = replace(saddle.form, scale=saddle.form.scale / units)
        self.total = float(saddle.u_cost.linear.sum())
        self.steps = _MOST_STEPS_PER_ENTRY * unscaled.size
        ends = np.abs(np.concatenate([cost.lower, cost.upper]))
        self.extent = float(ends[np.isfinite(ends)].max(initial=0))

    def start(self, earlier: tuple[Array, ...] | None) -> bool:
        """Start from an earlier solution, scaled with the box, or from 0. Return whether the equation can be met."""
        cost = self.cost
        v = np.zeros(cost.size) if not earlier else earlier[0] * (self.extent / earlier[1] if earlier[1] else 1)
        for end in (cost.lower, cost.upper):
            v = np.where(np.isclose(v, end, rtol=_RESCALING_ERROR, atol=0), end, v)
        v = cost.clip(v)
        if self.has_equation and abs(shortfall := self.total - v.sum()) > _RESCALING_ERROR * np.abs(v).sum():
            room = np.minimum(cost.upper - v if shortfall > 0 else v - cost.lower, abs(shortfall))
            if room.sum() < abs(shortfall):
                return False
            v = cost.clip(v + np.sign(shortfall) * np.clip(abs(shortfall) - (np.cumsum(room) - room), 0, room))
        self.v, self.gradient = v, cost.gradient(v) + self.form.gradient(v)
        self.scale = float(np.ptp(cost.linear) or np.abs(self.gradient).max())
        return True

    def iterate(self) -> Iterate:
        below, above = (self.gradient + end for end in self.cost.subdifferential(self.v))
        middle = np.nan_to_num([below.max(), above.min()], posinf=below.max(), neginf=above.min()).mean()
        return self.v / self.units, np.full(int(self.has_equation), -middle)

    def multiplier(self, v: Array, found: Array) -> Array:
        """Return the equation's multiplier. With no free entry it has a range, and is put in the middle."""
        below, above = self.cost.subdifferential(v)
        if not self.has_equation or (below == above).any():
            return found
        self.v, self.gradient = v, self.cost.gradient(v) + self.form.gradient(v)
        return self.iterate()[1]

    def run(self, tolerance: float, options: SolveOptions) -> bool:
        """Optimize over successive working sets, and return whether the tolerance was reached."""
        cost, half = self.cost, min(_WORKING_SET_SIZE // 2, self.cost.size - 1)
        last = np.zeros(0, np.intp)
        while self.steps > 0 and not options.out_of_time:
            below, above = (self.gradient + end for end in cost.subdifferential(self.v))
            worst = below.max() - above.min() if self.has_equation else max(below.max(), -above.min())
            if not worst > tolerance * self.scale:
                return True
            ends = np.argpartition(above, half)[:half], np.argpartition(-below, half)[:half]
            rising = ends[0][above[ends[0]] < (below.max() if self.has_equation else 0)]
            falling = ends[1][below[ends[1]] > (above.min() if self.has_equation else 0)]
            # Entries that were just left free stay a round longer, or successive sets would undo each other's work.
            fresh = np.union1d(rising, falling)
            chosen, last = np.union1d(fresh, last[below[last] == above[last]]), fresh
            change = np.zeros(cost.size)
            found = self._solve_subproblem(chosen, max(tolerance * self.scale / 2, worst / 5))
            change[chosen], self.v[chosen] = found - self.v[chosen], found
            if not change.any():
                break
            self.gradient += self.form.gradient(change) + cost.quadratic * change
        return False

    def _solve_subproblem(self, chosen: Positions, tolerance: float) -> Array:
        """Run SMO on the working set. With no equation, an extra entry of no cost is the partner of each step."""
        spare = int(not self.has_equation)
        cost = SeparableCost.concatenate([self.cost.take(chosen), SeparableCost.zero(spare)])
        hessian = np.pad(self.form.block(chosen), (0, spare)) + np.diag(cost.quadratic)
        diagonal = hessian.diagonal()
        curvatures = np.maximum(diagonal[:, None] + diagonal - 2 * hessian, _LEAST_CURVATURE * (diagonal.max() or 1))
        inverse_roots = 1 / np.sqrt(curvatures)
        start = np.pad(self.v[chosen], (0, spare))
        gradient, (below, above) = np.pad(self.gradient[chosen], (0, spare)), cost.subdifferential(start)
        v, lower, upper, l1_weight = (array.tolist() for array in (start, cost.lower, cost.upper, cost.l1_weight))
        for _ in range(4 * chosen.size):
            rising = gradient + above
            i = rising.argmin()
            gains = gradient + below
            gains -= rising[i]
            if gains[gains.argmax()] <= tolerance:
                break
            j = (gains * inverse_roots[i]).argmax()
            top = min(upper[i], 0) if l1_weight[i] and v[i] < 0 else upper[i]
            bottom = max(lower[j], 0) if l1_weight[j] and v[j] > 0 else lower[j]
            step = min(float(gains[j] / curvatures[i, j]), top - v[i], v[j] - bottom)
            v[i] = top if step == top - v[i] else v[i] + step
            v[j] = bottom if step == v[j] - bottom else v[j] - step
            gradient += step * (hessian[i] - hessian[j])
            for k in (i, j):
                below[k] = -np.inf if v[k] <= lower[k] else l1_weight[k] if v[k] > 0 else -l1_weight[k]
                above[k] = np.inf if v[k] >= upper[k] else -l1_weight[k] if v[k] < 0 else l1_weight[k]
            self.steps -= 1
        return np.array(v[: chosen.size])
