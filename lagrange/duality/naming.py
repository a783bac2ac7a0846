"""Final names for the auxiliary unknowns, whose letters `conjugates` proposes, and the signs that read best."""

from __future__ import annotations

import dataclasses
import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from lagrange.algebra.nodes import Apply, Expr, Factor, Group, Ref, Symbol, Tensor, Term, factor_expr, total
from lagrange.algebra.problem import Constraint, Output
from lagrange.algebra.rewrite import children, rewrite
from lagrange.algebra.terms import is_affine, sign_balance
from lagrange.duality.affine_infimum import by_variable
from lagrange.duality.state import DualState, Equals, Step, Subject

_ALTERNATIVES = {"z": ["u", "s", "q"], "Z": ["U", "Y"], "v": ["u"], "t": ["tau"], "y": ["nu", "v"]}


def choose_names(state: DualState, taken: Collection[str], chosen: Mapping[str, str] | None = None) -> dict[str, str]:
    """The unknowns that stay get the plainest names, and those that were eliminated get numbered ones.

    Names that were `chosen` for another form of the dual stay as they are.
    """
    names = {name: name for name in state.roles if name not in state.preferred_names} | dict(chosen or {})
    used = {*taken, *names.values()}
    preferred = {**state.preferred_names, **_whole_matrices(state), **_lone_blocks(state)}
    staying = Counter(preferred.get(name, name) for name in state.unknowns)
    for name in [*state.unknowns, *state.roles]:
        if name in names:
            continue
        stem = preferred[name]
        alternatives = _ALTERNATIVES.get(stem, [])
        if state.roles[name] == "bound":
            plain = [stem]
        elif name not in state.unknowns:
            plain = alternatives[:1]
        else:
            plain = [stem, *alternatives] if staying[stem] == 1 else []
        names[name] = next(option for option in itertools.chain(plain, _numbered(stem)) if option not in used)
        used.add(names[name])
    return names


def _whole_matrices(state: DualState) -> dict[str, str]:
    """A family of vectors z[i] is named as a matrix if the dual multiplies it as one."""
    families = {
        name for name, z in state.unknowns.items() if len(z.axes) == 2 and state.preferred_names.get(name) == "z"
    }
    exprs = (state.objective, *(row.expr for row in state.constraints))
    terms = (term for expr in exprs for term in _terms_with(families, expr))
    return {name: "Z" for term in terms for name in _in_matrix_product(term) if name in families}


def _terms_with(names: set[str], expr: Expr) -> Iterator[Term]:
    """Yield the terms, at any depth, that hold one of the names."""
    for term in expr.terms:
        if not names.isdisjoint(term.variables):
            yield term
            for factor, _ in term.factors:
                if isinstance(factor, Apply | Group):
                    yield from (inner for child in children(factor) for inner in _terms_with(names, child))


def _in_matrix_product(term: Term) -> Iterator[str]:
    """Name each matrix whose rows the term sums against another matrix, as in A'*Z and dot(A, Z)."""
    matrices = [factor for factor, _ in term.factors if isinstance(factor, Ref) and len(factor.indices) == 2]
    for matrix, other in itertools.permutations(matrices, 2):
        row = matrix.indices[0]
        is_rowwise = other.indices == matrix.indices and not other.symbol.name[0].isupper()
        if row.factor in term.bound and row in other.indices and not is_rowwise:
            yield matrix.symbol.name


def _lone_blocks(state: DualState) -> dict[str, str]:
    """A block that is all that is left of its matrix needs no number, and is named as any scalar, vector or matrix."""
    entries = {name: state.definitions[name].expr.factor for name in state.unknowns if name in state.definitions}
    blocks = {name: ref for name, ref in entries.items() if isinstance(ref, Ref) and ref.symbol.symmetric}
    count = Counter(ref.symbol.name for ref in blocks.values())
    ranks = {name: sum(bool(at.free) for at in ref.indices[-2:]) for name, ref in blocks.items()}
    return {name: "tzZ"[ranks[name]] for name, ref in blocks.items() if count[ref.symbol.name] == 1}


def _numbered(stem: str) -> Iterator[str]:
    separator = "_" if stem[-1].isdigit() else ""
    return (f"{stem}{separator}{number}" for number in itertools.count(1))


def reversed_unknowns(state: DualState, sign: int) -> set[str]:
    """Name the unknowns whose linear terms would mostly be subtracted in the objective, shown with this sign."""
    linear = by_variable(total(filter(is_affine, state.objective.parts())), list(state.unknowns.values()))
    return {
        name
        for name, symbol in state.unknowns.items()
        if name in state.reversible and not symbol.definite
        if symbol.lower == (None if symbol.upper is None else -symbol.upper)
        if sign_balance(linear[name]) * sign < 0
    }


class Renaming:
    """A renaming puts final names, signs and domains into what was worked out under provisional ones."""

    def __init__(self, symbols: Mapping[str, Symbol], names: Mapping[str, str], flipped: Collection[str]) -> None:
        self.names, self.flipped = names, flipped
        self.symbols = {old: dataclasses.replace(symbol, name=names[old]) for old, symbol in symbols.items()}

    def expr(self, expr: Expr) -> Expr:
        def rule(factor: Factor) -> Expr | None:
            if not isinstance(factor, Ref) or factor.symbol.name not in self.names:
                return None
            entry = factor_expr(Ref(self.symbol(factor.symbol), factor.indices))
            return -entry if factor.symbol.name in self.flipped else entry

        return rewrite(expr, rule, lambda node: not self.names.keys().isdisjoint(node.variables))

    def symbol(self, symbol: Symbol) -> Symbol:
        if symbol.name not in self.names:
            return symbol
        return self.symbols.get(symbol.name) or dataclasses.replace(symbol, name=self.names[symbol.name])

    def tensor(self, tensor: Tensor) -> Tensor:
        return tensor.with_entry(self.expr(tensor.expr))

    def output(self, output: Output) -> Output:
        conditions = tuple(map(self.expr, output.conditions))
        return dataclasses.replace(output, value=self.tensor(output.value), conditions=conditions)

    def constraint(self, constraint: Constraint) -> Constraint:
        return dataclasses.replace(constraint, expr=self.expr(constraint.expr))

    def step(self, step: Step) -> Step:
        return dataclasses.replace(step, subjects=tuple(map(self._subject, step.subjects)))

    def _subject(self, subject: Subject) -> Subject:
        if isinstance(subject, Equals):
            unknowns = tuple(self.names[name] for name in subject.unknowns)
            conditions = tuple(map(self.constraint, subject.conditions))
            return Equals(self.tensor(subject.left), self.tensor(subject.right), unknowns, conditions)
        if isinstance(subject, Constraint):
            return self.constraint(subject)
        return self.tensor(subject) if isinstance(subject, Tensor) else self.symbol(subject)
