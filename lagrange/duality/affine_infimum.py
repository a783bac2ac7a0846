"""The infimum of an affine function over each variable's domain."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from lagrange.algebra.adjoint import adjoint
from lagrange.algebra.arrays import is_symmetric
from lagrange.algebra.nodes import ONE, ZERO, Expr, Index, Ref, Symbol, Tensor, total
from lagrange.algebra.normal import apply, entry, summed
from lagrange.algebra.rewrite import assume, walk
from lagrange.algebra.terms import partition
from lagrange.analysis.convexity import tidied
from lagrange.atoms import ABS
from lagrange.duality.state import DualState, condition


def lettered_axes(variable: Symbol, uses: Expr) -> tuple[Index, ...]:
    """Make new axes for a variable, under the letters that the model indexes it with."""
    letters = [axis.letter for axis in variable.axes]
    looked_up = [False] * len(letters)
    for factor in walk(uses):
        if isinstance(factor, Ref) and factor.symbol.name == variable.name:
            for position, at in enumerate(factor.indices):
                direct = [f for term in at.terms for f, _ in term.factors if isinstance(f, Index) and f.letter]
                looked_up[position] |= any(index.letter for index in at.free)
                if direct and not letters[position] and direct[0].letter not in letters:
                    letters[position] = direct[0].letter
    return tuple(
        Index(axis.lo, axis.hi, letter or ("i" if indirect else ""))
        for axis, letter, indirect in zip(variable.axes, letters, looked_up, strict=True)
    )


def by_variable(affine: Expr, variables: Sequence[Symbol]) -> dict[str, Expr]:
    """Gather the terms that hold each variable."""
    found: dict[str, list[Expr]] = {variable.name: [] for variable in variables}
    for part in affine.parts():
        for name in part.variables & found.keys():
            found[name].append(part)
    return {name: total(parts) for name, parts in found.items()}


def minimize_over(affine: Expr, variables: Sequence[Symbol], state: DualState) -> None:
    """Give the state the value of the infimum, and the stationarity conditions under which it is finite."""
    state.stage = "infimum"
    values = [partition(affine, [variable.name for variable in variables])[1]]
    terms = by_variable(affine, variables)
    for variable in variables:
        axes = lettered_axes(variable, terms[variable.name])
        slope = adjoint(terms[variable.name], variable, axes)
        earlier = state.rows.end
        values.append(_infimum(on_axes(variable, axes), slope, state))
        state.attribute_rows(earlier, variable.name)
    state.objective = tidied(total(values), state.facts)


def on_axes(variable: Symbol, axes: tuple[Index, ...]) -> Symbol:
    def moved(expr: Expr | None) -> Expr | None:
        return None if expr is None else Tensor(expr, variable.axes).at(*axes)

    return dataclasses.replace(
        variable, axes=axes, guard=moved(variable.guard), lower=moved(variable.lower), upper=moved(variable.upper)
    )


def _infimum(variable: Symbol, slope: Expr, state: DualState) -> Expr:
    axes, guard, lower, upper = variable.axes, variable.guard or ONE, variable.lower, variable.upper
    slope = assume(slope, guard)
    ends = [(end, sign) for end, sign in ((lower, 1), (upper, -1)) if end is not None]
    if not variable.definite and len(ends) == 1 and ends[0][0].number is not None:
        end, sign = ends[0]
        finite = condition(slope * -sign, "<=", axes, guard)
        state.require(finite)
        if finite is not None and slope:
            state.note("linear in {}, which is bounded on one side, so finite only if {}", variable, finite)
        return summed(guard * end * slope, axes)
    if not variable.definite and upper and lower == -upper and not upper.free and state.facts.nonneg(upper):
        value = -summed(guard * upper * apply(ABS, slope), axes)
        state.note("linear in {}, so best at an end of its interval, which gives {}", variable, value)
        return value
    values = []
    for end, sign in ends:
        # Each bound has a multiplier, which is 0 wherever the data makes that bound infinite.
        symmetric = variable.symmetric and is_symmetric(Tensor(end * guard, axes))
        name = f"{'lo' if sign > 0 else 'hi'}_{variable.name}"
        like = Symbol(name, "var", axes, variable.guard, lower=ZERO, symmetric=symmetric)
        symbol = state.auxiliary("bound", like)
        state.bound_multipliers[symbol.name] = variable.name, sign
        multiplier = Tensor(assume(entry(symbol, *axes), guard), axes)
        values.append(summed(guard * end * multiplier.expr, axes) * sign)
        slope -= (
            (multiplier.expr + multiplier.transposed.at(*axes)) * sign / 2
            if variable.symmetric
            else multiplier.expr * sign
        )
    finite = condition(-slope, "<<", axes, guard) if variable.definite else condition(slope, "==", axes, guard)
    state.require(finite)
    if finite is not None and ends:
        state.note(
            "linear in {}; with a price for each bound of its domain it gives {}, if {}",
            variable,
            total(values),
            finite,
        )
    elif finite is not None and slope:
        kind = ", which is semidefinite" if variable.definite else ""
        state.note(f"linear in {{}}{kind}, so finite only if {{}}", variable, finite)
    return total(values)
