"""What a planner reads of an integer model: its prices, a search that stopped early, and a conflict."""

import math

import numpy as np
import pytest

import lagrange
from lagrange.app.terminal import headline
from lagrange.solve import highs

MARKET = """
param cap = [60, 50, 40], least = [20, 10, 10], cost = [10, 20, 45], start = [300, 200, 50], demand = 90
var on[3] binary, p[3] >= 0
minimize cost'*p + start'*on
subject to
  load: sum(p) >= demand  dual price
  most: p <= cap .* on
  fewest: p >= least .* on
  crew: sum(on) <= 2
output bill = price*demand
"""
KNAPSACKS = "dim m, n; param c[n], A[m, n], b[m]; var x[n] binary; maximize c'*x; subject to A*x <= b"


def test_fixed_integers_give_the_marginal_cost_and_each_units_uplift():
    report = lagrange.parse(MARKET).solve(fix_integers=True, ranges=True)
    assert (report.primal.status, report.primal.value) == ("optimal", pytest.approx(1700))
    assert list(report.primal["on"]) == [1, 1, 0]
    assert report.primal["p"] == pytest.approx([60, 30, 0])
    assert report.shadow_prices["load"] == pytest.approx(20)
    assert report.shadow_prices["most"][:2] == pytest.approx([-10, 0])
    assert report.shadow_prices["crew"] == 0
    assert report.reduced_costs["on"][:2] == pytest.approx([300 - 10 * 60, 200])
    assert report.outputs["bill"] == pytest.approx(1800)
    assert report.ranges.constraints["load"] == pytest.approx([70, 110])
    assert list(report.ranges.costs) == ["p"]
    # The LP relaxation has a gap, so the fixed model's strong duality must not be said of this one.
    assert report.duality == "bracket"
    assert headline(report)[0] == "The point is optimal."


@pytest.mark.parametrize(
    ("text", "value", "price"),
    [
        ("var k integer in [0, 5], x; minimize (x - k)^2 + (k - 1.2)^2; subject to row: x >= 1.5", 0.29, 1),
        ("var k in {1, 2.5}, x >= 0; maximize k*x - 4*k; subject to row: x <= 6", 5, 2.5),
        ("var k integer in [1, 3], x >= 0; maximize 3*x + k; subject to row: k*x <= 2", 7, 3),
    ],
)
def test_fixed_integers_price_curved_and_bilinear_models(text, value, price):
    report = lagrange.parse(text).solve(fix_integers=True)
    assert report.primal.value == pytest.approx(value, abs=1e-6)
    assert report.shadow_prices["row"] == pytest.approx(price, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("var x; minimize x^2", "no integers to fix"),
        ("var k[2] binary; maximize sum(k); subject to sum(k) <= 1.5", "nothing to price"),
        ("var k binary, x; minimize x; subject to x == 2*k; x == 1", "no point at which to fix"),
    ],
)
def test_a_note_says_why_fixing_gives_no_prices(text, note):
    report = lagrange.parse(text).solve(fix_integers=True)
    assert not report.shadow_prices
    assert note in report.notes[-1]


def knapsacks():
    random = np.random.default_rng(0)
    weights = random.integers(10, 100, (3, 14))
    data = {"c": weights.mean(0) + random.integers(0, 20, 14), "A": weights, "b": weights.sum(1) // 2}
    points = (np.arange(2**14)[:, None] >> np.arange(14)) & 1
    return data, (points[(points @ weights.T <= data["b"]).all(1)] @ data["c"]).max()


def test_a_mip_gap_stops_early_with_a_range_that_holds_the_optimum():
    data, optimum = knapsacks()
    report = lagrange.parse(KNAPSACKS).solve(data, mip_gap=0.3)
    low, high = report.interval
    assert (report.duality, report.primal.status) == ("bracket", "local")
    assert report.primal.value == low <= optimum + 1e-9 <= high <= 1.3 * low
    assert "the MIP gap of 0.3" in report.reason


def test_a_time_out_reports_the_best_bound_of_the_search(monkeypatch):
    (data, optimum), stopped, point = knapsacks(), [], np.zeros(14)

    def cut_short(search, options):
        stopped.append(True)
        return highs.Answer(point, -math.ceil(optimum)), point

    monkeypatch.setattr("lagrange.solve.search.mixed_integer.interruptible_highs", cut_short)
    monkeypatch.setattr("lagrange.solve.options.SolveOptions.out_of_time", property(lambda options: bool(stopped)))
    report = lagrange.parse(KNAPSACKS).solve(data)
    assert report.dual.value > math.ceil(optimum)
    assert f"time limit. It proved that no point is better than {math.ceil(optimum)}" in report.reason
    assert report.interval == (0, math.ceil(optimum))


def test_a_conflict_in_the_relaxation_has_a_certificate():
    report = lagrange.parse(MARKET).solve({"demand": 120})
    weights, cap = report.certificate.ray, np.array([60, 50, 40])
    assert report.duality == "infeasible"
    # The weighted sum of the rows is positive at every p >= 0 and every `on` between 0 and 1.
    assert (weights["most"] - weights["fewest"] - weights["load"] >= -1e-9).all()
    slopes = weights["crew"] - weights["most"] * cap + weights["fewest"] * [20, 10, 10]
    assert 120 * weights["load"] - 2 * weights["crew"] + np.minimum(slopes, 0).sum() > 1e-6


def test_a_conflict_that_needs_the_integers_names_its_families():
    report = lagrange.parse(MARKET.replace(">= demand", "== demand")).solve({"demand": 5})
    assert (report.primal.status, report.certificate) == ("infeasible", None)
    assert report.notes[-1].endswith("no point meets these constraints: load, most, fewest.")
