"""Substituting what an equation defines: an unknown, or the scale of a perspective."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterator

from lagrange.algebra import ranges
from lagrange.algebra.nodes import ONE, Apply, Expr, Factor, Ref, Symbol, Tensor, factor_expr
from lagrange.algebra.normal import apply, bracket, substitute
from lagrange.algebra.problem import Constraint
from lagrange.algebra.rewrite import brackets_of, negation, replace, rewrite, walk
from lagrange.algebra.terms import common_guard, partition
from lagrange.analysis.collecting import has_hidden_domain
from lagrange.analysis.convexity import tidied
from lagrange.atoms import ABS, POWER
from lagrange.atoms.base import atom_of
from lagrange.duality.cost import cost
from lagrange.duality.isolating import isolate
from lagrange.duality.rules.rule import Rewrite, Rule, Site
from lagrange.duality.state import DualState, Equals, as_array, condition, domain_conditions

MANY_PEERS = 8
"""Among this many bounded unknowns, eliminating one only trades the equation for a longer inequality."""


def defining_equations(state: DualState) -> Iterator[Site]:
    """Yield each equation with the unknowns that a book would solve it for, the likeliest first.

    An auxiliary unknown goes whenever it can. A multiplier goes only if it is a mere slack, or fixed by the data.
    """
    row_count = Counter(name for row in state.constraints for name in row.expr.variables)
    scales = state.scales()
    order = {name: position for position, name in enumerate(state.unknowns)}
    linear = state.is_linear

    def is_wanted(name: str, equation: Constraint) -> bool:
        symbol = state.unknowns[name]
        if not state.is_multiplier(name):
            return len(equation.expr.variables) < MANY_PEERS or (symbol.lower is None and symbol.upper is None)
        if state.is_given(name):
            return False
        if not linear and equation.expr.variables == {name}:
            return True
        signed = symbol.lower is not None or bool(symbol.definite)
        return signed and symbol.upper is None and row_count[name] == 1 and not state.loss(name)

    def preference(name: str) -> tuple[bool, bool, int, int, int]:
        symbol = state.unknowns[name]
        bounds = (symbol.lower is not None) + (symbol.upper is not None) + bool(symbol.definite)
        return state.is_multiplier(name), name in scales, bounds, row_count[name], -order[name]

    for equation in state.constraints:
        if equation.cone == "==" and state.has_row(equation):
            for name in sorted((n for n in equation.expr.variables if is_wanted(n, equation)), key=preference):
                yield Site(state.unknowns[name], equation)
                if not state.has_row(equation):
                    break


def free_multipliers_in_equations(state: DualState) -> Iterator[Site]:
    """A linear program in plain numbers keeps its multipliers, so that its dual is the transpose.

    Any dual keeps its last one.
    """
    exprs = (state.objective, *(row.expr for row in state.constraints))
    if len(state.unknowns) == 1 or (state.is_linear and all(expr.names == expr.variables for expr in exprs)):
        return
    for name, symbol in state.unknowns.items():
        is_free = symbol.lower is None and symbol.upper is None and not symbol.definite
        if state.is_multiplier(name) and not state.is_given(name):
            rows = (row for row in state.rows_with(name) if is_free or row.expr.variables == {name})
            yield from (Site(symbol, row) for row in rows if row.cone == "==")


def _only_defines(state: DualState, rewrite: Rewrite) -> bool:
    """A number or a copy of entries always goes. Another formula must take a whole equation out of a nonlinear dual."""
    value = rewrite.eliminated[0][1].expr
    if value.number is not None:
        return True
    if any(isinstance(signed.factor, Ref) and signed.variables for signed in (value, -value)):
        return True
    if state.is_linear or any(rows for _, rows in rewrite.replaced):
        return False
    form = state.copy()
    SUBSTITUTION.apply(rewrite, form)
    return cost(form).symbols <= cost(state).symbols


def _substitution(state: DualState, site: Site) -> Iterator[Rewrite]:
    unknown, equation = site.unknown, site.row
    if unknown is None or equation is None or equation.cone != "==":
        return
    solved = isolate(equation, unknown, state.facts)
    if solved is None or solved.spare or may_leave_a_domain(unknown, solved.value, state):
        return
    domain = _domain_as_rows(unknown, solved.value)
    rest = condition(equation.expr, "==", equation.axes, equation.guard * negation(solved.covered))
    formula = Tensor(solved.value, unknown.axes)
    yield Rewrite(
        replaced=((equation, (*domain, rest) if rest else tuple(domain)),),
        eliminated=((unknown, formula),),
        subjects=(Equals(as_array(unknown), formula), *domain),
        words={"domain": ", and its domain leaves " + " and ".join("{}" for _ in domain) if domain else ""},
    )


def _multiplier_substitution(state: DualState, site: Site) -> Iterator[Rewrite]:
    """The first or last row of a family may define the multiplier too, as it does that of a terminal state."""
    yield from _substitution(state, site)
    unknown, family = site.unknown, site.row
    if unknown is None or family is None or family.cone != "==":
        return
    with_unknown = partition(family.expr, [unknown.name])[0]
    tests = brackets_of(common_guard(with_unknown)[0])
    for axis in family.axes:
        for end, inward in ((axis.lo, 1), (axis.hi, -1)):
            if bracket(axis.expr - end, "==").factor not in tests or ranges.least(axis.size) < 1:
                continue
            expr, guard = (substitute(part, {axis: end}) for part in (family.expr, family.guard))
            row = condition(expr, "==", [other for other in family.axes if other is not axis], guard)
            others = family.guard * bracket((axis.expr - end) * inward - 1, ">=")
            rest = condition(family.expr, "==", family.axes, others)
            for change in _substitution(state, Site(unknown, row)):
                ((_, left),) = change.replaced
                yield dataclasses.replace(change, replaced=((family, (*left, rest) if rest else left),))


def may_leave_a_domain(unknown: Symbol, value: Expr, state: DualState) -> bool:
    """Say whether data might land where a function of the unknown is infinite, which no formula could then state."""
    if value.variables:
        return False
    name, facts = unknown.name, state.facts
    formula = {name: Tensor(value, unknown.axes)}
    for expr in (state.terms.holding(name), *(row.expr for row in state.rows_with(name))):
        for call in walk(partition(expr, [name])[0]):
            if isinstance(call, Apply) and name in call.names and has_hidden_domain(factor_expr(call)):
                restricted = atom_of(call).restricted and not any(arg.variables - {name} for arg in call.args)
                if restricted and call.function is POWER and facts.positive(call.args[1].expr - 1):
                    restricted = not facts.nonneg(replace(call.args[0].expr, formula))
                if restricted and (position := atom_of(call).matrix_argument) is not None:
                    matrix, restricted = call.args[position], False
                    if not facts.pd(matrix.with_entry(replace(matrix.expr, formula))):
                        return True
                arguments = (call.args[0].expr if restricted else None, call.scale)
                after = [replace(argument, formula) for argument in arguments if argument is not None]
                if not all(argument.variables or facts.positive(argument) for argument in after):
                    return True
    return False


def _domain_as_rows(unknown: Symbol, value: Expr) -> list[Constraint]:
    if unknown.upper and unknown.lower == -unknown.upper and not unknown.definite:
        magnitude = condition(apply(ABS, Tensor(value)) - unknown.upper, "<=", unknown.axes, unknown.guard or ONE)
        return [magnitude] if magnitude else []
    return domain_conditions(unknown, value)


def _with_fixed_scales(state: DualState, site: Site) -> Iterator[Rewrite]:
    if site != Site() or not state.objective.has_perspective:
        return
    fixed: dict[Expr, Expr] = {}
    for row in state.constraints:
        variable_terms, data = partition(row.expr)
        if row.cone == "==" and not row.axes and row.guard == ONE and len(variable_terms.terms) == 1:
            (weight,) = variable_terms.terms.values()
            if state.facts.positive(-data / weight):
                fixed[variable_terms / weight] = -data / weight

    def rescaled(factor: Factor) -> Expr | None:
        if isinstance(factor, Apply) and factor.scale in fixed:
            return apply(factor.function, *factor.args, scale=fixed[factor.scale])
        return None

    objective = rewrite(state.objective, rescaled)
    if objective != state.objective:
        yield Rewrite(objective=tidied(objective, state.facts))


SUBSTITUTION = Rule(
    name="substitution",
    sound_if="Each entry of the unknown stands alone in a row of the equation, times data that is never 0. Its domain "
    "stays as rows, and a value that is all data provably lies in the domain of each function that it goes into.",
    way_back="The equation gives the unknown.",
    rewrites=_substitution,
    sentence="an equation gives {}$domain",
)
DEFINED_MULTIPLIER = dataclasses.replace(
    SUBSTITUTION, name="substitution of a multiplier", rewrites=_multiplier_substitution, reads_better=_only_defines
)
FIXED_SCALE = Rule(
    name="constant propagation",
    sound_if="An equation that stays, such as sum(a) == 1, fixes the scale of a perspective at positive data.",
    way_back="The point is the same.",
    rewrites=_with_fixed_scales,
)
