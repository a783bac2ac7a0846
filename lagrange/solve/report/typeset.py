"""A report for a paper or a notebook: both values, the verdict, and the first entries of each result."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from lagrange.printing.write.latex import Latex, escape_text
from lagrange.printing.write.markdown import displayed, escape_markdown
from lagrange.printing.write.mathematics import Row
from lagrange.solve.report.sections import Section, gap_digits, sections

if TYPE_CHECKING:
    from lagrange.solve.report.labelled import Labelled
    from lagrange.solve.report.record import Report

_MOST_ENTRIES = 6
_MOST_RESULTS = 12
_TYPESET_SECTIONS = ("variables", "multipliers", "outputs")


def report_latex(report: Report) -> str:
    return Latex().lay_out(list(_rows(report)))


def report_markdown(report: Report) -> str:
    sentences = [report.reason, *([report.certificate.explanation] if report.certificate else []), *report.notes]
    return "\n\n".join([displayed(report_latex(report)), *map(escape_markdown, sentences)]) + "\n"


def _rows(report: Report) -> Iterator[Row]:
    for head, letter, side in (("primal", "p", report.primal), ("dual", "d", report.dual)):
        symbol = rf"{letter}^{{\star}} = " if side.status == "optimal" else ""
        status = rf"\text{{{side.status}}}"
        yield Row(head, status) if side.value is None else Row(head, symbol + _number(side.value, 10), status)
    if report.gap is not None:
        yield Row("gap", _number(report.gap, gap_digits(report)))
    yield Row("duality", rf"\text{{{report.duality}}}")
    for section in sections(report):
        if section.kind == "ranges" and "lowest" in section.beside:
            yield from _range_rows(section)
        if section.kind not in _TYPESET_SECTIONS:
            continue
        head, table = section.kind, section.table
        for position, (key, item) in enumerate(list(table.labelled.items())[:_MOST_RESULTS]):
            name = Latex().named(key) if key.isidentifier() else rf"\text{{{escape_text(key)}}}"
            yield Row("" if position else head, f"{name} = {_array(item)}")
        if len(table) > _MOST_RESULTS:
            yield Row("", rf"\text{{and {len(table) - _MOST_RESULTS} more}}")


def _range_rows(section: Section) -> Iterator[Row]:
    """Yield the first entries' ranges, as intervals."""
    head = section.title.lower()
    for name, at in itertools.islice(section.entries(), _MOST_RESULTS):
        low, high = (table.labelled[name].array[at] for table in section.beside.values())
        opening, closing = "(" if np.isinf(low) else "[", ")" if np.isinf(high) else "]"
        entry = escape_text(section.table.labelled[name].entry_name(name, at))
        yield Row(head, rf"\text{{{entry}}}\colon {opening}{_number(low)},\; {_number(high)}{closing}")
        head = ""
    if (more := sum(item.entries.size for item in section.table.labelled.values()) - _MOST_RESULTS) > 0:
        yield Row("", rf"\text{{and {more} more}}")


def _array(item: Labelled) -> str:
    array = item.array
    if not array.ndim:
        return _number(array.item())
    if array.ndim == 2 and 0 < min(array.shape) <= max(array.shape) <= _MOST_ENTRIES:
        rows = r" \\ ".join(" & ".join(map(_number, row)) for row in array)
        return rf"\begin{{bmatrix}} {rows} \end{{bmatrix}}"
    entries = [_number(entry) for entry in array.flat[:_MOST_ENTRIES]]
    if array.size > _MOST_ENTRIES:
        entries.append(r"\dots")
    shape = r" \times ".join(map(str, array.shape))
    whole = array.ndim == 1 and array.size <= _MOST_ENTRIES
    return "(" + r",\; ".join(entries) + ")" + ("" if whole else rf" \in \mathbb{{R}}^{{{shape}}}")


def _number(value: Any, digits: int = 6) -> str:
    if isinstance(value, Fraction):
        return str(value)
    text = f"{value + 0.0:.{digits}g}"
    if not text[-1].isdigit():
        return text.replace("inf", r"\infty").replace("nan", r"\text{undefined}")
    mantissa, _, exponent = text.partition("e")
    return rf"{mantissa} \cdot 10^{{{int(exponent)}}}" if exponent else text
