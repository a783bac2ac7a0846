"""A model's `output prediction`, as a function of samples that it has not seen."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.algebra import ranges
from lagrange.algebra.nodes import ONE, Expr, Factor, Index, Ref, Symbol, Tensor
from lagrange.algebra.normal import entry
from lagrange.algebra.problem import Output, Problem
from lagrange.algebra.rewrite import inline_lets, replace, rewrite
from lagrange.algebra.terms import factor_terms, partition
from lagrange.data.instance import Instance
from lagrange.data.roles import PREDICTION, prediction_of
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import evaluate
from lagrange.evaluation.operands import Array
from lagrange.learn.inner_products import InnerProducts, NewSamples
from lagrange.learn.kernel_trick import no_kernel
from lagrange.learn.model_roles import Roles, symbols_in

# No name in a model holds a space. Saved fits use GRAM as a key.
GRAM, _COUNT, _NEW, _CROSSED = "gram matrix", "new count", "new samples", "new inner products"
_SQUARED_LENGTHS = "new squared lengths"
_ON_BOUNDARY = 1e-6
"""A score under this share of the offset is 0, so that rounding makes no outlier of a support vector."""


class Predictor:
    """With a kernel, a weight's name stands for its coefficients over the training samples."""

    def __init__(self, problem: Problem, kernel: bool) -> None:
        self.roles = roles = Roles(problem)
        self.dims = [symbol.name for symbol in problem.symbols if symbol.kind == "dim"]
        row = Index(ONE, entry(Symbol(_COUNT, "dim", lower=ONE, integer=True)))
        self.input = Symbol(_NEW, "param", (row, roles.feature))
        self._lengths = Symbol(_SQUARED_LENGTHS, "param", (row,))
        self.output = self._output(problem)
        self.columns = self.output.value.axes[1:]
        """A prediction with several columns has an axis over them."""
        expr = self._of_one_sample(row)
        if kernel:
            self.input = Symbol(_CROSSED, "param", (row, roles.sample))
            names = {symbol.name: symbol.name for symbol in roles.weights}
            products = InnerProducts(roles, GRAM, names, NewSamples(_NEW, self.input, self._lengths))
            if products.uses_features(expr := products.rewritten(expr)):
                raise no_kernel(roles, "the prediction")
        self._formula = Tensor(expr, (row, *self.columns))
        held, inputs = symbols_in(expr), (self.input.name, _SQUARED_LENGTHS)
        self.needs_lengths = _SQUARED_LENGTHS in held
        """This is true if the prediction uses the kernel between a new sample and itself."""
        self.needs = {
            name: symbol for name, symbol in held.items() if symbol.kind in ("param", "var") and name not in inputs
        }
        """A fit has to keep the values of these symbols, beside the dims."""
        unknown = [part for part in factor_terms(expr, [self.input.name]) if part.unknown]
        self.affine = not self.needs_lengths and all(isinstance(part.single, Ref) for part in unknown)
        over_samples = {name for name, symbol in self.needs.items() if roles.sample_axes(symbol)}
        only_weights = (
            over_samples <= {symbol.name for symbol in roles.weights} and not expr.names & roles.sample.hi.names
        )
        self.separable = kernel and self.affine and only_weights and roles.sample.hi.names == {roles.sample.size.key()}
        """This is true if a training sample whose coefficient is 0 can be forgotten."""

    def _output(self, problem: Problem) -> Output:
        roles, output = self.roles, prediction_of(problem)
        X = roles.matrix.name
        weight = next((symbol.name for symbol in roles.weights), "w")
        if output is None:
            raise LagrangeError(
                "the model does not say how it predicts", f"add a line such as  output {PREDICTION} = {X}*{weight}"
            )
        axes, target = output.value.axes, roles.target
        if roles.class_axis is not None:
            wanted, columns = "a score for each class", [roles.class_axis]
        elif target is not None and len(target.axes) == 2:
            wanted, columns = f"as many entries as {target.name} has", [target.axes[1]]
        elif target is None or roles.classifies:
            wanted, columns = "one entry", []
        else:
            wanted, columns = "one entry, or one row,", list(axes[1:2])
        if not ranges.same_shape(axes, [roles.sample, *columns]):
            cause = f"the prediction must have {wanted} for each row of {X}"
            raise LagrangeError(cause, f"write it as in  output {PREDICTION} = {X}*{weight}", output.place)
        return output

    def _of_one_sample(self, row: Index) -> Expr:
        output, X = self.output, self.roles.matrix.name
        output_row = output.value.axes[0]

        def rule(factor: Factor) -> Expr | None:
            if isinstance(factor, Ref) and factor.symbol.name == X and factor.indices[0] == output_row.expr:
                return entry(self.input, row, factor.indices[1])
            return None

        expr = rewrite(inline_lets(output.value.expr), rule)
        if output_row in expr.free:
            cause = f"the prediction for a sample uses more of it than its row of {X}, which is all that a new one has"
            raise LagrangeError(cause, f"write it from {X} and the variables that all samples share", output.place)
        return expr

    def kept(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return those of a solved model's values that `scores` reads."""
        return {name: values[name] for name in (*self.dims, *self.needs)}

    def width(self, values: Mapping[str, Any]) -> int:
        """Return the number of the prediction's columns."""
        return math.prod(Instance(values).shape(self.columns))

    def scores(self, values: Mapping[str, Any], inputs: Any, lengths: Array | None = None) -> Array:
        """Return a row for each of `inputs`: a new sample's features, or its inner products with the training samples.

        `lengths` are the new samples' inner products with themselves.
        """
        scores = self._evaluated(self._formula.expr, {**values, _SQUARED_LENGTHS: lengths}, inputs)
        if self.roles.target is None:
            offsets = [values[name] for name, symbol in self.needs.items() if symbol.kind == "var" and not symbol.axes]
            scores[np.abs(scores) <= _ON_BOUNDARY * np.abs(offsets).max(initial=0)] = 0
        return scores

    def lines(self, values: Mapping[str, Any], width: int) -> tuple[Array, Array]:
        """Return a row of slopes and an intercept for each column of an affine rule."""
        varying, _ = partition(self._formula.expr, [self.input.name])
        slopes = self._evaluated(varying, values, sparse.eye_array(width, format="csr"))
        return slopes.T, self.scores(values, np.zeros((1, width)))[0]

    def _evaluated(self, expr: Expr, values: Mapping[str, Any], inputs: Any) -> Array:
        known = {name: value for name, value in values.items() if value is not None}
        count = inputs.shape[0]
        array = evaluate(self._formula.with_entry(expr), {**known, _COUNT: count, self.input.name: inputs})
        return np.array(array).reshape(count, -1)

    def centred(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values with intercepts over the classes moved to a mean of 0, which favours no class."""
        result, expr = dict(values), self._formula.expr
        for name, symbol in self.needs.items() if self.roles.class_axis else ():
            if symbol.kind == "var" and ranges.same_shape(symbol.axes, self.columns):
                raised = Tensor(entry(symbol, *symbol.axes) + 1, symbol.axes)
                if (replace(expr, {name: raised}) - expr).number is not None:
                    result[name] = values[name] - np.mean(values[name])
        return result
