"""The remainder, for indices on a cycle."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lagrange.algebra import ranges
from lagrange.algebra.cycles import without_turns
from lagrange.algebra.nodes import Apply, Expr, Tensor, as_expr
from lagrange.atoms.arguments import Misuse, entrywise
from lagrange.atoms.base import Atom, function
from lagrange.atoms.export import Export
from lagrange.atoms.interfaces import ExactArithmetic, Known, Polynomial, SympyArray
from lagrange.atoms.typesetting import Infix

if TYPE_CHECKING:
    from lagrange.atoms.base import Array


class Mod(Atom):
    name = "mod"
    unknown_arguments = None

    def simplify(self, call: Apply) -> Expr | None:
        a, n = (arg.expr for arg in call.args)
        if a.number is not None and n.number:
            return as_expr(a.number % n.number)
        if ranges.least(n) > 0 and not call.variables:
            if (shorter := without_turns(a, n)) != a:
                return self(shorter, n)
            for turns in (0, 1, -1):
                rest = a - n * turns
                if ranges.least(rest) >= 0 and ranges.least(n - rest) > 0:
                    return rest
        return None

    def sign(self, call: Apply, known: Known) -> int:
        return int(known.positive(call.args[1].expr))

    def value(self, *args: Array) -> Array:
        return np.asarray(np.mod(args[0], args[1]))

    def sympy(self, sp: Any, call: Apply, *args: SympyArray) -> Any:
        return sp.Mod(args[0].entry, args[1].entry)

    def exact(self, call: Apply, exact: ExactArithmetic) -> Polynomial:
        (a,), (n,) = map(exact.entries, call.args)
        remainder = a.get((), 0) % n[()]
        return {(): remainder} if remainder else {}


MOD = Mod()


@function("mod", Export(numpy="np.mod"), Infix(r"\bmod", "mod"))
def mod(a: Tensor, n: Tensor) -> Tensor:
    """The remainder of a over n, which for whole numbers lies in 0..n - 1."""
    if ranges.least(-n.expr) >= 0:
        raise Misuse("needs a positive divisor", "change the second argument")
    return entrywise(MOD, a, n)
