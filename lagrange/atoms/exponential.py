"""The exponential, the logarithm and entropy, which are conjugate to one another."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lagrange.algebra.nodes import ONE, ZERO, Apply, Expr, Tensor
from lagrange.atoms.arguments import entrywise
from lagrange.atoms.base import (
    CONCAVE,
    CONVEX,
    INCREASING,
    Atom,
    Conjugate,
    Known,
    Workspace,
    function,
    sign_of,
)

if TYPE_CHECKING:
    from lagrange.atoms.base import Array
    from lagrange.conic.affine import Affine
    from lagrange.conic.builder import Builder


class Exp(Atom):
    name = "exp"
    shape, direction = CONVEX, INCREASING
    nonneg = True

    def simplify(self, call: Apply) -> Expr | None:
        return ONE if call.scale is None and not call.args[0].expr else None

    def positive(self, call: Apply, known: Known) -> bool:
        return call.scale is None or known.positive(call.scale)

    def value(self, *args: Array) -> Array:
        return np.exp(args[0])

    def recession(self, *args: Array) -> tuple[Array, Array]:
        return np.zeros(len(args[0])), np.maximum(args[0], 0)

    def gradient(self, call: Apply) -> tuple[Tensor, ...]:
        return (Tensor(self(call.args[0])),)

    def conjugate(self, call: Apply, weight: Expr, space: Workspace) -> Conjugate:
        z = space.unknown()
        return Conjugate((z,), -ENTR(z, scale=weight) - z.expr, (Tensor(LOG(z.expr / weight)),))

    def lower(self, cones: Builder, scale: Affine, *args: Any) -> Affine:
        bound = cones.unknown(scale.shape)
        cones.exp(args[0], scale, bound)
        return bound


class Log(Atom):
    name = "log"
    shape, direction = CONCAVE, INCREASING
    restricted = True

    def simplify(self, call: Apply) -> Expr | None:
        u = call.args[0].expr
        if call.scale is not None or u.variables:
            return None
        if isinstance(u.factor, Apply) and u.factor.function is EXP and u.factor.scale is None:
            return u.factor.args[0].expr
        if u.number is not None and u.number.numerator == 1:
            return ZERO if u == ONE else -self(1 / u)
        return None

    def sign(self, call: Apply, known: Known) -> int:
        return sign_of(call.args[0].expr - (ONE if call.scale is None else call.scale), known)

    def positive(self, call: Apply, known: Known) -> bool:
        return call.scale is None and known.positive(call.args[0].expr - 1)

    def value(self, *args: Array) -> Array:
        return np.log(args[0])

    def recession(self, *args: Array) -> tuple[Array, Array]:
        return np.zeros(len(args[0])), np.maximum(-args[0], 0)

    def gradient(self, call: Apply) -> tuple[Tensor, ...]:
        return (Tensor(1 / call.args[0].expr),)

    def conjugate(self, call: Apply, weight: Expr, space: Workspace) -> Conjugate:
        z = space.unknown().expr
        return Conjugate((Tensor(-z),), -self(z, scale=weight) - weight, (Tensor(weight / z),))

    def unscaled(self, call: Apply, scale: Expr) -> Expr:
        return scale * (self(call.args[0]) - self(scale))

    def lower(self, cones: Builder, scale: Affine, *args: Any) -> Affine:
        bound = cones.unknown(scale.shape)
        cones.exp(bound, scale, args[0])
        return bound


class Entr(Atom):
    name = "entr"
    shape = CONCAVE
    restricted = True
    scale_monotonicity = INCREASING

    def simplify(self, call: Apply) -> Expr | None:
        return ZERO if call.scale is None and call.args[0].expr.number in (0, 1) else None

    def value(self, *args: Array) -> Array:
        from scipy.special import entr

        return np.asarray(entr(args[0]))

    def gradient(self, call: Apply) -> tuple[Tensor, ...]:
        return (Tensor(-LOG(call.args[0]) - 1),)

    def conjugate(self, call: Apply, weight: Expr, space: Workspace) -> Conjugate:
        z = space.unknown()
        return Conjugate((z,), EXP(z.expr - weight, scale=weight), (Tensor(EXP(z.expr / weight - 1)),))

    def unscaled(self, call: Apply, scale: Expr) -> Expr:
        u = call.args[0].expr
        return self(u) + u * LOG(scale)

    def lower(self, cones: Builder, scale: Affine, *args: Any) -> Affine:
        bound = cones.unknown(scale.shape)
        cones.exp(bound, args[0], scale)
        return bound


EXP, LOG, ENTR = Exp(), Log(), Entr()


@function("exp")
def exp(x: Tensor) -> Tensor:
    """e^x"""
    return entrywise(EXP, x)


@function("log")
def log(x: Tensor) -> Tensor:
    """The natural logarithm."""
    return entrywise(LOG, x)


@function("log1p")
def log1p(x: Tensor) -> Tensor:
    """log(1 + x)"""
    return entrywise(lambda u: LOG(1 + u), x)


@function("entr")
def entr(x: Tensor) -> Tensor:
    """-x*log(x)"""
    return entrywise(ENTR, x)


@function("rel_entr")
def rel_entr(x: Tensor, y: Tensor) -> Tensor:
    """x*log(x/y)"""
    return entrywise(lambda u, v: -ENTR(u, scale=v), x, y)


@function("kl_div")
def kl_div(x: Tensor, y: Tensor) -> Tensor:
    """x*log(x/y) - x + y"""
    return entrywise(lambda u, v: -ENTR(u, scale=v) - u + v, x, y)
