"""The summary of a fit on its training samples: its error, its gap, its margin and its support vectors."""

from __future__ import annotations

from typing import Any

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.learn.cautions import cautions, constant_error
from lagrange.learn.fit import Fit, FitPart
from lagrange.learn.kernels import dense
from lagrange.learn.training import Dataset, PartRecord, Trained

SCHEMA = 1

_SUPPORTING = 1e-6
"""A sample supports the fit if its weight is at least this share of the largest."""
_ON_MARGIN = 1e-4
"""A sample is on the margin within this share of it; an interior point leaves about the root of its gap."""
_CLEARLY_SUPPORTING = 1e-3
"""The margin is read only from samples with this share of the largest weight, which no solver's error explains."""


def support(record: PartRecord) -> Any:
    """Return a mask of the support vectors, or None if the weights are no combination of the samples."""
    weights = record.influence
    return None if weights is None else weights > min(_SUPPORTING * weights.max(), record.noticeable)


def margin_level(fit: Fit, record: PartRecord, scores: Array) -> float | None:
    """Return the score beyond which a rightly classified sample has no weight, as under a hinge loss, or None.

    It is 1 in most models, and in others a scalar of the model, such as the nu-SVM's rho.
    """
    if record.signs is None or (weights := record.influence) is None or not weights.any():
        return None
    margins, unweighted = record.signs * scores, ~support(record)
    low, high = margins[weights > _CLEARLY_SUPPORTING * weights.max()].max(), margins[unweighted].min(initial=np.inf)
    at_bounds = all(np.ptp(weights[record.signs == sign]) <= _SUPPORTING * weights.max() for sign in (-1, 1))
    variables = (value for name, value in record.report.primal.variables.items() if name not in fit.rule.needs)
    for level in (*(float(value) for value in variables if np.ndim(value) == 0), 1.0, *fit.params.values()):
        # A smooth loss also leaves every score short of a level, if the penalty is heavy enough.
        kinked = unweighted.any() or at_bounds or abs(low - level) <= _ON_MARGIN * level
        if level > _ON_MARGIN**2 and kinked and low <= 1.01 * level and 0.99 * level <= high:
            return level
    return None


def summary(trained: Trained, data: Dataset) -> dict[str, Any]:
    """Return the summary of a fit to all of the data, as strict JSON."""
    fit = trained.fit
    features = fit.basis.scaled(fit.basis.expanded(data.table))
    by_part = [fit.scores_of(part, features) for part in fit.parts]
    scores, both = np.column_stack(by_part), zip(fit.parts, trained.records, by_part, strict=True)
    return {
        "schema": SCHEMA,
        "samples": len(scores),
        "features": list(fit.basis.names),
        "standardized": fit.basis.centre is not None,
        "classes": list(fit.classes) or None,
        "targets": list(fit.targets) or None,
        "weighted": trained.weights is not None,
        "params": dict(fit.params),
        "kernel": {"kind": fit.kernel.name, **fit.kernel.options},
        **quality(fit, scores, data.target),
        "duality": trained.verdict,
        "notes": cautions(fit, scores, data.target, trained.weights),
        "parts": [_part(fit, part, record, column[record.rows, 0], features) for part, record, column in both],
    }


def quality(fit: Fit, scores: Array, target: Any) -> dict[str, float | None]:
    error = fit.error(scores, target)
    if fit.classes:
        return {"accuracy": 1 - error}
    if fit.finds_outliers:
        return {"outliers": error}
    variance = constant_error(fit, target)
    return {"mean_squared_error": error, "r_squared": 1 - error / variance if variance else None}


def _part(fit: Fit, part: FitPart, record: PartRecord, scores: Array, features: Any) -> dict[str, Any]:
    report, lines, supporting = record.report.to_dict(), fit.lines(part), support(record)
    margin = places = None
    if lines is not None and record.signs is not None and (level := margin_level(fit, record, scores)):
        margins = record.signs[supporting] * scores[supporting] / level
        places = {
            "on_margin": int((margins >= 1 - _ON_MARGIN).sum()),
            "inside": int(((margins > 0) & (margins < 1 - _ON_MARGIN)).sum()),
            "misclassified": int((margins <= 0).sum()),
        }
        squared = _squared_length(fit, part, lines[0][0], features)
        margin = 2 * level / squared**0.5 if squared > 0 else None
    columns = _columns(fit, part, lines, features)
    only = columns[0] if len(columns) == 1 else {}
    return {
        "classes": part.pair and [fit.classes[position] for position in part.pair],
        "samples": len(record.rows),
        "status": report["primal"]["status"],
        "primal": report["primal"]["value"],
        "dual": report["dual"]["value"],
        **{key: report[key] for key in ("gap", "relative_gap", "duality", "reason")},
        "margin": margin,
        "support_vectors": None if supporting is None else {"count": int(supporting.sum()), **(places or {})},
        "coefficients": only.get("coefficients"),
        "intercept": only.get("intercept"),
        "scores": columns,
    }


def _columns(fit: Fit, part: FitPart, lines: tuple[Array, Array] | None, features: Any) -> list[dict[str, Any]]:
    """Return the name of each of a part's scores, with its coefficients and its intercept if it has them."""
    names = fit.score_names(part)
    columns: list[dict[str, Any]] = [{"name": name or None, "coefficients": None, "intercept": None} for name in names]
    if lines is None:
        return columns
    largest = dense(abs(features).max(axis=0)).ravel() if part.anchors is None else None
    for column, slope, intercept in zip(columns, *lines, strict=True):
        column["intercept"] = float(intercept)
        if largest is not None:
            effects = np.abs(slope) * largest
            rounded = np.where(effects > np.finfo(float).eps * effects.max(), slope, 0)
            column["coefficients"] = dict(zip(fit.basis.names, rounded.tolist(), strict=True))
    return columns


def _squared_length(fit: Fit, part: FitPart, slope: Array, features: Any) -> float:
    """Return the squared norm of the weights, in the kernel's feature space."""
    if part.anchors is None:
        return float(slope @ slope)
    return float(slope @ fit.kernel.between(fit.kernel.samples(part.anchors, features), part.anchors) @ slope)
