"""The algorithms that need only products with the matrix."""

from lagrange.solve.structured.algorithm import Algorithm

ALGORITHMS: tuple[Algorithm, ...] = ()
