"""The toll that earns most, given that the drivers then do what is best for them."""

from pathlib import Path

import lagrange

follower = lagrange.load(Path(__file__).with_name("follower.opt"))
conditions = follower.kkt().model()

# The toll is data to the drivers, and the leader's variable.
leader = lagrange.parse(str(conditions).replace("param toll", "var toll") + "maximize toll*paying\n")
report = leader.solve()

print(leader)
print(f"a toll of {report.primal['toll']:.4g} earns {report.primal.value:.6g} ({report.primal.status})")
