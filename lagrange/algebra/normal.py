"""Constructors that keep the normal form: like factors merged, brackets decided, deltas summed out."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction

from lagrange.algebra import cycles, ranges
from lagrange.algebra.expansion import MOST_PRODUCT_TERMS, check_expansion, too_many_terms
from lagrange.algebra.nodes import (
    ONE,
    UNIT,
    ZERO,
    Apply,
    Bracket,
    Comparison,
    Expr,
    Factor,
    Function,
    Group,
    Index,
    Powers,
    Ref,
    Symbol,
    Tensor,
    Term,
    as_expr,
    factor_expr,
    total,
)
from lagrange.errors import LagrangeError

Substitution = Mapping[Index, Expr]


class UndefinedValue(LagrangeError):
    """A formula is worked out at numbers where it has no value."""


def entry(symbol: Symbol, *indices: Index | Expr) -> Expr:
    """Return one entry of a symbol, times the bracket of its filter."""
    values = tuple(index.expr if isinstance(index, Index) else index for index in indices)
    bare = _ref(symbol, values)
    return bare if symbol.guard is None else Tensor(symbol.guard, symbol.axes).at(*values) * bare


def symbol_array(symbol: Symbol) -> Tensor:
    """Return a symbol as an array, on new axes with no letters."""
    axes = tuple(Index(axis.lo, axis.hi) for axis in symbol.axes)
    return Tensor(entry(symbol, *axes), axes)


def _ref(symbol: Symbol, indices: tuple[Expr, ...]) -> Expr:
    if symbol.table and all(index.number is not None for index in indices):
        value: object = symbol.table
        for index in indices:
            if not isinstance(value, tuple) or not 1 <= index.constant <= len(value):
                return ZERO  # Only a false bracket lets an index out of range.
            value = value[int(index.constant) - 1]
        if isinstance(value, Fraction):
            return as_expr(value)
    return factor_expr(Ref(symbol, indices))


def bracket(expr: Expr, relation: Comparison) -> Expr:
    """Return [expr relation 0], or the 0 or 1 that the ranges prove it to be."""
    if relation == ">" and ranges.is_integer(expr):
        expr, relation = expr - 1, ">="
    if relation == "!=" and list(expr.terms.values()) == [1]:
        (term,) = expr.terms
        if not term.bound and all(isinstance(factor, Bracket) for factor, _ in term.factors):
            return expr
    truth = _decide(expr, relation)
    return factor_expr(Bracket(expr, relation)) if truth is None else as_expr(int(truth))


def _decide(expr: Expr, relation: Comparison) -> bool | None:
    low, high = ranges.least(expr), -ranges.least(-expr)
    if relation == ">=":
        return True if low >= 0 else False if high < 0 else None
    if relation == ">":
        return True if low > 0 else False if high <= 0 else None
    equal = False if low > 0 or high < 0 else True if low == high == 0 else None
    return equal if equal is None or relation == "==" else not equal


def within(value: Expr, axis: Index) -> Expr:
    """Return [lo <= value <= hi]."""
    if isinstance(value.factor, Index) and value.factor.range_key == axis.range_key:
        return ONE
    return bracket(value - axis.lo, ">=") * bracket(axis.hi - value, ">=")


def subscript_conditions(expr: Expr) -> Iterator[Bracket]:
    """Yield the conditions, unproven by the ranges, under which the subscripts in `expr` lie on their axes."""
    for factor in (factor for term in expr.terms for factor, _ in term.factors):
        if isinstance(factor, Ref):
            for at, axis in zip(factor.indices, factor.symbol.axes, strict=True):
                yield from subscript_conditions(at)
                tests = (bracket(margin, ">=").factor for margin in (at - axis.lo, axis.hi - at))
                yield from (test for test in tests if isinstance(test, Bracket))
        elif isinstance(factor, Apply):
            for argument in factor.args:
                yield from subscript_conditions(argument.expr)
        elif isinstance(factor, Group):
            yield from subscript_conditions(factor.expr)


def apply(
    function: Function,
    *args: Tensor | Expr,
    scale: Expr | None = None,
    indices: tuple[Expr, ...] = (),
    symmetric: bool = False,
) -> Expr:
    tensors = tuple(arg if isinstance(arg, Tensor) else Tensor(arg) for arg in args)
    call = Apply(function, tensors, None if scale == ONE else scale, indices, symmetric)
    simpler = function.simplify(call)
    return factor_expr(call) if simpler is None else simpler


def content(expr: Expr) -> Fraction:
    """Return the greatest positive rational that divides every coefficient."""
    weights = expr.terms.values()
    top = math.gcd(*(weight.numerator for weight in weights))
    return Fraction(top or 1, math.lcm(*(weight.denominator for weight in weights)))


def common_factor(expr: Expr, *, signed: bool = False) -> Fraction:
    """Return the content where `expr` reads better without it, or else 1; if `signed`, negated where every term is."""
    factor = content(expr)
    leading = [weight for term, weight in expr.terms.items() if term.variables or not expr.variables]
    if factor.denominator != 1 and any(abs(weight) != factor for weight in leading):
        factor = Fraction(1)  # x + 0.001*y is not to become 1000*x + y.
    return -factor if signed and expr and all(weight < 0 for weight in expr.terms.values()) else factor


def shared_factors(expr: Expr) -> Powers:
    """Return the factors that every term has, to the same power, and that can stand outside the sum."""
    first, *others = expr.terms
    return tuple(
        item
        for item in first.factors
        if not isinstance(item[0], Bracket) and all(item in term.factors for term in others)
        if all(item[0].free.isdisjoint(term.bound) for term in expr.terms)
    )


def without_factors(expr: Expr, shared: Powers) -> Expr:
    """Divide factor by factor: dividing by 1/(p - 1) would multiply that sum out, and cancel nothing."""
    inverse = [(factor, -power) for factor, power in shared]
    return total(monomial(weight, [*term.factors, *inverse], term.bound) for term, weight in expr.terms.items())


def as_single_factor(expr: Expr) -> Expr:
    """Wrap `expr` as one product, so that multiplying by it does not multiply out."""
    if len(expr.terms) <= 1 and not any(term.bound for term in expr.terms):
        return expr
    shared = () if expr.variables else shared_factors(expr)
    if shared:
        ((term, weight),) = as_single_factor(without_factors(expr, shared)).terms.items()
        return Expr({Term(shared + term.factors): weight})
    size = common_factor(expr, signed=True)
    return factor_expr(Group(expr * (1 / size))) * size


def integer_power(base: Expr, exponent: int) -> Expr:
    if exponent in (0, 1):
        return base if exponent else ONE
    if not base:
        if exponent < 0:
            raise UndefinedValue("this divides by zero", "change the divisor")
        return ZERO
    ((term, weight),) = as_single_factor(base).terms.items()
    if exponent < 0 and any(isinstance(factor, Bracket) for factor, _ in term.factors):
        return factor_expr(Group(Expr({term: Fraction(1)})), exponent) * weight**exponent
    return monomial(weight**exponent, [(factor, power * exponent) for factor, power in term.factors])


def quotient(top: Expr, bottom: Expr) -> Expr:
    if len(bottom.terms) > 1 and top.terms.keys() == bottom.terms.keys() and not bottom.variables:
        ratios = {top.terms[term] / weight for term, weight in bottom.terms.items()}
        if len(ratios) == 1:
            return as_expr(ratios.pop())
    return top * integer_power(bottom, -1)


def times(left: Expr, right: Expr) -> Expr:
    for number, other in ((left.number, right), (right.number, left)):
        if number is not None:
            if number in (0, 1):
                return other if number else ZERO
            return Expr({term: weight * number for term, weight in other.terms.items()})
    if min(len(left.terms), len(right.terms)) == 1:
        return total(_term_product(a, b, u * v) for a, u in left.terms.items() for b, v in right.terms.items())
    check_expansion((left, right))
    parts, unlike = [], set[Term]()
    for (a, u), (b, v) in itertools.product(left.terms.items(), right.terms.items()):
        parts.append(_term_product(a, b, u * v))
        unlike.update(parts[-1].terms)
        if len(unlike) > MOST_PRODUCT_TERMS:
            raise too_many_terms()
    return total(parts)


def product(operands: Iterable[Expr]) -> Expr:
    operands = list(operands)
    if len(operands) > 2:
        check_expansion(operands)
    result = ONE
    for operand in operands:
        result = times(result, operand)
    return result


def _term_product(a: Term, b: Term, weight: Fraction) -> Expr:
    if not (a.factors or a.bound) or not (b.factors or b.bound):
        return Expr({b if a == UNIT else a: weight})
    a = rename_bound(a, b.free)
    b = rename_bound(b, a.free.union(a.bound))
    return monomial(weight, a.factors + b.factors, a.bound + b.bound)


def rename_bound(term: Term, taken: frozenset[Index]) -> Term:
    """Return the term with none of its bound indices among `taken`."""
    if taken.isdisjoint(term.bound):
        return term
    renamed = {index: index.fresh() for index in term.bound}
    values = {old: new.expr for old, new in renamed.items()}
    factors = tuple((_renamed(factor, values), power) for factor, power in term.factors)
    return Term(factors, tuple(renamed.values()))


def _renamed(factor: Factor, values: Substitution) -> Factor:
    renamed = _substitute_factor(factor, values)
    return Group(renamed) if renamed.factor is None else renamed.factor


def summed(expr: Expr, indices: Sequence[Index]) -> Expr:
    """Return the sum of `expr` over the box of `indices`."""
    if not indices:
        return expr
    parts = []
    for term, weight in expr.terms.items():
        inner = rename_bound(term, frozenset(indices))
        parts.append(monomial(weight, inner.factors, (*indices, *inner.bound)))
    return total(parts)


def monomial(weight: Fraction, factors: Iterable[tuple[Factor, int]], bound: tuple[Index, ...] = ()) -> Expr:
    """Return the normal form of weight * (sum over `bound` of the product of `factors`)."""
    merged: dict[Factor, int] = {}
    for factor, power in factors:
        merged[factor] = 1 if isinstance(factor, Bracket) else merged.get(factor, 0) + power
    powers = tuple((factor, power) for factor, power in merged.items() if power)
    for factor, power in powers:
        if isinstance(factor, Group) and power == 1 and not factor.variables:
            return summed(monomial(weight, _without(powers, factor)) * factor.expr, bound)
    brackets = [factor for factor, _ in powers if isinstance(factor, Bracket)]
    if brackets:
        simpler = _use_brackets(brackets, powers, bound)
        if simpler is not None:
            return simpler * weight
    for index in bound:
        others = tuple(other for other in bound if other is not index)
        size = index.size
        if size.number is not None and size.number <= 0:
            return ZERO
        if size.number == 1:
            return summed(_substitute_product(powers, {index: index.lo}), others) * weight
        if all(index not in factor.free for factor, _ in powers) and ranges.least(size) >= 0:
            return monomial(weight, powers, others) * size
    return Expr({Term(powers, bound) if powers or bound else UNIT: weight})


def _without(powers: Powers, dropped: Factor) -> Powers:
    return tuple(item for item in powers if item[0] is not dropped)


def _use_brackets(brackets: list[Bracket], powers: Powers, bound: tuple[Index, ...]) -> Expr | None:
    """Return one simplification that the brackets of a product allow, if there is any."""
    for test in brackets:
        if test.relation == "==" and (simpler := _sum_out_delta(test, powers, bound)) is not None:
            return simpler
    for test in brackets:
        rest = _without(powers, test)
        for position, index in enumerate(bound):
            if (narrow := narrowed(index, test)) is not None:
                indices = (*bound[:position], narrow, *bound[position + 1 :])
                return summed(_substitute_product(rest, {index: narrow.expr}), indices)
        for other in brackets:
            truth = None if other is test else implied(other, test)
            if truth is not None and not (truth and _keeps_in_range(other, test)):
                return monomial(Fraction(1), _without(powers, other), bound) if truth else ZERO
        if test.relation == "==" and test.free and test.free.isdisjoint(bound):
            # [i == j]*x[j] and [i == j]*x[i] are one term.
            newest = max(test.free, key=lambda index: index.serial)
            solved = ranges.isolate(test.expr, newest)
            plain = all(isinstance(f, Index) or not f.free for t in test.expr.terms for f, _ in t.factors)
            if solved and plain and ranges.is_integer(solved[1]) and any(newest in f.free for f, _ in rest):
                return summed(factor_expr(test) * _substitute_product(rest, {newest: solved[1]}), bound)
    return None


def _keeps_in_range(guard: Bracket, test: Bracket) -> bool:
    """Return whether `test` needs `guard` for a subscript, as i + 1 < h[i + 1] needs i < n although it implies it."""
    return any(implied(condition, guard) for condition in subscript_conditions(test.expr))


def _sum_out_delta(delta: Bracket, powers: Powers, bound: tuple[Index, ...]) -> Expr | None:
    # Where there is a choice the user's letters survive, and of those the outermost.
    indices = sorted(bound, key=lambda index: (bool(index.letter), -bound.index(index)))
    for solve, index in itertools.product((_solution, _solution_on_cycle), indices):
        if solved := solve(delta.expr, index):
            value, inside = solved
            body = inside and _substitute_product(_without(powers, delta), {index: value})
            return summed(inside * body, [other for other in bound if other is not index])
    return None


def _solution(equation: Expr, index: Index) -> tuple[Expr, Expr] | None:
    """Return the one value of the index at which an expression can be 0, and the guard under which it is."""
    solved = ranges.isolate(equation, index)
    return (solved[1], within(solved[1], index)) if solved and ranges.is_integer(solved[1]) else None


def _solution_on_cycle(equation: Expr, index: Index) -> tuple[Expr, Expr] | None:
    solved = cycles.unwound(equation, index) if Apply in equation.features else None
    if solved is None:
        return None
    call, remainder, dividend = solved
    period = call.args[1].expr
    value = apply(call.function, dividend, period) + index.lo
    return value, within(remainder, Index(ZERO, period - 1)) * within(value, index)


def narrowed(index: Index, test: Bracket) -> Index | None:
    """Return an index over just that part of the range where `test` holds, if that part is a range."""
    if test.relation != ">=" or len(test.free) != 1 or index not in test.free:
        return None
    solved = ranges.isolate(test.expr, index)
    if not solved or not ranges.is_integer(solved[1]):
        return None
    sign, end = solved
    if sign > 0:
        return Index(end, index.hi, index.letter) if ranges.at_most(index.lo, end) else None
    return Index(index.lo, end, index.letter) if ranges.at_most(end, index.hi) else None


def implied(test: Bracket, given: Bracket) -> bool | None:
    """Return the truth of `test` wherever `given` holds, if that settles it."""
    if test == given:
        return True
    if test.free != given.free:
        return None
    if given.relation == "==":
        for sign in (1, -1):
            if (truth := _decide(test.expr + given.expr * sign, test.relation)) is not None:
                return truth
    elif given.relation == "!=":
        if test.relation == "==" and test.expr in (given.expr, -given.expr):
            return False
    else:
        strict = given.relation == ">"
        low, high = ranges.least(test.expr - given.expr), -ranges.least(-test.expr - given.expr)
        if low > 0 or (low == 0 and (strict or test.relation == ">=")):
            return test.relation != "=="
        if high < 0 or (high == 0 and (strict or test.relation == ">")):
            return test.relation == "!="
    return None


def substitute(expr: Expr, values: Substitution) -> Expr:
    """Return `expr` with free indices replaced, all at once."""
    values = {index: value for index, value in values.items() if index in expr.free and value.factor is not index}
    if not values:
        return expr
    if expr.factor is not None:
        return _substitute_factor(expr.factor, values)
    taken = frozenset(values).union(*(value.free for value in values.values()))
    parts = []
    for term, weight in expr.terms.items():
        if term.free.isdisjoint(values):
            parts.append(Expr({term: weight}))
        else:
            inner = rename_bound(term, taken)
            parts.append(summed(_substitute_product(inner.factors, values), inner.bound) * weight)
    return total(parts)


def _substitute_product(powers: Powers, values: Substitution) -> Expr:
    return rebuilt(powers, lambda factor: _substitute_factor(factor, values))


def rebuilt(powers: Powers, change: Callable[[Factor], Expr]) -> Expr:
    """Return the product of `powers` with each factor changed."""
    plain: list[tuple[Factor, int]] = []
    others = []
    # Brackets go first: behind a false one, a factor may have no meaning.
    changed = {factor: change(factor) for factor, _ in powers if isinstance(factor, Bracket)}
    if not all(changed.values()):
        return ZERO
    for factor, power in powers:
        value = changed[factor] if isinstance(factor, Bracket) else change(factor)
        if value.factor is not None and (power > 0 or not isinstance(value.factor, Bracket)):
            plain.append((value.factor, power))
        else:
            others.append(integer_power(value, power))
    return product([monomial(Fraction(1), plain), *others])


def _substitute_factor(factor: Factor, values: Substitution) -> Expr:
    if isinstance(factor, Index):
        return values.get(factor, factor.expr)
    if factor.free.isdisjoint(values):
        return factor_expr(factor)

    def in_argument(arg: Tensor) -> Tensor:
        if any(axis in values or any(axis in value.free for value in values.values()) for axis in arg.axes):
            arg = arg.fresh()
        return arg.with_entry(substitute(arg.expr, values))

    return map_children(factor, lambda child: substitute(child, values), in_argument)


def map_children(
    factor: Factor, change: Callable[[Expr], Expr], change_argument: Callable[[Tensor], Tensor] | None = None
) -> Expr:
    """Return the factor built again from its changed children."""
    if isinstance(factor, Index):
        return factor.expr
    if isinstance(factor, Ref):
        return _ref(factor.symbol, tuple(map(change, factor.indices)))
    if isinstance(factor, Bracket):
        return bracket(change(factor.expr), factor.relation)
    if isinstance(factor, Group):
        return as_single_factor(change(factor.expr))
    args = [change_argument(arg) if change_argument else arg.with_entry(change(arg.expr)) for arg in factor.args]
    return apply(
        factor.function,
        *args,
        scale=None if factor.scale is None else change(factor.scale),
        indices=tuple(map(change, factor.indices)),
        symmetric=factor.symmetric,
    )
