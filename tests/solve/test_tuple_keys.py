import json

import openpyxl
import pytest

MODEL = """set CITIES
set LINKS within CITIES * CITIES
param cost[LINKS]
var ship[LINKS] >= 0
minimize cost'*ship
subject to
  least: ship[origin, destination] >= 2  for (origin, destination) in LINKS
"""


@pytest.fixture
def solve(run, tmp_path):
    (tmp_path / "m.opt").write_text(MODEL)
    (tmp_path / "links.csv").write_text('from,to,cost\nOslo,"Washington, DC",3\nBergen,Oslo,5\n')
    return lambda *options: run("solve", tmp_path / "m.opt", "--data", tmp_path / "links.csv", "--ranges", *options)


def test_tables_have_a_column_for_each_component(solve, tmp_path):
    assert "ship[Bergen, Oslo]" in solve("--out", tmp_path / "r").out
    assert (tmp_path / "r/primal/ship.csv").read_text() == 'from,to,ship\nOslo,"Washington, DC",2.0\nBergen,Oslo,2.0\n'
    sides = (tmp_path / "r/constraint_ranges/least.csv").read_text().splitlines()
    assert (sides[0], sides[2]) == ("origin,destination,value,lowest,highest", "Bergen,Oslo,2.0,0.0,inf")
    assert solve("--out", tmp_path / "r.xlsx").status == 0
    rows = [row[:3] for row in openpyxl.load_workbook(tmp_path / "r.xlsx")["ship"].values]
    assert rows == [("from", "to", "value"), ("Oslo", "Washington, DC", 2), ("Bergen", "Oslo", 2)]


def test_json_has_the_components_by_position(solve):
    report = json.loads(solve("--json").out)
    assert report["shadow_prices"]["least"] == [3, 5]
    keys = {"origin": ["Oslo", "Bergen"], "destination": ["Washington, DC", "Oslo"]}
    assert report["labels"]["constraints"]["least"] == [keys]
