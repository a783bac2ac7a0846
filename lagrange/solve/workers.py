"""The workers that run independent tasks: this process, a pool of processes, or a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, Protocol, TypeVar

import joblib

from lagrange.errors import LagrangeError
from lagrange.option_names import keeping_spelling, option

Result = TypeVar("Result")

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 120


class Workers(Protocol):
    count: int
    """This many tasks can run at once."""

    def share(self, value: Any) -> Any:
        """Return what stands for the value among the arguments of tasks, so that a cluster is sent it only once."""

    def results(self, function: Callable[..., Result], calls: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        """Call the function with each tuple of arguments, and yield the results as they finish."""


class _Pool:
    def __init__(self, count: int) -> None:
        self.count = count

    def share(self, value: Any) -> Any:
        return value

    def results(self, function: Callable[..., Result], calls: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        parallel = joblib.Parallel(self.count, return_as="generator_unordered", batch_size=1)
        try:
            yield from parallel(joblib.delayed(keeping_spelling(function))(*arguments) for arguments in calls)
        except joblib.externals.loky.process_executor.TerminatedWorkerError:
            raise LagrangeError(
                "a worker process was killed, perhaps for lack of memory", f"use fewer {option('jobs')}"
            ) from None


def _itself(value: Result) -> Result:
    return value


class _Cluster:
    def __init__(self, client: Any) -> None:
        self.client, self.count = client, max(1, sum(client.nthreads().values()))

    def share(self, value: Any) -> Any:
        # As the result of a task, unlike scattered data, the value is sent again if its worker is lost.
        return self.client.submit(_itself, value, pure=False)

    def results(self, function: Callable[..., Result], calls: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        import distributed

        futures = [self.client.submit(keeping_spelling(function), *arguments, pure=False) for arguments in calls]
        for future in distributed.as_completed(futures, loop=self.client.loop):
            yield future.result()


@contextmanager
def started_workers(jobs: int, scheduler: str | None, tasks: int, hint: str = "") -> Iterator[Workers]:
    """Yield the workers for this many tasks. `hint` is added to the mend if a cluster fails."""
    if scheduler is None:
        yield _Pool(min(joblib.effective_n_jobs(jobs), tasks))
        return
    if find_spec("distributed") is None:
        raise LagrangeError(
            f"{option('scheduler')} needs Dask, which is not installed",
            'install lagrange with its extra, as  pip install ".[cluster]"  does in its folder',
        )
    import distributed

    try:
        client: Any = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LagrangeError(
            f"cannot reach a Dask scheduler at {scheduler}: {error}",
            "start one with  dask scheduler , and give its address",
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            yield _Cluster(client)
        except (OSError, ImportError, distributed.KilledWorker, distributed.CancelledError) as error:
            raise LagrangeError(
                f"the cluster at {scheduler} did not finish the work: {error}",
                "; ".join(filter(None, ["it needs running workers with this release of lagrange", hint])),
            ) from None
