"""Expressions as text. This class writes .opt and decides where brackets go; other formats change its spellings."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import IntEnum

from lagrange import tree


class Level(IntEnum):
    """A precedence level says how tightly a written expression holds together."""

    OR = 0
    AND = 1
    NOT = 2
    COMPARISON = 3
    SUM = 4
    PRODUCT = 5
    POWER = 6
    ATOM = 7


Written = tuple[str, Level]


def is_quotient(node: tree.Node) -> bool:
    """Return whether this is a number that is written with a fraction bar."""
    return isinstance(node, tree.Number) and not node.spelling and node.value.denominator != 1


class Notation:
    """Each kind of node has a method of its name, which gives the text and how tightly it binds."""

    symbols: dict[str, str] = {".*": " .* ", "./": " ./ ", "@": " @ "}
    """Operators, relations and words that are not written as they are in the tree."""

    def symbol(self, plain: str) -> str:
        return self.symbols.get(plain, plain)

    def written(self, node: tree.Node) -> Written:
        if isinstance(node, tree.Tuple):
            return self.keys(node.items), Level.ATOM
        result: Written = getattr(self, type(node).__name__.lower())(node)
        return result

    def write(self, node: tree.Node, least: Level = Level.SUM) -> str:
        """Write the node, in brackets if it binds less tightly than `least`."""
        text, level = self.written(node)
        return text if level >= least else self.bracket(text)

    def bracket(self, text: str) -> str:
        return f"({text})"

    def listed(self, nodes: Iterable[tree.Node]) -> str:
        return ", ".join(map(self.write, nodes))

    def number(self, node: tree.Number) -> Written:
        return node.spelling or str(node.value), Level.PRODUCT if is_quotient(node) else Level.ATOM

    def name(self, node: tree.Name) -> Written:
        return node.name, Level.ATOM

    def text(self, node: tree.Text) -> Written:
        # The language has no escapes, so that a backslash in a title is a backslash.
        return '"' + " ".join(node.text.replace('"', "'").splitlines()) + '"', Level.ATOM

    def keys(self, nodes: Sequence[tree.Node]) -> str:
        return self.bracket(self.listed(nodes)) if len(nodes) > 1 else self.listed(nodes)

    def terms(self, node: tree.Node) -> list[str]:
        """Return the terms of a sum, each after its sign: a line may break between them."""
        if not isinstance(node, tree.Sum) or not node.terms:
            return [self.write(node)]
        plus, minus = self.symbol("+"), self.symbol("-")
        (sign, first), *rest = node.terms
        return [
            ("" if sign > 0 else minus) + self.write(first, Level.PRODUCT),
            *(f"{plus if sign > 0 else minus} {self.write(term, Level.PRODUCT)}" for sign, term in rest),
        ]

    def sum(self, node: tree.Sum) -> Written:
        if not node.terms:
            return "0", Level.ATOM
        if len(node.terms) == 1 and node.terms[0][0] > 0:
            return self.written(node.terms[0][1])
        return " ".join(self.terms(node)), Level.SUM

    def product(self, node: tree.Product) -> Written:
        if not node.rest:
            return self.written(node.first)
        first = self.write(node.first, Level.PRODUCT if is_quotient(node.first) else Level.POWER)
        rest = (self.symbol(operator) + self.write(operand, Level.POWER) for operator, operand in node.rest)
        return first + "".join(rest), Level.PRODUCT

    def power(self, node: tree.Power) -> Written:
        sign = self.symbol(".^" if node.entrywise else "^")
        return self.write(node.base, Level.ATOM) + sign + self.write(node.exponent, Level.ATOM), Level.POWER

    def transpose(self, node: tree.Transpose) -> Written:
        return self.write(node.operand, Level.ATOM) + self.symbol("'"), Level.ATOM

    def arguments(self, node: tree.Call) -> str:
        named = (f"{name}={self.write(value)}" for name, value in node.keywords)
        return ", ".join([*map(self.write, node.arguments), *named])

    def call(self, node: tree.Call) -> Written:
        return f"{node.function}({self.arguments(node)})", Level.ATOM

    def span(self, node: tree.Span) -> Written:
        ends = [self.write(end) for end in (node.lo, node.hi) if end is not None]
        return self.symbol("..").join(ends) or ":", Level.SUM

    def subscript(self, node: tree.Subscript) -> Written:
        return f"{self.write(node.base, Level.ATOM)}[{self.listed(node.indices)}]", Level.ATOM

    def stack(self, node: tree.Stack) -> Written:
        return f"[{self.listed(node.items)}]", Level.ATOM

    def chain(self, sides: tuple[tree.Node, ...], relations: tuple[str, ...]) -> str:
        links = (f" {self.symbol(sign)} {self.write(side)}" for sign, side in zip(relations, sides[1:], strict=True))
        return self.write(sides[0]) + "".join(links)

    def comparison(self, node: tree.Comparison) -> Written:
        return self.chain(node.sides, node.relations), Level.COMPARISON

    def logic(self, node: tree.Logic) -> Written:
        word, level = self.symbol(node.operator), Level[node.operator.upper()]
        if node.operator == "not":
            return f"{word} {self.condition(node.operands[0], Level.SUM)}", level
        return f" {word} ".join(self.condition(operand, Level(level + 1)) for operand in node.operands), level

    def condition(self, node: tree.Node, least: Level = Level.OR) -> str:
        """Write a comparison that is asked as a question, not used as a number."""
        return self.write(node, least)

    def binding(self, binding: tree.Binding) -> str:
        span = self.write(binding.span)
        return f"{self.keys(binding.keys)} {self.symbol('in')} {span}" if binding.keys else span

    def loops(self, loops: tree.Loops) -> str:
        text = ", ".join(map(self.binding, loops.bindings))
        return text if loops.condition is None else f"{text} {self.symbol('if')} {self.condition(loops.condition)}"

    def reduction(self, node: tree.Reduction) -> Written:
        return f"{node.function}({self.write(node.body)} for {self.loops(node.loops)})", Level.ATOM

    def comprehension(self, node: tree.Comprehension) -> Written:
        return f"[{self.write(node.body)} for {self.loops(node.loops)}]", Level.ATOM

    def optimum(self, node: tree.Optimum) -> Written:
        text = f"{self.write(node.body)} over {', '.join(map(self.declared, node.variables))}"
        rows = (" ".join([self.chain(row.sides, row.relations), *self.tails(row)]) for row in node.constraints)
        return f"{node.function}({text}{' subject to ' * bool(node.constraints)}{', '.join(rows)})", Level.ATOM

    def tails(self, relation: tree.Relation) -> list[str]:
        """Return the `for` and the `dual` of a constraint, where it has them."""
        tails = [f"for {self.loops(relation.loops)}"] if relation.loops else []
        return [*tails, f"dual {self.listed(relation.signed_duals)}"] if relation.duals else tails

    def attribute(self, attribute: tree.Attribute) -> str:
        values = list(map(self.write, attribute.values))
        if attribute.kind in ("range", "cone"):
            return "in " + "..".join(values[-1:] if attribute.over_set else values)
        if attribute.kind == "within":
            return "within " + " * ".join(values)
        if attribute.kind in ("interval", "set"):
            opener, closer = "[]" if attribute.kind == "interval" else "{}"
            return f"in {opener}{', '.join(values)}{closer}"
        return " ".join([attribute.kind, *values])

    def shaped(self, name: str, shape: tree.Loops | None) -> str:
        return name if shape is None else f"{name}[{self.loops(shape)}]"

    def _attributes(self, attributes: Sequence[tree.Attribute]) -> list[str]:
        """Two numbers that bound an item, one of them strictly, are written as an interval such as (0, 1]."""
        kinds = " ".join(attribute.kind for attribute in attributes)
        brackets = {"> <=": "(]", ">= <": "[)", "> <": "()"}.get(kinds)
        ends = [value for attribute in attributes for value in attribute.values]
        if brackets and all(isinstance(end, tree.Number) for end in ends):
            return [f"in {brackets[0]}{', '.join(map(self.write, ends))}{brackets[1]}"]
        return [*map(self.attribute, attributes)]

    def declared(self, item: tree.Declared) -> str:
        words = [self.shaped(item.name, item.shape), *self._attributes(item.attributes)]
        if item.default is not None:
            words += ["default" if item.attributes else "=", self.write(item.default)]
        if item.description:
            words.append(" " + self.write(tree.Text(item.description)))
        return " ".join(words)
