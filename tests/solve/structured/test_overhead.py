"""What surrounds a structured solve: its proof needs no cone program, and a large model is told why it has none."""

import warnings

import numpy as np
import pytest

import lagrange
from lagrange.app.streams import plain_warnings
from lagrange.duals import derive
from lagrange.errors import SlowSolveWarning
from lagrange.evaluation.evaluate import Evaluator
from lagrange.solve.conic import side_solver
from lagrange.solve.conic.checking import Checker
from lagrange.solve.conic.slater import has_slater_point_nearby, is_slater_point
from lagrange.solve.structured import method

NUCLEAR = 'dim n; param A[n, n]; var X[n, n]; minimize norm(X - A, "nuc") + lambda_max(X + X\'); subject to abs(X) <= 1'


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("minimize -sum(sqrt(x))", [1, 2], True),
        ("minimize -sum(sqrt(x))", [1, 0], False),
        ("minimize -sum(sqrt(x - 1))", [1 + 1e-12, 2], False),
        ("minimize -sqrt(sqrt(x[1]) - 1)", [1, 2], False),
        ("minimize -sum(log(x)); subject to sum(x) == 3; x <= 2", [1, 2], True),
        ("minimize -sum(log(x)); subject to sum(x) == 3", [1, 2 + 1e-12], False),
        ("minimize sum(x); subject to norm(x) <= 5", [3, 3], True),
        ("minimize sum(x); subject to norm(x) <= 5", [3, 4], False),
        ("minimize sum(x); subject to sqrt(x[1]) + x[2] >= 1", [0, 4], False),
        ("minimize -log_det([[x[1], 1], [1, x[2]]])", [1, 2], True),
        ("minimize -log_det([[x[1], 1], [1, x[2]]])", [1, 1 + 1e-12], False),
        ("minimize sum(x); subject to [[x[1], 1], [1, x[2]]] >> 0", [1, 1], False),
        ("minimize quad_over_lin(x[1], x[2])", [0, 0], False),
    ],
)
def test_a_point_on_an_edge_does_not_prove_slaters_condition(text, x, expected):
    checker = Checker(derive(lagrange.parse(f"var x[2]; {text}").problem).primal, Evaluator({}))
    assert is_slater_point(checker, checker.check({"x": np.array(x, float)})) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('var X[2, 2]; minimize sum(X); subject to norm(X, "fro") <= 1', True),
        ('var X[2, 2]; minimize sum(X); subject to norm(X, "fro") <= 1; X[1, 1] >= 1', False),
        ("var X[2, 2] psd; minimize sum(X); subject to X[1, 2] == 0", True),
        ("var X[2, 2] psd; minimize sum(X); subject to X[2, 2] == 0", False),
    ],
)
def test_a_slater_point_is_found_near_an_optimum_only_if_there_is_one(text, expected):
    checker = Checker(derive(lagrange.parse(text).problem).primal, Evaluator({}))
    assert has_slater_point_nearby(checker, {"X": np.diag([1.0, 0])}) == expected


def test_an_entropic_transport_is_proven_without_a_cone_program(any_size, monkeypatch):
    monkeypatch.delattr(side_solver, "lower")
    text = """dim n; param C[n, n]; var P[n, n] >= 0; minimize sum(C .* P) - 0.1*sum(entr(P))
    subject to sum(P[i, j] for j in n) == 1 for i in n; sum(P[i, j] for i in n) == 1 for j in n"""
    assert lagrange.parse(text).solve({"C": np.random.default_rng(0).random((12, 12))}).duality == "strong"


def test_a_large_model_is_told_why_it_is_slow_before_it_is_lowered(any_size, monkeypatch, capsys):
    monkeypatch.setattr(method, "_COSTLY_ENTRIES", 100 * method._SYMMETRIC_COST)
    monkeypatch.setattr(side_solver, "lower", lambda *_: 1 / 0)
    model, data = lagrange.parse(NUCLEAR), {"A": np.eye(10)}
    with pytest.warns(SlowSolveWarning, match="No fast method applies: ") as caught, pytest.raises(ZeroDivisionError):
        model.solve(data)
    assert caught[0].filename == __file__
    with plain_warnings(), pytest.raises(ZeroDivisionError):
        model.solve(data)
    assert capsys.readouterr().err == f"{caught[0].message}\n"
    for quiet in ({"data": data, "solver": "SCS"}, {"data": {"A": np.eye(9)}}):
        with warnings.catch_warnings(action="error"), pytest.raises(ZeroDivisionError):
            model.solve(**quiet)
