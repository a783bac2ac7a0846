"""Models, Lagrangians, dual functions, conjugates and KKT conditions in sympy."""

import pickle

import numpy as np
import pytest
import sympy as sp
from scipy.linalg import sqrtm
from sympy.core.function import AppliedUndef

import lagrange
from lagrange.testing import random_data
from tests.symbolic.in_numbers import put, stationarity_errors, there_and_back

S = np.array([[2.0, 0.5, 0], [0.5, 3, 1], [0, 1, 4.5]])
POINT = {"n": 3, "m": 2, "x": np.array([0.5, 2, 1.5]), "S": S, "R": np.array([[1.5, -2, 0.5], [0.25, 1, 3]])}
SVM = {"n": 2, "p": 1, "X": np.array([[1], [-1]]), "y": np.array([1, -1]), "C": 2}


def holds(relations, values):
    return all(put(relation, values) for relation in relations)


def objective(text, declarations="dim m, n; var x[n], S[n, n] symmetric, R[m, n]"):
    return lagrange.parse(f"{declarations}; minimize {text}").sympy().objective


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("norm(x, inf) + max(x[i] for i in n if i != 2)", lambda x, S, R: max(abs(x)) + max(x[0], x[2])),
        ("min(R)", lambda x, S, R: R.min()),
        ('norm(R, "fro")', lambda x, S, R: np.linalg.norm(R)),
        ('norm(R, 2) + 2*norm(R, "nuc")', lambda x, S, R: np.linalg.norm(R, 2) + 2 * np.linalg.norm(R, "nuc")),
        ("sum_largest(x, 3/2)", lambda x, S, R: np.sort(x) @ [0, 0.5, 1]),
        ("x'*inv(S)*x - log_det(S)", lambda x, S, R: x @ np.linalg.solve(S, x) - np.log(np.linalg.det(S))),
        ("lambda_max(S) - tr_sqrt(S)", lambda x, S, R: np.linalg.eigvalsh(S)[-1] - np.trace(sqrtm(S))),
        ("sqrtm(S)[1, 2] + pinv(R)[3, 1]", lambda x, S, R: sqrtm(S)[0, 1] + np.linalg.pinv(R)[2, 0]),
    ],
)
def test_with_sizes_an_objective_is_differentiated_and_lambdified(text, function):
    formula = put(objective(text), {"n": 3, "m": 2})
    assert not formula.atoms(AppliedUndef)
    entries = sorted(formula.atoms(sp.Indexed), key=str)
    numbers = [float(put(entry, POINT)) for entry in entries]
    point = {name: POINT[name] for name in "xSR"}
    assert sp.lambdify(entries, formula)(*numbers) == pytest.approx(function(**point))
    first, step = entries[0], np.zeros_like(point[entries[0].base.name])
    step.flat[0] = 1e-6
    above, below = (function(**{**point, first.base.name: point[first.base.name] + h}) for h in (step, -step))
    assert sp.lambdify(entries, formula.diff(first))(*numbers) == pytest.approx((above - below) / 2e-6, abs=1e-6)


def test_a_large_determinant_is_not_multiplied_out():
    formula = put(objective("log_det(A) + inv(A)[1, 2]", "dim n; var A[n, n] symmetric"), {"n": 7})
    A = np.eye(7) + 0.25
    inverse, corner = np.linalg.inv(A), sp.IndexedBase(sp.Symbol("A", real=True), real=True)[1, 1]
    assert float(put(formula, {"A": A})) == pytest.approx(np.log(np.linalg.det(A)) + inverse[0, 1])
    assert float(put(formula.diff(corner), {"A": A})) == pytest.approx(inverse[0, 0] * (1 - inverse[0, 1]))


def test_the_dual_of_the_svm_has_its_box_and_its_outputs():
    s = lagrange.load("svm").dual().sympy()
    assert s.sense == "maximize"
    assert [holds(s.constraints, {**SVM, "alpha": np.array([a, a])}) for a in (-1, 0, 2, 3)] == [0, 1, 1, 0]
    assert put(s.objective, {**SVM, "alpha": np.array([1, 1])}) == 0
    assert list(put(s.outputs["w"], {**SVM, "alpha": np.array([1, 1])})) == [2]
    assert holds(s.assumptions, SVM)
    assert not holds(s.assumptions, {**SVM, "y": np.array([1, 0])})


def test_domains_and_filters_are_constraints():
    s = lagrange.parse(
        "dim n; var x[i in n if i > 1] integer <= 3, t, P[n, n] psd; minimize sum(x) + power(t, 3) + trace(P)"
    ).sympy()
    point = {"n": 2, "x": np.array([9.5, 3]), "t": 0, "P": np.eye(2)}
    assert holds(s.constraints, point)
    outside = [{"x": np.array([0, 2.5])}, {"t": -1}, {"P": np.array([[1, 2.5], [2.5, 1]])}, {"P": np.tri(2)}]
    assert not any(holds(s.constraints, {**point, **change}) for change in outside)


def test_a_reversed_range_is_empty():
    assert put(objective("sum(x[i] for i in 3..n - 1)"), {"n": 1}) == 0


def test_a_filter_stays_inside_its_sum():
    model = lagrange.parse("dim n; var x[n]; minimize sum(exp(sum(x[j] for j in 1..i)) for i in n)")
    for formula in (model.objective, model.sympy().objective):
        assert float(put(formula, POINT)) == pytest.approx(np.exp(np.cumsum(POINT["x"])).sum())


def test_a_filter_excuses_an_undefined_term():
    formula = objective("sum(x[i]/(i - j) + [1, 2][i - 1] for i in 1..3, j in 1..3 if i > j)", "var x[3]")
    assert float(put(formula, POINT)) == pytest.approx(2 + 1.5 / 2 + 1.5 + 5)


def test_a_sum_does_not_capture_the_index_of_a_derivative():
    i, x = sp.Symbol("i", integer=True), sp.IndexedBase(sp.Symbol("x", real=True), real=True)
    assert put(objective("norm(x)^2").diff(x[i]), {"i": 2, "n": 3}) == 2 * x[2]


def test_floats_go_into_a_function_by_cases():
    formula = put(objective("sum_largest(A*x - b, 2)", "param A[3, 2], b[3]; var x[2]"), {})
    A, b, x = np.array([[0.3, -1.2], [-0.7, 0.4], [1.1, 0.9]]), np.array([0.5, -0.1, 0.2]), np.array([0.5, 1.5])
    assert float(put(put(formula, {"A": A, "b": b}), {"x": x})) == pytest.approx(np.sort(A @ x - b)[1:].sum())


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy also works out the branch that is not taken.
@pytest.mark.parametrize(
    ("text", "u", "t", "value"),
    [
        ("u*log(u)", 0, 1, 0),
        ("u*log(u/t)", 0, 0, 0),
        ("u*log(u/t)", 1, 0, sp.oo),
        ("u^2/t", 0, 0, 0),
        ("u^2/t", 1, 0, sp.oo),
        ("u^2/t", 3, 2, sp.Rational(9, 2)),
        ("t*exp(-u/t)", 1, 0, 0),
        ("scaled(huber(u, 2), t)", 3, 0, 12),
    ],
)
def test_a_function_has_its_limit_at_the_edge(text, u, t, value):
    model = lagrange.parse(f"var u >= 0, t >= 0; minimize {text}")
    for s in (model.sympy(), there_and_back(model).sympy()):
        assert s.objective.subs(dict(zip(s.variables, (u, t), strict=True))) == value
    assert sp.lambdify(list(s.variables), s.objective)(float(u), float(t)) == float(value)


@pytest.mark.parametrize(
    "model",
    [
        lagrange.load("svm"),
        lagrange.parse(
            "dim n; param C[n, n]; var X[n, n] psd, x[n] >= 0; maximize log_det(X) - trace(C*X) - x'*log(x)\n"
            "s.t. X[i, i] <= x[i] + x[i - 1] for i in 2..n"
        ),
    ],
    ids=["svm", "symmetric"],
)
def test_the_derivative_of_the_lagrangian_is_the_stationarity_row(model):
    assert max(stationarity_errors(model, model.bind(random_data(model, n=3)).values)) < 1e-9


def test_the_kkt_conditions_hold_at_the_optimum_alone():
    groups = lagrange.parse("var x; minimize (x - 3)^2; s.t. x <= 1 dual mu").kkt().sympy()
    failing = [
        [name for name, relations in groups.items() if not holds(relations, {"x": x, "mu": mu})]
        for x, mu in [(1, 4), (1, 3), (3, 0), (0, 6)]
    ]
    assert failing == [[], ["stationarity"], ["primal feasibility"], ["complementary slackness"]]


def test_a_dual_function_is_infinite_outside_its_conditions():
    q = lagrange.parse("dim n; param c[n]; var x[n] >= 0; minimize c'*x; s.t. sum(x) >= 2 dual mu").dual_function()
    assert isinstance(q.sympy(), sp.Piecewise)
    values = [put(q.sympy(), {"n": 2, "c": np.array([3, 4]), "mu": mu}) for mu in (-1, 3, 4)]
    assert values == [-sp.oo, 6, -sp.oo]


@pytest.mark.parametrize(
    ("text", "values"), [("exp(x)", [sp.oo, 0, -1]), ("-log(x)", [-1, sp.oo, sp.oo]), ("x^2/2", [0.5, 0, 0.5])]
)
def test_conjugates(text, values):
    y, formula = sp.Symbol("y", real=True), lagrange.conjugate(text).sympy()
    assert [float(formula.subs(y, point)) for point in (-1, 0, 1)] == values


def test_a_conjugate_is_infinite_at_a_singular_matrix():
    formula = lagrange.conjugate("-log_det(X)").sympy()
    assert [put(formula, {"n": 1, "Y": np.array([[entry]])}) for entry in (-1, 0)] == [-1, sp.oo]


def test_an_inner_supremum_binds_its_unknowns():
    q = lagrange.parse("var x; minimize exp(x) + exp(-2*x) + exp(3*x); s.t. x >= 1 dual mu").dual_function().sympy()
    assert {str(symbol) for symbol in q.free_symbols} == {"mu"}
    assert type(q.args[0].expr).__name__ == "Supremum"


def test_only_a_function_with_no_formula_is_undefined():
    formula = put(objective("f(2*x)", "dim n; function f convex; var x[n]"), {"n": 2})
    first, second = sorted(formula.atoms(sp.Indexed), key=str)
    f, u, v = sp.Function("f", real=True), *sp.symbols("u v")
    assert formula.diff(first).subs(f, sp.Lambda((u, v), u * v)).doit() == 4 * second


def test_sympify_and_pickle_take_them_all():
    model = lagrange.load("lasso")
    for thing in (model.sympy(), model.lagrangian(), model.dual_function(), model.kkt(), model.kkt().sympy()):
        result = sp.sympify(thing)
        assert pickle.loads(pickle.dumps(result)) == result
        assert sp.latex(result)
    assert pickle.loads(pickle.dumps(model.lagrangian())).sympy() == model.lagrangian().sympy()
    assert pickle.loads(pickle.dumps(model.sympy())).variables.declarations


def test_a_model_over_sets_comes_back_from_sympy_with_its_optimum():
    model = lagrange.parse(
        'set N; set E within N * N; param c[E]; var x[N]; maximize x["far end"];'
        'x["start"] == 0; x[j] - x[i] <= c[i, j] for (i, j) in E'
    )
    written = model.sympy()
    back = lagrange.from_sympy(written.objective, written.constraints, variables=written.variables, sense=written.sense)
    data = {"N": 3, "E_1": [1, 2, 1], "E_2": [2, 3, 3], "c": [1, 2, 5], "N_start": 1, "N_far_end": 3}
    assert back.solve(data).primal.value == pytest.approx(3)
