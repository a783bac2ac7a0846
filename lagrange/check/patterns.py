"""The search for a short formula in the data that gives the ratio or the difference of two optima."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.check.trials import Trial
from lagrange.data.binding import inputs

_FEWEST = 3
"""A formula needs this many instances beyond those that it takes to fit it."""
_NEGLIGIBLE = 1e-3
"""A smaller value or difference has too few right digits to fit a formula to."""
_FRACTION_TOLERANCE = 2e-5
"""A ratio of two values is read as a fraction within this error; each is compared to 1e-5 by default."""
_LONGEST_DENOMINATOR = 100


@dataclass(frozen=True)
class DataMonomial:
    coefficient: float
    powers: Mapping[str, float]

    def at(self, quantities: Mapping[str, float]) -> float:
        return self.coefficient * math.prod(quantities[name] ** power for name, power in self.powers.items())

    @property
    def reciprocal(self) -> DataMonomial:
        return DataMonomial(1 / self.coefficient, {name: -power for name, power in self.powers.items()})

    @property
    def magnitude(self) -> DataMonomial:
        return DataMonomial(abs(self.coefficient), self.powers)

    def __str__(self) -> str:
        ratio = simple_fraction(abs(self.coefficient))
        top = [str(ratio.numerator) if ratio else f"{abs(self.coefficient):.5g}"]
        bottom = [str(ratio.denominator) if ratio else "1"]
        for name, power in self.powers.items():
            raised = {1: name, 0.5: f"sqrt({name})"}.get(abs(power), f"{name}^{abs(power):g}")
            (top if power > 0 else bottom).append(raised)
        above, below = ("*".join(part for part in parts if part != "1") for parts in (top, bottom))
        divisor = f"/({below})" if "*" in below else f"/{below}" if below else ""
        sign = "-" if self.coefficient < 0 else ""
        return f"{sign}{above or 1}{divisor}"


def simple_fraction(number: float) -> Fraction | None:
    ratio = Fraction(number).limit_denominator(_LONGEST_DENOMINATOR)
    return ratio if math.isclose(ratio, number, rel_tol=_FRACTION_TOLERANCE) and abs(ratio.numerator) <= 1000 else None


def factor(trials: Sequence[Trial]) -> DataMonomial | None:
    """Return the monomial that multiplies the wanted value to give the one found, on every instance."""
    rows = [(trial, trial.found or 0.0, _scalars(trial)) for trial in trials]
    informative = [
        (scalars, found / t.wanted) for t, found, scalars in rows if min(abs(t.wanted), abs(found)) > _NEGLIGIBLE
    ]
    for guess in _fits(informative):
        if all(t.near(found, guess.at(scalars) * t.wanted, guess.at(scalars)) for t, found, scalars in rows):
            return guess
    return None


def offset(trials: Sequence[Trial]) -> DataMonomial | None:
    """Return the monomial that is added to the wanted value to give the one found, on every instance."""
    totals = [_totals(trial) for trial in trials]
    for name in ("", *totals[0]):
        rows = [(t, t.found or 0.0, {**_scalars(t), **sums, "": 1.0}) for t, sums in zip(trials, totals, strict=True)]
        informative = [
            (_scalars(t), (found - t.wanted) / scalars[name])
            for t, found, scalars in rows
            if scalars[name] and abs(found - t.wanted) > _NEGLIGIBLE * max(1, abs(t.wanted))
        ]
        for fitted in _fits(informative):
            guess = DataMonomial(fitted.coefficient, {**fitted.powers, name: 1} if name else fitted.powers)
            if all(t.near(found, t.wanted + guess.at(scalars), t.wanted) for t, found, scalars in rows):
                return guess
    return None


def _inputs(trial: Trial) -> dict[str, Any]:
    return {name: trial.instance.values[name] for name in inputs(trial.problem)}


def _scalars(trial: Trial) -> dict[str, float]:
    return {name: float(value) for name, value in _inputs(trial).items() if not np.ndim(value)}


def _totals(trial: Trial) -> dict[str, float]:
    """Return the constants that a derivation most often drops."""
    totals = {}
    for name, value in _inputs(trial).items():
        if rank := np.ndim(value):
            entries = value.data if sparse.issparse(value) else value
            totals[f"sum({name})"] = float(entries.sum())
            totals[f"norm({name})^2" if rank == 1 else f"sum_squares({name})"] = float((entries**2).sum())
    return totals


def _fits(rows: Sequence[tuple[Mapping[str, float], float]]) -> Iterator[DataMonomial]:
    """Yield a constant, and then a product of powers of the scalars that vary, by least squares on logarithms."""
    if len(rows) < _FEWEST:
        return
    varying = [name for name in rows[0][0] if len({scalars[name] for scalars, _ in rows}) > 1]
    varying = [name for name in varying if all(scalars[name] for scalars, _ in rows)]
    choices: list[dict[str, float]] = [{}]
    if varying and len(rows) >= len(varying) + _FEWEST:
        logarithms = np.log(np.abs([[math.e, *(scalars[name] for name in varying), value] for scalars, value in rows]))
        fitted = np.linalg.lstsq(logarithms[:, :-1], logarithms[:, -1])[0][1:]
        steps = [2 if all(scalars[name] > 0 for scalars, _ in rows) else 1 for name in varying]
        powers = {name: round(power * step) / step for name, power, step in zip(varying, fitted, steps, strict=True)}
        choices.append({name: power for name, power in powers.items() if 0 < abs(power) <= 4})
    for choice in choices:
        yield DataMonomial(
            float(np.median([value / DataMonomial(1, choice).at(scalars) for scalars, value in rows])), choice
        )
