"""The measure by which one spelling of a formula is preferred to another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeGuard

from lagrange import tree
from lagrange.printing.fold.layout import ONE
from lagrange.syntax.traversal import descendants

# These take more effort to read than their symbols say.
_EFFORT_OF_CALLS = {"ones": 3, "zeros": 3, "diag": 6}
_EFFORT_OF_A_CONDITION_AS_A_NUMBER = 3
_EFFORT_OF_A_SLICE = 4
_EFFORT_OF_A_NESTED_SUM = 3
_SIZE_OF_A_FILTER = 3
"""A filter is set in small print under its sum, so its length matters little."""


def page_size(*roots: tree.Placed) -> int:
    """Count the names, numbers, operators and keywords, and add a little for each construct that is hard to read."""
    return sum(map(_size, roots))


def _size(node: tree.Placed) -> int:
    match node:
        case tree.Name() | tree.Number():
            return 1
        case tree.Subscript(base, indices):
            return page_size(base, *indices) + _EFFORT_OF_A_SLICE * sum(isinstance(i, tree.Span) for i in indices)
        case tree.Product(first, rest):
            return _size_of_operands([first, *(operand for _, operand in rest)])
        case tree.Sum(terms):
            # The 1 is free, so that (1 + r)*x is shorter than x + r*x.
            ones = sum(term == ONE for _, term in terms) if len(terms) > 1 else 0
            return _size_of_operands(term for _, term in terms) + (terms[0][0] < 0) - ones
        case tree.Call(function, arguments):
            return 1 if is_difference_matrix(node) else 1 + _EFFORT_OF_CALLS.get(function, 0) + page_size(*arguments)
        case tree.Reduction(_, body, loops):
            return 1 + page_size(body, loops) + _EFFORT_OF_A_NESTED_SUM * count_of_sums(body)
        case tree.Loops(bindings, condition):
            return 1 + page_size(*bindings) + (0 if condition is None else _SIZE_OF_A_FILTER)
        case tree.Binding(_, span):
            return len(node.keys) + bool(node.keys) + _size(span)
    fields = [item for field in vars(node).values() for item in (field if isinstance(field, tuple) else (field,))]
    inside = page_size(*(item for item in fields if isinstance(item, tree.Placed)))
    if isinstance(node, tree.Span):
        return inside + (node.lo is not None)
    return inside + (3 if isinstance(node, tree.Definition) else 0 if isinstance(node, tree.Stack) else 1)


def _size_of_operands(operands: Iterable[tree.Node]) -> int:
    conditions = tree.Comparison | tree.Logic
    return (
        sum(1 + _size(node) + _EFFORT_OF_A_CONDITION_AS_A_NUMBER * isinstance(node, conditions) for node in operands)
        - 1
    )


def is_difference_matrix(node: tree.Placed) -> TypeGuard[tree.Call]:
    if not isinstance(node, tree.Call) or node.function != "diff":
        return False
    return isinstance(node.arguments[0], tree.Call) and node.arguments[0].function == "eye"


def has_differences(*roots: tree.Placed) -> bool:
    """Say whether there is a difference operator that indices could spell only with cases for its ends."""
    calls = (node for root in roots for node in descendants(root) if isinstance(node, tree.Call))
    return any(is_difference_matrix(call) or _is_padded_difference(call) for call in calls)


def _is_padded_difference(call: tree.Call) -> bool:
    return call.function == "diff" and isinstance(call.arguments[0], tree.Stack)


def mixes_notations(root: tree.Placed) -> bool:
    """Say whether an inner product stands beside a sum that a book would write with its index."""
    has_formula = any(not isinstance(call.arguments[0], tree.Name) for call in _calls(root, "sum"))
    has_product = any(isinstance(node, tree.Transpose) for node in descendants(root))
    return has_product and (has_formula or count_of_sums(root) > 0)


def scales_by_line_sums(root: tree.Placed) -> bool:
    """Say whether there is a matrix such as diag(1 ./ (A*ones(n))), which an index says more plainly."""
    return any(any(_calls(diagonal, "ones")) for diagonal in _calls(root, "diag"))


def _calls(root: tree.Placed, function: str) -> Iterator[tree.Call]:
    return (node for node in descendants(root) if isinstance(node, tree.Call) and node.function == function)


def count_of_sums(root: tree.Placed) -> int:
    return sum(isinstance(node, tree.Reduction) for node in descendants(root))


def plainly_shorter(matrix_form: tree.Placed, indexed: tree.Placed) -> bool:
    """Say whether matrix notation is shorter, and needs no more slices, blocks or filled arrays than indices do."""
    return page_size(matrix_form) < page_size(indexed) and count_of_fillers(matrix_form) <= count_of_fillers(indexed)


def count_of_fillers(root: tree.Placed) -> int:
    """Count the slices, stacks and arrays of constants that serve only to make shapes fit."""
    count = 0
    for node in descendants(root):
        if isinstance(node, tree.Call):
            count += node.function in _EFFORT_OF_CALLS
            # The zeros around the argument of diff belong to that operator.
            count -= _is_padded_difference(node)
        elif isinstance(node, tree.Subscript):
            count += sum(isinstance(index, tree.Span) for index in node.indices)
        elif isinstance(node, tree.Reduction):
            # A sum of diagonal matrices is worse than one diagonal matrix of sums.
            count += isinstance(node.body, tree.Call) and node.body.function == "diag"
        else:
            count += isinstance(node, tree.Comprehension | tree.Stack)
    return count
