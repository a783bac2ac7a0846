"""Probabilities of the classes, where a model's loss is a negative log-likelihood of its prediction."""

from __future__ import annotations

from fractions import Fraction

import numpy as np
from scipy import special

from lagrange.algebra.nodes import Apply, Expr, Index, Tensor, as_expr
from lagrange.algebra.normal import entry, substitute, summed
from lagrange.algebra.problem import Problem
from lagrange.algebra.rewrite import inline_lets, replace
from lagrange.algebra.terms import FactoredTerm, factor_terms, partition
from lagrange.analysis.convexity import in_atoms
from lagrange.analysis.facts import Facts
from lagrange.atoms import LOG_SUM_EXP, LOGISTIC
from lagrange.evaluation.operands import Array
from lagrange.learn.prediction import Predictor


def logit_scale(problem: Problem, rule: Predictor) -> float | None:
    """Return the t for which the loss takes t times the prediction as log-odds, or None if there is none."""
    roles = rule.roles
    if roles.target is None or not roles.classifies:
        return None
    loss = _Loss(problem, rule)
    if roles.class_axis is not None:
        scale = loss.softmax_scale()
    else:
        low, high = map(loss.logistic_slope, roles.target.values)
        scale = low if high is not None and low == -high else None
    return float(scale) if scale is not None and scale > 0 else None


class _Loss:
    """The loss is made of the objective's terms that hold the samples and a variable."""

    def __init__(self, problem: Problem, rule: Predictor) -> None:
        assert rule.roles.target is not None
        self.roles, self.target = rule.roles, rule.roles.target
        self.prediction = rule.output.value.with_entry(inline_lets(rule.output.value.expr))
        self.expr = in_atoms(self._of_samples(inline_lets(problem.objective * problem.sign)), Facts(None, {}))

    def _of_samples(self, expr: Expr) -> Expr:
        return partition(partition(expr)[0], [self.roles.matrix.name])[0]

    def _only_call(self, loss: Expr, function: object) -> tuple[FactoredTerm, Tensor, Index] | None:
        """Return the only term that sums the function over the samples, with its argument and its index."""
        found = [
            (part, call.args[0], part.bound[0])
            for part in factor_terms(loss)
            if isinstance(call := part.single, Apply) and call.function is function and call.scale is None
            if len(call.args) == len(part.bound) == 1 and self.roles.is_sample(part.bound[0])
        ]
        return found[0] if len(found) == 1 else None

    def logistic_slope(self, code: Fraction) -> Fraction | None:
        """Return the t for which a sample with this target costs a multiple of log(1 + exp(t*prediction))."""
        loss = replace(self.expr, {self.target.name: Tensor(as_expr(code), self.target.axes)})
        if (found := self._only_call(loss, LOGISTIC)) is None:
            return None
        part, argument, row = found
        if (slope := _ratio(argument.expr, self.prediction.at(row))) is None:
            return None
        if not (rest := self._of_samples(loss - part.expr)):
            return slope
        # This is log(1 + exp(u)) - u, which is log(1 + exp(-u)).
        return None if self._of_samples(rest + part.with_unknown(argument.expr)) else -slope

    def softmax_scale(self) -> Fraction | None:
        """Return the t for which a sample costs a multiple of log_sum_exp(u) - u[its class], u = t*prediction."""
        if (found := self._only_call(self.expr, LOG_SUM_EXP)) is None or len(found[1].axes) != 1:
            return None
        part, argument, row = found
        (column,) = argument.axes
        varying = Expr({term: weight for term, weight in argument.expr.terms.items() if column in term.free})
        if (scale := _ratio(varying, self.prediction.at(row, column))) is None:
            return None
        if len(self.target.axes) == 1:
            chosen = substitute(varying, {column: entry(self.target, row)})
        else:
            low, high = self.target.values
            chosen = summed((entry(self.target, row, column) - low) * varying, (column,)) * (1 / (high - low))
        rest = self.expr - part.expr + part.with_unknown(argument.expr - varying + chosen)
        return None if self._of_samples(rest) else scale


def _ratio(expr: Expr, unit: Expr) -> Fraction | None:
    """Return the number t with expr = t*unit, if there is one."""
    for term, weight in unit.terms.items():
        ratio = expr.terms.get(term, Fraction(0)) / weight
        return ratio if expr == unit * ratio else None
    return None


def coupled(logits: Array, count: int) -> Array:
    """Return the probabilities of the classes, given the log-odds of the second of each pair against the first.

    With r[i, j] the chance of i against j, they minimize the sum of (r[j, i]*p[i] - r[i, j]*p[j])^2, which is the
    second method of Wu, Lin and Weng.
    """
    if count == 2:
        return np.asarray(special.expit(np.column_stack([-logits, logits])))
    (first, second), diagonal = np.triu_indices(count, 1), np.arange(count)
    wins = np.zeros((len(logits), count, count))
    wins[:, first, second], wins[:, second, first] = special.expit(-logits), special.expit(logits)
    form = -wins * wins.mT
    form[:, diagonal, diagonal] = np.square(wins).sum(axis=1)
    # The square of the total is constant on the simplex, and adding it makes the form definite.
    shares = np.maximum(np.linalg.solve(form + 1, np.ones(count)), 0)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
