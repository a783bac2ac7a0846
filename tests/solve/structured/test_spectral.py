"""ADMM for log determinants, the semidefinite cone and the nuclear norm, against the general path and closed forms."""

import numpy as np
import pytest
from sklearn.covariance import graphical_lasso

import lagrange
from lagrange.solve.structured.block_costs import NegativeLogDet

pytestmark = pytest.mark.usefixtures("any_size")

P = 8
SQUARE = "dim p; param S[p, p] symmetric; param L[p, p] >= 0; var T[p, p] symmetric\n"
LIKELIHOOD = f"{SQUARE}minimize trace(S*T) - log(det(T))"
LASSO = f"{LIKELIHOOD} + sum(L .* abs(T))"
NEAREST = 'minimize norm(T - S + 12*L, "fro")^2; subject to diag(T) == 1'
MODELS = {
    "one triangle": f"{LIKELIHOOD} + 0.2*sum(abs(T[i, j]) for i in p, j in p if i < j)",
    "a stacked triangle": f"{LIKELIHOOD} + 0.2*norm(upper_tri(T), 1)",
    "all but the diagonal": f"{LIKELIHOOD} + 0.2*(sum(abs(T)) - sum(abs(diag(T))))",
    "known zeros": f"{LIKELIHOOD}; subject to T[i, j] == 0 for i in p, j in p if j > i + 2",
    "covariance in a box": f"{SQUARE}maximize log_det(T); subject to abs(T - S) <= L + 0.01",
    "groups": f"{LIKELIHOOD} + 0.5*sum(norm(T[i]) for i in p)",
    "maximized": f"{SQUARE}maximize 20*(log_det(T) - sum(S .* T)) - 2*sum(abs(T)); subject to T >> 0",
    "elastic net": f'{LIKELIHOOD} + 0.1*norm(T, "fro")^2 + 0.1*sum(abs(T))',
    "masked zeros": f"{LIKELIHOOD}; subject to L .* T == 0",
    "nearest correlation": f"{SQUARE}{NEAREST}; T >> 0",
    "declared semidefinite": SQUARE.replace("T[p, p] symmetric", "T[p, p] psd") + NEAREST,
    "completion": SQUARE.replace("T[p, p] symmetric", "T[p, p]")
    + 'minimize norm(L .* (T - S), "fro")^2 + 0.01*norm(T, "nuc") + 0.001*norm(T, "fro")^2',
}


def covariance_data(samples=30, size=P):
    random = np.random.default_rng(0)
    X = random.normal(size=(samples, size)) + 0.7 * random.normal(size=(samples, 1))
    return {"S": np.corrcoef(X.T), "L": 0.1 * (1 - np.eye(size))}


def solved(text, data):
    report = lagrange.parse(text).solve(data)
    assert (report.duality, report.primal.solver) == ("strong", "ADMM"), report.why_not_structured
    return report


@pytest.mark.parametrize("name", MODELS)
def test_points_and_multipliers_agree_with_the_general_path(name):
    data = covariance_data()
    report, general = solved(MODELS[name], data), lagrange.parse(MODELS[name]).solve(data, solver="CLARABEL")
    assert report.primal.value == pytest.approx(general.primal.value, rel=1e-6)
    assert report.primal.variables["T"] == pytest.approx(general.primal.variables["T"], abs=1e-3)
    for label, prices in general.shadow_prices.items():
        # Only the symmetric part of a matrix of prices is determined, and a mask leaves the diagonal free.
        ours, weights = report.shadow_prices[label], data["L"] if name == "masked zeros" else 1
        assert weights * (ours + ours.T) == pytest.approx(weights * (prices + prices.T), abs=2e-3)


@pytest.mark.parametrize("samples", [60, 10])
def test_the_graphical_lasso_has_the_zeros_of_scikit_learn(samples):
    data = covariance_data(samples, 20)
    theirs = graphical_lasso(data["S"], 0.1, tol=1e-8, enet_tol=1e-10, max_iter=500)[1]
    ours = solved(LASSO, data).primal.variables["T"]
    assert ours == pytest.approx(theirs, abs=1e-3) and np.array_equal(ours == 0, theirs == 0)


@pytest.mark.parametrize(("share", "diagonal"), [("1", 0), ("1/4", 0.075)])
def test_a_subtracted_diagonal_lowers_its_weight(share, diagonal):
    data = covariance_data()
    found = solved(f"{LIKELIHOOD} + 0.1*(sum(abs(T)) - {share}*norm(diag(T), 1))", data)
    weighted = solved(LASSO, data | {"L": data["L"] + diagonal * np.eye(P)})
    assert found.primal.value == pytest.approx(weighted.primal.value, rel=1e-7)


def test_a_diagonal_that_outweighs_the_whole_is_not_convex():
    with pytest.raises(lagrange.LagrangeError, match="is subtracted"):
        lagrange.parse(f"{LIKELIHOOD} + sum(abs(T)) - 2*sum(abs(diag(T)))").dual()


def test_the_units_of_each_variable_only_scale_the_answer():
    data, units = covariance_data(), np.geomspace(1e-3, 1e4, P)
    scaled = {name: matrix * np.outer(units, units) for name, matrix in data.items()}
    plain, other = (solved(LASSO, given).primal.variables["T"] for given in (data, scaled))
    assert other * np.outer(units, units) == pytest.approx(plain, abs=1e-3)


def test_a_heavy_penalty_leaves_a_diagonal():
    found = solved(LASSO, covariance_data() | {"L": np.full((P, P), 4.0)}).primal.variables["T"]
    assert found == pytest.approx(np.eye(P) / 5, rel=1e-5, abs=0)


def test_a_correlation_matrix_is_its_nearest():
    data = covariance_data() | {"L": np.zeros((P, P))}
    assert solved(MODELS["nearest correlation"], data).primal.variables["T"] == pytest.approx(data["S"], abs=1e-14)


def test_denoising_thresholds_the_singular_values():
    M = np.random.default_rng(0).normal(size=(9, 14))
    text = 'dim m, n; param M[m, n]; var X[m, n]; minimize norm(X - M, "fro")^2/2 + 3*norm(X, "nuc")'
    left, spectrum, right = np.linalg.svd(M, full_matrices=False)
    found = solved(text, {"M": M}).primal.variables["X"]
    assert found == pytest.approx(left * np.maximum(spectrum - 3, 0) @ right, abs=1e-7)
    assert np.linalg.matrix_rank(found, tol=1e-12) == (spectrum > 3).sum()


def test_a_likelihood_with_no_maximum_is_handed_on():
    report = lagrange.parse(LIKELIHOOD).solve({"S": np.diag([1.0, -1.0]), "L": np.eye(2)})
    assert report.duality != "strong" and "ADMM" in report.why_not_structured


def test_few_samples_and_a_small_penalty_need_few_decompositions(monkeypatch):
    calls, prox = [], NegativeLogDet.prox
    monkeypatch.setattr(NegativeLogDet, "prox", lambda *arguments: calls.append(1) or prox(*arguments))
    solved(LASSO, covariance_data(8, 30) | {"L": np.full((30, 30), 1e-3)})
    assert len(calls) < 200


def test_a_search_that_ends_by_itself_does_not_ask_for_more_time():
    model = lagrange.parse(f"{LIKELIHOOD} + sum(abs(T)) - 2*sum(abs(diag(T)))".replace("p] symmetric\n", "p] psd\n"))
    report = model.solve(covariance_data(size=250))
    assert report.duality == "unknown" and "is subtracted" in report.reason and "time limit" not in report.reason
