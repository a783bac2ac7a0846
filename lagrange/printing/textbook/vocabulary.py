"""The letters that restating brings in, and the sentences that explain them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count

from lagrange import tree
from lagrange.algebra.nodes import Index
from lagrange.printing.textbook.shapes import span_of
from lagrange.syntax.traversal import descendants, introduced_names

_INDEX_LETTERS = "ijklrstuvpq"


class Vocabulary:
    def __init__(self, source: tree.Document | None, *, may_define: bool) -> None:
        """A formula inside a sentence has no place for a definition, so it has `may_define` false."""
        self.may_define = may_define
        bindings = [part for part in descendants(source) if isinstance(part, tree.Binding)] if source else []
        self.names = introduced_names(source) if source else frozenset()
        self.symbols = set(symbols_of(source)) if source else set()
        self.habits = [(binding.span.hi, binding.index) for binding in bindings if binding.index]
        """These are the model's letters, each after the end of a range that it runs over."""
        self.patterns = {
            one.span.hi: one.letters for one in reversed(bindings) if len(one.letters) == len(one.pattern) > 0
        }
        """The model names the members of these sets with these letters."""
        self.in_scope: list[str] = []
        self.glossary: dict[str, None] = {}
        """In these sentences, formulas of the language stand between backticks."""
        self._meanings: dict[str, str] = {}

    @contextmanager
    def within(self, loops: tree.Loops | None) -> Iterator[None]:
        outer = self.in_scope
        self.in_scope = [
            *outer,
            *(letter for binding in (loops.bindings if loops else ()) for letter in binding.letters),
        ]
        yield
        self.in_scope = outer

    def _taken(self, parts: Iterable[tree.Placed]) -> set[str]:
        inside = [inner for part in parts for inner in descendants(part)]
        taken = {*self.symbols, *self.in_scope, *(part.name for part in inside if isinstance(part, tree.Name))}
        return taken | {part.index for part in inside if isinstance(part, tree.Binding) and part.index}

    def binding(self, parts: Sequence[tree.Placed], span: tree.Span) -> tree.Binding:
        """Return a loop over the range. The members of a set get the model's tuple, if its letters are free."""
        letters = self.patterns.get(span.hi, ()) if span.lo is None else ()
        if letters and self._taken(parts).isdisjoint(letters):
            return tree.Binding(None, span, tuple(map(tree.Name, letters)))
        return tree.Binding(self.free_letter(parts, span), span)

    def free_letter(self, parts: Iterable[tree.Placed], span: tree.Span | None = None) -> str:
        """Return a letter that means nothing yet here or in `parts`; if it can, the model's letter for the range."""
        taken = self._taken(parts)
        usual = (letter for end, letter in self.habits if span and end == span.hi)
        choices = chain(usual, _INDEX_LETTERS, (f"i{k}" for k in count(1)))
        return next(letter for letter in choices if letter not in taken)

    def loops(self, axes: Iterable[Index], parts: Sequence[tree.Placed]) -> tree.Loops:
        bindings: list[tree.Binding] = []
        for span in map(span_of, axes):
            bindings.append(self.binding([*parts, *bindings], span))
        return tree.Loops(tuple(bindings))

    def line_of(self, matrix: str, kind: str) -> tree.Name | None:
        """Return the small letter for each `row` or each `column` of a matrix, if it is free."""
        name = matrix.lower()
        if not self.may_define or len(matrix) > 1 or name in self.names or name in _INDEX_LETTERS[:4]:
            return None
        sentence = (
            f"`{name}[i]'` is row `i` of `{matrix}`" if kind == "row" else f"`{name}[i]` is column `i` of `{matrix}`"
        )
        return None if name in self.in_scope or name == matrix else self._define(name, sentence)

    def difference_matrix(self) -> tree.Name:
        names = chain(("D", "Delta"), (f"D{k}" for k in count(1)))
        name = next(name for name in names if name not in self.names)
        self.glossary[f"`{name}` is the difference matrix: `({name}*u)[i] == u[i + 1] - u[i]`"] = None
        return tree.Name(name)

    def unit_vector(self) -> tree.Name | None:
        free = [name for name in ("e", "epsilon") if name not in {*self.names, *self.in_scope}]
        if not self.may_define or not free:
            return None
        return self._define(free[0], f"`{free[0]}[i]` is the unit vector whose entry `i` is 1")

    def _define(self, name: str, sentence: str) -> tree.Name | None:
        if self._meanings.setdefault(name, sentence) != sentence:
            return None
        self.symbols.add(name)
        self.glossary[sentence] = None
        return tree.Name(name)


def letters_of(loops: tree.Loops) -> tuple[tree.Node, ...]:
    """Return one index for each axis: a tuple, for a set of tuples."""
    return tuple(tree.Tuple(one.pattern) if one.pattern else tree.Name(one.index or "") for one in loops.bindings)


def symbols_of(source: tree.Document) -> Iterator[str]:
    """Yield the names that are no indices."""
    for part in descendants(source):
        if isinstance(part, tree.Declared | tree.Definition):
            yield part.name
        elif isinstance(part, tree.Relation):
            yield from part.duals
