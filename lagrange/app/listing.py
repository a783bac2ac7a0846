"""Arrays in the terminal: by label, lined up on the decimal point, and abridged where they are long."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from lagrange.app.streams import printable
from lagrange.solve.report.labelled import Labelled, Table
from lagrange.solve.report.record import Number
from lagrange.solve.report.sections import Section

_WHOLE_UP_TO, _SHOWN = 12, 8
_SHOWN_AS_ZERO = 1e-7
"""An interior-point solver leaves a zero at about 1e-8, so entries below this are printed as 0."""

Row = tuple[str, ...] | Text | Grid
"""A name and its cells, or something that spans the columns."""


def plain(text: str, style: str = "") -> Text:
    """Return text that is never read as markup."""
    return Text(printable(text), style)


def format_number(number: Number, digits: int = 6) -> str:
    if isinstance(number, Fraction):
        return str(number)
    if np.isnan(number):
        return "undetermined"
    return f"{number + 0.0:.{digits}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


def _aligned(cells: Sequence[str]) -> list[str]:
    """Pad the cells so that decimal points, or the ends of whole numbers, stand in line."""
    whole = [len(cell) - len(cell.lstrip("-0123456789")) for cell in cells]
    left = max(whole, default=0)
    return [" " * (left - count) + cell for cell, count in zip(cells, whole, strict=True)]


def denoised(table: Table) -> dict[str, Any]:
    """Return the arrays with what a solver leaves of a zero set to 0, unless every entry is that small."""
    arrays = {name: item.array for name, item in table.labelled.items()}
    floats = [np.abs(array) for array in arrays.values() if array.dtype.kind == "f"]
    noise = _SHOWN_AS_ZERO * min(1.0, max((np.fmax.reduce(array, None, initial=0) for array in floats), default=0))
    return {name: np.where(abs(a) < noise, 0.0, a) if a.dtype.kind == "f" else a for name, a in arrays.items()}


@dataclass(frozen=True)
class Listing:
    everything: bool = False

    def of(self, table: Table, *, zeros: bool = True) -> RenderableType:
        """Lay out a table. Without `zeros`, even a short array shows only its nonzero entries."""
        rows: list[Row] = []
        for name, array in denoised(table).items():
            item = table.labelled[name]
            if self._fits_a_grid(item):
                rows.append(_matrix(name, item, array))
                continue
            positions, rest = self._chosen(item, array != 0, "nonzero", _WHOLE_UP_TO if zeros else 1)
            rows += [(item.entry_name(name, at), format_number(array[at])) for at in positions]
            rows += [plain(f"({name}: {rest})", "dim")] if rest else []
        return _laid_out(rows, ())

    def nonzero_arrays(self, ray: Table) -> Table:
        return Table({name: item for name, item in ray.labelled.items() if self.everything or item.array.any()})

    def of_constraints(self, section: Section, multipliers: Mapping[str, str]) -> RenderableType:
        """Lay out the constraints. `multipliers` maps each caption to the name of its multiplier."""
        rows: list[Row] = []
        activity, matrices = section.beside["active"], []
        shadow_prices = denoised(section.beside.get("shadow price", Table()))
        for label, array in denoised(section.table).items():
            item, symbol = section.table.labelled[label], multipliers.get(label, label)
            active = activity.labelled[label].array if label in activity else np.zeros(array.shape, bool)
            if active.shape != array.shape:
                remark = f"{label}: {'active' if active.any() else 'not active'}, with the multiplier"
                matrices += [plain(remark), self.of(Table({symbol: item}))]
                continue
            notable, quality = (active.astype(bool), "active") if label in activity else (array != 0, "nonzero")
            positions, rest = self._chosen(item, notable, quality, _WHOLE_UP_TO)
            for count, at in enumerate(positions):
                shadow_price = format_number(shadow_prices[label][at]) if label in shadow_prices else ""
                shown = symbol if count == 0 and symbol != label else ""
                rows.append(
                    (
                        item.entry_name(label, at),
                        "active" if active[at] else "",
                        shown,
                        format_number(array[at]),
                        shadow_price,
                    )
                )
            rows += [plain(f"({label}: {rest})", "dim")] if rest else []
        return Group(_laid_out(rows, ("", "", "", section.heading, "shadow price" if shadow_prices else "")), *matrices)

    def _fits_a_grid(self, item: Labelled) -> bool:
        if item.array.ndim != 2 or not item.array.size:
            return False
        height, width = item.array.shape
        room = sum(max(len(str(label)), 10) + 2 for label in item.axes[1].labels[:_SHOWN])
        return (self.everything or height <= _WHOLE_UP_TO) and width < _SHOWN and room <= 72

    def _chosen(
        self, item: Labelled, notable: Any, quality: str, whole_up_to: int
    ) -> tuple[list[tuple[int, ...]], str]:
        """Return the entries to show, and a remark on the others."""
        exists = np.ones(item.array.shape, bool) if item.exists is None else item.exists
        total, count = int(exists.sum()), int((exists & notable).sum())
        if self.everything or total <= whole_up_to or total == count <= _WHOLE_UP_TO:
            return [tuple(at) for at in np.argwhere(exists)], ""
        shown = count if count <= _WHOLE_UP_TO else _SHOWN
        if not count:
            return [], f"no entry is {quality}"
        remark = f"{total} entries" if count == total else f"{count} of {total} entries are {quality}"
        more = f"; the first {shown} are shown" if shown < count else ""
        return [tuple(at) for at in np.argwhere(exists & notable)[:shown]], remark + more


def _matrix(name: str, item: Labelled, array: Any) -> Grid:
    grid = Grid.grid(padding=(0, 2))
    grid.add_column()
    exists = np.ones(array.shape, bool) if item.exists is None else item.exists
    columns = []
    for values, present in zip(array.T, exists.T, strict=True):
        grid.add_column(justify="right")
        columns.append([format_number(value) if there else "" for value, there in zip(values, present, strict=True)])
    grid.add_row(plain(name, "cyan"), *(plain(str(label), "dim") for label in item.axes[1].labels))
    for label, *cells in zip(item.axes[0].labels, *columns, strict=True):
        grid.add_row(plain(f"  {label}", "dim"), *(plain(cell, "dim" if cell == "0" else "") for cell in cells))
    return grid


def _laid_out(rows: Sequence[Row], headings: Sequence[str]) -> Group:
    listed = [row for row in rows if isinstance(row, tuple)]
    columns = [list(column) for column in zip(*listed, strict=True)]
    first_number = len(columns) - (2 if headings else 1)
    for k, column in enumerate(columns):
        columns[k] = [headings[k] if headings else "", *(_aligned(column) if k >= first_number else column)]
    widths = [max(map(len, column)) for column in columns]
    lines = iter(zip(*columns, strict=True))

    def line(styles: Sequence[str]) -> Text:
        cells = zip(next(lines), widths, styles, strict=False)
        return Text("  ").join(plain(cell.ljust(width), style) for cell, width, style in cells if width)

    top = [line(["dim"] * len(columns))] if listed else []
    styles = ("cyan", "green", "dim", "", "") if headings else ("cyan", "")
    body = [line(styles) if isinstance(row, tuple) else row for row in rows]
    return Group(*(top if headings else []), *body)
