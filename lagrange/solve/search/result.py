"""What a search for a problem's optimum found, and what it proved."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lagrange.solve.conic.checking import Checked, Checker, Point
from lagrange.solve.tolerances import LEAST_POINT_SIZE

_FEASIBILITY_TOLERANCE = 1e-8
"""A point may have this relative violation. There are no multipliers here to estimate the cost of a larger one."""


class NotApplicable(Exception):
    """A global method does not apply to the problem. The message is a clause that says why."""


@dataclass(frozen=True)
class SearchResult:
    """A search's values are those of the problem as a minimization."""

    method: str = ""
    best: Checked | None = None
    """This is the incumbent, the best feasible point that was found."""
    value: float = math.inf
    bound: float = -math.inf
    """The bound is proven to be at most the optimum. It is infinite if no point is feasible."""
    unbounded: bool = False
    ray: Point | None = None
    """The objective is unbounded below along this direction."""
    declined: tuple[str, ...] = ()
    """If no global method applied, these clauses say why each did not."""
    stopped_at: str = ""
    """This names the limit that ended the search before it had a proof, if one did."""
    skipped: bool = False
    """The caller asked for no search."""

    @property
    def relative_gap(self) -> float:
        return (self.value - self.bound) / max(1, abs(self.value))

    def proven(self, tol: float) -> bool:
        return self.best is not None and self.value - self.bound <= tol * max(1, abs(self.value))

    def settled(self, tol: float) -> bool:
        return self.proven(tol) or self.unbounded or self.bound == math.inf


def feasible(checker: Checker, point: Point) -> Checked | None:
    """Return the point, projected onto the variables' domains, if it then meets the constraints."""
    size = max([LEAST_POINT_SIZE, *(float(np.abs(array).max(initial=0)) for array in point.values())])
    checked = checker.check(point, {name: np.full(np.shape(array), size) for name, array in point.items()})
    return checked if checked.feasible(_FEASIBILITY_TOLERANCE) else None


def checked_result(method: str, checker: Checker, point: Point | None, bound: float = -math.inf) -> SearchResult:
    best = None if point is None else feasible(checker, point)
    value = math.inf if best is None else checker.problem.sign * best.value
    return SearchResult(method, best, value, min(bound, value))
