"""Which models have ranges."""

from __future__ import annotations

from collections.abc import Collection

from lagrange.algebra.nodes import Expr, Group, Ref
from lagrange.algebra.problem import Problem
from lagrange.algebra.terms import factor_terms
from lagrange.errors import LagrangeError
from lagrange.option_names import option
from lagrange.solve.task import Task


def ranging_refusal(task: Task) -> LagrangeError | None:
    """Return why the task's model has no ranges. With its integers to be fixed, only the rest must be linear."""
    restated = task.no_dual is not None or task.derivation.reductions.changes_variables
    problem = task.problem if restated else task.derivation.primal
    asked = option("ranges", python="ranges=True")
    discrete = [variable for variable in problem.variables if variable.integer or variable.values]
    if discrete and not task.options.requests.fix_integers:
        fixed = option("fix_integers", python="fix_integers=True")
        return LagrangeError(
            f"{asked} needs a linear program, and {discrete[0].name} takes separate values",
            f"add {fixed} for the ranges with the integers fixed, or give it an interval",
            discrete[0].place,
        )
    mend = f"solve it without {asked}; abs, max and min can be written with further variables and rows"
    continuous = {variable.name for variable in problem.variables if variable not in discrete}
    if not _is_linear(problem.objective, continuous):
        cause = f"{asked} needs a linear program, and the objective is not linear"
        return LagrangeError(cause, mend, problem.objective_place)
    for row in problem.constraints:
        if row.cone not in ("==", "<=") or not _is_linear(row.expr, continuous):
            cause = f"{asked} needs a linear program, and the constraint {row.caption} is not linear"
            return LagrangeError(cause, mend, row.place)
    return _matrix_refusal(problem, asked)


def _matrix_refusal(problem: Problem, asked: str) -> LagrangeError | None:
    for variable in problem.variables:
        if variable.definite:
            cause = f"{asked} needs a linear program, and {variable.name} is semidefinite"
            return LagrangeError(cause, f"solve it without {asked}", variable.place)
    mirrored = [(variable.name, variable.place) for variable in problem.variables if variable.symmetric]
    mirrored += [(row.caption, row.place) for row in problem.constraints if row.multiplier and row.multiplier.symmetric]
    for name, place in mirrored:
        cause = f"{asked} moves one entry at a time, and {name} is symmetric"
        return LagrangeError(cause, "write it over one triangle, with a filter such as  if i <= j", place)
    return None


def _is_linear(expr: Expr, names: Collection[str]) -> bool:
    return all(
        len(part.unknown) == 1
        and power == 1
        and (isinstance(factor, Ref) or (isinstance(factor, Group) and _is_linear(factor.expr, names)))
        for part in factor_terms(expr, names)
        for factor, power in part.unknown
    )
