"""Refusing, before anything is allocated, an array that this machine cannot hold."""

from __future__ import annotations

import math
from collections.abc import Sequence

import psutil

from lagrange.errors import LagrangeError, Place

BYTES_AN_ENTRY = 8
BYTES_AN_UNKNOWN = 500
"""Less than any solver needs for a variable, with its bounds and its share of a factorization."""


def require_room(name: str, shape: Sequence[int], place: Place | None, each: int = BYTES_AN_ENTRY) -> None:
    entries, memory = math.prod(shape), psutil.virtual_memory().total
    if entries * each > memory:
        count = f"{entries:,}" if entries < 10**18 else "over 10^18"
        raise LagrangeError(
            f"{name} is too large: {count} entries do not fit in this machine's {memory / 2**30:.0f} GiB of memory",
            "use smaller sizes; `lagrange dual` needs none",
            place,
        )
