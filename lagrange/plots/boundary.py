"""A fit over its samples: a classifier's boundary and margins, or a regression's curve."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from lagrange.data.coerce import label_of
from lagrange.errors import LagrangeError
from lagrange.evaluation.operands import Array
from lagrange.learn.fit import INLIER, OUTLIER, Fit
from lagrange.learn.kernels import dense
from lagrange.learn.model_roles import Roles
from lagrange.learn.summary import margin_level, support
from lagrange.learn.training import Dataset, Trained
from lagrange.option_names import option
from lagrange.plots.canvas import BLUE, GREY, ORANGE, PALETTE, Picture, legend, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STEPS = 160
_INK = "#1f2933"


def require_plane(data: Dataset, roles: Roles) -> None:
    if (roles.classifies or roles.target is None) and len(data.columns) != 2:
        cause = f"a decision boundary is drawn over two columns, and this fit has {len(data.columns)}"
        raise LagrangeError(cause, f"choose two, as with  {option('features', 'A,B', python='X[:, :2]')}")


def fit_picture(trained: Trained, data: Dataset) -> Picture:
    """A regression on several columns is drawn as its predictions against the target."""
    require_plane(data, trained.fit.rule.roles)
    if trained.fit.classes or trained.fit.finds_outliers:
        return Picture("The decision boundary", lambda axes: _boundary(axes, trained, data))
    return Picture("The regression", lambda axes: _regression(axes, trained, data))


def _span(values: Array) -> Array:
    """A formula such as log(x) has no value past 0, so the margin of the picture never crosses it."""
    low, high = values.min(), values.max()
    room = 0.06 * (high - low) or 1.0
    return np.linspace(max(low - room, low / 2) if low >= 0 else low - room, high + room, _STEPS)


def _supporting(axes: Axes, trained: Trained, x: Array, y: Array) -> list[tuple[Any, str]]:
    masks = ((record.rows, support(record)) for record in trained.records)
    rows = np.unique([row for part_rows, mask in masks if mask is not None for row in part_rows[mask]]).astype(int)
    if not 0 < len(rows) < len(x):
        return []
    return [(axes.scatter(x[rows], y[rows], s=75, facecolors="none", edgecolors=_INK, lw=0.7), "support vector")]


def _leads(fit: Fit, scores: Array) -> Array:
    """Return a score for each class that is positive where it is predicted.

    Votes jump, so its size is that of the worst pair's score.
    """
    if fit.finds_outliers:
        return np.column_stack([scores, -scores])
    worst = np.full((len(scores), len(fit.classes)), np.inf)
    for pair, score in zip(combinations(range(len(fit.classes)), 2), fit.pair_scores(scores).T, strict=True):
        worst[:, pair] = np.minimum(worst[:, pair], np.column_stack([-score, score]))
    predicted = fit.winners(scores)[:, None] == np.arange(len(fit.classes))
    return np.asarray(np.where(predicted, 1, -1) * np.abs(worst))


def _boundary(axes: Axes, trained: Trained, data: Dataset) -> None:
    fit, (x, y) = trained.fit, dense(data.table).T
    across, up = np.meshgrid(_span(x), _span(y))
    scores = fit.scores(np.column_stack([across.ravel(), up.ravel()]))
    leads = _leads(fit, scores)
    target = fit.predictions(fit.scores(data.table)) if fit.finds_outliers else data.target
    labels, entries = np.array(list(map(label_of, target.tolist()))), list[tuple[Any, str]]()
    for number, name in enumerate(fit.classes or (INLIER, OUTLIER)):
        colour = PALETTE[number % len(PALETTE)]
        lead = leads[:, number].reshape(across.shape)
        if lead.max() > 0:
            axes.contourf(across, up, lead, [0, lead.max()], colors=[colour], alpha=0.1)
        if lead.min() < 0 < lead.max():
            axes.contour(across, up, lead, [0], colors=_INK, linewidths=1.1)
        members = labels == name
        entries.append(
            (axes.scatter(x[members], y[members], s=18, color=colour, marker="os^Dv"[number % 5]), shortened(name))
        )
    first = trained.records[0]
    if level := margin_level(fit, first, fit.scores(data.table)[first.rows, 0]):
        entries += _supporting(axes, trained, x, y)
        if len(fit.parts) == 1 and (levels := [side for side in (-level, level) if scores.min() < side < scores.max()]):
            axes.contour(across, up, scores.reshape(across.shape), levels, colors=GREY, linestyles="--", linewidths=0.9)
            entries.append((axes.plot([], [], "--", color=GREY, lw=0.9)[0], "margin"))
    axes.set(xlabel=shortened(data.columns[0]), ylabel=shortened(data.columns[1]))
    legend(axes, entries)


def _regression(axes: Axes, trained: Trained, data: Dataset) -> None:
    fit, target = trained.fit, data.target.reshape(len(data.target), -1)
    if len(data.columns) == 1:
        x, name = dense(data.table), shortened(data.columns[0])
        curves = fit.scores(_span(x)[:, None])
    else:
        x, name = fit.scores(data.table), "prediction"
        curves = _span(x)[:, None]
    x, target = np.broadcast_arrays(x, target)
    entries: list[tuple[Any, str]] = [(axes.scatter(x, target, s=14, color=BLUE), "sample")]
    if curves.shape[1] == 1:
        entries.append((axes.plot(_span(x), curves, color=ORANGE)[0], "prediction"))
    else:
        entries += zip(axes.plot(_span(x), curves), map(shortened, fit.targets), strict=True)
    axes.set(xlabel=name, ylabel="target")
    legend(axes, entries + ([] if fit.targets else _supporting(axes, trained, x[:, 0], target[:, 0])))
