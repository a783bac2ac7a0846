"""A model as a short Python function that solves it with cvxpy."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from textwrap import indent

from lagrange import tree
from lagrange.algebra.arrays import INFINITY
from lagrange.algebra.nodes import ZERO, Symbol
from lagrange.algebra.normal import entry
from lagrange.algebra.problem import NEGLIGIBLE_CONDITION, Problem
from lagrange.algebra.ranges import may_be_empty
from lagrange.algebra.sets import is_implicit
from lagrange.analysis.facts import Evidence, Facts
from lagrange.analysis.unproven import Unproven
from lagrange.atoms.abstract import formula_advice
from lagrange.duality.reductions.geometric import LogTransform
from lagrange.errors import LagrangeError
from lagrange.printing.cvxpy.expressions import python_names
from lagrange.printing.cvxpy.helpers import functions_with_helpers, helpers
from lagrange.printing.cvxpy.sets import PythonSetNotation
from lagrange.printing.cvxpy.spellings import for_cvxpy, lets_of
from lagrange.printing.fold.notation_builder import fold_tensor
from lagrange.syntax.constraints import refuse_strict
from lagrange.syntax.elaborate import elaborate, values_of
from lagrange.syntax.notation import Level
from lagrange.syntax.traversal import declared_items, descendants, introduced_names
from lagrange.syntax.tuples import over_members
from lagrange.syntax.values import quote
from lagrange.syntax.wrapping import WIDTH, wrap

_STEP = "    "
_ONE = tree.Number(Fraction(1))


def to_python(document: tree.Document, evidence: Evidence | None = None) -> str:
    """Write a function that takes the params by name, and returns the optimum and a dict of variables and outputs."""
    problem, geometric = elaborate(document), False
    refuse_strict(problem.constraints)
    for symbol in problem.abstract:
        raise LagrangeError(
            f"cvxpy needs a formula for {symbol.name}", formula_advice(symbol.name, symbol.kind), symbol.place
        )
    try:
        document = for_cvxpy(document, problem, Facts(evidence))
    except Unproven as error:
        geometric = LogTransform.apply(problem, Facts(evidence)) is not None
        if not geometric:
            subjects = (quote(fold_tensor(subject)) for subject in error.subjects)
            reason = re.sub("{}", lambda _: next(subjects), error.reason)
            raise LagrangeError(f"cvxpy takes convex models only: {reason}", error.mend, error.place) from None
    return _Function(document, problem, geometric).source()


def _comment(text: str) -> str:
    words = "".join(filter(str.isprintable, " ".join(text.split())))
    return f"  # {words}" if words else ""


def _enclosed(head: str, body: str, tail: str = "") -> str:
    """`head` ends with an opening bracket if there is a `tail` to close it."""
    if len(_STEP + head + body + tail) <= WIDTH:
        return head + body + tail
    inside = indent(wrap(body, len(_STEP), width=WIDTH - 2 * len(_STEP)), _STEP)
    return f"{head}{'' if tail else '('}\n{inside}\n{tail or ')'}"


class _Function:
    def __init__(self, document: tree.Document, problem: Problem, geometric: bool) -> None:
        self.statements, self.geometric = document.statements, geometric
        self.symbols = {symbol.name: symbol for symbol in problem.symbols if not is_implicit(symbol)}
        self.names = python_names(introduced_names(document))
        values = values_of(document, functions=functions_with_helpers())
        self.notation = PythonSetNotation(problem, values, self.names, geometric)
        self.declared = {item.name: item for item in declared_items(self.statements)}
        self.lets = {s.name: s for s in self.statements if isinstance(s, tree.Definition) and s.kind == "let"}
        self.sources = self._dim_sources()
        self.domains: list[str] = []

    def source(self) -> str:
        header = next((s for s in self.statements if isinstance(s, tree.Header)), tree.Header("solve"))
        declarations = list(self._declarations())
        in_lets = _adds_constraints(declarations)
        if in_lets:
            declarations.insert(0, "constraints = []")
        parts = [declarations, list(self._problem(in_lets)), list(self._results())]
        body = "\n\n".join("\n".join(lines) for lines in parts if lines)
        sources, needed = helpers(), list[str]()
        while missing := [text for name, text in sources.items() if text not in needed and _calls(name, body, *needed)]:
            needed += missing
        body = "".join(text.lstrip("\n") + "\n" for text in needed) + body
        signature = _enclosed(f"def {python_names([header.name])[header.name]}(", ", ".join(self._parameters()), "):")
        lines = [_comment(header.title).strip(), signature, indent(body, _STEP)]
        return "import cvxpy as cp\nimport numpy as np\n\n\n" + "\n".join(filter(None, lines)) + "\n"

    def _dim_sources(self) -> dict[str, tuple[str, int, Fraction]]:
        """Map each dim that the data shows to a param, its axis, and how much longer than the dim that axis is."""
        sources = {}
        dims = (s for s in self.symbols.values() if s.kind == "dim" and s.definition is None)
        for dim in (dim for dim in dims if dim.name not in self.notation.sets):
            for param in (s for s in self.symbols.values() if s.kind == "param" and s.definition is None):
                for position, axis in enumerate(param.axes):
                    if dim.name not in sources and (excess := (axis.size - entry(dim)).number) is not None:
                        sources[dim.name] = param.name, position, excess
        return sources

    def _parameters(self) -> list[str]:
        required, optional = [], []
        for name, symbol in self.symbols.items():
            if symbol.kind in ("param", "dim") and symbol.definition is None and name not in self.sources:
                required.append(self.names[name])
            elif symbol.kind == "param":
                optional.append(f"{self.names[name]}={self._plain_default(name)}")
        return [*required, *optional, "**options"]

    def _plain_default(self, name: str) -> str | None:
        symbol, default = self.symbols[name], self.declared[name].default
        if symbol.axes or default is None or any(isinstance(part, tree.Name) for part in descendants(default)):
            return None
        return self.notation.write(default)

    def _declarations(self) -> Iterator[str]:
        for dim in self.notation.sets.values():
            yield _enclosed(f"{self.names[dim.name]} = ", self.notation.numbering(dim))
        arrays = [s for s in self.symbols.values() if s.kind == "param" and s.axes and s.definition is None]
        for kind in ("float", "int"):
            if names := ", ".join(self.names[s.name] for s in arrays if _dtype(s) == kind):
                converted = (
                    f"(np.asarray(a, {kind}) for a in ({names}))" if "," in names else f"np.asarray({names}, {kind})"
                )
                yield _enclosed(f"{names} = ", converted)
        if self.sources:
            sizes = (
                f"{self.names[param]}.shape[{axis}]"
                + (f" {'-' if excess > 0 else '+'} {abs(excess)}" if excess else "")
                for param, axis, excess in self.sources.values()
            )
            yield _enclosed(", ".join(self.names[dim] for dim in self.sources) + " = ", ", ".join(sizes))
        posed = tuple(s for s in self.statements if isinstance(s, tree.Declaration | tree.Objective | tree.Relation))
        needed = {let.name for let in lets_of(posed, self.lets)}
        for statement in self.statements:
            if isinstance(statement, tree.Declaration):
                for item in statement.items:
                    yield from self._variable(item) if statement.kind == "var" else self._datum(item)
            elif isinstance(statement, tree.Definition) and statement.name in needed:
                yield self._definition(statement)

    def _datum(self, item: tree.Declared) -> Iterator[str]:
        symbol, name = self.symbols[item.name], self.names[item.name]
        if item.default is not None and symbol.kind == "dim":
            yield f"{name} = {self.notation.write(item.default)}"
        elif item.default is not None and self._plain_default(item.name) is None:
            default = self._filled(item, item.default)
            if symbol.axes and not self.notation.value(item.default).axes:
                default = f"np.full({self.notation.shape(symbol.axes)}, {default})"
            given = f"np.asarray({name}, {_dtype(symbol)})" if symbol.axes else name
            yield _enclosed(f"{name} = ", f"{default} if {name} is None else {given}")
        if item.shape and symbol.guard is not None:
            yield _enclosed(f"{name} = ", f"{name} * {self.notation.array(item.shape, symbol.axes, _ONE)}")

    def _variable(self, item: tree.Declared) -> Iterator[str]:
        symbol, name = self.symbols[item.name], self.names[item.name]
        item = replace(item, shape=item.shape and over_members(item.shape, self.symbols, in_order=True))
        members, flags = symbol.values, []
        signed = symbol.lower is not None and not members and Facts().nonneg(symbol.lower)
        if len(members) > 2 and (not symbol.integer or members[-1] - members[0] >= len(members)):
            raise LagrangeError(f"cvxpy has no form for the set of values of {item.name}", "use a range", item.place)
        if len(members) == 2:
            flags.append("boolean")
        elif symbol.integer:
            flags.append("integer")
        if signed:
            flags.append("pos" if self.geometric else "nonneg")
        if symbol.symmetric:
            flags.append("symmetric")
        arguments = ([self.notation.shape(symbol.axes)] if symbol.axes else []) + [f"{flag}=True" for flag in flags]
        text = f"cp.Variable({', '.join(arguments)})"
        if len(members) == 2 and list(members) != [Fraction(0), Fraction(1)]:
            text = f"{members[0]} + {members[1] - members[0]} * {text}"
        if item.shape and symbol.guard is not None:
            text = f"cp.multiply({self.notation.array(item.shape, symbol.axes, _ONE)}, {text})"
        yield _enclosed(f"{name} = ", text) + _comment(item.description)
        self.domains += self._domain(item, symbol, signed and symbol.lower == ZERO)

    def _domain(self, item: tree.Declared, symbol: Symbol, nonneg: bool) -> Iterator[str]:
        name = self.names[item.name]
        if symbol.definite:
            yield f"{name} >> 0"
        if len(symbol.values) == 2:
            return
        if symbol.values:
            yield from (f"{name} >= {symbol.values[0]}", f"{name} <= {symbol.values[-1]}")
            return
        for attribute in item.attributes:
            signs = (">=", "<=") if len(attribute.values) == 2 else (attribute.kind[0] + "=",)
            for sign, end in zip(signs, attribute.values, strict=False):
                value = self.notation.value(end)
                if not (value.expr in (INFINITY, -INFINITY) or (nonneg and sign == ">=" and not value.expr)):
                    yield f"{name} {sign} {self._filled(item, end)}"

    def _filled(self, item: tree.Declared, node: tree.Node) -> str:
        """Write a bound or a default for all entries: it may use the indices, and is 0 outside a filter."""
        symbol, value = self.symbols[item.name], self.notation.value(node)
        if item.shape is None or (symbol.guard is None and value.expr.free <= set(value.axes)):
            return self.notation.write(node)
        if value.rank == len(symbol.axes):
            return f"{self.notation.write(node, Level.PRODUCT)} * {self.notation.array(item.shape, symbol.axes, _ONE)}"
        leading = item.shape.bindings[: len(symbol.axes) - value.rank]
        return self.notation.array(tree.Loops(leading, item.shape.condition), symbol.axes, node)

    def _definition(self, definition: tree.Definition) -> str:
        def entry() -> str:
            value = self.notation.write(definition.value)
            if definition.condition is None:
                return value
            return f"np.where({self._holds(definition.condition)}, {value}, np.nan)"

        if definition.loops:
            axes = self.notation.values[id(definition)].axes
            text = self.notation.array(definition.loops, axes, definition.value, entry)
        else:
            text = entry()
        return _enclosed(f"{self.names[definition.name]} = ", text)

    def _holds(self, condition: tree.Node) -> str:
        """Return an output's condition, which must hold by more than the solver's noise."""
        if isinstance(condition, tree.Logic):
            return " & ".join(f"({self._holds(operand)})" for operand in condition.operands)
        assert isinstance(condition, tree.Comparison)
        larger, smaller = condition.sides if condition.relations == (">",) else condition.sides[::-1]
        margin = f"{self.notation.write(smaller)} + _noise" if self.notation.value(smaller).expr else "_noise"
        return f"{self.notation.write(larger)} > {margin}"

    def _problem(self, has_constraints: bool) -> Iterator[str]:
        """Yield the lines that pose and solve the problem; `has_constraints` says that the list already exists."""
        rows = [(domain, "") for domain in self.domains]
        relations = [s for s in self.statements if isinstance(s, tree.Relation)]
        rows = [(text, relation.label) for relation in relations for text in self._relation(relation)] + rows
        variables = [symbol for symbol in self.symbols.values() if symbol.kind == "var"]
        if any(may_be_empty(v.axes) for v in variables) and all(map(_may_be_unused, variables)) and not self.geometric:
            rows.append(("cp.Variable() == 0", "a solver needs one unknown, even if this data leaves no other"))
        goal = next(
            (s for s in self.statements if isinstance(s, tree.Objective)), tree.Objective("minimize", tree.Sum(()))
        )
        objective = _enclosed(f"objective = cp.{goal.sense.title()}(", self.notation.write(goal.value), ")")
        lines = [indent(wrap(text, len(_STEP), width=WIDTH - 8), _STEP) + "," + _comment(label) for text, label in rows]
        adding = has_constraints or _adds_constraints(lines)
        if adding and not has_constraints:
            yield "constraints = []"
        head = f"constraints {'+=' if adding else '='} ["
        yield "\n".join([head, *lines, "]"]) if lines else head + "]"
        yield objective
        yield "problem = cp.Problem(objective, constraints)"
        yield f"problem.solve({'gp=True, ' if self.geometric else ''}**options)"

    def _relation(self, relation: tree.Relation) -> Iterator[str]:
        for k, sign in enumerate(relation.relations):
            sides = relation.sides[k : k + 2]
            with self.notation.within(relation.loops or tree.Loops(())) as clauses:
                left, right = map(self.notation.write, sides)
            if not any(map(self.notation.unknown, sides)):
                left = f"cp.Constant({left})"
            yield f"*({left} {sign} {right} {clauses})" if clauses else f"{left} {sign} {right}"

    def _results(self) -> Iterator[str]:
        variables = [name for name, symbol in self.symbols.items() if symbol.kind == "var"]
        # problem.value is worked out afresh, and is infinite if rounding leaves the point just outside a domain.
        yield "optimum = problem.solution.opt_val"
        yield "if problem.status not in cp.settings.SOLUTION_PRESENT:"
        yield f"{_STEP}return optimum, {{}}"
        posed = (s for s in self.statements if isinstance(s, tree.Objective | tree.Relation))
        used = {part.name for statement in posed for part in _names(statement, self.lets)}
        variables = [name for name in variables if name in used]
        if solved := [self.names[name] for name in variables]:
            yield _enclosed(f"{', '.join(solved)} = ", ", ".join(map(self._solved_value, variables)))
        self.notation.solved = True
        outputs = self._outputs(variables)
        if any(output.condition is not None for output in outputs):
            sizes = [f"np.abs({self.names[name]}).max(initial=1)" for name in variables]
            largest = f"max({', '.join(sizes)})" if len(sizes) > 1 else "".join(sizes) or "1"
            yield _enclosed("_noise = ", f"{NEGLIGIBLE_CONDITION} * {largest}") + "  # what a solver may leave of a 0"
        for definition in (*lets_of(tuple(outputs), self.lets), *outputs):
            yield self._definition(definition)
        shown = [*variables, *(output.name for output in outputs)]
        yield _enclosed("return optimum, {", ", ".join(f'"{name}": {self.names[name]}' for name in shown), "}")

    def _solved_value(self, name: str) -> str:
        may_be_unused = _may_be_unused(self.symbols[name])
        return f"value_or_zeros({self.names[name]})" if may_be_unused else f"{self.names[name]}.value"

    def _outputs(self, variables: Sequence[str]) -> Sequence[tree.Definition]:
        """Return the outputs that need no multiplier."""
        data = (name for name, symbol in self.symbols.items() if symbol.kind != "var")
        known, outputs = {*data, *variables, *self.lets, "inf"}, []
        for output in (s for s in self.statements if isinstance(s, tree.Definition) and s.kind == "output"):
            indices = {part.index for part in descendants(output) if isinstance(part, tree.Binding)}
            if {part.name for part in _names(output, {})} <= known | indices:
                known.add(output.name)
                outputs.append(output)
        return outputs


def _names(statement: tree.Statement, lets: dict[str, tree.Definition]) -> Iterator[tree.Name]:
    for root in (statement, *lets_of((statement,), lets)):
        yield from (part for part in descendants(root) if isinstance(part, tree.Name))


def _calls(function: str, *texts: str) -> bool:
    return any(re.search(rf"(?<![\w.]){function}\(", text) for text in texts)


def _adds_constraints(lines: Sequence[str]) -> bool:
    """Return whether the lines call a helper that appends to the list of constraints."""
    appending = (name for name, source in helpers().items() if "constraints." in source or "_perspective(" in source)
    return any(_calls(name, *lines) for name in appending)


def _may_be_unused(variable: Symbol) -> bool:
    return variable.guard is not None or may_be_empty(variable.axes)


def _dtype(symbol: Symbol) -> str:
    return "int" if symbol.integer and not symbol.values else "float"
