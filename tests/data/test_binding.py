import numpy as np
import pytest
from scipy import sparse

import lagrange


def bind(declarations, data):
    return lagrange.parse(f"{declarations}\nvar unknown\nminimize unknown^2").bind(data)


@pytest.mark.parametrize(
    ("declarations", "data", "sizes"),
    [
        ("dim m, n; param A[m, n]", {"A": np.ones((2, 3))}, {"m": 2, "n": 3}),
        ("dim n; param z[n - 1]", {"z": [1, 2]}, {"n": 3}),
        ("dim T; param s[0..T]", {"s": [1, 2, 3]}, {"T": 2}),
        ("dim m, n; param a[m + 2*n], b[m]", {"a": np.ones(7), "b": [1]}, {"m": 1, "n": 3}),
        ("dim m, n; param a[m - n], b[m]", {"a": [1], "b": np.ones(5)}, {"m": 5, "n": 4}),
        ("dim n", {"n": np.array(4.0)}, {"n": 4}),
        ("dim n; dim k = n + 1; param a[n], b[k]", {"a": [1], "b": [1, 2]}, {"n": 1, "k": 2}),
        ("dim n; param c[n] = [1, 2, 3]", {}, {"n": 3}),
        ("dim n; param c[n]", {"c": [[1], [2]]}, {"n": 2}),
    ],
)
def test_sizes_come_from_shapes_or_by_name(declarations, data, sizes):
    values = bind(declarations, data).values
    assert {name: values[name] for name in sizes} == sizes


def test_defaults_may_use_other_data_and_give_way_to_it():
    declarations = "dim n; param a[n]; param b[n] default 2*a; param C default 1"
    values = bind(declarations, {"a": [1, 2], "C": 5}).values
    assert values["b"].tolist() == [2, 4]
    assert values["C"] == 5


def test_big_arrays_are_neither_copied_nor_made_dense():
    dense, huge = np.ones((5, 5)), sparse.eye_array(10**6)
    values = bind("dim m, n; param A[m, m] >= 0; param P[n, n] pd", {"A": dense, "P": huge}).values
    assert values["A"] is dense
    assert values["P"].nnz == 10**6


def test_infinite_entries_pass():
    assert bind("param u[2] > 0", {"u": [1, "inf"]}).values["u"].tolist() == [1, np.inf]


def test_entries_outside_a_filter_are_zero_whatever_the_data_holds():
    instance = bind("param d[i in 2, j in 2 if i < j] > 0", {"d": [[None, 3], [-1, 0]]})
    assert instance.values["d"].tolist() == [[0, 3], [0, 0]]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_definiteness_does_not_depend_on_units(form):
    bind("param P[2, 2] pd", {"P": form([[1e12, 0], [0, 1e-9]])})
    root = np.random.default_rng(0).normal(size=(6, 2)) * np.logspace(-4, 4, 6)[:, None]
    bind("param P[6, 6] psd", {"P": form(root @ root.T)})
    bind("param P[2, 2] psd", {"P": form(np.zeros((2, 2)))})
    with pytest.raises(lagrange.LagrangeError, match="least eigenvalue is -1"):
        bind("param P[2, 2] psd", {"P": form([[1e12, 0], [0, -1]])})


@pytest.mark.parametrize(
    ("declarations", "data", "message"),
    [
        ("dim n; param a[n], b[n]", {"a": [1, 2, 3], "b": [1, 2]}, "b has 2 entries, but should have 3: .* a has 3"),
        ("dim k = 3; param a[k]", {"a": [1, 2]}, "should have 3"),
        ("dim k = 3", {"k": 4}, "k must be 3"),
        ("dim T >= 2; param a[T]", {"a": [1]}, "T must be at least 2"),
        ("dim n; param a[2*n]", {"a": [1, 2, 3]}, "a has 3 entries"),
        ("dim n; param a[n]", {"a": []}, "at least 1"),
        ("dim n", {}, "size n is not known"),
        ("dim n", {"n": 2.5}, "whole number"),
        ("dim n", {"n": float("nan")}, "whole number"),
        ("dim n; var x[n]", {"n": 10**12}, "too large"),
        ("dim n; var X[n, n]", {"n": 10**6}, "X is too large"),
        ("param A[2, 2]", {"A": [[1, 2], [3]]}, "ragged"),
        ("param A[2, 2]", {"A": [1, 2]}, "declared as a matrix"),
        ("param a[2]", {"a": 1}, "single value"),
        ("param a[2]", {"a": [1, "two"]}, r"a\[2\] is 'two', not a number"),
        ("param a[2]", {"a": [1, None]}, r"a\[2\] is missing"),
        ("param a[2]", {"a": np.ma.masked_equal([1, 2], 2)}, r"a\[2\] is missing"),
        ("param a[2]", {"a": [1, 2j]}, "complex"),
        ("param a", {"a": 10**400}, "not a number"),
        ("param a > 0", {"a": 0}, "> 0, but a is 0"),
        ("param a[0..1] <= 1", {"a": [2, 0]}, r"a\[0\] is 2"),
        ("param u[2]; param a[i in 2] <= u[i]", {"u": [1, 2], "a": [1, 3]}, r"<= 2, but a\[2\] is 3"),
        ("param k integer", {"k": 1.5}, "integer"),
        ("param y[2] in {-1, 1}", {"y": [0, 1]}, "recode"),
        ("dim n; param at[2] in 1..n", {"n": 2, "at": [0, 1]}, "indices start at 1"),
        ("param A[2, 2] > 0", {"A": sparse.eye_array(2)}, r"A\[1, 2\] is 0"),
        ("param A[2, 2]", {"A": sparse.csr_array([[0, 0], [np.nan, 1]])}, r"A\[2, 1\] is missing"),
        ("param A[2, 2] symmetric", {"A": [[1, 2], [3, 1]]}, r"A\[1, 2\] is 2 and A\[2, 1\] is 3"),
        ("param A[2, 2] symmetric", {"A": sparse.csr_array([[1, 2], [3, 1]])}, "symmetric"),
        ("param P[2, 2] pd", {"P": np.ones((2, 2))}, "singular"),
        ("param P[2, 2] psd", {"P": [[0, 1], [1, 0]]}, "eigenvalue is -1"),
        ("param C default 1", {"c": 10}, "rename c to C"),
        ("param price, cost", {"cost": 1}, "no data for price"),
    ],
)
def test_faults_are_named_at_their_declaration(declarations, data, message):
    with pytest.raises(lagrange.LagrangeError, match=message) as caught:
        bind(declarations, data)
    assert caught.value.line == 1


def test_a_stray_name_is_noted_with_the_nearest():
    (note,) = bind("param cost, weight", {"cost": 1, "weight": 2, "costs": 3}).notes
    assert "costs" in note
    assert note.endswith("nearest declared name is cost.")


def test_an_index_that_only_data_can_check():
    model = lagrange.parse("dim n; param lag[n] integer; var x[n]; minimize sum(x[i - lag[i]]^2 for i in n)")
    model.bind({"lag": [0, 1, 2]})
    with pytest.raises(lagrange.LagrangeError, match="out of range at i = 2: the index is 0"):
        model.bind({"lag": [0, 2, 2]})
