"""Reading the formula that the data gives for a function, a norm or a cone, and proving that it is one."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lagrange import tree
from lagrange.algebra.nodes import Expr, Symbol, Tensor
from lagrange.algebra.normal import entry, symbol_array
from lagrange.algebra.problem import Problem
from lagrange.algebra.rewrite import replace as replace_symbols
from lagrange.analysis.convexity import convex_form, tidied
from lagrange.analysis.facts import Evidence, Facts
from lagrange.analysis.homogeneity import is_homogeneous
from lagrange.atoms.abstract import EXAMPLES
from lagrange.duals import worded_refusals
from lagrange.errors import LagrangeError
from lagrange.printing.fold.layout import ZERO
from lagrange.reformulation.families import joined, needed_statements
from lagrange.syntax.elaborate import elaborate, values_of
from lagrange.syntax.macros import substituted
from lagrange.syntax.parser import parse_document, parse_expression
from lagrange.syntax.traversal import descendants, used_names
from lagrange.syntax.values import describe

_ARROW = re.compile(r"\s*\(?([\w\s,]+?)\)?\s*(?:->|→|↦)(.*)", re.DOTALL)
_DECLARED_AS = {"convex": "convex", "concave": "concave", "norm": "a norm", "cone": "a convex cone"}


@dataclass(frozen=True)
class Formula:
    symbol: Symbol
    text: str
    parameters: tuple[str, ...]
    body: tree.Node | None
    """A function has this value."""
    rows: tuple[tree.Relation, ...]
    """A cone has these constraints."""

    def refusal(self, cause: str, mend: str) -> LagrangeError:
        return LagrangeError(f'the formula "{self.text:.80}" for {self.symbol.name} {cause}', mend, self.symbol.place)

    def _values(self, arguments: Sequence[tree.Node]) -> dict[str, tree.Node]:
        if len(arguments) != len(self.parameters):
            header = ", ".join(["u", *"abcdefgh"][: len(arguments)])
            cause = f"takes {len(self.parameters)}, but the model gives it {len(arguments)} arguments"
            raise self.refusal(cause, f"start it with  ({header}) ->")
        return dict(zip(self.parameters, arguments, strict=True))

    def at(self, arguments: Sequence[tree.Node], taken: set[str]) -> tree.Node:
        assert self.body is not None
        return substituted(self.body, self._values(arguments), taken)

    def rows_at(self, point: tree.Node, taken: set[str]) -> list[tree.Relation]:
        return [substituted(row, self._values([point]), taken) for row in self.rows]


def read_formula(symbol: Symbol, text: object, data_names: set[str]) -> Formula:
    """Read `u -> ...`. The formula may use its arguments, its own indices and the `data_names`."""
    mend = f'write it as in  "{EXAMPLES[symbol.kind]}"'
    formula = Formula(symbol, str(text), (), None, ())
    if not isinstance(text, str) or not (match := _ARROW.fullmatch(text)):
        raise formula.refusal("is not a text of the form  argument -> formula", mend)
    parameters = tuple(name.strip() for name in match[1].split(","))
    if not all(map(str.isidentifier, parameters)) or len(set(parameters)) < len(parameters):
        raise formula.refusal("does not start with the names of its arguments", mend)
    try:
        parts = parse_document(match[2]).statements if symbol.kind == "cone" else (parse_expression(match[2]),)
    except LagrangeError as error:
        raise formula.refusal(f"cannot be read: {error.cause}", error.mend) from None
    rows = tuple(replace(row, label="", duals=(), negated=()) for row in parts if isinstance(row, tree.Relation))
    if symbol.kind == "cone" and (not rows or len(rows) < len(parts)):
        raise formula.refusal("must be constraints on its argument", mend)
    inside = [inner for part in parts for inner in descendants(part)]
    if any(isinstance(part, tree.Optimum) for part in inside):
        raise formula.refusal("holds an optimization", "write it with the functions of the language")
    known = {
        *data_names,
        *parameters,
        "inf",
        "e",
        "I",
        *(letter for part in inside if isinstance(part, tree.Binding) for letter in part.letters),
    }
    for part in inside:
        if isinstance(part, tree.Name) and part.name not in known:
            raise formula.refusal(f"uses {part.name}", "it may use its arguments, and the model's dims and params")
    body = parts[0] if isinstance(parts[0], tree.Node) else None
    return Formula(symbol, text, parameters, body, rows)


@dataclass(frozen=True)
class Use:
    """A formula is applied to an unknown `point` and further `data`, for each index of the `loops`."""

    point: tree.Declared
    data: tuple[tree.Node, ...]
    loops: tree.Loops | None


def probe(formula: Formula, use: Use, model: tree.Document, bound: tree.Node = ZERO) -> tree.Document:
    """Return a system that is convex just if the formula is as declared: it bounds a function, or describes a cone."""
    taken, point = used_names(model) | {use.point.name}, tree.Name(use.point.name)
    if formula.body is None:
        rows = formula.rows_at(point, taken)
    else:
        relation = ">=" if formula.symbol.kind == "concave" else "<="
        rows = [tree.Relation((formula.at([point, *use.data], taken), bound), (relation,))]
    if use.data:
        rows = [replace(row, loops=joined([use.loops])) for row in rows]
    system = tree.Document((tree.Declaration("var", (use.point,)), *rows))
    return tree.Document((*needed_statements(model.statements, used_names(system)), *system.statements))


def prove_declared(formula: Formula, system: tree.Document, evidence: Evidence | None) -> set[str]:
    """Refuse the formula unless its `probe` proves it to be as declared. Only data shows that a norm is definite.

    Return the names of the params whose values the proof relied on.
    """
    kind, last = formula.symbol.kind, system.statements[-1]
    assert isinstance(last, tree.Relation)
    try:
        written, value = elaborate(system), values_of(system).get(id(last.sides[0]))
    except LagrangeError as error:
        raise formula.refusal(f"does not fit its argument: {error.cause}", error.mend) from None
    if kind != "cone" and value is not None and value.axes:
        raise formula.refusal(f"must give one number, but its value {describe(value)}", "add up its entries with sum")
    failure = f"is not proven to be {_DECLARED_AS[kind]}"
    facts = Facts(evidence)
    try:
        with worded_refusals():
            problem = convex_form(written, facts)
    except LagrangeError as error:
        # The probe's constraint and variable are none of the user's.
        cause = (
            error.cause if kind == "cone" else error.cause.partition(", but a constraint")[0].partition(", since a")[0]
        )
        mend = "write a function that has that domain, as inv_pos(u) for 1/u" if " var " in error.mend else error.mend
        raise formula.refusal(f"{failure}: {cause}", mend) from None
    if any(row.strict for row in problem.constraints):
        raise formula.refusal(f"{failure}: it is not closed", "write <= or >=")
    if kind in ("norm", "cone") and not all(is_homogeneous(row.expr) for row in problem.constraints):
        raise formula.refusal(f"{failure}: it must scale with its argument", f'write it as in  "{EXAMPLES[kind]}"')
    if kind == "norm" and not _is_even(problem, facts):
        raise formula.refusal(f"{failure}: it must be the same at minus its argument", "write it with abs or norm")
    return {name for subject, _ in facts.taken for name in subject.names}


def attributes_from_data(param: Symbol, evidence: Evidence) -> Iterator[tree.Attribute]:
    """Yield the definiteness and the sign that a param has in the data, and that its declaration leaves open."""
    array = symbol_array(param)
    if param.symmetric and not param.definite:
        matrix, facts = Tensor(array.expr, array.axes[-2:]), Facts(evidence)
        if facts.psd(matrix):
            yield tree.Attribute("pd" if facts.pd(matrix) else "psd")
    least, _ = evidence.extent(array.expr)
    if least >= 0 and param.lower is None:
        yield tree.Attribute(">" if least > 0 else ">=", (ZERO,))


def _is_even(problem: Problem, facts: Facts) -> bool:
    (point,), (row,) = problem.variables, problem.constraints
    opposite: Expr = replace_symbols(row.expr, {point.name: Tensor(-entry(point, *point.axes), point.axes)})
    return tidied(opposite, facts) == row.expr
