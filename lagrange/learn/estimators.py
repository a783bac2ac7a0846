"""scikit-learn estimators over any model that says how it predicts."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from lagrange.data.roles import column_params
from lagrange.errors import LagrangeError
from lagrange.evaluation.operands import Array
from lagrange.learn.cautions import training_cautions
from lagrange.learn.fit import Fit
from lagrange.learn.kernels import Function, Kernel, dense
from lagrange.learn.learner import learner_for
from lagrange.learn.model_roles import Roles
from lagrange.learn.row_weights import ClassWeight
from lagrange.learn.saving import save_fit
from lagrange.learn.summary import support
from lagrange.learn.training import Dataset, Recipe, Trained, train
from lagrange.model import Model, load, with_formulas
from lagrange.solve.options import TIME_LIMIT, TOLERANCE, Limits

_PARAMS = "params__"


class _Refusal(LagrangeError, ValueError):
    """scikit-learn's callers expect a ValueError."""


class _Estimator(BaseEstimator):  # type: ignore[misc]
    _default_model: str

    def __init__(
        self,
        model: Model | str | os.PathLike[str] | None = None,
        params: Mapping[str, Any] | None = None,
        *,
        kernel: str | Function = "linear",
        gamma: float | str | None = None,
        sigma: float | None = None,
        degree: int | None = None,
        coef0: float | None = None,
        polynomial: int = 1,
        formulas: Sequence[str] = (),
        standardize: bool = False,
        solver: str = "auto",
        tol: float = TOLERANCE,
        time_limit: float = TIME_LIMIT,
    ) -> None:
        self.model, self.params = model, params
        self.kernel, self.gamma, self.sigma, self.degree, self.coef0 = kernel, gamma, sigma, degree, coef0
        self.polynomial, self.formulas, self.standardize = polynomial, formulas, standardize
        self.solver, self.tol, self.time_limit = solver, tol, time_limit

    def set_params(self, **params: Any) -> Self:
        """`params__C` sets the model's param C, so that a search can range over it."""
        super().set_params(**{key: value for key, value in params.items() if not key.startswith(_PARAMS)})
        if of_model := {key.removeprefix(_PARAMS): value for key, value in params.items() if key.startswith(_PARAMS)}:
            self.params = {**(self.params or {}), **of_model}
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _model(self, params: Mapping[str, Any]) -> tuple[Model, dict[str, Any]]:
        """Return the model with its formulas written out, and the values of its params."""
        model = self.model if isinstance(self.model, Model) else load(self.model or self._default_model)
        return with_formulas(model, {**(self.params or {}), **params})

    def _fitted(self, X: Any, y: Any, sample_weight: Any, params: Mapping[str, Any]) -> Self:
        try:
            model, params = self._model(params)
            roles = learner_for(model.document).roles
            self._require_kind(roles)
            named = {name: params[name] for name in column_params(roles.params) if isinstance(params.get(name), str)}
            params |= {name: _column(X, name, heading) for name, heading in named.items()}
            self._param_columns = list(named.values())
            data = self._dataset(self._features(X), y, sample_weight)
            recipe = Recipe(
                model.stated,
                params,
                Kernel(self.kernel, self.gamma, self.sigma, self.degree, self.coef0),
                self.polynomial,
                tuple(self.formulas),
                self.standardize,
                Limits(self.solver, self.tol, self.time_limit),
                getattr(self, "class_weight", None),
            )
            trained = train(recipe, data)
            cautions = training_cautions(trained, data)
        except LagrangeError as error:
            raise _Refusal(error.cause, error.mend, error.place) from None
        self._keep(trained, data)
        for caution in cautions:
            warnings.warn(caution, stacklevel=3)
        for report in self.reports_:
            if report.duality == "unknown":
                warnings.warn(f"The duality gap is not certified. {report.reason}", ConvergenceWarning, stacklevel=3)
        return self

    def _require_kind(self, roles: Roles) -> None:
        if roles.target is None:
            kind: type[_Estimator] = OutlierDetector
            does = "has no target"
        else:
            kind, does = (Classifier, "classifies") if roles.classifies else (Regressor, "predicts numbers")
        if not isinstance(self, kind):
            name = f"{'an' if kind is OutlierDetector else 'a'} {kind.__name__}"
            raise LagrangeError(f"the model {does}", f"use {name}; a classifier's target is declared in {{-1, 1}}")

    def _features(self, X: Any) -> Any:
        """Return the samples without the columns that fill params, which new samples need not have."""
        is_mixed = self._param_columns and isinstance(X, pd.DataFrame)
        return X.drop(columns=self._param_columns, errors="ignore") if is_mixed else X

    def _validated(self, X: Any, y: Any) -> tuple[Any, Any]:
        return validate_data(self, X, accept_sparse="csr", dtype=float), None

    def _dataset(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        targets = tuple(map(str, y.columns)) if isinstance(y, pd.DataFrame) else ()
        X, y = self._validated(X, y)
        if sample_weight is not None:
            given = np.full(X.shape[0], sample_weight) if np.isscalar(sample_weight) else sample_weight
            sample_weight = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
            if sample_weight.shape != X.shape[:1]:
                cause = f"sample_weight has the shape {sample_weight.shape}, but there are {X.shape[0]} samples"
                raise LagrangeError(cause, "give a number for each")
        columns = tuple(map(str, getattr(self, "feature_names_in_", range(1, X.shape[1] + 1))))
        return Dataset(_rows(X), columns, y, hasattr(self, "feature_names_in_"), targets, sample_weight)

    def _keep(self, trained: Trained, data: Dataset) -> None:
        self._fit: Fit = trained.fit
        self.reports_ = tuple(record.report for record in trained.records)
        masks = [(record.rows, support(record)) for record in trained.records]
        known = all(mask is not None for _, mask in masks)
        self.support_ = np.unique(np.concatenate([rows[mask] for rows, mask in masks])) if known else None
        blocks = []
        for record in trained.records:
            if record.dual_coefficients is not None:
                blocks.append(np.zeros((len(record.dual_coefficients), data.table.shape[0])))
                blocks[-1][:, record.rows] = record.dual_coefficients
        self._dual_slopes = np.vstack(blocks)[:, self.support_] if len(blocks) == len(masks) else None

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, self._features(X), accept_sparse="csr", dtype=float, reset=False)
        return self._fit.scores(_rows(X))

    def _shaped(self, by_score: Array) -> Array:
        """Return an array with a row for each score in the shape that scikit-learn gives it."""
        return by_score

    def _lines(self) -> list[tuple[Array, Array]]:
        check_is_fitted(self)
        lines = [line for part in self._fit.parts if (line := self._fit.lines(part))]
        if not lines:
            raise AttributeError("the model's prediction is not affine, so it has no coefficients or intercept")
        return lines

    @property
    def coef_(self) -> Array:
        lines = self._lines()
        if self._fit.kernel.implicit:
            raise AttributeError("only the linear kernel has a coefficient for each feature")
        return self._shaped(np.vstack([slopes for slopes, _ in lines]))

    @property
    def intercept_(self) -> Any:
        return self._shaped(np.concatenate([intercepts for _, intercepts in self._lines()]))

    @property
    def dual_coef_(self) -> Array:
        """Each score is its intercept, plus its row of these times the kernel's values at the rows `support_`."""
        check_is_fitted(self)
        if self._dual_slopes is None:
            raise AttributeError("the model's prediction is not affine in the inner products with the samples")
        return self._shaped(self._dual_slopes) if self._fit.classes else self._dual_slopes

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file that `lagrange predict` reads."""
        check_is_fitted(self)
        save_fit(self._fit, Path(path))


def _rows(X: Any) -> Any:
    return sparse.csr_array(X) if sparse.issparse(X) else X


def _column(X: Any, name: str, heading: str) -> Any:
    if not isinstance(X, pd.DataFrame) or heading not in X.columns:
        mend = f"give a DataFrame with that column, or call  fit(X, y, {name}=ARRAY)"
        raise LagrangeError(f"{name} is to come from the column {heading:.40}, which the samples lack", mend)
    return X[heading].to_numpy()


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """The default model is svm. If a model takes two classes, more go one against one."""

    _default_model = "svm"

    def __init__(
        self,
        model: Model | str | os.PathLike[str] | None = None,
        params: Mapping[str, Any] | None = None,
        *,
        kernel: str | Function = "linear",
        gamma: float | str | None = None,
        sigma: float | None = None,
        degree: int | None = None,
        coef0: float | None = None,
        polynomial: int = 1,
        formulas: Sequence[str] = (),
        standardize: bool = False,
        class_weight: ClassWeight = None,
        solver: str = "auto",
        tol: float = TOLERANCE,
        time_limit: float = TIME_LIMIT,
    ) -> None:
        kernel_options: dict[str, Any] = {"gamma": gamma, "sigma": sigma, "degree": degree, "coef0": coef0}
        expansion: dict[str, Any] = {"polynomial": polynomial, "formulas": formulas, "standardize": standardize}
        super().__init__(
            model, params, kernel=kernel, **kernel_options, **expansion, solver=solver, tol=tol, time_limit=time_limit
        )
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Further keywords are params of the model, which cross-validation splits if they run over the samples."""
        return self._fitted(X, y, sample_weight, params)

    def _validated(self, X: Any, y: Any) -> tuple[Any, Any]:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=float)
        check_classification_targets(y)
        return X, y

    def _keep(self, trained: Trained, data: Dataset) -> None:
        super()._keep(trained, data)
        self.classes_ = np.unique(data.target if trained.weights is None else data.target[trained.weights > 0])

    def _shaped(self, by_score: Array) -> Array:
        return np.diff(by_score, axis=0) if len(by_score) == 2 else by_score  # Two classes have one score.

    def decision_function(self, X: Any) -> Array:
        """Return the second class's lead if there are two, and else each class's score, or its votes from the pairs."""
        scores = self._scores(X)
        return self._fit.pair_scores(scores)[:, 0] if len(self.classes_) == 2 else self._fit.class_scores(scores)

    def pair_scores(self, X: Any) -> Array:
        """Return a column for each pair of classes, (0, 1), (0, 2), ..., (1, 2), ...; positive favours the second."""
        scores = self._scores(X)
        return self._fit.pair_scores(scores)

    def predict(self, X: Any) -> Any:
        scores = self._scores(X)
        return self.classes_[self._fit.winners(scores)]

    def _gives_probabilities(self) -> bool:
        with suppress(LagrangeError):
            document = self._fit.document if hasattr(self, "_fit") else self._model({})[0].document
            if learner_for(document).logit_scale is not None:
                return True
        raise AttributeError("only a logistic or log-sum-exp loss of the prediction gives probabilities")

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Return a column for each class."""
        scores = self._scores(X)
        return self._fit.probabilities(scores)

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """The default model is ridge_intercept. If a model takes one target, several are fitted one by one."""

    _default_model = "ridge_intercept"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Further keywords are params of the model, which cross-validation splits if they run over the samples."""
        return self._fitted(X, y, sample_weight, params)

    def _validated(self, X: Any, y: Any) -> tuple[Any, Any]:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=float, y_numeric=True, multi_output=True)
        y = dense(y)
        return X, y[:, 0] if y.shape[1:] == (1,) else y

    def _shaped(self, by_score: Array) -> Any:
        return by_score if self._fit.targets else by_score[0]

    def predict(self, X: Any) -> Any:
        scores = self._scores(X)
        return self._fit.predictions(scores)


class OutlierDetector(OutlierMixin, _Estimator):  # type: ignore[misc]
    """The model has no target, and its prediction is negative for an outlier. The default is one_class_svm."""

    _default_model = "one_class_svm"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Self:
        """Further keywords are params of the model. `y` is ignored."""
        return self._fitted(X, None, sample_weight, params)

    def decision_function(self, X: Any) -> Array:
        return self._scores(X)[:, 0]

    def predict(self, X: Any) -> Any:
        """Return 1 for an inlier, and -1 for an outlier."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    @property
    def offset_(self) -> float:
        """This is minus the intercept, or 0 if the prediction has none."""
        return -float(self.intercept_[0]) if hasattr(self, "intercept_") else 0.0

    def score_samples(self, X: Any) -> Array:
        return self.decision_function(X) + self.offset_
