"""What is to be typeset, put into a book's notation, with the shapes of its parts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from lagrange import tree
from lagrange.errors import LagrangeError
from lagrange.printing.textbook.implied_domains import implied_rows
from lagrange.printing.textbook.shapes import Shapes
from lagrange.printing.textbook.statements import Statements
from lagrange.printing.textbook.vocabulary import Vocabulary
from lagrange.printing.write.piecewise import PiecewiseFunction
from lagrange.syntax.elaborate import elaborate, values_of
from lagrange.syntax.traversal import renamed
from lagrange.syntax.values import Value

Printable = tree.Node | tree.Statement | tree.Document | PiecewiseFunction


@dataclass(frozen=True)
class Restated:
    item: Printable
    source: tree.Document | None
    """This declares the names."""
    shapes: Shapes
    glossary: tuple[str, ...]

    @property
    def values(self) -> Mapping[int, Value]:
        return self.shapes.values


def restate(item: Printable, source: tree.Document | None) -> Restated:
    if isinstance(item, tree.Document):
        return _document(item, source)
    if source is not None and isinstance(item, PiecewiseFunction) and item.auxiliaries:
        source = tree.Document((*source.statements, tree.Declaration("var", item.auxiliaries)))
    vocabulary = Vocabulary(source, may_define=isinstance(item, PiecewiseFunction))
    book = Statements(_shapes(source, _expressions(item)), vocabulary)
    if isinstance(item, PiecewiseFunction):
        value, conditions = book.restated(item.value), tuple(map(book.relation, item.conditions))
        item = replace(item, value=value, conditions=conditions, glossary=tuple(vocabulary.glossary))
    else:
        item = book.restated(item) if isinstance(item, tree.Node) else book.statement(item)
    return Restated(item, source, book.shapes, ())


def _document(document: tree.Document, primal: tree.Document | None) -> Restated:
    document, implied = _with_multipliers_extended(document), list[tree.Relation]()
    with suppress(LagrangeError):
        implied = implied_rows(elaborate(document))
    # A dual's names are written as they are beside its primal.
    source = tree.Document((*document.statements, *(primal.statements if primal else ())))
    shapes = _shapes(document, (side for row in implied for side in _expressions(row)))
    book = Statements(shapes, Vocabulary(source, may_define=True))
    statements = tuple(book.statements((*document.statements, *implied)))
    return Restated(tree.Document(statements), source, shapes, tuple(book.vocabulary.glossary))


def _with_multipliers_extended(document: tree.Document) -> tree.Document:
    """Where a named multiplier is only a part of a longer unknown, call all of that by its name, as a book would."""
    for output in document.statements:
        if isinstance(output, tree.Definition) and output.is_multiplier and output.is_named and output.loops:
            letters = tuple(key for binding in output.loops.bindings for key in binding.keys)
            whole = tree.Name(f"{output.name}bar")
            if output.value == tree.Subscript(whole, letters):
                others = (renamed(s, {whole.name: output.name}) for s in document.statements if s is not output)
                return _with_multipliers_extended(tree.Document(tuple(others)))
    return document


def _shapes(source: tree.Document | None, parts: Iterable[tree.Node]) -> Shapes:
    """A part may use names that its source does not declare; it is then written without shapes."""
    extra = tuple(parts)
    if source is not None:
        with suppress(LagrangeError):
            return Shapes(values_of(source, extra), (source, *extra))
    return Shapes({}, ())


def _expressions(item: tree.Node | tree.Statement | PiecewiseFunction) -> Iterator[tree.Node]:
    if isinstance(item, PiecewiseFunction):
        yield item.value
        yield from (side for condition in item.conditions for side in _expressions(condition))
    elif isinstance(item, tree.Node):
        yield item
    elif isinstance(item, tree.Objective):
        yield item.value
    elif isinstance(item, tree.Relation | tree.Definition):
        sides = item.sides if isinstance(item, tree.Relation) else (item.value,)
        yield from (tree.Comprehension(side, item.loops) if item.loops else side for side in sides)
