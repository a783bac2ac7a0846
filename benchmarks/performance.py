"""The table of docs/performance.md: python benchmarks/performance.py [ROW ...] [--shrink FACTOR]

Each contender runs in a process of its own, on one thread. The table goes to standard output, and each measurement to
standard error as it is made.
"""

import argparse
import importlib.util
import math
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

import numpy as np  # noqa: E402

PATIENCE = 120
"""Processor seconds, after which a contender is stopped."""
RUNS, QUICK = 15, 2
"""In one turn a contender has up to this many runs, started within this many seconds."""
TURNS = 3
"""The two contenders of a line take turns, so that a slow spell of the machine falls on both. The best run counts."""
NEAR_ENOUGH = 1e-6
"""The gap that hand-written cvxpy must reach to count."""
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass
class Result:
    name: str
    seconds: float
    megabytes: float = math.nan
    found: dict | None = None
    """None if it was stopped, or failed."""
    gap: float = math.nan
    again: Callable | None = None

    def __str__(self):
        if self.found is None:
            return f"{self.name}: unfinished at {self.seconds:.3g} s"
        gap = "" if math.isnan(self.gap) else f", gap {abs(self.gap):.0e}".replace("0e+00", "0")
        return f"{self.name}: {self.seconds:.3g} s, {self.megabytes:.0f} MB{gap}"


def processor_seconds():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def peak_bytes():
    return RSS_UNIT * max(resource.getrusage(own).ru_maxrss for own in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def in_child(pipe, contender, arguments, path, patience):
    import contenders

    imported = peak_bytes()
    data, times, peaks = dict(np.load(path)), [], []
    signal.setitimer(signal.ITIMER_PROF, patience)
    while len(times) < RUNS and sum(times) < QUICK:
        work = getattr(contenders, contender)(data, *arguments)
        start = processor_seconds()
        found = work()
        times.append(processor_seconds() - start)
        signal.setitimer(signal.ITIMER_PROF, 0)
        peaks.append(peak_bytes())
    pipe.send((min(times), (peaks[0] - imported) / 1e6, found))


class Bench:
    """One set of data."""

    def __init__(self, kind, n, p, folder):
        import contenders

        self.kind, self.size, self.bound = kind, f"{n:,} x {p:,}", None
        self.data, self.path = contenders.make_data(kind, n, p), Path(folder) / f"{kind}-{n}-{p}.npz"
        np.savez(self.path, **self.data)

    def run(self, name, contender, *arguments, patience=PATIENCE):
        import contenders

        # A child of the fork server starts small, so its peak is its own.
        context = multiprocessing.get_context("forkserver")
        ours, theirs = context.Pipe(duplex=False)
        child = context.Process(target=in_child, args=(theirs, contender, arguments, self.path, patience))
        child.start()
        theirs.close()
        try:
            result = Result(name, *ours.recv())
        except EOFError:
            result = Result(name, patience)
        child.join()
        result.again = partial(self.run, name, contender, *arguments)
        if child.exitcode not in (0, -signal.SIGPROF) and not name.startswith("cvxpy"):
            sys.exit(f"{name} failed")
        if result.found and "w" in result.found:
            self.bound = result.found.get("bound", self.bound)
            value = contenders.objective(self.kind, self.data, result.found["w"], result.found["b"])
            result.gap, result.name = (value - self.bound) / max(1, abs(value)), result.found.get("by", name)
        print(f"{self.kind}, {self.size}; {result}", file=sys.stderr, flush=True)
        return result

    def ours(self, texts):
        return self.run("lagrange", "ours", texts[self.kind])

    def best_cvxpy(self):
        """A rival is stopped once it is slower than the best so far."""
        best = Result("cvxpy", PATIENCE)
        for side, solver in (("dual", "PIQP"), ("primal", "PIQP"), ("dual", "CLARABEL"), ("primal", "CLARABEL")):
            rival = self.run(f"cvxpy, {side}, {solver}", "by_cvxpy", self.kind, side, solver, patience=best.seconds)
            best = rival if rival.gap <= NEAR_ENOUGH and rival.seconds < best.seconds else best
        return best


def line(work, ours, peer, *, faster=None, within=None):
    for own in (ours, peer) * (TURNS - 1):
        own.seconds = min(own.seconds, own.again().seconds) if own.found else own.seconds
    ratio = ours.seconds / peer.seconds
    said = f"{1 / ratio:.1f}x faster" if ratio < 1 and not within else f"{ratio:.2f}x the time"
    target = f"{faster}x faster" if faster else f"within {within}x" if within else "none"
    missed = (faster or within) and not (ours.found and ratio <= (within or 1 / faster))
    print(f"| {work} | {ours} | {peer} | {said} | {target}{', **missed**' if missed else ''} |", flush=True)


def linear(kind):
    def rows(bench, shrunk):
        from contenders import MODELS, RESPELT

        own = bench(kind, shrunk(20_000), 50)
        work, ours = f"{'SVM' if kind == 'svm' else kind.title()}, {own.size}", own.ours(MODELS)
        respelt = own.ours(RESPELT)
        line(work, ours, own.best_cvxpy(), faster=8)
        if kind == "svm":
            line(work, ours, own.run("LinearSVC", "by_scikit_learn", kind), faster=3)
        line(f"{work}, respelt", respelt, ours, within=1.3)

    return rows


def growth(bench, shrunk):
    from contenders import MODELS

    small, large = (bench("svm", shrunk(n), 50) for n in (20_000, 200_000))
    before, after = small.ours(MODELS), large.ours(MODELS)
    before.name = f"at {small.size}"
    line(f"SVM, {large.size}", after, before, within=15)
    data = large.data["X"].nbytes / 1e6
    verdict = f"{after.megabytes / data:.1f}x the data | under 5x{', **missed**' * (after.megabytes >= 5 * data)}"
    print(f"| SVM, {large.size}, memory | {after.megabytes:.0f} MB | the data: {data:.0f} MB | {verdict} |", flush=True)


def rbf(bench, shrunk):
    own = bench("rbf", shrunk(10_000), 50)
    line(f"RBF SVM, {own.size}", own.run("lagrange", "ours_rbf"), own.run("SVC", "by_scikit_learn", "rbf"), within=1.5)


def ridge(bench, shrunk):
    from contenders import MODELS

    for own in (bench("ridge", shrunk(20_000), 200), bench("ridge", 200, shrunk(20_000))):
        line(f"Ridge, {own.size}", own.ours(MODELS), own.run("Ridge", "by_scikit_learn", "ridge"), within=2)


def lasso(bench, shrunk):
    from contenders import MODELS

    own = bench("lasso", shrunk(2_000), 500)
    ours = own.ours(MODELS)
    line(f"Lasso, {own.size}", ours, own.best_cvxpy(), faster=30)
    line(f"Lasso, {own.size}", ours, own.run("Lasso", "by_scikit_learn", "lasso"))


def general_path(bench, _):
    from general import ROWS

    own = bench("svm", 10, 5)
    for row, (title, *_, solver) in enumerate(ROWS):
        ours, theirs = (own.run(name, "general_path", row, name != solver) for name in (solver, "both sides by hand"))
        np.testing.assert_allclose(ours.found["values"], theirs.found["values"], rtol=1e-6)
        line(f"Sparse {title}", ours, theirs, within=1.25)


def derivation(bench, shrunk):
    n = shrunk(6_000)
    own = bench("svm", n, 50)
    small, large = (own.run(f"n = {size:,}", "our_derivation", size) for size in (n, 1000 * n))
    line("The SVM's dual", large, small, within=1.3)
    if importlib.util.find_spec("picos"):
        line("The SVM's dual", small, own.run("PICOS", "picos_derivation"))


ROWS = {kind: linear(kind) for kind in ("svm", "quantile", "huber")}
ROWS |= {"growth": growth, "rbf": rbf, "ridge": ridge, "lasso": lasso, "general": general_path, "dual": derivation}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; all by default")
    parser.add_argument("--shrink", type=float, default=1, help="divides the long side of the dense data")
    options = parser.parse_args()
    if not set(options.rows) <= ROWS.keys() or not 1 <= options.shrink <= 100:
        parser.error(f"the rows are {', '.join(ROWS)}, and --shrink is from 1 to 100")
    print("| work | lagrange | beside | result | target |\n| --- | --- | --- | --- | --- |", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for name in options.rows or ROWS:
            ROWS[name](lambda *shape: Bench(*shape, folder), lambda size: round(size / options.shrink))


if __name__ == "__main__":
    main()
