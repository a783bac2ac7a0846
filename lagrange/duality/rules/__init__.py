"""The table of rules that tidy a dual, and the loop that applies them.

The loop ends because every rewrite of `SIMPLIFY` lowers, in lexicographic order, the number of unknowns, of equations,
and of perspectives whose scale holds an unknown. `PREPARE` runs once, and `CLEAN_UP` only removes rows.
The rules of `SEARCH` need no such argument: `duality.search` keeps a rewrite only if it lowers the cost.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from lagrange.duality.rules.blocks import BLOCK_NAMING
from lagrange.duality.rules.bounds import DUPLICATE_ROWS, REDUNDANT_ROW, SINGLETON_ROW, unchecked_rows
from lagrange.duality.rules.concatenation import CONCATENATION, multipliers_with_brackets
from lagrange.duality.rules.conjugate_forms import BOUNDARY_OF_A_BALL, COMMON_MATRIX, auxiliaries_in_one_row
from lagrange.duality.rules.constants import COMMON_FACTOR, LOGARITHMS
from lagrange.duality.rules.dominated import DOMINATED_COLUMN, signed_multipliers
from lagrange.duality.rules.epigraph import EPIGRAPH
from lagrange.duality.rules.equations import (
    DEFINED_MULTIPLIER,
    FIXED_SCALE,
    SUBSTITUTION,
    defining_equations,
    free_multipliers_in_equations,
)
from lagrange.duality.rules.homogeneity import HOMOGENEITY, scalars_beside_logarithms
from lagrange.duality.rules.implied import (
    IMPLIED_BOUND,
    IMPLIED_ROW,
    KNOWN_SIGN,
    KNOWN_SUM,
    SETTLED_FILTER,
    TIGHTER_BOUND,
    UNUSED_INDEX,
)
from lagrange.duality.rules.log_sum_exp import LOG_SUM_EXP_NORMALIZATION, scalars_in_sums
from lagrange.duality.rules.monotone import (
    DUAL_FIXING,
    EQUALITY_RELAXATION,
    POSITIVE_PART,
    RELAXATION_FOR_A_MULTIPLIER,
    unknowns_by_rank,
)
from lagrange.duality.rules.projection import BALL_PROJECTION, INTERVAL_PROJECTION
from lagrange.duality.rules.rescaling import RESCALING, SHIFT
from lagrange.duality.rules.rule import Rewrite, Rule, Site
from lagrange.duality.rules.scale import BEST_SCALE, SHEAR
from lagrange.duality.rules.semidefinite import (
    IMPLIED_DOMAIN,
    LOEWNER_FIXING,
    SCHUR_COMPLEMENT,
    SYMMETRIZATION,
    matrix_unknowns,
)
from lagrange.duality.rules.separable import unknowns_in_atoms
from lagrange.duality.rules.shortening import objective_and_rows
from lagrange.duality.rules.unroll import UNROLLING
from lagrange.duality.state import DualState

_FEW_UNKNOWNS = 50
"""With more unknowns, starting over after each rewrite would make the work grow as their square."""


@dataclass(frozen=True)
class Pass:
    """A pass visits its sites in order, and at each applies the first of its rules that has a rewrite to its taste."""

    sites: Callable[[DualState], Iterable[Site]]
    rules: tuple[Rule[Any], ...]
    once: bool = False
    """Among few unknowns the pass stops at its first rewrite, so that earlier passes can take up what that opens."""

    def run(self, state: DualState) -> bool:
        """Apply the rules, and say whether anything changed."""
        changed = False
        for site in self.sites(state):
            for rule in self.rules:
                if (rewrite := next(rule.tasteful(state, site), None)) is not None:
                    rule.apply(rewrite, state)
                    changed = True
                    break
            if changed and self.once and len(state.unknowns) <= _FEW_UNKNOWNS:
                break
        return changed

    def candidates(self, state: DualState) -> Iterator[tuple[Rule[Any], Rewrite]]:
        """Yield every rewrite that is to its rule's taste, and change nothing."""
        for site in self.sites(state):
            for rule in self.rules:
                yield from ((rule, rewrite) for rewrite in rule.tasteful(state, site))


def _rows(state: DualState) -> Iterator[Site]:
    return (Site(row=row) for row in state.constraints)


def _whole_dual(state: DualState) -> list[Site]:
    return [Site()]


PREPARE = (Pass(_rows, (UNROLLING,)),)
CLEAN_UP = (
    Pass(unchecked_rows, (REDUNDANT_ROW, SINGLETON_ROW)),
    Pass(_whole_dual, (DUPLICATE_ROWS,)),
)
SIMPLIFY = (
    Pass(defining_equations, (SUBSTITUTION,)),
    Pass(unknowns_by_rank, (EQUALITY_RELAXATION, POSITIVE_PART, DUAL_FIXING), once=True),
    Pass(_whole_dual, (FIXED_SCALE,)),
    Pass(scalars_in_sums, (LOG_SUM_EXP_NORMALIZATION,), once=True),
)
SEARCH = (
    Pass(multipliers_with_brackets, (CONCATENATION,)),
    Pass(free_multipliers_in_equations, (DEFINED_MULTIPLIER,)),
    Pass(unknowns_in_atoms, (INTERVAL_PROJECTION, BALL_PROJECTION, BEST_SCALE, SHEAR, LOG_SUM_EXP_NORMALIZATION)),
    Pass(scalars_beside_logarithms, (HOMOGENEITY,)),
    Pass(_rows, (EPIGRAPH,)),
    Pass(matrix_unknowns, (BLOCK_NAMING, LOEWNER_FIXING, SCHUR_COMPLEMENT, SYMMETRIZATION)),
    Pass(_rows, (IMPLIED_DOMAIN,)),
    Pass(signed_multipliers, (DOMINATED_COLUMN,)),
    Pass(auxiliaries_in_one_row, (BOUNDARY_OF_A_BALL, COMMON_MATRIX)),
    Pass(unknowns_by_rank, (RESCALING, SHIFT, IMPLIED_BOUND, RELAXATION_FOR_A_MULTIPLIER)),
    Pass(objective_and_rows, (KNOWN_SUM, KNOWN_SIGN, LOGARITHMS, COMMON_FACTOR, SETTLED_FILTER)),
    Pass(_rows, (UNUSED_INDEX, IMPLIED_ROW, TIGHTER_BOUND)),
)
"""These rules shape only the dual that is printed. Solvers do as well or better without them."""
RULES = tuple(dict.fromkeys(rule for step in (*PREPARE, *CLEAN_UP, *SIMPLIFY, *SEARCH) for rule in step.rules))


def tidy(state: DualState, stage: Literal["function", "problem"]) -> None:
    """Simplify the dual function, whose multipliers are given, or the dual problem, whose multipliers may go too."""
    state.stage = stage
    for step in PREPARE:
        step.run(state)
    simplify(state)


def simplify(state: DualState) -> None:
    """Apply the greedy rules until none has a rewrite."""
    for step in CLEAN_UP:
        step.run(state)
    while any(step.run(state) for step in SIMPLIFY):
        for step in CLEAN_UP:
            step.run(state)
    state.collect()
