"""Dynamic programming for one row over bounded integers."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lagrange.evaluation.operands import Array, Positions

_MOST_CELLS = 5_000_000
"""A larger table takes longer to fill than branch and bound usually needs."""
_MOST_DECIMALS = 4
_ROUNDING = 1e-13
"""A decimal times a power of ten misses its whole number by less than this share."""
_SIDE_ROUNDING = 1e-9
"""A side that was computed from data may fall this far short of a whole number, such as 0, and still count as it."""


@dataclass(frozen=True, eq=False)
class Knapsack:
    """The point is `start` plus the steps of the chosen items. A column's items have steps of 1, 2, 4 and so on."""

    start: Array
    columns: Positions
    steps: Array
    weights: Positions
    capacity: int
    is_equation: bool

    @classmethod
    def of(cls, row: Array, side: float, is_equation: bool, lower: Array, upper: Array) -> Knapsack | None:
        """Recognize row'x <= side, or the equation, if the row holds short decimals and the table is small."""
        scaled = (row * 10**decimals for decimals in range(_MOST_DECIMALS + 1))
        decimals = next((k for k, numbers in enumerate(scaled) if _is_whole(numbers)), None)
        if decimals is None or not np.abs([lower, upper]).max() <= _MOST_CELLS or not row.any():
            return None
        whole, side = np.rint(row * 10**decimals), side * 10**decimals
        if is_equation and not _is_whole(side):
            return None
        # A column with a negative weight counts down from its upper bound.
        start = np.where(whole < 0, upper, lower)
        room = math.floor(side + _SIDE_ROUNDING + _ROUNDING * abs(side)) - int(whole @ start)
        divisor = math.gcd(*map(int, whole), room if is_equation else 0)
        items = [(k, step) for k, width in enumerate(upper - lower) for step in _binary_steps(int(width))]
        if room < 0 or not items or len(items) * (room // divisor + 1) > _MOST_CELLS:
            return None
        columns, steps = np.array(items).T
        weights = np.minimum(np.abs(whole[columns]) * steps // divisor, _MOST_CELLS).astype(np.intp)
        return cls(
            start, columns, np.where(whole[columns] < 0, -1.0, 1.0) * steps, weights, room // divisor, is_equation
        )

    def minimizer(self, cost: Array) -> Array | None:
        """Return an optimal point, or None if no point meets the equation."""
        costs = cost[self.columns] * self.steps
        useful = np.flatnonzero((self.weights <= self.capacity) & ((costs < 0) | self.is_equation))
        least = np.append(0.0, np.full(self.capacity, np.inf if self.is_equation else 0.0))
        taken = np.zeros((useful.size, least.size), bool)
        for choices, weight, item_cost in zip(taken, self.weights[useful], costs[useful], strict=True):
            with_item = least[: least.size - weight] + item_cost
            choices[weight:] = with_item < least[weight:]
            np.minimum(least[weight:], with_item, out=least[weight:])
        if least[-1] == np.inf:
            return None
        x, room = self.start.copy(), self.capacity
        for choices, item in zip(taken[::-1], useful[::-1], strict=True):
            if choices[room]:
                x[self.columns[item]] += self.steps[item]
                room -= self.weights[item]
        return x


def _is_whole(numbers: Array | float) -> bool:
    return bool((np.abs(numbers - np.rint(numbers)) <= _ROUNDING * np.abs(numbers)).all())


def _binary_steps(width: int) -> list[int]:
    """Return steps whose subsets add up to each number from 0 to the width."""
    powers = [2**k for k in range(width.bit_length() - 1)]
    return [*powers, width - sum(powers)] if width else []
