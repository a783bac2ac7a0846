"""The adjoint of a cyclic shift is a cyclic shift."""

import cvxpy as cp
import numpy as np
import pytest

import lagrange
from lagrange.evaluation.evaluate import evaluate

STORAGE = """
dim T
param h integer, c[{0}], d[{0}]
var s[{0}] >= 0, x[{0}] >= 0
minimize sum(c[t]*x[t] + s[t]/10 for t in {0})
subject to s[{1}] == s[t] + x[t] - d[t] for t in {0} dual p
"""


@pytest.mark.parametrize(
    ("loop", "subscript", "shift", "adjoint"),
    [
        ("1..T", "mod(t, T) + 1", 1, "mod(t - 2, T) + 1"),
        ("1..T", "mod(t - 2, T) + 1", -1, "mod(t, T) + 1"),
        ("1..T", "mod(t + T - 2, T) + 1", -1, "mod(t, T) + 1"),
        ("1..T", "mod(t + h - 1, T) + 1", -7, "mod(t - h - 1, T) + 1"),
        ("0..T - 1", "mod(t + 3, T)", 3, "mod(t - 3, T)"),
    ],
)
def test_storage_on_a_cycle(loop, subscript, shift, adjoint):
    model = lagrange.parse(STORAGE.format(loop, subscript))
    dual = model.dual()
    assert f"p[{adjoint}]" in str(dual) and " if " not in str(dual)
    for periods in (1, 2, 5):
        c, d = 1 + np.random.default_rng(periods).random((2, periods))
        s, x = cp.Variable((2, periods), nonneg=True)
        balance = s[np.roll(np.arange(periods), -shift)] == s + x - d
        optimum = cp.Problem(cp.Minimize(c @ x + cp.sum(s) / 10), [balance]).solve("HIGHS")
        report = lagrange.parse(str(dual)).solve({"T": periods, "h": -7, "c": c, "d": d})
        assert report.primal.value == pytest.approx(optimum)
        assert report.primal["p"] == pytest.approx(balance.dual_value)


@pytest.mark.parametrize("loop", ["1..T", "2..T", "1..2*T", "0..T"])
@pytest.mark.parametrize("subscript", ["mod(t + 1, T)", "mod(2 - t, T)", "mod(2*t, T)", "T - 1 - mod(t + 2, T)"])
def test_only_one_period_of_a_plain_shift_is_solved_for_its_index(loop, subscript):
    text = f"dim T; var y[{loop}]; output o[k in -1..T] = sum(y[t] for t in {loop} if {subscript} == k)"
    for periods in (1, 2, 4):
        names = {"T": periods, "mod": np.mod}
        first, last = (eval(end, names) for end in loop.split(".."))
        t = np.arange(first, last + 1)
        found = evaluate(lagrange.parse(text).problem.outputs[0].value, {"T": periods, "y": 2.0**t})
        assert found == pytest.approx(np.bincount(eval(subscript, names | {"t": t}) + 1, 2.0**t, periods + 2))
