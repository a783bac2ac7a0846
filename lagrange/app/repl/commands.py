"""The table of commands. A new one is one entry here; help, completion and highlighting follow from it."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module

from lagrange.app.repl import commands_duality, commands_help, commands_model
from lagrange.app.repl.session import Command, Session
from lagrange.models import built_ins

Run = Callable[[Session, str], None]


def _lazy(module: str, function: str) -> Run:
    """Import a command when it first runs, since the first prompt should not wait for the numerical libraries."""
    return lambda session, text: getattr(import_module(f"lagrange.app.repl.{module}"), function)(session, text)


def _presents(topic: str) -> Run:
    return lambda session, text: commands_duality.present(session, f"{topic} {text}".strip())


COMMANDS = {
    "The model": (
        Command(
            "load FILE",
            "read a model from a file, or a built-in such as svm",
            commands_model.load,
            f"The built-ins: {', '.join(built_ins())}.\nThe data stays if it is all that the new model needs.",
            tuple(built_ins()),
        ),
        Command("show [dual]", "the model, or its dual, as .opt text", commands_duality.show, words=("dual",)),
        Command(
            "drop NAME ...",
            "remove a constraint, a declaration, the objective or the data",
            commands_model.drop,
            "A constraint goes by its label or by its multiplier's name.\n  drop margin\n  drop objective\n  drop data",
            ("objective", "data"),
        ),
        Command("use dual", "go on with the dual as the model", commands_model.use, words=("dual",)),
        Command("undo", "take back the last change to the model or its data", commands_model.undo),
        Command("reset", "start afresh", commands_model.reset),
        Command(
            "save FILE",
            "write the model as .opt text",
            commands_model.save,
            "It asks before it overwrites; in a script, add --force. The data is not saved.",
        ),
    ),
    "Duality": (
        Command("lagrangian", "the objective plus each constraint times its multiplier", _presents("lagrangian")),
        Command(
            "dualfn [mu=VALUE ...]",
            "the dual function, or its value at these multipliers",
            _lazy("commands_solve", "dual_function"),
            "Give every multiplier. One number fills a whole array, and a value may use the solution.\n"
            "  dualfn mu=1.5\n  dualfn alpha=[1, 0, 1] mu=0\n  dualfn alpha=alpha/2 mu=C - alpha/2",
        ),
        Command(
            "dual [OPTIONS]",
            "the dual problem",
            _presents("dual"),
            "The options also follow  show dual ,  use dual  and  latex dual .\n"
            "  dual --signs shadow\n  dual --eliminate lambda\n  dual --keep mu\n  dual --literal",
            ("--signs", "--eliminate", "--keep", "--literal"),
        ),
        Command(
            "relax [LABEL ...]",
            "dualize only these constraints, and show the subproblem",
            commands_duality.relax,
            "It holds for dual and solve until the model changes. With no label, all are dualized again.",
        ),
        Command("derive", "the whole derivation, step by step", _presents("derive")),
        Command(
            "kkt",
            "the KKT conditions; after a solve, their residuals too",
            _lazy("commands_solve", "kkt"),
            "For those in only some of the variables:\n  kkt --wrt x,y",
            ("--wrt",),
        ),
        Command(
            "sensitivity PARAM",
            "the optimum's derivative in a param; after a solve, its value too",
            _lazy("commands_solve", "sensitivity"),
            "It warns where the derivative may have two sides.\n  sensitivity C\n  sensitivity X",
        ),
        Command("reformulate", "the model with each inner problem replaced by its dual", _presents("reformulate")),
        Command("alternative", "the system that proves the constraints infeasible", _presents("alternative")),
        Command(
            "conjugate EXPR",
            "the convex conjugate of a function",
            _presents("conjugate"),
            "It may use the model's names.\n  conjugate x*log(x)\n  conjugate norm(w, 1)",
        ),
        Command(
            "latex [WHAT]",
            "what was shown last, as LaTeX",
            commands_duality.latex,
            f"WHAT is one of {', '.join(commands_duality.TOPICS)}, sensitivity PARAM and conjugate EXPR.",
            (*commands_duality.TOPICS, "sensitivity", "conjugate"),
        ),
        Command(
            "check FILE",
            "test a dual that you derived by hand",
            _lazy("commands_solve", "check"),
            "It keeps the data that you gave, and draws the rest; --random draws it all.\n"
            "  check mine.opt\n  check mine.opt --random --instances 100 --seed 1",
        ),
    ),
    "Numbers": (
        Command(
            "data [FILE ...]",
            "read data, or show it",
            _lazy("commands_data", "read"),
            "It takes the files and the options that  lagrange solve  takes.\n"
            "  data values.json\n  data table.csv --target label --one-hot\n  data A=matrix.csv b=b.npy",
        ),
        Command(
            "set NAME=VALUE ...",
            "give params or sizes their values",
            _lazy("commands_data", "assign"),
            "A value is an expression, or JSON with labels.\n  set C=1/2\n  set X=[[1, 2], [3, 4]] y=[1, -1]\n"
            '  set supply={"Lyon": 40, "Graz": 25}',
        ),
        Command(
            "random [NAME=VALUE ...]",
            "make up data on which the model has an optimum",
            _lazy("commands_data", "draw"),
            "It keeps defaults, and the scalars that you set.\n  random\n  random n=20 p=2 --seed 7",
        ),
        Command(
            "solve [OPTIONS]",
            "solve the model and its dual, and compare them",
            _lazy("commands_solve", "solve"),
            "  solve --all\n  solve --exact\n  solve --ranges\n  solve --solver SCS --tol 1e-4 --time-limit 10",
            (
                "--all",
                "--exact",
                "--solver",
                "--tol",
                "--time-limit",
                "--apart",
                "--ranges",
                "--fix-integers",
                "--bound-only",
                "--mip-gap",
                "--jobs",
                "--scheduler",
            ),
        ),
        Command(
            "eval EXPR",
            "an expression's value at the solution",
            _lazy("commands_solve", "evaluate"),
            "It may use data, variables, multipliers and outputs.\n  eval 2/norm(w)\n  eval y'*alpha",
        ),
        Command(
            "plot FILE",
            "save pictures of the solution, as .png, .svg or .pdf",
            _lazy("commands_solve", "plot"),
            "One or two variables give the feasible set, one multiplier the dual function, and more a bar chart.",
        ),
        Command(
            "report FILE", "save derivation, result and pictures as one web page", _lazy("commands_solve", "report")
        ),
    ),
    "The prompt": (
        Command("help [COMMAND]", "this list, or more on a command or on the language", commands_help.explain),
        Command("quit", "leave; so do exit and Ctrl-D", commands_model.leave),
        Command("exit", "", commands_model.leave),
    ),
}
"""The commands are listed by group. A command without a summary is left out of the help."""
