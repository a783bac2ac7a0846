"""How far a point lies outside the domains of the atoms in an expression."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lagrange.algebra.nodes import Apply, Bracket, Expr, Factor, Group, Tensor, factor_expr
from lagrange.algebra.rewrite import walk
from lagrange.atoms.base import atom_of
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import EVERYWHERE, POINT, Box, Scope, volume
from lagrange.evaluation.supports import scope_at


def _is_restricted(factor: Factor) -> bool:
    if not isinstance(factor, Apply) or not factor.variables or factor.indices:
        return False
    return factor.scale is not None or atom_of(factor).restricted


def has_domain(factor: Factor) -> bool:
    """Return whether the factor, or an atom inside it, is defined for only some values of its variables."""
    return isinstance(factor, Apply | Group) and any(map(_is_restricted, walk(factor_expr(factor))))


def restricted_calls(evaluator: Evaluator, expr: Expr, scope: Scope = EVERYWHERE) -> Iterator[tuple[Apply, Box, Scope]]:
    """Yield each call that has a domain, with the box and the scope of the points where its term's brackets hold."""
    for term in expr.terms:
        inside = scope.without(term.bound)
        for factor, _ in term.factors:
            if not has_domain(factor) or not volume(evaluator.box_of(term.bound)):
                continue
            box, scope_of_factor = evaluator.box(factor, inside), inside
            if tests := [f for f, _ in term.factors if isinstance(f, Bracket)]:
                points = evaluator.support(tests, box, inside)
                if points.count < volume(box):
                    box, scope_of_factor = {POINT: points.count}, scope_at(evaluator, points, inside)
            if not volume(box):
                continue
            if isinstance(factor, Group):
                yield from restricted_calls(evaluator, factor.expr, scope_of_factor)
            elif isinstance(factor, Apply):
                if _is_restricted(factor):
                    yield factor, box, scope_of_factor
                for part in (*factor.args, *([] if factor.scale is None else [Tensor(factor.scale)])):
                    yield from restricted_calls(evaluator, part.expr, scope_of_factor.without(part.axes))


def domain_distance(evaluator: Evaluator, expr: Expr, scope: Scope = EVERYWHERE) -> float:
    """Return the greatest distance of an atom's arguments from its domain, wherever its term's brackets hold."""
    calls = restricted_calls(evaluator, expr, scope)
    return float(np.max([0.0, *(evaluator.measure(*call)[1].max() for call in calls)]))


def is_inside_domains(evaluator: Evaluator, expr: Expr, margin: float, scope: Scope = EVERYWHERE) -> bool:
    """Return whether each argument lies inside its atom's domain, by this share of the size of its terms."""
    for call, box, where in restricted_calls(evaluator, expr, scope):
        atom = atom_of(call)
        limited = [] if call.scale is None else [(Tensor(call.scale), False)]
        if atom.restricted:
            limited.append((call.args[atom.matrix_argument or 0], atom.matrix_argument is not None))
        for argument, is_matrix in limited:
            entries, sizes = (evaluator.batched(argument, box, where, absolute) for absolute in (False, True))
            if not np.isfinite(sizes).all():
                return False
            least = margin * (sizes.max((-2, -1), initial=0)[:, None] if is_matrix else sizes)
            if not ((np.linalg.eigvalsh(entries) if is_matrix else entries) > least).all():
                return False
    return True
