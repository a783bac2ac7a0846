"""Minimum-cost flows, by reduction to the transportation problem that POT's network simplex method solves."""

from __future__ import annotations

import functools
import os
import sys
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.conic.program import Mask

_BACKENDS = {"torch": "PYTORCH", "jax": "JAX", "cupy": "CUPY", "tensorflow": "TENSORFLOW"}
_OPTIMAL = 1
"""This is POT's result code for an optimum."""
_MOST_PIVOTS = 100
"""The simplex method may pivot this many times for each arc, which is far more than it needs unless it cycles."""
_ROUNDING = 1e-15
"""A flow under this share of the total supply is rounding."""
_LEAST_GAIN = 1e-10
"""A cycle pays only if its cost is below 0 by this share of the largest."""
_WIDEST_COSTS = 1e4
"""POT's potentials keep enough digits if no cost is more than this many times the largest in use."""


@dataclass(frozen=True, eq=False)
class Network:
    """Each node sends out its supply. An arc's reduced cost is its cost, plus its tail's potential, less its head's."""

    tails: Positions
    heads: Positions
    costs: Array
    capacities: Array
    supplies: Array

    def solve(self) -> tuple[Array | None, Array] | None:
        """Return the optimal flows and potentials, or only potentials that prove infeasibility, or else None."""
        if found := self._optimum():
            return None if found[0] is None else self._refined(found[0], found[1])
        # Each node may trade with a new one, at a cost of 1.
        count = self.supplies.size
        nodes, hub = np.arange(count), np.full(count, count)
        found = Network(
            np.concatenate([self.tails, np.where(self.supplies > 0, nodes, hub)]),
            np.concatenate([self.heads, np.where(self.supplies > 0, hub, nodes)]),
            np.append(np.zeros(self.costs.size), np.ones(count)),
            np.append(self.capacities, np.full(count, np.inf)),
            np.append(self.supplies, 0),
        )._optimum()
        return found and (None, found[1][:count])

    def _refined(self, flows: Array, potentials: Array) -> tuple[Array | None, Array]:
        """Solve again with lower costs on idle arcs that are so dear that POT has rounded the other costs away."""
        ceiling = _WIDEST_COSTS * np.abs(self.costs[flows > 0]).max(initial=0)
        dear = self.costs > ceiling
        if ceiling and dear.any():
            found = replace(self, costs=np.minimum(self.costs, ceiling))._optimum()
            if found and found[0] is not None and not found[0][dear].any():
                return found
        return flows, potentials

    def _optimum(self) -> tuple[Array | None, Array] | None:
        """Return None if no flow is feasible, and no flows if the cost is unbounded."""
        count, arcs = self.supplies.size, self.costs.size
        capped = self.capped
        # A capacity becomes the demand of a new node, which the arc's head meets where the arc does not.
        middles, capacities = count + np.arange(capped.size), self.capacities[capped]
        heads = np.append(self.heads, middles)
        heads[capped] = middles
        uncapped = Network(
            np.append(self.tails, self.heads[capped]),
            heads,
            np.append(self.costs, np.zeros(capped.size)),
            np.full(heads.size, np.inf),
            np.append(self.supplies + np.bincount(self.heads[capped], capacities, count), -capacities),
        )
        found = uncapped._uncapacitated_optimum()
        if found is None or found[0] is None:
            return found
        flows = found[0][:arcs]
        flows[capped] = np.where(found[0][arcs:] > 0, flows[capped], capacities)
        spare = np.ones(arcs, bool)
        spare[capped] = found[0][arcs:] > 0
        return flows, self._shortest_distances(flows > 0, spare, found[1][:count])

    @property
    def capped(self) -> Positions:
        """The arcs whose capacities are not implied by the supply of a source or the demand of a sink."""
        count = self.supplies.size
        sends = np.where(np.bincount(self.heads, minlength=count), np.inf, self.supplies)
        takes = np.where(np.bincount(self.tails, minlength=count), np.inf, -self.supplies)
        return np.flatnonzero(self.capacities < np.minimum(sends[self.tails], takes[self.heads]))

    def _uncapacitated_optimum(self) -> tuple[Array | None, Array] | None:
        """Split each node that passes flow on into a sender and a receiver, with a stock that no flow uses up."""
        count, sent, received = self.supplies.size, np.maximum(self.supplies, 0), np.maximum(-self.supplies, 0)
        sends, takes = (np.bincount(ends, minlength=count) > 0 for ends in (self.tails, self.heads))
        passing, stock = np.flatnonzero(sends & takes), 2 * sent.sum() or 1.0
        sent[passing] += stock
        received[passing] += stock
        tails, heads = np.append(self.tails, passing), np.append(self.heads, passing)
        found = _transport(tails, heads, np.append(self.costs, np.zeros(passing.size)), sent, received)
        if found is None:
            return None
        flows, at_senders, at_receivers = found
        # A cycle uses up a stock if it costs nothing, too, but only one that pays gives the stock a price.
        is_priced = (at_senders - at_receivers)[passing] > _LEAST_GAIN * np.abs(self.costs).max(initial=0)
        unbounded = (is_priced & (flows[self.costs.size :] < stock / 4)).any()
        return None if unbounded else flows[: self.costs.size], np.where(sends, at_senders, at_receivers)

    def _shortest_distances(self, used: Mask, spare: Mask, potentials: Array) -> Array:
        """Return the greatest optimal potentials up to 0. Unlike POT's, they hold no cost of an artificial arc."""
        count, top = self.supplies.size, potentials.max()
        reduced = self.costs + potentials[self.tails] - potentials[self.heads]
        tails = np.concatenate([self.tails[spare], self.heads[used], np.full(count, count)])
        heads = np.concatenate([self.heads[spare], self.tails[used], np.arange(count)])
        lengths = np.maximum(np.concatenate([reduced[spare], -reduced[used], top - potentials]), 0)
        # Built from its parts, the matrix keeps parallel arcs apart.
        order, starts = np.argsort(tails, kind="stable"), np.append(0, np.bincount(tails).cumsum())
        residual = sparse.csr_array((lengths[order], heads[order], starts), shape=(count + 1, count + 1))
        return np.asarray(csgraph.dijkstra(residual, indices=count)[:count] + (potentials - top))


def _transport(
    tails: Positions, heads: Positions, costs: Array, sent: Array, received: Array
) -> tuple[Array, Array, Array] | None:
    """Return the flows, and the potentials of senders and of receivers, or None if no plan is feasible."""
    count, flows = sent.size, np.zeros(costs.size)
    senders, receivers = np.flatnonzero(sent), np.flatnonzero(received)
    at_senders, at_receivers = np.zeros(count), np.zeros(count)
    # Of parallel arcs, only the cheapest can carry anything.
    usable = np.flatnonzero((sent[tails] > 0) & (received[heads] > 0))
    rows, columns = (np.cumsum(sent > 0) - 1)[tails[usable]], (np.cumsum(received > 0) - 1)[heads[usable]]
    keys = rows * count + columns
    order = np.argsort(keys, kind="stable")
    if not np.diff(keys[order]).all():
        order = np.lexsort((costs[usable], keys))
        order = order[np.append(True, np.diff(keys[order]) > 0)]
    arcs = usable[order]
    if senders.size or receivers.size:
        if not arcs.size:
            return None
        # POT's tolerances are absolute, and it takes no negative costs. Powers of two round nothing.
        least = min(costs[arcs].min(), 0)
        mass, unit = (np.exp2(np.ceil(np.log2(size or 1))) for size in (sent.sum(), costs[arcs].max() - least))
        shape = senders.size, receivers.size
        matrix = sparse.coo_array(((costs[arcs] - least) / unit, (rows[order], columns[order])), shape=shape)
        with warnings.catch_warnings(action="ignore"):
            marginals, pivots = (sent[senders] / mass, received[receivers] / mass), _MOST_PIVOTS * (arcs.size + count)
            plan, log = _pot().emd(*marginals, matrix, pivots, log=True, center_dual=False, check_marginals=False)
        if log["result_code"] != _OPTIMAL:
            return None
        carrying = np.searchsorted(keys[order], plan.row.astype(np.int64) * count + plan.col)
        flows[arcs[carrying]] = np.where(plan.data > _ROUNDING, plan.data * mass, 0)
        at_senders[senders], at_receivers[receivers] = -log["u"] * unit, log["v"] * unit + least
    # A node with nothing to send or receive gets a potential at which none of its arcs pays.
    idle = sent[tails] == 0
    np.maximum.at(at_senders, tails[idle], (at_receivers[heads] - costs)[idle])
    idle = received[heads] == 0
    np.minimum.at(at_receivers, heads[idle], (at_senders[tails] + costs)[idle])
    return flows, at_senders, at_receivers


@functools.cache
def _pot() -> Any:
    """Import POT without the array libraries that nothing has loaded yet, which would take it seconds."""
    switches = {f"POT_BACKEND_DISABLE_{name}" for module, name in _BACKENDS.items() if module not in sys.modules}
    switches -= os.environ.keys()
    os.environ.update(dict.fromkeys(switches, "1"))
    try:
        import ot
    finally:
        for switch in switches:
            del os.environ[switch]
    return ot
