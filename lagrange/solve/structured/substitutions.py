"""Changes of variables in the Lagrangian that let it be read as a graph."""

from __future__ import annotations

from dataclasses import replace

from lagrange.algebra import ranges, rewrite
from lagrange.algebra.adjoint import adjoint
from lagrange.algebra.nodes import ONE, ZERO, Apply, Bracket, Expr, Index, Ref, Symbol, Tensor
from lagrange.algebra.normal import apply, bracket, entry, summed, symbol_array
from lagrange.algebra.problem import Constraint
from lagrange.algebra.terms import call_of, is_affine, partition
from lagrange.atoms import MAX, NORM, SQUARE
from lagrange.duality import Derivation
from lagrange.duality.lagrangian import multiplier_of
from lagrange.solve.structured.extract_domains import with_known_sums


class Substituted:
    """The Lagrangian and its conjugates' domains, with a formula for each variable that they no longer hold."""

    def __init__(self, derivation: Derivation) -> None:
        self.affine, self.conditions = derivation.affine, list(derivation.conjugate_domains)
        self.formulas: dict[str, Tensor] = {}
        """A formula may use those that come after it."""
        self.redeclared: dict[str, Symbol] = {}
        """These variables stay with a new meaning, from which their formulas give the old one."""
        for constraint in derivation.primal.constraints:
            if constraint.cone == "<=" and len(constraint.axes) > 1 and is_affine(constraint.expr):
                any(self._shift_slack(constraint, variable) for variable in derivation.primal.variables)
            if constraint.guard == ONE and self._is_scale(multiplier_of(constraint)):
                any(self._eliminate_epigraph(constraint, variable) for variable in derivation.primal.variables)
        for position in range(len(self.conditions)):
            self._join_stack(position)

    def _substitute(self, values: dict[str, Tensor]) -> None:
        self.affine = rewrite.replace(self.affine, values)
        self.conditions = [replace(row, expr=rewrite.replace(row.expr, values)) for row in self.conditions]
        self.formulas |= values

    def _is_scale(self, multiplier: Symbol) -> bool:
        """Return whether the multiplier scales a perspective, other than a square's, which presolve handles."""
        calls = (call for call in rewrite.walk(self.affine) if isinstance(call, Apply) and call.function is not SQUARE)
        return any(call.scale is not None and multiplier.name in call.scale.variables for call in calls)

    def _eliminate_epigraph(self, constraint: Constraint, variable: Symbol) -> bool:
        """Eliminate the free t of f(x) <= t, if its price fixes the constraint's multiplier."""
        is_free = all(end is None for end in (variable.lower, variable.upper, variable.guard))
        if not is_free or variable.symmetric or not ranges.same_shape(variable.axes, constraint.axes):
            return False
        multiplier, axes = multiplier_of(constraint), tuple(axis.fresh() for axis in constraint.axes)
        term, rest = partition(Tensor(constraint.expr, constraint.axes).at(*axes), [variable.name])
        slope = (-term / entry(variable, *axes)).number
        if not slope:
            return False
        price = adjoint(self.affine, variable, axes) / slope + entry(multiplier, *axes)
        if price.variables:
            return False
        self._substitute({variable.name: Tensor(ZERO, axes), multiplier.name: Tensor(price, axes)})
        self.formulas[variable.name] = Tensor(rest / slope, axes)
        return True

    def _shift_slack(self, constraint: Constraint, slack: Symbol) -> bool:
        """Read f[i, k] + g[i] <= t[i] as a maximum over k, from which g is taken out, as in a multiclass SVM.

        A bound t >= 0 becomes the row that a filter k != y[i] leaves out.
        """
        axes, guard, multiplier = constraint.axes, constraint.guard, multiplier_of(constraint)
        term, rest = partition(constraint.expr, [slack.name])
        ref, test = (-term).factor, guard.factor
        outer = tuple(at.factor for at in ref.indices if isinstance(at.factor, Index)) if isinstance(ref, Ref) else ()
        inner = tuple(axis for axis in axes if axis not in outer)
        if len(inner) != 1 or not ranges.same_shape(outer, slack.axes) or slack.upper is not None or slack.guard:
            return False
        if slack.lower == ZERO and isinstance(test, Bracket) and test.relation == "!=":
            guard = 1 - bracket(test.expr, "==")
        elif slack.lower is not None or guard != ONE:
            return False
        others, fresh = partition(self.affine, [multiplier.name])[1], tuple(axis.fresh() for axis in outer)
        price = Tensor(adjoint(others, slack, fresh), fresh).at(*outer)
        whole = replace(multiplier, guard=None)
        weight = entry(whole, *axes)
        priced = summed(weight * guard * rest, axes)
        shifted = with_known_sums(priced, [Constraint(summed(weight, inner) - price, "==", outer)])
        if price.variables or shifted == priced:
            return False
        self.affine = others + shifted + summed(weight * term, axes)
        self.redeclared |= {multiplier.name: whole, slack.name: replace(slack, lower=None)}
        self.formulas[multiplier.name] = Tensor(constraint.guard * weight, axes)
        self.formulas[slack.name] = Tensor(apply(MAX, Tensor(constraint.guard * rest, inner)), outer)
        return True

    def _join_stack(self, position: int) -> None:
        """Make one array of the variables in a bound on norm([u[i], v[i]]), as isotropic total variation has."""
        condition = self.conditions[position]
        for part in condition.expr.parts():
            if (call := call_of(part, NORM)) and (symbols := _stacked(call.args[0], condition.axes)):
                axes = (call.args[0].axes[0].fresh(), *symbol_array(symbols[0]).axes)
                joint = Symbol(f"~{symbols[0].name}", "var", axes)
                norm = apply(NORM, Tensor(entry(joint, axes[0], *condition.axes), axes[:1]), *call.args[1:])
                self.conditions[position] = replace(condition, expr=condition.expr - part + norm)
                self._substitute(
                    {
                        symbol.name: Tensor(entry(joint, axes[0].lo + k, *axes[1:]), axes[1:])
                        for k, symbol in enumerate(symbols)
                    }
                )
                return


def _stacked(vector: Tensor, axes: tuple[Index, ...]) -> list[Symbol]:
    """Return the arrays over these axes that give the vector one entry each, or none if it is not such a stack."""
    count = len(vector.variables)
    if count < 2 or len(vector.axes) != 1 or vector.axes[0].size.number != count:
        return []
    indices: tuple[Expr, ...] = tuple(axis.expr for axis in axes)
    entries = (vector.at(vector.axes[0].lo + k).factor for k in range(count))
    symbols = [ref.symbol for ref in entries if isinstance(ref, Ref) and ref.indices == indices]
    is_plain = all(symbol.guard is None and ranges.same_shape(symbol.axes, axes) for symbol in symbols)
    return symbols if is_plain and len(symbols) == count else []
