"""The commands that show the model and what follows from it, with no data."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from rich.text import Text

from lagrange import conjugate, tree
from lagrange.app.options import SteeringOptions, takes_data
from lagrange.app.repl.arguments import with_options
from lagrange.app.repl.colours import coloured
from lagrange.app.repl.session import Session
from lagrange.app.repl.state import State
from lagrange.app.streams import printable
from lagrange.duality.relaxation import is_row_pattern
from lagrange.errors import LagrangeError
from lagrange.explain.envelope.display import Sensitivity
from lagrange.explain.notes import Notes
from lagrange.model import Model
from lagrange.printing.write.display import Display
from lagrange.printing.write.formats import to_latex_paragraph, to_unicode
from lagrange.printing.write.restating import Printable

TOPICS: dict[str, Callable[[Model], Model | Display | Notes]] = {
    "model": lambda model: model,
    "lagrangian": Model.lagrangian,
    "dualfn": Model.dual_function,
    "dual": Model.dual,
    "derive": Model.derive,
    "kkt": Model.kkt,
    "reformulate": Model.reformulate,
    "alternative": Model.alternative,
}


def dual_with_options(model: Model, options: str, relax: Sequence[str] | None = None) -> Model:
    """Return the dual in the form that the options of `lagrange dual` ask for."""
    given: list[SteeringOptions] = []

    @takes_data
    def dual(steering: SteeringOptions) -> None:
        given.append(steering)

    with_options(dual, options)
    return given[0].dual(model, relax)


def _subject(session: Session, topic: str) -> Model | Display | Notes:
    name, _, expression = topic.partition(" ")
    if name == "conjugate":
        if not expression:
            raise LagrangeError("conjugate needs a function", "write one, as in  conjugate x*log(x)")
        return conjugate(expression, session.state.model)
    if name == "sensitivity":
        if not expression:
            raise LagrangeError("sensitivity needs a param", "name one, as in  sensitivity C")
        return session.state.problem_model.sensitivity(expression.strip())
    if name == "dual":
        return dual_with_options(session.state.problem_model, expression, session.state.relax)
    if name == "kkt" and expression.startswith("--wrt"):
        return session.state.problem_model.kkt(wrt=expression.removeprefix("--wrt").replace(",", " ").split())
    if topic not in TOPICS:
        choices = f"{', '.join(TOPICS)}, sensitivity PARAM and conjugate EXPR"
        raise LagrangeError(f"there is no {topic} to write", f"choose from {choices}")
    return TOPICS[topic](session.state.problem_model)


def _with_source(subject: Model | Display) -> tuple[Printable, tree.Document | None]:
    return (subject.stated, None) if isinstance(subject, Model) else (subject, subject.source)


def present(session: Session, topic: str) -> None:
    """Print a topic, such as the dual, as mathematics."""
    subject = _subject(session, topic)
    if isinstance(subject, Notes):
        text = Text(printable(subject.text(session.width).rstrip()))
        for section in subject.sections:
            text.highlight_regex(rf"(?m)^[\d. ]*{re.escape(section.title)}$", "bold")
        session.print(text)
    elif isinstance(subject, Sensitivity):
        session.print(subject.text(session.width))
        for note in subject.notes:
            session.remark(note)
    else:
        session.print(to_unicode(*_with_source(subject), session.width))
    if isinstance(subject, Model):
        for note in session.state.model.notes:
            session.remark(note)
    session.topic = topic


def show(session: Session, text: str) -> None:
    name, _, options = text.partition(" ")
    if name not in ("", "dual"):
        raise LagrangeError(f"show cannot show {text}", f"write  show ,  show dual  or, for a value,  eval {text}")
    state = session.state
    model = dual_with_options(state.problem_model, options, state.relax) if text else state.model
    if model.source.statements:
        session.print(coloured(str(model).rstrip(), State(model).names))
    else:
        session.remark("the model is empty; start with a line such as  var x")
    session.topic = text or "model"


def relax(session: Session, text: str) -> None:
    state, labels = session.state, tuple(text.replace(",", " ").split())
    subproblem = state.problem_model.relaxation(labels) if labels and not any(map(is_row_pattern, labels)) else None
    session.change(replace(state, relax=labels or None, report=None))
    if subproblem is not None:
        session.print(coloured(str(subproblem).rstrip(), State(subproblem).names))
    session.remark(f"dual and solve now dualize {'only ' + ', '.join(labels) if labels else 'every constraint'}")


def latex(session: Session, text: str) -> None:
    subject = _subject(session, text or session.topic)
    if isinstance(subject, Notes):
        session.print(subject.latex())
    elif isinstance(subject, Sensitivity):
        session.print(f"\\[\n{subject.latex()}\n\\]")
    else:
        session.print(to_latex_paragraph(*_with_source(subject)))
