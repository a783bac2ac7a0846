import json

import pytest

import lagrange


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("margin.right", "agrees on 8 instances"),
        ("margin.right_rescaled", "agrees on 8 instances"),
        ("soft.right", "agrees on 8 instances"),
        ("margin.wrong_factor", "constant factor: its optimum is 1/2 times"),
        ("margin.wrong_no_balance", "breaks weak duality"),
        ("soft.wrong_scale", "1/(2*mu) times"),
        ("soft.wrong_sense", "wrong sense"),
    ],
)
def test_the_acceptance_cases(run, shared, name, words):
    folder = shared / "cases" / "hand_duals"
    primal = folder / f"{name.partition('.')[0]}.opt"
    status, out, _ = run("check", primal, "--dual", folder / f"{name}.opt", "--instances", 8)
    assert (status, words in out, "proved" in out) == ("wrong" in name, True, False)


def test_the_counterexample_is_small_and_takes_no_file_of_the_users(run, tmp_path):
    (tmp_path / "model.opt").write_text("dim n\nparam c[n]\nvar x[n]\nminimize norm(x)^2\nx >= c")
    (tmp_path / "mine.opt").write_text("dim n\nparam c[n]\nvar u[n]\nmaximize c'*u - norm(u)^2/4")
    (tmp_path / "mine.counterexample.json").write_text("mine")
    for _ in range(2):
        status, out, _ = run("check", "model.opt", "--dual", "mine.opt", "--instances", 4)
        assert status == 1 and "--data mine.counterexample-2.json" in out
    assert (tmp_path / "mine.counterexample.json").read_text() == "mine"
    assert len(list(tmp_path.glob("*.json"))) == 2
    data = json.loads((tmp_path / "mine.counterexample-2.json").read_text())
    assert data["n"] <= 3
    assert lagrange.load("mine.opt").solve(data).primal.value > lagrange.load("model.opt").solve(data).primal.value


def test_faults_in_the_call_are_not_verdicts(run):
    assert run("check", "svm", "--dual", "absent.opt").status == 2
    assert run("check", "svm", "--dual", "svm", "--instances", 0).status == 2
