"""Running a sweep's points on the workers that were asked for."""

from __future__ import annotations

from collections.abc import Generator, Sequence

from lagrange.learn.grid import Point
from lagrange.learn.sweep import SweepRow, SweepSpec, run_point
from lagrange.option_names import option
from lagrange.solve.workers import started_workers


def finishing(
    spec: SweepSpec, points: Sequence[Point], jobs: int, scheduler: str | None
) -> Generator[SweepRow, None, None]:
    """Yield the rows in the order in which they finish."""
    if not points:
        return
    hint = f"with {option('out')}, a sweep resumes where it stopped"
    with started_workers(jobs, scheduler, len(points), hint) as workers:
        shared = workers.share(spec)
        yield from workers.results(run_point, ((shared, point) for point in points))
