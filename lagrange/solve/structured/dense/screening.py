"""Portnoy and Koenker's preprocessing, for very many samples with a piecewise linear loss.

A subsample shows which samples lie near a breakpoint of the loss. The others' dual variables are fixed at their bounds.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lagrange.solve.conic.program import Mask
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.dense.interior_point import interior_points, rough_point
from lagrange.solve.structured.saddle import Iterate, SaddleProblem

_LEAST_SAVING = 3
"""Screening solves several subproblems, so it pays only if they are this many times smaller."""
_ROUNDS = 4


def screened_points(saddle: SaddleProblem, options: SolveOptions) -> Iterator[Iterate]:
    """Yield the screened solution, if screening pays and succeeds, and then the whole problem's interior points."""
    loss = saddle.u_cost
    boxed = np.isfinite(loss.upper - loss.lower) & (loss.quadratic == 0) & ~loss.has_function
    count = int(boxed.sum() ** (2 / 3) * saddle.x_cost.size**0.5)
    if count and _LEAST_SAVING * count <= loss.size and boxed.mean() > 0.9 and not saddle.x_cost.functions:
        yield from _screened(saddle, boxed, count, options)
    yield from interior_points(saddle, options)


def _screened(saddle: SaddleProblem, boxed: Mask, count: int, options: SolveOptions) -> Iterator[Iterate]:
    loss, share = saddle.u_cost, count / boxed.sum()
    drawn = np.random.default_rng(0).random(loss.size) < share
    # Each sample that is drawn stands for those that are not.
    weights = np.where(boxed, drawn / share, 1)
    sample = replace(loss, lower=loss.lower * weights, upper=loss.upper * weights)
    x, _ = rough_point(replace(saddle, u_cost=sample), options)
    scores, undecided = saddle.design @ x, ~boxed
    fixed_values = loss.conjugate_argmax(scores)
    for _ in range(_ROUNDS):
        distance = np.where(loss.lower < loss.upper, np.abs(np.abs(scores - loss.linear) - loss.l1_weight), np.inf)
        undecided |= distance <= np.partition(distance, count)[count]
        if undecided.sum() > loss.size / 2:
            return
        iterate = next(interior_points(replace(saddle, u_cost=loss.with_fixed(~undecided, fixed_values)), options))
        scores = saddle.design @ iterate[0]
        below, above = (loss.linear - scores + subgradient for subgradient in loss.subdifferential(fixed_values))
        wrong = ~undecided & ((below > 0) | (above < 0))
        if not wrong.any() or options.out_of_time:
            yield iterate
            return
        undecided |= wrong
