"""Training: a table and a recipe give a fit."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lagrange import tree
from lagrange.algebra.nodes import Symbol
from lagrange.data.binding import inputs, require_declared
from lagrange.data.coerce import Given, as_given
from lagrange.data.instance import Instance
from lagrange.data.labels import listed
from lagrange.data.samples import classes_of
from lagrange.errors import LagrangeError
from lagrange.evaluation.operands import Array, Positions
from lagrange.learn.basis import Basis
from lagrange.learn.fit import Fit, FitPart
from lagrange.learn.kernels import Kernel, KernelMatrix, dense
from lagrange.learn.learner import Learner, Solved, learner_for
from lagrange.learn.model_roles import Roles
from lagrange.learn.prediction import Predictor
from lagrange.solve.options import Limits, Progress, quietly
from lagrange.solve.report.record import Report

MOST_CLASSES = 100
_NO_EFFECT = 1e-6
"""A change in the scores of this share of the target's range is within the default tolerance of a solve."""


class NoFit(LagrangeError):
    """A solve gave no point to predict from."""

    def __init__(self, cause: str, verdict: str = "unknown") -> None:
        hard = "if no boundary separates the classes, use a model with slack, or more features"
        super().__init__(cause, hard if verdict == "infeasible" else "")
        self.verdict = verdict


@dataclass(frozen=True, eq=False)
class Recipe:
    """A recipe is all that a fit is made from but the table. It is plain data, which a worker can be sent."""

    document: tree.Document
    settings: Mapping[str, Any] = field(default_factory=dict)
    """These are the model's other params."""
    kernel: Kernel = field(default_factory=Kernel)
    degree: int = 1
    formulas: tuple[str, ...] = ()
    standardize: bool = False
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Any
    """The table has one sample a row, and is dense or in compressed rows."""
    columns: tuple[str, ...]
    target: Any
    """The target holds floats or text."""
    headed: bool = True


@dataclass(frozen=True, eq=False)
class PartRecord:
    """A record says how one part was found."""

    report: Report
    rows: Positions
    """The part was trained on these samples."""
    signs: Array | None
    """A classifier has 1 for each sample of the second class, and -1 for the others."""
    sample_weights: Array | None


@dataclass(frozen=True, eq=False)
class Trained:
    fit: Fit
    records: tuple[PartRecord, ...]

    @property
    def verdict(self) -> str:
        return next((record.report.duality for record in self.records if record.report.duality != "strong"), "strong")


def train(recipe: Recipe, data: Dataset, rows: Positions | None = None, progress: Progress = quietly) -> Trained:
    """Train on these rows alone, scaling and the kernel's defaults included. Several classes go one against one."""
    learner = learner_for(recipe.document)
    roles, rows = learner.roles, np.arange(len(data.target)) if rows is None else rows
    _check(recipe, data, learner)
    basis = Basis(data.columns, recipe.degree, recipe.formulas)
    expanded = basis.expanded(data.table)
    basis = basis.standardizing(expanded[rows]) if recipe.standardize else basis
    features = basis.scaled(expanded)
    kernel = recipe.kernel.settled(features[rows])
    classes, tasks = _tasks(roles, data.target, rows)
    parts, records = [], []
    for pair, chosen, target in tasks:
        which = f"{classes[pair[0]]} against {classes[pair[1]]}: " if pair and len(classes) > 2 else ""
        instance = _bind_task(learner, recipe.settings, Given(features, (None, basis.names)), target, chosen)
        gram = KernelMatrix(kernel, features, chosen) if kernel.implicit else None
        solved = learner.solve(instance, gram, recipe.limits, _prefixed(progress, which))
        rule = learner.rule_for(kernel)
        if not rule.needs.keys() <= solved.values.keys() or solved.report.primal.value is None:
            verdict = solved.report.duality
            raise NoFit(f"{which}there is no fit, as the verdict is {verdict}. {solved.report.reason}", verdict)
        parts.append(_part(rule, solved, gram, pair))
        signs = None if pair is None else np.where(target == target.max(), 1.0, -1.0)
        weights = solved.sample_weights
        if weights is not None and _is_noise(weights, solved.report, gram or features[chosen], target):
            weights = np.zeros_like(weights)
        records.append(PartRecord(solved.report, chosen, signs, weights))
    params = {name: float(instance.values[name]) for name, symbol in roles.params.items() if not symbol.axes}
    return Trained(Fit(recipe.document, basis, kernel, classes, tuple(parts), params, data.headed), tuple(records))


def _is_noise(weights: Array, report: Report, samples: Any, target: Array) -> bool:
    """Return whether all the samples' weights are a solver's error around 0, so that the largest sets no scale.

    They must move no score, and gain no more than the gap: a tiny penalty on errors makes true weights tiny too.
    """
    if report.gap is None or report.primal.value is None or abs(float(report.primal.value)) > abs(float(report.gap)):
        return False
    largest = np.array([weights.argmax()])
    length = (
        samples.block(largest).item() if isinstance(samples, KernelMatrix) else np.square(dense(samples[largest])).sum()
    )
    return bool(weights.sum() * length <= _NO_EFFECT * (np.ptp(target) or np.abs(target).max() or 1))


def _prefixed(progress: Progress, prefix: str) -> Progress:
    return lambda stage: progress(prefix + stage)


def _check(recipe: Recipe, data: Dataset, learner: Learner) -> None:
    for name in recipe.settings:
        if require_declared(name.partition("[")[0].strip(), inputs(learner.model.problem)) in (
            learner.roles.matrix,
            learner.roles.target,
        ):
            raise LagrangeError(f"{name} comes from the table of samples", "leave it out of the other data")
    if recipe.kernel.kind != "precomputed":
        return
    if recipe.degree != 1 or recipe.formulas or recipe.standardize:
        raise LagrangeError(
            "a precomputed kernel has no features to expand or standardize", "do that before the kernel"
        )
    if data.table.shape[0] != data.table.shape[1]:
        raise LagrangeError(
            f"a precomputed kernel is square, but this has {data.table.shape[0]} rows and {len(data.columns)} columns",
            "give a column for each sample, in the order of the rows, and then the target",
        )


_Task = tuple[tuple[int, int] | None, Positions, Array]


def _tasks(roles: Roles, target: Any, rows: Positions) -> tuple[tuple[str, ...], list[_Task]]:
    """Return the classes, and for each solve its pair of classes, its rows and its target."""
    y, chosen = roles.target.name, target[rows]
    if not roles.classifies:
        if chosen.dtype == object:
            raise LagrangeError(
                f"the target is text ({listed(classes_of(chosen))}), but the model predicts numbers",
                f"use a classifier such as svm, or declare  param {y}[n] in {{-1, 1}}",
            )
        return (), [(None, rows, chosen)]
    labels, codes = np.unique(chosen, return_inverse=True)
    classes = tuple(classes_of(labels))
    if len(classes) < 2:
        raise LagrangeError(f"the samples are all of one class, {classes[0]}", "a classifier needs two or more")
    if len(classes) > MOST_CLASSES or (len(classes) > 2 and labels.dtype.kind == "f" and (labels % 1).any()):
        raise LagrangeError(
            f"the model classifies, but the target has {len(classes)} distinct values: {listed(classes)}",
            f"classes are at most {MOST_CLASSES} labels or whole numbers; for a quantity, use svr or ridge",
        )
    low, high = map(float, roles.target.values)
    tasks: list[_Task] = []
    for pair in itertools.combinations(range(len(classes)), 2):
        inside = np.isin(codes, pair)
        tasks.append((pair, rows[inside], np.where(codes[inside] == pair[1], high, low)))
    return classes, tasks


def _bind_task(
    learner: Learner, settings: Mapping[str, Any], features: Given, target: Array, rows: Positions
) -> Instance:
    roles, count = learner.roles, features.array.shape[0]
    values = dict(settings)
    for name, symbol in roles.params.items():
        if name in values and (axes := roles.sample_axes(symbol)):
            values[name] = _of_rows(values[name], symbol, axes, rows, count)
    numbers = None if len(rows) == count else tuple(str(row + 1) for row in rows)
    matrix = Given(features.array[rows], (numbers, features.labels[1]))
    return learner.model.bind({**values, roles.matrix.name: matrix, roles.target.name: Given(target, (numbers,))})


def _of_rows(value: Any, symbol: Symbol, axes: list[int], rows: Positions, count: int) -> Any:
    """A param over the samples, such as their weights, is cut down with them."""
    array = as_given(value, symbol).array
    array = array if isinstance(array, np.ndarray) else dense(array)
    if array.ndim != len(symbol.axes) or any(array.shape[axis] != count for axis in axes):
        cause = f"{symbol.name} has the shape {array.shape}, but the table has {count} samples"
        raise LagrangeError(cause, "give an entry for each row that is used, in the table's order", symbol.place)
    for axis in axes:
        array = array.take(rows, axis)
    return array


def _part(rule: Predictor, solved: Solved, gram: KernelMatrix | None, pair: tuple[int, int] | None) -> FitPart:
    values = rule.kept(solved.values)
    if gram is None or not rule.separable or solved.sample_weights is None:
        return FitPart(values, gram and gram.anchors, pair)
    support = np.flatnonzero(solved.sample_weights) if solved.sample_weights.any() else np.zeros(1, np.intp)
    for name, symbol in rule.needs.items():
        for axis in rule.roles.sample_axes(symbol):
            values[name] = values[name].take(support, axis)
    values[rule.roles.sample.size.key()] = len(support)
    return FitPart(values, gram.anchors[support], pair)
