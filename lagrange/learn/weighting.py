"""A model in which each sample has a weight, so that a weight of 2 is the same as the sample given twice."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from lagrange import tree
from lagrange.algebra.fresh_names import fresh_name
from lagrange.algebra.nodes import ONE, ZERO, Apply, Expr, Factor, Index, Ref, Symbol, Tensor, Term, factor_expr, total
from lagrange.algebra.normal import apply, entry, map_children, rebuilt, summed
from lagrange.algebra.problem import Constraint, Problem
from lagrange.algebra.rewrite import inline_lets
from lagrange.atoms import LOG, LOG_SUM_EXP, MAX, NORM, SQUARE
from lagrange.atoms.power import HALF, power
from lagrange.data.ranges import dim_of
from lagrange.data.roles import prediction_of
from lagrange.errors import LagrangeError
from lagrange.learn.inner_products import with_norms_squared
from lagrange.learn.model_roles import Roles
from lagrange.model import Model


def weight_name(problem: Problem) -> str:
    """Return the name of the param that holds the weights."""
    return fresh_name(["sample_weight"], problem.reserved)


class WeightedModel(Model):
    """The problem has one more param, the samples' positive weights. The text is still that of the plain model."""

    def __init__(self, document: tree.Document, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(document, data)
        self.problem = _Weighting(self.problem).weighted()


class _Weighting:
    """Every sum over the samples takes their weights, and their number becomes their total weight."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.roles = problem, Roles(problem)
        self.count = dim_of(self.roles.sample)
        axes = (self.roles.sample.fresh(),)
        self.weights = Symbol(weight_name(problem), "param", axes, lower=ZERO, strict_lower=True, definition=ONE)

    def weighted(self) -> Problem:
        problem, prediction = self.problem, prediction_of(self.problem)
        if self.count is None or self.roles.is_feature(self.roles.sample):
            raise self._refusal("its samples have no dim to themselves")
        if prediction is not None and self._depends_on_weights(prediction.value.expr):
            raise self._refusal("its prediction counts the training samples, or sums over them")
        for variable in problem.variables:
            if any(self._depends_on_weights(end) for end in (variable.lower, variable.upper) if end is not None):
                raise self._refusal(f"a bound on {variable.name} counts the samples, or sums over them")
        data = [symbol for symbol in problem.symbols if symbol.kind != "var"]
        return dataclasses.replace(
            problem,
            symbols=(*data, self.weights, *problem.variables),
            objective=self._sum(problem.objective),
            constraints=tuple(map(self._constraint, problem.constraints)),
        )

    def _refusal(self, cause: str) -> LagrangeError:
        mend = "declare a param with an entry for each sample, and write it where the weights belong"
        return LagrangeError(f"the model's samples cannot be weighted, as {cause}", mend)

    def _depends_on_weights(self, expr: Expr) -> bool:
        return self.weights.name in self._sum(expr).names

    def _constraint(self, constraint: Constraint) -> Constraint:
        if not self._depends_on_weights(constraint.expr):
            return constraint
        sides = constraint.sides and (self._sum(constraint.sides[0]), self._sum(constraint.sides[1]))
        return dataclasses.replace(constraint, expr=self._sum(constraint.expr), sides=sides)

    def _sum(self, expr: Expr) -> Expr:
        return total(self._term(term) * coefficient for term, coefficient in expr.terms.items())

    def _term(self, term: Term) -> Expr:
        if (squares := with_norms_squared(term)) is not None:
            return self._sum(squares)
        body = rebuilt(term.factors, self._factor)
        for index in filter(self.roles.is_sample, term.bound):
            body *= entry(self.weights, index)
        return summed(body, term.bound)

    def _factor(self, factor: Factor) -> Expr:
        if isinstance(factor, Index) and self.count in factor.hi.names:
            raise self._refusal("it depends on their order")
        if isinstance(factor, Ref):
            return self._reference(factor)
        if isinstance(factor, Apply) and any(self.roles.sample_axes(argument) for argument in factor.args):
            return self._reduction(factor)
        return map_children(factor, self._sum)

    def _reference(self, reference: Ref) -> Expr:
        symbol, plain = reference.symbol, factor_expr(reference)
        if symbol.name == self.count:
            return summed(entry(self.weights, row := self.roles.sample.fresh()), (row,))
        for position in self.roles.sample_axes(symbol):
            if not (isinstance(index := reference.indices[position].factor, Index) and self.roles.is_sample(index)):
                raise self._refusal(f"it picks entries of {symbol.name} by their position")
        if symbol.kind == "let" and self._depends_on_weights(written_out := inline_lets(plain)):
            return self._sum(written_out)
        return plain

    def _reduction(self, call: Apply) -> Expr:
        """Return a function of all the samples, as it would be with each repeated by its weight."""
        argument, *others = call.args
        rows, value = [axis for axis in argument.axes if self.roles.is_sample(axis)], self._sum(argument.expr)
        if len(rows) != 1 or call.function not in (MAX, NORM, SQUARE, LOG_SUM_EXP):
            raise self._refusal(f"its {call.function.name} of them is not made from a sum")
        weight, scale = entry(self.weights, *rows), None if call.scale is None else self._sum(call.scale)
        if call.function is LOG_SUM_EXP:
            value += LOG(weight) * (1 if scale is None else scale)
        elif call.function is not MAX:
            value *= power(weight, 1 / others[0].expr if call.function is NORM else HALF)
        return apply(call.function, Tensor(value, argument.axes), *others, scale=scale)
