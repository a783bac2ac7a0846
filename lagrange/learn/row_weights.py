"""How much each row of a table counts: its sample weight times its class's weight."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from lagrange.data.coerce import label_of
from lagrange.data.label_matching import listed
from lagrange.data.samples import classes_of
from lagrange.errors import LagrangeError
from lagrange.evaluation.operands import Array, Positions
from lagrange.learn.model_roles import Roles

ClassWeight = Mapping[Any, float] | str | None
"""This gives a weight by label, or is "balanced", which gives all classes the same total weight."""


def row_weights(
    roles: Roles, target: Any, sample_weight: Array | None, class_weight: ClassWeight, rows: Positions
) -> Array | None:
    """Return a weight for every row, or None if none is asked for. The classes are balanced on `rows` alone."""
    weights = sample_weight
    if weights is not None and (faulty := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        raise LagrangeError(f"sample {faulty[0] + 1} has the weight {weights[faulty[0]]:g}", "give 0 or more")
    if class_weight is not None:
        if not roles.classifies or target.ndim > 1:
            raise LagrangeError("there are no classes to weight", "weight the samples instead")
        labels, codes = np.unique(target, return_inverse=True)
        counts = np.ones(len(target)) if sample_weight is None else sample_weight
        totals = np.bincount(codes[rows], counts[rows], len(labels)).astype(float)
        weights = counts * _by_class(class_weight, classes_of(labels), totals)[codes]
    if weights is not None and not weights[rows].any():
        raise LagrangeError("every sample's weight is zero", "give some a positive weight")
    return weights


def _by_class(class_weight: ClassWeight, classes: list[str], totals: Array) -> Array:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.asarray(totals.sum() / (np.count_nonzero(totals) or 1) / np.where(totals > 0, totals, np.inf))
    if not isinstance(class_weight, Mapping):
        raise LagrangeError(f"the class weights are {class_weight!r:.40}", "give balanced, or a weight by label")
    given = {label_of(label): weight for label, weight in class_weight.items()}
    for label, weight in given.items():
        # A fold may lack a rare class, so a spare label is a slip only if some class has no weight.
        if label not in classes and not given.keys() >= {*classes}:
            raise LagrangeError(f"there is no class {label} to weight", f"the classes are {listed(classes)}")
        if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise LagrangeError(f"the class {label} has the weight {weight!r:.40}", "give a number, 0 or more")
    return np.array([given.get(label, 1.0) for label in classes], float)
