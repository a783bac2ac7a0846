"""Regularized transport: Sinkhorn's exact block coordinate ascent on the dual, and Newton steps where that is slow."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import wrightomega

from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.matrix_free.budget import Budget
from lagrange.solve.structured.matrix_free.marginals import Marginal, MarginalDesign, contracted
from lagrange.solve.structured.matrix_free.newton import NewtonCG
from lagrange.solve.structured.matrix_free.smooth_functions import conjugate, smooth_part
from lagrange.solve.structured.matrix_free.smooth_side import (
    GAP_SHARES,
    converged_points,
    gap_error,
    has_kinks,
    is_smooth_in_x,
)
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.scalar_functions import Function
from lagrange.solve.structured.warm_start import WarmStarts

_EASY_SPREAD = 100
"""Costs that spread over at most this many times the regularization need no continuation from a larger one."""
_CONTINUATION_FACTOR = 4
_ROUGH_ERROR = 1e-3
"""A stage of the continuation ends at this relative error."""
_MOST_SWEEPS = 300
"""Newton's method takes about as long as this many sweeps, and takes over if their rate calls for more."""
_RATE_SWEEPS = 10
_MOST_RELAXATION, _LONGEST_RELAXED_MOVE = 1.9, 0.2
"""A change of a scaling's logarithm that is this short still improves the dual when it is stretched by this factor."""
_LARGEST_LOG_SCALING = 60
"""A scaling beyond this is absorbed into the kernel."""
_LEAST_LOG_KERNEL = -400
"""Entries this far under the largest are raised, since arithmetic on subnormal numbers is slow."""
_EMPTY_SHARE = 1e-20
"""A marginal of 0 has no finite multiplier, so this share of the largest stands for it."""
_SAMPLES = 10_000


def is_transport(saddle: SaddleProblem) -> bool:
    """Return whether u is an array with a strictly convex cost, which meets x only through its marginals."""
    return MarginalDesign.of(saddle.design) is not None and is_smooth_in_x(saddle)


def is_scalable(saddle: SaddleProblem) -> bool:
    """Return whether the best u is a kernel scaled along each axis, and each scaling has a closed form."""
    plan, multipliers = saddle.u_cost.compacted, saddle.x_cost
    if plan.functions != {Function.ENTROPY} or plan.lower.any():
        return False
    entropic = (plan.upper == np.inf) & (plan.weight == plan.weight.max())
    return bool(
        (entropic | (plan.upper == 0)).all() and not (multipliers.has_function & (multipliers.linear != 0)).any()
    )


def transport_points(saddle: SaddleProblem, options: SolveOptions, warm_starts: WarmStarts | None) -> Iterator[Iterate]:
    design, plan = MarginalDesign.of(saddle.design), saddle.u_cost.compacted
    assert design is not None
    cost = design.balanced(saddle.x_cost, options.tol)
    design.check_totals(cost, options.tol)
    key = warm_starts.key(f"transport {design.shape} {cost.size}", plan.linear) if warm_starts else b""
    recalled = warm_starts.recall(key) if warm_starts else None
    x, scalable = cost.clip(recalled[0] if recalled else np.zeros(cost.size)), is_scalable(saddle)
    newton = NewtonCG(design, smooth_part(cost), conjugate(plan), Budget(saddle, design, options))
    newton.kinks = cost if has_kinks(cost) else None
    for factor in () if recalled else _continuation(saddle, design):
        eased = replace(plan, weight=factor * plan.weight, quadratic=factor * plan.quadratic)
        if scalable:
            x = _Sinkhorn(design, cost, eased, x).run(_ROUGH_ERROR, options)[0]
        else:
            rough = replace(newton, loss=conjugate(eased))
            x = rough.minimize(x, partial(gap_error, cost, _ROUGH_ERROR)).point.x
    if scalable:
        sinkhorn = _Sinkhorn(design, cost, plan, x)
        x, converged = sinkhorn.run(GAP_SHARES[0] * options.tol, options)
        if converged:
            if warm_starts:
                warm_starts.keep(key, x)
            yield x, sinkhorn.into_plan()
        del sinkhorn
    for point in converged_points(newton, cost, x, options):
        if warm_starts:
            warm_starts.keep(key, point.x)
        yield point.x, point.loss.gradient


def _continuation(saddle: SaddleProblem, design: MarginalDesign) -> list[float]:
    """Return the decreasing factors, all above 1, by which the regularization is first made larger."""
    plan = saddle.u_cost.take(np.random.default_rng(0).integers(saddle.u_cost.size, size=_SAMPLES))
    mass = max(np.abs(saddle.x_cost.linear[item.columns] / item.coefficients).sum() for item in design.marginals)
    # A quadratic acts like an entropy whose weight is its slope at a typical entry of a sparse plan.
    weight = (plan.weight + plan.quadratic * mass / max(design.shape) / _EASY_SPREAD).max()
    hardness = np.ptp(np.quantile(plan.linear, [0, 0.9])) / weight / _EASY_SPREAD
    stages = math.ceil(math.log(hardness, _CONTINUATION_FACTOR)) if 1 < hardness < math.inf else 0
    return [float(_CONTINUATION_FACTOR) ** stage for stage in range(stages, 0, -1)]


class _Sinkhorn:
    """The plan is exp(log_scale) times the kernel, scaled along each axis by how far x has moved from the anchor."""

    def __init__(self, design: MarginalDesign, cost: SeparableCost, plan: SeparableCost, x: Array) -> None:
        self.design, self.x, self.weight = design, x.copy(), float(plan.weight.max())
        self.costs = [cost.take(marginal.columns) for marginal in design.marginals]
        self.linear, self.absent = plan.linear, np.flatnonzero(plan.upper == 0)
        self.relaxation = 1.0
        self._absorb()

    def _absorb(self) -> None:
        exponents = self.design.scores(self.x)
        exponents -= self.linear
        exponents[self.absent] = -np.inf
        highest = exponents.max()
        exponents -= highest
        exponents /= self.weight
        self.kernel = np.exp(np.maximum(exponents, _LEAST_LOG_KERNEL, out=exponents), out=exponents)
        self.kernel[self.absent] = 0
        self.anchor, self.log_scale = self.x.copy(), highest / self.weight - 1

    def _scalings(self) -> list[Array]:
        logs = [potential / self.weight for potential in self.design.potentials(self.x - self.anchor)]
        if max(np.abs(log).max() for log in logs) > _LARGEST_LOG_SCALING:
            self._absorb()
            return [np.ones(log.size) for log in logs]
        return [np.exp(log) for log in logs]

    def into_plan(self) -> Array:
        """Return the plan, which takes the kernel's memory. No sweep may follow."""
        first, *others = np.meshgrid(*self._scalings(), indexing="ij", sparse=True)
        plan = self.kernel.reshape(self.design.shape)
        for scaling in (first * np.exp(self.log_scale), *others):
            plan *= scaling
        return self.kernel

    def run(self, tol: float, options: SolveOptions) -> tuple[Array, bool]:
        """Sweep until the marginals change by under `tol` of the mass, or too slowly. Return x, and which it was."""
        errors: list[float] = []
        while len(errors) < _MOST_SWEEPS and not options.out_of_time:
            self._translate()
            errors.append(sum(map(self._update, self.design.marginals, self.costs)))
            if errors[-1] <= tol:
                return self.x, True
            if len(errors) % _RATE_SWEEPS == 0:
                rate = min(1, errors[-1] / errors[-1 - _RATE_SWEEPS // 2]) ** (2 / _RATE_SWEEPS)
                if len(errors) > 3 * _RATE_SWEEPS and not errors[-1] * rate**_MOST_SWEEPS <= tol:
                    break
                self.relaxation = _best_relaxation(self.relaxation, rate)
        return self.x, False

    def _translate(self) -> None:
        """Move a constant between relaxed marginals by a Newton step. The plan stays, so sweeps would do it slowly."""
        smooth = [pair for pair in zip(self.design.marginals, self.costs, strict=True) if not has_kinks(pair[1])]
        for (one, first), (other, second) in itertools.pairwise(smooth):
            parts = (one.columns, first, 1 / one.coefficients), (other.columns, second, -1 / other.coefficients)
            if not (curvature := sum(cost.curvature(self.x[span]) @ along**2 for span, cost, along in parts)):
                continue
            length = -sum(cost.gradient(self.x[span]) @ along for span, cost, along in parts) / curvature
            changes = (
                cost.value(self.x[span] + length * along) - cost.value(self.x[span]) for span, cost, along in parts
            )
            if sum(change.sum() for change in changes) < 0:
                for span, _, along in parts:
                    self.x[span] += length * along
                    self.anchor[span] += length * along

    def _update(self, marginal: Marginal, cost: SeparableCost) -> float:
        """Give one marginal's multipliers their best values, and return the share of the mass that this moves."""
        scalings, axis = dict(enumerate(self._scalings())), self.design.axis(marginal)
        sums = scalings.pop(axis) * contracted(self.kernel.reshape(self.design.shape), scalings)
        sums = sums if marginal.kept_axes else sums.sum(keepdims=True)
        before, rates = self.x[marginal.columns].copy(), marginal.coefficients / self.weight
        log_sums = np.log(sums) + self.log_scale - rates * before
        best = np.where(sums > 0, _best_multipliers(cost, marginal.coefficients, rates, log_sums), before)
        moves = np.abs(rates * (best - before))
        relaxed = (moves < _LONGEST_RELAXED_MOVE) & (cost.l1_weight == 0)
        self.x[marginal.columns] = cost.clip(best + relaxed * (self.relaxation - 1) * (best - before))
        return float(sums @ moves / sums.sum())


def _best_relaxation(relaxation: float, rate: float) -> float:
    """Return Young's optimal factor of overrelaxation, from the rate of convergence that the present one gave."""
    if not rate > relaxation - 1:
        return relaxation
    plain_rate = min(1, (rate + relaxation - 1) ** 2 / (rate * relaxation**2))
    return min(_MOST_RELAXATION, 2 / (1 + math.sqrt(1 - plain_rate)))


def _best_multipliers(cost: SeparableCost, coefficients: Array, rates: Array, log_sums: Array) -> Array:
    """Return the x at which cost'(x) + coefficient*exp(log_sum + rate*x) is 0, or the bound nearest to it."""

    def root(linear: Array) -> Array:
        targets = -linear / coefficients
        x = (np.log(np.maximum(targets, _EMPTY_SHARE * (np.abs(targets).max() or 1))) - log_sums) / rates
        if cost.quadratic.any():
            gains = coefficients * rates / cost.quadratic
            scaled_sums = wrightomega(np.log(gains) + log_sums - rates * linear / cost.quadratic)
            by_log = (np.log(scaled_sums / gains) - log_sums) / rates
            curved = np.where(scaled_sums > 1, by_log, -linear / cost.quadratic - scaled_sums / rates)
            x = np.where(cost.quadratic > 0, curved, x)
        if cost.functions:
            log_targets = np.log(-cost.weight * cost.parameter / coefficients)
            x = np.where(cost.has_function, (log_targets - log_sums) / (rates - cost.parameter), x)
        return np.asarray(x)

    if not cost.has_l1:
        return cost.clip(root(cost.linear))
    return cost.clip(
        np.maximum(root(cost.linear + cost.l1_weight), 0) + np.minimum(root(cost.linear - cost.l1_weight), 0)
    )
