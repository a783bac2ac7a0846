"""The grid of a sweep, and the cross-validation folds that each point is tested on."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from lagrange.algebra.nodes import Symbol
from lagrange.data.numerals import is_numeral
from lagrange.data.ranges import holds_members, looks_up
from lagrange.errors import LagrangeError
from lagrange.evaluation.operands import Positions
from lagrange.option_names import option

Point = dict[str, Any]
"""A point has a number for each name, or a label for a param that holds one."""
Fold = tuple[Positions, Positions]
"""A fold holds the rows to fit on, and the rows to test on."""

MOST_POINTS = 10_000
_TWO_DECADES = 100 * (1 - 1e-9)
"""The ratio is a little under 100, so that ends such as 0.07 and 7 reach it despite rounding."""


def spans_decades(values: Sequence[float]) -> bool:
    return min(values) > 0 and max(values) >= _TWO_DECADES * min(values)


def grid(ranges: Sequence[str], count: int, params: Iterable[Symbol] = ()) -> list[Point]:
    """Return every combination of `NAME=LO..HI` or `NAME=A,B,C`; two decades or more are spaced geometrically.

    Among the `params`, a look-up may take labels, and an integer takes whole numbers.
    """
    if not 2 <= count <= MOST_POINTS:
        raise LagrangeError(f"a range cannot have {count} points", f"give from 2 to {MOST_POINTS:,}")
    axes: dict[str, list[Any]] = {}
    by_name = {symbol.name: symbol for symbol in params}
    for text in ranges:
        name, _, values = (part.strip() for part in text.partition("="))
        if name in axes:
            raise LagrangeError(
                f"{name} is swept twice", f"list its values once, as in  {option('over', f'{name}=1,2,5')}"
            )
        parts = [part.strip() for part in values.split(",")]
        symbol = by_name.get(name.partition("[")[0])
        is_list = symbol is not None and ".." not in values and all(parts)
        if symbol and is_list and (holds_members(symbol) or (looks_up(symbol) and not all(map(is_numeral, parts)))):
            axes[name] = list(dict.fromkeys(parts))
        else:
            axes[name] = list(dict.fromkeys(_values(text, values, count, symbol is not None and symbol.integer)))
    if (size := math.prod(map(len, axes.values()))) > MOST_POINTS:
        raise LagrangeError(
            f"the sweep has {size:,} points, and the limit is {MOST_POINTS:,}", f"use fewer {option('points')}"
        )
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _values(text: str, values: str, count: int, is_integer: bool) -> list[float]:
    ranged = ".." in values
    try:
        numbers = [float(part) for part in (values.split("..") if ranged else values.split(","))]
    except ValueError:
        numbers = []
    has_two_ends = len(numbers) == 2 and all(map(math.isfinite, numbers))
    if not numbers or any(map(math.isnan, numbers)) or (ranged and not has_two_ends) or "..." in values:
        raise LagrangeError(f"cannot read the range {text:.60}", "write it as  lambda=1e-3..1e3  or  lambda=1,2,5")
    if not ranged:
        return numbers
    spaced = (np.geomspace if spans_decades(numbers) else np.linspace)(numbers[0], numbers[1], count)
    return [float(f"{value:.12g}") for value in (spaced.round() if is_integer else spaced)]


def folds(target: Any, classifies: bool, count: int | None, holdout: float | None, seed: int) -> tuple[Fold, ...]:
    """Return shuffled folds, which are stratified for a classifier."""
    if count is None and holdout is None:
        return ()
    if target is None:
        raise LagrangeError("a model with no target has no error to validate", "sweep it on all the rows")
    if count is not None and holdout is not None:
        raise LagrangeError(f"{option('cv')} and {option('holdout')} are two ways to validate", "keep one of them")
    if holdout is not None and not 0 < holdout < 1:
        raise LagrangeError(f"{option('holdout')} is {holdout:g}", "give the share of the rows to test on, such as 0.3")
    if count is not None and not 2 <= count <= len(target):
        raise LagrangeError(
            f"cannot cut {len(target)} rows into {count} folds", f"give {option('cv')} from 2 to {len(target)}"
        )
    from sklearn import model_selection

    labels, codes, sizes = np.unique(target.reshape(len(target), -1)[:, 0], return_inverse=True, return_counts=True)
    if classifies and sizes.min() < 2:
        cause = f"the class {labels[sizes.argmin()]} has one sample, which cannot be both fitted and tested"
        raise LagrangeError(cause, "leave that row out, or use a model that predicts numbers")
    if count is not None:
        kind = model_selection.StratifiedKFold if classifies and count <= sizes.max() else model_selection.KFold
        splitter = kind(count, shuffle=True, random_state=seed)
    else:
        kind = model_selection.StratifiedShuffleSplit if classifies else model_selection.ShuffleSplit
        splitter = kind(1, test_size=holdout, random_state=seed)
    try:
        with warnings.catch_warnings(action="ignore"):  # It warns of a class too small to be in every fold.
            return tuple((np.sort(fitted), np.sort(tested)) for fitted, tested in splitter.split(codes, codes))
    except ValueError as error:
        raise LagrangeError(f"cannot split the rows that way: {error}", "choose another share or seed") from None
