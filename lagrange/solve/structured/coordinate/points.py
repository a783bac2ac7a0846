"""The points that coordinate descent proposes to the check."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.coordinate.budget import Budget
from lagrange.solve.structured.coordinate.descent import Descent
from lagrange.solve.structured.coordinate.multiplier_search import SingleNorm, searched_points
from lagrange.solve.structured.coordinate.sides import updated_side, updates_samples
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.uniform import expanded
from lagrange.solve.structured.warm_start import WarmStarts, probe

_TARGET_GAP = 1e-9


def coordinate_points(
    saddle: SaddleProblem, options: SolveOptions, warm_starts: WarmStarts | None
) -> Iterator[Iterate]:
    side = updated_side(saddle)
    assert side is not None
    key = WarmStarts.key("coordinate descent", side.design @ probe(side.x_cost.size)) if warm_starts else b""
    (start,) = (warm_starts and warm_starts.recall(key)) or (_cold_start(side),)
    norm, target = SingleNorm.find(side), min(_TARGET_GAP, options.tol / 100)
    descent = Descent(norm.relaxed(1) if norm else side, start, Budget(saddle, updates_samples(side)), options)
    for x, u in searched_points(norm, descent, target) if norm else _descended_points(side, descent, target):
        if warm_starts:
            warm_starts.keep(key, x)
        yield (x, u) if side is saddle else (u, x)


def _cold_start(saddle: SaddleProblem) -> Array:
    """Return 0, or the point on the diagonal of x's box that presolve's shift of the variables has moved it to."""
    cost, linear = saddle.x_cost, expanded(saddle.u_cost.linear, saddle.u_cost.size)
    widths = np.nan_to_num(expanded(cost.upper - cost.lower, cost.size), posinf=0)
    if cost.has_l1 or not (widths.any() and linear.any() and saddle.u_cost.free_quadratic.all()):
        return np.zeros(cost.size)
    image = saddle.design @ widths
    share = image @ linear / (image @ image)
    is_shift = np.linalg.norm(linear - share * image) < np.linalg.norm(linear) / 2
    return np.asarray(share * widths) if is_shift else np.zeros(cost.size)


def _descended_points(saddle: SaddleProblem, descent: Descent, target: float) -> Iterator[Iterate]:
    earlier, acceptable = [np.inf, np.inf], descent.options.tol
    for gap in descent.gaps(saddle, target):
        # The estimate errs on the high side, so a point at which rounding holds it up may pass the check.
        if gap <= target or earlier[-2] / 2 < gap <= acceptable:
            yield descent.iterate()
            target, acceptable = min(target, gap / 100), gap / 2
        earlier.append(gap)
    # Under a tiny penalty, rounding alone makes u infeasible. Shrinking it by several times that costs almost nothing.
    yield descent.iterate(rescalings=4)
    yield descent.iterate(rescalings=0)
