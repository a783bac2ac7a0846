"""The `lagrange` command. Each subcommand has a file of its own, which imports what is slow only when it runs."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Annotated

import typer

from lagrange.app.exit_status import INTERNAL_FAULT, INTERRUPTED, USER_FAULT
from lagrange.app.option_names import as_flag
from lagrange.app.streams import flushed_output, plain_warnings, say
from lagrange.errors import LagrangeError
from lagrange.option_names import options_spelt

_COMMANDS = (
    "solve",
    "dual",
    "derive",
    "reformulate",
    "alternative",
    "write",
    "check",
    "fit",
    "predict",
    "sweep",
    "repl",
    "models",
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"lagrange {version('lagrange-opt')}")
        raise typer.Exit


def lagrange(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Derive the Lagrange dual of an optimization model, solve both sides, and check the gap."""
    if context.invoked_subcommand is None:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            say(context.get_help())
            raise typer.Exit(USER_FAULT)
        _command("repl")()


def _command(name: str) -> Callable[..., None]:
    function: Callable[..., None] = getattr(import_module(f"lagrange.app.commands.{name}"), name)
    return function


def application(arguments: list[str]) -> typer.Typer:
    """Build the application with just the subcommand asked for, as loading all takes longer than deriving a dual."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(lagrange)
    for name in [name for name in _COMMANDS if name in arguments[:1]] or _COMMANDS:
        app.command()(_command(name))
    return app


def run(app: typer.Typer) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    try:
        with flushed_output(), options_spelt(as_flag), plain_warnings():
            app(prog_name="lagrange")
    except LagrangeError as error:
        say(str(error))
        sys.exit(USER_FAULT)
    except MemoryError:
        say("this problem does not fit in memory\nuse smaller sizes, or sparse data")
        sys.exit(USER_FAULT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        if os.environ.get("LAGRANGE_TRACEBACK"):
            raise
        say(f"internal error, which is lagrange's fault and not yours: {error!r}")
        say("to report it, run again with LAGRANGE_TRACEBACK=1")
        sys.exit(INTERNAL_FAULT)
