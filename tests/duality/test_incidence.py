import copy

from hypothesis import given, settings
from hypothesis import strategies as st

from lagrange.algebra.nodes import ZERO, Symbol
from lagrange.algebra.normal import entry
from lagrange.algebra.terms import partition
from lagrange.duality.incidence import IndexedList, IndexedSum

NAMES = st.lists(st.sampled_from("abc"), max_size=2)
QUICK = settings(max_examples=40, derandomize=True, deadline=None)


@QUICK
@given(st.lists(st.tuples(st.integers(0, 4), st.lists(NAMES, max_size=3)), max_size=12))
def test_an_indexed_list_agrees_with_a_plain_one(changes):
    indexed, plain = IndexedList(set), []
    for position, items in changes:
        before, twin = list(plain), copy.copy(indexed)
        if position < len(plain):
            indexed.replace(plain[position], *items)
            assert plain[position] not in indexed
            plain[position : position + 1] = items
        else:
            end = indexed.end
            for item in items:
                indexed.append(item)
            assert indexed.since(end) == items
            plain += items
        assert (list(indexed), list(twin)) == (plain, before)
        assert indexed.holding("a") == [item for item in plain if "a" in item]


@QUICK
@given(st.lists(st.tuples(st.sampled_from([-1, 1]), NAMES), max_size=12))
def test_an_indexed_sum_agrees_with_adding_expressions(addends):
    indexed, plain = IndexedSum(ZERO), ZERO
    for sign, names in addends:
        addend = sum((entry(Symbol(name, "var")) for name in names), ZERO + 1) * sign
        indexed.add(addend)
        plain += addend
        assert list(indexed.expr.terms.items()) == list(plain.terms.items())
        assert indexed.holding("a") == partition(plain, ["a"])[0]
