"""The algorithms that update one entry or group at a time, in compiled loops."""

from lagrange.solve.structured.algorithm import Algorithm, Requirement
from lagrange.solve.structured.coordinate.points import coordinate_points
from lagrange.solve.structured.coordinate.sides import is_first_choice, updated_side

_NAME = "coordinate descent"
_PENALIZED = Requirement(
    "a smooth or piecewise linear loss, with bounds or norms on the other side",
    lambda saddle: updated_side(saddle) is not None,
)
_FIRST_CHOICE = Requirement("a sparse solution, or few samples for each feature", is_first_choice)

ALGORITHMS = (
    Algorithm(_NAME, coordinate_points, (_PENALIZED, _FIRST_CHOICE), supersedes=(_NAME,), rank=-1),
    Algorithm(_NAME, coordinate_points, (_PENALIZED,), rank=6),
)
