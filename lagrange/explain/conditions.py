"""The Karush-Kuhn-Tucker conditions of a problem, in the algebra and on the page."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterator
from contextlib import suppress

from lagrange import tree
from lagrange.algebra.arrays import is_symmetric
from lagrange.algebra.nodes import ONE, ZERO, Apply, Expr, Index, Symbol, Tensor, total
from lagrange.algebra.normal import entry, hold, summed
from lagrange.algebra.problem import Constraint, Problem
from lagrange.algebra.rewrite import assume, walk
from lagrange.algebra.terms import partition
from lagrange.analysis.convexity import convex_expression
from lagrange.analysis.facts import Facts
from lagrange.analysis.unproven import Unproven
from lagrange.atoms import MAXIMUM
from lagrange.duality.board import bare, condition, domain_conditions
from lagrange.duality.derive import Derivation
from lagrange.duality.lagrangian import lagrangian, multiplier_of
from lagrange.duality.stationarity import lettered_axes, on_axes
from lagrange.explain.calculus import Differential, NoDerivative, Subgradient
from lagrange.explain.formulas import Formula, Line, Part
from lagrange.explain.logarithms import logarithm_names, renamed, substitutions
from lagrange.explain.notes import Block, Section, Sentence, say
from lagrange.explain.pen import Pen, names, names_in, unused
from lagrange.printing.fold import fold_tensor
from lagrange.printing.relations import Arrangement, fold_constraint
from lagrange.syntax.traversal import descendants

STATIONARITY, PRIMAL, DUAL, SLACKNESS = GROUPS = (
    "stationarity",
    "primal feasibility",
    "dual feasibility",
    "complementary slackness",
)


@dataclasses.dataclass(frozen=True)
class Condition:
    group: str
    row: Constraint
    variable: str = ""
    """The variable that a stationarity condition is in."""
    turned: bool = False
    """Whether it reads better as -g >= 0."""
    measured: Constraint | None = None
    """What a residual is taken of instead: the row with a slack that stays finite under an infinite bound."""


class Optimality:
    """`stated` is the problem that the conditions are of: for a geometric program, its form in logarithms."""

    def __init__(
        self, problem: Problem, source: tree.Document, derivation: Derivation | None, taken: Collection[str] = ()
    ) -> None:
        self.source, self.convex = source, derivation is not None
        self.stated, self.logs = problem, None
        facts = Facts(stated=problem.constraints)
        smooth = _recognized(problem, facts) if derivation is None else derivation.primal
        if derivation is not None and derivation.geometric:
            self.logs = logarithm_names(problem, names_in(problem))
            self.stated = smooth = renamed(smooth, self.logs)
        self.taken = {*taken, *names_in(problem), *names_in(self.stated)}
        self.multipliers = [multiplier_of(constraint) for constraint in problem.constraints]
        self.prices: list[Symbol] = []
        self.conditions: list[Condition] = []
        self.slopes: dict[str, Tensor] = {}
        """The derivative of the Lagrangian in each variable, or the subgradient that stands for it."""
        self.subgradients: list[Subgradient] = []
        self.obstacle: NoDerivative | None = None
        try:
            self._differentiate(smooth, facts)
        except NoDerivative as obstacle:
            self.obstacle = obstacle
        for constraint in self.stated.constraints:
            self._complement(constraint)
        self.helpers = [*(symbol for own in self.subgradients for symbol in own.unknowns), *self.prices]
        self.unknowns = (*self.stated.variables, *self.multipliers, *self.helpers)
        self.pen = Pen({*(symbol.name for symbol in problem.symbols), *(symbol.name for symbol in self.unknowns)})

    def _differentiate(self, smooth: Problem, facts: Facts) -> None:
        differential = Differential(facts, self.taken, self.convex)
        differential.add(smooth.objective * smooth.sign)
        for constraint in smooth.constraints:
            price = entry(multiplier_of(constraint), *constraint.axes)
            differential.add(constraint.expr, price * constraint.guard, constraint.axes)
        self.subgradients, self.taken = differential.subgradients, differential.taken
        whole = lagrangian(smooth)
        for variable in smooth.variables:
            if not (variable.integer or variable.values):
                axes = lettered_axes(variable, whole)
                slope = differential.slope(variable, axes)
                self.slopes[variable.name] = Tensor(slope * smooth.sign, axes)
                self._stationary(on_axes(variable, axes), slope, smooth.sign)

    def _add(self, group: str, row: Constraint | None, **details: object) -> None:
        if row is not None and row.expr:
            self.conditions.append(dataclasses.replace(Condition(group, row), **details))  # type: ignore[arg-type]

    def _stationary(self, variable: Symbol, slope: Expr, sign: int) -> None:
        """`slope` is that of the Lagrangian of the minimization."""
        axes, guard, name = variable.axes, variable.guard or ONE, variable.name
        slope, point = assume(slope, guard), bare(variable).expr
        # An open bound is never reached, so it has no price.
        closed = [(variable.lower, 1, variable.strict_lower), (variable.upper, -1, variable.strict_upper)]
        ends = [(end, side) for end, side, strict in closed if end is not None and not strict]
        if variable.definite != "psd" and len(ends) == 1 and ends[0][0].number is not None:
            end, side = ends[0]
            self._add(STATIONARITY, condition(slope * -side, "<=", axes, guard), variable=name, turned=side == sign)
            self._add(SLACKNESS, condition(_product((point - end) * side, slope * sign), "==", axes, guard))
            return
        for end, side in ends:
            symmetric = variable.symmetric and is_symmetric(Tensor(end * guard, axes))
            own = unused([f"{'lo' if side > 0 else 'hi'}_{name}"], names_in(self.stated))
            self.prices.append(Symbol(own, "var", axes, variable.guard, lower=ZERO, symmetric=symmetric))
            price, slack = bare(self.prices[-1]), (point - end) * side
            slope -= (price.expr + price.transposed.at(*axes)) * side / 2 if variable.symmetric else price.expr * side
            measured = condition(price.expr * -MAXIMUM(-slack, -ONE), "==", axes, guard)
            self._add(SLACKNESS, condition(_product(price.expr, slack), "==", axes, guard), measured=measured)
        if variable.definite == "psd":
            self._add(STATIONARITY, condition(-slope, "<<", axes, guard), variable=name, turned=sign > 0)
            self._add(SLACKNESS, _matrix_product(slope * sign, point, axes, guard))
        else:
            self._add(STATIONARITY, condition(slope * sign, "==", axes, guard), variable=name)

    def _complement(self, constraint: Constraint) -> None:
        price, axes, guard = bare_on(multiplier_of(constraint), constraint.axes), constraint.axes, constraint.guard
        if constraint.cone == "<<":
            self._add(SLACKNESS, _matrix_product(price, -constraint.expr, axes, guard))
        elif constraint.cone == "<=":
            self._add(SLACKNESS, Constraint(_product(price, constraint.expr), "==", axes, guard))

    def rows(self, group: str) -> list[Constraint]:
        """All that a group demands, domains included, for measuring."""
        if group == PRIMAL:
            return [*self.stated.constraints, *_domains(self.stated.variables)]
        if group == DUAL:
            return _domains([*self.multipliers, *self.prices])
        rows = [own.measured or own.row for own in self.conditions if own.group == group]
        if group == STATIONARITY:
            rows += [row for own in self.subgradients for row in (*own.conditions, own.touching) if row]
        return rows

    def relations(self, own: Condition) -> list[tree.Relation]:
        return self.pen.against_zero(own.row, turned=own.turned)

    def subgradient_relations(self, own: Subgradient) -> list[tree.Relation]:
        touching = [own.touching] if own.touching else []
        if own.edge:
            return self.pen.relations([*own.conditions, *touching])
        split = [r for row in touching for r in fold_constraint(row, self.pen.folder, _minorant_first(own))]
        return [*self.pen.relations(own.conditions), *split]

    def feasibility(self) -> list[tree.Relation]:
        """The constraints, as the model has them."""
        if self.logs is not None:
            return [relation for row in self.stated.constraints for relation in self.pen.against_zero(row)]
        written = (statement for statement in self.source.statements if isinstance(statement, tree.Relation))
        return [tree.Relation(own.sides, own.relations, loops=own.loops) for own in written]

    def sections(self) -> list[Section]:
        groups = [Section(group.capitalize(), tuple(self._blocks(group))) for group in GROUPS]
        return [Section("", tuple(self._opening())), *groups]

    def as_one_section(self) -> tuple[Block, ...]:
        blocks = list(self._opening())
        for group in GROUPS:
            first, *rest = self._blocks(group)
            if isinstance(first, Sentence):
                blocks += [Sentence((f"{group.capitalize()}. ", *first.parts)), *rest]
            else:
                blocks += [say(f"{group.capitalize()}:"), first, *rest]
        return tuple(blocks)

    def _opening(self) -> Iterator[Block]:
        if self.logs is not None:
            yield say(
                "These are the conditions of the geometric program in logarithms, with {}.", substitutions(self.logs)
            )
        if self.convex:
            yield say(
                "The problem is convex, so a point that meets these conditions is optimal. Conversely, every optimal "
                "point meets them if strong duality holds and the dual has a solution."
            )
        else:
            yield say(
                "The problem is not known to be convex, so these conditions do not prove a point optimal. A local "
                "optimum meets them if a constraint qualification holds there."
            )
        if discrete := [variable for variable in self.stated.variables if variable.integer or variable.values]:
            yield say("There is no derivative in {}: the conditions hold the discrete values fixed.", names(discrete))

    def _blocks(self, group: str) -> list[Block]:
        lines: list[Line]
        if group == PRIMAL:
            lines = [Line("", (part,)) for part in (*self.feasibility(), *self.pen.domains(self.stated.variables))]
            lines += [] if self.logs else [Line("", ("where", let)) for let in self._lets()]
        elif group == DUAL:
            lines = [
                Line("", (item,))
                for item in self.pen.domains(s for s in (*self.multipliers, *self.prices) if _signed(s))
            ]
        else:
            lines = [
                Line("", (relation,), _in(own.variable) if not position else ())
                for own in self.conditions
                if own.group == group
                for position, relation in enumerate(self.relations(own))
            ]
        if group == STATIONARITY and self.obstacle is not None:
            return [say("It cannot be stated: {}.", self.obstacle.cause)]
        blocks: list[Block] = [Formula(tuple(lines))] if lines else [say("There is nothing to require.")]
        return [*blocks, *self._explanations()] if group == STATIONARITY else blocks

    def _lets(self) -> list[tree.Definition]:
        data = {symbol.name for symbol in self.stated.symbols}
        used = {part.name for row in self.feasibility() for part in descendants(row) if isinstance(part, tree.Name)}
        lets = (s for s in self.source.statements if isinstance(s, tree.Definition) and s.kind == "let")
        return [let for let in lets if let.name in used - data]

    def _explanations(self) -> Iterator[Block]:
        for own in self.subgradients:
            unknowns, function = names(own.unknowns), fold_tensor(own.function)
            if own.edge:
                yield say("Here {} prices the edge of the domain of {}:", unknowns, function)
            else:
                verb = "is" if len(unknowns) == 1 else "make up"
                each = ", entry by entry" * any(not axis.letter for axis in own.function.axes)
                yield say(f"Here {{}} {verb} a subgradient at the kinks of {{}}{each}. That means", unknowns, function)
            yield Formula(tuple(Line("", (relation,)) for relation in self.subgradient_relations(own)))
        if self.prices:
            yield say("The bounds of the domains are priced by {}.", names(self.prices))


def _in(variable: str) -> tuple[Part, ...]:
    return ("in", tree.Name(variable)) if variable else ()


def _signed(symbol: Symbol) -> bool:
    return symbol.lower is not None or bool(symbol.definite)


def _minorant_first(own: Subgradient) -> Arrangement:
    unknowns = [symbol.name for symbol in own.unknowns]

    def arrange(row: Constraint) -> tuple[Expr, str, Expr]:
        minorant, function = partition(row.expr, unknowns)
        return -minorant, "==", function

    return arrange


def bare_on(symbol: Symbol, axes: tuple[Index, ...]) -> Expr:
    return bare(symbol).at(*axes)


def _domains(symbols: Collection[Symbol]) -> list[Constraint]:
    return [row for symbol in symbols for row in domain_conditions(symbol, bare(symbol).expr)]


def _product(left: Expr, right: Expr) -> Expr:
    return hold(left) * hold(right)


def _matrix_product(left: Expr, right: Expr, axes: tuple[Index, ...], guard: Expr) -> Constraint | None:
    """left * right == 0, for matrices in the last two axes."""
    row, column = axes[-2:]
    middle = Index(row.lo, row.hi, row.letter)
    product = _product(Tensor(left, (column,)).at(middle), Tensor(right, (row,)).at(middle))
    return condition(summed(product, (middle,)), "==", axes, guard)


def _recognized(problem: Problem, facts: Facts) -> Problem:
    """With such spellings as norm(x)^2 turned into atoms, term by term, so that they lose their apparent kinks."""

    def recognize(expr: Expr) -> Expr:
        parts = []
        for part in expr.parts():
            with suppress(Unproven):
                if any(isinstance(factor, Apply) and factor.variables for factor in walk(part)):
                    part = convex_expression(part, facts)
            parts.append(part)
        return total(parts)

    constraints = tuple(dataclasses.replace(row, expr=recognize(row.expr)) for row in problem.constraints)
    return dataclasses.replace(problem, objective=recognize(problem.objective), constraints=constraints)
