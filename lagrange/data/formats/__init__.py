"""The field's file formats, each read as the text of an ordinary model and its data."""

from __future__ import annotations

import gzip
import zlib
from pathlib import Path
from typing import Any

from lagrange.errors import LagrangeError
from lagrange.files import reading

_KINDS = {".mps": "mps", ".qps": "mps", ".lp": "lp", ".dat-s": "sdpa", ".sdpa": "sdpa"}
MOST_BYTES = 2**30


def format_of(path: Path) -> str | None:
    return _KINDS.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def read_problem(path: Path) -> tuple[str, dict[str, Any]]:
    from lagrange.data.formats.programs import read_program
    from lagrange.data.formats.sdpa import read_sdpa

    try:
        with reading(path), gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
    except (EOFError, zlib.error):
        raise LagrangeError(f"{path} is truncated or damaged", "copy or download it again") from None
    if len(content) > MOST_BYTES:
        raise LagrangeError(f"{path} is too large: the limit is 1 GiB, unpacked")
    lines = content.decode("utf-8-sig", "replace").splitlines()
    kind = format_of(path)
    return read_sdpa(lines, path) if kind == "sdpa" else read_program(lines, path, str(kind))
