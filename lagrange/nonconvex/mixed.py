"""Problems that are convex but for their domains: HiGHS if they are linear, and else branch and bound."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from functools import partial

import highspy
import numpy as np
from scipy import sparse

from lagrange.algebra.problem import Problem
from lagrange.analysis.convexity import convex_form
from lagrange.analysis.facts import Facts
from lagrange.analysis.unproven import Unproven
from lagrange.evaluation.evaluate import as_float
from lagrange.evaluation.evidence import DataEvidence
from lagrange.evaluation.operands import Array
from lagrange.nonconvex.branching import branch_and_bound
from lagrange.nonconvex.flat import Flat
from lagrange.nonconvex.outcome import Outcome, found
from lagrange.numeric import rays
from lagrange.numeric.effort import Terms
from lagrange.numeric.isolation import isolated
from lagrange.numeric.lowering import Lowered, lower
from lagrange.numeric.program import Program
from lagrange.numeric.solvers import Settings

_GRACE_SECONDS = 2.0
_CLOSED = 0.05
"""The share of the tolerance within which the bound must come for one run of HiGHS to be enough."""


def mixed_program(flat: Flat) -> Mixed | None:
    """None unless the problem is convex once its domains are intervals."""
    try:
        convex = convex_form(flat.problem, Facts(DataEvidence(flat.evaluator.values)))
    except Unproven:
        return None
    return Mixed(flat, lower(convex, flat.evaluator))


def _with_selectors(problem: Problem, lowered: Lowered) -> Program:
    """An entry from a set with holes is the sum of the values times new binary columns, one of which is 1."""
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
        own = sparse.eye_array(old, format="csr")[columns]
        sums = sparse.block_array([[-own, sparse.kron(each, values)], [None, sparse.kron(each, np.ones_like(values))]])
        program = program.with_rows("zero", sums, np.repeat([0.0, -1.0], columns.size))
        program = program.with_rows("nonneg", sparse.eye_array(new, old + new, k=old), np.zeros(new))
    return program


class Mixed:
    def __init__(self, flat: Flat, lowered: Lowered) -> None:
        self.flat, self.lowered = flat, lowered
        self.program = _with_selectors(flat.problem, lowered)
        self.lower, self.upper = np.full((2, self.program.q.size + 1), [[-np.inf], [np.inf]])
        for name, columns in lowered.columns.items():
            for own, ends in ((self.lower, flat.lower), (self.upper, flat.upper)):
                own[columns] = flat.point(ends)[name]
        self.lower, self.upper = self.lower[:-1], self.upper[:-1]

    def solved(self, terms: Terms) -> Outcome:
        outcome = (
            self._by_highs(self.program, terms) if self.program.linear else self._by_branching(self.program, terms)
        )
        if outcome.bound > -math.inf or terms.out_of_time:
            return outcome
        ray = rays.descent(self.program, terms.deadline)
        if ray is None or not (self.program.linear or np.abs(ray[self.program.integer]).max(initial=0) == 0):
            return outcome
        anywhere = self.program.with_cost(np.zeros_like(self.program.q))
        witness = self._by_highs(anywhere, terms) if anywhere.linear else self._by_branching(anywhere, terms)
        if witness.best is None:
            return witness if witness.bound == math.inf else outcome
        return replace(witness, bound=-math.inf, unbounded=True, ray=self.lowered.point(ray))

    def _outcome(self, method: str, x: Array | None, bound: float) -> Outcome:
        return found(method, self.flat.checker, None if x is None else self.lowered.point(x), bound)

    def _by_highs(self, program: Program, terms: Terms) -> Outcome:
        def solved(tolerance: float) -> tuple[Array | None, float]:
            x, bound = _highs(program, self.lower, self.upper, tolerance, terms.deadline)
            if x is None or not program.integer.any() or program.integer.all():
                return x, bound
            # Nearly whole is not whole, where a large coefficient multiplies the difference.
            low, high = (np.where(program.integer, np.rint(x), end) for end in (self.lower, self.upper))
            continuous = replace(program, integer=np.zeros_like(program.integer))
            polished, _ = _highs(continuous, low, high, 1e-9, terms.deadline + _GRACE_SECONDS / 2)
            return x if polished is None else polished, bound

        outcome = Outcome("HIGHS")
        for tolerance in (1e-7, 1e-10):
            answer = isolated(partial(solved, tolerance), terms.deadline - time.monotonic() + _GRACE_SECONDS)
            latest = self._outcome("HIGHS", *(answer or (None, -math.inf)))
            outcome = latest if latest.best is not None or outcome.best is None else outcome
            if outcome.settled(_CLOSED * terms.tol) or outcome.bound == -math.inf or terms.out_of_time:
                break
        return outcome

    def _by_branching(self, program: Program, terms: Terms) -> Outcome:
        settings = Settings(terms.solver or "CLARABEL", 1e-9)
        method = f"branch and bound with {settings.solver}" if program.integer.any() else settings.solver
        return self._outcome(method, *branch_and_bound(program, self.lower, self.upper, settings, terms))


def _highs(
    program: Program, lower: Array, upper: Array, tolerance: float, deadline: float
) -> tuple[Array | None, float]:
    """The best point, if any, and the bound that HiGHS proved."""
    if not program.q.size:
        return np.zeros(0), program.constant
    model, matrix = highspy.HighsLp(), sparse.csc_array(program.A)
    model.num_row_, model.num_col_ = matrix.shape
    model.col_cost_, model.offset_, model.col_lower_, model.col_upper_ = program.q, program.constant, lower, upper
    model.row_lower_, model.row_upper_ = -program.b, np.where(program.rows_of("zero"), -program.b, np.inf)
    model.a_matrix_.start_, model.a_matrix_.index_, model.a_matrix_.value_ = matrix.indptr, matrix.indices, matrix.data
    if program.integer.any():
        model.integrality_ = [highspy.HighsVarType(int(own)) for own in program.integer]
    highs = highspy.Highs()
    options = {
        "output_flag": False,
        "time_limit": max(deadline - time.monotonic(), 1e-3),
        **dict.fromkeys(["mip_rel_gap", "mip_abs_gap"], 0.0),
        **dict.fromkeys(["mip_feasibility_tolerance", "primal_feasibility_tolerance"], tolerance),
    }
    for name, value in options.items():
        highs.setOptionValue(name, value)
    highs.passModel(model)
    highs.run()
    status, info, statuses = highs.getModelStatus(), highs.getInfo(), highspy.HighsModelStatus
    x = (
        np.array(highs.getSolution().col_value)
        if info.primal_solution_status == highspy.kSolutionStatusFeasible
        else None
    )
    if status == statuses.kInfeasible:
        return None, math.inf
    if program.integer.any():
        return x, info.mip_dual_bound if status in (statuses.kOptimal, statuses.kTimeLimit) else -math.inf
    return x, info.objective_function_value if status == statuses.kOptimal else -math.inf
