"""A saddle problem with piecewise linear costs, seen as a linear program whose columns are u and whose prices are x."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.saddle import SaddleProblem
from lagrange.solve.structured.uniform import compacted, expanded

_PRICING_TOLERANCE = 1e-11
"""A reduced cost within this share of the largest price term is rounding."""


@dataclass(frozen=True, eq=False)
class Columns:
    """Variables from 0 to their capacities, each with a cost and with its coefficients in a row of `matrix`."""

    matrix: sparse.csr_array
    cost: Array
    capacity: Array

    def __add__(self, other: Columns) -> Columns:
        matrix = sparse.vstack([self.matrix, other.matrix], "csr")
        return Columns(matrix, np.append(self.cost, other.cost), np.append(self.capacity, other.capacity))

    def take(self, which: Positions) -> Columns:
        return Columns(self.matrix[which], self.cost[which], self.capacity[which])


@dataclass(frozen=True, eq=False)
class MasterSolution:
    """The optimum over some of the columns. If they allow no point, there are no values and the prices prove it."""

    values: Array | None
    prices: Array


def is_linear(saddle: SaddleProblem) -> bool:
    costs = saddle.x_cost, saddle.u_cost
    curved = any(cost.functions or compacted(cost.quadratic).any() for cost in costs)
    return not (curved or saddle.form or saddle.x_blocks or saddle.u_blocks) and bool(saddle.design.blocks)


class LinearProgram:
    """The program minimizes the cost of nonnegative columns whose coefficients sum to `sides`.

    Column k raises entry k of u from `origin`, and column k + size lowers it. The `slacks` are further columns.
    A column's reduced cost is its cost plus its coefficients times the prices.
    """

    def __init__(self, saddle: SaddleProblem) -> None:
        self.design, self.size, self.rows = saddle.design, saddle.u_cost.size, saddle.x_cost.size
        self._cost, self.price_cost = saddle.u_cost.compacted, saddle.x_cost
        self.origin = self._cost.clip(np.zeros(1))
        self._room = self._cost.upper - self.origin, self.origin - self._cost.lower
        if self.origin.any():
            self.price_cost = self.price_cost.plus(self.design.rmatvec(expanded(self.origin, self.size)))
        self.sides, self.slacks = _sides_and_slacks(self.price_cost)

    @cached_property
    def spans(self) -> list[range]:
        """The entries of u that belong to each array of the model."""
        return sorted({range(rows.start, rows.stop) for rows, *_ in self.design.blocks}, key=lambda span: span.start)

    @cached_property
    def required_sides(self) -> Array:
        """The sides that show the size of the values. One that a slack meets at no cost may stand for no limit."""
        is_free = self.sides * ((self.slacks.cost == 0) @ self.slacks.matrix) > 0
        return np.where(is_free, 0, self.sides) if self.sides[~is_free].any() else self.sides

    def columns_of(self, entries: Positions) -> Positions:
        """Return the columns that can move these sorted entries."""
        up, down = (entries[expanded(room, self.size)[entries] > 0] for room in self._room)
        return np.append(up, down + self.size)

    def columns(self, which: Positions) -> Columns:
        lowers, entries = np.divmod(which, self.size)
        sign, cost = 1.0 - 2 * lowers, self._cost.take(entries)
        rows, columns, data = [], [], []
        for down, across, scaled in self.design.blocks:
            inside = np.flatnonzero((entries >= down.start) & (entries < down.stop))
            part = scaled.sparse_rows(entries[inside] - down.start).tocoo()
            rows.append(inside[part.row])
            columns.append(part.col + across.start)
            data.append(-sign[rows[-1]] * part.data)
        positions = np.concatenate(rows), np.concatenate(columns)
        matrix = sparse.csr_array((np.concatenate(data), positions), shape=(which.size, self.rows))
        capacity = np.where(lowers, *(expanded(room, self.size)[entries] for room in self._room[::-1]))
        return Columns(matrix, sign * cost.linear + cost.l1_weight, capacity)

    def solution(self, values: Array, prices: Array) -> MasterSolution:
        """Return a master's optimum from the values of its slacks and columns. A slack in use fixes a price exactly."""
        slacks, count = self.slacks, self.slacks.cost.size
        used = (values[:count] > 0) & (values[:count] < slacks.capacity)
        prices[slacks.matrix.indices[used]] = -(slacks.cost * slacks.matrix.data)[used]
        return MasterSolution(values[count:], prices)

    def improving(self, solution: MasterSolution) -> Positions:
        """Return the columns with a negative reduced cost, or those that break a proof of infeasibility."""
        slope = self.design @ solution.prices
        kink = _PRICING_TOLERANCE * max(slope.max(), -slope.min())
        if solution.values is not None:
            slope -= self._cost.linear
            kink = kink + self._cost.l1_weight
        rises, falls = (room > 0 for room in self._room)
        up = np.flatnonzero((slope > kink) & rises)
        return np.append(up, np.flatnonzero((slope < -kink) & falls) + self.size) if falls.any() else up

    def point(self, which: Positions, values: Array) -> Array:
        """Return the u at which these columns have these values."""
        lowers, entries = np.divmod(which, self.size)
        u = np.bincount(entries, np.where(lowers, -values, values), self.size).astype(float, copy=False)
        return self._cost.clip(u + self.origin) if self.origin.any() else u

    def x_of(self, prices: Array) -> Array:
        return self.price_cost.clip(prices)


def _sides_and_slacks(cost: SeparableCost) -> tuple[Array, Columns]:
    """Return the rows that the prices' cost is conjugate to. A bound on a price is a slack, and an l1 term a range."""
    lower, upper, linear, width = (
        expanded(array, cost.size) for array in (cost.lower, cost.upper, cost.linear, cost.l1_weight)
    )
    ranged = (width > 0) & (lower < 0) & (upper > 0)
    identity, unlimited = sparse.eye_array(cost.size, format="csr"), np.full(cost.size, np.inf)
    slacks = (
        Columns(-identity, upper, unlimited).take(np.flatnonzero(upper < np.inf))
        + Columns(identity, -lower, unlimited).take(np.flatnonzero(lower > -np.inf))
        + Columns(-identity, np.zeros(cost.size), 2 * width).take(np.flatnonzero(ranged))
    )
    return linear + np.where(lower < 0, -width, width), slacks
