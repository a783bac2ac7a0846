import dataclasses
import re

import numpy as np
import pytest

import lagrange
from lagrange.algebra.nodes import Tensor
from lagrange.duality.lagrangian import lagrangian
from lagrange.duals import NoDual, derive
from lagrange.evaluation.evaluate import Evaluator
from lagrange.explain.optimality import Optimality
from lagrange.solve.conic.checking import Checker
from lagrange.solve.report.labelled import Labelled, Table

VECTORS = (
    "dim n = 3\nparam a[n] = [1, 2, 3], A[n, n] = [[2, 1, 0], [0, 3, 1], [1, 0, 4]]\nvar X[n, n] symmetric, x[n], t\n"
)
FUNCTIONS = [
    "(x'*A*x)/(x'*x)",
    "sum(x.^3) - t*a'*x",
    "sum(exp(x))*log(t)",
    "sum(x .* log(x ./ a))",
    "sum(rel_entr(x, t*a)) + sum(kl_div(x, a))",
    "t*log(sum(exp(x/t)))",
    "log_sum_exp(A*x) + sum(logistic(-x))",
    "quad_over_lin(A*x - a, t)",
    "norm(A*x)^2*t + abs(t - 1)^4 + sum(pos(x - 1).^2)",
    "sum(huber(A*x - a, 2))",
    "geo_mean(x) - harmonic_mean(x)",
    "sqrt(t*x[1]) + x[2]^1.5 + inv_pos(x[3]) + 2^t",
    "sum(x[i]*x[i + 1] for i in 1..n - 1) + sum(cumsum(x).^2)",
    "sum(X[i, j]^2*x[j] for i in n, j in n if i < j)",
    "log_det(X) + trace(A*X*X) + tr_inv(X)",
    "det(X)*t + a'*inv(X)*A*x",
    "matrix_frac(x, X)",
]


def optimality_of(model):
    try:
        return Optimality(model.problem, derive(model.problem))
    except NoDual:
        return Optimality(model.problem, None)


def interior_point(symbols, instance, random):
    """Positive entries, and positive definite matrices."""
    point = {}
    for symbol in symbols:
        value = random.uniform(0.5, 1.5, instance.shape(symbol.axes))
        if symbol.symmetric:
            value = (value + np.swapaxes(value, -1, -2)) / 2 + 2 * value.shape[-1] * np.eye(value.shape[-1])
        point[symbol.name] = value
    return point


def assert_matches_differences(model, data=None):
    """Whether there was anything to compare: the Lagrangian must be smooth, and finite at the random point."""
    optimality, instance, random = optimality_of(model), model.bind(data), np.random.default_rng(0)
    evaluator, whole = Evaluator(instance.values), Tensor(lagrangian(model.problem) * model.problem.sign)
    point = interior_point(optimality.unknowns, instance, random)
    if optimality.subgradients and not all(found.on_boundary for found in optimality.subgradients):
        return False
    point |= {symbol.name: 0 * point[symbol.name] for symbol in optimality.auxiliaries}
    middle = evaluator.at(point).array(whole)
    if not np.isfinite(middle):
        return False
    for name, step in interior_point(model.problem.variables, instance, random).items():
        if name in optimality.slopes:
            up, down = (evaluator.at({**point, name: point[name] + h * step}).array(whole) for h in (1e-5, -1e-5))
            derivative = np.sum(evaluator.at(point).array(optimality.slopes[name]) * step)
            assert derivative == pytest.approx((up - down) / 2e-5, rel=1e-5, abs=1e-9 * max(1, abs(middle))), name
    return True


@pytest.mark.parametrize("function", FUNCTIONS)
def test_stationarity_is_the_derivative_of_the_lagrangian(function):
    assert assert_matches_differences(lagrange.parse(f"{VECTORS}maximize t\nsubject to {function} <= 1"))


def test_stationarity_matches_finite_differences_in_the_cases(cases):
    compared = [name for name, (model, data) in cases.items() if assert_matches_differences(model, data)]
    assert len(compared) > len(cases) / 2


# These have no KKT point, or data on so wild a scale that an absolute residual says nothing.
NO_KKT_POINT = {"dual_not_attained", "huge_target"}


def test_the_conditions_hold_at_the_solution_of_each_convex_case(cases):
    measured = 0
    for name, (model, data) in cases.items():
        if optimality_of(model).derivation is None or name in NO_KKT_POINT:
            continue
        report = model.solve(data)
        if report.duality == "strong":
            # A point whose value is right to 1e-8 has a gradient that is right to about 1e-4.
            assert max(model.kkt().residuals(report, data).values()) < 1e-3, name
            measured += 1
    assert measured > 50


@pytest.mark.parametrize(
    "text",
    [
        "var x; minimize x^3 + x; s.t. x >= 0",
        "var x; minimize x^1.5 + x",
        "var x <= 2, y >= 1; maximize x - y",
        "param u[2] = [1, inf]; var x[i in 2] in [0, u[i]]; minimize sum((x - 3).^2)",
        "var X[2, 2] psd; maximize -trace(X); s.t. X[1, 2] == 1",
        "var x[3]; maximize min(x) - norm(x - [1, 2, 3], inf)/2; s.t. sum(x) <= 1",
        "var x[3]; minimize max(norm(x - 1, 1), 2*norm(x))",
        "var x > 0, y > 0; maximize x*y; s.t. x + 2*y <= 4",
        "param c; var x; minimize c*x^2 - x",
    ],
)
def test_domains_kinks_and_senses_at_a_solution(text):
    model, data = lagrange.parse(text), {"c": 2} if "param c" in text else None
    assert max(model.kkt().residuals(model.solve(data), data).values()) < 1e-3


def test_each_group_measures_its_own_violation():
    model = lagrange.parse("var x; minimize x^2 + abs(x); s.t. floor: x >= 1")
    solved = model.solve()

    def at(x, mu):
        primal = dataclasses.replace(solved.primal, variables=Table({"x": Labelled(np.array(x))}))
        report = dataclasses.replace(solved, primal=primal, multipliers=Table({"floor": Labelled(np.array(mu))}))
        return list(model.kkt().residuals(report).values())

    assert at(1, 3) == pytest.approx([0, 0, 0, 0], abs=1e-7)
    assert at(2, 5) == pytest.approx([0, 0, 0, 5], abs=1e-7)
    assert at(0, -1) == pytest.approx([0, 1, 1, 1], abs=1e-7)
    assert at(1, 7)[0] == pytest.approx(4, abs=1e-7)


def test_a_point_just_outside_a_functions_domain_has_residuals():
    model = lagrange.parse("var x; minimize x^1.5 + x")
    solved = model.solve()
    primal = dataclasses.replace(solved.primal, variables=Table({"x": Labelled(np.array(-1e-5))}))
    residuals = model.kkt().residuals(dataclasses.replace(solved, primal=primal))
    assert residuals["primal feasibility"] == pytest.approx(1e-5)
    assert residuals["stationarity"] < 1e-4


def test_residuals_need_a_point_and_its_data():
    infeasible = lagrange.parse("var x; minimize x; s.t. x >= 1; x <= 0")
    with pytest.raises(lagrange.LagrangeError, match="no value for x"):
        infeasible.kkt().residuals(infeasible.solve())
    model = lagrange.parse("dim n; param a[n]; var x[n]; minimize norm(x - a)^2")
    with pytest.raises(lagrange.LagrangeError, match="does not fit this data"):
        model.kkt().residuals(model.solve({"a": [1, 2]}), {"a": [1, 2, 3]})


def test_the_svm_has_the_conditions_of_the_textbook():
    text = re.sub(" +", " ", str(lagrange.load("svm").kkt()))
    for part in ("Stationarity", "Primal feasibility", "Dual feasibility", "Complementary slackness"):
        assert part in text
    for condition in ("w − Xᵀ(y ⊙ α) = 0", "C𝟏 − α − μ = 0", "α ≥ 0", "μᵢξᵢ = 0"):
        assert condition in text


def test_a_kink_gets_a_subgradient_and_a_matrix_inequality_a_matrix_product():
    assert "gᵢβᵢ = |βᵢ|" in str(lagrange.load("lasso").kkt())
    assert "ZX = 0" in str(lagrange.parse("var X[2, 2] symmetric; minimize trace(X); s.t. X >> 0").kkt())


def test_a_kink_whose_weight_is_a_difference_has_one_subgradient():
    """At 0 the slopes run from -3/4 to 1/4. A subgradient for each term of 1 - tau would reach -1."""
    model = lagrange.parse("param tau in [0, 1] = 1/4, c; var x; minimize tau*pos(x) + (1 - tau)*neg(x) + c*x + x^2")
    at_zero = model.solve({"c": 0.5})
    assert model.kkt().residuals(at_zero, {"c": 0.5})["stationarity"] == pytest.approx(0, abs=1e-5)
    assert model.kkt().residuals(at_zero, {"c": 1})["stationarity"] == pytest.approx(1 / 4, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "condition"),
    [
        ("dim n; param P[n, n]; var x[n]; maximize sum(entr(P*x))", "Pᵀ(log(Px) + 𝟏)"),
        ("var x >= 0, y >= 0; maximize x^(1/3)*y^(2/3); x + y <= 1", "y^⅔·x^(−⅔)/3 − μ ≤ 0"),
        ("dim n; var x[n]; minimize max(x) + norm(x)^2", "g shares a weight of 1 among the largest entries of x"),
    ],
)
def test_derivatives_read_as_in_a_book(text, condition):
    assert condition in str(lagrange.parse(text).kkt())


def test_the_model_of_an_equality_constrained_qp_is_its_linear_system():
    system = lagrange.parse("var x[2]; minimize norm(x)^2; s.t. [1, 2]'*x == 5 dual nu").kkt().model()
    report = lagrange.parse(str(system)).solve()
    assert report.primal["x"] == pytest.approx([1, 2])
    assert report.primal["nu"] == pytest.approx(-2)


def test_the_model_rejects_a_stationary_point_outside_a_functions_domain():
    system = lagrange.parse("var x; minimize x + inv_pos(x)").kkt().model()
    checker = Checker(system.problem, Evaluator({}))
    assert checker.check({"x": np.array(1.0)}).violation == 0
    assert checker.check({"x": np.array(-1.0)}).violation > 0.1


def test_the_model_of_every_case_parses_back(cases):
    for name, (model, _) in cases.items():
        system = lagrange.parse(str(model.kkt().model()))
        assert {v.name for v in system.problem.variables} >= {v.name for v in model.problem.variables}, name


def test_a_function_with_no_derivative_is_named():
    conditions = lagrange.parse("var X[2, 2] symmetric; minimize sum(sqrtm(X))").kkt()
    assert "sqrtm(X)" in str(conditions)
    with pytest.raises(lagrange.LagrangeError, match="no derivative"):
        conditions.model()


def test_multipliers_that_are_rounding_errors_leave_no_residual():
    """The solver leaves two multipliers at about 1e-27, and these are coefficients in the search for subgradients."""
    model = lagrange.parse("""
dim n, m
param a[n], c[n], w[n] >= 0, u[n] > 0, A[m, n], b[m], g[m] in 1..n, h[n] in 1..n, s, r >= 0, M[n, n], k in 1..n
var x[n] in [-2, 3]
var z[0..n] >= -1
minimize sum(1/u[g[l]]*(-entr(4 + b[l]*x[h[g[l]]] - (h[g[l]] == k)*z[0] - c[g[l]])) for l in m)
  + sum(x[i]^2 for i in n) + sum(z[i]^2 for i in 0..n)
subject to
  c0: norm([(k + 1 - i)*x[k + 1 - i] + M[k + 1 - i, k]*z[0] - s, sum(x[q] for q in n if h[q] == i)])
    <= 1 + u[k] for i in 1..k
""")
    data = {
        "n": 4,
        "m": 2,
        "a": [0.0, 0.7, 0.1, -0.5],
        "c": [0.4, 0.2, 0.0, 0.2],
        "w": [0.3, 0.6, 1.3, 0.1],
        "u": [1.8, 1.2, 1.0, 1.0],
        "A": [[-2.2, -1.2, 0.7, 0.7], [0.3, 0.7, 1.8, -0.8]],
        "b": [-0.9, -0.7],
        "g": [3, 3],
        "h": [4, 4, 4, 2],
        "s": 0.0,
        "r": 2.0,
        "M": [[-0.4, 0.2, -1.1, -0.9], [0.0, 1.6, 0.1, -2.6], [1.4, -0.4, 1.5, -0.6], [-0.7, 0.1, -1.4, 2.3]],
        "k": 4,
    }
    assert max(model.kkt().residuals(model.solve(data), data).values()) < 1e-7


def test_the_domain_of_a_slack_constraints_function_has_a_price():
    """The optimum is x = 0, held there by the domain of entr alone; the multiplier is 0."""
    model = lagrange.parse("var x; minimize x; s.t. entr(x) >= -1")
    assert max(model.kkt().residuals(model.solve()).values()) < 1e-6


def test_a_let_that_another_uses_is_shown():
    text = str(lagrange.parse("var x; let u = x + 1; let v = 2*u; minimize x^2; v >= 3").kkt())
    assert "u = x + 1" in text
    assert "v = 2u" in text
