"""Postsolve gives values again to the nodes that presolve removed, and skips those that nobody needs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.structured.block_costs import GroupBall
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.graph import Values, VectorNode
from lagrange.solve.structured.uniform import compacted, expanded

_CHUNK_ENTRIES = 2**15
"""This many entries are restored at a time, so that the intermediate arrays stay in the cache."""
_SLACK_ROUNDING = 1e-12
"""A restored slack under this fraction of the largest linear term is the rounding of a long sum."""


@dataclass(frozen=True)
class _Step:
    writes: Collection[str]
    reads: Collection[str]
    restore: Callable[[Values], Mapping[str, Array]]


def linear_term_of(name: str) -> str:
    """Return the key of the linear term that a removed norm bound gave to its epigraph variable."""
    return f"linear term of {name}"


class Postsolve:
    def __init__(self) -> None:
        self._steps: list[_Step] = []

    def copy(self) -> Postsolve:
        other = Postsolve()
        other._steps = list(self._steps)
        return other

    def record(
        self, writes: Collection[str], reads: Collection[str], restore: Callable[[Values], Mapping[str, Array]]
    ) -> None:
        """Record how a reduction's nodes get their values from those that it left."""
        self._steps.append(_Step(writes, reads, restore))

    def record_formula(self, name: str, reads: Collection[str], formula: Callable[[Values], Array]) -> None:
        self.record([name], reads, lambda values: {name: formula(values)})

    def record_best_response(
        self, name: str, removed: VectorNode, neighbours: Mapping[str, VectorNode], coefficients: Mapping[str, Array]
    ) -> None:
        """Record that a node with diagonal edges takes the value that is best, given its neighbours' values."""

        def restore(values: Values) -> Values:
            states = []
            for other, node in neighbours.items():
                linear_term = node.linear_term(values, without=name) + values.get(linear_term_of(other), 0)
                linear_term = linear_term - node.form.gradient(values[other]) if node.form else linear_term
                states.append((node.cost, values[other], linear_term, coefficients[other]))
            if removed.block is not None:
                return {name: _best_in_block(removed, states)}
            return {name: _best_value(removed, states, has_sums)}

        edges = [edge for node in neighbours.values() for edge in node.edges.values()]
        has_sums = any(edge.matrix is not None for edge in edges) or any(node.form for node in neighbours.values())
        beyond = [far for node in neighbours.values() for far in node.edges if far != name]
        self.record([name], [*neighbours, *beyond, *map(linear_term_of, neighbours)], restore)

    def restored(self, found: Values, wanted: Collection[str]) -> Values:
        """Return values for the wanted nodes of the original graph, from those of the nodes that are left."""
        needed, steps = set(wanted), []
        for step in self._steps:
            if not needed.isdisjoint(step.writes):
                steps.append(step)
                needed.update(step.reads)
        values = dict(found)
        for step in reversed(steps):
            values.update(step.restore(values))
        return values


_Neighbour = tuple[SeparableCost, Array, Array, Array]
"""A neighbour's cost, value and linear term, and the removed node's coefficient in that term."""


def _best_in_block(removed: VectorNode, neighbours: list[_Neighbour]) -> Array:
    """Return the least v that makes the one neighbour stationary, moved into the removed node's ball."""
    ((cost, value, linear_term, coefficient),) = neighbours
    residual = linear_term - cost.gradient(value)
    v = np.nan_to_num((np.clip(residual, *cost.subdifferential(value)) - residual) / coefficient, posinf=0, neginf=0)
    return removed.block.prox(v, 1) if isinstance(removed.block, GroupBall) else v


def _best_value(removed: VectorNode, neighbours: list[_Neighbour], has_sums: bool) -> Array:
    """Return the v that minimizes its cost plus each neighbour's conjugate at linear_term + coefficient*v.

    This keeps v's side feasible however inexact the other is.
    """
    size, best = removed.cost.size, np.empty(removed.cost.size)
    largest = [np.abs(term).max(initial=0) if has_sums else None for _, _, term, _ in neighbours]
    for start in range(0, size, _CHUNK_ENTRIES):
        chunk = slice(start, start + _CHUNK_ENTRIES)
        parts = [
            (cost.take(chunk).compacted, value[chunk], term[chunk], compacted(expanded(coefficient, size)[chunk]))
            for cost, value, term, coefficient in neighbours
        ]
        best[chunk] = _best_entries(removed.cost.take(chunk).compacted, parts, largest)
    return best


def _best_entries(cost: SeparableCost, neighbours: list[_Neighbour], largest_terms: list[float | None]) -> Array:
    """Return some entries of the best value, given each neighbour's largest linear term if those are sums."""
    best = _closed_form(cost, neighbours)
    best = _best_candidate(cost, neighbours) if best is None else best
    if cost.strictly_convex.all():
        return cost.clip(best)
    rounding = np.zeros(1)
    for (_, _, linear_term, coefficient), largest in zip(neighbours, largest_terms, strict=True):
        terms = np.abs(linear_term) if largest is None else largest
        rounding = np.maximum(rounding, terms * np.where(coefficient == 0, 0, _SLACK_ROUNDING / np.abs(coefficient)))
    # A slack that is only rounding would still cost much under a penalty of 1e8.
    return cost.clip(np.where((np.abs(best) <= rounding) & ~cost.strictly_convex, 0, best))


def _closed_form(cost: SeparableCost, neighbours: list[_Neighbour]) -> Array | None:
    """Return the minimizer, if a neighbour gives an equation for it, or the one neighbour's conjugate is simple."""
    for neighbour, _, linear_term, coefficient in neighbours:
        if neighbour.free_linear.all() and coefficient.all():
            return (neighbour.linear - linear_term) / coefficient
    if len(neighbours) > 1:
        return None
    ((neighbour, _, linear_term, coefficient),) = neighbours
    if neighbour.free_quadratic.all() and neighbour.quadratic.all() and not cost.functions:
        gain = coefficient / neighbour.quadratic
        return cost.plus(quadratic=gain * coefficient).conjugate_argmax(gain * (neighbour.linear - linear_term))
    is_nonnegative = not neighbour.lower.any() and (neighbour.upper == np.inf).all()
    if is_nonnegative and neighbour.is_box_quadratic and not neighbour.quadratic.any() and coefficient.all():
        feasible = cost.restricted_affine(coefficient, linear_term - neighbour.linear, -np.inf, 0)
        return feasible.conjugate_argmax(np.zeros(1))
    return None


def _best_candidate(cost: SeparableCost, neighbours: list[_Neighbour]) -> Array:
    """Return the best by value, within the conjugates' domains, of the few points at which the minimum may be."""
    y = -sum(coefficient * value for _, value, _, coefficient in neighbours) + np.zeros(cost.size)
    candidates = [cost.conjugate_argmax(y)]
    for neighbour, value, linear_term, coefficient in neighbours:
        slope = neighbour.gradient(value) - linear_term
        stationary = (slope + neighbour.l1_weight * np.sign(value) if neighbour.has_l1 else slope) / coefficient
        candidates.append(np.where(np.isfinite(stationary), stationary, candidates[0]))
    for neighbour, _, linear_term, coefficient in neighbours:
        if any(np.isfinite(end).any() for end in neighbour.conjugate_domain):
            ends = [(end - linear_term) / coefficient for end in neighbour.conjugate_domain]
            lower = np.where(coefficient == 0, -np.inf, np.minimum(*ends))
            upper = np.where(coefficient == 0, np.inf, np.maximum(*ends))
            candidates = [np.clip(candidate, lower, upper) for candidate in candidates]
    best, least = candidates[0], np.full(cost.size, np.inf)
    for v in map(cost.clip, candidates):
        objective = cost.value(v) + sum(
            neighbour.conjugate(linear_term + coefficient * v) for neighbour, _, linear_term, coefficient in neighbours
        )
        best, least = np.where(objective < least, v, best), np.fmin(objective, least)
    return best
