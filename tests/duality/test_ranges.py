"""Ranges whose ends hold max and min, and filters that leave out infinite bounds."""

import numpy as np
import pytest
from scipy.optimize import linprog

import lagrange

COVER = """
dim T
param w integer >= 1, c[T] > 0, d[T]
var x[T] >= 0
minimize c'*x
subject to sum(x[k] for k in {}) >= d[t] for t in T dual p
"""
BACK, AHEAD = "max(1, t - w + 1)..t", "t..min(T, t + w - 1)"


@pytest.mark.parametrize(("window", "adjoint", "direction"), [(BACK, AHEAD, 1), (AHEAD, BACK, -1)])
@pytest.mark.parametrize("width", [1, 3, 9])
def test_the_adjoint_of_a_window_looks_the_other_way(window, adjoint, direction, width):
    dual = str(lagrange.parse(COVER.format(window)).dual())
    assert f"sum(p[t] for t in {adjoint.replace('t', 'k')}) <= c[k]" in dual
    cost, need = np.array([3, 1, 4, 1, 5]), np.array([2, 7, 1, 8, 2])
    lags = direction * np.subtract.outer(range(5), range(5))
    expected = linprog(cost, -1.0 * ((lags >= 0) & (lags < width)), -need).fun
    assert lagrange.parse(dual).solve({"w": width, "c": cost, "d": need}).primal.value == pytest.approx(expected)


@pytest.mark.parametrize("test", ["u[i] < inf", "u[i] != inf", "-u[i] > -inf"])
def test_a_filter_leaves_out_infinite_bounds(test):
    model = lagrange.parse(
        f"dim n\nparam c[n], u[n]\nvar x[n] >= 0\nmaximize c'*x\nsum(x) <= 10\nx[i] <= u[i] for i in n if {test} dual p"
    )
    dual, data = str(model.dual()), {"c": [5, 1, 3], "u": [2, np.inf, 4]}
    assert "if u[i] < inf" in dual
    for side, report in ((model, "dual"), (lagrange.parse(dual), "primal")):
        solution = getattr(side.solve(data), report)
        assert solution.value == pytest.approx(26)
        assert solution["p"] == pytest.approx([4, 0, 2], abs=1e-6)


def test_the_dual_of_a_filtered_mean_divides_by_the_entries_that_count():
    model = lagrange.parse("dim n; param c[n]; var x; minimize x^2 + mean(pos(c[i] - x) for i in n if c[i] > 0)")
    data = {"c": [1, -1, 3, -1, -1]}
    assert lagrange.parse(str(model.dual())).solve(data).primal.value == pytest.approx(1.75)  # at x = 1/2
