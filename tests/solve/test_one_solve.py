from dataclasses import replace

import numpy as np
import pytest

import lagrange
from benchmarks.prices import MODEL, by_hand, seeded_data
from lagrange.solve import verdict
from lagrange.solve.conic import side_solver

LP = "var x >= 0, y in [0, 3]\nmaximize x + 2*y\ns.t. cap: x + y <= 4"


@pytest.fixture
def every_model_is_large(monkeypatch):
    monkeypatch.setattr(verdict, "ONE_SOLVE_SIZE", 0)


def test_a_large_model_takes_one_solve_and_its_prices_are_those_of_the_dual():
    data, stages = seeded_data(60), []
    once, apart = (lagrange.parse(MODEL).solve(data, apart=apart, progress=stages.append) for apart in (False, True))
    assert (once.duality, once.solved_apart, apart.duality, apart.solved_apart) == ("strong", False, "strong", True)
    assert sum("solving the dual" in stage for stage in stages) == 1
    assert once.dual.value == pytest.approx(by_hand(data))
    assert once.shadow_prices["balance"] == pytest.approx(apart.shadow_prices["balance"], abs=1e-5)
    assert "made of HIGHS's multipliers" in once.notes[0] and not apart.notes


def test_a_small_model_is_solved_apart():
    assert lagrange.parse(LP).solve().to_dict()["solved_apart"] is True


@pytest.mark.usefixtures("every_model_is_large")
@pytest.mark.parametrize(
    ("text", "optimum", "price"),
    [
        (LP, 7, 1),
        ("var x, y\nminimize x^2 + y^2\ns.t. cap: x + y == 2", 2, 2),
        ("var x, y\nminimize abs(x) + 3*max(y, 0)\ns.t. cap: x + y >= 2", 2, 1),
        ("var x[2]\nmaximize 3*x[1] + 4*x[2]\ns.t. cap: norm(x) <= 2", 10, 5),
        ("var x[2]\nmaximize sum(log(x))\ns.t. cap: sum(x) <= 2", 0, 1),
        ("var X[2, 2] psd\nmaximize X[1, 2]\ns.t. cap: trace(X) <= 2", 1, 0.5),
    ],
)
def test_the_multipliers_give_every_unknown_of_the_dual(text, optimum, price):
    report = lagrange.parse(text).solve()
    assert (report.duality, report.solved_apart) == ("strong", False)
    assert (report.dual.value, report.shadow_prices["cap"]) == pytest.approx((optimum, price), abs=1e-5)


@pytest.mark.usefixtures("every_model_is_large")
@pytest.mark.parametrize("factor", [0.5, 2])
def test_wrong_multipliers_fail_the_check_and_the_dual_is_solved_apart(monkeypatch, factor):
    run, factors = side_solver.run, [factor]

    def wrong_at_first(*arguments):
        solution = run(*arguments)
        return replace(solution, z=solution.z * factors.pop()) if factors else solution

    monkeypatch.setattr(side_solver, "run", wrong_at_first)
    report = lagrange.parse(LP).solve()
    assert (report.duality, report.solved_apart, report.shadow_prices["cap"]) == ("strong", True, 1)
    assert "so the dual was solved apart" in report.notes[-1]


@pytest.mark.usefixtures("every_model_is_large")
@pytest.mark.parametrize(("row", "duality"), [("x + y <= -1", "infeasible"), ("x + y >= 1", "unbounded")])
def test_a_model_with_no_optimum_keeps_its_verdict(row, duality):
    assert lagrange.parse(LP.replace("x + y <= 4", row)).solve().duality == duality


def test_apart_passes_over_the_structured_methods(monkeypatch):
    monkeypatch.setattr("lagrange.solve.structured.method.FEWEST_ENTRIES", 10)
    model = lagrange.parse("dim m, n\nparam A[m, n], b[m]\nvar x[n]\nminimize sum((A*x - b).^2) + norm(x, 1)")
    data = {"A": np.random.default_rng(0).normal(size=(8, 3)), "b": np.ones(8)}
    assert [model.solve(data, apart=apart).solved_apart for apart in (False, True)] == [False, True]
