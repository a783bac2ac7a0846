"""The rewriting of sums over the features as entries of a Gram matrix."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from lagrange.algebra.nodes import Apply, Expr, Factor, Index, Ref, Symbol, Tensor, Term, factor_expr, total
from lagrange.algebra.normal import entry, map_children, rebuilt, summed, symbol_array
from lagrange.algebra.rewrite import inline_lets, multiply_out, replace, rewrite
from lagrange.algebra.terms import call_of, partition, product_of
from lagrange.atoms import NORM, QUAD_FORM, SQUARE
from lagrange.atoms.matrix_data import SQRTM
from lagrange.atoms.quad_form import applied
from lagrange.learn.model_roles import Roles, symbols_in
from lagrange.printing.fold.objective_display import through_matrix


def with_norms_squared(term: Term) -> Expr | None:
    """Return the term with a squared 2-norm of unknowns written as a sum of squares, or None if it has none."""
    for item in term.factors:
        call = call_of(factor_expr(item[0]), NORM)
        if call and call.variables and item[1] == 2 and call.args[1].expr.number == 2:
            others = product_of([other for other in term.factors if other is not item])
            return summed(others * SQUARE(call.args[0].fresh()), term.bound)
    return None


class NewSamples(NamedTuple):
    """Another matrix Z of samples has this name, and these symbols for Z*X' and the diagonal of Z*Z'."""

    name: str
    crossed: Symbol
    squared_lengths: Symbol


class InnerProducts:
    """The rewriter writes X*X' as the Gram matrix, and each weight w as X'*a, by the representer theorem."""

    def __init__(self, roles: Roles, gram_name: str, names: Mapping[str, str], new: NewSamples | None = None) -> None:
        """`names` gives, for each weight, the name of its coefficients over the samples."""
        self.roles, self._new = roles, new
        axes = roles.sample.fresh(), roles.sample.fresh()
        self.gram = Symbol(gram_name, "param", axes, symmetric=True, definite="psd")
        self._grams = {roles.matrix.name: self.gram, **({new.name: new.crossed} if new else {})}
        self.coefficients: dict[str, Symbol] = {}
        self._combinations: dict[str, Tensor] = {}
        for weight in roles.weights:
            column = next((axis for axis in weight.axes if roles.is_feature(axis)), None)
            if column is None:
                continue
            row = Index(roles.sample.lo, roles.sample.hi)
            axes_of_a = tuple(row if axis is column else axis for axis in weight.axes)
            a = Symbol(names[weight.name], "var", axes_of_a)
            combination = summed(entry(roles.matrix, row, column) * entry(a, *a.axes), (row,))
            self.coefficients[weight.name] = a
            self._combinations[weight.name] = Tensor(combination, weight.axes)

    def rewritten(self, expr: Expr) -> Expr:
        """Rewrite the inner products. Other uses of the features stay, and `uses_features` finds them."""
        return self._sum(replace(self._with_lets_inlined(expr), self._combinations))

    def uses_features(self, expr: Expr) -> bool:
        return any(map(self.roles.has_features, symbols_in(expr).values()))

    def holds_samples(self, symbol: Symbol) -> bool:
        """Return whether the symbol is a let that is made from the features."""
        definition = symbol.definition if symbol.kind == "let" else None
        return definition is not None and self.uses_features(inline_lets(definition))

    def through_samples(self, expr: Expr, column: Index) -> Tensor | None:
        """Return the vector a with expr = (X'*a)[column], if there is one."""
        return through_matrix(self._with_lets_inlined(expr), column, symbol_array(self.roles.matrix))

    def _with_lets_inlined(self, expr: Expr) -> Expr:
        def rule(factor: Factor) -> Expr | None:
            return (
                inline_lets(factor_expr(factor))
                if isinstance(factor, Ref) and self.holds_samples(factor.symbol)
                else None
            )

        return rewrite(expr, rule)

    def _sum(self, expr: Expr) -> Expr:
        return total(self._term(term, weight) for term, weight in expr.terms.items())

    def _term(self, term: Term, weight: Fraction) -> Expr:
        if (squares := with_norms_squared(term)) is not None:
            return self._sum(squares) * weight
        columns = [index for index in term.bound if self.roles.is_feature(index)]
        for column in columns:
            if (contracted := self._contracted(term, column)) is not None:
                return self._sum(contracted) * weight
        whole_term = Expr({term: weight})
        if columns and (expanded := multiply_out(whole_term)) != whole_term:
            return self._sum(expanded)
        return summed(rebuilt(term.factors, self._factor), term.bound) * weight

    def _contracted(self, term: Term, column: Index) -> Expr | None:
        """Return the term with its sum over one index of the features carried out."""
        inside = [factor for factor, power in term.factors if column in factor.free for _ in range(abs(power))]
        if any(power < 0 for factor, power in term.factors if column in factor.free):
            return None
        value = None
        if len(inside) == 2:
            value = self._gram_entry(inside[0], inside[1], column) or self._gram_entry(inside[1], inside[0], column)
        elif len(inside) == 1 and isinstance(call := inside[0], Apply) and not call.args[0].axes:
            value = self._square(call, column)
        if value is None or column in value.free:
            return None
        rest = product_of([item for item in term.factors if column not in item[0].free])
        return summed(rest * value, [index for index in term.bound if index is not column])

    def _gram_entry(self, left: Factor, right: Factor, column: Index) -> Expr | None:
        if not (isinstance(left, Ref) and isinstance(right, Ref)):
            return None
        if self._new and left == right and left.symbol.name == self._new.name and left.indices[1] == column.expr:
            return entry(self._new.squared_lengths, left.indices[0])
        if left.symbol.name not in self._grams or right.symbol.name != self.roles.matrix.name:
            return None
        if not left.indices[1] == right.indices[1] == column.expr:
            return None
        return entry(self._grams[left.symbol.name], left.indices[0], right.indices[0])

    def _square(self, call: Apply, column: Index) -> Expr | None:
        if call.function is not SQUARE:
            return None
        expr, gram = self._with_lets_inlined(call.args[0].expr), symbol_array(self.gram)
        if (vector := self.through_samples(expr, column)) is not None:
            return QUAD_FORM(vector, gram, scale=call.scale)
        # A squared distance from a sample is multiplied out, as in the smallest ball around the samples.
        unknown, sample = partition(expr)
        if call.scale is None and (vector := self.through_samples(unknown, column)) is not None:
            rest = self._sum(summed(multiply_out(sample * sample + 2 * sample * unknown), (column,)))
            return QUAD_FORM(vector, gram) + rest
        return None

    def _factor(self, factor: Factor) -> Expr:
        if isinstance(factor, Apply) and len((u := factor.args[0]).axes) == 1:
            if (square := self._square(factor, u.axes[0])) is not None:
                return self._sum(square) if self.uses_features(square) else square
            euclidean = factor.function is NORM and factor.args[1].expr.number == 2
            if euclidean and (vector := self.through_samples(u.expr, u.axes[0])) is not None:
                return NORM(applied(SQRTM.of(symbol_array(self.gram)), vector), factor.args[1], scale=factor.scale)
        return map_children(factor, self._sum)
