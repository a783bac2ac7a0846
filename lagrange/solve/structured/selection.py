"""The structured algorithms in the order in which they are tried, each with what it needs of a problem."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.direct import direct_points, is_quadratic
from lagrange.solve.structured.operators import MOST_UNKNOWNS, ScaledMatrix, Unstructured
from lagrange.solve.structured.proximal_newton import is_smooth, proximal_newton_points
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.screening import screened_points
from lagrange.solve.structured.smo import is_kernel_box, smo_points
from lagrange.solve.structured.warm_start import WarmStarts

_MOST_FILL = 20
"""The dense algebra may hold this many entries for each nonzero of the data; beyond that, a sparse solver is better."""
_SAMPLED_ROWS = 64


@dataclass(frozen=True)
class Requirement:
    description: str
    """The description completes the sentence "The algorithm needs ..."."""
    holds: Callable[[SaddleProblem], bool]


@dataclass(frozen=True)
class Algorithm:
    name: str
    points: Callable[[SaddleProblem, SolveOptions, WarmStarts | None], Iterator[Iterate]]
    requirements: tuple[Requirement, ...]
    supersedes: tuple[str, ...] = ()
    """If this algorithm applies, later ones with these names are not tried, since they could do no better."""

    def why_not(self, saddle: SaddleProblem) -> str | None:
        """Return the first requirement that the problem fails, as a clause, or None if the algorithm applies."""
        unmet = (requirement for requirement in self.requirements if not requirement.holds(saddle))
        return next((f"{self.name} needs {requirement.description}" for requirement in unmet), None)


def _swapped_proximal_newton_points(
    saddle: SaddleProblem, options: SolveOptions, warm_starts: WarmStarts | None
) -> Iterator[Iterate]:
    return (iterate[::-1] for iterate in proximal_newton_points(saddle.swapped, options, warm_starts))


def _is_dense(saddle: SaddleProblem) -> bool:
    return saddle.x_cost.size * (saddle.reduced_size + saddle.u_cost.size) <= _MOST_FILL * _estimated_nonzeros(saddle)


_SEPARABLE = Requirement("costs that are sums over entries", lambda saddle: not (saddle.x_blocks or saddle.u_blocks))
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
        (_SEPARABLE, _DENSE, _QUADRATIC, _SMALL_SYSTEM),
        supersedes=("SMO", "working set", "Newton", "interior point"),
    ),
    Algorithm("SMO", smo_points, (_SEPARABLE, _DENSE, _KERNEL_BOX)),
    Algorithm(
        "working set",
        proximal_newton_points,
        (_SEPARABLE, _DENSE, _SMOOTH_LOSS, _L1_PENALTY),
        supersedes=("working set", "Newton"),
    ),
    # With more features than samples, the penalized variables are in u.
    Algorithm(
        "working set",
        _swapped_proximal_newton_points,
        (_SEPARABLE, _DENSE, _SWAPPED_L1_PENALTY, _SWAPPED_SMOOTH_LOSS),
        supersedes=("Newton",),
    ),
    Algorithm(
        "Newton", proximal_newton_points, (_SEPARABLE, _DENSE, _SMOOTH_LOSS, _ENTROPY_OR_NO_BOUNDS, _SMALL_SYSTEM)
    ),
    Algorithm(
        "interior point",
        lambda saddle, options, _: screened_points(saddle, options),
        (_SEPARABLE, _DENSE, _SMALL_SYSTEM),
    ),
)


def applicable_algorithms(
    saddle: SaddleProblem, options: SolveOptions, warm_starts: WarmStarts | None
) -> Iterator[tuple[str, Iterator[Iterate]]]:
    """Yield the name and the points of each algorithm that applies. If none does, raise `Unstructured`."""
    if not saddle.x_cost.size:
        raise Unstructured("presolve left no variables on one side")
    reasons: list[str] = []
    superseded: set[str] = set()
    for algorithm in ALGORITHMS:
        if algorithm.name in superseded:
            continue
        if reason := algorithm.why_not(saddle):
            reasons.append(reason)
        else:
            superseded.update(algorithm.supersedes)
            yield algorithm.name, algorithm.points(saddle, options, warm_starts)
    if len(reasons) == len(ALGORITHMS):
        raise Unstructured("; ".join(dict.fromkeys(reasons)))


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
