"""The recipe for a convex model: prove convexity, build the Lagrangian, take conjugates, minimize, tidy, recover."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Sequence

from lagrange.algebra.nodes import Expr, Symbol
from lagrange.algebra.problem import Problem
from lagrange.analysis.convexity import convex_form
from lagrange.analysis.facts import Evidence, Facts
from lagrange.analysis.unproven import Unproven
from lagrange.duality.affine_infimum import minimize_over
from lagrange.duality.complete_square import merge_squares
from lagrange.duality.conjugates import linearize
from lagrange.duality.derivation import Derivation
from lagrange.duality.lagrangian import dual_cone_rows, lagrangian, multiplier_of
from lagrange.duality.quadratic_forms import expand_shifted_squares, gather_forms
from lagrange.duality.reductions.geometric import LogTransform
from lagrange.duality.rules import tidy
from lagrange.duality.state import DualState


def convex_dual(problem: Problem, evidence: Evidence | None = None, kept: Collection[str] = ()) -> Derivation:
    """Derive the dual of a convex model or a geometric program, and raise `Unproven` for any other.

    Declarations are tried first, so that data changes the dual only where there would be none without it.
    The constraints with `kept` labels stay inside the infimum, so their multipliers are auxiliary unknowns.
    """
    for variable in problem.variables:
        if variable.integer or variable.values:
            raise Unproven(
                f"{variable.name} takes separate values, so the model is not convex",
                mend="give it an interval, to dualize the continuous relaxation",
                place=variable.place,
            )
    failures = []
    for source in (None, evidence) if evidence else (None,):
        facts = Facts(source)
        try:
            return dual_of_convex_form(problem, convex_form(problem, facts), facts, evidence is not None, kept)
        except Unproven as error:
            failures.append(error)
        facts = Facts(source)
        if not problem.abstract and (logarithms := LogTransform.apply(problem, facts)):
            with contextlib.suppress(Unproven):
                primal = convex_form(logarithms.reduced, facts)
                return dual_of_convex_form(logarithms.reduced, primal, facts, kept=kept).through(logarithms)
    raise failures[-1]


def dual_of_convex_form(
    problem: Problem,
    primal: Problem,
    facts: Facts,
    for_solver: bool = False,
    kept: Collection[str] = (),
    shown: Collection[str] = (),
) -> Derivation:
    """Derive the dual of `primal`, which is `problem` in convex form.

    A book inverts a matrix that holds multipliers; a solver gets the same function without that semidefinite cone.
    No rule may eliminate the multipliers that are named in `shown`.
    """
    state = initial_state(primal, facts, kept)
    state.kept = frozenset(shown)
    affine = affine_form(lagrangian(primal), primal.variables, state, for_solver)
    minimize_over(affine, primal.variables, state)
    return finish_derivation(problem, primal, facts, state, affine)


def initial_state(primal: Problem, facts: Facts, kept: Collection[str]) -> DualState:
    state = DualState(facts.evidence)
    state.named = frozenset(multiplier_of(row).name for row in primal.constraints if row.named)
    for constraint in primal.constraints:
        state.declare(multiplier_of(constraint), "auxiliary" if constraint.label in kept else "multiplier")
    state.constraints = dual_cone_rows(primal)
    return state


def affine_form(terms: Expr, over: Sequence[Symbol], state: DualState, for_solver: bool) -> Expr:
    """Return a function that is affine in the variables, and whose supremum over new unknowns is `terms`."""
    variables = {variable.name: variable for variable in over}
    gathered = merge_squares(expand_shifted_squares(terms, variables, state), variables, state)
    return linearize(gather_forms(gathered, variables, state, with_multipliers=not for_solver), variables, state)


def finish_derivation(problem: Problem, primal: Problem, facts: Facts, state: DualState, affine: Expr) -> Derivation:
    """Tidy the dual function and the dual, once the state holds the infimum of the Lagrangian."""
    infimum = state.copy()
    tidy(state, "function")
    function = state.copy()
    tidy(state, "problem")
    return Derivation.of_states(problem, primal, facts, affine, infimum, function, state)
