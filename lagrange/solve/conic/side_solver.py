"""Solving one side, primal or dual: the attempts, and the points that they gave."""

from __future__ import annotations

import importlib
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lagrange.algebra.problem import Problem
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import Array
from lagrange.solve.conic.checking import Checked, Checker, Point
from lagrange.solve.conic.extended import ROUNDOFF, ExtendedEvaluator
from lagrange.solve.conic.facial_reduction import facial_reduction, implied_bounds
from lagrange.solve.conic.history import SideHistory, unique_vertex
from lagrange.solve.conic.lowering import Lowered, lower
from lagrange.solve.conic.newton_polish import is_smooth_and_small, newton_polish
from lagrange.solve.conic.orthogonalization import Orthogonalized, orthogonalized
from lagrange.solve.conic.polishing import polish_active_set
from lagrange.solve.conic.program import Program, Solution
from lagrange.solve.conic.refinement import on_equations
from lagrange.solve.conic.retry_plan import Attempt, attempts
from lagrange.solve.conic.scaling import Scaling, equilibration, scaling_from_solution
from lagrange.solve.conic.solvers import QUICK_SIZE, Settings, run
from lagrange.solve.options import SolveOptions
from lagrange.solve.time_limit import CrashedError, TimedOutError, isolated
from lagrange.solve.tolerances import CONVERGED_SHARE, LEAST_POINT_SIZE

_LEAST_WARM_SECONDS = 0.5
"""A warm start may always take this long, since shorter times are mostly noise."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A checked point, from any source."""

    checked: Checked
    solver: str
    method: str = ""
    """How it was found, if that was not the first way tried."""
    violation_cost: float = 0.0
    """How much of the value may be due to violations, weighed by the multipliers that came with the point."""
    suboptimality: float = math.inf
    """How far the value may be from the optimum, by those multipliers alone."""
    solution: Solution | None = None
    """The solver's answer, in the columns and rows of the lowered program."""
    orthogonalized: bool = False
    """Whether it solves a program that was orthogonalized, in which terms cancel that are far larger than the value."""
    from_multipliers: bool = False
    """Whether it is a point of the dual that was made of the primal solver's multipliers."""


class SideSolver:
    """The solver keeps one side's candidate points, and finds more by following the retry plan."""

    def __init__(
        self,
        name: str,
        problem: Problem,
        evaluator: Evaluator,
        options: SolveOptions,
        history: SideHistory | None = None,
    ) -> None:
        self.name, self.problem, self.options, self._history = name, problem, options, history
        self.checker = Checker(problem, evaluator)
        self.candidates: list[Candidate] = []
        self.solver_statuses: list[tuple[str, str]] = []
        """Each solver that ran, and the status that it gave."""
        self.seconds = 0.0
        self._optimum_known = False
        self._latest: Solution | None = None
        self._latest_orthogonal: Solution | None = None
        """The same solution, in the columns and rows that the solver had."""

    @cached_property
    def lowered(self) -> Lowered:
        with self.working("building the {}"):
            return lower(self.problem, self.checker.evaluator, self._history.cache if self._history else None)

    @cached_property
    def faces(self) -> tuple[Program, Any] | None:
        """The program after facial reduction with the map to its rows, if signs show that it has no interior."""
        return facial_reduction(self.lowered.program)

    @property
    def program(self) -> Program:
        return self.faces[0] if self.faces else self.lowered.program

    @cached_property
    def equilibrated(self) -> Scaling:
        return equilibration(self.program)

    @cached_property
    def orthogonal(self) -> Orthogonalized:
        """The program that the solvers get, which differs only if columns or rows are nearly dependent."""
        return orthogonalized(self.program)

    @cached_property
    def _orthogonal_scaling(self) -> Scaling:
        return equilibration(self.orthogonal.program) if self.orthogonal.changed else self.equilibrated

    @cached_property
    def _precise_checker(self) -> Checker:
        if not self.orthogonal.changed:
            return self.checker
        return Checker(self.problem, ExtendedEvaluator(self.checker.evaluator.values))

    @cached_property
    def _plan(self) -> list[Attempt]:
        """The attempts that are left."""
        importlib.import_module("lagrange.solve.conic.through_cvxpy")  # Here, or it would count as a solver's time.
        plan = attempts(self.orthogonal.program, self.options.solver)
        if self.orthogonal.is_optional:
            # A change of variables turns bounds into rows and fills in the matrix, which can trouble a solver more.
            plain = [attempt for attempt in plan if attempt.units != "fitted" and not attempt.remark]
            plan += [replace(attempt, remark="the original columns", original_columns=True) for attempt in plain]
        return plan

    @contextmanager
    def working(self, doing: str) -> Iterator[None]:
        self.options.progress(doing.format(self.name))
        start = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start

    @property
    def feasible(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.checked.feasible(self.options.tol)]

    def claimed(self, *statuses: str) -> bool:
        return any(status in statuses for _, status in self.solver_statuses)

    def propose(self, candidate: Candidate) -> None:
        """Add a point that was found by some other method."""
        self.candidates.append(candidate)

    def propose_optimum(self, point: Point, solver: str) -> None:
        """Add a point from a direct method, which no conic solver would improve. It is checked like any other."""
        self.propose(Candidate(self.checker.check(point), solver, suboptimality=0))
        self._optimum_known = True

    @property
    def has_attempts_left(self) -> bool:
        return not self._optimum_known and bool(self._plan)

    def run_until(self, done: Callable[[], bool], on_candidate: Callable[[Candidate], None] | None = None) -> None:
        """Make attempts until `done` holds, or they or the time run out. `on_candidate` sees each new point."""
        while not done() and self.has_attempts_left and not self.options.out_of_time:
            known = len(self.candidates)
            self.try_next()
            if on_candidate is not None:
                for candidate in self.candidates[known:]:
                    on_candidate(candidate)

    def try_next(self, until: float = math.inf) -> None:
        """Make the next attempt, and stop it early at `until`, which is a reading of `time.monotonic`."""
        attempt, program, equilibrated = self._plan.pop(0), self.orthogonal.program, self._orthogonal_scaling
        if attempt.original_columns:
            program, equilibrated = self.program, self.equilibrated
        if attempt.units != "fitted":
            scaling = equilibrated if attempt.units == "balanced" else None
        elif self._latest_orthogonal is None:
            return
        else:
            scaling = scaling_from_solution(program, equilibrated, self._latest_orthogonal)
        with self.working(f"solving the {{}} by {attempt}"):
            if self._history and not self.solver_statuses and attempt.settings.solver == "HIGHS" and program.linear:
                solution = self._solved_warm(self._history, program, attempt.settings, scaling)
            else:
                solution = self.solved(program, attempt.settings, scaling, until)
        if attempt.original_columns:
            solution = self.orthogonal.with_new_columns(solution)
        method = str(attempt) if self.solver_statuses else ""
        self.solver_statuses.append((attempt.settings.solver, solution.status))
        self._consider(solution, attempt.settings.solver, method)
        if not self.program.linear and solution.x is not None and solution.z is not None:
            self._consider(self._polished(solution.x, solution.z), attempt.settings.solver, method)

    def _solved_warm(
        self, history: SideHistory, program: Program, settings: Settings, scaling: Scaling | None
    ) -> Solution:
        """Start from the last vertex, for no longer than a cold solve took. Only a unique optimum is kept from that."""
        start, began = history.active_rows, time.monotonic()
        if start is not None and start.size == program.b.size and np.count_nonzero(start) == program.q.size:
            warm = replace(settings, restate=False, active_rows=start)
            solution = self.solved(program, warm, scaling, began + history.cold_seconds)
            if (active := unique_vertex(program, solution)) is not None:
                history.active_rows = active
                return solution
        began, solution = time.monotonic(), self.solved(program, settings, scaling)
        history.active_rows = unique_vertex(program, solution)
        history.cold_seconds = max(time.monotonic() - began, _LEAST_WARM_SECONDS)
        return solution

    def _consider(self, solution: Solution | None, solver: str, method: str) -> None:
        if solution is None or solution.x is None:
            return
        before = min((candidate.suboptimality for candidate in self.candidates), default=math.inf)
        found = [self._candidate(solution, solver, method)]
        if found[0].checked.distance:
            found.append(self._candidate(solution, solver, method, literal=True))
        self.candidates += found
        if min(candidate.suboptimality for candidate in found) <= before:
            self._latest, self._latest_orthogonal = self.orthogonal.undone(solution), solution

    def _polished(self, x: Array, z: Array) -> Solution | None:
        """Return a more accurate solution. A large program is polished only if its solves have fallen short."""
        program = self.orthogonal.program
        if program.curved and not (program.size < QUICK_SIZE and is_smooth_and_small(program)):
            return None
        if program.size >= QUICK_SIZE and (self.converged(CONVERGED_SHARE) or self.options.out_of_time):
            return None
        scaling, polish = self._orthogonal_scaling, newton_polish if program.curved else polish_active_set

        def work() -> Solution | None:
            polished = polish(scaling.applied(program), x / scaling.columns, scaling.rescaled_multipliers(program, z))
            return polished and scaling.undone(program, polished)

        if program.size < QUICK_SIZE:
            return work()
        with self.working("polishing the point of the {}"), suppress(TimedOutError, CrashedError):
            return isolated(work, min(self.options.deadline - time.monotonic(), 1 + self.seconds))
        return None

    def solved(
        self, program: Program, settings: Settings, scaling: Scaling | None = None, until: float = math.inf
    ) -> Solution:
        deadline = min(until, self.options.deadline)
        if scaling is None:
            return run(program, settings, deadline)
        return scaling.undone(program, run(scaling.applied(program), settings, deadline))

    @cached_property
    def _domain_bounds(self) -> tuple[Array, Array]:
        """The bounds on columns that come from an atom's domain, as x >= 0 does from sqrt(x)."""
        stated = np.concatenate([np.zeros(0, np.intp), *(rows.ravel() for rows in self.lowered.rows)])
        return implied_bounds(self.lowered.program, apart_from=stated)

    def checked(self, x: Array, literal: bool = False) -> Checked:
        x = np.clip(x, *self._domain_bounds) if self.program.curved else x
        sizes = self._sizes(x, self.equilibrated.columns)
        return self._precise_checker.check(self.lowered.point(x), self.lowered.point(sizes), literal)

    def _sizes(self, x: Array, units: Array) -> Array:
        """Return each column's typical size, which in equilibrated units is that of the largest variable."""
        declared = np.concatenate([[-1], *(columns.ravel() for columns in self.lowered.columns.values())])
        return np.asarray(units * max(np.abs(x / units)[declared[declared >= 0]].max(initial=0), LEAST_POINT_SIZE))

    def _rows_at(self, x: Array) -> Array:
        """Return the rows at x. Stated equations come from the model's expressions, since lowering rounds them."""
        program = self.lowered.program
        rows = np.append((program.A.astype(np.longdouble) @ x + program.b).astype(float), 0)
        residuals = self.checked(x).residuals
        for constraint, places, residual in zip(self.problem.constraints, self.lowered.rows, residuals, strict=True):
            if constraint.cone == "==":
                rows[places] = -residual.overshoot
        return np.asarray(self.faces[1] @ rows[:-1] if self.faces else rows[:-1])

    def _candidate(self, solution: Solution, solver: str, method: str, literal: bool = False) -> Candidate:
        """Check a solution of the orthogonalized program, and bound its suboptimality by its multipliers."""
        form, program = self.orthogonal, self.orthogonal.program
        x, z, undone = solution.x, solution.z, form.undone(solution)
        point, row_multipliers = undone.x, undone.z
        assert x is not None and point is not None
        if form.rows is not None:
            point = on_equations(self.program, form, point, self._rows_at)
        checked = self.checked(point, literal)
        if form.changed:
            hidden = form.violation(x, self._sizes(x, self._orthogonal_scaling.columns))
            checked = replace(checked, relative_violation=max(checked.relative_violation, hidden))
        if z is None or row_multipliers is None:
            violation_cost = math.inf if form.changed else 0.0
            return Candidate(checked, solver, method, violation_cost, solution=Solution(solution.status, point))
        with np.errstate(all="ignore"):
            slope = program.P @ x
            bound = program.constant - x @ slope / 2 - program.b @ z
            error_bound = np.abs(slope + program.q - program.A.T @ z) @ np.abs(x)
            lowered_multipliers = self.faces[1].T @ row_multipliers if self.faces else row_multipliers
            multipliers = self.lowered.multipliers(lowered_multipliers)
            if form.changed:
                term_sizes = np.abs(z) @ (abs(program.A) @ np.abs(x) + np.abs(program.b))
                rounding = ROUNDOFF * (np.abs(row_multipliers) @ (abs(self.program.A) @ np.abs(point)))
                violation_cost = (
                    max(checked.weighted_violation(multipliers), checked.relative_violation * term_sizes)
                    + rounding
                    + error_bound
                )
            else:
                violation_cost = checked.violation_cost(multipliers)
            violation_cost += checked.distance * np.abs(z).max(initial=0)
            gap = abs(self.problem.sign * checked.value - bound) + error_bound + violation_cost
        gap = float(gap) if checked.feasible(self.options.tol) and math.isfinite(gap) else math.inf
        found = Solution(solution.status, point, lowered_multipliers)
        return Candidate(checked, solver, method, float(violation_cost), gap, found, form.changed)

    @property
    def best(self) -> Candidate | None:
        """The best candidate, as far as can be told without the other side."""
        return min(
            self.candidates,
            key=lambda candidate: (
                not candidate.checked.feasible(self.options.tol),
                candidate.suboptimality,
                candidate.checked.relative_violation,
            ),
            default=None,
        )

    def converged(self, share: float = 1) -> bool:
        """Return whether a point's multipliers show it to be optimal within this share of the tolerance."""
        return any(
            candidate.suboptimality <= share * self.options.tol * max(1, abs(candidate.checked.value))
            for candidate in self.feasible
        )
