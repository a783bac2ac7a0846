"""Choosing among the structured algorithms by what each needs of a problem."""

from __future__ import annotations

from collections.abc import Iterator

from lagrange.solve.options import SolveOptions
from lagrange.solve.structured import banded, coordinate, dense, linear, matrix_free, spectral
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
    lacking: dict[str, dict[str, None]] = {}
    superseded: set[str] = set()
    applied = False
    for algorithm in ALGORITHMS:
        if algorithm.name in superseded:
            continue
        given = saddle if algorithm.reads_diagonals else saddle.without_diagonals
        if requirement := algorithm.unmet(given):
            lacking.setdefault(requirement.description, {})[algorithm.name] = None
        else:
            applied = True
            superseded.update(algorithm.supersedes)
            yield algorithm.name, algorithm.points(given, options, warm_starts)
    if not applied:
        needs = (f"{description} ({', '.join(names)})" for description, names in lacking.items())
        raise Unstructured(f"each algorithm needs what the model lacks: {'; '.join(needs)}")
