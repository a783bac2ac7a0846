"""The sparse problems of performance.py, for Model.solve and in hand-written cvxpy that solves both sides.

lagrange starts from the model's text, and derives and checks. cvxpy gets the accuracy that lagrange asks of the solver,
and checks nothing.
"""

import cvxpy as cp
import numpy as np
from scipy import sparse

import lagrange
from lagrange.learn.session import Session
from lagrange.solve.options import Limits

OPTIONS = {
    "CLARABEL": {"tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10, "max_threads": 1},
    "HIGHS": {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9},
}
LP = "dim m, n; param A[m, n], b[m], c[n]; var x[n] >= 0; minimize c'*x\nsubject to A*x >= b"
SWEPT_LP = "dim m, n; param A[m, n], b[m], c[n], t; var x[n] >= 0; minimize c'*x\nsubject to rows: A*x >= b + t"
SOCP = "dim m, n; param A[m, n], b[m], c[n], r > 0; var x[n]; minimize c'*x\nsubject to norm(A*x - b) <= r"


def scattered(rows, columns, random):
    return sparse.random_array((rows, columns), density=1e5 / (rows * columns), format="csr", rng=random)


def lp_data(random):
    return {"A": scattered(500, 5_000, random), "b": 1 + random.random(500), "c": 1 + random.random(5_000)}


def lp(A, b, c):
    x, y = cp.Variable(c.size, nonneg=True), cp.Variable(b.size, nonneg=True)
    return cp.Problem(cp.Minimize(c @ x), [A @ x >= b]), cp.Problem(cp.Maximize(b @ y), [A.T @ y <= c])


def socp_data(random):
    b = random.normal(size=10_000)
    return {"A": scattered(10_000, 500, random), "b": b, "c": random.normal(size=500), "r": 2 * np.linalg.norm(b)}


def socp(A, b, c, r):
    x, z = cp.Variable(c.size), cp.Variable(b.size)
    primal = cp.Problem(cp.Minimize(c @ x), [cp.norm(A @ x - b) <= r])
    return primal, cp.Problem(cp.Maximize(-b @ z - r * cp.norm(z)), [A.T @ z + c == 0])


def svm_data(random):
    X = scattered(10_000, 500, random)
    return {"X": X, "y": np.sign(X @ random.normal(size=500) + random.normal(size=10_000)), "C": 1.0}


def svm(X, y, C):
    w, b, xi, alpha = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(y.size), cp.Variable(y.size)
    margins = [cp.multiply(y, X @ w + b) >= 1 - xi, xi >= 0]
    bound = cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(y, alpha)) / 2
    return (
        cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi)), margins),
        cp.Problem(cp.Maximize(bound), [alpha >= 0, alpha <= C, y @ alpha == 0]),
    )


def from_text(text, data, solver):
    report = lagrange.parse(text).solve(data, solver=solver)
    assert report.duality == "strong", report.reason
    return report.primal.value, report.dual.value


def swept(data, warm):
    """Solve an LP at five points, as a sweep does or else each from scratch."""
    session, limits = Session(lagrange.parse(SWEPT_LP)), Limits("HIGHS", warm=warm)
    reports = [session.solve(session.model.bind(data | {"t": t}), limits) for t in np.linspace(0, 0.2, 5)]
    assert all(report.duality == "strong" for report in reports)
    return [[*report.primal["x"], *report.multipliers["rows"]] for report in reports]


def by_hand(build, data, solver):
    return [side.solve(solver, **OPTIONS[solver]) for side in build(**data)]


ROWS = (
    ("LP, 500 x 5,000", LP, lp, lp_data, "HIGHS"),
    ("LP, 500 x 5,000", LP, lp, lp_data, "CLARABEL"),
    ("SOCP, 10,000 x 500", SOCP, socp, socp_data, "CLARABEL"),
    ("SVM, 10,000 x 500", str(lagrange.load("svm")), svm, svm_data, "CLARABEL"),
)
