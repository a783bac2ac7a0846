"""Maximizing out the multiplier that normalizes a sum of exponentials, which leaves a log-sum-exp."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from lagrange.algebra import ranges
from lagrange.algebra.nodes import ONE, Apply, Expr, Tensor, total
from lagrange.algebra.normal import apply
from lagrange.algebra.terms import factor_terms, partition
from lagrange.atoms import EXP, LOG, LOG_SUM_EXP, LOGISTIC
from lagrange.duality.rules.rule import Rewrite, Rule, Site
from lagrange.duality.rules.separable import has_no_twin, linear_coefficient, split_loss, subproblem
from lagrange.duality.state import DualState


def scalars_in_sums(state: DualState) -> Iterator[Site]:
    """Yield the scalars inside a sum of functions in the objective. The dual function keeps them all."""
    if state.stage != "problem":
        return
    sums = (term for term in factor_terms(state.objective) if term.bound and isinstance(term.single, Apply))
    names = {name for term in sums for name in term.expr.variables}
    for name in [name for name, unknown in state.unknowns.items() if name in names and not unknown.axes]:
        if name in state.unknowns:
            yield Site(state.unknowns[name])


def _normalized(state: DualState, site: Site) -> Iterator[Rewrite]:
    problem, facts = subproblem(state, site), state.facts
    split = None if problem is None else split_loss(problem)
    if problem is None or split is None or problem.rows:
        return
    unknown, cost = problem.unknown, split[0]
    exponents, forms = [], set()
    for term in factor_terms(split[1]):
        call = term.single
        assert isinstance(call, Apply)
        scale = ONE if call.scale is None else call.scale
        if call.function is not EXP or ranges.may_be_empty(term.bound) or unknown.name in scale.names:
            return
        shift, exponent = partition(call.args[0].expr, [unknown.name])
        rate = linear_coefficient(-shift, unknown)
        if rate is None or not (rate.free | scale.free).isdisjoint(term.bound) or not facts.positive(term.data):
            return
        exponents.append(Tensor(exponent + scale * apply(LOG, term.data), term.bound))
        forms.add((rate, scale))
    if len(forms) != 1 or unknown.lower is not None or unknown.upper is not None:
        return
    ((rate, scale),) = forms
    for log_sum in _log_sums(exponents, scale) if facts.positive(cost * rate) else ():
        best = (log_sum + scale * apply(LOG, rate / cost)) / rate
        yield problem.solved(state, cost * best + cost / rate * scale, best)


def _log_sums(exponents: list[Tensor], scale: Expr) -> Iterator[Expr]:
    """Yield the ways to write the log-sum-exp of one array or of two scalars."""
    if len(exponents) == 1 and (array := exponents[0]).axes:
        level = total(piece for piece in array.expr.parts() if piece.free.isdisjoint(array.axes))
        yield apply(LOG_SUM_EXP, array.with_entry(array.expr - level), scale=scale) + level
    elif len(exponents) == 2 and not any(exponent.axes for exponent in exponents):
        for first, second in itertools.permutations(exponent.expr for exponent in exponents):
            yield apply(LOGISTIC, second - first, scale=scale) + first


LOG_SUM_EXP_NORMALIZATION = Rule(
    name="log-partition function",
    sound_if="Each entry of a free unknown m occurs only as k*m + s*sum(w*exp((u - a*m)/s)), in the objective or in "
    "one row, with k*a > 0, w > 0 and a sum that is not empty.",
    way_back="Stationarity in m gives it as a log-sum-exp.",
    rewrites=_normalized,
    sentence="the best {} makes the exponentials sum to a constant: {}",
    is_promising=has_no_twin,
)
