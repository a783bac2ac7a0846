"""Running native code so that Ctrl-C and a deadline stop it at once."""

from __future__ import annotations

import multiprocessing
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

_POLL_SECONDS = 0.1


def isolated(work: Callable[[], Result], seconds: float) -> Result | None:
    """What `work` returns, or None if it runs out of time or dies.

    On Linux it runs in a forked process, which is killed. Elsewhere forking is unsafe, and a thread is abandoned.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)
    # Always a new thread: HiGHS keeps a pool of workers for each thread that calls it, and a fork has none of them.
    thread = threading.Thread(target=lambda: sender.send(work()), daemon=True)

    def in_child() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        thread.start()
        thread.join()

    child = None
    if sys.platform == "linux" and not multiprocessing.current_process().daemon:
        child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    worker, deadline = child or thread, time.monotonic() + seconds
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            worker.start()
        while worker.is_alive() and time.monotonic() < deadline and not receiver.poll(_POLL_SECONDS):
            pass
        return receiver.recv() if receiver.poll() else None
    finally:
        if child is not None and child.pid is not None:
            child.kill()
            child.join()
