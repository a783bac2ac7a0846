"""What Unicode and LaTeX share for expressions: the conventions of the printed page."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import groupby

from lagrange import tree
from lagrange.atoms.abstract import DUAL_NORM
from lagrange.atoms.base import forms_of
from lagrange.atoms.typesetting import (
    Exponent,
    Fenced,
    Glyphs,
    Infix,
    NormBars,
    Operator,
    Radical,
    Script,
    Sized,
)
from lagrange.printing.textbook.vocabulary import symbols_of
from lagrange.printing.write.names import Names
from lagrange.syntax.entrywise import is_square
from lagrange.syntax.notation import Level, Notation, Written, is_quotient
from lagrange.syntax.parser import parse_expression
from lagrange.syntax.traversal import declared_items, descendants, flat_keys
from lagrange.syntax.values import Value

SUBDIFFERENTIAL = "∂"
"""Only a displayed formula has this function, which takes a call."""
_HALF = Fraction(1, 2)
ZERO, ONE, _TWO = (tree.Number(Fraction(k)) for k in range(3))


def _filled(template: str, *parts: str) -> str:
    return re.sub(r"#(\d)", lambda slot: parts[int(slot[1]) - 1], template)


class Typesetter(Notation):
    """This class sets expressions as mathematics; a format supplies the spellings."""

    forms: dict[str, str]
    """Templates for what the formats spell differently."""

    def __init__(self, source: tree.Document | None = None, values: Mapping[int, Value] | None = None) -> None:
        """`source` declares the names, and `values` holds the shapes of expressions by their `id`."""
        self.values = values or {}
        statements = source.statements if source else ()
        declared = declared_items(statements)
        self.arrays = {item.name: item.shape for item in declared if item.shape}
        self.names = Names(source)
        self.symbol_names = set(symbols_of(source)) if source else set()
        dims = declared_items(statements, "dim")
        spans = [b.span for item in declared if item.shape for b in item.shape.bindings]
        self.full_sizes: set[tree.Node | None] = {
            tree.Name(dim.name) for dim in dims if not dim.default and all(">" in a.kind for a in dim.attributes)
        }
        self.full_sizes -= {span.hi for span in spans if span.lo not in (None, ONE)}
        """Dims that cannot be a part of another's range."""
        self.sets: set[tree.Node | None] = {tree.Name(item.name) for item in declared_items(statements, "set")}
        functions = declared_items(statements, "function")
        self.functions = {item.name: attribute.kind for item in functions for attribute in item.attributes}
        """Each function with no formula is `convex`, `concave` or a `norm`."""
        self.names_norms = list(self.functions.values()).count("norm") > 1 or any(
            part == tree.Text("nuc") or getattr(part, "function", "") == "normNuc"
            for part in (descendants(source) if source and functions else ())
        )
        """True if bare bars, or a star on them, would not tell which norm is meant."""

    def form(self, key: str, *parts: str) -> str:
        return _filled(self.forms[key], *parts)

    def fence(self, text: str, kind: str) -> str:
        """`kind` is `()`, `[]`, `{}`, `<>`, `|` or `||`."""
        raise NotImplementedError

    def word(self, text: str) -> str:
        """Return a label or the name of a function, upright."""
        raise NotImplementedError

    def subscripted(self, base: str, indices: Sequence[tree.Node]) -> str:
        raise NotImplementedError

    def superscripted(self, base: str, exponent: tree.Node, entrywise: bool = False) -> str:
        raise NotImplementedError

    def juxtaposed(self, left: str, right: str, nodes: tuple[tree.Node, tree.Node]) -> str:
        raise NotImplementedError

    def divided(self, top: Written, bottom: tree.Node) -> Written:
        raise NotImplementedError

    def big_operator(self, node: tree.Reduction) -> str:
        raise NotImplementedError

    def radical(self, text: str) -> str:
        raise NotImplementedError

    def glyphs(self, typeset: Glyphs) -> str:
        """Return this format's spelling."""
        raise NotImplementedError

    def operator(self, function: str) -> str:
        """Return what stands before a function's arguments."""
        typeset = forms_of(function).typeset
        return self.glyphs(typeset) if isinstance(typeset, Operator) else self.form("function", self.word(function))

    def bracket(self, text: str) -> str:
        return self.fence(text, "()")

    def write(self, node: tree.Node, least: Level = Level.SUM) -> str:
        if isinstance(node, tree.Comparison | tree.Logic):
            return self.fence(self.condition(node), "[]")
        if least <= Level.PRODUCT and isinstance(node, tree.Call) and self._has_bare_symbol(node):
            return f"{self.operator(node.function)} {self.write(node.arguments[0])}"
        return super().write(node, least)

    def condition(self, node: tree.Node, least: Level = Level.OR) -> str:
        is_test = isinstance(node, tree.Comparison | tree.Logic)
        return super().write(node if is_test else tree.Comparison((node, ZERO), ("!=",)), least)

    def _has_bare_symbol(self, node: tree.Node) -> bool:
        """Return whether it is a call such as log(x) or log(det(X)), which needs no brackets at the end of a term."""
        match node, forms_of(node.function).typeset if isinstance(node, tree.Call) else None:
            case tree.Call(_, [tree.Call() as inner]), Operator() as operator:
                return inner.function == operator.unbracketed and self._has_bare_symbol(inner)
            case tree.Call(_, [inner]), Operator(bare_symbol=True):
                symbol = inner.base if isinstance(inner, tree.Subscript) else inner
                return isinstance(symbol, tree.Name) or (isinstance(symbol, tree.Number) and not is_quotient(symbol))
        return False

    def uses_indices(self, node: tree.Node, loops: tree.Loops | None) -> bool:
        letters = {letter for binding in loops.bindings for letter in binding.letters} if loops else set()
        return any(isinstance(part, tree.Name) and part.name in letters for part in descendants(node))

    def product(self, node: tree.Product) -> Written:
        text, level = self.written(node.first)
        if level < Level.SUM:
            text, level = self.write(node.first), Level.ATOM
        loose = level == Level.PRODUCT and not isinstance(node.first, tree.Number)
        before = node.first
        for step, (operator, operand) in enumerate(node.rest, 1):
            # 1 over a square matrix would read as its inverse.
            reciprocal = step == 1 and isinstance(before, tree.Number) and not is_square(operand, self.values)
            if operator == "/" or (operator == "./" and reciprocal):
                inner = node.first.rest if step == 1 and isinstance(node.first, tree.Product) else node.rest[: step - 1]
                quotient = any(sign == "./" for sign, _ in inner)
                text, level = self.divided((text, Level.SUM if quotient else level), operand)
                loose = level == Level.PRODUCT and self.form("sum") in text
            else:
                entrywise = operator in (".*", "./")
                # Side by side binds more tightly than a sign, and a big operator reaches to the end.
                if level < Level.PRODUCT or (loose and not (entrywise and step > 1)):
                    text = self.bracket(text)
                open_ended = step == len(node.rest) and not entrywise and self._reads_on(operand)
                right = self.write(operand, Level.PRODUCT if open_ended else Level.POWER)
                if entrywise:
                    text += self.symbol(operator) + right
                else:
                    text = self.juxtaposed(text, right, (before, operand))
                level, loose = Level.PRODUCT, entrywise
            before = operand
        return text, level

    def _reads_on(self, node: tree.Node) -> bool:
        """Return whether it needs no brackets as the last factor of a product."""
        is_sum = isinstance(node, tree.Call) and node.function == "sum"
        return isinstance(node, tree.Reduction) or is_sum or self._has_bare_symbol(node)

    def power(self, node: tree.Power) -> Written:
        return self.superscripted(self.write(node.base, Level.ATOM), node.exponent, node.entrywise), Level.POWER

    def transpose(self, node: tree.Transpose) -> Written:
        return self.form("transpose", self.write(node.operand, Level.ATOM)), Level.POWER

    def subscript(self, node: tree.Subscript) -> Written:
        bare = isinstance(node.base, tree.Stack)
        base = self.write(node.base) if bare else self.bracket(self.write(node.base))
        return self.subscripted(base, node.indices), Level.ATOM

    def written(self, node: tree.Node) -> Written:
        if isinstance(node, tree.Name) and node.name.endswith(tree.STAR):
            return self.write(tree.Name(node.name.removesuffix(tree.STAR)), Level.ATOM) + self.form("star"), Level.POWER
        if isinstance(node, tree.Subscript) and any(isinstance(index, tree.Tuple) for index in node.indices):
            node = tree.Subscript(node.base, flat_keys(node.indices))
        return super().written(node)

    def abstract_norm(self, inside: str, name: str, is_dual: bool) -> str:
        bars = self.fence(inside, "||")
        if self.names_norms:
            return self.subscripted(bars, [tree.Name(name + tree.STAR * is_dual)])
        return self.form("nuc", bars) if is_dual else bars

    def _abstract_call(self, node: tree.Call) -> str | None:
        """Write a call of a function with no formula, of its conjugate, or of its subdifferential."""
        match node:
            case tree.Call(function, [tree.Name(name), inner]) if function == DUAL_NORM and name in self.functions:
                return self.abstract_norm(self.write(inner), name, is_dual=True)
            case tree.Call(function, [inner]) if self.functions.get(function) == "norm":
                return self.abstract_norm(self.write(inner), function, is_dual=False)
            case tree.Call(function, [inner]) if function == SUBDIFFERENTIAL:
                return self.form("subdifferential", self.write(inner))
        name = node.function.removesuffix(tree.STAR)
        if name not in self.functions:
            return None
        head = self.write(tree.Name(name)) if self.names.spelling(name).is_letter else self.operator(name)
        return head + self.form("star") * (name != node.function) + self.bracket(self.listed(node.arguments))

    def call(self, node: tree.Call) -> Written:
        if self.functions and (text := self._abstract_call(node)):
            return text, Level.ATOM
        if not node.keywords:
            special = self._sum_of_entries(node.arguments) if node.function == "sum" else self._declared(node)
            if special is not None:
                return special
        named = [self.word(key) + self.symbol("=") + self.write(value) for key, value in node.keywords]
        inside = ", ".join([*map(self.write, node.arguments), *named])
        typeset = forms_of(node.function).typeset
        is_set = isinstance(typeset, Operator) and typeset.braces and len(node.arguments) > 1
        return self.operator(node.function) + self.fence(inside, "{}" if is_set else "()"), Level.ATOM

    def _declared(self, node: tree.Call) -> Written | None:
        """Write the call in the notation that its function declares, if that applies to these arguments."""
        match forms_of(node.function).typeset, node.arguments:
            case NormBars(), [inner, *orders]:
                return self._norm(inner, orders or [_TWO]), Level.ATOM
            case Infix() as sign, [left, right]:
                return (
                    f"{self.write(left, Level.POWER)} {self.glyphs(sign)} {self.write(right, Level.POWER)}",
                    Level.SUM,
                )
            case Operator(subscripts=True) as operator, [inner, *more] if more:
                return self.subscripted(self.glyphs(operator), more) + self.bracket(self.write(inner)), Level.ATOM
            case Fenced(fence), arguments:
                return self.fence(self.listed(arguments), fence), Level.ATOM
            case Script(bracketed=True) as script, [inner]:
                return _filled(self.glyphs(script), self.bracket(self.write(inner))), Level.ATOM
            case Script() as script, [inner, *more]:
                base = self.write(inner, Level.ATOM)
                base = self.bracket(base) if more and "_" in base and not isinstance(inner, tree.Sum) else base
                return _filled(self.glyphs(script), base, *map(self.write, more)), Level.POWER
            case Exponent(power), [inner]:
                match inner, forms_of(inner.function).typeset if isinstance(inner, tree.Call) else None:
                    case tree.Call(_, [matrix]), Exponent(other) if power * other == -_HALF:
                        inner, power = matrix, power * other
                exponent = tree.Sum(((-1, tree.Number(-power)),)) if power < 0 else tree.Number(power)
                return self.superscripted(self.write(inner, Level.ATOM), exponent), Level.POWER
            case Radical(), [inner]:
                return self.radical(self.write(inner)), Level.POWER
            case Sized() as array, [tree.Span()]:
                return self.glyphs(array), Level.ATOM
            case Sized() as array, sizes:
                return self.subscripted(self.glyphs(array), sizes), Level.ATOM
            case Operator() as operator, [tree.Call() as inner] if inner.function == operator.unbracketed:
                return f"{self.glyphs(operator)} {self.write(inner, Level.POWER)}", Level.POWER
        return None

    def _sum_of_entries(self, arguments: Sequence[tree.Node]) -> Written | None:
        match arguments:
            case [inner] if (value := self.values.get(id(inner))) and value.rank == 1 and not value.row:
                return self.form("total", self.write(inner, Level.POWER)), Level.PRODUCT
        return None

    def _norm(self, inner: tree.Node, orders: Sequence[tree.Node]) -> str:
        bars = self.fence(self.write(inner), "||")
        if isinstance(orders[0], tree.Text) and orders[0].text in ("fro", "nuc"):
            return self.form(orders[0].text, bars)
        return self.subscripted(bars, [tree.Name("inf") if order == tree.Text("inf") else order for order in orders])

    def reduction(self, node: tree.Reduction) -> Written:
        body = self.write(node.body, Level.PRODUCT)
        return f"{self.big_operator(node)} {body}", Level.PRODUCT

    def comprehension(self, node: tree.Comprehension) -> Written:
        return self.form("comprehension", self.fence(self.write(node.body), "[]"), self.ranges(node.loops)), Level.POWER

    def words(self, text: str) -> str:
        """Return words that stand among formulas."""
        raise NotImplementedError

    def sentence(self, text: str) -> str:
        """Write words whose formulas, in the language, stand between backticks."""
        pieces = (
            self._formula(piece) if k % 2 else piece and self.words(piece) for k, piece in enumerate(text.split("`"))
        )
        return "".join(pieces)

    def _formula(self, text: str) -> str:
        node = parse_expression(text)
        return self.condition(node) if isinstance(node, tree.Comparison) else self.write(node)

    def is_set(self, span: tree.Span) -> bool:
        """Return whether the range reads as a set of things, such as `plants`, and not as a count."""
        is_word = span.hi in self.full_sizes and len(Notation().write(span)) > 2
        return span.lo is None and (is_word or span.hi in self.sets)

    def by_range(self, loops: tree.Loops) -> list[tuple[str, tree.Span]]:
        """Return the letters before their range. Neighbours that share one are listed, as in i, j = 1..n."""
        named = [binding for binding in loops.bindings if binding.keys]
        self.sets.update(binding.span.hi for binding in named if binding.pattern)
        runs = groupby(named, lambda binding: binding.span)
        return [(", ".join(self.keys(binding.keys) for binding in run), span) for span, run in runs]

    def over_range(self, letters: str, span: tree.Span) -> str:
        assert span.hi is not None
        if self.is_set(span):
            return f"{letters} {self.symbol('in')} {self.write(span.hi)}"
        return self.form("range", letters, self.write(span.lo or ONE), self.write(span.hi))

    def ranges(self, loops: tree.Loops) -> str:
        parts = [self.over_range(letters, span) for letters, span in self.by_range(loops)]
        return self.form("comma").join(parts if loops.condition is None else [*parts, self.condition(loops.condition)])

    def ranging(self, text: str, loops: tree.Loops | None) -> str:
        """Return a formula that holds for every value of some indices."""
        ranges = self.ranges(loops) if loops else ""
        return self.form("for", text, ranges) if ranges else text
