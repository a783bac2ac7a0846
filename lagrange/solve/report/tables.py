"""Arrays of results in the model's names and labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import Any

import numpy as np

from lagrange.algebra.nodes import Expr, Index, Tensor
from lagrange.algebra.problem import Output, Problem
from lagrange.algebra.sets import dim_along, key_axes
from lagrange.data.instance import Instance
from lagrange.duals import format_expr
from lagrange.evaluation.evaluate import Evaluator
from lagrange.evaluation.outputs import output_array, variables_of
from lagrange.solve.conic.checking import Checked, Point, size_of
from lagrange.solve.conic.entries import family
from lagrange.solve.report.labelled import Labelled, Table, Ticks
from lagrange.solve.report.record import Side, Status
from lagrange.solve.tolerances import ACTIVE_SLACK


class Tables:
    def __init__(self, instance: Instance, evaluator: Evaluator) -> None:
        self.instance, self.evaluator = instance, evaluator

    def labelled(self, array: Any, axes: Sequence[Index], guard: Expr | None = None, copy: bool = True) -> Labelled:
        """Without `copy`, the result keeps an array that the caller has no more use for."""
        ticks = tuple(
            self._ticks(axis, names) for axis, names in zip(axes, _key_names(axes, self.instance), strict=True)
        )
        if guard is None or guard.number:
            return Labelled(np.array(array, copy=copy or None), ticks)
        exists = family(self.evaluator, axes, guard).exists
        return Labelled(np.where(exists, array, np.zeros_like(array)), ticks, exists)

    def _ticks(self, axis: Index, names: tuple[str, ...]) -> Ticks:
        dim, labels = dim_along(axis), self.instance.ticks(axis)
        if dim is None or len(names) == 1:
            return Ticks(names[0], labels)
        return Ticks(dim.name, labels, names, self.instance.members[dim.name])

    def variables(self, problem: Problem, point: Point, copy: bool = True) -> Table:
        chosen = (variable for variable in problem.variables if variable.name in point)
        return Table(
            {
                variable.name: self.labelled(point[variable.name], variable.axes, variable.guard, copy)
                for variable in chosen
            }
        )

    def constraints(self, problem: Problem, arrays: Iterable[Any], copy: bool = True) -> Table:
        """Return the arrays by label, or by multiplier. An array may lack the last two axes of a matrix inequality."""
        pairs = zip(problem.constraints, arrays, strict=True)
        return Table(
            {
                constraint.label: self.labelled(array, constraint.axes[: np.ndim(array)], constraint.guard, copy)
                for constraint, array in pairs
            },
            {row.multiplier.name: row.label for row in problem.constraints if row.multiplier},
        )

    def side(self, status: Status, problem: Problem, checked: Checked, solver: str, seconds: float) -> Side:
        variables = self.variables(problem, checked.point)
        return Side(status, checked.value + 0.0, variables, checked.violation, solver, seconds)

    def active(self, problem: Problem, checked: Checked) -> Table:
        return self.constraints(
            problem, (residual.excess >= -ACTIVE_SLACK * residual.scale for residual in checked.residuals), copy=False
        )

    def formulas(self, outputs: Iterable[Output], point: Point) -> Table:
        """Evaluate the outputs whose variables the point has. An entry that is undetermined there is NaN."""
        known = [output for output in outputs if variables_of(output) <= point.keys()]
        there, size = self.evaluator.at(point), size_of(point) if any(output.conditions for output in known) else 0
        return Table(
            {output.name: self.labelled(output_array(output, there, size), output.value.axes) for output in known}
        )


def _key_names(axes: Sequence[Index], instance: Instance) -> list[tuple[str, ...]]:
    """Return the names of each axis's keys, numbered where one would repeat."""
    groups = [_names_along(axis, instance) for axis in axes]
    counts, numbers = Counter(chain.from_iterable(groups)), count(1)
    return [
        tuple(f"{name}_{k}" if counts[name] > 1 else name for name, k in zip(group, numbers, strict=False))
        for group in groups
    ]


def _names_along(axis: Index, instance: Instance) -> list[str]:
    """A key is named by its index, or else by its heading in the table of a set of tuples, or else by its dim."""
    keys, dim = key_axes((axis,)), dim_along(axis)
    if dim is None or len(keys) == 1:
        return [axis.letter or min(axis.hi.names, default="index")]
    headings = instance.headings.get(dim.name) or [min(key.hi.names) for key in keys]
    return [key.letter or str(heading) for key, heading in zip(keys, headings, strict=True)]


def undetermined_notes(outputs: Iterable[Output], values: Table) -> Iterator[str]:
    """Yield a note for each output with entries that the solution does not determine."""
    for output in outputs:
        if output.name in values and (missing := np.isnan(values.labelled[output.name].array)).any():
            subject = f"The output {output.name}" if missing.all() else f"Part of the output {output.name}"
            needs = " and ".join(f"{format_expr(Tensor(test))} > 0" for test in output.conditions)
            reason = f"needs {needs}, which fails to within the solver's accuracy" if needs else "has no value"
            yield f"{subject} is undetermined: at this solution its formula {reason}."
