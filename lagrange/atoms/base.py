"""What an atom is: a convex or concave function, with all that the rest of lagrange asks of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from lagrange import tree
from lagrange.algebra.nodes import ZERO, Apply, Expr, Function, Tensor, factor_expr
from lagrange.algebra.normal import apply, common_factor
from lagrange.atoms.arguments import checked
from lagrange.atoms.export import Export
from lagrange.atoms.interfaces import ExactArithmetic, Known, Polynomial, Printer, SympyArray, Workspace
from lagrange.atoms.typesetting import (
    Typeset,
)
from lagrange.errors import LagrangeError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from lagrange.conic.affine import Affine
    from lagrange.conic.builder import Builder

    Array = NDArray[np.float64]

CONVEX, CONCAVE, NEITHER = 1, -1, 0
INCREASING, DECREASING = 1, -1

_ZERO_SCALE_TOLERANCE = 1e-7
"""A point this near to a scale of 0 may be one that a solver meant to put there."""


@dataclass(frozen=True)
class Conjugate:
    """With c the curvature, c*s*f(u) is the sup of sum(<slope, argument>) - penalty over the workspace's unknowns.

    The weight s is never negative, but may be 0 or hold unknowns, so the penalty uses it as a scale and
    never divides by it. Conditions that the penalty's domain implies are left unsaid.
    """

    slopes: tuple[Tensor, ...]
    """There is one for each of the unknown arguments, linear in the unknowns."""
    penalty: Expr
    """The penalty is convex."""
    points: tuple[Tensor, ...] = ()
    """These are the arguments at which given unknowns reach the supremum, where they fix them and s > 0."""
    epigraph: Callable[[Expr], Expr] | None = None
    """Given t, this returns a convex function that is at most 0 just where penalty <= t, and reads better."""


class Atom(Function):
    """The first `unknown_arguments` arguments may hold variables (all, if that is None); the rest are data.

    Numeric methods work on a batch: an argument has one leading axis for it, then the array's axes.
    """

    unknown_arguments: int | None = 1
    homogeneous = False
    """True if f(t*u) = t*f(u) for t >= 0, so that the atom never needs a scale."""
    even = False
    """True if f(-u) = f(u)."""
    restricted = False
    """True if the domain is less than the whole space; `measure` then takes it to be u >= 0."""
    has_unknown_domain = False
    """True if the domain may be any convex set, as that of a function with no formula may."""
    infinite_at_boundary = False
    """True if the domain is open, as that of the logarithm is."""
    matrix_argument: int | None = None
    """The position of a symmetric argument in which the atom is monotone; if `restricted`, it must be psd."""
    loewner_direction = NEITHER
    """This is how the atom moves as a psd matrix is added to that argument."""
    scale_monotonicity = NEITHER
    """This is how the perspective moves as its scale grows."""
    shape = NEITHER
    """This is the curvature, if it rests on nothing."""
    direction = NEITHER
    """This is the monotonicity, if it rests on nothing."""
    nonneg = False
    """True if the value is never negative, whatever the arguments."""
    piecewise_linear = False
    quadratic = False
    """True if the atom is quadratic, or is so piece by piece. With `piecewise_linear`, it promises `exact`."""

    even_in_first_argument = False
    """True if the first argument may be printed with either sign; `even` implies it."""
    drops_abs = False
    """True if f(abs(u)) is printed as f(u)."""
    reflection = ""
    """The function of the language that is f(-u), if there is one."""
    written_as: tuple[str, str] | None = None
    """The outer and the inner function, if the atom is printed as their composition."""
    exported_by_name = True
    """False if cvxpy accepts the printed form as it is."""

    def __call__(self, *args: Tensor | Expr, scale: Expr | None = None) -> Expr:
        return apply(self, *args, scale=scale)

    def __repr__(self) -> str:
        return f"<atom {self.name}>"

    def simplify(self, call: Apply) -> Expr | None:
        """Take a common factor out of a homogeneous atom of one unknown argument."""
        if not self.homogeneous or self.unknown_arguments != 1:
            return None
        u = call.args[0]
        factor = common_factor(u.expr, signed=self.even)
        if factor != 1:
            return self(u.with_entry(u.expr * (1 / factor)), *call.args[1:], scale=call.scale) * abs(factor)
        return ZERO if self.even and not u.expr and call.scale is None else None

    @property
    def may_be_infinite(self) -> bool:
        return self.restricted or self.has_unknown_domain

    def unknowns(self, call: Apply) -> tuple[Tensor, ...]:
        return call.args[: self.unknown_arguments]

    def curvature(self, call: Apply, known: Known) -> int:
        """Return CONVEX or CONCAVE, or NEITHER if that rests on something unproven, which `needs` then names."""
        return self.shape

    def needs(self, call: Apply, known: Known) -> str:
        """Return what must hold of the data arguments for the atom to have a curvature."""
        return f"{self.name} takes data only"

    def monotonicity(self, call: Apply, position: int, known: Known) -> int:
        """Return the direction in every entry of one unknown argument, over the values that it can take."""
        return self.direction

    def monotonicity_in_scale(self, call: Apply, known: Known) -> int:
        return self.scale_monotonicity

    def sign(self, call: Apply, known: Known) -> int:
        """Return 1 if the value is never negative, -1 if it is never positive, and 0 otherwise."""
        return int(self.nonneg)

    def positive(self, call: Apply, known: Known) -> bool:
        return False

    def numeric_arguments(self, call: Apply) -> tuple[Tensor, ...]:
        """Return the arguments in the form in which they are evaluated."""
        return call.args

    def value(self, *args: Array) -> Array:
        """Return a batch of values, with NaN or an infinity outside the domain."""
        raise NotImplementedError

    def check_data(self, values: Array, *args: Array) -> None:
        """Raise an error if arguments that hold no variable, and gave these values, lie outside the domain."""

    def measure(self, scale: Array | None, *args: Array) -> tuple[Array, Array]:
        """Return the value of the closed perspective at a nearby point of its domain, and the distance to it."""
        with np.errstate(all="ignore"):
            near = np.maximum(args[0], 0) + 0.0 if self.restricted else args[0]
            distance = largest_entry(near - args[0]) if self.restricted else np.zeros(len(near))
            if scale is None or self.homogeneous:
                return self.value(near, *args[1:]), distance if scale is None else np.maximum(distance, -scale)
            divisor = np.where(scale > 0, scale, 1.0)
            value = divisor * self.value((near.T / divisor).T, *args[1:])
            if np.all(scale > _ZERO_SCALE_TOLERANCE):
                return value, distance
            limit, to_limit = self.recession(*args)
            to_limit = np.maximum(to_limit, np.abs(scale))
            # Next to a scale of 0 the perspective is a quotient of rounding errors, which can be anything.
            at_limit = (scale <= 0) | ((to_limit <= _ZERO_SCALE_TOLERANCE) & ~(np.abs(value - limit) <= to_limit))
            return np.where(at_limit, limit, value), np.where(at_limit, to_limit, distance)

    def recession(self, *args: Array) -> tuple[Array, Array]:
        """Return `measure` at a scale of 0, the recession function. The default suits growth faster than any line."""
        return np.zeros(len(args[0])), largest_entry(args[0])

    def gradient(self, call: Apply) -> tuple[Tensor, ...] | None:
        """Return the gradient in each unknown argument of a call with no scale, or None if the atom has kinks."""
        return None

    def conjugate(self, call: Apply, weight: Expr, space: Workspace) -> Conjugate:
        """Return the Fenchel conjugate of a call with no scale; the engine derives the perspective's from it."""
        raise NotImplementedError

    def unscaled(self, call: Apply, scale: Expr) -> Expr:
        """Return the perspective written without a scale, for a scale that is positive data."""
        count = len(self.unknowns(call))
        shrunk = [arg.with_entry(arg.expr / scale) for arg in call.args[:count]]
        return scale * apply(self, *shrunk, *call.args[count:])

    def lower(self, cones: Builder, scale: Affine, *args: Any) -> Affine:
        """Return values that the cones hold above the perspective (its epigraph) if it is convex, and below if concave.

        Unknown arguments come as `Affine`, data as arrays; with no scale, `scale` is all ones.
        """
        raise NotImplementedError

    def has_finite_slope_at_edge(self, call: Apply, known: Known) -> bool:
        """Return whether the domain ends where the gradient is finite, so that its edge needs a multiplier."""
        return False

    def expanded(self, call: Apply) -> Expr | None:
        """Return the call as a product of simpler functions, if its derivative reads better so."""
        return None

    def sympy(self, sp: Any, call: Apply, *args: SympyArray) -> Any:
        """Return a call with no scale in `sp`, the module sympy. With None it becomes an undefined function."""
        return None

    def exact(self, call: Apply, exact: ExactArithmetic) -> Polynomial | None:
        """Return the value of a call with no scale, or None if it need not be rational."""
        return None

    def printed(self, call: Apply, printer: Printer) -> Expr:
        """Return a call with no scale as a book would write it. It must be read back with the same domain."""
        return factor_expr(Apply(self, tuple(printer.arguments(call)), None, call.indices, call.symmetric))

    def printed_negative(self, call: Apply, printer: Printer) -> Expr | None:
        """Return minus the call, where that has a notation, as min has."""
        return None

    def printed_perspective(self, call: Apply, scale: Expr, printer: Printer) -> Expr:
        quotient = printer.as_quotient(call, scale)
        return printer.as_scaled(call, scale) if quotient is None else quotient

    def written(self, call: Apply, arguments: Sequence[tree.Node]) -> tree.Node:
        """Return the tree of a call that reduces arrays, given the trees of its arguments."""
        if self.written_as is None:
            return tree.Call(self.name, tuple(arguments))
        outer, inner = self.written_as
        return tree.Call(outer, (tree.Call(inner, tuple(arguments)),))

    def exported(self, call: Apply, args: Sequence[Tensor], known: Known) -> Expr | None:
        """Return a call of the exported `args` that cvxpy's rules accept, or None if the printed form is one."""
        return named_call(self.name, *args)

    def exported_perspective(self, call: Apply, args: Sequence[Tensor], scale: Tensor) -> Expr:
        helper = f"{self.name}_perspective"
        if helper not in forms_of(self.name).export.definitions:
            raise LagrangeError(f"cvxpy has no form for the perspective of {self.name}", "lagrange solve handles it")
        return named_call(helper, *args, scale)


class _Named(Atom):
    def __init__(self, name: str) -> None:
        self.name = name


def named_call(name: str, *args: Tensor) -> Expr:
    """Return a call that is printed by this name, and in no other form."""
    return factor_expr(Apply(_Named(name), args))


class Magnitude(Atom):
    """This is a convex function of the absolute values of its argument's entries, which grows with each from 0."""

    shape = CONVEX
    even = True
    nonneg = True

    def monotonicity(self, call: Apply, position: int, known: Known) -> int:
        return sign_of(call.args[0].expr, known)


def sign_of(expr: Expr, known: Known) -> int:
    return 1 if known.nonneg(expr) else -1 if known.nonneg(-expr) else 0


def by_batch(array: Array) -> Array:
    """Reshape the array to one row for each member of the batch."""
    return array.reshape(len(array), int(np.prod(array.shape[1:])))


def largest_entry(array: Array) -> Array:
    """Return the largest absolute value in each member of the batch."""
    return np.asarray(np.abs(array) if array.ndim == 1 else np.abs(by_batch(array)).max(axis=1, initial=0.0))


def entry_axes(u: Affine) -> tuple[int, ...]:
    """Return all axes but that of the batch."""
    return tuple(range(1, u.ndim))


def spread(batch: Affine, like: Affine) -> Affine:
    """Reshape one value for each member of a batch, so that it broadcasts over the argument."""
    return batch.reshape(batch.shape + (1,) * (like.ndim - 1))


def atom_of(call: Apply) -> Atom:
    assert isinstance(call.function, Atom)
    return call.function


@dataclass(frozen=True)
class Forms:
    """A function of the language declares here how it is typeset and exported."""

    entrywise: bool = False
    """True for a function of numbers, which a book would not apply to a square matrix entry by entry."""
    typeset: Typeset | None = None
    export: Export = field(default_factory=Export)


Constructor = TypeVar("Constructor", bound=Callable[..., Tensor])
FUNCTIONS: dict[str, Callable[..., Tensor]] = {}
FORMS: dict[str, Forms] = {}
"""These are by name. A function that only an exported program calls is here, and not in `FUNCTIONS`."""
_NO_FORMS = Forms()


def forms_of(name: str) -> Forms:
    return FORMS.get(name, _NO_FORMS)


def function(
    name: str, export: Export = _NO_FORMS.export, typeset: Typeset | None = None, *, entrywise: bool = False
) -> Callable[[Constructor], Constructor]:
    """Make a constructor callable from a model under this name, with these `Forms`.

    It gets arrays as `Tensor` (a row vector as a column) and quoted text as `str`, and raises a
    `LagrangeError` with no place for a misuse. Its docstring says what it means, for the manual.
    """

    def register(constructor: Constructor) -> Constructor:
        FUNCTIONS[name], FORMS[name] = checked(name, constructor), Forms(entrywise, typeset, export)
        return constructor

    return register
