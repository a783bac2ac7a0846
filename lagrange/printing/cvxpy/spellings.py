"""A model in the spellings that cvxpy's rules accept."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from lagrange import tree
from lagrange.algebra.nodes import ZERO, Apply, Expr, Factor, Tensor
from lagrange.algebra.problem import Constraint, Problem
from lagrange.algebra.rewrite import rewrite
from lagrange.algebra.terms import partition
from lagrange.analysis.convexity import convex_form
from lagrange.analysis.facts import Facts
from lagrange.atoms.base import atom_of
from lagrange.printing.cvxpy.expressions import NoCvxpyForm, python_names
from lagrange.printing.cvxpy.sets import PythonSetNotation
from lagrange.printing.fold.notation_builder import fold_tensor
from lagrange.syntax.elaborate import values_of
from lagrange.syntax.traversal import descendants


def for_cvxpy(document: tree.Document, problem: Problem, facts: Facts) -> tree.Document:
    """Statements that cvxpy takes as they are stay so; the others are written anew from the convex form."""
    convex = convex_form(problem, facts)
    notation = PythonSetNotation(problem, values_of(document), python_names(problem.reserved))
    declared = {symbol.name for symbol in problem.symbols}
    pairs = zip(problem.constraints, convex.constraints, strict=True)
    lets = {s.name: s for s in document.statements if isinstance(s, tree.Definition) and s.kind == "let"}

    def as_written(*nodes: tree.Node) -> bool:
        try:
            for node in (*nodes, *(let.value for let in lets_of(nodes, lets))):
                notation.write(node)
        except NoCvxpyForm:
            return False
        return True

    statements: list[tree.Statement] = []
    for statement in document.statements:
        if isinstance(statement, tree.Objective):
            if convex.objective != problem.objective or not as_written(statement.value):
                statement = replace(
                    statement, value=fold_tensor(Tensor(by_name(convex.objective, facts)), taken=declared)
                )
        elif isinstance(statement, tree.Relation):
            links = [next(pairs) for _ in statement.relations]
            if any(old.expr != new.expr for old, new in links) or not as_written(*statement.sides):
                statements += [_relation(statement, new, facts, declared) for _, new in links]
                continue
        statements.append(statement)
    return tree.Document(tuple(statements))


def by_name(expr: Expr, facts: Facts) -> Expr:
    """Return a convex form whose atoms will be printed as calls, since cvxpy rejects most spellings of mathematics."""

    def rule(call: Factor) -> Expr | None:
        if not isinstance(call, Apply) or not (atom := atom_of(call)).exported_by_name:
            return None
        args = [arg.with_entry(by_name(arg.expr, facts)) for arg in call.args]
        if call.scale is None:
            return atom.exported(call, args, facts)
        return atom.exported_perspective(call, args, Tensor(by_name(call.scale, facts)))

    return rewrite(expr, rule, lambda node: bool(node.variables))


def lets_of(parts: tuple[tree.Placed, ...], lets: dict[str, tree.Definition]) -> Iterator[tree.Definition]:
    """Return the lets that these parts use, directly or not, in the order of their definition."""
    pending, used = list(parts), set()
    while pending:
        for part in descendants(pending.pop()):
            if isinstance(part, tree.Name) and part.name in lets and part.name not in used:
                used.add(part.name)
                pending.append(lets[part.name])
    return (let for name, let in lets.items() if name in used)


def _relation(written: tree.Relation, constraint: Constraint, facts: Facts, declared: Collection[str]) -> tree.Relation:
    axes = constraint.axes[len(written.loops.bindings) if written.loops else 0 :]
    unknown, data = partition(by_name(constraint.expr, facts))
    left, right = (unknown + data, ZERO) if constraint.cone == "<<" else (unknown, -data)

    def side(expr: Expr) -> tree.Node:
        return fold_tensor(Tensor(expr, () if expr.free.isdisjoint(axes) else axes), taken=declared)

    label = constraint.label.replace(".", "_") if written.label else ""
    duals = (constraint.multiplier.name,) if constraint.named and constraint.multiplier else ()
    sides = side(left), side(right)
    return replace(written, sides=sides, relations=(constraint.cone,), label=label, duals=duals, negated=())
