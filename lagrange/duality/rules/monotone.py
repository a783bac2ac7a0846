"""Rules for an unknown in which the objective and the rows are monotone, so that its best value is at a bound."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

from lagrange.algebra import ranges
from lagrange.algebra.nodes import ONE, ZERO, Expr, Ref, Symbol, Tensor
from lagrange.algebra.normal import apply, bracket, product, substitute
from lagrange.algebra.problem import Constraint
from lagrange.algebra.rewrite import replace
from lagrange.algebra.terms import factor_terms, is_affine, partition
from lagrange.analysis.collecting import has_hidden_domain
from lagrange.analysis.facts import Facts
from lagrange.analysis.monotonicity import grows_with_magnitude, never_rises
from lagrange.atoms import EXP, LAMBDA_MAX, MAX, POS
from lagrange.duality.isolating import isolate
from lagrange.duality.rules.equations import may_leave_a_domain
from lagrange.duality.rules.rule import Rewrite, Rule, Site
from lagrange.duality.state import DualState, Equals, as_array

DOWN, UP = -1, 1


@dataclass(frozen=True)
class Fixing(Rewrite):
    """An unknown is moved as far as one row, or else its domain, lets it go."""

    limit: Expr = ZERO
    """The row alone stops the unknown here."""
    is_clipped: bool = False
    """The domain may stop it sooner than the row."""


def unknowns_by_rank(state: DualState) -> Iterator[Site]:
    """Yield the unknowns with the most axes first, as eliminating those needs no maximum."""
    for name in sorted(state.unknowns, key=lambda name: len(state.unknowns[name].axes))[::-1]:
        if name in state.unknowns:
            yield Site(state.unknowns[name])


def _dual_fixings(state: DualState, site: Site) -> Iterator[Fixing]:
    unknown, facts = site.unknown, state.facts
    if unknown is None or unknown.definite:
        return
    name, rows = unknown.name, state.rows_with(unknown.name)
    if any(row.cone == "==" or (row.cone == "<<" and unknown.axes) for row in rows):
        return
    for direction in (DOWN, UP):
        if not never_rises(state.loss(name), name, direction, facts):
            continue
        blocking = [row for row in rows if row.cone == "<<" or not never_rises(row.expr, name, direction, facts)]
        end = unknown.lower if direction == DOWN else unknown.upper
        if not blocking and end is not None:
            yield _fixing(unknown, None, end, direction)
        # If the unknown is nowhere else, the domains of the row's functions would vanish with the row.
        if len(blocking) != 1 or (len(rows) == 1 and not state.loss(name) and has_hidden_domain(rows[0].expr)):
            continue
        if (limit := _limit(unknown, blocking[0], direction, facts)) is None:
            continue
        clipped = end is not None and not facts.nonneg((end - limit) * direction)
        value = end - apply(POS, (end - limit) * direction) * direction if end is not None and clipped else limit
        if is_affine(value) or name not in state.scales():
            yield dataclasses.replace(_fixing(unknown, blocking[0], value, direction), limit=limit, is_clipped=clipped)


def _may_be_fixed(state: DualState, site: Site) -> bool:
    """A multiplier stays in the dual function, and in a dual problem whose rows are linear in it."""
    assert site.unknown is not None
    name = site.unknown.name
    if not state.is_multiplier(name):
        return True
    return state.stage == "problem" and not all(map(state.is_affine, state.rows_with(name)))


def _fixing_reads_better(state: DualState, fixing: Fixing) -> bool:
    ((unknown, value),) = fixing.eliminated
    name, rows = unknown.name, [row for row, _ in fixing.replaced]
    if state.is_multiplier(name) and all(is_affine(row.expr) for row in rows):
        return False
    if any(row.cone == "<<" for row in rows):
        return False  # Books keep the matrix inequality.
    if fixing.limit.calls(MAX) and unknown.axes and state.loss(name).calls(EXP):
        return False  # Books keep the row, as in optimal transport, and put no maximum in an exponent.
    if rows and fixing.added and is_affine(fixing.limit):
        is_implied = all(state.declared_facts.nonneg(-row.expr) for row in fixing.added)
        if not is_implied or may_leave_a_domain(unknown, value.expr, state):
            return False  # The interval reads better than the row that would be left of it.
    return not (fixing.is_clipped and state.roles[name] == "multiplier")


def _positive_parts(state: DualState, site: Site) -> Iterator[Fixing]:
    unknown, facts = site.unknown, state.facts
    if unknown is None or unknown.lower is not None or unknown.upper is not None or unknown.definite:
        return
    name, rows = unknown.name, state.rows_with(unknown.name)
    loss = state.loss(name)
    # If the unknown is nowhere else, the domains of the row's functions would vanish with the row.
    if (len(rows) == 1 and not loss) or any(row.cone != "<=" for row in rows):
        return
    if not grows_with_magnitude(loss, name, facts):
        return
    blocking = [row for row in rows if not grows_with_magnitude(row.expr, name, facts)]
    for direction in (DOWN, UP) if len(blocking) == 1 else ():
        if (limit := _limit(unknown, blocking[0], direction, facts)) is not None:
            yield _fixing(unknown, blocking[0], apply(POS, limit * -direction) * -direction, direction)


def _limit(unknown: Symbol, row: Constraint, direction: int, facts: Facts) -> Expr | None:
    """Return how far the row lets each entry of the unknown go in a direction."""
    if row.cone == "<<":
        return _eigenvalue_limit(unknown, row, direction, facts)
    solved = isolate(row, unknown, facts)
    if solved is None or solved.covered != ONE or not facts.positive(solved.coefficient * direction):
        return None
    if not solved.spare:
        return solved.value
    # Over an empty range there is no largest bound.
    if unknown.symmetric or ranges.may_be_empty(solved.spare):
        return None
    return apply(MAX, Tensor(solved.value * -direction, solved.spare)) * -direction


def _eigenvalue_limit(scalar: Symbol, row: Constraint, direction: int, facts: Facts) -> Expr | None:
    """Return how far a scalar t can go under the one inequality c*t*I + M << 0."""
    if len(row.axes) != 2 or row.guard != ONE or not is_affine(row.expr) or ranges.may_be_empty(row.axes):
        return None
    with_scalar, rest = partition(row.expr, [scalar.name])
    down, across = row.axes
    slope = replace(with_scalar, {scalar.name: Tensor(ONE)})
    rate = substitute(slope, {down: down.lo, across: across.lo})
    if slope != rate * bracket(down.expr - across.expr, "==") or not facts.positive(rate * direction):
        return None
    return apply(LAMBDA_MAX, Tensor(rest / (rate * direction), row.axes)) * -direction


def _fixing(unknown: Symbol, row: Constraint | None, value: Expr, direction: int) -> Fixing:
    """The row that stopped the unknown goes, and the other end of its domain becomes a row on the value."""
    behind = unknown.upper if direction == DOWN else unknown.lower
    formula, guard = Tensor(value, unknown.axes), unknown.guard or ONE
    return Fixing(
        replaced=() if row is None else ((row, ()),),
        added=() if behind is None else (Constraint((behind - value) * direction, "<=", unknown.axes, guard),),
        eliminated=((unknown, formula),),
        subjects=(unknown, Equals(as_array(unknown), formula)),
        words={"way": "smaller" if direction == DOWN else "larger"},
    )


def _relaxed_equality(state: DualState, site: Site) -> Iterator[Rewrite]:
    unknown = site.unknown
    if unknown is None or unknown.upper is not None or unknown.symmetric or state.loss(unknown.name):
        return
    name, rows = unknown.name, state.rows_with(unknown.name)
    equations = [row for row in rows if row.cone != "<="]
    if len(equations) != 1 or equations[0].cone != "==":
        return
    (equation,) = equations
    term, *others = factor_terms(partition(equation.expr, [name])[0])
    if others or not isinstance(term.single, Ref) or term.data.number is None or ranges.may_be_empty(term.bound):
        return
    indices = [at.factor for at in term.single.indices]
    if len(set(indices)) != len(indices) or set(indices) != {*term.bound, *equation.axes}:
        return
    if not all(never_rises(row.expr, name, UP, state.facts) for row in rows if row is not equation):
        return
    inequality = dataclasses.replace(equation, expr=equation.expr / term.data, cone="<=")
    if not state.is_multiplier(name):
        yield Rewrite(replaced=((equation, (inequality,)),), subjects=(unknown, inequality))
    elif unknown.guard is None and equation.guard == ONE:
        # A multiplier is reported, so it needs a way back: its entries share the slack equally.
        share = inequality.expr / product(index.size for index in term.bound)
        back = {index: unknown.axes[indices.index(index)].expr for index in equation.axes}
        yield _through_a_copy(state, unknown, equation, inequality, substitute(share, back))


def _through_a_copy(
    state: DualState, unknown: Symbol, equation: Constraint, inequality: Constraint, excess: Expr
) -> Rewrite:
    """Relax the equation for a new unknown, which is `excess` above the one that it replaces."""
    copy = state.provisional(dataclasses.replace(unknown, name="z"))
    renamed = {unknown.name: as_array(copy)}
    rows = [(row, inequality if row is equation else row) for row in state.rows_with(unknown.name)]
    return Rewrite(
        replaced=tuple((row, (dataclasses.replace(new, expr=replace(new.expr, renamed)),)) for row, new in rows),
        introduced=((copy, as_array(unknown)),),
        eliminated=((unknown, Tensor(as_array(copy).expr - replace(excess, renamed), unknown.axes)),),
        subjects=(unknown, inequality),
    )


def _is_auxiliary(state: DualState, site: Site) -> bool:
    return site.unknown is not None and not state.is_multiplier(site.unknown.name)


def _opens_a_fixing(state: DualState, site: Site) -> bool:
    """The relaxation is worth making only if one curved row then bounds the unknown from below, for dual fixing."""
    if site.unknown is None or state.is_given(site.unknown.name):
        return False
    rows = state.rows_with(site.unknown.name)
    inequalities = [row for row in rows if row.cone == "<="]
    if len(rows) != 2 or len(inequalities) != 1 or is_affine(inequalities[0].expr):
        return False
    return _limit(site.unknown, inequalities[0], DOWN, state.facts) is not None


_NOTHING_IS_LOST = "nothing is lost by a $way {}, so {}"

DUAL_FIXING = Rule(
    name="dual fixing",
    sound_if="Moving the unknown one way never worsens the objective, and tightens at most one row, which bounds each "
    "entry apart, or a scalar by an eigenvalue. No equation holds the unknown.",
    way_back="The unknown is at the bound that this row, or its domain, sets.",
    rewrites=_dual_fixings,
    sentence=_NOTHING_IS_LOST,
    is_promising=_may_be_fixed,
    reads_better=_fixing_reads_better,
)
POSITIVE_PART = Rule(
    name="projection onto a half line",
    sound_if="A free unknown z is in one row z >= v, and elsewhere only its magnitude counts, never for the better.",
    way_back="The unknown is pos(v), the point of the half line that is nearest to 0.",
    rewrites=_positive_parts,
    sentence=_NOTHING_IS_LOST,
    is_promising=_is_auxiliary,
)
EQUALITY_RELAXATION = Rule(
    name="equality relaxation",
    sound_if="The unknown z is in one equation sum(z) == s and not in the objective; raising it breaks no other row.",
    way_back="Entries of the unknown are raised until the equation holds.",
    rewrites=_relaxed_equality,
    sentence="{} can always be made larger, so it is enough that {}",
    is_promising=lambda state, site: _is_auxiliary(state, site) and _opens_a_fixing(state, site),
)
RELAXATION_FOR_A_MULTIPLIER = dataclasses.replace(
    EQUALITY_RELAXATION, name="equality relaxation for a multiplier", is_promising=_opens_a_fixing
)
