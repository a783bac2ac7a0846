"""Which algorithms the table offers for a saddle-point problem, and why it offers none."""

import numpy as np
import pytest

from lagrange.solve.structured import dense, selection
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.operators import Unstructured
from lagrange.solve.structured.saddle import BlockMatrix, SaddleProblem
from lagrange.solve.structured.scalar_functions import Function

FREE = SeparableCost.concatenate([SeparableCost.zero(6)])
SQUARES, L1, BOX = FREE.plus(quadratic=1), FREE.plus(l1_weight=1), FREE.restricted(0, 1)


@pytest.fixture(autouse=True)
def only_dense_algorithms(monkeypatch):
    monkeypatch.setattr(selection, "ALGORITHMS", dense.ALGORITHMS)


def offered(x_cost, u_cost, matrix):
    saddle = SaddleProblem(x_cost, u_cost, BlockMatrix.of(matrix))
    return [name for name, _ in selection.applicable_algorithms(saddle, None, None)]


@pytest.mark.parametrize(
    ("x_cost", "u_cost", "names"),
    [
        (SQUARES, SQUARES, ["direct factorization"]),
        (L1, SQUARES, ["interior point"]),
        (SQUARES, BOX.plus(quadratic=1), ["Newton", "interior point"]),
        (SQUARES, BOX, ["interior point"]),
    ],
)
def test_each_problem_gets_its_algorithms_in_order(x_cost, u_cost, names):
    assert offered(x_cost, u_cost, np.ones((6, 6))) == names


def test_a_refusal_is_one_short_sentence_with_advice(monkeypatch):
    monkeypatch.setattr(dense, "MOST_UNKNOWNS", 5)
    exponential = FREE.with_function(Function.EXPONENTIAL, np.ones(6), 1)
    with pytest.raises(Unstructured, match="try making one quadratic") as refusal:
        offered(exponential, exponential, np.ones((6, 6)))
    assert len(str(refusal.value)) < 120


def test_data_that_is_nearly_all_zeros_is_left_to_a_sparse_solver():
    with pytest.raises(Unstructured, match="sparse enough"):
        offered(SQUARES, SQUARES, np.diag([1.0, 0, 0, 0, 0, 0]))
