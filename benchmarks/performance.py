"""The table of docs/performance.md: python benchmarks/performance.py [ROW ...] [--shrink FACTOR]

Each contender runs in a process of its own, on one thread. The table goes to standard output, and each measurement to
standard error as it is made.
"""

import argparse
import importlib.util
import math
import multiprocessing
import os
import pickle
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
import psutil  # noqa: E402
from works import WORKS  # noqa: E402

PATIENCE = 120
"""Processor seconds, after which a contender is stopped."""
RUNS, QUICK = 15, 2
"""In one turn a contender has up to this many runs, started within this many seconds."""
TURNS = 3
"""The two contenders of a line take turns, so that a slow spell of the machine falls on both. The best run counts."""
NEAR_ENOUGH = 1e-6
"""The gap that hand-written cvxpy must reach to count."""
WARM_UP = 0.15
"""A warm-up has this share of the data, which is enough to take the same method."""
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
    return RSS_UNIT * max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def loaded(path):
    with path.open("rb") as file:
        return pickle.load(file)


def in_child(pipe, contender, arguments, path, warm_up, patience):
    import contenders

    if warm_up is not None:
        getattr(contenders, contender)(loaded(warm_up), *arguments)()
    imported = psutil.Process().memory_info().rss
    data, times, peaks = loaded(path), [], []
    signal.setitimer(signal.ITIMER_PROF, patience)
    while len(times) < RUNS and sum(times) < QUICK:
        work = getattr(contenders, contender)(data, *arguments)
        start = processor_seconds()
        found = work()
        times.append(processor_seconds() - start)
        signal.setitimer(signal.ITIMER_PROF, 0)
        peaks.append(peak_bytes())
    pipe.send((min(times), (peaks[0] - imported) / 1e6, found))


def stored_bytes(array):
    parts = (array.data, array.indices, array.indptr) if hasattr(array, "indptr") else (array,)
    return sum(np.asarray(part).nbytes for part in parts)


class Bench:
    """One set of data. A run on the `warm_up` bench comes first, to load what a contender imports or compiles late."""

    def __init__(self, kind, data, folder, warm_up=None):
        self.kind, self.data, self.bound, self.warm_up = kind, data, math.nan, warm_up and warm_up.path
        largest = max(data.values(), key=stored_bytes)
        self.size = " x ".join(f"{length:,}" for length in largest.shape)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            pickle.dump(data, file, protocol=5)
        self.path = Path(file.name)

    def run(self, name, contender, *arguments, patience=PATIENCE):
        import contenders

        # A child of the fork server starts small, so its peak is its own.
        context = multiprocessing.get_context("forkserver")
        ours, theirs = context.Pipe(duplex=False)
        child = context.Process(target=in_child, args=(theirs, contender, arguments, self.path, self.warm_up, patience))
        child.start()
        theirs.close()
        try:
            result = Result(name, *ours.recv())
        except EOFError:
            result = Result(name, patience)
        child.join()
        result.again = partial(self.run, name, contender, *arguments)
        if child.exitcode not in (0, -signal.SIGPROF) and not name.startswith("cvxpy") and self.kind not in WORKS:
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


@dataclass
class Benches:
    """This makes benches in one folder, with their data divided by `shrink`."""

    folder: str
    shrink: float
    ratios: list[float]
    """These are lagrange's times over the specialists'."""

    def shrunk(self, size):
        return round(size / self.shrink)

    def dense(self, kind, n, p):
        import contenders

        return Bench(kind, contenders.make_data(kind, n, p), self.folder)

    def of_work(self, name, scale=1):
        small = Bench(name, WORKS[name].data(WARM_UP / self.shrink), self.folder)
        return Bench(name, WORKS[name].data(scale / self.shrink), self.folder, small)


def line(work, ours, peer, *, faster=None, within=None):
    for result in (ours, peer) * (TURNS - 1):
        if result.found:
            again = result.again()
            result.seconds, result.megabytes = (
                min(result.seconds, again.seconds),
                min(result.megabytes, again.megabytes),
            )
    ratio = ours.seconds / peer.seconds
    said = f"{1 / ratio:.1f}x faster" if ratio < 1 and not within else f"{ratio:.2f}x the time"
    target = f"{faster}x faster" if faster else f"within {within}x" if within else "none"
    missed = (faster or within) and not (ours.found and ratio <= (within or 1 / faster))
    print(f"| {work} | {ours} | {peer} | {said} | {target}{', **missed**' if missed else ''} |", flush=True)
    return ratio


def memory_line(work, result, bench):
    data = sum(map(stored_bytes, bench.data.values())) / 1e6
    verdict = f"{result.megabytes / data:.1f}x the data | under 5x{', **missed**' * (not result.megabytes < 5 * data)}"
    print(f"| {work}, memory | {result.megabytes:.0f} MB | the data: {data:.0f} MB | {verdict} |", flush=True)


def specialist(name, benches):
    work = WORKS[name]
    if not importlib.util.find_spec(work.needs):
        sys.exit(f"the row {name} needs {work.peer_name}: install lagrange with the extra [benchmark]")
    bench = benches.of_work(name)
    ours, peer = bench.run("lagrange", "ours_from_text", name), bench.run(work.peer_name, "by_specialist", name)
    benches.ratios.append(line(f"{work.title}, {bench.size}", ours, peer, within=30))


def specialist_growth(name, benches):
    small, large = (benches.of_work(name, scale) for scale in (1, 10))
    before, after = (bench.run("lagrange", "ours_from_text", name) for bench in (small, large))
    before.name = f"at {small.size}"
    line(f"{WORKS[name].title}, {large.size}", after, before, within=15)
    memory_line(f"{WORKS[name].title}, {large.size}", after, large)


def linear(kind):
    def rows(benches):
        from contenders import MODELS, RESPELT

        bench = benches.dense(kind, benches.shrunk(20_000), 50)
        work, ours = f"{'SVM' if kind == 'svm' else kind.title()}, {bench.size}", bench.ours(MODELS)
        respelt = bench.ours(RESPELT)
        line(work, ours, bench.best_cvxpy(), faster=8)
        if kind == "svm":
            line(work, ours, bench.run("LinearSVC", "by_scikit_learn", kind), faster=3)
        line(f"{work}, respelt", respelt, ours, within=1.3)

    return rows


def growth(benches):
    from contenders import MODELS

    small, large = (benches.dense("svm", benches.shrunk(n), 50) for n in (20_000, 200_000))
    before, after = small.ours(MODELS), large.ours(MODELS)
    before.name = f"at {small.size}"
    line(f"SVM, {large.size}", after, before, within=15)
    memory_line(f"SVM, {large.size}", after, large)


def rbf(benches):
    bench = benches.dense("rbf", benches.shrunk(10_000), 50)
    line(
        f"RBF SVM, {bench.size}",
        bench.run("lagrange", "ours_rbf"),
        bench.run("SVC", "by_scikit_learn", "rbf"),
        within=1.5,
    )


def ridge(benches):
    from contenders import MODELS

    for bench in (
        benches.dense("ridge", benches.shrunk(20_000), 200),
        benches.dense("ridge", 200, benches.shrunk(20_000)),
    ):
        line(f"Ridge, {bench.size}", bench.ours(MODELS), bench.run("Ridge", "by_scikit_learn", "ridge"), within=1)


def lasso(benches):
    from contenders import MODELS

    bench = benches.dense("lasso", benches.shrunk(2_000), 500)
    ours = bench.ours(MODELS)
    line(f"Lasso, {bench.size}", ours, bench.best_cvxpy(), faster=30)
    line(f"Lasso, {bench.size}", ours, bench.run("Lasso", "by_scikit_learn", "lasso"), within=1)


def general_path(benches):
    from general import ROWS

    bench = benches.dense("svm", 10, 5)
    for row, (title, *_, solver) in enumerate(ROWS):
        ours, theirs = (bench.run(name, "general_path", row, name != solver) for name in (solver, "both sides by hand"))
        np.testing.assert_allclose(ours.found["values"], theirs.found["values"], rtol=1e-6)
        line(f"Sparse {title}", ours, theirs, within=1.25)


def sweep(benches):
    bench = benches.dense("svm", 10, 5)
    warm, cold = bench.run("a sweep", "general_sweep", True), bench.run("each from scratch", "general_sweep", False)
    np.testing.assert_allclose(warm.found["values"], cold.found["values"], atol=1e-8)
    line("Sparse LP, 500 x 5,000, at 5 points", warm, cold)


def derivation(benches):
    n = benches.shrunk(6_000)
    bench = benches.dense("svm", n, 50)
    small, large = (bench.run(f"n = {size:,}", "our_derivation", size) for size in (n, 1000 * n))
    line("The SVM's dual", large, small, within=1.3)
    if importlib.util.find_spec("picos"):
        line("The SVM's dual", small, bench.run("PICOS", "picos_derivation"))


ROWS = {name: partial(specialist, name) for name in WORKS}
# The work of the graphical lasso grows with the cube of its order, and the dense SVM has the row `growth`.
GROWING = {f"{name}-growth": name for name in WORKS if name not in ("graphical-lasso", "dense-svm")}
ROWS |= {row: partial(specialist_growth, name) for row, name in GROWING.items()}
ROWS |= {kind: linear(kind) for kind in ("svm", "quantile", "huber")}
ROWS |= {"growth": growth, "rbf": rbf, "ridge": ridge, "lasso": lasso}
ROWS |= {"general": general_path, "sweep": sweep, "dual": derivation}
GROUPS = {"specialists": [*WORKS], "scaling": [*GROWING, "growth"]}


def main():
    parser, names = argparse.ArgumentParser(description=__doc__), [*GROUPS, *ROWS]
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(names)}; all by default")
    parser.add_argument("--shrink", type=float, default=1, help="divides the data of all rows but general and sweep")
    options = parser.parse_args()
    if not set(options.rows) <= set(names) or not 1 <= options.shrink <= 100:
        parser.error(f"the rows are {', '.join(names)}, and --shrink is from 1 to 100")
    print("| work | lagrange | beside | result | target |\n| --- | --- | --- | --- | --- |", flush=True)
    ratios = []
    for name in dict.fromkeys(row for given in options.rows or ROWS for row in GROUPS.get(given, [given])):
        with tempfile.TemporaryDirectory() as folder:
            ROWS[name](Benches(folder, options.shrink, ratios))
        if name in WORKS and len(ratios) == len(WORKS):
            mean = math.exp(np.log(ratios).mean())
            target = f"within 5x{', **missed**' * (mean > 5)}"
            print(f"| The specialists' works, geometric mean | | | {mean:.2f}x the time | {target} |", flush=True)


if __name__ == "__main__":
    main()
