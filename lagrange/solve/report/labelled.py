"""Arrays of results with their axes, and tables of them by name."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lagrange.data.entry_names import entry_name

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Ticks:
    """One axis of a result: its name, and the label or the index of each position."""

    name: str
    labels: Sequence[str] | range
    key_names: tuple[str, ...] = ()
    """An axis over a set of tuples has a name for each key."""
    members: Sequence[tuple[str, ...]] = ()
    """Such an axis has these keys at each position."""

    def key_columns(self) -> list[tuple[str, Sequence[str] | range]]:
        """Return each key's name, and its label at each position."""
        if not self.key_names:
            return [(self.name, self.labels)]
        columns = list(zip(*self.members, strict=True)) or [()] * len(self.key_names)
        return list(zip(self.key_names, columns, strict=True))


@dataclass(frozen=True, eq=False)
class Labelled:
    """An array with its axes."""

    array: NDArray[Any]
    axes: tuple[Ticks, ...] = ()
    exists: NDArray[np.bool_] | None = None
    """Where a filter lets entries exist, if there is one; the others are 0."""

    def entry_name(self, name: str, position: Sequence[int]) -> str:
        """Name the entry at a position that counts from 0."""
        return entry_name(name, [axis.labels for axis in self.axes], position)

    @property
    def entries(self) -> NDArray[Any]:
        """The entries that exist, by rows."""
        return self.array.ravel() if self.exists is None else self.array[self.exists]

    def frame(self, name: str) -> pd.DataFrame:
        """Return a row for each entry that exists, indexed by its labels, in one column of this name."""
        import pandas as pd

        if not self.axes:
            return pd.DataFrame({name: self.entries})
        positions = np.nonzero(np.ones(self.array.shape, bool) if self.exists is None else self.exists)
        levels = [
            pd.Index(labels, name=key).take(at)
            for axis, at in zip(self.axes, positions, strict=True)
            for key, labels in axis.key_columns()
        ]
        return pd.DataFrame({name: self.entries}, pd.MultiIndex.from_arrays(levels) if levels[1:] else levels[0])


class Table(Mapping[str, Any]):
    """Arrays by name. A scalar is read as a plain number; `labelled` has the axes as well."""

    def __init__(
        self, labelled: Mapping[str, Labelled] | None = None, aliases: Mapping[str, str] | None = None
    ) -> None:
        self.labelled = dict(labelled or {})
        self._aliases = dict(aliases or {})
        """These other names find an array too, and are not listed."""

    def __getitem__(self, name: str) -> Any:
        array = self.labelled[name if name in self.labelled else self._aliases.get(name, name)].array
        return array if array.ndim else array.item()

    def __iter__(self) -> Iterator[str]:
        return iter(self.labelled)

    def __len__(self) -> int:
        return len(self.labelled)

    def __repr__(self) -> str:
        return repr(dict(self))

    def without(self, names: Container[str]) -> Table:
        return Table({name: item for name, item in self.labelled.items() if name not in names})

    def frames(self) -> dict[str, pd.DataFrame]:
        return {name: item.frame(name) for name, item in self.labelled.items()}

    def to_dict(self) -> dict[str, Any]:
        return {name: json_numbers(item.array) for name, item in self.labelled.items()}

    def labels(self) -> dict[str, list[dict[str, list[Any]]]]:
        """Return the axes of each array that has labels. An axis maps each of its keys to the labels by position."""
        return {
            name: [{key: list(labels) for key, labels in axis.key_columns()} for axis in item.axes]
            for name, item in self.labelled.items()
            if not all(isinstance(axis.labels, range) for axis in item.axes)
        }

    def fractions(self) -> dict[str, Any]:
        """Return the arrays that are exact, with entries such as `8/3`."""
        exact = {name: item.array for name, item in self.labelled.items() if item.array.dtype == object}
        return {name: array.astype(str).tolist() for name, array in exact.items()}


def json_numbers(value: Any) -> Any:
    """Return floats nested by rows, with None for what JSON cannot hold."""
    if value is None:
        return None
    array = np.asarray(np.asarray(value, dtype=float) + 0.0)
    finite = np.isfinite(array)
    return (array if finite.all() else np.where(finite, array.astype(object), np.array(None))).tolist()
