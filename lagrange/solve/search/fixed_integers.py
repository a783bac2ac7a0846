"""The prices of an integer model: those of the model in which the integers are fixed at the best point's values."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from lagrange.algebra.fresh_names import fresh_name
from lagrange.algebra.nodes import Symbol, Tensor
from lagrange.algebra.normal import entry
from lagrange.algebra.problem import Problem
from lagrange.algebra.rewrite import replace as substituted
from lagrange.data.instance import Instance
from lagrange.duality.nonconvex.blocks import is_discrete
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import Array
from lagrange.solve import solve
from lagrange.solve.options import Limits, Progress
from lagrange.solve.report.assembly import with_outputs
from lagrange.solve.report.labelled import Table
from lagrange.solve.report.ranges import Intervals
from lagrange.solve.report.record import Report
from lagrange.solve.report.tables import Tables
from lagrange.solve.search.vectorized import convex_or_none

_PRICING_SHARE = 0.2
"""This share of the time limit is kept for the prices, so that a search that runs out of time still gets them."""


def solve_with_fixed_integers(
    problem: Problem,
    instance: Instance,
    limits: Limits,
    *,
    relax: Collection[str] | None = None,
    exact: bool = False,
    progress: Progress | None = None,
    as_printed: bool = False,
) -> Report:
    """Solve as `solve` does, and then price the point. The verdict stays that of the integer model."""
    began, discrete = time.monotonic(), _discrete(problem)
    first = replace(limits, time_limit=(1 - _PRICING_SHARE) * limits.time_limit) if discrete else limits
    # The outputs may hold multipliers, so they wait for the prices.
    searched = replace(problem, outputs=()) if discrete else problem
    report = solve(searched, instance, first, relax=relax, exact=exact, progress=progress, as_printed=as_printed)
    if not discrete:
        return _noted(report, "The model has no integers to fix.")
    if not report.primal.variables:
        return _noted(report, "There is no point at which to fix the integers, so there are no prices.")
    point = {name: report.primal.variables.labelled[name].array.astype(float) for name in discrete}
    fixed, values = _fixed(problem, instance, point)
    seconds = max(limits.time_limit - (time.monotonic() - began), _PRICING_SHARE * limits.time_limit)
    second = replace(limits, time_limit=seconds, requests=replace(limits.requests, fix_integers=False, mip_gap=None))
    tables, names = Tables(instance, Evaluator(instance.values)), ", ".join(discrete)
    if len(discrete) == len(problem.variables):
        report = _noted(report, "Every variable is an integer, so fixing them leaves nothing to price.")
    elif (priced := solve(fixed, values, second, progress=progress, as_printed=as_printed)).duality != "strong":
        cause = f"With {names} fixed, strong duality was not proven, so there are no prices."
        report = _noted(report, f"{cause} {priced.reason}")
    else:
        note = (
            f"The prices are those of the model with {names} fixed at this point, where strong duality holds. "
            "They are marginal only while the integers stay as they are."
        )
        report = _with_prices(_noted(report, note), priced, problem, tables, limits.tol)
    return with_outputs(report, problem, tables)


def _discrete(problem: Problem) -> list[str]:
    return [variable.name for variable in problem.variables if is_discrete(variable)]


def _fixed(problem: Problem, instance: Instance, point: Mapping[str, Array]) -> tuple[Problem, Instance]:
    """Hold each integer between equal bounds, which gives it a reduced cost, or else make it data if that is convex.

    Constraints on integers alone are left out: any multiplier would suit them.
    """
    taken = {*problem.reserved, *instance.values, *(symbol.name for symbol in problem.symbols)}
    taken |= {row.multiplier.name for row in problem.constraints if row.multiplier}
    symbols = [symbol for symbol in problem.symbols if symbol.kind != "var" or symbol.name not in point]
    values, arrays, pinned = dict(instance.values), {}, []
    for variable in (variable for variable in problem.variables if variable.name in point):
        taken.add(name := fresh_name([f"fixed_{variable.name}"], taken))
        symbols.append(Symbol(name, "param", variable.axes, symmetric=variable.symmetric))
        values[name], level = point[variable.name], entry(symbols[-1], *variable.axes)
        arrays[variable.name] = Tensor(level, variable.axes)
        plain = Symbol(variable.name, "var", variable.axes, variable.guard, symmetric=variable.symmetric)
        pinned.append(replace(plain, lower=level, upper=level))
    rows = tuple(row for row in problem.constraints if not row.expr.variables <= point.keys())
    continuous = {variable.name: Tensor(entry(variable, *variable.axes), variable.axes) for variable in pinned}
    fixed = _substituted(replace(problem, symbols=(*symbols, *pinned), constraints=rows, outputs=()), continuous)
    if convex_or_none(fixed, Evaluator(values)) is None:
        fixed = _substituted(replace(fixed, symbols=tuple(symbols)), arrays)
    return fixed, replace(instance, values=values, notes=())


def _substituted(problem: Problem, arrays: Mapping[str, Tensor]) -> Problem:
    rows = tuple(
        replace(
            row,
            expr=substituted(row.expr, arrays),
            sides=row.sides and (substituted(row.sides[0], arrays), substituted(row.sides[1], arrays)),
        )
        for row in problem.constraints
    )
    return replace(problem, objective=substituted(problem.objective, arrays), constraints=rows)


def _noted(report: Report, note: str) -> Report:
    return replace(report, notes=(*report.notes, note))


def _with_prices(report: Report, priced: Report, problem: Problem, tables: Tables, tol: float) -> Report:
    def for_every_constraint(table: Table) -> Table:
        arrays = (
            table.labelled[row.label].array if row.label in table else np.zeros(tables.instance.shape(row.axes))
            for row in problem.constraints
        )
        return tables.constraints(problem, arrays)

    found, value = float(report.primal.value or 0), float(priced.primal.value or 0)
    # Ranges belong to the basis's point, and a search that was cut short may have left the continuous part poor.
    if priced.ranges or problem.sign * (found - value) > tol * max(1, abs(found)):
        report = _at_point_of(priced, report, problem)
    ranges = priced.ranges
    if ranges is not None:
        ends = (
            table.without(_discrete(problem)) for table in (ranges.costs.value, ranges.costs.first, ranges.costs.second)
        )
        ranges = replace(ranges, costs=Intervals(*ends))
    return replace(
        report,
        multipliers=for_every_constraint(priced.multipliers),
        shadow_prices=for_every_constraint(priced.shadow_prices),
        reduced_costs=priced.reduced_costs,
        ranges=ranges,
        notes=tuple(dict.fromkeys((*report.notes, *priced.notes))),
    )


def _at_point_of(priced: Report, report: Report, problem: Problem) -> Report:
    moved = priced.primal.variables.without(_discrete(problem))
    variables, value = Table(report.primal.variables.labelled | moved.labelled), float(priced.primal.value or 0)
    interval = report.interval
    if interval is not None:
        interval = (min(interval[0], value), value) if problem.sign > 0 else (value, max(interval[1], value))
    return replace(
        report,
        primal=replace(report.primal, value=value, variables=variables, violation=priced.primal.violation),
        active=Table(report.active.labelled | priced.active.labelled),
        interval=interval,
    )
