"""Replacing each optimization inside an expression, so that one level is left.

Where the model wants an inner max to be small, the max becomes its dual, a min, whose variables join the model's.
Where it wants it to be large, its own variables join them. Either way a feasible point stays a safe one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lagrange import tree
from lagrange.algebra.fresh_names import fresh_name
from lagrange.algebra.problem import Problem, Sense
from lagrange.algebra.terms import partition
from lagrange.analysis.convexity import convex_expression, convex_form, require_curvature
from lagrange.analysis.facts import Facts
from lagrange.analysis.monotonicity import never_rises
from lagrange.analysis.unproven import Unproven
from lagrange.atoms.base import CONVEX
from lagrange.errors import LagrangeError
from lagrange.printing.fold.document import fold_problem
from lagrange.printing.fold.layout import ZERO
from lagrange.reformulation.families import (
    Family,
    as_params,
    joined,
    lifted,
    needed_statements,
    with_bounds_as_rows,
    with_families,
    with_node_replaced,
)
from lagrange.reformulation.inner_dual import (
    exactness_condition,
    inner_derivation,
    is_coupled,
    require_bounded,
    shortened,
)
from lagrange.syntax.elaborate import standard_form
from lagrange.syntax.traversal import bound_letters, descendants, introduced_names, renamed, used_names
from lagrange.syntax.tuples import over_members
from lagrange.syntax.writer import write_node

_FIXED = "~"
"""This marks an index that is held fixed as a param, since the data's declarations may use the same letter."""


@dataclass(frozen=True)
class InnerProblem:
    """This inner problem was replaced by its dual."""

    node: tree.Optimum
    document: tree.Document
    """It sums the problems of all the indices around the node, and has the outer variables as params."""
    condition: str
    """The replacement is exact if this holds; "" if it always is."""
    is_coupled: bool
    """True if the outer variables move its feasible set, so that one check cannot serve for all their values."""
    nested: tuple[InnerProblem, ...]

    @property
    def title(self) -> str:
        names = ", ".join(item.name for item in self.node.variables)
        return self.node.stands_for or f"the {self.node.function} over {names}"

    def sentences(self) -> Iterator[str]:
        subject = self.title[0].upper() + self.title[1:]
        for inner in self.nested:
            yield from inner.sentences()
        if self.condition:
            yield f"{subject} is replaced by its dual, which errs only on the safe side."
            yield f"That is exact if {self.condition}{', wherever the outer variables lie' * self.is_coupled}."
        else:
            yield f"{subject} is replaced by its dual, which is exact."


@dataclass(frozen=True)
class Reformulation:
    document: tree.Document
    problem: Problem
    inner: tuple[InnerProblem, ...] = ()

    @property
    def sentences(self) -> tuple[str, ...]:
        claims = dict.fromkeys(tuple(inner.sentences()) for inner in self.inner)
        return tuple(sentence for claim in claims for sentence in claim)


def single_level(document: tree.Document, problem: Problem) -> Reformulation:
    """Replace the inner problems of a document in standard form; one with none is returned as it is."""
    replaced: list[InnerProblem] = []
    is_nested = any(isinstance(part, tree.Optimum) for part in descendants(document))
    while is_nested and (found := _first_inner_problem(document)):
        step = _Replacement(document, problem, *found)
        document, problem = standard_form(step.document())
        replaced += step.dualized
    return Reformulation(document, problem, tuple(replaced))


def _first_inner_problem(document: tree.Document) -> tuple[int, tree.Optimum, Family] | None:
    for position, statement in enumerate(document.statements):
        for node, family in with_families(statement):
            if isinstance(node, tree.Optimum):
                return position, node, family
    return None


class _Replacement:
    def __init__(
        self, outer: tree.Document, problem: Problem, position: int, node: tree.Optimum, family: Family
    ) -> None:
        self.outer, self.problem, self.position, self.node = outer, problem, position, node
        self.symbols = {symbol.name: symbol for symbol in problem.symbols}
        self.around = {letter for loops in family for letter in bound_letters(tree.Loops(loops.bindings), self.symbols)}
        is_filtered = any(loops.condition is not None for loops in family)
        self.loops = joined(family) if is_filtered or self.around & used_names(node) else None
        self.loops = self.loops and over_members(self.loops, self.symbols)
        if is_filtered and self.loops is None:
            raise self._refusal("cannot be switched off by a condition", "leave the condition out")
        self.outer_variables = {variable.name for variable in problem.variables}
        self.dualized: list[InnerProblem] = []
        sense: Sense = "maximize" if node.function == "max" else "minimize"
        self.statements = [
            tree.Declaration("var", node.variables),
            tree.Objective(sense, node.body, place=node.place),
            *node.constraints,
        ]

    def _refusal(self, predicate: str, mend: str) -> LagrangeError:
        subject = self.node.stands_for or f"this inner {self.node.function}"
        return LagrangeError(f"{subject} {predicate}".replace(_FIXED, ""), mend.replace(_FIXED, ""), self.node.place)

    def document(self) -> tree.Document:
        name = write_node(self.node)
        if any(name in output.value.variables for output in self.problem.outputs):
            raise self._refusal("cannot stand in an output", "solve reports the point where it is reached")
        wants_small, wants_large = (self._never_harms(name, direction) for direction in (-1, 1))
        if wants_small and wants_large:
            return self._with([tree.Objective("minimize", ZERO)])
        if not wants_small and not wants_large:
            raise self._refusal(
                "cannot be replaced: the model must be convex in it, and want it only small or only large",
                "use it in the objective or an inequality, with a weight of declared sign",
            )
        if wants_small != (self.node.function == "max"):
            return self._with(self.statements)
        forms = [self._with(dual) for dual in self._duals()]
        # The dual was tidied with the outer variables as data, which may have hidden its convexity in them.
        for form in (*(filter(_is_convex, forms) if len(forms) > 1 else ()), *forms):
            try:
                return standard_form(form)[0]
            except LagrangeError as error:
                cause = error.cause
        mend = "replace a range that depends on an index by a weight of data"
        raise self._refusal(f"has a dual that cannot be written for all its indices: {cause}", mend)

    def _never_harms(self, name: str, direction: int) -> bool:
        """Prove that neither the objective nor a constraint gets worse as the inner value moves in this direction.

        They must be convex in it too, or they might stay finite where it is infinite, which a replacement forbids.
        """
        rows = [row for row in self.problem.constraints if name in row.expr.variables]
        if any(row.cone != "<=" for row in rows):
            return False
        facts = Facts(stated=self.problem.constraints)
        exprs = (self.problem.objective * self.problem.sign, *(row.expr for row in rows))
        try:
            forms = [convex_expression(partition(expr, [name])[0], facts) for expr in exprs]
            for form in forms:
                require_curvature(form, CONVEX, facts, "")
        except Unproven:
            return False
        return all(never_rises(form, name, direction, facts) for form in forms)

    def _duals(self) -> Iterator[list[tree.Statement]]:
        """Yield forms of the dual of one member of the family, the shortest first."""
        fixed = {letter: letter + _FIXED for letter in self.around if self.loops}
        indices = [renamed(statement, fixed) for statement in as_params(self.loops, self.symbols)]
        member = [renamed(statement, fixed) for statement in self.statements]
        needed = used_names(tree.Document((*indices, *member))) - self._inner_names()
        given = [*needed_statements(self.outer.statements, needed), *indices]
        inner = single_level(*standard_form(tree.Document((*given, *member))))
        try:
            derivation = inner_derivation(inner.problem)
            if not self.node.stands_for:
                require_bounded(derivation.dual, self.problem)
        except LagrangeError as error:
            raise self._refusal(error.cause, error.mend) from None
        condition = exactness_condition(derivation.primal, bool(inner.problem.constraints))
        coupled = is_coupled(derivation.primal, self.outer_variables)
        self.dualized.append(InnerProblem(self.node, self._whole_family(), condition, coupled, inner.inner))
        forms = [derivation] if self.node.stands_for else shortened(derivation)
        outer = {name for statement in given for name in _declared_by(statement)}
        unknown = self.outer_variables | {symbol.name for symbol in inner.problem.symbols if symbol.kind == "let"}
        for form in forms:
            dual = fold_problem(replace(form.dual, outputs=()), inner.document).statements
            new = (s for s in dual if not isinstance(s, tree.Header) and outer.isdisjoint(_declared_by(s)))
            statements = with_bounds_as_rows(new, lambda end: not unknown.isdisjoint(used_names(end)))
            yield [replace(s, label="") if isinstance(s, tree.Relation) else s for s in statements]

    def _inner_names(self) -> set[str]:
        return {item.name for item in self.node.variables}

    def _whole_family(self) -> tree.Document:
        """Return the sum of the inner problems of all the indices, with the outer variables as params."""
        declaration, objective, *constraints = lifted(self.statements, self.loops)
        assert isinstance(objective, tree.Objective)
        if self.loops:
            objective = replace(objective, value=tree.Reduction("sum", objective.value, self.loops))
        family = tree.Document((declaration, objective, *constraints))
        given = needed_statements(self.outer.statements, used_names(family) - self._inner_names())
        return tree.Document((*given, *family.statements))

    def _with(self, member: Sequence[tree.Statement]) -> tree.Document:
        """Return the outer document with the node replaced by the objective of `member`, and with its other parts."""
        statements = list(self.outer.statements)
        rest = with_node_replaced(statements[self.position], self.node, ZERO)
        others = tree.Document((*statements[: self.position], rest, *statements[self.position + 1 :]))
        taken = used_names(others) | introduced_names(others)
        names = {letter + _FIXED: letter for letter in self.around if self.loops}
        symbols = {name for s in others.statements for name in _declared_by(s)} | self.around
        selecting = self.around if member is self.statements else ()
        parts = list(descendants(tree.Document(tuple(member))))
        avoided = taken | used_names(tree.Document(tuple(member)))
        for part in parts:
            if isinstance(part, tree.Declared | tree.Definition) and part.name in taken and part.name not in names:
                names[part.name] = fresh_name([part.name], {*avoided, *names.values()})
            elif isinstance(part, tree.Binding):
                for letter in bound_letters(part, {*self.symbols, *selecting}):
                    if letter in symbols and letter not in names:
                        names[letter] = fresh_name("jklpq", {*avoided, *names.values()})
        new = lifted([renamed(statement, names) for statement in member], self.loops)
        (value,) = (s.value for s in new if isinstance(s, tree.Objective))
        holder = with_node_replaced(statements[self.position], self.node, value)
        statements[self.position] = holder
        rows = [s for s in new if isinstance(s, tree.Relation)]
        if (
            isinstance(holder, tree.Relation)
            and holder.sides == (ZERO, ZERO)
            and not holder.label + "".join(holder.duals)
        ):
            statements[self.position : self.position + 1] = rows
        else:
            last = max(
                k
                for k, s in enumerate(statements)
                if k == self.position or isinstance(s, tree.Objective | tree.Relation)
            )
            end = (self.position if isinstance(holder, tree.Relation) else last) + 1
            statements[end:end] = rows
        declaring = (k + 1 for k, s in enumerate(statements) if _declared_by(s))
        start = self.position if isinstance(holder, tree.Definition) else max(declaring, default=0)
        statements[start:start] = [s for s in new if _declared_by(s)]
        return tree.Document(tuple(statements))


def _is_convex(document: tree.Document) -> bool:
    try:
        convex_form(standard_form(document)[1], Facts())
    except LagrangeError:
        return False
    return True


def _declared_by(statement: tree.Statement) -> list[str]:
    if isinstance(statement, tree.Declaration):
        return [item.name for item in statement.items]
    return [statement.name] if isinstance(statement, tree.Definition) and statement.kind == "let" else []
