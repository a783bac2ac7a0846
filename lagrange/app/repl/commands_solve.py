"""The commands that work with numbers."""

from __future__ import annotations

import math
import shlex
import warnings
from dataclasses import asdict, replace
from typing import Annotated

import typer

from lagrange.app.commands.check import save_counterexample
from lagrange.app.listing import Listing, format_number
from lagrange.app.options import RequestOptions, Solver, TimeLimit, Tolerance, takes_data
from lagrange.app.page.writing import write_page
from lagrange.app.repl import commands_duality
from lagrange.app.repl.arguments import assignments, with_options
from lagrange.app.repl.commands_model import target
from lagrange.app.repl.session import Session
from lagrange.app.repl.values import value_of
from lagrange.app.streams import progress
from lagrange.app.terminal import render_report
from lagrange.check.hand_dual import INSTANCES, HandDualCheck
from lagrange.duality.reductions.geometric import LogTransform
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import Evaluator
from lagrange.explain.envelope.formula import NoFormula
from lagrange.model import load
from lagrange.plots.canvas import save
from lagrange.plots.gallery import pictures
from lagrange.solve.conic.dual_value import DualFunction
from lagrange.solve.options import TIME_LIMIT, TOLERANCE
from lagrange.solve.report.labelled import Table
from lagrange.solve.report.tables import Tables

_DIGITS = 7


def solve(session: Session, text: str) -> None:
    @takes_data
    def solve(
        requests: RequestOptions,
        everything: Annotated[bool, typer.Option("--all")] = False,
        exact: bool = False,
        solver: Solver = "auto",
        tol: Tolerance = TOLERANCE,
        time_limit: TimeLimit = TIME_LIMIT,
    ) -> None:
        model, instance = session.state.problem_model, session.state.instance
        model = model.specialize(instance)
        with progress("solving") as stage:
            report = model.solve(
                instance,
                relax=session.state.relax,
                solver=solver,
                tol=tol,
                time_limit=time_limit,
                exact=exact,
                progress=stage,
                **asdict(requests),
            )
        session.state = replace(session.state, report=report)
        session.render(render_report(report, model, instance, everything=everything))
        if report.duality == "unknown":
            session.fail()

    with_options(solve, text)


def evaluate(session: Session, text: str) -> None:
    if not text:
        raise LagrangeError("eval needs an expression", "write one, as in  eval norm(w)")
    value = value_of(text, session.state)
    if value.array.ndim:
        session.render(Listing(everything=True).of(Table({text if text.isidentifier() else "": value})))
    else:
        session.print(format_number(float(value.array)))


def kkt(session: Session, text: str) -> None:
    state = session.state
    commands_duality.present(session, f"kkt {text}".strip())
    if not text and state.report is not None and state.report.primal.variables and state.report.dual.value is not None:
        session.print("\nResiduals at the solution", "bold")
        for group, residual in state.specialized.kkt().residuals(state.report, state.instance).items():
            session.print(f"  {group:25}{format_number(residual, 2)}")


def sensitivity(session: Session, text: str) -> None:
    state = session.state
    try:
        commands_duality.present(session, f"sensitivity {text}".strip())
    except NoFormula as error:
        if state.report is None:
            raise
        session.remark(error.cause)
    if state.report is None:
        return
    with progress("solving on both sides"), warnings.catch_warnings(record=True) as doubts:
        warnings.simplefilter("always", RuntimeWarning)
        value = state.report.gradient(text)
    session.print("\nAt the solution", "bold")
    param = next(symbol for symbol in state.model.problem.symbols if symbol.name == text)
    if param.axes:
        tables = Tables(state.instance, Evaluator(state.instance.values))
        gradient = tables.labelled(value, param.axes, param.guard)
        session.render(Listing().of(Table({f"∂p*/∂{text}": gradient})))
    else:
        session.print(f"∂p*/∂{text} = {format_number(value)}")
    for doubt in doubts:
        session.print(str(doubt.message), "yellow")


def dual_function(session: Session, text: str) -> None:
    if not text:
        commands_duality.present(session, "dualfn")
        return
    state = session.state
    point = {name: value_of(value, state).array for name, value in assignments(text, "dualfn mu=1.5").items()}
    function = DualFunction(state.problem_model.specialize(state.instance).problem, state.instance)
    bound = function.at(point)
    if function.derivation.reductions.find(LogTransform):
        session.remark("These are multipliers of the constraints' logarithms; q is in the model's own units.")
    side = "a lower" if state.model.problem.sign > 0 else "an upper"
    if bound.broken:
        session.print(f"q = {format_number(bound.value)}: {bound.broken}")
    elif math.isinf(bound.value):
        session.print(f"q = {format_number(bound.value)}, so the model is infeasible")
    elif state.report is not None and state.report.primal.status == "optimal" and state.report.primal.value is not None:
        session.print(
            f"q = {format_number(bound.value, _DIGITS)}, "
            f"{side} bound on p* = {format_number(state.report.primal.value, _DIGITS)}"
        )
    else:
        session.print(f"q = {format_number(bound.value, _DIGITS)}, {side} bound on the optimum")


def check(session: Session, text: str) -> None:
    def check(
        file: str,
        random: Annotated[bool, typer.Option("--random")] = False,
        instances: int = INSTANCES,
        seed: int = 0,
    ) -> None:
        model, given = session.state.problem_model, {} if random else session.state.chosen
        with progress("looking for instances") as stage:
            diagnosis = HandDualCheck(model, load(file), given, instances, seed, progress=stage).diagnosis()
        headline, _, rest = str(diagnosis).partition("\n")
        session.print(headline, "bold green" if diagnosis.kind == "agrees" else "bold yellow")
        if rest:
            session.print(rest)
        if saved := save_counterexample(diagnosis, file):
            session.remark(f"The counterexample is saved; to take it up:  data {shlex.quote(str(saved))}")
        if diagnosis.kind != "agrees":
            session.fail()

    with_options(check, text.removeprefix("--dual "))


def plot(session: Session, text: str) -> None:
    state = session.state
    drawn = pictures(state.specialized, state.instance, state.solution)
    if not drawn:
        raise LagrangeError("this model has no picture", "see  help plot")
    if path := target(session, text, "plot picture.png"):
        save(drawn, path)
        session.remark(f"saved {path}")


def report(session: Session, text: str) -> None:
    state = session.state
    solution = state.solution
    if path := target(session, text, "report page.html"):
        write_page(state.specialized, state.instance, solution, path)
        session.remark(f"saved {path}")
