"""The rows to relax, where names and patterns choose only part of a family of constraints."""

from __future__ import annotations

import fnmatch
import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from lagrange.algebra.fresh_names import fresh_name
from lagrange.algebra.nodes import Expr, Symbol
from lagrange.algebra.normal import bracket, entry
from lagrange.algebra.problem import Constraint, Problem
from lagrange.data.entry_names import entry_name
from lagrange.data.instance import Instance
from lagrange.duality.lagrangian import multiplier_of
from lagrange.duality.relaxation import chosen, labels_called, listed
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import Evaluator
from lagrange.solve.conic.entries import family
from lagrange.solve.conic.program import Mask
from lagrange.solve.report.labelled import Labelled, Table

_MOST_EXAMPLES = 3


def chosen_rows(
    problem: Problem, instance: Instance, names: str | Iterable[str]
) -> tuple[tuple[Constraint, ...], dict[str, Mask]]:
    """Return the families with rows to relax, and by label the rows of each that is relaxed only in part."""
    wanted = listed(names)
    patterns = [name for name in wanted if not labels_called(problem, name)]
    if not patterns or not problem.constraints:
        return chosen(problem, wanted), {}
    whole = {label for name in wanted for label in labels_called(problem, name)}
    families = [_RowNames(row, instance) for row in problem.constraints]
    masks = {rows.label: np.zeros_like(rows.exists) for rows in families}
    for pattern in patterns:
        for rows, mask in zip(families, _matches(pattern, families), strict=True):
            masks[rows.label] |= mask
    whole |= {rows.label for rows in families if rows.exists.any() and (masks[rows.label] == rows.exists).all()}
    parts = {label: mask for label, mask in masks.items() if mask.any() and label not in whole}
    return tuple(row for row in problem.constraints if row.label in whole or row.label in parts), parts


class _RowNames:
    """A row goes by its name in a report, such as `need[Chicago]`, and by its label if that is its only key."""

    def __init__(self, constraint: Constraint, instance: Instance) -> None:
        self.label = constraint.label
        self.exists = family(Evaluator(instance.values), constraint.axes, constraint.guard).exists
        ticks = [instance.ticks(axis) for axis in constraint.axes]
        # The entries of a matrix inequality are no rows: it is relaxed whole or not at all.
        positions = np.argwhere(self.exists).tolist() if constraint.cone in ("==", "<=") else []
        self.full = [entry_name(self.label, ticks, position) for position in positions]
        is_labelled = len(ticks) == 1 and not isinstance(ticks[0], range)
        self.bare = [str(ticks[0][k]) for (k,) in positions] if is_labelled else []

    def matching(self, pattern: re.Pattern[str], names: list[str]) -> Mask:
        mask = np.zeros_like(self.exists)
        if names:
            mask[self.exists] = [pattern.match(name.replace(", ", ",")) is not None for name in names]
        return mask


def _matches(pattern: str, families: list[_RowNames]) -> list[Mask]:
    """Labels come first, so that `e*` means a file's rows that start so, and not the family `equal`."""
    compiled = re.compile(fnmatch.translate(str(pattern).replace(", ", ",").replace("[", "[[]")))
    masks = [rows.matching(compiled, rows.bare) for rows in families]
    if not any(mask.any() for mask in masks):
        masks = [rows.matching(compiled, rows.full) for rows in families]
    if not any(mask.any() for mask in masks):
        examples = itertools.islice((name for rows in families for name in rows.full[:1]), _MOST_EXAMPLES)
        raise LagrangeError(
            f"there is no constraint called {pattern!s:.40} to relax",
            f"choose among: {', '.join(rows.label for rows in families)}"
            + (f"; or name rows such as {named}, with * for any text" if (named := ", ".join(examples)) else ""),
        )
    return masks


def split_families(problem: Problem, instance: Instance, parts: Mapping[str, Mask]) -> tuple[Problem, Instance]:
    """Narrow each of these families to its relaxed rows, and add a family of those that are kept."""
    symbols, constraints, values = list(problem.symbols), [], dict(instance.values)
    taken = {*problem.reserved, *values, *(symbol.name for symbol in symbols)}
    taken |= {multiplier_of(row).name for row in problem.constraints}
    for row in problem.constraints:
        if row.label not in parts:
            constraints.append(row)
            continue
        taken.add(flags := fresh_name(["relaxed"], taken))
        taken.add(multiplier := fresh_name([multiplier_of(row).name], taken))
        symbols.append(Symbol(flags, "param", row.axes))
        values[flags], flag = parts[row.label].astype(float), entry(symbols[-1], *row.axes)
        constraints += [
            _narrowed(row, bracket(flag, "!="), row.label, multiplier_of(row).name),
            _narrowed(row, bracket(flag, "=="), _kept_label(row.label), multiplier),
        ]
    return replace(problem, symbols=tuple(symbols), constraints=tuple(constraints)), replace(instance, values=values)


def rejoined(active: Table) -> Table:
    """Return the table of active constraints with both parts of each family under its label again."""
    items = dict(active.labelled)
    for label, item in active.labelled.items():
        if (kept := items.pop(_kept_label(label), None)) is not None:
            assert item.exists is not None and kept.exists is not None
            items[label] = Labelled(item.array | kept.array, item.axes, item.exists | kept.exists)
    return Table(items)


def _kept_label(label: str) -> str:
    return f"the rest of {label}"


def _narrowed(row: Constraint, test: Expr, label: str, multiplier: str) -> Constraint:
    guard, symbol = row.guard * test, replace(multiplier_of(row), name=multiplier, axes=row.axes)
    return replace(row, guard=guard, label=label, multiplier=replace(symbol, guard=guard))
