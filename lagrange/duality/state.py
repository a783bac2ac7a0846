"""The dual while it is being worked out: its unknowns, its objective, its conditions, and the steps so far."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from lagrange.algebra.nodes import ONE, ZERO, Apply, Expr, Index, Ref, Symbol, Tensor, factor_expr
from lagrange.algebra.normal import UndefinedValue, narrowed, substitute
from lagrange.algebra.problem import Cone, Constraint
from lagrange.algebra.rewrite import assume, brackets_of, replace, walk
from lagrange.algebra.terms import common_guard, is_affine, partition
from lagrange.analysis.collecting import collect
from lagrange.analysis.convexity import tidied
from lagrange.analysis.facts import Evidence, Facts
from lagrange.duality.incidence import IndexedList, IndexedSum

Role = Literal["multiplier", "bound", "auxiliary", "scale"]
"""An unknown is the multiplier of a constraint or of a declared bound; or an auxiliary, such as the argument of a
conjugate; or the conjugate variable of a perspective's scale."""
Stage = Literal["conjugate", "infimum", "function", "problem", "block", "exact", "bound"]
"""The engine writes atoms as suprema, minimizes over each variable, tidies the dual function, and tidies the dual.
For a nonconvex block of variables it gives a reason, and then the exact infimum or a bound on it."""

_PROVISIONAL = "~"


@dataclass(frozen=True)
class Equals:
    """The left side equals the right, or its supremum over `unknowns` under `conditions` if there are unknowns."""

    left: Tensor
    right: Tensor
    unknowns: tuple[str, ...] = ()
    conditions: tuple[Constraint, ...] = ()


Subject = Tensor | Constraint | Equals | Symbol


@dataclass(frozen=True)
class Step:
    """One thing that the engine did; `sentence` holds a `{}` for each subject."""

    stage: Stage
    sentence: str
    subjects: tuple[Subject, ...]


@dataclass(frozen=True)
class SaddleEquation:
    """An equation between the primal variables and the unknowns that holds at a saddle point."""

    equation: Constraint
    weight: Expr = ONE
    """The equation holds only where this, over its axes, is positive, as a term of weight 0 fixes no variable."""


def as_array(symbol: Symbol) -> Tensor:
    """Write a symbol as an array on the axes of its declaration, without its filter."""
    return Tensor(factor_expr(Ref(symbol, tuple(axis.expr for axis in symbol.axes))), symbol.axes)


def condition(expr: Expr, cone: Cone, axes: Iterable[Index] = (), guard: Expr = ONE) -> Constraint | None:
    """Build a constraint on the narrowest box that its guard allows; None if it has no rows."""
    axes = list(axes)
    if cone != "<<" and expr.has_bracket:
        shared, inside = common_guard(assume(expr, guard))
        if shared.free:
            expr, guard = inside, guard * shared
    while guard:
        tighter = [(k, new) for test in brackets_of(guard) for k, a in enumerate(axes) if (new := narrowed(a, test))]
        if not tighter:
            break
        position, narrow = tighter[0]
        values = {axes[position]: narrow.expr}
        expr, guard, axes[position] = substitute(expr, values), substitute(guard, values), narrow
    if not guard or any(axis.size.number is not None and axis.size.number <= 0 for axis in axes):
        return None
    for axis in axes[: -2 if cone == "<<" else None]:
        if axis.size == ONE and axis.letter:
            rest = [other for other in axes if other is not axis]
            return condition(substitute(expr, {axis: axis.lo}), cone, rest, substitute(guard, {axis: axis.lo}))
    return Constraint(assume(expr, guard), cone, tuple(axes), guard)


def domain_conditions(symbol: Symbol, value: Expr) -> list[Constraint]:
    """Write the domain of a symbol as constraints on an expression over its axes."""
    guard = symbol.guard or ONE
    rows: list[tuple[Expr, Cone]] = []
    if symbol.lower is not None:
        rows.append((symbol.lower - value, "<="))
    if symbol.upper is not None:
        rows.append((value - symbol.upper, "<="))
    if symbol.definite:
        rows.append((-value, "<<"))
    return [made for expr, cone in rows if (made := condition(expr, cone, symbol.axes, guard))]


def _names_in_row(row: Constraint) -> frozenset[str]:
    return row.expr.names


def _names_in_saddle(saddle: SaddleEquation) -> frozenset[str]:
    return saddle.equation.expr.names | saddle.weight.names


class DualState:
    """The dual maximizes `objective` over `unknowns`, within their domains, subject to `constraints`."""

    def __init__(self, evidence: Evidence | None) -> None:
        self.unknowns: dict[str, Symbol] = {}
        self.terms = IndexedSum(ZERO)
        self.rows = IndexedList(_names_in_row)
        self.roles: dict[str, Role] = {}
        """Every unknown has a role, even after it is eliminated."""
        self.named: frozenset[str] = frozenset()
        """The user chose the names of these multipliers."""
        self.preferred_names: dict[str, str] = {}
        """Each unknown that the engine introduced has a provisional name, and would be called this."""
        self.bound_multipliers: dict[str, tuple[str, int]] = {}
        """Each multiplier of a declared bound maps to its variable, and to 1 for a lower bound or -1 for an upper."""
        self.conjugate_domains: list[Constraint] = []
        """The conjugates are finite under these conditions, which are kept as they were before tidying."""
        self.formulas: dict[str, Tensor] = {}
        """Each eliminated unknown has a formula in those that are left."""
        self.definitions: dict[str, Tensor] = {}
        """Each unknown that a rule introduced has a formula in those that there were before."""
        self.recovery = IndexedList(_names_in_saddle)
        self.reversible: set[str] = set()
        """The sign of these unknowns is a matter of taste."""
        self.kept: frozenset[str] = frozenset()
        """The user asked to keep these unknowns, so no rule may eliminate them."""
        self.checked_rows: dict[int, Constraint] = {}
        """These rows, by identity, have been tested for being redundant or a mere bound."""
        self._affine_rows: dict[int, tuple[Constraint, bool]] = {}
        self.steps: list[Step] = []
        self.stage: Stage = "conjugate"
        self.facts = Facts(evidence, self.unknowns)

    @property
    def objective(self) -> Expr:
        return self.terms.expr

    @objective.setter
    def objective(self, expr: Expr) -> None:
        self.terms = IndexedSum(expr)

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        return self.rows.items

    @constraints.setter
    def constraints(self, rows: Iterable[Constraint]) -> None:
        self.rows = IndexedList(_names_in_row, rows)

    def copy(self) -> DualState:
        """Return a state that can be changed apart from this one."""
        twin = DualState(self.facts.evidence)
        vars(twin).update({name: copy.copy(value) for name, value in vars(self).items() if name != "facts"})
        twin.facts = Facts(self.facts.evidence, twin.unknowns)
        twin.facts.taken.update(self.facts.taken)
        return twin

    def declare(self, symbol: Symbol, role: Role) -> None:
        self.unknowns[symbol.name], self.roles[symbol.name] = symbol, role

    def provisional(self, like: Symbol, offset: int = 0) -> Symbol:
        """Give a symbol a name that no user can write; `offset` tells apart those that are made for one rewrite."""
        return dataclasses.replace(like, name=f"{like.name}{_PROVISIONAL}{len(self.roles) + offset}")

    def auxiliary(self, role: Role, like: Symbol) -> Symbol:
        """Declare a new unknown under a provisional name; `like.name` is the name it would prefer."""
        symbol = self.provisional(like)
        self.declare(symbol, role)
        self.preferred_names[symbol.name] = like.name
        return symbol

    def introduce(self, symbol: Symbol, definition: Tensor) -> None:
        """Declare a provisional symbol as an auxiliary unknown that stands for a formula in the others."""
        self.declare(symbol, "auxiliary")
        self.preferred_names[symbol.name] = symbol.name.rpartition(_PROVISIONAL)[0]
        self.definitions[symbol.name] = definition

    def inherit(self, successor: str, name: str) -> None:
        """Give an unknown the role of the one that it takes over from."""
        self.roles[successor] = self.roles[name]
        if name in self.reversible:
            self.reversible.add(successor)

    def require(self, constraint: Constraint | None) -> None:
        if constraint is not None:
            self.rows.append(constraint)

    def attribute_rows(self, since: int, variable: str) -> None:
        """Name a variable as the origin of the rows that were required after `rows.end` had this value."""
        for row in self.rows.since(since):
            self.rows.replace(row, row.attributed_to(variable))

    def note(self, sentence: str, *subjects: Subject | Expr) -> None:
        self.steps.append(Step(self.stage, sentence, tuple(Tensor(s) if isinstance(s, Expr) else s for s in subjects)))

    def is_multiplier(self, name: str) -> bool:
        """Say whether the unknown is the multiplier of a constraint or of a declared bound."""
        return self.roles[name] in ("multiplier", "bound")

    def is_given(self, name: str) -> bool:
        """Say whether the unknown is an argument of the dual function that is being tidied, and so must stay."""
        return self.roles[name] == "multiplier" and self.stage != "problem"

    @property
    def declared_facts(self) -> Facts:
        """These proofs leave the data out, so that what they allow holds for all data."""
        return self.facts if self.facts.evidence is None else Facts(None, self.unknowns)

    @property
    def is_linear(self) -> bool:
        return is_affine(self.objective) and all(map(self.is_affine, self.constraints))

    def is_affine(self, row: Constraint) -> bool:
        """The answer is kept, since each unknown in a long row asks for it."""
        if id(row) not in self._affine_rows:
            self._affine_rows[id(row)] = row, is_affine(row.expr)
        return self._affine_rows[id(row)][1]

    def has_row(self, row: Constraint) -> bool:
        return row in self.rows

    def rows_with(self, name: str) -> list[Constraint]:
        return self.rows.holding(name)

    def loss(self, name: str) -> Expr:
        """Return minus the terms of the objective that hold an unknown."""
        return -self.terms.holding(name)

    def scales(self) -> set[str]:
        """Name the unknowns that scale a perspective."""
        exprs = [self.objective, *(row.expr for row in self.constraints)]
        calls = [f for expr in exprs if expr.has_perspective for f in walk(expr) if isinstance(f, Apply)]
        return {name for call in calls if call.scale is not None for name in call.scale.variables}

    def collect(self) -> None:
        """Add up the weights of the atoms that substitutions have made equal."""
        self.objective = collect(self.objective)
        rows = ((row, collect(row.expr)) for row in self.constraints)
        self.constraints = [row if expr is row.expr else dataclasses.replace(row, expr=expr) for row, expr in rows]

    def eliminate(self, unknown: Symbol, value: Tensor) -> None:
        """Put `value`, over the unknown's axes, for it everywhere. The caller must keep its domain as rows."""
        del self.unknowns[unknown.name]
        self._substitute(unknown.name, value)
        self.formulas[unknown.name] = value.with_entry(value.expr * (unknown.guard or ONE))

    def narrow(self, unknown: Symbol) -> None:
        """Give an unknown a smaller domain."""
        before, self.unknowns[unknown.name] = self.unknowns[unknown.name], unknown
        if unknown.symmetric and not before.symmetric:
            self._substitute(unknown.name, as_array(unknown))

    def _substitute(self, name: str, value: Tensor) -> None:
        def in_expr(expr: Expr) -> Expr:
            with_unknown, rest = partition(expr, [name])
            return rest + tidied(replace(with_unknown, {name: value}), self.facts) if with_unknown else expr

        if before := self.terms.holding(name):
            self.terms.add(-before)
            self.terms.add(in_expr(before))
        self._restate_conditions(name, in_expr)

    def restate(self, name: str, in_expr: Callable[[Expr], Expr]) -> None:
        """Change every formula that holds an unknown."""
        self.objective = in_expr(self.objective)
        self._restate_conditions(name, in_expr)

    def _restate_conditions(self, name: str, in_expr: Callable[[Expr], Expr]) -> None:
        def in_row(row: Constraint) -> Constraint:
            return (
                dataclasses.replace(row, expr=assume(in_expr(row.expr), row.guard)) if name in row.expr.names else row
            )

        for row in self.rows.holding(name):
            self.rows.replace(row, in_row(row))
        for saddle in self.recovery.holding(name):
            try:
                self.recovery.replace(saddle, SaddleEquation(in_row(saddle.equation), in_expr(saddle.weight)))
            except UndefinedValue:
                # A formula that now divides by zero says that the optimum is not reached.
                self.recovery.replace(saddle)
        for other, formula in self.formulas.items():
            if name in formula.names:
                self.formulas[other] = formula.with_entry(in_expr(formula.expr))
