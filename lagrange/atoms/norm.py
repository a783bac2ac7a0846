"""The p-norms, and what is made of them."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from lagrange import tree
from lagrange.algebra import arrays, ranges
from lagrange.algebra.nodes import ONE, ZERO, Apply, Expr, Tensor, as_expr, total
from lagrange.algebra.normal import apply, summed
from lagrange.algebra.rewrite import number_of
from lagrange.algebra.splitting import segments
from lagrange.algebra.terms import is_affine
from lagrange.atoms import arguments
from lagrange.atoms.absolute import ABS
from lagrange.atoms.affine import average, difference, shifted
from lagrange.atoms.arguments import Misuse, along, entrywise
from lagrange.atoms.base import (
    CONVEX,
    FORMS,
    NEITHER,
    Conjugate,
    Forms,
    Magnitude,
    by_batch,
    function,
    largest_entry,
    named_call,
)
from lagrange.atoms.export import Export
from lagrange.atoms.extremum import MAX
from lagrange.atoms.interfaces import Exporter, Known, Printer, SympyArray, Workspace
from lagrange.atoms.matrix_norm import nuclear, sigma_max
from lagrange.atoms.mean_cones import below_mean
from lagrange.atoms.power import HALF, POWER, as_fraction, conjugate_exponent
from lagrange.atoms.printed import SQRT, bracketed
from lagrange.atoms.square import SQUARE
from lagrange.atoms.typesetting import Definition, NormBars, Operator
from lagrange.errors import LagrangeError

if TYPE_CHECKING:
    from lagrange.atoms.base import Array
    from lagrange.conic.affine import Affine
    from lagrange.conic.builder import Builder

TWO = as_expr(2)
_MATRIX_NORMS = (
    'write norm(X, "fro") for the root of the sum of squares, norm(X, 2) for the largest singular value, '
    'norm(X, "nuc") for their sum, or sum(abs(X)) and max(abs(X)) for the entries'
)


_SAFE_LENGTHS = 1e-100, 1e100
"""Between these, a sum of squares has neither overflowed nor lost digits to underflow."""


class Norm(Magnitude):
    """This is the p-norm of all the entries, for p > 1 or a param. Of a matrix, p = 2 gives the Frobenius norm."""

    name = "norm"
    homogeneous = True
    drops_abs = True

    def simplify(self, call: Apply) -> Expr | None:
        u, p = call.args
        if p.expr == arrays.INFINITY:
            return MAX(entrywise(ABS, u))
        if p.expr == ONE or all(axis.size == ONE for axis in u.axes):
            return arrays.sum_of(entrywise(ABS, u))
        return super().simplify(call)

    def curvature(self, call: Apply, known: Known) -> int:
        top, bottom = as_fraction(call.args[1].expr)
        return CONVEX if known.nonneg(top - bottom) and known.nonneg(bottom) else NEITHER

    def needs(self, call: Apply, known: Known) -> str:
        return "a param that is the order of a norm must be at least 1: declare it >= 1"

    def positive(self, call: Apply, known: Known) -> bool:
        return known.positive(call.args[0].expr)

    def numeric_arguments(self, call: Apply) -> tuple[Tensor, ...]:
        """The dual order p/(p - 1) is evaluated as 1 + 1/(p - 1), which is 1 where the data makes p infinite."""
        top, bottom = as_fraction(call.args[1].expr)
        return call.args if bottom == ONE else (call.args[0], Tensor(1 + (top - bottom) / bottom))

    def value(self, *args: Array) -> Array:
        if np.all(args[1] == 2):
            lengths = np.sqrt(np.einsum("ij,ij->i", by_batch(args[0]), by_batch(args[0])))
            safe = (lengths > _SAFE_LENGTHS[0]) & (lengths < _SAFE_LENGTHS[1])
            if safe.all() or (safe | ~by_batch(args[0]).any(axis=1)).all():
                return np.asarray(lengths)
        sizes, p, top = np.abs(by_batch(args[0])), np.where(args[1] < 1, np.nan, args[1]), largest_entry(args[0])
        # In units of the largest entry, no power overflows.
        unit = np.where((top > 0) & np.isfinite(top), top, 1.0)
        return np.asarray(top * np.sum((sizes / unit[:, None]) ** p[:, None], axis=1) ** (1 / p))

    def conjugate(self, call: Apply, weight: Expr, space: Workspace) -> Conjugate:
        z = space.unknown(call.args[0].axes)
        space.require(self(z, conjugate_exponent(call.args[1].expr)) - weight, "<=")
        return Conjugate((z,), ZERO)

    def lower(self, cones: Builder, scale: Affine, *args: Any) -> Affine:
        (u, p), bound = args, cones.unknown(scale.shape)
        if not np.all(p >= 1):
            raise LagrangeError(f"with this data, the order of a norm is {p.min():g}", "it must be at least 1, or inf")
        if np.all(p == 2):
            cones.soc(bound, u)
            return bound
        sizes = ABS.lower(cones, scale, u.reshape((len(p), -1)))
        # A param may turn out to be 1, and its dual order infinite.
        one, infinite = p == 1, np.isinf(p)
        cones.nonneg(bound[one] - sizes[one].sum(1))
        cones.nonneg(bound[infinite, None] - sizes[infinite])
        curved = ~one & ~infinite
        shares = cones.unknown(sizes[curved].shape)
        below_mean(cones, sizes[curved], shares, bound[curved, None], 1 / p[curved, None])
        cones.nonneg(bound[curved] - shares.sum(1))
        return bound

    def sympy(self, sp: Any, call: Apply, *args: SympyArray) -> Any:
        u, p = args[0], args[1].entry
        return u.summed(u.entry**2 if p == 2 else sp.Abs(u.entry) ** p) ** (1 / p)

    def printed(self, call: Apply, printer: Printer) -> Expr:
        if call.args[1].expr == TWO and (squares := _squares_beside_a_number(call.args[0])) is not None:
            return apply(SQRT, printer.expr(squares))
        if (part := _without_padding(call.args[0])) is not None:
            return super().printed(Apply(self, (part, call.args[1])), printer)
        if len(call.args[0].axes) <= 2:
            return super().printed(call, printer)
        u = printer.arguments(call)[0]
        return apply(SQRT, summed(bracketed(u.expr) ** 2, u.axes))

    def written(self, call: Apply, arguments: Sequence[tree.Node]) -> tree.Node:
        u, order = arguments
        if order != tree.Number(Fraction(2)):
            return tree.Call("norm", (u, order))
        return tree.Call("norm", (u, tree.Text("fro")) if len(call.args[0].axes) > 1 else (u,))

    def exported(self, call: Apply, args: Sequence[Tensor], known: Known) -> Expr | None:
        is_plain = len(args[0].axes) == 1 and _squares_beside_a_number(call.args[0]) is None
        return None if is_plain else named_call("pnorm", *args)


NORM = Norm()


def _without_padding(u: Tensor) -> Tensor | None:
    """Return y for the stack [y, 0], if y is never empty."""
    pieces = segments(u.axes[0], u.expr) if len(u.axes) == 1 and u.expr.has_bracket else None
    filled = [piece for piece in pieces or () if piece.decide(u.expr)]
    if len(filled) != 1 or filled[0].single or ranges.least(filled[0].hi - filled[0].lo) < 0:
        return None
    (piece,) = filled
    axis = arrays.axis_of(piece.hi - piece.lo + 1)
    return Tensor(u.with_entry(piece.decide(u.expr)).at(piece.lo + axis.expr - 1), (axis,))


def _squares_beside_a_number(u: Tensor) -> Expr | None:
    """Return 1 + norm(y)^2 for the stack [y, 1], whose norm reads better as a root."""
    pieces = segments(u.axes[0], u.expr) if len(u.axes) == 1 and is_affine(u.expr) else None
    if pieces is None or len(pieces) != 2:
        return None
    squares = []
    for piece in pieces:
        axis = arrays.axis_of(piece.hi - piece.lo + 1)
        squares.append(summed(SQUARE(u.with_entry(piece.decide(u.expr)).at(piece.lo + axis.expr - 1)), (axis,)))
    squares.sort(key=lambda square: bool(square.variables))
    return total(squares) if squares[0].number and squares[1].variables else None


def _order(p: Tensor | str) -> Expr:
    """Return the p of a vector's norm."""
    if isinstance(p, str):
        if p not in ("fro", "inf"):
            raise Misuse(f'of a vector cannot take "{p}"', "give a number that is at least 1, or inf")
        return TWO if p == "fro" else arrays.INFINITY
    order = arguments.datum(p, "order")
    number = number_of(order)
    if (number is not None and number < 1) or order == -arrays.INFINITY:
        raise Misuse("needs an order of at least 1: below that it is not convex", "give a larger order, or inf")
    return order if number is None else as_expr(number)


def _write_norm(call: tree.Call, arguments: str, code: Exporter) -> str | None:
    """Write an order that is a quotient of data through `norm_order`, which takes its limits."""
    match call.arguments:
        case [x, tree.Product(top, [("/", bottom)]) as order] if code.tensor(order).expr.names:
            limit = f"norm_order({code.write(top)}, {code.write(bottom)})"
            return code.through_cvxpy(call, f"cp.{call.function}({code.write(x)}, {limit})")
    return None


# cvxpy's norm of a matrix is an operator norm, and its pnorm is that of the entries.
FORMS["pnorm"] = Forms(export=Export("cp.pnorm", write=_write_norm))


_NORM_ORDER = """
def norm_order(top, bottom):  # such as p/(p - 1), with its limits at p = 1 and p = inf
    return np.inf if bottom == 0 else 1 if np.isinf(bottom) else top / bottom
"""


FORMS["norm_of_rows"] = Forms(
    typeset=NormBars(
        adjoins=True, meaning="`norm_of_rows(U, p, q)` is the `q`-norm of the `p`-norms of the rows of `U`"
    )
)
FORMS["total_variation"] = Forms(
    typeset=Operator(
        r"\operatorname{TV}", "TV", meaning="`total_variation(U)` sums the lengths of the discrete gradients of `U`"
    )
)


@function("norm", Export("cp.norm", helpers=(_NORM_ORDER,), write=_write_norm), NormBars(adjoins=True))
def norm(x: Tensor, p: Tensor | str | None = None, *, axis: Tensor | None = None) -> Tensor:
    """The p-norm of a vector, with p = 2 by default; of a matrix, p is 2, "fro" or "nuc"."""
    if len(x.axes) < 2 or axis is not None:
        return along(lambda u: NORM(u, TWO if p is None else _order(p)), x, axis)
    if p == "fro":
        return Tensor(NORM(x, TWO))
    if p == "nuc":
        return nuclear(x)
    if isinstance(p, str) and p != "inf":
        raise Misuse(f'cannot take "{p}"', _MATRIX_NORMS)
    if p is None or _order(p) != TWO:
        raise Misuse("of a matrix is ambiguous: books and programs mean different things by it", _MATRIX_NORMS)
    return sigma_max(x)


@function("norm1", Export("cp.norm1"), Definition("sum(abs(x))", vector="norm(x, 1)"))
def norm1(x: Tensor, *, axis: Tensor | None = None) -> Tensor:
    """sum(abs(x))"""
    return along(lambda u: NORM(u, ONE), x, axis)


@function("norm_inf", Export("cp.norm_inf"), Definition("max(abs(x))", vector="norm(x, inf)"))
def norm_inf(x: Tensor, *, axis: Tensor | None = None) -> Tensor:
    """max(abs(x))"""
    return along(lambda u: NORM(u, arrays.INFINITY), x, axis)


@function("mixed_norm", Export("cp.mixed_norm"), Definition("norm_of_rows(X, p, q)", defaults={"p": "2", "q": "1"}))
def mixed_norm(X: Tensor, p: Tensor | str | None = None, q: Tensor | str | None = None) -> Tensor:
    """The q-norm of the p-norms of the rows; p is 2 and q is 1 by default."""
    return norm(norm(arguments.matrix(X), p, axis=Tensor(ONE)), Tensor(ONE) if q is None else q)


@function("std")
def std(x: Tensor, *, axis: Tensor | None = None, ddof: Tensor | None = None) -> Tensor:
    """norm(x - mean(x))/sqrt(n - ddof), for n entries; ddof is 0 by default."""
    lost = ZERO if ddof is None else arguments.datum(ddof, "ddof")

    def deviation(u: Tensor) -> Expr:
        return NORM(u.with_entry(u.expr - average(u.fresh())), TWO) / POWER(arguments.count_of(u) - lost, HALF)

    return along(deviation, x, axis)


_TOTAL_VARIATION = """
def total_variation(x):  # cp.tv, also where there are no differences
    return cp.tv(x) if min(x.shape) > 1 else cp.Constant(0)
"""


def _write_tv(call: tree.Call, arguments: str, code: Exporter) -> str | None:
    may_be_short = any(ranges.least(axis.size) < 2 for axis in code.tensor(call.arguments[0]).axes)
    return code.through_cvxpy(call, f"total_variation({arguments})") if may_be_short else None


@function(
    "tv",
    Export("cp.tv", helpers=(_TOTAL_VARIATION,), write=_write_tv),
    Definition("total_variation(x)", vector="norm(diff(x), 1)"),
)
def tv(x: Tensor) -> Tensor:
    """norm(diff(x), 1) of a vector; of a matrix, the sum of the lengths of its discrete gradients."""
    if len(x.axes) < 2:
        return Tensor(NORM(difference(x, arguments.position(x, None)), ONE))
    across, down = shifted(difference(arguments.matrix(x), 1), 0, 0), shifted(difference(x, 0), 1, 0)
    lengths = entrywise(lambda a, b: NORM(arrays.concatenate([Tensor(a), Tensor(b)]), TWO), across, down)
    return Tensor(arrays.sum_of(lengths))
