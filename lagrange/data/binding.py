"""Binding data to a model: sizes from shapes, defaults, and every check that needs numbers."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lagrange.algebra.nodes import Expr, Index, Ref, Symbol, Tensor
from lagrange.algebra.problem import Problem
from lagrange.algebra.rewrite import inline_lets
from lagrange.algebra.sets import is_implicit
from lagrange.data.arrangement import Arranged, arrange, is_numbered
from lagrange.data.assumptions import check_index, checked
from lagrange.data.coerce import Given
from lagrange.data.entries import blanks_of, default_of, note_on_blanks, with_entries
from lagrange.data.instance import Instance
from lagrange.data.ranges import dim_of
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import evaluate
from lagrange.evaluation.memory import BYTES_AN_ENTRY, BYTES_AN_UNKNOWN, require_room
from lagrange.option_names import option
from lagrange.syntax import suggest


def inputs(problem: Problem) -> dict[str, Symbol]:
    """Return the dims and params, which are what data can give."""
    given = (symbol for symbol in problem.symbols if symbol.kind in ("dim", "param") and not is_implicit(symbol))
    return {symbol.name: symbol for symbol in given}


nearest = partial(suggest.nearest, cutoff=0.0)


def require_declared(name: str, declared: Mapping[str, Symbol]) -> Symbol:
    if name not in declared:
        hint = f"the nearest declared name is {nearest(name, declared)}" if declared else ""
        raise LagrangeError(f"the model declares no dim or param {name}", hint)
    return declared[name]


def bind(problem: Problem, data: Mapping[str, Any], notes: Iterable[str] = ()) -> Instance:
    """Check the data against the problem. `notes` on how it was read are kept, before those that binding adds."""
    declared = inputs(problem)
    formulas = {symbol.name: data[symbol.name] for symbol in problem.abstract if symbol.name in data}
    # The values of another instance hold the look-ups of its sets and labels.
    implicit = [symbol.name for symbol in problem.symbols if is_implicit(symbol)]
    looked_up = {name: data[name] for name in implicit if isinstance(data.get(name), np.ndarray)}
    entries = _entries(declared, data)
    apart = {*formulas, *looked_up, *(entry for named in entries.values() for entry in named)}
    whole = {name: value for name, value in data.items() if name not in apart}
    notes = [*notes, *_undeclared(declared, whole)]
    dims = {symbol: whole[name] for name, symbol in declared.items() if symbol.kind == "dim" and name in whole}
    arranged = arrange(problem, dims, _params(declared, whole), is_numbered(problem, looked_up))
    sizes = _Sizes()
    for name, size in arranged.sizes.items():
        sizes.fix(name, size, "the data gives it")
    sizes.infer(declared, arranged.arrays, arranged.labels)
    members = {dim.name: rows.tuples for dim, rows in arranged.members.items()}
    headings = {dim.name: rows.headings for dim, rows in arranged.members.items()}
    instance = Instance(
        sizes.values, arranged.labels, (), formulas, members=members, counts=arranged.counts, headings=headings
    )
    for symbol, given in arranged.arrays.items():
        sizes.check_shape(symbol, given.array.shape, instance)
    for symbol in declared.values():
        if symbol.kind == "dim":
            require_room(symbol.name, [instance.values[symbol.name]], symbol.place)
    notes += arranged.notes
    filled = {}
    for symbol in problem.symbols:
        name = symbol.name
        if symbol.kind == "dim":
            sizes.check_dim(symbol, instance)
        elif name in implicit:
            array = looked_up[name] if name in looked_up else arranged.look_up(symbol, instance)
            sizes.values[name] = checked(symbol, array, instance)
        elif symbol.kind == "param":
            sizes.values[name], blanks = _value(symbol, arranged, entries.get(name, {}), instance)
            if blanks is not None:
                filled[name] = blanks
                notes += [note_on_blanks(symbol, blanks, instance)] if name in whole else []
    params = {name for name, symbol in declared.items() if symbol.kind == "param"}
    defaulted = frozenset(params - whole.keys() - entries.keys())
    if whole.keys() - declared.keys():
        notes += [
            f"Warning: the data has no {name}, so all its entries take the default."
            for name, symbol in declared.items()
            if name in defaulted and symbol.axes and written_out(symbol) is None
        ]
    instance = replace(instance, notes=tuple(notes), defaulted=defaulted, filled=filled)
    check_uses(problem, instance)
    return instance


def _entries(declared: Mapping[str, Symbol], data: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Return the values under names such as `b[chicago]`, by param."""
    entries: dict[str, dict[str, Any]] = {}
    for entry, value in data.items():
        name, bracket, _ = str(entry).partition("[")
        if bracket and (symbol := declared.get(name.strip())) and symbol.kind == "param":
            entries.setdefault(symbol.name, {})[entry] = value
        elif bracket and symbol:
            raise LagrangeError(f"{entry} names an entry, but {symbol.name} is no param", "list all of its labels")
    return entries


def _value(symbol: Symbol, arranged: Arranged, entries: Mapping[str, Any], instance: Instance) -> tuple[Any, Any]:
    """Return a param's checked array, and a mask of the entries that its default fills in among others, or None."""
    if symbol in arranged.arrays:
        array = arranged.arrays[symbol].array
    elif entries:
        require_room(symbol.name, instance.shape(symbol.axes), symbol.place)
        array = np.full(instance.shape(symbol.axes), np.nan)
    else:
        return checked(symbol, default_of(symbol, instance), instance), None
    if entries:
        array = with_entries(symbol, array, entries, instance)
    if (blanks := blanks_of(symbol, array, instance)) is not None:
        array = np.where(blanks, default_of(symbol, instance), array)
    return checked(symbol, array, instance), blanks


def check_uses(problem: Problem, instance: Instance) -> None:
    """Check that the unknowns fit in memory, and that every subscript lies in its range."""
    _check_room(problem, instance)
    for check in problem.checks:
        check_index(check, instance)


def _undeclared(declared: Mapping[str, Symbol], data: Mapping[str, Any]) -> list[str]:
    """A stray name is a fault if it looks like a slip for a param that the data lacks, and a note otherwise."""
    lacking = [name for name, symbol in declared.items() if symbol.kind == "param" and name not in data]
    notes = []
    for name in (str(name) for name in data if name not in declared):
        if meant := nearest(name, lacking, cutoff=0.7):
            raise LagrangeError(
                f"the data has {name}, which the model does not declare, and lacks {meant}",
                f"rename {name} to {meant} in the data",
                declared[meant].place,
            )
        hint = f"; the nearest declared name is {nearest(name, declared)}" if declared else ""
        notes.append(f"The data has {name}, which is no dim or param of the model and is not used{hint}.")
    return notes


def _params(declared: Mapping[str, Symbol], data: Mapping[str, Any]) -> dict[Symbol, Any]:
    params = [symbol for symbol in declared.values() if symbol.kind == "param"]
    if missing := [symbol for symbol in params if symbol.name not in data and symbol.definition is None]:
        first = missing[0]
        how = option("data", f"{first.name}=FILE") if first.axes else option("set", f"{first.name}=VALUE")
        strays = [str(name) for name in data if name not in declared]
        unused = f" (the data has {', '.join(strays)}, which the model does not declare)" if strays else ""
        raise LagrangeError(
            f"there is no data for {', '.join(symbol.name for symbol in missing)}{unused}",
            f"add {'them' if missing[1:] else 'it'} to the data, as with  {how} , or declare a default",
            first.place,
        )
    raw = {symbol: data[symbol.name] if symbol.name in data else written_out(symbol) for symbol in params}
    return {symbol: value for symbol, value in raw.items() if value is not None or symbol.name in data}


def written_out(symbol: Symbol) -> Any:
    """Return a default that is a table of numbers, which fixes sizes as data does."""
    factor = symbol.definition.factor if symbol.definition is not None else None
    if isinstance(factor, Ref) and factor.symbol.table and factor.indices == tuple(a.expr for a in symbol.axes):
        return np.array(factor.symbol.table, float)
    return None


def _extent(symbol: Symbol, position: int, count: int) -> str:
    """Return a phrase such as `A has 3 rows`."""
    rank = len(symbol.axes)
    one, many = ("entry", "entries") if rank != 2 else (("row", "rows"), ("column", "columns"))[position]
    along = f" along index {position + 1}" if rank > 2 else ""
    return f"{symbol.name} has {count} {one if count == 1 else many}{along}"


class _Sizes:
    """The dims and scalars known so far, and for each dim the reason for its size."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.reasons: dict[str, str] = {}

    def fix(self, name: str, size: int, reason: str) -> None:
        self.values[name], self.reasons[name] = size, reason

    def infer(
        self, declared: Mapping[str, Symbol], arrays: Mapping[Symbol, Given], labels: Mapping[str, tuple[str, ...]]
    ) -> None:
        for symbol, given in arrays.items():
            if not symbol.axes and given.array.dtype != object and np.isfinite(given.array):
                self.values[symbol.name] = given.array
        blank = {
            s for s, given in arrays.items() if not s.axes and given.array.dtype != object and np.isnan(given.array)
        }
        scalars = [
            symbol for symbol in declared.values() if not symbol.axes and (symbol not in arrays or symbol in blank)
        ]
        known = -1
        while known < len(self.values):
            known = len(self.values)
            for symbol in scalars:
                self._define(symbol, declared)
            for symbol, given in arrays.items():
                for position, (axis, count) in enumerate(zip(symbol.axes, given.array.shape, strict=True)):
                    self._solve(axis, count, _extent(symbol, position, count), declared)
            for name in labels:
                if name not in self.values:
                    self.fix(name, len(labels[name]), "it has that many labels")
        for name, symbol in declared.items():
            if symbol.kind == "dim" and name not in self.values:
                if symbol.is_set:
                    mend = f"list them, as with  {option('data', name + '=FILE')} , or label a param over {name}"
                    raise LagrangeError(f"the members of {name} are not known", mend, symbol.place)
                raise LagrangeError(
                    f"the size {name} is not known: the shape of no parameter's data gives it",
                    f"give it by name, as with  {option('set', name + '=10')} , or write  dim {name} = 10",
                    symbol.place,
                )

    def _unknown(self, expr: Expr, declared: Mapping[str, Symbol]) -> list[str]:
        return [
            name for name in inline_lets(expr).names if name not in self.values and (name in declared or "." in name)
        ]

    def _define(self, symbol: Symbol, declared: Mapping[str, Symbol]) -> None:
        if symbol.name in self.values or symbol.definition is None or self._unknown(symbol.definition, declared):
            return
        if symbol.kind == "dim":
            self.fix(symbol.name, Instance(self.values).whole_number(symbol.definition), "the model declares it")
        else:
            self.values[symbol.name] = evaluate(Tensor(symbol.definition), self.values)

    def _solve(self, axis: Index, count: int, reason: str, declared: Mapping[str, Symbol]) -> None:
        """Find the one unknown dim that makes an axis this long; sizes are monotone in it."""
        unknown = self._unknown(axis.size, declared)
        if len(unknown) != 1 or (name := unknown[0]) not in declared or declared[name].kind != "dim":
            return
        if dim_of(axis):
            self.fix(name, count, reason)
            return

        def length(size: int) -> int:
            return Instance({**self.values, name: size}).whole_number(axis.size)

        direction = 1 if length(2) >= length(1) else -1
        sizes = range(1, 2**31)
        self.fix(name, 1 + bisect_left(sizes, direction * count, key=lambda size: direction * length(size)), reason)

    def check_shape(self, symbol: Symbol, shape: tuple[int, ...], instance: Instance) -> None:
        for position, (axis, count) in enumerate(zip(symbol.axes, shape, strict=True)):
            wanted = max(0, instance.whole_number(axis.size))
            if count != wanted:
                why = [f"{name} = {self.values[name]} because {self.reasons[name]}" for name in self._dims(axis)]
                raise LagrangeError(
                    f"{_extent(symbol, position, count)}, but should have {wanted}"
                    + (": " if why else "")
                    + ", ".join(why),
                    "mend the data, or declare the shape that it has",
                    symbol.place,
                )

    def _dims(self, axis: Index) -> list[str]:
        return sorted(axis.size.names & self.reasons.keys())

    def check_dim(self, symbol: Symbol, instance: Instance) -> None:
        size = self.values[symbol.name]
        rules = [("at least 1", size >= 1 or bool(symbol.within))]
        if symbol.definition is not None:
            fixed = instance.whole_number(symbol.definition)
            rules.append((str(fixed), size == fixed))
        if symbol.lower is not None:
            least = instance.whole_number(symbol.lower) + symbol.strict_lower
            rules.append((f"at least {least}", size >= least))
        if symbol.upper is not None:
            most = instance.whole_number(symbol.upper) - symbol.strict_upper
            rules.append((f"at most {most}", size <= most))
        for rule, holds in rules:
            if not holds:
                raise LagrangeError(
                    f"{symbol.name} must be {rule}, but is {size} because {self.reasons[symbol.name]}",
                    "mend the data, or the declaration",
                    symbol.place,
                )


def _check_room(problem: Problem, instance: Instance) -> None:
    for symbol in problem.variables:
        each = BYTES_AN_UNKNOWN if symbol.guard is None else BYTES_AN_ENTRY
        require_room(symbol.name, instance.shape(symbol.axes), symbol.place, each)
    for constraint in problem.constraints:
        each = BYTES_AN_UNKNOWN if constraint.guard.number else BYTES_AN_ENTRY
        require_room(constraint.label or "a constraint", instance.shape(constraint.axes), constraint.place, each)
