"""Training: a table and a recipe give a fit."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lagrange import tree
from lagrange.algebra.nodes import Symbol
from lagrange.data.binding import inputs, require_declared
from lagrange.data.coerce import Given, as_given
from lagrange.data.instance import Instance
from lagrange.errors import LagrangeError
from lagrange.evaluation.operands import Array, Positions
from lagrange.learn.basis import Basis
from lagrange.learn.fit import Fit, FitPart
from lagrange.learn.kernels import Kernel, KernelMatrix, dense
from lagrange.learn.learner import Learner, Solved, learner_for, weighted_learner_for
from lagrange.learn.prediction import Predictor
from lagrange.learn.row_weights import ClassWeight, row_weights
from lagrange.learn.tasks import FitTask, classes_in, tasks_for
from lagrange.learn.weighting import weight_name
from lagrange.option_names import option
from lagrange.solve.options import Limits, Progress, quietly
from lagrange.solve.report.record import Report

_NO_EFFECT = 1e-6
"""A change in the scores of this share of the target's range is within the default tolerance of a solve."""
_NOTICEABLE = 1e-4
"""A change of this share is not."""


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
    class_weight: ClassWeight = None


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Any
    """The table has one sample a row, and is dense or in compressed rows."""
    columns: tuple[str, ...]
    target: Any
    """The target holds floats or text. It is a matrix if it has several columns, and None if the model has none."""
    headed: bool = True
    targets: tuple[str, ...] = ()
    """These name the target's columns, if they have names."""
    sample_weight: Array | None = None

    def error(self, fit: Fit, rows: Any = slice(None)) -> float:
        """Return a fit's error on these rows, each counted by its weight; or NaN if they have no weight."""
        target, weights = (None if array is None else array[rows] for array in (self.target, self.sample_weight))
        if weights is not None and not weights.any():
            return math.nan
        return fit.error(fit.scores(self.table[rows]), target, weights)


@dataclass(frozen=True, eq=False)
class PartRecord:
    """A record says how one part was found."""

    report: Report
    rows: Positions
    """The part was trained on these samples."""
    signs: Array | None
    """A pair of classes has 1 for each sample of the second, and -1 for the others."""
    influence: Array | None
    """This is the size of each sample's part in the weights, if these are a combination of the samples."""
    dual_coefficients: Array | None
    """Each score has a row of slopes in the inner products with the samples, if it is affine in those."""
    noticeable: float = math.inf
    """An influence of this size moves a score noticeably, however much larger the others are."""


@dataclass(frozen=True, eq=False)
class Trained:
    fit: Fit
    records: tuple[PartRecord, ...]
    weights: Array | None
    """Each row of the table counted by this much, its class's weight included. It is None if all counted once."""

    @property
    def verdict(self) -> str:
        return next((record.report.duality for record in self.records if record.report.duality != "strong"), "strong")


def train(recipe: Recipe, data: Dataset, rows: Positions | None = None, progress: Progress = quietly) -> Trained:
    """Train on these rows alone, scaling and the kernel's defaults included. Several classes go one against one."""
    learner = learner_for(recipe.document)
    roles, rows = learner.roles, np.arange(data.table.shape[0]) if rows is None else rows
    _check(recipe, data, learner)
    settings, weights = recipe.settings, row_weights(roles, data.target, data.sample_weight, recipe.class_weight, rows)
    rows = rows if weights is None else rows[weights[rows] > 0]
    basis = Basis(data.columns, recipe.degree, recipe.formulas)
    expanded = basis.expanded(data.table)
    basis = basis.standardizing(expanded[rows]) if recipe.standardize else basis
    features = basis.scaled(expanded)
    kernel = recipe.kernel.settled(features[rows])
    if weights is not None and (weights[rows] != 1).any():
        learner = weighted_learner_for(recipe.document)
        settings = {**settings, weight_name(learner.model.problem): weights}
    rule, classes = learner.rule_for(kernel), classes_in(roles, data.target, rows)
    parts, records = [], []
    for task in tasks_for(roles, data.target, rows, classes):
        instance = _bind_task(learner, settings, Given(features, (None, basis.names)), task)
        gram = KernelMatrix(kernel, features, task.rows) if kernel.implicit else None
        solved = learner.solve(instance, gram, recipe.limits, _prefixed(progress, task.caption))
        if not rule.needs.keys() <= solved.values.keys() or solved.report.primal.value is None:
            verdict = solved.report.duality
            raise NoFit(f"{task.caption}there is no fit, as the verdict is {verdict}. {solved.report.reason}", verdict)
        parts.append(_part(rule, solved, gram, task.pair))
        records.append(_record(learner, solved, task, gram or features))
    params = {name: float(instance.values[name]) for name, symbol in roles.params.items() if not symbol.axes}
    targets = () if classes else _prediction_names(data, rule, instance)
    fit = Fit(recipe.document, basis, kernel, classes, tuple(parts), params, data.headed, targets)
    return Trained(fit, tuple(records), weights)


def _prediction_names(data: Dataset, rule: Predictor, instance: Instance) -> tuple[str, ...]:
    """Return the names of a regression's columns: the target's, or the labels of the model's axis. One needs none."""
    if data.target is not None and data.target.ndim == 2:
        return data.targets or tuple(str(column + 1) for column in range(data.target.shape[1]))
    return tuple(map(str, instance.ticks(*rule.columns))) if rule.width(instance.values) > 1 else ()


def _record(learner: Learner, solved: Solved, task: FitTask, samples: Any) -> PartRecord:
    signs = None if task.pair is None else np.where(task.target == task.target.max(), 1.0, -1.0)
    if (influence := solved.influence) is None:
        return PartRecord(solved.report, task.rows, signs, None, None)
    unit = _unit_influence(int(influence.argmax()), samples, task)
    if task.target is not None and _is_noise(influence, solved.report, unit):
        influence = np.zeros_like(influence)
    slopes = None
    if all(weight.name in solved.coefficients for weight in learner.roles.weights):
        slopes = learner.dual_coefficients(solved.values | solved.coefficients, len(task.rows))
    return PartRecord(solved.report, task.rows, signs, influence, slopes, _NOTICEABLE * unit)


def _unit_influence(sample: int, samples: Any, task: FitTask) -> float:
    """Return the weight at which a sample would move its score by the target's range."""
    if isinstance(samples, KernelMatrix):
        length = samples.block(np.array([sample])).item()
    else:
        length = np.square(dense(samples[task.rows[[sample]]])).sum()
    span = 1 if task.target is None else np.ptp(task.target) or np.abs(task.target).max() or 1
    return float(span / length) if length else math.inf


def _is_noise(weights: Array, report: Report, unit: float) -> bool:
    """Return whether all the samples' weights are a solver's error around 0, so that the largest sets no scale.

    They must move no score, and gain no more than the gap: a tiny penalty on errors makes true weights tiny too.
    """
    if report.gap is None or report.primal.value is None or abs(float(report.primal.value)) > abs(float(report.gap)):
        return False
    return bool(weights.sum() <= _NO_EFFECT * unit)


def _prefixed(progress: Progress, prefix: str) -> Progress:
    return lambda stage: progress(prefix + stage)


def _check(recipe: Recipe, data: Dataset, learner: Learner) -> None:
    target = learner.roles.target
    if target is not None and data.target is None:
        raise LagrangeError("the model needs a target", f"name its column with {option('target', python='y')}")
    if target is not None and data.target.ndim > len(target.axes) and learner.rule.columns:
        raise LagrangeError(
            "the model predicts several columns from one target, and cannot take several targets",
            "give it a single column",
        )
    for name in recipe.settings:
        if require_declared(name.partition("[")[0].strip(), inputs(learner.model.problem)) in (
            learner.roles.matrix,
            learner.roles.target,
        ):
            raise LagrangeError(f"{name} comes from the table of samples", "leave it out of the other data")
    for name, symbol in learner.roles.params.items():
        is_given = name in recipe.settings or symbol in (learner.roles.matrix, target) or symbol.definition is not None
        if not is_given and learner.roles.sample_axes(symbol):
            mend = f"give an entry for each row, as with  {_column_option(name)}"
            raise LagrangeError(f"there is no data for {name}", mend, symbol.place)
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


def _column_option(name: str) -> str:
    return option("column", f"{name}=COLUMN", python=f"fit(X, y, {name}=ARRAY)")


def _bind_task(learner: Learner, settings: Mapping[str, Any], features: Given, task: FitTask) -> Instance:
    roles, count, rows = learner.roles, features.array.shape[0], task.rows
    values = {**task.dims, **settings}
    for name, symbol in roles.params.items():
        if name in values and (axes := roles.sample_axes(symbol)):
            values[name] = _of_rows(values[name], symbol, axes, rows, count)
    numbers = None if len(rows) == count else tuple(str(row + 1) for row in rows)
    values[roles.matrix.name] = Given(features.array[rows], (numbers, features.labels[1]))
    if roles.target is not None:
        values[roles.target.name] = Given(task.target, (numbers, None)[: task.target.ndim])
    return learner.model.bind(values)


def _of_rows(value: Any, symbol: Symbol, axes: list[int], rows: Positions, count: int) -> Any:
    """A param over the samples, such as their weights, is cut down with them."""
    array = as_given(value, symbol).array
    array = array if isinstance(array, np.ndarray) else dense(array)
    if array.ndim != len(symbol.axes) or any(array.shape[axis] != count for axis in axes):
        cause = f"{symbol.name} has the shape {array.shape}, but the table has {count} samples"
        mend = f"give an entry for each row that is used, in the table's order, as with  {_column_option(symbol.name)}"
        raise LagrangeError(cause, mend, symbol.place)
    for axis in axes:
        array = array.take(rows, axis)
    return array


def _part(rule: Predictor, solved: Solved, gram: KernelMatrix | None, pair: tuple[int, int] | None) -> FitPart:
    values = rule.centred(rule.kept(solved.values))
    if gram is None or not rule.separable or solved.influence is None:
        return FitPart(values, gram and gram.anchors, pair)
    support = np.flatnonzero(solved.influence) if solved.influence.any() else np.zeros(1, np.intp)
    for name, symbol in rule.needs.items():
        for axis in rule.roles.sample_axes(symbol):
            values[name] = values[name].take(support, axis)
    values[rule.roles.sample.size.key()] = len(support)
    return FitPart(values, gram.anchors[support], pair)
