"""The algorithms for functions of a matrix's eigenvalues or singular values."""

from __future__ import annotations

from collections.abc import Iterator

from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.algorithm import Algorithm
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.spectral.admm import admm_points
from lagrange.solve.structured.spectral.splitting import Splitting
from lagrange.solve.structured.warm_start import WarmStarts


def _splitting(saddle: SaddleProblem) -> Splitting | None:
    if saddle.form or not (saddle.x_blocks or saddle.u_blocks):
        return None
    found = Splitting.of(saddle) or Splitting.of(saddle.swapped)
    # ADMM is slow to reach the last digits of a linear semidefinite program.
    return None if found is None or found.is_linear else found


def _points(saddle: SaddleProblem, options: SolveOptions, warm_starts: WarmStarts | None) -> Iterator[Iterate]:
    splitting = _splitting(saddle)
    assert splitting is not None
    for x, u in admm_points(splitting, options, warm_starts):
        yield (x, u) if splitting.saddle is saddle else (u, x)


def _is_spectral(saddle: SaddleProblem) -> bool:
    """One matrix has an entrywise cost, and a log determinant, a nuclear norm or a least-squares cone."""
    return _splitting(saddle) is not None


ALGORITHMS = (Algorithm("ADMM", _points, (_is_spectral,), rank=-20),)
