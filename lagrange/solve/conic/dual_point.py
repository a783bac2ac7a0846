"""A point of the derived dual, made of the multipliers that a solver found for the primal."""

from __future__ import annotations

import math

import numpy as np

from lagrange.duality import Derivation
from lagrange.duality.lagrangian import multiplier_of
from lagrange.errors import LagrangeError
from lagrange.evaluation.operands import Array
from lagrange.solve.conic.checking import Checked, Checker, Point
from lagrange.solve.conic.conjugate_values import conjugate_values
from lagrange.solve.conic.lowering import Lowered
from lagrange.solve.conic.side_solver import Candidate, SideSolver


def dual_candidate(derivation: Derivation, side: SideSolver, checker: Checker, primal: Candidate) -> Candidate | None:
    """Return the checked point, or None if the multipliers give no value to one of the dual's variables."""
    solution, lowered = primal.solution, side.lowered
    if solution is None or solution.x is None or solution.z is None:
        return None
    point = _multipliers(derivation, lowered, solution.z)
    try:
        known = {**primal.checked.point, **point}
        point |= conjugate_values(derivation, checker.evaluator, lowered, solution.x, solution.z, known)
        if any(variable.name not in point for variable in derivation.dual.variables):
            return None
        checked = checker.check(point, _sizes(derivation, side, solution.z, point))
    except LagrangeError:  # Data that suits the primal may make the dual too large, or not finite.
        return None
    # The solver's stationarity residuals are the dual's violations, and the suboptimality holds what they are worth.
    cost = primal.suboptimality + _violation_cost(derivation, checked, primal.checked.point, solution.x)
    return Candidate(checked, primal.solver, violation_cost=cost, from_multipliers=True)


def _multipliers(derivation: Derivation, lowered: Lowered, z: Array) -> dict[str, Array]:
    """Return the multipliers of the constraints and of the declared bounds, by name."""
    names = (multiplier_of(constraint).name for constraint in derivation.primal.constraints)
    point = dict(zip(names, lowered.multipliers(z), strict=True))
    of_bounds = np.zeros(z.size)
    for rows in lowered.domain_rows.values():
        of_bounds[rows] = z[rows]
    slopes = lowered.point(lowered.program.A.T @ np.where(lowered.program.rows_of("psd"), 0, of_bounds))
    symmetric = {variable.name for variable in derivation.primal.variables if variable.symmetric}
    for name, (variable, sign) in derivation.bound_multipliers.items():
        slope = slopes[variable]
        share = (1 + np.eye(slope.shape[-1])) / 2 if variable in symmetric else 1
        point[name] = np.asarray(np.maximum(sign * slope * share, 0))
    return point


def _sizes(derivation: Derivation, side: SideSolver, z: Array, point: Point) -> Point:
    """Return each entry's typical size: for a constraint's multiplier, the largest in equilibrated units."""
    sizes = {name: np.broadcast_to(np.abs(array).max(initial=0), array.shape) for name, array in point.items()}
    if side.faces is None:
        units = side.equilibrated.rows
        typical = side.lowered.multipliers(units * np.abs(z / units).max(initial=0))
        names = (multiplier_of(constraint).name for constraint in derivation.primal.constraints)
        sizes |= dict(zip(names, typical, strict=True))
    return {variable.name: sizes[variable.name] for variable in derivation.dual.variables}


def _violation_cost(derivation: Derivation, checked: Checked, primal: Point, x: Array) -> float:
    """Weigh each row's violation by the primal variable that it comes from, or else by the solver's largest column."""
    largest, weights = float(np.abs(x).max(initial=0)), []
    for row, residual in zip(derivation.dual.constraints, checked.residuals, strict=True):
        shape, origin = residual.shape, primal.get(row.origin)
        weights.append(origin if origin is not None and origin.shape == shape else np.full(shape, largest))
    cost = checked.weighted_violation(weights) + checked.distance * largest
    return math.inf if math.isnan(cost) else cost
