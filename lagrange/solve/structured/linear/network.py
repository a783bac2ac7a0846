"""The master of a linear program whose rows can be scaled and combined into the balances of a network."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.linear.min_cost_flow import Network
from lagrange.solve.structured.linear.program import Columns, LinearProgram, MasterSolution

_ROUNDING = 1e-12
"""A column's two coefficients cancel if their sum is within this share of either."""
_MOST_CAPPED = 2
"""Each capacity costs POT a node. With more than this many for each row, HiGHS is faster."""
_MOST_SURPLUS = 1e4
"""POT rounds flows to a share of the total supply, which may therefore be only this many times what is needed."""


class NotANetwork(Exception):
    """A column has turned up that is no arc."""


class NetworkMaster:
    def __init__(self, program: LinearProgram, columns: Columns) -> None:
        self._program, self._slacks = program, program.slacks.cost.size
        self._columns = program.slacks + columns
        self._balances = sparse.eye_array(program.rows, format="csr")

    def add(self, columns: Columns) -> None:
        self._columns += columns

    def keep(self, which: Positions) -> None:
        self._columns = self._columns.take(np.append(np.arange(self._slacks), which + self._slacks))

    @property
    def is_suitable(self) -> bool:
        """Whether the columns so far are arcs, few of which have a capacity that can bind."""
        if np.abs(self._program.sides).sum() > _MOST_SURPLUS * np.abs(self._program.required_sides).sum():
            return False
        try:
            network, _ = self._network()
        except NotANetwork:
            return False
        return network.capped.size <= _MOST_CAPPED * network.supplies.size

    def solve(self, options: SolveOptions) -> MasterSolution | None:
        network, units = self._network()
        if (found := network.solve()) is None:
            return None
        flows, potentials = found
        prices = self._balances @ (potentials[:-1] - potentials[-1])
        if flows is None:
            return MasterSolution(None, prices)
        values = np.where(flows < network.capacities, flows / units, self._columns.capacity)
        return self._program.solution(values, prices)

    def _network(self) -> tuple[Network, Array]:
        """Return the network, and the flow that a unit of each column stands for."""
        columns = self._columns
        if (incidence := _incidence(columns.matrix, self._balances)) is None:
            self._balances = _node_balances(columns.matrix, self._slacks)
            incidence = _incidence(columns.matrix, self._balances)
        if incidence is None:
            raise NotANetwork
        # A column with one coefficient leads to or from a further node, the root.
        root, entries = self._program.rows, incidence.tocoo()
        ends, units = np.full((2, columns.cost.size), root), np.ones(columns.cost.size)
        ends[(entries.data < 0).astype(int), entries.row] = entries.col
        units[entries.row] = np.abs(entries.data)
        supplies = self._program.sides @ self._balances
        supplies = np.append(supplies, -supplies.sum())
        return Network(ends[0], ends[1], columns.cost / units, columns.capacity * units, supplies), units


def _node_balances(matrix: sparse.csr_array, slacks: int) -> sparse.csr_array:
    """Return the combinations of the program's rows that make every column an arc, if there are such.

    A row that totals the flows of a bipartite network is no node's balance, until the senders' rows are taken from it.
    """
    combinations, arcs = sparse.eye_array(matrix.shape[1], format="csr"), matrix[slacks:]
    if arcs.nnz and (np.diff(arcs.indptr) == 3).all():
        is_total = np.arange(matrix.shape[1]) == np.bincount(arcs.indices).argmax()
        scales = _scales(arcs @ sparse.diags_array(1.0 - is_total)) * ~is_total
        senders = np.where(scales * (np.ones(arcs.shape[0]) @ arcs) > 0, scales, 0)
        if sent := (arcs[:1] @ senders)[0]:
            weights = senders * (arcs[:1] @ is_total)[0] / sent
            combinations -= sparse.csr_array(weights[:, None]) @ sparse.csr_array(is_total[None])
    return sparse.csr_array(combinations @ sparse.diags_array(_scales(_product(matrix, combinations))))


def _product(matrix: sparse.csr_array, combinations: sparse.csr_array) -> sparse.csr_array:
    """Return the product, without the entries that cancel to within rounding."""
    product = matrix @ combinations
    if combinations.nnz > combinations.shape[0]:
        product = product.multiply(abs(product) > _ROUNDING * (abs(matrix) @ abs(combinations)))
    return sparse.csr_array(product)


def _incidence(matrix: sparse.csr_array, combinations: sparse.csr_array) -> sparse.csr_array | None:
    """Return the columns' coefficients in the combined rows, if each has two that cancel, or fewer."""
    incidence = _product(matrix, combinations)
    counts = np.diff(incidence.indptr)
    first = incidence.indptr[:-1][counts == 2]
    cancel = np.abs(incidence.data[first] + incidence.data[first + 1]) <= _ROUNDING * np.abs(incidence.data[first])
    return incidence if (counts <= 2).all() and cancel.all() else None


def _scales(matrix: sparse.csr_array) -> Array:
    """Return scales for the program's rows, under which the columns of a spanning forest have opposite coefficients."""
    count, first = matrix.shape[1], matrix.indptr[:-1][np.diff(matrix.indptr) == 2]
    one, other = np.append(first, first + 1), np.append(first + 1, first)
    keys, distinct = np.unique(matrix.indices[one].astype(np.int64) * count + matrix.indices[other], return_index=True)
    ratios = -matrix.data[one[distinct]] / matrix.data[other[distinct]]
    graph = sparse.csr_array((np.ones(keys.size), np.divmod(keys, count)), shape=(count, count))
    roots = np.unique(csgraph.connected_components(graph)[1], return_index=True)[1]
    parents = csgraph.dijkstra(graph, indices=roots, return_predecessors=True, min_only=True)[1].astype(np.int64)
    children, scales = np.flatnonzero(parents >= 0), np.ones(count)
    scales[children] = ratios[np.searchsorted(keys, parents[children] * count + children)]
    parents[roots] = roots
    # Each pass doubles the length of the paths whose ratios have been multiplied.
    for _ in range(count.bit_length()):
        scales, parents = scales * scales[parents], parents[parents]
    return scales
