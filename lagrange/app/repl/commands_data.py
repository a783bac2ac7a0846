"""The commands that give the model its numbers."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import typer

from lagrange.algebra.nodes import Symbol
from lagrange.algebra.normal import symbol_array
from lagrange.app.listing import Listing, format_number
from lagrange.app.options import DataOptions, takes_data
from lagrange.app.repl.arguments import assignments, with_options
from lagrange.app.repl.session import Session
from lagrange.app.repl.state import State
from lagrange.app.repl.values import value_of
from lagrange.app.streams import progress
from lagrange.check.instances import InstanceSearch
from lagrange.data.assumptions import checked
from lagrange.data.binding import inputs, require_declared
from lagrange.data.instance import Instance
from lagrange.data.ranges import looks_up
from lagrange.data.round_trip import as_data
from lagrange.data.sources import Sources
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import Evaluator
from lagrange.model import with_formulas
from lagrange.solve.report.labelled import Table
from lagrange.solve.report.tables import Tables

_DRAWS = 30
_SECONDS = 10.0
_MOST_ENTRIES_LISTED = 10**6


def read(session: Session, text: str) -> None:
    state = session.state

    @takes_data
    def data(data: DataOptions, paths: Annotated[list[str] | None, typer.Argument()] = None) -> None:
        sources = replace(data, files=[*(paths or ()), *(data.files or ())]).sources(state.model)
        if not any(name in (*state.inputs, *state.abstract) for name in sources.values):
            raise LagrangeError("this data has none of the model's params", "declare them first, with  param")
        _supply(session, {**state.chosen, **sources.values}, frozenset(), sources.notes)
        if not session.state.lacking:
            session.remark(f"read {summary(session.state)}")

    if text:
        with_options(data, text)
    else:
        _show(session)


def assign(session: Session, text: str) -> None:
    state, values = session.state, _settings(session.state, text, "set C=10")
    try:
        _supply(session, {**state.values, **values}, state.drawn - values.keys())
    except LagrangeError:
        if not state.drawn:
            raise
        # Made-up values never stand in the way of chosen ones.
        _supply(session, {**state.chosen, **values}, frozenset())


def draw(session: Session, text: str) -> None:
    state, seed = session.state, session.draws
    before, flag, after = text.partition("--seed")
    if flag:
        number, _, rest = after.lstrip(" =").partition(" ")
        if not number.isdecimal():
            raise LagrangeError("a seed is a whole number", "write  random --seed 7")
        seed, text = int(number), f"{before} {rest}".strip()
    settings = _settings(state, text, "random n=20") if text else {}
    declared = inputs(state.problem_model.problem)
    if not declared:
        raise LagrangeError("the model has no dims or params to make up")
    model, given = with_formulas(state.model, state.chosen)
    chosen = {name: value for name, value in given.items() if name in declared and not declared[name].axes} | settings
    sizes = {name for name in settings if declared[name].kind == "dim"}
    defaulted = {name for name, symbol in declared.items() if symbol.kind == "param" and symbol.definition is not None}
    search = InstanceSearch(model, chosen, defaulted, seed, extreme=False)
    plain = search.draw(0)
    with progress("looking for data with an optimum"):
        found = next(search.solvable(_DRAWS, time.monotonic() + _SECONDS), None)
    instance = found[0] if found else plain
    derived = (defaulted | state.implied_sizes) - (chosen.keys() - sizes)
    sets = {name for name, symbol in declared.items() if symbol.is_set} | instance.labels.keys()
    data = as_data(model.problem, instance)
    values = {name: value for name, value in data.items() if name not in derived or name in sets}
    formulas = {name: state.values[name] for name in state.abstract}
    session.change(State(state.model, values | formulas, frozenset(values.keys() - chosen.keys() | sizes)))
    session.draws += 1
    session.remark(f"made up {summary(session.state)}")
    if not found:
        session.remark("no draw was found on which the model has an optimum")


def _settings(state: State, text: str, example: str) -> dict[str, Any]:
    """Read NAME=VALUE pairs. A value is an expression of the language, or JSON if it has labels."""
    sources = Sources(state.model.problem)
    if text.partition("=")[0].strip() in state.abstract:
        sources.set(text)  # A formula may hold = and commas, so it takes the whole line.
        return sources.values
    for name, written in assignments(text, example).items():
        symbol = require_declared(name.partition("[")[0].strip(), sources.declared)
        is_label = looks_up(symbol) and written.isidentifier() and written not in state.names
        if '"' in written or is_label or symbol.is_set:
            sources.set(f"{name}={written}")
            continue
        array = value_of(written, state).array
        if not array.ndim and not symbol.axes:
            _check_scalar(symbol, array)
        is_size = symbol.kind == "dim" and not array.ndim and float(array).is_integer()
        sources.values[name] = int(array) if is_size else array
    return sources.values


def _check_scalar(symbol: Symbol, value: Any) -> None:
    """Check a scalar at once, if its assumptions need no other data."""
    if symbol.kind == "param" and not any(end and end.names for end in (symbol.lower, symbol.upper)):
        checked(symbol, value, Instance({}))


def _supply(session: Session, values: Mapping[str, Any], drawn: frozenset[str], notes: Sequence[str] = ()) -> None:
    model = session.state.model
    taken = (*session.state.inputs, *session.state.abstract)
    state = State(
        model, {name: value for name, value in values.items() if name.partition("[")[0].strip() in taken}, drawn
    )
    if state.lacking:
        notes = [*notes, f"still without data: {', '.join(state.lacking)}"]
    else:
        try:
            notes = model.bind(values, notes=notes).notes
        except LagrangeError as error:
            if any(name in session.state.chosen for name in state.values) and "should have" in error.cause:
                error.mend += "\nto change a size, give all its arrays on one line, or first  drop data"
            raise
    session.change(state)
    for note in notes:
        session.remark(note)


def summary(state: State) -> str:
    """Describe the data in one line, such as `X[30, 4], y[30], C = 1`."""
    values = state.instance.values
    shown = [name for name in state.inputs if name not in state.implied_sizes]
    return ", ".join(
        f"{name}{list(np.shape(values[name]))}"
        if np.shape(values[name])
        else f"{name} = {format_number(float(values[name]))}"
        for name in shown
    )


def _show(session: Session) -> None:
    state = session.state
    if not state.inputs:
        session.remark("the model takes no data")
        return
    instance = state.instance
    tables = Tables(instance, Evaluator(instance.values))
    symbols = inputs(state.model.problem).values()
    small = [symbol for symbol in symbols if math.prod(instance.shape(symbol.axes)) <= _MOST_ENTRIES_LISTED]
    arrays = {
        symbol.name: tables.labelled(tables.evaluator.array(symbol_array(symbol)), symbol.axes, symbol.guard)
        for symbol in small
    }
    session.remark(summary(state))
    session.render(Listing().of(Table(arrays)))
