"""MPS, QPS and CPLEX LP files through HiGHS, which is held to account for what it would pass over in silence."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from typing import Any

import highspy

from lagrange.data.formats.mps import standard_lines
from lagrange.errors import LagrangeError


def quiet_highs() -> Any:
    highs = highspy.Highs()
    highs.setOptionValue("log_to_console", False)
    highs.setOptionValue("small_matrix_value", 1e-12)
    highs.setOptionValue("large_matrix_value", 1e20)
    return highs


def read_model(lines: list[str], path: Path, kind: str) -> Any:
    """HiGHS's record of the file's model."""
    ending = "ENDATA" if kind == "mps" else "END"
    if not any(line.upper().split()[:1] == [ending] for line in reversed(lines)):
        raise LagrangeError(
            f"{path} has no {ending} line, so it is truncated, or is not in {kind.upper()} format",
            f"copy it again; if it is whole, add a last line {ending}",
        )
    lines, fixed = standard_lines(lines, path) if kind == "mps" else (lines, False)
    model, complaints = _read(lines, kind, free=True)
    if complaints and fixed:  # the free parser mistakes a name that is a numeral for a value
        again, left = _read(lines, kind, free=False)
        model, complaints = again, left and complaints
    if complaints:
        raise LagrangeError(f"{path} is not a valid {kind.upper()} file: {complaints[0]}")
    return model


def _read(lines: list[str], kind: str, *, free: bool) -> tuple[Any, list[str]]:
    highs, log = quiet_highs(), list[str]()
    highs.setOptionValue("mps_parser_type_free", free)
    highs.cbLogging.subscribe(lambda event: log.append(" ".join(event.message.split())))
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, f"model.{kind}")
        copy.write_text("".join(f"{line}\n" for line in lines), "utf-8")
        status = highs.readModel(str(copy))
    dropped = [line for line in log if line.startswith("WARNING") and "ignored" in line and "|value" not in line]
    errors = [line for line in log if line.startswith("ERROR") and str(copy) not in line]
    said = (line.partition(": ")[2].removesuffix(": ignored") for line in errors + dropped)
    complaints = [re.sub(rf" --> {re.escape(str(copy))}:(\d+).*", r" (line \1)", line) for line in said]
    if status == highspy.HighsStatus.kError and not complaints:
        complaints = ["its sections cannot be parsed"]
    return highs.getModel(), complaints
