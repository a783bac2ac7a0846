"""The nodes of the index algebra.

An expression is a scalar: a sum of rational multiples of terms, each a product of factors summed over a
box of indices. Nodes are immutable, and equal when their keys are, whatever their bound indices are
called. Terms and factors keep the order they were written in, so nothing depends on the hash seed.
Build them with the functions of `normal`, which keep the normal form.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, Literal

from lagrange.errors import Place

Naming = Mapping["Index", str]
Comparison = Literal[">=", ">", "==", "!="]

_serials = itertools.count()
_MOST_ORDERINGS = 24
_NIL, _WHOLE = Fraction(0), Fraction(1)


class Node:
    """Every node knows its free indices, the symbols that it holds, and a canonical key."""

    free: frozenset[Index]
    names: frozenset[str]
    variables: frozenset[str]
    height: int
    """Sums nest this deeply inside; bound indices are named by it."""
    _closed_key: str | None = None
    _parts: Collection[Node] = ()
    _features: frozenset[object] | None = None

    @property
    def features(self) -> frozenset[object]:
        """The set holds the class of each bracket, group and call inside, each function, and PERSPECTIVE."""
        if self._features is None:
            self._features = _NOTHING.union(self._features_at_root(), *[part.features for part in self._parts])
        return self._features

    def _features_at_root(self) -> Iterable[object]:
        return ()

    @property
    def has_bracket(self) -> bool:
        return Bracket in self.features

    @property
    def has_perspective(self) -> bool:
        return PERSPECTIVE in self.features

    def calls(self, function: Function) -> bool:
        return function in self.features

    def _gather(self, parts: Collection[Node], bound: tuple[Index, ...] = ()) -> None:
        self._parts = parts
        if len(parts) == 1:
            (only,) = parts
            self.free, self.names, self.variables = only.free, only.names, only.variables
            self.height = only.height
        elif not parts:
            self.free = self.names = self.variables = _NOTHING
            self.height = 0
        else:
            self.free = _NOTHING.union(*[part.free for part in parts])
            self.names = _NOTHING.union(*[part.names for part in parts])
            self.variables = _NOTHING.union(*[part.variables for part in parts])
            self.height = max([part.height for part in parts])
        if bound:
            self.free = self.free.difference(bound)
            self.height += 1

    def key(self, naming: Naming | None = None) -> str:
        if naming and not self.free.isdisjoint(naming):
            return self._key(naming)
        if self._closed_key is None:
            self._closed_key = self._key({})
        return self._closed_key

    def _key(self, naming: Naming) -> str:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is type(self) and self.key() == other.key())

    def __hash__(self) -> int:
        return hash(self._closed_key or self.key())

    def __repr__(self) -> str:
        return self.key()


_NOTHING: frozenset[Any] = frozenset()
PERSPECTIVE = object()


class Index(Node):
    """An index is an integer in lo..hi. The ends hold no index: a range that depends on one is a box and a bracket.

    An index that the user wrote has a `letter`; one that matrix notation implies has none.
    """

    def __init__(self, lo: Expr, hi: Expr, letter: str = "") -> None:
        self.lo, self.hi, self.letter = lo, hi, letter
        self.serial = next(_serials)
        self.free = frozenset((self,))
        self.names = self.variables = _NOTHING
        self.height = 0

    def fresh(self) -> Index:
        return Index(self.lo, self.hi, self.letter)

    @cached_property
    def expr(self) -> Expr:
        return factor_expr(self)

    @cached_property
    def size(self) -> Expr:
        return self.hi - self.lo + 1

    @cached_property
    def range_key(self) -> str:
        return f"{self.lo.key()}..{self.hi.key()}"

    def _key(self, naming: Naming) -> str:
        return naming.get(self) or f"${self.letter}{self.serial}"

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return self.serial


@dataclass(frozen=True, eq=False)
class Symbol:
    """A symbol is a declared array, or a scalar if it has no axes. Bounds, guard and definition are over `axes`."""

    name: str
    kind: Literal["dim", "param", "var", "let", "literal", "convex", "concave", "norm", "cone"]
    axes: tuple[Index, ...] = ()
    guard: Expr | None = None
    """Entries exist only where this product of brackets holds, and the others are 0."""
    lower: Expr | None = None
    upper: Expr | None = None
    strict_lower: bool = False
    strict_upper: bool = False
    values: tuple[Fraction, ...] = ()
    """Entries come from this sorted set, if it is not empty; the bounds are then its ends."""
    integer: bool = False
    symmetric: bool = False
    """The array is symmetric in its last two axes; this is set wherever `definite` is."""
    definite: Literal["", "psd", "pd"] = ""
    definition: Expr | None = None
    """This is what a let stands for, a param's default, or the size of a fixed dim."""
    table: tuple[Any, ...] = ()
    """A literal has these entries, nested by rows: fractions, or a float infinity."""
    description: str = ""
    place: Place | None = field(default=None, repr=False)
    is_set: bool = False
    """This dim was declared as a set, so the data names its members."""
    within: tuple[Symbol, ...] = ()
    """This dim counts the members of a set of tuples, whose components lie in these dims. It may be 0."""
    component_of: tuple[str, int] | None = None
    """This param holds a component of each member: the set's name, and the component's place from 0."""
    label_of: tuple[str, str] | None = None
    """This scalar param is the position of a label: the dim's name, and the label."""

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"


class Ref(Node):
    """A reference is one entry of a symbol."""

    def __init__(self, symbol: Symbol, indices: tuple[Expr, ...]) -> None:
        self.symbol, self.indices = symbol, indices
        self._gather(indices)
        self.names |= {symbol.name}
        if symbol.kind == "var":
            self.variables |= {symbol.name}

    def _key(self, naming: Naming) -> str:
        if not self.indices:
            return self.symbol.name
        keys = [index.key(naming) for index in self.indices]
        if self.symbol.symmetric:
            keys[-2:] = sorted(keys[-2:])
        return f"{self.symbol.name}[{','.join(keys)}]"


class Bracket(Node):
    """An Iverson bracket is 1 where `expr relation 0` holds, and 0 elsewhere, whatever it multiplies."""

    def __init__(self, expr: Expr, relation: Comparison) -> None:
        self.expr, self.relation = expr, relation
        self._gather((expr,))

    def _features_at_root(self) -> Iterable[object]:
        return (Bracket,)

    def _key(self, naming: Naming) -> str:
        key = self.expr.key(naming)
        if self.relation in ("==", "!="):
            key = min(key, self.expr.negated.key(naming))
        return f"<{key}{self.relation}0>"


class Group(Node):
    """A group is a sum not multiplied out: a divisor, the base of a power, or a factor of a nonlinear product."""

    def __init__(self, expr: Expr) -> None:
        self.expr = expr
        self._gather((expr,))

    def _features_at_root(self) -> Iterable[object]:
        return (Group,)

    def _key(self, naming: Naming) -> str:
        return f"({self.expr.key(naming)})"


class Function:
    """The algebra knows only this much of an atom."""

    name: str

    def simplify(self, call: Apply) -> Expr | None:
        """Return an equal expression with the same domain, where there is a simpler one."""
        return None


class Apply(Node):
    """A call applies a function to arrays; each argument binds the axes that the function reduces.

    With a `scale` t it is the closed perspective t*f(u/t), t >= 0, of f in its unknown arguments.
    A function whose value is an array, such as `inv`, is read at `indices`.
    """

    def __init__(
        self,
        function: Function,
        args: tuple[Tensor, ...],
        scale: Expr | None = None,
        indices: tuple[Expr, ...] = (),
        symmetric: bool = False,
    ) -> None:
        self.function, self.args, self.scale = function, args, scale
        self.indices, self.symmetric = indices, symmetric
        self._gather([*args, *indices, *([scale] if scale is not None else [])])

    def _features_at_root(self) -> Iterable[object]:
        return (Apply, self.function) if self.scale is None else (Apply, self.function, PERSPECTIVE)

    def _key(self, naming: Naming) -> str:
        args = ",".join(arg.key(naming) for arg in self.args)
        scale = "" if self.scale is None else f"|{self.scale.key(naming)}"
        indices = [index.key(naming) for index in self.indices]
        return f"{self.function.name}({args}{scale}){','.join(sorted(indices) if self.symmetric else indices)}"


Factor = Index | Ref | Bracket | Group | Apply
Powers = tuple[tuple[Factor, int], ...]


class Term(Node):
    """A term is a product of integer powers of factors, summed over the `bound` indices."""

    def __init__(self, factors: Powers, bound: tuple[Index, ...] = ()) -> None:
        self.factors, self.bound = factors, bound
        self._gather([factor for factor, _ in factors], bound)

    def _product_key(self, naming: Naming) -> str:
        if len(self.factors) == 1 and self.factors[0][1] == 1:
            return self.factors[0][0].key(naming)
        keys = [f.key(naming) if power == 1 else f"{f.key(naming)}^{power}" for f, power in self.factors]
        return "*".join(sorted(keys))

    def _key(self, naming: Naming) -> str:
        if not self.bound:
            return self._product_key(naming)
        return min(self._key_in_order(order, naming) for order in self._orderings(naming))

    def _key_in_order(self, order: Iterable[Index], naming: Naming) -> str:
        placeholders = {index: f"#{self.height}.{k}" for k, index in enumerate(order)}
        box = ";".join(index.range_key for index in placeholders)
        return f"S{{{box}:{self._product_key({**naming, **placeholders})}}}"

    def _orderings(self, naming: Naming) -> Iterator[Iterable[Index]]:
        """Order the bound indices by the part they play; only those that play the same part are permuted."""
        if len(self.bound) == 1:
            yield self.bound
            return
        blurred = {**naming, **dict.fromkeys(self.bound, "?")}
        parts: dict[str, list[Index]] = {}
        for index in self.bound:
            parts.setdefault(index.range_key + self._product_key({**blurred, index: "!"}), []).append(index)
        alike = [parts[part] for part in sorted(parts)]
        if math.prod(math.factorial(len(group)) for group in alike) > _MOST_ORDERINGS:
            yield itertools.chain(*alike)
            return
        for choice in itertools.product(*map(itertools.permutations, alike)):
            yield itertools.chain(*choice)


class Expr(Node):
    """An expression is a sum of terms with nonzero rational coefficients. `*` multiplies out."""

    number: Fraction | None = None
    """This is the value, if the expression is a plain number."""
    known_least: Fraction | float | None = None
    """`ranges.least` keeps its answer here, as the ends of ranges are asked about again and again."""

    def __init__(self, terms: dict[Term, Fraction]) -> None:
        self.terms = terms
        self._gather(terms)
        if not terms:
            self.number = _NIL
        elif len(terms) == 1 and not self.names and not self.free:
            self.number = terms.get(UNIT)

    def _key(self, naming: Naming) -> str:
        if self.factor is not None:
            return self.factor.key(naming)
        keys = [
            term.key(naming) if weight == 1 and term is not UNIT else f"{weight} {term.key(naming)}".strip()
            for term, weight in self.terms.items()
        ]
        return "+".join(sorted(keys)) or "0"

    @property
    def constant(self) -> Fraction:
        return self.terms.get(UNIT, _NIL)

    @cached_property
    def factor(self) -> Factor | None:
        """Return the factor, if the expression is nothing more than one."""
        if len(self.terms) == 1:
            ((term, weight),) = self.terms.items()
            if weight == 1 and not term.bound and len(term.factors) == 1 and term.factors[0][1] == 1:
                return term.factors[0][0]
        return None

    @cached_property
    def negated(self) -> Expr:
        return Expr({term: -weight for term, weight in self.terms.items()})

    def parts(self) -> list[Expr]:
        """List each term with its coefficient, as an expression."""
        return [Expr({term: weight}) for term, weight in self.terms.items()]

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __neg__(self) -> Expr:
        return self.negated

    def __add__(self, other: Operand) -> Expr:
        return total((self, as_expr(other)))

    def __radd__(self, other: Operand) -> Expr:
        return total((as_expr(other), self))

    def __sub__(self, other: Operand) -> Expr:
        return total((self, -as_expr(other)))

    def __rsub__(self, other: Operand) -> Expr:
        return total((as_expr(other), -self))

    def __mul__(self, other: Operand) -> Expr:
        return normal.times(self, as_expr(other))

    def __rmul__(self, other: Operand) -> Expr:
        return normal.times(as_expr(other), self)

    def __truediv__(self, other: Operand) -> Expr:
        return normal.quotient(self, as_expr(other))

    def __rtruediv__(self, other: Operand) -> Expr:
        return normal.quotient(as_expr(other), self)

    def __pow__(self, exponent: int) -> Expr:
        return normal.integer_power(self, exponent)


Operand = Expr | Fraction | int


class Tensor(Node):
    """A tensor is an array, given by its entry and the indices that run over it. A vector is a column."""

    def __init__(self, expr: Expr, axes: tuple[Index, ...] = ()) -> None:
        self.expr, self.axes = expr, axes
        self._gather((expr,), axes)

    def _key(self, naming: Naming) -> str:
        if not self.axes:
            return self.expr.key(naming)
        placeholders = {index: f"#{self.height}.{k}" for k, index in enumerate(self.axes)}
        return f"T{{{';'.join(index.range_key for index in placeholders)}:{self.expr.key({**naming, **placeholders})}}}"

    def at(self, *indices: Index | Expr) -> Expr:
        """Return the entry at these indices, which must lie in range wherever the entry counts."""
        values = [index.expr if isinstance(index, Index) else index for index in indices]
        return normal.substitute(self.expr, dict(zip(self.axes, values, strict=True)))

    def fresh(self) -> Tensor:
        axes = tuple(axis.fresh() for axis in self.axes)
        return Tensor(self.at(*axes), axes)

    def with_entry(self, expr: Expr) -> Tensor:
        return Tensor(expr, self.axes)

    @property
    def transposed(self) -> Tensor:
        """Exchange the last two axes."""
        return Tensor(self.expr, (*self.axes[:-2], *self.axes[:-3:-1]))


UNIT = Term(())
ZERO = Expr({})
ONE = Expr({UNIT: Fraction(1)})


def as_expr(value: Operand) -> Expr:
    return value if isinstance(value, Expr) else _number_expr(value)


@lru_cache(maxsize=256)
def _number_expr(value: Fraction | int) -> Expr:
    return Expr({UNIT: Fraction(value)}) if value else ZERO


def factor_expr(factor: Factor, power: int = 1) -> Expr:
    """Return a factor as an expression, with no simplification."""
    return Expr({Term(((factor, power),)): _WHOLE})


def total(addends: Iterable[Expr]) -> Expr:
    addends = [addend for addend in addends if addend.terms]
    if len(addends) <= 1:
        return addends[0] if addends else ZERO
    terms: dict[Term, Fraction] = {}
    for addend in addends:
        for term, weight in addend.terms.items():
            known = terms.get(term)
            terms[term] = weight if known is None else known + weight
    return Expr({term: weight for term, weight in terms.items() if weight})


# The operators above need the normal form, which needs the classes above.
from lagrange.algebra import normal  # noqa: E402
