"""The best dual that can be written down for any model: the Lagrange dual, or a weaker bound that says so."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection

from lagrange.algebra.nodes import Expr, Ref, Symbol, total
from lagrange.algebra.problem import Problem
from lagrange.algebra.rewrite import walk
from lagrange.algebra.terms import is_affine, partition
from lagrange.analysis.convexity import tidied
from lagrange.analysis.facts import Evidence, Facts
from lagrange.analysis.unproven import Unproven
from lagrange.atoms.base import CONCAVE, CONVEX
from lagrange.duality.conjugates import linearize
from lagrange.duality.derive import Derivation, NoDual, concluded, derive, opened
from lagrange.duality.nonconvex.blocks import Block, blocks_of, failures, is_discrete
from lagrange.duality.nonconvex.entrywise import (
    end_points,
    entrywise,
    least_of,
    listed_values,
    spans_its_interval,
    with_whole_bounds,
)
from lagrange.duality.nonconvex.quadratic import is_quadratic, priced_domain, quadratic_infimum
from lagrange.duality.nonconvex.squares import polynomial_infimum
from lagrange.duality.partial import kept_inside
from lagrange.duality.stationarity import minimize_over


def best_dual(problem: Problem, evidence: Evidence | None = None, relax: Collection[str] | None = None) -> Derivation:
    """Raises NoDual if there is none. With `relax`, only the constraints with those labels are dualized."""
    kept: tuple[str, ...] = ()
    if relax is not None:
        problem, kept = kept_inside(problem, relax)
    try:
        found = derive(problem, evidence, kept)
    except NoDual as refusal:
        discrete = any(map(is_discrete, problem.variables))
        if evidence is None and not discrete and all(map(_lacks_assumption, failures(problem))):
            raise
        found = nonconvex_dual(problem, evidence, kept) or _refuse(problem, evidence, refusal)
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
    derive(continuous(problem), evidence)
    raise refusal


def continuous(problem: Problem) -> Problem:
    """With each domain widened to an interval."""
    symbols = (
        dataclasses.replace(with_whole_bounds(own), integer=False, values=()) if own.kind == "var" else own
        for own in problem.symbols
    )
    return dataclasses.replace(problem, symbols=tuple(symbols))


def nonconvex_dual(problem: Problem, evidence: Evidence | None, kept: Collection[str] = ()) -> Derivation | None:
    """Declarations are tried first, and the data only where they give no dual, or a weaker one."""
    found = None
    for source in (None, evidence) if evidence else (None,):
        better = _Infimum(problem, Facts(source), kept).derivation()
        if better is not None and not better.weaker:
            return better
        found = found or better
    return found


def caveat(derivation: Derivation) -> str:
    """What a reader must know of the bound that a dual gives, if anything."""
    infinite = not derivation.convex and is_infinite(derivation)
    return derivation.remark or "The dual function is infinite everywhere, so the dual gives no bound." * infinite


def is_infinite(derivation: Derivation) -> bool:
    """Whether the declarations prove that no multipliers give the dual function a finite value."""
    facts = Facts(None, {variable.name: variable for variable in derivation.dual.variables})
    rows = [own for own in derivation.dual.constraints if own.cone != "<<" and own.guard.number and is_affine(own.expr)]
    return any(facts.positive(own.expr) or (own.cone == "==" and facts.positive(-own.expr)) for own in rows)


class _Infimum:
    """The Lagrangian's infimum, a block of variables at a time."""

    def __init__(self, problem: Problem, facts: Facts, kept: Collection[str]) -> None:
        self.problem, self.facts, self.kept = problem, facts, kept
        self.board = opened(problem, facts, kept)
        self.affine: list[Expr] = []
        self.plain: list[Symbol] = []
        """The variables in which `affine` is still to be minimized."""
        self.values: list[Expr] = []
        self.weakenings: list[str] = []

    def derivation(self) -> Derivation | None:
        blocks, constant = blocks_of(self.problem)
        for block in blocks:
            block = Block(tuple(map(with_whole_bounds, block.variables)), block.pieces)
            if not self._minimized(block):
                return None
        minimize_over(total([constant, *self.affine]), self.plain, self.board)
        self.board.objective = tidied(total([self.board.objective, *self.values]), self.board.facts)
        whole = total([constant, *(block.lagrangian for block in blocks)])
        found = concluded(self.problem, self.problem, self.facts, self.board, whole)
        weaker = f"This may be weaker than the Lagrange dual: {'; '.join(self.weakenings)}." * bool(self.weakenings)
        return dataclasses.replace(found, convex=False, weaker=weaker)

    def _minimized(self, block: Block) -> bool:
        convex = block.curved(CONVEX, self.facts)
        kept = any(owner is not None and owner.label in self.kept for owner, _ in block.pieces)
        # A bound from the data may be infinite, which a price allows for and an end point does not.
        ends = [end for own in block.variables for end in (own.lower, own.upper)]
        boxed = block.linear and not kept and all(end is not None and end.number is not None for end in ends)
        if convex is not None and not block.discrete and not boxed:
            return self._as_convex(convex)
        if kept:
            return False
        self.board.stage = "infimum"
        if self._by_entry(block, convex is not None):
            return True
        if convex is None:
            return self._as_quadratic(block)
        loose = [
            own.name for own in block.variables if is_discrete(own) and not (block.linear and spans_its_interval(own))
        ]
        if loose:
            unless = ", which is as good if the bounds are whole numbers" * block.linear
            self.weakenings.append(f"it is the dual of the continuous relaxation in {' and '.join(loose)}{unless}")
        return self._as_convex(convex)

    def _linearized(self, convex: Block) -> Expr:
        self.board.stage = "conjugate"
        affine = linearize(convex.lagrangian, [variable.name for variable in convex.variables], self.board)
        self.board.stage = "infimum"
        return affine

    def _as_convex(self, convex: Block) -> bool:
        self.affine.append(self._linearized(convex))
        self.plain += convex.variables
        return True

    def _by_entry(self, block: Block, convex: bool) -> bool:
        polynomial, others = block.split()
        variable, *joined = block.variables
        moving, constant = partition(polynomial.lagrangian + others.lagrangian, [variable.name])
        each = None if joined else entrywise(moving, variable)
        if each is None:
            return False
        ends, listed, coefficients = end_points(each.variable, self.facts), listed_values(variable), each.coefficients()
        if ends and block.curved(CONCAVE, self.facts) and all(each.defined_at(end, self.facts) for end in ends):
            shape = "linear" if block.linear else "concave"
            value = least_of(each, ends, f"{shape} in each entry of {{}}, so least at an end of its domain", self.board)
        elif listed and all(each.defined_at(point, self.facts) for point in listed):
            value = least_of(each, listed, "each entry of {} takes the best of its values", self.board)
        elif coefficients is not None and not convex:
            value = polynomial_infimum(each, coefficients, self.board)
            if block.discrete:
                self.weakenings.append(f"it is the dual of the continuous relaxation in {variable.name}")
        else:
            return False
        self.values += [constant, value]
        return True

    def _as_quadratic(self, block: Block) -> bool:
        polynomial, others = block.split()
        convex = others.curved(CONVEX, self.facts)
        if convex is None or not all(is_quadratic(expr) for _, expr in polynomial.pieces):
            return False
        lagrangian = polynomial.lagrangian + self._linearized(convex)
        domains = [priced_domain(variable, lagrangian, self.board) for variable in block.variables]
        pairs = zip(block.variables, domains, strict=True)
        restricted = [own.name for own, term in pairs if term or own.definite or own.integer]
        if restricted:
            self.weakenings.append(f"the domain of {' and '.join(restricted)} is relaxed too")
        if others.pieces:
            self.weakenings.append("the functions that are not quadratic are bounded by affine ones")
        self.values.append(quadratic_infimum(total([lagrangian, *domains]), block.variables, self.board))
        return True
