"""Lagrangian relaxation of chosen constraints: which they are, the subproblem, and how that separates."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence

from lagrange.algebra import ranges
from lagrange.algebra.nodes import Expr, Index, Ref, Tensor
from lagrange.algebra.normal import entry
from lagrange.algebra.problem import Constraint, Problem
from lagrange.algebra.rewrite import replace, walk
from lagrange.algebra.terms import factor_terms, is_affine, product_of
from lagrange.duality.lagrangian import lagrangian, multiplier_of
from lagrange.errors import LagrangeError

_MOST_CHOICES = 1000


def listed(names: str | Iterable[str]) -> list[str]:
    """One name may stand for a list of it."""
    return [names] if isinstance(names, str) else list(names)


def labels_called(problem: Problem, name: str) -> set[str]:
    """Find the constraints that go by this label or multiplier's name; a chain's label means both of its ends."""
    by_label = {row.label for row in problem.constraints if name in (row.label, row.label.partition(".")[0])}
    return by_label or {row.label for row in problem.constraints if name == multiplier_of(row).name}


def is_row_pattern(name: str) -> bool:
    """No label holds a wildcard or a subscript."""
    return not set(str(name)).isdisjoint("*?[")


def chosen(problem: Problem, names: str | Iterable[str]) -> tuple[Constraint, ...]:
    """Find the constraints that go by these names, and refuse a name that none has."""
    labels = ", ".join(row.label for row in problem.constraints)
    mend = f"choose among: {labels}" if labels else "this model has no constraints"
    wanted = listed(names)
    if not wanted:
        raise LagrangeError("no constraint was named to be relaxed", mend)
    found = set()
    for name in wanted:
        if not (matches := labels_called(problem, name)):
            rows = "; single rows and patterns can be relaxed only in solving" if is_row_pattern(name) else ""
            raise LagrangeError(f"there is no constraint called {name!s:.40} to relax", mend + rows)
        found |= matches
    return tuple(row for row in problem.constraints if row.label in found)


def subproblem(problem: Problem, relaxed: Sequence[Constraint]) -> Problem:
    """Build the problem that optimizes the Lagrangian of these constraints under the others, given the multipliers."""
    multipliers = [dataclasses.replace(multiplier_of(row), kind="param") for row in relaxed]
    as_data = {symbol.name: Tensor(entry(symbol, *symbol.axes), symbol.axes) for symbol in multipliers}
    objective = replace(lagrangian(dataclasses.replace(problem, constraints=tuple(relaxed))), as_data)
    labels = {row.label for row in relaxed}
    return dataclasses.replace(
        problem,
        symbols=(*problem.symbols, *multipliers),
        objective=objective * problem.sign,
        constraints=tuple(row for row in problem.constraints if row.label not in labels),
        outputs=(),
    )


def separating_index(problem: Problem) -> Index | None:
    """Find an index such that no constraint and no nonlinear term holds entries for two of its values."""
    rows = [(row.expr, row.axes[: -2 if row.cone == "<<" else None]) for row in problem.constraints]
    for term in factor_terms(problem.objective):
        if not is_affine(term.expr):
            rows.append((product_of(term.unknown), term.bound))
    coupled = [variable for variable in problem.variables if any(variable.name in expr.variables for expr, _ in rows)]
    if not coupled:
        return None
    options = [range(len(variable.axes) - (2 if variable.symmetric else 0)) for variable in coupled]
    for choice in itertools.islice(itertools.product(*options), _MOST_CHOICES):
        position = {variable.name: k for variable, k in zip(coupled, choice, strict=True)}
        shared = [_shared_index(expr, axes, position) for expr, axes in rows if expr.variables]
        if all(index is not None and shared[0] and ranges.same_range(index, shared[0]) for index in shared):
            return shared[0]
    return None


def _shared_index(expr: Expr, axes: Sequence[Index], position: Mapping[str, int]) -> Index | None:
    refs = [factor for factor in walk(expr) if isinstance(factor, Ref) and factor.symbol.kind == "var"]
    found = {ref.indices[position[ref.symbol.name]].factor for ref in refs}
    return next((axis for axis in axes if found == {axis}), None)
