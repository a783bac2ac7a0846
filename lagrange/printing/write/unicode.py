"""Mathematics in plain Unicode, for a terminal."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from textwrap import indent

from lagrange import tree
from lagrange.atoms.base import forms_of
from lagrange.atoms.typesetting import Glyphs
from lagrange.printing.write.mathematics import Mathematics, Row
from lagrange.printing.write.names import LETTERS
from lagrange.printing.write.piecewise import PiecewiseFunction
from lagrange.printing.write.typesetter import ONE
from lagrange.syntax.notation import Level, Written
from lagrange.syntax.traversal import descendants
from lagrange.syntax.wrapping import WIDTH, visible_length, wrap

_LOWERED = dict(zip("0123456789+−aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True))
_RAISED = dict(zip("0123456789+−abcdefghijklmnoprstuvwxyz", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ", strict=True))
_FRACTIONS = {"1/2": "½", "1/3": "⅓", "2/3": "⅔", "1/4": "¼", "3/4": "¾"}
_ACCENTS = {
    "": "",
    "bar": "\N{COMBINING MACRON}",
    "overline": "\N{COMBINING MACRON}",
    "underline": "\N{COMBINING LOW LINE}",
    "hat": "\N{COMBINING CIRCUMFLEX ACCENT}",
    "tilde": "\N{COMBINING TILDE}",
}
_BIG_OPERATORS = {"sum": "∑", "prod": "∏"}
_FENCES = {"<>": "⟨⟩", "|": "||", "||": "‖‖"}
_OVER_BRACKETS = re.compile(r"/\([^()]*\)$")
"""What followed it directly would read as a part of the divisor."""
_BRACED = re.compile(r"\{[^{}]*\}")
_WORD = re.compile(r"[^\W\d]{2}|_")


def _small(text: str, letters: dict[str, str]) -> str | None:
    """Return the text in small letters, if Unicode has them all and no word would be spelt out in them."""
    text = text.replace(" ", "")
    fits = all(character in letters for character in text) and not _WORD.search(text)
    return "".join(letters[character] for character in text) if fits else None


class Unicode(Mathematics):
    symbols = {
        "-": "−",
        "==": "=",
        "<=": "≤",
        ">=": "≥",
        "!=": "≠",
        "<<": "⪯",
        ">>": "⪰",
        "pd": "≻",
        "nd": "≺",
        "in": "∈",
        "not in": "∉",
        "within": "⊆",
        "cap": " ∩ ",
        ".*": " ⊙ ",
        "./": " ⊘ ",
    }
    forms = {
        "transpose": "#1ᵀ",
        "fro": "#1_F",
        "nuc": "#1_*",
        "total": "𝟏ᵀ#1",
        "function": "#1",
        "range": "#1 = #2..#3",
        "star": "*",
        "subdifferential": "∂#1",
        "dot": "·",
        "extremum": "#1_{#2}",
        "gap": ",  ",
        "provided": "#1  if #2",
        "comma": ", ",
        "for": "#1  for #2",
        "comprehension": "#1_{#2}",
        "tag": "#1: #2",
        "reals": "ℝ",
        "integers": "ℤ",
        "symmetric": "𝕊",
        "indices": "{#1..#2}",
        "default": "#1 by default",
        "sum": "∑",
        "by": "×",
        "objective": "#1 #2",
    }

    def form(self, key: str, *parts: str) -> str:
        if key != "space":
            return super().form(key, *parts)
        space, sizes = parts
        small = [_small(size, _RAISED) for size in sizes.split("×")]
        if all(small):
            return space + "ˣ".join(filter(None, small))
        return f"{space}^{sizes}" if sizes.isidentifier() or _BRACED.fullmatch(sizes) else f"{space}^({sizes})"

    def fence(self, text: str, kind: str) -> str:
        ends = _FENCES.get(kind, kind)
        return ends[0] + text + ends[1]

    def word(self, text: str) -> str:
        return text

    def words(self, text: str) -> str:
        return text

    def number(self, node: tree.Number) -> Written:
        text, level = super().number(node)
        return (_FRACTIONS[text], Level.POWER) if text in _FRACTIONS else (text, level)

    def name(self, node: tree.Name) -> Written:
        spelling = self.names.spelling(node.name)
        if spelling.argument and node.name not in self.names.lookalikes:
            stem = LETTERS.get(spelling.stem, spelling.stem) + _ACCENTS[spelling.accent]
            return f"{stem}({self.write(tree.Name(spelling.argument))})", Level.ATOM
        if node.name == "inf" or node.name in self.names.lookalikes or not spelling.is_letter:
            return "∞" if node.name == "inf" else node.name, Level.ATOM
        text, tail = LETTERS.get(spelling.stem, spelling.stem) + _ACCENTS[spelling.accent], spelling.tail
        # A composed letter, such as â, could be another name.
        if spelling.accent and unicodedata.normalize("NFC", text) in self.names.declared:
            return node.name, Level.ATOM
        if not tail.isdigit():
            return text + (tail and "_" + LETTERS.get(tail, tail)), Level.ATOM
        digits = "".join((_RAISED if spelling.raised else _LOWERED).get(digit, digit) for digit in tail)
        return (f"{text}⁽{digits}⁾", Level.POWER) if spelling.raised else (text + digits, Level.ATOM)

    def subscript(self, node: tree.Subscript) -> Written:
        if not isinstance(node.base, tree.Name):
            return super().subscript(node)
        base = self.write(node.base)
        if visible_length(base) > 1:
            return f"{base}[{self.listed(node.indices)}]", Level.ATOM
        return self.subscripted(base, node.indices), Level.ATOM

    def subscripted(self, base: str, indices: Sequence[tree.Node]) -> str:
        texts = list(map(self.write, indices))
        small = [_small(text, _LOWERED) for text in texts]
        # x[1, 2] and x[2, i] side by side would read as x[12] and x[2*i].
        distinct = all(len(text) == 1 for text in texts) and all(map(str.isalpha, texts[:-1]))
        if all(small) and (len(texts) == 1 or distinct):
            return base + "".join(filter(None, small))
        if base.endswith("‖") and len(texts) == 1:
            return base + ("∞" if texts == ["∞"] else "_" + self.write(indices[0], Level.POWER))
        if base.endswith("‖"):
            return f"{base}_{{{', '.join(texts)}}}"
        return f"{base}[{', '.join(texts)}]"

    def superscripted(self, base: str, exponent: tree.Node, entrywise: bool = False) -> str:
        small = _small(self.write(exponent), _RAISED)
        return base + ("∘" if entrywise else "") + (small or "^" + self.write(exponent, Level.POWER))

    def _is_letter(self, node: tree.Node) -> bool:
        """Return whether it can stand next to another factor without the two reading as one word."""
        while isinstance(node, tree.Transpose | tree.Subscript | tree.Power):
            node = node.operand if isinstance(node, tree.Transpose) else node.base
        if isinstance(node, tree.Name):
            spelling = self.names.spelling(node.name)
            is_short = spelling.is_letter and (not spelling.tail or spelling.tail.isdigit())
            return is_short and node.name not in self.names.lookalikes
        if isinstance(node, tree.Call):
            typeset = forms_of(node.function).typeset
            return typeset is not None and typeset.adjoins
        return True

    def juxtaposed(self, left: str, right: str, nodes: tuple[tree.Node, tree.Node]) -> str:
        if left in _FRACTIONS.values() and not right[0].isdigit():
            return left + right
        if "/" in left.rpartition(")")[2]:
            left = self.bracket(left)
        letters = [node.name for node in nodes if isinstance(node, tree.Name)]
        spells_a_name = len(letters) == 2 and "".join(letters) in self.names.declared
        if _OVER_BRACKETS.search(left) or left[-2:-1] == "√" or spells_a_name:
            return f"{left}·{right}"
        if right.startswith(("𝟏", "𝟎")) and (self._is_letter(nodes[0]) or left.endswith(")")):
            return left + right
        if right.startswith(("∑", "∏", "log ")) or (left.endswith("ᵀ") and not self._is_letter(nodes[1])):
            return f"{left} {right}"
        touching = all(map(self._is_letter, nodes)) or left.endswith(("ᵀ", ")")) or isinstance(nodes[0], tree.Number)
        touching &= not re.search(r"\d[eE][-+]?\d+$", left)
        return left + right if touching and not right[0].isdigit() and "^" not in left[-8:] else f"{left}·{right}"

    def divided(self, top: Written, bottom: tree.Node) -> Written:
        text, level = top
        reaches = level == Level.PRODUCT and any(
            sign in text for sign in ("∑", "∏", "max", "min", "mean", "log ", "det ")
        )
        quotient = (
            f"{self.bracket(text) if level < Level.PRODUCT or reaches else text}/{self.write(bottom, Level.POWER)}"
        )
        return (_FRACTIONS[quotient], Level.POWER) if quotient in _FRACTIONS else (quotient, Level.PRODUCT)

    def _is_evident(self, binding: tree.Binding, body: tree.Node) -> bool:
        """Return whether the index runs over a dim, and every array that it subscripts has that dim there; one must."""
        spans = [
            axis.span
            for part in descendants(body)
            if isinstance(part, tree.Subscript) and isinstance(part.base, tree.Name) and part.base.name in self.arrays
            for index, axis in zip(part.indices, self.arrays[part.base.name].bindings, strict=False)
            if index == tree.Name(binding.index or "")
        ]
        whole = all(span.hi == binding.span.hi and span.lo in (None, ONE) for span in (binding.span, *spans))
        return bool(spans) and whole and binding.span.hi in self.full_sizes

    def big_operator(self, node: tree.Reduction) -> str:
        loops = node.loops
        sign, bindings = _BIG_OPERATORS.get(node.function, node.function), loops.bindings
        if not all(self._is_evident(binding, node.body) for binding in bindings):
            return f"{sign}_{{{self.ranges(loops).replace(' = ', '=').replace(' − ', '−').replace(' + ', '+')}}}"
        # As in a textbook, a range that is all of its dim goes without saying.
        letters = [self.write(tree.Name(binding.index or "")) for binding in bindings]
        small = [_small(letter, _LOWERED) for letter in letters]
        if loops.condition is None and all(small):
            return sign + "".join(filter(None, small))
        condition = "" if loops.condition is None else f": {self.condition(loops.condition)}"
        return f"{sign}_{{{', '.join(letters)}{condition}}}"

    def radical(self, text: str) -> str:
        return "√" + (text if len(text) == 1 else self.bracket(text))

    def glyphs(self, typeset: Glyphs) -> str:
        return typeset.unicode

    def display(self, display: PiecewiseFunction, width: int = WIDTH) -> str:
        head, value = self.formula(display)
        margin, cases = visible_length(head) + 3, self.cases(display)
        lines = wrap(value, 2, width=width - margin - 2).split("\n")
        if cases and display.otherwise is not None:
            conditions = [f"{word} {condition}" for word, condition in cases]
            otherwise = self.write(display.otherwise)
            column = max(visible_length(value), len(otherwise)) + 3
            if margin + column + max(map(len, conditions)) + 2 > width:
                lines += [
                    "  " + line for text in conditions for line in wrap(text, 4, width=width - margin - 4).split("\n")
                ]
                column = len(otherwise) + 3
            else:
                lines = [
                    (" " * column if k else value + " " * (column - visible_length(value))) + text
                    for k, text in enumerate(conditions)
                ]
            lines.append(otherwise.ljust(column) + "otherwise")
            brace = ["⎰", "⎱"] if len(lines) == 2 else ["⎧", "⎨", *"⎪" * (len(lines) - 3), "⎩"]
            lines = [f"{piece} {line}" for piece, line in zip(brace, lines, strict=True)]
        equation = f"{head} = " + ("\n" + " " * margin).join(lines)
        return "\n".join(filter(None, [equation, indent(self.lay_out(self.provisos(display), width - 2), "  ")]))

    def lay_out(self, rows: Sequence[Row], width: int = WIDTH) -> str:
        margin = max((len(row.head) + 2 for row in rows if row.head), default=0)
        bodies = [wrap(row.head.ljust(margin) + row.body, margin + 2, width=width) for row in rows]
        ends = [visible_length(body.rpartition("\n")[2]) for body in bodies]
        column = max((end for end, row in zip(ends, rows, strict=True) if row.note), default=0)
        lines = zip(bodies, ends, rows, strict=True)
        return "\n".join(body + (" " * (column - end + 3) + row.note if row.note else "") for body, end, row in lines)
