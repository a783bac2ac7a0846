"""The look-ups that stand for sets, folded back into members, labels and `in`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction

from lagrange import tree
from lagrange.algebra.members import (
    components,
    dim_of,
    is_component,
    keys_at,
    label_in,
    membership,
    owners,
    position_of,
    set_of,
)
from lagrange.algebra.nodes import (
    ONE,
    ZERO,
    Bracket,
    Expr,
    Factor,
    Index,
    Ref,
    Symbol,
    Term,
    as_expr,
    factor_expr,
    total,
)
from lagrange.algebra.normal import entry, map_children, monomial, rebuilt, substitute, summed
from lagrange.algebra.ranges import is_integer
from lagrange.algebra.rewrite import negation
from lagrange.algebra.sets import dim_with_size, key_dims, size_of

Scope = Mapping[Index, str]
Scalar = Callable[[Expr, Scope], tree.Node]


class Member(str):
    """In a scope, this stands for the index of a set. As text it lists the letters that it takes, with commas."""

    keys: tuple[tree.Node, ...]
    selecting: tuple[Bracket, ...]
    """These conditions need no filter, as the keys say the same."""


def holds_look_ups(expr: Expr) -> bool:
    return any("." in name for name in expr.names)


def compared_members(test: Bracket) -> tuple[Expr, Expr] | None:
    """Return the two sides of a condition that compares one index, look-up or label with another."""
    if sorted(test.expr.terms.values()) != [-1, 1]:
        return None
    left, right = (Expr({term: abs(weight)}) for term, weight in sorted(test.expr.terms.items(), key=lambda t: -t[1]))
    return (left, right) if left.factor is not None and right.factor is not None else None


def _parts(dim: Symbol, position: Expr) -> Iterator[tuple[Symbol, Expr]]:
    """Yield the components of a member, and theirs in turn."""
    for part in components(dim, position):
        yield part
        yield from _parts(*part)


def selections(index: Index, tests: Sequence[Bracket], later: Sequence[Index] = ()) -> dict[Expr, tuple[Expr, Bracket]]:
    """Return each key of a set's index that a test fixes, with its value and that test. No value needs `later` ones."""
    found: dict[Expr, tuple[Expr, Bracket]] = {}
    dim = set_of(index.expr)
    for factor, part in _parts(dim, index.expr) if dim else ():
        keys = keys_at(factor, part)
        for test in tests:
            value = part - test.expr if test.expr.terms.get(next(iter(part.terms))) == 1 else part + test.expr
            is_fixed = test.relation == "==" and value.free.isdisjoint((index, *later))
            if is_fixed and found.keys().isdisjoint(keys) and _may_name(factor, value):
                found |= {key: (given, test) for key, given in zip(keys, keys_at(factor, value), strict=True)}
    return found


def _may_name(dim: Symbol, value: Expr) -> bool:
    """Say whether the value, written among the keys of a tuple, is read as a position in this dim."""
    other = dim_of(value)
    return other.name == dim.name if other else not dim.within and is_integer(value) and not value.variables


def _named_member(term: Term) -> tuple[Index, Symbol, tuple[Expr, ...], Term] | None:
    """Find a sum over a set in which every key is fixed: its index, the set, the keys, and the rest of the term."""
    tests = [factor for factor, _ in term.factors if isinstance(factor, Bracket)]
    for index in reversed(term.bound):
        found = selections(index, tests)
        if (dim := set_of(index.expr)) and len(found) == len(key_dims(dim)):
            used = [test for _, test in found.values()]
            others = tuple(other for other in term.bound if other is not index)
            rest = Term(tuple(item for item in term.factors if item[0] not in used), others)
            return index, dim, tuple(found[key][0] for key in keys_at(dim, index.expr)), rest
    return None


def asked_member(test: Bracket) -> tuple[Symbol, tuple[Expr, ...]] | None:
    """Return the set and the keys of a condition that reads `(i, j) in LINKS`, or `not in` if it is an equation."""
    if len(test.expr.terms) == 1 and test.relation in ("==", "!="):
        found = _named_member(next(iter(test.expr.terms)))
        if found and not found[3].factors and not found[3].bound:
            return found[1], found[2]
    return None


def with_named_members(expr: Expr) -> Expr:
    """Return the expression with each search for one member as `((i, j) in LINKS)*cost[i, j]`, for printing only."""
    if not holds_look_ups(expr):
        return expr
    return total(_with_named_members(term) * weight for term, weight in expr.terms.items())


def _with_named_members(term: Term) -> Expr:
    if found := _named_member(term):
        index, dim, keys, rest = found
        axes = tuple(Index(ONE, size_of(key)) for key in key_dims(dim))
        # It is written LINKS[i, j], and is 0 where there is no such member.
        finder = Symbol(dim.name, "param", axes, lower=ZERO, upper=size_of(dim), integer=True)
        position = position_of(dim, keys) or entry(finder, *keys)
        body = substitute(monomial(Fraction(1), rest.factors), {index: position})
        return with_named_members(summed(membership(dim, keys) * body, rest.bound))
    return summed(rebuilt(term.factors, _factor_with_named_members), term.bound)


def _factor_with_named_members(factor: Factor) -> Expr:
    if isinstance(factor, Bracket):
        if asked := asked_member(factor):
            found = membership(asked[0], [with_named_members(key) for key in asked[1]])
            return found if factor.relation == "!=" else negation(found)
        sides = compared_members(factor)
        if sides and factor.relation in ("==", "!=") and all(label_in(side) is not None for side in sides):
            return as_expr(int(factor.relation == "!="))
    if isinstance(factor, Ref) and is_component(factor):
        *_, member = owners(key := factor_expr(factor))
        if (finder := _finder(member)) and (dim := set_of(member)):
            return dict(zip(keys_at(dim, member), finder.indices, strict=True)).get(key, key)
    return map_children(factor, with_named_members)


def _finder(position: Expr) -> Ref | None:
    ref, dim = position.factor, set_of(position)
    return ref if isinstance(ref, Ref) and dim and ref.symbol.name == dim.name else None


class SetNotation:
    """This class writes members by their keys."""

    def __init__(self, scalar: Scalar, scope: Scope) -> None:
        self.scalar, self.scope = scalar, scope

    def keys(self, dim: Symbol | None, position: Expr) -> tuple[tree.Node, ...] | None:
        """Return the subscripts that name a position in a dim or a set, or None if it has no keys to show."""
        if dim is None or not dim.within:
            is_label = dim is not None and (other := dim_of(position)) is not None and other.name == dim.name
            label = label_in(position) if is_label else None
            return (self.scalar(position, self.scope) if label is None else tree.Text(label),)
        factor, other = position.factor, set_of(position)
        if other is None or other.name != dim.name:
            return None
        if isinstance(factor, Index):
            letter = self.scope[factor]
            return letter.keys if isinstance(letter, Member) else None
        assert isinstance(factor, Ref)
        if is_component(factor):
            return self._component(dim, position)
        indices = self.subscripts(factor.symbol.axes, factor.indices)
        if _finder(position):
            return indices
        return (tree.Subscript(tree.Name(factor.symbol.name), indices) if indices else tree.Name(factor.symbol.name),)

    def subscripts(self, axes: Sequence[Index], positions: Sequence[Expr]) -> tuple[tree.Node, ...]:
        return tuple(node for axis, at in zip(axes, positions, strict=True) for node in self.subscript(axis, at))

    def subscript(self, axis: Index, position: Expr) -> tuple[tree.Node, ...]:
        """A number that is counted by a set, as l + 1 is, is read as a place in it, and not as a key."""
        dim = dim_with_size(axis.hi)
        return self.keys(dim, position) or (self.scalar(position, self.scope),)

    def _component(self, dim: Symbol, position: Expr) -> tuple[tree.Node, ...] | None:
        """Return those keys of a member that belong to one of its components."""
        member = next(owners(position))
        whole = set_of(member)
        written = self.keys(whole, member) if whole else None
        if whole is None or written is None or len(written) != len(key_dims(whole)):
            return None
        nodes = dict(zip(keys_at(whole, member), written, strict=True))
        return tuple(nodes[key] for key in keys_at(dim, position))

    def number(self, factor: Factor) -> tree.Node | None:
        """Write a label, a key or a member of a set as a number; None for any other factor."""
        position = factor_expr(factor)
        if (dim := dim_of(position)) is None:
            return None
        if dim.within or label_in(position) is not None:
            keys = self.keys(dim, position)
            if keys is not None:
                return tree.Subscript(tree.Name(dim.name), keys)
        if not isinstance(factor, Ref) or factor.symbol.component_of is None:
            return None
        if not dim.within and (keys := self._component(dim, position)):
            return tree.Subscript(tree.Name(dim.name), keys) if isinstance(keys[0], tree.Text) else keys[0]
        # The member is known only by its place, so a sum has to pick it out.
        member = Index(ONE, factor.symbol.axes[0].hi, ",")
        picked = Bracket(member.expr - factor.indices[0], "==")
        term = Term(((picked, 1), (Ref(factor.symbol, (member.expr,)), 1)), (member,))
        return self.scalar(Expr({term: Fraction(1)}), self.scope)

    def condition(self, test: Bracket) -> tree.Node | None:
        """Write a condition on labels or on members of sets; None for any other."""
        if asked := asked_member(test):
            members, keys = asked
            nodes = [node for of, key in zip(key_dims(members), keys, strict=True) for node in self.keys(of, key) or ()]
            relation = "in" if test.relation == "!=" else "not in"
            return tree.Comparison((_joined(nodes), tree.Name(members.name)), (relation,))
        if (sides := compared_members(test)) is None or (dim := dim_of(sides[0])) is None:
            return None
        labels, other = [label_in(side) is not None for side in sides], dim_of(sides[1])
        by_keys = bool(dim.within) and test.relation in ("==", "!=")
        if other is None or other.name != dim.name or not (by_keys or sum(labels) == 1):
            return None
        left, right = (self.keys(dim, side) for side in sides)
        if left is None or right is None:
            return None
        if labels[0]:
            return tree.Comparison((_joined(right), _joined(left)), (test.relation.replace(">", "<"),))
        return tree.Comparison((_joined(left), _joined(right)), (test.relation,))


def _joined(keys: Sequence[tree.Node]) -> tree.Node:
    return keys[0] if len(keys) == 1 else tree.Tuple(tuple(keys))
