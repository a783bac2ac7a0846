"""Mixed-integer convex programs, which HiGHS solves if they are linear, and branch and bound otherwise."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from lagrange.algebra.problem import Problem
from lagrange.evaluation.evaluate import as_float
from lagrange.evaluation.operands import Array
from lagrange.solve import highs
from lagrange.solve.conic import rays
from lagrange.solve.conic.lowering import Lowered
from lagrange.solve.conic.program import Program
from lagrange.solve.conic.scaling import has_wide_range, integer_equilibration, unscaled
from lagrange.solve.conic.solvers import Settings
from lagrange.solve.options import SolveOptions
from lagrange.solve.search.branch_and_bound import branch_and_bound
from lagrange.solve.search.result import NotApplicable, SearchResult, checked_result
from lagrange.solve.search.vectorized import VectorizedProblem
from lagrange.solve.time_limit import CrashedError, TimedOutError, isolated
from lagrange.solve.tolerances import SEARCH_GAP_SHARE

_GRACE_SECONDS = 2.0
_CONE_SOLVER = "CLARABEL"
_FEASIBILITY_TOLERANCE, _WIDE_RANGE_TOLERANCE = 1e-7, 1e-9
"""HiGHS meets rows and integrality to these. The second is for coefficients that range widely, and so magnify it."""
_RELAXATION_TOLERANCE = 1e-9
"""A node's cone program is solved well past the integrality tolerance, so that its fractions can be trusted."""
_MOST_NODES = 500
"""HiGHS may run this often on one program. Each big-M column that it wrongly takes as integer costs two or three."""


def solve_mixed_integer_linear(vectorized: VectorizedProblem, options: SolveOptions) -> SearchResult:
    if vectorized.conic_relaxation is None or not vectorized.conic_relaxation.program.linear:
        raise NotApplicable("the continuous relaxation is not a linear program")
    return solve_mixed_integer_convex(vectorized, options)


def solve_mixed_integer_convex(vectorized: VectorizedProblem, options: SolveOptions) -> SearchResult:
    if vectorized.conic_relaxation is None:
        raise NotApplicable("the continuous relaxation is not known to be convex")
    return _MixedIntegerProgram(vectorized, vectorized.conic_relaxation).solve(options)


def with_selectors(problem: Problem, lowered: Lowered) -> Program:
    """Write each entry from a set with gaps as the sum of its values times new binary columns, one of which is 1."""
    program = lowered.program
    for variable in problem.variables:
        if not variable.values or (
            variable.integer and variable.values[-1] - variable.values[0] < len(variable.values)
        ):
            continue
        columns = np.setdiff1d(lowered.columns[variable.name], [-1])
        values, each = np.array([[*map(as_float, variable.values)]]), sparse.eye_array(columns.size)
        old, new = program.q.size, columns.size * values.size
        program = replace(
            program,
            P=sparse.block_diag([program.P, sparse.csr_array((new, new))], format="csr"),
            q=np.append(program.q, np.zeros(new)),
            A=sparse.hstack([program.A, sparse.csr_array((program.b.size, new))], format="csr"),
            integer=np.append(program.integer, np.ones(new, bool)),
        )
        selected = sparse.eye_array(old, format="csr")[columns]
        sums = sparse.block_array(
            [[-selected, sparse.kron(each, values)], [None, sparse.kron(each, np.ones_like(values))]]
        )
        program = program.with_rows("zero", sums, np.repeat([0.0, -1.0], columns.size))
        program = program.with_rows("nonneg", sparse.eye_array(new, old + new, k=old), np.zeros(new))
    return program


def column_bounds(vectorized: VectorizedProblem, lowered: Lowered, count: int) -> tuple[Array, Array]:
    """Return the declared bounds of a program's columns, which are infinite for the auxiliary ones."""
    lower, upper = np.full((2, count + 1), [[-np.inf], [np.inf]])
    for bounds, ends in ((lower, vectorized.point(vectorized.lower)), (upper, vectorized.point(vectorized.upper))):
        for name, columns in lowered.columns.items():
            bounds[columns] = ends[name]
    return lower[:-1], upper[:-1]


class _MixedIntegerProgram:
    def __init__(self, vectorized: VectorizedProblem, lowered: Lowered) -> None:
        self.vectorized, self.lowered = vectorized, lowered
        self.program = with_selectors(vectorized.problem, lowered)
        self.lower, self.upper = column_bounds(vectorized, lowered, self.program.q.size)

    def solve(self, options: SolveOptions) -> SearchResult:
        search = self._by_highs if self.program.linear else self._by_branching
        result = search(self.program, options)
        if result.bound > -math.inf or options.out_of_time:
            return result
        ray = rays.improving_ray(self.program, options.deadline)
        if ray is None or not (self.program.linear or np.abs(ray[self.program.integer]).max(initial=0) == 0):
            return result
        feasibility_problem = self.program.with_cost(np.zeros_like(self.program.q))
        search = self._by_highs if feasibility_problem.linear else self._by_branching
        witness = search(feasibility_problem, options)
        if witness.best is None:
            return witness if witness.bound == math.inf else result
        return replace(witness, bound=-math.inf, unbounded=True, ray=self.lowered.point(ray))

    def _result(self, method: str, x: Array | None, bound: float) -> SearchResult:
        return checked_result(method, self.vectorized.checker, None if x is None else self.lowered.point(x), bound)

    def _by_highs(self, program: Program, options: SolveOptions) -> SearchResult:
        """Solve by HiGHS, and again without presolve if coefficients range widely, as it may cut off the optimum."""
        wide = has_wide_range(program)
        results = [self._highs_with_branching(program, options.with_time_share(0.6 if wide else 1), presolve=True)]
        if wide and results[0].bound > -math.inf:
            results.append(self._highs_with_branching(program, options, presolve=False))
        best = min(results, key=lambda result: result.value)
        return replace(best, bound=min(result.bound for result in results))

    def _highs_with_branching(self, program: Program, options: SolveOptions, presolve: bool) -> SearchResult:
        """Run HiGHS, and branch further if its point is worse once it is rounded.

        A big-M coefficient magnifies the integrality tolerance. The column that gained most from that is branched on.
        """
        best, pruned_bound, nodes = SearchResult("HIGHS"), math.inf, [(-math.inf, self.lower, self.upper)]
        enough = max(SEARCH_GAP_SHARE * options.tol, options.requests.mip_gap or 0)
        for _ in range(_MOST_NODES):
            if not nodes or options.out_of_time:
                break
            bound, low, high = nodes.pop()
            unrounded, point = interruptible_highs(partial(run_highs, program, low, high, options, presolve), options)
            best = min(best, self._result("HIGHS", point, -math.inf), key=lambda result: result.value)
            bound = max(bound, unrounded.bound)
            done = replace(best, bound=bound).proven(enough) or (bound == -math.inf and best.best)
            if unrounded.x is not None and not done and (boxes := _split(program, unrounded.x, low, high)):
                nodes += [(bound, *box) for box in boxes]
            else:
                pruned_bound = min(pruned_bound, bound)
        return replace(best, bound=min([pruned_bound, best.value, *(node[0] for node in nodes)]))

    def _by_branching(self, program: Program, options: SolveOptions) -> SearchResult:
        solver = options.solver or _CONE_SOLVER
        method = f"branch and bound with {solver}" if program.integer.any() else solver
        return self._result(method, *search_cone_program(program, self.lower, self.upper, options))


def search_cone_program(
    program: Program, lower: Array, upper: Array, options: SolveOptions
) -> tuple[Array | None, float]:
    """Return the best point and the bound of branch and bound, which is run in balanced units."""
    settings = Settings(options.solver or _CONE_SOLVER, _RELAXATION_TOLERANCE)
    scaling = integer_equilibration(program) if has_wide_range(program) else unscaled(program)
    scaling = replace(scaling, cost=1.0)  # The search prunes its nodes in the objective's original units.
    scaled = scaling.applied(program)
    x, bound = branch_and_bound(scaled, lower / scaling.columns, upper / scaling.columns, settings, options)
    if settings.solver == "HIGHS" and not highs.keeps_coefficients(scaled):
        bound = -math.inf
    return None if x is None else x * scaling.columns, bound


def interruptible_highs(
    search: Callable[[], tuple[highs.Answer, Array | None]], options: SolveOptions
) -> tuple[highs.Answer, Array | None]:
    """Run a search where Ctrl-C and the deadline can stop it."""
    try:
        return isolated(search, options.deadline - time.monotonic() + _GRACE_SECONDS)
    except (TimedOutError, CrashedError):
        return highs.Answer(), None


def run_highs(
    program: Program, lower: Array, upper: Array, options: SolveOptions, presolve: bool = True
) -> tuple[highs.Answer, Array | None]:
    """Return HiGHS's answer, and its point with the integers rounded and the other columns solved for again."""
    tolerance = _WIDE_RANGE_TOLERANCE if has_wide_range(program) else _FEASIBILITY_TOLERANCE
    deadline, gap = options.deadline, options.requests.mip_gap or 0.0
    unrounded = highs.minimize(
        program, lower, upper, tolerance=tolerance, deadline=deadline, presolve=presolve, gap=gap
    )
    if unrounded.x is None or program.integer.all():
        return unrounded, unrounded.x
    rounded = np.where(program.integer, np.rint(unrounded.x), 0)
    others = sparse.diags_array(~program.integer, dtype=float)
    fixed = replace(program, A=sparse.csr_array(program.A @ others), b=program.b + program.A @ rounded)
    fixed = replace(fixed, q=others @ program.q, integer=np.zeros_like(program.integer))
    low, high = (np.where(program.integer, rounded, end) for end in (lower, upper))
    polished = highs.minimize(fixed, low, high, deadline=deadline + _GRACE_SECONDS / 2).x
    return unrounded, unrounded.x if polished is None else polished


def _split(program: Program, x: Array, lower: Array, upper: Array) -> list[tuple[Array, Array]]:
    """Split the box at the column whose rounding moves a row most. No integer point is lost; the last box holds x."""
    rounded = np.clip(np.rint(x), lower, upper)
    leverage = abs(program.A).max(axis=0).toarray().ravel() if program.b.size else np.zeros(x.size)
    moves = np.where(program.integer & (lower < upper), np.abs(x - rounded) * leverage, 0)
    if not moves.any():
        return []
    at = np.arange(x.size) == moves.argmax()
    boxes = [
        (lower, np.where(at, rounded - 1, upper)),
        (np.where(at, rounded + 1, lower), upper),
        (np.where(at, rounded, lower), np.where(at, rounded, upper)),
    ]
    return [(low, high) for low, high in boxes if (low <= high).all()]
