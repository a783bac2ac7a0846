"""What a caller may ask of a solve. This module imports nothing numeric, so the command line can read the defaults."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from lagrange.errors import LagrangeError
from lagrange.option_names import option

Progress = Callable[[str], None]
"""A callback that is told of each stage as it starts."""

TOLERANCE = 1e-6
"""The default relative gap. Solvers reach about 1e-8, which leaves room for the check to add its allowances."""
TIME_LIMIT = 60.0
"""The default time limit, in seconds."""
_LONGEST_TIME_LIMIT = 1e9
"""Some solvers refuse an infinite limit."""


def quietly(stage: str) -> None:
    """Report progress to nobody."""


@dataclass(frozen=True)
class Requests:
    """What a caller asks of a solve besides its limits. The keywords of `Model.solve` have the same names."""

    apart: bool = False
    """The dual is solved by itself, even where the primal solver's multipliers would prove the optimum."""
    ranges: bool = False
    """The report gives the ranges of an LP's right-hand sides and costs."""
    fix_integers: bool = False
    """The prices are those of the model in which the integers are fixed at their optimal values."""
    bound_only: bool = False
    """There is no search for a primal point."""
    mip_gap: float | None = None
    """The search for an integer point stops at this relative gap."""
    jobs: int = 1
    """This many processes solve the independent blocks of a relaxation; -1 is one for each core."""
    scheduler: str | None = None
    """The Dask cluster at this address solves those blocks."""

    def __post_init__(self) -> None:
        if self.mip_gap is not None and not 0 <= self.mip_gap < 1:
            raise LagrangeError(f"the MIP gap is {self.mip_gap}", "give a relative gap from 0 to 1, such as 0.01")
        if self.jobs == 0 or (self.jobs != 1 and self.scheduler is not None):
            raise LagrangeError(
                f"{option('jobs', str(self.jobs))} cannot be used here",
                f"give 1 or more, or else {option('scheduler')} alone",
            )
        if self.bound_only and self.fix_integers:
            raise LagrangeError(
                f"{option('fix_integers')} needs the integer point that {option('bound_only')} skips", "give only one"
            )


@dataclass(frozen=True)
class Limits:
    """The solver, the tolerance and the time that each solve is given."""

    solver: str = "auto"
    tol: float = TOLERANCE
    time_limit: float = TIME_LIMIT
    warm: bool = False
    """Whether a solve may build on earlier ones, and so depend on them in its last digits."""
    requests: Requests = Requests()

    def __post_init__(self) -> None:
        if not 0 < self.tol < 1:
            raise LagrangeError(f"the tolerance is {self.tol}", "give a relative gap between 0 and 1, such as 1e-6")
        if not self.time_limit > 0:
            raise LagrangeError(f"the time limit is {self.time_limit}", "give a positive number of seconds")

    def start(self, progress: Progress | None = None) -> SolveOptions:
        """Start the clock for one solve."""
        from lagrange.solve.conic.solvers import installed

        solver = None if str(self.solver).lower() == "auto" else installed(str(self.solver))
        deadline = time.monotonic() + min(self.time_limit, _LONGEST_TIME_LIMIT)
        return SolveOptions(solver, self.tol, deadline, progress or quietly, self.requests)


@dataclass(frozen=True)
class SolveOptions:
    """The limits of a solve that is under way."""

    solver: str | None
    """The solver that the caller named, if any."""
    tol: float
    deadline: float
    """A reading of `time.monotonic`."""
    progress: Progress
    requests: Requests = Requests()

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() >= self.deadline

    def with_time_share(self, share: float) -> SolveOptions:
        """Return the options for a step that may take this share of the time that is left."""
        now = time.monotonic()
        return replace(self, deadline=now + share * (self.deadline - now))
