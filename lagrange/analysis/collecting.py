"""Adding up the weights of equal functions of the variables."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lagrange.algebra import ranges
from lagrange.algebra.nodes import Apply, Bracket, Expr, Factor, Index, Tensor, total
from lagrange.algebra.normal import bracket, monomial, summed
from lagrange.algebra.rewrite import children, rewrite, walk
from lagrange.algebra.terms import FactoredTerm, factor_terms, is_affine, product_of, sign_balance
from lagrange.atoms import SQUARE
from lagrange.atoms.base import atom_of
from lagrange.atoms.weight import WEIGHT


@dataclass
class Weighted:
    """This is the sum of weight * function over those points of `family` where `guard` holds."""

    function: Expr
    family: tuple[Index, ...]
    guard: Expr
    weight: Expr

    @property
    def sign(self) -> int:
        """The sign with which the weight is written, which need not be that of its value."""
        balance = sign_balance(self.weight)
        return -1 if balance < 0 or self.weight.constant < 0 == balance else 1

    @property
    def expr(self) -> Expr:
        """Write the sum, with a weight of data as one factor."""
        sign = self.sign
        weight = self.weight * sign if self.weight.variables else WEIGHT(self.weight * sign)
        return summed(weight * self.guard * self.function, self.family) * sign

    def weight_of(self, other: Weighted) -> Expr | None:
        """Return the other's weight on this one's indices, if it has the same function and guard."""
        if len(other.family) != len(self.family):
            return None
        for order in itertools.permutations(other.family):
            if ranges.same_shape(order, self.family):
                moved = Tensor(other.guard * other.function, order).at(*self.family)
                if moved == self.guard * self.function:
                    return Tensor(other.weight, order).at(*self.family)
        return None


def has_hidden_domain(expr: Expr) -> bool:
    """Say whether `expr` restricts the variables just by being finite."""
    calls = [factor for factor in walk(expr) if isinstance(factor, Apply) and factor.variables]
    return any(call.scale is not None or atom_of(call).may_be_infinite for call in calls)


def weighted(part: FactoredTerm) -> Weighted:
    function = product_of(part.unknown)
    ((term, number),) = part.data.terms.items()
    tests = [factor for factor, _ in term.factors if isinstance(factor, Bracket)]
    spanned = set(function.free)
    if tests and has_hidden_domain(function):
        # A weight of 0 would keep the domain at points where a filter takes the term away.
        spanned.update(*(test.free for test in tests))
    family = tuple(index for index in part.bound if index in spanned)
    inner = tuple(index for index in part.bound if index not in spanned)
    guards = [test for test in tests if test.free.isdisjoint(inner)]
    weight = monomial(number, [item for item in term.factors if item[0] not in guards], inner)
    return Weighted(function, family, product_of([(test, 1) for test in guards]), _unwrapped(weight))


def _unwrapped(weight: Expr) -> Expr:
    def rule(factor: Factor) -> Expr:
        wrapped = isinstance(factor, Apply) and factor.function is WEIGHT
        return factor.args[0].expr if wrapped and isinstance(factor, Apply) else product_of([(factor, 1)])

    return rewrite(weight, rule, lambda node: node.calls(WEIGHT))


class Collection:
    """A collection holds each weighted function only once."""

    def __init__(self, members: Iterable[Weighted] = ()) -> None:
        self._alike: dict[str, list[Weighted]] = {}
        for member in members:
            self.add(member)

    def _bucket(self, member: Weighted) -> list[Weighted]:
        return self._alike.setdefault(member.function.key(dict.fromkeys(member.family, "?")), [])

    def add(self, member: Weighted) -> None:
        for other in self._bucket(member):
            if (more := other.weight_of(member)) is not None:
                other.weight += more
                return
        self._bucket(member).append(member)

    def take(self, like: Weighted) -> Expr | None:
        """Remove the member with this function and guard, and give its weight on `like`'s indices."""
        bucket = self._bucket(like)
        for position, member in enumerate(bucket):
            if (weight := member.weight if member is like else like.weight_of(member)) is not None:
                del bucket[position]
                return weight
        return None

    def __iter__(self) -> Iterator[Weighted]:
        return (member for bucket in self._alike.values() for member in bucket)


def collect(expr: Expr, linear_too: bool = False) -> Expr:
    """Return `expr` with one term for each nonlinear function of the variables at its top."""
    if not linear_too and is_affine(expr):
        return expr
    parts = list(factor_terms(expr))
    chosen = [bool(part.unknown) and (linear_too or not is_affine(product_of(part.unknown))) for part in parts]
    shapes = {product_of(p.unknown).key(dict.fromkeys(p.bound, "?")) for p in itertools.compress(parts, chosen)}
    if len(shapes) == sum(chosen):
        return expr
    terms = [part.expr for part, taken in zip(parts, chosen, strict=True) if not taken]
    members = list(Collection(map(weighted, itertools.compress(parts, chosen))))
    for whole, diagonal in itertools.permutations(members, 2):
        _move_diagonal(whole, diagonal)
    return total([*terms, *(member.expr for member in members)])


def _move_diagonal(whole: Weighted, diagonal: Weighted) -> None:
    """Move the diagonal of a sum over a square into a sum over that diagonal which is subtracted from it."""
    if (len(whole.family), len(diagonal.family)) != (2, 1) or whole.sign == diagonal.sign:
        return
    (i, j), (k,) = whole.family, diagonal.family
    if not ranges.same_shape((i, j), (k, k)) or is_affine(whole.function) or has_hidden_domain(whole.function):
        return
    if Tensor(whole.guard * whole.function, (i, j)).at(k, k) == diagonal.guard * diagonal.function:
        diagonal.weight += Tensor(whole.weight, (i, j)).at(k, k)
        whole.guard *= bracket(i.expr - j.expr, "!=")


def collect_throughout(expr: Expr) -> Expr:
    """Do as `collect` does, inside the arguments of functions too."""

    def rule(factor: Factor) -> Expr | None:
        if not isinstance(factor, Apply):
            return None
        args = [arg.with_entry(collect_throughout(arg.expr)) for arg in factor.args]
        scale = None if factor.scale is None else collect_throughout(factor.scale)
        unchanged = all(new.expr is old.expr for new, old in zip(args, factor.args, strict=True))
        if unchanged and scale is factor.scale:
            return product_of([(factor, 1)])
        return atom_of(factor)(*args, scale=scale)

    if is_affine(expr):
        return expr
    nested = any(not is_affine(child) for f in walk(expr) if isinstance(f, Apply) for child in children(f))
    collected = collect(rewrite(expr, rule, lambda node: bool(node.variables)) if nested else expr)
    return total(map(_as_one_cone, factor_terms(collected))) if collected.has_perspective else collected


def _as_one_cone(part: FactoredTerm) -> Expr:
    """Squares that share their scale are one atom, whose cone and dual are smaller than theirs."""
    call = part.single
    if not isinstance(call, Apply) or call.function is not SQUARE or call.scale is None:
        return part.expr
    inner = tuple(index for index in part.bound if index not in part.data.free and index not in call.scale.free)
    whole = SQUARE(Tensor(call.args[0].expr, inner + call.args[0].axes), scale=call.scale)
    return summed(part.data * whole, [index for index in part.bound if index not in inner])
