"""For one multiplier the dual function beside p*, and for more their sizes."""

from __future__ import annotations

import math
import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lagrange.data.instance import Instance
from lagrange.duals import NoDual
from lagrange.errors import LagrangeError
from lagrange.model import Model
from lagrange.plots.canvas import AT_ORIGIN, BLUE, GREY, RED, Picture, legend, shortened, typeset
from lagrange.solve.conic.dual_value import DualFunction
from lagrange.solve.report.labelled import Labelled
from lagrange.solve.report.record import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HALVINGS, _HALVINGS_WITH_SOLVES = 8, 5
_SECONDS = 8.0
_MOST_FAMILIES = 3
_MOST_NAMED_BARS = 16
_MOST_STEMS = 2000


def dual_function(model: Model, instance: Instance, report: Report) -> list[Picture]:
    arrays = [item.array for item in report.multipliers.labelled.values()]
    if [array.size for array in arrays] != [1] or report.primal.value is None or report.dual.value is None:
        return []
    if len(model.problem.constraints) > 1:
        return []
    try:
        function = DualFunction(model.problem, instance)
    except NoDual:
        return []
    if function.derivation.reductions.changes_multipliers:  # the report's multipliers are in other units
        return []
    side = "below" if model.problem.sign > 0 else "above"
    meets = ", and meets it at the best multiplier" if report.duality == "strong" else ""
    caption = f"The dual function stays {side} the primal's value{meets}."
    return [Picture(caption, partial(_curve, function, float(arrays[0].item()), report))]


def _curve(function: DualFunction, best: float, report: Report, axes: Axes) -> None:
    ((name, symbol),) = function.multipliers.items()
    reach = 2 * abs(best) if abs(best) > AT_ORIGIN else 2.0
    low = best - reach if symbol.lower is None and not symbol.definite else 0.0
    halvings = _HALVINGS_WITH_SOLVES if function.derivation.auxiliaries else _HALVINGS
    # Coarse to fine, so that a curve cut short by the clock still spans the picture.
    shares = dict.fromkeys(step / 2**level for level in range(halvings + 1) for step in range(2**level + 1))
    values, deadline = {best: float(report.dual.value or 0)}, time.monotonic() + _SECONDS
    for at in (low + share * (best + reach - low) for share in shares):
        with suppress(LagrangeError):
            if time.monotonic() < deadline:
                values.setdefault(at, function.at({name: at}).value)
    x = np.array(sorted(values))
    q = np.array([values[at] if math.isfinite(values[at]) else np.nan for at in x])
    optimum, proven = float(report.primal.value or 0), report.primal.status == "optimal"
    line = axes.axhline(optimum, color=GREY, linestyle="dashed", linewidth=1)
    (curve,) = axes.plot(x, q, color=BLUE, linewidth=2.2)
    (mark,) = axes.plot(best, values[best], "o", color=RED, markersize=8, markeredgecolor="white", clip_on=False)
    depth = float(np.nanpercentile(np.abs(q - optimum), 80)) * 2 + 2 * abs(values[best] - optimum)
    if np.nanmax(np.abs(q - optimum)) > 2 * depth > 0:
        sign = 1 if report.sense == "minimize" else -1
        axes.set_ylim(*sorted([optimum - sign * depth, optimum + sign * depth / 10]))
    axes.set(xlim=(low, best + reach), xlabel=typeset(name))
    entries = [(curve, f"q({typeset(name)})"), (line, f"{'p*' if proven else 'primal value'} = {optimum:.6g}")]
    legend(axes, [*entries, (mark, f"d* = {values[best]:.6g}, at {round(best, 7) + 0.0:.4g}")])


def multiplier_sizes(model: Model, instance: Instance, report: Report) -> list[Picture]:
    pictures = []
    for constraint in model.problem.constraints:
        item = report.multipliers.labelled.get(constraint.label)
        if (
            item is not None
            and constraint.multiplier
            and constraint.cone != "<<"
            and 1 < item.array.size <= _MOST_STEMS
        ):
            caption = (
                f"The multipliers of {constraint.label}. Each is the price of its constraint: "
                "0 where loosening it a little gains nothing."
            )
            height = 0.9 + 0.3 * item.array.size if item.array.size <= _MOST_NAMED_BARS else 2.6
            pictures.append(Picture(caption, partial(_bars, constraint.multiplier.name, item), height))
    return pictures[:_MOST_FAMILIES]


def _bars(name: str, item: Labelled, axes: Axes) -> None:
    exists = np.ones(item.array.shape, bool) if item.exists is None else item.exists
    heights = np.round(item.array[exists].astype(float), 7)
    places = np.arange(1, len(heights) + 1)
    if len(heights) <= _MOST_NAMED_BARS:
        labels = [shortened(item.entry_name("", at.tolist())[1:-1]) for at in np.argwhere(exists)]
        axes.bar_label(axes.barh(places, heights, 0.6, color=BLUE), fmt="%.4g", padding=3)
        axes.set_yticks(places, labels)
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.invert_yaxis()
        axes.set(xlabel=typeset(name), xmargin=0.12)
        return
    axes.vlines(places, 0, heights, color=BLUE, linewidth=1)
    axes.plot(places, heights, "o", color=BLUE, markersize=3)
    axes.set(xlabel="entry", ylabel=typeset(name))
