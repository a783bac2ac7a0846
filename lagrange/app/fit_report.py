"""A fit's summary as a person reads it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lagrange.app.listing import format_number

Facts = Mapping[str, Any]

_MOST_COEFFICIENTS = 12


def aligned(rows: Sequence[Sequence[str]], indent: str = "  ") -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join((indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows)


def figure(value: float | None, digits: int = 6) -> str:
    return "-" if value is None else format_number(value, digits)


def quality_text(facts: Facts, count: int) -> tuple[str, str]:
    if "accuracy" in facts:
        return "accuracy", f"{facts['accuracy']:.2%}, {round(facts['accuracy'] * count)} of {count}"
    if "outliers" in facts:
        return "outliers", f"{facts['outliers']:.2%}, {round(facts['outliers'] * count)} of {count}"
    return "mean squared error", f"{figure(facts['mean_squared_error'])}, R^2 = {figure(facts['r_squared'], 4)}"


def fit_report(facts: Facts, title: str) -> str:
    parts, kernel = facts["parts"], dict(facts["kernel"])
    settings = [f"{name} = {figure(value)}" for name, value in facts["params"].items()]
    kind = kernel.pop("kind")
    if kind != "linear":
        settings.append(f"{kind} kernel")
    settings += [f"{name} = {figure(value)}" for name, value in kernel.items()]
    count = len(facts["features"])
    features = f"{count} {'standardized ' if facts['standardized'] else ''}feature{'s' if count > 1 else ''}"
    samples = f"{facts['samples']} {'weighted ' if facts['weighted'] else ''}samples"
    heading = "\n".join(filter(None, [title, ", ".join([samples, features, *settings])]))
    name, value = quality_text(facts, facts["samples"])
    rows = [(f"training {name}", value)]
    if len(parts) == 1:
        blocks = [aligned([*rows, *_rows(parts[0])]), _verdict(parts)]
    else:
        blocks = [aligned(rows), aligned(_parts(parts)), _verdict(parts)]
    if len(parts) == 1 or not facts["classes"]:
        blocks.append(_coefficients([score for part in parts for score in part["scores"]]))
    return "\n\n".join(filter(None, [heading, *blocks, *facts["notes"]]))


def _rows(part: Facts) -> Iterator[tuple[str, str]]:
    if part["classes"]:
        yield "classes", "{} below 0, {} above".format(*part["classes"])
    if part["margin"] is not None:
        yield "margin", f"{figure(part['margin'])} wide"
    if (vectors := part["support_vectors"]) and "inside" in vectors:
        places = "{on_margin} on the margin, {inside} inside it, {misclassified} misclassified".format(**vectors)
        yield "support vectors", f"{vectors['count']}: {places}"
    elif vectors and not part["classes"] and vectors["count"] < 0.99 * part["samples"]:
        yield "support vectors", str(vectors["count"])
    if part["coefficients"] is None and part["intercept"]:
        yield "intercept", figure(part["intercept"])
    yield "primal", figure(part["primal"], 10)
    yield "dual", figure(part["dual"], 10)
    yield "gap", f"{figure(part['gap'], 2)}, relative {figure(part['relative_gap'], 2)}"


def _kind(part: Facts) -> str:
    return "pair" if part["classes"] else "target"


def _parts(parts: Sequence[Facts]) -> list[list[str]]:
    rows = [[_kind(parts[0]), "margin", "support vectors", "on", "inside", "misclassified", "primal", "gap"]]
    for part in parts:
        counts = [(part["support_vectors"] or {}).get(key) for key in ("count", "on_margin", "inside", "misclassified")]
        values = figure(part["primal"], 10), figure(part["gap"], 2)
        name = " / ".join(part["classes"] or [score["name"] for score in part["scores"]])
        rows.append([name, figure(part["margin"]), *map(figure, counts), *values])
    shown = [column for column in zip(*rows, strict=True) if set(column[1:]) != {"-"}]
    return [list(row) for row in zip(*shown, strict=True)]


def _verdict(parts: Sequence[Facts]) -> str:
    if uncertified := [part for part in parts if part["duality"] != "strong"]:
        proven = all(part["duality"] == "gap" and part["status"] == "optimal" for part in uncertified)
        opening = "The fit is optimal, with a duality gap." if proven else "The fit is not certified to be optimal."
        return f"{opening} {uncertified[0]['reason']}"
    scope = f" for every {_kind(parts[0])}" if len(parts) > 1 else ""
    return f"Strong duality holds{scope}, so the fit is optimal."


def _coefficients(scores: Sequence[Facts]) -> str:
    """Return a row for each of the largest features, and a column for each score."""
    if (features := scores[0]["coefficients"]) is None:
        return ""
    ranked = sorted(features, key=lambda name: -max(abs(score["coefficients"][name]) for score in scores))
    shown = ranked[:_MOST_COEFFICIENTS]
    numbers = [(name, [score["coefficients"][name] for score in scores]) for name in features if name in shown]
    if any(intercepts := [score["intercept"] for score in scores]):
        numbers.append(("(intercept)", intercepts))
    rows = [[name, *(text if text[0] == "-" else f" {text}" for text in map(figure, row))] for name, row in numbers]
    headings = [["", *(f" {score['name']}" for score in scores)]] if len(scores) > 1 else []
    rest = f"\n  These are the {len(shown)} largest of {len(ranked)}; --json lists all."
    return f"Coefficients\n{aligned(headings + rows)}{rest if len(ranked) > len(shown) else ''}"
