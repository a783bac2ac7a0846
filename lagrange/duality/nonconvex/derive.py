"""The best dual that can be written down for any model: the Lagrange dual, or a weaker bound that says so."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection

from lagrange.algebra.problem import Problem
from lagrange.algebra.terms import is_affine
from lagrange.analysis.facts import Evidence, Facts
from lagrange.duality.derive import Derivation, NoDual, derive


def best_dual(
    problem: Problem, evidence: Evidence | None = None, relax: Collection[str] | None = None, lifted: bool = True
) -> Derivation:
    """Raises NoDual if there is none. With `relax`, only the constraints with those labels are dualized.

    Without `lifted`, a convex quadratic over two values an entry is bounded by its continuous relaxation.
    """
    kept: tuple[str, ...] = ()
    if relax is not None:
        from lagrange.duality.partial import kept_inside

        problem, kept = kept_inside(problem, relax)
    try:
        found = derive(problem, evidence, kept)
    except NoDual as refusal:
        from lagrange.duality.nonconvex.fallback import nonconvex_dual

        found = nonconvex_dual(problem, refusal, evidence, kept, lifted)
    if any(own.label in kept and not (own.cone != "<<" and is_affine(own.expr)) for own in problem.constraints):
        remark = "This may be weaker than the Lagrange dual if the kept constraints have no strictly feasible point."
        return dataclasses.replace(found, weaker=found.weaker or remark)
    return found


def caveat(derivation: Derivation) -> str:
    """What a reader must know of the bound that a dual gives, if anything."""
    infinite = not derivation.convex and is_infinite(derivation)
    if infinite and not derivation.weaker:
        return f"{derivation.remark} The dual function is infinite everywhere, so the dual gives no bound.".strip()
    return derivation.remark


def is_infinite(derivation: Derivation) -> bool:
    """Whether the declarations prove that no multipliers give the dual function a finite value."""
    facts = Facts(None, {variable.name: variable for variable in derivation.dual.variables})
    rows = [own for own in derivation.dual.constraints if own.cone != "<<" and own.guard.number and is_affine(own.expr)]
    return any(facts.positive(own.expr) or (own.cone == "==" and facts.positive(-own.expr)) for own in rows)
