"""The absolute value and the positive part."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lagrange.algebra.nodes import ZERO, Apply, Expr, Tensor, as_expr
from lagrange.atoms.arguments import entrywise
from lagrange.atoms.base import (
    CONVEX,
    INCREASING,
    Atom,
    Conjugate,
    Known,
    Magnitude,
    Workspace,
    function,
)

if TYPE_CHECKING:
    from lagrange.atoms.base import Array
    from lagrange.conic.affine import Affine
    from lagrange.conic.builder import Builder


def _never_negative(expr: Expr) -> bool:
    call = expr.factor
    return isinstance(call, Apply) and isinstance(call.function, Atom) and call.function.nonneg


class Abs(Magnitude):
    name = "abs"
    homogeneous = True

    def simplify(self, call: Apply) -> Expr | None:
        u = call.args[0].expr
        if u.number is not None:
            return as_expr(abs(u.number))
        return u if _never_negative(u) else super().simplify(call)

    def positive(self, call: Apply, known: Known) -> bool:
        return known.positive(call.args[0].expr) or known.positive(-call.args[0].expr)

    def value(self, *args: Array) -> Array:
        return np.abs(args[0])

    def conjugate(self, call: Apply, weight: Expr, space: Workspace) -> Conjugate:
        z = space.unknown()
        space.require(self(z) - weight, "<=")
        return Conjugate((z,), ZERO)

    def lower(self, cones: Builder, scale: Affine, *args: Any) -> Affine:
        bound = cones.unknown(args[0].shape)
        cones.nonneg(bound - args[0])
        cones.nonneg(bound + args[0])
        return bound


class Pos(Atom):
    name = "pos"
    shape, direction = CONVEX, INCREASING
    homogeneous = nonneg = True

    def simplify(self, call: Apply) -> Expr | None:
        u = call.args[0].expr
        if u.number is not None:
            return u if u.number > 0 else ZERO
        return u if _never_negative(u) else super().simplify(call)

    def positive(self, call: Apply, known: Known) -> bool:
        return known.positive(call.args[0].expr)

    def value(self, *args: Array) -> Array:
        return np.maximum(args[0], 0)

    def conjugate(self, call: Apply, weight: Expr, space: Workspace) -> Conjugate:
        z = space.unknown()
        space.require(-z.expr, "<=")
        space.require(z.expr - weight, "<=")
        return Conjugate((z,), ZERO)

    def lower(self, cones: Builder, scale: Affine, *args: Any) -> Affine:
        bound = cones.unknown(args[0].shape)
        cones.nonneg(bound)
        cones.nonneg(bound - args[0])
        return bound


ABS, POS = Abs(), Pos()


@function("abs")
def abs_(x: Tensor) -> Tensor:
    """|x|"""
    return entrywise(ABS, x)


@function("pos")
def pos(x: Tensor) -> Tensor:
    """max(x, 0)"""
    return entrywise(POS, x)


@function("neg")
def neg(x: Tensor) -> Tensor:
    """max(-x, 0)"""
    return entrywise(lambda u: POS(-u), x)


@function("scalene")
def scalene(x: Tensor, alpha: Tensor, beta: Tensor) -> Tensor:
    """alpha*pos(x) + beta*neg(x)"""
    return entrywise(lambda u, above, below: above * POS(u) + below * POS(-u), x, alpha, beta)
