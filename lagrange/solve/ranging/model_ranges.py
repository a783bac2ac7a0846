"""A basis's ranges and one-sided prices, in the model's names and signs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from lagrange.algebra.adjoint import adjoint
from lagrange.algebra.nodes import Expr, Symbol, Tensor, total
from lagrange.algebra.problem import Constraint
from lagrange.algebra.terms import partition
from lagrange.duality.lagrangian import lagrangian_term, multiplier_of
from lagrange.duality.signs import price_sign
from lagrange.evaluation.operands import Array, Positions
from lagrange.option_names import option
from lagrange.solve.conic.checking import Checker
from lagrange.solve.conic.program import Mask
from lagrange.solve.ranging.analysis import Analysis, Vertex
from lagrange.solve.report.ranges import Intervals, Ranges
from lagrange.solve.report.sections import captions
from lagrange.solve.report.tables import Tables

_MOST_NOTES = 3


class ModelRanges:
    def __init__(self, vertex: Vertex, analysis: Analysis, tables: Tables) -> None:
        self.analysis, self.tables = analysis, tables
        self.problem, self.lowered = vertex.side.problem, vertex.side.lowered
        assert vertex.solution.x is not None and vertex.solution.z is not None
        self.x, self.z = vertex.solution.x, vertex.solution.z
        self.rows = list(zip(self.problem.constraints, self.lowered.rows, strict=True))

    def ranges(self) -> Ranges:
        sides = [self._side(constraint, rows) for constraint, rows in self.rows]
        costs = {variable.name: self._cost(variable) for variable in self.problem.variables}
        prices = [
            np.stack([price_sign(self.problem, constraint) * _at(self.z, rows, 0), *self._prices(constraint, rows)])
            for constraint, rows in self.rows
        ]
        return Ranges(self._by_constraint(sides), self._by_variable(costs), self._by_constraint(prices))

    def _by_constraint(self, triples: list[Array]) -> Intervals:
        return Intervals(*(self.tables.constraints(self.problem, [a[k] + 0.0 for a in triples]) for k in range(3)))

    def _by_variable(self, triples: Mapping[str, Array]) -> Intervals:
        parts = ({name: array[k] + 0.0 for name, array in triples.items()} for k in range(3))
        return Intervals(*(self.tables.variables(self.problem, part) for part in parts))

    def _side_sign(self, constraint: Constraint) -> int:
        """Return the sign that turns a row's entry of b into the side whose price the report gives."""
        return -price_sign(self.problem, constraint) * self.problem.sign

    def _side(self, constraint: Constraint, rows: Positions) -> Array:
        """Return the right-hand side, and its lowest and highest value, along a first axis."""
        b = _at(self.lowered.program.b, rows, np.inf)
        low, high = (b + _at(changes, rows, 0) for changes in self.analysis.side_changes.T)
        if (rows < 0).any():
            # An infinite side has no row. It may come down to the value of the terms in the variables.
            terms = replace(self.problem, constraints=(replace(constraint, expr=partition(constraint.expr)[0]),))
            (residual,) = Checker(terms, self.tables.evaluator).check(self.lowered.point(self.x)).residuals
            low = np.where(rows < 0, residual.excess, low)
        return _signed(self._side_sign(constraint), b, low, high)

    def _cost(self, variable: Symbol) -> Array:
        columns = self.lowered.columns[variable.name]
        cost = self._coefficients(self.problem.objective, variable) * self.problem.sign
        low, high = (cost + _at(changes, columns, 0) for changes in self.analysis.cost_changes.T)
        if np.isinf(cost).any():
            # An infinite cost has no column. It may come down to what the prices would pay for the entry.
            worth = -self._coefficients(total(map(lagrangian_term, self.problem.constraints)), variable)
            low, high = np.where(cost == np.inf, worth, low), np.where(cost == -np.inf, worth, high)
        return _signed(self.problem.sign, cost, low, high)

    def _coefficients(self, expr: Expr, variable: Symbol) -> Array:
        axes = tuple(axis.fresh() for axis in variable.axes)
        return self.tables.evaluator.at(self._multipliers).array(Tensor(adjoint(expr, variable, axes), axes))

    @cached_property
    def _multipliers(self) -> dict[str, Array]:
        names = (multiplier_of(constraint).name for constraint in self.problem.constraints)
        return dict(zip(names, self.lowered.multipliers(self.z), strict=True))

    def _prices(self, constraint: Constraint, rows: Positions) -> list[Array]:
        """Return the shadow price as the right-hand side falls, and as it rises."""
        sides = self.analysis.one_sided.T[:: self._side_sign(constraint)]
        return [price_sign(self.problem, constraint) * _at(multipliers, rows, 0) for multipliers in sides]

    def price_notes(self, asked: bool) -> Iterator[str]:
        """Yield the notes on the prices that were proven to have two sides."""
        one_sided = self.analysis.one_sided
        is_dependent = np.asarray(np.isinf(one_sided).all(1))
        has_two_sides = (one_sided[:, 0] > one_sided[:, 1]) & ~is_dependent
        unsettled = self._count(np.asarray(np.isnan(one_sided).any(1)))
        for constraint, rows, at in islice(self._entries(is_dependent), 1):
            name, others = self._name(constraint, rows, at), self._count(is_dependent) - 1
            more_rows = f"{'at least ' if unsettled else ''}{others:,} more {'row' if others == 1 else 'rows'}"
            subject = f"prices of {name} and {more_rows} are" if others else f"price of {name} is"
            yield f"The shadow {subject} not unique: no point is feasible if one right-hand side alone moves at all."
        for constraint, rows, at in islice(self._entries(has_two_sides), _MOST_NOTES):
            falling, rising = (_rate(float(prices[at])) for prices in self._prices(constraint, rows))
            yield (
                f"The shadow price of {self._name(constraint, rows, at)} is not unique: {falling} as the right-hand "
                f"side falls, and {rising} as it rises."
            )
        if (more := self._count(has_two_sides) - _MOST_NOTES) > 0:
            where = "The ranges have" if asked else f"With {option('ranges', python='ranges=True')} the report has"
            count = "one more price is" if more == 1 else f"{more:,} more prices are"
            yield f"{f'At least {count}' if unsettled else count.capitalize()} not unique. {where} both sides of each."
        if asked and unsettled:
            yield f"Whether the price is unique was not settled for {unsettled:,} of the rows."

    def _count(self, chosen: Mask) -> int:
        return sum(int(np.count_nonzero(_at(chosen, rows, 0))) for _, rows in self.rows)

    def _entries(self, chosen: Mask) -> Iterator[tuple[Constraint, Positions, tuple[int, ...]]]:
        """Yield the constraint, its rows and the position among them, for each chosen row of the program."""
        for constraint, rows in self.rows:
            yield from ((constraint, rows, tuple(at)) for at in np.argwhere(_at(chosen, rows, 0)))

    def _name(self, constraint: Constraint, rows: Positions, at: tuple[int, ...]) -> str:
        caption = captions(self.problem.constraints)[constraint.label]
        return self.tables.labelled(rows, constraint.axes).entry_name(caption, at)


def _at(values: Array | Mask, positions: Positions, absent: float) -> Array:
    return np.asarray(np.append(values, absent)[positions])


def _signed(sign: int, value: Array, low: Array, high: Array) -> Array:
    return np.stack([value, low, high] if sign > 0 else [-value, -high, -low])


def _rate(price: float) -> str:
    return f"it is {price + 0.0:.6g}" if math.isfinite(price) else "no point is feasible"
