"""The algorithms for functions of a matrix's eigenvalues."""

from lagrange.solve.structured.algorithm import Algorithm

ALGORITHMS: tuple[Algorithm, ...] = ()
