"""MPS, QPS and CPLEX LP files through HiGHS, which is held to account for what it would pass over in silence."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import highspy

from lagrange.errors import LagrangeError

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([ed][-+]?\d+)?|inf|infinity)", re.I)
_FIXED_FIELDS = ((1, 3), (4, 12), (14, 22), (24, 36), (39, 47), (49, 61))
_QUADRATIC = ("QUADOBJ", "QMATRIX", "QSECTION")
_SECTIONS = ("NAME", "OBJSENSE", "ROWS", "COLUMNS", "RHS", "RANGES", "BOUNDS", *_QUADRATIC, "ENDATA")
_UNSUPPORTED = ("SOS", "SETS", "QCMATRIX", "CSECTION", "INDICATORS", "GENCONS", "PWLOBJ", "OBJNAME")
_BOUNDS_WITH_VALUES = ("UP", "LO", "FX", "LI", "UI")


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
    fixed = kind == "mps" and all(_fits_fixed_fields(line) for _, _, line in _records(lines, path))
    if kind == "mps":
        _check_numbers(lines, path, fixed)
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
    complaints = [line.partition(": ")[2].removesuffix(": ignored") for line in errors + dropped]
    if status == highspy.HighsStatus.kError and not complaints:
        complaints = ["its sections cannot be parsed"]
    return highs.getModel(), complaints


def _records(lines: list[str], path: Path) -> Iterator[tuple[int, str, str]]:
    """Each line of an MPS file's data, with its number and section."""
    section = ""
    for number, line in enumerate(lines, 1):
        words = line.upper().split()
        if not words or line.startswith("*"):
            continue
        heading = not line[0].isspace() and (len(words) < 3 or words[0] == "NAME")
        if heading and words[0] in _UNSUPPORTED:
            raise LagrangeError(f"{path}, line {number}: lagrange does not read {words[0]} sections")
        if heading and words[0] in _SECTIONS:
            section = words[0]
        elif section not in ("NAME", "OBJSENSE", "ENDATA") and "'MARKER'" not in words:
            yield number, section, line


def _fits_fixed_fields(line: str) -> bool:
    inside = "".join(line[start:stop] for start, stop in _FIXED_FIELDS)
    return "\t" not in line and "".join(inside.split()) == "".join(line.split())


def _check_numbers(lines: list[str], path: Path, fixed: bool) -> None:
    """HiGHS reads a value that is no number as 0, or as its leading digits."""
    for number, section, line in _records(lines, path):
        words = line.split("$")[0].split() if " $" in line and not fixed else line.split()
        if section == "ROWS" or (section == "BOUNDS" and words[0].upper() not in _BOUNDS_WITH_VALUES):
            continue
        values = words[-1:] + (words[-3:-2] if len(words) > 3 and section != "BOUNDS" else [])
        if fixed and line[24:36].strip():
            values = [line[24:36].strip(), *([line[49:61].strip()] if line[39:47].strip() else [])]
        for value in values:
            if not _NUMBER.fullmatch(value):
                raise LagrangeError(f"{path}, line {number}: {value!r:.40} stands where a number should")
