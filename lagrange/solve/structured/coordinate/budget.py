"""How much work coordinate descent may take before one of the later methods would have been the better choice."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagrange.solve.structured.coordinate.effort import interior_step_work, product_work
from lagrange.solve.structured.dense import has_dense_normal_matrix, suits_dense_algebra
from lagrange.solve.structured.matrix_free.budget import affordable_products
from lagrange.solve.structured.saddle import SaddleProblem

_LEAST_WORK = 1e8
"""This much work is always allowed."""
_FEWEST_PRODUCTS = 200
"""So is that of this many products, which spares most solves the estimate of the later method's work."""
_FIRST_SHARE, _LAST_SHARE = 0.2, 2.0
"""The share of the later method's work that is allowed rises between these as the gap's digits are won."""
_LAST_GAP = 1e-9
_INTERIOR_STEPS = 20
_CONIC_FACTOR = 5
"""A conic solver takes this many times as long as the products that an iterative method can afford."""
_AUGMENTED_PRODUCTS = 2000
"""The augmented Lagrangian method takes about this many products, whatever the scales of the features."""


@dataclass(eq=False)
class Budget:
    saddle: SaddleProblem
    updates_samples: bool
    """Whether the coordinates are a loss's dual variables, whose updates are slow if the features differ in scale."""
    spent_before: float = 0.0
    least_gap: float = 1.0

    def restart(self, spent: float) -> None:
        """Begin on a problem with other costs, after this much work."""
        self.spent_before, self.least_gap = spent, 1.0

    def is_exceeded(self, total: float) -> bool:
        """Return whether, at the rate of progress so far, a later method would be quicker."""
        work = total - self.spent_before
        if work < max(_LEAST_WORK, _FEWEST_PRODUCTS * product_work(self.saddle.design)):
            return False
        progress = np.log(max(self.least_gap, _LAST_GAP)) / np.log(_LAST_GAP)
        return bool(work > self._later_work * (_FIRST_SHARE + (_LAST_SHARE - _FIRST_SHARE) * progress))

    @cached_property
    def _later_work(self) -> float:
        saddle = self.saddle
        products = _CONIC_FACTOR * affordable_products(saddle)
        work = product_work(saddle.design) * (min(products, _AUGMENTED_PRODUCTS) if self.updates_samples else products)
        if (is_dense := suits_dense_algebra(saddle)) or has_dense_normal_matrix(saddle):
            return min(work, _INTERIOR_STEPS * interior_step_work(saddle, is_dense))
        return work
