"""Expressions in Python: cvxpy where they hold variables, and NumPy where they do not."""

from __future__ import annotations

import keyword
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import NoReturn

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.nodes import ZERO, Expr, Index, Ref, Tensor
from lagrange.algebra.rewrite import walk
from lagrange.analysis.facts import Facts
from lagrange.atoms.base import FORMS, forms_of
from lagrange.errors import LagrangeError
from lagrange.printing.cvxpy.helpers import helpers
from lagrange.printing.cvxpy.offsets import shifted, split_constant
from lagrange.printing.fold.notation_builder import fold_tensor
from lagrange.syntax.notation import Level, Notation, Written, is_quotient
from lagrange.syntax.stacks import as_blocks, is_matrix
from lagrange.syntax.traversal import descendants
from lagrange.syntax.values import Value, quote

_ONE = tree.Number(Fraction(1))
_BUILTINS = {"sum", "max", "range", "int", "round", "float", "len", "list", "enumerate"}
_IN_USE = {"cp", "np", "constraints", "objective", "problem", "options", "optimum", *_BUILTINS}


class NoCvxpyForm(LagrangeError):
    def __init__(self, node: tree.Node) -> None:
        super().__init__(f"cvxpy has no form for {quote(node)}", "lagrange solve does not need one", node.place)


def python_names(names: Collection[str]) -> dict[str, str]:
    """Return Python's name for each of the model's; an underscore is added where the name itself will not do."""
    chosen: dict[str, str] = {}
    reserved = {*_IN_USE, *helpers(), *keyword.kwlist}
    for name in sorted(names):
        python = "".join(c if f"_{c}".isidentifier() else "_" for c in unicodedata.normalize("NFKC", name))
        python = python if python.isidentifier() else f"_{python}"
        while python in reserved or (python != name and (python in names or python in chosen.values())):
            python += "_"
        chosen[name] = python
    return chosen


class PythonNotation(Notation):
    """A vector has one axis, whether row or column. An index counts from 0 where the model's counts from 1."""

    def __init__(self, values: Mapping[int, Value], names: Mapping[str, str], geometric: bool = False) -> None:
        self.values, self.names, self.geometric = values, names, geometric
        self.known = Facts()
        self.solved = False
        """After the solve, variables stand for their values."""
        self.bound: frozenset[str] = frozenset()
        """The indices in scope."""
        self.lowered: frozenset[str] = frozenset()
        """The indices in scope that are 1 less than the model's."""
        self.shapes: dict[str, tuple[Index, ...]] = {}
        """The axes of the arrays that folded sizes look up."""

    def value(self, node: tree.Node) -> Value:
        # Sizes are written from the algebra, and their nodes were never elaborated.
        return self.values.get(id(node)) or Value(ZERO)

    def unknown(self, node: tree.Node) -> bool:
        return not self.solved and any(
            self.value(part).expr.variables for part in descendants(node) if isinstance(part, tree.Name)
        )

    def module(self, *nodes: tree.Node) -> str:
        return "cp" if any(map(self.unknown, nodes)) else "np"

    def size(self, expr: Expr) -> str:
        """Return a length, which is 0 for a range that ends before it starts."""
        return _not_negative(_whole(self.write(self.folded(expr))), expr)

    def folded(self, expr: Expr) -> tree.Node:
        """Return a size or the end of a range, which comes from the algebra and not from the model's text."""
        self.shapes |= {factor.symbol.name: factor.symbol.axes for factor in walk(expr) if isinstance(factor, Ref)}
        return fold_tensor(Tensor(expr))

    def shape(self, axes: Sequence[Index]) -> str:
        sizes = ", ".join(self.size(axis.size) for axis in axes)
        return sizes if len(axes) == 1 else f"({sizes})"

    def zero(self, node: tree.Node) -> str:
        """Write a zero of the node's shape. It stays an expression of cvxpy, so that a constraint on it is no bool."""
        axes = self.value(node).axes
        zero = f"np.zeros({self.shape(axes)})" if axes else "0"
        return f"cp.Constant({zero})" if self.unknown(node) else zero

    def number(self, node: tree.Number) -> Written:
        if is_quotient(node):
            return f"{node.value.numerator} / {node.value.denominator}", Level.PRODUCT
        return str(node.value) if node.spelling.isdigit() or not node.spelling else node.spelling, Level.ATOM

    def name(self, node: tree.Name) -> Written:
        text = self.names.get(node.name, "np.inf")
        return (f"{text} + 1", Level.SUM) if node.name in self.lowered else (text, Level.ATOM)

    def text(self, node: tree.Text) -> Written:
        return f'"{node.text}"' if node.text.isalpha() else repr(node.text), Level.ATOM

    def counted_from_zero(self, term: tree.Node) -> str | None:
        """Return the text that is 1 less than the term, if Python holds the term in that way."""
        return self.names[term.name] if isinstance(term, tree.Name) and term.name in self.lowered else None

    def _raised_by(self, node: tree.Node) -> Fraction:
        """Return the constant part of an expression, counting the 1 that each lowered index lacks."""
        terms, constant = split_constant(node)
        return constant + sum(sign for sign, term in terms if self.counted_from_zero(term))

    def moved(self, node: tree.Node, by: Fraction | int = 0) -> str:
        """Return the expression plus a number, with all its constants gathered."""
        terms, _ = split_constant(node)
        text = ""
        for sign, term in shifted(tree.Sum(tuple(terms)), self._raised_by(node) + by).terms:
            written = self.counted_from_zero(term) or self.write(term, Level.PRODUCT)
            text += (f" {'+' if sign > 0 else '-'} " if text else "" if sign > 0 else "-") + written
        return text

    def position(self, node: tree.Node, axis: Index, by: int = 0) -> str:
        """Return where the model's index lies in the array."""
        return _whole(self.moved(tree.Sum(((1, node), (-1, self.folded(axis.lo)))), by))

    def product(self, node: tree.Product) -> Written:
        chain = [("*", node.first), *node.rest]
        tests = [
            part
            for sign, part in chain
            if isinstance(part, tree.Comparison | tree.Logic) and "/" not in sign and not self.value(part).axes
        ]
        chain = [(sign, part) for sign, part in chain if all(part is not test for test in tests)]
        written = self._chain(node, chain if chain and "/" not in chain[0][0] else [("*", _ONE), *chain])
        if not tests:
            return written
        # The factor may guard an index that would otherwise be out of range.
        condition = " and ".join(self.condition(test, Level.NOT) for test in tests)
        return f"{written[0]} if {condition} else {self.zero(node)}", Level.OR

    def _chain(self, node: tree.Product, chain: Sequence[tuple[str, tree.Node]]) -> Written:
        (_, first), *rest = chain
        text = self.write(first, Level.PRODUCT if rest and not isinstance(first, tree.Product) else Level.POWER)
        level, rank, unknown = Level.PRODUCT, self.value(first).rank, self.unknown(first)
        for sign, part in rest:
            right, moves = self.value(part), self.unknown(part)
            if moves and (unknown or "/" in sign) and not self.geometric:
                raise NoCvxpyForm(node)
            unknown |= moves
            if rank and right.axes and ((sign == ".*" and unknown) or (sign == "*" and right.row)):
                function = "multiply" if sign == ".*" else "outer"
                text, level = f"{'cp' if unknown else 'np'}.{function}({text}, {self.write(part)})", Level.ATOM
                rank = rank if sign == ".*" else 2
                continue
            matrices = bool(rank and right.axes) and sign in ("*", "@")
            text, level = f"{text} {'@' if matrices else sign[-1]} {self.write(part, Level.POWER)}", Level.PRODUCT
            rank = rank + right.rank - 2 if matrices else max(rank, right.rank)
        return text, level

    def power(self, node: tree.Power) -> Written:
        exponent = self.value(node.exponent)
        if self.unknown(node.exponent) or (self.unknown(node.base) and exponent.axes):
            raise NoCvxpyForm(node)
        whole = exponent.expr.number is not None and exponent.expr.number.denominator == 1
        if self.unknown(node.base) and whole and not self.geometric:
            raise NoCvxpyForm(node)
        if self.value(node).axes and not self.unknown(node) and not isinstance(node.exponent, tree.Number):
            return f"np.float_power({self.listed((node.base, node.exponent))})", Level.ATOM
        return f"{self.write(node.base, Level.ATOM)} ** {self.write(node.exponent, Level.ATOM)}", Level.POWER

    def transpose(self, node: tree.Transpose) -> Written:
        if self.value(node).rank < 2:
            return self.written(node.operand)
        return self.write(node.operand, Level.ATOM) + ".T", Level.ATOM

    def subscript(self, node: tree.Subscript) -> Written:
        indices = []
        axes = self.value(node.base).axes
        if isinstance(node.base, tree.Name) and not axes:
            axes = self.shapes[node.base.name]
        for index, axis in zip(self.subscripts(node.indices, axes), axes, strict=False):
            if not isinstance(index, tree.Span):
                indices.append(self.position(index, axis))
            elif index.lo is None or index.hi is None:
                indices.append(":")
            else:
                start = self.position(index.lo, axis)
                # Python would count a negative stop from the end.
                stop = _not_negative(self.position(index.hi, axis, 1), self.value(index.hi).expr - axis.lo + 1)
                indices.append(f"{'' if start == '0' else start}:{stop}")
        return f"{self.write(node.base, Level.ATOM)}[{', '.join(indices)}]", Level.ATOM

    def subscripts(self, indices: Sequence[tree.Node], axes: Sequence[Index]) -> Iterator[tree.Node]:
        """Yield one index for each axis that is subscripted."""
        yield from indices

    def comparison(self, node: tree.Comparison) -> Written:
        if self.value(node).axes:
            links = zip(node.sides, node.relations, node.sides[1:], strict=False)
            return " * ".join(["1", *(f"({self.chain((a, b), (sign,))})" for a, sign, b in links)]), Level.PRODUCT
        by = -min(map(self._raised_by, node.sides), key=abs) if self.lowered else 0
        first, *rest = (self.moved(side, by) for side in node.sides)
        return first + "".join(f" {a} {b}" for a, b in zip(node.relations, rest, strict=True)), Level.COMPARISON

    def write(self, node: tree.Node, least: Level = Level.SUM) -> str:
        if isinstance(node, tree.Comparison | tree.Logic) and not self.value(node).axes:
            return f"(1 if {self.condition(node)} else 0)"
        return super().write(node, least)

    def condition(self, node: tree.Node, least: Level = Level.OR) -> str:
        return super().write(node, least if isinstance(node, tree.Comparison | tree.Logic) else Level.SUM)

    def call(self, node: tree.Call) -> Written:
        return self._call(node, self.arguments(node)), Level.ATOM

    def _call(self, node: tree.Call, arguments: str) -> str:
        export, unknown = forms_of(node.function).export, self.unknown(node)
        if export.write is not None and (text := export.write(node, arguments, self)) is not None:
            return text
        if export.numpy and not unknown:
            return f"{export.numpy}({arguments})"
        if node.function not in FORMS and node.function in helpers():
            return f"{node.function}({arguments})"
        varies_by_entry = any(self.value(part).axes for part in node.arguments[1:])
        if not export.cvxpy or (export.scalar_data and unknown and varies_by_entry):
            raise NoCvxpyForm(node)
        if (at := export.symmetric_argument) is not None and self._needs_wrapping(node.arguments[at]):
            written = [self.write(argument) for argument in node.arguments]
            written[at] = f"cp.symmetric_wrap({written[at]})"
            arguments = ", ".join(written)
        return self.through_cvxpy(node, f"{export.cvxpy}({arguments})")

    def through_cvxpy(self, node: tree.Call, text: str) -> str:
        return text if self.unknown(node) else f"{text}.value"

    def tensor(self, node: tree.Node) -> Tensor:
        return self.value(node).tensor

    def integer(self, node: tree.Node) -> str:
        return _whole(self.write(node))

    def refuse(self, node: tree.Node) -> NoReturn:
        raise NoCvxpyForm(node)

    def _needs_wrapping(self, matrix: tree.Node) -> bool:
        """cvxpy fails to test a 1 by 1 matrix for symmetry if it is a scalar unknown times data, so it is told."""
        return self.unknown(matrix) and not isinstance(matrix, tree.Name)

    def stack(self, node: tree.Stack) -> Written:
        module = self.module(node)
        if module == "np" and not any(self.value(p).axes for p in _leaves(node)):
            return f"np.array({self._nested(node)})", Level.ATOM
        if not is_matrix(node):
            return f"{module}.hstack([{self.listed(node.items)}])", Level.ATOM
        rows = [row.items for row in node.items if isinstance(row, tree.Stack)]
        if not any(self.value(p).axes for row in rows for p in row):
            return f"cp.bmat({self._nested(node)})", Level.ATOM
        sized = as_blocks([[self.value(part) for part in row] for row in rows])
        lines = (", ".join(map(self._block, row, blocks)) for row, blocks in zip(rows, sized, strict=True))
        return (
            f"{'cp.bmat' if module == 'cp' else 'np.block'}([{', '.join(f'[{line}]' for line in lines)}])",
            Level.ATOM,
        )

    def _nested(self, node: tree.Node) -> str:
        return f"[{', '.join(map(self._nested, node.items))}]" if isinstance(node, tree.Stack) else self.write(node)

    def _block(self, node: tree.Node, block: Tensor) -> str:
        value = self.value(node)
        if not value.axes:
            return (
                f"{self.write(node, Level.PRODUCT)} * np.eye(1)"
                if value.expr
                else f"np.zeros({self.shape(block.axes)})"
            )
        return self.write(node, Level.ATOM) + ("" if value.rank == 2 else "[None, :]" if value.row else "[:, None]")

    @contextmanager
    def within(self, loops: tree.Loops) -> Iterator[str]:
        """Yield the `for` and `if` clauses; meanwhile the indices are in scope."""
        outer, clauses = (self.bound, self.lowered), []
        for binding in loops.bindings:
            clause, tests = self.loop(binding)
            clauses += [clause, *(f"if {test}" for test in tests)]
        if loops.condition is not None:
            clauses.append(f"if {self.condition(loops.condition)}")
        yield " ".join(clauses)
        self.bound, self.lowered = outer

    def loop(self, binding: tree.Binding) -> tuple[str, list[str]]:
        """Put a binding in scope. Return its `for` clause, and the tests by which it leaves out some of its range."""
        assert binding.span.hi is not None
        return self._clause(binding.index, binding.span.lo or _ONE, binding.span.hi), []

    def _clause(self, index: str | None, lo: tree.Node, hi: tree.Node) -> str:
        lowering = int(self.moved(lo) != "0")
        start, stop = _whole(self.moved(lo, -lowering)), _whole(self.moved(hi, 1 - lowering))
        self.bound |= {index} if index else set()
        self.lowered |= {index} if index and lowering else set()
        return f"for {self.names[index] if index else '_'} in range({stop if start == '0' else f'{start}, {stop}'})"

    def reduction(self, node: tree.Reduction) -> Written:
        with self.within(node.loops) as clauses:
            terms = f"{self.write(node.body)} {clauses}"
        if node.function != "sum":
            module, rank = self.module(node.body), self.value(node).rank
            stacked = _stacked(terms, rank) if module == "cp" else f"[{terms}]"
            return f"{module}.{node.function}({stacked}{', axis=0' if rank else ''})", Level.ATOM
        if node.loops.condition is None and not any(map(self.may_be_empty, node.loops.bindings)):
            return f"sum({terms})", Level.ATOM
        zero = self.zero(node)
        return f"sum({terms})" if zero == "0" else f"sum(({terms}), {zero})", Level.ATOM

    def may_be_empty(self, binding: tree.Binding) -> bool:
        """Return False if the range runs from 1 to a size."""
        ends_at_size = isinstance(binding.span.hi, tree.Name) and not self.value(binding.span.hi).expr.free
        return not (ends_at_size and binding.span.lo in (None, _ONE))

    def comprehension(self, node: tree.Comprehension) -> Written:
        return self.array(node.loops, self.value(node).axes, node.body), Level.ATOM

    def array(
        self, loops: tree.Loops, axes: Sequence[Index], body: tree.Node, entry: Callable[[], str] | None = None
    ) -> str:
        """Return the body at every point of the box `axes`, and 0 where the loops leave a point out.

        `entry` writes the body in another way; it is called while the loops' indices are in scope.
        """
        outer, clauses, conditions = (self.bound, self.lowered), [], []
        for binding, axis in zip(loops.bindings, axes, strict=False):
            lo, hi = binding.span.lo or _ONE, binding.span.hi
            assert hi is not None
            if self.value(lo).expr.free or self.value(hi).expr.free:
                clauses.append(self._clause(binding.index, self.folded(axis.lo), self.folded(axis.hi)))
                inside = tree.Comparison((lo, tree.Name(binding.index or ""), hi), ("<=", "<="))
                conditions.append(self.condition(inside, Level.NOT))
            else:
                clause, tests = self.loop(binding)
                clauses.append(clause)
                conditions += tests
        conditions += [self.condition(loops.condition, Level.NOT)] if loops.condition else []
        text = self.write(body) if entry is None else entry()
        text += f" if {' and '.join(conditions)} else {self.zero(body)}" if conditions else ""
        self.bound, self.lowered = outer
        unknown = self.unknown(body)
        looped = reversed(list(zip(clauses, axes, strict=False)))
        for rank, (clause, axis) in enumerate(looped, self.value(body).rank):
            text = _stacked(f"{text} {clause}", rank, ranges.may_be_empty([axis])) if unknown else f"[{text} {clause}]"
        return text if unknown else f"np.array({text})"


def _whole(text: str) -> str:
    """Python divides into floats, even in n*(n - 1)/2."""
    return f"round({text})" if "/" in text else text


def _not_negative(text: str, value: Expr) -> str:
    return text if ranges.least(value) >= 0 else f"max({text}, 0)"


def _stacked(items: str, rank: int, may_be_empty: bool = False) -> str:
    """Stack items of this rank along a new first axis."""
    if may_be_empty and not rank:
        return f"cp.hstack([{items}] or [np.zeros(0)])"
    return f"cp.{('hstack', 'vstack', 'stack')[min(rank, 2)]}([{items}])"


def _leaves(node: tree.Node) -> list[tree.Node]:
    return [leaf for item in node.items for leaf in _leaves(item)] if isinstance(node, tree.Stack) else [node]
