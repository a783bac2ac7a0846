import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from lagrange.errors import LagrangeError
from lagrange.evaluation.domains import domain_distance
from lagrange.evaluation.evaluate import Evaluator, evaluate
from lagrange.evaluation.evidence import DataEvidence
from lagrange.syntax.elaborate import elaborate
from lagrange.syntax.parser import parse_document


def output(text):
    return elaborate(parse_document(f"var unused\n{text}")).outputs[0].value


def value_and_peak(text, **values):
    tensor = output(text)
    tracemalloc.start()
    found = evaluate(tensor, values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return found, peak


def test_a_chain_of_products_copies_no_matrix():
    random = np.random.default_rng(0)
    X, y, a = random.normal(size=(20_000, 50)), random.normal(size=20_000), random.normal(size=20_000)
    text = "dim n, p; param X[n, p], y[n]; var a[n]; output o = 2*y .* (X*(X'*(y .* a)))"
    found, peak = value_and_peak(text, n=20_000, p=50, X=X, y=y, a=a)
    np.testing.assert_allclose(found, 2 * y * (X @ (X.T @ (y * a))))
    assert peak < X.nbytes / 4


def test_a_flow_on_an_arc_list_needs_no_incidence_matrix():
    random = np.random.default_rng(0)
    head, f = random.integers(1, 10_001, 30_000), random.random(30_000)
    text = "dim V, E; param head[E] in 1..V; var f[E]; output o[v in V] = sum(f[e] for e in E if head[e] == v)"
    found, peak = value_and_peak(text, V=10_000, E=30_000, head=head, f=f)
    np.testing.assert_allclose(found, np.bincount(head - 1, f, 10_000))
    assert peak < 30 * f.nbytes


@pytest.mark.parametrize(
    ("loop", "expected"),
    [
        ("1..t", np.cumsum),
        ("1..t - 1", lambda x: np.cumsum(x) - x),
        ("t..T", lambda x: np.cumsum(x[::-1])[::-1]),
        ("T if k <= t and k >= t - 2", lambda x: np.convolve(x, np.ones(3))[:-2]),
    ],
)
def test_running_sums_and_windows_need_no_triangle(loop, expected):
    x = np.random.default_rng(0).random(30_000)
    found, peak = value_and_peak(f"dim T; var x[T]; output o[t in T] = sum(x[k] for k in {loop})", T=x.size, x=x)
    np.testing.assert_allclose(found, expected(x))
    assert peak < 100 * x.nbytes


def test_an_atom_is_evaluated_only_on_the_entries_of_sparse_data():
    W, x = sparse.eye_array(50_000, k=1, format="csr") * 2, np.arange(50_000.0) ** 2
    for summand in (
        "W[i, j]*abs(x[i] - x[j]) for i in n, j in n",
        "2*abs(x[i] - x[j]) for i in n, j in n if W[i, j] > 1",
    ):
        text = f"dim n; param W[n, n]; var x[n]; output o = sum({summand})"
        assert evaluate(output(text), {"n": x.size, "W": W, "x": x}) == 2 * x[-1]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_zero_times_infinity_is_zero(form):
    A = form([[1.0, 0, 0], [0, 2, 0], [0, -1, 1], [1, 0, 3]])
    text = "dim m, n; param A[m, n], u[n]; output o = A*u"
    found = evaluate(output(text), {"m": 4, "n": 3, "A": A, "u": np.array([1, np.inf, 2])})
    assert found.tolist() == [1, np.inf, -np.inf, 7]


def test_what_a_filter_excludes_is_harmless():
    text = "dim n; param d[n]; var x[n]; output o = sum(log(x[i])/d[i] for i in n if d[i] > 0)"
    values = {"n": 3, "d": np.array([2.0, 0, -1]), "x": np.array([np.e, -5, np.nan])}
    assert evaluate(output(text), values) == pytest.approx(0.5)
    assert domain_distance(Evaluator(values), output(text).expr) == 0


def test_a_weight_of_zero_keeps_the_domain():
    tensor = output("dim n; param d[n]; var x[n]; output o = d'*sqrt(x)")
    assert domain_distance(Evaluator({"n": 2, "d": np.array([1.0, 0]), "x": np.array([4.0, -3])}), tensor.expr) == 3


def test_functions_of_matrices_are_read_in_batches():
    A = np.random.default_rng(0).normal(size=(3, 4, 2))
    text = "dim K, m, n; param A[K, m, n]; output o[k in K] = pinv(A[k])*ones(m)"
    np.testing.assert_allclose(evaluate(output(text), {"K": 3, "m": 4, "n": 2, "A": A}), np.linalg.pinv(A).sum(-1))


@pytest.mark.parametrize("body", ["x*x'", "sum(abs(x[i] - x[j]) for i in n, j in n if i < j)", "ones(n, n)"])
def test_an_array_too_large_for_memory_is_refused(body):
    with pytest.raises(LagrangeError, match="limit"):
        evaluate(output(f"dim n; var x[n]; output o = {body}"), {"n": 200_000, "x": np.ones(200_000)})


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_evidence_of_signs_and_spectra(form):
    matrix = output("dim n; param P[n, n]; output o = P")
    evidence = DataEvidence({"n": 3, "P": form([[0.1, 0, 0.6], [0, 2, 0], [0, 0, 0.9]])})
    assert evidence.extent(matrix.expr) == (0, 2)
    assert evidence.spectrum(matrix) == (0, 2)
    assert DataEvidence({"n": 2, "P": form([[1.0, 0], [0, -1e-9]])}).spectrum(matrix) == (-1e-9, 1)


@pytest.mark.parametrize("as_matrix", [np.array, sparse.csr_array])
def test_a_term_on_most_of_a_range_is_read_as_a_slice(as_matrix):
    n, random = 20_000, np.random.default_rng(0)
    x, A = random.normal(size=n), random.normal(size=(n, 2)).round()
    head = "dim n, p; param A[n, p], k; var x[n]; output o[i in n, j in p] ="
    terms = "x[i - 1] if i >= 2", "-A[i + 2, j]*x[i] if i + 2 <= n and i >= k", "k if i >= 3"
    text = head + " + ".join(f"({term} else 0)" for term in terms)
    found, peak = value_and_peak(text, n=n, p=2, A=as_matrix(A), x=x, k=2.5)
    expected = np.zeros((n, 2))
    expected[1:] += x[:-1, None]
    expected[2:-2] -= A[4:] * x[2:-2, None]
    expected[2:] += 2.5
    np.testing.assert_allclose(found, expected, atol=1e-12)
    assert peak < 8 * A.nbytes


def test_a_product_along_axes_that_lie_apart_copies_no_array():
    random = np.random.default_rng(0)
    X, w = random.normal(size=(100, 400, 5)), random.normal(size=(100, 5))
    text = "dim G, n, k; param X[G, n, k]; var w[G, k]; output o = sum(X[g]*w[g] for g in G)"
    found, peak = value_and_peak(text, G=100, n=400, k=5, X=X, w=w)
    np.testing.assert_allclose(found, (X * w[:, None]).sum((0, 2)))
    assert peak < X.nbytes / 4
