"""One entry of an array, with the subscript as far inside as it goes: log(1 + X[i, j]), or f[i] + g[j]."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lagrange import tree
from lagrange.algebra import nodes
from lagrange.algebra.members import set_of
from lagrange.printing.textbook.arithmetic import (
    ONE,
    ZERO,
    Factor,
    difference,
    factors_of,
    one_fraction,
    product_of,
    shifted,
    terms_of,
)
from lagrange.printing.textbook.shapes import SCALAR, Shapes
from lagrange.printing.textbook.vocabulary import Vocabulary, letters_of
from lagrange.syntax.traversal import bound_letters, descendants
from lagrange.syntax.values import Value

Indices = tuple[tree.Node, ...]
_WHOLE_AXIS = tree.Span(None, None)


class Entries:
    def __init__(self, shapes: Shapes, vocabulary: Vocabulary) -> None:
        self.shapes, self.vocabulary = shapes, vocabulary

    def holds_function(self, array: tree.Node) -> bool:
        """Return whether it takes a function of each entry, which a book would write with an index."""
        return any(map(self._is_function, self.shapes.arrays_in(array)))

    def reads_better_by_entry(self, array: tree.Node) -> bool:
        return any(self._is_function(part) or self._is_layout(part) for part in self.shapes.arrays_in(array))

    def _is_function(self, array: tree.Node) -> bool:
        if isinstance(array, tree.Product):
            return any("/" in operator and self.shapes.rank(operand) for operator, operand in array.rest)
        if isinstance(array, tree.Call) and (array.function == "cumsum" or self.reduced_axis(array) is not None):
            return True
        return isinstance(array, tree.Call | tree.Power) and bool(self.shapes.operands(array))

    def _is_layout(self, array: tree.Node) -> bool:
        """Return whether it is an entrywise product, a diagonal, or a vector that is repeated with ones."""
        if isinstance(array, tree.Call) and array.function == "diag":
            return self.shapes.rank(array) == 1
        if not isinstance(array, tree.Product | tree.Call):
            return False
        factors = array.arguments if isinstance(array, tree.Call) else [part for _, part in factors_of(array)]
        arrays = [factor for factor in factors if self.shapes.rank(factor)]
        if isinstance(array, tree.Call):
            return array.function == "outer" and any(map(_is_ones, arrays))
        is_outer = self.shapes.rank(array) == 2 and [self.shapes.rank(factor) for factor in arrays] == [1, 1]
        return len(arrays) > 1 and (bool(self.shapes.operands(array)) or (is_outer and any(map(_is_ones, arrays))))

    def axis_of(self, call: tree.Call) -> int | None:
        """Return the axis that a call names, which is the first by default; None if it is not a plain number."""
        rank = self.shapes.rank(call.arguments[0]) if call.arguments else None
        match terms_of(dict(call.keywords).get("axis", ZERO)):
            case [(sign, tree.Number(value))] if rank:
                return int(sign * value) % rank
        return None

    def reduced_axis(self, call: tree.Call) -> int | None:
        """Return the axis of a call that gives one number for each line of an array."""
        if "axis" not in dict(call.keywords) or self.shapes.rank(call) in (None, self.shapes.rank(call.arguments[0])):
            return None
        return self.axis_of(call)

    def at(self, array: tree.Node, indices: Indices) -> tree.Node:
        """Return the entry; a scalar is its every entry."""
        if self.shapes.rank(array) == 0:
            return array
        return self.shapes.given(self._inside(array, indices) or tree.Subscript(array, indices), SCALAR)

    def _inside(self, array: tree.Node, indices: Indices) -> tree.Node | None:
        def entry(part: tree.Node) -> tree.Node:
            return self.at(part, indices)

        is_entrywise = bool(self.shapes.operands(array))
        match array:
            case tree.Sum(terms):
                return tree.Sum(tuple((sign, entry(term)) for sign, term in terms))
            case tree.Power(base, exponent):
                return tree.Power(entry(base), entry(exponent))
            case tree.Call(function, arguments, keywords) if is_entrywise:
                return tree.Call(function, tuple(map(entry, arguments)), tuple((k, entry(v)) for k, v in keywords))
            case tree.Product() if is_entrywise:
                return self._product([("/" if "/" in sign else "*", part) for sign, part in factors_of(array)], indices)
            case tree.Product():
                return self._of_matrix_product(factors_of(array), indices)
            case tree.Transpose(operand):
                return self.at(operand, indices[::-1])
            case tree.Reduction(_, body, loops) if self._are_free(indices, array):
                with self.vocabulary.within(loops):
                    return replace(array, body=entry(body))
            case tree.Subscript():
                return self._of_slice(array, indices)
            case tree.Stack(items) if self.is_list(array) and isinstance(indices[0], tree.Number):
                return items[int(indices[0].value) - 1]
            case tree.Call():
                return self._of_call(array, indices)
        return None

    @staticmethod
    def _are_free(indices: Indices, reduction: tree.Reduction) -> bool:
        """Return whether the reduction binds none of their letters."""
        bound = set(bound_letters(reduction, ()))
        return not any(isinstance(part, tree.Name) and part.name in bound for i in indices for part in descendants(i))

    def is_list(self, array: tree.Node) -> bool:
        """Return whether it is a vector whose entries are written one by one."""
        return isinstance(array, tree.Stack) and all(self.shapes.rank(item) == 0 for item in array.items)

    def _product(self, factors: Sequence[Factor], indices: Indices) -> tree.Node:
        """The entry of a product of scalars and arrays, each of which has these indices."""
        joined: list[Factor] = []
        for operator, operand in factors:
            entry = self.at(operand, indices)
            is_flat = operator == "*" and entry is not operand and self._is_of_scalars(entry)
            joined += factors_of(entry) if is_flat else [(operator, entry)]
        has_two_bars = [operator for operator, _ in joined[-2:]] == ["/", "/"]
        return product_of(one_fraction(joined) if has_two_bars and self._are_plain(joined) else joined)

    def _are_plain(self, factors: Sequence[Factor]) -> bool:
        """Return whether no factor holds an array, so that they may be put in any order."""
        return all(self.shapes.rank(part) == 0 for _, operand in factors for _, part in factors_of(operand))

    def _is_of_scalars(self, node: tree.Node) -> bool:
        return all(self.shapes.rank(part) == 0 for _, part in factors_of(node))

    def _of_matrix_product(self, factors: Sequence[Factor], indices: Indices) -> tree.Node | None:
        places = [k for k, (_, operand) in enumerate(factors) if self.shapes.rank(operand) != 0]
        chain = factors[places[0] : places[-1] + 1]
        if len(chain) != len(places) or any(operator not in ("*", "@") for operator, _ in chain):
            return None
        first, *middle, last = (operand for _, operand in chain)
        ranks = [self.shapes.rank(operand) for _, operand in chain]
        core: list[tree.Node | None] = [None]
        if len(indices) == 2 and ranks == [1, 1]:
            core = [self.at(first, indices[:1]), self.at(last, indices[1:])]
        elif len(indices) == 2 and set(ranks) == {2} and indices[0] == indices[1] and middle:
            core = [tree.Transpose(self._line(first, indices[0], 0)), *middle, self._line(last, indices[0], 1)]
        elif ranks == [2, 1] and not _is_ones(last) and (row := self._named_line(first, indices[0], 0)):
            core = [tree.Transpose(row), last]
        inner = [("*", part) for part in core if part is not None]
        if not inner:
            inner = [("*", self.shapes.given(tree.Subscript(product_of(chain), indices), SCALAR))]
        return product_of([*factors[: places[0]], *inner, *factors[places[-1] + 1 :]])

    def _named_line(self, matrix: tree.Node, index: tree.Node, axis: int) -> tree.Node | None:
        """Return a row (axis 0) or a column of a matrix as a column with a letter, as a[i] is of A."""
        if isinstance(matrix, tree.Transpose):
            return self._named_line(matrix.operand, index, 1 - axis)
        name = self.vocabulary.line_of(matrix.name, ("row", "column")[axis]) if isinstance(matrix, tree.Name) else None
        return name and self._with_other_axis(tree.Subscript(name, (index,)), matrix, axis)

    def _line(self, matrix: tree.Node, index: tree.Node, axis: int) -> tree.Node:
        if isinstance(matrix, tree.Transpose):
            return self._line(matrix.operand, index, 1 - axis)
        unnamed = tree.Subscript(matrix, (_WHOLE_AXIS, index) if axis else (index,))
        return self._named_line(matrix, index, axis) or self._with_other_axis(unnamed, matrix, axis)

    def _with_other_axis(self, line: tree.Node, matrix: tree.Node, axis: int) -> tree.Node:
        shape = self.shapes.of(matrix)
        return self.shapes.given(line, shape and Value(nodes.ZERO, (shape.axes[1 - axis],)))

    def _of_slice(self, array: tree.Subscript, indices: Indices) -> tree.Node | None:
        """A slice starts at 1, wherever it starts in its array."""
        shape, left, merged = self.shapes.of(array.base), list(indices), []
        if shape is None or any(set_of(axis.expr) for axis in shape.axes):
            return None
        if len(indices) != shape.rank - sum(not isinstance(written, tree.Span) for written in array.indices):
            return None  # A subset picks these entries, as in use[VEG].
        for written, axis in zip(array.indices, shape.axes, strict=False):
            if isinstance(written, tree.Span):
                start = written.lo or (None if axis.lo.number is None else tree.Number(axis.lo.number))
                if not isinstance(start, tree.Number):
                    return None
                written = shifted(left.pop(0), int(start.value) - 1)
            merged.append(written)
        return self.at(array.base, (*merged, *left))

    def _of_call(self, call: tree.Call, indices: Indices) -> tree.Node | None:
        match call.function, call.arguments:
            case "ones" | "zeros", _:
                return ONE if call.function == "ones" else ZERO
            case "diag", [matrix] if self.shapes.rank(matrix) == 2:
                return self.at(matrix, indices * 2)
            case "outer", [left, right]:
                return product_of([("*", self.at(left, indices[:1])), ("*", self.at(right, indices[1:]))])
            case "diff", [array, *_] if not isinstance(array, tree.Stack):
                return self._difference(call, indices)
            case "cumsum", [array] if (axis := self.axis_of(call)) is not None:
                return self._running_sum(array, axis, indices)
        axis, shape = self.reduced_axis(call), self.shapes.of(call.arguments[0]) if call.arguments else None
        if axis is None or shape is None or shape.axes[axis].lo.number is None:
            return None
        line = tree.Subscript(call.arguments[0], (*indices[:axis], _WHOLE_AXIS, *indices[axis:]))
        self.shapes.given(line, Value(nodes.ZERO, (nodes.Index(nodes.ONE, shape.axes[axis].size),)))
        keywords = tuple(item for item in call.keywords if item[0] != "axis")
        return tree.Call(call.function, (line, *call.arguments[1:]), keywords)

    def _difference(self, call: tree.Call, indices: Indices) -> tree.Node | None:
        """The differences start at 1, wherever their array does."""
        array, *more = call.arguments
        order, axis, shape = (
            more[0] if more else dict(call.keywords).get("k", ONE),
            self.axis_of(call),
            self.shapes.of(array),
        )
        if not isinstance(order, tree.Number) or axis is None or shape is None:
            return None
        start = shape.axes[axis].lo.number
        if start is None or set_of(shape.axes[axis].expr):
            return None
        before, index, after = indices[:axis], shifted(indices[axis], int(start) - 1), indices[axis + 1 :]
        return difference(lambda k: self.at(array, (*before, shifted(index, k), *after)), int(order.value))

    def _running_sum(self, array: tree.Node, axis: int, indices: Indices) -> tree.Node | None:
        shape = self.shapes.of(array)
        assert shape is not None
        whole = self.vocabulary.loops([shape.axes[axis]], [array, *indices])
        (binding,) = whole.bindings
        if set_of(shape.axes[axis].expr):
            return None
        loops = tree.Loops((replace(binding, span=tree.Span(binding.span.lo or ONE, indices[axis])),))
        with self.vocabulary.within(loops):
            body = self.at(array, (*indices[:axis], *letters_of(loops), *indices[axis + 1 :]))
        return tree.Reduction("sum", body, loops)


def _is_ones(node: tree.Node) -> bool:
    inner = node.operand if isinstance(node, tree.Transpose) else node
    return isinstance(inner, tree.Call) and inner.function == "ones"
