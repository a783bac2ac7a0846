"""Which constraints conflict, in a nonconvex model that is proven infeasible."""

from __future__ import annotations

from dataclasses import replace

from lagrange.algebra.nodes import ZERO
from lagrange.algebra.problem import Constraint, Problem
from lagrange.evaluation.evaluate import Evaluator
from lagrange.solve.conic.certifying_solver import CertifyingSolver
from lagrange.solve.options import SolveOptions
from lagrange.solve.report.certificates import conflict_certificate
from lagrange.solve.report.record import Certificate
from lagrange.solve.report.tables import Tables
from lagrange.solve.search.global_search import global_minimum
from lagrange.solve.search.vectorized import VectorizedProblem, convex_or_none

_MOST_FILTERED = 200
"""The deletion filter takes a search for each family of constraints, so it is not run on more than this many."""


def relaxation_conflict(problem: Problem, tables: Tables, options: SolveOptions) -> Certificate | None:
    """Return a Farkas certificate of the convex constraints, with each discrete domain relaxed to an interval."""
    system = replace(problem, objective=ZERO, constraints=())
    singles = (convex_or_none(replace(system, constraints=(row,)), tables.evaluator) for row in problem.constraints)
    convex = replace(system, constraints=tuple(single.constraints[0] for single in singles if single is not None))
    side = CertifyingSolver("relaxation", convex, tables.evaluator, options)
    return None if side.farkas_certificate is None else conflict_certificate(side, side.farkas_certificate, tables)


def conflicting_families(problem: Problem, evaluator: Evaluator, options: SolveOptions) -> tuple[Constraint, ...]:
    """Drop each family of constraints without which the rest is still proven infeasible, and return those that stay."""
    staying = problem.constraints
    for done, row in enumerate(problem.constraints if len(staying) <= _MOST_FILTERED else ()):
        if options.out_of_time:
            break
        others = tuple(other for other in staying if other is not row)
        system = VectorizedProblem(replace(problem, objective=ZERO, constraints=others), evaluator)
        if global_minimum(system, options.with_time_share(1 / (len(problem.constraints) - done))).bound == float("inf"):
            staying = others
    return staying
