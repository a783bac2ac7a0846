"""What a tidying rule is, and the change that it proposes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from string import Template
from typing import Generic, TypeVar

from lagrange.algebra.nodes import Expr, Symbol, Tensor
from lagrange.algebra.problem import Constraint
from lagrange.duality.state import DualState, Subject


@dataclass(frozen=True)
class Site:
    """A rule is tried at an unknown, at a row, at both, or with neither on the whole dual."""

    unknown: Symbol | None = None
    row: Constraint | None = None


@dataclass(frozen=True)
class Rewrite:
    """A change to the dual that keeps its optimum."""

    replaced: tuple[tuple[Constraint, tuple[Constraint, ...]], ...] = ()
    """Each of these rows gives way to the rows that it is paired with, which may be none."""
    added: tuple[Constraint, ...] = ()
    objective: Expr | None = None
    narrowed: Symbol | None = None
    """An unknown gets this smaller domain."""
    introduced: tuple[tuple[Symbol, Tensor], ...] = ()
    """Each of these new unknowns, from `DualState.provisional`, stands for a formula in the unknowns before."""
    restatement: Callable[[Expr], Expr] | None = None
    """This writes any formula as an equal one that uses the new unknowns. It is applied before the eliminations."""
    eliminated: tuple[tuple[Symbol, Tensor], ...] = ()
    """Each of these unknowns in turn is replaced by its formula everywhere. The formula is the way back to it."""
    is_change_of_variable: bool = False
    """The unknowns that are introduced take over the role of the first that is eliminated."""
    is_reversible: bool = False
    """The signs of the unknowns that are introduced are a matter of taste."""
    subjects: tuple[Subject, ...] = ()
    """These fill each `{}` of the rule's sentence."""
    words: Mapping[str, str] = field(default_factory=dict)
    """These fill each `$name` of the rule's sentence."""

    def spares(self, names: Collection[str]) -> bool:
        return all(unknown.name not in names for unknown, _ in self.eliminated)


Change = TypeVar("Change", bound=Rewrite)


@dataclass(frozen=True)
class Rule(Generic[Change]):
    name: str
    sound_if: str
    way_back: str
    """This says how an optimal point of the rewritten dual gives one of the dual before."""
    rewrites: Callable[[DualState, Site], Iterable[Change]]
    """This yields the rewrites at a site for which `sound_if` is proven. It holds no matter of taste."""
    sentence: str = ""
    """The worked derivation says this; a rule with no sentence is too plain to mention."""
    is_promising: Callable[[DualState, Site], bool] = lambda state, site: True
    reads_better: Callable[[DualState, Change], bool] = lambda state, rewrite: True
    """Taste is judged twice: of the site, which saves work, and then of each rewrite. Neither bears on soundness."""

    def tasteful(self, state: DualState, site: Site) -> Iterator[Change]:
        if self.is_promising(state, site):
            allowed = (rewrite for rewrite in self.rewrites(state, site) if rewrite.spares(state.kept))
            yield from (rewrite for rewrite in allowed if self.reads_better(state, rewrite))

    def apply(self, rewrite: Change, state: DualState) -> None:
        _change_rows(rewrite, state)
        if rewrite.objective is not None:
            state.objective = rewrite.objective
        if rewrite.narrowed is not None:
            state.narrow(rewrite.narrowed)
        for symbol, definition in rewrite.introduced:
            state.introduce(symbol, definition)
            if rewrite.is_change_of_variable:
                state.inherit(symbol.name, rewrite.eliminated[0][0].name)
            if rewrite.is_reversible:
                state.reversible.add(symbol.name)
        if rewrite.restatement is not None:
            state.restate(rewrite.eliminated[0][0].name, rewrite.restatement)
        for unknown, formula in rewrite.eliminated:
            state.eliminate(unknown, formula)
        if self.sentence:
            state.note(Template(self.sentence).substitute(rewrite.words), *rewrite.subjects)


def _change_rows(rewrite: Rewrite, state: DualState) -> None:
    """A replaced row passes its origin on: to its successors, and to the rows that take up what it said."""
    origins = {row.origin for row, _ in rewrite.replaced if row.origin}
    origin = origins.pop() if len(origins) == 1 else ""
    for row, successors in rewrite.replaced:
        state.rows.replace(row, *(new.attributed_to(row.origin) for new in successors))
    # The blocks of a matrix inequality come from several variables, so no one of them is its origin.
    for unknown, _ in rewrite.eliminated:
        for row in state.rows_with(unknown.name):
            if row.cone != "<<":
                state.rows.replace(row, row.attributed_to(origin))
    for row in rewrite.added:
        state.rows.append(row if row.cone == "<<" else row.attributed_to(origin))
