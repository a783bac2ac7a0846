"""Finds the l1 norms that a conjugate's domain spells out with a bound on each entry, as that of norm(v, inf) does."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from fractions import Fraction

from lagrange.algebra.nodes import ONE, Apply, Ref, Tensor
from lagrange.algebra.normal import entry, monomial
from lagrange.algebra.problem import Constraint
from lagrange.algebra.terms import call_of, factor_terms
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
    ((total, part, ref),) = totals
    rest, magnitudes = total.expr - part.expr, []
    for condition in conditions:
        if condition is not total:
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
    return Constraint(monomial(Fraction(1), [(norm, 1)]) + rest, "<=", total.axes), magnitude
