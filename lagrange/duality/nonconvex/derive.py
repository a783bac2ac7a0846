"""The best dual that can be written down for any model: the Lagrange dual, or a weaker bound that says so."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection

from lagrange.algebra.nodes import ONE, Ref
from lagrange.algebra.problem import Problem
from lagrange.algebra.rewrite import walk
from lagrange.algebra.terms import is_affine
from lagrange.analysis.facts import Evidence, Facts
from lagrange.analysis.unproven import Unproven
from lagrange.duality.derive import Derivation, NoDual, derive
from lagrange.duality.nonconvex.blocks import failures, is_discrete
from lagrange.duality.nonconvex.entrywise import with_whole_bounds
from lagrange.duality.nonconvex.infimum import Infimum
from lagrange.duality.nonconvex.restating import with_one_sided_equations, with_squared_norms
from lagrange.duality.partial import kept_inside

_NO_FORMULA = "the dual function has no formula here: solve searches for its bound, and derive gives the KKT conditions"


def best_dual(
    problem: Problem, evidence: Evidence | None = None, relax: Collection[str] | None = None, lifted: bool = True
) -> Derivation:
    """Raises NoDual if there is none. With `relax`, only the constraints with those labels are dualized.

    Without `lifted`, a convex quadratic over two values an entry is bounded by its continuous relaxation.
    """
    kept: tuple[str, ...] = ()
    if relax is not None:
        problem, kept = kept_inside(problem, relax)
    try:
        found = derive(problem, evidence, kept)
    except NoDual as refusal:
        discrete = any(map(is_discrete, problem.variables))
        if evidence is None and not discrete and all(map(_lacks_assumption, failures(problem))):
            if "semidefinite" in refusal.mend:
                refusal.mend += "; if it may be indefinite, declare it symmetric"
            raise
        squared = with_squared_norms(problem, Facts(evidence))
        found = _nonconvex_dual(squared.problem, evidence, kept, lifted) or _refuse(problem, evidence, refusal)
        found = dataclasses.replace(found, restated=squared.remark)
    if any(own.label in kept and not (own.cone != "<<" and is_affine(own.expr)) for own in problem.constraints):
        remark = "This may be weaker than the Lagrange dual if the kept constraints have no strictly feasible point."
        return dataclasses.replace(found, weaker=found.weaker or remark)
    return found


def _lacks_assumption(failure: Unproven) -> bool:
    """Whether a declaration could mend it. A matrix that is declared just symmetric is meant to be indefinite."""
    culprit = failure.subjects[0].expr
    params = [f.symbol for f in walk(culprit) if isinstance(f, Ref) and f.symbol.kind in ("param", "let")]
    loose = [own for own in params if own.lower is None and own.upper is None and not own.definite]
    meant = any(own.symmetric for own in loose)
    return bool(failure.mend and loose) and not meant and len(culprit.variables) <= 1


def _refuse(problem: Problem, evidence: Evidence | None, refusal: NoDual) -> Derivation:
    """Names the part that is not convex, rather than a variable whose values are separate."""
    try:
        derive(continuous(problem), evidence)
    except NoDual as other:
        refusal = other
    raise NoDual(refusal.cause, refusal.mend or _NO_FORMULA, refusal.place) from None


def continuous(problem: Problem) -> Problem:
    """With each domain widened to an interval."""
    symbols = (
        dataclasses.replace(with_whole_bounds(own), integer=False, values=()) if own.kind == "var" else own
        for own in problem.symbols
    )
    return dataclasses.replace(problem, symbols=tuple(symbols))


def _nonconvex_dual(
    problem: Problem, evidence: Evidence | None, kept: Collection[str], lifted: bool
) -> Derivation | None:
    """Declarations are tried first, and the data only where they give no dual, or a weaker one."""
    found = None
    for source in (None, evidence) if evidence else (None,):
        better = Infimum(problem, Facts(source), kept, lifted).derivation()
        if better is not None and not better.weaker:
            return better
        found = found or better
    return found or _loosened_dual(problem, Facts(evidence), kept, lifted)


def _loosened_dual(problem: Problem, facts: Facts, kept: Collection[str], lifted: bool) -> Derivation | None:
    loose = with_one_sided_equations(problem, facts)
    found = Infimum(loose.problem, facts, kept, lifted).derivation(loose.remark) if loose.rates else None
    if found is None:
        return None
    turned = {label: own for label, own in found.multipliers.items() if loose.rates.get(label) == -ONE}
    multipliers = {**found.multipliers, **{label: own.with_entry(-own.expr) for label, own in turned.items()}}
    return dataclasses.replace(found, problem=problem, multipliers=multipliers)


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
