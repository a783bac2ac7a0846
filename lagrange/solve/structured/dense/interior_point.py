"""Mehrotra's predictor-corrector interior-point method, at O(n*p^2) a step for a design of n rows and p columns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.central_path import CentralPath
from lagrange.solve.structured.dense.active_set import active_set_solution
from lagrange.solve.structured.dense.newton_system import LinearSolver, NewtonSystem, factored
from lagrange.solve.structured.saddle import BlockMatrix, Iterate, SaddleProblem
from lagrange.solve.structured.warm_start import WarmStarts

_ROUGH_GAP = 1e-3
"""Screening needs only this relative gap, since its subsample is no more accurate."""
_FIRST_GAP, _LAST_GAP = 1e-9, 1e-15
"""Points are proposed from the relative gap at which the active set is usually clear, down to machine precision."""
_POLISHING_ROUNDS = 4
_USUAL_SHARE, _ROUNDED_GAP = 1e-3, 1e-14
"""The first gap shrinks with the quadratic terms once they are under this share of the objective, down to this gap."""


def sparse_interior_points(saddle: SaddleProblem, options: SolveOptions, _: WarmStarts | None) -> Iterator[Iterate]:
    return interior_points(saddle, options, is_sparse=True)


def interior_points(saddle: SaddleProblem, options: SolveOptions, is_sparse: bool = False) -> Iterator[Iterate]:
    """Yield points with ever smaller gaps, each preceded by its polish on the active set."""
    centred = _CentredProblem(saddle, is_sparse)
    path, target_gap = _DensePath(centred.saddle), min(_FIRST_GAP, options.tol / 100)
    is_piecewise_quadratic = not (saddle.x_cost.functions or saddle.u_cost.functions)
    best, least, first_gap = path.v, np.inf, target_gap
    for gap in path.gaps(options):
        best, least = (path.v, gap) if gap < least or least > first_gap else (best, least)
        # A weak loss leaves the weights a tiny share of the objective, and a gap beyond that share cannot fix them.
        if gap <= target_gap and gap <= max(first_gap * path.quadratic_share() / _USUAL_SHARE, _ROUNDED_GAP):
            if is_piecewise_quadratic and (
                exact := active_set_solution(centred.saddle, path.snapped(), options, _POLISHING_ROUNDS)
            ):
                yield centred.to_original(centred.with_middle_intercept(*exact))
            yield centred.to_original(path.iterate(path.v))
            if (target_gap := gap / 100) < _LAST_GAP:
                return
    yield centred.to_original(path.iterate(best))


def rough_point(saddle: SaddleProblem, options: SolveOptions) -> Iterate:
    centred = _CentredProblem(saddle)
    path = _DensePath(centred.saddle)
    for gap in path.gaps(options):
        if gap <= _ROUGH_GAP:
            break
    return centred.to_original(path.iterate(path.v))


class _CentredProblem:
    """This copy of the problem has no fixed entries, and its design is one array with the intercept projected out.

    Without that centring, data far from the origin would lose its digits in the normal equations. Sparse data is
    near the origin already, and stays sparse.
    """

    def __init__(self, saddle: SaddleProblem, is_sparse: bool = False) -> None:
        x_cost, u_cost, form = saddle.x_cost, saddle.u_cost, saddle.form
        self.fixed = [np.where(cost.lower == cost.upper, cost.lower, 0) for cost in (x_cost, u_cost)]
        self.kept = [np.flatnonzero(cost.lower < cost.upper) for cost in (x_cost, u_cost)]
        columns, rows = self.kept
        x_cost = x_cost.plus(saddle.design.rmatvec(self.fixed[1]) + saddle.form_gradient(self.fixed[0])).take(columns)
        u_cost = u_cost.plus(-(saddle.design @ self.fixed[0])).take(rows)
        self.free, self.means = np.zeros(0, np.intp), np.zeros(x_cost.size)
        if is_sparse:
            self.saddle = SaddleProblem(x_cost, u_cost, BlockMatrix.of(saddle.design.to_sparse()[rows][:, columns]))
            return
        matrix = saddle.design.submatrix(rows, columns)
        if form is not None:
            inside = columns[columns < form.scale.size]
            form = replace(form, matrix=form.block(inside), scale=np.ones(inside.size))
        self.free = np.flatnonzero(x_cost.free_linear & (np.arange(x_cost.size) >= (form.scale.size if form else 0)))
        if self.free.size > 1 and rows.size:
            # Of many free columns, the intercept is the one whose entries are most alike in size.
            spread = [np.abs(matrix[:, j]).std() / np.abs(matrix[:, j]).mean() for j in self.free]
            self.free = self.free[[np.nan_to_num(spread, nan=np.inf).argmin()]]
        for intercept in self.free:
            column = matrix[:, intercept].copy()
            self.means = column @ matrix / (column @ column or 1)
            self.means[intercept] = 0
            for other, mean in enumerate(self.means):
                matrix[:, other] -= mean * column
            x_cost = x_cost.plus(-self.means * x_cost.linear[intercept])
        self.saddle = SaddleProblem(x_cost, u_cost, BlockMatrix.of(matrix), form)

    def with_middle_intercept(self, x: Array, u: Array) -> Iterate:
        """Move the intercept to the middle of its optimal range, if no free entry of u fixes it."""
        shift = np.zeros(x.size)
        shift[self.free] = 1
        rates, slope = self.saddle.design @ shift, self.saddle.residuals(x, u)[1]
        ends = [((slope + subgradient) / rates)[rates != 0] for subgradient in self.saddle.u_cost.subdifferential(u)]
        least, most = np.minimum(*ends).max(initial=-np.inf), np.maximum(*ends).min(initial=np.inf)
        return (x + shift * (least + most) / 2 if 0 < most - least < np.inf else x), u

    def to_original(self, iterate: Iterate) -> Iterate:
        x, u = (fixed.copy() for fixed in self.fixed)
        x[self.kept[0]], u[self.kept[1]] = iterate
        x[self.kept[0][self.free]] -= self.means @ iterate[0]
        return x, u


class _DensePath(CentralPath):
    def quadratic_share(self) -> float:
        """Return the quadratic terms as a share of the objective's size, or 1 if there are none."""
        terms = self.cost.quadratic @ self.v**2 + self.iterate(self.v)[0] @ self.form_gradient
        return float(terms / self.measure()[1]) or 1.0

    def _fit_start(self) -> None:
        """Fit x by least squares."""
        if self.saddle.form is None and self.saddle.u_cost.size > self.saddle.x_cost.size:
            design, free = self.saddle.design, np.flatnonzero(self.saddle.x_cost.free_quadratic)
            fit = factored(design.gram(np.ones(design.shape[0]), free), np.zeros((0, 0)))
            self.v[free] = fit(design.rmatvec(self.saddle.u_cost.linear)[free])

    def _newton_solver(self, diagonal: Array) -> LinearSolver:
        design, x_parts, u_parts, count = self.saddle.design, self.x_parts, self.u_parts, self.count
        inverse_curvature, everything = 1 / diagonal[count:], np.arange(x_parts.count)
        newton = NewtonSystem(design, u_parts.combine(inverse_curvature, 1), everything)
        # The two parts of a split entry act in series, so the system needs only their net step.
        split, joint = x_parts.split, diagonal[: x_parts.count].copy()
        positive, negative = joint[split], diagonal[x_parts.count : count]
        total = positive + negative
        joint[split] = positive * negative / total
        inverse_curvature[newton.border_rows] = 0
        solver = factored(newton.matrix(self.saddle.hessian(everything), joint), newton.border)

        def direction(right: Array) -> Array:
            net, by_negative, bu = right[: x_parts.count].copy(), right[x_parts.count : count], right[count:]
            both = net[split] + by_negative
            net[split] = (negative * net[split] - positive * by_negative) / total
            reduced = net - design.rmatvec(u_parts.combine(inverse_curvature * bu))
            dx, multipliers = np.split(solver(np.concatenate([reduced, -bu[newton.border_rows]])), [x_parts.count])
            du = inverse_curvature * (bu + u_parts.expand(design @ dx))
            du[newton.border_rows] = multipliers
            negative_step = (both - positive * dx[split]) / total
            dx[split] = (both + negative * dx[split]) / total
            return np.concatenate([dx, negative_step, du])

        return direction
