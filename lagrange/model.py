"""The model as a Python user holds it. Each method imports what only it needs, so that a dual prints quickly."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from lagrange import tree
from lagrange.data.dual_reading import fold_with_same_reading
from lagrange.data.formats import format_of, read_problem
from lagrange.duality import Derivation
from lagrange.duals import NoDual, best_dual, brief_caveats, caveat
from lagrange.errors import LagrangeError
from lagrange.explain.remarks import remarks, remarks_on_meaning, remarks_on_spelling
from lagrange.explain.titles import retitled
from lagrange.files import read_text
from lagrange.models import built_ins
from lagrange.option_names import option
from lagrange.reformulation.inner import InnerProblem, single_level
from lagrange.solve import solve
from lagrange.solve.options import TIME_LIMIT, TOLERANCE, Limits, Requests
from lagrange.steering import steered_dual
from lagrange.syntax.elaborate import standard_form
from lagrange.syntax.parser import parse_document
from lagrange.syntax.suggest import nearest
from lagrange.syntax.writer import write_document

if TYPE_CHECKING:
    import cvxpy
    from sympy import Expr as SympyExpr

    from lagrange.data.instance import Instance
    from lagrange.explain.kkt import KKT
    from lagrange.explain.notes import Notes
    from lagrange.printing.write.display import Display
    from lagrange.solve.report.record import Report
    from lagrange.symbolic.conversion import SymbolicConstraint
    from lagrange.symbolic.models import SympyModel

Data = Mapping[str, Any] | str | os.PathLike[str] | None
"""Data is values by name, or the path of a JSON or NPZ file, a table, or a folder of files."""

Noted = TypeVar("Noted", "Display", "Report")


class Model:
    """A model is an optimization problem with symbolic sizes and parameters. Make one with `load` or `parse`."""

    def __init__(self, document: tree.Document, data: Mapping[str, Any] | None = None) -> None:
        self.stated, problem = standard_form(document)
        """The model in the standard spellings, with its own functions written out."""
        self.source = document if any(isinstance(s, tree.Macro) for s in document.statements) else self.stated
        """The model with its own functions kept, as `str` writes it."""
        self._reformulation = single_level(self.stated, problem)
        self.document, self.problem = self._reformulation.document, self._reformulation.problem
        """The model on one level, with its inner problems replaced: all that is derived starts from these."""
        self.data: Mapping[str, Any] = data or {}
        """These values came with the model, as those of an MPS file do."""

    def __reduce__(self) -> tuple[type[Model], tuple[tree.Document, dict[str, Any]]]:
        """A copy is built from the document and the data, since all else is derived from them."""
        return type(self), (self.source, dict(self.data))

    def __str__(self) -> str:
        return write_document(self.source)

    def __repr__(self) -> str:
        return str(self)

    def latex(self) -> str:
        """Typeset the model for mathematics mode; it needs amsmath and amssymb."""
        from lagrange.printing.write.formats import to_latex

        return to_latex(self.stated)

    def markdown(self) -> str:
        from lagrange.printing.write.formats import to_markdown

        return to_markdown(self.stated)

    def _repr_markdown_(self) -> str:
        return self.markdown()

    @property
    def title(self) -> str:
        """The `model` statement gives the title, or else the name; "" if there is neither."""
        headers = (statement for statement in self.document.statements if isinstance(statement, tree.Header))
        return next((header.title or header.name for header in headers), "")

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """These sentences warn of misreadings: log(X) of a square matrix, for one, is taken entry by entry."""
        return remarks(self.document)

    @cached_property
    def objective(self) -> SympyExpr:
        from lagrange.symbolic.conversion import to_sympy

        return to_sympy(self.problem.objective, self._declared)

    @cached_property
    def constraints(self) -> tuple[SymbolicConstraint, ...]:
        from lagrange.symbolic.conversion import symbolic_constraint

        return tuple(symbolic_constraint(constraint, self._declared) for constraint in self.problem.constraints)

    def sympy(self) -> SympyModel:
        """Return the whole model in sympy: its sense, objective, constraints and domains, variables and outputs."""
        from lagrange.symbolic.models import sympy_model

        return sympy_model(self.problem)

    def _sympy_(self) -> Any:
        return self.sympy()._sympy_()

    def to_cvxpy(self, data: Data = None) -> cvxpy.Problem:
        """Return the model with this data as a vectorized cvxpy problem."""
        from lagrange.solve.cvxpy_problem import cvxpy_problem

        instance = self.bind(data)
        return cvxpy_problem(self.specialize(instance).problem, instance)

    @property
    def _declared(self) -> frozenset[str]:
        return frozenset(symbol.name for symbol in self.problem.symbols)

    @cached_property
    def _derivation(self) -> Derivation:
        return best_dual(self.problem).printed

    def lagrangian(self) -> Display:
        """Return the objective plus each constraint times its multiplier."""
        from lagrange.explain.dual_function import lagrangian_display

        return self._with_notes(lagrangian_display(self.problem, self.document))

    def dual_function(self) -> Display:
        """Return the Lagrangian's optimum over the variables, as a function of the multipliers."""
        from lagrange.explain.dual_function import dual_function_display

        return self._with_notes(dual_function_display(self._derivation, self.document))

    def _with_notes(self, noted: Noted) -> Noted:
        return replace(noted, notes=(*noted.notes, *self.notes))

    def dual(
        self,
        *,
        relax: Sequence[str] | None = None,
        wrt: Sequence[str] | None = None,
        signs: str = "standard",
        eliminate: Sequence[str] | None = None,
        keep: Sequence[str] | None = None,
        literal: bool = False,
    ) -> Model:
        """Return the Lagrange dual, which takes the same data.

        `relax` names the only constraints to dualize, and `wrt` the only variables: the others become params.
        With `signs="shadow"` each multiplier is its constraint's shadow price. `eliminate` and `keep` name unknowns
        of the dual that must go or stay. With `literal`, no domain is added, and no residual is named.
        """
        if wrt is not None:
            from lagrange.explain.submodels import in_variables

            inner = Model(in_variables(self.problem, self.document, wrt, self.stated), self.data)
            return inner.dual(relax=relax, signs=signs, eliminate=eliminate, keep=keep, literal=literal)
        if literal:
            from lagrange.explain.literal import has_closed_form, literal_derivation, with_inner_infimum

            if relax is not None or signs != "standard" or eliminate or keep:
                raise LagrangeError(
                    "the literal dual has only one form", f"give {option('literal', python='literal=True')} alone"
                )
            if not has_closed_form(derivation := literal_derivation(self.problem)):
                return Model(with_inner_infimum(derivation, self.document), self.data)
        else:
            derivation = self._derivation if relax is None else best_dual(self.problem, relax=relax).printed
        replacements = self._reformulation.sentences
        remark = " ".join(filter(None, [*replacements, caveat(derivation), *remarks_on_meaning(self.document)]))
        dual = steered_dual(derivation, signs, eliminate or (), keep or ())
        first, *others = fold_with_same_reading(dual, self.problem, self.document, remark).statements
        if isinstance(first, tree.Header):
            first = replace(first, caveats=(*replacements, *brief_caveats(derivation)))
        comment = " ".join(filter(None, [first.comment, *remarks_on_spelling(self.document)]))
        return Model(tree.Document((replace(first, comment=comment), *others)), self.data)

    def relaxation(self, labels: Sequence[str]) -> Model:
        """Return the subproblem in which these constraints are dualized, with their multipliers as params."""
        from lagrange.explain.submodels import relaxation

        return Model(relaxation(self.problem, self.document, labels), self.data)

    def reformulate(self) -> Model:
        """Return the model on one level, with each inner problem replaced. Its title says what that assumes."""
        if not (sentences := self._reformulation.sentences):
            return self if self.source is self.document else Model(self.document, self.data)
        return Model(retitled(self.document, "reformulated", self.title, sentences), self.data)

    def alternative(self) -> Model:
        """Return the system whose solutions prove that the constraints have none. Its title states the theorem."""
        from lagrange.explain.alternative import alternative

        if self.inner_problems:
            raise NoDual(
                "a system with an inner problem has no alternative",
                "reformulate it first",
                self.inner_problems[0].node.place,
            )
        return Model(alternative(self.problem, self.document), self.data)

    def specialize(self, formulas: Mapping[str, Any] | Instance) -> Model:
        """Return the model with these formulas written out for its functions, norms and cones.

        With an instance from `bind`, the numbers help to prove that each formula is what was declared.
        """
        from lagrange.solve.formulas import written_out

        if not self.problem.abstract:
            return self
        names = {symbol.name for symbol in self.problem.abstract}
        document = written_out(self.stated, {**self.data, **formulas} if isinstance(formulas, Mapping) else formulas)
        return Model(document, {name: value for name, value in self.data.items() if name not in names})

    def derive(self) -> Notes:
        """Return the worked derivation, from the standard form to the KKT conditions."""
        from lagrange.explain.derivation import worked_derivation

        return worked_derivation(self.problem, self.reformulate().document, self.title)

    def kkt(self, *, wrt: Sequence[str] | None = None) -> KKT[Model]:
        """Return the Karush-Kuhn-Tucker conditions, in four groups; with `wrt`, those in only these variables."""
        from lagrange.explain.kkt import KKT
        from lagrange.explain.submodels import in_variables

        return (
            KKT(self)
            if wrt is None
            else KKT(Model(in_variables(self.problem, self.document, wrt, self.stated), self.data), self)
        )

    def sensitivity(self, param: str) -> Display:
        """Return the derivative of the optimal value in a param, as a formula in the solution and the multipliers."""
        from lagrange.explain.sensitivity import sensitivity

        return self._with_notes(sensitivity(self.problem, self.document, param))

    def bind(self, data: Data = None, *, notes: Sequence[str] = ()) -> Instance:
        """Lay the data over what came with the model, and check it against every declaration."""
        from lagrange.data.binding import bind
        from lagrange.data.sources import named_values

        values, remarks = named_values(data, self.problem)
        return bind(self.problem, {**self.data, **values}, [*notes, *remarks])

    def solve(
        self,
        data: Data | Instance = None,
        *,
        relax: Sequence[str] | None = None,
        solver: str = "auto",
        tol: float = TOLERANCE,
        time_limit: float = TIME_LIMIT,
        exact: bool = False,
        progress: Callable[[str], None] | None = None,
        apart: bool = False,
        ranges: bool = False,
        fix_integers: bool = False,
        bound_only: bool = False,
        mip_gap: float | None = None,
        jobs: int = 1,
        scheduler: str | None = None,
    ) -> Report:
        """Solve the model and its dual, check both points, and judge the gap between them.

        `Requests` in `lagrange.solve.options` explains the keywords from `apart` on.
        """
        from lagrange.data.instance import Instance
        from lagrange.explain.sensitivity import Gradients
        from lagrange.solve.inner import with_inner_problems_checked
        from lagrange.solve.search.fixed_integers import solve_with_fixed_integers

        limits = Limits(solver, tol, time_limit)
        instance = data if isinstance(data, Instance) else self.bind(data)
        model = self.specialize(instance)
        asked = replace(limits, requests=Requests(apart, ranges, fix_integers, bound_only, mip_gap, jobs, scheduler))
        method = solve_with_fixed_integers if fix_integers else solve
        report = method(model.problem, instance, asked, relax=relax, exact=exact, progress=progress, as_printed=True)
        report = model._with_printed_dual_checked(report, instance, tol) if relax is None else report
        report = with_inner_problems_checked(report, model.inner_problems, instance, limits)
        return model._with_notes(replace(report, _gradients=Gradients(model, instance)))

    @property
    def inner_problems(self) -> tuple[InnerProblem, ...]:
        return self._reformulation.inner

    def _with_printed_dual_checked(self, report: Report, instance: Instance, tol: float) -> Report:
        from lagrange.solve.conic.printed_dual import is_small, with_printed_dual_checked

        if report.duality not in ("strong", "gap") or not is_small(self.problem, instance, report):
            return report
        try:
            derivation = self._derivation
        except NoDual:
            return report
        return with_printed_dual_checked(report, derivation, self.document, instance, tol)


def with_formulas(model: Model, values: Mapping[str, Any]) -> tuple[Model, dict[str, Any]]:
    """Return the model written out with the formulas among the values, and the other values."""
    names = {symbol.name for symbol in model.problem.abstract}
    return model.specialize(values), {name: value for name, value in values.items() if name not in names}


def parse(text: str) -> Model:
    """Return the model that a text in the .opt language describes."""
    if not isinstance(text, str):
        raise LagrangeError(f"parse takes a model's text, not a {type(text).__name__}", "for a file, use load")
    return Model(parse_document(text))


def load(source: str | os.PathLike[str], *, maximize: bool = False) -> Model:
    """Load a built-in model by its name, or the model in an .opt, MPS, QPS, CPLEX LP or SDPA file.

    `maximize` maximizes the objective of an MPS, QPS or LP file, whatever sense the file gives.
    """
    path = Path(source)
    if maximize and format_of(path) not in ("mps", "lp"):
        raise LagrangeError(
            f"only an MPS, QPS or LP file can be told to maximize, and {str(source):.200} is none",
            "a model states its own sense",
        )
    if isinstance(source, str) and source in built_ins() and not os.path.isfile(path):
        return Model(parse_document(read_text(built_ins()[source]), f"{source}.opt"))
    if not os.path.exists(path):
        meant = f"{source}.opt" if os.path.isfile(f"{source}.opt") else nearest(str(source), built_ins(), 0.9)
        raise LagrangeError(
            f"there is no file or built-in model called {str(source):.200}",
            f"did you mean {meant}?"
            if meant
            else f"give the path of an .opt file, or one of: {', '.join(built_ins())}",
        )
    if path.suffix.lower() in (".csv", ".json", ".npy", ".npz", ".xlsx"):
        raise LagrangeError(
            f"{source} is a file of data, not a model", f"name a model, and give this file with {option('data')}"
        )
    if format_of(path):
        text, data = read_problem(path, maximize=maximize)
        return Model(parse_document(text, str(source)), data)
    document = parse_document(read_text(path), str(source))
    if not document.statements:
        raise LagrangeError(f"{source} has no statements", "has it been saved? A small model is  var x; minimize x^2")
    return Model(document)
