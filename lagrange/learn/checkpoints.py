"""Checkpoints of a sweep: a file for each finished point, from which it resumes, and the table so far."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import joblib
import pandas as pd

from lagrange.errors import LagrangeError
from lagrange.files import read_text, write_text
from lagrange.learn.grid import Point
from lagrange.learn.sweep import SweepRow, SweepSpec
from lagrange.syntax.writer import write_document


class Checkpoints:
    """A point's file is named by a digest of all that it was computed from, so no other's is taken for it."""

    def __init__(self, folder: Path, spec: SweepSpec) -> None:
        self.folder = folder / "points"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise LagrangeError(f"cannot make the folder {self.folder}: {error.strerror}") from None
        recipe = spec.recipe
        # More time changes only the points that had no verdict, and those are never reused.
        timeless = dataclasses.replace(recipe.limits, time_limit=1.0)
        text = write_document(recipe.document)
        self._digest = joblib.hash(
            [version("lagrange-opt"), vars(recipe) | {"document": text, "limits": timeless}, spec.data, spec.folds]
        )

    def _path(self, point: Point) -> Path:
        return self.folder / f"{joblib.hash(repr((self._digest, point)))}.json"

    def finished(self, point: Point) -> SweepRow | None:
        """Return the point's saved row, or None if it has none or its file is damaged, as it can be solved again."""
        try:
            row = SweepRow(**json.loads(read_text(self._path(point))))
        except (LagrangeError, ValueError, TypeError):
            return None
        return row if row.point == point and row.verdict != "unknown" else None

    def record(self, row: SweepRow) -> None:
        write_text(self._path(row.point), json.dumps(vars(row)))


def table(rows: Sequence[SweepRow]) -> pd.DataFrame:
    groups = (
        [row.point for row in rows],
        [{"verdict": row.verdict, **row.figures} for row in rows],
        [row.variables for row in rows],
        [{f"multiplier {name}": value for name, value in row.multipliers.items()} for row in rows],
    )
    return pd.concat([pd.DataFrame(list(group)) for group in groups], axis="columns")
