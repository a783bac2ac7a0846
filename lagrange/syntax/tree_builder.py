"""The tree of a statement or expression is built from its parse tree."""

from __future__ import annotations

import unicodedata
from dataclasses import replace
from fractions import Fraction
from typing import Any

from lark import Token, Tree

from lagrange import tree
from lagrange.errors import LagrangeError, Place
from lagrange.syntax import limits
from lagrange.syntax.attribute_words import attribute_of, with_phrases_joined
from lagrange.syntax.inner import Parsed
from lagrange.syntax.statement_lists import Chain, declarations_of, statements_of
from lagrange.syntax.tokens import Source
from lagrange.syntax.traversal import descendants
from lagrange.syntax.vocabulary import COLUMN, NORM_ORDERS
from lagrange.syntax.writer import write_node

_ZERO = tree.Number(Fraction(0))
_MATRIX_ORDERS = ("<<", ">>", "≺", "≻")
_REDUCTIONS = ("sum", "mean", "max", "min")


def _relation(token: Token) -> str:
    return "==" if token == "=" else str(token.value)


class TreeBuilder:
    """The builder has a method for each rule of the grammar, which gets that rule's children already built."""

    def __init__(self, source: Source) -> None:
        self.source = source

    def build(self, parsed: Any, depth: int = 0) -> Any:
        while isinstance(parsed, Tree) and parsed.data == "bracketed":
            parsed = parsed.children[1]
        if not isinstance(parsed, Tree):
            return parsed
        if depth > limits.DEEPEST_TREE:
            raise limits.too_deep()
        below = depth + (parsed.data not in ("row", "demands"))
        return getattr(self, parsed.data)(*[self.build(child, below) for child in parsed.children])

    def at(self, first: Token | tree.Placed) -> Place | None:
        return self.source.place(first) if isinstance(first, Token) else first.place

    def refusal(self, culprit: Token | tree.Placed, cause: str, mend: str) -> LagrangeError:
        return LagrangeError(cause, mend, self.at(culprit))

    def new_name(self, token: Token) -> str:
        if token.value == "inf":
            raise self.refusal(token, "inf is a reserved word", "choose another name")
        if token.endswith(tree.STAR) or isinstance(token, Parsed):
            raise self.refusal(token, f"{token} is no name", "use letters, digits and _, as in x_star")
        return str(token)

    def header(self, word: Token, name: Token, title: Token | None) -> tree.Header:
        return tree.Header(str(name), title[1:-1] if title else "", place=self.at(word))

    def declaration(self, kind: Token, *items: tree.Declared) -> list[tree.Declaration]:
        return declarations_of(tree.Declaration(kind.value, items, place=self.at(kind)))

    def declared(self, name: Token, shape: tree.Loops | None, *traits: Any) -> tree.Declared:
        attributes, defaults, descriptions = list[tree.Attribute](), list[tree.Attribute](), list[str]()
        for trait in with_phrases_joined(self.source, traits):
            if isinstance(trait, tree.Attribute):
                (defaults if trait.kind == "default" else attributes).append(trait)
            elif isinstance(trait, tuple):
                attributes += trait
            elif trait.type == "STRING":
                descriptions.append(trait[1:-1])
            else:
                attributes.append(attribute_of(self.source, trait))
        if len(defaults) > 1:
            raise self.refusal(defaults[1], f"{name} is given two values", "keep one")
        default = defaults[0].values[0] if defaults else None
        description = " ".join(descriptions)
        return tree.Declared(self.new_name(name), shape, tuple(attributes), default, description, place=self.at(name))

    def bound(self, relation: Token, value: tree.Node) -> tree.Attribute:
        if relation.value in ("=", "default"):
            return tree.Attribute("default", (value,), place=self.at(relation))
        if relation.value in (">>", "≻") and value == _ZERO:
            return tree.Attribute("psd" if relation.value == ">>" else "pd", place=self.at(relation))
        if relation.value not in ("<", "<=", ">", ">="):
            mend = "write psd or pd" if relation.value in _MATRIX_ORDERS else "a bound uses <=, >=, < or >, a value ="
            raise self.refusal(relation, f"{relation} cannot stand in a declaration", mend)
        return tree.Attribute(relation.value, (value,), place=self.at(relation))

    def membership(self, word: Token, span: tree.Span) -> tree.Attribute:
        assert span.hi is not None
        if span.lo is None and isinstance(span.hi, tree.Stack):
            return tree.Attribute("interval", self.ends(word, span.hi.items), place=self.at(word))
        return tree.Attribute("range", (span.lo or tree.Number(Fraction(1)), span.hi), place=self.at(word))

    def open_interval(self, word: Token, *parts: Any) -> tuple[tree.Attribute, ...]:
        opener, (lower, upper), closer = parts
        ends = ((">" if opener == "(" else ">=", lower), ("<" if closer == ")" else "<=", upper))
        unbounded = ((">", "-inf"), ("<", "inf"))
        return tuple(
            tree.Attribute(kind, (end,), place=self.at(word))
            for kind, end in ends
            if (kind, write_node(end)) not in unbounded
        )

    def choice(self, word: Token, *parts: Any) -> tree.Attribute:
        return tree.Attribute("set", parts[1], place=self.at(word))

    def shape(self, opener: Token, *parts: Any) -> tree.Loops:
        return tree.Loops(parts[:-2], parts[-2], place=self.at(opener))

    def unnamed(self, span: tree.Span) -> tree.Binding:
        return tree.Binding(None, span, place=span.place)

    def definition(
        self,
        kind: Token,
        name: Token,
        shape: tree.Loops | None,
        sign: Token,
        value: tree.Node,
        condition: tree.Node | None,
    ) -> tree.Definition:
        if sign != "=":
            raise self.refusal(sign, f"{kind} takes =, not {sign}", f"write  {kind} {name} = {write_node(value)}")
        if condition is not None and kind != "output":
            mend = f"put a filter in the shape, as in  let {name}[i in n if ...] = ..."
            raise self.refusal(kind, "only an output takes a condition after its formula", mend)
        return tree.Definition(kind.value, self.new_name(name), value, shape, condition, place=self.at(name))

    def macro(self, kind: Token, name: Token, *parts: Any) -> tree.Macro:
        parameters, (sign, value) = tuple(map(self.new_name, parts[1:-3])), parts[-2:]
        if kind != "let" or sign != "=" or len(set(parameters)) < len(parameters):
            raise self.refusal(kind, "this is no definition of a function", f"write  let {name}(u, v) = ...")
        return tree.Macro(self.new_name(name), parameters, value, place=self.at(name))

    def objective(self, sense: Token, _label: Token | None, value: tree.Node) -> tree.Objective:
        return tree.Objective(sense.value, value, place=self.at(sense))

    def named_objective(self, sense: Token, name: Token, sign: Token, value: tree.Node) -> list[tree.Statement]:
        if sign != "=":
            raise self.refusal(sign, "an objective is one expression", "put constraints after  subject to")
        formula = tree.Definition("let", self.new_name(name), value, place=self.at(name))
        return [formula, tree.Objective(sense.value, self.name(name), place=self.at(sense))]

    def feasibility(self, word: Token, *names: Token) -> tree.Feasibility:
        return tree.Feasibility(
            tuple(tree.Name(name.value, place=self.at(name)) for name in names), place=self.at(word)
        )

    def label(self, name: Token, _: Token) -> Token:
        return name

    def relation(self, label: Token | None, demands: Any, loops: tree.Loops | None, duals: Any) -> list[tree.Statement]:
        place = self.at(label or [*demands[0].subjects, demands[0]][0])
        return statements_of(demands, tree.Relation((), (), str(label or ""), loops, *(duals or ()), place=place))

    def domain(self, subjects: tuple[tree.Node, ...] | None, kind: Token | tree.Attribute) -> tree.Domain:
        attribute = attribute_of(self.source, kind) if isinstance(kind, Token) else kind
        return tree.Domain(subjects or (), attribute, place=attribute.place)

    def row(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    demands = row

    def sides(self, subjects: tuple[tree.Node, ...], *parts: Any) -> Chain:
        for sign in parts[::2]:
            if sign.value == "!=":
                raise self.refusal(sign, f"a constraint cannot use {sign}", "write <=, >= or ==")
        return Chain(subjects, tuple(map(_relation, parts[::2])), parts[1::2])

    def member(self, subjects: tuple[tree.Node, ...], _: Token, cone: Token) -> Chain:
        return Chain(subjects, ("in",), (self.name(cone),))

    def between(self, subjects: tuple[tree.Node, ...], word: Token, *parts: Any) -> Chain:
        lower, upper = self.ends(word, parts[1])
        return Chain(subjects, ("<=", "<="), (upper,), before=(lower,))

    def ends(self, word: Token, items: tuple[tree.Node, ...]) -> tuple[tree.Node, ...]:
        if len(items) != 2:
            raise self.refusal(word, "an interval has two ends", "write in [lo, hi], or in {a, b, c} for a set")
        return items

    def duals(self, _: Token, *parts: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the multipliers' names, and those of them that have a minus sign."""
        signs, names = parts[::2], tuple(map(self.new_name, parts[1::2]))
        return names, tuple(name for sign, name in zip(signs, names, strict=True) if sign and sign.value == "-")

    def loops(self, word: Token, *parts: Any) -> tree.Loops:
        bindings = tuple(binding for part in parts if isinstance(part, list) for binding in part)
        return tree.Loops(bindings, parts[-1], place=self.at(word))

    def bindings(self, *parts: Any) -> list[tree.Binding]:
        if len(parts) == 1:
            return list(parts)
        *indices, word, span = parts
        if span is not None and span.lo is None and isinstance(span.hi, tree.Stack) and len(span.hi.items) == 1:
            span = replace(span, hi=span.hi.items[0])  # Papers write [n] for 1..n.
        return [self.binding(index, word, span or tree.Span(None, None)) for index in indices]

    def binding(self, index: Token, _: Token, span: tree.Span) -> tree.Binding:
        return tree.Binding(self.new_name(index), span, place=self.at(index))

    def pattern(self, keys: tree.Tuple, _: Token, span: tree.Span) -> tree.Binding:
        return tree.Binding(None, span, keys.items, place=keys.place)

    def keys(self, opener: Token, items: tuple[tree.Node, ...], _: Token) -> tree.Tuple:
        return tree.Tuple(items, place=self.at(opener))

    def contained(self, subject: tree.Node, denial: Token | None, _: Token, members: Token) -> tree.Comparison:
        return tree.Comparison((subject, self.name(members)), ("not in" if denial else "in",), place=subject.place)

    def listed(self, subject: tree.Node, denial: Token | None, choice: tree.Attribute) -> tree.Node:
        relation, place = "!=" if denial else "==", subject.place
        tests = tuple(tree.Comparison((subject, value), (relation,), place=place) for value in choice.values)
        return tree.Logic("and" if denial else "or", tests, place=place) if tests[1:] else tests[0]

    def span(self, first: tree.Node, last: tree.Node | None) -> tree.Span:
        return tree.Span(None, first, place=first.place) if last is None else tree.Span(first, last, place=first.place)

    slice = span

    def everything(self, colon: Token) -> tree.Span:
        return tree.Span(None, None, place=self.at(colon))

    def conditional(self, chosen: tree.Node, test: tree.Node, otherwise: tree.Node) -> tree.Node:
        """Return `a if c else b` as (c)*a + (not c)*b, where a factor of 0 keeps the rest from being evaluated."""
        if not isinstance(test, tree.Comparison | tree.Logic):
            test = tree.Comparison((test, _ZERO), ("!=",), place=test.place)
        if sum(isinstance(part, tree.Comparison) for part in descendants(test)) > limits.MOST_FACTORS:
            raise limits.too_deep()
        opposite: tree.Node = tree.Logic("not", (test,), place=test.place)
        if isinstance(test, tree.Comparison) and len(test.relations) == 1:
            opposite = replace(test, relations=(tree.OPPOSITES[test.relations[0]],))
        cases = [(test, chosen), (opposite, otherwise)]
        terms = [tree.Product(when, (("*", then),), place=then.place) for when, then in cases if then != _ZERO]
        return tree.Sum(tuple((1, term) for term in terms), place=chosen.place) if terms[1:] else [*terms, chosen][0]

    def test(self, *operands: tree.Node) -> tree.Logic:
        return tree.Logic("or", operands, place=operands[0].place)

    def conjunction(self, *operands: tree.Node) -> tree.Logic:
        return tree.Logic("and", operands, place=operands[0].place)

    def denial(self, word: Token, operand: tree.Node) -> tree.Logic:
        return tree.Logic("not", (operand,), place=self.at(word))

    def comparison(self, *parts: Any) -> tree.Comparison:
        for sign in parts[1::2]:
            if sign.value in _MATRIX_ORDERS:
                raise self.refusal(sign, f"{sign} cannot stand in a condition", "write <, <=, ==, !=, >= or >")
        return tree.Comparison(parts[::2], tuple(map(_relation, parts[1::2])), place=parts[0].place)

    def sum(self, *parts: Token | tree.Node) -> tree.Node:
        terms, sign = [], 1
        for part in parts:
            if isinstance(part, Token):
                sign = -sign if part.value == "-" else sign
            else:
                terms.append((sign, part))
                sign = 1
        if len(terms) == 1 and terms[0][0] == 1:
            return terms[0][1]
        return tree.Sum(tuple(terms), place=self.at(parts[0]))

    signed = sum

    def product(self, first: tree.Node, *parts: Any) -> tree.Product:
        rest = tuple(zip((sign.value for sign in parts[::2]), parts[1::2], strict=True))
        return tree.Product(first, rest, place=first.place)

    def power(self, base: tree.Node, sign: Token, exponent: tree.Node) -> tree.Power:
        return tree.Power(base, exponent, sign.value == ".^", place=base.place)

    def raised(self, base: tree.Node, superscript: Token) -> tree.Power:
        digits = unicodedata.normalize("NFKC", superscript.lstrip("⁻"))
        exponent: tree.Node = self.number(superscript.update(value=digits))
        if superscript.startswith("⁻"):
            exponent = tree.Sum(((-1, exponent),), place=exponent.place)
        return tree.Power(base, exponent, place=base.place)

    def transpose(self, operand: tree.Node, _: Token) -> tree.Transpose:
        return tree.Transpose(operand, place=operand.place)

    def subscript(self, base: tree.Node, *parts: Any) -> tree.Subscript:
        return tree.Subscript(base, parts[1:-1], place=base.place)

    def number(self, token: Token) -> tree.Number:
        spelling = token.replace("−", "-")
        try:
            if len(spelling) > limits.MOST_DIGITS or len(spelling.lower().partition("e")[2].lstrip("+-0")) > 3:
                raise limits.number_too_large()
            value = Fraction(int(spelling)) if spelling.isdigit() else Fraction(spelling)
            limits.check_number(value)
        except LagrangeError as error:
            error.place = self.at(token)
            raise
        return tree.Number(value, spelling, place=self.at(token))

    def name(self, token: Token) -> tree.Node:
        return token.node if isinstance(token, Parsed) else tree.Name(token.value, place=self.at(token))

    def text(self, token: Token) -> tree.Text:
        return tree.Text(token[1:-1], place=self.at(token))

    def call(self, name: Token, *parts: Any) -> tree.Call:
        arguments, keywords = [], dict[str, tree.Node]()
        for part in parts[1:-1]:
            if not isinstance(part, tuple):
                if keywords:
                    raise self.refusal(part, "this argument follows one that is given by name", "put named ones last")
                arguments.append(part)
            elif part[0] in keywords:
                raise self.refusal(part[1], f"{part[0]} is given twice", "keep one")
            else:
                keywords[part[0]] = part[1]
        return tree.Call(str(name), tuple(arguments), tuple(keywords.items()), place=self.at(name))

    def keyword(self, name: Token, sign: Token, value: tree.Node) -> tuple[str, tree.Node]:
        if sign != "=":
            mend = f"as a number, 0 or 1, it needs brackets of its own: ({name} {sign} {write_node(value)})"
            raise self.refusal(sign, "a comparison cannot stand bare as an argument", mend)
        return str(name), value

    def reduction(self, name: Token, _: Token, body: tree.Node, loops: tree.Loops, __: Token) -> tree.Reduction:
        if name not in _REDUCTIONS:
            listed = write_node(tree.Comprehension(body, loops))
            raise self.refusal(name, "only sum, mean, max and min take a for", f"write  {name}({listed})")
        return tree.Reduction(str(name), body, loops, place=self.at(name))

    def stack(self, opener: Token, *parts: Any) -> tree.Node:
        rows, place = parts[::2], self.at(opener)
        if len(rows) == 1:
            return tree.Stack(rows[0], place=place)
        if all(len(row) == 1 for row in rows):
            return tree.Call(COLUMN, tuple(item for (item,) in rows), place=place)
        return tree.Stack(tuple(tree.Stack(row, place=row[0].place) for row in rows), place=place)

    def bars(self, opener: Token, inside: tree.Node, _: Token, __: Token | None, order: tree.Node | None) -> tree.Call:
        if order is None:
            return tree.Call("abs" if opener == "|" else "norm", (inside,), place=self.at(opener))
        if isinstance(order, tree.Name) and order.name in NORM_ORDERS:
            order = tree.Text(NORM_ORDERS[order.name], place=order.place)
        return tree.Call("norm", (inside, order), place=self.at(opener))

    def inner_product(self, opener: Token, operands: tuple[tree.Node, ...], _: Token) -> tree.Call:
        return tree.Call("dot", operands, place=self.at(opener))

    def comprehension(self, opener: Token, body: tree.Node, loops: tree.Loops, _: Token) -> tree.Comprehension:
        return tree.Comprehension(body, loops, place=self.at(opener))
