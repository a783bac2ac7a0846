import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import lagrange
from lagrange import LagrangeError
from lagrange.testing import random_data

REST = "; var z; minimize z^2"
ARCS = "set V; set E within V * V; param cost[E]"
FLOW = lagrange.parse("""
set CITIES
set LINKS within CITIES * CITIES
param net[CITIES] default 0, cost[LINKS], capacity[LINKS] default 10
var ship[(i, j) in LINKS] in [0, capacity[i, j]]
minimize sum(cost[i, j]*ship[i, j] for (i, j) in LINKS)
subject to
  balance: sum(ship[i, k] for (i, k) in LINKS) - sum(ship[k, j] for (k, j) in LINKS) == net[k]  for k in CITIES
""")
COST = {("a", "b"): 1.0, ("b", "c"): 2.0, ("a", "c"): 4.0}
LONG = pd.DataFrame([(*arc, cost) for arc, cost in COST.items()], columns=["from", "to", "cost"])
WIDE = LONG.pivot(index="from", columns="to", values="cost")


def bind(declarations, data):
    return lagrange.parse(declarations + REST).bind(data)


def by_member(instance, name, members):
    return dict(zip(instance.members[members], instance.values[name].tolist(), strict=True))


@pytest.mark.parametrize(
    "cost",
    [
        COST,
        {"a": {"b": 1, "c": 4}, "b": {"c": 2}},
        {"a, b": 1, "b,c": 2, "a, c": 4},
        LONG.to_numpy().tolist(),
        LONG.to_dict("records"),
        LONG,
        LONG.iloc[::-1],
        LONG[["cost", "from", "to"]].assign(remark="new"),
        LONG.set_index(["from", "to"]),
        LONG.set_index("from"),
        pd.Series(COST),
        WIDE,
    ],
)
@pytest.mark.parametrize("listed", [{}, {"E": [("b", "c"), ("a", "c"), ("a", "b")]}])
def test_every_form_gives_the_same_arcs(cost, listed):
    instance = bind(ARCS, {"cost": cost, **listed})
    assert by_member(instance, "cost", "E") == COST
    ends = (np.array(instance.labels["V"])[instance.values[name].astype(int) - 1] for name in ("E.1", "E.2"))
    assert list(zip(*ends, strict=True)) == instance.members["E"]


@pytest.mark.parametrize(
    "members",
    [
        list(COST),
        COST.keys(),
        pd.Series(COST).index,
        LONG[["from", "to"]],
        [list(arc) for arc in COST],
        iter(COST),
        LONG[["from", "to"]].to_dict("list"),
        dict.fromkeys(COST, True) | {("c", "a"): False},
    ],
)
def test_an_array_with_no_keys_follows_the_members(members):
    assert by_member(bind(ARCS, {"E": members, "cost": [1, 2, 4]}), "cost", "E") == COST


def test_tables_with_the_same_headings_are_matched_by_them():
    backwards = LONG.rename(columns={"cost": "toll"})[["to", "from", "toll"]]
    assert by_member(bind(ARCS + ", toll[E]", {"cost": LONG, "toll": backwards}), "toll", "E") == COST


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"V": ["a", "b", "cc"], "cost": COST}, "cost has c, which is not a label of V\nthe nearest is cc"),
        ({"E": [("a", "b"), ("b", "c"), ("a", "d")], "cost": COST}, r"cost has \(a, c\), which E lacks\nthe nearest"),
        ({"E": [*COST, ("c", "a")], "cost": COST}, r"cost\[c, a\] is missing"),
        ({"E": [*COST, ("a", "b")], "cost": COST}, "E repeats the label a, b"),
        ({"cost": pd.concat([LONG, LONG])}, "cost repeats the label a, b"),
        ({"cost": {("a", "b", "c"): 1}}, "has 3 labels in an entry, and needs 2"),
        ({"cost": {("a", None): 1}}, "no label for its entry 1"),
        ({"E": [[["a"], "b"]], "cost": [1]}, "a list or a mapping in place of a label"),
        ({"E": list(COST), "cost": np.eye(3)}, "a full array with no labels"),
        ({"cost": [1, 2]}, "the members of E are not known"),
        ({"E": 3, "cost": [1, 2, 3]}, "the set E is given as 3"),
        ({"E": list(COST), "cost": [1, 2]}, "cost has 2 entries, but should have 3"),
        ({"V": 2, "cost": {(1, 3): 1}}, "cost has 3, but V has no labels, and runs over 1..2"),
    ],
)
def test_a_fault_in_the_members_is_named(data, message):
    with pytest.raises(LagrangeError) as caught:
        bind(ARCS, data)
    assert re.search(message, f"{caught.value.cause}\n{caught.value.mend}")


def test_sets_of_sets_take_their_members_from_a_param():
    declared = "set V, M; dim T; set E within V * V; set R within E * M; param time[R, T]"
    instance = bind(
        declared, {"time": {("a", "b", "bus"): [1, 2], ("b", "a", "bus"): [3, 4], ("a", "b", "car"): [5, 6]}}
    )
    assert instance.members["E"] == [("a", "b"), ("b", "a")]
    assert [instance.values[name].tolist() for name in ("R.1", "R.2")] == [[1, 2, 1], [1, 1, 2]]
    assert instance.values["time"].tolist() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize("axes", ["T, U", "U, T"])
def test_a_frame_over_a_subset_needs_no_labels_along_another_dim(axes):
    frame = pd.DataFrame({"g": [1.5, 2], "h": [3, 4], "k": [5, 6]})
    frame = frame if axes == "T, U" else frame.T
    instance = bind(f"set G; dim T; set U within G; param d[T], p[{axes}]", {"d": [1, 1], "p": frame})
    assert (instance.labels["U"], instance.values["p"].tolist()) == (("g", "h", "k"), frame.to_numpy().tolist())


def test_a_subset_may_be_empty():
    model = lagrange.parse(
        "set S; set U within S; param c[S], cap[U]; var x[S] in [0, 1]; maximize c'*x\n"
        "subject to x[u] <= cap[u] for u in U"
    )
    assert model.solve({"c": {"a": 1, "b": 2}, "U": [], "cap": {}}).primal.value == pytest.approx(3)
    assert model.solve({"c": {"a": 1, "b": 2}, "cap": {"b": 0.25}}).primal.value == pytest.approx(1.5)


def test_members_follow_labels_that_are_sorted():
    model = lagrange.parse(
        "set T; set PEAK within T; param d[T]; var x[T]; minimize sum(x[t] for t in PEAK); subject to x >= cumsum(d)"
    )
    assert model.solve({"d": {2027: 10, 2025: 1, 2026: 3}, "PEAK": [2026]}).primal.value == pytest.approx(4)


def test_a_number_in_a_look_up_into_a_set_is_a_label():
    declared = "set B; param ref in B"
    assert bind(declared, {"B": ["slack", "1", "2"], "ref": 1}).values["ref"] == 2
    assert bind(declared, {"B": ["7", "007"], "ref": "007"}).values["ref"] == 2
    with pytest.raises(LagrangeError, match="ref holds 3, which is not a label of B"):
        bind(declared, {"B": ["slack", "1", "2"], "ref": 3})


def test_a_label_in_the_model_must_be_in_the_data():
    model = lagrange.parse('set C; param g[C]; var x[C] >= 0; minimize g\'*x; subject to x["sugar beat"] >= 2')
    assert model.solve({"g": {"rye": 1, "sugar beat": 3}}).primal.value == pytest.approx(6)
    with pytest.raises(LagrangeError, match="the nearest is sugar beet"):
        model.bind({"g": {"rye": 1, "sugar beet": 3}})


def test_a_subscript_that_is_no_member_is_named():
    model = lagrange.parse(ARCS + "; var x[E]; minimize sum((x[i, j] - x[j, i])^2 for (i, j) in E)")
    with pytest.raises(LagrangeError, match=r"x\[j, i\] does not exist at \(b, a\), which is not in E"):
        model.bind({"cost": COST})


def test_results_are_keyed_by_origin_and_destination(tmp_path):
    (tmp_path / "flow.json").write_text(json.dumps({"cost": LONG.to_numpy().tolist(), "net": {"a": -12, "c": 12}}))
    report = FLOW.solve(tmp_path / "flow.json")
    shipped = report.primal.variables.frames()["ship"]["ship"].to_dict()
    assert shipped == pytest.approx({("a", "b"): 10, ("b", "c"): 10, ("a", "c"): 2})


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.permutations([(i, j) for i in range(4) for j in range(4) if i != j]), st.permutations("pqrs"))
def test_a_flow_agrees_with_linprog_in_any_order(arcs, names):
    arcs = list(dict.fromkeys([*arcs[:6], (0, 1), (1, 2), (2, 3)]))
    cost, incidence = [1 + (3 * i + 5 * j) % 7 for i, j in arcs], np.zeros((4, len(arcs)))
    for at, (i, j) in enumerate(arcs):
        incidence[[i, j], at] = -1, 1
    keys = [(names[i], names[j]) for i, j in arcs]
    data = {"cost": dict(zip(keys, cost, strict=True)), "net": {names[3]: 5, names[0]: -5}, "capacity": {keys[0]: 6}}
    wanted = linprog(cost, A_eq=incidence, b_eq=[-5, 0, 0, 5], bounds=[(0, 6)] + [(0, 10)] * (len(arcs) - 1)).fun
    assert FLOW.solve(data).dual.value == pytest.approx(wanted)


def test_memory_follows_the_arcs():
    nodes = 50_000  # A table of all pairs would take 20 GB.
    arcs = pd.DataFrame({"from": range(nodes), "to": range(1, nodes + 1), "cost": 1.0})
    instance = FLOW.bind({"cost": arcs})
    assert (instance.values["CITIES"], instance.members["LINKS"][-1]) == (nodes + 1, ("49999", "50000"))


@pytest.mark.parametrize("given", [{}, {"V": 4}, {"cost": COST}, {"E": list(COST)}, {"V": ["x", "y", "a"]}])
def test_random_data_has_members_and_the_labels_that_the_model_names(given):
    model = lagrange.parse(ARCS + ', ref in V; var x[V]; minimize (x["a"] - 1)^2 + x[ref]^2')
    instance = model.bind(random_data(model, **given))
    assert "a" in instance.labels["V"]
    assert {label for arc in instance.members["E"] for label in arc} <= set(instance.labels["V"])
    assert "cost" not in given or by_member(instance, "cost", "E") == COST


def test_series_over_arcs_match_in_any_order_and_spelling():
    model = lagrange.parse("set C; set L within C * C; param a[L], b[L]; var z; minimize z^2")
    arcs = pd.MultiIndex.from_tuples([("unused", "P"), ("P", 7), ("Q", "P"), (7, "Q")])[1:]
    others = pd.MultiIndex.from_tuples([("7", " Q"), ("P", 7.0), ("Q ", "P")])
    instance = model.bind({"a": pd.Series([1, 2, 3], arcs), "b": pd.Series([30, 10, 20], others)})
    assert list(instance.members["L"]) == [("P", "7"), ("Q", "P"), ("7", "Q")]
    assert (instance.values["b"].tolist(), set(instance.labels["C"])) == ([10, 20, 30], {"P", "Q", "7"})
