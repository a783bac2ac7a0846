"""Solving one model on many sets of data, from one derivation."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from lagrange import tree
from lagrange.data.instance import Instance
from lagrange.duality import Derivation
from lagrange.duals import NoDual, derive
from lagrange.evaluation.evidence import DataEvidence
from lagrange.model import Model
from lagrange.solve import solve
from lagrange.solve.conic.history import History
from lagrange.solve.inner import with_inner_problems_checked
from lagrange.solve.methods import ConicMethod
from lagrange.solve.options import Limits, Progress, quietly
from lagrange.solve.report.record import Report
from lagrange.solve.structured.method import Kernelized, StructuredMethod
from lagrange.solve.structured.warm_start import WarmStarts
from lagrange.solve.task import Method


class Session:
    """A session keeps the derivation and the warm start from one solve of a model to the next."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._derivation: Derivation | None = None
        self._warm_start = WarmStarts()
        self._history = History()

    def derivation(self, instance: Instance) -> Derivation:
        """Return the derivation, which is made again only if it took a sign or a definiteness from the data."""
        if self._derivation is None or self._derivation.assumptions:
            self._derivation = derive(self.model.problem, DataEvidence(instance.values))
        return self._derivation

    def structured(self, limits: Limits, kernel: Kernelized | None = None) -> StructuredMethod:
        """Return the structured method, with this session's warm start if the limits allow one."""
        return StructuredMethod(self._warm_start if limits.warm else None, kernel)

    def solve(self, instance: Instance, limits: Limits, progress: Progress = quietly) -> Report:
        try:
            derivation = self.derivation(instance)
        except NoDual:
            return self.model.solve(
                instance, solver=limits.solver, tol=limits.tol, time_limit=limits.time_limit, progress=progress
            )
        methods = self.structured(limits), ConicMethod()
        return self.solve_by(methods, derivation, instance, limits, progress)

    def solve_by(
        self, methods: Sequence[Method], derivation: Derivation, instance: Instance, limits: Limits, progress: Progress
    ) -> Report:
        history = self._history if limits.warm else None
        report = solve(
            self.model.problem,
            instance,
            limits,
            progress=progress,
            derivation=derivation,
            methods=methods,
            history=history,
        )
        return with_inner_problems_checked(report, self.model.inner_problems, instance, limits)


@lru_cache(maxsize=8)
def session_for(document: tree.Document) -> Session:
    """Return this process's session for the model, so that a worker derives once however many points it gets."""
    return Session(Model(document))
