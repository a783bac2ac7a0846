"""Relations become constraints, each with a label and a multiplier."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.arrays import is_symmetric
from lagrange.algebra.nodes import ONE, ZERO, Expr, Index, Ref, Symbol, Tensor
from lagrange.algebra.normal import entry
from lagrange.algebra.problem import Cone, Constraint
from lagrange.algebra.rewrite import inline_lets, walk
from lagrange.algebra.rewrite import replace as replace_symbols
from lagrange.errors import LagrangeError
from lagrange.option_names import option
from lagrange.syntax import domains, limits
from lagrange.syntax.abstract import cone_named
from lagrange.syntax.expressions import Expressions
from lagrange.syntax.notation import Level
from lagrange.syntax.scope import Implies
from lagrange.syntax.values import Value, describe, quote, shared_shape

_CONES: dict[str, Cone] = {"==": "==", "<=": "<=", ">=": "<=", "<<": "<<", ">>": "<<"}
_STRICT = {"<": "<=", ">": ">=", "≺": "<<", "≻": ">>"}
_STEMS = {"==": "lambda", "<=": "mu", "<<": "Z", "in": "s"}


def constraints_of(reader: Expressions, statement: tree.Relation) -> list[Constraint]:
    """Return a constraint for each link of the chain. Only multipliers that the user named are there yet."""
    relations = tuple(_STRICT.get(relation, relation) for relation in statement.relations)
    if len(relations) > 2 or (len(relations) == 2 and (relations[0] != relations[1] or "==" in relations)):
        raise LagrangeError("a chain has two inequalities that point the same way", "write l <= e <= u, or split it")
    if len(statement.duals) == 1 and len(relations) == 2 and not statement.negated:
        suffixes = ("lo", "hi") if "<" in relations[0] else ("hi", "lo")
        both = replace(statement, duals=tuple(f"{statement.duals[0]}_{suffix}" for suffix in suffixes))
        reader.respelt[id(statement)] = statement, both
        return constraints_of(reader, both)
    if statement.duals and len(statement.duals) != len(relations):
        cause = "a chain has two multipliers" if len(relations) == 2 else "this constraint has one multiplier"
        raise LagrangeError(cause, "write  dual mu_lo, mu_hi" if len(relations) == 2 else "give one name after dual")
    if relations == ("in",):
        return [_cone_constraint(reader, statement)]
    with reader.within(statement.loops and reader.ranged(statement.loops, statement.sides, bool(statement.duals))) as (
        indices,
        guard,
    ):
        values = reader.alike(statement.sides)
    if _CONES[relations[0]] == "<<" and max(value.rank for value in values) == 1 and _has_curved_sign(statement):
        entrywise = replace(statement, relations=tuple(f"{relation[0]}=" for relation in relations))
        reader.respelt[id(statement)] = statement, entrywise
        return constraints_of(reader, entrywise)
    ends = ("",) if len(relations) == 1 else (".lo", ".hi") if "<" in relations[0] else (".hi", ".lo")
    constraints = []
    for k, relation in enumerate(relations):
        nodes, cone = statement.sides[k : k + 2], _CONES[relation]
        shape = shared_shape("compare", nodes, values[k : k + 2])
        left, right = (value.over(shape.axes) for value in values[k : k + 2])
        negated = bool(statement.duals) and statement.duals[k] in statement.negated
        if negated and relation != "==":
            raise _negated_inequality(statement.duals[k], cone)
        expr = domains.add((right, -left) if ">" in relation or negated else (left, -right))
        limits.check_formula(expr)
        limits.check_axes(len(indices) + shape.rank)
        if cone == "<<":
            _require_matrix_order(relation, nodes, values[k : k + 2], shape)
            _require_symmetric(relation, Tensor(expr, shape.axes))
        label = statement.label and statement.label + ends[k]
        constraint = Constraint(
            expr,
            cone,
            indices + shape.axes,
            guard,
            label,
            sides=(left, right),
            relation=relation,
            negated=negated,
            place=statement.place,
            text="" if label else f" {relation} ".join(map(quote, nodes)),
            strict=statement.relations[k] in _STRICT,
        )
        if statement.duals:
            constraint = replace(_with_multiplier(constraint, statement.duals[k]), named=True)
        constraints.append(constraint)
    return constraints


def _cone_constraint(reader: Expressions, statement: tree.Relation) -> Constraint:
    point, name = statement.sides
    if (cone := cone_named(reader.scope, name)) is None:
        raise LagrangeError(
            f"a constraint takes  in  only with a closed interval or a cone, and {quote(name)} is neither",
            "write  x in [0, 1], or declare  var x in 1..n  or  cone K",
            name.place,
        )
    if statement.negated:
        raise LagrangeError("only an equation takes a minus sign after dual", "the multiplier lies in the dual cone")
    with reader.within(statement.loops and reader.ranged(statement.loops, [point], bool(statement.duals))) as (
        indices,
        guard,
    ):
        value = reader.finite(point)
    limits.check_formula(value.expr)
    constraint = Constraint(
        -value.expr,
        "in",
        indices + value.axes,
        guard,
        statement.label,
        relation="in",
        place=statement.place,
        text="" if statement.label else f"{quote(point)} in {quote(name)}",
        within=cone,
        rank=value.rank,
    )
    return replace(_with_multiplier(constraint, statement.duals[0]), named=True) if statement.duals else constraint


def declared_cones(items: Iterable[tree.Declared]) -> list[tree.Relation]:
    """Return the constraints that declarations such as `var x[n] in K` stand for."""
    return [
        tree.Relation((tree.Name(item.name), *attribute.values), ("in",), place=item.place)
        for item in items
        for attribute in item.attributes
        if attribute.kind == "cone"
    ]


def refuse_strict(constraints: Iterable[Constraint]) -> None:
    if (constraint := next((row for row in constraints if row.strict), None)) is None:
        return
    sign = {closed: strict for strict, closed in _STRICT.items()}[constraint.relation]
    declared = "var X[n, n] pd" if constraint.cone == "<<" else f"var x {sign} 0"
    raise LagrangeError(
        f"a constraint cannot be strict: with {sign} the optimum is in general not attained",
        f"write {constraint.relation}; a variable may be declared with a strict bound, as in  {declared} . "
        "Only the alternative of a system with no objective takes strict constraints",
        constraint.place,
    )


def _negated_inequality(name: str, cone: Cone) -> LagrangeError:
    sign = "positive semidefinite" if cone == "<<" else "at least 0"
    shadow = option("signs", "shadow", python='dual(signs="shadow")')
    return LagrangeError(
        f"only an equation takes  dual -{name} : the multiplier of an inequality is {sign}, whichever way it points",
        f"write  dual {name} ; for the signs of shadow prices, ask for the dual with  {shadow}",
    )


def _has_curved_sign(statement: tree.Relation) -> bool:
    """Return whether it was typed with ⪰, which books also write between vectors, and not with >>."""
    return statement.place is not None and any(sign in statement.place.text for sign in "⪯⪰≼≽")


def _require_matrix_order(relation: str, nodes: Sequence[tree.Node], values: Sequence[Value], shape: Value) -> None:
    if shape.rank != 2 or not ranges.same_range(*shape.axes):
        culprit = nodes[0] if shape is values[0] else nodes[1]
        raise LagrangeError(
            f"{relation} compares square matrices, but {quote(culprit)} {describe(shape)}",
            f"write {relation[0]}= to compare entry by entry",
            culprit.place,
        )
    for node, value in zip(nodes, values, strict=True):
        scalar = value.spread if value.axes or not value.expr else node
        if scalar is not None:
            text, size = quote(scalar, Level.PRODUCT), describe(shape).removeprefix("is ").partition(" x ")[0]
            raise LagrangeError(
                f"beside {relation}, the scalar {text} could stand on the diagonal or in every entry",
                f"write  {text}*eye({size})  or  {text}*ones({size}, {size})",
                scalar.place,
            )


def _square_symbols(expr: Expr) -> list[Symbol]:
    found = {f.symbol.name: f.symbol for f in walk(expr) if isinstance(f, Ref) and f.symbol.kind in ("param", "var")}
    return [s for s in found.values() if len(s.axes) >= 2 and not s.symmetric and ranges.same_range(*s.axes[-2:])]


def _require_symmetric(relation: str, difference: Tensor) -> None:
    if is_symmetric(difference):
        return
    expr = inline_lets(difference.expr)

    def symmetric_given(symbols: Sequence[Symbol]) -> bool:
        arrays = {}
        for symbol in symbols:
            axes = tuple(Index(axis.lo, axis.hi) for axis in symbol.axes)
            arrays[symbol.name] = Tensor(entry(replace(symbol, symmetric=True), *axes), axes)
        return is_symmetric(difference.with_entry(replace_symbols(expr, arrays)))

    needed = _square_symbols(expr)
    mend = "write the symmetric part, (M + M')/2, if that is what is meant"
    if needed and symmetric_given(needed):
        for symbol in list(needed):
            if symmetric_given(fewer := [other for other in needed if other is not symbol]):
                needed = fewer
        if all(s.definition is not None and is_symmetric(Tensor(s.definition, s.axes)) for s in needed):
            raise Implies(frozenset((symbol.name, "symmetric") for symbol in needed))
        mend = f"declare {' and '.join(symbol.name for symbol in needed)} symmetric, or {mend}"
    raise LagrangeError(f"the sides of {relation} must be symmetric, and these need not be", mend)


def _compares_symmetric_matrices(constraint: Constraint) -> bool:
    """Return whether both sides are symmetric, so that the skew part of a multiplier would have no effect."""
    whole = constraint.cone != "in" and not any(axis.letter for axis in constraint.axes[-2:])
    return whole and is_symmetric(Tensor(constraint.expr, constraint.axes))


def _with_multiplier(constraint: Constraint, name: str) -> Constraint:
    multiplier = Symbol(
        name,
        "var",
        constraint.axes,
        guard=None if constraint.guard == ONE else constraint.guard,
        lower=ZERO if constraint.cone == "<=" else None,
        symmetric=constraint.cone == "<<" or _compares_symmetric_matrices(constraint),
        definite="psd" if constraint.cone == "<<" else "",
        place=constraint.place,
    )
    return replace(constraint, multiplier=multiplier, label=constraint.label or name)


def name_multipliers(constraints: Sequence[Constraint], taken: frozenset[str]) -> tuple[Constraint, ...]:
    unnamed = Counter(constraint.cone for constraint in constraints if constraint.multiplier is None)
    numbers = {cone: count(1) for cone in unnamed}
    used = set(taken)

    def candidates(constraint: Constraint) -> Iterator[str]:
        stem = _STEMS[constraint.cone]
        if unnamed[constraint.cone] == 1:
            yield stem
        if constraint.label:
            yield f"{stem}_{constraint.label.replace('.', '_')}"
        while True:
            yield f"{stem}{next(numbers[constraint.cone])}"

    named: dict[str, Constraint] = {}
    for constraint in constraints:
        if constraint.multiplier is None:
            name = next(name for name in candidates(constraint) if name not in used)
            used.add(name)
            constraint = _with_multiplier(constraint, name)
        if constraint.label in named:
            raise LagrangeError(f"two constraints are called {constraint.label}", "rename one", constraint.place)
        named[constraint.label] = constraint
    return tuple(named.values())
