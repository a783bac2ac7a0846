"""The methods that a fit tries after the structured ones. Each knows which variables are the weights."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import Array
from lagrange.learn.exact_zeros import points_with_zeros
from lagrange.learn.intercept import InterceptSolver
from lagrange.learn.kernels import KernelMatrix
from lagrange.learn.squares_objective import least_squares_point
from lagrange.solve.conic.checking import Point
from lagrange.solve.conic.side_solver import Candidate
from lagrange.solve.methods import ConicMethod
from lagrange.solve.pair import PrimalDualPair, VerdictResult
from lagrange.solve.report.assembly import Reporter
from lagrange.solve.report.record import Report
from lagrange.solve.structured.method import Kernelized
from lagrange.solve.task import DeclinedError, Task
from lagrange.solve.tolerances import TARGET_GAP_SHARE
from lagrange.solve.verdict import GapChecker

_NEGLIGIBLE_SCORE = 1e-7
"""Samples leave a kernel's expansion while together they move no score by this fraction: a tenth of the default tol."""
_DUAL_ATTEMPTS = 2


class LeastSquaresMethod:
    """A sum of squares is minimized by QR, so that only its dual needs a conic solver."""

    name = "least squares"

    def refusal(self, task: Task) -> str | None:
        return "a solver was named" if task.options.solver else task.convex_refusal()

    def solve(self, task: Task) -> Report:
        gap_checker = task.gap_checker()
        point = least_squares_point(task.derivation.primal, gap_checker.evaluator)
        if point is None:
            raise DeclinedError("QR does not solve the model")
        gap_checker.primal.propose_optimum(point, "QR")
        return Reporter(gap_checker, task.instance).report(gap_checker.verdict())


@dataclass
class FinishedConicMethod(ConicMethod):
    """After the conic solve, weights that the dual holds at 0 become 0, and intercepts go to the middle of their range.

    Each change is kept only if the new point passes the check.
    """

    weights: Collection[str]
    intercepts: Collection[str]

    def solve(self, task: Task) -> Report:
        gap_checker = task.gap_checker()
        result = gap_checker.verdict()
        if not gap_checker.derivation.reductions.changes_variables:
            result = self._centred(gap_checker, self._with_zeros(gap_checker, result))
        return Reporter(gap_checker, task.instance).report(result)

    def _with_zeros(self, gap_checker: GapChecker, result: VerdictResult) -> VerdictResult:
        if (pair := result.pair) is None or result.duality != "strong":
            return result
        allowed = max(pair.error, TARGET_GAP_SHARE * gap_checker.options.tol)
        for point in points_with_zeros(gap_checker.primal, pair.primal, self.weights):
            if sparse := _checked_pair(gap_checker, pair, point, allowed):
                return replace(result, pair=sparse)
            # Slacks that fitted the old weights may be a little short for the new.
            others = _intercept_solver(gap_checker, {name: point[name] for name in self.weights})
            refitted = others.point(self.intercepts) if others.linear else None
            if refitted is not None and (sparse := _checked_pair(gap_checker, pair, refitted, allowed)):
                return replace(result, pair=sparse)
        return result

    def _centred(self, gap_checker: GapChecker, result: VerdictResult) -> VerdictResult:
        pair, tol = result.pair, gap_checker.options.tol
        if pair is None or not self.intercepts:
            return result
        intercepts = _intercept_solver(gap_checker, {name: pair.primal.checked.point[name] for name in self.weights})
        if not intercepts.linear or (point := intercepts.point(self.intercepts)) is None:
            return result
        return replace(result, pair=_checked_pair(gap_checker, pair, point, tol) or pair)


def _checked_pair(gap_checker: GapChecker, pair: PrimalDualPair, point: Point, error: float) -> PrimalDualPair | None:
    """Return the pair with another primal point, if that is feasible and leaves no more than this error."""
    moved = replace(pair, primal=Candidate(gap_checker.primal.checker.check(point), pair.primal.solver))
    return moved if moved.primal.checked.feasible(gap_checker.options.tol) and moved.error <= error else None


@dataclass
class KernelDualMethod(ConicMethod):
    """A kernel's dual is solved first. The dense primal is solved only if the recovery formulas fall short."""

    kernel: Kernelized
    gram: KernelMatrix
    centred: Collection[str]
    """The variables that go to the middle of their optimal range."""

    def solve(self, task: Task) -> Report:
        kernel = self.kernel
        instance = replace(task.instance, values={**task.instance.values, kernel.gram.name: self.gram.matrix})
        gap_checker = GapChecker(kernel.derivation, Evaluator(instance.values), task.options)
        gap_checker.dual.run_until(
            lambda: len(gap_checker.dual.solver_statuses) >= _DUAL_ATTEMPTS or gap_checker.agree(),
            on_candidate=lambda dual: self._propose_recovered(gap_checker, dual),
        )
        result = gap_checker.verdict_so_far() if gap_checker.agree() else gap_checker.verdict()
        return Reporter(gap_checker, instance).report(result)

    def _propose_recovered(self, gap_checker: GapChecker, dual: Candidate) -> None:
        """Propose the primal point that the recovery formulas give at a dual point."""
        at_dual = gap_checker.evaluator.at(dual.checked.point, slack=math.inf)
        recovered = {name: at_dual.array(formula.value) for name, formula in gap_checker.derivation.recovered.items()}
        if len(recovered) < len(self.kernel.coefficients) or not all(np.isfinite(a).all() for a in recovered.values()):
            return
        for given in _sparse_first(recovered, self.gram.matrix):
            if (point := _intercept_solver(gap_checker, given).point(self.centred)) is not None:
                gap_checker.primal.propose(Candidate(gap_checker.primal.checker.check(point), "the dual's formulas"))
                if gap_checker.agree(TARGET_GAP_SHARE):
                    return


def _intercept_solver(gap_checker: GapChecker, given: Point) -> InterceptSolver:
    return InterceptSolver(gap_checker.derivation.primal, given, gap_checker.evaluator, gap_checker.options)


def _sparse_first(coefficients: Point, matrix: Array) -> Iterator[Point]:
    """Yield the coefficients with 0 for those that an interior-point method leaves near 0, and then as they are."""
    pruned, column_sizes = dict(coefficients), np.abs(matrix).max(axis=0)
    for name, array in coefficients.items():
        if array.ndim == 1:
            effects = np.abs(array) * column_sizes
            order = np.argsort(effects)
            negligible = order[np.cumsum(effects[order]) <= _NEGLIGIBLE_SCORE * np.abs(matrix @ array).max()]
            pruned[name] = np.where(np.isin(np.arange(array.size), negligible), 0, array)
    if any((pruned[name] != array).any() for name, array in coefficients.items()):
        yield pruned
    yield coefficients
