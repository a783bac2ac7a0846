"""The options that fit and sweep share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from lagrange.app.options import Solver, Tolerance, option
from lagrange.app.streams import say
from lagrange.errors import LagrangeError
from lagrange.model import Model
from lagrange.solve.options import TIME_LIMIT, TOLERANCE, Limits

if TYPE_CHECKING:
    from lagrange.data.sources import Sources
    from lagrange.learn.training import Dataset, Recipe


def _number_or_word(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def _class_weight(text: str | None) -> dict[str, float] | str | None:
    if text is None or "=" not in text:
        return text
    try:
        return {label.strip(): float(weight) for label, _, weight in (item.rpartition("=") for item in text.split(","))}
    except ValueError:
        mend = "write  --class-weight balanced , or a number for some classes:  --class-weight yes=3,no=1"
        raise LagrangeError(f"cannot read the class weights {text:.60}", mend) from None


@dataclass(frozen=True)
class FitOptions:
    """How the columns become features, how much each row counts, and how hard each solve tries."""

    kernel: Annotated[str, option("--kernel", "NAME", "linear (the default), poly, rbf or precomputed.")] = "linear"
    gamma: Annotated[
        str | None, option("--gamma", "G", "rbf: exp(-G*|x - z|^2). poly: the scale of x'z. A number, scale or auto.")
    ] = None
    sigma: Annotated[float | None, option("--sigma", "S", "rbf's width, in place of gamma = 1/(2*S^2).")] = None
    degree: Annotated[int | None, option("--degree", "D", "poly: (gamma*x'z + coef0)^D; 3 by default.")] = None
    coef0: Annotated[float | None, option("--coef0", "C", "poly's constant; 1 by default.")] = None
    polynomial: Annotated[int, option("--polynomial", "D", "Add the products of up to D columns as features.")] = 1
    formulas: Annotated[
        list[str] | None, option("--formula", "NAME=FORMULA", "Add a feature, as r=sqrt(a^2+b^2). May repeat.")
    ] = None
    standardize: Annotated[bool, typer.Option("--standardize", help="Give each feature mean 0 and variance 1.")] = False
    sample_weight: Annotated[
        str | None, option("--sample-weight", "COLUMN", "Count each row as this many samples.")
    ] = None
    class_weight: Annotated[
        str | None, option("--class-weight", "A=2,B=1", "Multiply the weights by class, or make them balanced.")
    ] = None
    solver: Solver = "auto"
    tol: Tolerance = TOLERANCE
    time_limit: Annotated[float, typer.Option(metavar="SECONDS", help="For each solve.")] = TIME_LIMIT

    @property
    def shapes_features(self) -> bool:
        return self != FitOptions(solver=self.solver, tol=self.tol, time_limit=self.time_limit)

    def limits(self) -> Limits:
        return Limits(self.solver, self.tol, self.time_limit)

    def prepared(self, model: Model, sources: "Sources") -> "tuple[Recipe, Dataset]":
        """Say on standard error how the table was read."""
        from lagrange.data.samples import SAMPLE_WEIGHT
        from lagrange.learn.kernels import Kernel
        from lagrange.learn.learner import learner_for
        from lagrange.learn.training import Dataset, Recipe

        kernel = Kernel(self.kernel, _number_or_word(self.gamma), self.sigma, self.degree, self.coef0)
        roles = learner_for(model.document).roles  # It refuses a model that cannot predict.
        if (samples := sources.samples) is None:
            raise LagrangeError("there is no table of samples", "give one, as with  --data table.csv --target label")
        if roles.target is None and samples.targets:
            raise LagrangeError(
                "the model has no target", f"leave that column out with  --drop {','.join(samples.targets)}"
            )
        for note in sources.notes:
            say(note)
        expansion = self.polynomial, tuple(self.formulas or ()), self.standardize
        recipe = Recipe(
            model.stated, sources.values, kernel, *expansion, self.limits(), _class_weight(self.class_weight)
        )
        target, weights = None if roles.target is None else samples.target, samples.params.get(SAMPLE_WEIGHT)
        return recipe, Dataset(samples.features, samples.columns, target, samples.headed, samples.targets, weights)
