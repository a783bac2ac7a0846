"""A kernel fit must be the fit of the model as written, on explicit features that have the same inner products."""

import numpy as np
import pytest

import lagrange
from lagrange.learn import Classifier, Regressor, kernel_dual

HEAD = "dim n, p; param X[n, p]; param y[n] in {-1, 1}; var w[p], b; output prediction = X*w + b\n"
OWN = {
    "indices": """
        dim m, d; param A[m, d]; param label[m] in {-1, 1}; param K > 0 default 2
        var s[m] >= 0, u[d], a
        minimize sum(u[j]^2 for j in d)/2 + K*sum(s[i] for i in m)
        subject to
          label[i]*(sum(A[i, j]*u[j] for j in d) + a) >= 1 - s[i]  for i in m
        output prediction[i in m] = A[i]'*u + a
    """,
    "squared hinge": HEAD + "minimize w'*w + sum(pos(1 - y .* (X*w + b))^2)",
    "unsquared norm": HEAD + "minimize norm(w) + sum(max(0, 1 - y .* (X*w + b)))",
    "ball": HEAD + "minimize sum(exp(-y .* (X*w + b))); subject to norm(w) <= 0.5",
    "named gram": HEAD + "let K = X*X'; minimize sum_squares(w) + sum(huber(y - X*w - b, 1))",
    "centred": """
        dim n, p; param X[n, p], y[n]; var w[p]
        let Z = X - ones(n)*mean(X, axis=0)'
        minimize norm(y - mean(y) - Z*w)^2 + norm(w)^2
        output prediction = Z*w + mean(y)
    """,
    "exponential link": """
        dim n, p; param X[n, p], y[n]; var w[p], b
        minimize sum(exp(X*w + b) - (y + 2) .* (X*w + b)) + norm(w)^2
        output prediction = exp(X*w + b)
    """,
}
BUILT_IN = ["svm", "svm_mean", "svr", "ridge", "ridge_intercept", "ridge_constrained", "logistic", "lad"]


def model_of(name):
    return lagrange.parse(OWN[name]) if name in OWN else lagrange.load(name)


def lifted(X):
    """Features whose inner products are (x'z/2 + 1)^2."""
    longer = np.column_stack([X / 2**0.5, np.ones(len(X))])
    return np.einsum("ij,ik->ijk", longer, longer).reshape(len(X), -1)


@pytest.mark.parametrize("name", [*BUILT_IN, *OWN])
def test_a_kernel_fit_is_the_fit_on_explicit_features(name, blobs):
    (X, y), model = blobs, model_of(name)
    kind, score = (Classifier, "decision_function") if "{-1, 1}" in str(model) else (Regressor, "predict")
    implicit = kind(model, kernel="poly", degree=2, gamma=0.5).fit(X, y)
    explicit = kind(model).fit(lifted(X), y)
    new = np.random.default_rng(1).normal(size=(9, 3))
    assert implicit.reports_[0].duality == "strong"
    assert implicit.reports_[0].primal.value == pytest.approx(explicit.reports_[0].primal.value, rel=1e-6)
    np.testing.assert_allclose(getattr(implicit, score)(new), getattr(explicit, score)(lifted(new)), atol=2e-4)


@pytest.mark.parametrize("name", ["svm", "svr", "ridge_constrained", "unsquared norm", "named gram", "centred"])
def test_the_printed_kernel_dual_runs_and_has_the_models_value(name, blobs):
    (X, y), model = blobs, model_of(name)
    dual = lagrange.parse(str(kernel_dual(model)))
    assert not {"X", "p"} & {symbol.name for symbol in dual.problem.symbols}
    value = dual.solve({"K": X @ X.T, "y": y}).primal.value
    assert value == pytest.approx(model.solve({"X": X, "y": y}).primal.value, rel=1e-6)


def test_the_svms_kernel_dual_reads_as_in_a_book(run):
    text = run("dual", "svm", "--kernel").out
    assert "maximize sum(alpha) - 1/2*(y .* alpha)'*K*(y .* alpha)" in text
    assert "output a = y .* alpha  # w = X'*a, so the prediction is K*a + b" in text


@pytest.mark.parametrize(
    ("text", "culprit"),
    [
        (str(lagrange.load("lasso")), "norm(X'*z, inf) <= lambda"),
        (HEAD.replace("w[p], b", "w[p] >= 0, b") + "minimize norm(y - X*w - b)^2 + norm(w)^2", "dual"),
        (HEAD + "param d[p] > 0; minimize norm(y - X*w - b)^2 + sum(d .* w^2)", "dual"),
        (HEAD + "minimize norm(y - X*w - b)^2 + norm(w, 3)", "dual"),
        (HEAD + "minimize norm(y - X*w - b)^2 + norm(w)^2 + w[1]", "dual"),
        (HEAD.replace("X*w + b", "X*w + X[:, 1]") + "minimize norm(y - X*w - b)^2 + norm(w)^2", "the prediction"),
    ],
)
def test_a_model_that_tells_features_apart_is_refused_with_the_reason(text, culprit):
    with pytest.raises(lagrange.LagrangeError, match="no kernel form") as refusal:
        kernel_dual(lagrange.parse(text))
    assert culprit in refusal.value.cause
