"""A small search for the cheapest form of a dual, over the rules that the greedy tidying leaves out.

It is steepest descent, with a look two moves ahead where no single move helps. A move is one rewrite, followed by the
greedy tidying. The search ends because the cost falls at every step, and is deterministic because its budget counts
symbols and not seconds.
"""

from __future__ import annotations

from collections.abc import Iterator

from lagrange.duality.cost import cost
from lagrange.duality.rules import SEARCH, simplify
from lagrange.duality.state import DualState

BUDGET = 12_000
"""The forms that one search tries hold this many symbols in all, which takes about half a second."""
LARGEST_SCAN = 100_000
"""At each unknown and each row a rule may read every term. A dual that needs more readings is left as it is."""


def cheapest(state: DualState) -> DualState:
    """Return the cheapest form that is found, which is `state` itself if there is none cheaper. It is not changed."""
    terms = len(state.objective.terms) + sum(len(row.expr.terms) for row in state.constraints)
    if (len(state.unknowns) + len(state.rows)) * terms > LARGEST_SCAN:
        return state
    search = _Search()
    while (better := search.improvement(state)) is not None:
        state = better
    return state


class _Search:
    def __init__(self) -> None:
        self.budget = BUDGET

    def improvement(self, state: DualState) -> DualState | None:
        neighbours = sorted(self._moves(state), key=cost)
        if not neighbours:
            return None
        current = cost(state)
        if cost(neighbours[0]) < current:
            return neighbours[0]
        further = (form for neighbour in neighbours for form in self._moves(neighbour))
        return next((form for form in further if cost(form) < current), None)

    def _moves(self, state: DualState) -> Iterator[DualState]:
        for step in SEARCH:
            for rule, rewrite in step.candidates(state):
                if self.budget <= 0:
                    return
                form = state.copy()
                rule.apply(rewrite, form)
                simplify(form)
                self.budget -= cost(form).symbols
                yield form
