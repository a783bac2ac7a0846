"""Sets, tuples and labels in what a reader sees of a derivation."""

import re

import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

import lagrange
from tests import random_sets

NETWORK = """
set N
set S within N
set A within N * N
set TOLLED within A
param c[A] > 0, u[A] > 0, b[N] default 0, s in N, t in N
"""
BALANCE = "sum(x[i, k] for (i, k) in A) - sum(x[k, j] for (k, j) in A)"
FLOW = f"""{NETWORK}
var x[A] >= 0
minimize sum(c[i, j]*x[i, j] for (i, j) in A)
subject to
  balance: {BALANCE} == b[k]  for k in N  dual -pi
  limit: x[i, j] <= u[i, j]  for (i, j) in A  dual mu
"""
ARCS = [("a", "b"), ("a", "c"), ("b", "c"), ("c", "b"), ("b", "d"), ("c", "d")]
DATA = {
    "N": list("abcd"),
    "S": ["c"],
    "TOLLED": [("b", "d")],
    "c": dict(zip(ARCS, [1, 4, 1, 1, 5, 1], strict=True)),
    "u": dict(zip(ARCS, [2, 3, 1, 1, 4, 3], strict=True)),
    "b": {"a": -3, "d": 3},
    "s": "a",
    "t": "d",
}


def on_one_line(page):
    return " ".join(str(page).split())


def test_the_dual_of_a_flow_prices_nodes_and_arcs():
    dual = lagrange.parse(FLOW).dual()
    assert "pi[j] - pi[i] - mu[i, j] <= c[i, j] for (i, j) in A" in on_one_line(dual)
    assert "s in N, t in N" in str(dual)
    # One unit goes a-b-c-d at 3, and two go a-c-d at 5.
    assert lagrange.parse(str(dual)).solve(DATA).primal.value == pytest.approx(13)


def test_every_page_keeps_the_tuples():
    model = lagrange.parse(FLOW.replace("c[i, j]*x[i, j]", "c[i, j]*x[i, j]^2") + 'x["a", "b"] <= 1')
    pages = [
        model.lagrangian(),
        model.dual_function(),
        model.dual(),
        model.kkt(),
        model.derive(),
        model.sensitivity("c"),
    ]
    for page in pages:
        assert re.search(r"\(i, j\) (in|∈) A", str(page))
        assert r"(i, j) \in A" in page.latex()
        assert not re.search(r'\b[AN]\.[12"]', str(page) + page.latex())


def test_latex_declares_sets_and_escapes_labels():
    latex = lagrange.parse(f'{NETWORK} var y[N]\nminimize y["R&D_1"]^2').latex()
    assert r"A \subseteq N \times N" in latex
    assert r"s \in N" in latex
    assert r"b = 0 \text{ by default}" in latex
    assert r"y_{\text{R\&D\_1}}" in latex


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            f'var x[A] >= 0\nminimize c\'*x\n{BALANCE} == (k == "d") - (k == "a") for k in N dual -pi',
            ['maximize pi["d"] - pi["a"]', "pi[j] - pi[i] <= c[i, j] for (i, j) in A"],
        ),
        (
            f"var x[A]\nminimize 1/2*sum(c[i, j]*x[i, j]^2 for (i, j) in A)\n{BALANCE} == b[k] for k in N dual -v",
            ["output x[(i, j) in A] = (v[j] - v[i])/c[i, j]"],
        ),
        (
            "var x[A] >= 0\nmaximize c'*x\nx[i, j] <= 1 for (i, j) in TOLLED dual p\nsum(x) <= 2 dual q",
            ["p[i, j] + q >= c[i, j] for (i, j) in TOLLED", "q >= c[i, j] for (i, j) in A if (i, j) not in TOLLED"],
        ),
        (
            "var y[N] >= 0\nmaximize b'*y\ny[S] <= 1 dual p\nsum(y) <= 2 dual q",
            ["var p[S] >= 0", "(i in S)*p[i] + q >= b[i] for i in N"],
        ),
        (
            "var x[A] >= 0\nmaximize c'*x\nsum(x[k, :]) + sum(x[:, k]) <= 1 for k in N dual p",
            ["p[i] + p[j] >= c[i, j] for (i, j) in A"],
        ),
        (
            "set K\nset R within A * K\nparam w[R]\nvar x[R] >= 0\nmaximize w'*x\n"
            "sum(x[i, j, k] for (i, j, k) in R) <= u[i, j] for (i, j) in A dual p",
            ["p[i, j] >= w[i, j, k] for (i, j, k) in R"],
        ),
        (
            "dim T\nparam d[N, T], w[A]\nvar v[N, T]\nminimize sum(d .* v)\n"
            "w[i, j]*(v[i, h] - v[j, h]) <= 1 for (i, j) in A, h in T dual p",
            ["sum(w[j, i]*p[j, i, h] for (j, i) in A) - sum(w[i, j]*p[i, j, h] for (i, j) in A) == d[i, h]"],
        ),
    ],
    ids=["labels", "recovery", "subset of arcs", "slice by a subset", "slice by a key", "triples", "arcs by period"],
)
def test_duals_read_as_by_hand(body, expected):
    printed = on_one_line(lagrange.parse(NETWORK + body).dual())
    assert [line for line in expected if line not in printed] == []


def test_the_printed_dual_of_a_maximum_flow_finds_the_minimum_cut():
    model = lagrange.parse(
        f"{NETWORK} var x[(i, j) in A] in [0, u[i, j]]\nmaximize sum(x[s, j] for (s, j) in A)\n"
        f"{BALANCE} == 0 for k in N if k != s and k != t"
    )
    ends = [["abcd".index(arc[end]) for arc in ARCS] for end in (0, 1)]
    expected = maximum_flow(csr_array((list(DATA["u"].values()), ends), shape=(4, 4)), 0, 3).flow_value
    assert lagrange.parse(str(model.dual())).solve(DATA).primal.value == pytest.approx(expected)


def test_a_sum_of_a_slice_is_typeset_over_its_members():
    model = lagrange.parse(f"{NETWORK} var x[A] >= 0\nminimize sum(x[:, t])")
    assert r"\sum_{(i, t) \in A} x_{it}" in model.latex()


@pytest.mark.parametrize("seed", range(3))
def test_random_programs_over_sets(seed):
    random_sets.check(seed)
