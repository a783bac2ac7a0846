"""The algorithms that update one entry or group at a time, in compiled loops."""

from lagrange.solve.structured.algorithm import Algorithm
from lagrange.solve.structured.coordinate.points import coordinate_points
from lagrange.solve.structured.coordinate.sides import is_first_choice, updated_side
from lagrange.solve.structured.saddle import SaddleProblem

_NAME = "coordinate descent"


def _is_penalized_loss(saddle: SaddleProblem) -> bool:
    """The problem has a smooth or piecewise linear loss, with bounds or norms on the other side."""
    return updated_side(saddle) is not None


ALGORITHMS = (
    Algorithm(_NAME, coordinate_points, (_is_penalized_loss, is_first_choice), supersedes=(_NAME,), rank=-1),
    Algorithm(_NAME, coordinate_points, (_is_penalized_loss,), rank=6),
)
