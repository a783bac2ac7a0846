"""Column generation and the network simplex method, against the general path."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment, linprog

import lagrange
from lagrange.solve.structured import linear
from lagrange.solve.structured.algorithm import NoSaddlePoint
from lagrange.solve.structured.linear import network, pricing
from lagrange.solve.structured.linear.min_cost_flow import Network

NETWORK, GENERAL = "network simplex", "column generation"
INFEASIBLE, UNBOUNDED = 2, 3
M, N = 24, 28
PLAN = "dim m, n; param C[m, n], D[m, n], a[m], b[n]; var P[m, n] >= 0\n"
COST, SENT, GOT = "minimize sum(C .* P)", "P*ones(n)", "P'*ones(m)"
OPEN = f"{PLAN}{COST}; subject to; supply: {SENT} <= a; demand: {GOT} >= b"
BALANCED = f"{PLAN}{COST}; subject to; supply: {SENT} == a; demand: {GOT} == b"
MODELS = {
    "inequalities": (NETWORK, OPEN),
    "maximized": (NETWORK, f"{PLAN}maximize sum((0.1 - C) .* P); subject to; {SENT} <= a; {GOT} <= b"),
    "partial": (NETWORK, f"{PLAN}{COST}; subject to; {SENT} <= a; {GOT} <= b; sum(P) == 0.7"),
    "a few capacities": (NETWORK, f"{OPEN}; P[i, j] <= 0.003 for i in m, j in n if i <= 10"),
    "capacities": (GENERAL, OPEN.replace("n] >= 0", "n] in [0.00001, 0.006]")),
    "forbidden pairs": (NETWORK, f"{OPEN}; P[i, j] == 0 for i in m, j in n if D[i, j] > 0.7"),
    "relaxed marginals": (NETWORK, f"{PLAN}{COST} + 0.02*norm({SENT} - a, 1) + 0.03*norm({GOT} - b, 1)"),
    "ranges": (NETWORK, f"{PLAN}{COST}; subject to; 0.3*a <= {SENT} <= a; {GOT} == b"),
    "masked pairs": (NETWORK, f"{OPEN}; pos(D - 0.7) .* P == 0"),
    "bounds as rows": (GENERAL, f"{OPEN}; P <= 0.03*D"),
    "shares of demands": (NETWORK, f"{PLAN}{COST}; subject to; P*b <= a; {GOT} == 1"),
    "side constraint": (GENERAL, f"{OPEN}; sum(D .* P) <= 0.2"),
    "gains": (GENERAL, f"{PLAN}{COST}; subject to; (D .* P)*ones(n) <= a/3; {GOT} == b"),
}


@pytest.fixture(autouse=True)
def many_rounds(any_size, monkeypatch):
    """Small networks go to POT, and the first master is too small to be feasible."""
    monkeypatch.setattr(linear, "FEWEST_NODES", 0)
    monkeypatch.setattr(linear, "_WIDE", 1)
    for name, value in {"_SAMPLED": 2, "_ADDED": 2, "_KEPT": 2, "_FEWEST_ROWS": 1}.items():
        monkeypatch.setattr(pricing, name, value)


def plan_data(supply=1.3):
    random = np.random.default_rng(0)
    a, b = random.uniform(0.1, 1, M), random.uniform(0.1, 1, N)
    C = ((random.random((M, 1, 2)) - random.random((N, 2))) ** 2).sum(2)
    return {"C": C, "D": random.random((M, N)), "a": supply * a / a.sum(), "b": b / b.sum()}


def solved_both_ways(text, data, algorithm):
    model = lagrange.parse(text)
    report, general = model.solve(data), model.solve(data, solver="CLARABEL", tol=1e-8)
    assert (report.duality, report.primal.solver) == ("strong", algorithm)
    assert report.primal.value == pytest.approx(general.primal.value, rel=1e-6)
    return report, general


@pytest.mark.parametrize("name", MODELS)
def test_plans_and_prices_agree_with_the_general_path(name, monkeypatch):
    algorithm, text = MODELS[name]
    # The first master is so small here that even capacities on all its arcs would count as few.
    monkeypatch.setattr(network, "_MOST_CAPPED", 1.5)
    report, general = solved_both_ways(text, plan_data(), algorithm)
    assert report.primal.variables["P"] == pytest.approx(general.primal.variables["P"], abs=1e-4)
    for label, prices in general.shadow_prices.items():
        # The price of a forbidden pair is not unique.
        if np.size(prices) <= N:
            assert report.shadow_prices[label] == pytest.approx(prices, abs=1e-5)
    if not name.endswith("pairs"):
        assert report.reduced_costs["P"] == pytest.approx(general.reduced_costs["P"], abs=1e-5)


@pytest.mark.parametrize("nodes", [0, 1000])
def test_empty_marginals_and_prohibitive_costs_leave_prices_of_the_size_of_the_costs(nodes, monkeypatch):
    monkeypatch.setattr(linear, "FEWEST_NODES", nodes)
    data = plan_data()
    data["a"][::4], data["b"][::5] = 0, 0
    data["a"] *= data["b"].sum() / data["a"].sum()
    data["C"][data["D"] > 0.6] = 1e12
    report = lagrange.parse(BALANCED).solve(data)
    assert (report.duality, report.primal.solver) == ("strong", GENERAL if nodes else NETWORK)
    supply, demand = report.shadow_prices["supply"], report.shadow_prices["demand"]
    assert max(np.abs(supply).max(), np.abs(demand).max()) < 5
    assert (supply[:, None] + demand <= data["C"] + 1e-9).all()
    assert supply @ data["a"] + demand @ data["b"] == pytest.approx((data["C"] * report.primal.variables["P"]).sum())


def test_a_supply_that_is_not_used_up_has_a_price_of_exactly_zero():
    data = plan_data()
    report = lagrange.parse(OPEN).solve(data)
    spare = report.primal.variables["P"].sum(axis=1) < 0.99 * data["a"]
    assert report.primal.solver == NETWORK and spare.any() and not report.shadow_prices["supply"][spare].any()


def test_demands_are_met_beside_unlimited_supplies():
    data = plan_data(supply=1e10)
    report = lagrange.parse(OPEN).solve(data)
    assert (report.duality, report.primal.solver) == ("strong", GENERAL)
    assert report.shadow_prices["demand"] == pytest.approx(data["C"].min(axis=0))


def test_an_assignment_is_exactly_a_permutation():
    C = np.random.default_rng(0).normal(size=(N, N))
    report = lagrange.parse(BALANCED.replace("n] >= 0", "n] in [0, 1]")).solve(
        {"C": C, "D": C, "a": np.ones(N), "b": np.ones(N)}
    )
    assert report.primal.solver == NETWORK
    assert np.array_equal(report.primal.variables["P"], np.eye(N)[linear_sum_assignment(C)[1]])


def test_the_dual_form_has_the_plan_as_its_prices():
    text = """dim m, n; param C[m, n], D[m, n], a[m], b[n]; var f[m] >= 0, g[n] >= 0
    maximize b'*g - a'*f; subject to pair: g[j] - f[i] <= C[i, j] for i in m, j in n"""
    report, general = solved_both_ways(text, plan_data(), NETWORK)
    assert report.shadow_prices["pair"] == pytest.approx(general.shadow_prices["pair"], abs=1e-4)


def test_flows_pass_through_nodes_in_either_direction():
    random = np.random.default_rng(0)
    text = "dim n; param C[n, n], s[n]; var F[n, n]; minimize sum(C .* abs(F)); subject to F*ones(n) - F'*ones(n) == s"
    s = random.normal(size=N)
    report, general = solved_both_ways(text, {"C": random.uniform(0.01, 1, (N, N)), "s": s - s.mean()}, NETWORK)
    assert report.primal.variables["F"] == pytest.approx(general.primal.variables["F"], abs=1e-4)


@pytest.mark.parametrize("nodes", [0, 1000])
def test_an_unbounded_program_is_handed_on(nodes, monkeypatch):
    monkeypatch.setattr(linear, "FEWEST_NODES", nodes)
    report = lagrange.parse(f"{PLAN}maximize sum(C .* P); subject to; {SENT} >= a; {GOT} >= b").solve(plan_data())
    assert report.primal.status == "unbounded" and (GENERAL if nodes else NETWORK) in report.why_not_structured


@pytest.mark.parametrize(
    ("text", "nodes"), [(OPEN, 0), (BALANCED, 1000), (BALANCED.replace(COST, f"{COST} - 0.1*sum(entr(P))"), 0)]
)
def test_totals_that_differ_are_proven_to_conflict_with_no_general_solver(text, nodes, monkeypatch):
    monkeypatch.setattr(linear, "FEWEST_NODES", nodes)
    data = plan_data(supply=0.99)
    report = lagrange.parse(text).solve(data)
    assert (report.duality, report.primal.solver) == ("infeasible", None) and "rounding" not in report.reason
    supply, demand = report.certificate.ray["supply"], report.certificate.ray["demand"] * (-1 if text == OPEN else 1)
    assert np.add.outer(supply, demand).min() >= -1e-12 and supply @ data["a"] + demand @ data["b"] < -1e-3


def test_a_false_conflict_is_not_believed(monkeypatch):
    def mistaken(program, *_):
        raise NoSaddlePoint((np.ones(program.rows), np.zeros(program.size)))

    monkeypatch.setattr(linear, "priced_points", mistaken)
    assert lagrange.parse(OPEN).solve(plan_data()).duality == "strong"


def test_totals_that_differ_by_rounding_are_solved_or_named():
    model, data = lagrange.parse(BALANCED), plan_data(supply=1 - 5e-8)
    report = model.solve(data)
    assert report.duality == "strong"
    assert report.primal.value == pytest.approx(model.solve(plan_data(supply=1)).primal.value, rel=1e-6)
    general = lagrange.parse("var x[2] >= 0; minimize x[1]; subject to sum(x) == 1; sum(x) == 1 + 5e-8").solve()
    assert general.duality == "infeasible" and "may be rounding" in general.reason


@pytest.mark.parametrize(
    "rest",
    [
        f"sum(kl_div({SENT}, a)) + sum(kl_div({GOT}, b))",
        f"9*sum_squares({SENT} - a) + 0.1*norm({GOT} - b, 1); subject to P >= 0.00001",
        f"sum(kl_div({SENT}, a)); subject to demand: {GOT} == b",
    ],
)
def test_unbalanced_transport_has_a_sparse_plan(rest, monkeypatch):
    monkeypatch.setattr(pricing, "_SAMPLED", 3)
    model, data = lagrange.parse(f"{PLAN}{COST} + {rest}"), plan_data()
    report, general = model.solve(data), model.solve(data, solver="CLARABEL")
    assert (report.duality, report.primal.solver) == ("strong", GENERAL)
    assert report.primal["P"] == pytest.approx(general.primal["P"], abs=1e-4)
    assert (report.primal["P"] > report.primal["P"].min()).sum() < M + N
    for label, prices in general.multipliers.items():
        assert report.multipliers[label] == pytest.approx(prices, abs=1e-4)


def test_degenerate_networks_agree_with_scipy():
    statuses = set()
    for random in map(np.random.default_rng, range(40)):
        nodes, arcs = random.integers(2, 8), random.integers(1, 25)
        tails, heads = random.integers(nodes, size=(2, arcs))
        costs, supplies = random.integers(-1, 6, arcs) / 3, random.integers(-2, 3, nodes) / 7
        capacities = random.choice([1 / 7, 0.5, np.inf], arcs)
        supplies[0] -= supplies.sum()
        incidence = np.eye(nodes)[:, tails] - np.eye(nodes)[:, heads]
        theirs = linprog(costs, A_eq=incidence, b_eq=supplies, bounds=np.c_[np.zeros(arcs), capacities])
        found = Network(tails, heads, costs, capacities, supplies).solve()
        statuses.add(theirs.status)
        assert (found is None) == (theirs.status == UNBOUNDED)
        if found is not None:
            flows, potentials = found
            reduced = (0 if flows is None else costs) + potentials @ incidence
            bound = reduced[reduced < -1e-9] @ capacities[reduced < -1e-9] - potentials @ supplies
            assert (flows is None) == (theirs.status == INFEASIBLE)
            if flows is None:
                assert bound > 1e-3
            else:
                assert incidence @ flows == pytest.approx(supplies) and (flows <= capacities + 1e-12).all()
                assert [costs @ flows, bound] == pytest.approx([theirs.fun] * 2, abs=1e-9)
    assert statuses == {0, INFEASIBLE, UNBOUNDED}
