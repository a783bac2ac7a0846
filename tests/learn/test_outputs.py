"""Predictions with several columns or no target, the dual's coefficients, and warnings."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import QuantileRegressor, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, OneClassSVM

import lagrange
from lagrange.learn import Classifier, OutlierDetector, Regressor
from lagrange.learn.saving import load_fit

JOINT = """dim n, p, k; param X[n, p], Y[n, k]; var W[p, k]
minimize norm(Y - X*W, "fro")^2 + norm(W, "fro")^2; output prediction = X*W"""
QUANTILES = """dim n, p, k; param X[n, p], y[n], tau[k] in [0, 1]; var W[p, k], b[k]; let F[i in n] = W'*X[i] + b
minimize sum(max(tau[q]*(y[i] - F[i, q]), (tau[q] - 1)*(y[i] - F[i, q])) for i in n, q in k); output prediction = F"""
BALL = """dim n, p; param X[n, p]; var c[p], R, xi[n] >= 0; minimize R + sum(xi)/(0.31*n)
subject to; norm(X[i] - c)^2 <= R + xi[i] for i in n; output prediction[i in n] = R - norm(X[i] - c)^2"""


def reopened(estimator):
    estimator.save("fit.json")
    return json.loads(Path("fit.json").read_text())["format"], load_fit(Path("fit.json"))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Regressor(), Ridge()),
        (Regressor(lagrange.parse(JOINT)), Ridge(fit_intercept=False)),
        (Regressor(lagrange.parse(JOINT), kernel="rbf", gamma=0.3), KernelRidge(kernel="rbf", gamma=0.3)),
    ],
)
def test_several_targets_are_fitted_and_saved(blobs, here, ours, theirs):
    X, Y = blobs[0], np.column_stack([blobs[1], blobs[0][:, 0] ** 3])
    np.testing.assert_allclose(ours.fit(X, Y).predict(X + 1), theirs.fit(X, Y).predict(X + 1), atol=1e-6)
    if hasattr(theirs, "coef_"):
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
    else:
        np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_.T, atol=1e-6)
    number, fit = reopened(ours)
    assert number == 2 and (fit.scores(X) == ours.predict(X)).all()


def test_one_target_may_have_several_estimates(blobs):
    X, y = blobs[0][:, :2], blobs[0][:, 2]
    ours = Regressor(lagrange.parse(QUANTILES), {"tau": [0.21, 0.83]}).fit(X, y)
    theirs = [QuantileRegressor(quantile=tau, alpha=0).fit(X, y).predict(X) for tau in (0.21, 0.83)]
    np.testing.assert_allclose(ours.predict(X).T, theirs, atol=1e-5)


@pytest.mark.parametrize(("model", "factor"), [("one_class_svm", 1), (lagrange.parse(BALL), 2)], ids=["plane", "ball"])
def test_with_an_rbf_kernel_the_plane_and_the_ball_are_scikit_learns_one_class_svm(blobs, here, model, factor):
    X, weights = blobs[0][::2], np.linspace(0.5, 2, 20)
    ours = OutlierDetector(model, {"nu": 0.31} if factor == 1 else {}, kernel="rbf").fit(X, sample_weight=weights)
    theirs = OneClassSVM(nu=0.31, tol=1e-10).fit(X, sample_weight=weights)
    expected = factor * theirs.decision_function(X + 0.3) / (0.31 * weights.sum())
    np.testing.assert_allclose(ours.decision_function(X + 0.3), expected, atol=1e-6)
    np.testing.assert_allclose(reopened(ours)[1].scores(X + 0.3)[:, 0], expected, atol=1e-6)
    assert ours.support_.tolist() == theirs.support_.tolist()
    assert ((ours.predict(X) == -1) == (theirs.decision_function(X) < -1e-5)).all()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_dual_coefficients_are_scikit_learns(blobs, here, kernel):
    ours, theirs = Classifier(kernel=kernel).fit(*blobs), SVC(kernel=kernel, tol=1e-10).fit(*blobs)
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_[:, np.argsort(theirs.support_)], atol=1e-5)
    assert reopened(ours)[0] == 1


@pytest.mark.parametrize("model", ["svm", "softmax"])
def test_the_dual_coefficients_give_the_scores_of_several_classes(blobs, model):
    X, y = blobs[0][::2], np.arange(20) % 3
    ours = Classifier(model, kernel="rbf", gamma=0.5).fit(X, y)
    scores = rbf_kernel(X + 1, X[ours.support_], gamma=0.5) @ ours.dual_coef_.T + ours.intercept_
    expected = ours.pair_scores(X + 1) if model == "svm" else ours.decision_function(X + 1)
    assert ours.reports_[0].duality == "strong"
    np.testing.assert_allclose(scores, expected, atol=1e-6)


def test_a_useless_fit_gets_a_warning(blobs):
    X, y = blobs
    with pytest.warns(UserWarning, match="every row in one class, -1"):
        Classifier(params={"C": 1e-4}).fit(X, y)
    with pytest.warns(UserWarning, match="no intercept"):
        Regressor("ridge").fit(X, y + 50)
    with pytest.warns(UserWarning, match="worse than a constant"):
        Regressor("svr", {"C": 1e-4}).fit(X, np.exp(2 * X[:, 0]))
