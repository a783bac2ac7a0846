"""From files, folders, workbooks and `NAME=VALUE` settings to values by name."""

from __future__ import annotations

import csv
import json
import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from lagrange.algebra.nodes import Symbol
from lagrange.algebra.problem import Problem
from lagrange.data.annotations import without_annotations
from lagrange.data.arrays import param_table
from lagrange.data.axis_names import meant_names, param_headings
from lagrange.data.binding import inputs, require_declared
from lagrange.data.coerce import Given, label_of
from lagrange.data.collection import Finding, TableReader, settled
from lagrange.data.formats import format_of, read_problem
from lagrange.data.frames import frame_columns
from lagrange.data.headers import counts_rows
from lagrange.data.label_matching import listed
from lagrange.data.paths import ARRAY_FILES, SPREADSHEETS, data_files, split_sheet, split_source, suffix_of
from lagrange.data.ranges import holds_members, looks_up
from lagrange.data.roles import column_params, indicators, prediction_of, sample_symbols
from lagrange.data.samples import Samples, Selection, classes_of, is_libsvm, read_samples
from lagrange.data.sections import Section
from lagrange.data.separation import separate_tables
from lagrange.data.set_sections import origins_first
from lagrange.data.sheets import Workbook
from lagrange.data.table_files import read_grid, read_lines
from lagrange.data.tables import Grid
from lagrange.errors import LagrangeError
from lagrange.evaluation.memory import require_room
from lagrange.files import reading
from lagrange.option_names import option

_SETTING = re.compile(r"([^=\[]*\[.*?\]\s*|[^=]*)=(.*)", re.S)
"""A label between brackets may itself hold an equals sign."""


class Sources:
    """This gathers a model's data; what comes later replaces what came earlier under the same name."""

    def __init__(self, problem: Problem, selection: Selection | None = None, *, fill: bool = True) -> None:
        """Without `fill`, a table of samples is left in `samples` alone, and gives no values."""
        self.declared, self.fill = inputs(problem), fill
        self.abstract = {symbol.name for symbol in problem.abstract}
        self.selection = selection or Selection()
        self.notes: list[str] = []
        self.samples: Samples | None = None
        self._samples_path = Path()
        self._needs_no_target = False
        with suppress(LagrangeError):
            self._needs_no_target = prediction_of(problem) is not None and sample_symbols(self.declared)[1] is None
        self._values: dict[str, Any] = {}
        self._faults: dict[str, LagrangeError] = {}
        self._entries: dict[str, list[str]] = {}
        self._open_book = cache(Workbook)

    @property
    def values(self) -> dict[str, Any]:
        """A blank cell is refused only here, once no later source can replace it."""
        for fault in self._faults.values():
            raise fault
        return self._values

    @values.setter
    def values(self, values: dict[str, Any]) -> None:
        self._values = values

    def _give(self, values: Mapping[str, Any]) -> None:
        for key, value in values.items():
            name, is_entry, _ = key.partition("[")
            if not is_entry or self._values.get(name) is not None:  # Binding checks that an entry fills the blank.
                self._faults.pop(name, None)
            if not is_entry and value is not None:
                for entry in self._entries.pop(name, ()):
                    self._values.pop(entry, None)
            elif is_entry:
                self._entries.setdefault(name, []).append(key)
            self._values[key] = value

    def _accept(self, findings: list[Finding]) -> None:
        entries_last = sorted(settled(findings, self.declared, self.notes), key=lambda finding: "[" in finding.name)
        for finding in entries_last:
            self._give({finding.name: finding.value})
            if finding.fault:
                self._faults[finding.name] = finding.fault

    def read(self, source: str) -> None:
        """Read a path, or `NAME=FILE`."""
        name, path = split_source(source)
        if name is None:
            self.read_path(path)
        else:
            self._accept([self._one_array(require_declared(name, self.declared), path)])

    def read_path(self, path: Path) -> None:
        file, sheet = split_sheet(path)
        if os.path.isdir(path):
            self._accept(self._collection(data_files(path)))
        elif format_of(file):
            self._give(read_problem(path)[1])
        elif suffix_of(path) in ARRAY_FILES:
            self._give(self._named_arrays(path))
        elif self._holds_samples(path):
            self._samples(path)
        else:
            found = self._sheets(path, sheet) if suffix_of(path) in SPREADSHEETS else self._table(path)
            if not _gives_values(found):
                raise self._has_no_params(path)
            self._accept(found)

    def _holds_samples(self, path: Path) -> bool:
        """A learner with no target takes its first table for the samples, unless that is named for a param."""
        if self.selection.target is not None or is_libsvm(path, self.selection.layout):
            return True
        if not self._needs_no_target or self.samples is not None:
            return False
        is_named = path.stem in self.declared or sample_symbols(self.declared)[0].name in self._values
        return not (self.fill and is_named)

    def fill_from_columns(self) -> None:
        """Give each param over the samples that still has no data the column with its name, if there is one."""
        if (samples := self.samples) is None:
            return
        taken = {*self._values, *self.selection.features, *self.selection.drop, *samples.targets}
        if named := {name: name for name in column_params(self.declared) if name in {*samples.headings} - taken}:
            self.selection = replace(self.selection, params={**self.selection.params, **named})
            self.notes[:] = [note for note in self.notes if note not in samples.notes]
            self._samples(self._samples_path)
            self.notes += [
                f"{self._samples_path.name}: the column {name} fills the param {name}, and is not a feature."
                for name in named
            ]

    def set(self, setting: str) -> None:
        """Read `NAME=VALUE` or `NAME[LABEL]=VALUE`, with a number, a fraction, a formula, labels, or JSON."""
        if not (match := _SETTING.fullmatch(setting)):
            raise LagrangeError(
                f"cannot read the setting {setting}", f"write it as NAME=VALUE, as in  {option('set', 'C=10')}"
            )
        key, text = match[1].strip(), match[2].strip()
        if key in self.abstract:
            self._give({key: text})
        else:
            self._give({key: _setting(require_declared(key.partition("[")[0].strip(), self.declared), key, text)})

    def _reader(self, grids: Iterable[Grid] = ()) -> TableReader:
        return TableReader(self.declared, self.selection.layout, self.notes, list(grids), set(self._values))

    def _grid(self, path: Path, symbol: Symbol | None = None) -> Grid:
        """Of a workbook, a symbol takes the sheet with its name if there is one."""
        if symbol is not None and path.suffix.lower() in SPREADSHEETS and split_sheet(path)[1] is None:
            named = meant_names(self._open_book(path).visible(), {symbol.name: symbol})
            path = Path(f"{path}:{next(iter(named))}") if named else path
        params = [param for param in self.declared.values() if param.kind == "param"]
        headings = param_headings(params if symbol is None else [symbol] if symbol.axes else [symbol, *params])
        return read_grid(path, self.selection.layout, headings, self._open_book)

    def _table(self, path: Path) -> list[Finding]:
        """Read one file. A param's name counts only if the file's headings give nothing."""
        grid, symbol = self._grid(path), self.declared.get(meant_names([path.stem], self.declared).get(path.stem, ""))
        found = self._read_sections([Section(grid, path.stem, symbol if symbol and symbol.is_set else None)])
        if symbol is not None and symbol.kind == "param" and not _gives_values(found):
            return self._read_sections([Section(self._grid(path, symbol), path.stem, symbol)])
        return found

    def _sheets(self, path: Path, sheet: str | None) -> list[Finding]:
        if sheet is None:
            return self._collection([path], by_file_name=False)
        name = meant_names([sheet], self.declared).get(sheet, "")
        return self._read_sections([Section(self._grid(path), sheet, self.declared.get(name))])

    def _read_sections(self, sections: list[Section], given: Iterable[str] = ()) -> list[Finding]:
        known = {*self._values, *given}
        tables = separate_tables(sections, self.declared, known)
        reader, found, unused = self._reader(table.grid for table in tables), [], []
        for table in tables:
            found += (findings := reader.section(table))
            unused += [] if findings else [table]
        known.update(finding.name for finding in found)
        is_complete = all(
            s.kind == "dim" or s.definition is not None or s.name in known for s in self.declared.values()
        )
        for table in unused:
            if table.grid.letters:
                self.notes.append(f"{table.grid.path.name} holds no dim or param of the model, and is passed over.")
            if not table.grid.letters or not is_complete:  # Binding names it if a param is missing.
                found.append(Finding(table.name, table.grid.path))
        return found

    def _has_no_params(self, path: Path) -> LagrangeError:
        params = [symbol for symbol in self.declared.values() if symbol.kind == "param"]
        columns = param_table(self._grid(path), self.selection.layout, params).cells.columns
        array = option("data", f"NAME={path}")
        target = option("target", "COLUMN", python='data={"X": FEATURES, "y": COLUMN}')
        return LagrangeError(
            f"{path} is a table, and none of its columns ({listed(columns)}) is a param of the model",
            f"for samples, name the column to predict with  {target} ; for one array, {array}",
        )

    def _collection(self, paths: list[Path], *, by_file_name: bool = True) -> list[Finding]:
        """Read files that belong together. A workbook that is not named for a param stands for its sheets."""
        meant = meant_names([path.stem for path in paths], self.declared) if by_file_name else {}
        found: list[Finding] = []
        sections: list[Section] = []
        for path in paths:
            symbol, suffix = self.declared.get(meant.get(path.stem, "")), path.suffix.lower()
            is_exact = symbol is not None and symbol.name == path.stem
            if suffix in (".json", ".npz") and not is_exact:
                found += [Finding(name, path, value) for name, value in self._named_arrays(path).items()]
            elif suffix in (".npy", ".txt") and not (symbol and (is_exact or symbol.kind == "param" or symbol.is_set)):
                found.append(Finding(path.stem, path))
            elif symbol is not None and suffix in ARRAY_FILES:
                found.append(replace(self._one_array(symbol, path), heading="" if is_exact else path.stem))
            elif suffix in SPREADSHEETS and symbol is None:
                sections += self._sheets_of(self._open_book(path))
            else:
                sections.append(Section(self._grid(path, symbol if is_exact else None), path.stem, symbol))
        return found + self._read_sections(sections, (finding.name for finding in found))

    def _sheets_of(self, book: Workbook) -> list[Section]:
        largest = book.largest()
        self.notes += book.notes_on_hidden(largest)
        names = book.visible() or [largest]
        meant = meant_names(names, self.declared)
        return [
            Section(
                self._grid(Path(f"{book.path}:{name}")), name, self.declared.get(meant.get(name, "")), name != largest
            )
            for name in names
        ]

    def _load(self, path: Path) -> Any:
        if path.suffix.lower() == ".json":
            return _decoded("\n".join(read_lines(path, self.selection.layout)), str(path))
        try:
            with reading(path), path.open("rb") as stream:
                loaded = np.load(stream, allow_pickle=False)
                if isinstance(loaded, np.ndarray):
                    return loaded
                return sparse.load_npz(path) if {"format", "shape", "data"} <= set(loaded) else dict(loaded)
        except (ValueError, EOFError, zipfile.BadZipFile):
            raise LagrangeError(
                f"{path} is damaged, or holds Python objects, which are never unpickled",
                "save plain arrays with numpy.save or numpy.savez",
            ) from None

    def _named_arrays(self, path: Path) -> dict[str, Any]:
        loaded = self._load(path)
        if not isinstance(loaded, dict):
            raise LagrangeError(
                f"{path} holds one value, with no name", f"say whose it is:  {option('data', f'NAME={path}')}"
            )
        return loaded

    def _one_array(self, symbol: Symbol, path: Path) -> Finding:
        if suffix_of(path) not in ARRAY_FILES:
            grid = without_annotations(self._grid(path, symbol), {symbol.name: symbol})
            return self._reader().one(origins_first(Section(grid, symbol.name, symbol), self.declared).grid, symbol)
        loaded = self._load(path)
        if isinstance(loaded, dict):
            is_alone = suffix_of(path) == ".npz" and len(loaded) == 1
            loaded = next(iter(loaded.values())) if is_alone else loaded.get(symbol.name, loaded)
        return Finding(symbol.name, path, loaded)

    def _samples(self, path: Path) -> None:
        self.samples = samples = read_samples(path, self.selection)
        self.notes += samples.notes
        self._samples_path = path
        rows = None if samples.rows[-1] == len(samples.rows) else tuple(map(str, samples.rows))
        self._give({name: Given(column, (rows,)) for name, column in samples.params.items() if name in self.declared})
        if not self.fill:
            return
        matrix, target = sample_symbols(self.declared)
        columns = None if counts_rows(list(samples.columns)) else samples.columns
        self._give({matrix.name: Given(samples.features, (rows, columns))})
        if target is not None and (dim := looks_up(target)) and samples.target.dtype == object:
            self._give({dim: self._values.get(dim, classes_of(samples.target)), target.name: samples.target})
        elif target is not None:
            given, note = _target_array(samples, target, rows)
            self._give({target.name: given})
            self.notes += note


def _target_array(samples: Samples, symbol: Symbol, rows: tuple[str, ...] | None) -> tuple[Given, list[str]]:
    """Return the target's values, with notes. A matrix of two values takes a column for each class."""
    if samples.target.ndim == 2 or (len(symbol.axes) == 2 and not symbol.values and samples.target.dtype != object):
        return Given(samples.target.reshape(len(samples.rows), -1), (rows, samples.targets or None)), []
    if len(symbol.axes) == 2 and len(symbol.values) == 2:
        labels, codes = np.unique(samples.target, return_inverse=True)
        require_room(symbol.name, (len(codes), len(labels)), symbol.place)
        return Given(indicators(codes, len(labels), symbol), (rows, tuple(classes_of(labels)))), []
    target, note = coded_target(samples.target, symbol)
    return Given(target, (rows,)), note


def _gives_values(findings: list[Finding]) -> bool:
    return any(finding.value is not None or finding.fault for finding in findings)


def _setting(symbol: Symbol, key: str, text: str) -> Any:
    if text[:1] in ("[", "{"):
        return _decoded(text, f"the value of {key}")
    if text and holds_members(symbol) and (not symbol.axes or key != symbol.name):
        return text.strip('"')
    top, slash, bottom = text.partition("/")
    try:
        if not symbol.within:
            return float(top) / float(bottom) if slash else float(text)
    except (ValueError, ZeroDivisionError):
        is_one_entry = not symbol.axes or key != symbol.name
        if text and looks_up(symbol) and is_one_entry:
            return text.strip('"')
        if not symbol.is_set:
            example = "2.5" if is_one_entry else "[1, 2.5]"
            raise LagrangeError(f"{key} is set to {text!r:.40}, which is no number", f"write {key}={example}") from None
    if len(symbol.within) > 1 and text:
        raise LagrangeError(
            f"the members of {key} are tuples", f'write them as in JSON:  {key}=[["a", "b"], ["b", "c"]]'
        )
    return [label.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for label in row]


def _decoded(text: str, origin: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise LagrangeError(f"{origin} repeats the key {key}", "give each name or label once")
        return mapping

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise LagrangeError(f"{origin} is not valid JSON: {cause}") from None


def coded_target(target: Any, symbol: Symbol) -> tuple[Any, list[str]]:
    """Return the target as numbers, with a note on which class became which; the lower label takes the lower code."""
    codes = symbol.values if len(symbol.values) == 2 else (Fraction(-1), Fraction(1))
    if target.dtype != object and (len(symbol.values) != 2 or np.isin(target, np.array(codes, float)).all()):
        return target, []
    classes = classes_of(target)
    if len(classes) != 2:
        wanted = "two classes" if symbol.values else "numbers, or two classes"
        raise LagrangeError(
            f"{symbol.name} takes {wanted}, but the target has {len(classes)} distinct values: {listed(classes)}",
            f"choose another {option('target', python='target')}, or keep the rows of two classes",
        )
    upper = np.array([label_of(label) == classes[1] for label in target.tolist()])
    note = f"{symbol.name} is {codes[0]} for the class {classes[0]}, and {codes[1]} for the class {classes[1]}."
    return np.where(upper, float(codes[1]), float(codes[0])), [note]


def named_values(data: Any, problem: Problem) -> tuple[Mapping[str, Any], list[str]]:
    """Return the values in what a Python caller passes as data, with notes on how a file was read."""
    if isinstance(data, str | os.PathLike):
        sources = Sources(problem)
        sources.read_path(Path(data))
        return sources.values, sources.notes
    if isinstance(data, pd.DataFrame):
        return frame_columns(data, inputs(problem))
    if data is not None and not isinstance(data, Mapping):
        raise LagrangeError(f"the data is a {type(data).__name__}", 'give values by name, as {"A": A}, or a path')
    return data or {}, []
