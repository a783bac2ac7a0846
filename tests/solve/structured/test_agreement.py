"""Each structured path against the general one, on values, points and multipliers."""

import numpy as np
import pytest

import lagrange
from lagrange.learn.estimators import Classifier, Regressor

pytestmark = pytest.mark.usefixtures("any_size")

INTERIOR, DIRECT, COORDINATE, NEWTON = "interior point", "direct factorization", "coordinate descent", "Newton"
LINE = "dim n, p; param X[n, p], c[n] >= 0; param t > 0 default 2; var w[p], b\n"
FIT, SIGNS = f"{LINE}param y[n]\n", f"{LINE}param y[n] in {{-1, 1}}\n"
R, MARGIN, RIDGE = "y - X*w - b", "y.*(X*w + b)", "t*norm(w)^2"
BOX = "dim n, p; param X[n, p], y[n] in {-1, 1}; param K[n, n] psd; var a[n]\n"
MODELS = {
    "svm": (INTERIOR, "svm"),
    "svm_mean": (INTERIOR, "svm_mean"),
    "svr": (INTERIOR, "svr"),
    "lad": (INTERIOR, "lad"),
    "lasso": (COORDINATE, "lasso"),
    "logistic": (NEWTON, "logistic"),
    "ridge": (DIRECT, "ridge"),
    "ridge_intercept": (DIRECT, "ridge_intercept"),
    "least_squares": (DIRECT, "least_squares"),
    "weighted hinge": (INTERIOR, f"{SIGNS}minimize sum(c.*pos(1 - {MARGIN})) + {RIDGE}"),
    "a price for each class": (
        INTERIOR,
        f"{SIGNS}let score = X*w + b\nminimize {RIDGE} + 3*sum(pos(1 - score[i]) for i in n if y[i] == 1)"
        " + sum(pos(1 + score[i]) for i in n if y[i] == -1)",
    ),
    "maximized in indices": (
        INTERIOR,
        f"{SIGNS}maximize -sum(max(0, 1 - y[i]*(sum(X[i, j]*w[j] for j in p) + b)) for i in n) - w'*w",
    ),
    "maximized with bounds": (
        INTERIOR,
        f"{SIGNS}var s[n] >= 0\nmaximize -sum(s) - {RIDGE}\nsubject to {MARGIN} + s >= 1",
    ),
    "squared hinge": (NEWTON, f"{SIGNS}minimize mean(pos(1 - {MARGIN}).^2) + {RIDGE}"),
    "squared slack": (NEWTON, f"{SIGNS}var s[n] >= 0\nminimize s'*s + {RIDGE}\nsubject to {MARGIN} >= 1 - s"),
    "1-norm svm": (INTERIOR, f"{SIGNS}minimize sum(pos(1 - {MARGIN})) + t*norm(w, 1)"),
    "quantile as a maximum": (INTERIOR, f"{FIT}minimize sum(max(0.3*({R}), -0.7*({R})))"),
    "quantile as an LP": (
        INTERIOR,
        f"{FIT}var u[n] >= 0, v[n] >= 0\nminimize sum(0.3*u + 0.7*v)\nsubject to {R} == u - v",
    ),
    "lad as an LP": (INTERIOR, f"{FIT}var s[n]\nminimize sum(s)\nsubject to -s <= {R} <= s"),
    "tube": (INTERIOR, f"{FIT}minimize sum(pos(abs({R}) - 0.2)) + {RIDGE}"),
    "tube by abs": (INTERIOR, f"{FIT}var s[n] >= 0\nminimize sum(s) + {RIDGE}\nsubject to abs({R}) <= 0.2 + s"),
    "tube, one slack": (
        INTERIOR,
        f"{FIT}var s[n] >= 0\nminimize sum(s) + {RIDGE}\nsubject to -0.2 - s <= {R} <= 0.2 + s",
    ),
    "huber": (NEWTON, f"{FIT}minimize sum(c.*huber({R}, 0.5)) + {RIDGE}"),
    "huber in a box": (COORDINATE, f"{FIT}minimize sum(huber({R}, 0.5))\nsubject to -0.5 <= w <= 0.7"),
    "declared box": (COORDINATE, "dim n, p; param X[n, p], y[n]; var w[p] in [0, 0.7]; minimize norm(y - X*w)^2"),
    "elastic net": (COORDINATE, f"{FIT}minimize mean(({R}).^2) + 0.3*sum(abs(w)) + 0.1*w'*w"),
    "lasso by bounds": (COORDINATE, f"{FIT}var s[p]\nminimize norm({R})^2 + 90*sum(s)\nsubject to -s <= w <= s"),
    "sparse logistic": (COORDINATE, f"{SIGNS}minimize sum(c.*log(1 + exp(-{MARGIN}))) + 5*norm(w, 1)"),
    "poisson": (NEWTON, f"{FIT}minimize sum(exp(X*w + b) - c.*(X*w + b)) + {RIDGE}"),
    "tied logistic": (INTERIOR, f"{SIGNS}minimize sum(log(1 + exp(-{MARGIN}))) + {RIDGE}\nsubject to sum(w) == 1"),
    "named residual": (DIRECT, f"{FIT}var r[n]\nminimize sum(c.*r.^2) + {RIDGE}\nsubject to r == {R}"),
    "tied squares": (DIRECT, f"{FIT}minimize norm({R})^2\nsubject to sum(w) == 1"),
    "the svm's dual": (
        INTERIOR,
        f"{BOX}maximize sum(a) - norm(X'*(y.*a))^2/2\nsubject to\n 0 <= a <= 1\n y'*a == 0",
    ),
    "a kernel as data": ("SMO", f"{BOX}maximize sum(a) - quad_form(y.*a, K)/2\nsubject to\n 0 <= a <= 1\n y'*a == 0"),
    "no equation": ("SMO", f"{BOX}maximize sum(a) - quad_form(y.*a, K)/2\nsubject to 0 <= a <= 1"),
    "simplex": ("SMO", f"{BOX}minimize a'*K*a + y'*a/9\nsubject to\n a >= 0\n sum(a) == 1"),
    "definite form": (
        DIRECT,
        "dim n, p; param X[n, p], y[n], K[n, n] pd; var a[n]\nminimize a'*K*a - y'*a\nsubject to X'*a == 1",
    ),
}


def made(name):
    return lagrange.parse(MODELS[name][1]) if " " in MODELS[name][1] else lagrange.load(MODELS[name][1])


def samples(n, p, signs, awkward=""):
    random = np.random.default_rng(n + p)
    X = random.normal(size=(n, p))
    y = X[:, :4] @ [1, -1, 0.5, 0.2] + random.normal(size=n)
    if awkward == "duplicates":
        X[n // 2 :], y[n // 2 : -9] = X[: n // 2], y[: n // 2 - 9]
    if signs:
        y = np.where(y > np.quantile(y, 0.99 if awkward == "rare" else 0.45), 1.0, -1.0)
    return X * np.logspace(-3, 4, p) if awkward == "decades" else X + 1000 * (awkward == "offset"), y


def data_for(model, n, p, awkward="", **params):
    symbols = {own.name: own for own in model.problem.symbols}
    X, y = samples(n, p, bool(symbols["y"].values), awkward)
    data = {"X": X, "y": y, "c": np.arange(n) % 4.0, **params}
    if "K" in symbols:
        data["K"] = np.exp(-np.square(X[:, None] - X).sum(axis=2) / p)
    return {name: value for name, value in data.items() if name in symbols}


def assert_near(ours, theirs, tol=1e-5):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tol * max(np.abs(theirs).max(), 1e-3))


def assert_alike(ours, theirs, path, tol=1e-5):
    assert (ours.primal.solver, ours.dual.solver, ours.duality) == (path, path, "strong")
    assert (theirs.primal.solver, theirs.duality) == ("CLARABEL", "strong")
    assert abs(ours.relative_gap) < 1e-9
    assert ours.primal.value == pytest.approx(theirs.primal.value, rel=1e-7, abs=1e-9)
    assert ours.reason == theirs.reason
    for table in ("multipliers", "shadow_prices", "reduced_costs", "outputs", "recovered"):
        assert getattr(ours, table).keys() == getattr(theirs, table).keys()
        for name, array in getattr(theirs, table).items():
            assert_near(getattr(ours, table)[name], array, tol)
    for name, array in theirs.primal.variables.items():
        assert_near(ours.primal[name], array, tol)


@pytest.mark.parametrize("name", MODELS)
def test_every_spelling_takes_its_path(name):
    model = made(name)
    data = data_for(model, 121, 6)
    # An interior-point solver's point is good to about the root of its gap.
    assert_alike(model.solve(data), model.solve(data, solver="CLARABEL"), MODELS[name][0], tol=1e-4)


@pytest.mark.parametrize("name", ["svm", "lasso", "ridge", "ridge_intercept", "elastic net", "sparse logistic"])
def test_more_features_than_samples(name):
    model = made(name)
    data = data_for(model, 30, 150)
    path = DIRECT if MODELS[name][0] == DIRECT else COORDINATE
    assert_alike(model.solve(data), model.solve(data, solver="CLARABEL"), path, tol=1e-4)


@pytest.mark.parametrize("name", ["svm", "svr", "quantile as a maximum"])
def test_samples_that_are_screened_out(name):
    model = made(name)
    data = data_for(model, 1001, 4)
    assert_alike(model.solve(data), model.solve(data, solver="CLARABEL"), INTERIOR, tol=1e-4)


@pytest.mark.filterwarnings("error")
def test_samples_that_a_filter_leaves_out_are_never_taken_for_those_near_a_break():
    model = lagrange.parse(f"{FIT}minimize sum(abs(y[i] - sum(X[i, j]*w[j] for j in p) - b) for i in n if c[i] > 1)")
    data = data_for(model, 3000, 18)
    assert_alike(model.solve(data), model.solve(data, solver="CLARABEL"), INTERIOR, tol=1e-4)


def merged(array, X, y):
    """Duplicates may share a multiplier in any way."""
    return np.bincount(np.unique(np.column_stack([X, y]), axis=0, return_inverse=True)[1], array)


@pytest.mark.parametrize(
    ("awkward", "C"),
    [*(("", C) for C in (1e-4, 1e4, 1e8)), *((own, 1) for own in ("duplicates", "rare", "decades", "offset"))],
)
@pytest.mark.parametrize("name", ["svm", "svr", "logistic", "lasso", "ridge_intercept"])
def test_awkward_data(name, awkward, C):
    model = made(name)
    data = data_for(model, 400, 6, awkward, C=C, **{"lambda": 1 / C})
    ours, theirs = model.solve(data), model.solve(data, solver="CLARABEL")
    assert ours.duality == "strong" and ours.primal.solver in (MODELS[name][0], INTERIOR)
    assert ours.primal.value == pytest.approx(theirs.primal.value, rel=1e-6)
    assert_near(ours.outputs["prediction"], theirs.outputs["prediction"], 1e-4)
    # Where every weight is 0, a whole class lies on the margin and its multipliers are not unique.
    for label in ours.multipliers if np.ptp(ours.outputs["prediction"]) > 1e-6 else ():
        assert_near(*(merged(own.multipliers[label], data["X"], data["y"]) for own in (ours, theirs)), 1e-3)


@pytest.mark.parametrize(
    ("name", "path", "awkward", "params"),
    [
        *(("svm", "SMO", "", {"C": C}) for C in (1e-4, 1, 1e8)),
        *(("svm", "SMO", awkward, {}) for awkward in ("duplicates", "rare", "decades", "offset")),
        ("svr", "SMO", "", {}),
        ("lad", "SMO", "", {}),
        ("tube", "SMO", "", {}),
        ("tube, one slack", "SMO", "", {}),
        ("weighted hinge", "SMO", "", {}),
        ("huber", "SMO", "", {}),
        ("ridge", DIRECT, "", {}),
        ("ridge_intercept", DIRECT, "duplicates", {}),
        ("logistic", INTERIOR, "", {}),
    ],
)
def test_kernels(name, path, awkward, params):
    model = made(name)
    if " " in MODELS[name][1]:
        model, params = lagrange.parse(f"{model}\noutput prediction = X*w + b"), {"c": np.arange(100) % 4.0}
    data = data_for(model, 100, 5, awkward)
    X, y = data["X"], data["y"]
    kind = Classifier if set(y) == {-1, 1} else Regressor
    ours, theirs = (kind(model, params, kernel="rbf", solver=solver).fit(X, y) for solver in ("auto", "CLARABEL"))
    (report,), (reference,) = ours.reports_, theirs.reports_
    assert (report.primal.solver, report.duality) == (path, "strong") and abs(report.relative_gap) < 1e-8
    assert report.dual.value == pytest.approx(reference.dual.value, rel=1e-6)
    scores = (own.decision_function(X) if kind is Classifier else own.predict(X) for own in (ours, theirs))
    assert_near(*scores, 1e-4)
    for label in reference.multipliers:
        assert_near(*(merged(own.multipliers[label], X, y) for own in (report, reference)), 1e-3)
