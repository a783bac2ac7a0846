"""Declaring and using sets: other spellings, and misuse."""

import pytest

import lagrange
from lagrange.errors import LagrangeError

HEAD = """set N, K
set S within N
set A within N * N
param c[A]
var x[A] >= 0, y[N] >= 0
minimize sum(x) + sum(y)
"""


@pytest.mark.parametrize(
    ("typed", "standard"),
    [
        ("set B within (N cross K);", "set B within N * K"),
        ("set B in {N, K}, M ordered", "set B within N * K, M"),
        ("param r symbolic in N", "param r in N"),
        ("var f{(i, j) in A} >= 0, <= c[i, j];", "var f[(i, j) in A] >= 0 <= c[i, j]"),
        ("out {i in N}: sum {(i, j) in A} x[i, j] >= 1", "out: sum(x[i, j] for (i, j) in A) >= 1 for i in N"),
        ("low[(i, j) in A; i != j]: x_ij >= 1", "low: x[i, j] >= 1 for (i, j) in A if i != j"),
        ("y['New York'] >= card(S)", 'y["New York"] >= S'),
        ("y[i] >= 1 ∀ i ∈ N if i ∉ S", "y[i] >= 1 for i in N if i not in S"),
        ("sum(x[i, j] for i in N, j in N if (i, j) in A) >= 1", "sum(x[i, j] for (i, j) in A) >= 1"),
    ],
)
def test_other_spellings(typed, standard):
    assert str(lagrange.parse(HEAD + typed)) == str(lagrange.parse(HEAD + standard))


@pytest.mark.parametrize(
    ("line", "cause", "mend"),
    [
        ("x[i] >= 1 for i in N", "does not name one member of A", "a tuple in N * N"),
        ("x[i, k] >= 1 for i in N, k in K", "k is in K, where a member of N", "check the order"),
        ("y[k] >= 1 for k in K", "k is in K", "set K within N"),
        ("y[i] >= 1 for i, j in A", "too many indices", "for (i, j) in A"),
        ("y[i] >= 1 for (i, j, k) in A", "does not match the members of A", "for (i, j) in A"),
        ("y[i] >= 1 for i in N - S", "is no set", "i in N if i not in S"),
        ("var z[N - S]", "is no set", "i in N if i not in S"),
        ("y[i] >= 1 for i in N diff S", "no operators", "i in N if i not in S"),
        ("y[i] >= 1 for (i, k) in N * K", "is no set", "i in N, j in K"),
        ('y[i] >= 1 for i in {"a", "b"}', "a list of labels", "if c in {"),
        ("y[paris] >= 1", "paris is not declared", '"paris"'),
        ('y["a"] >= "b"', "text, not a number", "a label stands in a subscript"),
        ("sum(y[K]) >= 1", "K is not declared within N", "for i in K"),
        ("x[i, :] >= 1 for i in N", "depends on A", "for (i, j) in A"),
        ('set M = {"a", "b"}', "come from the data", "M.csv"),
        ("set OUT{N} within N", "takes no indices", "for (i, j) in OUT"),
        ("set B within c", "c is no set", "the name of a set"),
    ],
)
def test_misuse(line, cause, mend):
    with pytest.raises(LagrangeError) as refusal:
        lagrange.parse(HEAD + line)
    message = str(refusal.value)
    assert message.startswith("model:7:")
    assert cause in message
    assert mend in message
