"""Formulas for the primal variables in terms of the dual's unknowns."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence

from lagrange.algebra.nodes import ONE, Bracket, Expr, Index, Ref, Symbol, Tensor, total
from lagrange.algebra.normal import bracket, content, entry, substitute
from lagrange.algebra.problem import Constraint, Output
from lagrange.algebra.rewrite import assume, replace, walk
from lagrange.algebra.terms import product_of
from lagrange.analysis.facts import Facts
from lagrange.duality.affine_infimum import lettered_axes
from lagrange.duality.isolating import as_formula, isolate
from lagrange.duality.rules.unroll import positions
from lagrange.duality.state import DualState, SaddleEquation


def recover(variables: Sequence[Symbol], state: DualState) -> dict[str, Output]:
    """Find each variable that the saddle-point equations fix entry by entry, and where its formula holds."""
    found = _substituted_back(variables, state.recovery.items, state.facts, {})
    short = {x.name: _as_scalars(x) for x in variables if x.name not in found and positions(x.axes)}
    if short:
        stacks = {name: stack for name, (stack, _) in short.items()}
        equations = [dataclasses.replace(row, equation=_replaced(row.equation, stacks)) for row in state.recovery]
        entries = [scalar for _, scalars in short.values() for scalar in scalars]
        found = _substituted_back(
            [*(x for x in variables if x.name not in stacks), *entries], equations, state.facts, found
        )
        for name, (stack, scalars) in short.items():
            if all(scalar.name in found for scalar in scalars):
                conditions = dict.fromkeys(test for scalar in scalars for test in found[scalar.name].conditions)
                found[name] = Output(name, stack.with_entry(replace(stack.expr, _values(found))), tuple(conditions))
    return {variable.name: found[variable.name] for variable in variables if variable.name in found}


def _values(formulas: Mapping[str, Output]) -> dict[str, Tensor]:
    return {name: formula.value for name, formula in formulas.items()}


def _replaced(equation: Constraint, values: Mapping[str, Tensor]) -> Constraint:
    return dataclasses.replace(equation, expr=replace(equation.expr, values))


def _as_scalars(variable: Symbol) -> tuple[Tensor, list[Symbol]]:
    """Write a short vector as a stack of new scalars, and return those too."""
    axis, places = Index(variable.axes[0].lo, variable.axes[0].hi), positions(variable.axes)
    scalars = [Symbol(f"{variable.name}~entry{number}", "var", ()) for number in range(len(places))]
    stack = total(bracket(axis.expr - at, "==") * entry(scalar) for at, scalar in zip(places, scalars, strict=True))
    return Tensor(stack, (axis,)), scalars


def _substituted_back(
    variables: Sequence[Symbol], equations: Sequence[SaddleEquation], facts: Facts, known: Mapping[str, Output]
) -> dict[str, Output]:
    """Solve one equation after another. Those that always hold go first, and of those the shortest."""
    wanted, found = {variable.name: variable for variable in variables}, dict(known)
    declared = Facts(None, facts.domains)
    usable = [row for row in equations if not declared.nonneg(-row.weight)]
    usable.sort(key=lambda row: (not declared.positive(row.weight), len(row.equation.expr.terms)))
    progress = True
    while progress:
        progress = False
        for row in usable:
            unknown = [name for name in row.equation.expr.variables if name in wanted and name not in found]
            if len(unknown) == 1 and (formula := _solved_for(wanted[unknown[0]], row, found, facts)):
                found[formula.name], progress = formula, True
    return found


def _solved_for(variable: Symbol, row: SaddleEquation, found: Mapping[str, Output], facts: Facts) -> Output | None:
    known = {name: found[name].value for name in row.equation.expr.variables if name in found}
    solved = isolate(_replaced(row.equation, known), variable, facts)
    inherited = _inherited_conditions(row.equation, found)
    if solved is None or solved.spare or inherited is None:
        return None
    axes, guard = lettered_axes(variable, row.equation.expr), variable.guard or ONE

    def moved(expr: Expr) -> Expr:
        return Tensor(expr, variable.axes).at(*axes)

    declared = Facts(None, facts.domains)
    weights = (assume(substitute(weight, solved.row), guard) for weight in (row.weight, *inherited))
    conditions = dict.fromkeys(
        moved(_without_positive_factors(w, declared)) for w in weights if not declared.positive(w)
    )
    value = Tensor(moved(as_formula(variable, solved.value).expr), axes)
    return Output(variable.name, value, tuple(conditions), moved(guard))


def _inherited_conditions(equation: Constraint, found: Mapping[str, Output]) -> list[Expr] | None:
    """List the conditions of the formulas that go into an equation; None if its axes cannot hold them."""
    conditions = []
    factors = list(walk(equation.expr))
    for ref in (factor for factor in factors if isinstance(factor, Ref) and factor.symbol.name in found):
        formula = found[ref.symbol.name]
        for test in formula.conditions:
            there = Tensor(test, formula.value.axes).at(*ref.indices)
            filtered = formula.guard != ONE or any(isinstance(factor, Bracket) for factor in factors)
            if test.free and (filtered or not there.free <= set(equation.axes)):
                return None
            conditions.append(there)
    return conditions


def _without_positive_factors(weight: Expr, facts: Facts) -> Expr:
    """Return an expression that is positive just where the weight is: mu for 2*C*mu."""
    term, *others = weight.terms or ONE.terms
    if others or term.bound or not weight:
        return weight / content(weight)
    kept = [item for item in term.factors if not facts.positive(product_of([item]))]
    return product_of(kept) * (1 if weight.terms[term] > 0 else -1)
