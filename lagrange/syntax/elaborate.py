"""From a tree to a problem: names resolved, shapes checked, matrix notation turned into indices."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from lagrange import tree
from lagrange.algebra.nodes import ZERO, Expr, Symbol, Tensor
from lagrange.algebra.normal import entry
from lagrange.algebra.problem import Constraint, Output, Problem
from lagrange.algebra.sets import component_symbols
from lagrange.atoms import FUNCTIONS
from lagrange.errors import LagrangeError
from lagrange.syntax import limits
from lagrange.syntax.bounds import essential
from lagrange.syntax.constraints import constraints_of, declared_cones, name_multipliers, refuse_strict
from lagrange.syntax.declarations import declare, define
from lagrange.syntax.expressions import Expressions
from lagrange.syntax.macros import with_macros_expanded
from lagrange.syntax.outputs import output_of
from lagrange.syntax.respelling import standardized
from lagrange.syntax.scope import Functions, Implied, Implies, Scope, located
from lagrange.syntax.stated_domains import with_declared_domains
from lagrange.syntax.traversal import declared_items, introduced_names, used_names
from lagrange.syntax.values import Value, describe, quote
from lagrange.syntax.writer import write_node


def elaborate(document: tree.Document) -> Problem:
    return standard_form(document)[1]


def standard_form(document: tree.Document) -> tuple[tree.Document, Problem]:
    """Return the document in the standard spellings, which are all that a writer knows, and its problem."""
    document = with_declared_domains(with_macros_expanded(document))
    problem, reader = _elaborated(document, (), FUNCTIONS)
    kept = tuple(statement for statement in document.statements if not isinstance(statement, tree.Feasibility))
    if reader.respelt:
        return standard_form(standardized(tree.Document(kept), reader.respelt))
    return document if len(kept) == len(document.statements) else tree.Document(kept), problem


def elaborate_expression(document: tree.Document, node: tree.Node) -> Tensor:
    """Elaborate an expression that may use all the model's names, its outputs and its multipliers, named or not."""
    return values_of(document, (node,))[id(node)].tensor


def values_of(
    document: tree.Document, extra: Sequence[tree.Node] = (), functions: Functions = FUNCTIONS
) -> Mapping[int, Value]:
    """Return the value, with its orientation, of each expression in the document and in `extra`, by its `id`."""
    return _elaborated(document, extra, functions)[1].seen


def _elaborated(
    document: tree.Document, extra: Sequence[tree.Node], functions: Functions
) -> tuple[Problem, Expressions]:
    implied: Implied = frozenset()
    while True:
        reader = _Reader(Scope(implied, functions, _upcoming(document)))
        try:
            problem = _problem(reader, document)
            for node in extra:
                with _at(node):
                    limits.check_formula(reader.value(node).expr)
                    if reader.respelt:
                        standardized(node, reader.respelt)  # This refuses a spelling with two readings.
        except Implies as more:
            implied |= more.attributes
        else:
            return problem, reader


class _Reader(Expressions):
    def optimum(self, node: tree.Optimum) -> Value:
        """Check an inner problem. Its value is an unknown that is named by its text, until it is reformulated."""
        with self.scope.local():
            declare(self, tree.Declaration("var", node.variables))
            _objective(self, tree.Objective("minimize", node.body))
            for relation in node.constraints:
                with located(relation.place):
                    refuse_strict(constraints_of(self, relation))
        used = used_names(node)
        indices = tuple({index: None for letter, index in self.scope.indices.items() if letter in used})
        value = Symbol(write_node(node), "var", tuple(index.fresh() for index in indices), place=node.place)
        return Value(entry(value, *indices))


@contextmanager
def _at(part: tree.Placed) -> Iterator[None]:
    with located(part.place):
        try:
            yield
        except RecursionError:
            raise limits.too_deep() from None


def _upcoming(document: tree.Document) -> dict[str, str]:
    reasons: dict[str, str] = {}
    for statement in document.statements:
        if isinstance(statement, tree.Relation):
            reasons |= dict.fromkeys(statement.duals, "it is a multiplier, which only an output may use")
        elif isinstance(statement, tree.Definition) and statement.kind == "output":
            reasons[statement.name] = "it is an output, which only later outputs may use; name a formula with let"
        elif isinstance(statement, tree.Definition | tree.Declaration):
            names = [statement.name] if isinstance(statement, tree.Definition) else [i.name for i in statement.items]
            reasons |= dict.fromkeys(names, "it is declared only further on: move its declaration up")
    return reasons


def _problem(reader: Expressions, document: tree.Document) -> Problem:
    scope, statements = reader.scope, document.statements
    for statement in statements:
        with _at(statement):
            if isinstance(statement, tree.Declaration):
                declare(reader, statement)
            elif isinstance(statement, tree.Definition) and statement.kind == "let":
                define(reader, statement)
    symbols = tuple(scope.symbols.values())
    _refuse_repeats(statements)

    goal, objective, written = None, ZERO, list[Constraint]()
    for statement in statements:
        with _at(statement):
            if isinstance(statement, tree.Objective):
                goal, objective = statement, _objective(reader, statement)
            elif isinstance(statement, tree.Relation):
                written += constraints_of(reader, statement)
            elif isinstance(statement, tree.Feasibility):
                _require_variables(reader, statement)

    declared = declared_items(statements)
    written += [row for relation in declared_cones(declared) for row in constraints_of(reader, relation)]
    if goal:
        refuse_strict(written)

    reserved = introduced_names(document)
    constraints = name_multipliers(written, reserved)
    for constraint in constraints:
        assert constraint.multiplier is not None
        scope.claim(constraint.multiplier.name, constraint.place)
        scope.symbols[constraint.multiplier.name] = constraint.multiplier

    outputs: dict[str, Output] = {}
    for statement in statements:
        if isinstance(statement, tree.Definition) and statement.kind == "output":
            with _at(statement):
                outputs[statement.name] = output_of(reader, statement, outputs)
    sense, place = (goal.sense, goal.place) if goal else ("minimize", None)
    symbols = tuple(_with_look_ups(symbols, scope.labels.values()))
    checks = essential(scope.checks)
    return Problem(symbols, sense, objective, constraints, tuple(outputs.values()), checks, reserved, place)


def _with_look_ups(symbols: Sequence[Symbol], labels: Collection[Symbol]) -> Iterator[Symbol]:
    """Yield the symbols, with each dim followed by its components and by those of its labels that the model names."""
    for symbol in symbols:
        yield symbol
        yield from component_symbols(symbol)
        yield from (label for label in labels if label.label_of and label.label_of[0] == symbol.name)


def _refuse_repeats(statements: Sequence[tree.Statement]) -> None:
    seen: dict[str, tree.Statement] = {}
    for statement in statements:
        if isinstance(statement, tree.Objective | tree.Feasibility):
            what, mend = "an objective", "keep one: add them with weights, or make the other a constraint"
        elif isinstance(statement, tree.Header):
            what, mend = "a header", "keep one"
        elif isinstance(statement, tree.Relation) and statement.label:
            what, mend = f"a constraint called {statement.label}", "give this one another label"
        else:
            continue
        if what in seen:
            earlier = seen[what].place
            where = f", on line {earlier.line}" if earlier else ""
            raise LagrangeError(f"the model already has {what}{where}", mend, statement.place)
        seen[what] = statement


def _require_variables(reader: Expressions, statement: tree.Feasibility) -> None:
    for node in statement.variables:
        if not reader.value(node).expr.variables:
            raise LagrangeError(f"find lists variables, and {node.name} is none", "declare it with var", node.place)


def _objective(reader: Expressions, statement: tree.Objective) -> Expr:
    value = reader.finite(statement.value)
    if value.axes:
        text = quote(statement.value)
        raise LagrangeError(
            f"the objective must be a scalar, but {text} {describe(value)}",
            f"reduce it to one number, as with  sum({text})",
            statement.value.place,
        )
    limits.check_formula(value.expr)
    return value.expr
