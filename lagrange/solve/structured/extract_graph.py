"""Builds the graph of a derivation's Lagrangian, in which each atom is written through its conjugate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lagrange.algebra.adjoint import adjoint
from lagrange.algebra.nodes import ONE, ZERO, Apply, Expr, Index, Ref, Symbol, Tensor
from lagrange.algebra.normal import entry, summed
from lagrange.algebra.problem import Constraint
from lagrange.algebra.rewrite import walk
from lagrange.algebra.terms import FactoredTerm, call_of, factor_terms
from lagrange.atoms import ABS, NORM, SIGMA_MAX
from lagrange.duality import Derivation
from lagrange.duality.lagrangian import multiplier_of
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import Array
from lagrange.solve.conic.entries import bounds
from lagrange.solve.structured.block_costs import GroupBall, Groups, SemidefiniteCone, SpectralBall, SpectralCost
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.extract_costs import add_conjugate
from lagrange.solve.structured.extract_domains import with_known_sums, with_l1_norms
from lagrange.solve.structured.extract_edges import EdgeReader
from lagrange.solve.structured.graph import LagrangianGraph, NormBound, Values, VectorNode
from lagrange.solve.structured.operators import ScaledMatrix, Unstructured
from lagrange.solve.structured.substitutions import Substituted
from lagrange.solve.structured.term_reader import TermReader
from lagrange.solve.structured.uniform import is_constant

_MOST_VECTORS = 40
"""Presolve compares nodes in pairs, and no model that it can reduce has nearly so many."""
_MOST_FILTERED_ENTRIES = 10_000_000
"""A node also holds the entries that its filter leaves out, and may then have this many."""


def extract_graph(derivation: Derivation, evaluator: Evaluator) -> LagrangianGraph:
    return _GraphBuilder(derivation, evaluator).graph


def _magnitude(name: str, values: Values) -> Array:
    return np.abs(values[name])


class _GraphBuilder:
    def __init__(self, derivation: Derivation, evaluator: Evaluator) -> None:
        self.reader, self.graph = TermReader(evaluator), LagrangianGraph()
        self.edges = EdgeReader(self.reader)
        primal = derivation.primal
        # A dual variable carries the bounds that tidying found for it, but here it has only its original ones.
        multipliers = [multiplier_of(constraint) for constraint in primal.constraints]
        substituted = Substituted(derivation)
        affine, formulas = substituted.affine, substituted.formulas
        conditions, magnitudes = with_l1_norms(substituted.conditions, affine.variables)
        self.symbols = {
            symbol.name: symbol for symbol in (*primal.variables, *multipliers) if symbol.name not in formulas
        }
        self.symbols |= substituted.redeclared
        for name, formula in formulas.items():
            self.graph.formulas[name] = formula.variables, partial(self.reader.at_values, formula)
        for name, signed in magnitudes.items():
            self.graph.formulas[name] = [signed], partial(_magnitude, signed)
        for expr in (affine, *(condition.expr for condition in conditions)):
            for factor in walk(expr):
                if isinstance(factor, Ref) and factor.symbol.kind == "var":
                    self.symbols.setdefault(factor.symbol.name, replace(factor.symbol, lower=None, upper=None))
        if len(self.symbols) > _MOST_VECTORS:
            raise Unstructured(f"the Lagrangian has more than {_MOST_VECTORS} variables and multipliers")
        inequalities = [constraint for constraint in primal.constraints if constraint.cone == "<<"]
        if any(row.cone == "<<" for row in conditions) or any(len(row.axes) > 2 for row in inequalities):
            raise Unstructured("the model has a family of matrix inequalities, or one in a conjugate")
        self.graph.primal |= {symbol.name for symbol in primal.variables}
        for symbol in self.symbols.values():
            self._declare(symbol)
        for multiplier in map(multiplier_of, inequalities):
            self.graph.set_block(multiplier.name, SemidefiniteCone(self.reader.shape(multiplier.axes)[0]))
        for variable in primal.variables:
            if variable.definite:
                self._add_cone(variable)
        for condition in conditions:
            self._add_condition(condition)
        # Edges cost most to read, so they come after the terms that may be refused.
        for part in sorted(factor_terms(with_known_sums(affine, conditions)), key=lambda part: len(part.unknown)):
            self._add_term(part)
        for symbol in self.symbols.values():
            self._apply_filter(symbol.name, symbol.axes, symbol.guard)
        self._check_symmetry()

    def _declare(self, symbol: Symbol) -> None:
        size = self.reader.size(symbol.axes)
        if not size or (symbol.guard not in (None, ONE) and size > _MOST_FILTERED_ENTRIES):
            raise Unstructured("a variable or a constraint has no entries, or a filter over too many")
        if symbol.symmetric and (symbol.lower is not None or symbol.upper is not None):
            lower, upper = (end.ravel() for end in bounds(self.reader.evaluator, symbol))
        else:
            lower, upper = (
                np.array([none]) if end is None else self.reader.vector(end, symbol.axes)
                for end, none in ((symbol.lower, -np.inf), (symbol.upper, np.inf))
            )
        self.graph.nodes[symbol.name] = VectorNode(SeparableCost.zero(size).restricted(lower, upper))

    def _apply_filter(self, name: str, axes: Sequence[Index], guard: Expr | None) -> None:
        """Fix at 0 the entries that a filter leaves out, whatever the bounds of the others."""
        if guard is not None and guard != ONE:
            self.graph.set_cost(name, self._cost(name).with_fixed(self.reader.vector(guard, axes) == 0, 0))

    def _add_cone(self, variable: Symbol) -> None:
        """Give a matrix that is declared semidefinite a multiplier, as a dual node."""
        shape, name = self.reader.shape(variable.axes), f"~{len(self.graph.nodes)}"
        if len(shape) > 2:
            raise Unstructured("the model has a family of semidefinite matrices")
        size = math.prod(shape)
        self.graph.nodes[name] = VectorNode(SeparableCost.zero(size), block=SemidefiniteCone(shape[0]))
        self.graph.connect(name, variable.name, ScaledMatrix.diagonal(-np.ones(1), size))

    def _check_symmetry(self) -> None:
        """Refuse a symmetric matrix unless a spectral cost keeps it so, since a node's entries are independent."""
        is_spectral = any(isinstance(node.block, SpectralCost) for node in self.graph.nodes.values())
        if not is_spectral and any(symbol.symmetric for symbol in self.symbols.values()):
            raise Unstructured("a symmetric variable is in no log determinant and no matrix inequality")

    def _cost(self, name: str) -> SeparableCost:
        return self.graph.nodes[name].cost

    def _add_condition(self, condition: Constraint) -> None:
        """Add a constraint of a conjugate's domain: a bound on a norm, a bound on a variable, or a linear row."""
        refs = [ref for ref in walk(condition.expr) if isinstance(ref, Ref) and ref.symbol.kind == "var"]
        guards = {
            ONE if ref.symbol.guard is None else Tensor(ref.symbol.guard, ref.symbol.axes).at(*ref.indices)
            for ref in refs
        }
        norms = [
            (part, call)
            for part in condition.expr.parts()
            if (call := call_of(part, ABS) or call_of(part, NORM) or call_of(part, SIGMA_MAX)) and call.variables
        ]
        is_row = not norms and (len(set(refs)) > 1 or refs[0].free != set(condition.axes))
        joins_entries = is_row or any(call.args[0].axes for _, call in norms)
        if guards != {condition.guard} and not (condition.guard == ONE and joins_entries):
            raise Unstructured("an atom's conjugate has a filtered constraint")
        if len(norms) > 1:
            raise Unstructured("an atom's conjugate bounds a sum of norms")
        if norms and norms[0][1].function is SIGMA_MAX:
            self._add_spectral_bound(norms[0][1], norms[0][0] - condition.expr, condition.axes)
        elif norms:
            self._add_norm_bound(norms[0][1], norms[0][0] - condition.expr, condition.axes)
        elif is_row:
            self._add_row(condition)
        else:
            name, _, slope, offset = self.reader.affine_in_one(condition.expr, condition.axes)
            lower = 0 if condition.cone == "==" else -np.inf
            self.graph.set_cost(name, self._cost(name).restricted_affine(slope, offset, lower, 0))

    def _add_row(self, condition: Constraint) -> None:
        """Give a linear condition on several entries a multiplier, as a primal node."""
        axes = condition.axes
        multiplier = Symbol(f"~{len(self.graph.nodes)}", "var", axes, lower=None if condition.cone == "==" else ZERO)
        self._declare(multiplier)
        self._apply_filter(multiplier.name, axes, condition.guard)
        self.graph.primal.add(multiplier.name)
        for part in factor_terms(summed(-entry(multiplier, *axes) * condition.expr, axes)):
            self._add_term(part)

    def _add_norm_bound(self, call: Apply, radius: Expr, axes: tuple[Index, ...]) -> None:
        """Add the condition that an absolute value or a norm is at most the radius, over these axes."""
        name, indices, slope, shift = self.reader.affine_in_one(call.args[0].expr, (*axes, *call.args[0].axes))
        epigraph = None
        if radius.variables:
            epigraph, outer, radii, offset = self.reader.affine_in_one(radius, [a for a in axes if a in radius.free])
            shift = np.append(shift, offset)
        else:
            outer = tuple(index for index in indices if index in axes)
            radii = self.reader.vector(radius, outer)
        order = math.inf if call.function is ABS else self.reader.evaluator.number(call.args[1].expr)
        is_entrywise = order == math.inf and outer == indices
        if shift.any() or order not in (1, 2, math.inf) or not (is_entrywise or is_constant(np.abs(slope))):
            raise Unstructured("an atom's conjugate bounds a shifted, a weighted or an unusual norm")
        if order != math.inf and set(outer) != set(axes):
            raise Unstructured("an atom's conjugate bounds several norms by one variable")
        ratio: Array = radii / np.abs(slope if is_entrywise else slope[:1])
        shape, numbered = self.reader.shape(indices), tuple(map(indices.index, outer))
        groups = None if is_entrywise else Groups.along(shape, numbered, order)
        if epigraph:
            self.graph.norm_bounds.append(NormBound(name, epigraph, ratio, groups))
        elif groups:
            self.graph.set_block(name, GroupBall(groups, ratio))
        else:
            self.graph.set_cost(name, self._cost(name).restricted(-ratio, ratio))

    def _add_spectral_bound(self, call: Apply, radius: Expr, axes: tuple[Index, ...]) -> None:
        """Add the condition that a matrix's largest singular value is at most the radius."""
        name, indices, slope, shift = self.reader.affine_in_one(call.args[0].expr, (*axes, *call.args[0].axes))
        if axes or radius.variables or shift.any() or not is_constant(slope):
            raise Unstructured("a nuclear norm is in a sum, a constraint or another atom")
        rows, columns = self.reader.shape(indices)
        self.graph.set_block(name, SpectralBall((rows, columns), self.reader.evaluator.number(radius) / abs(slope[0])))

    def _add_term(self, part: FactoredTerm) -> None:
        unknown = [factor for factor, power in part.unknown if power == 1]
        refs = [factor for factor in unknown if isinstance(factor, Ref)]
        primal = [ref for ref in refs if ref.symbol.name in self.graph.primal]
        if not part.unknown:
            return
        if isinstance(part.single, Apply) and part.single.variables.isdisjoint(self.graph.primal):
            add_conjugate(self.graph, self.edges, part, part.single)
        elif isinstance(part.single, Ref):
            symbol = part.single.symbol
            axes = tuple(axis.fresh() for axis in symbol.axes)
            slope = self.reader.vector(adjoint(part.expr if primal else -part.expr, symbol, axes), axes)
            self.graph.set_cost(symbol.name, self._cost(symbol.name).plus(slope))
        elif len(refs) == len(part.unknown) == 2 and len(primal) == 1:
            (dual,) = (ref for ref in refs if ref is not primal[0])
            self.graph.connect(dual.symbol.name, primal[0].symbol.name, self.edges.edge(part, dual, primal[0]))
        else:
            raise Unstructured("the Lagrangian has a term that is neither separable nor bilinear")
