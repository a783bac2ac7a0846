"""How far a solved point is from meeting each group of KKT conditions, with the best choice of subgradients."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from lagrange.algebra.arrays import delta
from lagrange.algebra.nodes import ONE, ZERO, Apply, Expr, Factor, Ref, Symbol, Tensor, factor_expr
from lagrange.algebra.normal import bracket, entry
from lagrange.algebra.problem import Constraint, Problem
from lagrange.algebra.rewrite import multiply_out, replace, rewrite, walk
from lagrange.atoms import POS, POWER
from lagrange.data.instance import Instance
from lagrange.duality.lagrangian import multiplier_of
from lagrange.duals import derive
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.evidence import DataEvidence
from lagrange.explain.known_slopes import CLEARANCE, known_slopes
from lagrange.explain.optimality import GROUPS, SLACKNESS, STATIONARITY, Optimality, PricedBound
from lagrange.solve.conic.side_solver import Candidate, SideSolver
from lagrange.solve.conic.solvers import QUICK_SIZE
from lagrange.solve.options import Limits
from lagrange.solve.report.record import Report

_SEARCH_TOLERANCE = 1e-9
"""The search for subgradients is solved well below the residuals that it is to measure."""
_ZERO_ROUNDING = 1e-14
"""A solver leaves this much of a 0, relative to the largest value. As a coefficient it would upset the scaling."""
_FEASIBILITY = 1e-7
"""A residual or a distance counts as reached within this, since solvers are feasible to about as much."""
_WORST = "worst residual"


def residuals(optimality: Optimality, report: Report, instance: Instance) -> dict[str, float]:
    if optimality.obstacle is not None:
        raise optimality.obstacle
    point = _point(optimality, report, instance)
    measured = _least_residuals(optimality, point, instance)
    if _worst(measured) > _FEASIBILITY and optimality.convex and _is_on_domain_boundary(optimality, point, instance):
        with_boundaries = Optimality(optimality.problem, optimality.derivation, as_solved=True, all_boundaries=True)
        with suppress(LagrangeError):
            return min(measured, _least_residuals(with_boundaries, point, instance), key=_worst)
    return measured


def kkt_point(optimality: Optimality, report: Report, instance: Instance, wanted: Collection[str]) -> dict[str, Any]:
    """Return the report's variables and multipliers, with the `wanted` subgradients and multipliers of bounds."""
    point = _point(optimality, report, instance)
    if set(wanted) <= point.keys():
        return point
    evaluator = Evaluator(instance.values).at(point)
    known = known_slopes(optimality.subgradients, evaluator)
    point |= {name: slope.values for name, slope in known.items() if not slope.at_kink.any()}
    for bound in optimality.bounds:
        coupled = bound.variable.symmetric or not optimality.slopes[bound.variable.name].variables <= point.keys()
        if not coupled:
            point[bound.multiplier.name] = _bound_multiplier(optimality, bound, evaluator.at(point))
    if set(wanted) <= point.keys():
        return point
    # Only the calls at their kinks stay unknown, which keeps the search small.
    partly = {name: slope for name, slope in known.items() if name not in point and not slope.at_kink.all()}
    data = {_known_name(name): slope.values for name, slope in partly.items()}
    data |= {_kinks_name(name): slope.at_kink.astype(float) for name, slope in partly.items()}
    search = _least_residual_problem(optimality, point.keys())
    for name, slope in partly.items():
        search = _only_at_kinks(search, name, slope.at_kink.ndim)
    values = {**instance.values, **data}
    known_parts = {name: slope.values for name, slope in partly.items()}
    return _best_choice(optimality, search, point, dataclasses.replace(instance, values=values), known_parts)[0]


def _bound_multiplier(optimality: Optimality, bound: PricedBound, evaluator: Evaluator) -> Any:
    """Return the part of the Lagrangian's slope that pushes the variable against the bound, where it is near that."""
    variable, guard = bound.variable, bound.variable.guard or ONE
    with np.errstate(all="ignore"):
        push = evaluator.array(optimality.slopes[variable.name]) * optimality.problem.sign * bound.side
        point = evaluator.variable(variable.name)
        slack = (point - evaluator.array(Tensor(bound.end * guard, variable.axes))) * bound.side
    exists = evaluator.array(Tensor(guard, variable.axes)) != 0
    return np.where(exists & (slack <= CLEARANCE * np.abs(point).max(initial=1.0)), np.maximum(push, 0), 0.0)


def _is_on_domain_boundary(optimality: Optimality, point: Mapping[str, Any], instance: Instance) -> bool:
    """Tell whether the point lies where the domain of some function ends."""
    evaluator = Evaluator(instance.values).at(point)
    rows = (row for row in optimality.implicit_domains if row.cone == "<=")
    # Outside its guard a row counts as slack by 1.
    values = (evaluator.array(Tensor((row.expr + 1) * row.guard - 1, row.axes)) for row in rows)
    return any((value > -_FEASIBILITY).any() for value in values)


def _least_residuals(optimality: Optimality, point: dict[str, Any], instance: Instance) -> dict[str, float]:
    if not optimality.auxiliaries:
        return _measured(optimality, point, instance)
    return _best_choice(optimality, _least_residual_problem(optimality, point.keys()), point, instance, {})[1]


def _best_choice(
    optimality: Optimality, search: Problem, point: dict[str, Any], instance: Instance, known_parts: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, float]]:
    """Return the point with what the search adds to the known parts of the auxiliary unknowns, and its residuals."""
    # A report has no subgradients, nor multipliers of bounds. Any choice of them gives residuals no less than the
    # true ones, so each choice is measured at the point as it is, and the best counts.
    names = {symbol.name for symbol in optimality.auxiliaries} - point.keys()
    choices = []
    for found in _candidates(search, point, instance):
        whole = point | {name: found.checked.point[name] + known_parts.get(name, 0) for name in names}
        choices.append((whole, _measured(optimality, whole, instance)))
        least = max(0.0, found.checked.value - found.suboptimality)
        if _worst(choices[-1][1]) <= least + _FEASIBILITY * (1 + least):
            break
    if not choices:
        raise LagrangeError(
            "no subgradients were found for the KKT conditions at this point",
            "they need a point at which each function has a finite slope",
        )
    return min(choices, key=lambda choice: _worst(choice[1]))


def _measured(optimality: Optimality, point: Mapping[str, Any], instance: Instance) -> dict[str, float]:
    evaluator = Evaluator(instance.values).at(point)
    with np.errstate(all="ignore"):
        return {
            group: max((_violation(row, evaluator) for row in optimality.rows(group)), default=0.0) for group in GROUPS
        }


def _worst(measured: Mapping[str, float]) -> float:
    """Return the largest of the residuals that depend on the subgradients and the multipliers of bounds."""
    return max(measured[STATIONARITY], measured[SLACKNESS])


def _candidates(search: Problem, point: Mapping[str, Any], instance: Instance) -> Iterator[Candidate]:
    """Solve the search at the point without its rounding errors, and then at the point as it is."""
    noise = _ZERO_ROUNDING * max(np.abs(value).max(initial=0.0) for value in point.values())
    cleaned = {name: np.where(np.abs(value) < noise, 0.0, value) for name, value in point.items()}
    if any((cleaned[name] != value).any() for name, value in point.items()):
        # An exact 0 may be where a derivative has no value.
        with suppress(LagrangeError):
            yield from _attempts(search, {**instance.values, **cleaned})
    yield from _attempts(search, {**instance.values, **point})


def _attempts(search: Problem, values: Mapping[str, Any]) -> Iterator[Candidate]:
    """Yield the points that the solvers find in turn. Each is measured anew, so the dual is never solved."""
    options = Limits(tol=_SEARCH_TOLERANCE).start()
    side = SideSolver("subgradients", derive(search, DataEvidence(values)).primal, Evaluator(values), options)
    if side.program.size >= QUICK_SIZE:
        # The simplex method would take a step for each entry, and every row holds the worst residual.
        side.options = dataclasses.replace(options, solver="CLARABEL")
    while side.has_attempts_left and not options.out_of_time:
        known = len(side.candidates)
        side.try_next()
        yield from side.candidates[known:]


def _point(optimality: Optimality, report: Report, instance: Instance) -> dict[str, Any]:
    problem, point = optimality.problem, {}
    wanted = [(variable, report.primal.variables, variable.name) for variable in problem.variables]
    wanted += [(multiplier_of(row), report.multipliers, row.label) for row in problem.constraints]
    for symbol, table, key in wanted:
        if key not in table:
            raise LagrangeError(
                f"the report has no value for {key}, so the KKT conditions cannot be measured",
                "they need a solve of this model that found a point and its multipliers",
            )
        value = np.asarray(table[key], float)
        if value.shape != instance.shape(symbol.axes):
            raise LagrangeError(f"{key} in the report does not fit this data", "give the data that was solved with")
        point[symbol.name] = value
    return point


def _within_domains(expr: Expr) -> Expr:
    """A solver may leave the base of a power just below 0, which primal feasibility measures; here it counts as 0."""

    def rule(factor: Factor) -> Expr | None:
        if isinstance(factor, Apply) and factor.function is POWER and factor.scale is None:
            base, exponent = factor.args
            return factor_expr(Apply(POWER, (base.with_entry(POS(_within_domains(base.expr))), exponent)))
        return None

    return rewrite(expr, rule, lambda node: bool(node.variables))


def _violation(row: Constraint, evaluator: Evaluator) -> float:
    values: Any = evaluator.array(Tensor(_within_domains(row.expr) * row.guard, row.axes))
    if np.isnan(values).any():
        return float("inf")
    if row.cone == "<<" and values.size:
        values = np.linalg.eigvalsh(values) if np.isfinite(values).all() else np.abs(values)
    return float(np.max(np.abs(values) if row.cone == "==" else values, initial=0.0)) + 0.0  # not -0.0


def _least_residual_problem(optimality: Optimality, known: Collection[str]) -> Problem:
    """Return the problem of choosing the unknowns, besides the `known` ones, that make the worst residual least."""
    auxiliaries = [symbol for symbol in optimality.auxiliaries if symbol.name not in known]
    fixed = {s.name: Symbol(s.name, "param", s.axes, s.guard, symmetric=s.symmetric) for s in optimality.unknowns}
    fixed = {name: symbol for name, symbol in fixed.items() if name in known}

    def frozen(expr: Expr) -> Expr:
        def rule(factor: Factor) -> Expr | None:
            if isinstance(factor, Ref) and factor.symbol.name in fixed:
                return factor_expr(Ref(fixed[factor.symbol.name], factor.indices))
            return None

        return rewrite(expr, rule, lambda node: bool(node.variables))

    worst = Symbol(_WORST, "var", lower=ZERO)
    exact = [row for subgradient in optimality.subgradients for row in subgradient.conditions]
    rows = []
    for row in (*optimality.rows(STATIONARITY), *optimality.rows(SLACKNESS)):
        expr = frozen(_within_domains(row.expr))
        if not expr.variables:
            continue
        if any(row is other for other in exact):
            rows.append(dataclasses.replace(row, expr=expr))
        elif row.cone == "<<":
            rows.append(dataclasses.replace(row, expr=expr - entry(worst) * delta(*row.axes[-2:])))
        else:
            signs = (1, -1) if row.cone == "==" else (1,)
            rows += [Constraint(multiply_out(expr) * sign - entry(worst), "<=", row.axes, row.guard) for sign in signs]
    data = [symbol for symbol in optimality.problem.symbols if symbol.kind != "var"]
    symbols = (*data, *fixed.values(), *auxiliaries, worst)
    return Problem(symbols, "minimize", entry(worst), tuple(_with_multiplier(row, k) for k, row in enumerate(rows)))


def _known_name(name: str) -> str:
    return f"known {name}"


def _kinks_name(name: str) -> str:
    return f"kinks of {name}"


def _only_at_kinks(search: Problem, name: str, rank: int) -> Problem:
    """Split a subgradient into data and an unknown that exists only at kinks. Its family has `rank` axes."""
    whole = next(symbol for symbol in search.variables if symbol.name == name)
    known = Symbol(_known_name(name), "param", whole.axes)
    kinks = Symbol(_kinks_name(name), "param", whole.axes[:rank])
    unknown = dataclasses.replace(whole, guard=(whole.guard or ONE) * bracket(entry(kinks, *kinks.axes), "!="))
    split = {name: Tensor(entry(known, *whole.axes) + entry(unknown, *whole.axes), whole.axes)}
    rows = []
    for number, row in enumerate(search.constraints):
        guard = row.guard
        refs = {factor for factor in walk(row.expr) if isinstance(factor, Ref) and factor.symbol.name == name}
        calls = {ref.indices[:rank] for ref in refs}
        # A row about one call says nothing more once that call's slope is known, unless it has other unknowns.
        if len(calls) == 1 and row.expr.variables <= {name, _WORST}:
            at_kink = bracket(entry(kinks, *calls.pop()), "!=")
            guard = guard * at_kink if at_kink.free <= set(row.axes) and row.cone != "<<" else guard
        rows.append(_with_multiplier(dataclasses.replace(row, expr=replace(row.expr, split), guard=guard), number))
    symbols = (known, kinks, *(unknown if symbol is whole else symbol for symbol in search.symbols))
    return dataclasses.replace(search, symbols=symbols, constraints=tuple(rows))


def _with_multiplier(row: Constraint, number: int) -> Constraint:
    matrix = row.cone == "<<"
    multiplier = Symbol(
        f"row {number}",
        "var",
        row.axes,
        None if row.guard.number else row.guard,
        lower=ZERO if row.cone == "<=" else None,
        symmetric=matrix,
        definite="psd" if matrix else "",
    )
    return dataclasses.replace(row, label=multiplier.name, multiplier=multiplier)
