"""Presolve eliminates slacks, residuals and conjugate variables from the graph.

It brings different formulations to one form: a hinge, a slack and a maximum of two lines all become a box constraint.
"""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.structured.block_costs import GroupBall, GroupNorm, SpectralCost
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.epigraphs import eliminate_epigraph, split_argument
from lagrange.solve.structured.graph import LagrangianGraph, Values, VectorNode
from lagrange.solve.structured.kernel_rows import KernelRows
from lagrange.solve.structured.leaf_conjugates import block_conjugate, with_conjugate
from lagrange.solve.structured.operators import QuadraticForm, ScaledMatrix, Unstructured, is_same_matrix
from lagrange.solve.structured.postsolve import Postsolve
from lagrange.solve.structured.uniform import expanded, is_constant


class Presolve:
    """Presolve reduces the graph in place, and records a postsolve step for each reduction."""

    def __init__(self, graph: LagrangianGraph) -> None:
        self.graph, self.postsolve = graph, Postsolve()
        for name, (reads, formula) in graph.formulas.items():
            self.postsolve.record_formula(name, reads, formula)

    def reduce(self) -> None:
        """Apply the first rule that applies, until none does. Each removes a node or a norm bound, so this ends."""
        rules = (
            self._eliminate_doubleton,
            self._eliminate_quadratic_leaf,
            self._eliminate_leaf,
            lambda name: eliminate_epigraph(self.graph, self.postsolve, name),
            self._merge_split_variable,
            self._move_quadratic_form,
            self._eliminate_selecting_leaf,
            self._eliminate_block_leaf,
            lambda name: split_argument(self.graph, self.postsolve, name),
        )
        while any(rule(name) for rule in rules for name in list(self.graph.nodes)):
            pass
        nodes = self.graph.nodes.values()
        if self.graph.norm_bounds or not all(
            node.cost.is_proper and not (node.form and node.form.inverse) for node in nodes
        ):
            raise Unstructured(
                "presolve left a norm constraint, a matrix inverse or a cost that is not proper and convex"
            )

    def substitute_kernel(self, name: str, kernel: KernelRows, features: Array) -> None:
        """Apply the kernel trick, before `reduce`: the node becomes the a in w = X'*a, with the kernel X*X'."""
        graph = self.graph
        for other in graph.nodes[name].edges:
            self._eliminate_leaf(other)
        self.postsolve = Postsolve()
        node = graph.remove(name)
        cost, ones = node.cost, np.ones(kernel.size)
        if node.form or not cost.free_quadratic.all() or cost.linear.any() or not is_constant(cost.quadratic):
            raise Unstructured("the kernel's weights are bounded, or their penalty is not a plain squared norm")
        graph.nodes[name] = VectorNode(
            SeparableCost.zero(kernel.size), form=QuadraticForm(kernel, ones * np.sqrt(cost.quadratic[0]))
        )
        for other, edge in node.edges.items():
            if not is_same_matrix(edge.matrix, features.T) or not is_constant(edge.left):
                raise Unstructured("the kernel's weights multiply something other than the features")
            graph.connect(name, other, ScaledMatrix(ones * edge.left[0], kernel, edge.right))

    def _diagonal_coefficients(self, name: str) -> dict[str, Array] | None:
        """Return the node's coefficients in each neighbour's linear term, if diagonal edges are all that it has."""
        node = self.graph.nodes[name]
        if node.form or self._in_norm_bound(name) or any(edge.matrix is not None for edge in node.edges.values()):
            return None
        if node.block or any(self.graph.nodes[other].block for other in node.edges):
            return None
        return {other: -edge.entries for other, edge in node.edges.items()}

    def _in_norm_bound(self, name: str) -> bool:
        return any(name in (bound.argument, bound.epigraph) for bound in self.graph.norm_bounds)

    def _remove(self, name: str, coefficients: dict[str, Array]) -> None:
        """Remove the node. Postsolve gives it the value that is best, given its neighbours' values."""
        neighbours = {other: self.graph.nodes[other] for other in coefficients}
        self.postsolve.record_best_response(name, self.graph.remove(name), neighbours, coefficients)

    def _eliminate_leaf(self, name: str) -> bool:
        """Eliminate a node with one neighbour, by adding its conjugate to that neighbour's cost."""
        coefficients, nodes = self._diagonal_coefficients(name), self.graph.nodes
        if coefficients is None or len(coefficients) != 1:
            return False
        ((other, coefficient),) = coefficients.items()
        if (cost := with_conjugate(nodes[other].cost, nodes[name].cost, coefficient)) is None:
            return False
        self._remove(name, coefficients)
        self.graph.set_cost(other, cost)
        return True

    def _eliminate_quadratic_leaf(self, name: str) -> bool:
        """Eliminate the leaf of a square before its neighbour's others, which postsolve then finds in closed form."""
        node = self.graph.nodes[name]
        is_square = len(node.edges) == 1 and node.cost.quadratic.all() and node.cost.free_quadratic.all()
        return bool(is_square) and self._eliminate_leaf(name)

    def _eliminate_block_leaf(self, name: str) -> bool:
        """Eliminate a leaf whose only cost is of group norms or balls, by giving its neighbour their conjugate."""
        graph, node = self.graph, self.graph.nodes[name]
        if node.block is None or node.form or len(node.edges) != 1 or self._in_norm_bound(name):
            return False
        ((other, edge),) = node.edges.items()
        if edge.matrix is not None or not graph.nodes[other].is_separable or self._in_norm_bound(other):
            return False
        if not node.cost.free_linear.all() or node.cost.linear.any():
            return False
        if (conjugate := block_conjugate(node.block, edge.entries)) is None:
            return False
        self._remove(name, {other: -edge.entries})
        graph.set_block(other, conjugate)
        return True

    def _eliminate_selecting_leaf(self, name: str) -> bool:
        """Eliminate a leaf on some of its neighbour's entries, as of norm(w[2..p], 1), by numbering it as they are."""
        graph, node = self.graph, self.graph.nodes[name]
        if len(node.edges) != 1 or node.form or isinstance(node.block, SpectralCost) or self._in_norm_bound(name):
            return False
        ((other, edge),) = node.edges.items()
        if edge.matrix is None or edge.stored_entries > max(edge.shape):
            return False
        selection, size = edge.to_sparse().tocoo(), edge.shape[1]
        if any(np.bincount(at).max(initial=0) > 1 for at in selection.coords) or not selection.nnz:
            return False
        rows, columns = (at.astype(np.intp) for at in selection.coords)
        aligned, entries = f"{name} as {other}", np.bincount(columns, selection.data, size).astype(float)
        unconnected = expanded(node.cost.conjugate_argmax(np.zeros(1)), node.cost.size)
        before, graph.nodes = graph.nodes, dict(graph.nodes)
        graph.remove(name)
        graph.nodes[aligned] = _renumbered(node, rows, columns, size)
        graph.connect(aligned, other, ScaledMatrix.diagonal(entries, size))

        def restore(values: Values) -> Values:
            whole = unconnected.copy()
            whole[rows] = values[aligned][columns]
            return {name: whole}

        postsolve, self.postsolve = self.postsolve, self.postsolve.copy()
        self.postsolve.record([name], [aligned], restore)
        if self._eliminate_leaf(aligned) or self._eliminate_block_leaf(aligned):
            return True
        graph.nodes, self.postsolve = before, postsolve
        return False

    def _eliminate_doubleton(self, name: str) -> bool:
        """Eliminate a doubleton equation: a free linear node with two neighbours gives one in terms of the other."""
        graph, coefficients = self.graph, self._diagonal_coefficients(name)
        if coefficients is None or len(coefficients) != 2 or not graph.nodes[name].cost.free_linear.all():
            return False
        for kept, eliminated in itertools.permutations(coefficients):
            node = graph.nodes[eliminated]
            substitutable = node.cost.is_box_quadratic and not node.form and not self._in_norm_bound(eliminated)
            fits = not (graph.nodes[kept].cost.functions and node.cost.quadratic.any())
            if substitutable and fits and (coefficients[kept] * coefficients[eliminated]).all():
                break
        else:
            return False
        slope = -coefficients[kept] / coefficients[eliminated]
        offset = -graph.nodes[name].cost.linear / coefficients[eliminated]
        self._remove(name, coefficients)
        self.postsolve.record([eliminated], [kept], lambda values: {eliminated: slope * values[kept] + offset})
        old = graph.remove(eliminated)
        cost = graph.nodes[kept].cost.restricted_affine(slope, offset, old.cost.lower, old.cost.upper)
        graph.set_cost(kept, cost.plus(slope * old.cost.gradient(offset), slope**2 * old.cost.quadratic))
        for other, edge in old.edges.items():
            graph.connect(kept, other, edge.rows_times(slope))
            if offset.any():
                graph.set_cost(other, graph.nodes[other].cost.plus(edge.transposed @ expanded(offset, old.cost.size)))
        return True

    def _merge_split_variable(self, name: str) -> bool:
        """Merge two nonnegative nodes with opposite edges, as the positive and negative parts of one variable.

        They may share a slack, as the two sides of an insensitive loss do.
        """
        graph = self.graph
        if not self._is_nonnegative_part(name):
            return False
        first = graph.nodes[name]
        for negative, second in graph.nodes.items():
            same_neighbours = first.edges and second.edges.keys() == first.edges.keys()
            if negative == name or not same_neighbours or not self._is_nonnegative_part(negative):
                continue
            shared = [other for other, edge in first.edges.items() if not edge.equals(-second.edges[other])]
            costs: list[SeparableCost | None] = [first.cost, second.cost]
            coefficients = self._diagonal_coefficients(shared[0]) if len(shared) == 1 else None
            if coefficients and len(coefficients) == 2 and (coefficients[name] == coefficients[negative]).all():
                costs = [
                    with_conjugate(node.cost, graph.nodes[shared[0]].cost, coefficients[name])
                    for node in (first, second)
                ]
            elif shared:
                continue
            if (cost := _cost_of_difference(*costs)) is None:
                continue
            if coefficients:
                self._remove(shared[0], coefficients)
            graph.remove(negative)
            graph.set_cost(name, cost)
            self._record_split(name, negative)
            return True
        return False

    def _record_split(self, name: str, negative: str) -> None:
        self.postsolve.record(
            [name, negative],
            [name],
            lambda values: {name: np.maximum(values[name], 0), negative: np.maximum(-values[name], 0)},
        )

    def _is_nonnegative_part(self, name: str) -> bool:
        """Return whether the node is nonnegative, with a separable quadratic cost."""
        node = self.graph.nodes[name]
        is_plain = node.is_separable and node.cost.is_box_quadratic and not self._in_norm_bound(name)
        return is_plain and not node.cost.lower.any()

    def _move_quadratic_form(self, name: str) -> bool:
        """Eliminate a free node by moving its quadratic form to its neighbour, if that inverts no data."""
        graph, node = self.graph, self.graph.nodes[name]
        form, linear = node.form, node.cost.linear
        if form is None or len(node.edges) != 1 or not node.cost.free_linear.all() or self._in_norm_bound(name):
            return False
        ((other, edge),) = node.edges.items()
        if node.block or graph.nodes[other].form or not form.scale.all():
            return False
        if form.inverse and edge.matrix is None:
            gain = QuadraticForm(form.matrix, 1 / form.scale)
            graph.set_cost(
                other, graph.nodes[other].cost.plus(-edge.entries * gain.gradient(expanded(linear, node.cost.size)))
            )
            graph.set_form(other, QuadraticForm(form.matrix, edge.entries / form.scale))
            self.postsolve.record([name], [other], lambda values: {name: gain.gradient(edge @ values[other] - linear)})
        elif not form.inverse and is_same_matrix(edge.matrix, form.matrix) and not linear.any():
            if not is_constant(ratio := edge.left / form.scale):
                return False
            scale = ratio * edge.right
            graph.set_form(other, QuadraticForm(form.matrix, scale))
            self.postsolve.record([name], [other], lambda values: {name: scale * values[other] / form.scale})
        else:
            return False
        graph.remove(name)
        return True


def _renumbered(node: VectorNode, entries: Positions, positions: Positions, size: int) -> VectorNode:
    """Return a node of this size with the given entries at new positions. Its other entries have no effect."""
    source = np.full(size, entries[0])
    source[positions] = entries
    absent = np.bincount(positions, minlength=size) == 0
    cost, block = node.cost.take(source), node.block
    if not isinstance(block, GroupBall | GroupNorm):
        return VectorNode(cost.with_fixed(absent, 0))
    labels = np.where(absent, block.groups.count, block.groups.labels[source])
    return VectorNode(cost, block=replace(block, groups=replace(block.groups, labels=labels)))


def _cost_of_difference(first: SeparableCost | None, second: SeparableCost | None) -> SeparableCost | None:
    """Return the cost of first - second, if it is never optimal for both to be positive."""
    if first is None or second is None or (first.quadratic != second.quadratic).any():
        return None
    positive_slope, negative_slope = first.linear + first.l1_weight, second.linear + second.l1_weight
    if first.lower.any() or second.lower.any() or (positive_slope + negative_slope < 0).any():
        return None
    return replace(
        first,
        lower=-second.upper,
        linear=(positive_slope - negative_slope) / 2,
        l1_weight=(positive_slope + negative_slope) / 2,
    )
