"""Finding labels among those of a dim, where a date or a number may be written in another way."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import product

import numpy as np
import pandas as pd

from lagrange.data.label_order import date_readings
from lagrange.errors import LagrangeError, Place
from lagrange.evaluation.operands import Positions
from lagrange.syntax.suggest import nearest

_MOST_NAMED = 5
_NUMERAL = re.compile(r"[0-9]+(\.[0-9]+)?")


def listed(labels: Iterable[str]) -> str:
    names = list(labels)
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def positions_in(known: Sequence[str], labels: Sequence[str]) -> Positions:
    """Return the position of each label from 0, or -1. Neither list repeats a label."""
    found = pd.Index(list(known), dtype=object).get_indexer(pd.Index(list(labels), dtype=object))
    if (found >= 0).all():
        return found
    if (ours := _as_numbers(known)) and (theirs := _as_numbers(labels)):
        by_number = pd.Index(ours, dtype=object).get_indexer(pd.Index(theirs, dtype=object))
        # 1.10 may be a code that a list with 1.1 lacks, so decimals match only if they all do.
        return by_number if (by_number >= 0).all() or not any("." in label for label in labels) else found
    readings = product(date_readings(known), date_readings(labels))
    by_date = [ours.get_indexer(theirs) for ours, theirs in readings if (ours.tz is None) == (theirs.tz is None)]
    by_date = [reading for reading in by_date if np.array_equal(reading[found >= 0], found[found >= 0])]
    most = max((int((reading >= 0).sum()) for reading in by_date), default=0)
    if most <= (found >= 0).sum():
        return found
    best, *others = (reading for reading in by_date if (reading >= 0).sum() == most)
    if any((other != best).any() for other in others):
        raise LagrangeError(
            f"the dates {listed(labels)} match {listed(known)} both as day/month and as month/day",
            "write dates as 2026-01-31",
        )
    return best


def _as_numbers(labels: Sequence[str]) -> list[Decimal]:
    """Return the labels as numbers, or none if they are words, or codes such as 1.9, 1.10 or 2, 01."""
    if not all(map(_NUMERAL.fullmatch, labels)):
        return []
    numbers, decimals = [*map(Decimal, labels)], {len(label.partition(".")[2]) for label in labels}
    has_last_zero = any(re.search(r"\.\d*[1-9]0+$", label) for label in labels)
    padded = [len(label) for label in labels if re.match(r"0\d", label)]
    are_codes = (has_last_zero and len(decimals) > 1) or min(map(len, labels), default=0) < max(padded, default=0)
    return [] if are_codes or len(set(numbers)) < len(numbers) else numbers


def respelt(labels: tuple[str, ...], known: Sequence[str]) -> tuple[str, ...]:
    """Return the labels, with each date or number written as it is among the known ones."""
    if labels == known:
        return labels
    found = positions_in(known, labels).tolist()
    spelt = tuple(label if at < 0 else known[at] for label, at in zip(labels, found, strict=True))
    return labels if spelt == labels else spelt


def suggestion(label: str, known: Sequence[str]) -> str:
    """Return the start of a mend, which is empty if no label is near."""
    meant = nearest(label, known, cutoff=0.5)
    return f"the nearest is {meant}; " if meant else ""


def unknown_labels(
    holder: str, labels: Sequence[str], dim: str, known: Sequence[str], place: Place | None = None
) -> LagrangeError:
    """`holder` starts the sentence, as `cost has` does."""
    verdict = "which is not a label" if len(labels) == 1 else "which are not labels"
    return LagrangeError(
        f"{holder} {listed(labels)}, {verdict} of {dim}",
        f"{suggestion(labels[0], known)}{dim} has {listed(known) or 'no members'}",
        place,
    )
