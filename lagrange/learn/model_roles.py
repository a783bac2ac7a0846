"""The parts that a model's symbols play when it learns from samples."""

from __future__ import annotations

from lagrange.algebra import ranges
from lagrange.algebra.nodes import Expr, Index, Ref, Symbol, Tensor
from lagrange.algebra.problem import Output, Problem
from lagrange.algebra.rewrite import walk
from lagrange.data.ranges import looked_up_axis
from lagrange.data.roles import prediction_of, sample_symbols
from lagrange.errors import LagrangeError


def symbols_in(expr: Expr) -> dict[str, Symbol]:
    return {factor.symbol.name: factor.symbol for factor in walk(expr) if isinstance(factor, Ref)}


class Roles:
    def __init__(self, problem: Problem) -> None:
        self.params = {symbol.name: symbol for symbol in problem.symbols if symbol.kind == "param"}
        self.matrix, self.target = sample_symbols(self.params)
        shape = self.matrix.axes
        rows = shape if self.target is None else self.target.axes
        if len(shape) != 2 or len(rows) > 2 or not ranges.same_range(shape[0], rows[0]):
            X, y = self.matrix.name, "y" if self.target is None else self.target.name
            raise LagrangeError(
                f"{X} must hold one sample a row, and {y} one entry or one row for each",
                f"declare  param {X}[n, p], {y}[n]",
                self.matrix.place,
            )
        self.sample, self.feature = shape
        self.weights = tuple(variable for variable in problem.variables if self.has_features(variable))
        """The weights are the variables with an entry for each feature."""
        self.class_axis = self._class_axis(prediction_of(problem))
        """This runs over the classes, if the model takes them all at once and gives each a score."""

    def _class_axis(self, prediction: Output | None) -> Index | None:
        if self.target is None:
            return None
        if len(self.target.axes) == 2:
            return self.target.axes[1] if self.codes else None
        axis, columns = looked_up_axis(self.target), prediction.value.axes[1:] if prediction else ()
        return axis if axis and ranges.same_shape([axis], columns) else None

    @property
    def codes(self) -> tuple[float, ...]:
        """Return the lower and the higher value of a target that takes two, and nothing for any other."""
        values = () if self.target is None else self.target.values
        return tuple(map(float, values)) if len(values) == 2 else ()

    @property
    def classifies(self) -> bool:
        return bool(self.codes) or self.class_axis is not None

    def is_sample(self, axis: Index) -> bool:
        return ranges.same_range(axis, self.sample)

    def is_feature(self, axis: Index) -> bool:
        return ranges.same_range(axis, self.feature)

    def has_features(self, symbol: Symbol) -> bool:
        """Return whether the symbol's shape depends on the number of features."""
        return any(self.is_feature(axis) or axis.hi.names & self.feature.hi.names for axis in symbol.axes)

    def sample_axes(self, symbol: Symbol | Tensor) -> list[int]:
        return [position for position, axis in enumerate(symbol.axes) if self.is_sample(axis)]
