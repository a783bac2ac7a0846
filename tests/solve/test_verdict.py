import json
from dataclasses import replace

import numpy as np
import pytest

import lagrange
from benchmarks.verdicts import awkward_svms, rescaled_cases
from lagrange.duals import derive
from lagrange.evaluation.evaluate import Evaluator
from lagrange.solve.conic import certifying_solver, side_solver
from lagrange.solve.conic.program import Solution
from lagrange.solve.options import Limits
from lagrange.solve.verdict import GapChecker


def solved(variables, objective, *constraints, **options):
    text = "\n".join([variables, objective, *(["subject to"] if constraints else []), *constraints])
    report = lagrange.parse(text).solve(**options)
    json.dumps(report.to_dict(), allow_nan=False)
    return report


@pytest.mark.parametrize(
    ("model", "optimum", "qualification"),
    [
        (("var x >= 0, y >= 0", "minimize 1e6*x + 1e-6*y", "1e3*x + 1e-3*y >= 5e3", "y <= 2e6"), 3000002, "affine"),
        (("var x", "minimize (x - 3e8)^2 + 2e8*abs(x)"), 5e16, "affine"),
        (("var x >= 0, y >= 0", "minimize (x/1e6 - 3)^2 + (y/1e6 - 1)^2", "x + y == 2e6"), 2, "affine"),
        (("var x >= 0, y >= 0", "minimize y - 1e-12*x", "x <= 1e15", "y >= 1"), -999, "affine"),
        (("var x, y, spare", "minimize x^2 + y^2", "x + y == 2", "2*x + 2*y == 4"), 2, "affine"),
        (("var x[2]", "maximize x[1]", "norm(x, 1) <= 3"), 3, "affine"),
        (("var x", "minimize x", "x^2 <= 1e16"), -1e8, "slater"),
        (("var x, t", "minimize t", "x >= 1e8", "x^2 <= t"), 1e16, "slater"),
        (("var X[2, 2] psd", "minimize trace(X)", "X[1, 2] == 1"), 2, "slater"),
        (("var x", "minimize x", "x^2 <= 0"), 0, None),
        (("var x", "minimize x", "(x - 1)^2 <= 1", "(x + 1)^2 <= 1"), 0, None),
        (("var x[2]", "minimize pos(log_sum_exp(x))^2 + norm(x - [3, 1])^2"), 5.7713716, "affine"),
    ],
)
def test_strong_with_the_qualification_that_holds(model, optimum, qualification):
    report = solved(*model)
    assert (report.duality, report.qualification) == ("strong", qualification)
    assert [report.primal.value, report.dual.value] == [pytest.approx(optimum, rel=1e-6, abs=1e-6)] * 2
    slack = 1e-8 * max(1, abs(optimum))
    assert report.interval[0] - slack <= optimum <= report.interval[1] + slack


@pytest.mark.parametrize("solver", ["auto", "SCS"])
@pytest.mark.parametrize(
    ("model", "values"),
    [
        (("var x; var y > 0", "minimize exp(-x)", "x^2/y <= 0"), [1, 0]),
        (("var a, b", "minimize b", "[[b + 1, 0, 0], [0, a, b], [0, b, 0]] >> 0"), [0, -1]),
        (("var X[3, 3] psd", "maximize -3*X[1, 1]", "X[2, 2] == 0", "X[1, 1] + 2*X[2, 3] == 1"), [-3, 0]),
        (("var x >= 0, y >= 0", "minimize exp(-sqrt(x*y))", "x == 0"), [1, 0]),
    ],
)
def test_a_true_gap_is_proven(model, values, solver):
    report = solved(*model, solver=solver)
    assert report.duality == "gap"
    assert [report.primal.value, report.dual.value] == pytest.approx(values, abs=1e-6)
    assert not report.shadow_prices and not report.reduced_costs


def test_a_gap_that_a_rotation_hides_is_never_strong():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    parts = np.diag([1.0, 0, 0]), np.diag([0.0, 1, 0]), np.array([[1.0, 0, 0], [0, 0, 1], [0, 1, 0]])
    data = {name: turn @ part @ turn.T for name, part in zip("FGH", parts, strict=True)}
    declarations = "param F[3, 3] symmetric, G[3, 3] symmetric, H[3, 3] symmetric; var a, b"
    assert solved(declarations, "minimize b", "F + a*G + b*H >> 0", data=data).duality == "unknown"


@pytest.mark.parametrize(
    ("model", "optimum"),
    [
        (("var x", "minimize x", "log(x) >= 30"), np.exp(30)),
        (("var x", "minimize exp(x)", "x >= 40"), np.exp(40)),
        (("var x", "minimize x", "x^4 <= 0"), 0),
        (("var x, y", "minimize y", "x^2 + y^2 <= 1", "x >= 1"), 0),
        (("var x, y", "minimize y", "x^2 + y^2 <= 1", "x >= 1 - 1e-9"), -(2e-9**0.5)),
    ],
)
def test_what_defeats_the_solvers_is_not_misjudged(model, optimum, capfd):
    report = solved(*model)
    right = report.duality == "strong" and report.dual.value == pytest.approx(optimum, rel=2e-6, abs=2e-6)
    assert right or (report.duality == "unknown" and report.primal.status != "infeasible")
    assert not capfd.readouterr().out


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (("var x", "minimize exp(-x)"), "optimum appears not to be attained"),
        (("var X[2, 2] psd", "minimize X[1, 1]", "X[1, 2] == 1"), "optimum appears not to be attained"),
        (("var x > 0", "minimize x"), "bound that is strict"),
        (("var x", "minimize x", "x^2 <= 0"), "multipliers appear not to be attained"),
    ],
)
def test_what_is_not_attained_is_pointed_out(model, words):
    assert words in " ".join(solved(*model).notes)


@pytest.mark.parametrize(
    ("model", "point", "optimum"),
    [
        (("minimize x^2 + y^2", "(x - 1)^2 + (y - 1)^2 <= 1", "(x - 1)^2 + (y + 1)^2 <= 1"), [1, 0], 1),
        (("maximize x - y", "x^2 + y^2 <= 1", "(x - 3)^2 + (y - 4)^2 <= 16"), [0.6, 0.8], -0.2),
    ],
)
def test_sets_that_touch_have_no_gap_and_no_multipliers(model, point, optimum):
    report = solved("var x, y", *model)
    assert (report.duality, report.qualification) == ("strong", None)
    assert [report.primal["x"], report.primal["y"]] == pytest.approx(point, abs=1e-6)
    assert [report.primal.value, report.dual.value] == pytest.approx([optimum] * 2, abs=1e-6)
    assert "multipliers appear not to be attained" in " ".join(report.notes)


def test_an_attained_optimum_gets_no_such_note():
    assert not solved("var x, y", "minimize exp(-x/100) + x/1000", "y >= 50").notes


@pytest.mark.parametrize("shift", [1e-3, -1e-3])
def test_a_solver_that_claims_a_wrong_optimum_is_not_believed(monkeypatch, shift):
    honest = side_solver.run

    def wrong(program, settings, deadline):
        solution = honest(program, settings, deadline)
        return solution if solution.x is None else Solution("optimal", solution.x * (1 + shift), solution.z)

    monkeypatch.setattr(side_solver, "run", wrong)
    report = solved("var x, y", "minimize x + y", "x >= 1", "y >= 2")
    assert report.duality == "unknown" and "optimal" not in (report.primal.status, report.dual.status)


def test_a_retry_is_reported(monkeypatch):
    honest = side_solver.run
    monkeypatch.setattr(
        side_solver, "run", lambda p, s, d: Solution("failed") if s.solver == "HIGHS" else honest(p, s, d)
    )
    report = solved("var x", "minimize x", "x >= 1")
    assert report.duality == "strong" and "CLARABEL" in report.notes[0]


def test_a_cross_check_that_cannot_be_computed_has_not_passed():
    text = "dim n; var x; minimize (x - 1)^2"
    too_large = " + sum(sqrt(i + j + k) for i in n for j in n for k in n)"
    model, other = (lagrange.parse(text + term).problem for term in (too_large, ""))
    result = GapChecker(replace(derive(other), problem=model), Evaluator({"n": 10**4}), Limits().start()).verdict()
    assert result.duality == "unknown" and "could not be checked" in result.reason


def test_a_convex_form_that_differs_from_the_model_earns_no_verdict():
    model, other = (lagrange.parse(f"var x; minimize (x - 1)^2 + {k}").problem for k in (1, 2))
    options = Limits().start()
    assert GapChecker(replace(derive(other), problem=model), Evaluator({}), options).verdict().duality == "unknown"


def test_the_time_limit_gives_unknown():
    report = solved("var x", "minimize x", "x >= 1", time_limit=1e-9)
    assert (report.duality, report.primal.status) == ("unknown", "limit") and "time limit" in report.reason


@pytest.mark.parametrize("solver", ["scs", "OSQP", "PIQP", "HIGHS", "CLARABEL"])
def test_a_solver_by_name(solver):
    report = solved("var x >= 0, y >= 0", "maximize x + 2*y", "cap: x + y == 1", solver=solver)
    assert (report.duality, report.dual.solver) == ("strong", solver.upper())
    assert dict(report.reduced_costs) == pytest.approx({"x": -1, "y": 0}, abs=1e-6)


@pytest.mark.parametrize(("solver", "words"), [("nonesuch", "CLARABEL"), ("HIGHS", "cannot solve this kind")])
def test_an_unsuitable_solver_is_refused(solver, words):
    with pytest.raises(lagrange.LagrangeError, match=words):
        solved("var x", "minimize exp(x) - x", solver=solver)


def test_awkward_svms():
    assert {outcome for _, outcome, _ in awkward_svms([1e-4, 1e8])} == {"strong"}


def test_rescaled_cases(shared):
    outcomes = [outcome for _, outcome, _ in rescaled_cases([shared / "cases/core", shared / "cases/edges"], [6])]
    assert "WRONG" not in outcomes and outcomes.count("unknown") <= 0.05 * len(outcomes)


@pytest.mark.parametrize(
    "name",
    [
        "netlib/afiro.mps.gz",
        "netlib/klein1.mps",
        "maros_meszaros/QSHARE1B.QPS.gz",
        "maros_meszaros/QPCBOEI2.QPS.gz",
        "sdplib/control1.dat-s",
        "sdplib/mcp124-1.dat-s",
    ],
)
def test_published_optima(shared, name):
    path = shared / "data" / name
    published, report = json.loads(path.with_name("published.json").read_text())[path.name], lagrange.load(path).solve()
    assert report.primal.status == published["status"] and report.duality != "unknown"
    if published["status"] == "optimal":
        assert report.dual.value == pytest.approx(published["value"], rel=2 * published["rtol"])


def test_a_violation_that_the_solver_leaves_unpriced_still_counts():
    """Nearly parallel rows: a point and multipliers that are exact for data changed in the tenth digit are far off."""
    model = lagrange.parse("dim m, n; param A[m, n], b[m], c[n], k; var x[n]; minimize c'*x + k\ns.t. A*x <= b")
    for seed in range(12):
        random = np.random.default_rng(seed)
        A = 10**5 * np.outer(random.integers(1, 5, 8), random.integers(-4, 5, 3)) + random.integers(-4, 5, (8, 3))
        x, z = random.integers(-4, 5, 3) * 10 ** random.integers(0, 4, 3), 100 * random.integers(0, 4, 8)
        report = model.solve({"A": A, "b": A @ x + (z == 0), "c": -A.T @ z, "k": z @ A @ x + 10**6})
        assert report.duality == "unknown" or report.primal.value == pytest.approx(10**6, rel=2e-6)


def test_a_degenerate_optimum_is_sharp():
    report = solved("var x >= 0, y", "minimize x^2 + (y - 1)^2", "cap: y <= 1")
    assert [report.primal["x"], report.primal["y"], report.multipliers["cap"]] == pytest.approx([0, 1, 0], abs=1e-12)


@pytest.mark.parametrize(
    ("model", "x", "multiplier"),
    [
        (("var x, y", "minimize x + y", "c: x^2 + y^2 <= 1"), -(0.5**0.5), 0.5**0.5),
        (("var x, y", "maximize log(x) + 2*log(y)", "c: x + y <= 1"), 1 / 3, 3),
        (("var x", "maximize x", "c: exp(x) <= 5"), np.log(5), 1 / 5),
        (("var x", "maximize x", "c: x^2.718 <= 2"), 2 ** (1 / 2.718), 2 ** (1 / 2.718) / (2 * 2.718)),
        (("var x, y", "minimize 3*norm([x - 1, y]) + x + exp(y)", "c: x <= 4"), 1, 0),
    ],
)
def test_a_point_on_a_curved_cone_has_all_its_digits(model, x, multiplier):
    report = solved(*model)
    assert [report.primal["x"], report.multipliers["c"]] == pytest.approx([x, multiplier], abs=1e-10)


def test_a_point_lies_in_the_domain_of_its_functions():
    assert 0 <= solved("var x", "minimize x^1.5 + x").primal["x"] < 1e-7


@pytest.mark.parametrize(
    "model",
    [
        ("var x > 0", "minimize x", "x <= 0"),
        ("var x > 0, y >= 0", "minimize y", "x + y == 0"),
        ("var X[2, 2] pd", "minimize trace(X)", "X[1, 1] <= 0"),
    ],
)
def test_a_strict_bound_that_the_constraints_force_earns_no_verdict(model):
    report = solved(*model)
    assert report.duality == "unknown" and "bound that is strict" in report.reason


def test_a_large_program_finds_its_strictly_feasible_point_with_no_third_solve(monkeypatch):
    monkeypatch.setattr(certifying_solver, "strictly_feasible", lambda *arguments: None)
    monkeypatch.setattr(certifying_solver, "QUICK_SIZE", 0)
    monkeypatch.setattr(side_solver, "QUICK_SIZE", 0)
    for total, qualification in ((5, "slater"), (6, None)):
        report = solved("var x[4]", "minimize x[1]", "norm(x - 1) <= 1", f"sum(x) == {total}")
        assert report.qualification == qualification


def test_a_tiny_multiplier_is_not_taken_for_zero():
    report = solved("var p[2]", "maximize p[1]", "1e9*sum(p .* log(2*p)) <= 1e8", "sum(p) == 1")
    assert report.duality == "strong" and report.dual.value == pytest.approx(0.7197946, abs=1e-6)
