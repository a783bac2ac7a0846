"""What the names of a model stand for, at one point of its text."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from lagrange import tree
from lagrange.algebra.nodes import ONE, Expr, Index, Symbol, Tensor
from lagrange.algebra.problem import IndexCheck
from lagrange.atoms.base import FUNCTIONS
from lagrange.errors import LagrangeError, Place
from lagrange.syntax.suggest import nearest
from lagrange.syntax.values import Value, quote
from lagrange.syntax.vocabulary import COMPLEX_WORDS, complex_refusal

Functions = Mapping[str, Callable[..., Tensor]]
Implied = frozenset[tuple[str, str]]

_CUSTOMARY = {
    "e": "write exp(x) for e^x",
    "T": "write A' for a transpose",
    **dict.fromkeys(("pi", "π"), "no constant is built in: write  param pi = 3.14159265"),
    **dict.fromkeys("Rℝ", "numbers are real, and a shape stands in square brackets: write  x[n]  or  A[m, n]"),
    "∑": "write sum(x) for the sum of a vector's entries",
}


class Implies(Exception):
    """The way a param is used shows an attribute that its declaration leaves out; elaboration starts again with it."""

    def __init__(self, attributes: Implied) -> None:
        self.attributes = attributes


@contextmanager
def located(place: Place | None) -> Iterator[None]:
    """Errors from the layers below have no place; they get this one."""
    try:
        yield
    except LagrangeError as error:
        error.place = error.place or place
        raise


@dataclass
class Scope:
    implied: Implied = frozenset()
    """Pairs of a param's name and an attribute."""
    functions: Functions = field(default_factory=lambda: FUNCTIONS)
    upcoming: dict[str, str] = field(default_factory=dict)
    """For names that the model introduces somewhere, why they may be out of reach."""
    symbols: dict[str, Symbol] = field(default_factory=dict)
    formulas: dict[str, Value] = field(default_factory=dict)
    """Lets and outputs; a let of data is a symbol too."""
    extents: dict[str, tuple[int, int]] = field(default_factory=dict)
    """How large each let of data is when written out."""
    places: dict[str, Place | None] = field(default_factory=dict)
    indices: dict[str, Index] = field(default_factory=dict)
    keys: dict[str, Expr] = field(default_factory=dict)
    """These letters stand for a key of the member that their index counts."""
    members: dict[tuple[str, tuple[Expr, ...]], Expr] = field(default_factory=dict)
    """The loops around the current expression have found these members, by their set's name and their keys."""
    labels: dict[str, Symbol] = field(default_factory=dict)
    guard: Expr = ONE
    """What the filters, ranges and 0/1 factors around the current expression ensure."""
    checks: list[IndexCheck] = field(default_factory=list)

    def is_free(self, name: str) -> bool:
        """Return whether the model gives the name no meaning, here or further on, so that a built-in one may hold."""
        return name not in self.places and name not in self.indices and name not in self.upcoming

    def axes(self, name: str) -> tuple[Index, ...]:
        """Return the axes of what the name stands for; an unknown name has none."""
        found = self.formulas.get(name) or self.symbols.get(name)
        return found.axes if found else ()

    def rank(self, name: str) -> int:
        return len(self.axes(name))

    def dim_named(self, node: tree.Node | None) -> Symbol | None:
        symbol = self.symbols.get(node.name) if isinstance(node, tree.Name) else None
        return symbol if symbol is not None and symbol.kind == "dim" else None

    def dim(self, node: tree.Node) -> Symbol:
        """Return the set or the dim that the node must name."""
        if (symbol := self.dim_named(node)) is not None:
            return symbol
        name = quote(node)
        mend = f"declare one above, as in  set {name}" if name.isidentifier() else "write the name of a set"
        if name in self.places or name in self.indices:
            mend = "write the name of a set"
        elif name in self.upcoming:
            mend = self.upcoming[name]
        elif meant := nearest(name, (other for other, symbol in self.symbols.items() if symbol.kind == "dim")):
            mend = f"did you mean {meant}?"
        raise LagrangeError(f"{name} is no set here", mend, node.place)

    def claim(self, name: str, place: Place | None) -> None:
        self.require_unused(name, place)
        self.places[name] = place

    def require_unused(self, name: str, place: Place | None) -> None:
        if name in self.indices:
            raise LagrangeError(f"{name} is already an index here", "choose another letter", place)
        if name in self.places:
            earlier = self.places[name]
            where = f", on line {earlier.line}" if earlier else ""
            raise LagrangeError(f"{name} is already declared{where}", "give one of the two another name", place)

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Indices and guards that are added inside are gone afterwards."""
        outer = dict(self.indices), dict(self.keys), dict(self.members), self.guard
        try:
            yield
        finally:
            self.indices, self.keys, self.members, self.guard = outer

    @contextmanager
    def local(self) -> Iterator[None]:
        """Symbols that are declared inside are gone afterwards."""
        symbols, places = dict(self.symbols), dict(self.places)
        try:
            yield
        finally:
            self.symbols, self.places = symbols, places

    def unknown(self, node: tree.Name, as_index: bool) -> LagrangeError:
        name = node.name
        if name in self.upcoming:
            return LagrangeError(f"{name} cannot be used here", self.upcoming[name], node.place)
        typed_before = node.place.text[: node.place.column - 1] if node.place else ""
        imaginary = name in ("i", "j") and typed_before[-1:].isdigit() and not as_index
        if imaginary or name in COMPLEX_WORDS or (typed_before.rstrip() + name).endswith(("^H", " in C", "∈C")):
            return complex_refusal(node.place)
        mend = f"declare it with  param {name}  or  var {name}"
        known = [*self.symbols, *self.formulas, *self.indices]
        if name.endswith(tree.STAR):
            mend = "a ^* marks the conjugate of a declared function, or the dual of a declared cone"
        elif meant := self._run_together(name, known) or nearest(name, known):
            mend = f"did you mean {meant}?"
        elif name in _CUSTOMARY:
            mend = f"{_CUSTOMARY[name]}; or else {mend}"
        elif name in self.functions:
            mend = f"a function takes its arguments in round brackets: {name}(...)"
        elif as_index:
            mend = f"give an index its range, as in  for {name} in 1..n, or declare a size with  dim {name}"
        return LagrangeError(f"{name} is not declared", mend, node.place)

    def _run_together(self, name: str, known: Collection[str]) -> str | None:
        """Return an entry or a product that is written as on paper: x1, x_i or Ax."""
        for left in (prefix for prefix in known if name.startswith(prefix)):
            right = name.removeprefix(left)
            index, is_array = right.removeprefix("_"), left in self.symbols and bool(self.symbols[left].axes)
            if is_array and (index.isdecimal() or index in self.indices):
                return f"{left}[{index}]"
            if right in known:
                return f"{left}*{right}"
        return None
