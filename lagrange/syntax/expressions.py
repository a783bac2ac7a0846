"""From the tree of an expression to its entry in the index algebra."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lagrange import tree
from lagrange.algebra.arrays import INFINITY
from lagrange.algebra.members import keys_of
from lagrange.algebra.nodes import Tensor, as_expr
from lagrange.algebra.normal import symbol_array
from lagrange.algebra.rewrite import number_of
from lagrange.atoms.power import power
from lagrange.errors import LagrangeError
from lagrange.syntax import abstract, domains, identity, limits, respelling
from lagrange.syntax.identity import Unsized
from lagrange.syntax.implied_ranges import with_ranges
from lagrange.syntax.indexing import Indexing
from lagrange.syntax.notation import Level
from lagrange.syntax.products import multiply_chain
from lagrange.syntax.scope import Scope
from lagrange.syntax.stacks import is_matrix, stack
from lagrange.syntax.suggest import nearest
from lagrange.syntax.traversal import descendants
from lagrange.syntax.tuples import over_members
from lagrange.syntax.values import Value, describe, mismatch, quote, shared_shape, value_of
from lagrange.syntax.vocabulary import COMPLEX_WORDS, complex_refusal

_TAKE_SIZES = ("ones", "zeros", "eye")
_TAKE_LISTS = ("hstack", "vstack")
_IGNORE_ZEROS = ("sum", "norm", "sum_squares")
_KEEP_SIZE = (tree.Name, tree.Sum, tree.Product, tree.Transpose)
_OTHER_NAMES = {
    "entropy": "sum(entr(x))",
    "square_pos": "pos(x)^2",
    "sum_square": "sum_squares(x), or sum_squares(X, axis=0) for each column",
    "hinge": "pos(1 - u)",
    "norm_fro": 'norm(X, "fro")',
    "matmul": "A*B",
    "prod": "geo_mean(x)^n",
    "range": "1..n",
    "first": "1, the position of the first member",
    "last": "the name of the set, which as a number is its last position",
    "ord": "the index itself, which as a number is its position",
    "prev": "t - 1",
    "next": "t + 1",
    **dict.fromkeys(("len", "length", "size"), "the name of a dim, such as n"),
}


def _count_subscripts(node: tree.Node) -> int:
    return sum(isinstance(part, tree.Subscript) for part in descendants(node))


class Expressions(Indexing):
    """Each kind of node has a method of its name."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.seen: dict[int, Value] = {}
        """The value of each node so far, by its `id`."""
        self.respelt: identity.Respelt = {}

    def value(self, node: tree.Node) -> Value:
        try:
            if id(node) in self.respelt:
                value = self.value(self.respelt[id(node)][1])
            elif isinstance(node, tree.Tuple):
                raise LagrangeError("round brackets hold one expression", "write a vector in square ones, as in [1, 2]")
            else:
                value = getattr(self, type(node).__name__.lower())(node)
        except LagrangeError as error:
            if isinstance(error, Unsized) and not isinstance(node, _KEEP_SIZE):
                raise error.final() from None
            error.place = error.place or node.place
            raise
        self.seen[id(node)] = value
        return value

    def _as(self, standard: tree.Node, typed: tree.Node) -> Value:
        """Return the value of the standard spelling, which stands for what was typed from now on."""
        self.respelt[id(typed)] = typed, standard
        return self.value(standard)

    def ranged(self, loops: tree.Loops, bodies: Sequence[tree.Node], in_order: bool | None = False) -> tree.Loops:
        """Return the loops with the ranges that were left to the arrays in `bodies`.

        They run over the members of a set where they can. See `over_members` for `in_order`; None keeps every axis.
        """
        complete = loops if in_order is None else over_members(loops, self.scope.symbols, in_order)
        if (complete := with_ranges(self.scope, complete, bodies)) is not loops:
            self.respelt[id(loops)] = loops, complete
        return complete

    def reduction(self, node: tree.Reduction) -> Value:
        return super().reduction(replace(node, loops=self.ranged(node.loops, [node.body])))

    def comprehension(self, node: tree.Comprehension) -> Value:
        return super().comprehension(replace(node, loops=self.ranged(node.loops, [node.body], None)))

    def alike(self, nodes: Sequence[tree.Node]) -> list[Value]:
        """Return the values of operands that are combined entry by entry."""
        values = identity.side_by_side(nodes, self.finite, identity.like_entries, self.respelt)
        for k, node in enumerate(nodes if any(value.rank == 1 for value in values) else ()):
            if standard := respelling.of_row_sums(node, values[k]):
                values[k] = self._as(standard, node)
        return values

    def finite(self, node: tree.Node) -> Value:
        value = self.value(node)
        if "inf" in value.expr.names:
            mend = "it serves as a bound or a value in a declaration, and in norm(x, inf); leave this part out"
            raise LagrangeError("inf cannot be computed with", mend, node.place)
        return value

    def number(self, node: tree.Number) -> Value:
        return Value(as_expr(node.value))

    def text(self, node: tree.Text) -> Value:
        mend = f"a label stands in a subscript or a comparison; its position in a set S is  S[{quote(node)}]"
        raise LagrangeError(f"{quote(node)} is text, not a number", mend)

    def name(self, node: tree.Name) -> Value:
        scope, name = self.scope, node.name
        if name in scope.indices:
            return Value(scope.keys.get(name, scope.indices[name].expr))
        if atom := abstract.atom_named(scope, name):
            raise abstract.misused(atom)
        formula = scope.formulas.get(name)
        if name in scope.symbols:
            array = symbol_array(scope.symbols[name])
            if len(keys := keys_of(array.expr)) == 1:
                array = array.with_entry(keys[0])  # A look-up into a subset is a member of the whole, as an index is.
        elif formula is not None:
            array = formula.tensor.fresh()
        elif name == "inf":
            return Value(INFINITY)
        elif name == "I" and scope.is_free(name) and not self.in_index:
            raise Unsized(node)
        elif standard := respelling.of_name(scope, node):
            return self._as(standard, node)
        else:
            raise scope.unknown(node, self.in_index)
        return value_of(array) if formula is None else replace(formula, expr=array.expr, axes=array.axes)

    def sum(self, node: tree.Sum) -> Value:
        signs, nodes = zip(*node.terms, strict=True)
        values = self.alike(nodes) if len(nodes) > 1 else [self.value(nodes[0])]
        shape = shared_shape("add or subtract", nodes, values)
        entries = (value.over(shape.axes) for value in values)
        expr = domains.add([entry if sign > 0 else -entry for sign, entry in zip(signs, entries, strict=True)])
        limits.check_terms(expr)
        spreads = (
            value.spread if value.axes else part for part, value in zip(nodes, values, strict=True) if value.expr
        )
        return Value(expr, shape.axes, shape.row, next(filter(None, spreads), None) if shape.rank == 2 else None)

    def product(self, node: tree.Product) -> Value:
        chain = (("*", node.first), *node.rest)
        for step, (_, operand) in enumerate(chain):
            is_ones = id(operand) not in self.respelt and respelling.is_row_of_ones(self.scope, operand)
            if is_ones and (standard := respelling.of_ones(node, step, self.value)):
                return self._as(standard, node)
        written = [
            (position, operand)
            for position, (operator, operand) in enumerate(chain)
            if isinstance(operand, tree.Comparison | tree.Logic) and "/" not in operator
        ]
        tests: dict[int, Value] = {}
        with self.scope.nested():
            # A test may keep another's subscripts in range, as in (t >= 1)*(w[t] > 0), so the plainest come first.
            for position, operand in sorted(written, key=lambda item: _count_subscripts(item[1])):
                test = tests[position] = self.value(operand)
                if not test.axes:
                    self.scope.guard *= test.expr
            operators, nodes = zip(*chain, strict=True)
            tested = {id(nodes[position]): test for position, test in tests.items()}
            operands = identity.side_by_side(
                nodes,
                lambda part: tested.get(id(part)) or self.finite(part),
                identity.in_product(operators),
                self.respelt,
            )
        result = multiply_chain(node, operands)
        if all(test.expr for test in tests.values()):
            domains.require_kept((operand.expr for operand in operands), result.expr)
        return result

    def power(self, node: tree.Power) -> Value:
        if standard := respelling.of_power(self.scope, node, self.value):
            return self._as(standard, node)
        base = self.finite(node.base)
        shown = quote(node.base, Level.ATOM) if base.axes else ""
        if base.axes and node.exponent == tree.Name("T") and base.rank > 1:
            raise LagrangeError("^T does not transpose in a model that has a T", f"write  {shown}'")
        exponent = self.finite(node.exponent)
        if not node.entrywise and max(base.rank, exponent.rank) > 1:
            if standard := respelling.of_matrix_power(self.scope, node, base, exponent):
                return self._as(standard, node)
            named = {"-1": f"inv({shown})", "1/2": f"sqrtm({shown})"}
            product = named.get(str(exponent.expr.number), f"{shown}*{shown}")
            raise LagrangeError(
                "^ on a matrix could mean a matrix power, or a power of each entry",
                f"write  {quote(replace(node, entrywise=True))}  for the entries, or  {product}  for the matrix",
            )
        shape = shared_shape("take this power", (node.base, node.exponent), (base, exponent))
        if (number := number_of(exponent.expr)) is not None:
            limits.check_exponent(number, base.expr)
        expr = power(base.expr, exponent.over(shape.axes))
        limits.check_terms(expr)
        if number == 0:
            domains.require_kept((base.expr,), expr)
        return Value(expr, shape.axes, shape.row)

    def transpose(self, node: tree.Transpose) -> Value:
        if isinstance(node.operand, tree.Number):
            # On paper 1'x is a sum; as a scalar it would silently turn one equation into many.
            mend = "write sum(x) for the sum of the entries, or ones(n) for a vector of ones"
            raise LagrangeError(f"{quote(node.operand)} is a number, not a vector, so it has no transpose", mend)
        value = self.value(node.operand)
        if value.rank > 2:
            mend = "pick a matrix with a subscript first, as in A[k]'"
            raise LagrangeError(f"cannot transpose: {quote(node.operand)} {describe(value)}", mend)
        return replace(value, axes=value.axes[::-1], row=value.rank == 1 and not value.row)

    def stack(self, node: tree.Stack) -> Value:
        rows = [row.items for row in node.items if isinstance(row, tree.Stack)] if is_matrix(node) else [node.items]
        cells = [cell for row in rows for cell in row]
        if any(isinstance(cell, tree.Stack) for cell in cells) and is_matrix(node):
            return stack(node, self.value)
        values = identity.side_by_side(cells, self.value, identity.in_blocks(list(map(len, rows))), self.respelt)
        if not is_matrix(node) and len(cells) > 1 and any(value.rank == 2 for value in values):
            return self._as(tree.Stack((replace(node),), place=node.place), node)
        return stack(node, lambda cell: self.seen[id(cell)])

    def call(self, node: tree.Call) -> Value:
        name = node.function
        if found := abstract.called(self.scope, node):
            return value_of(abstract.applied(found[0], node, [self.finite(part).tensor for part in found[1]]))
        function = self.scope.functions.get(name)
        if function is None:
            if standard := respelling.of_call(self.scope, node, self.value):
                return self._as(standard, node)
            raise self._unknown_function(node)
        if standard := respelling.of_norm(self.scope, node):
            return self._as(standard, node)
        if name in _IGNORE_ZEROS and not node.keywords:
            self.padded = node.arguments[0]
        parts = node.arguments
        if name in _TAKE_LISTS and len(parts) == 1 and isinstance(parts[0], tree.Stack):
            parts = parts[0].items
        arguments = [self._argument(name, argument) for argument in parts]
        if name == "norm" and len(parts) == 2 and isinstance(arguments[1], Tensor) and len(arguments[1].axes) == 2:
            x, weight = (quote(part, Level.ATOM) for part in parts)
            mend = f"write  {x}'*{weight}*{x}  for its square, or  norm(sqrtm({weight})*{x})"
            raise LagrangeError("a norm takes a number as its order, not a matrix as its weight", mend)
        keywords = {key: self._argument(name, argument) for key, argument in node.keywords}
        result = function(*arguments, **keywords)
        limits.check_axes(len(result.axes))
        if name in _TAKE_LISTS and len(result.axes) > 1:
            return value_of(result)
        given = [(part, self.seen[id(part)]) for part in parts if not isinstance(part, tree.Text)]
        vectors = {value.row: (part, value) for part, value in given if value.rank == 1}
        if len(vectors) > 1 and result.axes:
            nodes, values = zip(*vectors.values(), strict=True)
            raise mismatch(f"take {name}", nodes, values, node.place)
        return value_of(result, row=True in vectors)

    def _argument(self, function: str, node: tree.Node) -> Tensor | str:
        if isinstance(node, tree.Text):
            return node.text
        if function in _TAKE_SIZES:
            return Tensor(self.size(node, f"a size in {function}"))
        return (self.value if function in ("norm", "max", "min") else self.finite)(node).tensor

    def _unknown_function(self, node: tree.Call) -> LagrangeError:
        name, inside = node.function, ", ".join(map(quote, node.arguments))
        if name in self.scope.places or name in self.scope.indices:
            mend = f"write  {name}[{inside}]  for an entry, or  {name}*({inside})  for a product"
            return LagrangeError(f"{name} is not a function", mend)
        if name in COMPLEX_WORDS:
            return complex_refusal()
        if name.endswith(tree.STAR):
            stem = name.removesuffix(tree.STAR)
            mend = f"declare it above:  function {stem} convex ; for a formula, lagrange.conjugate gives the conjugate"
            return LagrangeError(f"{name} is a conjugate, but {stem} is not a declared function", mend)
        meant = _OTHER_NAMES.get(name) or nearest(name, self.scope.functions)
        mend = f"did you mean {meant}?" if meant else "docs/atoms.md lists the functions"
        return LagrangeError(f"there is no function {name}", mend)
