"""Strict bounds, as in `var x > 0` and `var X pd`, which a solver takes to be closed."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lagrange.solve.conic.checking import Point, size_of
from lagrange.solve.conic.cones import interior_direction
from lagrange.solve.conic.entries import bounds, family
from lagrange.solve.conic.scaling import equilibration
from lagrange.solve.conic.side_solver import SideSolver
from lagrange.solve.conic.solvers import Settings
from lagrange.solve.tolerances import ON_STRICT_BOUND


def on_strict_bounds(side: SideSolver, point: Point) -> Iterator[str]:
    """Yield the variables that have an entry, or an eigenvalue, on a strict bound."""
    strictly = [v for v in side.problem.variables if v.definite == "pd" or v.strict_lower or v.strict_upper]
    if not strictly:
        return
    evaluator, near = side.checker.evaluator, ON_STRICT_BOUND * max(1, size_of(point))
    for variable in strictly:
        value = point[variable.name]
        if variable.definite == "pd" and value.size and np.linalg.eigvalsh(value).min() <= near:
            yield variable.name
        elif variable.strict_lower or variable.strict_upper:
            exists = family(evaluator, variable.axes, variable.guard).exists
            ends = zip((variable.strict_lower, variable.strict_upper), bounds(evaluator, variable), strict=True)
            if any(strict and (exists & (np.abs(value - end) <= near)).any() for strict, end in ends):
                yield variable.name


def never_inside(side: SideSolver, point: Point) -> str:
    """Return a variable that a phase I solve cannot move off its strict bounds, or an empty string."""
    touching = list(on_strict_bounds(side, point))
    for variable in (candidate for candidate in side.problem.variables if candidate.name in touching):
        whole, rows = side.lowered.program, side.lowered.domain_rows[variable.name]
        slopes = whole.A[rows].sum(1)
        strict = np.where(slopes > 0, variable.strict_lower, variable.strict_upper)
        strict = np.where(whole.rows_of("psd")[rows], variable.definite == "pd", strict)
        direction = np.zeros(whole.b.size)
        direction[rows[strict]] = interior_direction(whole)[rows[strict]]
        restrictions, picked = whole.restrictions()
        loosened = equilibration(restrictions).applied(restrictions).phase_one(picked @ direction)
        solution = side.solved(loosened, Settings("CLARABEL" if loosened.curved else "HIGHS"))
        if solution.status == "optimal" and solution.x is not None and -solution.x[-1] < ON_STRICT_BOUND / 10:
            return variable.name
    return ""
