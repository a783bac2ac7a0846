"""ADMM in Douglas and Rachford's form, with one eigenvalue or singular value decomposition in each iteration."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.block_costs import NegativeLogDet
from lagrange.solve.structured.saddle import Iterate
from lagrange.solve.structured.spectral.anderson import Anderson
from lagrange.solve.structured.spectral.splitting import Splitting
from lagrange.solve.structured.warm_start import WarmStarts
from lagrange.solve.tolerances import CONVERGED_SHARE

_PATIENCE = 200
"""The residual must halve within this many iterations, or within as many as came before."""
_FINEST = 1e-13
"""A smaller relative residual is rounding."""
_TIGHTENING = 30
"""If a point fails the check, the next has a residual this many times smaller."""
_IMBALANCE = 2
"""The metric is replaced when some weight is off by this factor."""
_FIRST_BALANCINGS = 10
"""The metric is examined in each of this many iterations, and then at growing intervals."""


def admm_points(splitting: Splitting, options: SolveOptions, warm_starts: WarmStarts | None) -> Iterator[Iterate]:
    if optimum := splitting.interior_optimum():
        yield optimum
    size = splitting.saddle.x_cost.size
    key = WarmStarts.key(f"ADMM {type(splitting.spectral_cost).__name__} {size}", splitting.saddle.x_cost.linear)
    point, metric = (warm_starts and warm_starts.recall(key)) or (np.zeros(size), splitting.first_metric())
    # A log determinant is smooth, so its gap is of the order of the squared residual.
    is_smooth = isinstance(splitting.spectral_cost, NegativeLogDet) and splitting.loss is None
    target = options.tol * (1 if is_smooth else CONVERGED_SHARE)
    anderson, root, balancing, least, improved = Anderson(size), np.sqrt(metric), 1, np.inf, 0
    for iteration in itertools.count(1):
        x, loss = splitting.entrywise_prox(point, metric)
        reflected = 2 * x - point
        spectral_x = splitting.spectral_prox(reflected, metric)
        slope, residual = metric * (point - x), root * (spectral_x - x)
        sizes = map(np.linalg.norm, (root * (x - splitting.shift), slope / root, residual))
        error = float(np.linalg.norm(residual) / (sum(sizes) or 1))
        if error < least / 2:
            least, improved = error, iteration
        stalled = target < _FINEST or not np.isfinite(error) or iteration - improved > max(_PATIENCE, improved)
        if error <= target or stalled or options.out_of_time:
            if warm_starts and error <= target:
                warm_starts.keep(key, point, metric)
            yield splitting.iterate(x, slope, loss, spectral_x)
            target /= _TIGHTENING
            if stalled or options.out_of_time:
                return
        if iteration == balancing:
            balancing += 1 if iteration < _FIRST_BALANCINGS else iteration // 2
            spectral_slope = metric * (reflected - spectral_x)
            balanced = splitting.balanced_metric(spectral_x, spectral_slope, metric)
            if np.abs(np.log(balanced / metric)).max() > np.log(_IMBALANCE):
                point, metric = spectral_x - spectral_slope / balanced, balanced
                anderson, root = Anderson(size), np.sqrt(metric)
                least = least if iteration > _FIRST_BALANCINGS else np.inf
                continue
        point = anderson.next(root * point, residual) / root
