"""The solves that a fit takes: one, or one for each pair of classes, or one for each column of the target."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lagrange.data.label_matching import listed
from lagrange.data.ranges import dim_of
from lagrange.data.roles import indicators
from lagrange.data.samples import classes_of
from lagrange.errors import LagrangeError
from lagrange.evaluation.operands import Positions
from lagrange.learn.model_roles import Roles

MOST_CLASSES = 100


@dataclass(frozen=True, eq=False)
class FitTask:
    rows: Positions
    target: Any
    """This is the value of the model's target on those rows, or None if it has none."""
    pair: tuple[int, int] | None = None
    caption: str = ""
    """A message on this solve starts so, if there are several."""
    dims: Mapping[str, int] = field(default_factory=dict)


def classes_in(roles: Roles, target: Any, rows: Positions) -> tuple[str, ...]:
    """Return the labels on these rows in order, or nothing if the model does not classify."""
    if not roles.classifies:
        return ()
    if target.ndim > 1:
        raise LagrangeError(
            f"the model classifies, but the target has {target.shape[1]} columns", "give one, of labels"
        )
    labels = np.unique(target[rows])
    classes = tuple(classes_of(labels))
    if len(classes) < 2:
        raise LagrangeError(f"the samples are all of one class, {classes[0]}", "a classifier needs two or more")
    if len(classes) > MOST_CLASSES or (len(classes) > 2 and labels.dtype.kind == "f" and (labels % 1).any()):
        raise LagrangeError(
            f"the model classifies, but the target has {len(classes)} distinct values: {listed(classes)}",
            f"classes are at most {MOST_CLASSES} labels or whole numbers; for a quantity, use svr or ridge",
        )
    return classes


def tasks_for(roles: Roles, target: Any, rows: Positions, classes: tuple[str, ...]) -> list[FitTask]:
    if (symbol := roles.target) is None:
        return [FitTask(rows, None)]
    chosen = target[rows]
    if classes:
        _, codes = np.unique(chosen, return_inverse=True)
        if roles.class_axis is None:
            return _one_against_one(roles, codes, rows, classes)
        if len(symbol.axes) == 2:
            return [FitTask(rows, indicators(codes, len(classes), symbol))]
        return [FitTask(rows, codes + 1.0, dims={dim_of(roles.class_axis) or "": len(classes)})]
    if chosen.dtype == object:
        declaration = f"{symbol.name}[n] in {{-1, 1}}" if len(symbol.axes) == 1 else f"{symbol.name}[n, k] in {{0, 1}}"
        raise LagrangeError(
            f"the target is text ({listed(classes_of(chosen))}), but the model predicts numbers",
            f"use a classifier such as svm, or declare  param {declaration}",
        )
    columns = chosen.reshape(len(rows), -1)
    if len(symbol.axes) == 2:
        return [FitTask(rows, columns)]
    several = columns.shape[1] > 1
    return [FitTask(rows, y, caption=f"target {at}: " if several else "") for at, y in enumerate(columns.T, 1)]


def _one_against_one(roles: Roles, codes: Positions, rows: Positions, classes: tuple[str, ...]) -> list[FitTask]:
    (low, high), tasks = roles.codes, []
    for pair in itertools.combinations(range(len(classes)), 2):
        inside = np.isin(codes, pair)
        caption = f"{classes[pair[0]]} against {classes[pair[1]]}: " if len(classes) > 2 else ""
        tasks.append(FitTask(rows[inside], np.where(codes[inside] == pair[1], high, low), pair, caption))
    return tasks
