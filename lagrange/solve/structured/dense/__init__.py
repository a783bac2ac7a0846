"""The algorithms that factor dense matrices, in the order in which they are tried."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.algorithm import SEPARABLE, Algorithm, Requirement
from lagrange.solve.structured.dense.direct import direct_points, is_quadratic
from lagrange.solve.structured.dense.proximal_newton import is_smooth, proximal_newton_points
from lagrange.solve.structured.dense.screening import screened_points
from lagrange.solve.structured.dense.smo import is_kernel_box, smo_points
from lagrange.solve.structured.operators import MOST_UNKNOWNS, ScaledMatrix
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.warm_start import WarmStarts

_MOST_FILL = 20
"""The dense algebra may hold this many entries for each nonzero of the data; beyond that, a sparse solver is better."""
_SAMPLED_ROWS = 64


def _swapped_proximal_newton_points(
    saddle: SaddleProblem, options: SolveOptions, warm_starts: WarmStarts | None
) -> Iterator[Iterate]:
    return (iterate[::-1] for iterate in proximal_newton_points(saddle.swapped, options, warm_starts))


def _is_dense(saddle: SaddleProblem) -> bool:
    return saddle.x_cost.size * (saddle.reduced_size + saddle.u_cost.size) <= _MOST_FILL * _estimated_nonzeros(saddle)


_DENSE = Requirement("dense data", _is_dense)
_SMALL_SYSTEM = Requirement(
    f"at most {MOST_UNKNOWNS:,} unknowns on one side", lambda saddle: saddle.reduced_size <= MOST_UNKNOWNS
)
_QUADRATIC = Requirement("a quadratic with no inequalities", is_quadratic)
_KERNEL_BOX = Requirement("a quadratic form with a box and at most one equation", is_kernel_box)
_SMOOTH_LOSS = Requirement("a smooth loss with a separable penalty", is_smooth)
_L1_PENALTY = Requirement("an l1 penalty", lambda saddle: bool(saddle.x_cost.l1_weight.any()))
_SWAPPED_L1_PENALTY = Requirement(_L1_PENALTY.description, lambda saddle: bool(saddle.u_cost.l1_weight.any()))
_SWAPPED_SMOOTH_LOSS = Requirement(
    _SMOOTH_LOSS.description, lambda saddle: saddle.form is None and is_smooth(saddle.swapped)
)
_ENTROPY_OR_NO_BOUNDS = Requirement(
    "a logistic or exponential loss, or no bounds",
    lambda saddle: bool(saddle.u_cost.functions or saddle.x_cost.free_quadratic.all()),
)

ALGORITHMS = (
    Algorithm(
        "direct factorization",
        direct_points,
        (SEPARABLE, _DENSE, _QUADRATIC, _SMALL_SYSTEM),
        supersedes=("SMO", "working set", "Newton", "interior point"),
    ),
    Algorithm("SMO", smo_points, (SEPARABLE, _DENSE, _KERNEL_BOX)),
    Algorithm(
        "working set",
        proximal_newton_points,
        (SEPARABLE, _DENSE, _SMOOTH_LOSS, _L1_PENALTY),
        supersedes=("working set", "Newton"),
    ),
    # With more features than samples, the penalized variables are in u.
    Algorithm(
        "working set",
        _swapped_proximal_newton_points,
        (SEPARABLE, _DENSE, _SWAPPED_L1_PENALTY, _SWAPPED_SMOOTH_LOSS),
        supersedes=("Newton",),
    ),
    Algorithm(
        "Newton", proximal_newton_points, (SEPARABLE, _DENSE, _SMOOTH_LOSS, _ENTROPY_OR_NO_BOUNDS, _SMALL_SYSTEM)
    ),
    Algorithm(
        "interior point",
        lambda saddle, options, _: screened_points(saddle, options),
        (SEPARABLE, _DENSE, _SMALL_SYSTEM),
    ),
)


def _estimated_nonzeros(saddle: SaddleProblem) -> float:
    parts = [scaled for *_, scaled in saddle.design.blocks]
    count = 0.0
    for part in parts + ([ScaledMatrix.of(saddle.form.matrix)] if saddle.form else []):
        if isinstance(part.matrix, np.ndarray):
            sample = part.matrix[:: 1 + len(part.matrix) // _SAMPLED_ROWS]
            count += part.stored_entries * np.count_nonzero(sample) / sample.size
        elif part.matrix is not None:
            count += part.stored_entries
    return count
