"""What can be proven of one side: a constraint qualification, infeasibility or unboundedness."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from lagrange.algebra.terms import is_affine
from lagrange.analysis.convexity import is_piecewise_affine
from lagrange.evaluation.domains import has_domain
from lagrange.evaluation.operands import Array
from lagrange.solve.conic import rays
from lagrange.solve.conic.checking import Checked
from lagrange.solve.conic.program import Program
from lagrange.solve.conic.scaling import Scaling, equilibration, scaling_from_solution, unscaled
from lagrange.solve.conic.side_solver import SideSolver
from lagrange.solve.conic.slater import stepped_inside, strictly_feasible
from lagrange.solve.conic.solvers import QUICK_SIZE, Settings
from lagrange.solve.tolerances import LEAST_CERTIFIABLE_REMAINDER

Qualification = Literal["affine", "slater"]


class CertifyingSolver(SideSolver):
    """The solver also looks for certificates, each when it is first asked for."""

    @property
    def affine(self) -> bool:
        """Whether the constraints are affine as they are written, and nothing else restricts the variables."""
        return self.polyhedral and all(is_affine(constraint.expr) for constraint in self.problem.constraints)

    @property
    def polyhedral(self) -> bool:
        """Whether the constraints are piecewise affine, and nothing else restricts the variables."""
        problem = self.problem
        return (
            all(constraint.cone != "<<" and is_piecewise_affine(constraint.expr) for constraint in problem.constraints)
            and not any(variable.definite for variable in problem.variables)
            and not any(has_domain(factor) for term in problem.objective.terms for factor, _ in term.factors)
        )

    @property
    def qualification(self) -> Qualification | None:
        """The constraint qualification that holds, if any. It gives strong duality and the other side's attainment."""
        return "affine" if self.polyhedral else None if self.faces else self.qualification_on_faces

    @cached_property
    def qualification_on_faces(self) -> Qualification | None:
        """The qualification that holds after facial reduction. With one, small residuals prove this side's optimum."""
        restrictions, picked = self.program.restrictions()
        if not restrictions.curved:
            return "affine"
        with self.working("looking for a strictly feasible point of the {}"):
            for x in self._inner_points(restrictions, picked):
                if x is not None and self.checked(x).relative_violation <= self.options.tol:
                    return "slater"
        return None

    @property
    def established(self) -> bool:
        """Whether this side's optimum is proven without the other side."""
        return self.converged() and self.qualification_on_faces is not None

    def _inner_points(self, restrictions: Program, picked: Any) -> Iterator[Array | None]:
        latest = self._latest
        if latest is not None and latest.x is not None and latest.z is not None and restrictions.size >= QUICK_SIZE:
            scaling = replace(self.equilibrated, rows=picked @ self.equilibrated.rows)
            yield stepped_inside(restrictions, scaling, latest.x, picked @ latest.z)
        for scaling in self._scalings(restrictions):
            yield strictly_feasible(restrictions, scaling, self.options.deadline)

    def _scalings(self, program: Program) -> Iterator[Scaling]:
        yield equilibration(program)
        if self._latest is not None:
            yield scaling_from_solution(program, self.equilibrated, self._latest)
        yield unscaled(program)

    @property
    def _exactly_feasible(self) -> Checked | None:
        """A point that was proposed with no violation at all, which spares the search for one or for a conflict."""
        points = () if self.solver_statuses else (candidate.checked for candidate in self.feasible)
        return next((checked for checked in points if not checked.violation), None)

    @cached_property
    def farkas_certificate(self) -> Array | None:
        """A verified Farkas certificate: weights on the rows that show this side to be infeasible."""
        if self.options.out_of_time or self._exactly_feasible:
            return None
        program = self.lowered.program
        with self.working("looking for a proof that the {} is infeasible"):
            return (
                rays.farkas_certificate(program, self.options.deadline)
                if self._holds_when_orthogonalized(rays.farkas_certificate)
                else None
            )

    def propose_conflict(self, multipliers: Sequence[Array]) -> bool:
        """Keep these weights on the constraints as the Farkas certificate, and return True, if they are verified."""
        program = self.lowered.program
        guess = np.zeros(program.b.size)
        for rows, weights in zip(self.lowered.rows, multipliers, strict=True):
            guess[rows[rows >= 0]] = weights[rows >= 0]
        found = rays.farkas_certificate(program, self.options.deadline, guess)
        if found is None or not self._holds_when_orthogonalized(rays.farkas_certificate):
            return False
        self.farkas_certificate = found
        return True

    def _holds_when_orthogonalized(self, proof: Callable[[Program, float], Array | None]) -> bool:
        """Return whether the orthogonalized program has the proof too, since cancelling terms can fake one."""
        form = self.orthogonal
        if form.unresolved:
            return False
        everything = replace(form.program, restricts=np.ones_like(form.program.restricts))
        return form.least_share > LEAST_CERTIFIABLE_REMAINDER or proof(everything, self.options.deadline) is not None

    @cached_property
    def infeasible(self) -> bool:
        """Whether a Farkas certificate was found, before or after facial reduction."""
        if self.farkas_certificate is not None:
            return True
        if self.options.out_of_time or self._exactly_feasible:
            return False
        if self.faces is None or not self._holds_when_orthogonalized(rays.farkas_certificate):
            return False
        return rays.farkas_certificate(self.program, self.options.deadline) is not None

    @cached_property
    def improving_ray(self) -> Array | None:
        """A verified ray along which the objective improves without end."""
        program = self.program
        with self.working("looking for a proof that the {} is unbounded"):
            return (
                rays.improving_ray(program, self.options.deadline)
                if self._holds_when_orthogonalized(rays.improving_ray)
                else None
            )

    @cached_property
    def feasible_point(self) -> Checked | None:
        """Any feasible point, if one is found."""
        if checked := self._exactly_feasible:
            return checked
        program, _ = self.program.restrictions()
        settings = Settings("CLARABEL" if program.curved else "HIGHS")
        with self.working("looking for a feasible point of the {}"):
            for scaling in self._scalings(program):
                x = self.solved(program, settings, scaling).x
                if x is not None and (checked := self.checked(x)).relative_violation <= self.options.tol:
                    return checked
        return None
