"""One algebra, in index notation, under both matrix and index syntax."""

# `nodes` must load first: it and `normal` need each other.
from lagrange.algebra import nodes as nodes
