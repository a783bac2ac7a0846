import importlib

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.svm import SVC

import lagrange
from lagrange.models import built_ins
from lagrange.testing import assert_strong_duality, random_data

PUBLIC = {
    "lagrange": "LagrangeError Model Report conjugate from_cvxpy from_sympy load parse",
    "lagrange.learn": "Classifier OutlierDetector Regressor RidgeStatistics kernel_dual penalty_weight squared_radius",
    "lagrange.plots": "plot_bias_variance plot_losses",
    "lagrange.testing": "assert_duality_gap assert_is_dual assert_strong_duality assert_weak_duality random_data",
}


@pytest.mark.parametrize("package", PUBLIC)
def test_the_public_names_are_those_promised(package):
    module = importlib.import_module(package)
    assert sorted(module.__all__) == PUBLIC[package].split()
    assert all(callable(getattr(module, name)) for name in module.__all__)


@pytest.mark.parametrize("name", built_ins())
def test_a_built_in_and_its_printed_dual_have_one_optimum(name):
    model = lagrange.load(name)
    data = random_data(model, seed=1, **{"svm_hard": {"n": 4, "p": 4}}.get(name, {}))
    if name in ("lp", "qp"):
        data |= {key: abs(data[key]) for key in ("A", "b", "c") if key in data}
    if name == "sdp":
        data |= {"C": np.eye(data["n"]), "b": np.trace(data["A"], axis1=1, axis2=2)}
    if name == "softmax":
        data |= {"k": 2, "Y": np.eye(2)[np.arange(data["n"]) % 2]}
    if name == "erm":
        data |= {"loss": "(u, y) -> huber(u - y)", "penalty": "w -> norm(w)"}
    report = model.solve(data)
    assert report.duality == "strong"
    assert str(lagrange.parse(str(model))) == str(model)
    bound = lagrange.parse(str(model.dual())).solve(data).primal.value
    assert (np.exp(bound) if name == "gp" else bound) == pytest.approx(report.dual.value, abs=1e-5)


def test_a_file_comes_before_a_built_in_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "svm").write_text("\ufeffmodel mine\r\nvar x\r\nminimize x^2\r\n", "utf-8")
    assert lagrange.load("svm").title == "mine"


@pytest.fixture(scope="module")
def cancer():
    table = load_breast_cancer()
    return table.data, 2.0 * table.target - 1


def test_svm_on_raw_breast_cancer(cancer):
    assert abs(assert_strong_duality(lagrange.load("svm"), dict(zip("Xy", cancer, strict=True))).relative_gap) < 1e-6


def test_svm_on_standardized_breast_cancer_matches_scikit_learn(cancer):
    X, y = (cancer[0] - cancer[0].mean(0)) / cancer[0].std(0), cancer[1]
    report, theirs = assert_strong_duality(lagrange.load("svm"), {"X": X, "y": y}), SVC(kernel="linear", tol=1e-8)
    theirs.fit(X, y)
    np.testing.assert_allclose(report.primal["w"], theirs.coef_[0], atol=1e-5)
    assert report.primal["b"] == pytest.approx(theirs.intercept_[0], abs=1e-5)
    assert set(np.flatnonzero(report.multipliers["margin"] > 1e-6)) == set(theirs.support_)


@pytest.mark.parametrize(("n", "p"), [(40, 6), (6, 40)])
def test_ridge_matches_its_closed_form_from_both_sides(n, p):
    ridge = lagrange.load("ridge")
    data = random_data(ridge, n=n, p=p)
    X, y = data["X"], data["y"]
    theta = np.linalg.solve(X.T @ X + data["lambda"] * np.eye(p), X.T @ y)
    np.testing.assert_allclose(ridge.solve(data).primal["theta"], theta, atol=1e-8, rtol=0)
    np.testing.assert_allclose(ridge.dual().solve(data).outputs["theta"], theta, atol=1e-8, rtol=0)


def test_the_multiplier_of_the_ball_is_ridge_s_weight():
    ball = lagrange.load("ridge_constrained")
    data = random_data(ball, n=30, p=5, t=0.01)
    constrained = ball.solve(data)
    penalized = lagrange.load("ridge").solve(
        {"X": data["X"], "y": data["y"], "lambda": constrained.multipliers["size"]}
    )
    assert constrained.multipliers["size"] > 1
    np.testing.assert_allclose(penalized.primal["theta"], constrained.primal["theta"], atol=1e-6)


def test_frames_go_in_and_come_back_by_label(root):
    folder = root / "examples" / "transportation"
    data = {name: pd.read_csv(folder / "data" / f"{name}.csv") for name in ("cost", "supply", "demand")}
    frames = lagrange.load(folder / "model.opt").solve(data).frames()
    assert frames["primal"]["x"].loc[("San Diego", "Topeka"), "x"] == pytest.approx(275)
    assert frames["multipliers"]["need"].loc["Chicago", "need"] == pytest.approx(19)
