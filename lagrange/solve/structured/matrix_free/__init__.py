"""The algorithms that need only products with the matrix."""

from __future__ import annotations

from lagrange.solve.structured.algorithm import Algorithm, is_separable
from lagrange.solve.structured.block_costs import GroupBall, GroupNorm
from lagrange.solve.structured.kronecker import Kronecker
from lagrange.solve.structured.matrix_free.augmented_lagrangian import (
    augmented_lagrangian_points,
    has_proximal_maps,
    may_beat_conic_solver,
)
from lagrange.solve.structured.matrix_free.marginals import MarginalDesign
from lagrange.solve.structured.matrix_free.simplex import Simplices
from lagrange.solve.structured.matrix_free.sinkhorn import is_scalable, is_transport, transport_points
from lagrange.solve.structured.matrix_free.smooth_side import newton_cg_points, smoothest_side
from lagrange.solve.structured.saddle import Blocks, SaddleProblem

_AUGMENTED = "augmented Lagrangian"


def _has_simplices(saddle: SaddleProblem) -> bool:
    """Return whether one side lies in a simplex for each slice of an array, and is not a transport plan."""
    for side in (saddle, saddle.swapped):
        simplices = Simplices.of(side)
        if simplices and simplices.marginal.kept_axes and not MarginalDesign.of(side.design):
            return True
    return False


def _is_one_norm(blocks: Blocks) -> bool:
    groups = [block.groups for _, block in blocks if isinstance(block, GroupBall | GroupNorm)]
    return [(group.count, group.order) for group in groups] == [(1, 2)]


def _suits_slices(saddle: SaddleProblem) -> bool:
    is_sliced = any(isinstance(block.matrix, Kronecker) for *_, block in saddle.design.blocks)
    return is_sliced and (not (saddle.x_cost.has_l1 or saddle.u_cost.has_l1) or _has_simplices(saddle))


def _has_only_a_matrix(saddle: SaddleProblem) -> bool:
    """The problem has a matrix between the two sides and no quadratic form."""
    return saddle.form is None and bool(saddle.design.blocks) and not saddle.nearly_dependent


def _has_smooth_side(saddle: SaddleProblem) -> bool:
    """The problem has a strictly convex cost on one side."""
    return smoothest_side(saddle) is not None


def _joins_entries(saddle: SaddleProblem) -> bool:
    """The problem has a softmax or a maximum of each slice of an array, or one Euclidean norm on each side."""
    return _has_simplices(saddle) or _is_one_norm(saddle.x_blocks) and _is_one_norm(saddle.u_blocks)


ALGORITHMS = (
    Algorithm(
        "Sinkhorn",
        transport_points,
        (is_separable, _has_only_a_matrix, is_transport, is_scalable),
        ("Newton-CG", _AUGMENTED),
        rank=-2,
    ),
    Algorithm(
        "Newton-CG",
        transport_points,
        (is_separable, _has_only_a_matrix, is_transport),
        ("Newton-CG", _AUGMENTED),
        rank=-2,
    ),
    # The other algorithms would write out a copy of the matrix for each slice, and keep a multiplier for each simplex.
    Algorithm(
        "Newton-CG",
        newton_cg_points,
        (is_separable, _has_only_a_matrix, _suits_slices, _has_smooth_side),
        ("Newton-CG",),
        rank=-2,
    ),
    Algorithm(
        _AUGMENTED,
        augmented_lagrangian_points,
        (_has_only_a_matrix, _joins_entries, has_proximal_maps, may_beat_conic_solver),
        (_AUGMENTED,),
        rank=-2,
    ),
    Algorithm("Newton-CG", newton_cg_points, (is_separable, _has_only_a_matrix, _has_smooth_side), rank=5),
    Algorithm(
        _AUGMENTED,
        augmented_lagrangian_points,
        (_has_only_a_matrix, has_proximal_maps, may_beat_conic_solver),
        rank=100,
    ),
)
