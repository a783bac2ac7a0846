"""Sets and labels in Python, where each set is a dict from a member to its place in the arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from lagrange import tree
from lagrange.algebra.members import set_of
from lagrange.algebra.nodes import ONE, Index, Symbol
from lagrange.algebra.problem import Problem
from lagrange.algebra.sets import dim_with_size, key_dims, size_of
from lagrange.printing.cvxpy.expressions import PythonNotation
from lagrange.syntax.keys import dims_reached
from lagrange.syntax.notation import Level, Written
from lagrange.syntax.values import Value


@dataclass(frozen=True)
class Place(tree.Node):
    """Python text that counts a member's place from 0, where the model counts from 1."""

    text: str


def listed_sets(problem: Problem) -> dict[str, Symbol]:
    """Return the sets and dims whose members the exported function has to be given."""
    dims = [symbol for symbol in problem.symbols if symbol.kind == "dim"]
    named = {symbol.label_of[0] for symbol in problem.symbols if symbol.label_of}
    named |= {key.name for dim in dims if dim.within for key in key_dims(dim)}
    return {dim.name: dim for dim in dims if dim.definition is None and (dim.is_set or dim.name in named)}


class PythonSetNotation(PythonNotation):
    """The members of a plain set are its labels. Those of a subset or a set of tuples are places in plain sets."""

    def __init__(
        self, problem: Problem, values: Mapping[int, Value], names: Mapping[str, str], geometric: bool = False
    ) -> None:
        super().__init__(values, names, geometric)
        self.sets = listed_sets(problem)
        self.by_name = {symbol.name: symbol for symbol in problem.symbols}

    def numbering(self, dim: Symbol) -> str:
        """Return the dict that a list of members becomes."""
        name = self.names[dim.name]
        if not dim.within:
            return f"{{label: k for k, label in enumerate({name})}}"
        keys = key_dims(dim)
        labels = [f"key[{k}]" for k in range(len(keys))] if keys[1:] else ["key"]
        places = [
            f"{self.names[key.name]}[{label}]" if key.name in self.sets else f"{label} - 1"
            for key, label in zip(keys, labels, strict=True)
        ]
        return f"{{{_joined(places)}: k for k, key in enumerate({name})}}"

    def place(self, node: Place) -> Written:
        return f"{node.text} + 1", Level.SUM

    def name(self, node: tree.Name) -> Written:
        return (f"len({self.names[node.name]})", Level.ATOM) if node.name in self.sets else super().name(node)

    def counted_from_zero(self, term: tree.Node) -> str | None:
        if isinstance(term, tree.Subscript) and (dim := self._set_named(term.base)):
            term = self._member(dim, [key for index in term.indices for key in self._keys(index)])
        return term.text if isinstance(term, Place) else super().counted_from_zero(term)

    def subscript(self, node: tree.Subscript) -> Written:
        if dim := self._set_named(node.base):
            return self.written(self._member(dim, [key for index in node.indices for key in self._keys(index)]))
        return super().subscript(node)

    def subscripts(self, indices: Sequence[tree.Node], axes: Sequence[Index]) -> Iterator[tree.Node]:
        pending = list(indices)
        for axis in axes:
            dim = dim_with_size(axis.hi)
            if not pending:
                return
            if isinstance(pending[0], tree.Span) or self._is_place_in(pending[0], dim):
                yield pending.pop(0)
                continue
            keys, width = list[tree.Node](), len(key_dims(dim)) if dim else 1
            while pending and len(keys) < width:
                keys += self._keys(pending.pop(0))
            pending[:0] = keys[width:]
            yield self._member(dim, keys[:width]) if dim else keys[0]

    def comparison(self, node: tree.Comparison) -> Written:
        relation, (left, right, *others) = node.relations[0], node.sides
        if relation in ("in", "not in"):
            assert isinstance(right, tree.Name)
            dim = self.by_name[right.name]
            members = self.names[dim.name] if dim.within else f"range({self.write(right)})"
            return f"{_joined(self._places(self._keys(left), key_dims(dim)))} {relation} {members}", Level.COMPARISON
        keys = self._keys(left), self._keys(right)
        if relation in ("==", "!=") and not others and len(keys[0]) == len(keys[1]) > 1:
            pairs = [self._in_one_dim(pair) for pair in zip(*keys, strict=True)]
            ours, theirs = (_joined([self.moved(key, -1) for key in side]) for side in zip(*pairs, strict=True))
            return f"{ours} {relation} {theirs}", Level.COMPARISON
        if any(isinstance(side, tree.Text) for side in node.sides):
            node = tree.Comparison(self._in_one_dim(node.sides), node.relations)
        return super().comparison(node)

    def loop(self, binding: tree.Binding) -> tuple[str, list[str]]:
        dim = self._set_named(binding.span.hi) if binding.span.lo is None else None
        if dim is None or not dim.within or len(binding.keys) != len(key_dims(dim)):
            return super().loop(binding)
        letters, tests = list[str](), []
        for key, of in zip(binding.keys, key_dims(dim), strict=True):
            if isinstance(key, tree.Name) and key.name not in self.bound and key.name not in self.by_name:
                letters.append(self.names[key.name])
                self.bound, self.lowered = self.bound | {key.name}, self.lowered | {key.name}
                continue
            letter = f"{self.names[key.name]}_" if isinstance(key, tree.Name) else "key"
            while letter in self.bound or letter in self.names.values():
                letter += "_"
            letters.append(letter)
            self.bound |= {letter}
            tests.append(f"{letter} == {self._places([key], [of])[0]}")
        return f"for {', '.join(letters)} in {self.names[dim.name]}", tests

    def may_be_empty(self, binding: tree.Binding) -> bool:
        dim = self._set_named(binding.span.hi)
        return bool(dim and dim.within) or super().may_be_empty(binding)

    def _set_named(self, node: tree.Node | None) -> Symbol | None:
        symbol = self.by_name.get(node.name) if isinstance(node, tree.Name) else None
        return symbol if symbol and symbol.kind == "dim" else None

    def _is_place_in(self, node: tree.Node, dim: Symbol | None) -> bool:
        """Return whether the index counts the members of this set of tuples, and so is none of their keys."""
        reached = [other.name for other in dims_reached(self.value(node).expr)]
        return dim is not None and bool(dim.within) and reached == [dim.name]

    def _keys(self, node: tree.Node) -> list[tree.Node]:
        if isinstance(node, tree.Tuple):
            return [key for item in node.items for key in self._keys(item)]
        if (dim := set_of(self.value(node).expr)) is None:
            return [node]
        member, width = f"list({self.names[dim.name]})[{self.moved(node, -1)}]", len(key_dims(dim))
        return [Place(f"{member}[{k}]") for k in range(width)] if width > 1 else [Place(member)]

    def _member(self, dim: Symbol, keys: Sequence[tree.Node]) -> tree.Node:
        """Return the place in a dim or a set of the member with these keys."""
        if dim.within:
            return Place(f"{self.names[dim.name]}[{', '.join(self._places(keys, key_dims(dim)))}]")
        (key,) = keys
        return Place(f"{self.names[dim.name]}[{self.text(key)[0]}]") if isinstance(key, tree.Text) else key

    def _places(self, keys: Sequence[tree.Node], dims: Sequence[Symbol]) -> list[str]:
        pairs = zip(keys, dims, strict=True)
        return [self.position(self._member(dim, [key]), Index(ONE, size_of(dim))) for key, dim in pairs]

    def _in_one_dim(self, sides: Sequence[tree.Node]) -> tuple[tree.Node, ...]:
        """Return the sides of a comparison, with each label as its place in the dim that another side is in."""
        values = [self.value(side).expr for side in sides if not isinstance(side, tree.Text)]
        dims = [dim for value in values for dim in dims_reached(value)]
        return tuple(self._member(dims[0], [side]) if isinstance(side, tree.Text) and dims else side for side in sides)


def _joined(keys: Sequence[str]) -> str:
    return keys[0] if len(keys) == 1 else f"({', '.join(keys)})"
