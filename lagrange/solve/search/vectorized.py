"""A problem in standard form, as functions of one vector: the objective, inequalities and equations."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from lagrange.algebra.nodes import ZERO, Tensor
from lagrange.algebra.normal import entry
from lagrange.algebra.problem import Problem
from lagrange.analysis.convexity import convex_form
from lagrange.analysis.facts import Facts
from lagrange.analysis.polynomials import as_polynomial
from lagrange.analysis.unproven import Unproven
from lagrange.duality.state import condition
from lagrange.evaluation.evaluate import Evaluator, as_float
from lagrange.evaluation.evidence import DataEvidence
from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.conic.checking import Checker, Point
from lagrange.solve.conic.entries import bounds, family, variable_columns
from lagrange.solve.conic.lowering import Lowered
from lagrange.solve.conic.lowering import lower as lower_to_cones
from lagrange.solve.search.float_polynomials import FloatPolynomials, polynomials

_MOST_CHOICES = 1_000_000
_ROW_ROUNDING = 1e-11
"""A violation under this fraction of a row's coefficients is rounding, as at a root that was computed in floats."""
_ROOT_TOLERANCE = 1e-9
"""A root may have this relative residual, or lie this far outside its bounds, since `np.roots` is inexact."""
_EXACT_ROOT_RESIDUAL = 1e-15
"""A cluster's centre replaces its roots only if its residual is at machine precision."""
_CLUSTER_RADIUS = 0.05
"""Rounding spreads a root of multiplicity m by about 1e-16^(1/m), which this relative radius covers to m = 10."""


def _integer_bounds(lower: Array, upper: Array, strict: tuple[bool, bool]) -> tuple[Array, Array]:
    return np.floor(lower) + 1 if strict[0] else np.ceil(lower), np.ceil(upper) - 1 if strict[1] else np.floor(upper)


def _real_roots(coefficients: Array) -> Array:
    """Return the real roots. A repeated root comes out as a ring of complex ones, whose centre is accurate."""

    def error(points: Array) -> Array:
        size = np.polyval(np.abs(coefficients), np.abs(points))
        return np.asarray(np.abs(np.polyval(coefficients, points)) / np.where(size > 0, size, 1))

    roots = np.roots(coefficients)
    near = np.abs(roots[:, None] - roots) <= _CLUSTER_RADIUS * np.abs(roots)
    centres = (near @ roots / near.sum(1)).real
    found = np.where(error(centres) <= _EXACT_ROOT_RESIDUAL, centres, roots.real)
    return found[error(found) <= _ROOT_TOLERANCE]


def convex_or_none(problem: Problem, evaluator: Evaluator) -> Problem | None:
    """Return the problem in convex form, if this data proves it convex but for its discrete domains."""
    try:
        return convex_form(problem, Facts(DataEvidence(evaluator.values)))
    except Unproven:
        return None


class VectorizedProblem:
    """A matrix inequality becomes one row for each of its eigenvalues."""

    def __init__(self, problem: Problem, evaluator: Evaluator) -> None:
        self.problem, self.evaluator, self.checker = problem, evaluator, Checker(problem, evaluator)
        self.columns: dict[str, Positions] = {}
        """Each variable's columns have its shape, with -1 where a filter leaves no entry."""
        self.size = 0
        self._listed: dict[int, Array] = {}
        ends, integer = [np.zeros((2, 0))], [np.zeros(0, bool)]
        for variable in problem.variables:
            self.columns[variable.name], distinct = variable_columns(evaluator, variable, self.size)
            new = self.size + np.arange(distinct.sum())
            self.size += new.size
            lower, upper = (end[distinct] for end in bounds(evaluator, variable))
            strict = variable.strict_lower, variable.strict_upper
            ends.append(np.array(_integer_bounds(lower, upper, strict) if variable.integer else (lower, upper)))
            integer.append(np.full(new.size, variable.integer))
            if variable.values:
                self._listed |= dict.fromkeys(new.tolist(), np.array([*map(as_float, variable.values)]))
        self.lower, self.upper = np.hstack(ends)
        self.integer = np.concatenate(integer)
        definite = (variable for variable in problem.variables if variable.definite)
        domains = [row for matrix in definite if (row := condition(-entry(matrix, *matrix.axes), "<<", matrix.axes))]
        self._constraints = [*problem.constraints, *domains]
        self.functions = [Tensor(problem.objective * problem.sign)]
        self.functions += [
            Tensor(constraint.expr * constraint.guard, constraint.axes) for constraint in self._constraints
        ]
        exists = [family(evaluator, constraint.axes, constraint.guard).exists for constraint in self._constraints]
        exists = [
            e[..., 0] if constraint.cone == "<<" else e for constraint, e in zip(self._constraints, exists, strict=True)
        ]
        self.rows = np.flatnonzero(np.concatenate([[True], *(mask.ravel() for mask in exists)]))
        """These are the positions, among all the functions' entries, of those that no filter leaves out."""
        kinds = [
            np.full(e.size, constraint.cone == "==") for constraint, e in zip(self._constraints, exists, strict=True)
        ]
        self.equations = np.concatenate([[False], *kinds])[self.rows[1:]]

    def point(self, x: Array) -> dict[str, Array]:
        padded = np.append(x, 0)
        return {name: np.asarray(padded[columns]) for name, columns in self.columns.items()}

    def vector(self, point: Point) -> Array:
        padded = np.zeros(self.size + 1)
        for name, columns in self.columns.items():
            padded[columns] = point[name]
        return padded[:-1]

    @cached_property
    def polynomials(self) -> FloatPolynomials | None:
        if any(constraint.cone == "<<" for constraint in self._constraints):
            return None
        with np.errstate(all="ignore"):
            return polynomials(self.functions, self.rows, self.columns, self.size, self.evaluator)

    @cached_property
    def conic_relaxation(self) -> Lowered | None:
        """Return the cone program, if the problem is convex once its discrete domains are relaxed to intervals."""
        convex = convex_or_none(self.problem, self.evaluator)
        return None if convex is None else lower_to_cones(convex, self.evaluator)

    @property
    def evaluation_cost(self) -> int:
        """Estimate the time to evaluate the functions once, in multiplications."""
        return (
            200_000 if self.polynomials is None else self.polynomials.monomials.size + self.polynomials.coefficients.nnz
        )

    def values(self, points: Array) -> Array:
        """Return a row for each function and a column for each point. Outside a domain it is not finite."""
        with np.errstate(all="ignore"):
            if self.polynomials is not None:
                return np.asarray(self.polynomials.coefficients @ self.polynomials.monomial_values(points))
            return np.stack([self._evaluated(x) for x in points], 1)

    def _evaluated(self, x: Array) -> Array:
        at_point = self.evaluator.at(self.point(x))
        arrays = [at_point.array(function) for function in self.functions]
        for k, constraint in enumerate(self._constraints, 1):
            if constraint.cone == "<<":
                finite = np.isfinite(arrays[k]).all()
                spectrum = np.linalg.eigvalsh(arrays[k]) if finite else np.full(arrays[k].shape[:-1], np.inf)
                arrays[k] = np.asarray(spectrum, float)
        return np.concatenate([array.ravel() for array in arrays])[self.rows]

    def objective_and_violation(self, points: Array) -> tuple[Array, Array]:
        """Return each point's objective, and the sum of its violations that are more than rounding."""
        values = self.values(points)
        excess = np.where(self.equations[:, None], np.abs(values[1:]), values[1:])
        size = np.abs(points).max(1, initial=0)
        rounding = np.outer(self._row_sizes, _ROW_ROUNDING * (1 + size))
        violation = np.where(excess <= rounding, 0, np.nan_to_num(excess, nan=np.inf, posinf=np.inf)).sum(0)
        return values[0], np.where(np.isfinite(values[0]), violation, np.inf)

    @cached_property
    def _row_sizes(self) -> Array:
        if self.polynomials is None:
            return np.ones(self.equations.size)
        return np.asarray(np.nan_to_num(abs(self.polynomials.coefficients).sum(1)[1:], posinf=0))

    @cached_property
    def choices(self) -> dict[int, Array]:
        """Return the values of each column that has few, by its domain or as the roots of an equation in it alone."""
        equations = tuple(
            constraint
            for constraint in self.problem.constraints
            if constraint.cone == "==" and as_polynomial(constraint.expr)
        )
        if self.polynomials is None and equations:
            symbols = tuple(
                replace(symbol, definite="") if symbol.kind == "var" else symbol for symbol in self.problem.symbols
            )
            return VectorizedProblem(Problem(symbols, "minimize", ZERO, equations), self.evaluator).choices
        few = np.flatnonzero(self.integer & (self.upper - self.lower < _MOST_CHOICES)).tolist()
        found: dict[int, Array] = {k: np.arange(self.lower[k], self.upper[k] + 1) for k in few} | self._listed
        for row in (np.flatnonzero(self.equations) + 1).tolist() if self.polynomials else ():
            assert self.polynomials is not None
            column, coefficients = self.polynomials.sole_column(row), self.polynomials.univariate_coefficients(row)
            if column is not None and column not in found and not self.integer[column]:
                roots = _real_roots(coefficients[::-1])
                near = np.clip(roots, self.lower[column], self.upper[column])
                found[column] = np.unique(near[np.abs(near - roots) <= _ROOT_TOLERANCE * (1 + np.abs(roots))])
        return found
