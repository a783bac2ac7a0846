"""The algorithms for programs with far more columns than rows."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.algorithm import Algorithm, NoSaddlePoint, is_separable
from lagrange.solve.structured.linear.interior_point import InteriorMaster
from lagrange.solve.structured.linear.network import NetworkMaster, NotANetwork
from lagrange.solve.structured.linear.pricing import first_columns, priced_points
from lagrange.solve.structured.linear.program import LinearProgram, is_linear
from lagrange.solve.structured.linear.simplex import SimplexMaster
from lagrange.solve.structured.matrix_free.marginals import MarginalDesign
from lagrange.solve.structured.operators import MOST_UNKNOWNS
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.warm_start import WarmStarts

_WIDE = 20
"""A program with fewer columns than this for each row is left to a general solver, which has a presolve."""
_MOST_DENSE_ROWS = 8
"""A program with more dense rows suits the interior-point method."""
_MOST_MARGINALS, _MOST_FILL = 3, 50
"""With curved rows, each column may have this many coefficients, and a dense normal matrix this many entries."""
FEWEST_NODES = 600
"""HiGHS solves a smaller network in a fraction of the time that POT takes to import."""

_Points = Callable[[LinearProgram, SolveOptions], Iterator[Iterate]]


def _wide(saddle: SaddleProblem) -> SaddleProblem:
    """Return the problem with its longer side as u."""
    return saddle if saddle.u_cost.size >= saddle.x_cost.size else saddle.swapped


def _on_wide_side(points: _Points) -> Callable[[SaddleProblem, SolveOptions, WarmStarts | None], Iterator[Iterate]]:
    def oriented(saddle: SaddleProblem, options: SolveOptions, _: WarmStarts | None) -> Iterator[Iterate]:
        wide = _wide(saddle)
        is_swapped = wide is not saddle
        if design := MarginalDesign.of(wide.design):
            wide = replace(wide, x_cost=design.balanced(wide.x_cost, options.tol))
        try:
            for x, u in points(LinearProgram(wide), options):
                yield (u, x) if is_swapped else (x, u)
        except NoSaddlePoint as found:
            raise NoSaddlePoint(found.ray[::-1] if is_swapped else found.ray) from None

    return oriented


def _simplex_points(program: LinearProgram, options: SolveOptions) -> Iterator[Iterate]:
    return priced_points(program, SimplexMaster, options)


def _network_points(program: LinearProgram, options: SolveOptions) -> Iterator[Iterate]:
    with contextlib.suppress(NotANetwork):
        yield from priced_points(program, NetworkMaster, options)


def _interior_points(program: LinearProgram, options: SolveOptions) -> Iterator[Iterate]:
    return priced_points(program, InteriorMaster, options)


def _has_curved_rows(saddle: SaddleProblem) -> bool:
    """Return whether the many columns are linear and bounded below, with few entries each, and the rows are curved."""
    if saddle.form is not None:
        return False
    wide = _wide(saddle)
    cost, entries = wide.u_cost.compacted, sum(scaled.stored_entries for *_, scaled in wide.design.blocks)
    is_plan = cost.is_box_quadratic and not cost.quadratic.any() and (cost.lower > -np.inf).all()
    is_complete = wide.x_cost.size <= min(MOST_UNKNOWNS, (_MOST_FILL * cost.size) ** 0.5)
    return bool(is_plan) and is_complete and 0 < entries <= _MOST_MARGINALS * cost.size and not is_linear(saddle)


def _is_sparse(saddle: SaddleProblem) -> bool:
    design = _wide(saddle).design
    dense_rows = sum(scaled.shape[1] for *_, scaled in design.blocks if isinstance(scaled.matrix, np.ndarray))
    return dense_rows <= _MOST_DENSE_ROWS and dense_rows < design.shape[1]


def _is_large_network(saddle: SaddleProblem) -> bool:
    program = LinearProgram(_wide(saddle))
    return program.rows >= FEWEST_NODES and NetworkMaster(program, program.columns(first_columns(program))).is_suitable


def _has_many_columns(saddle: SaddleProblem) -> bool:
    return max(saddle.design.shape) >= _WIDE * min(saddle.design.shape)


ALGORITHMS = (
    Algorithm("network simplex", _on_wide_side(_network_points), (is_linear, _is_sparse, _is_large_network), rank=-20),
    Algorithm(
        "column generation", _on_wide_side(_simplex_points), (is_linear, _is_sparse, _has_many_columns), rank=-20
    ),
    Algorithm(
        "column generation",
        _on_wide_side(_interior_points),
        (is_separable, _has_curved_rows, _is_sparse, _has_many_columns),
        rank=-17,
    ),
)
