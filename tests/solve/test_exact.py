from fractions import Fraction

import numpy as np
import pytest
import sympy

import lagrange


def test_a_homework_lp_reads_in_fractions():
    text = """var x >= 0, y >= 0, z >= 0; maximize 2*x + 3*y + z/7
    subject to a: 2*x + y + z <= 4; b: x + 2*y + z <= 4 dual q
    output product = x*q; output root = sqrt(x)"""
    report = lagrange.parse(text).solve(exact=True)
    assert report.exact and report.gap == 0 and report.dual.value == Fraction(20, 3)
    exact = report.to_dict()["exact"]
    assert exact["primal"] == {"x": "4/3", "y": "4/3", "z": "0"}
    assert exact["multipliers"] == exact["shadow_prices"] == {"a": "1/3", "b": "4/3"}
    assert exact["reduced_costs"] == {"x": "0", "y": "0", "z": "-32/21"}
    assert exact["outputs"] == {"product": "16/9"} and report.outputs["root"] == pytest.approx((4 / 3) ** 0.5)


def test_ridge_on_decimal_data_is_its_closed_form_exactly():
    tenths = np.random.default_rng(0).integers(-30, 30, (6, 4))
    report = lagrange.load("ridge").solve(
        {"X": tenths[:, :3] / 10, "y": tenths[:, 3] / 10, "lambda": 1 / 3}, exact=True
    )
    X, y = sympy.Matrix(tenths[:, :3]) / 10, sympy.Matrix(tenths[:, 3]) / 10
    (weights,) = report.primal.variables.values()
    assert list(weights) == list((X.T * X + sympy.eye(3) / 3).solve(X.T * y))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("var x; minimize abs(3*x - 1) + x^2", "1/9"),
        ("var x; minimize max(x, 1 - 2*x, x/2)", "1/3"),
        ("var x; minimize huber(x - 3, 1) + 3*x^2", "14/3"),
        ("var x >= 0, y >= 0; minimize x + y\ns.t. 3*x + 3*y >= 1", "1/3"),
        ("var x >= 0; minimize x^2", "0"),
        ("param P[2, 2] pd = [[2, 1], [1, 2]]; var x[2]; minimize x'*P*x\ns.t. x[1] >= 1", "3/2"),
        ("param u = inf; var x[2] <= u; maximize x[1] - x[2]^2\ns.t. 7*x[1] <= x[2]", "1/196"),
    ],
)
def test_kinks_ties_and_inverses(text, value):
    report = lagrange.parse(text).solve(exact=True)
    assert report.exact and str(report.primal.value) == str(report.dual.value) == value


@pytest.mark.parametrize("text", ["var x; minimize x", "var x; minimize x\ns.t. x >= 1; x <= 1 - 1e-13"])
def test_no_proof_is_claimed_where_there_is_none(text):
    report = lagrange.parse(text).solve(exact=True)
    assert not report.exact and report.to_dict()["exact"] is None and "no exact proof" in report.notes[0]
    assert report.duality != "strong" or report.primal.value == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("var x; minimize exp(x) - x", "linear or quadratic"),
        ("var x; minimize x\ns.t. x^2 <= 2", "linear or quadratic"),
        ("var x[301] >= 0; minimize sum(x)", "at most 300"),
    ],
)
def test_refusals(text, words):
    with pytest.raises(lagrange.LagrangeError, match=words):
        lagrange.parse(text).solve(exact=True)
