"""Trying the structured algorithms on a large model, and handing their points to the gap checker."""

from __future__ import annotations

import contextlib
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy import sparse

from lagrange.algebra.nodes import Ref, Symbol
from lagrange.algebra.normal import symbol_array
from lagrange.algebra.problem import Constraint
from lagrange.algebra.rewrite import walk
from lagrange.algebra.terms import call_of
from lagrange.atoms import SIGMA_MAX
from lagrange.data.instance import Instance
from lagrange.duality import Derivation
from lagrange.duality.lagrangian import multiplier_of
from lagrange.errors import SlowSolveWarning
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import Array
from lagrange.solve.conic.checking import Checked, Point, size_of
from lagrange.solve.conic.side_solver import Candidate
from lagrange.solve.options import SolveOptions
from lagrange.solve.pair import PrimalDualPair, VerdictResult
from lagrange.solve.report.assembly import Reporter
from lagrange.solve.report.record import Report, Status
from lagrange.solve.report.tables import Tables
from lagrange.solve.structured.algorithm import NoSaddlePoint
from lagrange.solve.structured.cached_evaluator import ProductEvaluator
from lagrange.solve.structured.centring import Centring
from lagrange.solve.structured.conditioning import check_conditioning
from lagrange.solve.structured.extract_graph import extract_graph
from lagrange.solve.structured.graph import Values
from lagrange.solve.structured.kernel_rows import GramMatrix, KernelRows
from lagrange.solve.structured.operators import Matrix, Unstructured
from lagrange.solve.structured.presolve import Presolve
from lagrange.solve.structured.saddle import Iterate, SaddleLayout
from lagrange.solve.structured.selection import applicable_algorithms
from lagrange.solve.structured.term_reader import TermReader
from lagrange.solve.structured.warm_start import WarmStarts
from lagrange.solve.task import DeclinedError, Task
from lagrange.solve.tolerances import CONVERGED_SHARE, TARGET_GAP_SHARE
from lagrange.solve.verdict import GapChecker

FEWEST_ENTRIES = 50_000
"""Some data must store this many entries. A smaller problem is quick anyway, and two separate solves are safer."""
_COSTLY_ENTRIES = 1_000_000
"""With an array this large, a conic solve takes of the order of a gigabyte."""
_SYMMETRIC_COST = 50
"""A conic solver needs as long for an entry of a matrix in a cone as for about this many entries of data."""
_MOST_STALLED_POINTS = 2
"""Once the verdict is certain, a more accurate point is sought until this many in a row bring no gain."""
_WIDE = 8
"""A sparse linear program is examined only if it has this many variables for each constraint, or the reverse."""


@dataclass(frozen=True)
class Kernelized:
    """A model whose samples are seen only through a kernel."""

    derivation: Derivation
    """The derivation in terms of the kernel. Its dual has the same unknowns as the original dual."""
    features: Symbol
    gram: Symbol
    coefficients: Mapping[str, Symbol]
    """The a in w = X'*a, by the weight's name."""
    matrix: GramMatrix


@dataclass
class StructuredMethod:
    """One algorithm that suits the Lagrangian's structure gives the points of both sides."""

    name = "structured"
    warm_start: WarmStarts | None = None
    kernel: Kernelized | None = None

    def refusal(self, task: Task) -> str | None:
        if refusal := task.convex_refusal() or _excluded_by_caller(task):
            return refusal
        if task.derivation.reductions.changes_variables:
            return "the model was dualized after a change of variables"
        if (self.kernel.matrix.size**2 if self.kernel else _size(task)) < FEWEST_ENTRIES:
            return f"no array of data or kernel has {FEWEST_ENTRIES:,} entries"
        if not (self.kernel or _multiplies_dense_data(task) or _is_curved_or_wide(task)):
            return "it is a sparse linear program, which a general solver suits best"
        return None

    def solve(self, task: Task) -> Report:
        try:
            with np.errstate(all="ignore"):
                attempt = _StructuredSolve(task.derivation, task.instance, task.options, self.kernel)
                try:
                    return attempt.report(self.warm_start)
                except NoSaddlePoint as found:
                    return attempt.report_of_conflict(found.ray)
        except Unstructured as reason:
            raise DeclinedError(str(reason)) from None


def warn_if_large(task: Task, refusal: str) -> None:
    """Say why a large model goes to the general solvers, before the wait, unless the caller sent it there."""
    if _excluded_by_caller(task) or task.options.out_of_time:
        return
    reader, primal = TermReader(Evaluator(task.instance.values)), task.derivation.primal
    rows = (reader.size(constraint.axes) for constraint in primal.constraints if constraint.guard.number)
    if max([_size(task), *rows]) >= _COSTLY_ENTRIES:
        message = f"No fast method applies: {refusal}. The general solvers may need minutes and gigabytes at this size."
        warnings.warn(message, SlowSolveWarning, stacklevel=4)


def _excluded_by_caller(task: Task) -> str | None:
    if task.options.solver:
        return "a solver was named"
    if task.options.requests.apart:
        return "the dual was to be solved apart"
    return "ranges need a simplex basis" if task.options.requests.ranges else None


def _size(task: Task) -> int:
    """Return the entries that the largest array of data or variable stores, or what a matrix in a cone is worth."""
    reader = TermReader(Evaluator(task.instance.values))
    has_nuclear_norm = any(
        call_of(part, SIGMA_MAX) for condition in task.derivation.conjugate_domains for part in condition.expr.parts()
    )
    unknown = [
        reader.size(variable.axes) * (_SYMMETRIC_COST if variable.symmetric or has_nuclear_norm else 1)
        for variable in task.problem.variables
        if variable.symmetric or variable.guard is None
    ]
    stored = [getattr(array, "size", 1) for array in task.instance.values.values()]
    return max([*stored, *unknown], default=0)


def _multiplies_dense_data(task: Task) -> bool:
    """Return whether a large dense matrix joins a variable to a multiplier."""
    large = {name for name, matrix in _large_matrices(task.instance).items() if isinstance(matrix, np.ndarray)}
    return any(len(term.variables) > 1 and not large.isdisjoint(term.names) for term in task.derivation.affine.terms)


def _is_curved_or_wide(task: Task) -> bool:
    """Return whether the model has an atom, or else far more variables than constraints, or far fewer."""
    primal, reader = task.derivation.primal, TermReader(Evaluator(task.instance.values))
    known = {symbol.name for symbol in (*primal.variables, *map(multiplier_of, primal.constraints))}
    rows = [constraint for constraint in primal.constraints if not _is_bound(constraint)]
    fewer, more = sorted(sum(reader.size(item.axes) for item in items) for items in (primal.variables, rows))
    return not task.derivation.affine.variables <= known or more >= _WIDE * fewer


def _is_bound(constraint: Constraint) -> bool:
    """Return whether each of the constraint's rows holds one entry of a variable."""
    refs = {ref for ref in walk(constraint.expr) if isinstance(ref, Ref) and ref.symbol.kind == "var"}
    return len(refs) == 1 and all(index.free <= set(constraint.axes) for index in refs.pop().indices)


def _large_matrices(instance: Instance) -> dict[str, Matrix]:
    arrays = {
        name: array for name, array in instance.values.items() if isinstance(array, np.ndarray | sparse.csr_array)
    }
    return {name: array for name, array in arrays.items() if array.ndim == 2 and array.size >= FEWEST_ENTRIES}


class _StructuredSolve:
    def __init__(
        self, derivation: Derivation, instance: Instance, options: SolveOptions, kernel: Kernelized | None
    ) -> None:
        self.instance, self.options, self.began = instance, options, time.perf_counter()
        matrices = _large_matrices(instance)
        evaluator = ProductEvaluator(instance.values, matrices)
        graph = extract_graph(derivation, evaluator)
        self.presolve, self.renamed = Presolve(graph), {}
        if kernel is not None:
            matrices[kernel.gram.name] = rows = KernelRows(kernel.matrix)
            features = evaluator.array(symbol_array(kernel.features))
            for name, coefficient in kernel.coefficients.items():
                self.presolve.substitute_kernel(name, rows, features)
                self.renamed[coefficient.name] = name
        self.unreduced = dict(graph.nodes)
        self.presolve.reduce()
        self.layout = SaddleLayout(graph)
        saddle = check_conditioning(self.layout.saddle)
        self.centring = Centring.of(saddle)
        self.saddle = self.centring.saddle if self.centring else saddle
        self.gap_checker = GapChecker(kernel.derivation if kernel else derivation, evaluator, options)
        self.slopes: dict[Candidate, Values] = {}
        self.tried: list[str] = []
        solved = self.gap_checker.derivation
        self._bounded = [v.name for v in solved.primal.variables if v.lower is not None or v.upper is not None]
        self._wanted = {
            *(variable.name for variable in (*solved.primal.variables, *solved.dual.variables)),
            *(other for name in self._bounded for other in self.unreduced[name].edges),
            *self.renamed.values(),
        }

    def report(self, warm_start: WarmStarts | None) -> Report:
        gap_checker = self.gap_checker
        self._find_points(warm_start)
        # The report's arrays can take the place of the algorithms'.
        del self.presolve, self.layout, self.centring, self.saddle, self.unreduced
        # One solve gives both points, so each side has half of its time.
        gap_checker.primal.seconds = gap_checker.dual.seconds = (time.perf_counter() - self.began) / 2
        if gap_checker.agree():
            result = gap_checker.verdict_so_far()
        elif self.options.out_of_time:
            statuses: list[Status] = [
                "local" if side.feasible else "limit" for side in (gap_checker.primal, gap_checker.dual)
            ]
            reason = "The time limit was reached before the gap closed. Try a longer time limit."
            result = VerdictResult("unknown", reason, (statuses[0], statuses[1]), self._best_pair())
        else:
            raise DeclinedError(
                f"{self.tried[0]} did not converge, so check that the model has an optimum and scale the data"
            )
        return self._with_reduced_costs(Reporter(gap_checker, self.instance).report(result), result)

    def _find_points(self, warm_start: WarmStarts | None) -> None:
        gap_checker, agreed = self.gap_checker, list[PrimalDualPair]()
        for name, values in self._proposals(warm_start):
            self._consider(name, values)
            if self.options.out_of_time:
                break
            if (pair := gap_checker.pair) and gap_checker.agree(TARGET_GAP_SHARE):
                agreed.append(pair)
                if _is_final(agreed, TARGET_GAP_SHARE * self.options.tol):
                    return
        if self.options.out_of_time and not gap_checker.agree():
            # An iterate that is cut short can be worse than the origin, from which the algorithms start.
            self._consider_origin()

    def _consider_origin(self) -> None:
        x, u = (cost.clip(np.zeros(cost.size)) for cost in (self.saddle.x_cost, self.saddle.u_cost))
        self._consider(self.tried[-1], self._restored((x, u)))

    def _best_pair(self) -> PrimalDualPair | None:
        """Return the feasible point of each side that has the best value."""
        checker = self.gap_checker
        if not (checker.primal.feasible and checker.dual.feasible):
            return None
        primal, dual = (
            min(side.feasible, key=lambda candidate: side.problem.sign * candidate.checked.value)
            for side in (checker.primal, checker.dual)
        )
        return PrimalDualPair(primal, dual, checker.derivation, checker.evaluator)

    def _restored(self, iterate: Iterate) -> Values:
        iterate = self.centring.restored(iterate) if self.centring else iterate
        return self.presolve.postsolve.restored(self.layout.values(iterate), self._wanted)

    def _proposals(self, warm_start: WarmStarts | None) -> Iterator[tuple[str, Values]]:
        for name, iterates in applicable_algorithms(self.saddle, self.options, warm_start):
            self.options.progress(f"solving both sides by {name}")
            self.tried.append(name)
            with contextlib.suppress(np.linalg.LinAlgError):
                for iterate in iterates:
                    if all(np.isfinite(array).all() for array in iterate):
                        yield name, self._restored(iterate)
            if self.gap_checker.agree() or self.options.out_of_time:
                return

    def _consider(self, algorithm: str, values: Values) -> None:
        gap_checker, derivation = self.gap_checker, self.gap_checker.derivation
        for multiplier, (variable, sign) in derivation.bound_multipliers.items():
            if multiplier in self._wanted:
                values[multiplier] = np.maximum(sign * self._slope(variable, values), 0)
        values |= {coefficient: values[weight] for coefficient, weight in self.renamed.items()}
        point = self._point(derivation.primal.variables, values)
        largest = size_of(point)
        # A kernel's coefficient that is 0 is exactly so, and sizing it like the others would take every row.
        sizes = {
            name: np.broadcast_to(0.0 if name in self.renamed else largest, array.shape)
            for name, array in point.items()
        }
        primal = gap_checker.primal.checker.check(point, sizes)
        dual = gap_checker.dual.checker.check(self._point(derivation.dual.variables, values))
        gap_checker.primal.propose(Candidate(primal, algorithm))
        gap_checker.dual.propose(Candidate(dual, algorithm, violation_cost=_violation_cost(dual, primal.point)))
        shrinkage = CONVERGED_SHARE * self.options.tol
        if self.centring and 0 < dual.relative_violation < shrinkage and not gap_checker.agree(TARGET_GAP_SHARE):
            # Uncentred data makes rounding in the dual's inequalities costly, and a point just inside them has none.
            dual = gap_checker.dual.checker.check({name: (1 - shrinkage) * array for name, array in dual.point.items()})
            gap_checker.dual.propose(Candidate(dual, algorithm, violation_cost=_violation_cost(dual, primal.point)))
        self.slopes[gap_checker.primal.candidates[-1]] = {name: self._slope(name, values) for name in self._bounded}

    def report_of_conflict(self, ray: Iterate) -> Report:
        """Return the report of an infeasible model, if the ray's multipliers are verified as a Farkas certificate."""
        gap_checker, values = self.gap_checker, self.layout.values(ray)
        multipliers = [multiplier_of(constraint) for constraint in gap_checker.derivation.primal.constraints]
        weights = self._point(
            multipliers, {name: np.zeros(node.cost.size) for name, node in self.unreduced.items()} | values
        )
        if not gap_checker.primal.propose_conflict([weights[multiplier.name] for multiplier in multipliers]):
            raise DeclinedError(f"{self.tried[-1]} found no optimum")
        # The dual is unbounded if it has any point, and the origin is often one.
        self._consider_origin()
        return Reporter(gap_checker, self.instance).report(gap_checker.verdict_so_far())

    def _slope(self, variable: str, values: Values) -> Array:
        """Return the Lagrangian's gradient in a variable, which the multipliers of its bounds balance."""
        node = self.unreduced[variable]
        slope = node.linear_term(values)
        return np.subtract(node.cost.linear, slope, out=slope)

    def _with_reduced_costs(self, report: Report, result: VerdictResult) -> Report:
        if result.pair is None or result.duality == "unknown":
            return report
        problem, slopes = self.gap_checker.derivation.problem, self.slopes[result.pair.primal]
        costs = self._point([variable for variable in problem.variables if variable.name in slopes], slopes)
        table = Tables(self.instance, self.gap_checker.evaluator).variables(
            problem, {name: cost if problem.sign > 0 else -cost for name, cost in costs.items()}, copy=False
        )
        return replace(report, reduced_costs=table)

    def _point(self, variables: Sequence[Symbol], values: Values) -> dict[str, Array]:
        if any(variable.name not in values for variable in variables):
            raise Unstructured("the dual has a variable that is not in the Lagrangian")
        reader = TermReader(self.gap_checker.evaluator)
        return {variable.name: values[variable.name].reshape(reader.shape(variable.axes)) for variable in variables}


def _is_final(pairs: Sequence[PrimalDualPair], target: float) -> bool:
    """Return whether the last of these pairs meets the target relative to the objective, or no later one will.

    The verdict's gap is relative to at least 1, which says little of the point if the objective is tiny.
    """
    sizes = [max(abs(pair.primal.checked.value), abs(pair.dual.checked.value)) for pair in pairs[-2:]]
    tends_to_zero = sizes[-1] < sizes[0] / 2
    is_stalled = len(pairs) > _MOST_STALLED_POINTS and pairs[-1] is pairs[-1 - _MOST_STALLED_POINTS]
    return pairs[-1].error <= target * min(sizes[-1], 1) or tends_to_zero or is_stalled


def _violation_cost(dual: Checked, primal: Point) -> float:
    """Return the dual's violation cost, with the largest primal variable of each shape as the multiplier."""
    if not dual.violation:
        return 0.0
    largest, multipliers = size_of(primal), []
    for residual in dual.residuals:
        # The cost of an entrywise violation ignores the multiplier's sign, so a single array needs no copy.
        alike = [array for array in primal.values() if array.shape == residual.shape]
        if len(alike) > 1 or residual.shape != residual.excess.shape:
            alike = [np.abs(array) for array in alike]
        multipliers.append(reduce(np.maximum, alike) if alike else np.broadcast_to(largest, residual.shape))
    return dual.violation_cost(multipliers) + dual.distance * largest
