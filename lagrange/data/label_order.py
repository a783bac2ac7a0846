"""The rising order of labels that are numbers, dates or times."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from lagrange.data.numerals import is_numeral, to_number

_DAYS = [
    mark.join((*day_and_month, year))
    for mark in "/.-"
    for day_and_month in (("%d", "%m"), ("%m", "%d"))
    for year in ("%Y", "%y")
]
_NAMED_MONTHS = [
    spelling.replace("MONTH", month)
    for spelling in ("MONTH %Y", "MONTH-%Y", "MONTH-%y", "%d MONTH %Y", "%d-MONTH-%Y", "%d-MONTH-%y", "MONTH %d, %Y")
    for month in ("%b", "%B")
]
_CLOCKS = ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"]
_DATE_FORMATS = ["ISO8601", "%m/%Y", *_NAMED_MONTHS, *_DAYS, *_CLOCKS]
_DATE_FORMATS += [f"{day} {clock}" for day in _DAYS for clock in _CLOCKS]
_PARTS_OF_YEARS = [
    re.compile(r"(?P<year>\d{4})[- ]?[QWHM](?P<part>\d\d?)", re.I),
    re.compile(r"[QWH](?P<part>\d\d?)[- /](?P<year>\d{4})", re.I),
]
_WEEK_END = re.compile(r"/\d{4}-\d\d-\d\d$")
"""pandas writes a weekly period as its first and last day."""
_ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)$")
_DURATION = re.compile(r"-?\d+ days? \+?[\d:.]+")
_MONTH, _YEAR = r"(?P<month>0?[1-9]|1[0-2])", r"(?P<year>(?:19|20)\d\d)"
_DOTTED_MONTHS = [re.compile(rf"{_YEAR}\.{_MONTH}"), re.compile(rf"{_MONTH}\.{_YEAR}")]
_PADDED_DAY = re.compile(r"\d\d\.\d\d")
_LEAP_YEAR, _DAYS_A_YEAR, _DAYS_A_MONTH, _DAYS_A_WEEK = 2024, 366, 31, 7


def rising_orders(labels: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Sort the labels under each reading that fits them all: none for names, and two for 01/02/2026, 02/01/2026."""
    if not all(re.search(r"\d|inf", label) for label in labels):
        return []
    orders = (tuple(labels[at] for at in np.argsort(keys, kind="stable")) for keys in _readings(labels))
    return list(dict.fromkeys(orders))


def are_dotted_dates(labels: Sequence[str]) -> bool:
    """Tell whether labels that look like decimals may be dates, such as 30.01 or 2026.10."""
    return next(_dotted_readings(labels), None) is not None


def _dotted_readings(labels: Sequence[str]) -> Iterator[Any]:
    if not all(re.fullmatch(r"\d+\.\d+", label) for label in labels):
        return
    for pattern in _DOTTED_MONTHS:
        matches = [match for label in labels if (match := pattern.fullmatch(label))]
        if len(matches) == len(labels):
            months = np.array([100 * int(match["year"]) + int(match["month"]) for match in matches])
            # A frame holds 2026.10 as the float 2026.1, which shows by following 2026.9.
            months[1:][(np.diff(months) == -8) & (months[1:] % 100 == 1)] += 9
            yield months
    is_padded = all(map(_PADDED_DAY.fullmatch, labels))
    # A frame holds 30.10 as the float 30.1.
    with_zeros = [re.sub(r"\.(\d)$", r".\g<1>0", label) for label in labels]
    for spelt, date_format in product((labels, with_zeros), ("%d.%m %Y", "%m.%d %Y")):
        with suppress(ValueError):
            dates = (datetime.strptime(f"{label} {_LEAP_YEAR}", date_format) for label in spelt)
            days = np.array([date.toordinal() for date in dates])
            # Short steps may cross a new year, and they alone tell 30.1, 31.1, 1.2 from decimals.
            if (np.diff(days) % _DAYS_A_YEAR <= (_DAYS_A_MONTH if is_padded else _DAYS_A_WEEK)).all():
                yield np.arange(len(labels))
            elif is_padded:
                yield days


def _readings(labels: tuple[str, ...]) -> Iterator[Any]:
    if all(re.fullmatch(r"-?\d{1,30}", label) for label in labels):
        yield np.array([int(label) for label in labels], object)  # Floats would merge timestamps in nanoseconds.
        return
    for mark in ".,":
        numbers = np.array([to_number(label, mark) for label in labels])
        if not np.isnan(numbers).any():
            yield numbers
            yield from _dotted_readings(labels)
            return
    for pattern in _PARTS_OF_YEARS:
        matches = [match for label in labels if (match := pattern.fullmatch(label))]
        if len(matches) == len(labels):
            yield [(100 * int(match["year"]) + int(match["part"])) for match in matches]
    if all(map(_DURATION.fullmatch, labels)):
        with suppress(ValueError):
            yield pd.to_timedelta(list(labels))
    yield from _dates([_WEEK_END.sub("", label) for label in labels])


def date_readings(labels: Sequence[str]) -> list[pd.DatetimeIndex]:
    """Return the labels as distinct dates or times, under each reading that fits them all."""
    if not len(labels) or not re.search(r"\d[-/:. ]|[-/ ]\d", labels[0]) or is_numeral(labels[0]):
        return []
    has_zone = bool(_ZONE.search(labels[0]))
    return [dates if has_zone else dates.tz_localize(None) for dates in _dates(list(labels)) if dates.is_unique]


def _dates(labels: list[str]) -> Iterator[pd.DatetimeIndex]:
    for date_format in _DATE_FORMATS:
        with suppress(ValueError):
            pd.to_datetime(labels[0], format=date_format, utc=True)  # Most formats fail here, which is quick.
            yield pd.to_datetime(labels, format=date_format, utc=True)
