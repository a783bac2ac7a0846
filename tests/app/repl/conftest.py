import io

import pytest
from rich.console import Console

from lagrange.app.repl.commands import COMMANDS
from lagrange.app.repl.session import Session


class Talk:
    """A session, and what it answers."""

    def __init__(self):
        self.screen = io.StringIO()
        console = Console(file=self.screen, force_terminal=False)
        self.session = Session(COMMANDS, console, console)

    def __call__(self, text):
        start = self.screen.tell()
        self.session.run(text.split("\n"))
        return self.screen.getvalue()[start:].rstrip("\n")

    @property
    def model(self):
        return " | ".join(" ".join(line.split()) for line in str(self.session.state.model).splitlines() if line)


@pytest.fixture
def talk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LAGRANGE_TRACEBACK", "1")
    return Talk()
