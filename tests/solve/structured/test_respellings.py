"""Other spellings of a model, such as norms and squares in constraints, reach the same paths."""

import numpy as np
import pytest

import lagrange
from lagrange.solve.structured.banded.band import Band
from lagrange.solve.structured.operators import ScaledMatrix
from tests.solve.structured.test_agreement import assert_near
from tests.solve.structured.test_banded import CHAIN, FIT, INTERIOR, model_and_data

pytestmark = pytest.mark.usefixtures("any_size")

MODELS = {
    "a bound on each square": (CHAIN, "var t[n]; minimize w'*t; subject to (f - y).^2 <= t; diff(f) >= 0"),
    "a bound on a sum of squares": (
        CHAIN,
        "var t >= 0; minimize 3*t; subject to sum_squares(2*f - y)/5 <= t; diff(f) >= 0",
    ),
    "a bound on an l1 norm": (CHAIN, f"var t; {FIT} + 3*t; subject to norm(diff(f), 1) <= 2*t"),
    "a bound on each absolute value": (CHAIN, f"var t[n - 1]; {FIT} + sum(t); subject to abs(diff(f)) <= t"),
    "a bound on each one-sided square": (
        INTERIOR,
        f"var t[n - 1]; {FIT} + 50*sum(t); subject to pos(-diff(f)).^2 <= t",
    ),
    "a largest difference": (INTERIOR, f"{FIT}; subject to norm(diff(f), inf) <= 0.1"),
}


@pytest.mark.parametrize("name", MODELS)
def test_each_spelling_takes_its_path(name):
    model, data = model_and_data(MODELS[name][1])
    ours, theirs = model.solve(data), model.solve(data, solver="CLARABEL")
    assert (ours.primal.solver, ours.duality) == (MODELS[name][0], "strong")
    assert ours.primal.value == pytest.approx(theirs.primal.value, rel=1e-7)
    for label, array in theirs.primal.variables.items():
        assert_near(ours.primal[label], array, 2e-4)
    for label, array in theirs.multipliers.items():
        assert_near(ours.multipliers[label], array, 2e-4)


def test_a_budget_for_squares_becomes_a_ball():
    model, data = model_and_data("param D[n - 1, n]; minimize norm(f, 1); subject to sum_squares(D*f - diff(y)) <= 200")
    ours, theirs = model.solve(data), model.solve(data, solver="CLARABEL")
    assert (ours.duality, ours.why_not_structured) == ("strong", None)
    assert ours.primal.value == pytest.approx(theirs.primal.value, rel=1e-6)
    assert_near(ours.multipliers["mu"], theirs.multipliers["mu"], 1e-4)


def test_a_term_that_all_of_a_log_sum_exp_shares_is_not_written_out(monkeypatch):
    model = lagrange.parse(
        "dim n, p, K; param X[n, p]; param c[n] in 1..K; var W[K, p]\n"
        "minimize sum(log(sum(exp((W[k] - W[c[i]])'*X[i]) for k in K)) for i in n) + sum_squares(W)"
    )
    data = {"X": np.random.default_rng(0).normal(size=(60, 4)), "c": np.arange(60) % 3 + 1, "K": 3}
    monkeypatch.delattr(ScaledMatrix, "__add__")
    ours = model.solve(data)
    assert (ours.duality, ours.why_not_structured) == ("strong", None)
    assert_near(ours.primal["W"], model.solve(data, solver="CLARABEL").primal["W"], 1e-4)


def test_groups_that_masks_pick_out_take_the_path_of_a_group_lasso():
    model = lagrange.parse(
        "dim n, p, G; param X[n, p], y[n], M[G, p]; var w[p]\n"
        "minimize sum_squares(X*w - y) + 9*sum(norm(M[k] .* w) for k in G) + norm(w, 1)"
    )
    random = np.random.default_rng(0)
    data = {"X": random.normal(size=(30, 100)), "y": random.normal(size=30), "M": np.kron(np.eye(19, 20), np.ones(5))}
    ours = model.solve(data)
    assert (ours.duality, ours.primal.solver) == ("strong", "coordinate descent")
    assert_near(ours.primal["w"], model.solve(data, solver="CLARABEL").primal["w"], 1e-3)


@pytest.mark.parametrize(
    "rest",
    [
        "t + sum_squares(w); subject to fit: abs(2*X*w - y) <= 3*t",
        "2*t + sum_squares(w); subject to fit: log_sum_exp(X*w - y) <= 3*t - 1",
    ],
)
def test_a_bound_by_a_variable_takes_a_structured_path(rest):
    model = lagrange.parse(f"dim n, p; param X[n, p], y[n]; var w[p], t; minimize {rest}")
    random = np.random.default_rng(0)
    data = {"X": random.normal(size=(60, 4)), "y": random.normal(size=60)}
    ours, theirs = model.solve(data), model.solve(data, solver="CLARABEL")
    assert (ours.duality, ours.why_not_structured) == ("strong", None)
    for name in ("w", "t"):
        assert_near(ours.primal[name], theirs.primal[name], 1e-4)
    assert_near(ours.multipliers["fit"], theirs.multipliers["fit"], 1e-4)


@pytest.mark.parametrize(
    "rest",
    [
        "sum_squares(X - Y) + 0.3*tv(X)",
        "sum((1 + Y.^2) .* (X - Y).^2) + 0.3*tv(X - Y/2); subject to X >= 0",
        "sum_squares(X - Y) + 0.3*sum(abs(diff(X, axis=0))) + 0.2*sum(abs(diff(X, axis=1)))",
    ],
)
def test_total_variation_of_an_image(rest, monkeypatch):
    monkeypatch.setattr(Band, "of", lambda design: None)
    model = lagrange.parse(f"dim n, m; param Y[n, m]; var X[n, m]; minimize {rest}")
    data = {"Y": np.kron(np.eye(2), np.ones((5, 6))) + 0.3 * np.random.default_rng(0).normal(size=(10, 12))}
    ours, theirs = model.solve(data), model.solve(data, solver="CLARABEL")
    assert (ours.duality, ours.primal.solver) == ("strong", "primal-dual gradient")
    assert ours.primal.value == pytest.approx(theirs.primal.value, rel=1e-6)
    assert_near(ours.primal["X"], theirs.primal["X"], 1e-3)
    for label, array in theirs.multipliers.items():
        assert_near(ours.multipliers[label], array, 1e-2)


@pytest.mark.parametrize(
    ("slack", "margin"),
    [("xi[n] >= 0", "1 - xi[i] for i in n, k in K if k != c[i]"), ("xi[n]", "(k != c[i]) - xi[i] for k in K, i in n")],
)
def test_a_multiclass_svm_with_slacks_is_read_as_a_maximum(slack, margin):
    model = lagrange.parse(
        f"dim n, p, K; param X[n, p]; param c[n] in 1..K; var W[K, p], {slack}\n"
        f"minimize sum_squares(W) + 2*sum(xi); subject to fit: (W[c[i]] - W[k])'*X[i] >= {margin}"
    )
    classes = np.arange(30) % 3
    data = {"X": np.random.default_rng(0).normal(size=(30, 6)) + 2 * np.eye(6)[classes], "c": classes + 1, "K": 3}
    ours, theirs = model.solve(data), model.solve(data, solver="CLARABEL")
    assert (ours.duality, ours.primal.solver) == ("strong", "augmented Lagrangian")
    for name in ("W", "xi"):
        assert_near(ours.primal[name], theirs.primal[name], 1e-4)
    assert_near(ours.multipliers["fit"], theirs.multipliers["fit"], 1e-3)
    for name, costs in theirs.reduced_costs.items():
        assert ours.reduced_costs.get(name, 0) == pytest.approx(costs, abs=1e-3)
