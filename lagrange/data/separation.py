"""From files and sheets that belong together to one plain table for each thing that they hold."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from lagrange.algebra.nodes import Symbol
from lagrange.data.annotations import as_name, name_cells, with_declared_names, without_annotations
from lagrange.data.axis_names import meant_names
from lagrange.data.sections import Section, margins, measures, stacked_tables
from lagrange.data.set_sections import origins_first, set_columns


def separate_tables(
    sections: Sequence[Section], declared: Mapping[str, Symbol], given: Collection[str]
) -> list[Section]:
    """Return a section for each table. Looser readings apply only to params that nothing else gives."""
    params = {name: symbol for name, symbol in declared.items() if symbol.kind == "param"}
    words = [{section.name.casefold(), *map(str.casefold, name_cells(section.grid).values())} for section in sections]
    open_params = [symbol for name, symbol in params.items() if name not in given]
    unnamed = [symbol for symbol in open_params if not any(symbol.name.casefold() in some for some in words)]
    listed = {section.symbol for section in sections}
    tables = []
    for at, section in enumerate(sections):
        elsewhere = set[str]().union(*words[:at], *words[at + 1 :])
        lacking = [symbol for symbol in open_params if symbol.name.casefold() not in elsewhere]
        required = [symbol for symbol in lacking if symbol.definition is None]
        if not section.holds_matrix:
            section = replace(section, grid=with_declared_names(section.grid, unnamed))
        if section.symbol is None:
            section = _by_loose_name(section, [symbol for symbol in unnamed if symbol.axes], params)
        for table in stacked_tables(section, declared):
            table = replace(table, grid=without_annotations(table.grid, params))
            sets = {name: symbol for name, symbol in declared.items() if symbol.is_set and symbol != table.symbol}
            for rest in set_columns(origins_first(table, declared), sets, params):
                if rest.symbol in listed - {None, section.symbol}:
                    rest = replace(rest, is_secondary=True)
                tables += [part for whole in margins(rest, required) for part in measures(whole, lacking)]
    return tables


def _by_loose_name(section: Section, lacking: Sequence[Symbol], params: Mapping[str, Symbol]) -> Section:
    """A sheet such as Fuel costs gives fuel_cost, unless it holds other params."""
    name, grid = as_name(section.name), section.grid
    alike = [s for s in lacking if len(s.name) > 1 and as_name(s.name) in (name, name.removesuffix("s"))]
    if len(alike) != 1 or meant_names(set(name_cells(grid).values()), params):
        return section
    note = f"{grid.path.name} is read as {alike[0].name}."
    return replace(section.named(alike[0], replace(grid, notes=(*grid.notes, note))), is_secondary=True)
