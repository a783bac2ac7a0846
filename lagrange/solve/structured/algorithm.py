"""An algorithm for the saddle problem, with what it needs of one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.warm_start import WarmStarts


class NoSaddlePoint(Exception):
    """An algorithm found a ray of x or u along which that side seems to improve without end."""

    def __init__(self, ray: Iterate) -> None:
        super().__init__()
        self.ray = ray


@dataclass(frozen=True)
class Algorithm:
    name: str
    points: Callable[[SaddleProblem, SolveOptions, WarmStarts | None], Iterator[Iterate]]
    """This yields ever better points, for as long as the check asks for more."""
    requirements: tuple[Callable[[SaddleProblem], bool], ...]
    supersedes: tuple[str, ...] = ()
    """If this algorithm applies, later ones with these names are not tried, since they could do no better."""
    rank: int = 0
    """Algorithms of lower rank are tried first. Those of dense linear algebra have rank 0."""
    reads_diagonals: bool = False
    """Unless this is set, blocks that are stored by diagonals are given as sparse matrices."""

    def applies_to(self, saddle: SaddleProblem) -> bool:
        return all(requirement(saddle) for requirement in self.requirements)


def is_separable(saddle: SaddleProblem) -> bool:
    """The problem has costs that are sums over entries."""
    return not (saddle.x_blocks or saddle.u_blocks)
