"""Statements as a book has them: a constraint on each entry has its index, and so has a bound."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lagrange import tree
from lagrange.printing.textbook.arithmetic import ZERO, unsigned
from lagrange.printing.textbook.expressions import Expressions
from lagrange.printing.textbook.matrices import explained_differences
from lagrange.printing.textbook.soft_threshold import with_soft_thresholds
from lagrange.printing.textbook.vocabulary import letters_of
from lagrange.syntax.traversal import descendants
from lagrange.syntax.values import Value

_ENTRYWISE_RELATIONS = {"==", "<=", ">=", "<", ">"}
_BOUNDS = {"interval", "range", "<=", ">=", "<", ">"}


class Statements(Expressions):
    def statements(self, statements: Sequence[tree.Statement]) -> Iterator[tree.Statement]:
        """A let that names a difference matrix becomes a sentence, and an unnamed or zero multiplier is left out."""
        for statement in statements:
            if _is_needless_multiplier(statement, statements):
                continue
            if sentence := explained_differences(statement):
                self.vocabulary.glossary[sentence] = None
            else:
                yield self.statement(statement)

    def statement(self, statement: tree.Statement) -> tree.Statement:
        match statement:
            case tree.Objective(_, value):
                return replace(statement, value=self.restated(value))
            case tree.Relation():
                return self.relation(statement)
            case tree.Definition():
                return self._named_formula(statement)
            case tree.Declaration(kind, items):
                return replace(statement, items=tuple(self.declared(item, kind) for item in items))
        return statement

    def relation(self, relation: tree.Relation) -> tree.Relation:
        sides, loops = relation.sides, relation.loops
        shape = next((shape for shape in map(self.shapes.of, sides) if shape and shape.rank), None)
        if shape is not None and _ENTRYWISE_RELATIONS.issuperset(relation.relations):
            # A plain number bounds each entry, as in 0 <= x <= 1.
            is_equation = "==" in relation.relations
            spread = [
                side != ZERO and self.shapes.rank(side) == 0 and (is_equation or not _is_number(side)) for side in sides
            ]
            if any(map(self.entries.reads_better_by_entry, sides)) or (shape.rank > 1 and any(spread)):
                sides, loops = self._by_entry(sides, shape, loops)
            else:
                sides = tuple(self.spread(side, shape) if it else side for side, it in zip(sides, spread, strict=True))
        with self.vocabulary.within(loops):
            return replace(relation, sides=tuple(map(self.restated, sides)), loops=self._ranges(loops))

    def _named_formula(self, definition: tree.Definition) -> tree.Definition:
        value = with_soft_thresholds(definition.value, self.shapes)
        loops, condition = definition.loops, definition.condition
        shape = self.shapes.of(value)
        if (
            shape is not None
            and not shape.row
            and self._is_scalar_test(condition)
            and self.entries.holds_function(value)
        ):
            (value,), loops = self._by_entry([value], shape, loops)
        with self.vocabulary.within(loops):
            condition = condition and self.restated(condition)
            return replace(definition, value=self.restated(value), loops=self._ranges(loops), condition=condition)

    def _is_scalar_test(self, test: tree.Node | None) -> bool:
        if isinstance(test, tree.Logic):
            return all(map(self._is_scalar_test, test.operands))
        return test is None or (
            isinstance(test, tree.Comparison) and all(self.shapes.rank(side) == 0 for side in test.sides)
        )

    def declared(self, item: tree.Declared, kind: str = "var") -> tree.Declared:
        """A variable with a scalar bound that is no plain number gets an index, as in 0 <= alpha[i] <= C."""
        ends = [end for attribute in item.attributes if attribute.kind in _BOUNDS for end in attribute.values]
        shape, indices = item.shape, tuple[tree.Node, ...]()
        has_scalar_bound = any(self.shapes.rank(end) == 0 and not _is_number(end) for end in ends)
        if kind == "var" and shape and has_scalar_bound and not any(binding.keys for binding in shape.bindings):
            bindings: list[tree.Binding] = []
            for binding in shape.bindings:
                bindings.append(self.vocabulary.binding([item, *bindings], binding.span))
            shape = replace(shape, bindings=tuple(bindings))
            indices = letters_of(shape)

        def restated(end: tree.Node) -> tree.Node:
            return self.restated(self.entries.at(end, indices) if indices and self.shapes.rank(end) else end)

        with self.vocabulary.within(shape):
            attributes = tuple(replace(one, values=tuple(map(restated, one.values))) for one in item.attributes)
            return replace(
                item, shape=shape, attributes=attributes, default=item.default and self.restated(item.default)
            )

    def _by_entry(
        self, arrays: Sequence[tree.Node], shape: Value, outer: tree.Loops | None
    ) -> tuple[tuple[tree.Node, ...], tree.Loops]:
        with self.vocabulary.within(outer):
            inner = self.vocabulary.loops(shape.axes, arrays)
        loops = replace(outer, bindings=outer.bindings + inner.bindings) if outer else inner
        with self.vocabulary.within(loops):
            return tuple(self.entries.at(array, letters_of(inner)) for array in arrays), loops

    def _ranges(self, loops: tree.Loops | None) -> tree.Loops | None:
        return loops and replace(loops, condition=loops.condition and self.restated(loops.condition))


def _is_needless_multiplier(statement: tree.Statement, statements: Sequence[tree.Statement]) -> bool:
    if not isinstance(statement, tree.Definition) or not statement.is_multiplier:
        return False
    value = statement.value
    is_zero = value == ZERO or (isinstance(value, tree.Call) and value.function == "zeros")
    is_used = any(tree.Name(statement.name) in descendants(other) for other in statements)
    return (is_zero or not statement.is_named) and not is_used


def _is_number(node: tree.Node) -> bool:
    size = unsigned(node)[1]
    return isinstance(size, tree.Number) or size == tree.Name("inf")
