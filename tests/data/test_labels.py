import json

import numpy as np
import pandas as pd
import pytest

import lagrange

SHIPPING = "dim plants, markets; param supply[plants], demand[markets], cost[plants, markets]; var x; minimize x^2"
FLOW = "dim V, E; param supply[V]; param tail[E] in 1..V; var x; minimize x^2"
SIDES = {"supply": {"Oslo": 5, "Rome": 6}, "demand": pd.Series({"Bath": 1, "Cork": 2})}
LONG = pd.DataFrame(
    [("Rome", "Cork", 4), ("Oslo", "Cork", 2), ("Rome", "Bath", 3), ("Oslo", "Bath", 1)], columns=["i", "j", "c"]
)
WIDE = pd.DataFrame({"Cork": [4, 2], "Bath": [3, 1]}, index=["Rome", "Oslo"])


@pytest.mark.parametrize(
    "cost",
    [LONG, LONG.set_index(["i", "j"]), WIDE, WIDE.reset_index(), WIDE.stack(), WIDE.T.to_dict(), dict(WIDE.stack())],
)
def test_every_form_is_aligned_by_label(cost):
    instance = lagrange.parse(SHIPPING).bind({**SIDES, "cost": cost})
    assert instance.values["cost"].tolist() == [[1, 2], [3, 4]]
    assert instance.labels == {"plants": ("Oslo", "Rome"), "markets": ("Bath", "Cork")}


@pytest.mark.parametrize(
    "text",
    [
        LONG.to_csv(index=False),
        LONG.to_csv(),
        LONG.set_axis(["Plant", "Market", "cost"], axis=1)[["cost", "Market", "Plant"]].to_csv(index=False),
        LONG.to_csv(index=False, header=False, sep=";"),
        WIDE.to_csv(),
        WIDE.to_csv(index_label="plant", sep="\t"),
        WIDE.to_csv(index_label=False),
    ],
)
def test_a_folder_of_tables(tmp_path, text):
    (tmp_path / "cost.csv").write_text(text)
    (tmp_path / "supply.csv").write_text("Oslo,5\nRome,6\n")
    (tmp_path / "demand.json").write_text(json.dumps({"Bath": 1, "Cork": 2}))
    assert lagrange.parse(SHIPPING).bind(tmp_path).values["cost"].tolist() == [[1, 2], [3, 4]]


def test_years_head_a_wide_table(tmp_path):
    (tmp_path / "cost.csv").write_text("plant,2021,2020\nRome,4,3\nOslo,2,1\n")
    (tmp_path / "plants.csv").write_text("plant,supply\nOslo,5\nRome,6\n")
    (tmp_path / "demand.csv").write_text("year,units\n2020,1\n2021,2\n")
    assert lagrange.parse(SHIPPING).bind(tmp_path).values["cost"].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        (WIDE.rename(index={"Rome": "Roma"}), "cost lacks Rome, which supply has, and has Roma"),
        (WIDE.rename(index={"Rome": np.nan}), "no label for its entry 1"),
        (LONG[:3], r"cost\[Oslo, Bath\] is missing"),
        (pd.concat([LONG, LONG[:1]], ignore_index=True), "repeats the label Rome, Cork"),
        (pd.concat([WIDE, WIDE[:1]]), "repeats the label Rome"),
    ],
)
def test_a_missing_or_repeated_label_is_named(cost, message):
    with pytest.raises(lagrange.LagrangeError, match=message):
        lagrange.parse(SHIPPING).bind({**SIDES, "cost": cost})


def test_an_unlabelled_array_is_taken_only_where_the_order_is_beyond_doubt():
    model = lagrange.parse(SHIPPING)
    assert "in the order of supply" in model.bind({**SIDES, "cost": np.eye(2)}).notes[0]
    doubtful = {**SIDES, "supply": [5, 6], "cost": WIDE, "demand": {"Bath": 1, "Cork": 2}}
    assert model.bind({**doubtful, "plants": ["Oslo", "Rome"]}).values["cost"].tolist() == [[1, 2], [3, 4]]
    three = lagrange.parse("dim n; param a[n], b[n], c[n]; var x; minimize x^2")
    with pytest.raises(lagrange.LagrangeError, match="cannot be matched"):
        three.bind({"a": {"p": 1, "q": 2}, "b": {"q": 2, "p": 1}, "c": [1, 2]})


def test_a_shuffled_frame_and_its_series_stay_together():
    frame = pd.DataFrame({"u": [1.0, 2, 3], "v": [4.0, 5, 6], "y": [7.0, 8, 9]}).iloc[[2, 0, 1]]
    values = lagrange.load("ridge").bind({"X": frame[["u", "v"]], "y": frame["y"].iloc[::-1]}).values
    assert (values["y"] - values["X"][:, 0]).tolist() == [6, 6, 6]


def test_features_named_like_the_dims_stay_features():
    soil = pd.DataFrame({"N": [90, 85], "P": [42, 58], "K": [43, 41]})
    assert lagrange.load("ridge").bind({"X": soil, "y": [1, 2]}).values["X"].tolist() == soil.to_numpy().tolist()


def test_labels_that_look_alike_are_alike():
    model = lagrange.parse("dim n; param a[n], b[n]; var x; minimize x^2")
    assert model.bind({"a": {"São Luís": 1}, "b": {"Sa\u0303o\u00a0Lui\u0301s ": 2}}).labels == {"n": ("São Luís",)}


def test_labels_that_are_the_indices_mean_them():
    model = lagrange.parse("dim T; param s[0..T]; var x; minimize x^2")
    assert model.bind({"s": {"2": 12, "0": 10, "1": 11}}).values["s"].tolist() == [10, 11, 12]


@pytest.mark.parametrize(
    ("supply", "tail"),
    [({"a": 0, "b": 0}, ["b", "a", "b"]), ({"30": 0, "1": 0}, [1, 30, 1]), ({"a": 0, "b": 0}, [2, 1, 2])],
)
def test_a_look_up_holds_labels(supply, tail):
    assert lagrange.parse(FLOW).bind({"supply": supply, "tail": tail}).values["tail"].tolist() == [2, 1, 2]


def test_a_look_up_with_an_unknown_label():
    with pytest.raises(lagrange.LagrangeError, match="tail holds c, which is not a label of V"):
        lagrange.parse(FLOW).bind({"supply": {"a": 0, "b": 0}, "tail": ["c"]})
