"""The table of methods: which one is taken, and what the report says of the structured one."""

import subprocess
import sys

import numpy as np
import pytest

import lagrange
from lagrange.solve import solve
from lagrange.solve.methods import CONIC_ONLY, ConicMethod
from lagrange.solve.options import Limits
from lagrange.solve.task import DeclinedError

X = np.random.default_rng(0).normal(size=(2500, 20))
LARGE = {"X": X, "y": X[:, 0] + np.cos(X[:, 1])}
REGRESSION = "dim n, p; param X[n, p], y[n]; var w[p]; minimize "


@pytest.mark.parametrize(
    ("text", "data", "options", "reason"),
    [
        ("var x; minimize x^2", None, {}, "no array of data or kernel has 50,000 entries"),
        (REGRESSION + "norm(y - X*w)^2", LARGE, {"solver": "CLARABEL"}, "a solver was named"),
        (REGRESSION + "norm(y - X*w, 3)", LARGE, {}, "conjugate"),
        ("var x in {0, 1}; minimize x", None, {}, "not known to be convex"),
    ],
)
def test_the_report_says_why_no_structured_method_was_used(text, data, options, reason):
    report = lagrange.parse(text).solve(data, **options)
    assert report.duality == "strong" and reason in report.why_not_structured


def test_a_structured_solve_has_no_such_reason():
    report = lagrange.parse(REGRESSION + "norm(y - X*w)^2").solve(LARGE)
    assert (report.primal.solver, report.why_not_structured) == ("direct factorization", None)


def test_a_method_that_gives_up_leaves_the_problem_to_the_next():
    class GivesUp(ConicMethod):
        name = "structured"

        def solve(self, task):
            raise DeclinedError("it is too hard")

    model = lagrange.parse("var x; minimize (x - 2)^2 + 3")
    report = solve(model.problem, model.bind(), Limits(), methods=[GivesUp(), ConicMethod()])
    assert report.primal.value == pytest.approx(3) and report.why_not_structured == "it is too hard"


def test_convex_methods_alone_refuse_a_nonconvex_model():
    model = lagrange.parse("var x; minimize -x^2; subject to x <= 1; x >= 0")
    with pytest.raises(lagrange.LagrangeError, match="convex"):
        solve(model.problem, model.bind(), Limits(), methods=CONIC_ONLY)


def test_the_entry_and_the_report_load_no_solver():
    code = "import sys, lagrange.solve.report.record; print({'scipy', 'cvxpy', 'highspy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
