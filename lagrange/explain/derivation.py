"""The worked derivation: the steps that the engine took, told in the problem's own sense."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence

from lagrange import tree
from lagrange.algebra.nodes import Expr, Ref, Symbol, Tensor
from lagrange.algebra.problem import Constraint, Problem
from lagrange.analysis.facts import Evidence
from lagrange.duality.board import Equals, Step, Subject
from lagrange.duality.derive import Derivation, NoDual, derive
from lagrange.duality.display import dual_function_display, lagrangian_display
from lagrange.duality.naming import Renaming
from lagrange.explain.conditions import Optimality
from lagrange.explain.exact import exact_section
from lagrange.explain.formulas import EQUALS, Best, Formula, Line, Part, case_lines
from lagrange.explain.infima import Infimum, Regrouper, defined_by, exprs_of, unknowns_in
from lagrange.explain.logarithms import logarithm_names, renamed, substitutions
from lagrange.explain.notes import Block, Notes, Section, say
from lagrange.explain.pen import INFINITY, Pen, names, names_in
from lagrange.explain.setting import lagrangian_section, problem_section, standard_form, without_outputs
from lagrange.explain.theory import no_dual_section, strong_duality_section
from lagrange.printing.document import declaring, fold_problem


def worked_derivation(
    problem: Problem, source: tree.Document, title: str = "", evidence: Evidence | None = None
) -> Notes:
    """A model with no dual gets as far as its Lagrangian, with the reason and its KKT conditions."""
    try:
        derivation = derive(problem, evidence)
    except NoDual as refusal:
        pen, optimality = Pen(names_in(problem)), Optimality(problem, source, None)
        sections = [
            problem_section(problem, source, pen),
            lagrangian_section(problem, lagrangian_display(problem, source)),
            no_dual_section(problem, refusal),
        ]
        symbols = list(optimality.unknowns)
    else:
        lecture = _Lecture(derivation, source, evidence if derivation.assumptions else None)
        pen, optimality = lecture.pen, Optimality(problem, source, derivation, lecture.taken)
        sections = list(lecture.sections())
        symbols = [*optimality.unknowns, *lecture.unknowns.values()]
    sections.append(Section("KKT conditions", optimality.as_one_section()))
    numbered = [Section(f"{number}. {own.title}", own.blocks) for number, own in enumerate(sections, 1)]
    return Notes(title, numbered, declaring(source, symbols, pen.folder))


class _Lecture:
    def __init__(self, derivation: Derivation, source: tree.Document, evidence: Evidence | None) -> None:
        self.derivation, self.source = derivation, source
        self.taken = names_in(derivation.problem)
        self.logs = logarithm_names(derivation.problem, self.taken) if derivation.geometric else Renaming({}, {}, ())
        self.primal = renamed(derivation.primal, self.logs)
        self.steps = [self._in_logarithms(step) for step in derivation.steps]
        affine = self.logs.expr(derivation.affine)
        self.unknowns = unknowns_in([affine, *(expr for step in self.steps for expr in exprs_of(step))])
        self.regrouped = Regrouper(self.primal, self.steps, derivation.auxiliaries, evidence).regroup(affine)
        self.taken |= self.unknowns.keys() - self.regrouped.hidden
        self.pen = Pen({*(symbol.name for symbol in derivation.problem.symbols), *self.unknowns})
        self.sign = self.primal.sign
        self.inner, self.outer = ("inf", "sup") if self.sign > 0 else ("sup", "inf")
        self.optimum = "infimum" if self.sign > 0 else "supremum"
        self.worst = tree.Sum(((-1, INFINITY),)) if self.sign > 0 else INFINITY
        self.lagrangian = lagrangian_display(self.primal, None if derivation.geometric else source)
        self.function = dual_function_display(derivation, source)

    def _in_logarithms(self, step: Step) -> Step:
        def changed(subject: Subject) -> Subject:
            if not isinstance(subject, Equals):
                return subject
            conditions = tuple(map(self.logs.constraint, subject.conditions))
            return Equals(self.logs.tensor(subject.left), self.logs.tensor(subject.right), subject.unknowns, conditions)

        return dataclasses.replace(step, subjects=tuple(map(changed, step.subjects)))

    def sections(self) -> Iterator[Section]:
        derivation = self.derivation
        if derivation.geometric:
            yield Section("The problem", tuple(self._change_of_variables()))
        else:
            yield problem_section(derivation.problem, self.source, self.pen, derivation)
        yield lagrangian_section(self.primal, self.lagrangian)
        yield Section(f"{'Minimizing' if self.sign > 0 else 'Maximizing'} the Lagrangian", tuple(self._infima()))
        yield Section("The dual function", tuple(self._function()))
        dual = fold_problem(derivation.dual, self.source)
        yield Section("The dual problem", tuple(self._dual(dual)))
        yield Section("Recovering the solution", tuple(self._recovery(dual)))
        yield strong_duality_section(self.primal, self.pen)
        if exact := exact_section(derivation, self.function.head):
            yield exact

    def _change_of_variables(self) -> Iterator[Block]:
        yield without_outputs(self.source)
        negated = " The objective is negative, so it is negated first." * (self.derivation.value_sign < 0)
        yield say(
            "This is a geometric program: it is not convex as it stands, but it is in the logarithms of its "
            "variables. Put {}, and take the logarithm of the objective and of both sides of each constraint."
            f"{negated} In standard form, with a multiplier for each constraint:",
            substitutions(self.logs),
        )
        yield standard_form(self.primal, self.pen)

    def _shown(self, expr: Expr) -> tree.Node:
        """The engine always minimizes, so a value of its own is negated for a problem that maximizes."""
        return self.pen.scalar(expr * self.sign)

    def _infima(self) -> Iterator[Block]:
        regrouped, variables = self.regrouped, tuple(variable.name for variable in self.primal.variables)
        if not variables:
            yield say("There are no variables, so the dual function is the Lagrangian itself.")
            return
        head = self.lagrangian.head
        yield say(
            f"The dual function is the {self.optimum} of the Lagrangian over {{}}, with the multipliers held fixed.",
            names(self.primal.variables),
        )
        new = tuple(name for supremum in regrouped.suprema for name in supremum.unknowns)
        if regrouped.suprema:
            yield from self._suprema(new)
        groups = [self._shown(own.terms) for own in regrouped.infima if own.terms]
        terms = [(1, group) for group in groups]
        if regrouped.constant or not terms:
            constant = self._shown(regrouped.constant)
            terms += constant.terms if isinstance(constant, tree.Sum) else [(1, constant)]
        whole = groups[0] if len(terms) == 1 and groups else tree.Sum(tuple(terms))
        yield say(
            "Collect the terms of each variable:" if len(variables) > 1 else "Collect the terms in {}:",
            *[tree.Name(variables[0])] * (len(variables) == 1),
        )
        yield Formula((Line("", (head, EQUALS, Best(self.outer, new, whole) if new else whole)),))
        if new:
            yield say(
                f"This is {'convex' if self.sign > 0 else 'concave'} in {{}} and "
                f"{'concave' if self.sign > 0 else 'convex'} in {{}}, so exchange the {self.inner} and the "
                f"{self.outer}, and hold {{}} fixed too.",
                names(self.primal.variables),
                *[[tree.Name(name) for name in new]] * 2,
            )
        for infimum in regrouped.infima:
            yield from self._infimum(infimum)

    def _suprema(self, new: Sequence[str]) -> Iterator[Block]:
        several = len(self.regrouped.suprema) > 1
        yield say(
            f"{'Some terms are' if several else 'One term is'} hard to {self.primal.sense} directly. A "
            + ("convex function is the supremum" if self.sign > 0 else "concave function is the infimum")
            + f" of its tangents, so write {'each' if several else 'it'} through its conjugate, with the new "
            + f"{'unknowns' if len(new) > 1 else 'unknown'} {{}} for the slope:",
            [tree.Name(name) for name in new],
        )
        for supremum in self.regrouped.suprema:
            value = Best(self.outer, supremum.unknowns, self._shown(supremum.right.expr))
            conditions = self.pen.relations(supremum.conditions)
            yield Formula(tuple(case_lines((self._shown(supremum.left.expr),), value, conditions, None)))

    def _infimum(self, infimum: Infimum) -> Iterator[Block]:
        variable, name = infimum.variable, tree.Name(infimum.variable.name)
        if not infimum.terms:
            yield say("No term holds {}.", name)
            return
        domain = [item for item in self.pen.domains([variable]) if item.attributes != (tree.Attribute("symmetric"),)]
        within: list[Part] = [*domain] or [name]
        conditions = self.pen.relations(infimum.conditions)
        prices = tuple(price.name for price in infimum.prices)
        value: Part = self._shown(infimum.value)
        if prices:
            value = Best(self.outer, prices, self._shown(infimum.value))
        if is_affine_in(infimum.terms, variable):
            yield from self._linear(infimum, within, conditions)
            if not infimum.value:
                return
        elif infimum.minimizer is not None and not prices:
            point = self.pen.definition(variable.name, infimum.minimizer)
            yield say(f"Over {{}}, the {self.optimum} is where the gradient vanishes, at {{}}:", within, point)
        elif prices:
            yield say("Over {}, the domain is priced by {}:", within, names(infimum.prices))
        else:
            bounded = "is finite only if {}" if conditions else "comes from the conjugate of the nonlinear term"
            yield say(f"Over {{}}, the {self.optimum} {bounded}:", within, *[conditions] * bool(conditions))
            conditions = []
        start = Best(self.inner, (variable.name,), self._shown(infimum.terms))
        limits = conditions if prices or not is_affine_in(infimum.terms, variable) else []
        yield Formula(tuple(case_lines((start,), value, limits, self.worst, self.pen.domains(infimum.prices))))

    def _linear(self, infimum: Infimum, within: list[Part], conditions: list[tree.Relation]) -> Iterator[Block]:
        opening = f"Over {{}}, the terms are linear, so the {self.optimum}"
        if infimum.prices:
            yield say(f"{opening} is on the boundary. With {{}} to price the bounds:", within, names(infimum.prices))
        elif not conditions:
            yield say(f"{opening} is at an end of the domain{':' if infimum.value else ', and is 0.'}", within)
        elif infimum.value:
            yield say(f"{opening} is finite only if {{}}, and is then at the bound:", within, conditions)
        else:
            yield say(f"{opening} is finite only if {{}}, and is then 0.", within, conditions)

    def _function(self) -> Iterator[Block]:
        steps = self._steps("function")
        if steps:
            yield say("Add up the parts, and simplify.")
            yield from steps
        yield say("That leaves" if steps else "Adding up the parts gives")
        yield dataclasses.replace(self.function, domain=(), notes=())
        domain = self.function.domain
        side = "a lower" if self.sign > 0 else "an upper"
        value = "the logarithm of the optimal value" if self.derivation.geometric else "the optimal value"
        if domain:
            yield say(f"Whenever {{}}, this is {side} bound on {value}.", domain)
        elif self.function.head.arguments:
            yield say(f"Whatever the multipliers, this is {side} bound on {value}.")

    def _steps(self, stage: str) -> list[Block]:
        steps = (step for step in self.steps if step.stage == stage and defined_by(step) not in self.regrouped.hidden)
        return [say(s.sentence[0].upper() + s.sentence[1:] + ".", *map(self._subject, s.subjects)) for s in steps]

    def _subject(self, subject: Subject) -> Sequence[Part]:
        if isinstance(subject, Symbol):
            return [tree.Name(subject.name)]
        if isinstance(subject, Constraint):
            return self.pen.relations([subject]) or ["nothing"]
        if isinstance(subject, Tensor):
            return [self._shown(subject.expr)]
        # The unknown that is defined may have changed its sign since.
        ((term, weight),) = subject.left.expr.terms.items()
        ref = term.factors[0][0]
        assert isinstance(ref, Ref)
        return [self.pen.definition(ref.symbol.name, subject.right.with_entry(subject.right.expr * weight))]

    def _dual(self, dual: tree.Document) -> Iterator[Block]:
        steps = self._steps("problem")
        goal = f"The dual problem looks for the best bound: it {self.derivation.dual.sense}s {{}}"
        kept = [tree.Name(name) for name in self.derivation.auxiliaries]
        finite = ", and the conditions that keep it finite become constraints" * bool(self.function.conditions)
        joins = f" The {self.outer} over {{}} joins that optimization." * bool(kept)
        yield say(f"{goal}{finite}.{joins}", self.function.head, *[kept] * bool(kept))
        yield from steps
        yield without_outputs(dual)
        if self.derivation.geometric:
            value = "minus the exponential" if self.derivation.value_sign < 0 else "the exponential"
            yield say(f"The bound on the model's own objective is {value} of this value.")

    def _recovery(self, dual: tree.Document) -> Iterator[Block]:
        recovered, problem = self.derivation.recovered, self.derivation.problem
        outputs = [s for s in dual.statements if isinstance(s, tree.Definition) and s.kind == "output"]
        formulas = [Line("", (output,)) for output in outputs if output.name in recovered]
        if formulas:
            yield say(
                f"Under strong duality, an optimal point {self.primal.sense}s the Lagrangian at the optimal "
                "multipliers. So a solution of the dual gives"
            )
            yield Formula(tuple(formulas))
        if others := names(variable for variable in problem.variables if variable.name not in recovered):
            yield say(
                "The dual's solution gives no formula for {}. Put the optimal multipliers into the KKT conditions "
                "below and solve those: a constraint with a nonzero multiplier holds with equality.",
                others,
            )
        elif not formulas:
            yield say("There are no variables to recover.")


def is_affine_in(expr: Expr, variable: Symbol) -> bool:
    own = (item for term in expr.terms for item in term.factors if variable.name in item[0].names)
    return all(isinstance(factor, Ref) and power == 1 for factor, power in own)
