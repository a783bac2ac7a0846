"""Tables as planners hold them give the same data as plain ones, from a folder and from a workbook."""

import datetime
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

import lagrange
from tests.data.books import bound, save_book, save_folder

TRANSPORT = "dim plants, markets; param supply[plants], demand[markets], cost[plants, markets], rate"
PLAIN = {
    "plants": "plant,supply|S,350|D,600",
    "markets": "market,demand|N,10|C,20|T,30",
    "cost": "plant,N,C,T|S,1,2,3|D,4,5,6",
    "scalars": "name,value|rate,0.05",
}
LAYOUTS = {
    "plain": {},
    "turned": {"cost": ",S,D|N,1,4|C,2,5|T,3,6"},
    "title": {"cost": "Shipping cost,,,|!A1:D1|,,,|From \\ To,N,C,T|S,1,2,3|D,4,5,6"},
    "caption over the columns": {"cost": ",Market,,|!B1:D1|Plant,N,C,T|S,1,2,3|D,4,5,6"},
    "footnote": {"cost": "plant,N,C,T|S,1,2,3|D,4,5,6|,,,|Source: logistics,,,"},
    "remarks": {"cost": "plant,name,N,C,T,Notes|S,Seattle,1,2,3,old|D,Denver,4,5,6,"},
    "currency": {"cost": "plant,N,C,T|S,$1.00,$2.00,$3.00|D,$4.00,$5.00,$6.00"},
    "totals": {"cost": "Sum of cost,Column Labels,,,|Row Labels,N,C,T,Total|S,1,2,3,6|D,4,5,6,15|Total,5,7,9,21"},
    "plural name": {"cost": None, "Costs": PLAIN["cost"]},
    "merged keys": {"cost": None, "routes": "plant,market,cost|S,N,1|,C,2|,T,3|D,N,4|,C,5|,T,6|!A2:A4|!A5:A7"},
    "unit in the heading": {"plants": "Plant,Supply (cases)|S,350|D,600"},
    "row of units": {"plants": "Plant,Supply|,cases|S,350|D,600"},
    "vector across": {"markets": "market,N,C,T|demand,10,20,30"},
    "described scalars": {"scalars": "Parameter,Value,Unit,Notes|rate,5%,a year,from 2024|horizon,12,months,"},
    "side by side": {"markets": None, "plants": "plant,supply,,market,demand|S,350,,N,10|D,600,,C,20|,,,T,30"},
    "tableau": {
        "plants": None,
        "markets": None,
        "cost": "plant,N,C,T,supply|S,1,2,3,350|D,4,5,6,600|demand,10,20,30,",
    },
    "one sheet": dict.fromkeys(PLAIN)
    | {"inputs": "Inputs||rate,0.05||plant,supply|S,350|D,600||demand|N,10|C,20|T,30||Cost|,N,C,T|S,1,2,3|D,4,5,6"},
}


@pytest.fixture(params=["folder", "workbook"])
def saved(request, tmp_path):
    def save(tables):
        tables = {name: rows for name, rows in tables.items() if rows}
        is_folder = request.param == "folder"
        return save_folder(tmp_path / "data", tables) if is_folder else save_book(tmp_path / "book.xlsx", tables)

    return save


def listed(instance, *names):
    return [np.asarray(instance.values[name]).tolist() for name in names]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_of_a_transportation_problem(saved, layout):
    instance = bound(TRANSPORT, saved(PLAIN | LAYOUTS[layout]))
    assert listed(instance, "supply", "demand", "rate") == [[350, 600], [10, 20, 30], 0.05]
    assert listed(instance, "cost") == [[[1, 2, 3], [4, 5, 6]]]
    assert instance.labels == {"plants": ("S", "D"), "markets": ("N", "C", "T")}


@pytest.mark.parametrize(
    "table",
    [
        "product,region,Jan,Feb|a,N,1,2|,S,3,4|b,N,5,6|,S,7,8|!A2:A3|!A4:A5",
        "product,region,Jan,Feb,Remarks,|a,N,$1,$2,checked,|,S,$3,$4,,|b,N,$5,$6,,|,S,$7,$8,,",
        "region,product,Jan,Feb|N,a,1,2|N,b,5,6|S,a,3,4|S,b,7,8",
        ",N,,S,|product,Jan,Feb,Jan,Feb|a,1,2,3,4|b,5,6,7,8|!B1:C1|!D1:E1",
        "Sum of d,,month,,|product,region,Jan,Feb,Grand Total|a,N,1,2,3|,S,3,4,7|a Total,,4,6,10|b,N,5,6,11|,S,7,8,15"
        "|b Total,,12,14,26|Grand Total,,16,20,36",
    ],
)
def test_pivots_with_three_keys(saved, table):
    instance = bound("dim product, region, month; param d[product, region, month]", saved({"d": table}))
    assert listed(instance, "d") == [[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]]
    assert instance.labels["month"] == ("Jan", "Feb")


@pytest.mark.parametrize("across", [["month"], ["region", "month"]])
def test_pivots_that_pandas_saves(tmp_path, across):
    index = pd.MultiIndex.from_product([["a", "b"], ["N", "S"], ["Feb", "Jan"]], names=["product", "region", "month"])
    pd.Series(np.arange(8.0), index).unstack(across).to_excel(tmp_path / "book.xlsx", sheet_name="d")
    instance = bound("dim product, region, month; param d[product, region, month]", tmp_path / "book.xlsx")
    assert instance.values["d"].ravel().tolist() == list(range(8))


def test_a_pivot_whose_rows_name_the_params(saved):
    plan = "product,measure,Jan,Feb|a,sales,1,2|,price,3,4|b,sales,5,6|,price,7,8"
    instance = bound("dim P, T; param sales[P, T], price[P, T]", saved({"plan": plan}))
    assert listed(instance, "sales", "price") == [[[1, 2], [5, 6]], [[3, 4], [7, 8]]]


@pytest.mark.parametrize(
    ("tables", "labels"),
    [
        ({"a": "product,2025,2026|x,1,2|y,4,3"}, {"R": ("x", "y"), "C": ("2025", "2026")}),
        ({"a": "sku,2025,2026|101,1,2|102,4,3"}, {"R": ("101", "102"), "C": ("2025", "2026")}),
        ({"a": "unit,1,2|x,1,2|y,4,3", "units": "gen,r|x,0|y,0"}, {"R": ("x", "y"), "C": ("1", "2")}),
        ({"a": "hour,x,y|0,1,2|1,4,3", "units": "gen,c|x,0|y,0"}, {"R": ("0", "1"), "C": ("x", "y")}),
        ({"a": "x,1,2|y,4,3"}, {"R": ("x", "y"), "C": ("1", "2")}),
    ],
)
def test_numbers_that_label_a_wide_table(saved, tables, labels):
    instance = bound("dim R, C; param a[R, C], r[R] default 0, c[C] default 0", saved(tables))
    assert (listed(instance, "a"), instance.labels) == ([[[1, 2], [4, 3]]], labels)


def test_a_column_that_may_be_a_feature_stays_one_with_a_warning(saved):
    path = saved({"a": "year,x,y|2001,5,1|2002,6,2"})
    instance = bound("dim R, C; param a[R, C]", path)
    assert instance.labels["C"] == ("year", "x", "y")
    assert "the column year is read as values of a" in instance.notes[0]
    assert bound("set R, C; param a[R, C]", path).labels == {"R": ("2001", "2002"), "C": ("x", "y")}


def test_a_key_column_that_two_tables_share(saved):
    tables = {"units": "unit,bus,Max output,on|u,south,5,TRUE|v,north,6,FALSE", "buses": "bus,load|north,1|south,2"}
    instance = bound("dim G, B; param bus[G] in 1..B, max_output[G], on[G], load[B]", saved(tables))
    assert listed(instance, "bus", "max_output", "on", "load") == [[2, 1], [5, 6], [1, 0], [1, 2]]


def test_hours_that_are_a_param_match_the_rows_of_two_tables(saved):
    tables = {"loads": "hour,load|1,10|2,20", "prices": "hour,price|2,6|1,5"}
    instance = bound("dim T; param hour[T], load[T], price[T]", saved(tables))
    assert listed(instance, "hour", "load", "price") == [[1, 2], [10, 20], [5, 6]]


def test_a_second_copy_of_a_table_does_not_turn_its_first_column_into_labels(tmp_path):
    book = save_book(tmp_path / "b.xlsx", {"new": "time,weight|3,1|1,2|2,3", "old": "time,weight|3,1"})
    for files in ([book], [f"{book}:old", f"{book}:new"]):
        instance = bound("dim n; param time[n], weight[n]", *files)
        assert (listed(instance, "time"), instance.labels) == ([[3, 1, 2]], {})


@pytest.mark.parametrize(
    "tables",
    [
        {"links": "from,to,cost|P,Q,1|Q,R,2"},
        {"lines": "line,from_bus,to_bus,cost|L1,P,Q,1|L2,Q,R,2"},
        {"lines": "Route,,Values|from,to,cost|P,Q,1|Q,R,2"},
        {"lines": "to,from,cost|Q,P,1|R,Q,2"},
        {"lines": "cost,origin,destination|1,P,Q|2,Q,R"},
        {"cost": ",P,Q,R|P,,1,|Q,,,2"},
        {"cost": "to/from,P,Q,R|P,,,|Q,1,,|R,,2,"},
        {"LINKS": "id,from,to|L1,P,Q|L2,Q,R", "cost": "from,to,value|Q,R,2|P,Q,1"},
        {"LINKS": "P,Q|Q,R", "cost": "Q,R,2|P,Q,1"},
        {"LINKS": ",P,Q,R|P,0,1,0|Q,0,0,1|R,0,0,0", "cost": "Q,R,2|P,Q,1"},
    ],
)
def test_the_members_of_a_set_of_arcs(saved, tables):
    declarations = "set CITIES; set LINKS within CITIES * CITIES; param cost[LINKS]"
    instance = bound(declarations, saved({"CITIES": "city|P|Q|R"} | tables))
    assert list(instance.members["LINKS"]) == [("P", "Q"), ("Q", "R")]
    assert listed(instance, "cost") == [[1, 2]]


@pytest.mark.parametrize(
    "tables",
    [
        {"VEG": "oil|a|c"},
        {"VEG": "a|c"},
        {"VEG": "a,c"},
        {"VEG": "oil,member|a,yes|b,no|c,yes"},
        {"oils": "oil,hard,VEG|a,1,1|b,2,0|c,3,1"},
        {"oils": "oil,hard,VEG|a,1,1.0|b,2,0.0|c,3,1.0|Total,6,2"},
        {"oils": "oil,veg,hard|a,x,1|b,,2|c,x,3"},
        {"sets": "OILS,VEG|a,a|b,c|c,"},
        {"sets": "OILS,VEG|a,1|b,0|c,1"},
        {"sets": "OILS,a,b,c|VEG,a,c,"},
    ],
)
def test_the_members_of_a_subset(saved, tables):
    declarations = "set OILS; set VEG within OILS; param hard[OILS]"
    instance = bound(declarations, saved({"oils": "oil,hard|a,1|b,2|c,3"} | tables))
    assert (instance.labels["VEG"], listed(instance, "hard")) == (("a", "c"), [[1, 2, 3]])


@pytest.mark.parametrize(
    "tables",
    [
        {"items": "item,b|a,1|b,2|rate,3"},
        {"items": "n,b|a,1|b,2|rate,3"},
        {"b": "a,1|b,2|rate,3"},
        {"b": "name,a,b,rate|value,1,2,3"},
    ],
)
def test_labels_that_are_spelt_like_params_stay_labels(saved, tables):
    instance = bound("dim n; param b[n], rate = 7", saved(tables))
    assert (listed(instance, "b", "rate"), instance.labels) == ([[1, 2, 3], 7], {"n": ("a", "b", "rate")})


def test_one_frame_gives_the_params_over_arcs():
    frame = pd.DataFrame({"id": ["L1", "L2"], "to": ["Q", "R"], "from": ["P", "Q"], "cost": [1, 2]})
    instance = lagrange.parse("set C; set L within C * C; param cost[L]; var z; minimize z^2").bind(frame)
    assert (list(instance.members["L"]), listed(instance, "cost")) == ([("P", "Q"), ("Q", "R")], [[1, 2]])


def test_a_sheet_by_name(tmp_path):
    book = save_book(tmp_path / "b.xlsx", PLAIN | {"Next year": "plant,N,C,T|S,2,2,2|D,3,3,3"})
    assert listed(bound(TRANSPORT, book, f"cost={book}:next year"), "cost") == [[[2, 2, 2], [3, 3, 3]]]
    assert listed(bound("dim n; param demand[n]", f"{book}:markets"), "demand") == [[10, 20, 30]]
    with pytest.raises(lagrange.LagrangeError, match="no sheet market\nthe nearest is markets"):
        bound(TRANSPORT, f"{book}:market")


def test_a_workbook_is_opened_once(tmp_path, monkeypatch):
    book, opened, load = save_book(tmp_path / "b.xlsx", PLAIN), [], openpyxl.load_workbook
    monkeypatch.setattr(openpyxl, "load_workbook", lambda *args, **named: opened.append(1) or load(*args, **named))
    bound(TRANSPORT, book, f"cost={book}:cost", f"{book}:plants")
    assert len(opened) == 1


@pytest.mark.parametrize(
    "days", [("2026-01-13", "2026-01-02"), ("1/13/2026", "1/2/2026"), ("13.01.2026", "02.01.2026")]
)
def test_dates_match_between_a_workbook_and_text(tmp_path, days):
    save_book(tmp_path / "q.xlsx", {"s": ["day,a", (datetime.date(2026, 1, 2), 1), (datetime.date(2026, 1, 13), 2)]})
    save_folder(tmp_path, {"b": f"day,b|{days[0]},20|{days[1]},10"})
    assert listed(bound("dim T; param a[T], b[T]", tmp_path), "a", "b") == [[1, 2], [10, 20]]


def test_entries_are_set_in_order(saved):
    path = saved({"items": "item,cost|a=1,|b,2", "changes": "name,value|cost[b],4"})
    declarations = "dim n; param cost[n]"
    assert listed(bound(declarations, path, settings=["cost[a=1]=7"]), "cost") == [[7, 4]]
    whole = "cost=" + json.dumps({"a=1": 5, "b": 6})
    assert listed(bound(declarations, path, settings=["cost[b]=9", whole]), "cost") == [[5, 6]]


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"cost": "plant,N,C,T|S,1,,3|D,4,5,6"}, "cost, cell C2, under C: the value of cost is missing"),
        ({"cost": "plant,N,C,T|S,1,=B2*2,3|D,4,5,6"}, "cell C2, under C: the cell's formula was never computed"),
        ({"cost": "plant,N,C,T|S,1,#REF!,3|D,4,5,6"}, "the cell holds the error #REF!"),
        ({"plants": "plant,supply|S,$5|D,€6"}, "cell B3, under supply: €6 is in another currency than \\$5"),
        ({"plants": "x,y|1,2||,plant,supply|,S,5|,D,lots"}, "cell C6, under supply: 'lots' is not a number"),
        ({"scalars": "name,low,high|rate,1,2"}, "rate is a scalar, but more than one column holds numbers"),
        ({"scalars": "rate,1|rate,2"}, "cell A2: rate is given a second time"),
        ({"cost": None, "Freight": PLAIN["cost"]}, "no data for cost .the data has Freight"),
    ],
)
def test_faults_name_their_cell(tmp_path, sheets, message):
    book = save_book(tmp_path / "b.xlsx", {name: rows for name, rows in (PLAIN | sheets).items() if rows})
    with pytest.raises(lagrange.LagrangeError, match=message):
        bound(TRANSPORT, book)


def test_another_kind_of_spreadsheet_is_refused(tmp_path):
    (tmp_path / "b.xls").write_bytes(b"\xd0\xcf\x11\xe0")
    with pytest.raises(lagrange.LagrangeError, match="save it as .xlsx"):
        bound(TRANSPORT, tmp_path / "b.xls")


@pytest.mark.parametrize(("shape", "expected"), [("RES, PROD", [[4, 1], [2, 0]]), ("PROD, RES", [[4, 2], [1, 0]])])
def test_a_matrix_beside_the_vectors_of_its_rows(saved, shape, expected):
    model = f"set PROD, RES; param profit[PROD], avail[RES], use[{shape}] default 0"
    tables = {"products": "product,profit,wood,labour|table,5,4,2|chair,3,1,", "stock": "item,avail|wood,9|labour,8"}
    assert listed(bound(model, saved(tables)), "use") == [expected]


def test_an_array_that_the_data_lacks_is_named_where_other_data_is_unused():
    model = lagrange.parse("dim n; param a[n], b[n] default 0; var z; minimize z^2")
    assert "the data has no b" in " ".join(model.bind({"a": [1, 2], "limits": [3, 4]}).notes)
    assert model.bind({"a": [1, 2]}).notes == ()


def test_two_commodities_across_the_top_are_known_by_their_set(saved):
    model = "set N, P; set A within N * N; param cost[A, P]"
    tables = {"P": "P|coal|ore", "cost": "from,to,coal,ore|a,b,1,2|b,c,3,4"}
    assert listed(bound(model, saved(tables)), "cost") == [[[1, 2], [3, 4]]]


@pytest.mark.parametrize(("rows", "most"), [("code,most|102,3", [10, 3]), ("code,most", [10, 10])])
def test_a_table_of_exceptions_with_one_row_or_none(saved, rows, most):
    model = "set P; param profit[P], most[P] default 10"
    assert listed(bound(model, saved({"products": "code,profit|101,1|102,2", "most": rows})), "most") == [most]


def test_a_set_of_days_has_no_time_of_day():
    model = lagrange.parse("set D; set E within D; param a[D], b[E]; var z; minimize z^2")
    days = pd.date_range("2026-01-01", periods=2)
    labels = model.bind({"a": pd.Series([1, 2], days), "b": pd.Series([3], days[1:])}).labels
    assert labels == {"D": ("2026-01-01", "2026-01-02"), "E": ("2026-01-02",)}


def test_a_matrix_over_an_empty_set_needs_no_entries():
    model = lagrange.parse("set N, P; set A within N * N; param cost[A, P]; var z; minimize z^2")
    assert model.bind({"N": ["a"], "P": ["x", "y"], "A": [], "cost": {}}).values["cost"].shape == (0, 2)
