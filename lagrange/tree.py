"""A model as it stands on the page.

The parser reads text into this tree, a derived formula is folded back into it, and every output
format is written from it. It has no node for round brackets: a sum or product inside another is one.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from lagrange.errors import Place

STAR = "^*"
"""This ends the name of a conjugate or a dual cone, as in `f^*(y)` and `K^*`."""
OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">", "in": "not in", "not in": "in"}
"""Each of these relations holds just where the other fails."""


@dataclass(frozen=True)
class Placed:
    place: Place | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Node(Placed):
    """An expression."""


@dataclass(frozen=True)
class Number(Node):
    """Never negative. Without the `spelling` that was typed, 1/4 is written as that quotient."""

    value: Fraction
    spelling: str = field(default="", compare=False)


@dataclass(frozen=True)
class Name(Node):
    """A symbol, an index, or `inf`."""

    name: str


@dataclass(frozen=True)
class Text(Node):
    """A label, or a word such as "fro"."""

    text: str


@dataclass(frozen=True)
class Tuple(Node):
    """`(i, j)`: the keys of one member of a set."""

    items: tuple[Node, ...]


@dataclass(frozen=True)
class Sum(Node):
    """Terms with their signs, 1 or -1. A negation is a sum of one term."""

    terms: tuple[tuple[int, Node], ...]


@dataclass(frozen=True)
class Product(Node):
    """A chain that binds from the left, of the operators `*`, `/`, `.*`, `./` and `@`."""

    first: Node
    rest: tuple[tuple[str, Node], ...]


@dataclass(frozen=True)
class Power(Node):
    base: Node
    exponent: Node
    entrywise: bool = False


@dataclass(frozen=True)
class Transpose(Node):
    operand: Node


@dataclass(frozen=True)
class Call(Node):
    function: str
    arguments: tuple[Node, ...]
    keywords: tuple[tuple[str, Node], ...] = ()


@dataclass(frozen=True)
class Span(Node):
    """`lo..hi`. With no `lo` it is a bare size, as in `for i in n`; with neither end, the `:` of a slice."""

    lo: Node | None
    hi: Node | None


@dataclass(frozen=True)
class Subscript(Node):
    base: Node
    indices: tuple[Node, ...]


@dataclass(frozen=True)
class Stack(Node):
    """`[a, b]`; a matrix is a stack of stacks, by rows."""

    items: tuple[Node, ...]


@dataclass(frozen=True)
class Comparison(Node):
    """A chain of `==`, `!=`, `<`, `<=`, `>`, `>=` on indices and data, whose value is 0 or 1.

    The relations `in` and `not in` stand alone, before the name of a set.
    """

    sides: tuple[Node, ...]
    relations: tuple[str, ...]


@dataclass(frozen=True)
class Logic(Node):
    operator: Literal["and", "or", "not"]
    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Binding(Placed):
    """`i in 1..n`. In a declared shape the index may go unnamed; as typed, a loop's span may have no ends."""

    index: str | None
    span: Span
    pattern: tuple[Node, ...] = ()
    """`(i, j) in LINKS` has these keys, and no `index`. A key that has a meaning already selects members."""

    @property
    def keys(self) -> tuple[Node, ...]:
        """An entry at this binding has these subscripts."""
        return (Name(self.index),) if self.index else self.pattern

    @property
    def letters(self) -> tuple[str, ...]:
        return tuple(key.name for key in self.keys if isinstance(key, Name))


@dataclass(frozen=True)
class Loops(Placed):
    """What follows `for`, or stands in the square brackets of a declaration."""

    bindings: tuple[Binding, ...]
    condition: Node | None = None


@dataclass(frozen=True)
class Reduction(Node):
    """`sum(body for ...)`; also `mean`, `max` and `min`."""

    function: str
    body: Node
    loops: Loops


@dataclass(frozen=True)
class Comprehension(Node):
    """`[body for i in n, j in m]`: an array with the loops' ranges, followed by the body's own."""

    body: Node
    loops: Loops


@dataclass(frozen=True)
class Optimum(Node):
    """`max(body over u[k] subject to norm(u) <= 1)`: the optimal value of an inner problem."""

    function: Literal["max", "min"]
    body: Node
    variables: tuple[Declared, ...]
    constraints: tuple[Relation, ...] = ()
    stands_for: str = field(default="", compare=False, kw_only=True)
    """The conjugate, dual norm or dual cone of this name is defined by the problem, which no person typed."""


@dataclass(frozen=True)
class Attribute(Placed):
    """`kind` is `>=`, `<=`, `>`, `<`, `cone` (one value), `interval`, `range` (two), `set`, `within` (any number),
    or a word: `integer`, `binary`, `symmetric`, `psd`, `pd`; of a function, `convex`, `concave`, `norm`."""

    kind: str
    values: tuple[Node, ...] = ()
    over_set: bool = field(default=False, compare=False)
    """This range is a whole set, so it reads `in CITIES`."""


@dataclass(frozen=True)
class Declared(Placed):
    name: str
    shape: Loops | None = None
    attributes: tuple[Attribute, ...] = ()
    default: Node | None = None
    description: str = ""


@dataclass(frozen=True)
class Statement(Placed):
    comment: str = field(default="", compare=False, kw_only=True)
    """Written after the statement, behind a `#`."""


@dataclass(frozen=True)
class Header(Statement):
    name: str
    title: str = ""
    caveats: tuple[str, ...] = field(default=(), compare=False, kw_only=True)
    """These sentences repeat briefly what a dual's title says of its value, for a display that has no title."""


@dataclass(frozen=True)
class Declaration(Statement):
    kind: Literal["dim", "set", "param", "var", "function", "cone"]
    items: tuple[Declared, ...]
    note: str = field(default="", compare=False, kw_only=True)
    """This sentence says how a declaration was read that its author may have meant otherwise."""


@dataclass(frozen=True)
class Definition(Statement):
    kind: Literal["let", "output"]
    name: str
    value: Node
    loops: Loops | None = None
    condition: Node | None = None
    """Where an output's formula holds; the output is undetermined elsewhere."""
    is_multiplier: bool = field(default=False, compare=False, kw_only=True)
    """True for the output of a dual that gives a multiplier which was eliminated."""
    is_named: bool = field(default=True, compare=False, kw_only=True)
    """False if the primal's text does not hold this name, so that a reader has not met it."""


@dataclass(frozen=True)
class Macro(Statement):
    """`let hinge(u) = pos(1 - u)`: a function that is written out where it is used."""

    name: str
    parameters: tuple[str, ...]
    value: Node


@dataclass(frozen=True)
class Objective(Statement):
    sense: Literal["minimize", "maximize"]
    value: Node


@dataclass(frozen=True)
class Feasibility(Statement):
    """`find x, y`, which says that the model has no objective. A `Model` keeps no such statement."""

    variables: tuple[Name, ...]


@dataclass(frozen=True)
class Domain(Statement):
    """`x integer` or `x[i] in {0, 1} for i in n` among the constraints. A `Model` has it in the declarations."""

    subjects: tuple[Node, ...]
    attribute: Attribute
    loops: Loops | None = None


@dataclass(frozen=True)
class Relation(Statement):
    """A constraint: two sides, or three in a chain, joined by `==`, `<=`, `>=`, `<<` or `>>`.

    The second side of `in` names a cone. A system with no objective may also use the strict `<`, `>`, `≺` and `≻`.
    """

    sides: tuple[Node, ...]
    relations: tuple[str, ...]
    label: str = ""
    loops: Loops | None = None
    duals: tuple[str, ...] = ()
    negated: tuple[str, ...] = ()
    """These of `duals` have a minus sign, as in `dual -y`."""
    origin: str = field(default="", compare=False, kw_only=True)
    """A row of a dual comes from this primal variable. Unlike labels, origins may repeat."""

    @property
    def signed_duals(self) -> tuple[Node, ...]:
        return tuple(Sum(((-1, Name(name)),)) if name in self.negated else Name(name) for name in self.duals)


@dataclass(frozen=True)
class Document:
    statements: tuple[Statement, ...]
