"""The strictly convex functions of one number, other than a quadratic, that a separable cost may hold."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from lagrange.evaluation.operands import Array

_TINY = 1e-300
"""An argument is raised to this, so that its logarithm and its reciprocal stay finite."""

Formula = Callable[[Array, Array], Array]
"""A formula takes an argument and the function's parameter p."""


class Function(IntEnum):
    NONE = 0
    ENTROPY = 1
    """v*log(v)"""
    BINARY_ENTROPY = 2
    """v*log(v) + (p - v)*log(p - v)"""
    EXPONENTIAL = 3
    """exp(p*v)"""
    LOWER_BARRIER = 4
    """-log(v - p)"""
    UPPER_BARRIER = 5
    """-log(p - v)"""
    POWER = 6
    """|v|^p/p, for p > 1"""


BARRIERS = frozenset({Function.LOWER_BARRIER, Function.UPPER_BARRIER})


@dataclass(frozen=True)
class Formulas:
    value: Formula
    gradient: Formula
    curvature: Formula
    inverse_gradient: Formula
    """This gives the v with a given gradient, and is far out where the gradient is never reached."""


def _raised(v: Array) -> Array:
    return np.maximum(v, _TINY)


def _entropy(v: Array) -> Array:
    return np.asarray(v * np.log(_raised(v)))


FORMULAS = {
    Function.ENTROPY: Formulas(
        lambda v, _: _entropy(v),
        lambda v, _: np.log(_raised(v)) + 1,
        lambda v, _: 1 / _raised(v),
        lambda y, _: np.exp(y - 1),
    ),
    Function.BINARY_ENTROPY: Formulas(
        lambda v, p: _entropy(v) + _entropy(p - v),
        lambda v, p: np.log(_raised(v)) - np.log(_raised(p - v)),
        lambda v, p: 1 / _raised(v) + 1 / _raised(p - v),
        lambda y, p: p / (1 + np.exp(-y)),
    ),
    Function.EXPONENTIAL: Formulas(
        lambda v, p: np.exp(p * v),
        lambda v, p: p * np.exp(p * v),
        lambda v, p: p**2 * np.exp(p * v),
        lambda y, p: np.log(_raised(y / p)) / p,
    ),
    Function.LOWER_BARRIER: Formulas(
        lambda v, p: -np.log(_raised(v - p)),
        lambda v, p: -1 / _raised(v - p),
        lambda v, p: 1 / _raised((v - p) ** 2),
        lambda y, p: p + 1 / _raised(-y),
    ),
    Function.UPPER_BARRIER: Formulas(
        lambda v, p: -np.log(_raised(p - v)),
        lambda v, p: 1 / _raised(p - v),
        lambda v, p: 1 / _raised((p - v) ** 2),
        lambda y, p: p - 1 / _raised(y),
    ),
    Function.POWER: Formulas(
        lambda v, p: np.abs(v) ** p / p,
        lambda v, p: np.sign(v) * np.abs(v) ** (p - 1),
        lambda v, p: (p - 1) * _raised(np.abs(v)) ** (p - 2),
        lambda y, p: np.sign(y) * np.abs(y) ** (1 / (p - 1)),
    ),
}
