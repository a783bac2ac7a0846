"""From a model's text to the solver's input, beside vectorized hand-written cvxpy: python benchmarks/indexed.py

Both end with the matrices that Clarabel takes. Times are processor seconds, the best of nine; memory is the peak
that tracemalloc sees. Growth is from a problem with a tenth of the entries.
"""

import time
import tracemalloc

import cvxpy as cp
import numpy as np
import pandas as pd
from scipy import sparse

import lagrange
from lagrange.duals import derive
from lagrange.evaluation.evaluate import Evaluator
from lagrange.solve.conic.lowering import lower
from lagrange.solve.conic.through_cvxpy import prepared

TRANSPORT = """
dim plants, markets
param cost[plants, markets], supply[plants], demand[markets]
var x[plants, markets] >= 0
minimize sum(cost[i, j]*x[i, j] for i in plants, j in markets)
subject to
  sum(x[i, j] for j in markets) <= supply[i]  for i in plants
  sum(x[i, j] for i in plants) >= demand[j]   for j in markets
"""
LOT_SIZING = """
dim T
param demand[T], cost[T], hold[T], cap
var make[T] >= 0, stock[0..T] >= 0
minimize sum(cost[t]*make[t] + hold[t]*stock[t] for t in 1..T)
subject to
  stock[0] == 0
  stock[t] == stock[t - 1] + make[t] - demand[t]  for t in 1..T
  make[t] <= cap  for t in 1..T
"""
FLOW = """
dim V, E
param tail[E] in 1..V, head[E] in 1..V
param cost[E], cap[E], supply[V]
var f[E] >= 0
minimize sum(cost[e]*f[e] for e in E)
subject to
  sum(f[e] for e in E if tail[e] == v) - sum(f[e] for e in E if head[e] == v) == supply[v]  for v in V
  f[e] <= cap[e]  for e in E
"""
FLOW_ON_A_SET = """
set NODES
set ARCS within NODES * NODES
param cost[ARCS], cap[ARCS], supply[NODES]
var f[ARCS] >= 0
minimize sum(cost[i, j]*f[i, j] for (i, j) in ARCS)
subject to
  sum(f[k, j] for (k, j) in ARCS) - sum(f[i, k] for (i, k) in ARCS) == supply[k]  for k in NODES
  f[i, j] <= cap[i, j]  for (i, j) in ARCS
"""


def transport_data(entries, random):
    n = round(entries**0.5)
    return {"cost": random.random((n, n)), "supply": 1 + random.random(n), "demand": random.random(n)}


def transport(cost, supply, demand):
    x = cp.Variable(cost.shape, nonneg=True)
    return cp.Problem(cp.Minimize(cp.sum(cp.multiply(cost, x))), [x.sum(axis=1) <= supply, x.sum(axis=0) >= demand])


def lot_sizing_data(entries, random):
    return {name: random.random(entries) for name in ("demand", "cost", "hold")} | {"cap": 1.0}


def lot_sizing(demand, cost, hold, cap):
    make, stock = cp.Variable(demand.size, nonneg=True), cp.Variable(demand.size + 1, nonneg=True)
    constraints = [stock[0] == 0, stock[1:] == stock[:-1] + make - demand, make <= cap]
    return cp.Problem(cp.Minimize(cost @ make + hold @ stock[1:]), constraints)


def flow_data(entries, random):
    nodes = entries // 10
    tail, head = random.integers(1, nodes + 1, (2, entries))
    supply = np.bincount(tail - 1, minlength=nodes) - np.bincount(head - 1, minlength=nodes)
    return {"tail": tail, "head": head, "cost": random.random(entries), "cap": np.full(entries, 2.0), "supply": supply}


def flow(tail, head, cost, cap, supply):
    at = (np.concatenate([tail, head]) - 1, np.tile(np.arange(cost.size), 2))
    incidence = sparse.csr_array((np.repeat([1.0, -1.0], cost.size), at), shape=(supply.size, cost.size))
    f = cp.Variable(cost.size, nonneg=True)
    return cp.Problem(cp.Minimize(cost @ f), [incidence @ f == supply, f <= cap])


def labelled_flow_data(entries, random):
    """Return series that are keyed by the names of the nodes."""
    nodes = entries // 10
    names = pd.Index([f"node {number}" for number in range(nodes)])
    tail, head = np.divmod(random.choice(nodes**2, entries, replace=False), nodes)
    arcs = pd.MultiIndex.from_arrays([names[tail], names[head]])
    supply = np.bincount(tail, minlength=nodes) - np.bincount(head, minlength=nodes)
    return {
        "cost": pd.Series(random.random(entries), arcs),
        "cap": pd.Series(2.0, arcs),
        "supply": pd.Series(supply, names),
    }


def labelled_flow(cost, cap, supply):
    arcs = cost.index
    tail, head = (
        supply.index.get_indexer(names)[codes] + 1 for names, codes in zip(arcs.levels, arcs.codes, strict=True)
    )
    return flow(tail, head, cost.to_numpy(), cap.reindex(arcs).to_numpy(), supply.to_numpy())


def from_text(text, data):
    model = lagrange.parse(text)
    lowered = lower(derive(model.problem).primal, Evaluator(model.bind(data).values))
    return prepared(lowered.program, "CLARABEL", {})


def by_hand(build, data):
    return build(**data).get_problem_data("CLARABEL")


def seconds(*calls):
    """The calls take turns, so that a slow spell of the machine falls on all of them."""

    def once(work, *arguments):
        start = time.process_time()
        work(*arguments)
        return time.process_time() - start

    return np.min([[once(*call) for call in calls] for _ in range(9)], axis=0)


def peak(work, *arguments):
    tracemalloc.start()
    work(*arguments)
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most


def blocks(count):
    """Stages that each have variables of their own, tied to the stage before."""
    lines = ["dim n", "param A[n, n], c[n], d[n]", *(f"var x{k}[n] >= 0" for k in range(count))]
    lines += ["minimize " + " + ".join(f"sum(c[i]*x{k}[i] for i in n)" for k in range(count)), "subject to"]
    lines += [f"x{k}[i] >= sum(A[i, j]*x{k - 1}[j] for j in n) + d[i] for i in n" for k in range(1, count)]
    return "\n".join(lines)


def main():
    print(f"{'':26}{'lagrange':>10}{'cvxpy':>9}{'ratio':>7}{'time growth':>13}{'memory growth':>15}")
    for title, text, build, make_data, entries in (
        ("transportation, 300 x 300", TRANSPORT, transport, transport_data, 90_000),
        ("lot sizing, T = 100,000", LOT_SIZING, lot_sizing, lot_sizing_data, 100_000),
        ("flow, 200,000 arcs", FLOW, flow, flow_data, 200_000),
        ("flow on a set of arcs", FLOW_ON_A_SET, labelled_flow, labelled_flow_data, 200_000),
    ):
        small, large = (make_data(size, np.random.default_rng(0)) for size in (entries // 10, entries))
        ours, theirs, tenth = seconds((from_text, text, large), (by_hand, build, large), (from_text, text, small))
        slower = ours / tenth
        larger = peak(from_text, text, large) / peak(from_text, text, small)
        print(f"{title:26}{ours:8.3f} s{theirs:7.3f} s{ours / theirs:7.2f}{slower:13.1f}{larger:15.1f}")
    derived, printed = seconds(
        (lambda text: derive(lagrange.parse(text).problem), blocks(100)),
        (lambda text: str(lagrange.parse(text).dual()), blocks(100)),
    )
    print(f"100 blocks of variables, from text: derived in {derived:.2f} s, and printed too in {printed:.2f} s")


if __name__ == "__main__":
    main()
