import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC

import lagrange
from lagrange.learn import Classifier, Regressor
from lagrange.learn.weighting import WeightedModel

COSTLY = """dim n, p; param X[n, p], y[n]; param cost[n] > 0; var w[p], b
minimize sum(cost .* (y - X*w - b).^2) + norm(w)^2; output prediction = X*w + b"""


def regression(body, extra=""):
    return lagrange.parse(
        f"dim n, p; param X[n, p], y[n]; var w[p], b; {extra}; let r = y - X*w - b\n"
        f"minimize {body}\noutput prediction = X*w + b"
    )


@pytest.mark.parametrize(
    ("body", "extra"),
    [
        ("mean(huber(r)) + norm(w, 1)/10", ""),
        ("r'*r + n*norm(w)^2", ""),
        ("norm(r) + norm(w)^2", ""),
        ("norm(r, 3) + max(abs(r)) + norm(w)^2", ""),
        ("log_sum_exp(r) + log_sum_exp(-2*r) + b^2 + norm(w)^2", ""),
        ("norm(r)^2 + norm(w)^2 + 9*(b - level)^2", "let level = mean(y)"),
        ("norm(w)^2 + b^2\nsubject to; norm(r)^2 <= 0.6*norm(y)^2", ""),
    ],
)
def test_a_weight_counts_a_sample_so_many_times(blobs, body, extra):
    (X, y), counts, model = (part[::3] for part in blobs), np.arange(14) % 4, regression(body, extra)
    weighted = Regressor(model).fit(X, y, sample_weight=counts)
    repeated = Regressor(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert weighted.reports_[0].duality == "strong"
    assert weighted.reports_[0].primal.value == pytest.approx(repeated.reports_[0].primal.value, rel=1e-6)
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-4)


def test_sample_and_class_weights_are_scikit_learns(blobs):
    (X, y), weights = blobs, np.linspace(0.2, 3, 40)
    ours = Classifier("logistic", class_weight="balanced").fit(X, y, weights)
    theirs = LogisticRegression(class_weight="balanced", tol=1e-12).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    labels, by_class = np.array(list("abc"))[np.arange(40) % 3], {"a": 3, "c": 0.5}
    ours = Classifier(kernel="rbf", class_weight=by_class).fit(X, labels, weights)
    theirs = SVC(class_weight=by_class, tol=1e-9, decision_function_shape="ovo").fit(X, labels, weights)
    np.testing.assert_allclose(ours.pair_scores(X), -theirs.decision_function(X), atol=1e-5)


def test_a_weighted_model_survives_pickling():
    """The report of a nonconvex fit holds its model."""
    model = WeightedModel(lagrange.load("svm_zero_one").document)
    assert "sample_weight" in pickle.loads(pickle.dumps(model)).problem.objective.names


def test_a_param_over_the_samples_is_split_by_cross_validation(blobs):
    (X, y), cost, model = blobs, np.linspace(0.2, 3, 40), lagrange.parse(COSTLY)
    expected = cross_val_predict(Ridge(), X, y, cv=2, params={"sample_weight": cost})
    np.testing.assert_allclose(cross_val_predict(Regressor(model), X, y, cv=2, params={"cost": cost}), expected)
    frame = pd.DataFrame(X, columns=list("abc")).assign(price=cost)
    np.testing.assert_allclose(cross_val_predict(Regressor(model, {"cost": "price"}), frame, y, cv=2), expected)


@pytest.mark.parametrize(
    ("estimator", "weight", "message"),
    [
        (Regressor(regression("sum_largest(abs(r), 3)")), 2, "sum_largest of them is not made from a sum"),
        (Regressor(regression("sum(r[i]^2/i for i in n)")), 2, "depends on their order"),
        (Regressor(regression("norm(r)^2 + r[1]^2")), 2, "by their position"),
        (Regressor(), -1, "sample 1 has the weight -1"),
        (Classifier(class_weight={7: 2}), 1, "no class 7"),
        (Classifier(class_weight={1: -2}), 1, "the class 1 has the weight -2"),
        (Classifier(class_weight="even"), 1, "give balanced"),
    ],
)
def test_weights_with_no_meaning_are_refused(blobs, estimator, weight, message):
    with pytest.raises(lagrange.LagrangeError, match=message):
        estimator.fit(*blobs, sample_weight=weight)
