"""Runs the examples on the README and the pages of docs/, from top to bottom, in a folder that holds examples/.

- `opt` blocks must be whole models, unless marked `opt fragment`; `opt dual-of=MODEL` must be that model's dual.
- A block of any language marked `file=NAME` is saved under that name, for later blocks.
- `python` blocks share their names; those with `>>>` are compared with the output that they show.
- In `console` blocks each `$` line is run, and its output and errors are compared with the lines below it, if any.
  Unless output is shown, it must succeed.
- Shown output may leave things out with `...`. Spacing and times are free, and decimals need agree only to 1e-4.
"""

import doctest
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lagrange

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^(`{3,})(\w*)([^\n]*)\n(.*?)^\1$", re.M | re.S)
NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
PIECE = re.compile(rf"(\s*\.\.\.\s*)|(\d+\.\d+ s\b)|((?<![\w.]){NUMBER})|(\s+)|(.)")


def agrees(shown, printed):
    pattern, numbers = "", []
    for gap, time, number, space, other in PIECE.findall(shown.strip()):
        numbers += [float(number)] if number else []
        pattern += ".*?" if gap else r"[\d.]+ s" if time else r"\s+" if space else re.escape(other) or f"({NUMBER})"
    match = re.fullmatch(pattern, printed.strip(), re.S)
    pairs = zip(numbers, map(float, match.groups()), strict=True) if match else ()
    return match is not None and all(math.isclose(a, b, rel_tol=1e-4, abs_tol=1e-6) for a, b in pairs)


class Checker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        return agrees(want.replace("<BLANKLINE>", ""), got)


def run_python(code, names, page):
    if ">>>" not in code:
        exec(compile(code, page.name, "exec"), names)
        return
    test, complaints = doctest.DocTestParser().get_doctest(code, names, page.name, page.name, 0), []
    doctest.DocTestRunner(Checker(), verbose=False).run(test, out=complaints.append, clear_globs=False)
    names.update(test.globs)
    assert not complaints, "".join(complaints)


def run_console(transcript, run):
    for step in re.split(r"^\$ ", transcript.replace("\\\n", " "), flags=re.M)[1:]:
        command, _, shown = step.partition("\n")
        if command.startswith("lagrange ") and not re.search(r"[|<>;&]", command):
            status, out, err = run(*shlex.split(command, comments=True)[1:])
        else:
            path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
            done = subprocess.run(command, shell=True, capture_output=True, text=True, env={**os.environ, "PATH": path})
            status, out, err = done.returncode, done.stdout, done.stderr
        err = re.sub(r"(?m)^\[\d+ s\] .*\n", "", err)
        assert agrees(shown, err + out) if shown.strip() else status == 0, f"$ {command}\n{err}{out}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_as_shown(page, tmp_path, monkeypatch, run):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for _, language, marks, body in FENCE.findall(page.read_text("utf-8")):
        if saved := re.search(r"file=(\S+)", marks):
            Path(saved[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(saved[1]).write_text(body, "utf-8")
        if "fragment" in marks:
            continue
        if language == "opt":
            model, primal = lagrange.parse(body), re.search(r"dual-of=(\S+)", marks)
            assert not primal or str(model) == str(lagrange.load(primal[1]).dual())
        elif language == "python":
            run_python(body, names, page)
        elif language == "console":
            run_console(body, run)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", FENCE.sub("", page.read_text("utf-8")).replace("`]", ""))
    assert [link for link in links if link.endswith((".md", "/")) and not (page.parent / link).exists()] == []


def test_shown_output_is_really_compared():
    assert agrees("p* = 2.5 in 0.01 s\n...\ngap 3e-10", "p* =  2.50001 in 1.20 s\nmore\nlines\ngap 0")
    assert not agrees("p* = 2.5", "p* = 2.6")
    assert not agrees("x <= 1", "x >= 1")
    assert not agrees("x <= 1", "x <= 1\ny <= 2")
