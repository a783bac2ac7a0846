"""Against scikit-learn and certified figures, on published tables."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR

from lagrange.learn import Classifier, Regressor

KERNELS = [{"kernel": "linear"}, {"kernel": "poly", "degree": 3, "coef0": 1.0}, {"kernel": "rbf"}]
MOST_ROWS = 350
"""Of a table that is fitted through a kernel; the others are predicted. benchmarks/learning.py fits them all."""


@pytest.fixture
def tables(shared):
    return shared / "data" / "tables"


def split(X, y, kernel):
    step = 1 if kernel["kernel"] == "linear" else -(-len(y) // MOST_ROWS)
    return X[::step], y[::step]


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda own: own["kernel"])
@pytest.mark.parametrize("name", ["sonar", "ionosphere", "banknote_authentication", "penguins"])
def test_decision_values_are_those_of_svc(tables, name, kernel):
    if name == "penguins":
        frame = pd.read_csv(tables / "penguins.csv").dropna()
        X, y = scale(frame.iloc[:, 2:6]), frame["species"].to_numpy()
    else:
        frame = pd.read_csv(tables / f"{name}.csv", header=None)
        X, y = scale(frame.iloc[:, :-1]), frame.iloc[:, -1].to_numpy()
    ours = Classifier(**kernel).fit(*split(X, y, kernel))
    theirs = SVC(tol=1e-9, decision_function_shape="ovo", **kernel).fit(*split(X, y, kernel))
    expected = -theirs.decision_function(X) if name == "penguins" else theirs.decision_function(X)[:, None]
    assert {report.duality for report in ours.reports_} == {"strong"}
    np.testing.assert_allclose(ours.pair_scores(X), expected, atol=1e-4, rtol=0)
    assert ours.predict(X).tolist() == theirs.predict(X).tolist()


@pytest.mark.parametrize(
    ("model", "kernel", "theirs"),
    [
        ("svr", {"kernel": "rbf"}, SVR(tol=1e-9)),
        ("svr", {"kernel": "linear"}, SVR(kernel="linear", tol=1e-7)),
        ("ridge", {"kernel": "rbf", "sigma": 2.0}, KernelRidge(kernel="rbf", gamma=1 / 8)),
        ("ridge_intercept", {"kernel": "linear"}, Ridge()),
    ],
)
def test_regressions_are_those_of_scikit_learn(tables, model, kernel, theirs):
    frame = pd.read_csv(tables / "winequality-red.csv", sep=";")
    X, y = scale(frame.iloc[:, :-1]), frame["quality"].to_numpy(float)
    ours = Regressor(model, **kernel).fit(*split(X, y, kernel))
    assert ours.reports_[0].duality == "strong"
    np.testing.assert_allclose(ours.predict(X), theirs.fit(*split(X, y, kernel)).predict(X), atol=1e-4, rtol=0)


def test_heart_scale_has_its_optimum_and_predicts_from_its_own_format(run, tables, here):
    (part,) = json.loads(run("fit", "svm", "--data", tables / "heart_scale", "--json").out)["parts"]
    assert (part["primal"], part["dual"]) == pytest.approx((92.473375, 92.473375), abs=1e-6)
    X, y = load_svmlight_file(str(tables / "heart_scale"))
    run("fit", "svm", "--data", tables / "heart_scale", "--kernel", "rbf", "-o", "fit.json")
    scores = pd.read_csv(io.StringIO(run("predict", "fit.json", "--data", tables / "heart_scale").out))["score"]
    np.testing.assert_allclose(scores, SVC(tol=1e-9).fit(X.toarray(), y).decision_function(X.toarray()), atol=1e-4)


@pytest.mark.parametrize(("name", "degree"), [("longley", 1), ("norris", 1), ("pontius", 2), ("wampler3", 5)])
def test_least_squares_has_nists_coefficients_to_8_digits(run, tables, name, degree):
    certified = json.loads((tables / "expected.json").read_text())[f"{name}.csv"]
    flags = "--data", tables / f"{name}.csv", "--target", "y", "--polynomial", degree, "--json"
    (part,) = json.loads(run("fit", "least_squares", *flags).out)["parts"]
    assert part["duality"] == "strong" and part["primal"] == pytest.approx(certified["value"], rel=1e-8)
    np.testing.assert_allclose(
        [part["intercept"], *part["coefficients"].values()], certified["coefficients"], rtol=1e-8
    )


def test_least_squares_has_the_books_prostate_figures(tables):
    book = json.loads((tables / "expected.json").read_text())["prostate.data"]
    frame = pd.read_csv(tables / "prostate.data", sep="\t", index_col=0)
    X, y, train = frame.iloc[:, :8], frame["lpsa"], frame["train"] == 1
    X = (X - X.mean()) / X.std()
    fit = Regressor("least_squares").fit(X[train], y[train])
    found = {"Intercept": fit.intercept_, **dict(zip(X, fit.coef_, strict=True))}
    assert found == pytest.approx(book["coefficients"], abs=book["coefficient_atol"])
    error = np.mean((fit.predict(X[~train]) - y[~train]) ** 2)
    assert error == pytest.approx(book["test_mse"], abs=book["test_mse_atol"])
