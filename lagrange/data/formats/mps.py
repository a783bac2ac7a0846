"""The lines of an MPS file, checked, and with the spellings that HiGHS would misread put into ones that it knows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lagrange.errors import LagrangeError

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([ed][-+]?\d+)?|inf|infinity)", re.I)
_SENSE = re.compile(r"(MAX|MIN)(IMI[SZ]E)?")
_PULP_SENSE = re.compile(r"\*SENSE:(Max|Min)imize\s*")
_FIXED_FIELDS = ((1, 3), (4, 12), (14, 22), (24, 36), (39, 47), (49, 61))
_QUADRATIC = ("QUADOBJ", "QMATRIX", "QSECTION")
_SECTIONS = ("NAME", "OBJSENSE", "ROWS", "COLUMNS", "RHS", "RANGES", "BOUNDS", *_QUADRATIC, "ENDATA")
_UNSUPPORTED = ("SOS", "SETS", "QCMATRIX", "CSECTION", "INDICATORS", "GENCONS", "PWLOBJ", "OBJNAME")
_BOUNDS_WITH_VALUES = ("UP", "LO", "FX", "LI", "UI")


@dataclass(frozen=True)
class _Line:
    number: int
    section: str
    text: str
    heading: bool

    @property
    def is_record(self) -> bool:
        return not self.heading and self.section not in ("", "NAME", "OBJSENSE") and "'MARKER'" not in self.text.upper()


def standard_lines(texts: list[str], path: Path) -> tuple[list[str], bool]:
    """And whether they are in the fixed format."""
    lines = list(_lines(texts, path))
    if fixed := all(_fits_fixed_fields(_without_remark(line.text)) for line in lines if line.is_record):
        lines = list(_spelt_out(lines))
    _check_numbers(lines, path, fixed)
    sense = ["OBJSENSE", "    MAX"] if _is_maximized(lines, texts, path) else []
    rest = [line for line in lines if line.section not in ("", "NAME", "OBJSENSE")]
    return ["NAME", *sense, *_with_implied_bounds(rest, fixed), "ENDATA"], fixed


def _lines(texts: list[str], path: Path) -> Iterator[_Line]:
    """Those that say something, up to ENDATA."""
    section = ""
    for number, text in enumerate(texts, 1):
        words = text.upper().split()
        if not words or text.startswith("*"):
            continue
        heading = not text[0].isspace() and (len(words) < 3 or words[0] == "NAME")
        if heading and words[0] in _UNSUPPORTED:
            raise LagrangeError(f"{path}, line {number}: lagrange does not read {words[0]} sections")
        heading = heading and words[0] in _SECTIONS
        if heading and section == "ENDATA" and words[0] not in ("NAME", "ENDATA"):
            raise LagrangeError(f"{path}, line {number}: a {words[0]} section follows ENDATA", "move it before ENDATA")
        if not heading and section in ("", "NAME") and words[0].startswith("OBJ"):
            raise LagrangeError(f"{path}, line {number}: cannot read {text.strip()!r:.40}", "write OBJSENSE MAX or MIN")
        section = words[0] if heading and section != "ENDATA" else section
        if section != "ENDATA":
            yield _Line(number, section, text, heading)


def _is_maximized(lines: list[_Line], texts: list[str], path: Path) -> bool:
    """PuLP says so only in a comment on the first line."""
    remark = _PULP_SENSE.fullmatch(texts[0])
    maximized = remark is not None and remark[1] == "Max"
    for line in lines:
        for word in line.text.upper().split()[line.heading :] if line.section == "OBJSENSE" else ():
            if not _SENSE.fullmatch(word):
                raise LagrangeError(f"{path}, line {line.number}: {word!r:.40} is no sense", "write MAX or MIN")
            maximized = word.startswith("MAX")
    return maximized


def _without_remark(text: str) -> str:
    """In the fixed format, a lone dollar sign that opens the third or fifth field starts one, and so does column 73."""
    return text[: next((start for start in (14, 39) if text[start - 1 : start + 2].rstrip() == " $"), 72)]


def _fits_fixed_fields(text: str) -> bool:
    inside = "".join(text[start:stop] for start, stop in _FIXED_FIELDS)
    return "\t" not in text and "".join(inside.split()) == "".join(text.split())


def _spelt_out(lines: list[_Line]) -> Iterator[_Line]:
    """In the fixed format, a second field that is left blank repeats the one above."""
    above = ""
    for line in lines:
        if not line.is_record:
            above = ""
            yield line
            continue
        text = _without_remark(line.text).rstrip()
        if above and not text[4:12].strip() and text[24:36].strip():
            text = text[:4] + above + text[12:]
        above = text[4:12].ljust(8)
        yield replace(line, text=text)


def _check_numbers(lines: list[_Line], path: Path, fixed: bool) -> None:
    """HiGHS reads a value that is no number as 0, or as its leading digits."""
    for line in lines:
        for value in _values(line, fixed) if line.is_record and line.section != "ROWS" else ():
            if not _NUMBER.fullmatch(value):
                raise LagrangeError(f"{path}, line {line.number}: {value!r:.40} stands where a number should")


def _words(line: _Line, fixed: bool) -> list[str]:
    if fixed and line.text[24:36].strip():
        return [word for start, stop in _FIXED_FIELDS if (word := line.text[start:stop].strip())]
    return (line.text if fixed else line.text.split(" $")[0]).split()


def _values(line: _Line, fixed: bool) -> list[str]:
    words = _words(line, fixed)
    if line.section == "BOUNDS":
        return words[-1:] if words and words[0].upper() in _BOUNDS_WITH_VALUES else []
    return words[-1:] + (words[-3:-2] if len(words) > 3 else [])


def _column(bound: list[str]) -> str:
    return bound[-2] if bound[0].upper() in _BOUNDS_WITH_VALUES and len(bound) > 2 else bound[:3][-1]


def _with_implied_bounds(lines: list[_Line], fixed: bool) -> Iterator[str]:
    """By custom, an upper bound below 0 takes away a lower bound that is 0 only by default."""
    bounds = {line.number: _words(line, fixed) for line in lines if line.is_record and line.section == "BOUNDS"}
    floored = {_column(words) for words in bounds.values() if words and words[0] not in ("UP", "UI")}
    for line in lines:
        words = bounds.get(line.number, [])
        negative = len(words) > 2 and words[0] in ("UP", "UI") and float(words[-1].lower().replace("d", "e")) < 0
        if negative and _column(words) not in floored:
            yield " MI " + "  ".join(word.ljust(8) for word in ["BOUND", *words[1:-1]][-2:])
        yield line.text
