"""The algorithms that update one entry or group at a time, in compiled loops."""

from lagrange.solve.structured.algorithm import Algorithm

ALGORITHMS: tuple[Algorithm, ...] = ()
