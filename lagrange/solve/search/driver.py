"""Both sides of a model that is not known to be convex, and their report."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from lagrange.algebra.problem import Constraint, Problem
from lagrange.algebra.terms import is_affine
from lagrange.analysis.facts import Facts
from lagrange.data.instance import Instance
from lagrange.duality.nonconvex.blocks import is_discrete
from lagrange.duality.reductions.base import Reduction, Solution
from lagrange.duality.reductions.squared_norms import SquaredNorms
from lagrange.duality.relaxation import subproblem
from lagrange.duality.signs import price_sign
from lagrange.duals import NoDual, assumptions, best_dual, format_remark, separation
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.evidence import DataEvidence
from lagrange.solve.conic.entries import bounds
from lagrange.solve.conic.program import Mask
from lagrange.solve.options import SolveOptions
from lagrange.solve.report.assembly import finite_interval, with_outputs
from lagrange.solve.report.labelled import Table
from lagrange.solve.report.record import Report, Side, Status
from lagrange.solve.report.sections import captions
from lagrange.solve.report.tables import Tables
from lagrange.solve.search.bound import Bound, solved_dual
from lagrange.solve.search.conflicts import conflicting_families, relaxation_conflict
from lagrange.solve.search.decomposition import Decomposition, decomposed
from lagrange.solve.search.feasibility_cuts import feasibility_cuts
from lagrange.solve.search.global_search import global_minimum
from lagrange.solve.search.local_search import by_local_search
from lagrange.solve.search.proximal_bundle import ProximalBundle
from lagrange.solve.search.relaxed_rows import rejoined, split_families
from lagrange.solve.search.result import SearchResult
from lagrange.solve.search.subproblem import FEASIBILITY, Cut, Multipliers, Subproblem, WholeSubproblem
from lagrange.solve.search.vectorized import VectorizedProblem
from lagrange.solve.search.verdict import nonconvex_verdict
from lagrange.solve.tolerances import TARGET_GAP_SHARE, VIOLATION_SAFETY_FACTOR

_MOST_LIFTED_UNKNOWNS = 60
"""Past this many unknowns, a semidefinite bound costs too much where there is a continuous relaxation."""
_MOST_SEARCHED_LATE = 200
"""With no point at the time limit, a model with this many unknowns still gets one local search, which is quick."""
_CONFLICT_SECONDS = 5.0
"""The search for conflicting constraints gets this long, or as long as the proof of infeasibility took."""


class NonconvexSolve:
    """The driver bounds the optimum by the dual, searches for a point, and tightens the bound if a gap is left."""

    def __init__(
        self,
        problem: Problem,
        relaxed: Sequence[Constraint],
        instance: Instance,
        options: SolveOptions,
        parts: Mapping[str, Mask] | None = None,
    ) -> None:
        """`parts` has, by label, the relaxed rows of each family whose other rows are kept."""
        self.stated, self.parts = problem, parts or {}
        if parts:
            problem, instance = split_families(problem, instance, parts)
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
        requests = self.options.requests
        if requests.fix_integers and not self.partial and any(map(is_discrete, self.problem.variables)):
            dual = Bound(Side("unavailable"), remark="No Lagrangian bound was sought.", skipped=True)
        else:
            self.options.progress("deriving the dual")
            dual = self._derived_bound()
        began, is_final = time.perf_counter(), dual.settled or dual.skipped
        primal = self._primal(dual, self.options.with_time_share(1 if is_final or not self.relaxed else 0.5))
        seconds = time.perf_counter() - began
        if primal.unbounded:
            dual = Bound(Side("infeasible"))
        elif not is_final and not replace(primal, bound=dual.value).proven(TARGET_GAP_SHARE * self.options.tol):
            derived, dual = dual, self._bundle_bound(primal, dual)
            if dual.value == math.inf and primal.best is None:
                primal = SearchResult(bound=math.inf)
            if dual.value - derived.value > self.options.tol * max(1, abs(dual.value)) and derived.value > -math.inf:
                self.notes.append(f"The dual that has a formula is weaker: its bound is {derived.side.value:.7g}.")
        if self.partial:
            self.notes.append(self._relaxation_note())
        report = self._report(primal, dual, seconds)
        report = replace(report, active=rejoined(report.active)) if self.parts else report
        return self._with_conflict(report) if report.primal.status == "infeasible" else report

    @cached_property
    def _multipliers(self) -> Multipliers:
        return Multipliers(self.relaxed, self.evaluator)

    @cached_property
    def _decomposition(self) -> Decomposition | None:
        return decomposed(self.vectorized, self._multipliers)

    @cached_property
    def _has_integral_corners(self) -> bool:
        """Whether the kept constraints add nothing to the LP relaxation's bound: Geoffrion's integrality property."""
        decomposition = self._decomposition if self._dual_is_lp_relaxation() else None
        return decomposition is not None and decomposition.has_integral_corners

    def _relaxation_note(self) -> str:
        counts = {label: f"{rows.sum():,} of the rows of " for label, rows in self.parts.items()}
        named = ", ".join(counts.get(row.label, "") + row.label for row in self.relaxed)
        sentences = [f"Only these constraints are dualized: {named}."]
        if parts := separation(subproblem(self.problem, self.relaxed)):
            sentences.append(f"The rest {parts}.")
        elif self._decomposition is not None and len(self._decomposition.blocks) > 1:
            sentences.append(f"The rest separates into {len(self._decomposition.blocks):,} blocks.")
        if self._has_integral_corners:
            sentences.append("The subproblem has integral corners, so the best bound is that of the LP relaxation.")
        return " ".join(sentences)

    def _with_conflict(self, report: Report) -> Report:
        """Name the constraints that conflict, with a certificate if they do so in the convex relaxation."""
        if certificate := relaxation_conflict(self.stated, self.tables, self.options):
            return replace(report, certificate=certificate)
        deadline = min(self.options.deadline, time.monotonic() + max(_CONFLICT_SECONDS, report.primal.seconds))
        rows = conflicting_families(self.stated, self.evaluator, replace(self.options, deadline=deadline))
        named = ", ".join(captions(self.stated.constraints)[row.label] for row in rows)
        note = f"Within the declared domains, no point meets these constraints: {named}."
        return replace(report, notes=(*report.notes, note if rows else "The declared domains leave no point."))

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
            if self.partial and relax is None and not self._has_integral_corners:
                weaker = "This bound dualizes the kept constraints too."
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
        if options.requests.bound_only:
            return SearchResult(skipped=True)
        options.progress("solving the primal")
        result, gap = self._search(dual, options), options.requests.mip_gap
        if gap and result.proven(gap):
            return replace(result, stopped_at=f"the MIP gap of {gap:g} that was asked for")
        return replace(result, stopped_at="the time limit" if options.out_of_time else "")

    def _search(self, dual: Bound, options: SolveOptions) -> SearchResult:
        proof = global_minimum(self.vectorized, options)
        is_late = options.out_of_time and (proof.best or self.vectorized.size > _MOST_SEARCHED_LATE)
        if proof.settled(max(options.tol, options.requests.mip_gap or 0)) or is_late:
            return proof
        known = all(constraint.label in dual.multipliers for constraint in self.problem.constraints)
        multipliers = [dual.multipliers[constraint.label] for constraint in self.problem.constraints] if known else None
        local = by_local_search(self.vectorized, options, multipliers, max(dual.value, proof.bound))
        if local.unbounded:
            return local
        return replace(local, bound=min(proof.bound, local.value)) if local.value < proof.value else proof

    def _bundle_bound(self, primal: SearchResult, derived: Bound) -> Bound:
        """Maximize the dual function numerically, where there is no formula or only a weaker one."""
        sign, found = self.problem.sign, None
        if not self.relaxed:
            status: Status = "optimal" if primal.proven(self.options.tol) else "local"
            remark = "With no constraint to price, the dual's optimum is the model's own."
            found = Bound(Side(status, sign * primal.bound, solver=primal.method), primal.bound, remark=remark)
            found = found if math.isfinite(primal.bound) else None
        elif all(constraint.cone != "<<" for constraint in self.relaxed):
            inner: Subproblem | None = self._decomposition
            rates = [] if self.partial else feasibility_cuts(self.vectorized, self.options)
            cuts = [Cut.dense(FEASIBILITY, numbers) for numbers in rates]
            if inner is None:
                inner = WholeSubproblem(self.problem, self._multipliers, self.evaluator)
                cuts += inner.cuts_at(primal.best.point) if primal.best else ()
            method = ProximalBundle(inner, self._multipliers, sign, self.options)
            found = method.maximized(derived.multipliers, cuts, primal.value, self.tables)
        if found is not None and (found.settled or found.value > derived.value):
            return found
        if found is not None and found.history:
            return replace(derived, remark=found.remark, history=found.history)
        cut_short = self.options.out_of_time and derived.value == -math.inf
        return Bound(Side("limit"), remark="The time limit was reached before one was found.") if cut_short else derived

    def _report(self, primal: SearchResult, dual: Bound, seconds: float) -> Report:
        problem, tables, best = self.problem, self.tables, primal.best
        multipliers = [dual.multipliers.get(constraint.label, np.zeros(())) for constraint in problem.constraints]
        allowance = VIOLATION_SAFETY_FACTOR * best.violation_cost(multipliers) if best else 0
        verdict, reason = nonconvex_verdict(primal, dual, allowance, self.options.tol, problem.sign)
        if primal.unbounded or best is None:
            failure: Status = "unavailable" if primal.skipped else "limit" if primal.stopped_at else "failed"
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
