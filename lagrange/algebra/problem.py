"""An optimization problem in the index algebra."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Final, Literal

from lagrange.algebra.nodes import ONE, Expr, Function, Index, Symbol, Tensor
from lagrange.errors import Place

Cone = Literal["==", "<=", "<<", "in"]
Sense = Literal["minimize", "maximize"]
ABSTRACT_KINDS: Final = ("convex", "concave", "norm", "cone")
"""A symbol of these kinds is a function or a cone with no formula."""

NEGLIGIBLE_CONDITION = 1e-6
"""An output's condition fails below this share of the largest entry, or of 1: a solver's 0 can be that large."""


@dataclass(frozen=True)
class Constraint:
    """A constraint says `expr cone 0` at every point of the box `axes` where `guard` holds.

    The axes are those of the `for`, then those of the sides' shape; for `<<` the last two span the matrix.
    With `in`, minus `expr` lies in the cone `within`, over the last `rank` axes.
    The Lagrangian of a minimization gains multiplier * expr.
    """

    expr: Expr
    cone: Cone
    axes: tuple[Index, ...] = ()
    guard: Expr = ONE
    label: str = ""
    """A report uses this key: the label, `label.lo` or `label.hi` in a chain, or else the multiplier's name."""
    multiplier: Symbol | None = None
    """It has the same axes and guard, and is at least 0 for `<=`, psd for `<<`. Derived constraints have none."""
    named: bool = False
    """The user chose the multiplier's name."""
    sides: tuple[Expr, Expr] | None = None
    """The user wrote this left side and right side."""
    relation: str = ""
    """The user wrote this relation: `==`, `<=`, `>=`, `<<` or `>>`."""
    negated: bool = False
    """The user wrote `dual -y` after this equation, so `expr` is its right side minus its left."""
    place: Place | None = field(default=None, compare=False)
    origin: str = field(default="", compare=False)
    """A row of a dual comes from the primal variable of this name, if it comes from one."""
    text: str = field(default="", compare=False)
    """The user wrote this, and gave it no label."""
    within: Function | None = None
    rank: int = 0
    strict: bool = False
    """Only a theorem of the alternative takes a strict inequality."""
    gives_domain: bool = True
    """A sign that this row implies may serve as a domain, on which the model is convex."""

    def attributed_to(self, origin: str) -> Constraint:
        """Return the row with this origin, unless it already has one."""
        return replace(self, origin=origin) if origin and not self.origin else self

    @property
    def caption(self) -> str:
        """A reader knows the constraint by this: its label, or its text, in brackets if an index is to follow."""
        return f"({self.text})" if self.text and self.axes else self.text or self.label


@dataclass(frozen=True)
class Output:
    """An output is a formula to work out at the solution."""

    name: str
    value: Tensor
    conditions: tuple[Expr, ...] = ()
    """An entry is determined only where all of these, over the value's axes, are positive."""
    guard: Expr = ONE
    """Entries exist where this holds. The others are 0, whatever the conditions say."""
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True)
class IndexCheck:
    """Only the data can show that `value` lies in `axis`, over `loops` where `guard` holds."""

    value: Expr
    axis: Index
    loops: tuple[Index, ...]
    guard: Expr
    written: str
    """The user wrote the subscripted expression so."""
    place: Place | None = None
    members: Symbol | None = None
    """The subscript must name a member of this set. Then `value` is 1 where it does, and `axis` is 1..1."""
    keys: tuple[Expr, ...] = ()
    """These are the positions of that member's keys."""


@dataclass(frozen=True)
class Problem:
    symbols: tuple[Symbol, ...]
    """Dims, params, lets of data and variables stand in the order of their declaration."""
    sense: Sense
    objective: Expr
    constraints: tuple[Constraint, ...] = ()
    outputs: tuple[Output, ...] = ()
    checks: tuple[IndexCheck, ...] = ()
    reserved: frozenset[str] = frozenset()
    """The model's text uses these names, so a derived name must avoid them."""
    objective_place: Place | None = field(default=None, compare=False)

    @property
    def variables(self) -> tuple[Symbol, ...]:
        return tuple(symbol for symbol in self.symbols if symbol.kind == "var")

    @property
    def abstract(self) -> tuple[Symbol, ...]:
        return tuple(symbol for symbol in self.symbols if symbol.kind in ABSTRACT_KINDS)

    @property
    def sign(self) -> int:
        """The objective times this is to be minimized."""
        return 1 if self.sense == "minimize" else -1
