"""Labels and tuples, as they stand in loops, conditions and subscripts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.members import (
    by_factor,
    components,
    dim_of,
    has_keys,
    keys_at,
    keys_of,
    membership,
    position_of,
    position_within,
)
from lagrange.algebra.nodes import ONE, Expr, Index, Ref, Symbol, as_expr
from lagrange.algebra.normal import bracket, entry, product, summed
from lagrange.algebra.rewrite import walk
from lagrange.algebra.sets import dim_along, key_dims, label_symbol, size_of
from lagrange.errors import LagrangeError
from lagrange.syntax.bounds import check_index, check_member
from lagrange.syntax.foreign_syntax_hints import SET_OPERATORS
from lagrange.syntax.respelling import of_name
from lagrange.syntax.scope import Scope
from lagrange.syntax.values import Value, extent, quote

EVERY = tree.Span(None, None)


@dataclass(frozen=True)
class Key:
    """A key is one index as it was written. A label has no position until its dim is known."""

    written: tree.Node
    position: Expr | None


def dims_reached(position: Expr) -> list[Symbol]:
    """Return the dims that say how large an index can be."""
    if (dim := dim_of(position)) is not None:
        return [dim]
    reach = ranges.extreme(position, upper=True)
    refs = [] if reach is None else [factor for factor in walk(reach) if isinstance(factor, Ref)]
    return list({ref.symbol.name: ref.symbol for ref in refs if ref.symbol.kind == "dim"}.values())


def shape_of_member(dim: Symbol) -> str:
    names = [key.name for key in key_dims(dim)]
    if len(names) == 1:
        return f"a member of {dim.name} is one label" + f" of {names[0]}" * bool(dim.within)
    return f"a member of {dim.name} is a tuple in {' * '.join(names)}"


def pattern_of(dim: Symbol) -> str:
    """Return a loop over the set as a message suggests it, such as `(i, j) in LINKS`."""
    letters = "ijklmnpqrstu"[: len(key_dims(dim))]
    return f"({', '.join(letters)}) in {dim.name}" if letters[1:] else f"i in {dim.name}"


class Keys:
    """This is the part of the expression elaborator that knows sets."""

    scope: Scope

    def integer(self, node: tree.Node, role: str) -> Expr:
        raise NotImplementedError

    def label(self, node: tree.Text, dims: Sequence[Symbol]) -> Expr:
        """Return the position of a label in the one dim that its place suggests."""
        if len(dims) != 1 or dims[0].within:
            mend = "a label stands in a subscript over a set or a dim, or is compared with an index over one"
            raise LagrangeError(f"it is not clear of which set {quote(node)} is a member", mend, node.place)
        symbol = replace(label_symbol(dims[0], node.text), place=node.place)
        return entry(self.scope.labels.setdefault(symbol.name, symbol))

    def keys(self, node: tree.Node) -> list[Key]:
        """Return the keys that an index stands for: several, if it is a tuple or a member of a set of tuples."""
        if isinstance(node, tree.Tuple):
            return [key for item in node.items for key in self.keys(item)]
        if isinstance(node, tree.Text):
            return [Key(node, None)]
        return [Key(node, key) for key in keys_of(self.integer(node, "an index"))]

    def position(self, key: Key, dims: Sequence[Symbol]) -> Expr:
        if key.position is not None:
            return key.position
        assert isinstance(key.written, tree.Text)
        return self.label(key.written, dims)

    def keys_in(self, dim: Symbol, keys: Sequence[Key], node: tree.Node) -> tuple[Expr, ...]:
        """Return the positions of the keys of one member of a set, which must be of its dims."""
        dims = key_dims(dim)
        if len(keys) != len(dims):
            mend = f"write {len(dims)} {'keys' if len(dims) > 1 else 'key'}: {shape_of_member(dim)}"
            raise LagrangeError(f"{quote(node)} does not name one member of {dim.name}", mend, node.place)
        positions = tuple(self.position(key, [of]) for key, of in zip(keys, dims, strict=True))
        for key, position, of in zip(keys, positions, dims, strict=True):
            other = dim_of(position)
            if other is not None and other.name != of.name and not ranges.at_most(size_of(other), size_of(of)):
                cause = f"{quote(key.written)} is in {other.name}, where a member of {of.name} should stand"
                mend = f"check the order: {shape_of_member(dim)}"
                if len(dims) == 1:
                    mend = f"for a subset, declare  set {dim.name} within {other.name} , or the other way round"
                raise LagrangeError(cause, mend, key.written.place)
        return positions

    def bind_member(self, binding: tree.Binding, dim: Symbol) -> tuple[Index, Expr]:
        """Put a loop over a set in scope. Return its index, and the guard of the keys that are given already."""
        scope, dims = self.scope, key_dims(dim)
        pattern = binding.pattern or (tree.Name(binding.index or "", place=binding.place),)
        if len(pattern) != len(dims):
            cause = f"{quote(tree.Tuple(pattern))} does not match the members of {dim.name}"
            raise LagrangeError(cause, f"write  for {pattern_of(dim)} : {shape_of_member(dim)}", binding.place)
        letters = [node.name if isinstance(node, tree.Name) else "" for node in pattern]
        # A key that selects lends no letter to other loops over the set.
        fresh = ("" if binding.pattern and self._is_given(letter) else letter for letter in letters)
        member = Index(ONE, size_of(dim), ",".join(fresh))
        found, keys = keys_at(dim, member.expr), list[Key]()
        for node, letter, key in zip(pattern, letters, found, strict=True):
            if letter and not (binding.pattern and self._is_given(letter)):
                scope.require_unused(letter, node.place)
                scope.indices[letter], scope.keys[letter] = member, key
                keys.append(Key(node, key))
            else:
                keys += self.keys(node)
        positions = self.keys_in(dim, keys, tree.Tuple(pattern, place=binding.place))
        self._remember(dim, member.expr, positions)
        return member, product(bracket(key - given, "==") for key, given in zip(found, positions, strict=True))

    def _is_given(self, name: str) -> bool:
        """Say whether a name in a tuple selects members: an index in scope does, and so does a scalar look-up."""
        symbol = self.scope.symbols.get(name)
        is_look_up = symbol is not None and not symbol.axes and dim_of(entry(symbol)) is not None
        return is_look_up or name in self.scope.indices

    def _remember(self, dim: Symbol, member: Expr, keys: tuple[Expr, ...]) -> None:
        self.scope.members[dim.name, keys] = member
        for (factor, component), part in zip(components(dim, member), by_factor(dim, keys), strict=True):
            if factor.within:
                self._remember(factor, component, part)

    def _known_member(self, dim: Symbol, keys: tuple[Expr, ...]) -> Expr | None:
        return self.scope.members.get((dim.name, keys)) or position_of(dim, keys)

    def is_member(self, subject: tree.Node, members: tree.Node) -> Expr:
        dim = self.scope.dim(members)
        keys = self.keys_in(dim, self.keys(subject), subject)
        if not dim.within:
            return bracket(keys[0] - 1, ">=") * bracket(size_of(dim) - keys[0], ">=")
        return ONE if self._known_member(dim, keys) is not None else membership(dim, keys)

    def are_same(self, left: tree.Node, right: tree.Node) -> Expr:
        """Return the guard that holds where two members have the same keys."""
        ours, theirs = self.keys(left), self.keys(right)
        if len(ours) != len(theirs):
            cause = f"{quote(left)} and {quote(right)} have different numbers of keys"
            raise LagrangeError(cause, "compare members of one set")
        tests = []
        for a, b in zip(ours, theirs, strict=True):
            if (typed := a.position if b.position is None else b.position) is None:
                tests.append(as_expr(int(a.written == b.written)))
            else:
                tests.append(
                    bracket(self.position(a, dims_reached(typed)) - self.position(b, dims_reached(typed)), "==")
                )
        return product(tests)

    def member(self, dim: Symbol, keys: Sequence[Key], node: tree.Subscript) -> tuple[Expr, Value]:
        """Return the position of the member that keys name, and the search that finds it if no loop has done so."""
        positions = self.keys_in(dim, keys, node)
        if (known := self._known_member(dim, positions)) is not None:
            return known, Value(ONE)
        check_member(self.scope, dim, positions, node)
        member = Index(ONE, size_of(dim), "," * (len(positions) - 1) or "i")
        return member.expr, Value(has_keys(dim, member.expr, positions), (member,))

    def members_with(
        self, dim: Symbol, written: Sequence[tree.Node], node: tree.Subscript, padded: bool
    ) -> tuple[Index, Expr]:
        """Return the axis of a slice such as ship[k, :], which is the whole set, and the guard of the given keys."""
        member = Index(ONE, size_of(dim))
        found = keys_at(dim, member.expr)
        keys = [
            key
            for part, free in zip(written, found, strict=True)
            for key in ([Key(part, free)] if part == EVERY else self.keys(part))
        ]
        guard = product(bracket(a - b, "==") for a, b in zip(found, self.keys_in(dim, keys, node), strict=True))
        if guard != ONE and not padded:
            cause = f"the length of {quote(node)} depends on {dim.name}, which only sum, norm and sum_squares allow"
            raise LagrangeError(cause, f"write it with  for {pattern_of(dim)}", node.place)
        return member, guard

    def subset_named(self, written: tree.Node | Key, axis: Index, node: tree.Subscript) -> tuple[Index, Expr] | None:
        """Return the axis of the slice use[VEG], and the position that it reads; None for any other subscript."""
        subset = self.scope.dim_named(written) if isinstance(written, tree.Node) else None
        if subset is None or not subset.is_set or subset.name in axis.hi.names:
            return None
        member, whole = Index(ONE, size_of(subset)), dim_along(axis)
        if whole and (position := position_within(whole, subset, member.expr)) is not None:
            return member, position
        cause = f"in {quote(node)}, {subset.name} is not declared within {extent(axis)}"
        raise LagrangeError(cause, f"declare that, or write  for {pattern_of(subset)}", node.place)

    def refuse_set_operator(self, binding: tree.Binding) -> None:
        """As a number, a set is its size, so `for i in N - S` would silently count from 1."""
        match binding.span:
            case tree.Span(None, tree.Sum([(1, left), (-1, right)])):
                mend = SET_OPERATORS["diff"]
            case tree.Span(None, tree.Sum([(1, left), (1, right)])) if binding.keys:
                mend = SET_OPERATORS["union"]
            case tree.Span(None, tree.Product(left, [("*", right)])) if binding.keys:
                mend = SET_OPERATORS["cross"]
            case _:
                return
        if all((dim := self.scope.dim_named(part)) and dim.is_set for part in (left, right)):
            cause = f"{quote(binding.span)} is no set, as sets take no operators"
            raise LagrangeError(cause, mend.format(quote(left), quote(right)), binding.span.place)

    def refuse_bare_label(self, node: tree.Node) -> None:
        if isinstance(node, tree.Name) and self.scope.is_free(node.name) and not of_name(self.scope, node):
            mend = f'write "{node.name}" for a label, or give an index its range with  for'
            raise LagrangeError(f"{node.name} is not declared", mend, node.place)

    def position_in(self, dim: Symbol, node: tree.Subscript) -> Expr:
        """Return MONTHS["May"] or LINKS[i, j], the place of a member in the order of its set."""
        keys = [key for index in node.indices for key in self.keys(index)]
        position, search = self.member(dim, keys, node)
        if not dim.within:
            check_index(self.scope, position, Index(ONE, size_of(dim)), node, keys[0].written)
        return summed(search.expr * position, search.axes)
