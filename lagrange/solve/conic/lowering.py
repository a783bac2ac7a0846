"""Lowering (canonicalization) of a problem in convex form to one cone program, with the inverse map."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.algebra.nodes import Apply, Expr, Ref, Symbol, Tensor, Term
from lagrange.algebra.normal import entry
from lagrange.algebra.problem import Constraint, Problem
from lagrange.atoms import ABS, NORM, QUAD_FORM, SQUARE
from lagrange.conic.affine import Affine
from lagrange.conic.builder import Block, Kind
from lagrange.errors import LagrangeError
from lagrange.evaluation.domains import has_domain
from lagrange.evaluation.evaluate import Evaluator, as_float
from lagrange.evaluation.operands import EVERYWHERE, Array, Positions, nonzeros, repeated, volume
from lagrange.solve.conic.affine_lowering import Linearizer, unknown_of
from lagrange.solve.conic.entries import Family, bounds, family, variable_columns
from lagrange.solve.conic.history import TermCache
from lagrange.solve.conic.program import Cones, Mask, Program

_ORDER = ("zero", "nonneg", "soc", "exp", "power", "psd")


@dataclass(frozen=True)
class Lowered:
    """Each map has the shape of its variable or constraint, and holds -1 where there is no column or row."""

    program: Program
    """The program minimizes. A constraint's rows are minus its expression, so both have the same multipliers."""
    columns: Mapping[str, Positions]
    rows: tuple[Positions, ...]
    """These are the rows of each constraint, in order."""
    domain_rows: Mapping[str, Positions]
    """Each variable has a flat list of the rows of its bounds and its definiteness."""

    def point(self, x: Array) -> dict[str, Array]:
        padded = np.append(x, 0)
        return {name: np.asarray(padded[columns]) for name, columns in self.columns.items()}

    def multipliers(self, z: Array) -> list[Array]:
        padded = np.append(z, 0)
        return [np.asarray(padded[rows]) for rows in self.rows]


def lower(problem: Problem, evaluator: Evaluator, cache: TermCache | None = None) -> Lowered:
    """Lower the problem. A strict bound is closed, and a finite set of values is relaxed to an interval."""
    with np.errstate(all="ignore"):
        return _Lowering(problem, evaluator).lowered(cache)


class _Lowering:
    def __init__(self, problem: Problem, evaluator: Evaluator) -> None:
        self.problem, self.evaluator = problem, evaluator
        self.linear = Linearizer(evaluator)
        self.cones = self.linear.cones
        self.squares: list[tuple[Affine, Any]] = []
        """Each u'Mu in the objective has its rows u and its matrix M here."""
        self.optional: set[Block] = set()
        self.vanishing: list[int] = []
        """These columns are 0, as their magnitude costs infinitely much."""

    def lowered(self, cache: TermCache | None) -> Lowered:
        domains = {variable.name: self._declare(variable) for variable in self.problem.variables}
        if cache is not None:
            cache.drop_stale(self.problem, self.evaluator, self.linear.columns)
            self.linear.cache = cache
        try:
            stated = [self._constrain(constraint) for constraint in self.problem.constraints]
            P, q, constant = self._objective(self.problem.objective * self.problem.sign)
        finally:
            if cache is not None:
                cache.note_ranges(self.evaluator)
        A, b, cones, placed = self._rows()
        restricts = np.ones(b.size, bool)
        for block in self.optional:
            restricts[placed[block]] = False
        integer = np.zeros(q.size, bool)
        for variable in self.problem.variables:
            columns = self.linear.columns[variable.name]
            integer[columns[columns >= 0]] = variable.integer
        whole = Program(P, q, constant, A, b, cones, integer, restricts)
        rows = [points.placed(placed[block], -1) for points, block in stated]
        program, column_of, row_of = self._finite(whole, rows)
        domain_rows = {
            name: row_of[np.concatenate([[-1], *map(placed.get, blocks)])] for name, blocks in domains.items()
        }
        return Lowered(
            program,
            {name: np.asarray(column_of[columns]) for name, columns in self.linear.columns.items()},
            tuple(np.asarray(row_of[positions]) for positions in rows),
            {name: positions[positions >= 0] for name, positions in domain_rows.items()},
        )

    def _declare(self, variable: Symbol) -> list[Block]:
        """Give the variable its columns, and state its domain."""
        columns, exists = variable_columns(self.evaluator, variable, self.cones.width)
        self.linear.columns[variable.name] = columns
        self.cones.width += int(exists.sum())
        blocks = []
        if variable.lower is not None or variable.upper is not None:
            lower, upper = (end[exists] for end in bounds(self.evaluator, variable))
            fixed = lower == upper
            for state, which, sign, end in (
                (self.cones.zero, fixed, 1, lower),
                (self.cones.nonneg, ~fixed & (lower != -np.inf), 1, lower),
                (self.cones.nonneg, ~fixed & (upper != np.inf), -1, upper),
            ):
                if count := int(which.sum()):
                    entries = (np.full(count, float(sign)), columns[exists][which], np.arange(count + 1))
                    matrix = sparse.csr_array(entries, shape=(count, self.cones.width))
                    blocks.append(state(Affine(matrix, -sign * end[which])))
        if variable.definite and exists.size:
            box = self.evaluator.box_of(variable.axes)
            blocks.append(self.cones.psd(self.linear.affine(entry(variable, *variable.axes), box, EVERYWHERE)))
        return blocks

    def _constrain(self, constraint: Constraint) -> tuple[Family, Block]:
        points = family(self.evaluator, constraint.axes, constraint.guard)
        rows = self.linear.affine(-constraint.expr, points.box, points.scope)
        if constraint.cone == "<<" and rows.size:
            return points, self.cones.psd(rows)
        return points, self.cones.zero(rows) if constraint.cone == "==" else self.cones.nonneg(rows)

    def _objective(self, objective: Expr) -> tuple[Any, Array, float]:
        plain, costs = {}, []
        for term, weight in objective.terms.items():
            call = unknown_of(term) if term.variables else None
            if not isinstance(call, Apply):
                plain[term] = weight
                continue
            before = len(self.cones.blocks)
            if call.function in (SQUARE, QUAD_FORM) and call.scale is None:
                self._square(term, call, as_float(weight))
            else:
                costs.append(self.linear.affine(Expr({term: weight}), {}, EVERYWHERE))
                if call.function in (ABS, NORM) and np.isposinf(costs[-1].matrix.data).any():
                    self._hold_at_zero(term, call, as_float(weight), costs[-1])
            if not has_domain(call):
                self.optional.update(self.cones.blocks[before:])
        costs.append(self.linear.affine(Expr(plain), {}, EVERYWHERE))
        q, constant = np.zeros(self.cones.width), sum(float(cost.offset) for cost in costs)
        for cost in costs:
            q[cost.matrix.indices] += cost.matrix.data
        if not self.squares:
            return sparse.csr_array((q.size, q.size)), q, constant
        U = sparse.vstack([rows.widened(q.size) for rows, _ in self.squares], format="csr")
        shift = np.concatenate([rows.offset.ravel() for rows, _ in self.squares])
        M = sparse.block_diag([weights for _, weights in self.squares], format="csr")
        M = M + M.T
        return sparse.csr_array(U.T @ M @ U), q + U.T @ (M @ shift), constant + shift @ (M @ shift) / 2

    def _hold_at_zero(self, term: Term, call: Apply, weight: float, cost: Affine) -> None:
        """Fix the entries of a variable whose magnitude has an infinite weight, as the dual of an absent bound has."""
        if not isinstance(call.args[0].expr.factor, Ref):
            return
        weights = self.linear.weights(term, weight, self.evaluator.box(call, EVERYWHERE), EVERYWHERE)
        batch = self.linear.batch(term, weights, EVERYWHERE)
        rows = self.linear.argument(call.args[0], batch)
        infinite = np.isposinf(np.bincount(batch.which, weights.values, rows.shape[0]))
        self.vanishing += [*rows[infinite].matrix.indices, *cost.matrix.indices[np.isposinf(cost.matrix.data)]]

    def _square(self, term: Term, call: Apply, weight: float) -> None:
        if not volume(self.evaluator.box_of(term.bound)):
            return
        weights = self.linear.weights(term, weight, self.evaluator.box(call, EVERYWHERE), EVERYWHERE)
        batch = self.linear.batch(term, weights, EVERYWHERE)
        rows = self.linear.argument(call.args[0], batch)
        if not rows.size:
            return
        length = rows.size // rows.shape[0]
        each = np.bincount(batch.which, weights.values, rows.shape[0])
        if call.function is SQUARE:
            matrix = sparse.diags_array(np.repeat(each, length), dtype=float)
        else:
            form: Tensor = call.args[1].fresh()
            box = {**batch.box, **self.evaluator.box_of(form.axes)}
            entries = repeated(nonzeros(self.evaluator.operand(form.expr, batch.scope)), box)
            at = tuple(entries.flat([*batch.box, axis]) for axis in form.axes)
            matrix = sparse.coo_array((entries.values * each[at[0] // length], at), shape=(rows.size, rows.size))
        # A residual gets auxiliary columns: multiplying it out would square its condition number.
        self.squares.append((rows if np.diff(rows.matrix.indptr).max() <= 1 else self.linear.named(rows), matrix))

    def _rows(self) -> tuple[Any, Array, tuple[Cones, ...], dict[Block, Positions]]:
        """Stack the blocks with like cones together, and return the rows that each block got."""
        groups: dict[tuple[Kind, int], list[Block]] = {}
        placed = {block: np.zeros(0, np.intp) for block in self.cones.blocks}
        for block in self.cones.blocks:
            if block.rows.size:
                size = block.rows.size // block.rows.shape[0]
                kind = "nonneg" if size == 1 and block.kind != "zero" else block.kind
                groups.setdefault((kind, size), []).append(block)
        cones, matrices, offsets, start = [], [sparse.csr_array((0, self.cones.width))], [np.zeros(0)], 0
        for (kind, size), blocks in sorted(groups.items(), key=lambda item: _ORDER.index(item[0][0])):
            exponents = [block.exponents for block in blocks if block.exponents is not None]
            count = sum(block.rows.shape[0] for block in blocks)
            cones.append(Cones(kind, count, size, np.concatenate(exponents) if exponents else None))
            for block in blocks:
                placed[block], start = start + np.arange(block.rows.size), start + block.rows.size
                matrices.append(block.rows.widened(self.cones.width))
                offsets.append(block.rows.offset.ravel())
        return sparse.vstack(matrices, format="csr"), np.concatenate(offsets), tuple(cones), placed

    def _finite(self, whole: Program, stated: list[Positions]) -> tuple[Program, Positions, Positions]:
        """Remove the rows that an infinite bound satisfies, and the columns that an infinite cost holds at 0."""
        if all(np.isfinite(part).all() for part in (whole.A.data, whole.b, whole.P.data, whole.q, whole.constant)):
            return whole, _renumbering(np.ones(whole.q.size, bool)), _renumbering(np.ones(whole.b.size, bool))
        inequality = whole.rows_of("nonneg")
        rows, columns = ~(inequality & (whole.b == np.inf)), ~self._fixed_by_infinite_cost(whole, inequality)
        A, b, P = whole.A, whole.b, whole.P
        if not (rows.all() and columns.all()):
            A, P = A[rows][:, columns], P[columns][:, columns]
        never = np.isinf(b) & (inequality | whole.rows_of("zero")) & rows
        if never.any():
            A, b = sparse.csr_array(sparse.diags_array(~never[rows], dtype=float) @ A), np.where(never, -1.0, b)
        broken = ~np.isfinite(b) & rows
        broken[rows] |= np.isnan(A @ np.zeros(A.shape[1]))
        if broken.any() or not all(np.isfinite(part).all() for part in (whole.q[columns], whole.constant, P.data)):
            raise self._not_finite(np.append(broken, False), stated)
        cones = tuple(kept for batch, cone_rows in whole.parts() if (kept := batch.chosen(rows[cone_rows[:, 0]])).count)
        program = Program(
            P, whole.q[columns], whole.constant, A, b[rows], cones, whole.integer[columns], whole.restricts[rows]
        )
        return program, _renumbering(columns), _renumbering(rows)

    def _fixed_by_infinite_cost(self, whole: Program, inequality: Mask) -> Mask:
        """Return the columns that cost infinitely much on the one side of 0 that they may take."""
        out = np.zeros(whole.q.size, bool)
        single = np.flatnonzero(inequality & (whole.b == 0) & (np.diff(whole.A.indptr) == 1))
        column, slope = whole.A.indices[whole.A.indptr[single]], whole.A.data[whole.A.indptr[single]]
        out[column[slope * whole.q[column] == np.inf]] = out[self.vanishing] = True
        return out

    def _not_finite(self, broken: Mask, stated: list[Any]) -> LagrangeError:
        mend = "look for a division by 0 or a function outside its domain; inf serves only as a bound or as a cost"
        for constraint, rows in zip(self.problem.constraints, stated, strict=True):
            if broken[rows].any():
                cause = f"with this data, the constraint {constraint.label} holds a number that is not finite"
                return LagrangeError(cause, mend, constraint.place)
        where = "a bound or the argument of a function" if broken.any() else "the objective"
        return LagrangeError(
            f"with this data, {where} holds a number that is not finite", mend, self.problem.objective_place
        )


def _renumbering(kept: Mask) -> Positions:
    """Return the new position of each old one; -1 gives -1."""
    return np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
