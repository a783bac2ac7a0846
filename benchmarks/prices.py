"""Checked prices of a large LP, beside one solve by hand: python benchmarks/prices.py [DATA.npz]

The LP chooses capacities for 1,000 scenarios of demand and availability, and has 84,000 rows. By hand, SciPy builds the
matrices and HiGHS solves them once, with no check. lagrange starts from the model's text. Times are processor seconds,
with those of child processes and without imports. The data is seeded, unless a file gives the model's params.
"""

import os
import sys

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

import lagrange

MODEL = """
dim plants, scenarios, periods
param invest[plants], mc[plants], hours[periods], prob[scenarios], demand[scenarios, periods], avail[scenarios, plants]
param lost_load = 3000
var capacity[plants] >= 0, make[scenarios, periods, plants] >= 0, short[scenarios, periods] >= 0
minimize invest'*capacity
  + sum(prob[s]*hours[t]*(mc'*make[s, t] + lost_load*short[s, t]) for s in scenarios, t in periods)
subject to
  balance: sum(make[s, t]) + short[s, t] == demand[s, t]  for s in scenarios, t in periods
  limit: make[s, t, k] <= avail[s, k]*capacity[k]  for s in scenarios, t in periods, k in plants
"""


def seeded_data(scenarios):
    random = np.random.default_rng(0)
    return {
        "invest": np.linspace(30e3, 250e3, 6),
        "mc": np.geomspace(150, 8, 6),
        "hours": np.full(12, 730.0),
        "prob": np.full(scenarios, 1 / scenarios),
        "demand": np.linspace(600, 1500, 12) * random.uniform(0.8, 1.2, (scenarios, 12)),
        "avail": random.uniform(0.6, 1, (scenarios, 6)),
    }


def by_hand(data):
    weights, plants = np.outer(data["prob"], data["hours"]).ravel(), data["mc"].size
    cells, flows = weights.size, weights.size * plants
    cost = np.concatenate([data["invest"], np.kron(weights, data["mc"]), 3000 * weights])
    shares = np.repeat(data["avail"], data["hours"].size, axis=0).ravel()
    available = sparse.coo_array((shares, (np.arange(flows), np.arange(flows) % plants)))
    limit = sparse.hstack([-available, sparse.eye_array(flows), sparse.coo_array((flows, cells))])
    made = sparse.kron(sparse.eye_array(cells), np.ones((1, plants)))
    balance = sparse.hstack([sparse.coo_array((cells, plants)), made, sparse.eye_array(cells)])
    return linprog(cost, limit, np.zeros(flows), balance, data["demand"].ravel()).fun


def checked(data, **options):
    report = lagrange.parse(MODEL).solve(data, time_limit=600, **options)
    assert report.duality == "strong" and not report.solved_apart, report.reason
    assert (report.ranges is not None) == bool(options), report.notes
    return report.primal.value


def timed(work, data, **options):
    start = sum(os.times()[:4])
    value = work(data, **options)
    return sum(os.times()[:4]) - start, value


def main(files):
    data = dict(np.load(files[0])) if files else seeded_data(1000)
    lagrange.parse(MODEL).solve(seeded_data(2))
    theirs, optimum = timed(by_hand, data)
    print(f"{'':28}{'lagrange':>10}{'SciPy':>9}{'ratio':>7}")
    for title, options in (("prices, with their check", {}), ("with ranges too", {"ranges": True})):
        ours, value = timed(checked, data, **options)
        assert abs(value - optimum) <= 1e-6 * abs(optimum)
        print(f"{title:28}{ours:8.1f} s{theirs:7.1f} s{ours / theirs:7.2f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
