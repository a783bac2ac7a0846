"""Recognizing a chain: a fit whose first differences have a sign, or a piecewise linear cost with one kink."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.diagonals import Diagonals
from lagrange.solve.structured.operators import ScaledMatrix
from lagrange.solve.structured.saddle import Iterate, SaddleProblem
from lagrange.solve.structured.uniform import compacted, scaled


@dataclass(frozen=True, eq=False)
class Loss:
    """A loss of each entry f[i], given as the largest value of slope*f*u - cost(u) over some rows of u."""

    rows: slice
    slope: Array
    cost: SeparableCost


@dataclass(frozen=True, eq=False)
class Chain:
    """The problem min_f max_u cost(f) + losses(f) + sum(scale*u*diff(f)) - link_cost(u), for a linear link cost."""

    saddle: SaddleProblem
    """Its x is f."""
    swapped: bool
    links: slice
    """These rows are the differences."""
    scale: Array
    losses: tuple[Loss, ...]

    @staticmethod
    def of(saddle: SaddleProblem) -> Chain | None:
        return None if saddle.form else Chain._oriented(saddle, False) or Chain._oriented(saddle.swapped, True)

    @staticmethod
    def _oriented(saddle: SaddleProblem, swapped: bool) -> Chain | None:
        blocks, (height, size) = saddle.design.blocks, saddle.design.shape
        joining = [(rows, block) for rows, _, block in blocks if block.matrix is not None]
        if len(joining) != 1 or any(block.shape[1] != size for *_, block in blocks):
            return None
        ((rows, block),) = joining
        if height != sum(block.shape[0] for *_, block in blocks) or block.shape[0] - size not in (-1, 0):
            return None
        if not (differences := _first_differences(block)):
            return None
        links = slice(rows.start + differences[0].start, rows.start + differences[0].stop)
        losses = tuple(
            Loss(rows, block.entries, saddle.u_cost.take(rows).compacted)
            for rows, _, block in blocks
            if block.matrix is None
        )
        chain = Chain(saddle, swapped, links, differences[1], losses)
        return chain if chain.link_cost.is_box_quadratic and not chain.link_cost.quadratic.any() else None

    @property
    def cost(self) -> SeparableCost:
        return self.saddle.x_cost.compacted

    @cached_property
    def link_cost(self) -> SeparableCost:
        return self.saddle.u_cost.take(self.links).compacted

    @property
    def link_slopes(self) -> tuple[Array, Array]:
        """The slopes of each difference's cost below and above its kink."""
        ends = self.scale * self.link_cost.lower, self.scale * self.link_cost.upper
        return np.minimum(*ends), np.maximum(*ends)

    def iterate(self, f: Array, slopes: Array, *loss_multipliers: Array) -> Iterate:
        """Return the saddle problem's point, given each difference's subgradient."""
        u, u_cost = self.link_cost.clip(scaled(1 / self.scale, slopes)), self.saddle.u_cost
        if u.size < u_cost.size:
            u, links = u_cost.conjugate_argmax(np.zeros(u_cost.size)), u
            u[self.links] = links
            for loss, multipliers in zip(self.losses, loss_multipliers, strict=True):
                u[loss.rows] = multipliers
        return (u, f) if self.swapped else (f, u)


def _first_differences(matrix: ScaledMatrix) -> tuple[slice, Array] | None:
    """Return the rows that are multiples of f[i + 1] - f[i] for each i in turn, and the multiples, if that is all."""
    diagonals = matrix.diagonals
    if diagonals is None:
        if matrix.stored_entries > 2 * matrix.shape[1] or isinstance(matrix.matrix, np.ndarray):
            return None
        written = matrix.to_sparse()
        found = {offset: entries for offset in (-1, 0, 1) if (entries := written.diagonal(offset)).any()}
        if sum(map(np.count_nonzero, found.values())) != written.nnz:
            return None
        diagonals = Diagonals(matrix.shape, found)
    offsets, count = sorted(diagonals.entries), matrix.shape[1] - 1
    if offsets not in ([0, 1], [-1, 0]):
        return None
    earlier, later = (diagonals.entries[offset] for offset in offsets)
    if min(earlier.size, later.size) < count or earlier[count:].any() or later[:-count].any():
        return None
    scale = compacted(later[-count:])
    if (scale != -compacted(earlier[:count])).any() or not scale.all():
        return None
    return slice(-offsets[0], count - offsets[0]), scale
