"""Signs that an optimum is not attained: it is approached, but no point reaches it."""

from __future__ import annotations

from collections.abc import Iterator

from lagrange.solve.conic.checking import Point, size_of
from lagrange.solve.conic.side_solver import SideSolver
from lagrange.solve.conic.solvers import QUICK_SIZE, Settings
from lagrange.solve.conic.strict import on_strict_bounds
from lagrange.solve.pair import PrimalDualPair
from lagrange.solve.verdict import GapChecker

_GROWTH = 1.25
"""A point diverges if its size grows by this factor each time that the accuracy is tightened."""
_LOOSER_ACCURACIES = (1e-6, 1e-3)
"""These are three or more digits apart, so that a diverging point has room to grow between them."""


def attainment_notes(gap_checker: GapChecker, pair: PrimalDualPair, qualified: bool) -> Iterator[str]:
    """Yield the notes for the report. A constraint qualification proves that the multipliers are attained."""
    for name in on_strict_bounds(gap_checker.primal, pair.primal.checked.point):
        yield f"The best point found has {name} on a bound that is strict, so the optimum may not be attained."
    if _diverges(gap_checker.primal, pair.primal.checked.point):
        yield "The optimum appears not to be attained: the point keeps growing as the tolerance is tightened."
    if not qualified and _diverges(gap_checker.dual, pair.dual.checked.point):
        yield "The multipliers appear not to be attained: they keep growing as the tolerance is tightened."


def _diverges(side: SideSolver, point: Point) -> bool:
    """Return whether the point grows with the accuracy. Linear and quadratic programs attain their optima."""
    if not side.solver_statuses or not side.program.curved or side.program.size > QUICK_SIZE or size_of(point) < 10:
        return False
    larger = size_of(point)
    for accuracy in _LOOSER_ACCURACIES:
        x = side.solved(side.program, Settings("CLARABEL", accuracy)).x
        if x is None or _GROWTH * size_of(side.lowered.point(x)) >= larger:
            return False
        larger = size_of(side.lowered.point(x))
    return True
