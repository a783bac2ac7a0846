import datetime

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import lagrange
from lagrange import LagrangeError

SHIPPING = "dim P, M; param supply[P], demand[M], cost[P, M]"
SIDES = {"supply": {"Oslo": 5, "Rome": 6}, "demand": {"Bath": 1, "Cork": 2, "Kiel": 3}}
WIDE = pd.DataFrame([[1, 2, 3], [4, 5, 6]], ["Oslo", "Rome"], ["Bath", "Cork", "Kiel"])


def bind(declarations, data):
    return lagrange.parse(declarations + "; var z; minimize z^2").bind(data)


def test_a_default_fills_absent_rows_and_blanks_and_counts_them():
    instance = bind(SHIPPING + " default 9", {**SIDES, "cost": {"Rome": {"Kiel": 1, "Bath": None}}})
    assert instance.values["cost"].tolist() == [[9, 9, 9], [9, 9, 1]]
    assert instance.notes == (
        "5 of the 6 entries of cost have no value, and take its default, such as cost[Oslo, Bath].",
    )


@pytest.mark.parametrize(
    ("declarations", "data", "wanted"),
    [
        ("dim n; param a[n], b[i in n] default 2*a[i]", {"a": [1, 2, 3], "b": [np.nan, 0, None]}, [2, 0, 6]),
        ("dim n; param b[n] default 0, a[n]", {"a": {"p": 1, "q": 1}, "b": {"q": 5}}, [0, 5]),
        ("dim n; param b[n] default 0", {"n": 4, "b": {3: 5, 1: 2}}, [2, 0, 5, 0]),
        ("dim n; param a[n], b[n] default 7", {"a": {"p": 1}, "b": {}}, [7]),
        ("param b[0..2] default 1", {"b": {0: 5}}, [5, 1, 1]),
        ("param b default 3", {"b": None}, 3),
        ("set S; param a[S] default 0, b[S] default 1", {"a": {"p": 1, "q": 1}, "b": {"r": 5}}, [1, 1, 5]),
        ('set S; dim n; param b[n] in S default "q"', {"S": ["p", "q"], "b": ["p", None]}, [1, 2]),
    ],
)
def test_what_a_default_fills(declarations, data, wanted):
    assert bind(declarations, data).values["b"].tolist() == wanted


def test_a_default_hides_no_slip_in_a_label():
    with pytest.raises(LagrangeError, match="the nearest is Chicago"):
        bind("set S; param a[S], b[S] default 0", {"a": {"Chicago": 1, "Topeka": 2}, "b": {"Chicgo": 1}})
    data = {"a": {"Chicago": 1, "Topeka": 2}, "b": {"Chicgo": 1}}
    notes = bind("set S; param a[S] default 0, b[S] default 0", data).notes
    assert "Warning: only b has the label Chicgo of S. If that means Chicago, mend it." in notes


def test_no_gradient_overlooks_a_default_that_fills_some_entries():
    model = lagrange.parse("param a, b[2] default a; var x[2]; minimize sum(x); subject to x >= b")
    with pytest.raises(LagrangeError, match="only some entries of b take its default"):
        model.solve({"a": 1, "b": [3, None]}).gradient("a")


@pytest.mark.parametrize(
    ("declarations", "data", "wanted"),
    [
        ("dim n; param b[n]", {"b": {"p": 1, "Portland, OR": None}, "b[Portland, OR]": 5}, [1, 5]),
        ("dim n; param b[n] default 1", {"n": 3, "b[2]": 5}, [1, 5, 1]),
        ("param b[2, 2] symmetric", {"b": np.eye(2), "b[1, 2]": 5}, [[1, 5], [5, 1]]),
        ("set V; set E within V * V; param b[E]", {"b": {("p", "q, r"): 1, ("q", "p"): 2}, 'b[p, "q, r"]': 5}, [5, 2]),
        ("set S; param b[2] in S", {"S": ["p", "q"], "b": ["p", "p"], "b[2]": "q"}, [1, 2]),
        (
            "dim T; param b[T]",
            {"b": pd.Series([1, 2], pd.date_range("2026-01-30", periods=2)), "b[2026-01-31]": 5},
            [1, 5],
        ),
    ],
)
def test_one_entry_is_set(declarations, data, wanted):
    assert bind(declarations, data).values["b"].tolist() == wanted


@pytest.mark.parametrize("array", [np.eye(2), sparse.eye_array(2, format="csr")])
def test_setting_an_entry_leaves_the_caller_s_array_alone(array):
    assert bind("param b[2, 2]", {"b": array, "b[2, 1]": 5}).values["b"][1, 0] == 5
    assert array.sum() == 2


@pytest.mark.parametrize(
    ("entry", "value", "message"),
    [
        ("demand[cork]", 1, "the nearest is Cork"),
        ("cost[Oslo]", 1, "does not name one entry of cost"),
        ("supply[Oslo]", "many", "which is no number"),
        ("P[1]", 1, "P is no param"),
    ],
)
def test_a_wrong_entry_is_refused(entry, value, message):
    with pytest.raises(LagrangeError, match=message):
        bind(SHIPPING, {**SIDES, "cost": WIDE, entry: value})


@pytest.mark.parametrize("days", [("2026-02-13", "2026-02-01"), ("13/02/2026", "01/02/2026"), ("2/13/26", "2/1/26")])
def test_dates_match_between_a_workbook_and_text(tmp_path, days):
    dates = [datetime.datetime(2026, 2, 1), datetime.datetime(2026, 2, 13)]
    pd.DataFrame({"day": dates, "a": [1, 2]}).to_excel(tmp_path / "a.xlsx", index=False)
    (tmp_path / "b.csv").write_text(f"day,b\n{days[0]},20\n{days[1]},10\n")
    (tmp_path / "PEAK.csv").write_text(f"day\n{days[0]}\n")
    instance = bind("set DAYS; set PEAK within DAYS; param a[DAYS], b[DAYS]", tmp_path)
    assert (instance.values["b"].tolist(), instance.values["PEAK.1"].tolist()) == ([10, 20], [2])


def test_dates_that_match_in_two_ways_are_refused():
    data = {"a": {"2026-01-02": 1, "2026-02-01": 2}, "b": {"01/02/2026": 1, "02/01/2026": 2}}
    with pytest.raises(LagrangeError, match="both as day/month and as month/day"):
        bind("dim T; param a[T], b[T]", data)


@pytest.mark.parametrize("cost", [WIDE.T, WIDE.T.stack(), WIDE.to_dict()])
def test_a_table_is_turned_by_its_labels(cost):
    instance = bind(SHIPPING, {**SIDES, "cost": cost})
    assert instance.values["cost"].tolist() == WIDE.to_numpy().tolist()
    assert instance.notes == ("The data for cost has its axes in the order M, P, and is transposed to fit the model.",)


def test_a_table_over_a_set_is_turned_by_its_labels():
    instance = bind(
        "set P, M; set R within P * M; param supply[P], cost[R]", {"supply": SIDES["supply"], "cost": WIDE.T}
    )
    assert dict(zip(instance.members["R"], instance.values["cost"], strict=True)) == WIDE.stack().to_dict()


def test_a_table_that_fits_both_ways_is_named():
    square = pd.DataFrame([[1, 2], [3, 4]], ["a", "b"], ["a", "b"])
    sides = {"supply": {"a": 1, "b": 2}, "demand": {"a": 1, "b": 2}}
    instance = bind(SHIPPING, {**sides, "cost": square})
    assert instance.values["cost"].tolist() == [[1, 2], [3, 4]]
    assert "the labels of cost fit either way round" in instance.notes[0]
    assert not bind(SHIPPING, {**sides, "cost": square.rename_axis("P")}).notes


def test_two_tables_that_only_contradict_each_other_are_ambiguous():
    with pytest.raises(LagrangeError, match="b and a lie different ways round, and it is ambiguous"):
        bind("dim P, M; param a[P, M], b[P, M]", {"a": WIDE, "b": WIDE.T})


def test_a_label_and_an_entry_are_set_and_swept(run, tmp_path):
    (tmp_path / "m.opt").write_text("set S; param b[S], ref in S; var x; minimize x; subject to x >= b[ref]")
    (tmp_path / "b.csv").write_text("name,b\nchicago,300\nD,7\n")
    start = [tmp_path / "m.opt", "--data", tmp_path / "b.csv"]
    run("sweep", *start, "--over", "ref=D,chicago", "--set", "b[chicago]=310", "--out", tmp_path / "labels")
    assert pd.read_csv(tmp_path / "labels/table.csv", index_col="ref")["primal"].to_dict() == {"D": 7, "chicago": 310}
    run("sweep", *start, "--over", "b[D]=1,2", "--set", "ref=D", "--out", tmp_path / "entries")
    assert pd.read_csv(tmp_path / "entries/table.csv")["primal"].tolist() == [1, 2]


def test_some_numbers_of_a_dim_do_not_turn_a_table():
    cost = pd.DataFrame([[1, 2], [3, 4], [5, 6]], pd.Index([1, 2, 3], name="site"), [1, 2])
    instance = bind("dim P, T; param stock[P] default 0, cost[P, T]", {"stock": {1: 1, 2: 1}, "cost": cost})
    assert instance.values["cost"].tolist() == cost.to_numpy().tolist()
