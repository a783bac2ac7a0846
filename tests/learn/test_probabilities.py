import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import lagrange
from lagrange.learn import Classifier
from lagrange.learn.learner import learner_for
from lagrange.learn.probabilities import coupled

BINARY = "dim n, p; param X[n, p]; param y[n] in {}; var w[p], b; let f = X*w + b; output prediction = f\nminimize {}"
SEVERAL = """dim n, p, k; param X[n, p]; param {}; var W[k, p], b[k]; let f[i in n] = W*X[i] + b
output prediction = f; minimize sum({} for i in n) + norm(W, "fro")^2/2"""


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        (BINARY.format("{-1, 1}", "mean(logistic(-y .* f)) + norm(w, 1)"), 1),
        (BINARY.format("{-1, 1}", "sum(log(1 + exp(-2*y .* f)))"), 2),
        (BINARY.format("{0, 1}", "sum(log(1 + exp(f)) - y .* f)"), 1),
        (BINARY.format("{0, 1}", "sum(3*y .* logistic(-f) + (1 - y) .* logistic(f))"), 1),
        (BINARY.format("{0, 1}", "sum(logistic(-y .* f))"), None),
        (BINARY.format("{-1, 1}", "sum(logistic(y .* f))"), None),
        (BINARY.format("{-1, 1}", "sum(logistic(1 - y .* f))"), None),
        (BINARY.format("{-1, 1}", "sum(logistic(-y .* f) + pos(1 - y .* f))"), None),
        (BINARY.format("{-1, 1}", "sum(pos(1 - y .* f)^2)"), None),
        (SEVERAL.format("y[n] in 1..k", "log_sum_exp(f[i]) - f[i, y[i]]"), 1),
        (SEVERAL.format("y[n] in 1..k", "log(sum(exp(3*f[i] - 3*f[i, y[i]])))"), 3),
        (SEVERAL.format("y[n] in 1..k", "log_sum_exp(f[i]) - 2*f[i, y[i]]"), None),
        (SEVERAL.format("Y[n, k] in {0, 1}", "max(f[i] + 1 - Y[i]) - Y[i]'*f[i]"), None),
    ],
)
def test_a_loss_gives_probabilities_if_it_is_a_likelihood(text, scale):
    assert learner_for(lagrange.parse(text).document).logit_scale == scale


def test_only_such_a_loss_has_predict_proba():
    assert hasattr(Classifier("logistic"), "predict_proba") and not hasattr(Classifier("svm"), "predict_proba")


@pytest.mark.parametrize(
    ("spelling", "classes"), [("softmax", 3), (SEVERAL.format("y[n] in 1..k", "log_sum_exp(f[i]) - f[i, y[i]]"), 2)]
)
def test_softmax_is_scikit_learns(spelling, classes):
    X, y = (part[: 50 * classes : 5] for part in load_iris(return_X_y=True))
    ours = Classifier(spelling if spelling == "softmax" else lagrange.parse(spelling)).fit(X, y)
    # For two classes scikit-learn has one vector of weights, which is the difference of these two.
    theirs = LogisticRegression(C=2 if classes == 2 else 1, solver="newton-cg", tol=1e-12).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


def test_pairs_that_agree_are_coupled_into_their_softmax():
    scores, (first, second) = 5 * np.random.default_rng(0).normal(size=(6, 4)), np.triu_indices(4, 1)
    np.testing.assert_allclose(coupled(scores[:, second] - scores[:, first], 4), softmax(scores, axis=1), atol=1e-12)
    np.testing.assert_allclose(coupled(scores[:, :1], 2)[:, 1], expit(scores[:, 0]))
