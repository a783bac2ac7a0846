"""Partial Lagrangian relaxation: the constraints that are not dualized are kept inside the infimum.

A kept bound moves into its variable's domain. Any other kept constraint must be convex in continuous variables, so
that an auxiliary multiplier stands for it exactly.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from lagrange.algebra import ranges
from lagrange.algebra.nodes import ONE, ZERO, Index, Ref, Symbol, Tensor
from lagrange.algebra.normal import entry
from lagrange.algebra.problem import Constraint, Problem
from lagrange.algebra.rewrite import replace
from lagrange.algebra.terms import factor_terms, is_affine, partition
from lagrange.analysis.facts import Facts
from lagrange.analysis.unproven import Unproven
from lagrange.duality.isolating import as_bound
from lagrange.duality.nonconvex.blocks import failures, is_discrete
from lagrange.duality.reductions.base import Reduction
from lagrange.duality.relaxation import chosen


@dataclass(frozen=True)
class KeptConstraints(Reduction):
    """The variables and the relaxed constraints' multipliers mean the same in both problems."""

    kept: tuple[str, ...]
    """These are the labels of the kept constraints that did not become domains."""

    @classmethod
    def apply(cls, problem: Problem, relax: Collection[str]) -> KeptConstraints:
        relaxed = {row.label for row in chosen(problem, relax)}
        bounded = with_bounds_as_domains(problem, relaxed)
        variables = {variable.name: variable for variable in bounded.variables}
        kept = [row for row in bounded.constraints if row.label not in relaxed]
        for row in kept:
            alone = sum(not row.expr.variables.isdisjoint(other.expr.variables) for other in kept) == 1
            if alone and (name := _assignment_variable(row, variables)) and _is_linear_in(problem, name):
                variables[name] = dataclasses.replace(variables[name], integer=False, values=(), upper=None)
        reduced = _redeclared(bounded, variables)
        for row in (row for row in reduced.constraints if row.label not in relaxed):
            single = dataclasses.replace(reduced, objective=ZERO, constraints=(row,))
            if any(is_discrete(variables[name]) for name in row.expr.variables) or any(failures(single)):
                raise Unproven(
                    f"the dual function has no closed form while the constraint {row.label} is kept",
                    mend="relax it too; or ask for the subproblem, or solve the model to find the best bound by "
                    "a bundle method",
                    place=row.place,
                )
        return cls(problem, reduced, tuple(row.label for row in kept))

    @property
    def weakening(self) -> str:
        kept = (row for row in self.reduced.constraints if row.label in self.kept)
        if all(row.cone in ("==", "<=") and is_affine(row.expr) for row in kept):
            return ""
        return "This may be weaker than the Lagrange dual if the kept constraints have no strictly feasible point."


def with_bounds_as_domains(problem: Problem, staying: Collection[str]) -> Problem:
    """Return the problem with each bound on a whole variable in its domain, unless its label is `staying`."""
    variables = {variable.name: variable for variable in problem.variables}
    rows = tuple(row for row in problem.constraints if row.label in staying or not _move_into_domain(row, variables))
    return _redeclared(dataclasses.replace(problem, constraints=rows), variables)


def _redeclared(problem: Problem, variables: Mapping[str, Symbol]) -> Problem:
    """The expressions must know the new domains too, for signs to be proven from them."""
    declared = {name: Tensor(entry(symbol, *symbol.axes), symbol.axes) for name, symbol in variables.items()}
    return dataclasses.replace(
        problem,
        symbols=tuple(variables.get(symbol.name, symbol) for symbol in problem.symbols),
        objective=replace(problem.objective, declared),
        constraints=tuple(dataclasses.replace(row, expr=replace(row.expr, declared)) for row in problem.constraints),
    )


def _move_into_domain(constraint: Constraint, variables: dict[str, Symbol]) -> bool:
    """Move a bound on a whole variable into its domain, if that end is still open, and say whether it was moved."""
    if constraint.cone != "<=" or len(constraint.expr.variables) != 1:
        return False
    variable = variables[min(constraint.expr.variables)]
    bound = as_bound(constraint, variable, Facts())
    if bound is None or variable.values or bound.replaced is not None:
        return False
    variables[variable.name] = bound.narrowed
    return True


def _assignment_variable(constraint: Constraint, variables: Mapping[str, Symbol]) -> str | None:
    """Name the variable in [0, 1] of which each row picks one entry, or at most one, if no two rows share an entry.

    Such rows are totally unimodular, so a linear function is least at a whole point even if fractions are allowed.
    """
    variable_terms, data = partition(constraint.expr)
    term, *others = factor_terms(variable_terms or ONE)
    ref = term.single
    if others or not isinstance(ref, Ref) or ref.symbol.symmetric or term.data.number is None or data != -term.data:
        return None
    indices = [at.factor for at in ref.indices]
    pairs = zip(indices, ref.symbol.axes, strict=True)
    complete = all(isinstance(index, Index) and ranges.same_range(index, axis) for index, axis in pairs)
    distinct = len(set(indices)) == len(indices) and set(indices) == {*term.bound, *constraint.axes}
    capped = constraint.guard == ONE and (constraint.cone == "==" or term.data.number > 0)
    variable = variables[ref.symbol.name]
    unit = variable.lower == ZERO and variable.upper == ONE and not (variable.strict_lower or variable.strict_upper)
    return variable.name if complete and distinct and capped and unit else None


def _is_linear_in(problem: Problem, name: str) -> bool:
    exprs = [problem.objective, *(row.expr for row in problem.constraints)]
    return all(is_affine(partition(expr, [name])[0]) for expr in exprs)
