"""What an atom is: a convex or concave function, with all that the rest of lagrange asks of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from lagrange.algebra.nodes import Apply, Expr, Function, Index, Tensor
from lagrange.algebra.normal import apply
from lagrange.algebra.problem import Cone

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from lagrange.conic.affine import Affine
    from lagrange.conic.builder import Builder

    Array = NDArray[np.float64]

CONVEX, CONCAVE, NEITHER = 1, -1, 0
INCREASING, DECREASING = 1, -1


class Known(Protocol):
    """What can be proven of an expression for every value of its free indices. False means unproven."""

    def nonneg(self, expr: Expr) -> bool: ...
    def positive(self, expr: Expr) -> bool: ...
    def psd(self, matrix: Tensor) -> bool: ...
    def pd(self, matrix: Tensor) -> bool: ...


class Workspace(Protocol):
    """Where an atom's conjugate declares its unknowns and their conditions.

    A call may have free indices, as under a sum; unknowns and conditions are repeated over them unasked.
    """

    @property
    def known(self) -> Known: ...

    def unknown(self, axes: tuple[Index, ...] = (), *, symmetric: bool = False, where: Expr | None = None) -> Tensor:
        """A new array on these very axes; `where` is a guard outside which its entries are 0."""

    def require(self, expr: Expr, cone: Cone, axes: tuple[Index, ...] = (), *, where: Expr | None = None) -> None:
        """`expr cone 0` over `axes`, with `expr` convex by the rules of composition."""


@dataclass(frozen=True)
class Conjugate:
    """c*s*f(u) = sup of sum(<slope, argument>) - penalty over the workspace's unknowns, where c is the curvature.

    The weight s is never negative, but may be 0 or hold unknowns, so the penalty uses it as a scale and
    never divides by it. Conditions that the penalty's own domain implies are left unsaid.
    """

    slopes: tuple[Tensor, ...]
    """One for each of the unknown arguments, linear in the unknowns."""
    penalty: Expr
    """Convex."""
    points: tuple[Tensor, ...] = ()
    """The unknown arguments at which the supremum is reached by given unknowns, where these fix them and s > 0."""


class Atom(Function):
    """The first `unknown_arguments` arguments may hold variables (all, if that is None); the rest are data.

    Numeric methods work on a batch: an argument has one leading axis for it, then its own axes.
    """

    unknown_arguments: int | None = 1
    homogeneous = False
    """f(t*u) = t*f(u) for t >= 0, so that the atom never needs a scale."""
    even = False
    """f(-u) = f(u)."""
    restricted = False
    """Whether the domain is less than the whole space."""
    scale_monotonicity = NEITHER
    """How the perspective moves as its scale grows."""

    def unknowns(self, call: Apply) -> tuple[Tensor, ...]:
        return call.args[: self.unknown_arguments]

    def curvature(self, call: Apply, known: Known) -> int:
        """CONVEX or CONCAVE; NEITHER if that rests on something unproven, which `needs` then names."""
        raise NotImplementedError

    def needs(self, call: Apply, known: Known) -> str:
        """What must hold of the data arguments for the atom to have a curvature."""
        return f"{self.name} takes data only"

    def monotonicity(self, call: Apply, position: int, known: Known) -> int:
        """In every entry of one unknown argument, over the values that it can take."""
        return NEITHER

    def sign(self, call: Apply, known: Known) -> int:
        """1 if the value is never negative, -1 if it is never positive, and 0 otherwise."""
        return 0

    def positive(self, call: Apply, known: Known) -> bool:
        return False

    def value(self, *args: Array) -> Array:
        """NaN or an infinity outside the domain."""
        raise NotImplementedError

    def measure(self, scale: Array | None, *args: Array) -> tuple[Array, Array]:
        """The value of the closed perspective at a nearby point of its domain, and the distance to that point."""
        raise NotImplementedError

    def gradient(self, call: Apply) -> tuple[Tensor, ...] | None:
        """In each unknown argument, for a call with no scale; None if the atom has kinks."""
        return None

    def conjugate(self, call: Apply, weight: Expr, space: Workspace) -> Conjugate:
        """Of a call with no scale; the engine derives the perspective's from it."""
        raise NotImplementedError

    def unscaled(self, call: Apply, scale: Expr) -> Expr:
        """The perspective written without a scale, for a scale that is positive data."""
        count = len(self.unknowns(call))
        shrunk = [arg.with_entry(arg.expr / scale) for arg in call.args[:count]]
        return scale * apply(self, *shrunk, *call.args[count:])

    def lower(self, cones: Builder, scale: Affine, *args: Any) -> Affine:
        """A batch of values that the cones hold above the perspective if it is convex, and below it if concave.

        Unknown arguments come as `Affine`, data as arrays; with no scale, `scale` is all ones.
        """
        raise NotImplementedError


def atom_of(call: Apply) -> Atom:
    assert isinstance(call.function, Atom)
    return call.function


Constructor = TypeVar("Constructor", bound=Callable[..., Tensor])
FUNCTIONS: dict[str, Callable[..., Tensor]] = {}


def function(*names: str) -> Callable[[Constructor], Constructor]:
    """Makes a constructor callable from a model under these names.

    It gets arrays as `Tensor` (a row vector as a column) and quoted text as `str`, and raises a
    `LagrangeError` with no place for a misuse.
    """

    def register(constructor: Constructor) -> Constructor:
        FUNCTIONS.update(dict.fromkeys(names, constructor))
        return constructor

    return register
