"""Labels and tuples, as they stand in loops, conditions and subscripts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.members import by_factor, components, dim_of, has_keys, keys_at, keys_of, membership, position_of
from lagrange.algebra.nodes import ONE, Expr, Index, Ref, Symbol, as_expr
from lagrange.algebra.normal import bracket, entry, product, summed
from lagrange.algebra.rewrite import walk
from lagrange.algebra.sets import key_dims, label_symbol, size_of
from lagrange.errors import LagrangeError
from lagrange.syntax.bounds import check_index, check_member
from lagrange.syntax.scope import Scope
from lagrange.syntax.values import Value, quote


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
    return f"a member of {dim.name} is named by {' * '.join(key.name for key in key_dims(dim))}"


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
                raise LagrangeError(cause, f"check the order: {shape_of_member(dim)}", key.written.place)
        return positions

    def bind_member(self, binding: tree.Binding, dim: Symbol) -> tuple[Index, Expr]:
        """Put a loop over a set in scope. Return its index, and the guard of the keys that are given already."""
        scope, dims = self.scope, key_dims(dim)
        pattern = binding.pattern or (tree.Name(binding.index or "", place=binding.place),)
        if len(pattern) != len(dims):
            cause = f"{quote(tree.Tuple(pattern))} does not match the members of {dim.name}"
            raise LagrangeError(cause, shape_of_member(dim), binding.place)
        letters = [node.name if isinstance(node, tree.Name) else "" for node in pattern]
        member = Index(ONE, size_of(dim), ",".join(letters))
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

    def position_in(self, dim: Symbol, node: tree.Subscript) -> Expr:
        """Return MONTHS["May"] or LINKS[i, j], the place of a member in the order of its set."""
        keys = [key for index in node.indices for key in self.keys(index)]
        position, search = self.member(dim, keys, node)
        if not dim.within:
            check_index(self.scope, position, Index(ONE, size_of(dim)), node, keys[0].written)
        return summed(search.expr * position, search.axes)
