"""The independent blocks of a cone program, found from its matrices."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lagrange.evaluation.operands import Positions
from lagrange.solve.conic.program import Mask, Program


def block_labels(program: Program) -> tuple[Positions, Positions]:
    """Label the columns and the rows, so that no cone or product joins two labels."""
    sizes = np.concatenate([np.zeros(0, int), *(np.full(batch.count, batch.size) for batch in program.cones)])
    members = np.ones(program.b.size), np.arange(program.b.size), np.append(0, np.cumsum(sizes))
    touched = sparse.csr_array(members, shape=(sizes.size, program.b.size)) @ abs(program.A)
    adjacency = sparse.block_array([[abs(program.P), touched.T], [touched, None]])
    labels = connected_components(adjacency != 0, directed=False)[1]
    of_columns, of_rows = labels[: program.q.size], np.repeat(labels[program.q.size :], sizes)
    # Rows that hold no column go with the first block.
    return of_columns, np.where(np.isin(of_rows, of_columns), of_rows, of_columns[0])


def blocks_of(program: Program, of_columns: Positions, of_rows: Positions) -> Iterator[tuple[Positions, Program]]:
    """Yield the columns and the program of each label. The objective's constant goes to none."""
    hessian = sparse.csr_array(program.P)
    for label in np.unique(of_columns):
        columns, kept = np.flatnonzero(of_columns == label), with_only_rows(program, of_rows == label)
        P, q, A = hessian[columns][:, columns], kept.q[columns], kept.A[:, columns]
        yield columns, replace(kept, P=P, q=q, A=A, constant=0.0, integer=kept.integer[columns])


def with_only_rows(program: Program, rows: Mask) -> Program:
    """Return the program with these rows, which must make up whole cones."""
    batches = [batch.chosen(rows[cone_rows[:, 0]]) for batch, cone_rows in program.parts()]
    return program.recombined(program.selection(np.flatnonzero(rows)), batches)
