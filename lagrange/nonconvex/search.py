"""Choosing the method that can prove a problem's optimum."""

from __future__ import annotations

import math

from lagrange.nonconvex.complementarity import by_factors
from lagrange.nonconvex.enumeration import by_faces, by_points
from lagrange.nonconvex.flat import Flat
from lagrange.nonconvex.mixed import mixed_program
from lagrange.nonconvex.outcome import Outcome
from lagrange.nonconvex.univariate import by_calculus
from lagrange.numeric.effort import Terms


def global_minimum(flat: Flat, terms: Terms) -> Outcome:
    """An empty outcome if no method applies."""
    if (flat.lower > flat.upper).any():
        return Outcome("its bounds", bound=math.inf)
    mixed = mixed_program(flat)
    if mixed is not None and mixed.program.linear:
        return mixed.solved(terms)
    if outcome := by_points(flat, terms):
        return outcome
    if mixed is not None:
        return mixed.solved(terms)
    alone = by_calculus(flat, terms) if flat.size == 1 else None
    return alone or by_faces(flat, terms) or by_factors(flat, terms, global_minimum) or Outcome()
