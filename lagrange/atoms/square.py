"""Squares, and their perspective quad_over_lin."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.nodes import Apply, Expr, Tensor
from lagrange.algebra.normal import apply, common_factor, summed
from lagrange.atoms import arguments
from lagrange.atoms.arguments import Misuse, along, entrywise
from lagrange.atoms.base import (
    DECREASING,
    Conjugate,
    Magnitude,
    by_batch,
    function,
    named_call,
)
from lagrange.atoms.export import Export
from lagrange.atoms.interfaces import ExactArithmetic, Exporter, Polynomial, Printer, SympyArray, Workspace
from lagrange.atoms.printed import QUAD_OVER_LIN, bracketed
from lagrange.atoms.typesetting import Definition

if TYPE_CHECKING:
    from lagrange.atoms.base import Array
    from lagrange.conic.affine import Affine
    from lagrange.conic.builder import Builder


class Square(Magnitude):
    """The sum of the squares over the argument's axes, which it has only under a scale."""

    name = "square"
    scale_monotonicity = DECREASING
    quadratic = drops_abs = True

    def simplify(self, call: Apply) -> Expr | None:
        (u,), scale = call.args, call.scale
        if scale is None and u.axes:
            return summed(self(u.expr), u.axes)
        if scale is None and not u.variables:
            return u.expr**2
        # A power takes all the content out of its base; here (1000*x - 1)^2 goes back to (x - 0.001)^2.
        sizes = {abs(weight) for term, weight in u.expr.terms.items() if term.variables}
        factor = common_factor(u.expr, signed=True)
        if len(sizes) == 1:
            factor = sizes.pop() * (1 if factor > 0 else -1)
        divisor = Fraction(1) if scale is None else common_factor(scale)
        if factor == divisor == 1:
            return None
        reduced = self(u.with_entry(u.expr * (1 / factor)), scale=None if scale is None else scale * (1 / divisor))
        return reduced * (factor**2 / divisor)

    def value(self, *args: Array) -> Array:
        return np.asarray(np.square(args[0]) if args[0].ndim == 1 else np.square(by_batch(args[0])).sum(axis=1))

    def gradient(self, call: Apply) -> tuple[Tensor, ...]:
        return (call.args[0].with_entry(2 * call.args[0].expr),)

    def conjugate(self, call: Apply, weight: Expr, space: Workspace) -> Conjugate:
        z = space.unknown(call.args[0].axes)
        return Conjugate((z,), self(z, scale=weight) / 4, (z.with_entry(z.expr / weight / 2),))

    def unscaled(self, call: Apply, scale: Expr) -> Expr:
        return self(call.args[0]) / scale

    def lower(self, cones: Builder, scale: Affine, *args: Any) -> Affine:
        bound = cones.unknown(scale.shape)
        cones.rotated(bound, scale, args[0])
        return bound

    def sympy(self, sp: Any, call: Apply, *args: SympyArray) -> Any:
        (u,) = args
        return u.summed(u.entry**2)

    def exact(self, call: Apply, exact: ExactArithmetic) -> Polynomial:
        (u,) = exact.entries(call.args[0])
        return exact.product(u, u)

    def printed(self, call: Apply, printer: Printer) -> Expr:
        return bracketed(printer.arguments(call)[0].expr) ** 2

    def printed_perspective(self, call: Apply, scale: Expr, printer: Printer) -> Expr:
        (u,) = call.args
        if printer.may_divide_by(scale):
            return printer.expr(self(u)) / printer.expr(scale)
        return apply(QUAD_OVER_LIN, u.with_entry(printer.expr(u.expr)), printer.expr(scale))

    def exported_perspective(self, call: Apply, args: Sequence[Tensor], scale: Tensor) -> Expr:
        if args[0].axes or all(index.letter for index in call.free):
            return named_call("quad_over_lin", args[0], scale)
        return super().exported_perspective(call, args, scale)


SQUARE = Square()


def _write_quad_over_lin(call: tree.Call, arguments: str, code: Exporter) -> str | None:
    """Write the helper where the array may be empty or the divisor a datum of 0, as cvxpy takes neither."""
    top, bottom = map(code.tensor, call.arguments)
    degenerate = ranges.may_be_empty(top.axes) or not (bottom.variables or code.known.positive(bottom.expr))
    helper = "sum_squares_perspective" if code.unknown(call) else "quad_over_lin_value"
    return f"{helper}({arguments})" if degenerate else None


def written_sum_squares(call: tree.Call, arguments: str, code: Exporter) -> str:
    """Write the sum of squares of the call's arguments, through a helper if the array may be empty."""
    may_be_empty = code.unknown(call) and not call.keywords and ranges.may_be_empty(code.tensor(call.arguments[0]).axes)
    return code.through_cvxpy(call, f"{'sum_squares_or_zero' if may_be_empty else 'cp.sum_squares'}({arguments})")


_SQUARE_PERSPECTIVE = """
def square_perspective(u, t):  # u^2/t, entry by entry
    u = u + cp.Constant(0)
    return power_perspective(cp.abs(u) if u.is_affine() else u if u.is_convex() else -u, 2, t)
"""
_SUM_SQUARES_PERSPECTIVE = """
def sum_squares_perspective(u, t):  # sum_squares(u)/t, also where u is empty or t is 0
    u, t = u + cp.Constant(0), t + cp.Constant(0)
    if u.size and (t.variables() or t.value > 0):
        return cp.quad_over_lin(u, t)
    constraints.extend([u == 0, t >= 0])
    return cp.Constant(0)
"""
_QUAD_OVER_LIN_VALUE = """
def quad_over_lin_value(u, t):  # sum_squares(u)/t of numbers, with its limit at t = 0
    return np.sum(np.square(u)) / t if t > 0 else 0 if t == 0 and not np.any(u) else np.inf
"""
_SUM_SQUARES_OR_ZERO = """
def sum_squares_or_zero(u):  # cvxpy fails on the squares of an empty array
    return cp.sum_squares(u) if u.size else cp.Constant(0)
"""


@function(
    "square",
    Export("cp.square", "np.square", helpers=(_SQUARE_PERSPECTIVE,), recession="lambda u: 0 if u == 0 else np.inf"),
    Definition("x.^2"),
    entrywise=True,
)
def square(x: Tensor) -> Tensor:
    """x^2"""
    return entrywise(SQUARE, x)


@function(
    "sum_squares",
    Export("cp.sum_squares", helpers=(_SUM_SQUARES_OR_ZERO,), write=written_sum_squares),
    Definition("sum(x.^2)", scalar="x^2", vector="norm(x)^2", matrix='norm(x, "fro")^2'),
)
def sum_squares(x: Tensor, *, axis: Tensor | None = None) -> Tensor:
    """The sum of the squares of the entries."""
    return along(SQUARE, x, axis)


@function(
    "quad_over_lin",
    Export("cp.quad_over_lin", helpers=(_SUM_SQUARES_PERSPECTIVE, _QUAD_OVER_LIN_VALUE), write=_write_quad_over_lin),
    Definition("sum_squares(x)/y"),
)
def quad_over_lin(x: Tensor, y: Tensor) -> Tensor:
    """sum_squares(x)/y"""
    if y.axes:
        raise Misuse(f"divides by a scalar, but got {arguments.kind_of(y)}", "write x.^2 ./ y to divide entry by entry")
    return Tensor(SQUARE(x, scale=y.expr))
