"""What one solve of a sweep leaves for the next: the terms that it lowered, and the rows of its optimal vertex."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.algebra.nodes import Index, Symbol
from lagrange.algebra.problem import Problem
from lagrange.conic.builder import Block
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import Array, Positions
from lagrange.solve.conic.program import Mask, Program, Solution

_CLEARLY_POSITIVE = 1e-7
"""A slack or a multiplier under this share of its scale may be a rounded 0. HiGHS is asked for 1e-9."""


@dataclass(frozen=True)
class LoweredTerm:
    """This is what one term added to an affine array and to the cone program."""

    names: frozenset[str]
    entries: list[tuple[Positions, Positions, Array]]
    offset: Array
    blocks: list[Block]
    width: int
    """The program had this many columns afterwards."""


class TermCache:
    """The cache keeps a problem's lowered terms for as long as the data that they hold stays the same."""

    def __init__(self) -> None:
        self.terms: dict[Hashable, LoweredTerm] = {}
        self._problem: Problem | None = None
        self._values: dict[str, Any] = {}
        self._columns: Mapping[str, Positions] = {}
        self._spans: dict[str, tuple[Index, range]] = {}

    def drop_stale(self, problem: Problem, evaluator: Evaluator, columns: Mapping[str, Positions]) -> None:
        """Forget the terms that hold changed data, or all of them if a range or a variable's entries changed."""
        values = evaluator.values
        changed = {name for name in values if name not in self._values or not _equal(values[name], self._values[name])}
        self._values |= {name: _copied(values[name]) for name in changed}
        if (
            problem is self._problem
            and all(np.array_equal(columns[name], self._columns[name]) for name in columns)
            and all(evaluator.span(index) == span for index, span in self._spans.values())
        ):
            changed = _with_dependents(changed, problem.symbols)
            self.terms = {key: term for key, term in self.terms.items() if changed.isdisjoint(term.names)}
        else:
            self.terms, self._spans = {}, {}
        self._problem, self._columns = problem, columns

    def note_ranges(self, evaluator: Evaluator) -> None:
        """Record the ranges that were used, since a term's names leave out those in the ends of its ranges."""
        self._spans |= {index.range_key: (index, span) for index, span in evaluator.known_spans.items()}


@dataclass
class SideHistory:
    cache: TermCache = field(default_factory=TermCache)
    active_rows: Mask | None = None
    """These rows held as equations at the last optimum of a linear program, if that was unique."""
    cold_seconds: float = 0.0
    """The last solve from scratch took this long."""


@dataclass(frozen=True)
class History:
    primal: SideHistory = field(default_factory=SideHistory)
    dual: SideHistory = field(default_factory=SideHistory)


def unique_vertex(program: Program, solution: Solution) -> Mask | None:
    """Return the active rows of an optimal vertex that is degenerate on neither side, or else None.

    Its point and its multipliers are then unique, so they do not depend on where the simplex method started.
    """
    x, z = solution.x, solution.z
    if solution.status != "optimal" or x is None or z is None:
        return None
    active = program.rows_of("zero") | (z > _CLEARLY_POSITIVE * np.abs(z).max(initial=0))
    sizes = abs(program.A) @ np.full(x.size, np.abs(x).max(initial=0)) + np.abs(program.b)
    slack = program.A @ x + program.b > _CLEARLY_POSITIVE * sizes
    return active if np.count_nonzero(active) == x.size and (active != slack).all() else None


def _with_dependents(changed: set[str], symbols: tuple[Symbol, ...]) -> set[str]:
    """Add the symbols that are defined by changed ones. A definition holds only symbols that come before it."""
    changed = set(changed)
    for symbol in symbols:
        formulas = (symbol.definition, symbol.guard)
        if any(formula is not None and not changed.isdisjoint(formula.names) for formula in formulas):
            changed.add(symbol.name)
    return changed


def _copied(value: Any) -> Any:
    return value.copy() if sparse.issparse(value) else np.array(value)


def _equal(value: Any, other: Any) -> bool:
    if sparse.issparse(value) or sparse.issparse(other):
        alike = sparse.issparse(value) and sparse.issparse(other) and value.shape == other.shape
        return bool(alike and not (value != other).nnz)
    return bool(np.array_equal(value, other))
