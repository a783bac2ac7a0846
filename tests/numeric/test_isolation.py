import hashlib
import multiprocessing
import os
import signal
import sys
import threading

import pytest

from lagrange.numeric.isolation import isolated

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the work is abandoned, not killed")


def endless_native_call():
    return hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)


def test_a_large_result_comes_back():
    assert isolated(lambda: bytes(10**7), 60) == bytes(10**7)


def test_a_deadline_stops_the_work():
    others = set(multiprocessing.active_children())
    assert isolated(endless_native_call, 0.2) is None
    assert set(multiprocessing.active_children()) <= others


def test_a_solver_that_dies_takes_nothing_with_it():
    assert isolated(lambda: os._exit(1), 60) is None


def test_ctrl_c_stops_the_work():
    others = set(multiprocessing.active_children())
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        isolated(endless_native_call, 60)
    assert set(multiprocessing.active_children()) <= others
