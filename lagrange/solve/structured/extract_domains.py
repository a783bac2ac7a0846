"""Uses the sums in the conjugates' domains to simplify the Lagrangian before it is read."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from fractions import Fraction

from lagrange.algebra.nodes import ONE, Apply, Expr, Index, Ref, Tensor, total
from lagrange.algebra.normal import entry, monomial, substitute, summed
from lagrange.algebra.problem import Constraint
from lagrange.algebra.terms import FactoredTerm, call_of, factor_terms, partition, product_of
from lagrange.atoms import ABS, NORM


def with_l1_norms(conditions: Sequence[Constraint], used: Collection[str]) -> tuple[list[Constraint], dict[str, str]]:
    """Replace abs(z) <= s and sum(s) == radius by norm(z, 1) <= radius, for each s that is not otherwise `used`.

    Also return the name of each such s with that of its z, where they have the same indices.
    """
    found = list(conditions)
    magnitudes: dict[str, str] = {}
    for name in sorted({name for condition in conditions for name in condition.expr.variables} - set(used)):
        if replaced := _l1_bound(name, [condition for condition in found if name in condition.expr.variables]):
            found = [replaced[0], *(condition for condition in found if name not in condition.expr.variables)]
            magnitudes |= replaced[1]
    return found, magnitudes


def with_known_sums(affine: Expr, conditions: Sequence[Constraint]) -> Expr:
    """Put in the sums that a domain fixes. The term -W[c[i]]'*X[i] inside a maximum over k then moves out of it."""
    for condition in conditions:
        varying, rest = partition(condition.expr)
        parts = list(factor_terms(varying))
        if condition.cone == "==" and condition.guard == ONE and len(parts) == 1 and parts[0].data == ONE:
            affine = total(_with_sum(part, parts[0], -rest) for part in factor_terms(affine))
    return affine


def _with_sum(part: FactoredTerm, known: FactoredTerm, value: Expr) -> Expr:
    """Return the term, with this value for the known sum if it holds that sum."""
    pattern = known.single
    if not known.bound or not isinstance(pattern, Ref):
        return part.expr
    for item in part.unknown:
        ref, others = item[0], part.data * product_of([other for other in part.unknown if other is not item])
        if not (isinstance(ref, Ref) and ref.symbol.name == pattern.symbol.name and item[1] == 1):
            continue
        pairs = [(one.factor, other.factor) for one, other in zip(pattern.indices, ref.indices, strict=True)]
        indices = {one: other for one, other in pairs if isinstance(one, Index) and isinstance(other, Index)}
        is_whole = len(set(indices.values())) == len(pairs) and all(
            a.range_key == b.range_key for a, b in indices.items()
        )
        inner = {indices.get(index) for index in known.bound}
        if is_whole and inner <= set(part.bound) - others.free and value.free <= indices.keys():
            renamed = substitute(value, {one: other.expr for one, other in indices.items()})
            return summed(others * renamed, [index for index in part.bound if index not in inner])
    return part.expr


def _l1_bound(name: str, conditions: Sequence[Constraint]) -> tuple[Constraint, dict[str, str]] | None:
    """Return the one condition that says the same of the other variables as these do, if they have that form."""
    totals = [
        (condition, part, part.single)
        for condition in conditions
        for part in factor_terms(condition.expr, [name])
        if part.bound and part.data == ONE and isinstance(part.single, Ref)
    ]
    if len(totals) != 1 or any(condition.guard != ONE for condition in conditions):
        return None
    ((row, part, ref),) = totals
    rest, magnitudes = row.expr - part.expr, []
    for condition in conditions:
        if condition is not row:
            if condition.cone != "<=" or len(condition.axes) != len(ref.indices):
                return None
            if (excess := condition.expr + entry(ref.symbol, *condition.axes)).terms:
                magnitudes.append(Tensor(excess, condition.axes).at(*ref.indices))
    call = call_of(magnitudes[0], ABS) if len(magnitudes) == 1 else None
    if call is None or name in rest.variables | call.variables:
        return None
    norm = Apply(NORM, (Tensor(call.args[0].expr, part.bound), Tensor(ONE)))
    z = call.args[0].expr.factor
    magnitude = {name: z.symbol.name} if isinstance(z, Ref) and z.indices == ref.indices else {}
    return Constraint(monomial(Fraction(1), [(norm, 1)]) + rest, "<=", row.axes), magnitude
