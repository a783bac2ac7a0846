"""When a structured path is taken, what happens when it fails, and what it keeps."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import linalg, sparse
from sklearn.svm import SVC

import lagrange
from lagrange.learn.estimators import Classifier
from lagrange.learn.kernels import Kernel, KernelMatrix
from lagrange.learn.session import Session
from lagrange.learn.sweep import SweepSpec, run_point
from lagrange.learn.training import Dataset, Recipe
from lagrange.solve.options import Limits
from lagrange.solve.structured import method, saddle, selection
from lagrange.solve.structured.algorithm import Algorithm
from lagrange.solve.structured.coordinate import subproblem
from lagrange.solve.structured.dense import direct, newton, smo
from lagrange.solve.structured.kernel_rows import KernelRows

SOLVERS = ("CLARABEL", "PIQP", "HIGHS")


def samples(n, p):
    random = np.random.default_rng(0)
    X = random.normal(size=(n, p))
    return {"X": X, "y": np.sign(X[:, 0] + random.normal(size=n))}


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(args) or original(*args))
    return calls


def test_a_small_problem_is_solved_twice_by_cvxpy():
    assert lagrange.load("svm").solve(samples(100, 5)).primal.solver in SOLVERS


def test_sparse_data_stays_sparse(any_size):
    data = samples(200, 5) | {"X": sparse.random_array((200, 150), density=0.01, format="csr", rng=0)}
    assert lagrange.load("svm").solve(data).primal.solver != "interior point"


def test_a_large_problem_loads_no_cvxpy():
    code = """
import sys, numpy, lagrange
X = numpy.random.default_rng(0).normal(size=(2500, 20))
print(lagrange.load("svm").solve({"X": X, "y": numpy.sign(X[:, 0])}).primal.solver, "cvxpy" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "interior point False\n"


@pytest.mark.parametrize("name", ["svm", "ridge_intercept", "lasso"])
def test_the_data_is_copied_at_most_a_few_times(name):
    data, model = samples(10_000, 50), lagrange.load(name)
    tracemalloc.start()
    report = model.solve(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert report.duality == "strong" and peak < 4 * data["X"].nbytes


def test_a_wrong_point_fails_the_check_and_cvxpy_takes_over(any_size, monkeypatch):
    data, model = samples(100, 5), lagrange.load("ridge")
    right = model.solve(data)
    wrong = Algorithm("wrong", lambda *args: ((1.1 * x, 1.1 * u) for x, u in direct.direct_points(*args)), ())
    monkeypatch.setattr(selection, "ALGORITHMS", (wrong,))
    report = model.solve(data)
    assert report.primal.solver in SOLVERS and report.primal.value == pytest.approx(right.primal.value)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (str(lagrange.load("svm_hard")), "infeasible"),
        ("dim n, p; param X[n, p], y[n]; var a[n]; minimize y'*a\nsubject to X'*a == 0", "unbounded"),
        ("dim n, p; param X[n, p], y[n]; var w[p]; minimize norm(y - X*w) + norm(w, 1)", "strong"),
    ],
)
def test_what_no_path_solves_gets_the_general_verdict(any_size, text, verdict):
    assert lagrange.parse(text).solve(samples(100, 5)).duality == verdict


@pytest.mark.parametrize("name", ["svm", "logistic"])
def test_the_time_limit_is_reported(any_size, name):
    stages = []
    report = lagrange.load(name).solve(samples(100, 5), time_limit=1e-9, progress=stages.append)
    assert report.duality == "unknown" and "time limit" in report.reason
    assert stages[-1].startswith("solving both sides by")


def test_an_interrupt_is_not_taken_for_a_failed_path(any_size, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(saddle.BlockMatrix, "gram", interrupted)
    with pytest.raises(KeyboardInterrupt):
        lagrange.load("svm").solve(samples(100, 5))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_an_intercept_with_a_range_is_in_its_middle(any_size, kernel):
    X = samples(200, 5)["X"]
    y = np.where(X[:, 0] > np.median(X[:, 0]), 1, -1)
    ours = Classifier(params={"C": 1e-3}, kernel=kernel).fit(X, y)
    theirs = SVC(C=1e-3, kernel=kernel, tol=1e-9).fit(X, y)
    assert ours.reports_[0].primal.solver in ("interior point", "SMO")
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-6)


def test_nearly_dependent_columns_keep_their_digits(any_size):
    X = np.vander(np.linspace(0, 1, 200), 11)[:, :-1]
    report = lagrange.load("least_squares").solve({"X": X, "y": X @ np.arange(10.0) + 1})
    assert report.primal.solver == "direct factorization"
    np.testing.assert_allclose(report.primal["theta"], np.arange(10), atol=1e-6)


def test_a_kernel_within_a_small_budget(any_size, monkeypatch):
    data = samples(300, 5)
    whole = Classifier(kernel="rbf").fit(*data.values())
    monkeypatch.setattr(method, "KernelRows", lambda gram: KernelRows(gram, budget=8 * 300 * 20))
    monkeypatch.delattr(KernelMatrix, "matrix")
    batches = counted(monkeypatch, KernelMatrix, "rows")
    lean = Classifier(kernel="rbf").fit(*data.values())
    assert max(len(which) for _, which in batches) <= 20 and lean.reports_[0].primal.solver == "SMO"
    np.testing.assert_allclose(lean.decision_function(data["X"]), whole.decision_function(data["X"]), atol=1e-9)


@pytest.mark.parametrize("shape", [(200, 8), (8, 200)])
def test_a_ridge_sweep_decomposes_once(any_size, monkeypatch, shape):
    data, session = samples(*shape), Session(lagrange.load("ridge_intercept"))
    grams, factors = counted(monkeypatch, saddle.BlockMatrix, "gram"), counted(monkeypatch, direct, "factored")
    bases = counted(monkeypatch, linalg, "eigh")
    X, y = (own - own.mean(axis=0) for own in data.values())
    for weight in np.logspace(-2, 3, 6):
        report = session.solve(session.model.bind(data | {"lambda": weight}), Limits(warm=True))
        theta = np.linalg.solve(X.T @ X + weight * np.eye(shape[1]), X.T @ y)
        np.testing.assert_allclose(report.primal["theta"], theta, atol=1e-10)
    assert (len(grams), len(factors), len(bases)) == (1, 1, 1)


@pytest.mark.parametrize(
    ("name", "param", "kernel", "owner", "step"),
    [
        ("svm", "C", "rbf", smo._Smo, "_solve_subproblem"),
        ("logistic", "lambda", "linear", newton, "_newton_step"),
        ("lasso", "lambda", "linear", subproblem.Subproblem, "solve"),
    ],
)
def test_a_sweep_starts_from_its_last_point(any_size, monkeypatch, name, param, kernel, owner, step):
    X, y = samples(301, 5).values()
    job = SweepSpec(Recipe(lagrange.load(name).document, kernel=Kernel(kernel)), Dataset(X, tuple("abcde"), y))
    steps = counted(monkeypatch, owner, step)
    first = run_point(job, {param: 2.0})
    cold = len(steps)
    again = run_point(job, {param: 2.0})
    assert cold > 0 and len(steps) == cold
    assert again.verdict == "strong" and again.figures["primal"] == pytest.approx(first.figures["primal"])
