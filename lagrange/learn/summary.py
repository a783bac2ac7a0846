"""What a fit is like on its own samples: its error, its gap, its margin and its support vectors."""

from __future__ import annotations

from typing import Any

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.learn.fit import Fit, Part
from lagrange.learn.training import Dataset, Record, Trained

SCHEMA = 1

_SUPPORTING = 1e-6
"""A sample supports the fit if its weight is at least this share of the largest."""
_ON_MARGIN = 1e-4


def support(record: Record, share: float = _SUPPORTING) -> Any:
    """For each of the record's samples, whether it has a part in the weights; None if they are no such combination."""
    weights = record.sample_weights
    return None if weights is None else weights > share * weights.max()


def has_margin(record: Record, scores: Array) -> bool:
    """Whether the samples that score beyond 1 on their own side carry no weight, as under a hinge."""
    if record.signs is None or record.sample_weights is None:
        return False
    return not (support(record, 1e-3) & (record.signs * scores > 1 + 1e-2)).any()


def summary(trained: Trained, data: Dataset) -> dict[str, Any]:
    """Strict JSON, of a fit to all of the data."""
    fit = trained.fit
    features = fit.basis.scaled(fit.basis.expanded(data.table))
    scores = np.column_stack([fit.scores_of(part, features) for part in fit.parts])
    both = zip(fit.parts, trained.records, scores.T, strict=True)
    return {
        "schema": SCHEMA,
        "samples": len(scores),
        "features": list(fit.basis.names),
        "standardized": fit.basis.centre is not None,
        "classes": list(fit.classes) or None,
        "params": dict(trained.params),
        "kernel": {"kind": fit.kernel.name, **fit.kernel.options},
        **quality(fit, scores, data.target),
        "duality": trained.verdict,
        "parts": [_part(fit, part, record, own[record.rows], features) for part, record, own in both],
    }


def quality(fit: Fit, scores: Array, target: Any) -> dict[str, float | None]:
    error = fit.error(scores, target)
    if fit.classes:
        return {"accuracy": 1 - error}
    variance = float(np.var(target))
    return {"mean_squared_error": error, "r_squared": 1 - error / variance if variance else None}


def _part(fit: Fit, part: Part, record: Record, scores: Array, features: Any) -> dict[str, Any]:
    report, line, supporting = record.report.to_dict(), fit.line(part), support(record)
    margin = places = None
    if line is not None and record.signs is not None and has_margin(record, scores):
        reach = record.signs[supporting] * scores[supporting]
        places = {
            "on_margin": int((reach >= 1 - _ON_MARGIN).sum()),
            "inside": int(((reach > 0) & (reach < 1 - _ON_MARGIN)).sum()),
            "misclassified": int((reach <= 0).sum()),
        }
        squared = _squared_length(fit, part, line[0], features)
        margin = 2 / squared**0.5 if squared > 0 else None
    explicit = line is not None and part.anchors is None
    return {
        "classes": part.pair and [fit.classes[own] for own in part.pair],
        "samples": len(record.rows),
        "primal": report["primal"]["value"],
        "dual": report["dual"]["value"],
        **{key: report[key] for key in ("gap", "relative_gap", "duality", "reason")},
        "margin": margin,
        "support_vectors": None if supporting is None else {"count": int(supporting.sum()), **(places or {})},
        "coefficients": dict(zip(fit.basis.names, line[0].tolist(), strict=True)) if line and explicit else None,
        "intercept": line and line[1],
    }


def _squared_length(fit: Fit, part: Part, slope: Array, features: Any) -> float:
    """Of the weights, in the space that the kernel stands for."""
    if part.anchors is None:
        return float(slope @ slope)
    return float(slope @ fit.kernel.between(fit.kernel.samples(part.anchors, features), part.anchors) @ slope)
