"""The algorithms for differences along a sequence, whose matrices are banded."""

from lagrange.solve.structured.algorithm import SEPARABLE, Algorithm, Requirement
from lagrange.solve.structured.banded.band import Band
from lagrange.solve.structured.banded.chain import Chain, chain_points
from lagrange.solve.structured.banded.direct import direct_points, has_normal_equations, is_quadratic
from lagrange.solve.structured.banded.interior_point import banded_interior_points

_CHAIN = Requirement("first differences with a sign or an l1 penalty", lambda saddle: Chain.of(saddle) is not None)
_BANDED = Requirement("a banded matrix", lambda saddle: saddle.form is None and Band.of(saddle.design) is not None)
_QUADRATIC = Requirement("a quadratic with no inequalities", is_quadratic)
_NARROW = Requirement(_BANDED.description, lambda saddle: has_normal_equations(saddle) or _BANDED.holds(saddle))

ALGORITHMS = (
    Algorithm(
        "exact chain", lambda saddle, *_: chain_points(saddle), (SEPARABLE, _CHAIN), rank=-20, reads_diagonals=True
    ),
    Algorithm(
        "banded factorization",
        lambda saddle, options, _: direct_points(saddle, options),
        (SEPARABLE, _QUADRATIC, _NARROW),
        supersedes=("banded interior point",),
        rank=-19,
        reads_diagonals=True,
    ),
    Algorithm(
        "banded interior point",
        lambda saddle, options, _: banded_interior_points(saddle, options),
        (SEPARABLE, _BANDED),
        # These crawl on differences, whose condition number grows with the length.
        supersedes=("Newton-CG", "coordinate descent"),
        rank=-18,
        reads_diagonals=True,
    ),
)
