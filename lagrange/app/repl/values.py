"""The value of an expression that was typed at the prompt."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from lagrange import tree
from lagrange.app.repl.state import State
from lagrange.data.binding import bind
from lagrange.data.instance import Instance
from lagrange.data.round_trip import as_data
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.outputs import variables_of
from lagrange.model import Model
from lagrange.solve.report.labelled import Labelled
from lagrange.solve.report.tables import Tables
from lagrange.syntax.parser import parse_expression
from lagrange.syntax.traversal import descendants, used_names


def value_of(text: str, state: State) -> Labelled:
    """Evaluate an expression. It needs data only if it uses the model's names, and a solution only for an unknown."""
    node = parse_expression(text)
    # As an output it sees every name, and its indices are checked against the data.
    output = tree.Definition("output", "this value", node, place=node.place)
    if (
        isinstance(node, tree.Name)
        and node.name not in state.names
        and state.report
        and node.name in state.report.outputs
    ):
        return state.report.outputs.labelled[node.name]  # This is the worst case of an inner problem.
    model = Model(tree.Document((*state.model.source.statements, output)))
    if state.abstract and (state.report or used_names(node).intersection(state.abstract)):
        model = model.specialize(state.instance)
    document, problem = model.document, model.problem
    if not problem.outputs or problem.outputs[-1].name != output.name:
        raise LagrangeError("eval takes no conjugate or dual norm", "make it the objective of a model")
    formula = problem.outputs[-1]
    needed = variables_of(formula)
    point = _solution(state, needed) if needed else {}
    instance = Instance({})
    if any(isinstance(part, tree.Name) and part.name in state.names for part in descendants(document.statements[-1])):
        instance = state.instance
        instance = replace(instance, values=bind(problem, as_data(problem, instance)).values)
    return Tables(instance, Evaluator(instance.values)).formulas([formula], point).labelled[formula.name]


def _solution(state: State, needed: frozenset[str]) -> dict[str, Any]:
    report = state.solution
    point = {name: item.array for name, item in report.primal.variables.labelled.items()}
    for constraint in state.specialized.problem.constraints:
        if constraint.multiplier and constraint.label in report.multipliers:
            point[constraint.multiplier.name] = report.multipliers.labelled[constraint.label].array
    if absent := sorted(needed - point.keys()):
        raise LagrangeError(f"the solve gave {absent[0]} no value", report.reason)
    return point
