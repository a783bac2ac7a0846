"""All that `undo` brings back: the model, its data and its solution."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lagrange import tree
from lagrange.algebra.sets import is_implicit
from lagrange.errors import LagrangeError
from lagrange.model import Model

if TYPE_CHECKING:
    from lagrange.data.instance import Instance
    from lagrange.solve.report.record import Report


@dataclass(frozen=True)
class State:
    model: Model = field(default_factory=lambda: Model(tree.Document(())))
    values: Mapping[str, Any] = field(default_factory=dict)
    drawn: frozenset[str] = frozenset()
    """These values are random, and so give way to any others."""
    report: Report | None = None
    relax: tuple[str, ...] | None = None
    """Only these constraints are dualized, until the model changes."""

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        symbols = self.model.problem.symbols
        return tuple(symbol.name for symbol in symbols if symbol.kind in ("dim", "param") and not is_implicit(symbol))

    @cached_property
    def abstract(self) -> tuple[str, ...]:
        """The values hold formulas under these names."""
        return tuple(symbol.name for symbol in self.model.problem.abstract)

    @cached_property
    def specialized(self) -> Model:
        """The model with its formulas written out, which is what `solve` works on."""
        return self.model.specialize(self.instance) if self.abstract else self.model

    @cached_property
    def names(self) -> dict[str, str]:
        """Return the kind of each of the model's names."""
        problem = self.model.problem
        names = {row.label: "constraint" for row in problem.constraints}
        names |= {row.multiplier.name: "multiplier" for row in problem.constraints if row.multiplier}
        names |= {output.name: "output" for output in problem.outputs}
        statements = self.model.document.statements
        names |= {statement.name: statement.kind for statement in statements if isinstance(statement, tree.Definition)}
        names |= {s.name: "let" for s in self.model.source.statements if isinstance(s, tree.Macro)}
        return names | {
            symbol.name: symbol.kind
            for symbol in problem.symbols
            if symbol.kind != "literal" and not is_implicit(symbol)
        }

    @property
    def chosen(self) -> dict[str, Any]:
        return {name: value for name, value in self.values.items() if name not in self.drawn}

    @property
    def lacking(self) -> list[str]:
        """Return the params that have no value, and the sizes that no param will give."""
        required = [
            symbol for symbol in self.model.problem.symbols if symbol.name in self.inputs and symbol.definition is None
        ]
        return [
            symbol.name
            for symbol in required
            if symbol.name not in self.values and symbol.name not in self.implied_sizes
        ]

    @cached_property
    def implied_sizes(self) -> frozenset[str]:
        symbols = self.model.problem.symbols
        params = [symbol for symbol in symbols if symbol.kind == "param" and not is_implicit(symbol)]
        dims = {symbol.name for symbol in self.model.problem.symbols if symbol.kind == "dim"}
        spanned = frozenset(name for symbol in params for axis in symbol.axes for name in axis.size.names) & dims
        return spanned | {factor.name for symbol in symbols for factor in symbol.within if factor.is_set}

    @cached_property
    def instance(self) -> Instance:
        if self.lacking:
            raise LagrangeError(
                f"there is no data for {', '.join(self.lacking)}",
                f"give it with  set {self.lacking[0]}=...  or  data FILE , or make some up with  random",
            )
        return self.model.bind(self.values)

    @property
    def problem_model(self) -> Model:
        """Return the model, or refuse it if it has no variable yet."""
        if not self.model.problem.variables:
            raise LagrangeError("the model has no variables yet", "declare one, as with  var x , or try  load svm")
        return self.model

    @property
    def solution(self) -> Report:
        if self.report is None:
            raise LagrangeError("the model as it now stands has not been solved", "run  solve  first")
        return self.report

    def with_model(self, model: Model, without: frozenset[str] = frozenset()) -> State:
        """Return the state of another model, with those of the values that it uses."""
        wanted = {*State(model).inputs, *State(model).abstract} - without
        values = {name: value for name, value in self.values.items() if name.partition("[")[0].strip() in wanted}
        return State(model, values, self.drawn.intersection(values), relax=self.relax if model is self.model else None)
