"""Reduced costs."""

from __future__ import annotations

import numpy as np

from lagrange.evaluation.operands import Array
from lagrange.solve.conic.lowering import Lowered
from lagrange.solve.pair import PrimalDualPair


def reduced_costs(pair: PrimalDualPair, lowered: Lowered) -> dict[str, Array]:
    """Return the slope of the Lagrangian in each variable that has a domain.

    It is taken at the dual's multipliers, so that it fits them where they are not unique. The slope of an atom at a
    kink is not known from those, so a variable inside an atom gets the multiplier that the primal's solver found.
    """
    solution, program, problem = pair.primal.solution, lowered.program, pair.derivation.problem
    assert solution is not None and solution.x is not None and solution.z is not None
    stated, of_atoms = np.zeros(program.b.size + 1), np.ones(program.b.size + 1)
    for rows, multipliers in zip(lowered.rows, pair.multipliers, strict=True):
        stated[rows], of_atoms[rows] = multipliers, 0
    of_domains = np.zeros(program.b.size)
    for rows in lowered.domain_rows.values():
        of_domains[rows], of_atoms[rows] = solution.z[rows], 0
    at_multipliers = program.P @ solution.x + program.q - program.A.T @ stated[:-1]
    slopes = lowered.point(np.where(abs(program.A).T @ of_atoms[:-1] > 0, program.A.T @ of_domains, at_multipliers))
    costs = {}
    for variable in problem.variables:
        if variable.lower is None and variable.upper is None and not variable.definite:
            continue
        slope = problem.sign * slopes[variable.name]
        if variable.symmetric:
            slope = slope * (1 + np.eye(slope.shape[-1])) / 2
        costs[variable.name] = np.where(lowered.columns[variable.name] >= 0, slope, problem.sign * np.inf)
    return costs
