"""Buy 10 units at the least cost in the worst case, by one linear program."""

from pathlib import Path

import lagrange

worst_case = lagrange.load(Path(__file__).with_name("worst_case.opt"))
dual = worst_case.dual(wrt=["u"])

# In the dual x is a param. Make it a variable again, and give it its own constraint.
counterpart = lagrange.parse(str(dual).replace("param x[", "var x[") + "  need: sum(x) == 10\n")
report = counterpart.solve()

print(counterpart)
print(f"buy {report.primal['x'].round(4)}, which costs {report.primal.value:.6g} at worst")
