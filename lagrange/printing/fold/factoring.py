"""Taking a common factor, or a common sum, out of terms that the normal form has multiplied out.

Only terms that are affine are grouped, so the text reads back as the same terms, with the same proof of convexity.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeGuard

from lagrange.algebra import ranges
from lagrange.algebra.nodes import Apply, Bracket, Expr, Factor, Index, Powers, Ref, Term, total
from lagrange.algebra.normal import common_factor, monomial, rename_bound, substitute, summed
from lagrange.algebra.terms import product_of, sign_balance
from lagrange.analysis.definedness import is_defined_everywhere
from lagrange.atoms.printed import BRACKETS, bracketed
from lagrange.printing.fold.set_notation import selections

_MOST_SHARED_INDICES = 3
_SIZE_OF_A_WRITTEN_SUM = 5

Member = tuple[Expr, tuple[Index, ...]]
"""A member is a term, and those of its bound indices that it would share with the other members."""


@dataclass(frozen=True)
class Factoring:
    """The sum of the `parts` equals the one term `factored`."""

    parts: tuple[Expr, ...]
    factored: Expr


def factorings(parts: Sequence[Expr]) -> Iterator[Factoring]:
    """Yield ways to make one term of several, first those that promise to save most."""
    known = {f.args[0].expr: None for part in parts for term in part.terms for f, _ in term.factors if is_bracketed(f)}
    # With a*(u - v) present, the loose terms u - v count as one, so that (a + 1)*(u - v) is found.
    whole = total(parts)
    loose = {
        bracketed(group) * sign: tuple((group * sign).parts())
        for group in known
        for sign in (1, -1)
        if len(group.terms) > 1 and all(whole.terms.get(term) == weight * sign for term, weight in group.terms.items())
    }
    clusters: dict[str, dict[Expr, tuple[Index, ...]]] = {}
    sizes: dict[str, int] = {}
    for part in filter(_is_affine_as_printed, (*loose, *parts)):
        (term,) = part.terms
        for signature, shared, size in _signatures(term):
            clusters.setdefault(signature, {}).setdefault(part, shared)
            sizes[signature] = size
    promising = [signature for signature, members in clusters.items() if len(members) > 1]
    promising.sort(key=lambda signature: -sizes[signature] * (len(clusters[signature]) - 1))
    seen = set()
    for signature in promising:
        used = tuple(part for member in clusters[signature] for part in loose.get(member, (member,)))
        factored = _factored(list(clusters[signature].items()), list(known))
        if factored is not None and factored not in seen and len(set(used)) == len(used):
            seen.add(factored)
            yield Factoring(used, factored)


def is_bracketed(factor: Factor | None) -> TypeGuard[Apply]:
    return isinstance(factor, Apply) and factor.function is BRACKETS


def _is_affine_as_printed(expr: Expr) -> bool:
    """An unknown divisor, as in the formula of an output, does not count."""
    for term in expr.terms:
        unknown = [item for item in term.factors if item[0].variables and item[1] > 0]
        if len(unknown) > 1:
            return False
        for factor, power in unknown:
            inside = is_bracketed(factor) and _is_affine_as_printed(factor.args[0].expr)
            if power != 1 or not (inside or isinstance(factor, Ref)):
                return False
    return True


def _signatures(term: Term) -> Iterator[tuple[str, tuple[Index, ...], int]]:
    """Yield for each thing that a term could share its key, the bound indices in the key's order, and its size."""
    for factor, power in term.factors:
        inner = [index for index in term.bound if index in factor.free]
        if (isinstance(factor, Bracket) and not _is_identity(factor)) or len(inner) > _MOST_SHARED_INDICES:
            continue
        key, order = min(
            ((_key(factor, order), order) for order in itertools.permutations(inner)), key=lambda pair: pair[0]
        )
        written = sum(bool(index.letter) for index in inner)
        yield f"{key}^{power > 0}", order, 2 + len(factor.free) + written * _SIZE_OF_A_WRITTEN_SUM
    lettered = tuple(index for index in term.bound if index.letter)
    if len(lettered) == 1:
        yield lettered[0].range_key, lettered, _SIZE_OF_A_WRITTEN_SUM


def _is_identity(test: Bracket) -> bool:
    sides = [term.factors for term in test.expr.terms]
    plain = all(len(side) == 1 and isinstance(side[0][0], Index) and not side[0][0].letter for side in sides)
    return plain and test.relation == "==" and len(sides) == 2


def _key(factor: Factor, order: Sequence[Index]) -> str:
    naming = {index: f"@{position}" for position, index in enumerate(order)}
    return factor.key(naming) + ";".join(index.range_key for index in order)


def _factored(members: Sequence[Member], known: Sequence[Expr]) -> Expr | None:
    """Return the members as one term. A group takes the sign that it has among the `known` ones."""
    shared = members[0][1]
    moved = [_on_indices(part, indices, shared) for part, indices in members]
    if any(len(part.terms) != 1 for part in moved):
        return None
    terms = [item for part in moved for item in part.terms.items()]
    common = _common_powers([term for term, _ in terms], shared)
    inverse = [(factor, -power) for factor, power in common if not isinstance(factor, Bracket)]
    filters = [item for item in common if isinstance(item[0], Bracket)]
    rests = [
        monomial(weight, [*(item for item in term.factors if item not in filters), *inverse], term.bound)
        for term, weight in terms
    ]
    inside = total(rests)
    if len(inside.terms) < 2 or not (common or shared):
        return None
    if inside.has_bracket and not all(is_defined_everywhere(*item) for item in common if item not in filters):
        return None
    if any(_selects_members(factor, shared) for term in inside.terms for factor, _ in term.factors):
        return None
    if not inside.free.union(*(factor.free for factor, _ in common)).issuperset(shared):
        return None
    scale = common_factor(inside) if len(set(map(abs, inside.terms.values()))) == 1 else Fraction(1)
    inside *= 1 / scale
    if -inside in known or (inside not in known and _leans_negative(inside)):
        scale, inside = -scale, -inside
    elif inside.constant == -1 and len(inside.terms) == 2 and (opposite := _opposite_difference(common)):
        common, inside = opposite, -inside  # (a - b)*(t - 1) reads better as (b - a)*(1 - t).
    ((group, _),) = bracketed(inside).terms.items()
    # A sum of data is a coefficient, so it stands before a function: (1 - a)*log(b).
    calls = [item for item in common if isinstance(item[0], Apply) and not is_bracketed(item[0])]
    factors = (*(item for item in common if item not in calls), *group.factors, *calls)
    (first,) = members[0][0].terms
    return Expr({Term(factors, tuple(index for index in first.bound if index in shared)): scale})


def _selects_members(factor: Factor, summed_over: Sequence[Index]) -> bool:
    """Say whether a condition picks a slice of a set, which reads better as a sum of its own, such as a node's arcs."""
    return isinstance(factor, Bracket) and any(selections(index, [factor]) for index in summed_over)


def _opposite_difference(factors: Powers) -> Powers:
    """Return b - a if the product is nothing but a - b, and else no factor."""
    group = product_of(factors).factor
    if not is_bracketed(group) or sign_balance(group.args[0].expr):
        return ()
    return next(iter(bracketed(-group.args[0].expr).terms)).factors


def _leans_negative(expr: Expr) -> bool:
    """Say whether every term is subtracted, or every one that is no sum, as in mean(z) - z."""
    plain = [weight for term, weight in expr.terms.items() if not term.bound]
    return all(weight < 0 for weight in plain or expr.terms.values())


def _on_indices(part: Expr, indices: tuple[Index, ...], shared: tuple[Index, ...]) -> Expr:
    """Return the body of the sum over `indices`, with the `shared` ones in their place."""
    ((term, weight),) = part.terms.items()
    body = Term(term.factors, tuple(index for index in term.bound if index not in indices))
    body = rename_bound(body, frozenset(shared))
    return substitute(Expr({body: weight}), {old: new.expr for old, new in zip(indices, shared, strict=True)})


def _common_powers(terms: Sequence[Term], shared: Sequence[Index]) -> Powers:
    """Return the highest power of each factor that divides every term. A bracket counts as a filter or an identity."""
    common = []
    for factor, _ in terms[0].factors:
        powers = [dict(term.factors).get(factor, 0) for term in terms]
        if not (min(powers) > 0 or max(powers) < 0) or any(not factor.free.isdisjoint(t.bound) for t in terms):
            continue
        is_filter = any(index.letter for index in shared if index in factor.free)
        if is_filter or not isinstance(factor, Bracket) or _is_identity(factor):
            common.append((factor, min(powers, key=abs)))
    return tuple(common)


def without_data_groups(expr: Expr) -> Expr:
    """Multiply out each term that is a bracketed sum of data, perhaps over a divisor, so that its parts can regroup."""
    parts = []
    for part in expr.parts():
        ((term, weight),) = part.terms.items()
        above = [item for item in term.factors if item[1] > 0]
        if len(above) == 1 and above[0][1] == 1 and is_bracketed(group := above[0][0]) and not group.variables:
            below = [item for item in term.factors if item[1] < 0]
            part = summed(monomial(weight, below) * group.args[0].expr, term.bound)
        parts.append(part)
    return total(parts)


def with_outer_squares(expr: Expr, axes: Sequence[Index]) -> Expr:
    """Write u*u' - u*v' - v*u' + v*v' as (u - v)*(u - v)', even if one of its terms has cancelled."""
    if len(axes) != 2 or not ranges.same_range(*axes):
        return expr
    for term in list(expr.terms):
        for written_out, square in _outer_squares(term, *axes) if term in expr.terms else ():
            if term in written_out.terms:
                scale = expr.terms[term] / written_out.terms[term]
                rest = expr - written_out * scale
                if len(rest.terms) <= len(expr.terms) - 2:
                    expr = rest + square * scale
                    break
    return expr


def _outer_squares(term: Term, row: Index, column: Index) -> Iterator[tuple[Expr, Expr]]:
    """Yield the squares of which this term could be a mixed product, multiplied out and grouped."""
    left, right = ([item for item in term.factors if axis in item[0].free] for axis in (row, column))
    if len(left) != 1 or len(right) != 1 or left == right:
        return
    if not all(isinstance(factor, Ref) and power == 1 and not factor.variables for factor, power in left + right):
        return
    first, second = product_of(left), substitute(product_of(right), {column: row.expr})
    weight = product_of([item for item in term.factors if item not in left + right])
    # The vector with the outermost subscript stands first: X[i] - X[j].
    first, second = sorted((first, second), key=lambda u: [index not in u.free for index in term.bound])
    for down in (first - second, first + second) if first != second else ():
        across = substitute(down, {row: column.expr})
        yield (
            summed(weight * down * across, term.bound),
            summed(weight * bracketed(down) * bracketed(across), term.bound),
        )
