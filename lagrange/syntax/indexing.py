"""Index notation: ranges, filters, subscripts and reductions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.arrays import BEYOND_FINITE, INFINITY
from lagrange.algebra.members import dim_of, keys_of, set_of
from lagrange.algebra.nodes import ONE, ZERO, Expr, Factor, Index, Ref, Tensor, as_expr
from lagrange.algebra.normal import bracket, product, summed
from lagrange.algebra.rewrite import either, inline_lets, negation, walk
from lagrange.algebra.sets import dim_along, key_axes, key_dims
from lagrange.atoms.extremum import largest, smallest
from lagrange.errors import LagrangeError
from lagrange.syntax import limits
from lagrange.syntax.bounds import check_index
from lagrange.syntax.keys import EVERY, Key, Keys, dims_reached, pattern_of
from lagrange.syntax.scope import Implies, Scope
from lagrange.syntax.values import Value, describe, quote, shared_shape

_HIGHEST_DEGREE = 8


class Indexing(Keys):
    """This is the half of the expression elaborator that deals with indices."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.in_index = False
        self.padded: tree.Node | None = None
        """The argument of a function that zeros do not change, where a slice may vary in length."""

    def value(self, node: tree.Node) -> Value:
        raise NotImplementedError

    def data(self, node: tree.Node, role: str) -> Value:
        value = self.value(node)
        if value.expr.variables:
            raise LagrangeError(
                f"{role} must be data, but {quote(node)} holds the variable {min(value.expr.variables)}",
                "use numbers, dims, params and indices here; a condition on variables is a constraint",
                node.place,
            )
        return value

    def integer(self, node: tree.Node, role: str) -> Expr:
        outer, self.in_index = self.in_index, True
        value = self.data(node, role)
        self.in_index = outer
        if value.axes:
            mend = "to pick several entries, write a slice, x[2..n], or a list, [x[pick[k]] for k in K]"
            raise LagrangeError(f"{role} is one number, but {quote(node)} {describe(value)}", mend, node.place)
        expr = inline_lets(value.expr) if value.expr.names else value.expr
        if ranges.is_integer(expr) or (not expr.free and _has_whole_values(expr)):
            return expr
        loose = [
            f.symbol for f in walk(expr) if isinstance(f, Ref) and f.symbol.kind == "param" and not f.symbol.integer
        ]
        if scalars := frozenset((symbol.name, "integer") for symbol in loose if not symbol.axes):
            raise Implies(scalars)
        mend = (
            f"declare {loose[0].name} with  in 1..n  or  integer"
            if loose
            else "use +, -, *, mod, max and min on whole numbers"
        )
        raise LagrangeError(f"{role} must be a whole number, and {quote(node)} need not be one", mend, node.place)

    def size(self, node: tree.Node, role: str = "the end of a range") -> Expr:
        expr = self.integer(node, role)
        if abs(expr.constant) > limits.LARGEST_SIZE:
            mend = "use a smaller one"
            raise LagrangeError(
                f"{quote(node)} is above {limits.LARGEST_SIZE:,}, the limit for a size", mend, node.place
            )
        return expr

    @contextmanager
    def within(self, loops: tree.Loops | None) -> Iterator[tuple[tuple[Index, ...], Expr]]:
        """Yield the loops' indices, which are in scope meanwhile, and the guard that cuts their box to size."""
        scope, indices, guard = self.scope, [], ONE
        with scope.nested():
            outer = scope.guard
            for binding in loops.bindings if loops else ():
                index, inside = self._bind(binding)
                guard *= inside
                scope.guard = outer * guard
                indices.append(index)
            limits.check_axes(max(len(indices), len(scope.indices)))
            if loops and loops.condition is not None:
                guard *= self.condition(loops.condition)
                scope.guard = outer * guard
            yield tuple(indices), guard

    def _bind(self, binding: tree.Binding) -> tuple[Index, Expr]:
        scope, lo, hi = self.scope, binding.span.lo, binding.span.hi
        assert hi is not None
        dim = scope.dim_named(hi) if lo is None else None
        self.refuse_set_operator(binding)
        if binding.pattern:
            return self.bind_member(binding, dim or scope.dim(binding.span if lo else hi))
        if binding.index and dim and dim.within and len(key_dims(dim)) == 1:
            return self.bind_member(binding, dim)
        index, inside = _ranging(ONE if lo is None else self.size(lo), self.size(hi), binding.index or "")
        if binding.index:
            scope.require_unused(binding.index, binding.place)
            scope.indices[binding.index] = index
        return index, inside

    def condition(self, node: tree.Node) -> Expr:
        value = self.data(node, "a condition")
        if value.axes:
            mend = "pick an entry with a subscript"
            raise LagrangeError(f"a condition is true or false, but {quote(node)} {describe(value)}", mend, node.place)
        return value.expr if isinstance(node, tree.Comparison | tree.Logic) else bracket(value.expr, "!=")

    def comparison(self, node: tree.Comparison) -> Value:
        if node.relations in (("in",), ("not in",)):
            found = self.is_member(*node.sides)
            return Value(found if node.relations == ("in",) else negation(found))
        worded = [side for side in node.sides if isinstance(side, tree.Text | tree.Tuple)]
        numeric = {id(side): self.data(side, "each side of a comparison") for side in node.sides if side not in worded}
        are_members = all(set_of(value.expr) and not value.axes for value in numeric.values())
        is_one_set = len({dim_of(value.expr) for value in numeric.values()}) == 1 and not worded
        if are_members and not is_one_set and node.relations in (("==",), ("!=",)):
            same = self.are_same(*node.sides)
            return Value(same if node.relations == ("==",) else negation(same))
        dims = (
            {dim.name: dim for value in numeric.values() for dim in dims_reached(inline_lets(value.expr))}
            if worded
            else {}
        )
        values = [
            Value(self.label(side, [*dims.values()]))
            if isinstance(side, tree.Text)
            else numeric.get(id(side)) or self.value(side)
            for side in node.sides
        ]
        shape = shared_shape("compare", node.sides, values)
        sides = [value.over(shape.axes) for value in values]
        sides = [inline_lets(side) if ranges.is_integer(side) else side for side in sides]
        if len(sides) == 2 and not worded:
            _refuse_other_set(node, *sides)
        return shape.with_entry(product(map(_holds, sides, node.relations, sides[1:])))

    def logic(self, node: tree.Logic) -> Value:
        tests = []
        with self.scope.nested():
            for operand in node.operands:
                # As in Python, an operand is looked at only where those before it leave the answer open.
                tests.append(self.condition(operand))
                self.scope.guard *= tests[-1] if node.operator == "and" else negation(tests[-1])
        if node.operator == "not":
            return Value(negation(tests[0]))
        return Value(product(tests) if node.operator == "and" else either(*tests))

    def subscript(self, node: tree.Subscript) -> Value:
        padded = self.padded is node
        if dim := self.scope.dim_named(node.base):
            return Value(self.position_in(dim, node))
        base = self.value(node.base)
        pending: list[tree.Node | Key] = list(node.indices)
        positions, kept, searched, mask = list[Expr](), list[Index](), list[Index](), ONE
        # In x[:, j] the colon stands for one key if every key has a subscript, and else for a whole axis.
        by_keys = len(node.indices) == len(key_axes(base.axes)) > base.rank
        while pending:
            if len(positions) == base.rank:
                raise self._too_many_indices(node, base)
            axis = base.axes[len(positions)]
            dim = dim_along(axis)
            written = [part for part in pending[: len(key_axes((axis,)))] if isinstance(part, tree.Node)]
            if dim and dim.within and by_keys and EVERY in written:
                del pending[: len(written)]
                sliced, inside = self.members_with(dim, written, node, padded)
                position = sliced.expr
                kept.append(sliced)
                mask *= inside
            elif subset := self.subset_named(pending[0], axis, node):
                del pending[0]
                sliced, position = subset
                kept.append(sliced)
            elif isinstance(span := pending[0], tree.Span):
                del pending[0]
                sliced, position, inside = self._slice(node, span, axis, padded)
                kept.append(sliced)
                mask *= inside
            else:
                position, search = self._taken(pending, axis, node)
                searched += search.axes
                mask *= search.expr
            positions.append(position)
        rest = base.axes[len(positions) :]
        entry = summed(mask * base.tensor.at(*positions, *rest), searched)
        return Value(entry, (*kept, *rest), base.row and bool(kept))

    def _too_many_indices(self, node: tree.Subscript, base: Value) -> LagrangeError:
        most = len(key_axes(base.axes))
        mend = f"it takes at most {most}" if most else "remove the subscript, or declare a shape"
        for part in (node.base, *node.indices):
            name = part.name if isinstance(part, tree.Name) else ""
            if name in self.scope.indices and (dim := set_of(self.value(part).expr)):
                mend = f"{name} is a whole member of {dim.name}; to name its keys, write  for {pattern_of(dim)}"
                break
        return LagrangeError(f"too many indices: {quote(node.base)} {describe(base)}", mend, node.place)

    def _taken(self, pending: list[tree.Node | Key], axis: Index, node: tree.Subscript) -> tuple[Expr, Value]:
        """Take the indices of one axis from `pending`. Return their position, and the search that finds it."""
        dim, first, keys = dim_along(axis), pending[0], list[Key]()
        if isinstance(first, tree.Node) and not isinstance(first, tree.Text | tree.Tuple):
            if dim and dim.is_set:
                self.refuse_bare_label(first)
            position = self.integer(first, "an index")
            if any(counted.within and counted.name in axis.hi.names for counted in dims_reached(position)):
                del pending[0]
                check_index(self.scope, position, axis, node, first)
                return position, Value(ONE)
            pending[:1] = [Key(first, key) for key in keys_of(position)]
        while pending and len(keys) < (len(key_dims(dim)) if dim else 1) and not isinstance(pending[0], tree.Span):
            if isinstance(first := pending.pop(0), Key):
                keys.append(first)
            else:
                pending[:0] = self.keys(first)
        if dim and dim.within:
            return self.member(dim, keys, node)
        position = self.position(keys[0], dims_reached(axis.hi) if keys[0].position is None else [])
        check_index(self.scope, position, axis, node, keys[0].written)
        return position, Value(ONE)

    def _slice(self, node: tree.Subscript, span: tree.Span, axis: Index, padded: bool) -> tuple[Index, Expr, Expr]:
        """Return the slice's axis, the position that it reads, and the guard on it."""
        if span.lo is None or span.hi is None:
            sliced = Index(ONE, axis.size)
            return sliced, sliced.expr + axis.lo - 1, ONE
        lo, hi = self.size(span.lo), self.size(span.hi)
        if not (hi - lo).free:
            sliced, inside = Index(ONE, hi - lo + 1), ONE
            position = sliced.expr + lo - 1
        elif padded:
            sliced, inside = _ranging(lo, hi)
            position = sliced.expr
        else:
            raise LagrangeError(
                f"the length of {quote(node)} varies with an index, which only sum, norm and sum_squares allow",
                f"write it with a for, as in  max(x[k] for k in {quote(span)})",
                span.place,
            )
        if ranges.least(-sliced.size) < 0:
            with self.scope.nested():
                self.scope.guard *= inside
                check_index(self.scope, position, axis, node, span)
        return sliced, position, inside

    def reduction(self, node: tree.Reduction) -> Value:
        with self.within(node.loops) as (indices, guard):
            body = self.value(node.body)
        if node.function == "sum":
            return body.with_entry(summed(guard * body.expr, indices))
        if not guard or any(ranges.least(-index.size) >= 0 for index in indices):
            raise LagrangeError(f"this {node.function} runs over nothing", "check the range and the filter")
        if node.function == "mean":
            counted = Tensor(guard, indices).fresh()
            return body.with_entry(summed(guard * body.expr, indices) / summed(counted.expr, counted.axes))
        extremum = largest if node.function == "max" else smallest
        return body.with_entry(extremum(Tensor(body.expr, indices), guard))

    def comprehension(self, node: tree.Comprehension) -> Value:
        with self.within(node.loops) as (indices, guard):
            body = self.value(node.body)
        limits.check_axes(len(indices) + body.rank)
        return Value(guard * body.expr, indices + body.axes)


def _refuse_other_set(node: tree.Comparison, left: Expr, right: Expr) -> None:
    """Positions in two sets have nothing to do with each other, even where the labels are the same."""
    ours, theirs = dim_of(left), dim_of(right)
    if ours and theirs and ours.is_set and theirs.is_set and ours.name != theirs.name:
        a, b = map(quote, node.sides)
        mend = "compare members of one set; if the two sets share members, declare both  within  a third"
        raise LagrangeError(f"{a} is in {ours.name}, but {b} is in {theirs.name}", mend, node.place)


def _has_whole_values(expr: Expr) -> bool:
    """Return whether it is always whole, as n*(n - 1)/2 is. A polynomial that is whole from 0 up to its degree is."""
    if any(term.bound for term in expr.terms) or not ranges.is_integer(Expr(dict.fromkeys(expr.terms, Fraction(1)))):
        return False
    degrees: dict[Factor, int] = {}
    for factor, power in (item for term in expr.terms for item in term.factors):
        degrees[factor] = max(degrees.get(factor, 0), power)
    if sum(degrees.values()) > _HIGHEST_DEGREE:
        return False
    for point in itertools.product(*(range(degree + 1) for degree in degrees.values())):
        at = dict(zip(degrees, point, strict=True))
        values = (
            weight * math.prod(at[f] ** power for f, power in term.factors) for term, weight in expr.terms.items()
        )
        if sum(values, Fraction(0)).denominator != 1:
            return False
    return True


def _reach(end: Expr, upper: bool) -> Expr:
    """Return the end of a box that holds a range whose end moves with outer indices."""
    bound = ranges.extreme(end, upper)
    if bound is not None:
        return bound
    moving = Tensor(end, tuple(sorted(end.free, key=lambda index: index.serial))).fresh()
    return (largest if upper else smallest)(moving, ONE)


def _ranging(lo: Expr, hi: Expr, letter: str = "") -> tuple[Index, Expr]:
    """Return an index over a box that holds the range, and the guard that cuts the box to size."""
    lows, highs = (
        sorted(ranges.limits_in(end, upper), key=lambda limit: bool(limit.free)) if end.free else [end]
        for end, upper in ((lo, False), (hi, True))
    )
    index = Index(_reach(lows[0], upper=False), _reach(highs[0], upper=True), letter)
    gaps = [index.expr - low for low in lows if low != index.lo]
    gaps += [high - index.expr for high in highs if high != index.hi]
    return index, product(bracket(gap, ">=") for gap in gaps)


def _holds(left: Expr, relation: str, right: Expr) -> Expr:
    if left in (INFINITY, -INFINITY) and right not in (INFINITY, -INFINITY):
        left, relation, right = -right, relation, -left
    if right == -INFINITY:
        left, relation, right = -left, relation.translate(str.maketrans("<>", "><")), INFINITY
    if right == INFINITY:
        finite = as_expr(int(left == -INFINITY)) if "inf" in left.names else bracket(BEYOND_FINITE - left, ">")
        return {"<": finite, "!=": finite, "<=": ONE, ">": ZERO}.get(relation, negation(finite))
    if relation in ("<", "<="):
        return bracket(right - left, ">" if relation == "<" else ">=")
    if relation in (">", ">="):
        return bracket(left - right, ">" if relation == ">" else ">=")
    return bracket(left - right, "==" if relation == "==" else "!=")
