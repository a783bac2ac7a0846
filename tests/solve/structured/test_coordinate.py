"""Coordinate descent against the general path, on values, points and multipliers."""

import numpy as np
import pytest
from scipy import sparse

import lagrange
from lagrange.solve.structured import coordinate, selection

pytestmark = pytest.mark.usefixtures("any_size")

HEAD = "dim n, p, G; param X[n, p], y[n], c[n] >= 0, g[p] in 1..G; var w[p], b\n"
R, MARGIN = "X*w + b - y", "y.*(X*w + b)"
GROUPS = "sum(norm([w[j] for j in p if g[j] == k]) for k in G)"
MODELS = {
    "weighted svm": f"var s[n] >= 0\nminimize w'*w/2 + c'*s\nsubject to {MARGIN} >= 1 - s",
    "svr": f"minimize w'*w + sum(pos(abs({R}) - 0.1))",
    "quantile": f"minimize w'*w + sum(max(0.3*({R}), -0.7*({R})))",
    "bounded huber": f"minimize sum(huber({R}, 0.5)) + 2*norm(w, 1)\nsubject to -0.05 <= w <= 0.1",
    "sparse poisson": "minimize sum(exp(X*w + b) - c.*(X*w + b)) + 2*norm(w, 1)",
    "group logistic": f"minimize sum(log(1 + exp(-{MARGIN}))) + 2*{GROUPS}",
    "sparse group": f"minimize norm({R})^2 + 2*norm(w, 1) + 3*{GROUPS}",
    "square root": f"minimize norm({R}) + 0.7*norm(w, 1)",
    "l1 ball": f"minimize norm({R})^2\nsubject to norm(w, 1) <= 1",
    "noise ball": f"minimize norm(w, 1)\nsubject to norm({R}) <= 5",
    "sparse quantile": f"minimize sum(c.*max(0.3*({R} - c), -0.7*({R} - c))) + 2*norm(w, 1)",
    "tiny ball": f"minimize norm({R})^2\nsubject to norm(w, 1) <= 1e-3",
    "tiny price": f"minimize w'*w/2 + 1e-5*sum(c.*pos(1 - {MARGIN}))",
    "simplex": f"minimize norm({R})^2\nsubject to\n w >= 0\n sum(w) == 1",
}


@pytest.fixture(autouse=True)
def only_coordinate_descent(monkeypatch):
    monkeypatch.setattr(selection, "ALGORITHMS", coordinate.ALGORITHMS)


def samples(kind, n=40, p=110):
    random = np.random.default_rng(0)
    X = random.normal(size=(n, p))
    if kind == "correlated":
        X = np.cumsum(X, axis=1) / np.sqrt(np.arange(1, p + 1)) + 2
    if kind == "sparse":
        X *= random.random((n, p)) < 0.2
        X[3], X[:, 7] = 0, 0
    y = np.sign((X - X.mean(0))[:, :5] @ np.ones(5) + random.normal(size=n))
    data = {"y": y, "c": random.uniform(0.1, 3, n), "g": random.permutation(p) % 12 + 1, "G": 12}
    return data | {"X": sparse.csr_array(X) if kind == "sparse" else X}


def assert_alike(model, data):
    ours, theirs = model.solve(data), model.solve(data, solver="CLARABEL")
    assert (ours.primal.solver, ours.duality) == ("coordinate descent", "strong")
    assert ours.primal.value == pytest.approx(theirs.primal.value, rel=1e-7)
    for found, expected in ((ours.primal.variables, theirs.primal.variables), (ours.multipliers, theirs.multipliers)):
        for name, array in expected.items():
            # An interior-point solver's point is good to about the root of its gap.
            np.testing.assert_allclose(found[name], array, rtol=0, atol=2e-4 * max(1, np.abs(array).max()))
    return ours


@pytest.mark.parametrize(
    ("name", "kind"),
    [*((name, "sparse") for name in MODELS), *((name, "correlated") for name in ("svr", "sparse group", "simplex"))],
)
def test_each_model_agrees_with_the_general_path(name, kind):
    assert_alike(lagrange.parse(HEAD + MODELS[name]), samples(kind))


def test_conjugate_gradients_stand_in_for_a_factorization(monkeypatch):
    monkeypatch.setattr(coordinate.subproblem, "_MOST_FACTORED", 0)
    assert_alike(lagrange.parse(HEAD + MODELS["sparse group"]), samples("correlated"))


def test_a_ball_that_is_not_reached_has_no_multiplier():
    model = lagrange.parse(f"{HEAD}minimize norm({R})^2\nsubject to budget: norm(w, 1) <= 100")
    assert assert_alike(model, samples("dense", 90, 30)).multipliers["budget"] == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_several_tasks_share_their_exact_zeros(kind):
    model = lagrange.parse(
        "dim n, p, K; param X[n, p], Y[n, K]; var W[p, K], b[K]\n"
        "minimize sum((X[i]'*W[:, k] + b[k] - Y[i, k])^2 for i in n, k in K) + 12*sum(norm(W[j]) for j in p)"
    )
    data = samples(kind)
    zeros = assert_alike(model, {"X": data["X"], "Y": np.column_stack([data["y"], data["c"]])}).primal["W"] == 0
    assert 0 < zeros.sum() < zeros.size and (zeros[:, 0] == zeros[:, 1]).all()


def test_an_impossible_equation_is_left_to_the_general_path():
    report = lagrange.parse(HEAD + MODELS["simplex"].replace("== 1", "== -1")).solve(samples("sparse"))
    assert report.primal.status == "infeasible"
    assert "coordinate descent" in report.why_not_structured
