import json
import math

import cvxpy as cp
import highspy
import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import lagrange
from lagrange.errors import LagrangeError

inf = math.inf
WYNDOR = """var doors >= 0, windows >= 0
maximize 3*doors + 5*windows
subject to
  plant1: doors <= 4
  plant2: 2*windows <= 12
  plant3: 3*doors + 2*windows <= 18
"""
MARKET = """dim plants
param cost[plants], capacity[plants], load
var make[plants] >= 0
minimize cost'*make
subject to
  limit: make <= capacity
  balance: sum(make) == load
"""
PLANTS = {"cost": {"hydro": 5, "coal": 30, "gas": 70}, "capacity": {"hydro": 100, "coal": 200, "gas": 150}}


def ranges(text, data=None, **options):
    return lagrange.parse(text).solve(data, ranges=True, **options).ranges


def listed(intervals):
    return {name: ends.round(9).tolist() for name, ends in intervals.items()}


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"apart": True}, {"solver": "CLARABEL"}])
def test_the_wyndor_problem_has_its_textbook_ranges(options):
    found = ranges(WYNDOR, **options)
    assert listed(found.constraints) == {"plant1": [2, inf], "plant2": [6, 18], "plant3": [12, 24]}
    assert listed(found.costs) == {"doors": [0, 7.5], "windows": [2, inf]}


SPELLINGS = {
    "{row} <= {side}": "<=",
    "{side} >= {row}": "<=",
    "{row} + 1 <= {side} + 1": "<=",
    "{row} >= {side}": ">=",
    "{side} <= {row}": ">=",
    "{row} == {side}": "==",
    "{side} == {row}": "==",
    "{row} == {side}  dual -y{i}": "==",
    "{row} + x[1] >= {side} + x[1]": ">=",
}


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from([1, -1]), st.booleans())
def test_ranges_and_prices_agree_with_solving_again(seed, sign, degenerate):
    random = np.random.default_rng(seed)
    spellings = random.choice(list(SPELLINGS), 3)
    relations = np.array([SPELLINGS[spelling] for spelling in spellings])
    outward, equal = np.where(relations == ">=", -1, 1), relations == "=="

    def draw(*shape):
        return random.integers(-2, 3, shape) * 1.0 if degenerate else random.uniform(-2, 2, shape)

    A, c, lower, upper = draw(3, 4), draw(4), np.array([-2.0, 0, -3, -2]), np.array([2.0, 4, 2, 3])
    b = A @ np.abs(draw(4)) + outward * ~equal * np.abs(draw(3))
    rows = [f"r{i}: {s.format(row=f'dot(A[{i}], x)', side=f'b[{i}]', i=i)}" for i, s in enumerate(spellings, 1)]
    sense = "minimize" if sign > 0 else "maximize"
    text = f"param A[3, 4], b[3], c[4], l[4], u[4]\nvar x[4] >= l <= u\n{sense} c'*x\ns.t.\n" + "\n".join(rows)
    report = lagrange.parse(text).solve({"A": A, "b": b, "c": c, "l": lower, "u": upper}, ranges=True)

    def change(db=0.0, dc=0.0):
        G, h = outward[:, None] * A, outward * (b + db)
        found = linprog(sign * (c + dc), G[~equal], h[~equal], G[equal], h[equal], np.c_[lower, upper])
        return sign * found.fun - report.primal.value if found.success else sign * inf

    def check_ends(value, ends, rate, moved):
        for step, direction in zip(ends - value, (-1, 1), strict=True):
            inside = np.clip(step, -50, 50)
            assert direction * step >= 0 and moved(inside) == pytest.approx(rate * inside, abs=1e-7)
            if not degenerate and inside == step:
                assert moved(step + direction) != pytest.approx(rate * (step + direction), abs=1e-7)

    for label, unit, side in zip(report.multipliers, np.eye(3), b, strict=True):
        price = report.shadow_prices[label]
        check_ends(side, report.ranges.constraints[label], price, lambda d, unit=unit: change(db=d * unit))
        slopes = [change(db=step * unit) / step for step in (-1e-4, 1e-4)]
        assert report.ranges.prices[label] == pytest.approx(slopes, abs=1e-5)
    for ends, unit, cost, x in zip(report.ranges.costs["x"], np.eye(4), c, report.primal["x"], strict=True):
        check_ends(cost, ends, x, lambda d, unit=unit: change(dc=d * unit))


def test_the_ranges_of_a_problem_file_are_those_of_highs(tmp_path):
    random, highs = np.random.default_rng(0), highspy.Highs()
    highs.silent()
    x = highs.addVariables(12, ub=2, obj=list(-random.random(12)), name_prefix="x")
    for i, row in enumerate(random.random((8, 12))):
        highs.addConstr(highs.qsum(x * row) <= 3, name=f"r{i}")
    highs.writeModel(path := str(tmp_path / "p.mps"))
    highs.run()
    theirs, tight = highs.getRanging()[1], np.array(highs.getSolution().row_dual) != 0
    ours = lagrange.load(path).solve(ranges=True).ranges
    assert ours.costs["x"] == pytest.approx(np.c_[theirs.col_cost_dn.value_, theirs.col_cost_up.value_][:12])
    sides = np.c_[theirs.row_bound_dn.value_, theirs.row_bound_up.value_]
    assert tight.any() and ours.constraints["at_most"][tight] == pytest.approx(sides[tight])


@pytest.mark.parametrize(
    ("load", "sides"),
    [
        (100, "it is 5 as the right-hand side falls, and it is 30 as it rises"),
        (450, "it is 70 as the right-hand side falls, and no point is feasible as it rises"),
    ],
)
def test_a_price_that_is_not_unique_is_noted_without_asking(load, sides):
    model = lagrange.parse(MARKET.replace("  limit: make <= capacity\n", "").replace(">= 0", ">= 0 <= capacity"))
    assert model.solve(PLANTS | {"load": load}).notes == (f"The shadow price of balance is not unique: {sides}.",)
    assert not model.solve(PLANTS | {"load": load - 1}).notes


def test_rows_that_depend_on_each_other_share_a_note():
    (note,) = lagrange.parse("var x >= 0\nminimize x\ns.t. leaves: x == 3\narrives: -x == -3").solve().notes
    assert note.startswith("The shadow prices of leaves and 1 more row are not unique")


def test_ranges_are_found_by_cvxpys_objects():
    x = cp.Variable(2, nonneg=True)
    plants = np.array([[1, 0], [0, 2], [3, 2]]) @ x <= [4, 12, 18]
    found = lagrange.from_cvxpy(cp.Problem(cp.Maximize(np.array([3, 5]) @ x), [plants])).solve(ranges=True).ranges
    assert found.constraints[plants].tolist() == [[2, inf], [6, 18], [12, 24]]
    assert found.costs[x].tolist() == [[0, 7.5], [2, inf]]


def test_an_infinite_side_may_come_down_to_what_is_used():
    found = ranges(MARKET, {"cost": [5, 30], "capacity": [100, inf], "load": 130})
    assert listed(found.constraints) == {"limit": [[0, 130], [30, inf]], "balance": [100, inf]}


def test_each_side_of_a_chain_has_a_range():
    found = ranges("var y in [0, 1], x\nmaximize x + 2*y\ns.t. band: 2 <= x + y <= 5")
    assert listed(found.constraints) == {"band.lo": [-inf, 5], "band.hi": [2, inf]}


def test_running_sums_have_the_ranges_of_their_written_out_rows():
    found = ranges("param c = [1, 2, 3]\nvar x[3] >= 0\nminimize c'*x\ns.t. due: cumsum(x) >= cumsum(c)")
    assert listed(found.constraints) == {"due": [[-inf, 6], [-inf, 6], [3, inf]]}
    assert listed(found.costs) == {"x": [[0, 2], [1, inf], [1, inf]]}


def test_ranges_follow_the_units_of_the_data():
    plain = ranges(MARKET, {"cost": [5, 30], "capacity": [100, 200], "load": 130})
    scaled = ranges(MARKET, {"cost": [5e-7, 3e-6], "capacity": [1e11, 2e11], "load": 1.3e11})
    assert scaled.costs["make"] == pytest.approx(plain.costs["make"] * 1e-7)
    assert scaled.constraints["balance"] == pytest.approx([1e11, 3e11])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("var x\nminimize x^2", "the objective is not linear"),
        ("var x\nminimize x\ns.t. near: abs(x) <= 1", "the constraint near is not linear"),
        ("var x, y\nminimize x\ns.t. both: x*y >= 1", "the constraint both is not linear"),
        ("var x >= 0 integer\nminimize x", "x takes separate values"),
        ("var X[2, 2] psd\nminimize trace(X)", "X is semidefinite"),
        ("var X[2, 2] symmetric >= 0\nminimize sum(X)", "X is symmetric"),
    ],
)
def test_what_is_no_linear_program_is_refused(text, cause):
    with pytest.raises(LagrangeError, match=cause):
        ranges(text)


def test_there_are_no_ranges_without_an_optimum():
    report = lagrange.parse(MARKET).solve(PLANTS | {"load": 500}, ranges=True)
    assert (report.duality, report.ranges) == ("infeasible", None) and "There are no ranges" in report.notes[-1]


def test_every_output_has_the_ranges_by_label(run, tmp_path):
    (tmp_path / "m.opt").write_text(MARKET)
    (tmp_path / "d.json").write_text(json.dumps(PLANTS | {"load": 100}))
    solve = ["solve", tmp_path / "m.opt", "--data", tmp_path / "d.json", "--ranges", "--out"]
    lines = [line.split() for line in run(*solve, tmp_path / "r", "--report", tmp_path / "r.html").out.splitlines()]
    assert ["make[hydro]", "5", "-inf", "30"] in lines
    assert ["limit[gas]", "150", "0", "inf"] in lines
    assert ["balance", "5", "30"] in [line[:1] + line[2:] for line in lines]
    assert "<td>limit[gas]</td><td>150</td><td>0</td><td>inf</td>" in (tmp_path / "r.html").read_text("utf-8")
    table = (tmp_path / "r/constraint_ranges/limit.csv").read_text().splitlines()
    assert (table[0], table[-1]) == ("plants,value,lowest,highest", "gas,150.0,0.0,inf")
    saved = json.loads((tmp_path / "r/report.json").read_text())
    assert saved["ranges"]["constraints"]["limit"][2] == [0, None] and saved["ranges"]["prices"]["balance"] == [5, 30]
    assert saved["labels"]["constraints"] == {"limit": [{"plants": ["hydro", "coal", "gas"]}]}
    assert run(*solve, tmp_path / "r.xlsx").status == 0
    book = {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(tmp_path / "r.xlsx")}
    gas, balance = (dict(zip(rows[0], rows[-1], strict=True)) for rows in (book["limit"], book["Constraints"]))
    assert [gas[key] for key in ("plants", "right-hand side", "lowest side", "highest side")] == ["gas", 150, 0, "inf"]
    assert (balance["price as it falls"], balance["price as it rises"]) == (5, 30)
    assert book["make"][0][-3:] == ("cost", "lowest cost", "highest cost")
