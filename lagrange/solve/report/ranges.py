"""The ranges of a linear program."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lagrange.solve.report.labelled import Table, json_numbers

if TYPE_CHECKING:
    import pandas as pd


class Intervals(Mapping[str, NDArray[np.float64]]):
    """Each name maps to an array whose last axis has two ends. The tables have the value and each end, with labels."""

    def __init__(self, value: Table, first: Table, second: Table) -> None:
        self.value, self.first, self.second = value, first, second

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return np.stack([self.first[name], self.second[name]], axis=-1)

    def __iter__(self) -> Iterator[str]:
        return iter(self.value)

    def __len__(self) -> int:
        return len(self.value)

    def __repr__(self) -> str:
        return repr(dict(self))

    def where_ends_differ(self) -> Intervals:
        """Return only the entries whose ends are known to differ."""
        differ = {name: ends.min(-1) < ends.max(-1) for name, ends in self.items()}
        chosen = {name: np.asarray(mask) for name, mask in differ.items() if mask.any()}
        tables = (self.value, self.first, self.second)
        return Intervals(
            *(Table({name: replace(t.labelled[name], exists=mask) for name, mask in chosen.items()}) for t in tables)
        )

    def frames(self, first: str, second: str) -> dict[str, pd.DataFrame]:
        """Return a frame for each name, with the value and then the ends under these headings."""
        ends = {first: self.first, second: self.second}
        return {
            name: item.frame("value").assign(**{end: table.labelled[name].entries for end, table in ends.items()})
            for name, item in self.value.labelled.items()
        }

    def to_dict(self) -> dict[str, Any]:
        return {name: json_numbers(ends) for name, ends in self.items()}


@dataclass(frozen=True)
class Ranges:
    constraints: Intervals
    """By label, the lowest and highest right-hand side at which the basis, and so every price, stays optimal."""
    costs: Intervals
    """By variable, the lowest and highest coefficient in the objective at which the basis and its point do."""
    prices: Intervals
    """By label, the shadow price as the right-hand side falls and as it rises. It is NaN where that was not settled."""

    def frames(self) -> dict[str, dict[str, pd.DataFrame]]:
        return {
            "constraint_ranges": self.constraints.frames("lowest", "highest"),
            "cost_ranges": self.costs.frames("lowest", "highest"),
            "price_ranges": self.prices.frames("falling", "rising"),
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "constraints": self.constraints.to_dict(),
            "costs": self.costs.to_dict(),
            "prices": self.prices.to_dict(),
        }
