"""The costs that the atoms' conjugates give to the graph's dual nodes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lagrange.algebra.nodes import ONE, Apply, Expr
from lagrange.algebra.terms import FactoredTerm, call_of
from lagrange.atoms import ENTR, EXP, INV, LOG, LOG_DET, POWER, QUAD_FORM, SQUARE
from lagrange.evaluation.operands import Array
from lagrange.solve.structured.block_costs import Groups, NegativeLogDet
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.extract_edges import EdgeReader
from lagrange.solve.structured.graph import LagrangianGraph, NormBound
from lagrange.solve.structured.operators import QuadraticForm, Unstructured
from lagrange.solve.structured.scalar_functions import Function
from lagrange.solve.structured.term_reader import TermReader
from lagrange.solve.structured.uniform import expanded, is_constant


def add_conjugate(graph: LagrangianGraph, edges: EdgeReader, part: FactoredTerm, call: Apply) -> None:
    """Add a nonlinear term in a dual variable. The dual maximizes, so its cost is minus the term."""
    reader = edges.reader
    if call.scale is not None and call.scale.variables:
        graph.norm_bounds.append(_perspective(reader, part, call, call.scale))
        return
    name, axes, slope, offset = reader.affine_in_one(call.args[0].expr, (*part.bound, *call.args[0].axes))
    weight, scale = -reader.vector(part.data, axes), reader.vector(ONE if call.scale is None else call.scale, axes)
    node = graph.nodes[name]
    if call.function in _ENTRYWISE:
        weightless = ~np.isfinite(weight / scale)
        if weightless.any():
            # An atom with a weight of 0 keeps only its domain, which fixes the conjugate variable or gives it a sign.
            least, most = _WEIGHTLESS_DOMAINS.get(call.function, (0, 0))
            ends = np.where(weightless, least, -np.inf), np.where(weightless, most, np.inf)
            cost = _ENTRYWISE[call.function](
                node.cost, np.where(weightless, 0, weight), slope, offset, scale + (scale == 0)
            )
            graph.set_cost(name, cost.restricted_affine(slope, offset, *ends))
        else:
            graph.set_cost(name, _ENTRYWISE[call.function](node.cost, weight, slope, offset, scale))
    elif call.function is POWER and not (offset.any() or node.cost.functions) and (node.cost.lower >= 0).all():
        power = reader.vector(call.args[1].expr, ())
        if power[0] <= 1 or (slope < 0).any():
            raise Unstructured("the dual has a power that is not above 1")
        weight = weight * power * slope**power * scale ** (1 - power)
        graph.set_cost(name, node.cost.with_function(Function.POWER, weight, power))
    elif call.function is QUAD_FORM and not (part.bound or offset.any()) and node.form is None:
        inverse = call_of(call.args[1].expr, INV)
        matrix = call.args[1] if inverse is None else inverse.args[0]
        scaling = expanded(slope * np.sqrt(2 * weight / scale), node.cost.size)
        graph.set_form(name, QuadraticForm(edges.symmetric(matrix.expr, matrix.axes), scaling, inverse is not None))
    elif call.function is LOG_DET and not (part.bound or offset.any()) and is_constant(slope) and slope[0] > 0:
        graph.set_block(name, NegativeLogDet(reader.shape(axes)[0], float(-weight[0] * scale[0])))
    else:
        raise Unstructured(f"the dual has a term in {call.function.name}, which no structured algorithm handles")


def _perspective(reader: TermReader, part: FactoredTerm, call: Apply, scale: Expr) -> NormBound:
    """Read a sum of squares over a variable, which a constraint on a sum of squares gives."""
    if call.function is not SQUARE:
        raise Unstructured("an atom's conjugate has a variable scale")
    name, axes, slope, offset = reader.affine_in_one(call.args[0].expr, part.bound)
    epigraph, outer, factor, shift = reader.affine_in_one(scale, [axis for axis in axes if axis in scale.free])
    if offset.any() or shift.any() or not is_constant(slope) or not part.data.free <= set(outer):
        raise Unstructured("a constraint's squares are shifted or weighted")
    groups = None if outer == axes else Groups.along(reader.shape(axes), tuple(map(axes.index, outer)), 2)
    ratio = factor / (-2 * reader.vector(part.data, outer) * slope[0] ** 2)
    return NormBound(name, epigraph, ratio, groups, squared=True)


def _with_square(cost: SeparableCost, weight: Array, slope: Array, offset: Array, scale: Array) -> SeparableCost:
    curvature = 2 * weight / scale * slope
    return cost.plus(curvature * offset if offset.any() else 0, curvature * slope)


def _with_entropy(cost: SeparableCost, weight: Array, slope: Array, offset: Array, scale: Array) -> SeparableCost:
    """Add a negative entropy. A first call adds that of v, and a second, with a negative slope, that of mass - v."""
    weight = -weight * np.abs(slope)
    if (slope > 0).all() and not offset.any() and not cost.functions:
        cost = cost.restricted(0, np.inf).with_function(Function.ENTROPY, weight)
    elif (slope < 0).all() and cost.functions == {Function.ENTROPY} and np.allclose(cost.weight, weight):
        cost = cost.restricted(0, -offset / slope).with_function(Function.BINARY_ENTROPY, weight, -offset / slope)
    else:
        raise Unstructured("the dual has an entropy of a shifted variable")
    return cost.plus(weight * np.sign(slope) * np.log(np.abs(slope) / scale))


def _with_exponential(cost: SeparableCost, weight: Array, slope: Array, offset: Array, scale: Array) -> SeparableCost:
    _require_no_function(cost)
    return cost.with_function(Function.EXPONENTIAL, weight * scale * np.exp(offset / scale), slope / scale)


def _with_barrier(cost: SeparableCost, weight: Array, slope: Array, offset: Array, scale: Array) -> SeparableCost:
    _require_no_function(cost)
    if not is_constant(slope > 0):
        raise Unstructured("the dual has logarithms of both signs of one variable")
    function = Function.LOWER_BARRIER if slope[0] > 0 else Function.UPPER_BARRIER
    return cost.restricted_affine(slope, offset, 0, np.inf).with_function(function, -weight * scale, -offset / slope)


def _require_no_function(cost: SeparableCost) -> None:
    if cost.functions:
        raise Unstructured("a dual variable is in several nonlinear terms")


_ENTRYWISE: dict[object, Callable[[SeparableCost, Array, Array, Array, Array], SeparableCost]] = {
    SQUARE: _with_square,
    ENTR: _with_entropy,
    EXP: _with_exponential,
    LOG: _with_barrier,
}
"""Each adds weight*scale*f((slope*v + offset)/scale) to a cost, up to a constant."""
_WEIGHTLESS_DOMAINS: dict[object, tuple[float, float]] = {LOG: (0, np.inf), EXP: (-np.inf, 0)}
