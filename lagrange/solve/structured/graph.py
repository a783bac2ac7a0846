"""A Lagrangian as a graph: each array, flattened, is a node with a cost, and the edges carry the bilinear terms.

At a saddle point every vector v, primal or dual, minimizes cost(v) - y'v. Its linear term y is the sum of its edges'
matrices times its neighbours. An edge has A at one end and -A' at the other, so no rule need know which end is primal.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.structured.block_costs import BlockCost, Groups
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.operators import QuadraticForm, ScaledMatrix, Unstructured

Values = dict[str, Array]


@dataclass(frozen=True, eq=False)
class VectorNode:
    cost: SeparableCost
    edges: Mapping[str, ScaledMatrix] = field(default_factory=dict)
    form: QuadraticForm | None = None
    block: BlockCost | None = None
    """The whole cost is the sum of the separable `cost`, the `form` and the `block`."""

    @property
    def is_separable(self) -> bool:
        return self.form is None and self.block is None

    def linear_term(self, values: Values, without: str = "") -> Array:
        """Return the y in cost(v) - y'v that the neighbours' values give, leaving out the neighbour `without`."""
        total = np.zeros(self.cost.size)
        for other, edge in self.edges.items():
            if other != without:
                total += edge @ values[other]
        return total


@dataclass(frozen=True, eq=False)
class NormBound:
    """The constraint norm(argument) <= ratio*epigraph between two nodes, for each group or else for each entry."""

    argument: str
    epigraph: str
    ratio: Array
    groups: Groups | None = None
    squared: bool = False
    """If set, there is no constraint, but a cost of norm(argument)^2/(2*ratio*epigraph)."""


class LagrangianGraph:
    """Nodes are never changed in place, so one that is put aside still describes the graph as it was."""

    def __init__(self) -> None:
        self.nodes: dict[str, VectorNode] = {}
        self.primal: set[str] = set()
        self.norm_bounds: list[NormBound] = []
        self.formulas: dict[str, tuple[Collection[str], Callable[[Values], Array]]] = {}
        """Each of these variables has no node, and is a function of the ones named with it."""

    def set_cost(self, name: str, cost: SeparableCost) -> None:
        self.nodes[name] = replace(self.nodes[name], cost=cost)

    def set_form(self, name: str, form: QuadraticForm) -> None:
        self.nodes[name] = replace(self.nodes[name], form=form)

    def set_block(self, name: str, block: BlockCost) -> None:
        if self.nodes[name].block is not None:
            raise Unstructured("a variable has several terms that join its entries")
        self.nodes[name] = replace(self.nodes[name], block=block)

    def connect(self, name: str, other: str, edge: ScaledMatrix) -> None:
        """Add edge*other to the linear term of `name`, and the negated transpose to that of `other`."""
        if other in self.nodes[name].edges:
            edge = self.nodes[name].edges[other] + edge
        for end, far, directed in ((name, other, edge), (other, name, -edge.transposed)):
            node = self.nodes[end]
            self.nodes[end] = replace(node, edges={**node.edges, far: directed})

    def remove(self, name: str) -> VectorNode:
        removed = self.nodes.pop(name)
        for other in removed.edges:
            node = self.nodes[other]
            edges = {far: edge for far, edge in node.edges.items() if far != name}
            self.nodes[other] = replace(node, edges=edges)
        return removed
