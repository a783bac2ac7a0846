"""Benders decomposition, with a subproblem that is the dual in the continuous variables."""

from pathlib import Path

import lagrange

model = lagrange.load(Path(__file__).with_name("model.opt"))
subproblem = model.dual(wrt=["ship", "short"])
master = lagrange.parse("""
    dim k, m
    param level[k], slope[k, m]
    var y[m] binary, t
    minimize t
    subject to level + slope*y <= t
""")
print(subproblem)

data = model.bind().values
y, levels, slopes = [0, 0, 0], [], []
lower, upper = -float("inf"), float("inf")
while upper - lower > 1e-6:
    priced = subproblem.solve({"y": y}).primal
    upper = min(upper, priced.value)
    # At these prices the dual's objective is affine in y, and nowhere above the true cost.
    slopes.append(data["rent"] - data["capacity"] * priced["u"])
    levels.append(data["demand"] @ priced["v"])
    plan = master.solve({"level": levels, "slope": slopes}).primal
    y, lower = plan["y"], plan.value
    print(f"cut {len(levels)}: the least cost is between {lower:.6g} and {upper:.6g}")
