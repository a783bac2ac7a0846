"""The algorithms for linear programs with far more columns than rows."""

from lagrange.solve.structured.algorithm import Algorithm

ALGORITHMS: tuple[Algorithm, ...] = ()
