"""The data, the objectives and the contenders of performance.py.

A contender takes the data and returns the work to be timed. That returns a point, and lagrange's a dual bound too.
"""

import warnings

import cvxpy as cp
import general
import numpy as np
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import Lasso, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC
from works import WORKS

import lagrange
import lagrange.solve.methods
from lagrange.errors import SlowSolveWarning
from lagrange.learn.estimators import Classifier

TAU, HUBER, LASSO = 0.3, 0.25, 0.01
"""The quantile, Huber's threshold, and the lasso's weight as a share of the least that makes every coefficient 0."""
REGRESSION = "dim n, p; param X[n, p], y[n]; var w[p], b\n"
RESIDUAL = "y[i] - sum(X[i, j]*w[j] for j in p) - b"
MODELS = {
    "svm": str(lagrange.load("svm")),
    "quantile": f"{REGRESSION}minimize sum({TAU}*pos(y - X*w - b) + {1 - TAU}*neg(y - X*w - b)) + 1/2*norm(w)^2",
    "huber": f"{REGRESSION}minimize sum(huber(y - X*w - b, {HUBER})) + 1/2*norm(w)^2",
    "ridge": str(lagrange.load("ridge_intercept")),
    "lasso": str(lagrange.load("lasso")),
}
RESPELT = {
    "svm": """dim n, p; param X[n, p], y[n] in {-1, 1}; var w[p], b
maximize -sum(max(0, 1 - y[i]*(sum(X[i, j]*w[j] for j in p) + b)) for i in n) - sum(w[j]^2 for j in p)/2""",
    "quantile": f"""{REGRESSION}var above[n] >= 0, below[n] >= 0
minimize sum({TAU}*above[i] + {1 - TAU}*below[i] for i in n) + sum(w[j]^2 for j in p)/2
subject to {RESIDUAL} == above[i] - below[i] for i in n""",
    "huber": f"""{REGRESSION}var r[n]
minimize sum(huber(r[i], {HUBER}) for i in n) + sum(w[j]^2 for j in p)/2
subject to r[i] == {RESIDUAL} for i in n""",
}


def make_data(kind, n, p):
    if kind in ("svm", "rbf"):
        X, y = make_classification(n, p, random_state=0)
        return {"X": scale(X), "y": 2.0 * y - 1}
    X, y = map(scale, make_regression(n, p, noise=30, random_state=0))
    return {"X": X, "y": y} | ({"lambda": LASSO * np.abs(X.T @ y).max()} if kind == "lasso" else {})


def objective(kind, data, w, b):
    """For the RBF kernel, w holds a coefficient for each sample."""
    if kind in WORKS:
        return WORKS[kind].objective(w, **data)
    X, y = data["X"], data["y"]
    scores = rbf_kernel(X, X[w != 0]) @ w[w != 0] if kind == "rbf" else X @ w
    r = y - scores - b
    if kind in ("svm", "rbf"):
        return np.maximum(y * r, 0).sum() + w @ (scores if kind == "rbf" else w) / 2
    if kind == "quantile":
        return np.maximum(TAU * r, (TAU - 1) * r).sum() + w @ w / 2
    if kind == "huber":
        return np.where(abs(r) < HUBER, r**2, HUBER * (2 * abs(r) - HUBER)).sum() + w @ w / 2
    return r @ r + w @ w if kind == "ridge" else r @ r / 2 + data["lambda"] * abs(w).sum()


def point_and_bound(report):
    assert report.duality == "strong", report.reason
    variables = report.primal.variables
    bound = report.dual.value * (1 if report.sense == "minimize" else -1)
    return {"w": next(iter(variables.values())), "b": variables.get("b", 0), "bound": bound, "by": report.primal.solver}


def ours(data, text):
    model = lagrange.parse(text)
    return lambda: point_and_bound(model.solve(data, tol=1e-8, time_limit=600))


def ours_from_text(data, kind):
    """Parsing counts too. A model that would go to the general solvers, and take minutes there, fails at once."""

    def work():
        with warnings.catch_warnings(action="error", category=SlowSolveWarning):
            return point_and_bound(lagrange.parse(WORKS[kind].model).solve(data))

    return work


def by_specialist(data, kind):
    work = WORKS[kind].peer(**data)
    return lambda: {"w": work(), "b": 0}


def ours_rbf(data):
    estimator = Classifier(kernel="rbf", gamma=1 / data["X"].shape[1], tol=1e-9, time_limit=600)
    return lambda: point_and_bound(estimator.fit(data["X"], data["y"]).reports_[0])


def primal_side(kind, X, y, weight):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    r, constraints = y - X @ w - b, []
    if kind == "lasso":
        value = cp.sum_squares(y - X @ w) / 2 + weight * cp.norm1(w)
    elif kind == "huber":
        value = cp.sum(cp.huber(r, HUBER)) + cp.sum_squares(w) / 2
    elif kind == "svm":
        value = cp.sum(cp.pos(cp.multiply(y, r))) + cp.sum_squares(w) / 2
    else:
        above, below = (cp.Variable(y.size, nonneg=True) for _ in range(2))
        value, constraints = cp.sum(TAU * above + (1 - TAU) * below) + cp.sum_squares(w) / 2, [r == above - below]
    return cp.Problem(cp.Minimize(value), constraints), lambda: (w.value, 0 if kind == "lasso" else b.value)


def dual_side(kind, X, y, weight):
    z = cp.Variable(y.size)
    if kind == "lasso":
        w = cp.Variable(X.shape[1])
        tie = X.T @ z == w
        problem = cp.Problem(cp.Maximize(y @ z - cp.sum_squares(z) / 2), [tie, w <= weight, w >= -weight])
        return problem, lambda: (tie.dual_value, 0)
    box = {"svm": (np.minimum(y, 0), np.maximum(y, 0)), "quantile": (TAU - 1, TAU), "huber": (-2 * HUBER, 2 * HUBER)}
    value = y @ z - cp.sum_squares(X.T @ z) / 2 - (cp.sum_squares(z) / 4 if kind == "huber" else 0)
    balance = cp.sum(z) == 0
    problem = cp.Problem(cp.Maximize(value), [balance, z >= box[kind][0], z <= box[kind][1]])
    return problem, lambda: (X.T @ z.value, balance.dual_value)


def by_cvxpy(data, kind, side, solver):
    """At the solver's own tolerances, which are about 1e-8."""

    def work():
        problem, point = {"primal": primal_side, "dual": dual_side}[side](
            kind, data["X"], data["y"], data.get("lambda")
        )
        problem.solve(solver, **({"max_threads": 1} if solver == "CLARABEL" else {}))
        return dict(zip("wb", point(), strict=True))

    return work


def by_scikit_learn(data, kind):
    X, y = data["X"], data["y"]
    estimator = {
        "svm": LinearSVC(loss="hinge", max_iter=10**7, random_state=0),
        "rbf": SVC(gamma=1 / X.shape[1], tol=1e-5, cache_size=1024),
        "ridge": Ridge(),
        "lasso": Lasso(float(data.get("lambda", 1)) / y.size, fit_intercept=False, tol=1e-9),
    }[kind]

    def work():
        estimator.fit(X, y)
        if kind == "rbf":
            return {"w": np.bincount(estimator.support_, estimator.dual_coef_[0], y.size), "b": estimator.intercept_}
        return {"w": estimator.coef_.ravel(), "b": estimator.intercept_}

    return work


def general_path(_, row, by_hand):
    _, text, build, make, solver = general.ROWS[row]
    data = make(np.random.default_rng(0))
    return lambda: {
        "values": general.by_hand(build, data, solver) if by_hand else general.from_text(text, data, solver)
    }


def general_sweep(_, warm):
    data = general.lp_data(np.random.default_rng(0))
    return lambda: {"values": general.swept(data, warm)}


def our_derivation(_, n):
    model = lagrange.parse(MODELS["svm"].replace("dim n, p", f"dim n = {n}, p = 50"))
    return lambda: {"dual": str(model.dual())}


def picos_derivation(data):
    import picos

    X, y = data["X"], data["y"]
    w, b, xi = picos.RealVariable("w", X.shape[1]), picos.RealVariable("b"), picos.RealVariable("xi", y.size)
    problem = picos.Problem()
    problem.minimize = abs(w) ** 2 / 2 + picos.sum(xi)
    problem += [picos.Constant(y[:, None] * X) * w + picos.Constant(y) * b >= 1 - xi, xi >= 0]
    return lambda: {"dual": len(problem.dual.constraints)}
