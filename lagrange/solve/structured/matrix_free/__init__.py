"""The algorithms that need only products with the matrix."""

from __future__ import annotations

from lagrange.solve.structured.algorithm import SEPARABLE, Algorithm, Requirement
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


_MATRIX_ONLY = Requirement(
    "a matrix between the two sides and no quadratic form",
    lambda saddle: saddle.form is None and bool(saddle.design.blocks) and not saddle.nearly_dependent,
)
_TRANSPORT = Requirement("a strictly convex cost of an array, and terms in its marginals", is_transport)
_ENTROPY = Requirement("an entropy of one weight", is_scalable)
_SMOOTH_SIDE = Requirement("a strictly convex cost on one side", lambda saddle: smoothest_side(saddle) is not None)
_SLICES = Requirement("one matrix for each slice of an array, with a softmax or no l1 penalty", _suits_slices)
_JOINED_ENTRIES = Requirement(
    "a softmax or a maximum of each slice of an array, or one Euclidean norm on each side",
    lambda saddle: _has_simplices(saddle) or _is_one_norm(saddle.x_blocks) and _is_one_norm(saddle.u_blocks),
)
_PROXIMAL_MAPS = Requirement("costs with simple proximal maps", has_proximal_maps)
_COSTLY = Requirement("data that is costly for a conic solver to factor", may_beat_conic_solver)

ALGORITHMS = (
    Algorithm(
        "Sinkhorn",
        transport_points,
        (SEPARABLE, _MATRIX_ONLY, _TRANSPORT, _ENTROPY),
        ("Newton-CG", _AUGMENTED),
        rank=-2,
    ),
    Algorithm("Newton-CG", transport_points, (SEPARABLE, _MATRIX_ONLY, _TRANSPORT), ("Newton-CG", _AUGMENTED), rank=-2),
    # The other algorithms would write out a copy of the matrix for each slice, and keep a multiplier for each simplex.
    Algorithm("Newton-CG", newton_cg_points, (SEPARABLE, _MATRIX_ONLY, _SLICES, _SMOOTH_SIDE), ("Newton-CG",), rank=-2),
    Algorithm(
        _AUGMENTED,
        augmented_lagrangian_points,
        (_MATRIX_ONLY, _JOINED_ENTRIES, _PROXIMAL_MAPS, _COSTLY),
        (_AUGMENTED,),
        rank=-2,
    ),
    Algorithm("Newton-CG", newton_cg_points, (SEPARABLE, _MATRIX_ONLY, _SMOOTH_SIDE), rank=5),
    Algorithm(_AUGMENTED, augmented_lagrangian_points, (_MATRIX_ONLY, _PROXIMAL_MAPS, _COSTLY), rank=100),
)
