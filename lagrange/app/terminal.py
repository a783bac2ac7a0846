"""The report as a person reads it: both values and the verdict first, then the numbers behind them."""

from __future__ import annotations

from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from lagrange.app.listing import Listing, format_number, plain
from lagrange.data.instance import Instance
from lagrange.data.roles import PREDICTION
from lagrange.model import Model
from lagrange.solve.report.record import Report, Side
from lagrange.solve.report.sections import Section, captions, gap_digits, sections

_VERDICTS = {
    "strong": ("Strong duality holds.", "green"),
    "gap": ("There is a duality gap.", "yellow"),
    "bracket": ("The optimum lies between the two values.", "yellow"),
    "infeasible": ("The problem is infeasible.", "yellow"),
    "unbounded": ("The problem is unbounded.", "yellow"),
    "unknown": ("No verdict was reached.", "red"),
}
_CERTIFICATE_TITLES = {"infeasible": "Conflicting constraints", "unbounded": "Direction"}
_VALUE_DIGITS = 10
_MOST_RANGES = 12
_PIPED_WIDTH = 100


def headline(report: Report) -> tuple[str, str]:
    """Return the sentence that heads the verdict, and its colour.

    Infeasibility matters more than the gap that it makes, and a proven optimum more than a dual that is not settled.
    """
    if report.duality == "bracket" and report.primal.status == "optimal":
        return "The point is optimal.", "green"
    if report.duality == "bracket" and report.gap is None:
        return "The optimum is bounded.", "yellow"
    return _VERDICTS[
        "infeasible" if report.duality == "gap" and report.primal.status == "infeasible" else report.duality
    ]


def print_report(report: Report, model: Model, instance: Instance, *, everything: bool = False) -> None:
    console = Console(highlight=False)
    console.width = min(console.width, 120) if console.is_terminal else _PIPED_WIDTH
    with console.capture() as capture:
        console.print(render_report(report, model, instance, everything=everything))
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def render_report(report: Report, model: Model, instance: Instance, *, everything: bool = False) -> RenderableType:
    sizes = [f"{s.name} = {instance.values[s.name]}" for s in model.problem.symbols if s.kind == "dim"]
    heading = Text("  ").join(part for part in (plain(model.title, "bold"), plain(", ".join(sizes), "dim")) if part)
    sentence, colour = headline(report)
    blocks: list[RenderableType] = [heading] if heading else []
    blocks += [_indented(_summary(report)), Text(" ").join([plain(sentence, f"bold {colour}"), plain(report.reason)])]
    if report.notes:
        blocks.append(
            Group(*(plain(note, "bold red" if note.startswith("WARNING") else "dim") for note in report.notes))
        )
    if everything and report.why_not_structured:
        blocks.append(plain(f"No structured method was used: {report.why_not_structured}.", "dim"))
    blocks += _sections(report, model, Listing(everything))
    return Group(*(Padding(block, (int(count > 0), 0, 0, 0), expand=False) for count, block in enumerate(blocks)))


def _indented(block: RenderableType) -> RenderableType:
    return Padding.indent(block, 2)


def _summary(report: Report) -> Grid:
    grid = Grid.grid(padding=(0, 2))
    for name, symbol, side in (("primal", "p*", report.primal), ("dual", "d*", report.dual)):
        proven = side.status == "optimal"
        value = (
            side.status
            if side.value is None
            else f"{symbol if proven else '  '} = {format_number(side.value, _VALUE_DIGITS)}"
        )
        grid.add_row(name, plain(value, "bold"), plain(provenance(side), "dim"))
    if report.gap is not None and report.relative_gap is not None:
        remark = "exact" if report.exact else f"relative {format_number(report.relative_gap, 2)}"
        grid.add_row(
            "gap", plain(f"     {format_number(report.gap, gap_digits(report))}", "bold"), plain(remark, "dim")
        )
    is_open = report.duality == "bracket" and report.primal.status != "optimal"
    if report.interval is not None and (is_open or report.duality == "unknown"):
        low, high = (format_number(end, _VALUE_DIGITS) for end in report.interval)
        remark = "from the best proven bound" if is_open else "allowing for the violations"
        grid.add_row("range", plain(f"     {low} to {high}"), plain(remark, "dim"))
    return grid


def provenance(side: Side) -> str:
    facts = [] if side.value is None else [str(side.status)]
    facts += [] if side.violation is None else [f"violation {format_number(side.violation, 1)}"]
    facts += [] if side.solver is None else [f"{side.solver} in {side.seconds:.2f} s"]
    return ", ".join(facts)


def _sections(report: Report, model: Model, listing: Listing) -> Iterator[RenderableType]:
    constraints = model.problem.constraints
    if report.certificate:
        yield plain(report.certificate.explanation)
    for section in sections(report, constraints):
        title, table = section.title, section.table
        if section.kind == "multipliers":
            shown = captions(constraints)
            names = {shown[row.label]: row.multiplier.name for row in constraints if row.multiplier}
            yield Group(plain(title, "bold"), _indented(listing.of_constraints(section, names)))
            continue
        if section.kind == "certificate" and report.certificate:
            title, table = _CERTIFICATE_TITLES[report.certificate.kind], listing.nonzero_arrays(table)
        if section.kind == "outputs" and not listing.everything:
            table = table.without({PREDICTION})
        heading = Text("  ").join([plain(title, "bold"), plain(section.remark, "dim")])
        if section.kind == "ranges":
            yield Group(heading, _indented(_ranges(section, None if listing.everything else _MOST_RANGES)))
        elif table:
            yield Group(heading, _indented(listing.of(table, zeros=not section.mostly_zero)))


def _ranges(section: Section, most: int | None) -> RenderableType:
    """Lay out each entry's value and ends, for up to `most` entries of each array."""
    columns = {section.heading: section.table, **section.beside}
    grid = Grid.grid(padding=(0, 2))
    grid.add_column(overflow="fold")
    for _ in columns:
        grid.add_column(justify="right")
    grid.add_row("", *(plain(heading, "dim") for heading in columns))
    for name, at in section.entries(most):
        cells = (format_number(table.labelled[name].array[at]) for table in columns.values())
        grid.add_row(plain(section.table.labelled[name].entry_name(name, at), "cyan"), *cells)
    counts = {name: item.entries.size for name, item in section.table.labelled.items()}
    cut = [name for name, count in counts.items() if most is not None and count > most]
    return Group(grid, *(plain(f"({name}: {counts[name]} entries; the first {most} are shown)", "dim") for name in cut))
