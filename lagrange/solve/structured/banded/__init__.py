"""The algorithms for differences along a sequence, whose matrices are banded."""

from lagrange.solve.structured.algorithm import SEPARABLE, Algorithm, Requirement
from lagrange.solve.structured.banded.chain import Chain, chain_points

_CHAIN = Requirement("first differences with a sign or an l1 penalty", lambda saddle: Chain.of(saddle) is not None)

ALGORITHMS = (Algorithm("exact chain", lambda saddle, *_: chain_points(saddle), (SEPARABLE, _CHAIN), rank=-20),)
