"""The KKT conditions as a Python user holds them: to read, to measure at a solution, and to solve."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from lagrange import tree
from lagrange.algebra.problem import Problem
from lagrange.analysis.facts import Evidence
from lagrange.duality.derive import Derivation, NoDual, derive
from lagrange.explain.conditions import Optimality
from lagrange.explain.logarithms import substitutions
from lagrange.explain.notes import Notes
from lagrange.printing.document import declaring
from lagrange.syntax.traversal import descendants

if TYPE_CHECKING:
    from lagrange.data.instance import Instance
    from lagrange.numeric.report import Report


class Host(Protocol):
    """A model."""

    document: tree.Document
    problem: Problem
    data: Mapping[str, Any]

    def __init__(self, document: tree.Document, data: Mapping[str, Any] | None = None) -> None: ...

    def bind(self, data: Any = None) -> Instance: ...


Owner = TypeVar("Owner", bound=Host)


def _derived(problem: Problem, evidence: Evidence | None = None) -> Derivation | None:
    try:
        return derive(problem, evidence)
    except NoDual:
        return None


class KKT(Notes, Generic[Owner]):
    """Stationarity, primal feasibility, dual feasibility and complementary slackness."""

    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._optimality = own = Optimality(owner.problem, owner.document, _derived(owner.problem))
        super().__init__("KKT conditions", own.sections(), declaring(owner.document, own.unknowns, own.pen.folder))

    def residuals(self, report: Report, data: Any = None) -> dict[str, float]:
        """The largest violation in each group, at a report's point and multipliers; `data` is what was solved with."""
        from lagrange.data.instance import Instance
        from lagrange.evaluation.evidence import DataEvidence
        from lagrange.explain.residuals import residuals

        owner, optimality = self._owner, self._optimality
        instance = data if isinstance(data, Instance) else owner.bind(data)
        if not optimality.convex and (derivation := _derived(owner.problem, DataEvidence(instance.values))):
            optimality = Optimality(owner.problem, owner.document, derivation)
        return residuals(optimality, report, instance)

    def model(self) -> Owner:
        """The conditions as a feasibility problem in the variables and the multipliers, on the same data."""
        own = self._optimality
        if own.obstacle is not None:
            raise own.obstacle
        relations = [relation for condition in own.conditions for relation in own.relations(condition)]
        relations += [relation for one in own.subgradients for relation in own.subgradient_relations(one)]
        declared = declaring(self._owner.document, own.unknowns, own.pen.folder)
        assert declared is not None
        statements = list(declared.statements)
        outputs = []
        if own.logs is not None:
            outputs = substitutions(own.logs)
            statements = [s for s in statements if _mentioned(s).isdisjoint(own.logs.names)]
        headers = [
            dataclasses.replace(s, name=f"{s.name}_kkt", title=s.title and f"KKT conditions of: {s.title}")
            for s in self._owner.document.statements
            if isinstance(s, tree.Header)
        ]
        document = tree.Document((*headers, *statements, *own.feasibility(), *relations, *outputs))
        return type(self._owner)(document, self._owner.data)


def _mentioned(statement: tree.Statement) -> set[str]:
    return {part.name for part in descendants(statement) if isinstance(part, tree.Name | tree.Declared)}
