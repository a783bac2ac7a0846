"""What is tried once the recipe for convex models has refused."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection

from lagrange.algebra.nodes import ONE, Ref
from lagrange.algebra.problem import Problem
from lagrange.algebra.rewrite import walk
from lagrange.analysis.facts import Evidence, Facts
from lagrange.analysis.unproven import Unproven
from lagrange.duality.derive import Derivation, NoDual, derive
from lagrange.duality.nonconvex.blocks import failures, is_discrete
from lagrange.duality.nonconvex.entrywise import with_whole_bounds
from lagrange.duality.nonconvex.infimum import Infimum
from lagrange.duality.nonconvex.restating import with_one_sided_equations, with_squared_norms

_NO_FORMULA = "the dual function has no formula here: solve searches for its bound, and derive gives the KKT conditions"


def nonconvex_dual(
    problem: Problem, refusal: NoDual, evidence: Evidence | None, kept: Collection[str], lifted: bool
) -> Derivation:
    """Raises NoDual if there is none, or if the model may well be convex but for a missing declaration."""
    discrete = any(map(is_discrete, problem.variables))
    if evidence is None and not discrete and all(map(_lacks_assumption, failures(problem))):
        other = "; if it may be indefinite, declare it symmetric" * ("semidefinite" in refusal.mend)
        raise NoDual(refusal.cause, refusal.mend + other, refusal.place) from None
    squared = with_squared_norms(problem, Facts(evidence))
    found = _by_blocks(squared.problem, evidence, kept, lifted) or _refuse(problem, evidence, refusal)
    return dataclasses.replace(found, restated=squared.remark)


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
        derive(_continuous(problem), evidence)
    except NoDual as other:
        refusal = other
    raise NoDual(refusal.cause, refusal.mend or _NO_FORMULA, refusal.place) from None


def _continuous(problem: Problem) -> Problem:
    """With each domain widened to an interval."""
    symbols = (
        dataclasses.replace(with_whole_bounds(own), integer=False, values=()) if own.kind == "var" else own
        for own in problem.symbols
    )
    return dataclasses.replace(problem, symbols=tuple(symbols))


def _by_blocks(problem: Problem, evidence: Evidence | None, kept: Collection[str], lifted: bool) -> Derivation | None:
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
