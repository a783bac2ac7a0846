import gzip
import json
import re
import shutil
import subprocess

import highspy
import pytest

import lagrange
from lagrange.app.lp_file import write_program


def solved(path):
    highs = highspy.Highs()
    highs.silent()
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    highs.run()
    return highs


@pytest.mark.parametrize("name", ["dual.mps", "dual.lp"])
def test_the_dual_of_a_model_with_labelled_data(run, root, tmp_path, name):
    folder = root / "examples" / "transportation"
    assert run("dual", folder / "model.opt", "--data", folder / "data", "-o", tmp_path / name).status == 0
    highs = solved(tmp_path / name)
    prices = dict(zip(highs.getLp().col_names_, highs.getSolution().col_value, strict=True))
    assert highs.getObjectiveValue() == pytest.approx(-17625 if name == "dual.mps" else 17625)
    assert prices == pytest.approx(
        {"u_Seattle": 2, "u_San_Diego": 0, "v_New_York": 27, "v_Chicago": 19, "v_Topeka": 14}
    )


def test_a_compressed_file_in_any_case(run, root, tmp_path):
    folder = root / "examples" / "transportation"
    run("dual", folder / "model.opt", "--data", folder / "data", "-o", tmp_path / "dual.MPS.gz")
    assert gzip.decompress((tmp_path / "dual.MPS.gz").read_bytes()).endswith(b"ENDATA\n")


def test_a_curved_dual_is_refused_and_the_old_file_kept(run, tmp_path):
    (tmp_path / "dual.mps").write_text("mine")
    outcome = run("dual", "ridge", "--set", "X=[[1]]", "--set", "y=[1]", "-o", tmp_path / "dual.mps")
    assert outcome.status == 2
    assert "linear program" in outcome.err
    assert (tmp_path / "dual.mps").read_text() == "mine"


@pytest.mark.parametrize("suffix", ["mps", "lp"])
@pytest.mark.parametrize("name", ["afiro", "boeing2", "e226", "forplan", "stair"])
def test_highs_reaches_the_published_optimum_on_a_netlib_dual(run, shared, tmp_path, name, suffix):
    folder = shared / "data" / "netlib"
    published = json.loads((folder / "published.json").read_text())[f"{name}.mps.gz"]
    assert run("dual", folder / f"{name}.mps.gz", "-o", tmp_path / f"dual.{suffix}").status == 0
    assert solved(tmp_path / f"dual.{suffix}").getObjectiveValue() == pytest.approx(
        -published["value"] if suffix == "mps" else published["value"], rel=published["rtol"]
    )


def by_highs(path):
    return solved(path).getObjectiveValue()


def by_glpk(path):
    result = path.with_name("result.txt")
    flag = "--lp" if path.suffix == ".lp" else "--freemps"
    subprocess.run(["glpsol", flag, path, "-o", result], check=True, capture_output=True)
    assert "OPTIMAL" in result.read_text()
    return float(re.search(r"Objective:.* = (\S+)", result.read_text())[1])


def by_cbc(path):
    result = path.with_name("result.txt")
    log = subprocess.run(["cbc", path, "solve", "solution", result], check=True, capture_output=True, text=True).stdout
    assert "###" not in log  # its mark for a name that it refuses
    return float(re.match(r"Optimal - objective value (\S+)", result.read_text())[1])


def needing(program, reader):
    return pytest.param(reader, marks=pytest.mark.skipif(not shutil.which(program), reason=f"{program} is absent"))


LABELS = ["a b", "a_b", "é", "è", "x" * 300, "x" * 301, "1e5", "-:\\"]
MODELS = {
    "constant": ("var x >= 1, y <= -2, z\n{sense} {sign}(2*x - y + z + 7)\ns.t. objective: z >= -3 - x", 7),
    "no rows": ("var st >= -3, end >= -5 <= -1, free <= 0\n{sense} {sign}(st - end - free - 1/4)", -2.25),
    "keywords": (
        "var inflow >= 1, e1 >= 2, constant >= 3\n{sense} {sign}(inflow + e1 + 1)\ns.t. bounds: e1 >= constant",
        5,
    ),
    "labels": ("dim n\nparam d[n]\nvar e[n]\n{sense} {sign}sum(e)\ns.t. nan: e >= d", 28),
    "integers": ("var k integer >= 0, j integer >= -5/2\n{sense} {sign}(k + j)\ns.t. 2*k >= 5", 1),
}


@pytest.mark.parametrize("reader", [by_highs, needing("glpsol", by_glpk), needing("cbc", by_cbc)])
@pytest.mark.parametrize("sense", ["minimize", "maximize"])
@pytest.mark.parametrize("name", MODELS)
def test_other_solvers_reach_the_optimum_worked_by_hand(tmp_path, name, sense, reader):
    template, least = MODELS[name]
    model = lagrange.parse(template.format(sense=sense, sign="-" if sense == "maximize" else ""))
    instance = model.bind({"d": {label: k for k, label in enumerate(LABELS)}} if name == "labels" else {})
    for path in (tmp_path / "a.lp", tmp_path / "a.mps"):
        write_program(model.problem, instance, path)
    assert reader(tmp_path / "a.lp") == pytest.approx(-least if sense == "maximize" else least)
    assert reader(tmp_path / "a.mps") == pytest.approx(least)


def test_a_negated_objective_is_announced_and_lagrange_restores_it(run, root, tmp_path):
    folder, path = root / "examples" / "transportation", tmp_path / "dual.mps"
    assert "negated" in run("dual", folder / "model.opt", "--data", folder / "data", "-o", path).err
    assert lagrange.load(path).solve().primal.value == pytest.approx(17625)


@pytest.mark.parametrize("name", ["primal.mps", "primal.lp"])
def test_a_written_primal_keeps_its_names_and_the_signs_of_its_prices(run, root, tmp_path, name):
    folder = root / "examples" / "transportation"
    assert run("write", folder / "model.opt", "--data", folder / "data", "-o", tmp_path / name).status == 0
    highs = solved(tmp_path / name)
    assert highs.getObjectiveValue() == pytest.approx(17625)
    assert "x_San_Diego_Topeka" in highs.getLp().col_names_
    assert dict(zip(highs.getLp().row_names_, highs.getSolution().row_dual, strict=True)) == pytest.approx(
        {"capacity_Seattle": -2, "capacity_San_Diego": 0, "need_New_York": 27, "need_Chicago": 19, "need_Topeka": 14}
    )


def test_rows_are_written_with_their_variables_on_the_left(run, tmp_path):
    (tmp_path / "m.opt").write_text(
        "var k integer > 0 < 4, x\nmaximize x - k\ns.t. a: 1 <= x + k <= 6\nb: x - 2*k == 1 dual -y\nc: 9 >= 3*x + k"
    )
    assert run("write", tmp_path / "m.opt", "-o", tmp_path / "m.lp").status == 0
    lines = (tmp_path / "m.lp").read_text().splitlines()
    expected = ["a_lo_: + 1 k_ + 1 x_ >= 1", "a_hi_: + 1 k_ + 1 x_ <= 6", "b_: - 2 k_ + 1 x_ = 1", "1 <= k_ <= 3"]
    assert {*expected, "c_: + 1 k_ + 3 x_ <= 9"} <= {line.strip() for line in lines}


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("var x in {-1, 1}\nminimize x", "m.lp", "a set with gaps"),
        ("var x, y\nminimize x*y", "m.lp", "only a linear program"),
        ("var x >= 0\nminimize x", "m.txt", "only MPS and LP"),
    ],
)
def test_what_the_formats_cannot_hold_is_refused(run, tmp_path, text, name, cause):
    (tmp_path / "m.opt").write_text(text)
    outcome = run("write", tmp_path / "m.opt", "-o", tmp_path / name)
    assert (outcome.status, cause in outcome.err, (tmp_path / name).exists()) == (2, True, False)
