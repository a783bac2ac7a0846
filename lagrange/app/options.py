"""The arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lagrange import option_names
from lagrange.errors import LagrangeError

if TYPE_CHECKING:
    from lagrange.data.instance import Instance
    from lagrange.data.samples import Selection
    from lagrange.data.sources import Sources
    from lagrange.data.tables import Layout
    from lagrange.model import Model

ModelName = Annotated[
    str, typer.Argument(metavar="MODEL", help="A built-in's name, or an .opt, MPS, QPS, LP or SDPA file.")
]
Maximize = Annotated[
    bool, typer.Option("--maximize", help="Maximize an MPS or LP file's objective, whatever the file says.")
]
Relax = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Dualize only the constraints with these labels.")]
Solver = Annotated[str, typer.Option(metavar="NAME", help="A solver, such as CLARABEL, HIGHS, PIQP or SCS.")]
Tolerance = Annotated[float, typer.Option(metavar="GAP", help="The relative gap that counts as none.")]
TimeLimit = Annotated[float, typer.Option(metavar="SECONDS", help="For both sides together.")]


def option(flag: str, metavar: str, purpose: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=purpose, show_default=False)


DropMissing = Annotated[bool, typer.Option("--drop-missing", help="Leave out rows with missing cells.")]
Encoding = Annotated[str, option("--encoding", "NAME", "Of the data's text, if it is not UTF-8.")]
Decimal = Annotated[str | None, option("--decimal", ".|,", "The decimal mark, where it is in doubt.")]
Header = Annotated[
    bool | None, typer.Option("--header/--no-header", help="Whether the first row is headings, where in doubt.")
]


def layout_of(encoding: str, decimal: str | None, header: bool | None) -> "Layout":
    from lagrange.data.tables import Layout

    if decimal not in (None, ".", ","):
        raise LagrangeError(f"{decimal} is not a decimal mark", "give  --decimal .  or  --decimal ,")
    return Layout(encoding, decimal, header)


@dataclass(frozen=True)
class DataOptions:
    """Where the data is, and how its tables are to be read."""

    files: Annotated[
        list[str] | None, option("--data", "FILE", "JSON, NPZ, a table, a folder, or NAME=FILE. May repeat.")
    ] = None
    settings: Annotated[list[str] | None, option("--set", "NAME=VALUE", "A param or a size. May repeat.")] = None
    target: Annotated[
        str | None, option("--target", "COLUMN", "The column for y, or A,B for Y; the others fill X.")
    ] = None
    features: Annotated[list[str] | None, option("--features", "A,B", "The only columns for X.")] = None
    drop: Annotated[list[str] | None, option("--drop", "A,B", "Columns to leave out of X.")] = None
    columns: Annotated[
        list[str] | None, option("--column", "NAME=COLUMN", "The column for another param over the samples.")
    ] = None
    drop_missing: DropMissing = False
    one_hot: Annotated[bool, typer.Option("--one-hot", help="Turn text columns into 0/1 columns.")] = False
    encoding: Encoding = "utf-8"
    decimal: Decimal = None
    header: Header = None

    def selection(self, model: "Model", sample_weight: str | None) -> "Selection":
        from lagrange.data.binding import inputs
        from lagrange.data.roles import column_params
        from lagrange.data.samples import SAMPLE_WEIGHT, Selection

        params = {} if sample_weight is None else {SAMPLE_WEIGHT: sample_weight}
        for setting in self.columns or ():
            name, _, column = (part.strip() for part in setting.partition("="))
            if name not in (fillable := column_params(inputs(model.problem))) or not column:
                declare = "declare one with an entry for each sample, such as  param cost[n]"
                mend = f"write  --column {fillable[0]}=COLUMN" if fillable else declare
                raise LagrangeError(f"--column {setting} does not name a param over the samples and its column", mend)
            params[name] = column
        layout = layout_of(self.encoding, self.decimal, self.header)
        features, drop = names(self.features), names(self.drop)
        return Selection(self.target, features, drop, self.drop_missing, self.one_hot, layout, params)

    def sources(self, model: "Model", *, fill: bool = True, sample_weight: str | None = None) -> "Sources":
        """`sample_weight` names the column with the samples' weights."""
        from lagrange.data.sources import Sources

        sources = Sources(model.problem, self.selection(model, sample_weight), fill=fill)
        for file in self.files or ():
            sources.read(file)
        for setting in self.settings or ():
            sources.set(setting)
        sources.fill_from_columns()
        selects = self.target or self.features or self.drop or self.columns or self.drop_missing or self.one_hot
        if sources.samples is None and selects:
            raise LagrangeError(
                "--target, --features, --drop, --column, --drop-missing and --one-hot are for a table of samples",
                f"give one, as with  {option_names.option('data', 'table.csv')} --target label",
            )
        return sources

    def with_formulas(self, model: "Model") -> "Model":
        """Return the model written out with the formulas in the data, if it lacks some and there is any data."""
        return (
            model.specialize(self.sources(model).values) if model.problem.abstract and self != DataOptions() else model
        )

    def instance(self, model: "Model") -> "Instance":
        sources = self.sources(model)
        return model.bind(sources.values, notes=sources.notes)


@dataclass(frozen=True)
class RequestOptions:
    """What is asked of a solve besides its limits. The fields are keywords of `Model.solve`."""

    apart: Annotated[bool, typer.Option("--apart", help="Solve the dual by itself, however large the model.")] = False
    ranges: Annotated[bool, typer.Option("--ranges", help="Range an LP's right-hand sides and costs.")] = False
    fix_integers: Annotated[
        bool, typer.Option("--fix-integers", help="Give the prices with the integers fixed at their optimum.")
    ] = False
    bound_only: Annotated[bool, typer.Option("--bound-only", help="Find the dual bound, and no primal point.")] = False
    mip_gap: Annotated[float | None, option("--mip-gap", "GAP", "Stop the integer search at this relative gap.")] = None
    jobs: Annotated[int, option("--jobs", "N", "Processes for a relaxation's blocks; -1 is one for each core.")] = 1
    scheduler: Annotated[str | None, option("--scheduler", "ADDRESS", "Solve the blocks on this Dask cluster.")] = None


@dataclass(frozen=True)
class SteeringOptions:
    """The form in which the dual is wanted."""

    signs: Annotated[
        str, option("--signs", "shadow", "Make each multiplier its constraint's shadow price, as in the LP sign table.")
    ] = "standard"
    eliminate: Annotated[list[str] | None, option("--eliminate", "A,B", "Remove these unknowns from the dual.")] = None
    keep: Annotated[list[str] | None, option("--keep", "A,B", "Keep these unknowns, which tidying would remove.")] = (
        None
    )
    literal: Annotated[
        bool, typer.Option("--literal", help="Dualize the model as it is written: add no domain, and name no residual.")
    ] = False

    def dual(self, model: "Model", relax: Sequence[str] | None = None, wrt: Sequence[str] | None = None) -> "Model":
        return model.dual(
            relax=relax,
            wrt=wrt,
            signs=self.signs,
            eliminate=names(self.eliminate),
            keep=names(self.keep),
            literal=self.literal,
        )


def names(lists: list[str] | None) -> tuple[str, ...]:
    """Return the items of an option that may repeat, and may hold several between commas."""
    return tuple(name.strip() for listed in lists or () for name in listed.split(",") if name.strip())


def takes_data(command: Callable[..., None]) -> Callable[..., None]:
    """Put the fields of each dataclass parameter, such as `data: DataOptions`, on the command line in its place."""
    declared = inspect.signature(command, eval_str=True).parameters
    kinds: dict[str, Any] = {name: one.annotation for name, one in declared.items() if is_dataclass(one.annotation)}
    fields = {name: inspect.signature(kind).parameters for name, kind in kinds.items()}

    @functools.wraps(command)
    def gathered(**given: Any) -> None:
        groups = {name: kind(**{field: given.pop(field) for field in fields[name]}) for name, kind in kinds.items()}
        command(**groups, **given)

    spliced = [part for name, one in declared.items() for part in (fields[name].values() if name in kinds else [one])]
    parameters = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in spliced]
    gathered.__dict__["__signature__"] = inspect.Signature(parameters)
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
