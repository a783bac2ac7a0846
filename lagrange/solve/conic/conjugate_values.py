"""The values of the dual's conjugate variables, from a solution of the primal.

A conjugate variable z stands in the saddle function as <z, u>, where u is an atom's argument. So it is the Lagrangian's
slope in a perturbation d of that argument, which the solver's multipliers give even at a kink. A quadratic has no kink,
and may have been merged with others, so its gradient is used instead.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lagrange.algebra import ranges
from lagrange.algebra.nodes import Apply, Expr, Factor, Index, Ref, Symbol, Tensor, factor_expr, total
from lagrange.algebra.normal import entry, summed
from lagrange.algebra.problem import Problem
from lagrange.algebra.rewrite import rewrite, walk
from lagrange.algebra.terms import factor_terms
from lagrange.atoms import QUAD_FORM, SQUARE
from lagrange.atoms.base import atom_of
from lagrange.duality import Derivation
from lagrange.duality.state import Equals
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import Array
from lagrange.solve.conic.checking import Point
from lagrange.solve.conic.lowering import Lowered, lower


@dataclass(frozen=True)
class _Perturbation:
    """The unknown, times the sign, is added to one argument of a call. The position after the last is the scale's."""

    call: Apply
    position: int
    unknown: Symbol
    sign: int

    def shift(self, call: Apply) -> Expr | None:
        """Return what is added to that argument of another call, if it is the same but for the names of its indices."""
        if call.function is not self.call.function or len(_arguments(call)) != len(_arguments(self.call)):
            return None
        inner = _arguments(call)[self.position].axes
        family = self.unknown.axes[: len(self.unknown.axes) - len(inner)]
        pattern = Tensor(factor_expr(self.call), family)
        for order in itertools.permutations(call.free) if len(call.free) == len(family) else ():
            if Tensor(factor_expr(call), order) == pattern:
                return entry(self.unknown, *order, *inner) * self.sign
        return None


def conjugate_values(
    derivation: Derivation, evaluator: Evaluator, lowered: Lowered, x: Array, z: Array, known: Point
) -> dict[str, Array]:
    """Return the values that can be found. `known` holds the primal's point and its constraints' multipliers."""
    primal = {variable.name for variable in derivation.primal.variables}
    wanted = {variable.name for variable in derivation.dual.variables} - known.keys()
    formulas: dict[str, Tensor] = {}
    perturbations: list[_Perturbation] = []
    # Inner atoms go first, since their weights show which of the outer ones' unknowns are needed.
    for identity in reversed(_conjugations(derivation) if wanted else []):
        symbols = {f.symbol.name: f.symbol for f in walk(identity.right.expr) if isinstance(f, Ref)}
        for name in (name for name in identity.unknowns if name in wanted and name in symbols):
            if (formula := _from_gradient(identity, symbols[name], primal)) is not None:
                formulas[name] = formula
                wanted |= formula.variables
            else:
                perturbations += _perturbations(identity, symbols[name], primal)
    values = _slopes(derivation.primal, perturbations, evaluator, lowered, x, z) if perturbations else {}
    for name, formula in reversed(formulas.items()):
        if formula.variables <= {*known, *values}:
            values[name] = evaluator.at({**known, **values}, slack=math.inf).array(formula)
    return values


def _conjugations(derivation: Derivation) -> list[Equals]:
    """Return each identity that writes an atom as a supremum, outer atoms first."""
    subjects = (subject for step in derivation.steps if step.stage == "conjugate" for subject in step.subjects)
    return [subject for subject in subjects if isinstance(subject, Equals) and subject.unknowns]


def _arguments(call: Apply) -> list[Tensor]:
    return [*call.args, *([] if call.scale is None else [Tensor(call.scale)])]


def _weights(identity: Equals, unknown: Symbol, primal: Collection[str]) -> dict[Apply, Expr]:
    """Return the calls that the identity replaces, each with its weight over the unknown's axes."""
    weights: dict[Apply, list[Expr]] = {}
    for part in factor_terms(identity.left.expr, primal):
        if isinstance(call := part.single, Apply) and call.free <= set(unknown.axes):
            weights.setdefault(call, []).append(summed(part.data, [i for i in part.bound if i not in unknown.axes]))
    return {call: total(parts) for call, parts in weights.items()}


def _inner_axes(unknown: Symbol, array: Tensor) -> tuple[Index, ...] | None:
    """Return the unknown's last axes, if they fit the array."""
    axes = unknown.axes[-len(array.axes) :] if array.axes else ()
    return axes if ranges.same_shape(axes, array.axes) else None


def _pairing_sign(identity: Equals, unknown: Symbol, partner: Tensor) -> int:
    """Return 1 or -1 if the supremum holds that multiple of <unknown, partner>, and else 0."""
    if (axes := _inner_axes(unknown, partner)) is None:
        return 0
    pairing = summed(entry(unknown, *unknown.axes) * partner.at(*axes), unknown.axes).terms
    # A constant's term may have been merged with one of the conjugate's.
    terms = [term for term in pairing if len(term.variables) > 1] or list(pairing)
    held = identity.right.expr.terms
    signs = (sign for sign in (1, -1) if terms and all(held.get(term) == sign * pairing[term] for term in terms))
    return next(signs, 0)


def _from_gradient(identity: Equals, unknown: Symbol, primal: Collection[str]) -> Tensor | None:
    """Return the formula for the unknown of a quadratic, in Fenchel's form or in Dorn's."""
    for call, weight in _weights(identity, unknown, primal).items():
        if call.function not in (SQUARE, QUAD_FORM) or call.scale is not None:
            continue
        argument, (gradient,) = call.args[0], atom_of(call).gradient(call) or ()
        heavy_argument, heavy_gradient = (array.with_entry(weight * array.expr) for array in (argument, gradient))
        for partner, value in ((argument, heavy_gradient), (gradient, heavy_argument), (heavy_gradient, argument)):
            if sign := _pairing_sign(identity, unknown, partner):
                return Tensor(value.at(*_inner_axes(unknown, value) or ()) * sign, unknown.axes)
    return None


def _perturbations(identity: Equals, unknown: Symbol, primal: Collection[str]) -> Iterator[_Perturbation]:
    for call in _weights(identity, unknown, primal):
        unknowns = len(atom_of(call).unknowns(call))
        places = [(k, array) for k, array in enumerate(_arguments(call)) if not unknowns <= k < len(call.args)]
        for position, argument in sorted(places, key=lambda place: not place[1].variables):
            if sign := _pairing_sign(identity, unknown, argument):
                plain = Symbol(unknown.name, "var", unknown.axes, unknown.guard)
                yield _Perturbation(call, position, plain, sign)
                break


def _perturbed(expr: Expr, perturbations: Sequence[_Perturbation]) -> Expr:
    def rule(factor: Factor) -> Expr | None:
        if not isinstance(factor, Apply):
            return None
        arrays = [array.with_entry(_perturbed(array.expr, perturbations)) for array in _arguments(factor)]
        for perturbation in perturbations:
            if (shift := perturbation.shift(factor)) is not None:
                array = arrays[perturbation.position]
                arrays[perturbation.position] = array.with_entry(array.expr + shift)
        scale = None if factor.scale is None else arrays.pop().expr
        return factor_expr(Apply(factor.function, tuple(arrays), scale, factor.indices, factor.symmetric))

    return rewrite(expr, rule, lambda node: bool(node.variables))


def _slopes(
    problem: Problem, perturbations: Sequence[_Perturbation], evaluator: Evaluator, lowered: Lowered, x: Array, z: Array
) -> dict[str, Array]:
    """Return the reduced costs of the perturbations, which add columns to the program and leave its rows alone."""
    added = {perturbation.unknown.name: perturbation.unknown for perturbation in perturbations}
    perturbed = replace(
        problem,
        symbols=(*problem.symbols, *added.values()),
        objective=_perturbed(problem.objective, perturbations),
        constraints=tuple(replace(row, expr=_perturbed(row.expr, perturbations)) for row in problem.constraints),
    )
    wider = lower(perturbed, evaluator)
    program, original = wider.program, np.ones(wider.program.q.size + 1, bool)
    for name in added:
        original[wider.columns[name]] = False
    if (program.b.size, original[:-1].sum()) != lowered.program.A.shape:
        return {}
    padded = np.zeros(program.q.size)
    padded[original[:-1]] = x
    slopes = wider.point(program.P @ padded + program.q - program.A.T @ z)
    return {name: slopes[name] for name in added}
