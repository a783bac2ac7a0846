"""Mehrotra's predictor-corrector interior-point method, at O(n*p^2) a step for a design of n rows and p columns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.dense.active_set import active_set_solution
from lagrange.solve.structured.dense.newton_system import LinearSolver, NewtonSystem, factored
from lagrange.solve.structured.saddle import BlockMatrix, Iterate, SaddleProblem

_MOST_STEPS = 150
_MOST_STALLED_STEPS = 15
"""After this many steps without a smaller error, the problem is taken to have no solution."""
_ROUGH_GAP = 1e-3
"""Screening needs only this relative gap, since its subsample is no more accurate."""
_FIRST_GAP, _LAST_GAP = 1e-9, 1e-15
"""Points are proposed from the relative gap at which the active set is usually clear, down to machine precision."""
_LEAST_OBJECTIVE = 1e-3
"""The gap is relative to at least this, so that an optimum of 0 can be reached."""
_LEAST_SHRINKAGE = 1e-3
"""This floor keeps the longest step finite when no slack or multiplier falls."""
_FRACTION_TO_BOUNDARY = 0.99
_CORRECTORS = 2
_POLISHING_ROUNDS = 4


def interior_points(saddle: SaddleProblem, options: SolveOptions) -> Iterator[Iterate]:
    """Yield points with ever smaller gaps, each preceded by its polish on the active set."""
    centred = _CentredProblem(saddle)
    path, target_gap = _CentralPath(centred.saddle), min(_FIRST_GAP, options.tol / 100)
    is_piecewise_quadratic = not (saddle.x_cost.functions or saddle.u_cost.functions)
    for gap in path.gaps(options):
        if gap <= target_gap:
            if is_piecewise_quadratic and (
                exact := active_set_solution(centred.saddle, path.snapped(), options, _POLISHING_ROUNDS)
            ):
                yield centred.to_original(centred.with_middle_intercept(*exact))
            yield centred.to_original(path.iterate(path.v))
            if (target_gap := gap / 100) < _LAST_GAP:
                return
    yield centred.to_original(path.iterate(path.v))


def rough_point(saddle: SaddleProblem, options: SolveOptions) -> Iterate:
    centred = _CentredProblem(saddle)
    path = _CentralPath(centred.saddle)
    for gap in path.gaps(options):
        if gap <= _ROUGH_GAP:
            break
    return centred.to_original(path.iterate(path.v))


class _CentredProblem:
    """This copy of the problem has no fixed entries, and its design is one array with the intercept projected out.

    Without that centring, data far from the origin would lose its digits in the normal equations.
    """

    def __init__(self, saddle: SaddleProblem) -> None:
        x_cost, u_cost, form = saddle.x_cost, saddle.u_cost, saddle.form
        self.fixed = [np.where(cost.lower == cost.upper, cost.lower, 0) for cost in (x_cost, u_cost)]
        self.kept = [np.flatnonzero(cost.lower < cost.upper) for cost in (x_cost, u_cost)]
        columns, rows = self.kept
        x_cost = x_cost.plus(saddle.design.rmatvec(self.fixed[1]) + saddle.form_gradient(self.fixed[0])).take(columns)
        u_cost = u_cost.plus(-(saddle.design @ self.fixed[0])).take(rows)
        matrix = saddle.design.submatrix(rows, columns)
        if form is not None:
            inside = columns[columns < form.scale.size]
            form = replace(form, matrix=form.block(inside), scale=np.ones(inside.size))
        self.free = np.flatnonzero(x_cost.free_linear & (np.arange(x_cost.size) >= (form.scale.size if form else 0)))
        if self.free.size > 1 and rows.size:
            # Of many free columns, the intercept is the one whose entries are most alike in size.
            spread = [np.abs(matrix[:, j]).std() / np.abs(matrix[:, j]).mean() for j in self.free]
            self.free = self.free[[np.nan_to_num(spread, nan=np.inf).argmin()]]
        self.means = np.zeros(x_cost.size)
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


class _SplitVariables:
    """This form of x or u splits each entry whose l1 term has a kink inside its bounds into two nonnegative parts."""

    def __init__(self, cost: SeparableCost) -> None:
        inside = (cost.l1_weight > 0) & (cost.lower < 0) & (cost.upper > 0)
        self.count, self.split = cost.size, np.flatnonzero(inside)
        linear = cost.linear + np.where(cost.upper <= 0, -cost.l1_weight, cost.l1_weight)
        positive = replace(cost, lower=np.where(inside, 0, cost.lower), linear=linear, l1_weight=np.zeros(cost.size))
        negative = replace(positive, upper=-cost.lower, linear=cost.l1_weight - cost.linear).take(self.split)
        self.cost = SeparableCost.concatenate([positive, negative])

    def combine(self, parts: Array, sign: float = -1) -> Array:
        """Return the positive parts plus `sign` times the negative ones."""
        if not self.split.size:
            return parts
        combined = parts[: self.count].copy()
        combined[self.split] += sign * parts[self.count :]
        return combined

    def expand(self, linear_term: Array) -> Array:
        """Map a linear term on the entries to one on their parts, which is the adjoint of `combine`."""
        return np.concatenate([linear_term, -linear_term[self.split]]) if self.split.size else linear_term


class _CentralPath:
    """The iterate on the central path. Arrays of two rows are for lower and upper bounds; `signs` is 0 without one."""

    def __init__(self, saddle: SaddleProblem) -> None:
        self.saddle, self.x_parts, self.u_parts = saddle, _SplitVariables(saddle.x_cost), _SplitVariables(saddle.u_cost)
        self.cost = SeparableCost.concatenate([self.x_parts.cost, self.u_parts.cost])
        self.count = self.x_parts.cost.size
        self.ends = np.stack([self.cost.lower, self.cost.upper])
        self.has_bound = np.isfinite(self.ends).astype(float)
        self.signs = self.has_bound * [[1], [-1]]
        self.bound_count = max(1.0, self.has_bound.sum())
        self.shrinking = np.zeros(self.ends.shape, bool)
        self._start()

    def gaps(self, options: SolveOptions) -> Iterator[float]:
        """Step along the path, and yield the relative gap at each point."""
        least, stalled_steps = np.inf, 0
        for _ in range(_MOST_STEPS):
            error, size = self.measure()
            least, stalled_steps = (error, 0) if error < least else (least, stalled_steps + 1)
            if options.out_of_time or stalled_steps > _MOST_STALLED_STEPS or not np.isfinite(error):
                return
            yield error / size
            self.advance()

    def iterate(self, v: Array) -> Iterate:
        return self.x_parts.combine(v[: self.count]), self.u_parts.combine(v[self.count :])

    def snapped(self) -> Iterate:
        """Put each entry on its bound if its slack falls faster than its multiplier (Tapia's scale-free indicator)."""
        active = self.shrinking & (self.has_bound > 0)
        return self.iterate(np.where(active[0], self.ends[0], np.where(active[1], self.ends[1], self.v)))

    def _start(self) -> None:
        """Start in the middle of each box, with x fitted by least squares and multipliers that balance the gradient."""
        cost, (has_lower, has_upper), count = self.cost, self.has_bound > 0, self.count
        boxed, width = has_lower & has_upper, cost.upper - cost.lower
        self.v = np.where(boxed, cost.lower + width / 2, cost.clip(np.zeros(cost.size)))
        if self.saddle.form is None and self.saddle.u_cost.size > self.saddle.x_cost.size:
            design, free = self.saddle.design, np.flatnonzero(self.saddle.x_cost.free_quadratic)
            fit = factored(design.gram(np.ones(design.shape[0]), free), np.zeros((0, 0)))
            self.v[free] = fit(design.rmatvec(self.saddle.u_cost.linear)[free])
        self.v += cost.has_function * (has_lower * 1 - has_upper)
        residual = self._residual()
        level = np.empty(cost.size)
        for side in (slice(0, count), slice(count, None)):
            sizes = np.abs(residual[side])[(has_lower | has_upper)[side]]
            level[side] = (sizes.mean() if sizes.size else 0) or 1
        multipliers = np.maximum(self.signs * residual, 0) + level
        product = (
            (multipliers.sum(0) * width)[boxed].mean() / 4 if boxed.any() else np.median(level) * max(1, level.min())
        )
        self.slacks = np.where(self.has_bound > 0, np.where(boxed, width / 2, product / multipliers), 1)
        self.multipliers = np.where(self.has_bound > 0, multipliers, 1)
        self.v = np.where(
            has_lower, cost.lower + self.slacks[0], np.where(has_upper, cost.upper - self.slacks[1], self.v)
        )

    def _residual(self) -> Array:
        x, u = self.iterate(self.v)
        self.scores, self.form_gradient = self.saddle.design @ x, self.saddle.form_gradient(x)
        linear_terms = (
            self.x_parts.expand(-self.saddle.design.rmatvec(u) - self.form_gradient),
            self.u_parts.expand(self.scores),
        )
        return self.cost.gradient(self.v) - np.concatenate(linear_terms)

    def measure(self) -> tuple[float, float]:
        """Update the residuals, and return an estimate of the duality gap and the size of the objective."""
        self.residual = self._residual()
        self.complementarity, self.signed_multipliers = self.slacks * self.multipliers, self.signs * self.multipliers
        self.gap = float(np.vdot(self.complementarity, self.has_bound))
        (x, u), values = self.iterate(self.v), self.cost.value(self.v)
        value = values[: self.count].sum() + x @ self.form_gradient / 2 + u @ self.scores - values[self.count :].sum()
        stationarity = self.residual - self.signed_multipliers[0] - self.signed_multipliers[1]
        error = self.gap + np.abs(stationarity) @ np.abs(self.v)
        return float(error), max(abs(float(value)), _LEAST_OBJECTIVE)

    def _factor(self) -> tuple[NewtonSystem, LinearSolver]:
        self.rates = self.signs / self.slacks
        barrier_curvature = self.rates * self.signed_multipliers
        diagonal = self.cost.curvature(self.v) + barrier_curvature[0] + barrier_curvature[1]
        self.inverse_curvature = 1 / diagonal[self.count :]
        x_parts, everything = self.x_parts, np.arange(self.x_parts.count)
        newton = NewtonSystem(self.saddle.design, self.u_parts.combine(self.inverse_curvature, 1), everything)
        matrix, border = newton.matrix(self.saddle.hessian(everything), np.zeros(x_parts.count)), newton.border
        if x_parts.split.size:
            # Both parts stay in the system: sharing out their net step afterwards would divide by almost 0.
            matrix = x_parts.expand(np.ascontiguousarray(x_parts.expand(matrix).T))
            border = x_parts.expand(border.T).T
        matrix[np.diag_indices_from(matrix)] += diagonal[: self.count]
        self.inverse_curvature[newton.border_rows] = 0
        return newton, factored(matrix, border)

    def _direction(self, newton: NewtonSystem, solver: LinearSolver, right: Array) -> Array:
        design, bx, bu = self.saddle.design, right[: self.count], right[self.count :]
        reduced = bx - self.x_parts.expand(design.rmatvec(self.u_parts.combine(self.inverse_curvature * bu)))
        found = solver(np.concatenate([reduced, -bu[newton.border_rows]]))
        du = self.inverse_curvature * (bu + self.u_parts.expand(design @ self.x_parts.combine(found[: self.count])))
        du[newton.border_rows] = found[self.count :]
        return np.concatenate([found[: self.count], du])

    def advance(self) -> None:
        """Take one step. The changes of slacks and multipliers are relative, as are the targets for their products."""
        newton, solver = self._factor()

        def direction_to(targets: Array | None) -> tuple[Array, Array, Array, float]:
            correction = 0 if targets is None else np.einsum("ij,ij->j", self.signed_multipliers, targets)
            dv = self._direction(newton, solver, correction - self.residual)
            slacks = self.rates * dv
            multipliers = -self.has_bound - slacks if targets is None else targets - self.has_bound - slacks
            return dv, slacks, multipliers, 1 / max(-slacks.min(), -multipliers.min(), _LEAST_SHRINKAGE)

        dv, slacks, multipliers, longest = direction_to(None)
        self.shrinking = slacks < multipliers
        length, second_order = min(1, longest), slacks * multipliers
        gap_ratio = 1 - length + length**2 * np.vdot(self.complementarity, second_order) / self.gap if self.gap else 0
        centre = max(gap_ratio, 0) ** 3 * self.gap / self.bound_count * self.has_bound / self.complementarity
        targets = centre - second_order
        dv, slacks, multipliers, longest = direction_to(targets)
        # Gondzio's centrality correctors adjust the few complementarity products that would block a longer step.
        for _ in range(_CORRECTORS):
            if longest > 0.9:
                break
            length = min(1, 1.5 * longest + 0.2)
            trial_products = (1 + length * slacks) * (1 + length * multipliers) * self.has_bound
            corrected = targets + np.maximum(
                np.clip(trial_products, 0.1 * centre, 10 * centre) - trial_products, -10 * centre
            )
            tried = direction_to(corrected)
            if tried[3] < 1.05 * longest:
                break
            targets, (dv, slacks, multipliers, longest) = corrected, tried
        length = min(1, _FRACTION_TO_BOUNDARY * longest)
        self.v = self.v + length * dv
        self.slacks *= 1 + length * slacks
        self.multipliers *= 1 + length * multipliers
