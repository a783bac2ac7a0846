"""How the time grows with a model's size, where a plain method would be quadratic: python benchmarks/growth.py

Times are processor seconds from the model's text, with those of child processes, and the best of two runs.
The peer is SciPy's HiGHS on a hand-written sparse LP, or for the signal, cvxpy with Clarabel.
It solves one side and checks nothing.
"""

import contextlib
import os

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.optimize import linprog

import lagrange

PLAN = "dim T; param d[T], c[T]; var x[T] in [0, 1]; minimize c'*x; subject to; cumsum(x) >= cumsum(d)"
SIGNAL = "dim n; param y[n]; var x[n]; minimize sum_squares(x - y)/2 + tv(x)"


def running_sums(size):
    random = np.random.default_rng(0)
    demand, cost = random.random(size), 1 + random.random(size)

    def by_hand():
        balance = sparse.hstack([sparse.eye(size), sparse.eye(size, k=-1) - sparse.eye(size)])
        linprog([*cost, *np.zeros(size)], A_eq=balance, b_eq=demand, bounds=[(0, 1)] * size + [(0, None)] * size)

    return lambda: solved(lagrange.parse(PLAN), {"d": demand, "c": cost}), by_hand


def kkt_of_a_signal(size):
    data = {"y": np.random.default_rng(0).normal(size=size)}

    def with_residuals():
        model = lagrange.parse(SIGNAL)
        assert max(model.kkt().residuals(solved(model, data), data).values()) < 1e-5

    def by_hand():
        x = cp.Variable(size)
        cp.Problem(cp.Minimize(cp.sum_squares(x - data["y"]) / 2 + cp.tv(x))).solve("CLARABEL")

    return with_residuals, by_hand


def written_out_rows(size):
    lines = [f"var x{k} in [0, 9]" for k in range(size)]
    lines += ["minimize " + " + ".join(f"{1 + k % 7}*x{k}" for k in range(size)), "subject to"]
    lines += [f"x{k} + x{(k + 1) % size} >= 3" for k in range(size)]

    def by_hand():
        rows = sparse.eye(size) + sparse.eye(size, k=1) + sparse.eye(size, k=1 - size)
        linprog(1 + np.arange(size) % 7, -rows, np.full(size, -3), bounds=(0, 9))

    return lambda: solved(lagrange.parse("\n".join(lines)), {}), by_hand


def long_product():
    x, y = ([f"{letter}{k}" for k in range(120)] for letter in "xy")
    with contextlib.suppress(lagrange.LagrangeError):
        lagrange.parse(f"var {', '.join(x + y)}\nminimize ({' + '.join(x)})*({' + '.join(y)})").dual()
        raise AssertionError("the product was not refused")


def solved(model, data):
    report = model.solve(data)
    assert report.duality == "strong"
    return report


def seconds(work):
    def once():
        start = sum(os.times()[:4])
        work()
        return sum(os.times()[:4]) - start

    return min(once(), once())


def main():
    print("| work | lagrange | peer | growth from a tenth of the size |\n| --- | --- | --- | --- |")
    for title, make, size in (
        ("`cumsum(x) >= cumsum(d)`, T = 20,000", running_sums, 20_000),
        ("`tv` of 10,000 entries, with KKT residuals", kkt_of_a_signal, 10_000),
        ("2,000 rows, each written out", written_out_rows, 2_000),
    ):
        tenth = seconds(make(size // 10)[0])
        ours, theirs = map(seconds, make(size))
        print(f"| {title} | {ours:.2f} s | {theirs:.2f} s | {ours / tenth:.1f} |", flush=True)
    print(f"A product of 14,400 terms is refused in {seconds(long_product):.2f} s.")


if __name__ == "__main__":
    main()
