import json

import openpyxl
import pytest

LABELS = ["=1+1", "007", "#N/A", "2026-01-05"]
MODEL = """dim n
param c[n]
var x[n] in [0, 1], X[n] >= 0, history[n] >= 0, t >= 0
maximize c'*x - t - sum(X + history)
subject to
  total: sum(x) <= 1.5
  a_label_that_is_longer_than_a_title_may_be: x <= 2
output lost = sqrt(t) if t > 0
"""


def sheets(path):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}


def test_a_workbook_has_values_and_prices_and_its_labels_stay_text(run, tmp_path):
    (tmp_path / "m.opt").write_text(MODEL)
    (tmp_path / "d.json").write_text(json.dumps({"c": dict(zip(LABELS, [4, 3, 2, 1], strict=True))}))
    assert run("solve", tmp_path / "m.opt", "--data", tmp_path / "d.json", "--out", tmp_path / "r.xlsx").status == 0
    book = sheets(tmp_path / "r.xlsx")
    assert dict(book["Summary"])["primal value"] == pytest.approx(5.5)
    assert book["x"] == [("n", "value", "reduced cost"), *zip(LABELS, [1, 0.5, 0, 0], [1, 0, -1, -2], strict=True)]
    assert book["Constraints"] == [("name", "multiplier", "shadow price", "active"), ("total", 3, 3, True)]
    assert book["Outputs"] == [("name", "value"), ("lost", None)]
    assert {"X (2)", "history (2)", "a_label_that_is_longer_than_a_t"} < book.keys()
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "r.xlsx")["x"]["A"]} == {"s"}


def test_an_infeasible_model_gives_its_certificate(run, tmp_path):
    (tmp_path / "m.opt").write_text("var x\nminimize x\ns.t. low: x >= 2\nhigh: x <= 1")
    assert run("solve", tmp_path / "m.opt", "--out", tmp_path / "r.xlsx").status == 0
    (_, low), (_, high) = sheets(tmp_path / "r.xlsx")["Certificate"][1:]
    assert low == pytest.approx(high) and low > 0


def test_the_workbook_of_data_is_not_overwritten(run, tmp_path):
    book = openpyxl.Workbook()
    for row in [("n", "c"), ("a", 1), ("b", 2)]:
        book.active.append(row)
    book.save(path := tmp_path / "d.xlsx")
    (tmp_path / "m.opt").write_text(MODEL)
    before = path.read_bytes()
    assert run("solve", tmp_path / "m.opt", "--data", path, "--out", path).status == 2
    assert path.read_bytes() == before
