"""The solvers get the same program with cvxpy as without it."""

import numpy as np
import pytest

import lagrange
from lagrange.duals import derive
from lagrange.evaluation.evaluate import Evaluator
from lagrange.solve.conic.lowering import lower
from lagrange.solve.conic.native import prepared_natively
from lagrange.solve.conic.through_cvxpy import prepared_by_cvxpy

SIMPLEX = "var x[3] >= 0\nminimize x[1] + 2*x[2] + 3*x[3] {}\nsubject to\nsum(x) == 2\n{}"


@pytest.mark.parametrize(
    ("solver", "text", "status"),
    [
        ("HIGHS", SIMPLEX.format("", "x[1] <= 1"), "optimal"),
        ("CLARABEL", SIMPLEX.format("", "x[1] <= 1"), "optimal"),
        ("CLARABEL", SIMPLEX.format("+ sum_squares(x) + (x[1] - x[2])^2", ""), "optimal"),
        ("CLARABEL", SIMPLEX.format("+ sum(exp(x)) + sum(x^1.5)", "norm(x) <= 1.2"), "optimal"),
        ("CLARABEL", "var x\nminimize x^2 + x", "optimal"),
        *((solver, SIMPLEX.format("", "x >= 1"), "infeasible") for solver in ("HIGHS", "CLARABEL")),
        *((solver, "var x <= 1\nminimize x", "unbounded") for solver in ("HIGHS", "CLARABEL")),
    ],
)
def test_points_multipliers_and_statuses_agree_with_cvxpy(solver, text, status):
    program = lower(derive(lagrange.parse(text).problem).primal, Evaluator({})).program
    # A row at the end puts the cones out of the solvers' order.
    if status == "optimal" and program.b.size:
        program = program.with_rows("zero", np.eye(1, program.q.size, 2), np.array([-0.5]))
    ours, theirs = (prepare(program, solver, {})() for prepare in (prepared_natively, prepared_by_cvxpy))
    assert ours.status == theirs.status == status
    assert ours.x == pytest.approx(theirs.x, abs=1e-7)
    assert ours.z == pytest.approx(theirs.z, abs=1e-7)
