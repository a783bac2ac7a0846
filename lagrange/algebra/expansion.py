"""The limit on the terms of a product, which is checked before the work of multiplying out."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lagrange.algebra.nodes import Expr, Term
from lagrange.errors import LagrangeError

MOST_PRODUCT_TERMS = 10_000
_MOST_PAIRS = 200_000
"""Brackets can make most pairs of terms vanish, as in a product of stacked vectors, but each pair must be tried."""


def too_many_terms() -> LagrangeError:
    return LagrangeError(
        f"this product has more than {MOST_PRODUCT_TERMS:,} terms when it is multiplied out",
        "write it with arrays, or name a part that holds no variable with let",
    )


def check_expansion(operands: Sequence[Expr]) -> None:
    """Refuse a product of sums that has too many unlike terms. One sum, however long, may be scaled."""
    sums = [operand for operand in operands if len(operand.terms) > 1]
    if len(sums) < 2 or math.prod(len(operand.terms) for operand in operands) <= MOST_PRODUCT_TERMS:
        return
    if len(sums[0].terms) * len(sums[1].terms) > _MOST_PAIRS:
        raise too_many_terms()
    found = {0}
    for operand in sums:
        earlier, found = found, set()
        for code in [_fingerprint(term) for term in operand.terms if not term.has_bracket]:
            found.update(code + other for other in earlier)
            if len(found) > MOST_PRODUCT_TERMS:
                raise too_many_terms()


def _fingerprint(term: Term) -> int:
    """Return a number for the term, such that the numbers add up when terms are multiplied."""
    return hash(term.key()) if term.bound else sum(hash(factor.key()) * power for factor, power in term.factors)
