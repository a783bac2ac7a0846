"""Coordinate descent on a penalty plus a quadratic, with Newton steps on the support whenever it is slow."""

from __future__ import annotations

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.coordinate.effort import (
    NEWTON_OVERHEAD,
    PRODUCT_OVERHEAD,
    Effort,
    cholesky_work,
    epoch_work,
    gram_work,
)
from lagrange.solve.structured.coordinate.hessian import Hessian
from lagrange.solve.structured.coordinate.penalty import Penalty
from lagrange.solve.structured.coordinate.support_newton import SupportNewton

_BATCH = 8
"""The compiled loop runs this many epochs at a time. Only the first visits the blocks that do not move."""
_MOST_BATCHES = 25
_FEW_PRODUCTS = 10
"""Conjugate gradients are not tried if coordinate descent should finish in the time of this many products."""
_MOST_PRODUCTS = 200
_MOST_FACTORED = 4096
"""A factored support may have this many entries, at which its matrix takes 128 MiB."""
_NEWTON_ROUNDS = 10
_LEAST_CURVATURE = 1e-14
"""A block's Lipschitz constant is at least this share of the typical one, since a column may be 0."""
_ROUNDING = 1e-31
"""Progress under this share of the squared size of x is rounding."""


class Subproblem:
    """The problem is to minimize penalty(x) + slope'*(x - start) + (x - start)'*hessian*(x - start)/2."""

    def __init__(self, penalty: Penalty, hessian: Hessian, slope: Array, start: Array, options: SolveOptions) -> None:
        self.penalty, self.hessian, self.slope, self.options = penalty, hessian, slope, options
        self.x, self.images = start.copy(), (np.zeros(hessian.factor.shape[1]), np.zeros(hessian.correction.shape[1]))
        cost, groups, factor = penalty.cost, penalty.groups, hessian.factor
        if isinstance(factor, np.ndarray):
            layout = (
                np.arange(start.size + 1, dtype=np.uint64) * factor.shape[1],
                np.zeros(0, np.uint32),
                factor.ravel(),
            )
        else:
            rows = factor.indices.astype(np.int32, copy=False).view(np.uint32)
            layout = factor.indptr.astype(np.uint64), rows, factor.data
        terms = cost.lower, cost.upper, cost.linear + slope, cost.quadratic, cost.l1_weight, hessian.diagonal
        # An entry that is in no group is a block by itself.
        members = np.argsort(groups.labels, kind="stable")
        labels = groups.labels[members]
        starts = np.flatnonzero((np.diff(labels, prepend=-1) > 0) | (labels == groups.count))
        self.curvature = hessian.diagonal + cost.quadratic
        lipschitz = np.maximum.reduceat(self.curvature[members], starts)
        lipschitz[lipschitz == 0] = _LEAST_CURVATURE * (lipschitz.mean() or 1)
        weights = np.append(penalty.weights, 0)[labels[starts]]
        blocks = np.append(starts, start.size), members, weights, lipschitz, np.arange(starts.size)
        self._arguments = *layout, np.ascontiguousarray(hessian.correction), np.column_stack(terms), *blocks
        self._scratch = np.zeros((np.diff(blocks[0]).max(), 3))

    def solve(self, reduction: float, effort: Effort, rng: np.random.Generator) -> bool:
        """Improve x until the optimality residual has fallen by this factor, and return whether it has."""
        first, *_ = self._run(1, 0.0, rng)
        target = max(reduction**2 * first, _ROUNDING * float(self.curvature @ self.x**2))
        spent = 0
        for _ in range(_MOST_BATCHES):
            first, last, epochs = self._run(_BATCH, target, rng)
            spent += epochs
            if not first > target or self.options.out_of_time:
                return True
            if last > target:
                remaining = (epochs - 1) * np.log(target / last) / np.log(last / first) if last < first else np.inf
                # The early rate flatters a slow problem, which is likely to need as many epochs again.
                spent += self._accelerate(spent, max(remaining, spent - _BATCH), target, effort)
            if effort.is_spent:
                break
        return False

    def _run(self, epochs: int, target: float, rng: np.random.Generator) -> tuple[float, float, int]:
        from lagrange.solve.structured.coordinate.epochs import run_epochs

        seed = int(rng.integers(2**31))
        first, last, count = run_epochs(*self._arguments, self.x, *self.images, self._scratch, epochs, target, seed)
        return first, last, count

    def _accelerate(self, epochs: int, remaining: float, target: float, effort: Effort) -> int:
        """Take Newton steps if they should cost less than the remaining epochs. Return the products that they took."""
        support = np.flatnonzero(self.penalty.support(self.x))
        epoch, cholesky = epoch_work(self.hessian.factor, support), cholesky_work(support.size)
        effort.iterative += _BATCH * epoch
        budget = min(remaining * epoch, effort.allowance)
        iterative_pays = remaining * epoch > _FEW_PRODUCTS * (epoch + PRODUCT_OVERHEAD) + NEWTON_OVERHEAD
        may_factor = support.size <= _MOST_FACTORED and cholesky < budget
        if not (support.size and (iterative_pays or may_factor)):
            return 0
        hessian = self.hessian.take(support)
        slope = self.slope[support] + hessian.from_images(*self.images)
        newton = SupportNewton(self.penalty.take(support), hessian, slope, self.x[support], self.options)
        gram, products = gram_work(hessian.factor) if may_factor else np.inf, 0
        if gram + cholesky < budget:
            rounds = min(_NEWTON_ROUNDS, int(2 * effort.allowance / cholesky))
            effort.direct += gram + cholesky * newton.factor(rounds)
        elif iterative_pays:
            products = newton.iterate(min(2 * epochs, _MOST_PRODUCTS), target / 4)
            effort.iterative += products * (epoch + PRODUCT_OVERHEAD)
        for image, change in zip(self.images, hessian.images(newton.x - self.x[support]), strict=True):
            image += change
        self.x[support] = newton.x
        return products
