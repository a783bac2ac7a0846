"""The infimum of a Lagrangian that is not known to be convex, a block of variables at a time."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection

from lagrange.algebra.nodes import Expr, Symbol, Tensor, total
from lagrange.algebra.problem import Problem
from lagrange.algebra.terms import partition
from lagrange.analysis.convexity import tidied
from lagrange.analysis.facts import Facts
from lagrange.atoms.base import CONCAVE, CONVEX
from lagrange.duality.affine_infimum import minimize_over
from lagrange.duality.conjugates import linearize
from lagrange.duality.convex import finish_derivation, initial_state
from lagrange.duality.derivation import Derivation
from lagrange.duality.nonconvex.blocks import Block, blocks_of, is_discrete
from lagrange.duality.nonconvex.entrywise import (
    end_points,
    entrywise,
    least_of,
    listed_values,
    spans_its_interval,
    with_whole_bounds,
)
from lagrange.duality.nonconvex.multivariate import least_at_corners, polynomial_in, written_out
from lagrange.duality.nonconvex.quadratic import domain_term, is_quadratic, quadratic_infimum
from lagrange.duality.nonconvex.sos import multivariate_bound, univariate_infimum
from lagrange.duality.state import Equals


class BlockMinimizer:
    """With `lifted`, a convex quadratic in two-valued variables gets a semidefinite bound: better, and far dearer."""

    def __init__(self, problem: Problem, facts: Facts, kept: Collection[str], lifted: bool) -> None:
        self.problem, self.facts, self.kept, self.lifted = problem, facts, kept, lifted
        self.state = initial_state(problem, facts, kept)
        self.affine: list[Expr] = []
        self.plain: list[Symbol] = []
        """`affine` is still to be minimized over these variables."""
        self.values: list[Expr] = []
        self.weakenings: list[str] = []

    def derivation(self, *weakenings: str) -> Derivation | None:
        """`weakenings` say how the problem is already a relaxation of the model."""
        blocks, constant = blocks_of(self.problem)
        for block in blocks:
            if not self._minimized(Block(tuple(map(with_whole_bounds, block.variables)), block.pieces)):
                return None
        affine, self.state.stage = total([constant, *self.affine]), "infimum"
        minimize_over(affine, self.plain, self.state)
        self.state.objective = tidied(total([self.state.objective, *self.values]), self.state.facts)
        found = finish_derivation(self.problem, self.problem, self.facts, self.state, affine)
        causes = "; ".join([*weakenings, *self.weakenings])
        weaker = f"This may be weaker than the Lagrange dual: {causes}." if causes else ""
        return dataclasses.replace(found, convex=False, weaker=weaker)

    def _minimized(self, block: Block) -> bool:
        convex = block.curved(CONVEX, self.facts)
        kept = any(owner is not None and owner.label in self.kept for owner, _ in block.pieces)
        # A bound from the data may be infinite, which a multiplier allows for and an end point does not.
        ends = [end for variable in block.variables for end in (variable.lower, variable.upper)]
        boxed = block.linear and not kept and all(end is not None and end.number is not None for end in ends)
        if convex is not None and not block.discrete and not boxed:
            return self._as_convex(convex)
        if kept:
            return False
        if self._worked_out(block, convex is not None):
            return True
        if convex is None:
            return False
        loose = [
            variable.name
            for variable in block.variables
            if is_discrete(variable) and not (block.linear and spans_its_interval(variable))
        ]
        if loose:
            unless = ", which is as good if the bounds are whole numbers" if block.linear else ""
            self.weakenings.append(f"it is the dual of the continuous relaxation in {' and '.join(loose)}{unless}")
        return self._as_convex(convex)

    def _worked_out(self, block: Block, convex: bool) -> bool:
        """Minimize by the first method that applies; one that does not leaves the state as it was."""
        state = self.state
        unknowns, rows, weakenings = len(state.unknowns), state.rows.end, len(self.weakenings)
        methods = [lambda part: self._by_entry(part, convex), self._by_corners]
        if not convex:
            methods += [self._as_quadratic, self._by_sum_of_squares]
        elif self.lifted and not block.split()[1].pieces and all(map(_has_two_values, block.variables)):
            methods += [self._as_quadratic]
        state.stage = "block"
        value = next((found for method in methods if (found := method(block)) is not None), None)
        if value is None:
            return False
        self.values.append(value)
        if len(block.variables) == 1:
            state.attribute_rows(rows, block.variables[0].name)
        state.stage = "exact" if len(self.weakenings) == weakenings else "bound"
        new = tuple(state.unknowns)[unknowns:]
        result = Equals(Tensor(block.lagrangian), Tensor(value), new, tuple(state.rows.since(rows)))
        state.note("", *block.variables, result)
        return True

    def _linearized(self, convex: Block) -> Expr:
        stage, self.state.stage = self.state.stage, "conjugate"
        affine = linearize(convex.lagrangian, {variable.name: variable for variable in convex.variables}, self.state)
        self.state.stage = stage
        return affine

    def _as_convex(self, convex: Block) -> bool:
        self.affine.append(self._linearized(convex))
        self.plain += convex.variables
        return True

    def _by_entry(self, block: Block, convex: bool) -> Expr | None:
        polynomial, others = block.split()
        variable, *joined = block.variables
        moving, constant = partition(polynomial.lagrangian + others.lagrangian, [variable.name])
        each = None if joined else entrywise(moving, variable)
        if each is None:
            return None
        ends, listed, coefficients = end_points(each.variable, self.facts), listed_values(variable), each.coefficients()
        if ends and block.curved(CONCAVE, self.facts) and all(each.defined_at(end, self.facts) for end in ends):
            shape, where = "linear" if block.linear else "concave", " in each entry" if variable.axes else ""
            self.state.note(f"they are {shape}{where}, and so least at an end of the domain")
            return constant + least_of(each, ends, self.state.facts)
        if listed and all(each.defined_at(point, self.facts) for point in listed):
            subject = "each entry of {}" if variable.axes else "{}"
            self.state.note(f"{subject} takes the best of its values", variable)
            return constant + least_of(each, listed, self.state.facts)
        if coefficients is None or convex:
            return None
        if block.discrete:
            self.weakenings.append(f"it is the dual of the continuous relaxation in {variable.name}")
        return constant + univariate_infimum(each, coefficients, self.state)

    def _by_corners(self, block: Block) -> Expr | None:
        expanded, others = block.split()
        polynomial = None if others.pieces else polynomial_in(expanded.lagrangian, block.variables)
        value = least_at_corners(polynomial, self.facts) if polynomial else None
        if value is not None:
            self.state.note("each unknown has few values, or is best at an end of its interval, so try them all")
        return value

    def _as_quadratic(self, block: Block) -> Expr | None:
        polynomial, others = block.split()
        convex = others.curved(CONVEX, self.facts)
        if convex is None or not all(is_quadratic(expr) for _, expr in polynomial.pieces):
            return None
        lagrangian = polynomial.lagrangian + self._linearized(convex)
        domains = [domain_term(variable, lagrangian, self.state) for variable in block.variables]
        pairs = zip(block.variables, domains, strict=True)
        restricted = [variable.name for variable, term in pairs if term or variable.definite or variable.integer]
        if restricted:
            self.weakenings.append(f"the domain of {' and '.join(restricted)} is relaxed too")
        if others.pieces:
            self.weakenings.append("the functions that are not quadratic are bounded by affine ones")
        return quadratic_infimum(total([lagrangian, *domains]), block.variables, self.state)

    def _by_sum_of_squares(self, block: Block) -> Expr | None:
        expanded, others = block.split()
        lagrangian = written_out(expanded.lagrangian, block.variables)
        polynomial = None if others.pieces else polynomial_in(lagrangian, block.variables)
        value = multivariate_bound(polynomial, self.state) if polynomial else None
        if value is not None:
            self.weakenings.append("a polynomial in several unknowns is bounded by a sum of squares")
        return value


def _has_two_values(variable: Symbol) -> bool:
    return len(listed_values(variable) or ()) == 2
