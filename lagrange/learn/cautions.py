"""Warnings that an optimal fit may not be the one that its author meant."""

from __future__ import annotations

from typing import Any

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.learn.fit import Fit
from lagrange.learn.training import Dataset, Trained

_CLEARLY_MORE = 1 + 1e-6
"""A fit that is the best constant may miss its error by the solver's tolerance."""
_MUCH_FEWER = 0.8
_SOLVER_ERROR = 1e-8
_SCREENED_ROWS = 500
_LOPSIDED = 1e5


def constant_error(fit: Fit, target: Any, weights: Array | None = None) -> float:
    """Return the error of the best constant: the commonest class, or the mean of each column."""
    if fit.classes:
        totals = np.bincount(np.unique(target, return_inverse=True)[1], weights)
        return float(1 - totals.max() / totals.sum())
    return float(np.average(np.square(target - np.average(target, 0, weights)), 0, weights).mean())


def training_cautions(trained: Trained, data: Dataset) -> list[str]:
    """Return a fit's warnings. Scoring a large table through a kernel is slow, so a sample may clear it first."""
    fit, count = trained.fit, data.table.shape[0]
    if fit.kernel.implicit and count > 2 * _SCREENED_ROWS:
        chances = None if trained.weights is None else trained.weights / trained.weights.sum()
        rows = np.random.default_rng(0).choice(count, _SCREENED_ROWS, p=chances)
        scores, target = fit.scores(data.table[rows]), None if data.target is None else data.target[rows]
        is_good = target is None or fit.error(scores, target) < _MUCH_FEWER * constant_error(fit, target)
        if is_good and not cautions(fit, scores, target, None):
            return _of_weights(trained.weights)
    return cautions(fit, fit.scores(data.table), data.target, trained.weights)


def cautions(fit: Fit, scores: Array, target: Any, weights: Array | None) -> list[str]:
    """Return the warnings on a fit, given its scores on the training samples."""
    return _of_scores(fit, scores, target, weights) + _of_weights(weights)


def _of_weights(weights: Array | None) -> list[str]:
    if weights is None or (ratio := weights.max() / np.median(weights[weights > 0])) < _LOPSIDED:
        return []
    return [
        f"A row weighs {ratio:.0e} times as much as most. The gap is relative "
        "to the whole objective, so it says little of how the others are fitted. Use milder weights, or a smaller tol."
    ]


def _of_scores(fit: Fit, scores: Array, target: Any, weights: Array | None) -> list[str]:
    if not fit.classes and not fit.finds_outliers:
        return _of_regression(fit, scores, target, weights)
    error, middle = fit.error(scores, target, weights), sum(fit.rule.roles.codes) / 2
    if fit.by_pairs and middle and fit.error(scores - middle, target, weights) < _MUCH_FEWER * error:
        assert fit.rule.roles.target is not None
        y = fit.rule.roles.target.name
        return [f"The sign of the prediction picks the class. If it estimates {y} itself, subtract {middle:g} from it."]
    if fit.finds_outliers:
        is_useless = error == 1 or np.ptp(scores) <= _SOLVER_ERROR
        return ["The fit tells no row from another. Try the rbf kernel."] if is_useless else []
    labels = set(fit.predictions(scores))
    if len(labels) == 1:
        mend = "Try a weaker penalty, balanced class weights, or other features."
        return [f"The fit puts every row in one class, {labels.pop()}. {mend}"]
    if error > _CLEARLY_MORE * constant_error(fit, target, weights):
        return ["The fit is worse than a constant: always predicting the commonest class makes fewer mistakes."]
    return []


def _of_regression(fit: Fit, scores: Array, target: Array, weights: Array | None) -> list[str]:
    if fit.targets and target.ndim == 1:  # Several estimates of one target cannot all aim at its mean.
        return []
    constant, roles = constant_error(fit, target, weights), fit.rule.roles
    if constant and np.ptp(scores, axis=0).max() <= _SOLVER_ERROR * np.sqrt(constant):
        return ["The fit predicts the same for every row. Try a weaker penalty."]
    if any(roles.sample_axes(param) for param in roles.params.values() if param not in (roles.matrix, roles.target)):
        return []  # With an exposure, say, the prediction is a rate.
    if not constant or fit.error(scores, target, weights) <= _CLEARLY_MORE * constant:
        return []
    lines = fit.lines(fit.parts[0])
    if lines is not None and not lines[1].any():
        return ["The model has no intercept, and predicts worse than the target's mean does; add a free variable b."]
    return [
        "The fit is worse than a constant: the target's mean has a smaller squared error. "
        "Unless the loss aims at something else, such as a quantile, try a weaker penalty or other features."
    ]
