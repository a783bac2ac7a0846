"""Vectors whose entries are all equal, stored as one number so that arithmetic on them costs no pass over memory."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def compacted(vector: NDArray[Any]) -> NDArray[Any]:
    """Return the vector, or its one number if it is a view that repeats that number."""
    return vector[:1] if vector.strides == (0,) else vector


def expanded(vector: NDArray[Any], size: int) -> NDArray[Any]:
    """Return the vector at its full length, as a read-only view if it is one number."""
    return vector if vector.size == size else np.broadcast_to(vector, size)


def is_constant(vector: NDArray[Any]) -> bool:
    return bool((compacted(vector) == vector[0]).all())


def scaled(factors: NDArray[Any], vector: NDArray[Any]) -> NDArray[Any]:
    """Return the entrywise product, which is `vector` itself if the factor is the one number 1."""
    factors = compacted(factors)
    return vector if factors.size == 1 and factors[0] == 1 else factors * vector
