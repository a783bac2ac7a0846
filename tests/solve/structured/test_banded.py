"""The algorithms for chains and bands against the general path, on values, points and multipliers."""

import numpy as np
import pytest
from scipy import sparse

import lagrange
from lagrange.solve.structured.banded.dynamic_programming import total_variation_fit
from lagrange.solve.structured.diagonals import Diagonals
from tests.solve.structured.test_agreement import assert_alike, assert_near

pytestmark = pytest.mark.usefixtures("any_size")

CHAIN, DIRECT, INTERIOR = "exact chain", "banded factorization", "banded interior point"
SIZE = 150
FIT, TV, RISING = "minimize norm(f - y)^2", "3*norm(diff(f), 1)", "subject to diff(f) >= 0"
MODELS = {
    "isotonic": (CHAIN, f"{FIT}; {RISING}"),
    "weighted and falling": (
        CHAIN,
        "minimize sum(w[i]*(f[i] + y[i])^2 for i in n); subject to f[i] <= f[i - 1] for i in n if i > 1",
    ),
    "least slope": (CHAIN, f"{FIT}; subject to diff(f) >= 0.01*w[2..n]"),
    "given differences": (CHAIN, f"param D[n - 1, n]; {FIT} + norm(D*f, 1)"),
    "fused lasso": (CHAIN, f"{FIT} + {TV} + norm(f, 1)"),
    "poisson": (CHAIN, f"minimize sum(exp(f) - counts.*f) + {TV}"),
    "huber": (CHAIN, f"minimize sum(w.*huber(f - y, 1)) + {TV}"),
    "bounded ends": (CHAIN, f"{FIT}; {RISING}; f[1] >= 0.5; f[n] <= 2"),
    "logistic": (CHAIN, "minimize sum(log(1 + exp((1 - 2*seen).*f))) + norm(diff(f), 1)"),
    "whittaker": (DIRECT, "minimize sum(seen.*(f - y).^2) + 100*norm(diff(f, 2))^2 + norm(diff(f))^2"),
    "smooth with a mean": (DIRECT, f"{FIT} + 100*norm(diff(f))^2; subject to mean(f) == 1"),
    "trend": (INTERIOR, f"{FIT} + 30*norm(diff(f, 3), 1)"),
    "concave and rising": (INTERIOR, f"{FIT}; subject to diff(f, 2) <= 0; diff(f) >= -1"),
    "lipschitz": (INTERIOR, f"{FIT}; subject to abs(f[i] - f[i - 1]) <= 0.05 for i in 2..n"),
    "poisson trend": (INTERIOR, "minimize sum(exp(f) - counts.*f) + 9*norm(diff(f, 2), 1)"),
    "rates": (INTERIOR, "minimize sum(f - (counts + 1).*log(f)) + 9*norm(diff(f, 2), 1)"),
}


def model_and_data(text):
    random, trend = np.random.default_rng(0), np.linspace(0, 3, SIZE)
    series = {
        "y": trend + random.normal(size=SIZE),
        "w": random.random(SIZE) + 0.1,
        "seen": 1.0 * (random.random(SIZE) < 0.7),
        "counts": 1.0 * random.poisson(np.exp(trend)),
    }
    model = lagrange.parse(f"dim n; param y[n]; param w[n] >= 0, seen[n] >= 0, counts[n] >= 0; var f[n]; {text}")
    differences = {"D": sparse.csr_array(np.diff(np.eye(SIZE), axis=0))} if "param D" in text else {}
    return model, series | differences


@pytest.mark.parametrize("name", MODELS)
def test_each_model_takes_its_path(name):
    model, data = model_and_data(MODELS[name][1])
    assert_alike(model.solve(data), model.solve(data, solver="CLARABEL"), MODELS[name][0], tol=2e-4)


def test_bounds_clip_the_fit_and_share_its_multipliers():
    model, data = model_and_data(f"{FIT}; subject to order: diff(f) >= 0; low: f >= 0.5; high: f <= 2")
    report = model.solve(data)
    assert (report.primal.solver, report.duality) == (CHAIN, "strong")
    fit, order, low, high = report.primal["f"], *(report.multipliers[label] for label in ("order", "low", "high"))
    assert_near(fit, model.solve(data, solver="CLARABEL").primal["f"], 1e-4)
    assert_near(2 * (fit - data["y"]), low - high - np.diff(order, prepend=0, append=0), 1e-12)
    assert order @ np.diff(fit) == low @ (fit - 0.5) == high @ (fit - 2) == 0


@pytest.mark.parametrize(
    "text",
    [
        f"minimize sum(max(0.9*(y - f), 0.1*(f - y))); {RISING}",
        f"minimize sum(seen.*abs(f - y)) + {TV} + 0.1*norm(f - 1, 1); subject to f <= 2.5",
        f"minimize {TV}; subject to abs(f - y) <= 1",
        f"minimize sum(f - counts.*log(f)); {RISING}",
    ],
)
def test_chains_whose_points_or_multipliers_are_not_unique(text):
    model, data = model_and_data(text)
    data["counts"][:2] = 0
    report = model.solve(data)
    assert (report.primal.solver, report.duality) == (CHAIN, "strong") and abs(report.relative_gap) < 1e-11
    assert report.primal.value == pytest.approx(model.solve(data, solver="CLARABEL").primal.value, rel=1e-7)


@pytest.mark.parametrize(("scale", "offset"), [(1e6, 0), (1, 1e4)])
@pytest.mark.parametrize("name", ["trend", "lipschitz"])
def test_unscaled_data(name, scale, offset):
    model, data = model_and_data(MODELS[name][1])
    report = model.solve(data | {"y": scale * data["y"] + offset})
    assert (report.primal.solver, report.duality) == (INTERIOR, "strong")


def test_a_trend_has_exact_knots():
    model, data = model_and_data(MODELS["trend"][1])
    bends = np.abs(np.diff(model.solve(data).primal["f"], 3))
    assert 0 < np.count_nonzero(bends > 1e-13) == np.count_nonzero(bends > 1e-6) < SIZE / 5


def test_missing_observations_leave_the_fit_of_the_others():
    model, data = model_and_data(f"minimize sum(seen.*(f - y).^2); {RISING}")
    report, seen = model.solve(data), data["seen"] > 0
    assert (report.primal.solver, report.duality) == (CHAIN, "strong")
    fewer = model.solve({name: array[seen] for name, array in data.items()}, solver="CLARABEL")
    assert_near(report.primal["f"][seen], fewer.primal["f"], 1e-4)


def test_contradictory_differences_get_the_general_verdict():
    model, data = model_and_data(f"{FIT}; subject to diff(f, 2) >= 1; abs(diff(f)) <= 1")
    assert model.solve(data).primal.status == "infeasible"


def test_dynamic_programming_meets_the_optimality_conditions():
    random = np.random.default_rng(0)
    for _ in range(300):
        weights = np.append(random.choice([0, 0, 0.1, 1.7, 1e3], 9), 1)[random.permutation(10)]
        linear = -weights * random.integers(0, 4, 10) / 10
        falling, rising = random.choice([0, 0.1, 0.3, np.inf], (2, 9))
        fit = total_variation_fit(weights, linear, -falling, rising)
        sums, jumps = np.cumsum(weights * fit + linear), np.diff(fit)
        least, most = np.where(jumps > 0, rising, -falling), np.where(jumps < 0, -falling, rising)
        np.testing.assert_allclose(sums, [*np.clip(sums[:-1], least, most), 0], atol=1e-9)


@pytest.mark.parametrize(("row", "column"), [(0, 0), (1, 3), (-2, 0), (3, -1), (9, 0)])
def test_a_run_of_entries_is_cut_to_its_matrix(row, column):
    entries, whole = np.arange(1.0, 6), np.zeros((30, 30))
    whole[10 + row + np.arange(5), 10 + column + np.arange(5)] = entries
    matrix, expected = Diagonals.of_run((6, 7), row, column, entries), whole[10:16, 10:17]
    np.testing.assert_array_equal(matrix.to_sparse().toarray(), expected)
    np.testing.assert_array_equal(matrix.T @ np.arange(6.0), np.arange(6.0) @ expected)
    np.testing.assert_array_equal(matrix.sparse_rows(np.array([0, 4])).toarray(), expected[[0, 4]])
