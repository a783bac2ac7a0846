"""Lagrangian bounds against the convex hull of the subproblem's points, whose LP has the same optimum."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

import lagrange
from lagrange.app.workbook import write_workbook
from lagrange.solve.search.knapsack import Knapsack
from lagrange.solve.search.unimodularity import has_integral_corners

ASSIGNMENT = """
dim I, J
param cost[I, J], use[I, J], cap[I]
var x[I, J] binary
minimize sum(cost .* x)
subject to
  assign: sum(x[i, j] for i in I) == 1  for j in J
  knap: sum(use[i, j]*x[i, j] for j in J) <= cap[i]  for i in I
"""
DATA = {
    "cost": [[4, 2, 5, 3], [6, 7, 9, 5]],
    "use": [[3, 4, 3, 4], [2, 2, 3, 3]],
    "cap": [6, 7],
}
ROWS = """Minimize
 cost: 4 a1 + 2 a2 + 5 a3 + 3 a4 + 6 b1 + 7 b2 + 9 b3 + 5 b4
Subject To
 job(1): a1 + b1 >= 1
 job(2): a2 + b2 >= 1
 agent_a: - 3 a1 - 4 a2 - 3 a3 - 4 a4 >= -6
 job(3): a3 + b3 >= 1
 job(4): a4 + b4 >= 1
 agent_b: - 2 b1 - 2 b2 - 3 b3 - 3 b4 >= -7
Binary
 a1 a2 a3 a4 b1 b2 b3 b4
End
"""


def hull_optimum(points, cost, rows, sides):
    """Minimize over the points' convex hull, subject to rows x <= sides."""
    if not len(points):
        return math.inf
    result = linprog(points @ cost, rows @ points.T, sides, np.ones((1, len(points))), [1])
    return result.fun if result.success else math.inf


def random_program(seed):
    """Two blocks of three integers have rows of their own, and are joined by two more."""
    random = np.random.default_rng(seed)
    count = random.integers(1, 3)
    kept = sparse.block_diag([random.integers(-3, 8, (count, 3)) / random.choice([1, 10, 7]) for _ in range(2)])
    joining, inside = random.integers(-4, 6, (2, 6)), random.integers(-1, 3, 6)
    return {
        "c": np.round(random.normal(size=6), 2) * 10.0 ** random.integers(-2, 4),
        "A": joining,
        "a": joining @ inside + random.integers(0, 3, 2),
        "B": kept.toarray(),
        "b": kept @ inside + random.uniform(0, 2, 2 * count).round(1),
    }


def check_random_program(seed):
    data, (sense, sign) = random_program(seed), [("minimize", 1), ("maximize", -1)][seed % 2]
    model = lagrange.parse(
        f"dim m, k; param c[6], A[m, 6], a[m], B[k, 6], b[k]; var x[6] integer in [-1, 2]; {sense} c'*x + 3\n"
        "subject to\n joined: A*x <= a\n apart: B*x <= b"
    )
    report = model.solve(data, relax=["joined"], bound_only=True)
    points = np.array([*itertools.product(range(-1, 3), repeat=6)])
    points = points[(points @ data["B"].T <= data["b"] + 1e-9).all(1)]
    best = sign * hull_optimum(points, sign * data["c"], data["A"], data["a"]) + 3
    assert (report.dual.status, report.dual.value) == ("optimal", pytest.approx(best, rel=1e-6, abs=1e-6))
    lagrangian = sign * (points @ data["c"] + 3) + (points @ data["A"].T - data["a"]) @ report.multipliers["joined"]
    assert lagrangian.min() == pytest.approx(sign * report.dual.value, rel=1e-8, abs=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_the_bound_is_that_of_the_hull_and_the_multipliers_attain_it(seed):
    check_random_program(seed)


def test_a_bound_alone_has_no_point_and_tells_its_progress():
    stages = []
    report = lagrange.parse(ASSIGNMENT).solve(DATA, relax=["assign"], bound_only=True, progress=stages.append)
    assert (report.duality, report.primal.status, report.primal.value) == ("bracket", "unavailable", None)
    assert (report.dual.status, report.dual.value) == ("optimal", pytest.approx(21))
    assert any(stage.startswith("proximal bundle: the bound is") for stage in stages)
    assert "solving the primal" not in stages


def test_a_time_out_keeps_the_bound_so_far(monkeypatch):
    stages = []
    expired = property(lambda options: any(stage.startswith("proximal bundle") for stage in stages))
    monkeypatch.setattr("lagrange.solve.options.SolveOptions.out_of_time", expired)
    report = lagrange.parse(ASSIGNMENT).solve(DATA, relax=["assign"], bound_only=True, progress=stages.append)
    assert report.dual.status == "local"
    prices, points = report.multipliers["assign"], np.array([*itertools.product([0, 1], repeat=4)])
    agents = zip(DATA["cost"], DATA["use"], DATA["cap"], strict=True)
    least = sum((points[points @ use <= cap] @ (cost + prices)).min() for cost, use, cap in agents)
    assert 19.25 < report.dual.value == pytest.approx(least - prices.sum())
    assert report.convergence[-1][0] == pytest.approx(report.dual.value)
    assert "reached the time limit" in report.reason


def test_integral_corners_make_the_lp_bound_the_answer():
    flow = """
    param cost = [[4, 2, 5], [6, 7, 9], [3, 8, 1]], use = [[1, 5, 2], [2, 1, 1], [4, 1, 6]]
    var x[3, 3] binary
    minimize sum(cost .* x)
    subject to
      rows: sum(x[i, j] for j in 3) == 1  for i in 3
      columns: sum(x[i, j] for i in 3) == 1  for j in 3
      budget: sum(use .* x) <= 8
    """
    report = lagrange.parse(flow).solve(relax=["budget"], bound_only=True)
    points = np.array([np.eye(3)[[*order]].ravel() for order in itertools.permutations(range(3))])
    best = hull_optimum(points, np.array([4, 2, 5, 6, 7, 9, 3, 8, 1]), np.array([[1, 5, 2, 2, 1, 1, 4, 1, 6]]), [8])
    assert (report.dual.status, report.dual.value) == ("optimal", pytest.approx(best))
    assert "integral corners" in " ".join(report.notes)
    assert not report.convergence


@pytest.mark.parametrize("names", [["job*"], ["job(?)"], ["at_least[job*]"], ["job(1)", "job(2)", "*(3)", "*(4)"]])
def test_patterns_choose_rows_of_a_problem_file(tmp_path, names):
    (tmp_path / "jobs.lp").write_text(ROWS)
    report = lagrange.load(tmp_path / "jobs.lp").solve(relax=names)
    assert (report.duality, report.dual.value) == ("strong", pytest.approx(21))
    assert list(report.frames()["multipliers"]["at_least"].index) == [f"job({k})" for k in range(1, 5)]
    assert list(report.active) == ["at_least"]
    assert report.active.labelled["at_least"].entries.size == 6


def test_a_pattern_means_rows_before_families_and_must_match(tmp_path):
    (tmp_path / "jobs.lp").write_text(ROWS)
    model = lagrange.load(tmp_path / "jobs.lp")
    report = model.solve(relax=["a*"], bound_only=True)
    assert list(report.frames()["multipliers"]["at_least"].index) == ["agent_a", "agent_b"]
    assert report.dual.value == pytest.approx(19.25)
    with pytest.raises(lagrange.LagrangeError, match=r"(?s)no constraint called task\*.*at_least\[job\(1\)\]"):
        model.solve(relax=["task*"])
    with pytest.raises(lagrange.LagrangeError, match="only in solving"):
        model.dual(relax=["job*"])


def test_a_workbook_has_the_rows_that_were_relaxed(tmp_path):
    report = lagrange.parse(ASSIGNMENT).solve(DATA, relax=["assign[2]", "assign[4]"])
    write_workbook(report, tmp_path / "results.xlsx")
    sheet = pd.read_excel(tmp_path / "results.xlsx", "assign")
    assert (list(sheet["j"]), list(sheet["active"])) == ([2, 4], [True, True])
    assert list(sheet["multiplier"]) == pytest.approx(report.multipliers["assign"][[1, 3]])


def test_a_bound_beyond_every_cost_proves_infeasibility():
    # The LP relaxation is feasible, but each agent has room for only one of the three jobs.
    data = {"cost": [[1, 2, 3], [3, 2, 1]], "use": [[2, 2, 2], [2, 2, 2]], "cap": [3, 3]}
    report = lagrange.parse(ASSIGNMENT).solve(data, relax=["assign"], bound_only=True)
    assert (report.duality, report.primal.status, report.dual.status) == ("infeasible", "infeasible", "unbounded")


def test_workers_give_the_same_bound_and_multipliers():
    distributed = pytest.importorskip("distributed")
    model = lagrange.parse(ASSIGNMENT)
    alone = model.solve(DATA, relax=["assign"], bound_only=True)
    local = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **local) as cluster:
        shared = model.solve(DATA, relax=["assign"], bound_only=True, scheduler=cluster.scheduler_address)
    pooled = model.solve(DATA, relax=["assign"], bound_only=True, jobs=2)
    for report in (shared, pooled):
        assert report.convergence == alone.convergence
        assert report.multipliers["assign"] == pytest.approx(alone.multipliers["assign"])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.integers(-4, 4)] * 3), min_size=1, max_size=4), st.integers(-9, 9), st.booleans())
def test_a_knapsack_agrees_with_enumeration(columns, side, is_equation):
    weights, cost, lower = np.array(columns, float).T
    knapsack = Knapsack.of(weights / 10, side / 10, is_equation, lower, lower + 3)
    points = lower + np.array([*itertools.product(range(4), repeat=len(columns))])
    feasible = points[points @ weights == side if is_equation else points @ weights <= side]
    if knapsack is None:
        assert not weights.any() or not len(feasible)
    elif (x := knapsack.minimizer(cost)) is None:
        assert not len(feasible)
    else:
        assert (feasible == x).all(1).any()
        assert cost @ x == (feasible @ cost).min()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([0, 0, 1, 1, -1]), min_size=16, max_size=16))
def test_only_totally_unimodular_rows_are_said_to_have_integral_corners(entries):
    matrix = np.reshape(entries, (4, 4)).astype(float)
    subsets = [list(itertools.combinations(range(4), size)) for size in (2, 3, 4)]
    minors = [np.linalg.det(matrix[np.ix_(rows, columns)]) for same in subsets for rows in same for columns in same]
    assert np.abs(minors).max() < 1.5 or not has_integral_corners(matrix, np.ones(4), np.zeros(4), np.ones(4))


def test_the_method_follows_the_edge_of_the_dual_functions_domain():
    model = lagrange.parse("""
    param Bz = [[-4, 1, 0, 0], [-3, -2, 0, 0], [0, 0, 4, 0], [0, 0, 3, 2]], b = [-3.9, -1.1, 4.3, 2.4]
    param Bx = [[0, 0, 0, 0], [-1, 2, 0, 0], [0, 0, -1, 3], [0, 0, 0, 0]]
    param Az = [[-3, 3, -1, -3], [0.02, 0, 0, 0.01]], Ax = [[2, 2, 0, -1], [0.02, 0, -0.01, 0]], a = [-1.4, 0.045]
    param cz = [-3.59888038, -14.77869969, -27.71935082, 16.52707282]
    param cx = [-20.68533668, 2.79105105, -10.17408717, -2.93676518]
    var z[4] binary, x[4] >= 0
    maximize cz'*z + cx'*x
    subject to
      joined: Az*z + Ax*x == a
      apart: Bz*z + Bx*x <= b
    """)
    report = model.solve(relax=["joined"], bound_only=True)
    # This is the optimum of Balas's LP for the hull of the 16 polyhedra, by scipy.
    assert (report.dual.status, report.dual.value) == ("optimal", pytest.approx(-1.504865, abs=1e-5))
    assert len(report.convergence) < 30
