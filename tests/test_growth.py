"""Large models give right answers, and the work for them is counted, never timed."""

import cProfile

import numpy as np
import pytest
from scipy.optimize import linprog

import lagrange
from lagrange.algebra import normal
from lagrange.duals import derive
from lagrange.evaluation.evaluate import Evaluator
from lagrange.solve.conic import side_solver
from lagrange.solve.conic.lowering import lower

PLAN = "dim T\nparam d[T], c[T]\nvar x[T] in [0, 1], y[T] in [0, 1]\nminimize c'*x + 2*sum(y)\nsubject to\n"
T = 120
BELOW = np.tril(np.ones((T, T)))


def plan_data():
    random = np.random.default_rng(0)
    return {"d": random.random(T), "c": 1 + 2 * random.random(T)}


@pytest.mark.parametrize(
    ("row", "on_x", "on_y", "on_d", "totals"),
    [
        ("cumsum(x) >= cumsum(d)", BELOW, 0 * BELOW, BELOW, 1),
        ("3*cumsum(x) + cumsum(y)/2 >= 2*cumsum(d)", 3 * BELOW, BELOW / 2, 2 * BELOW, 1),
        ("c .* cumsum(x) + cumsum(y) >= cumsum(d)", plan_data()["c"][:, None] * BELOW, BELOW, BELOW, 2),
        ("sum(x[k] for k in t..T) + sum(y[k] - d[k] for k in 1..t) >= 0 for t in T", BELOW.T, BELOW, BELOW, 2),
        ("sum(x[k] for k in 1..t) >= sum(d[k] for k in 1..t - 1) for t in T", BELOW, 0 * BELOW, BELOW - np.eye(T), 1),
    ],
)
def test_like_running_sums_share_their_totals(row, on_x, on_y, on_d, totals):
    model, data = lagrange.parse(PLAN + "cover: " + row), plan_data()
    program = lower(derive(model.problem).primal, Evaluator(model.bind(data).values)).program
    assert program.q.size == (2 + totals) * T
    known = linprog([*data["c"], *[2] * T], -np.hstack([on_x, on_y]), -on_d @ data["d"], bounds=(0, 1))
    report = model.solve(data)
    assert report.duality == "strong"
    assert report.primal.value == pytest.approx(known.fun)
    assert report.multipliers["cover"] == pytest.approx(-known.ineqlin.marginals, abs=1e-6)


def test_a_running_sum_of_data_may_be_infinite():
    model = lagrange.parse("dim T\nparam d[T]\nvar x[T] in [0, 2]\nmaximize sum(x)\nsubject to\ncumsum(x) <= cumsum(d)")
    report = model.solve({"d": np.where(np.arange(T) == 100, np.inf, 1)})
    assert report.primal.value == pytest.approx(100 + 2 * (T - 100))


def test_the_subgradients_of_a_long_signal_take_one_solve(monkeypatch):
    model = lagrange.parse("dim n\nparam y[n]\nvar x[n]\nminimize sum_squares(x - y)/2 + tv(x)")
    data = {"y": np.random.default_rng(0).normal(size=600)}
    report, calls, run = model.solve(data), [], side_solver.run
    monkeypatch.setattr(side_solver, "run", lambda *arguments: calls.append(arguments) or run(*arguments))
    assert max(model.kkt().residuals(report, data).values()) < 1e-6
    assert len(calls) == 1


def written_out(count, domain, cost):
    lines = [f"var x{k} {domain}" for k in range(count)]
    lines += ["minimize " + " + ".join(cost.format(f"x{k}") for k in range(count)), "subject to"]
    return "\n".join(lines + [f"x{k} + x{(k + 1) % count} >= 3" for k in range(count)])


@pytest.mark.parametrize(
    ("domain", "cost", "each"), [("in [0, 9]", "{}", 1.5), ("", "{}^2", 2.25), (">= 0", "abs({} - 1)", 0.5)]
)
def test_deriving_written_out_rows_takes_steps_in_proportion(domain, cost, each):
    def steps(count):
        problem = lagrange.parse(written_out(count, domain, cost)).problem
        with cProfile.Profile() as profile:
            derive(problem)
        return sum(entry.callcount for entry in profile.getstats())

    assert steps(104) < 2.1 * steps(52)
    report = lagrange.parse(written_out(52, domain, cost)).solve({})
    assert (report.duality, report.dual.value) == ("strong", pytest.approx(52 * each))


def long_sum(letter, count):
    return "(" + " + ".join(f"{letter}{k}" for k in range(count)) + ")"


@pytest.mark.parametrize(
    "objective",
    [
        f"{long_sum('x', 120)}*{long_sum('y', 120)}",
        f"dot({long_sum('a', 120)}, {long_sum('x', 120)})",
        f"{long_sum('x', 10)}^20 - x0^3",
        "*".join(f"(x{k} + y{k})" for k in range(20)),
    ],
    ids=["two sums", "dot", "power", "chain"],
)
def test_a_long_product_is_refused_before_it_is_multiplied_out(objective, monkeypatch):
    names = {letter: ", ".join(f"{letter}{k}" for k in range(120)) for letter in "axy"}
    calls, multiply = [], normal._term_product
    monkeypatch.setattr(normal, "_term_product", lambda *terms: calls.append(terms) or multiply(*terms))
    with pytest.raises(lagrange.LagrangeError, match="more than 10,000 terms"):
        lagrange.parse("param {a}\nvar {x}, {y}\nminimize ".format(**names) + objective).dual()
    assert len(calls) < 2000


def test_like_terms_count_once_towards_the_limit():
    x = lagrange.parse("var x\nminimize x").problem.objective
    assert len(normal.product([x + k for k in range(1, 21)]).terms) == 21
