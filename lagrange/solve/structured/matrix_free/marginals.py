"""Blocks of the design that sum an array over all of its axes but one, as a transport plan's marginals do."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.evaluation.operands import Array
from lagrange.solve.structured.algorithm import NoSaddlePoint
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.kronecker import Kronecker
from lagrange.solve.structured.matrix_free.normal_matrix import NormalMatrix
from lagrange.solve.structured.matrix_free.smooth_functions import Hessian, LinearMap
from lagrange.solve.structured.operators import ScaledMatrix
from lagrange.solve.structured.saddle import BlockMatrix
from lagrange.solve.structured.uniform import is_constant

_SPARSE_SHARE = 0.1
"""A matrix with a smaller share of entries that matter is multiplied faster in sparse form."""
_NEGLIGIBLE = 1e-10
"""An entry under this share of its row's sum does not matter to a Newton step."""


@dataclass(frozen=True, eq=False)
class Marginal:
    """The block adds coefficient*x[columns] to each slice of the array u[rows]."""

    rows: slice
    columns: slice
    coefficients: Array
    shape: tuple[int, ...]
    kept_axes: tuple[int, ...]
    """The axes that are not summed. There are none in the sum of everything, whose shape is then flat."""

    @staticmethod
    def of(rows: slice, columns: slice, block: ScaledMatrix) -> Marginal | None:
        """Return the block as a marginal, if it is one."""
        matrix: Any = block.matrix
        shape: tuple[int, ...] = block.shape[:1]
        kept_axes: tuple[int, ...] = ()
        if isinstance(matrix, Kronecker):
            matrix, shape, kept_axes = matrix.factor, matrix.rows.shape, matrix.rows.batch_axes
        if not isinstance(matrix, np.ndarray) or matrix.shape[1] != 1 or kept_axes != tuple(sorted(kept_axes)):
            return None
        if not (is_constant(matrix[:, 0]) and is_constant(block.left)):
            return None
        coefficients = matrix[0, 0] * block.left[0] * block.right
        return Marginal(rows, columns, coefficients, shape, kept_axes) if coefficients.all() else None


def contracted(array: Array, vectors: Mapping[int, Array]) -> Array:
    """Return the array summed over some axes, each weighted by its vector."""
    for axis in sorted(vectors, reverse=True):
        array = array @ vectors[axis] if axis == array.ndim - 1 else np.moveaxis(array, axis, -1) @ vectors[axis]
    return array


class MarginalDesign(NormalMatrix):
    """A design in which every block is a marginal of one array, along one axis or none."""

    product_cost = 0.02

    def __init__(self, design: BlockMatrix, marginals: list[Marginal]) -> None:
        super().__init__(design)
        self.marginals = marginals
        self.shape = next(marginal.shape for marginal in marginals if marginal.kept_axes)

    @staticmethod
    def of(design: BlockMatrix) -> MarginalDesign | None:
        marginals = [marginal for block in design.blocks if (marginal := Marginal.of(*block))]
        if len(marginals) < len(design.blocks) or len({item.shape for item in marginals if item.kept_axes}) != 1:
            return None
        whole = all(item.rows == slice(0, design.shape[0]) and len(item.kept_axes) < 2 for item in marginals)
        covered = sum(item.coefficients.size for item in marginals) == design.shape[1]
        return MarginalDesign(design, marginals) if whole and covered else None

    def balanced(self, cost: SeparableCost, tol: float) -> SeparableCost:
        """Return x's cost with the marginals scaled to one mass, if they conflict by less than the tolerance."""
        totals, linear = [self._totals(cost, marginal) for marginal in self.marginals], cost.linear.copy()
        mass = min(most for _, most in totals)
        for marginal, (least, _) in zip(self.marginals, totals, strict=True):
            if 0 < least - mass < tol * least:
                linear[marginal.columns] *= mass / least
        return replace(cost, linear=linear)

    def check_totals(self, cost: SeparableCost, tol: float) -> None:
        """Raise `NoSaddlePoint` if one marginal needs more mass than another allows."""
        for one, other in itertools.permutations(self.marginals, 2):
            least, most = self._totals(cost, one)[0], self._totals(cost, other)[1]
            if least - most > tol * abs(least):
                ray = np.zeros(cost.size)
                ray[one.columns], ray[other.columns] = 1 / one.coefficients, -1 / other.coefficients
                raise NoSaddlePoint((ray, np.zeros(math.prod(self.shape))))

    @staticmethod
    def _totals(cost: SeparableCost, marginal: Marginal) -> tuple[float, float]:
        """Return the least and the greatest sum of the array that a marginal allows."""
        ends = [-end / marginal.coefficients for end in cost.take(marginal.columns).conjugate_domain]
        return float(np.minimum(*ends).sum()), float(np.maximum(*ends).sum())

    def potentials(self, x: Array) -> list[Array]:
        """Return a vector for each axis. An entry of design*x is the sum of those at its indices."""
        potentials = [np.zeros(length) for length in self.shape]
        for marginal in self.marginals:
            potentials[self.axis(marginal)] += marginal.coefficients * x[marginal.columns]
        return potentials

    @staticmethod
    def axis(marginal: Marginal) -> int:
        """Return the marginal's axis. The sum of everything is taken as the sum of the first axis's marginal."""
        return marginal.kept_axes[0] if marginal.kept_axes else 0

    def scores(self, x: Array) -> Array:
        first, *others = np.meshgrid(*self.potentials(x), indexing="ij", sparse=True)
        return np.ravel(sum(others, first))

    def product(self, hessian: Hessian) -> LinearMap:
        """Return the product with A'*D*A, which needs only the sums of D that keep two axes."""
        weights, axes = hessian.diagonal.reshape(self.shape), range(len(self.shape))
        ones = [np.ones(length) for length in self.shape]
        totals = [contracted(weights, {other: ones[other] for other in axes if other != axis}) for axis in axes]
        pairs: dict[tuple[int, int], Any] = {}
        for first, second in itertools.combinations(axes, 2):
            pair = contracted(weights, {other: ones[other] for other in axes if other not in (first, second)})
            matters = pair > _NEGLIGIBLE * totals[first][:, None]
            pairs[first, second] = sparse.csr_array(pair * matters) if matters.mean() < _SPARSE_SHARE else pair
            pairs[second, first] = pairs[first, second].T

        def multiply(x: Array) -> Array:
            potentials, result = self.potentials(x), np.zeros(x.size)
            sums = [total * potential for total, potential in zip(totals, potentials, strict=True)]
            for (axis, other), pair in pairs.items():
                sums[axis] += pair @ potentials[other]
            for marginal in self.marginals:
                along = sums[self.axis(marginal)]
                result[marginal.columns] = marginal.coefficients * (along if marginal.kept_axes else along.sum())
            return result

        return multiply
