"""Convex functions that join the entries of a vector: norms of groups, their balls, and functions of a spectrum."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lagrange.evaluation.operands import Array, Positions


@dataclass(frozen=True, eq=False)
class Groups:
    """The groups split a vector's entries, and each is measured in the norm of order 1, 2 or inf."""

    labels: Positions
    """Each entry's group. The label `count` is for the entries that are in none."""
    count: int
    order: float

    @staticmethod
    def along(shape: tuple[int, ...], axes: tuple[int, ...], order: float) -> Groups:
        """Return the groups of a flattened array that are numbered by these axes, and run along the others."""
        labels = np.zeros((1,) * len(shape), np.intp)
        for axis in axes:
            labels = labels * shape[axis] + np.indices(shape, sparse=True)[axis]
        return Groups(np.broadcast_to(labels, shape).ravel(), math.prod(shape[axis] for axis in axes), order)

    @cached_property
    def dual(self) -> Groups:
        return replace(self, order={1: math.inf, 2: 2, math.inf: 1}[self.order])

    def norms(self, v: Array) -> Array:
        if self.order == math.inf:
            largest = np.zeros(self.count + 1)
            np.maximum.at(largest, self.labels, np.abs(v))
            return largest[:-1]
        return np.asarray(np.bincount(self.labels, np.abs(v) ** self.order, self.count + 1)[:-1] ** (1 / self.order))

    def spread(self, values: Array, outside: float) -> Array:
        """Return each entry's group's value, and `outside` for an entry in no group."""
        return np.append(np.broadcast_to(values, self.count), outside)[self.labels]

    def projected(self, v: Array, radii: Array) -> Array:
        """Return the nearest point at which each group's norm is within its radius."""
        if self.order == math.inf:
            return np.clip(v, -self.spread(radii, np.inf), self.spread(radii, np.inf))
        if self.order == 1:
            return np.asarray(np.sign(v) * np.maximum(np.abs(v) - self.spread(self._thresholds(v, radii), 0), 0))
        norms = self.norms(v)
        return v * self.spread(np.divide(radii, norms, out=np.ones(self.count), where=norms > radii), 1)

    def _thresholds(self, v: Array, radii: Array) -> Array:
        """Return the soft threshold that brings each group's l1 norm down to its radius."""
        order = np.lexsort((-np.abs(v), self.labels))
        labels, totals = self.labels[order], np.cumsum(np.abs(v)[order])
        starts = np.searchsorted(labels, labels)
        excess = totals - np.append(0, totals)[starts] - self.spread(radii, np.inf)[order]
        thresholds = np.zeros(self.count + 1)
        np.maximum.at(thresholds, labels, excess / (np.arange(v.size) - starts + 1))
        return thresholds[:-1]


@dataclass(frozen=True, eq=False)
class GroupNorm:
    """The sum of the groups' norms, each times its weight."""

    groups: Groups
    weights: Array

    def value(self, v: Array) -> float:
        return float((self.weights * self.groups.norms(v)).sum())

    def prox(self, v: Array, step: float) -> Array:
        return v - self.groups.dual.projected(v, step * self.weights)


@dataclass(frozen=True, eq=False)
class GroupBall:
    """The constraint that each group's norm is within its radius. Its value is 0 wherever that holds."""

    groups: Groups
    radii: Array

    def value(self, v: Array) -> float:
        return 0.0

    def prox(self, v: Array, step: float) -> Array:
        return self.groups.projected(v, self.radii)


@dataclass(frozen=True, eq=False)
class NegativeLogDet:
    """The function -weight*log(det(V)) of a flattened symmetric matrix."""

    order: int
    weight: float

    def value(self, v: Array) -> float:
        spectrum = np.linalg.eigvalsh(v.reshape(self.order, self.order))
        return -self.weight * float(np.log(spectrum).sum()) if spectrum[0] > 0 else math.inf

    def prox(self, v: Array, step: float) -> Array:
        spectrum, vectors = _symmetric_eigh(v, self.order)
        # The two roots of a quadratic multiply to a constant, which gives the small one without cancellation.
        larger = (np.abs(spectrum) + np.sqrt(spectrum**2 + 4 * step * self.weight)) / 2
        return _semidefinite(np.where(spectrum > 0, larger, step * self.weight / larger), vectors)


@dataclass(frozen=True, eq=False)
class SemidefiniteCone:
    """The constraint that a flattened matrix is symmetric and positive semidefinite."""

    order: int

    def value(self, v: Array) -> float:
        return 0.0

    def prox(self, v: Array, step: float) -> Array:
        return _semidefinite(*_symmetric_eigh(v, self.order))


@dataclass(frozen=True, eq=False)
class SpectralBall:
    """The constraint that no singular value of a flattened matrix passes the radius."""

    shape: tuple[int, int]
    radius: float

    def value(self, v: Array) -> float:
        return 0.0

    def prox(self, v: Array, step: float) -> Array:
        matrix = v.reshape(self.shape)
        left, spectrum, right = np.linalg.svd(matrix, full_matrices=False)
        over = spectrum > self.radius
        return np.asarray(matrix - (left[:, over] * (spectrum[over] - self.radius)) @ right[over]).ravel()


def _symmetric_eigh(v: Array, order: int) -> tuple[Array, Array]:
    matrix = v.reshape(order, order)
    return np.linalg.eigh((matrix + matrix.T) / 2)


def _semidefinite(spectrum: Array, vectors: Array) -> Array:
    """Return the flattened matrix with the positive part of this spectrum. It is exactly symmetric."""
    factor = vectors[:, spectrum > 0] * np.sqrt(spectrum[spectrum > 0])
    return np.asarray(factor @ factor.T).ravel()


SpectralCost = NegativeLogDet | SemidefiniteCone | SpectralBall
BlockCost = GroupNorm | GroupBall | SpectralCost
