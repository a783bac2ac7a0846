"""One point of a sweep."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lagrange.data.binding import inputs, require_declared
from lagrange.data.entries import entry_keys
from lagrange.errors import LagrangeError
from lagrange.learn.grid import Fold, Point
from lagrange.learn.kernels import OPTION_NAMES
from lagrange.learn.session import session_for
from lagrange.learn.training import Dataset, NoFit, Recipe, Trained, train
from lagrange.solve.report.labelled import Table
from lagrange.solve.report.record import Report

VALIDATION, STANDARD_ERROR, TRAINING = "validation error", "standard error", "training error"


@dataclass(frozen=True, eq=False)
class SweepSpec:
    """The specification is what all the points share. It is plain data, which a worker can be sent."""

    recipe: Recipe
    data: Dataset | None = None
    """Only a model that learns has a dataset; any other has all its data in the recipe's settings."""
    folds: tuple[Fold, ...] = ()

    def at(self, point: Point) -> Recipe:
        """A name is the model's if it has one, and else the kernel's; `kernel.gamma` is always the kernel's."""
        declared = inputs(session_for(self.recipe.document).model.problem)
        settings, options = dict(self.recipe.settings), dict[str, Any]()
        for name, value in point.items():
            option = name.removeprefix("kernel.")
            if self.data is not None and name not in declared and option in OPTION_NAMES:
                options[option] = value
                continue
            symbol = require_declared(name.partition("[")[0].strip(), declared)
            if name != symbol.name:
                entry_keys(symbol, name)
            elif symbol.axes or symbol.is_set:
                mend = (
                    f"name one entry, as {name}[LABEL], or add a param t to the model and write  t*{name}  for {name}"
                )
                kind, mend = ("a set", "sweep a param") if symbol.is_set else ("an array", mend)
                raise LagrangeError(f"{name} is {kind}, and a sweep moves one number", mend)
            settings.pop(name, None)  # It comes last, to prevail over any other spelling of the entry.
            settings[name] = value
        return replace(self.recipe, settings=settings, kernel=replace(self.recipe.kernel, **options))


@dataclass(frozen=True)
class SweepRow:
    """A row holds what was found at a point, by column."""

    point: Point
    verdict: str
    figures: dict[str, float | None] = field(default_factory=dict)
    variables: dict[str, float | None] = field(default_factory=dict)
    """These include the outputs. A learner has the coefficients and the intercept of its prediction."""
    multipliers: dict[str, float | None] = field(default_factory=dict)


def run_point(spec: SweepSpec, point: Point) -> SweepRow:
    """Solve one point. The process's session for the model carries a warm start from one point to the next."""
    recipe = spec.at(point)
    recipe = replace(recipe, limits=replace(recipe.limits, warm=True))
    try:
        if spec.data is not None:
            return _learnt(recipe, spec.data, spec.folds, point)
        session = session_for(recipe.document)
        report = session.solve(session.model.bind(recipe.settings), recipe.limits)
    except NoFit as failure:
        return SweepRow(point, failure.verdict)
    except LagrangeError as error:
        raise _at(point, error) from None
    variables = _entries(report.primal.variables) | _entries(report.outputs)
    return SweepRow(point, report.duality, _values([report]), variables, _entries(report.multipliers))


def binding_notes(spec: SweepSpec, point: Point) -> tuple[str, ...]:
    """Return the notes on how the data of a model that does not learn is read."""
    try:
        return session_for(spec.recipe.document).model.bind(spec.at(point).settings).notes
    except LagrangeError as error:
        raise _at(point, error) from None


def _at(point: Point, error: LagrangeError) -> LagrangeError:
    return LagrangeError(f"at {format_point(point)}: {error.cause}", error.mend, error.place)


def format_point(point: Point) -> str:
    return ", ".join(
        f"{name} = {value if isinstance(value, str) else format(value, '.6g')}" for name, value in point.items()
    )


def _learnt(recipe: Recipe, data: Dataset, folds: Iterable[Fold], point: Point) -> SweepRow:
    whole = train(recipe, data)
    figures = _values([record.report for record in whole.records])
    figures[TRAINING] = data.error(whole.fit)
    verdicts, errors = [whole.verdict], []
    for fitted, tested in folds:
        trained = train(recipe, data, fitted)
        verdicts.append(trained.verdict)
        if not np.isnan(error := data.error(trained.fit, tested)):
            errors.append(error)
    if errors:
        figures[VALIDATION] = _finite(np.mean(errors))
    if len(errors) > 1:
        figures[STANDARD_ERROR] = _finite(np.std(errors, ddof=1) / len(errors) ** 0.5)
    return SweepRow(
        point, next((verdict for verdict in verdicts if verdict != "strong"), "strong"), figures, *_arrays(whole)
    )


def _arrays(trained: Trained) -> tuple[dict[str, float | None], dict[str, float | None]]:
    fit = trained.fit
    coefficients: dict[str, float | None] = {}
    multipliers: dict[str, float | None] = {}
    for part, record in zip(fit.parts, trained.records, strict=True):
        prefixes = [name and f"{name}: " for name in fit.score_names(part)]
        lines = fit.lines(part)
        for prefix, slope, intercept in zip(prefixes, *lines, strict=True) if lines else ():
            named = zip(fit.basis.names, slope.tolist(), strict=True) if part.anchors is None else ()
            coefficients |= {f"{prefix}coefficient[{name}]": value for name, value in named}
            coefficients[f"{prefix}intercept"] = float(intercept)
        prefix = prefixes[0] if len(fit.parts) > 1 else ""
        multipliers |= {prefix + name: value for name, value in _entries(record.report.multipliers).items()}
    return coefficients, multipliers


def _values(reports: list[Report]) -> dict[str, float | None]:
    """Pairs of classes are independent problems, so their values add up."""
    columns: Mapping[str, list[Any]] = {
        "primal": [report.primal.value for report in reports],
        "dual": [report.dual.value for report in reports],
        "gap": [report.gap for report in reports],
    }
    return {name: None if None in values else _finite(sum(values)) for name, values in columns.items()}


def _finite(value: Any) -> float | None:
    return float(value) if np.isfinite(float(value)) else None


def _entries(table: Table) -> dict[str, float | None]:
    return {
        item.entry_name(name, at): _finite(item.array[at])
        for name, item in table.labelled.items()
        for at in np.ndindex(item.array.shape)
        if item.exists is None or item.exists[at]
    }


def best(rows: Iterable[SweepRow]) -> SweepRow | None:
    """Return the first row with the least validation error, preferring those whose gap was certified."""
    validated = [row for row in rows if row.figures.get(VALIDATION) is not None]
    return min(validated, key=lambda row: (row.verdict == "unknown", _rounded(row.figures[VALIDATION])), default=None)


def _rounded(error: float | None) -> float:
    """Equal shares that were added in another order are to count as a tie."""
    return float(f"{error:.12g}")
