"""Ranges against HiGHS's and against re-solving: python benchmarks/ranges.py FILE.mps[.gz] ...

HiGHS reads each file itself. It ranges the basis that it finds, and then the one that lagrange reported, since a
degenerate LP has several. It ranges the activity of a basic row and not its side, so only nonbasic rows are compared.
Then each right-hand side and cost is moved to each end of its range, where the optimum must have changed at the
reported rate, and each price that has two sides is compared with a difference quotient.
"""

import gzip
import sys
import tempfile
from collections import Counter
from pathlib import Path

import highspy
import numpy as np

import lagrange
from lagrange.solve.options import Limits, Requests
from lagrange.solve.ranging.method import BasisChecker
from lagrange.solve.report.assembly import Reporter
from lagrange.solve.task import Task, convex_derivation

Status = highspy.HighsBasisStatus
SIDES = {
    "equal": (Status.kLower, [0, 1]),
    "at_most": (Status.kUpper, [1]),
    "at_least": (Status.kLower, [0]),
    "between.lo": (Status.kLower, [0]),
    "between.hi": (Status.kUpper, [1]),
}
"""For each family of rows, a nonbasic row's status, and which of its two bounds are the right-hand side."""


def ranged(path):
    """Return the report, and whether each column and each family's rows are in the basis."""
    model = lagrange.load(path)
    instance, options = model.bind(), Limits(requests=Requests(ranges=True)).start()
    derivation = convex_derivation(model.problem, instance, options)
    checker = BasisChecker(Task(model.problem, instance, options, model.problem.constraints, False, derivation))
    report = checker.with_ranges(Reporter(checker, instance).report(checker.verdict()))
    if report.ranges is None:
        return report, None, None
    lowered, basis = checker.primal.lowered, checker.reported.basis
    stated = np.sort(np.concatenate([rows.ravel() for rows in lowered.rows]))
    basic = np.array(basis.rows) == int(Status.kBasic)
    families = zip(model.problem.constraints, lowered.rows, strict=True)
    columns = [Status(basis.columns[k]) for k in lowered.columns["x"]]
    return report, columns, {row.label: basic[np.searchsorted(stated, rows)] for row, rows in families}


def read(path):
    """A name with a space needs the fixed format."""
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "problem.mps")
        plain.write_bytes(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
        highs = highspy.Highs()
        highs.setOptionValue("output_flag", False)
        highs.setOptionValue("primal_feasibility_tolerance", 1e-9)
        highs.setOptionValue("dual_feasibility_tolerance", 1e-9)
        highs.readModel(str(plain))
    highs.run()
    return highs


def close(ours, theirs):
    return np.isclose(ours, theirs, rtol=1e-6, atol=1e-6)


def agreement(highs, report, rows):
    """Return whether each range that HiGHS has is the report's."""
    ranging, statuses, (costs,) = highs.getRanging()[1], highs.getBasis().row_status, report.ranges.costs.values()
    same = [close(costs, np.transpose([ranging.col_cost_dn.value_, ranging.col_cost_up.value_])[: len(costs)]).all(1)]
    sides, lp = np.transpose([ranging.row_bound_dn.value_, ranging.row_bound_up.value_]), highs.getLp()
    for label, at in rows.items():
        theirs = sides[at]
        # HiGHS lets one side of a ranged row pass the other.
        if label == "between.lo":
            theirs[:, 1] = np.minimum(theirs[:, 1], np.array(lp.row_upper_)[at])
        if label == "between.hi":
            theirs[:, 0] = np.maximum(theirs[:, 0], np.array(lp.row_lower_)[at])
        nonbasic = [statuses[k] != Status.kBasic and (label == "equal" or statuses[k] == SIDES[label][0]) for k in at]
        same.append(close(report.ranges.constraints[label], theirs).all(1)[nonbasic])
    return np.concatenate(same)


def set_basis(highs, columns, basic_rows, rows):
    basis, statuses = highspy.HighsBasis(), [Status.kBasic] * highs.getNumRow()
    for label, at in rows.items():
        for k in at[~basic_rows[label]]:
            statuses[k] = SIDES[label][0]
    basis.col_status, basis.row_status = columns, statuses
    highs.setBasis(basis)
    highs.run()


class Resolver:
    """HiGHS solves the file's LP with one number changed, from the optimal basis."""

    def __init__(self, highs):
        self.highs, self.basis, self.optimum = highs, highs.getBasis(), highs.getObjectiveValue()
        lp = highs.getLp()
        self.costs, self.bounds = np.array(lp.col_cost_), np.transpose([lp.row_lower_, lp.row_upper_])

    def change(self):
        self.highs.setBasis(self.basis)
        self.highs.run()
        if self.highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            return np.inf
        return self.highs.getObjectiveValue() - self.optimum

    def with_cost(self, column, step):
        self.highs.changeColCost(column, self.costs[column] + step)
        change = self.change()
        self.highs.changeColCost(column, self.costs[column])
        return change

    def with_side(self, row, label, step):
        moved = self.bounds[row].copy()
        moved[SIDES[label][1]] += step
        self.highs.changeRowBounds(row, *moved)
        change = self.change()
        self.highs.changeRowBounds(row, *self.bounds[row])
        return change

    def is_linear(self, change, rate, step):
        return abs(change - rate * step) <= 1e-7 * (1 + abs(self.optimum) + abs(rate * step))

    def has_slope(self, row, label, direction, price):
        """The next kink may be near, so shorter steps are tried in turn."""
        for step in direction * 0.1 ** np.arange(7):
            change = self.with_side(row, label, step)
            if np.isinf(price) and np.isfinite(change):
                return False
            if np.isfinite(price) and abs(change / step - price) <= 1e-4 * max(1, abs(price)):
                return True
            if np.isinf(price) and abs(step) < 2e-4:
                return True
        return False


def steps(value, ends):
    """Return the steps to just inside the ends. For one that is far or infinite, a long step stands in."""
    reach = 1e3 * (1 + abs(value))
    return [step for step in np.clip(ends - value, -reach, reach) * (1 - 1e-6) if step]


def resolved(resolver, report, rows):
    """Return whether each end, and each side of a price that is not unique, is confirmed."""
    ranges, ends, sides = report.ranges, [], []
    for column, (x, cost) in enumerate(zip(report.primal["x"], resolver.costs, strict=True)):
        ends += [
            resolver.is_linear(resolver.with_cost(column, d), x, d) for d in steps(cost, ranges.costs["x"][column])
        ]
    for label, at in rows.items():
        for k, row in enumerate(at.tolist()):
            price, (falling, rising) = report.shadow_prices[label][k], ranges.prices[label][k]
            for step in steps(ranges.constraints.value[label][k], ranges.constraints[label][k]):
                ends.append(resolver.is_linear(resolver.with_side(row, label, step), price, step))
            if falling < rising:
                sides += [resolver.has_slope(row, label, -1, falling), resolver.has_slope(row, label, 1, rising)]
    return ends, sides


def main(paths):
    headings, totals = ["its basis", "same basis", "ends", "sides of prices"], Counter()
    print(f"{'':16}", *(f"{heading:>16}" for heading in headings))
    for path in paths:
        report, columns, basic_rows = ranged(path)
        if report.ranges is None:
            print(f"{path.name:16} {report.duality}: {report.notes[-1]}")
            continue
        highs = read(path)
        positions = {name: k for k, name in enumerate(highs.getLp().row_names_)}
        frames = report.frames()["constraint_ranges"]
        rows = {label: np.array([positions[name] for name in frame.index]) for label, frame in frames.items()}
        checks = [agreement(highs, report, rows)]
        set_basis(highs, columns, basic_rows, rows)
        checks += [agreement(highs, report, rows), *resolved(Resolver(highs), report, rows)]
        print(f"{path.name:16}", *(f"{f'{sum(check)}/{len(check)}':>16}" for check in checks), flush=True)
        for heading, check in zip(headings, checks, strict=True):
            totals.update({(heading, "right"): sum(check), (heading, "all"): len(check)})
    print(f"{'all':16}", *(f"{totals[heading, 'right']}/{totals[heading, 'all']}".rjust(16) for heading in headings))


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
