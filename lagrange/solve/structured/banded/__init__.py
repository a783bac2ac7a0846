"""The algorithms for differences along a sequence, whose matrices are banded, or over an image."""

from collections.abc import Iterator

from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.algorithm import Algorithm, is_separable
from lagrange.solve.structured.banded.band import Band
from lagrange.solve.structured.banded.chain import Chain
from lagrange.solve.structured.banded.direct import direct_points, has_normal_equations, is_quadratic
from lagrange.solve.structured.banded.interior_point import banded_interior_points
from lagrange.solve.structured.banded.least_squares import is_least_squares, least_squares_solution
from lagrange.solve.structured.banded.primal_dual import denoising_side, primal_dual_points
from lagrange.solve.structured.saddle import Iterate, SaddleProblem


def _is_chain(saddle: SaddleProblem) -> bool:
    return (chain := Chain.of(saddle)) is not None and (not chain.link_cost.linear.any() or is_least_squares(chain))


def _chain_points(saddle: SaddleProblem, options: SolveOptions) -> Iterator[Iterate]:
    if (chain := Chain.of(saddle)) and is_least_squares(chain):
        yield least_squares_solution(chain)
    elif chain:
        from lagrange.solve.structured.banded.level_sets import level_set_points

        yield from level_set_points(chain, options)


def _is_banded(saddle: SaddleProblem) -> bool:
    return saddle.form is None and Band.of(saddle.design) is not None


def _has_banded_system(saddle: SaddleProblem) -> bool:
    return has_normal_equations(saddle) or _is_banded(saddle)


def _is_denoising(saddle: SaddleProblem) -> bool:
    """The problem has a squared error, and norms of differences between pairs."""
    return denoising_side(saddle) is not None


ALGORITHMS = (
    Algorithm(
        "exact chain",
        lambda saddle, options, _: _chain_points(saddle, options),
        (is_separable, _is_chain),
        rank=-22,
        reads_diagonals=True,
    ),
    Algorithm(
        "banded factorization",
        lambda saddle, options, _: direct_points(saddle, options),
        (is_separable, is_quadratic, _has_banded_system),
        supersedes=("banded interior point",),
        rank=-21,
        reads_diagonals=True,
    ),
    Algorithm(
        "banded interior point",
        lambda saddle, options, _: banded_interior_points(saddle, options),
        (is_separable, _is_banded),
        # These crawl on differences, whose condition number grows with the length.
        supersedes=("Newton-CG", "coordinate descent", "augmented Lagrangian", "primal-dual gradient"),
        rank=-18,
        reads_diagonals=True,
    ),
    Algorithm(
        "primal-dual gradient",
        lambda saddle, options, _: primal_dual_points(saddle, options),
        (_is_denoising,),
        rank=-17,
    ),
)
