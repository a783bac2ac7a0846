"""The algorithms for differences along a sequence, whose matrices are banded."""

from lagrange.solve.structured.algorithm import Algorithm

ALGORITHMS: tuple[Algorithm, ...] = ()
