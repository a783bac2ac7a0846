import csv
import json
import os
import signal
import subprocess
import sys

import pytest

from lagrange.models import built_ins

COMMAND = [sys.executable, "-m", "lagrange"]


@pytest.fixture(autouse=True)
def in_the_examples(root, monkeypatch):
    monkeypatch.chdir(root / "examples")


def test_the_report_leads_with_both_values_and_the_verdict(run):
    status, out, err = run("solve", "homework.opt")
    words = " ".join(out.split())
    assert (status, err) == (0, "")
    assert words.index("p* = 5") < words.index("d* = 5") < words.index("Strong duality") < words.index("Variables x 2")
    assert "inside active mu 2 -2" in words


def test_the_report_says_each_thing_once_and_in_the_models_words(run, tmp_path):
    text = "var x[2], t; minimize x'*x + t^2; x >= [1, 2]; t >= 3; output prediction = 2*x"
    (tmp_path / "model.opt").write_text(text)
    words = " ".join(run("solve", tmp_path / "model.opt").out.split())
    assert (
        "multiplier = shadow price (x >= [1, 2])[1] active mu1 2 (x >= [1, 2])[2] active 4 t >= 3 active mu2 6" in words
    )
    assert "prediction" not in words and "prediction[2]" in run("solve", tmp_path / "model.opt", "--all").out
    assert list(json.loads(run("solve", tmp_path / "model.opt", "--json").out)["multipliers"]) == ["mu1", "mu2"]


def test_json_is_alone_on_standard_output(run):
    status, out, err = run("solve", "svm", "--data", "fruit.csv", "--target", "fruit", "--set", "C=10", "--json")
    report = json.loads(out)
    assert (status, report["duality"]) == (0, "strong")
    assert max(report["multipliers"]["margin"]) <= 10 + 1e-6
    assert "y is -1 for the class lemon, and 1 for the class orange" in err


def test_long_arrays_are_abridged_unless_all_is_asked_for(run):
    arguments = "solve", "svm", "--data", "fruit.csv", "--target", "fruit"
    assert run(*arguments).out.count("slack[") == 8
    assert run(*arguments, "--all").out.count("slack[") == 30


def test_the_reason_for_using_no_structured_method_is_printed_only_with_all(run):
    arguments = "solve", "svm", "--data", "fruit.csv", "--target", "fruit"
    assert "structured" not in run(*arguments).out + run(*arguments, "--json").out
    assert "No structured method was used: no array of data" in run(*arguments, "--all").out


def test_labels_stay_text_in_the_terminal_and_in_csv(run, tmp_path):
    (tmp_path / "m.opt").write_text('model m "[red]t"\ndim n\nparam d[n]\nvar x[n]\nminimize sum(x)\ns.t. need: x >= d')
    (tmp_path / "d.json").write_text(json.dumps({"d": {"=1+1": 1, "[/bold]": 2, "\x1b[2J": 3, "-4": 4}}))
    out = run("solve", tmp_path / "m.opt", "--data", tmp_path / "d.json", "--out", tmp_path / "out").out
    assert "[red]t" in out
    assert "need[[/bold]]" in out
    assert "\x1b" not in out
    header, *rows = csv.reader((tmp_path / "out" / "primal" / "x.csv").read_text().splitlines())
    assert header[1] == "x"
    assert {label: float(x) for label, x in rows} == pytest.approx({"'=1+1": 1, "[/bold]": 2, "\x1b[2J": 3, "-4": 4})


@pytest.mark.parametrize(
    ("text", "verdict"),
    [("var x\nminimize x\ns.t. low: x >= 2; high: x <= 1", "infeasible"), ("var x >= 0\nmaximize x", "unbounded")],
)
def test_no_optimum_is_an_answer(run, tmp_path, text, verdict):
    (tmp_path / "m.opt").write_text(text)
    status, out, _ = run("solve", tmp_path / "m.opt")
    assert status == 0
    assert f"The problem is {verdict}" in out


def test_no_verdict_is_status_1(run):
    status, out, _ = run("solve", "svm", "--data", "fruit.csv", "--target", "fruit", "--time-limit", "1e-9")
    assert status == 1
    assert "No verdict" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve svn", "no file or built-in model called svn"),
        ("solve transportation", "Is a directory"),
        ("solve svm", "no data for X, y"),
        ("solve svm --data absent.json", "cannot read absent.json"),
        ("solve svm --data fruit.csv", "--target"),
        ("solve svm --data fruit.csv --target fruit --set c=1", "nearest declared name is C"),
        ("solve svm --data fruit.csv --target fruit --set C=big", "no number"),
        ("solve svm --data fruit.csv --target fruit --set C=-1", "declared > 0"),
        ("solve svm --data fruit.csv --target fruit --encoding rot13", "not a text encoding"),
        ("solve homework.opt --target fruit", "table of samples"),
        ("solve homework.opt --tol nan", "tolerance"),
        ("solve homework.opt --solver abacus", "abacus"),
        ("solve homework.opt --out fruit.csv", "cannot make the folder"),
        ("dual svm -o absent/dual.opt", "cannot write"),
        ("models svn", "choose one of"),
        ("derivate svm", "No such command"),
    ],
)
def test_a_fault_is_status_2_with_a_message(run, arguments, message):
    status, _, err = run(*arguments.split())
    assert status == 2
    assert message.lower() in err.lower()


def test_the_written_dual_runs_on_the_same_data(run, tmp_path):
    data = "--data", "network_flow/data", "--json"
    assert run("dual", "network_flow/model.opt", "-o", tmp_path / "dual.opt") == (0, "", "")
    values = [
        json.loads(run("solve", m, *data).out)["primal"]["value"]
        for m in (tmp_path / "dual.opt", "network_flow/model.opt")
    ]
    assert values == pytest.approx([128, 128])


def test_models_lists_and_prints_the_built_ins(run):
    assert [line.split()[0] for line in run("models").out.splitlines()] == list(built_ins())
    assert run("models", "lasso").out == built_ins()["lasso"].read_text("utf-8")


def test_deriving_imports_no_numerical_library_and_ignores_the_hash_seed():
    script = """
import sys, lagrange, lagrange.app.cli
from lagrange.models import built_ins
for name in [*built_ins(), "network_flow/model.opt", "production/model.opt"]:
    print(lagrange.load(name).dual())
assert not {"cvxpy", "pandas", "scipy", "sympy", "highspy"} & set(sys.modules)
"""
    printed = {
        subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    }
    assert len(printed) == 1


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_ctrl_c_stops_with_no_traceback(tmp_path):
    os.mkfifo(tmp_path / "slow.json")
    command = [*COMMAND, "solve", "svm", "--data", tmp_path / "slow.json"]
    heeding = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **heeding) as child,
        open(tmp_path / "slow.json", "w"),
    ):
        child.send_signal(signal.SIGINT)
        assert (child.wait(30), child.stderr.read().strip()) == (130, "interrupted")
