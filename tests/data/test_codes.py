"""Labels that look like numbers keep what tells them apart, and still match where they are one number."""

import pytest

import lagrange
from tests.data.books import bound, save_folder
from tests.data.test_layouts import listed

PATH = """
set N; set A within N * N; param len[A], s in N, t in N; var x[A] >= 0; minimize len'*x
sum(x[k, :]) - sum(x[:, k]) == (k == s) - (k == t) for k in N
"""
SHIPPING = "set F, C; param cap[F], need[C], cost[F, C]"


@pytest.mark.parametrize(
    "nodes", ["1.1 1.2 1.9 1.10 2.1", "1 9007199254740992 9007199254740993 3 4", "1 2 01 3 4", "02139 2139 007 7 10"]
)
def test_a_chain_of_codes_has_all_its_nodes(run, tmp_path, nodes):
    nodes = nodes.split()
    rows = [f"{tail},{head},1" for tail, head in zip(nodes, nodes[1:], strict=False)]
    (tmp_path / "path.opt").write_text(PATH)
    folder = save_folder(tmp_path / "data", {"arcs": "|".join(["from,to,len", *rows])})
    for steps in (2, 3):
        ends = ["--set", f"s={nodes[0]}", "--set", f"t={nodes[steps]}"]
        assert f"p* = {steps} " in run("solve", tmp_path / "path.opt", "--data", folder, *ends).out


@pytest.mark.parametrize(
    ("down", "across", "labels"),
    [
        ("02139 10001", "10001 02139", ("02139", "10001")),
        ("02139 10001", "10001 2139", ("02139", "10001")),
        ("1.1 1.10", "1.10 1.1", ("1.1", "1.10")),
        ("2.50 3.25", "3.25 2.5", ("2.50", "3.25")),
        ("01 02", "02 01", ("1", "2")),
        ("412 305", "305 412", ("412", "305")),
    ],
)
def test_numbers_down_one_table_match_those_across_another(tmp_path, down, across, labels):
    first, second = down.split()
    tables = {
        "sites": "site,cap|A,1|B,2",
        "customers": f"zip,need|{first},3|{second},4",
        "cost": f"site,{across.replace(' ', ',')}|A,6,5|B,8,7",
    }
    instance = bound(SHIPPING, save_folder(tmp_path / "data", tables))
    assert (instance.labels["C"], listed(instance, "need", "cost")) == (labels, [[3, 4], [[5, 6], [7, 8]]])


def test_a_code_is_not_taken_for_another_that_is_the_same_number():
    model = lagrange.parse("set T; param d[T] default 0; var z; minimize z^2")
    with pytest.raises(lagrange.LagrangeError, match=r"1\.10"):
        model.bind({"T": ["1.1", "1.2"], "d": {"1.2": 1, "1.10": 2}})


def test_a_first_row_of_numbers_that_may_be_a_header_is_named(tmp_path):
    model, rows = "set W, J; param cost[W, J]", ",412,305,977|Ann,4,2,8|Bob,3,7,5"
    assert bound(model, save_folder(tmp_path / "a", {"cost": "W" + rows})).labels["J"] == ("412", "305", "977")
    assert "If it is a header" in " ".join(bound(model, save_folder(tmp_path / "b", {"cost": "worker" + rows})).notes)


def test_two_nodes_that_differ_only_in_case_get_a_warning():
    data = {"len": {("Oslo", "Kiel"): 1, ("KIEL", "Bern"): 1}, "s": "Oslo", "t": "Bern"}
    assert "has both" in " ".join(lagrange.parse(PATH).bind(data).notes)
