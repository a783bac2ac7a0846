import json

import numpy as np
import pytest

import lagrange

FLOOR = "var x\nminimize x^2\nsubject to x >= 1\n"


def test_derive_writes_each_format(run, tmp_path):
    notes = lagrange.load("svm").derive()
    assert run("derive", "svm").out == f"{notes}\n"
    assert run("derive", "svm", "--format", "markdown").out == notes.markdown()
    assert run("derive", "svm", "--format", "latex", "-o", tmp_path / "svm.tex") == (0, "", "")
    assert (tmp_path / "svm.tex").read_text(encoding="utf-8") == notes.latex()
    assert run("derive", "svm", "--format", "word").status == 2


def test_dual_writes_each_format(run):
    dual = lagrange.load("svm").dual()
    assert dual.latex() in run("dual", "svm", "--format", "latex").out
    assert run("dual", "svm", "--format", "markdown").out == dual.markdown()
    names = {}
    exec(run("dual", "lp", "--format", "python").out, names)
    data = {"A": np.array([[1.0, 2.0]]), "b": np.array([4.0]), "c": np.array([1.0, 2.0])}
    (function,) = (value for name, value in names.items() if "dual" in name)
    assert function(**data)[0] == pytest.approx(4)


def test_dual_refuses_two_formats_at_once(run, tmp_path):
    assert run("dual", "lp", "--format", "latex", "-o", tmp_path / "dual.mps").status == 2
    assert not (tmp_path / "dual.mps").exists()


def test_solve_measures_the_kkt_conditions(run, tmp_path):
    (path := tmp_path / "floor.opt").write_text(FLOOR)
    out = run("solve", path, "--kkt").out
    assert "2x − μ = 0" in out and "complementary slackness" in out.partition("Residuals")[2]
    residuals = json.loads(run("solve", path, "--kkt", "--json").out)["kkt"]
    assert len(residuals) == 4 and max(residuals.values()) < 1e-6
    path.write_text(FLOOR + "x <= 0\n")
    status, out, err = run("solve", path, "--kkt", "--json")
    assert (status, json.loads(out)["kkt"]) == (0, None) and "cannot be measured" in err


@pytest.mark.parametrize("command", ["derive", "dual"])
def test_the_output_never_replaces_the_model(run, tmp_path, command):
    path = tmp_path / "floor.opt"
    path.write_text(FLOOR)
    assert run(command, path, "-o", tmp_path / ".." / tmp_path.name / "floor.opt").status == 2
    assert path.read_text() == FLOOR


@pytest.mark.parametrize(
    ("name", "words"),
    [("empty.opt", "no statements"), ("a.csv", "--data"), ("empty", "mean empty.opt?"), ("SVM", "mean svm?")],
)
def test_what_is_no_model_is_named_as_such(run, tmp_path, monkeypatch, name, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.opt").write_text("# to do\n")
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    result = run("derive", name)
    assert result.status == 2 and words in result.err
