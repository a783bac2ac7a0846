"""The value of any expression, from the values of its symbols."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeVar, cast

import numpy as np
from scipy import sparse

from lagrange.algebra.nodes import (
    Apply,
    Bracket,
    Expr,
    Factor,
    Group,
    Index,
    Node,
    Ref,
    Symbol,
    Tensor,
    Term,
    factor_expr,
)
from lagrange.algebra.ranges import isolate
from lagrange.atoms.base import atom_of
from lagrange.errors import LagrangeError
from lagrange.evaluation import supports
from lagrange.evaluation.contraction import contract, contract_sizes, scaled
from lagrange.evaluation.joins import through_keys
from lagrange.evaluation.operands import (
    EVERYWHERE,
    POINT,
    Array,
    Axis,
    Box,
    Dense,
    Operand,
    Scope,
    Sparse,
    added,
    dense,
    distinct,
    mapped,
    nonzeros,
    repeated,
    scalar,
    spread,
    volume,
)
from lagrange.evaluation.reading import Run, Subscript, read_dense, read_sparse
from lagrange.evaluation.running import running_sum
from lagrange.evaluation.subranges import on_subrange

Values = Mapping[str, Any]
"""Dims, params and variables by name: numbers, arrays or scipy's sparse arrays. Position 0 is an axis's `lo`."""

Found = TypeVar("Found")

DOMAIN_SLACK = 1e-7
"""A solver may leave a point this far outside a domain; it is then evaluated at the nearest point inside."""


def evaluate(tensor: Tensor, values: Values) -> Array:
    return Evaluator(values).array(tensor)


def as_float(number: Fraction) -> float:
    try:
        return float(number)
    except OverflowError:
        raise LagrangeError("a number in this model is too large to compute with", "keep it under 1e308") from None


class Evaluator:
    """The evaluator caches what it has worked out from the data.

    An atom whose variables lie within `slack` of its domain has its value at a nearby point of the domain.
    """

    def __init__(self, values: Values, slack: float = DOMAIN_SLACK) -> None:
        self.values, self.slack, self.literal = values, slack, False
        self._point: Values = {}
        self._stored: dict[str, Any] = {}
        self._spans: dict[Index, range] = {}
        self._calls: dict[tuple[str, tuple[Tensor, ...]], Array] = {}
        self._at_point: dict[tuple[Apply, tuple[Axis, ...], str], Any] | None = None

    def at(self, point: Values, slack: float = DOMAIN_SLACK, literal: bool = False, cached: bool = False) -> Evaluator:
        """Return an evaluator at this point. If `literal`, no positive scale is taken for a rounded 0.

        If `cached`, each atom is evaluated once and kept, so the point's arrays must not change.
        """
        other = copy.copy(self)
        other._point, other.slack, other.literal = {**self._point, **point}, slack, literal
        other._at_point = {} if cached else None
        return other

    def array(self, tensor: Tensor) -> Array:
        """Return the tensor's entries, which may share memory with the data."""
        box = self.box_of(tensor.axes)
        if not volume(box):
            return np.zeros(tuple(box.values()))
        result = self.operand(tensor.expr)
        return dense(result).aligned(tensor.axes) if len(result.axes) == len(box) else spread(result, box).copy()

    def matrix(self, tensor: Tensor) -> Any:
        """Return the entries as `array` does, but as a scipy COO array if they come out sparse."""
        box = self.box_of(tensor.axes)
        result = self.operand(tensor.expr) if volume(box) else scalar(0)
        if isinstance(result, Dense) or len(box) < 2 or len(result.axes) < len(box):
            return spread(result, box)
        positions = tuple(result.positions[axis] for axis in box)
        return sparse.coo_array((result.values, positions), shape=tuple(box.values()))

    def number(self, expr: Expr) -> float:
        """Evaluate an expression with no free index."""
        return float(dense(self.operand(expr)).array) if expr.number is None else as_float(expr.number)

    def span(self, index: Index) -> range:
        if index not in self._spans:
            lo, hi = round(self.number(index.lo)), round(self.number(index.hi))
            self._spans[index] = range(lo, max(lo, hi + 1))
        return self._spans[index]

    @property
    def known_spans(self) -> Mapping[Index, range]:
        """The ranges that have been asked for."""
        return self._spans

    def box_of(self, indices: Sequence[Index]) -> dict[Axis, int]:
        return {index: self.span(index).stop - self.span(index).start for index in indices}

    def box(self, node: Node, scope: Scope) -> Box:
        """Return the axes that a node's value runs over."""
        box = self.box_of(sorted(node.free - scope.values.keys(), key=lambda index: index.serial))
        return box if len(box) == len(node.free) else {POINT: scope.count, **box}

    def operand(self, expr: Expr, scope: Scope = EVERYWHERE) -> Operand:
        """Evaluate the expression over some or all of its free indices."""
        if not expr.terms:
            return scalar(0)
        with np.errstate(all="ignore"):
            return added([self.term(term, as_float(weight), scope) for term, weight in expr.terms.items()])

    def magnitude(self, expr: Expr, scope: Scope = EVERYWHERE) -> Operand:
        """Return the sum of the absolute values of all the products that the expression adds up."""
        with np.errstate(all="ignore"):
            parts = [self.term(term, abs(as_float(w)), scope, absolute=True) for term, w in expr.terms.items()]
            return added(parts or [scalar(0)])

    def at_points(self, expr: Expr, points: Sparse, scope: Scope) -> Array:
        """Evaluate the expression at each of the points, whose axes hold all of the expression's."""
        return spread(self.operand(expr, supports.scope_at(self, points, scope)), {POINT: points.count})

    def term(self, term: Term, weight: float, scope: Scope, absolute: bool = False) -> Operand:
        if not term.free and not term.bound and (entries := self._entries(term)) is not None:
            value = weight * math.prod(entries) if all(entries) else 0
            return scalar(abs(value) if absolute else value)
        summed, scope = self.box_of(term.bound), scope.without(term.bound)
        if not volume(summed):
            return scalar(0)
        if term.has_bracket and (padded := on_subrange(self, term, weight, scope, absolute)):
            return padded
        if summed and term.has_bracket and (keyed := through_keys(self, term)):
            return self.term(keyed, weight, scope, absolute)
        if summed and (running := running_sum(self, term, scope)):
            operands = [*self.factors(running.outer.factors, scope), running.operand(self, scope, absolute)]
            del summed[running.index]
        else:
            operands = self.factors(term.factors, scope)
        if not term.free and not term.bound:
            numbers = [float(dense(mapped(operand, np.abs) if absolute else operand).array) for operand in operands]
            return scalar(weight * math.prod(numbers) if all(numbers) else 0)
        present = {axis for operand in operands for axis in operand.axes}
        weight *= math.prod(size for axis, size in summed.items() if axis not in present)
        if absolute:
            return scaled(contract_sizes(operands, present - summed.keys()), weight)
        if weight != 1 and len(operands) > 1:
            return contract([scalar(weight), *operands], present - summed.keys())
        return scaled(contract(operands, present - summed.keys()), weight)

    def _entries(self, term: Term) -> list[float] | None:
        """Return the factors of a product of single entries, such as the terms of a row that is written out."""
        entries = []
        for factor, power in term.factors:
            if not isinstance(factor, Ref) or power != 1 or (at := self.position(factor)) is None:
                return None
            if not isinstance(stored := self.stored(factor.symbol), np.ndarray):
                return None
            entries.append(float(stored[at]))
        return entries

    def position(self, entry: Ref) -> tuple[int, ...] | None:
        """Return the position of an entry whose subscripts are whole numbers within their ranges."""
        position = []
        for at, axis in zip(entry.indices, entry.symbol.axes, strict=True):
            if at.number is None or at.number.denominator != 1 or int(at.number) not in (span := self.span(axis)):
                return None
            position.append(int(at.number) - span.start)
        return tuple(position)

    def factors(self, powers: Sequence[tuple[Factor, int]], scope: Scope) -> list[Operand]:
        """Return operands with the same product. Brackets and sparse data come first, so that their zeros save work."""
        tests = [factor for factor, _ in powers if isinstance(factor, Bracket)]
        if not all(supports.holds(test, self.number(test.expr)) for test in tests if not test.free):
            return [scalar(0)]
        later = [f for f, _ in powers if isinstance(f, Apply | Group) or _is_gathered(f)]
        plain = [(f, power) for f, power in powers if isinstance(f, Ref | Index) and f not in later]
        operands = [self._power(f, power, scope) for f, power in plain]
        operands = supports.restricted(self, operands, [test for test in tests if test.free], later, scope)
        if any(not operand.count for operand in operands):
            return [scalar(0)]
        for factor, power in powers:
            if factor in later and not isinstance(factor, Bracket):
                operands.append(self._where_needed(factor, power, operands, scope))
        return operands

    def _where_needed(
        self, factor: Index | Ref | Group | Apply, power: int, others: list[Operand], scope: Scope
    ) -> Operand:
        points = supports.needed(others, self.box(factor, scope))
        if points is None:
            return self._power(factor, power, scope)
        values = self._power(factor, power, supports.scope_at(self, points, scope))
        rest = {axis: size for axis, size in values.box.items() if axis != POINT}
        if not rest:
            return points.with_values(spread(values, {POINT: points.count}))
        entries = repeated(nonzeros(values), {POINT: points.count})
        positions = points.take(entries.positions[POINT]).positions | {axis: entries.positions[axis] for axis in rest}
        return Sparse(entries.values, positions, {**points.box, **rest})

    def _power(self, factor: Index | Ref | Group | Apply, power: int, scope: Scope) -> Operand:
        base: Operand
        if isinstance(factor, Ref):
            stored = self.stored(factor.symbol)
            subscripts = self.subscripts(factor.indices, factor.symbol.axes, scope)
            base = read_sparse(stored, subscripts) if sparse.issparse(stored) else read_dense(stored, subscripts)
        elif isinstance(factor, Group):
            base = self.operand(factor.expr, scope)
        elif isinstance(factor, Apply):
            base = self._call(factor, scope)
        elif factor in scope.values:
            base = Dense(scope.values[factor].astype(float), (POINT,))
        else:
            steps = np.cumsum(spread(scalar(1), self.box_of([factor])))
            base = Dense(steps + (self.span(factor).start - 1), (factor,))
        return base if power == 1 else mapped(base if power > 0 else dense(base), lambda u: u ** float(power))

    def subscripts(self, indices: Sequence[Expr], axes: Sequence[Index], scope: Scope) -> list[Subscript]:
        picks: list[Subscript] = []
        for value, axis in zip(indices, axes, strict=True):
            origin = self.span(axis).start
            shift = _shift(value)
            if shift is None:
                found = dense(self.operand(value, scope)) if value.free else scalar(self.number(value))
                positions = np.rint(np.where(np.isfinite(found.array), found.array, 0)).astype(np.intp)
                picks.append(Dense(np.asarray(positions - origin), found.axes))
                continue
            index, offset = shift[0], round(self.number(shift[1])) - origin
            if index in scope.values:
                picks.append(Dense(scope.values[index] + offset, (POINT,)))
            else:
                picks.append(Run(index, self.span(index).start + offset, self.box_of([index])[index]))
        return picks

    def stored(self, symbol: Symbol) -> Any:
        """Return the symbol's entries: an array of floats, or a scipy COO array."""
        if symbol.kind == "var":
            return self.variable(symbol.name)
        if symbol.name not in self._stored:
            self._stored[symbol.name] = self._load(symbol)
        return self._stored[symbol.name]

    def variable(self, name: str) -> Array:
        return np.asarray((self._point if name in self._point else self.values)[name], dtype=float)

    def look_up(self, name: str, entries: Array, index: Index) -> Expr:
        """Keep an array that was worked out from the data, and return its entry at the index."""
        self._stored[name] = entries
        return factor_expr(Ref(Symbol(name, "param", (index,)), (index.expr,)))

    def is_sparse(self, symbol: Symbol) -> bool:
        return bool(sparse.issparse(self.stored(symbol)))

    def _load(self, symbol: Symbol) -> Any:
        if symbol.kind == "literal":
            return np.array(symbol.table or math.inf, dtype=float)
        if symbol.kind != "let" and symbol.name in self.values:
            value = self.values[symbol.name]
            if not sparse.issparse(value):
                return np.asarray(value, dtype=float)
            entries = sparse.coo_array(value, dtype=float)
            if value.format != "csr" or not value.has_canonical_format:
                entries.sum_duplicates()
            return entries
        if symbol.definition is None:
            raise LagrangeError(f"{symbol.name} has no value", "give it one in the data", symbol.place)
        body = symbol.definition if symbol.guard is None else symbol.guard * symbol.definition
        return self.matrix(Tensor(body, symbol.axes))

    def support(self, tests: Sequence[Bracket], box: Box, scope: Scope) -> Sparse:
        """Return ones at the points of the box where the tests can all hold, for some value of their other indices."""
        product = Term(tuple((test, 1) for test in tests))
        others = tuple(axis for axis in self.box(product, scope) if isinstance(axis, Index) and axis not in box)
        count = self.term(Term(product.factors, others), 1, scope)
        return distinct(repeated(nonzeros(count), box), box)[0]

    def batched(self, tensor: Tensor, batch: Box, scope: Scope, absolute: bool = False) -> Array:
        """Return an atom's argument, or its `magnitude`, with one leading axis for the batch."""
        if not batch.keys().isdisjoint(tensor.axes):
            tensor = tensor.fresh()
        box = self.box_of(tensor.axes)
        evaluated = self.magnitude if absolute else self.operand
        entries = evaluated(tensor.expr, scope.without(tensor.axes)) if volume(box) else scalar(0)
        return spread(entries, {**batch, **box}).reshape((volume(batch), *box.values()))

    def measure(self, call: Apply, batch: Box, scope: Scope) -> tuple[Array, Array]:
        """Return the atom's value at a nearby point of its domain, and the distance to it."""
        return self._once(self._measure, call, batch, scope)

    def _once(self, work: Callable[[Apply, Box, Scope], Found], call: Apply, batch: Box, scope: Scope) -> Found:
        if self._at_point is None or scope.values:
            return work(call, batch, scope)
        key = call, tuple(batch), work.__name__
        if key not in self._at_point:
            self._at_point[key] = work(call, batch, scope)
        return cast(Found, self._at_point[key])

    def _value(self, call: Apply, batch: Box, scope: Scope) -> Array:
        atom = atom_of(call)
        args = [self.batched(arg, batch, scope) for arg in atom.numeric_arguments(call)]
        values = np.asarray(atom.value(*args), dtype=float)
        if not any(arg.variables for arg in call.args):
            atom.check_data(values, *args)
        return values

    def _measure(self, call: Apply, batch: Box, scope: Scope) -> tuple[Array, Array]:
        scale = None if call.scale is None else self.batched(Tensor(call.scale), batch, scope)
        atom = atom_of(call)
        args = [self.batched(arg, batch, scope) for arg in atom.numeric_arguments(call)]
        is_data = call.scale is not None and not call.scale.variables
        with np.errstate(all="ignore"):
            # A scale that is data is exact however small it is, so it is never taken for a solver's 0.
            if scale is None or not (self.literal or is_data):
                return atom.measure(scale, *args)
            unit, count = np.where(scale > 0, scale, 1), len(atom.unknowns(call))
            value, distance = atom.measure(scale / unit, *((arg.T / unit).T for arg in args[:count]), *args[count:])
            return value * unit, distance * unit

    def _call(self, call: Apply, scope: Scope) -> Operand:
        atom = atom_of(call)
        if atom.name == "quad_form" and call.scale is None:
            return self._quadratic_form(call, scope)
        inputs = Apply(atom, call.args, call.scale)
        batch, key = self.box(inputs, scope), (atom.name, call.args)
        if not volume(batch):
            return scalar(0)
        if call.scale is not None or (atom.restricted and call.variables and not call.indices):
            values, distance = self.measure(call, batch, scope)
            values = values if self.slack == math.inf else np.where(distance > self.slack, np.nan, values)
        elif key in self._calls:
            values = self._calls[key]
        else:
            values = self._once(self._value, call, batch, scope)
            if not inputs.free and not inputs.variables:
                self._calls[key] = values
        values = values.reshape((*batch.values(), *values.shape[1:]))
        if not call.indices:
            return Dense(values, tuple(batch))
        # The rows of an inverse run over the columns of its argument.
        within = self.subscripts(call.indices, call.args[0].axes[::-1], scope)
        return read_dense(values, [*(Run(axis, 0, size) for axis, size in batch.items()), *within])

    def _quadratic_form(self, call: Apply, scope: Scope) -> Operand:
        """Evaluate it as a contraction, so that a sparse matrix stays sparse."""
        vector, matrix = call.args[0], call.args[1].fresh()
        sides = tuple((Group(vector.at(axis)), 1) for axis in matrix.axes)
        return self.term(Term(((Group(matrix.expr), 1), *sides), matrix.axes), 1, scope)


def _shift(value: Expr) -> tuple[Index, Expr] | None:
    """Return the index and the offset, if the value is their sum."""
    if len(value.free) != 1:
        return None
    (index,) = value.free
    solved = isolate(value, index)
    return (index, -solved[1]) if solved and solved[0] == 1 else None


def _is_gathered(factor: Factor) -> bool:
    """Tell whether reading the factor everywhere, as with w[t - k] or d[tail[e], k], could outgrow its data."""
    return isinstance(factor, Ref) and len(factor.free) > 1 and any(at.free and not _shift(at) for at in factor.indices)
