"""Rules that use what the constraints say: a known sum, a filter in force, an implied bound, an unused index."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

from lagrange.algebra import ranges
from lagrange.algebra.nodes import ONE, Expr, Ref, Tensor
from lagrange.algebra.problem import Constraint
from lagrange.algebra.terms import FactoredTerm, factor_terms, partition, product_of
from lagrange.analysis.collecting import has_hidden_domain
from lagrange.analysis.convexity import tidied
from lagrange.analysis.facts import Facts
from lagrange.analysis.implications import is_constant_sum, with_known_signs, with_known_sums, without_settled_filters
from lagrange.atoms import ABS, POS
from lagrange.duality.rules.bounds import SINGLETON_ROW
from lagrange.duality.rules.rule import Rewrite, Rule, Site
from lagrange.duality.rules.shortening import is_convex, is_shorter, restated
from lagrange.duality.state import DualState, as_array

_LONGEST_ROW = 4
"""A longer row seldom implies another, and comparing all pairs of them is slow."""


def _with_known_sums(state: DualState, site: Site) -> Iterator[Rewrite]:
    if site.unknown is not None:
        return
    facts, expr = state.declared_facts, state.objective if site.row is None else site.row.expr

    def is_wanted(term: FactoredTerm, value: Expr) -> bool:
        """Anything more would only shuffle the rows, or hide that a linear program's dual is its transpose."""
        if not value.variables and not facts.positive(value) and _has_a_domain_in(expr, term):
            return False  # The value may lie where a function is infinite, which no formula could state.
        is_short = not partition(value)[0].height
        return is_constant_sum(term, value) or (site.row is None and is_short and not state.is_linear)

    forms = with_known_sums(expr, (row for row in state.constraints if row is not site.row), facts, is_wanted)
    yield from restated(state, site.row, (tidied(form, facts) for form in forms))


def _has_a_domain_in(expr: Expr, term: FactoredTerm) -> bool:
    return has_hidden_domain(partition(expr, product_of(term.unknown).variables)[0])


def _without_settled_filters(state: DualState, site: Site) -> Iterator[Rewrite]:
    if site.unknown is None:
        expr, guard = (state.objective, ONE) if site.row is None else (site.row.expr, site.row.guard)
        yield from restated(state, site.row, [without_settled_filters(expr, guard, state.declared_facts)])


def _without_settled_kinks(state: DualState, site: Site) -> Iterator[Rewrite]:
    expr = state.objective if site.row is None else site.row.expr
    if site.unknown is None and (expr.calls(POS) or expr.calls(ABS)):
        yield from restated(state, site.row, [with_known_signs(expr, state.declared_facts)])


def _without_unused_indices(state: DualState, site: Site) -> Iterator[Rewrite]:
    row = site.row
    if row is None or site.unknown is not None:
        return
    used = {*row.expr.free, *row.guard.free, *(row.axes[-2:] if row.cone == "<<" else ())}
    axes = tuple(axis for axis in row.axes if axis in used or ranges.may_be_empty([axis]))
    if axes != row.axes:
        yield Rewrite(replaced=((row, (dataclasses.replace(row, axes=axes),)),))


def _consequences(row: Constraint, facts: Facts) -> Iterator[Tensor]:
    """Yield arrays that the row keeps at most 0. A sum of nonnegative terms bounds each of them."""
    if row.cone == "<<" or row.guard != ONE:
        return
    for expr in (row.expr, -row.expr) if row.cone == "==" else (row.expr,):
        yield Tensor(expr, row.axes)
        for part in factor_terms(partition(expr)[0]):
            summand = part.data * product_of(part.unknown)
            if part.bound and isinstance(part.single, Ref) and facts.nonneg(summand):
                yield Tensor(expr - part.expr + summand, (*row.axes, *part.bound))


def _follows(claim: Tensor, rows: Sequence[Constraint], facts: Facts) -> bool:
    """Prove from one of the rows that every entry of an array is at most 0."""
    related = (row for row in rows if claim.variables <= row.expr.variables and len(row.expr.terms) <= _LONGEST_ROW)
    for known in (known for row in related for known in _consequences(row, facts)):
        for order in itertools.permutations(claim.axes) if len(claim.axes) == len(known.axes) else ():
            if ranges.same_shape(order, known.axes) and facts.nonneg(known.at(*order) - claim.expr):
                return True
    return False


def _without_implied_row(state: DualState, site: Site) -> Iterator[Rewrite]:
    row = site.row
    if row is None or site.unknown is not None or row.cone != "<=" or has_hidden_domain(row.expr):
        return
    if _follows(Tensor(row.expr, row.axes), [r for r in state.constraints if r is not row], state.declared_facts):
        yield Rewrite(replaced=((row, ()),))


def _without_implied_upper_bound(state: DualState, site: Site) -> Iterator[Rewrite]:
    unknown = site.unknown
    if unknown is None or site.row is not None or unknown.upper is None or unknown.guard is not None:
        return
    wider = dataclasses.replace(unknown, upper=None)
    facts = Facts(None, {**state.unknowns, unknown.name: wider})
    if not _follows(Tensor(as_array(unknown).expr - unknown.upper, unknown.axes), state.constraints, facts):
        return
    functions: list[Expr] = [-state.objective, *(row.expr for row in state.rows_with(unknown.name))]
    if all(is_convex(function, facts) for function in functions):
        yield Rewrite(narrowed=wider)


def _is_no_transpose(state: DualState, site: Site) -> bool:
    """The dual of a linear program in scalars keeps a row for each variable."""
    return not state.is_linear or any(unknown.axes for unknown in state.unknowns.values())


def _replaces_a_bound(state: DualState, rewrite: Rewrite) -> bool:
    assert rewrite.narrowed is not None
    before, after = state.unknowns[rewrite.narrowed.name], rewrite.narrowed
    return (before.lower is None, before.upper is None) == (after.lower is None, after.upper is None)


KNOWN_SUM = Rule(
    name="known sum",
    sound_if="An equation that stays gives the value of a sum, and a term elsewhere is a multiple of that whole sum.",
    way_back="The point is the same.",
    rewrites=_with_known_sums,
    reads_better=is_shorter,
)
SETTLED_FILTER = Rule(
    name="settled filter",
    sound_if="The declarations, or the row's filter at the index that the term picks, prove a test of the data.",
    way_back="The point is the same.",
    rewrites=_without_settled_filters,
)
KNOWN_SIGN = Rule(
    name="known sign",
    sound_if="The declarations prove the sign of an affine argument of pos or abs.",
    way_back="The point is the same.",
    rewrites=_without_settled_kinks,
)
UNUSED_INDEX = Rule(
    name="unused index",
    sound_if="Neither the row nor its filter holds the index, and its range is never empty.",
    way_back="The point is the same.",
    rewrites=_without_unused_indices,
)
IMPLIED_ROW = Rule(
    name="dominated row",
    sound_if="Another row and the declarations prove the row, and no function in it restricts an unknown.",
    way_back="The point is the same.",
    rewrites=_without_implied_row,
    is_promising=_is_no_transpose,
)
IMPLIED_BOUND = Rule(
    name="implied bound",
    sound_if="A row and the other declarations prove an unknown's upper bound, and the dual is convex without it.",
    way_back="The point is the same.",
    rewrites=_without_implied_upper_bound,
)
TIGHTER_BOUND = dataclasses.replace(
    SINGLETON_ROW,
    name="tighter bound",
    is_promising=lambda state, _: not state.is_linear,
    reads_better=_replaces_a_bound,
)
