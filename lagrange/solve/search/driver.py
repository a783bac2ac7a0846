"""Both sides of a model that is not known to be convex, and their report."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lagrange.algebra.problem import Constraint, Problem
from lagrange.algebra.terms import is_affine
from lagrange.analysis.facts import Facts
from lagrange.data.instance import Instance
from lagrange.duality.reductions.base import Reduction, Solution
from lagrange.duality.reductions.squared_norms import SquaredNorms
from lagrange.duality.relaxation import subproblem
from lagrange.duality.signs import price_sign
from lagrange.duals import NoDual, assumptions, best_dual, format_remark, separation
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.evidence import DataEvidence
from lagrange.solve.conic.entries import bounds
from lagrange.solve.options import SolveOptions
from lagrange.solve.report.assembly import finite_interval, with_outputs
from lagrange.solve.report.labelled import Table
from lagrange.solve.report.record import Report, Side, Status
from lagrange.solve.report.tables import Tables
from lagrange.solve.search.bound import Bound, solved_dual
from lagrange.solve.search.cutting_planes import CuttingPlanes
from lagrange.solve.search.feasibility_cuts import feasibility_cuts
from lagrange.solve.search.global_search import global_minimum
from lagrange.solve.search.local_search import by_local_search
from lagrange.solve.search.result import SearchResult
from lagrange.solve.search.vectorized import VectorizedProblem
from lagrange.solve.search.verdict import nonconvex_verdict
from lagrange.solve.tolerances import TARGET_GAP_SHARE, VIOLATION_SAFETY_FACTOR

_MOST_LIFTED_UNKNOWNS = 60
"""Past this many unknowns, a semidefinite bound costs too much where there is a continuous relaxation."""


class NonconvexSolve:
    """The driver bounds the optimum by the dual, searches for a point, and tightens the bound if a gap is left."""

    def __init__(
        self, problem: Problem, relaxed: Sequence[Constraint], instance: Instance, options: SolveOptions
    ) -> None:
        squared = SquaredNorms.apply(problem, Facts(DataEvidence(instance.values)))
        self.model, self.reduction = problem, squared or Reduction(problem, problem)
        problem, labels = self.reduction.reduced, {constraint.label for constraint in relaxed}
        self.problem, self.instance, self.options = problem, instance, options
        self.relaxed = [constraint for constraint in problem.constraints if constraint.label in labels]
        self.evaluator = Evaluator(instance.values)
        self.tables, self.vectorized = Tables(instance, self.evaluator), VectorizedProblem(problem, self.evaluator)
        self.partial = len(relaxed) < len(problem.constraints)
        self.notes = list(instance.notes)
        if remark := self.reduction.remark:
            self.notes.append(f"{format_remark(remark)} The multipliers are scaled back to the model as it is written.")

    def report(self) -> Report:
        self.options.progress("deriving the dual")
        dual = self._derived_bound()
        began = time.perf_counter()
        primal = self._primal(dual, self.options.with_time_share(1 if dual.settled or not self.relaxed else 0.5))
        seconds = time.perf_counter() - began
        if primal.unbounded:
            dual = Bound(Side("infeasible"))
        elif not dual.settled and not replace(primal, bound=dual.value).proven(TARGET_GAP_SHARE * self.options.tol):
            derived, dual = dual, self._cutting_plane_bound(primal, dual)
            if dual.value - derived.value > self.options.tol * max(1, abs(dual.value)) and derived.value > -math.inf:
                self.notes.append(f"The dual that has a formula is weaker: its bound is {derived.side.value:.7g}.")
        if self.partial:
            parts = separation(subproblem(self.problem, self.relaxed))
            labels = ", ".join(constraint.label for constraint in self.relaxed)
            note = f"Only these constraints are dualized: {labels}."
            self.notes.append(f"{note} The rest {parts}." if parts else note)
        return self._report(primal, dual, seconds)

    def _derived_bound(self) -> Bound:
        """Return the bound of a dual with a formula. If keeping some constraints leaves none, all are dualized."""
        evidence, remark = DataEvidence(self.instance.values), ""
        labels = [constraint.label for constraint in self.relaxed]
        lifted = self.vectorized.size <= _MOST_LIFTED_UNKNOWNS
        for relax in (labels, None) if self.partial else (None,):
            try:
                derivation = best_dual(self.problem, evidence, relax, lifted, ratios=False)
            except NoDual as refusal:
                remark = f"No dual could be derived: {refusal.cause}."
                continue
            weaker = "" if self._dual_is_lp_relaxation() else derivation.weaker
            weaker = "This bound dualizes the kept constraints too." if self.partial and relax is None else weaker
            self.notes += [f"The dual relies on this: {assumption}." for assumption in assumptions(derivation)]
            try:
                return solved_dual(derivation, weaker, self.evaluator, self.tables, self.options.with_time_share(0.5))
            except LagrangeError as error:
                if self.options.solver:
                    raise
                remark = f"The dual could not be solved: {error.cause}."
        return Bound(Side("unavailable"), remark=remark)

    def _dual_is_lp_relaxation(self) -> bool:
        """Return whether the dual is the LP relaxation's, as it is when the model is linear with whole bounds."""
        problem = self.problem
        if not is_affine(problem.objective) or not all(
            is_affine(constraint.expr) for constraint in problem.constraints
        ):
            return False
        integers = [variable for variable in problem.variables if variable.integer]
        ends = (end for variable in integers for end in bounds(self.evaluator, variable))
        plain = not any(variable.strict_lower or variable.strict_upper or variable.definite for variable in integers)
        return plain and all((end == np.rint(end)).all() for end in ends)

    def _primal(self, dual: Bound, options: SolveOptions) -> SearchResult:
        if dual.value == math.inf:
            return SearchResult(bound=math.inf)
        options.progress("solving the primal")
        proof = global_minimum(self.vectorized, options)
        if proof.settled(options.tol) or (options.out_of_time and proof.best is not None):
            return proof
        known = all(constraint.label in dual.multipliers for constraint in self.problem.constraints)
        multipliers = [dual.multipliers[constraint.label] for constraint in self.problem.constraints] if known else None
        local = by_local_search(self.vectorized, options, multipliers, max(dual.value, proof.bound))
        if local.unbounded:
            return local
        return replace(local, bound=min(proof.bound, local.value)) if local.value < proof.value else proof

    def _cutting_plane_bound(self, primal: SearchResult, derived: Bound) -> Bound:
        """Maximize the dual function by cutting planes, where there is no formula or only a weaker one."""
        sign, found = self.problem.sign, None
        if not self.relaxed:
            status: Status = "optimal" if primal.proven(self.options.tol) else "local"
            remark = "With no constraint to price, the dual's optimum is the model's own."
            found = Bound(Side(status, sign * primal.bound, solver=primal.method), primal.bound, remark=remark)
            found = found if math.isfinite(primal.bound) else None
        elif all(constraint.cone != "<<" for constraint in self.relaxed):
            planes = CuttingPlanes(self.problem, self.relaxed, self.evaluator, self.options)
            cuts = [] if self.partial else feasibility_cuts(self.vectorized, self.options)
            found = planes.maximized(derived.multipliers, primal.best.point if primal.best else None, cuts, self.tables)
        return found if found is not None and (found.settled or found.value > derived.value) else derived

    def _report(self, primal: SearchResult, dual: Bound, seconds: float) -> Report:
        problem, tables, best = self.problem, self.tables, primal.best
        multipliers = [dual.multipliers.get(constraint.label, np.zeros(())) for constraint in problem.constraints]
        allowance = VIOLATION_SAFETY_FACTOR * best.violation_cost(multipliers) if best else 0
        verdict, reason = nonconvex_verdict(primal, dual, allowance, self.options.tol)
        if primal.unbounded or best is None:
            failure: Status = "limit" if self.options.out_of_time else "failed"
            status: Status = "unbounded" if primal.unbounded else "infeasible" if primal.bound == math.inf else failure
            primal_side = Side(status, solver=primal.method or None, seconds=seconds)
        else:
            status = "optimal" if verdict == "strong" or primal.proven(self.options.tol) else "local"
            primal_side = tables.side(status, problem, best, primal.method, seconds)
        labels = {row.label for row in self.relaxed} & dual.multipliers.keys() if verdict != "unknown" else set()
        shown = replace(self.model, constraints=tuple(row for row in self.model.constraints if row.label in labels))
        original = self.reduction.invert(Solution(dual.value, multipliers=dual.multipliers), self.evaluator)
        arrays = [original.multipliers[row.label] for row in shown.constraints]
        pairs = list(zip(shown.constraints, arrays, strict=True))
        # Across a gap a multiplier is the slope of the bound, and says nothing of how the optimum changes.
        slopes = tables.constraints(shown, [price_sign(problem, constraint) * array for constraint, array in pairs])
        report = Report(
            problem.sense,
            primal_side,
            replace(dual.side, status="optimal") if verdict == "strong" else dual.side,
            verdict,
            reason,
            multipliers=tables.constraints(shown, arrays),
            shadow_prices=slopes if verdict == "strong" else Table(),
            active=tables.active(problem, best) if best and not primal.unbounded else Table(),
            interval=finite_interval(problem.sign * end for end in (max(dual.value, primal.bound), primal.value)),
            notes=tuple(self.notes),
            convergence=dual.history,
        )
        return with_outputs(report, problem, tables)
