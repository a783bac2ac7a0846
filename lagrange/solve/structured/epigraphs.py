"""Presolve's elimination of a variable that only bounds another's norm, or only divides its square."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.structured.block_costs import GroupBall, GroupNorm, Groups
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.graph import LagrangianGraph, NormBound, VectorNode
from lagrange.solve.structured.postsolve import Postsolve, linear_term_of
from lagrange.solve.structured.scalar_functions import Function
from lagrange.solve.structured.uniform import expanded

_Eliminated = tuple[VectorNode, Callable[[Array], Array]]
"""The argument's new node, and the epigraph variable's value as a function of the argument's."""


def eliminate_epigraph(graph: LagrangianGraph, postsolve: Postsolve, name: str) -> bool:
    """Eliminate an epigraph variable that has no edges, by minimizing over it for each value of its argument."""
    node = graph.nodes[name]
    bounds = [bound for bound in graph.norm_bounds if name in (bound.epigraph, bound.argument)]
    if len(bounds) != 1 or bounds[0].epigraph != name or node.edges or not node.is_separable:
        return False
    bound, cost = bounds[0], node.cost
    argument = graph.nodes[bound.argument]
    if (bound.ratio <= 0).any() or not (found := (_of_square if bound.squared else _of_norm)(bound, cost, argument)):
        return False
    graph.nodes[bound.argument], value_at = found
    graph.norm_bounds.remove(bound)
    graph.remove(name)
    postsolve.record(
        [name], [bound.argument], lambda values: {name: expanded(value_at(values[bound.argument]), cost.size)}
    )
    _record_support(postsolve, bound, argument)
    return True


def split_argument(graph: LagrangianGraph, postsolve: Postsolve, name: str) -> bool:
    """Write abs(z) <= ratio*s as s = p + q and z = ratio*(p - q), with p, q >= 0. The parts take the names s and z."""
    bounds = [bound for bound in graph.norm_bounds if name == bound.epigraph]
    if len(bounds) != 1 or bounds[0].groups or bounds[0].squared:
        return False
    bound, other, ratio = bounds[0], bounds[0].argument, bounds[0].ratio
    node, argument = graph.nodes[name], graph.nodes[other]
    is_shared = sum(not {name, other}.isdisjoint((item.argument, item.epigraph)) for item in graph.norm_bounds) > 1
    is_linear = _is_linear_on_half_line(node.cost) and argument.cost.free_linear.all()
    if is_shared or not (is_linear and node.is_separable and argument.is_separable) or (ratio <= 0).any():
        return False
    graph.norm_bounds.remove(bound)
    graph.remove(name)
    graph.remove(other)
    for part, slope in ((name, ratio), (other, -ratio)):
        graph.nodes[part] = VectorNode(node.cost.restricted(0, np.inf).plus(slope * argument.cost.linear))
        for far, edge in (
            *node.edges.items(),
            *((far, edge.rows_times(slope)) for far, edge in argument.edges.items()),
        ):
            graph.connect(part, far, edge)
    postsolve.record(
        [name, other],
        [name, other],
        lambda values: {name: values[name] + values[other], other: ratio * (values[name] - values[other])},
    )
    _record_support(postsolve, bound, argument)
    return True


def _record_support(postsolve: Postsolve, bound: NormBound, argument: VectorNode) -> None:
    key = linear_term_of(bound.epigraph)
    postsolve.record(
        [key], argument.edges, lambda values: {key: _support(bound, argument.cost, argument.linear_term(values))}
    )


def _of_norm(bound: NormBound, cost: SeparableCost, argument: VectorNode) -> _Eliminated | None:
    groups, ratio = bound.groups, bound.ratio
    if _rises_to_upper_bound(cost):
        ball = _in_ball(argument, groups, ratio * cost.upper)
        return (ball, lambda _: cost.upper) if ball else None
    if cost.has_l1 or (cost.linear < 0).any() or (cost.lower > 0).any():
        return None
    # Since the cost increases, the bound is tight.
    if groups is not None:
        total = _plus_norms(argument, groups, cost.linear / ratio) if _is_linear_on_half_line(cost) else None
        return (total, lambda v: groups.norms(v) / ratio) if total else None
    if cost.functions and (cost.functions != {Function.POWER} or argument.cost.functions):
        return None
    summed = argument.cost.restricted(-ratio * cost.upper, ratio * cost.upper)
    if cost.functions:
        summed = summed.with_function(Function.POWER, cost.weight / ratio**cost.parameter, cost.parameter)
    summed = summed.plus(0, cost.quadratic / ratio**2, cost.linear / ratio)
    return replace(argument, cost=summed), lambda v: np.abs(v) / ratio


def _of_square(bound: NormBound, cost: SeparableCost, argument: VectorNode) -> _Eliminated | None:
    groups, ratio, ends = bound.groups, bound.ratio, (argument.cost.lower, argument.cost.upper)
    is_homogeneous = not (argument.cost.functions or argument.cost.quadratic.any()) and argument.is_separable
    if not is_homogeneous or not all((np.isinf(end) | (end == 0)).all() for end in ends):
        return None
    if _rises_to_upper_bound(cost):
        curvature = _for_entries(groups, 1 / (ratio * cost.upper))
        return replace(argument, cost=argument.cost.plus(0, curvature)), lambda _: cost.upper
    if not _is_linear_on_half_line(cost) or (cost.linear <= 0).any():
        return None
    total = _plus_norms(argument, groups, np.sqrt(2 * cost.linear / ratio))
    norms = np.abs if groups is None else groups.norms
    return (total, lambda v: norms(v) / np.sqrt(2 * cost.linear * ratio)) if total else None


def _rises_to_upper_bound(cost: SeparableCost) -> bool:
    """Return whether the variable is fixed, or else costs nothing up to a bound."""
    is_free = (cost.linear == 0) & (cost.quadratic == 0) & (cost.l1_weight == 0) & ~cost.has_function
    return bool(((is_free | (cost.lower == cost.upper)) & (cost.upper > 0) & (cost.upper < np.inf)).all())


def _is_linear_on_half_line(cost: SeparableCost) -> bool:
    on_half_line = (cost.lower <= 0).all() and (cost.upper == np.inf).all()
    return bool(on_half_line and cost.is_box_quadratic and not cost.quadratic.any())


def _for_entries(groups: Groups | None, values: Array) -> Array:
    return values if groups is None or values.size == 1 else groups.spread(values, 0)


def _in_ball(node: VectorNode, groups: Groups | None, radii: Array) -> VectorNode | None:
    if groups is None or groups.order == math.inf:
        return replace(node, cost=node.cost.restricted(-_for_entries(groups, radii), _for_entries(groups, radii)))
    return None if node.block else replace(node, block=GroupBall(groups, radii))


def _plus_norms(node: VectorNode, groups: Groups | None, weights: Array) -> VectorNode | None:
    if groups is None or groups.order == 1:
        return replace(node, cost=node.cost.plus(l1_weight=_for_entries(groups, weights)))
    return None if node.block else replace(node, block=GroupNorm(groups, weights))


def _support(bound: NormBound, cost: SeparableCost, linear_term: Array) -> Array:
    """Return what the argument gains from this linear term for each unit of the epigraph variable."""
    net = linear_term - cost.linear
    net = np.clip(net, np.where(cost.lower == 0, 0, -np.inf), np.where(cost.upper == 0, 0, np.inf))
    sizes = np.maximum(np.abs(net) - cost.l1_weight, 0)
    norms = sizes if bound.groups is None else bound.groups.dual.norms(sizes)
    return np.asarray(bound.ratio * (norms**2 / 2 if bound.squared else norms))
