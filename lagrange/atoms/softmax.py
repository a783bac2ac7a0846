"""Smooth maxima: the logistic loss and log-sum-exp."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lagrange.algebra import arrays
from lagrange.algebra.nodes import ONE, Apply, Expr, Tensor
from lagrange.algebra.normal import summed
from lagrange.atoms.arguments import along, entrywise
from lagrange.atoms.base import (
    CONVEX,
    INCREASING,
    Atom,
    Conjugate,
    Known,
    Workspace,
    by_batch,
    function,
    own_axes,
    spread,
)
from lagrange.atoms.exponential import ENTR, EXP, LOG

if TYPE_CHECKING:
    from lagrange.atoms.base import Array
    from lagrange.conic.affine import Affine
    from lagrange.conic.builder import Builder


class Logistic(Atom):
    name = "logistic"
    shape, direction = CONVEX, INCREASING
    nonneg = True

    def positive(self, call: Apply, known: Known) -> bool:
        return call.scale is None

    def value(self, *args: Array) -> Array:
        return np.logaddexp(0, args[0])

    def recession(self, *args: Array) -> tuple[Array, Array]:
        return np.maximum(args[0], 0), np.zeros(len(args[0]))

    def gradient(self, call: Apply) -> tuple[Tensor, ...]:
        return (Tensor(1 / (1 + EXP(-call.args[0].expr))),)

    def conjugate(self, call: Apply, weight: Expr, space: Workspace) -> Conjugate:
        z = space.unknown().expr
        penalty = -ENTR(z, scale=weight) - ENTR(weight - z, scale=weight)
        return Conjugate((Tensor(z),), penalty, (Tensor(LOG(z / (weight - z))),))

    def lower(self, cones: Builder, scale: Affine, *args: Any) -> Affine:
        return LOG_SUM_EXP.lower(cones, scale, args[0][:, None] * np.array([0.0, 1.0]))


class LogSumExp(Atom):
    name = "log_sum_exp"
    shape, direction = CONVEX, INCREASING

    def simplify(self, call: Apply) -> Expr | None:
        (u,) = call.args
        if call.scale is None and all(axis.size == ONE for axis in u.axes):
            return u.at(*(axis.lo for axis in u.axes))
        return None

    def sign(self, call: Apply, known: Known) -> int:
        return int(known.nonneg(call.args[0].expr))

    def value(self, *args: Array) -> Array:
        from scipy.special import logsumexp

        return np.asarray(logsumexp(by_batch(args[0]), axis=1))

    def recession(self, *args: Array) -> tuple[Array, Array]:
        return by_batch(args[0]).max(axis=1), np.zeros(len(args[0]))

    def gradient(self, call: Apply) -> tuple[Tensor, ...]:
        terms = entrywise(EXP, call.args[0])
        return (terms.with_entry(terms.expr / arrays.sum_of(terms.fresh())),)

    def conjugate(self, call: Apply, weight: Expr, space: Workspace) -> Conjugate:
        z = space.unknown(call.args[0].axes)
        space.require(arrays.sum_of(z) - weight, "==")
        return Conjugate((z,), -summed(ENTR(z.expr, scale=weight), z.axes))

    def lower(self, cones: Builder, scale: Affine, *args: Any) -> Affine:
        (u,) = args
        bound, shares = cones.unknown(scale.shape), cones.unknown(u.shape)
        cones.exp(u - spread(bound, u), spread(scale, u), shares)
        cones.nonneg(scale - shares.sum(own_axes(u)))
        return bound


LOGISTIC, LOG_SUM_EXP = Logistic(), LogSumExp()


@function("logistic")
def logistic(x: Tensor) -> Tensor:
    """log(1 + exp(x))"""
    return entrywise(LOGISTIC, x)


@function("log_sum_exp")
def log_sum_exp(x: Tensor, *, axis: Tensor | None = None) -> Tensor:
    """log(sum(exp(x)))"""
    return along(LOG_SUM_EXP, x, axis)
