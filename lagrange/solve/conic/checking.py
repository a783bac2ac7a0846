"""The objective value and the constraint residuals of a point, computed from the problem's expressions."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagrange.algebra.nodes import Expr, Ref, Symbol, Term
from lagrange.algebra.problem import Constraint, Problem
from lagrange.evaluation.contraction import contract_sizes, times
from lagrange.evaluation.domains import domain_distance
from lagrange.evaluation.evaluate import Evaluator, as_float
from lagrange.evaluation.operands import POINT, Array, Dense, dense, spread, unrepeated, volume
from lagrange.solve.conic.entries import Family, bounds, family
from lagrange.solve.conic.extended import ExtendedEvaluator
from lagrange.solve.tolerances import NOISE_FLOOR

Point = Mapping[str, Array]

_MOST_CANCELLED = 10.0
"""Whole numbers are known exactly, so a big M that they switch off excuses no more than a term of this size."""
_LARGE_TERMS = 1e6
"""Beside terms of this size, floats no longer hold the 1e-8 by which a point with integers may miss a row."""


@dataclass(frozen=True)
class Residual:
    """The residual measures one constraint at a point. A matrix inequality has one entry for each matrix."""

    excess: Array
    """This is positive where the constraint is violated, and minus the slack elsewhere."""
    scale: Array
    """This is the size of the terms that make up the excess."""
    outside: Array | None = None
    """This is the `overshoot`, unless that is the positive part of the excess."""

    @property
    def overshoot(self) -> Array:
        """Return the part of the expression that lies outside the cone, in the constraint's shape."""
        return np.maximum(self.excess, 0) if self.outside is None else self.outside

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.excess if self.outside is None else self.outside).shape

    @cached_property
    def violation(self) -> float:
        return float(self.excess.max(initial=0))

    @cached_property
    def share(self) -> float:
        """Return the greatest violation, relative to the size of its terms."""
        if self.violation == 0:
            return 0.0
        violated = ~(self.excess <= 0)
        with np.errstate(all="ignore"):
            return float((self.excess[violated] / self.scale[violated]).max(initial=0))

    def weighted_violation(self, multiplier: Array) -> float:
        if self.outside is None:
            violated = ~(self.excess <= 0)
            weights = np.broadcast_to(multiplier, self.shape)[violated]
            return float(np.abs(times(self.excess[violated], weights)).sum())
        products = times(self.outside, multiplier)
        return float(np.abs(products.sum((-2, -1)) if products.ndim > self.excess.ndim else products).sum())

    def lagrangian_size(self, multiplier: Array) -> float:
        """Return the size of the constraint's terms in the Lagrangian."""
        sizes = np.trace(multiplier, axis1=-2, axis2=-1) if multiplier.ndim > self.excess.ndim else multiplier
        factors = [Dense(array.ravel(), (POINT,)) for array in np.broadcast_arrays(sizes, self.scale)]
        return float(dense(contract_sizes(factors, ())).array)


@dataclass(frozen=True, eq=False)
class Checked:
    point: Point
    """The point has been projected onto the variables' declared domains."""
    value: float
    residuals: tuple[Residual, ...]
    violation: float
    relative_violation: float
    distance: float
    """This is the distance from the domains of the atoms."""

    def feasible(self, tol: float) -> bool:
        return math.isfinite(self.value) and self.relative_violation <= tol

    def weighted_violation(self, multipliers: Sequence[Array]) -> float:
        """Return the sum of the violations, each weighted by its multiplier."""
        pairs = zip(self.residuals, multipliers, strict=True)
        return sum(residual.weighted_violation(multiplier) for residual, multiplier in pairs)

    def violation_cost(self, multipliers: Sequence[Array]) -> float:
        """Estimate the most that the objective can have gained from the violations, given these multipliers.

        A solver gives no multiplier to a constraint that it takes to be slack. So the worst relative violation
        is also weighted as if every constraint were violated by that share.
        """
        pairs = list(zip(self.residuals, multipliers, strict=True))
        weighted = self.weighted_violation(multipliers)
        worst = max((residual.share for residual in self.residuals), default=0)
        size = worst and sum(residual.lagrangian_size(multiplier) for residual, multiplier in pairs)
        return float(np.max([weighted, worst * size]))


class Checker:
    """The checker evaluates points of any problem, convex or not."""

    def __init__(self, problem: Problem, evaluator: Evaluator) -> None:
        self.problem, self.evaluator = problem, evaluator

    @cached_property
    def families(self) -> list[Family]:
        return [family(self.evaluator, constraint.axes, constraint.guard) for constraint in self.problem.constraints]

    @cached_property
    def _integers(self) -> set[str]:
        return {variable.name for variable in self.problem.variables if variable.integer}

    @cached_property
    def _constrained(self) -> set[str]:
        """The variables that some constraint holds in a linear term."""
        terms = (term for constraint in self.problem.constraints for term in constraint.expr.terms)
        return {name for term in terms if _is_linear(term) for name in term.variables}

    @cached_property
    def _extended(self) -> Evaluator:
        return ExtendedEvaluator(self.evaluator.values)

    def check(self, point: Point, sizes: Point | None = None, literal: bool = False) -> Checked:
        """Project and evaluate a point. `sizes` gives each entry's expected size; the default is the largest."""
        with np.errstate(all="ignore"):
            moved = {
                variable.name: self._projected(variable, point[variable.name]) for variable in self.problem.variables
            }
            inside = {name: array for name, (array, _) in moved.items()}
            if sizes is None:
                largest = size_of(inside)
                sizes = {name: np.broadcast_to(largest, array.shape) for name, array in inside.items()}
            here = self.evaluator.at(inside, slack=math.inf, literal=literal, cached=True)
            raised = here.at({name: _raised(inside[name], sizes[name]) for name in self._constrained})
            pairs = list(zip(self.problem.constraints, self.families, strict=True))
            residuals = tuple(self._residual(row, points, here, raised, inside, sizes) for row, points in pairs)
            del raised
            distances = [domain_distance(here, self.problem.objective), *(off for _, off in moved.values())]
            distances += [domain_distance(here, row.expr, points.scope) for row, points in pairs if volume(points.box)]
            distance = np.max(distances)
            typical = distance and NOISE_FLOOR * size_of(sizes)
            absolute = np.max([distance, *(residual.violation for residual in residuals)])
            relative = np.max(
                [distance and distance / np.float64(typical), *(residual.share for residual in residuals)]
            )
            value = here.number(self.problem.objective)
        absolute, relative = np.where(np.isnan([absolute, relative]), np.inf, [absolute, relative])
        return Checked(inside, value, residuals, float(absolute), float(relative), float(distance))

    def _projected(self, variable: Symbol, value: Array) -> tuple[Array, float]:
        """Return a nearby point of the variable's domain, and by how much it still misses that domain."""
        value = given = np.asarray(value, dtype=float)
        if not value.size:
            return value, 0.0
        if variable.symmetric:
            value = (value + value.mT) / 2
        if variable.definite:
            value = value + _positive_part(-value)
        if variable.values:
            allowed = np.array([as_float(number) for number in variable.values])
            value = allowed[np.searchsorted((allowed[1:] + allowed[:-1]) / 2, value)]
        off: Array = np.zeros(())
        if variable.lower is not None or variable.upper is not None:
            lower, upper = bounds(self.evaluator, variable)
            lower, upper = (np.ceil(lower), np.floor(upper)) if variable.integer else (lower, upper)
            lower, upper = unrepeated(lower), unrepeated(upper)
            value, off = np.clip(value, lower, upper), np.where(lower > upper, lower - upper, 0)
        if variable.integer:
            value = np.rint(value)
        if variable.guard is not None:
            exists = family(self.evaluator, variable.axes, variable.guard).exists
            value, off = np.where(exists, value, 0), np.where(exists, off, 0)
        indefinite = -np.linalg.eigvalsh(value).min() if variable.definite else 0
        # Adding 0 turns -0 into 0, and must not change the caller's array.
        value = value + 0.0 if np.may_share_memory(value, given) or not value.ndim else np.add(value, 0.0, out=value)
        return np.asarray(value), float(max(off.max(), indefinite))

    def _residual(
        self, constraint: Constraint, points: Family, here: Evaluator, raised: Evaluator, point: Point, sizes: Point
    ) -> Residual:
        if not volume(points.box):
            nothing = np.zeros(points.shape[:-2] if constraint.cone == "<<" else points.shape)
            return Residual(nothing, nothing, np.zeros(points.shape))
        expr = constraint.expr
        scale = self._scale(expr, points, here, raised, sizes)
        if expr.variables & self._integers:
            here = self._extended.at(point, here.slack, here.literal) if (scale > _LARGE_TERMS).any() else here
            exact = Expr({term: weight for term, weight in expr.terms.items() if term.variables <= self._integers})
            left = np.abs(spread(here.operand(exact, points.scope), points.box)) + _MOST_CANCELLED
            scale = np.minimum(scale, left + self._scale(expr - exact, points, here, raised, sizes))
        value, scale = points.placed(spread(here.operand(expr, points.scope), points.box)), points.placed(scale)
        scale = scale if math.isfinite(scale.max()) else np.where(np.isfinite(scale), scale, 0)
        if constraint.cone == "==":
            return Residual(np.abs(value), scale, value)
        if constraint.cone == "<=":
            return Residual(value, scale)
        if not np.isfinite(value).all():
            return Residual(np.full(value.shape[:-2], np.inf), np.zeros(value.shape[:-2]), np.zeros(value.shape))
        value = (value + value.mT) / 2
        spectrum, vectors = np.linalg.eigh(value)
        worst = np.abs(vectors[..., -1])
        along = np.einsum("...i,...ij,...j->...", worst, scale, worst)
        return Residual(spectrum[..., -1], np.maximum(along, NOISE_FLOOR * scale.max((-2, -1))), _positive_part(value))

    def _scale(self, expr: Expr, points: Family, here: Evaluator, raised: Evaluator, sizes: Point) -> Array:
        linear = {term: weight for term, weight in expr.terms.items() if _is_linear(term)}
        scale = spread(raised.magnitude(Expr(linear), points.scope), points.box)
        for term, weight in expr.terms.items():
            if term not in linear:
                floor = NOISE_FLOOR * max(float(unrepeated(sizes[name]).max(initial=0)) for name in term.variables)
                data = Term(tuple(item for item in term.factors if not item[0].variables), term.bound)
                for factor, part in ((1.0, term), (floor, data)):
                    scale = scale + factor * spread(here.magnitude(Expr({part: weight}), points.scope), points.box)
        return scale


def size_of(point: Point) -> float:
    arrays = map(unrepeated, point.values())
    return max((float(np.maximum(array.max(initial=0), -array.min(initial=0))) for array in arrays), default=0) + 0.0


def _raised(value: Array, sizes: Array) -> Array:
    """Return the size that each entry counts as having."""
    raised = np.abs(value)
    raised += NOISE_FLOOR * unrepeated(sizes)
    return raised


def _is_linear(term: Term) -> bool:
    unknown = [item for item in term.factors if item[0].variables]
    return not unknown or (len(unknown) == 1 and isinstance(unknown[0][0], Ref) and unknown[0][1] == 1)


def _positive_part(matrices: Array) -> Array:
    spectrum, vectors = np.linalg.eigh(matrices)
    return np.asarray((vectors * np.maximum(spectrum, 0)[..., None, :]) @ vectors.mT)
