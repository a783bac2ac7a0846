"""The time to a Lagrangian bound, beside HiGHS: python benchmarks/relaxation.py [FOLDER]

Times are processor seconds, from data in memory. HiGHS runs branch and cut on the whole model until its
bound is as good. The assignment also gets a hand-written subgradient method, which proves nothing of its last bound.
The instances are seeded, unless FOLDER has tables in assignment/data and commitment/data.
"""

import sys
import tempfile
import time
from pathlib import Path

import highspy
import numpy as np

import lagrange
from lagrange.app.lp_file import write_program

PATIENCE = 120
NEAR_ENOUGH = 3e-5
"""A peer stops once its bound is within this share of lagrange's."""

ASSIGNMENT = """
dim I, J
param cost[I, J], use[I, J], cap[I]
var x[I, J] binary
minimize sum(cost[i, j]*x[i, j] for i in I, j in J)
subject to
  assign: sum(x[i, j] for i in I) == 1  for j in J
  knap: sum(use[i, j]*x[i, j] for j in J) <= cap[i]  for i in I
"""
COMMITMENT = """
dim G, T
param pmin[G], pmax[G], noload[G], mc[G], startup[G], up[G] integer, down[G] integer, demand[T]
var u[G, T] binary, v[G, T] binary, w[G, T] binary, p[G, T] >= 0
minimize sum(noload[g]*u[g, t] + mc[g]*p[g, t] + startup[g]*v[g, t] for g in G, t in T)
subject to
  load: sum(p[g, t] for g in G) >= demand[t]  for t in T
  reserve: sum(pmax[g]*u[g, t] for g in G) >= 1.1*demand[t]  for t in T
  limits: pmin[g]*u[g, t] <= p[g, t] <= pmax[g]*u[g, t]  for g in G, t in T
  logic: u[g, t] - (t > 1)*u[g, t - 1] == v[g, t] - w[g, t]  for g in G, t in T
  minup: sum(v[g, k] for k in max(1, t - up[g] + 1)..t) <= u[g, t]  for g in G, t in T
  mindown: sum(w[g, k] for k in max(1, t - down[g] + 1)..t) <= 1 - u[g, t]  for g in G, t in T
"""


def assignment(agents=10, jobs=100):
    random = np.random.default_rng(0)
    use = random.integers(5, 26, (agents, jobs))
    return {"cost": random.integers(10, 51, use.shape), "use": use, "cap": np.floor(0.8 * use.sum(1) / agents)}


def commitment(units=20, hours=24):
    random = np.random.default_rng(0)
    pmax = random.integers(50, 450, units)
    return {
        "pmax": pmax,
        "pmin": pmax // 4,
        "noload": random.uniform(400, 1000, units),
        "mc": 28 - pmax / 40 + random.uniform(0, 2, units),
        "startup": 10 * pmax,
        "up": 1 + pmax // 60,
        "down": 1 + pmax // 60,
        "demand": pmax.sum() * (0.65 - 0.22 * np.cos(2 * np.pi * np.arange(hours) / hours)),
    }


def timed(function, *arguments, **keywords):
    start = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start


def by_highs(path, target=None):
    """Return the LP's bound, or with a target that of branch and cut."""
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(path))
    highs.setOptionValue("time_limit", float(PATIENCE))
    highs.setOptionValue("solve_relaxation", target is None)
    if target is not None:
        highs.cbMipInterrupt.subscribe(lambda event: event.interrupt(event.data_out.mip_dual_bound >= target))
    if highs.run() == highspy.HighsStatus.kError:
        raise RuntimeError(f"HiGHS failed on {path}")
    return highs.getObjectiveValue() if target is None else highs.getInfo().mip_dual_bound


def best_knapsack(profits, weights, capacity):
    useful, best = np.flatnonzero(profits > 0), np.zeros(capacity + 1)
    taken = np.zeros((profits.size, capacity + 1), bool)
    for item in useful:
        with_item = best[: best.size - weights[item]] + profits[item]
        taken[item, weights[item] :] = with_item > best[weights[item] :]
        np.maximum(best[weights[item] :], with_item, out=best[weights[item] :])
    chosen = np.zeros(profits.size)
    for item in useful[::-1]:
        chosen[item] = taken[item, capacity]
        capacity -= weights[item] * taken[item, capacity]
    return chosen


def by_subgradients(values, target):
    """Take Polyak's steps toward a value 1% past the best bound, and halve them when they stop gaining."""
    cost, use, cap = values["cost"], values["use"].astype(int), values["cap"].astype(int)
    prices, best, factor, idle = np.sort(cost, 0)[1], -np.inf, 1.0, 0
    while best < target and factor > 1e-6:
        x = np.array([best_knapsack(*agent) for agent in zip(prices - cost, use, cap, strict=True)])
        bound, slope = prices.sum() + ((cost - prices) * x).sum(), 1 - x.sum(0)
        best, idle = (bound, 0) if bound > best else (best, idle + 1)
        factor, idle = (factor / 2, 0) if idle == 15 else (factor, idle)
        prices = prices + factor * (1.01 * best - bound) / max(1, slope @ slope) * slope
    return best


def main(folder=None):
    lagrange.parse(ASSIGNMENT).solve(assignment(3, 9), relax=["assign"], bound_only=True)  # This loads the libraries.
    print("| model | method | bound | seconds |\n| --- | --- | --- | --- |")
    for text, generate, relax in ((ASSIGNMENT, assignment, ["assign"]), (COMMITMENT, commitment, ["load", "reserve"])):
        model, name = lagrange.parse(text), generate.__name__
        instance = model.bind(Path(folder, name, "data") if folder else generate())
        report, seconds = timed(model.solve, instance, relax=relax, bound_only=True, time_limit=PATIENCE)
        proof = "proven best" if report.dual.status == "optimal" else "not proven best"
        rows = {f"lagrange, {proof}": (report.dual.value, seconds)}
        target = report.dual.value * (1 - NEAR_ENOUGH)
        with tempfile.TemporaryDirectory() as scratch:
            write_program(model.problem, instance, path := Path(scratch, "model.mps"))
            rows["HiGHS, LP relaxation"] = timed(by_highs, path)
            rows["HiGHS, branch and cut"] = timed(by_highs, path, target)
        if generate is assignment:
            rows["subgradients in NumPy"] = timed(by_subgradients, instance.values, target)
        for method, (bound, seconds) in rows.items():
            print(f"| {name} | {method} | {bound:.2f} | {seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:2])
