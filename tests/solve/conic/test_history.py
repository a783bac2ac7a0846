"""A sweep on the general path reuses what it lowered and its last vertex, and finds what separate solves find."""

import highspy
import numpy as np
import pytest
from scipy import sparse

import lagrange
from lagrange.duals import derive
from lagrange.evaluation.evaluate import Evaluator
from lagrange.learn.session import Session
from lagrange.solve.conic.affine_lowering import Linearizer
from lagrange.solve.conic.history import TermCache
from lagrange.solve.conic.lowering import lower
from lagrange.solve.options import Limits

HEAD = "dim m, n; param A[m, n], b[m], c[n]; param t > 0; param k in 1..n default 2\n"
LP = HEAD + "var x[n] >= 0; minimize c'*x; subject to rows: A*x >= b + t"


def data(m=5, n=4):
    random = np.random.default_rng(0)
    return {"A": random.random((m, n)), "b": random.random(m), "c": 1 + random.random(n), "t": 1.0}


@pytest.mark.parametrize(
    "text",
    [
        "var x[n]; minimize norm(A*x - t*b) + t*norm(x, 1) + sum(exp(x))",
        "let s = 2*t; let B = s*A; var x[n]; minimize max(B*x) + norm(x)^2; subject to abs(x) <= t; abs(x) <= 3",
        "var x[n] >= 0; minimize c'*x + sum(abs(x[j] - 1) for j in 1..k); subject to A*x >= b",
        "var x[j in n if c[j] > t]; minimize sum(x[j]^2 + x[j] for j in n if c[j] > t)",
        "var x[n]; minimize sum((t - 1)^2*huber(x, t)) + log_sum_exp(A*x); subject to sum(x) == 1",
    ],
)
def test_a_cached_lowering_equals_a_new_one_whatever_changed(text):
    model, values = lagrange.parse(HEAD + text), data()
    derivation = derive(model.problem)
    changes = [
        {},
        {"t": 1.3},
        {"k": 3},
        {"t": 1.0},
        {"A": sparse.csr_array(values["A"].round())},
        data(6, 3),
        {"t": 1.2},
    ]
    for problem in (derivation.primal, derivation.dual):
        cache, current = TermCache(), dict(values)
        for change in changes:
            current |= change
            cached, new = (
                lower(problem, Evaluator(model.bind(current).values), kept).program for kept in (cache, None)
            )
            np.testing.assert_array_equal(cached.A.toarray(), new.A.toarray())
            np.testing.assert_array_equal(cached.P.toarray(), new.P.toarray())
            for part in ("b", "q", "constant", "restricts"):
                np.testing.assert_array_equal(getattr(cached, part), getattr(new, part))


def test_data_that_is_changed_in_place_is_lowered_again():
    model, values, cache = lagrange.parse(LP), data(), TermCache()
    before = lower(model.problem, Evaluator(model.bind(values).values), cache).program.q.copy()
    values["c"] *= 2
    np.testing.assert_array_equal(
        lower(model.problem, Evaluator(model.bind(values).values), cache).program.q, 2 * before
    )


def swept(text, values, monkeypatch):
    """Return the terms that each point lowered, and the count of warm starts. The reports must equal cold ones."""
    session, lowered, starts = Session(lagrange.parse(text)), [], []
    add, set_basis = Linearizer._add, highspy.Highs.setBasis
    monkeypatch.setattr(Linearizer, "_add", lambda *args: lowered[-1].append(args[2]) or add(*args))
    monkeypatch.setattr(highspy.Highs, "setBasis", lambda *args: starts.append(set_basis(*args)))
    for t in (0.1, 0.5, 2.0):
        instance = session.model.bind(values | {"t": t})
        lowered.append([])
        cold = session.solve(instance, Limits())
        lowered[-1].clear()
        warm = session.solve(instance, Limits(warm=True))
        assert warm.duality == cold.duality == "strong"
        np.testing.assert_allclose(warm.primal["x"], cold.primal["x"], atol=1e-10)
        np.testing.assert_allclose(warm.multipliers["rows"], cold.multipliers["rows"], atol=1e-10)
    return lowered, starts


def test_a_sweep_lowers_its_matrix_once_and_starts_from_the_last_vertex(monkeypatch):
    lowered, starts = swept(LP, data(12, 20), monkeypatch)
    assert [sum("A" in term.names for term in terms) for terms in lowered] == [2, 0, 0]
    assert starts == [highspy.HighsStatus.kOk] * 4


def test_a_degenerate_program_is_solved_from_scratch(monkeypatch):
    twice = {"A": np.ones((2, 2)), "b": np.ones(2), "c": np.ones(2)}
    assert swept(LP, twice, monkeypatch)[1] == []
