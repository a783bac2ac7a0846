import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import ElasticNet, Lasso, MultiTaskLasso

import lagrange
from lagrange.learn import Classifier, Regressor

X, y = (part[:60] for part in load_diabetes(return_X_y=True))
GROUPS = """dim n, p, k; param X[n, p], Y[n, k]; var W[p, k], b[k]; let F[i in n] = W'*X[i] + b
minimize norm(Y - F, "fro")^2/2 + 60*sum(norm(W[j]) for j in p); output prediction = F"""
SPLIT = """dim n, p; param X[n, p], y[n]; var w[p] >= 0, b
minimize norm(y - X*w - b)^2/2 + 6*sum(w); output prediction = X*w + b"""


@pytest.mark.parametrize(
    ("ours", "theirs", "target"),
    [
        (Regressor("lasso_intercept", {"lambda": 30}), Lasso(0.5), y),
        (Regressor("lasso_intercept", {"lambda": 6000}), Lasso(100), y),
        (Regressor("elastic_net", {"lambda": 60, "l1_ratio": 0.9}), ElasticNet(1, l1_ratio=0.9), y),
        (Regressor(lagrange.parse(SPLIT)), Lasso(0.1, positive=True), y),
        (Regressor(lagrange.parse(GROUPS)), MultiTaskLasso(1), np.column_stack([y, y[::-1]])),
    ],
    ids=["lasso", "all zero", "elastic net", "bounds", "groups"],
)
def test_the_zeros_are_those_of_coordinate_descent(ours, theirs, target):
    theirs.set_params(tol=1e-10, max_iter=10**5)
    coefficients = ours.fit(X, target).coef_
    assert ours.reports_[0].duality == "strong" and abs(ours.reports_[0].relative_gap) < 1e-7
    assert (coefficients == 0).any() and ((coefficients == 0) == (theirs.fit(X, target).coef_ == 0)).all()
    np.testing.assert_allclose(coefficients, theirs.coef_, rtol=1e-4)


def test_a_smooth_loss_has_zeros_where_its_slope_is_below_the_penalty():
    text = str(lagrange.load("logistic")).replace("lambda/2*norm(w)^2", "lambda*norm(w, 1)")
    fitted = Classifier(lagrange.parse(text), {"lambda": 0.2}).fit(X, y > 130)
    slopes = np.abs(X.T @ (fitted.predict_proba(X)[:, 1] - (y > 130)))
    assert 0 < (slopes < 0.199).sum() < 10 and ((fitted.coef_[0] == 0) == (slopes < 0.199)).all()


def test_a_small_coefficient_that_the_dual_does_not_hold_at_0_stays():
    fitted = Regressor("lasso").fit(np.eye(3), np.array([1000, 1.001, 0.999]))
    np.testing.assert_allclose(fitted.coef_, [999, 0.001, 0], rtol=1e-3)
