"""Fits in which a few rows differ from the others by orders of magnitude."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel

import lagrange
from lagrange.learn import Classifier, Regressor

X, y = make_classification(60, 4, n_informative=3, n_redundant=0, weights=[0.7], flip_y=0.1, random_state=1)
EXPOSED = """
dim n, p; param X[n, p], y[n] >= 0, t[n] > 0; var w[p], b
minimize sum(t .* exp(X*w + b)) - y'*(X*w + b) + norm(w)^2/2
output prediction = exp(X*w + b)
"""


def test_dual_coefficients_rebuild_the_scores_beside_two_huge_ones():
    rows, classes = np.r_[X, X[:1]], np.r_[y, 1 - y[0]]
    fitted = Classifier(kernel="rbf", gamma=1, params={"C": 1e6}).fit(rows, classes)
    scores = rbf_kernel(rows, rows[fitted.support_], gamma=1) @ fitted.dual_coef_[0] + fitted.intercept_
    assert scores == pytest.approx(fitted.decision_function(rows), abs=1e-3)


def test_a_row_of_weight_0_moves_neither_the_scaling_nor_gamma():
    masked = Classifier(kernel="rbf", standardize=True).fit(np.r_[X, [[-999] * 4]], [*y, 0], [1] * 60 + [0])
    without = Classifier(kernel="rbf", standardize=True).fit(X, y)
    assert masked.decision_function(X) == pytest.approx(without.decision_function(X), abs=1e-6)


def test_a_row_that_outweighs_the_gap_gets_a_warning():
    with pytest.warns(UserWarning, match="weighs 1e.06 times"):
        Classifier().fit(X, y, [1e6] + [1] * 59)


def test_a_lasso_with_no_coefficient_gets_a_warning():
    with pytest.warns(UserWarning, match="the same for every row"):
        Regressor("lasso_intercept", {"lambda": 1e4}).fit(X, y)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_rate_is_not_compared_with_the_counts():
    exposure = np.linspace(1, 15, 60)
    counts = np.random.default_rng(0).poisson(exposure * np.exp(0.3 * X[:, 0]))
    regressor = Regressor(lagrange.parse(EXPOSED))
    assert regressor.fit(X, counts, t=exposure).predict(X) @ exposure == pytest.approx(counts.sum(), rel=1e-5)
    with pytest.raises(ValueError, match=r"fit\(X, y, t=ARRAY\)"):
        regressor.fit(X, counts)


def test_predictions_go_to_a_workbook_with_their_ids_as_text(run, tmp_path):
    fitted = Classifier("logistic").fit(pd.DataFrame(X, columns=list("abcd")), y)
    fitted.save(tmp_path / "fit.json")
    (tmp_path / "new.csv").write_text("id,a,b,c,d\n007,1,2,3,4\n=1+1,0,0,0,0\n")
    arguments = "--data", tmp_path / "new.csv", "--id", "id", "--probabilities", "-o", tmp_path / "out.xlsx"
    assert run("predict", tmp_path / "fit.json", *arguments).status == 0
    sheet = pd.read_excel(tmp_path / "out.xlsx", dtype={"id": str})
    expected = fitted.predict_log_proba(pd.DataFrame([[1, 2, 3, 4], [0] * 4], columns=list("abcd")))
    assert (list(sheet["id"]), np.log(sheet["probability[1]"]).tolist()) == (
        ["007", "=1+1"],
        pytest.approx(expected[:, 1]),
    )
