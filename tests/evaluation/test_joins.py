"""Sums over look-ups agree with plain loops, and their work follows the members."""

import itertools
import tracemalloc

import numpy as np
import pytest

import lagrange
from lagrange.evaluation import joins
from lagrange.evaluation.evaluate import Evaluator
from lagrange.solve.conic.lowering import lower

HEAD = """
dim V, E, T
param a[E] in 1..V, b[E] in 1..V, c[E] in 1..V, w[E], p[V], q[V, T]
var x[E, T]
"""
SUMS = [
    ("k in V", "x[e, t]", "e", "b[e] == k"),
    ("k in V", "abs(p[k] - w[e]*q[a[e], t])*x[e, t]", "e", "b[e] == k"),
    ("k in V", "x[e, t]", "e", "b[e] == k and w[e] > q[k, t]"),
    ("e in E", "x[f, t]", "f", "a[f] == b[e] and b[f] == a[e]"),
    ("e in E", "w[e]*w[f]*x[f, t]", "f", "a[f] == b[e]"),
    ("e in E", "x[f, t]", "f", "a[f] == b[e] and c[f] == c[e] and b[f] == a[e] and w[f] < w[e]"),
    ("e in E", "abs(w[e] - w[f])*x[f, t]", "f", "a[f] == b[e] and b[f] == a[e]"),
    ("k in V", "x[f, t]", "ef", "a[e] == k and b[f] == k and a[f] != b[e] and c[f] == b[e] and c[e] == a[f]"),
    ("k in V", "w[e]*x[f, t]", "ef", "a[e] == k and b[e] == a[f] and b[f] == k"),
]


def written(outer, summand, bound, condition):
    return f"sum({summand} for {', '.join(f'{index} in E' for index in bound)} if {condition})"


def data_on(a, b, c, nodes):
    random = np.random.default_rng(0)
    sizes = {"w": (a.size,), "p": (nodes,), "q": (nodes, 2), "x": (a.size, 2)}
    numbers = {name: random.integers(-3, 4, shape).astype(float) for name, shape in sizes.items()}
    return {"V": nodes, "E": a.size, "T": 2, "a": a, "b": b, "c": c, **numbers}


def evaluated_and_lowered(case, data):
    """Return the sum's value, and the program that states it as an equation."""
    outer, total = case[0], written(*case)
    text = f"{HEAD}subject to {total} == 0 for {outer}, t in T\noutput o[{outer}, t in T] = {total}"
    problem = lagrange.parse(text).problem
    return Evaluator(data).array(problem.outputs[0].value), lower(problem, Evaluator(data))


def by_loops(case, data):
    outer, summand, bound, condition = case
    names = {name: np.pad(value, [(1, 0)] * value.ndim) for name, value in data.items() if np.ndim(value)}
    code = compile(f"{summand} if {condition} else 0", "", "eval")
    result = np.zeros((data[outer[-1]], 2))
    for row, t, *members in itertools.product(*map(range, result.shape), *[range(data["E"])] * len(bound)):
        indices = dict(zip([outer[0], "t", *bound], np.add([row, t, *members], 1), strict=True))
        result[row, t] += eval(code, names | indices)
    return result


@pytest.mark.parametrize("members", [0, 25])
@pytest.mark.parametrize("case", SUMS)
def test_a_join_agrees_with_loops(case, members, monkeypatch):
    monkeypatch.setattr(joins, "_FEW_PAIRS", -100)
    data = data_on(*np.random.default_rng(1).integers(1, 4, (3, members)), nodes=3 if "abs" not in case[1] else 9)
    value, lowered = evaluated_and_lowered(case, data)
    expected, program = by_loops(case, data), lowered.program
    np.testing.assert_allclose(value, expected)
    np.testing.assert_allclose(-(program.A @ data["x"].ravel())[lowered.rows[0]], expected)


@pytest.mark.parametrize("case", SUMS)
def test_a_hub_costs_no_more_than_its_arcs(case):
    spokes, hub = np.arange(2, 4002), np.ones(4000, int)
    data = data_on(np.append(hub, spokes), np.append(spokes, hub), np.append(spokes, spokes), nodes=4001)
    tracemalloc.start()
    evaluated_and_lowered(case, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * data["E"]


def test_the_totals_at_a_hub_get_columns_and_keep_the_optimum():
    spokes, hub = np.arange(2, 202), np.ones(200, int)
    model = lagrange.parse(
        "dim V, E, T; param a[E] in 1..V, b[E] in 1..V, w[E, T]; var x[E, T] >= 0; maximize dot(w, x)\n"
        "subject to sum(x[f, t] for f in E if a[f] == b[e]) <= t for e in E, t in T"
    )
    w = np.random.default_rng(0).random((400, 2))
    report = model.solve({"V": 201, "a": np.append(hub, spokes), "b": np.append(spokes, hub), "w": w})
    assert report.duality == "strong"
    assert report.dual.value == pytest.approx((w[:200].max(0) + w[200:].sum(0)) @ [1, 2])


def test_infinite_data_that_a_filter_excludes_stays_out_of_sums():
    model = lagrange.parse(
        "dim V, E; param b[E] in 1..V, cap[E]; var x[E] in [0, 5]\n"
        "maximize sum(x) + sum(cap[e]*(x[e] - 1) for e in E if cap[e] < inf)\n"
        "subject to\n"
        "  sum(x[e] - cap[e] for e in E if b[e] == k and cap[e] < inf) <= 0 for k in V\n"
        "  sum(cap[e]*x[e] for e in 1..f if cap[e] < inf) <= 100 for f in E\n"
        "  x[e] <= 2*cap[e] for e in E if cap[e] < inf"
    )
    report = model.solve({"V": 2, "b": [1, 1, 1, 2], "cap": [1, np.inf, 2, np.inf]})
    assert report.duality == "strong" and report.dual.value == pytest.approx(16)
    assert report.primal["x"] == pytest.approx([0, 5, 3, 5])
