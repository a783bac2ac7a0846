"""The standard spellings of what people type, where they depend on the model's names and shapes.

Each function is asked only about a node that would be refused as it stands, and returns None if it has no one reading.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import Any

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.sets import key_axes
from lagrange.errors import LagrangeError
from lagrange.syntax.identity import Evaluate, Respelt, Unsized, sized
from lagrange.syntax.scope import Scope
from lagrange.syntax.values import Value, describe, quote
from lagrange.syntax.vocabulary import COLUMN, FUNCTION_SYNONYMS, INFINITY_SYNONYMS, NORM_ORDERS

_ONE = tree.Number(Fraction(1))
_MOST_RUN_TOGETHER = 12
_MATRIX_POWERS: dict[Fraction | None, tuple[str, ...]] = {
    Fraction(-1): ("inv",),
    Fraction(1, 2): ("sqrtm",),
    Fraction(-1, 2): ("sqrtm", "inv"),
}


def _times(factors: Sequence[tree.Node], at: tree.Node) -> tree.Node:
    first, *rest = factors
    return tree.Product(first, tuple(("*", factor) for factor in rest), place=at.place) if rest else first


def of_name(scope: Scope, node: tree.Name) -> tree.Node | None:
    """Read Inf, the entry a_ij, the matrix product Ax, and the product xy of scalar variables."""
    if not scope.is_free(node.name):
        return None
    if node.name in INFINITY_SYNONYMS:
        return replace(node, name="inf")
    array, _, letters = node.name.rpartition("_")
    indices = [letters] if letters in scope.indices else list(letters)
    if 0 < len(indices) <= len(key_axes(scope.axes(array))) and all(index in scope.indices for index in indices):
        positions = tuple(replace(node, name=index) for index in indices)
        return tree.Subscript(replace(node, name=array), positions, place=node.place)
    ranks = {name: scope.rank(name) for name in scope.places if name in node.name}
    matrices, vectors = ({name for name in ranks if ranks[name] == rank} for rank in (2, 1))
    # With scalar data among the factors, an undeclared mu would be read as m*u.
    scalars = {
        name for name in ranks if not ranks[name] and name in scope.symbols and scope.symbols[name].kind == "var"
    }
    names = _factors_of(node.name, matrices, matrices | vectors) or _factors_of(node.name, scalars, scalars)
    return _times([replace(node, name=name) for name in names], node) if names else None


def _factors_of(text: str, leading: set[str], last: set[str]) -> list[str] | None:
    """Return the only way to read the text as some of the `leading` names and one of the `last`, side by side."""

    def readings(rest: str) -> list[list[str]]:
        heads = [rest[:k] for k in range(1, len(rest)) if rest[:k] in leading]
        split = [[head, *tail] for head in heads for tail in readings(rest.removeprefix(head))]
        return [[rest], *split] if rest in last else split

    found = readings(text) if len(text) <= _MOST_RUN_TOGETHER else []
    return found[0] if len(found) == 1 else None


def of_call(scope: Scope, node: tree.Call, evaluate: Evaluate) -> tree.Node | None:
    """Read another language's name for a function, MATLAB's entry x(i), and the product a(x + 1)."""
    name, arguments = node.function, node.arguments
    if not scope.is_free(name) and name != COLUMN:
        return None if node.keywords else _of_declared_call(scope, node, evaluate)
    if name in FUNCTION_SYNONYMS:
        return replace(node, function=FUNCTION_SYNONYMS[name])
    match name, arguments if not node.keywords else ():
        case "transpose", [array]:
            return tree.Transpose(array, place=node.place)
        case "card", [members] if scope.dim_named(members):
            return members
        case "multiply", [left, right]:
            return tree.Product(left, ((".*", right),), place=node.place)
        case "pow", [base, exponent]:
            return tree.Power(base, exponent, place=node.place)
        case "log2" | "log10", [_]:
            radix = tree.Call("log", (tree.Number(Fraction(name.removeprefix("log"))),))
            return tree.Product(replace(node, function="log"), (("/", radix),), place=node.place)
        case "vertcat", [_, *_]:
            if not any(is_block(row, evaluate) or evaluate(row).row for row in arguments):
                return tree.Stack(arguments, place=node.place)
            return tree.Stack(tuple(tree.Stack((row,), place=row.place) for row in arguments), place=node.place)
    return None


def of_norm(scope: Scope, node: tree.Call) -> tree.Node | None:
    """Read norm(X, fro) and norm(X, nuc), whose orders lack their quotes."""
    match node:
        case tree.Call("norm", [array, tree.Name(word) as order]) if word in NORM_ORDERS and scope.is_free(word):
            return replace(node, arguments=(array, tree.Text(NORM_ORDERS[word], place=order.place)))
    return None


def is_block(node: tree.Node, evaluate: Evaluate) -> bool:
    """Return whether the node is a matrix, as a multiple of I is before it has a size."""
    try:
        return evaluate(node).rank == 2
    except Unsized:
        return True


def _of_declared_call(scope: Scope, node: tree.Call, evaluate: Evaluate) -> tree.Node | None:
    name, rank = tree.Name(node.function, place=node.place), scope.rank(node.function)
    values = list(map(evaluate, node.arguments))
    if len(values) in (rank, len(key_axes(scope.axes(node.function)))) and not any(
        value.axes or value.expr.variables for value in values
    ):
        return tree.Subscript(name, node.arguments, place=node.place)
    # Without a sum in the brackets, f(x) is more likely meant as a function.
    if len(values) == 1 and isinstance(node.arguments[0], tree.Sum) and (rank == 0 or values[0].axes):
        return _times([name, *node.arguments], node)
    return None


def of_power(scope: Scope, node: tree.Power, evaluate: Evaluate) -> tree.Node | None:
    """Read e^x, and the transposes in A^T and c^Tx."""
    base, exponent = node.base, node.exponent
    if base == tree.Name("e") and scope.is_free("e"):
        if evaluate(exponent).rank > 1 and not node.entrywise:
            mend = f"write  exp({quote(exponent)})  for the entries; the matrix exponential is not supported"
            raise LagrangeError("e^ of a matrix could mean the matrix exponential, or that of each entry", mend)
        return tree.Call("exp", (exponent,), place=node.place)
    word = exponent.name if isinstance(exponent, tree.Name) else getattr(exponent, "function", "")
    if not word.startswith("T") or not scope.is_free("T") or not scope.is_free(word) or node.entrywise:
        return None
    transposed = tree.Transpose(base, place=node.place)
    if isinstance(exponent, tree.Call):
        is_factor = word == "T" and len(exponent.arguments) == 1 and not exponent.keywords
        return _times([transposed, *exponent.arguments], node) if is_factor else None
    if word == "T":
        return transposed if base == _ONE or evaluate(base).axes else None
    factor = tree.Name(word[1:], place=exponent.place)
    return _times([transposed, factor], node) if scope.rank(factor.name) or of_name(scope, factor) else None


def of_matrix_power(scope: Scope, node: tree.Power, base: Value, exponent: Value) -> tree.Node | None:
    """Read A^-1, and the root P^(1/2) of a psd matrix. NumPy's ** is left alone, as it works entry by entry there."""
    if base.rank != 2 or not ranges.same_range(*base.axes) or exponent.axes or (node.place and "**" in node.place.text):
        return None
    symbol = scope.symbols.get(node.base.name) if isinstance(node.base, tree.Name) else None
    functions = _MATRIX_POWERS.get(exponent.expr.number, ())
    if not functions or ("sqrtm" in functions and not (symbol and symbol.definite)):
        return None
    return reduce(lambda inner, name: tree.Call(name, (inner,), place=node.place), functions, node.base)


def of_declared(scope: Scope, item: tree.Declared) -> tree.Declared | None:
    """Read x in R, x in R^n, A in R^(m x n) and X in S^n."""
    if item.shape is not None or not item.attributes or item.attributes[0].kind != "range":
        return None
    first, *others = item.attributes
    space, sizes = first.values[1], list[tree.Node]()
    if isinstance(space, tree.Power):
        sizes, space = [space.exponent], space.base
    if first.values[0] != _ONE or not isinstance(space, tree.Name) or not scope.is_free(space.name):
        return None
    match space.name, sizes:
        case "S", [size]:
            sizes, others = [size, size], [tree.Attribute("symmetric", place=first.place), *others]
        case "R" | "ℝ", [tree.Product(rows, [("*", tree.Name("x")), ("*", columns)])]:
            sizes = [rows, columns]
        case "R" | "ℝ", [tree.Product(tree.Name() as rows, [("*", tree.Name() as columns)])]:
            sizes = [rows, columns]
        case "R" | "ℝ", [] | [tree.Name() | tree.Number() | tree.Sum()]:
            pass
        case _:
            return None
    shape = tree.Loops(tuple(tree.Binding(None, tree.Span(None, size)) for size in sizes)) if sizes else None
    return replace(item, shape=shape, attributes=tuple(others))


def is_row_of_ones(scope: Scope, node: tree.Node) -> bool:
    if isinstance(node, tree.Power):
        return node.base == _ONE and node.exponent == tree.Name("T") and scope.is_free("T")
    return isinstance(node, tree.Transpose) and node.operand == _ONE


def of_ones(node: tree.Product, step: int, evaluate: Evaluate) -> tree.Node | None:
    """Read the 1' that is operand `step` of a product: 1'*x is sum(x), and 1'*A*1 has a vector of ones at each end."""
    operators, operands = ["*", *(sign for sign, _ in node.rest)], [node.first, *(part for _, part in node.rest)]
    if step and operands[step - 1] == _ONE and operators[step - 1 : step + 1] == ["*", "*"]:
        raise Unsized(operands[step - 1], operands[step])
    if step == len(node.rest) or not {*operators[step : step + 2]} <= {"*", "@"}:
        return None
    ones, array = operands[step : step + 2]
    value = evaluate(array)
    if value.rank not in (1, 2) or value.row:
        mend = "write sum(x) for the sum of the entries, or ones(n) for a vector of ones"
        raise LagrangeError(f"1' needs a vector or a matrix after it, but {quote(array)} {describe(value)}", mend)
    if value.rank == 1 and set(operators) <= {"*", "/"} and not any(evaluate(part).axes for part in operands[:step]):
        operands[step : step + 2] = [tree.Call("sum", (array,), place=ones.place)]
        del operators[step + 1]
    else:
        operands[step] = tree.Transpose(sized("ones", value.axes[0].size, ones), place=ones.place)
        for k in range(step + 2, len(operands)):
            if operands[k] == _ONE and operators[k] in ("*", "@") and (before := evaluate(operands[k - 1])).axes:
                operands[k] = sized("ones", before.axes[-1].size, operands[k])
    rest = tuple(zip(operators[1:], operands[1:], strict=True))
    return tree.Product(operands[0], rest, place=node.place) if rest else operands[0]


def of_row_sums(node: tree.Node, value: Value) -> tree.Node | None:
    """Read P*1 beside a vector, where the 1 cannot be a number."""
    if value.rank != 2 or not isinstance(node, tree.Product) or node.rest[-1] != ("*", _ONE):
        return None
    return replace(node, rest=(*node.rest[:-1], ("*", sized("ones", value.axes[1].size, node.rest[-1][1]))))


def standardized(part: Any, respelt: Respelt) -> Any:
    """Return a part of a document with each respelt node replaced."""
    if isinstance(part, tuple):
        return tuple(standardized(item, respelt) for item in part)
    if not isinstance(part, tree.Placed | tree.Document):
        return part
    if id(part) in respelt:
        return standardized(respelt[id(part)][1], respelt)
    result = replace(part, **{name: standardized(field, respelt) for name, field in vars(part).items()})
    for typed, standard in zip(_tightly_bound(part), _tightly_bound(result), strict=True):
        if _is_run_together(typed, standard):
            raise LagrangeError(
                f"{quote(typed)} is a product with no operator, so what is attached to it could apply to a part of it",
                f"write  {quote(standard)}  with brackets around what is meant",
                typed.place,
            )
    return _flattened(part, result) if isinstance(part, tree.Product) and isinstance(result, tree.Product) else result


def _is_run_together(typed: tree.Node, standard: tree.Node) -> bool:
    if isinstance(typed, tree.Product) or not isinstance(standard, tree.Product):
        return False
    return all(operator == "*" for operator, _ in standard.rest)


def _tightly_bound(part: tree.Placed | tree.Document) -> tuple[tree.Node, ...]:
    match part:
        case tree.Power(base, exponent):
            return base, exponent
        case tree.Transpose(operand) | tree.Subscript(operand):
            return (operand,)
        case tree.Product(_, rest):
            return tuple(operand for operator, operand in rest if "/" in operator)
    return ()


def _flattened(typed: tree.Product, standard: tree.Product) -> tree.Product:
    """Return x'*(A*x), which was typed x'Ax, as x'*A*x."""
    if any(operator not in ("*", "/") for operator, _ in typed.rest):
        return standard
    chain: list[tuple[str, tree.Node]] = []
    pairs = zip((("*", typed.first), *typed.rest), (("*", standard.first), *standard.rest), strict=True)
    for (_, before), (operator, operand) in pairs:
        if isinstance(operand, tree.Product) and _is_run_together(before, operand):
            chain += [(operator, operand.first), *operand.rest]
        else:
            chain.append((operator, operand))
    return replace(standard, first=chain[0][1], rest=tuple(chain[1:]))
