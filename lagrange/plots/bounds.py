"""Where a gap comes from, and how the bundle method closed in on the best bound."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lagrange.algebra.problem import Problem
from lagrange.data.instance import Instance
from lagrange.duals import NoDual, best_dual
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.evidence import DataEvidence
from lagrange.model import Model
from lagrange.plots.canvas import BLUE, GREY, ORANGE, RED, Picture, legend, shortened
from lagrange.solve.conic.checking import Checker
from lagrange.solve.report.record import Report
from lagrange.solve.search.perturbation import perturbed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HALVINGS = 6
_DOUBLINGS = 8
_PLAIN_BEND = 0.4
"""The curve shows once it is this far from its tangent, as a share of the tangent's rise."""
_LEAST_DISTANCE = 1e-3
_SECONDS = 6.0
_LEAST_SLOPE = 1e-9
"""This floor only prevents a division by zero; the quotient is clipped afterwards."""


def perturbation(model: Model, instance: Instance, report: Report) -> list[Picture]:
    sizes = [item.array.size for item in report.multipliers.labelled.values()]
    if sizes != [1] or len(model.problem.constraints) != 1 or report.primal.value is None or report.dual.value is None:
        return []
    if not model.problem.objective:
        return []
    with suppress(NoDual):
        derivation = best_dual(model.problem, DataEvidence(instance.values))
        if derivation.reductions.changes_multipliers:  # the bound is then a line in other units than u
            return []
    side = "below" if model.problem.sign > 0 else "above"
    ending = "it touches there, so there is no gap" if report.duality == "strong" else "the gap is what it misses by"
    caption = (
        f"The optimum as the constraint is loosened by u. Each multiplier gives a line {side} this curve, "
        f"and the best comes nearest to it at u = 0: {ending}."
    )
    return [Picture(caption, partial(_perturbation, model.problem, Evaluator(instance.values), report))]


def _perturbation(problem: Problem, evaluator: Evaluator, report: Report, axes: Axes) -> None:
    ((label, multiplier),) = report.multipliers.labelled.items()
    slope = -problem.sign * float(multiplier.array.item())
    optimum, bound = float(report.primal.value or 0), float(report.dual.value or 0)
    point = {name: item.array.astype(float) for name, item in report.primal.variables.labelled.items()}
    size = float(Checker(problem, evaluator).check(point).residuals[0].scale.max()) or 1.0
    reach = float(np.clip(4 * abs(optimum - bound) / max(abs(slope), _LEAST_SLOPE), size / 3, 2 * size))
    if report.duality == "strong":
        reach = _reach_of_curve(problem, evaluator, reach, optimum, slope)
    # Coarse to fine, so that a curve cut short by the clock still spans the picture.
    shares = dict.fromkeys(2 * k / 2**level - 1 for level in range(1, _HALVINGS + 1) for k in range(2**level + 1))
    u, p, proven = np.array(sorted(perturbed(problem, evaluator, (reach * share for share in shares), _SECONDS))).T
    (curve,) = axes.plot(u, p, color=BLUE, linewidth=2.2, marker="o", markersize=2.2)
    # The line runs only a little beyond the end of the curve, where no point is feasible.
    along = u[u >= min(u[np.isfinite(p)], default=-reach) - reach / 4]
    (line,) = axes.plot(along, bound + slope * along, color=ORANGE, linewidth=1.4)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.plot([0, 0], [bound, optimum], color=RED, linewidth=2.5)
    (top,) = axes.plot(0, optimum, "o", color=RED, markersize=8, markeredgecolor="white")
    (bottom,) = axes.plot(0, bound, "s", color=ORANGE, markersize=6, markeredgecolor="white")
    name = "the constraint" if problem.constraints[0].text else shortened(label)
    axes.set(xlabel=f"u, by which {name} is loosened")
    # A steep arm of the curve would flatten the gap out of sight.
    if report.duality != "strong":
        (low, high), span = axes.get_ylim(), abs(slope) * reach + 4 * abs(optimum - bound)
        axes.set_ylim(max(low, bound - span), min(high, bound + span))
    names = [
        "p*" if report.primal.status == "optimal" else "best",
        "d*" if report.dual.status == "optimal" else "bound",
    ]
    entries = [(curve, "p(u)" if proven.all() else "best found"), (line, f"slope {round(slope, 7) + 0.0:.4g}")]
    legend(axes, [*entries, (top, f"{names[0]} = {optimum:.6g}"), (bottom, f"{names[1]} = {bound:.6g}")])


def _reach_of_curve(problem: Problem, evaluator: Evaluator, least: float, optimum: float, slope: float) -> float:
    """Double the reach until the curve plainly leaves its tangent. It stays as it is if the curve never does."""
    amounts = (sign * least * 2**doubling for doubling in range(_DOUBLINGS + 1) for sign in (1, -1))
    for amount, value, _ in perturbed(problem, evaluator, amounts, _SECONDS / 2):
        distance = abs(value - optimum - slope * amount)
        if distance > max(_PLAIN_BEND * abs(slope * amount), _LEAST_DISTANCE * max(abs(optimum), 1)):
            return abs(amount)
    return least


def convergence(model: Model, instance: Instance, report: Report) -> list[Picture]:
    caption = "The bundle method: the best proven bound after each step, and the most that any bound could reach."
    return [Picture(caption, partial(_steps, report))] if len(report.convergence) > 1 else []


def _steps(report: Report, axes: Axes) -> None:
    history = np.array(report.convergence)
    bounds, limits = np.where(np.isfinite(history), history, np.nan).T
    steps = np.arange(1, len(history) + 1)
    (reached,) = axes.step(steps, bounds, where="post", color=BLUE, linewidth=2.2)
    (limit,) = axes.step(steps, limits, where="post", color=ORANGE, linewidth=1.4)
    entries = [(reached, f"bound, {bounds[-1]:.6g} at the end"), (limit, "limit from the cuts")]
    if report.primal.value is not None:
        line = axes.axhline(float(report.primal.value), color=GREY, linestyle="dashed", linewidth=1)
        entries.append((line, f"primal value = {float(report.primal.value):.6g}"))
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="step")
    legend(axes, entries)
