"""An expression with no solver's names, with indices where a book uses them, and with its vectors of ones shown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.members import set_of
from lagrange.algebra.nodes import Index, Tensor
from lagrange.algebra.normal import product
from lagrange.atoms.base import forms_of
from lagrange.atoms.typesetting import Definition
from lagrange.printing.fold.notation_builder import fold_tensor
from lagrange.printing.textbook.arithmetic import (
    ONE,
    ZERO,
    Factor,
    factors_of,
    one_fraction,
    product_of,
    signed,
    sum_of,
    terms_of,
    unsigned,
)
from lagrange.printing.textbook.definitions import perspective, written_out
from lagrange.printing.textbook.entries import Entries
from lagrange.printing.textbook.matrices import as_blocks, with_difference_matrix
from lagrange.printing.textbook.shapes import EXTREMA, SCALAR, Shapes, span_of
from lagrange.printing.textbook.vocabulary import Vocabulary, letters_of
from lagrange.syntax.traversal import map_children
from lagrange.syntax.values import Value

_EVEN_FUNCTIONS = ("norm", "abs")
_FRACTIONAL_LIMIT = "a sum up to a fractional limit takes that share of its last term"


class Expressions:
    def __init__(self, shapes: Shapes, vocabulary: Vocabulary) -> None:
        self.shapes, self.vocabulary = shapes, vocabulary
        self.entries = Entries(shapes, vocabulary)

    def restated(self, node: tree.Node) -> tree.Node:
        shape, new = self.shapes.of(node), self._rewritten(node)
        if new is not None:
            return self.restated(self.shapes.given(new, shape))
        return self.shapes.given(self._with_restated_parts(node), shape)

    def _with_restated_parts(self, node: tree.Node) -> tree.Node:
        match node:
            case tree.Name() | tree.Number():
                return node
            case tree.Sum():
                return self._sum(node)
            case tree.Product():
                return self._product(node)
            case tree.Reduction() | tree.Comprehension():
                with self.vocabulary.within(node.loops):
                    looped = map_children(node, self.restated)
                sign, body = unsigned(looped.body)
                is_sum = isinstance(looped, tree.Reduction) and looped.function == "sum"
                return (
                    signed(sign, self.shapes.given(replace(looped, body=body), self.shapes.of(node)))
                    if is_sum
                    else looped
                )
            case tree.Subscript():
                entry = map_children(node, self.restated)
                sign, array = unsigned(entry.base) if len(terms_of(entry.base)) == 1 else (1, entry.base)
                return signed(sign, self.shapes.given(replace(entry, base=array), self.shapes.of(node)))
            case tree.Call(function):
                call = map_children(node, self.restated)
                if (typeset := forms_of(function).typeset) and typeset.meaning:
                    self.vocabulary.glossary[typeset.meaning] = None
                if function in _EVEN_FUNCTIONS and call.arguments and not isinstance(node.arguments[0], tree.Sum):
                    return replace(call, arguments=(unsigned(call.arguments[0])[1], *call.arguments[1:]))
                return call
        return map_children(node, self.restated)

    def _sum(self, node: tree.Sum) -> tree.Node:
        """Brackets that were written stay; a term that only now became a sum joins the others."""
        terms, shape = [], self.shapes.of(node)
        for sign, term in node.terms:
            new = self.restated(self.spread(term, shape))
            terms += [(sign, new)] if isinstance(term, tree.Sum) else terms_of(new, sign)
        return sum_of(terms)

    def _product(self, node: tree.Product) -> tree.Node:
        """A factor that only now became a product, or a negation, joins the others."""
        factors, sign, is_scalar, fraction_ends = list[Factor](), 1, True, 0
        for operator, operand in factors_of(node):
            new = self.restated(operand)
            if not isinstance(operand, tree.Sum):
                flip, new = unsigned(new)
                sign *= flip
            if (
                isinstance(new, tree.Product)
                and not isinstance(operand, tree.Product)
                and operator == "*"
                and is_scalar
            ):
                bars = [k for k, (inner, _) in enumerate(factors_of(new), len(factors) + 1) if inner == "/"]
                factors, fraction_ends = factors + factors_of(new), max(bars, default=fraction_ends)
            else:
                fraction_ends += operator == "/" and fraction_ends == len(factors) > 0
                factors.append((operator, new))
            is_scalar &= self.shapes.rank(operand) == 0
        fraction = factors[:fraction_ends]
        if fraction and all(self.shapes.rank(part) == 0 and operator in ("*", "/") for operator, part in fraction):
            factors[:fraction_ends] = one_fraction(fraction)
        return signed(sign, self.shapes.given(product_of(factors), self.shapes.of(node)))

    def spread(self, scalar: tree.Node, shape: Value | None) -> tree.Node:
        """Return a scalar that meets a vector or a matrix as a multiple of ones, and anything else as it is."""
        if shape is None or shape.rank not in (1, 2) or self.shapes.rank(scalar) != 0 or scalar == ZERO:
            return scalar
        ones = [self._ones(axis, row=shape.row or k > 0) for k, axis in enumerate(shape.axes)]
        sign, size = unsigned(scalar) if len(terms_of(scalar)) == 1 else (1, scalar)
        is_flat = all(self.shapes.rank(part) == 0 for _, part in factors_of(size))
        factors = [*(factors_of(size) if is_flat else [("*", size)]), *(("*", vector) for vector in ones)]
        return self.shapes.given(signed(sign, self.shapes.given(product_of(factors), shape)), shape)

    def _ones(self, axis: Index, *, row: bool = False) -> tree.Node:
        """A range in place of its size says that the neighbours show it."""
        column = self.shapes.given(tree.Call("ones", (span_of(axis),)), replace(SCALAR, axes=(axis,)))
        return self.shapes.given(tree.Transpose(column), replace(SCALAR, axes=(axis,), row=True)) if row else column

    def _rewritten(self, node: tree.Node) -> tree.Node | None:
        """Return the node with its outermost operation put as a book would, or None if it already is."""
        match node:
            case tree.Call():
                return self._call(node)
            case tree.Product():
                return self._inner_product(factors_of(node))
            case tree.Subscript(tree.Call("eye"), [position]) if not isinstance(position, tree.Span):
                name = self.vocabulary.unit_vector()
                return name and self.shapes.given(tree.Subscript(name, (position,)), self.shapes.of(node))
            case tree.Subscript(base, indices) if self.shapes.rank(node) == 0 and self.entries.reads_better_by_entry(
                base
            ):
                if len(indices) != self.shapes.rank(base):
                    return None  # Some of them are the keys of one member of a set.
                entry = self.entries.at(base, indices)
                return None if entry == node else entry
            case tree.Reduction("mean", _, tree.Loops(bindings, None)):
                if all(binding.span.lo in (None, ONE) and not binding.pattern for binding in bindings):
                    count = product_of(("*", binding.span.hi or ONE) for binding in bindings)
                    total = self.shapes.given(replace(node, function="sum"), self.shapes.of(node))
                    return product_of([("/", self.shapes.given(count, SCALAR)), ("*", total)])
        return None

    def _call(self, call: tree.Call) -> tree.Node | None:
        shape, axis = self.shapes.of(call), self.entries.reduced_axis(call)
        if shape is not None and not shape.rank and axis is not None:
            return replace(call, keywords=tuple(item for item in call.keywords if item[0] != "axis"))
        if call.function == "sum" and axis is not None and (total := self._with_ones(call.arguments[0], axis)):
            return total
        if shape is not None and (
            axis is not None or call.function == "cumsum" or self._resembles_matrix_function(call)
        ):
            return self._comprehension(call, shape)
        match call.function, call.arguments:
            case "scaled", [inner, scale]:
                return perspective(inner, scale, self.shapes)
            case "diff", _:
                return with_difference_matrix(call, self.entries)
            case "hstack" | "vstack" | "bmat", _:
                return as_blocks(call, self.shapes)
            case "numel" | "nrows", [array] if value := self.shapes.of(array):
                axes = value.axes if call.function == "numel" else value.axes[:1]
                return fold_tensor(Tensor(product(axis.size for axis in axes)))
            case "dot", [left, right] if self.entries.holds_function(left) or self.entries.holds_function(right):
                return self._sum_of_products(left, right)
            case function, [array] if function in ("sum", "prod", "mean", *EXTREMA) and not call.keywords:
                return self._reduction(EXTREMA.get(function, function), array)
        return self._definition(call)

    def _definition(self, call: tree.Call) -> tree.Node | None:
        if not isinstance(forms_of(call.function).typeset, Definition):
            return None
        new = written_out(call, self.shapes, self.vocabulary.free_letter([call]))
        if isinstance(new, tree.Reduction):
            limit = new.loops.bindings[0].span.hi or ONE
            value = self.shapes.of(limit)
            if value is None or not ranges.is_integer(value.expr):
                self.vocabulary.glossary[_FRACTIONAL_LIMIT] = None
        return new

    def _resembles_matrix_function(self, call: tree.Call) -> bool:
        """A book would mean the matrix logarithm by log(X) of a square matrix."""
        shape = self.shapes.of(call)
        is_square = shape is not None and shape.rank == 2 and ranges.same_range(*shape.axes)
        return is_square and forms_of(call.function).entrywise

    def _comprehension(self, array: tree.Node, shape: Value) -> tree.Node | None:
        loops = self.vocabulary.loops(shape.axes, [array])
        with self.vocabulary.within(loops):
            entry = self.entries.at(array, letters_of(loops))
        if isinstance(entry, tree.Subscript) and entry.base is array:
            return None
        column = self.shapes.given(tree.Comprehension(entry, loops), replace(shape, row=False))
        return tree.Transpose(column) if shape.row else column

    def _with_ones(self, matrix: tree.Node, axis: int) -> tree.Node | None:
        """Return the sums along an axis as a product with ones."""
        shape = self.shapes.of(matrix)
        if shape is None or shape.rank != 2 or self.entries.reads_better_by_entry(matrix):
            return None
        turned = matrix if axis else self.shapes.given(tree.Transpose(matrix), replace(shape, axes=shape.axes[::-1]))
        return tree.Product(turned, (("*", self._ones(shape.axes[axis])),))

    def _reduction(self, function: str, array: tree.Node) -> tree.Node | None:
        """A plain sum of a vector is left, to be set as a product with ones."""
        shape = self.shapes.of(array)
        if shape is None:
            return None
        if not shape.rank:
            return array
        if function == "mean":
            if not self.entries.reads_better_by_entry(array):
                return None
            count, total = (self.shapes.given(tree.Call(name, (array,)), SCALAR) for name in ("numel", "sum"))
            return product_of([("/", count), ("*", total)])
        if isinstance(array, tree.Subscript) and function == "sum" and any(set_of(axis.expr) for axis in shape.axes):
            return self._sum_over_keys(array, shape)
        lists = [part for part in self.shapes.arrays_in(array) if self.entries.is_list(part)]
        if lists and isinstance(lists[0], tree.Stack):
            positions = (tree.Number(Fraction(k + 1)) for k in range(len(lists[0].items)))
            return _combined(function, [self.entries.at(array, (position,)) for position in positions])
        if function == "sum" and not self.entries.reads_better_by_entry(array) and not self._is_line(array):
            if shape.rank == 2 and not isinstance(array, tree.Name):
                return product_of(
                    [("*", self._ones(shape.axes[0], row=True)), ("*", array), ("*", self._ones(shape.axes[1]))]
                )
            if self.shapes.is_column(array):
                return None
        loops = self.vocabulary.loops(shape.axes, [array])
        with self.vocabulary.within(loops):
            return tree.Reduction(function, self.entries.at(array, letters_of(loops)), loops)

    def _sum_over_keys(self, array: tree.Subscript, shape: Value) -> tree.Node | None:
        """Write sum(ship[k, :]) as a sum over (k, j) in LINKS."""
        dim = set_of(shape.axes[0].expr)
        if dim is None or self.shapes.rank(array.base) != 1 or tree.Span(None, None) not in array.indices:
            return None
        keys = list(array.indices)
        for place, key in enumerate(keys):
            if isinstance(key, tree.Span):
                keys[place] = tree.Name(self.vocabulary.free_letter([array, *keys]))
        entry = self.shapes.given(tree.Subscript(array.base, tuple(keys)), SCALAR)
        over = tree.Binding(None, tree.Span(None, tree.Name(dim.name)), tuple(keys))
        return tree.Reduction("sum", entry, tree.Loops((over,))) if len(keys) > 1 else None

    def _is_line(self, array: tree.Node) -> bool:
        """Return whether it is a row or a column of another array."""
        return isinstance(array, tree.Subscript) and all(
            not isinstance(index, tree.Span) or index.hi is None for index in array.indices
        )

    def _inner_product(self, factors: Sequence[Factor]) -> tree.Node | None:
        """Write q'*exp(x) as a sum."""
        start = next((k for k, (_, operand) in enumerate(factors) if self.shapes.rank(operand) != 0), len(factors))
        match factors[start : start + 2]:
            case [("*", row), ("*" | "@", column)] if self.shapes.is_row(row) and self.shapes.is_column(column):
                left = row.operand if isinstance(row, tree.Transpose) else row
                if self.entries.holds_function(left) or self.entries.holds_function(column):
                    total = self._sum_of_products(left, column)
                    return product_of([*factors[:start], ("*", total), *factors[start + 2 :]])
        return None

    def _sum_of_products(self, left: tree.Node, right: tree.Node) -> tree.Node:
        entrywise = self.shapes.given(tree.Product(left, ((".*", right),)), self.shapes.of(left))
        return self.shapes.given(tree.Call("sum", (entrywise,)), SCALAR)


def _combined(function: str, entries: Sequence[tree.Node]) -> tree.Node:
    if function == "sum":
        return sum_of(term for entry in entries for term in terms_of(entry))
    return product_of(("*", entry) for entry in entries) if function == "prod" else tree.Call(function, tuple(entries))
