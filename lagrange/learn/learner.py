"""One solve of a model that learns: on the features themselves, or through a kernel."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from lagrange import tree
from lagrange.algebra.nodes import Symbol, Tensor
from lagrange.data.instance import Instance
from lagrange.duality import Derivation
from lagrange.duals import NoDual
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.operands import Array
from lagrange.learn.kernel_trick import KernelForm, coefficient_formulas, products_for
from lagrange.learn.kernels import Kernel, KernelMatrix
from lagrange.learn.methods import FinishedConicMethod, KernelDualMethod, LeastSquaresMethod
from lagrange.learn.model_roles import Roles
from lagrange.learn.prediction import GRAM, Predictor
from lagrange.learn.probabilities import logit_scale
from lagrange.learn.session import Session, session_for
from lagrange.learn.weighting import WeightedModel
from lagrange.solve.options import Limits, Progress
from lagrange.solve.report.record import Report
from lagrange.solve.structured.method import Kernelized


@dataclass(frozen=True)
class Solved:
    report: Report
    values: dict[str, Any]
    """The data, the variables and the multipliers, under the names that a `Predictor` reads."""
    influence: Array | None
    """The size of each sample's part in the weights, if these are a combination of the samples."""
    coefficients: dict[str, Array]
    """By weight, the a in w = X'*a, where it is known."""


@dataclass(frozen=True)
class _Forms:
    original: Derivation
    roles: Roles

    @cached_property
    def kernel(self) -> KernelForm:
        return KernelForm(self.original, self.roles)

    @cached_property
    def coefficients(self) -> dict[str, Tensor]:
        return coefficient_formulas(self.original, products_for(self.original, self.roles))


class Learner:
    def __init__(self, session: Session) -> None:
        self.session, self.model = session, session.model
        self.rule = Predictor(self.model.problem, kernel=False)
        self.roles = self.rule.roles
        self._forms: _Forms | None = None

    @cached_property
    def _kernel_rule(self) -> Predictor:
        return Predictor(self.model.problem, kernel=True)

    @cached_property
    def logit_scale(self) -> float | None:
        return logit_scale(self.model.problem, self.rule)

    def dual_coefficients(self, values: Mapping[str, Any], count: int) -> Array | None:
        """Return each score's slopes in the inner products with the training samples, if it is affine in those.

        In `values`, a weight's name holds its coefficients over the samples.
        """
        try:
            rule = self._kernel_rule
        except LagrangeError:
            return None
        return rule.lines(values, count)[0] if rule.affine and rule.needs.keys() <= values.keys() else None

    def rule_for(self, kernel: Kernel) -> Predictor:
        return self._kernel_rule if kernel.implicit else self.rule

    def solve(self, instance: Instance, gram: KernelMatrix | None, limits: Limits, progress: Progress) -> Solved:
        """Solve one fit: a pair of classes, a fold, or a point of a sweep."""
        try:
            derivation = self.session.derivation(instance)
        except NoDual:
            if gram is not None:
                raise
            return self._solved(self.session.solve(instance, limits, progress), instance, {}, {})
        if self._forms is None or self._forms.original is not derivation:
            self._forms = _Forms(derivation, self.roles)
        if gram is None:
            return self._on_features(self._forms, instance, limits, progress)
        return self._through_kernel(self._forms, instance, gram, limits, progress)

    def _on_features(self, forms: _Forms, instance: Instance, limits: Limits, progress: Progress) -> Solved:
        weights = {weight.name for weight in self.roles.weights}
        intercepts = {name for name, symbol in self.rule.needs.items() if symbol.kind == "var"} - weights
        methods = self.session.structured(limits), LeastSquaresMethod(), FinishedConicMethod(weights, intercepts)
        report = self.session.solve_by(methods, forms.original, instance, limits, progress)
        formulas = {} if report.gap is None else forms.coefficients
        at_dual = Evaluator(instance.values).at(report.dual.variables, slack=math.inf)
        coefficients = {name: (formula, at_dual.array(formula)) for name, formula in formulas.items()}
        return self._solved(report, instance, {}, coefficients)

    def _through_kernel(
        self, forms: _Forms, instance: Instance, gram: KernelMatrix, limits: Limits, progress: Progress
    ) -> Solved:
        progress("computing the kernel")
        form, products = forms.kernel, forms.kernel.products
        kernel = Kernelized(form.derivation, self.roles.matrix, products.gram, products.coefficients, gram)
        methods = self.session.structured(limits, kernel), KernelDualMethod(kernel, gram, self.rule.needs)
        report = self.session.solve_by(methods, forms.original, instance, limits, progress)
        found = {
            name: symbol for name, symbol in products.coefficients.items() if symbol.name in report.primal.variables
        }
        renamed = {name: report.primal[symbol.name] for name, symbol in found.items()}
        matrix = {GRAM: gram.matrix} if GRAM in self._kernel_rule.needs else {}
        return self._solved(
            report, instance, renamed | matrix, {name: (symbol, renamed[name]) for name, symbol in found.items()}
        )

    def _solved(
        self,
        report: Report,
        instance: Instance,
        more: dict[str, Any],
        coefficients: Mapping[str, tuple[Symbol | Tensor, Array]],
    ) -> Solved:
        """Gather a solve's values. `coefficients` are the a of each weight X'*a, with their values."""
        constraints = (
            constraint for constraint in self.model.problem.constraints if constraint.label in report.multipliers
        )
        multipliers = {
            constraint.multiplier.name: report.multipliers[constraint.label]
            for constraint in constraints
            if constraint.multiplier
        }
        sizes = [
            np.abs(np.moveaxis(array, axes[0], 0)).reshape(array.shape[axes[0]], -1).sum(axis=1)
            for coefficient, array in coefficients.values()
            if (axes := self.roles.sample_axes(coefficient)) and np.isfinite(array).all()
        ]
        values = {**instance.values, **multipliers, **report.primal.variables, **more}
        arrays = {name: array for name, (_, array) in coefficients.items()}
        return Solved(report, values, np.sum(sizes, axis=0) if sizes else None, arrays)


@lru_cache(maxsize=8)
def learner_for(document: tree.Document) -> Learner:
    return Learner(session_for(document))


@lru_cache(maxsize=8)
def weighted_learner_for(document: tree.Document) -> Learner:
    return Learner(Session(WeightedModel(document)))
