"""Choosing among the structured algorithms by what each needs of a problem."""

from __future__ import annotations

from collections.abc import Iterator

from lagrange.solve.options import SolveOptions
from lagrange.solve.structured import banded, coordinate, dense, linear, matrix_free, spectral
from lagrange.solve.structured.block_costs import GroupBall, GroupNorm
from lagrange.solve.structured.matrix_free.augmented_lagrangian import has_proximal_maps
from lagrange.solve.structured.operators import Unstructured
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.warm_start import WarmStarts

_FAMILIES = (banded, linear, spectral, matrix_free, coordinate, dense)
ALGORITHMS = tuple(
    sorted((algorithm for family in _FAMILIES for algorithm in family.ALGORITHMS), key=lambda algorithm: algorithm.rank)
)


def applicable_algorithms(
    saddle: SaddleProblem, options: SolveOptions, warm_starts: WarmStarts | None
) -> Iterator[tuple[str, Iterator[Iterate]]]:
    """Yield the name and the points of each algorithm that applies. If none does, raise `Unstructured`."""
    if not saddle.x_cost.size:
        raise Unstructured("presolve left no variables on one side")
    superseded: set[str] = set()
    applied = False
    for algorithm in ALGORITHMS:
        if algorithm.name in superseded:
            continue
        given = saddle if algorithm.reads_diagonals else saddle.without_diagonals
        if algorithm.applies_to(given):
            applied = True
            superseded.update(algorithm.supersedes)
            yield algorithm.name, algorithm.points(given, options, warm_starts)
    if not applied:
        raise Unstructured(_obstacle(saddle.without_diagonals))


def _obstacle(saddle: SaddleProblem) -> str:
    """Return the part of the model that most likely keeps every algorithm from it, with what to try."""
    blocks = [block for _, block in (*saddle.x_blocks, *saddle.u_blocks)]
    if not all(isinstance(block, GroupBall | GroupNorm) for block in blocks):
        return "a matrix cone or norm is fast only beside entrywise terms in the same matrix, so try it with only those"
    if saddle.form is not None:
        return "this quadratic form is too large, too sparse or beside a norm, so try writing it as sum_squares(F*x)"
    if saddle.x_cost.functions and saddle.u_cost.functions:
        return "both the loss and the penalty have logarithms, exponentials or powers, so try making one quadratic"
    if not has_proximal_maps(saddle):
        return "a norm shares its variables with a bound or another term, so try the model without one of them"
    return "the data is sparse enough for a general solver to suit it best"
