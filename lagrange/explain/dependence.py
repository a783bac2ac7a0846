"""What moves when one param does, and whether the model has a derivative in that param at all."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lagrange.algebra.nodes import Apply, Bracket, Expr, Node, Ref, Symbol
from lagrange.algebra.problem import Problem
from lagrange.algebra.rewrite import walk
from lagrange.algebra.sets import is_implicit
from lagrange.errors import LagrangeError
from lagrange.syntax.suggest import nearest

_COMPARE = "solve at two values, and compare the optima"


@dataclass(frozen=True)
class Dependence:
    param: Symbol
    followers: tuple[Symbol, ...]
    """These are the lets, and the params at their defaults, that are worked out from the param."""

    @classmethod
    def of(cls, problem: Problem, name: str, is_given: Callable[[Symbol], bool] = lambda param: False) -> Dependence:
        """Find what follows a param, or refuse the param. A param that `is_given` does not follow its default."""
        found = cls(_real_param(problem, name), ())
        for symbol in problem.symbols:
            follows = symbol.definition is not None and found.reaches(symbol.definition)
            if follows and not (symbol.kind == "param" and is_given(symbol)):
                found = cls(found.param, (*found.followers, symbol))
        _require_continuity(problem, found)
        return found

    def reaches(self, node: Node) -> bool:
        """Tell whether the node holds the param, directly or through a follower."""
        return any(symbol.name in node.names for symbol in (self.param, *self.followers))


def _real_param(problem: Problem, name: str) -> Symbol:
    symbols = {symbol.name: symbol for symbol in problem.symbols}
    params = [symbol.name for symbol in problem.symbols if symbol.kind == "param" and not is_implicit(symbol)]
    choice = f"name a param: {', '.join(params)}" if params else "declare a param, and use it in place of a number"
    if not isinstance(name, str):
        raise LagrangeError(f"a param is named by a string, not by a {type(name).__name__}", choice)
    if name not in symbols:
        if any(row.label == name for row in problem.constraints):
            raise LagrangeError(f"{name} is a constraint, not a param", f"see its shadow price, or {choice}")
        meant = nearest(name, params)
        raise LagrangeError(f"the model has no param {name:.60}", f"did you mean {meant}?" if meant else choice)
    symbol = symbols[name]
    if symbol.kind == "dim":
        raise LagrangeError(f"{name} is a size, so there is no derivative in it", choice, symbol.place)
    if symbol.kind != "param":
        kind = {"var": "variable", "let": "let", "cone": "cone"}.get(symbol.kind, "function")
        raise LagrangeError(f"{name} is a {kind}, not a param", choice, symbol.place)
    if _is_discrete(symbol):
        raise LagrangeError(
            f"{name} takes separate values, so there is no derivative in it",
            f"declare it as a real param, or {_COMPARE}",
            symbol.place,
        )
    return symbol


def _is_discrete(symbol: Symbol) -> bool:
    return symbol.integer or bool(symbol.values)


def _require_continuity(problem: Problem, dependence: Dependence) -> None:
    name, place = dependence.param.name, dependence.param.place
    for variable in filter(_is_discrete, problem.variables):
        raise LagrangeError(
            f"the variable {variable.name} takes separate values, so the optimal value may jump as {name} changes",
            f"give it an interval, for the sensitivity of the continuous relaxation, or {_COMPARE}",
            variable.place,
        )
    for follower in dependence.followers:
        if follower.kind == "dim" or (follower.kind == "param" and _is_discrete(follower)):
            raise LagrangeError(
                f"{follower.name} follows {name} and takes separate values, so there is no derivative in {name}",
                f"give {follower.name} a value that does not depend on {name}",
                follower.place,
            )
    if any(map(dependence.reaches, _selectors(problem))):
        raise LagrangeError(
            f"{name} decides a filter, a range or a subscript, so the model changes by jumps as it moves",
            f"declare a second param for that use, or {_COMPARE}",
            place,
        )


def _selectors(problem: Problem) -> Iterator[Node]:
    """Yield all that chooses entries: comparisons, subscripts and the ends of the declared ranges."""
    exprs: list[Expr | None] = [problem.objective]
    for row in problem.constraints:
        exprs += [row.expr, row.guard]
        yield from (end for axis in row.axes for end in (axis.lo, axis.hi))
    for symbol in problem.symbols:
        exprs += [symbol.guard, symbol.definition, *((symbol.lower, symbol.upper) if symbol.kind == "var" else ())]
        yield from (end for axis in symbol.axes for end in (axis.lo, axis.hi))
    for factor in (factor for expr in exprs if expr is not None for factor in walk(expr)):
        if isinstance(factor, Bracket):
            yield factor
        elif isinstance(factor, Ref | Apply):
            yield from factor.indices
