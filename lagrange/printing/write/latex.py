"""Mathematics in LaTeX. It needs amsmath and amssymb, and keeps to what MathJax and latex2mathml know."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

from lagrange import tree
from lagrange.atoms.typesetting import Glyphs
from lagrange.printing.write.latex_breaks import LINE_WIDTH, broken, width_of
from lagrange.printing.write.mathematics import RECOVER, Mathematics, Row
from lagrange.printing.write.names import GREEK, LETTERS
from lagrange.printing.write.piecewise import PiecewiseFunction
from lagrange.syntax.notation import Level, Written, is_quotient
from lagrange.syntax.stacks import is_matrix

_COMMANDS = {letter: rf"\{name}" for name, letter in GREEK.items()} | {
    "ε": r"\varepsilon",
    "ϵ": r"\epsilon",
    "φ": r"\varphi",
    "ϕ": r"\phi",
    "ϑ": r"\vartheta",
    "µ": r"\mu",
    "ℓ": r"\ell",
    "ς": r"\varsigma",
    "ϖ": r"\varpi",
    "ϱ": r"\varrho",
    "ϰ": r"\varkappa",
    "ϝ": r"\digamma",
}
# TeX has no commands for the Greek letters that look like Latin ones; these are upright, and Latin ones are italic.
_COMMANDS |= {greek: rf"\mathrm{{{latin}}}" for greek, latin in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)}
_SIGNS = {
    "≤": r"\le",
    "≥": r"\ge",
    "≠": r"\ne",
    "−": "-",
    "∞": r"\infty",
    "‖": r"\|",
    "∈": r"\in",
    "∑": r"\sum",
    "≈": r"\approx",
}
_SIGNS |= {lowered: f"_{digit}" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")}
_ACUTE = "\N{COMBINING ACUTE ACCENT}"
_TEXT_ESCAPES = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_FENCES = {
    "{}": (r"\{", r"\}"),
    "<>": (r"\langle ", r"\rangle "),
    "|": (r"\lvert ", r"\rvert "),
    "||": (r"\lVert ", r"\rVert "),
}
_READS_ON = re.compile(r"\\(?:sum|prod|max|min|log |det )")
GAP = "[2ex]"
_MOST_MATRIX_COLUMNS = 10
_LONGEST_COLUMN = 6
_WIDEST_SYMBOL, _WIDEST_COEFFICIENT, _WIDEST_GAP = 3, 14, 16
_WIDEST_UNBROKEN = 0.7 * LINE_WIDTH


def escape_text(text: str) -> str:
    """Escape a user's words for LaTeX's text mode."""
    return "".join(
        _TEXT_ESCAPES.get(character) or (f"${command}$" if (command := _command(character)) else character)
        for character in " ".join(text.split())
        if character.isprintable()
    )


def _command(character: str) -> str:
    """Return a Greek letter or a sign for mathematics mode; nothing for what pdflatex reads as text."""
    if character in _COMMANDS or character in _SIGNS:
        return _COMMANDS.get(character) or _SIGNS[character]
    letter, *marks = list(unicodedata.normalize("NFKD", character))
    if letter not in _COMMANDS:
        return ""
    return rf"\{'acute' if marks == [_ACUTE] else 'ddot'}{{{_COMMANDS[letter]}}}" if marks else _COMMANDS[letter]


def _letters(text: str, font: str) -> str:
    """Write a name in mathematics mode, where only ASCII letters may stand for themselves."""
    parts = []
    for plain, run in groupby(text, lambda character: character.isascii()):
        letters = "".join(run)
        if plain:
            parts.append(rf"\{font}{{{re.sub(r'[^A-Za-z0-9_ ]', '', letters).replace('_', chr(92) + '_')}}}")
        else:
            parts += [(_command(letter) or rf"\text{{{letter}}}") + " " for letter in letters]
    return "".join(parts).strip()


class Latex(Mathematics):
    symbols = {
        "==": "=",
        "<=": r"\le",
        ">=": r"\ge",
        "!=": r"\ne",
        "<<": r"\preceq",
        ">>": r"\succeq",
        "pd": r"\succ",
        "nd": r"\prec",
        "≻": r"\succ",
        "≺": r"\prec",
        ".*": r" \odot ",
        "./": r" \oslash ",
        "..": "{:}",
        "in": r"\in",
        "not in": r"\notin",
        "within": r"\subseteq",
        "cap": r" \cap ",
        "and": r"\land",
        "or": r"\lor",
        "not": r"\lnot",
    }
    forms = {
        "transpose": r"#1^{\top}",
        "fro": "#1_{F}",
        "nuc": "#1_{*}",
        "total": r"\mathbf{1}^{\top} #1",
        "function": "#1",
        "tag": r"#1\colon #2",
        "range": r"#1 = #2, \dots, #3",
        "star": "^{*}",
        "subdifferential": r"\partial #1",
        "dot": r"\cdot",
        "extremum": r"\#1_{#2}",
        "gap": r", \quad ",
        "provided": r"#1 \quad \text{if } #2",
        "comma": r",\; ",
        "for": r"#1, \quad #2",
        "comprehension": "#1_{#2}",
        "reals": r"\mathbb{R}",
        "integers": r"\mathbb{Z}",
        "symmetric": r"\mathbb{S}",
        "objective": r"\text{#1} \quad #2",
        "space": "#1^{#2}",
        "indices": r"\{#1, \dots, #2\}",
        "default": r"#1 \text{ by default}",
        "sum": r"\sum",
        "by": r" \times ",
    }
    small = False
    """Inside a subscript or an exponent, where fractions lie on their side."""

    def script(self, nodes: Sequence[tree.Node]) -> str:
        outer, self.small = self.small, True
        texts = list(map(self.write, nodes))
        self.small = outer
        adjacent = all(len(text) == 1 and text.isalpha() for text in texts)
        return "".join(texts) if adjacent else ",".join(texts)

    def fence(self, text: str, kind: str) -> str:
        opener, closer = _FENCES.get(kind) or (kind[0], kind[1])
        tall = any(command in text for command in (r"\sum", r"\prod", r"\frac"))
        # Fixed sizes, unlike \left and \right, let a line break between them.
        if r"\begin" in text or (tall and kind in _FENCES and width_of(text) < _WIDEST_UNBROKEN):
            opener, closer = r"\left" + opener, r"\right" + closer
        elif tall:
            opener, closer = r"\Bigl" + opener, r"\Bigr" + closer
        return (opener + text + closer).strip()

    def word(self, text: str) -> str:
        return _letters(text, "mathrm")

    def words(self, text: str) -> str:
        return rf"\text{{{' ' * text.startswith(' ')}{escape_text(text)}{' ' * text.endswith(' ')}}}"

    def text(self, node: tree.Text) -> Written:
        return self.words(node.text), Level.ATOM

    def number(self, node: tree.Number) -> Written:
        if is_quotient(node) and not self.small:
            return rf"\tfrac{{{node.value.numerator}}}{{{node.value.denominator}}}", Level.POWER
        text, level = super().number(node)
        digits, _, exponent = text.lower().partition("e")
        if not exponent:
            return text, level
        power = f"10^{{{int(exponent)}}}"
        return (power, Level.POWER) if digits == "1" else (rf"{digits} \cdot {power}", Level.PRODUCT)

    def named(self, name: str, indices: Sequence[tree.Node] = ()) -> str:
        below = [self.script(indices)] if indices else []
        if name in self.names.lookalikes:
            return _letters(name, "mathit") + "".join(f"_{{{script}}}" for script in below)
        spelling = self.names.spelling(name if name in _COMMANDS else unicodedata.normalize("NFKC", name))
        text = self._stem(spelling.stem, "mathit")
        text = rf"\{spelling.accent}{{{text}}}" if spelling.accent else text
        if spelling.raised:
            text += f"^{{({self._stem(spelling.tail, 'mathrm')})}}"
        elif spelling.is_limit:
            text += rf"^{{\{spelling.tail}}}"
        elif spelling.tail:
            below.insert(0, self._stem(spelling.tail, "mathrm"))
        text += f"_{{{','.join(below)}}}" if below else ""
        return f"{text}({self.named(spelling.argument)})" if spelling.argument else text

    def _stem(self, text: str, font: str) -> str:
        if text in GREEK or text == "inf":
            return r"\infty" if text == "inf" else "\\" + text
        if text in LETTERS:
            return _COMMANDS[LETTERS[text]]
        return text if re.fullmatch("[A-Za-z]|[0-9]+", text) else _letters(text, font)

    def name_level(self, name: str) -> Level:
        """A name with a superscript needs brackets before it takes another."""
        spelling = self.names.spelling(name)
        return Level.POWER if spelling.raised or spelling.is_limit else Level.ATOM

    def name(self, node: tree.Name) -> Written:
        return self.named(node.name), self.name_level(node.name)

    def subscript(self, node: tree.Subscript) -> Written:
        if isinstance(node.base, tree.Name):
            if self.small and not self.names.spelling(node.base.name).is_letter:  # a look-up, such as head(e)
                return self.named(node.base.name) + self.bracket(self.listed(node.indices)), Level.ATOM
            return self.named(node.base.name, node.indices), self.name_level(node.base.name)
        return super().subscript(node)

    def span(self, node: tree.Span) -> Written:
        return (r"\cdot", Level.ATOM) if node.hi is None else super().span(node)

    def subscripted(self, base: str, indices: Sequence[tree.Node]) -> str:
        if base.startswith(r"\mathbf") and base.endswith("}") and len(indices) == 2:
            return base + "_{" + self.form("by").join(self.write(size, Level.PRODUCT) for size in indices) + "}"
        return f"{base}_{{{self.script(indices)}}}"

    def superscripted(self, base: str, exponent: tree.Node, entrywise: bool = False) -> str:
        ring = r"\circ " if entrywise else ""
        return f"{base}^{{{ring}{self.script((exponent,))}}}"

    def juxtaposed(self, left: str, right: str, nodes: tuple[tree.Node, tree.Node]) -> str:
        # In a subscript, two letters side by side would read as two indices.
        letters = self.small and all(isinstance(node, tree.Name) for node in nodes)
        if letters or right[0] in "0123456789." or right.startswith(r"\tfrac") or (self.small and "/" in left):
            return rf"{left} \cdot {right}"
        words = right.startswith((r"\mathit", r"\mathrm")) or r"\mathit" in self.write(nodes[0])[:8]
        return rf"{left}\, {right}" if words and not left.endswith(r"\top}") else f"{left} {right}"

    def divided(self, top: Written, bottom: tree.Node) -> Written:
        text, level = top
        below = self.write(bottom)
        if self.small or (width_of(text) > LINE_WIDTH and width_of(below) > _WIDEST_COEFFICIENT):
            reaches = level < Level.PRODUCT or (level == Level.PRODUCT and _READS_ON.search(text))
            return f"{self.bracket(text) if reaches else text} / {self.write(bottom, Level.POWER)}", Level.PRODUCT
        if _takes_coefficient(text, below):
            factor = self.bracket(text) if level < Level.PRODUCT else text
            dot = r" \cdot " if factor[0].isdigit() or factor.startswith(r"\tfrac") else " "
            return self.divided(("1", Level.ATOM), bottom)[0] + dot + factor, Level.PRODUCT
        command = r"\tfrac" if (text + below).isdigit() else r"\frac"
        return f"{command}{{{text}}}{{{below}}}", Level.POWER

    def big_operator(self, node: tree.Reduction) -> str:
        function, loops = node.function, node.loops
        outer, self.small = self.small, True
        if function in ("sum", "prod"):
            signs: list[str] = []
            groups = self.by_range(loops)
            for letters, span in groups:
                start = "1" if span.lo is None else self.write(span.lo)
                below, above = f"{letters}={start}", self.write(span.hi or span)
                if self.is_set(span):
                    below, above = self.over_range(letters, span), ""
                if len(signs) == len(groups) - 1 and loops.condition is not None:
                    below = rf"\substack{{{below} \\ {self.condition(loops.condition)}}}"
                signs.append(rf"\{function}_{{{below}}}" + (above and f"^{{{above}}}"))
            text = " ".join(signs)
        else:
            text = rf"{self.operator(function)}_{{{self.ranges(loops)}}}"
        self.small = outer
        return text

    def radical(self, text: str) -> str:
        return rf"\sqrt{{{text}}}"

    def glyphs(self, typeset: Glyphs) -> str:
        return typeset.latex

    def form(self, key: str, *parts: str) -> str:
        if key == "function":
            return parts[0].replace(r"\mathrm", r"\operatorname")
        return super().form(key, *parts)

    def stack(self, node: tree.Stack) -> Written:
        value = self.values.get(id(node))
        if is_matrix(node):
            rows = [row.items for row in node.items if isinstance(row, tree.Stack)]
        elif value is not None and value.row:
            rows = [node.items]
        elif self.small or len(node.items) > _LONGEST_COLUMN:
            return self.bracket(self.form("comma").join(map(self.write, node.items))), Level.ATOM
        else:
            rows = [(item,) for item in node.items]
        body = r" \\ ".join(_guarded(" & ".join(map(self.write, row))) for row in rows)
        columns = max(map(len, rows))
        if columns > _MOST_MATRIX_COLUMNS:
            return self.fence(rf"\begin{{array}}{{{'c' * columns}}} {body} \end{{array}}", "[]"), Level.ATOM
        return rf"\begin{{bmatrix}} {body} \end{{bmatrix}}", Level.ATOM

    def display(self, display: PiecewiseFunction) -> str:
        head, value = self.formula(display)
        room, cases = max(LINE_WIDTH + 8 - width_of(head), LINE_WIDTH / 2), self.cases(display)
        lines = _continued(value, room - 3 if cases else room)
        if cases and display.otherwise is not None:
            conditions = [rf"\text{{{word} }} {condition}" for word, condition in cases]
            otherwise = self.write(display.otherwise)
            if len(lines) == 1 and width_of(value) + max(map(width_of, conditions)) + 8 <= room:
                rows = [f"{'' if k else value} & {text}" for k, text in enumerate(conditions)]
                rows.append(rf"{otherwise} & \text{{otherwise}}")
            else:
                rows = [*lines, *(rf"\qquad {line}" for text in conditions for line in _continued(text, room - 8))]
                rows.append(rf"{otherwise} \quad \text{{otherwise}}")
            body = " \\\\\n".join(rf"\displaystyle {row}" if r"\sum" in row else _guarded(row) for row in rows)
            lines = [f"\\begin{{cases}}\n{body}\n\\end{{cases}}"]
        equation = [f"{head} = {{}} & {_unary(lines[0])}", *(f"& {line}" for line in lines[1:])]
        return _aligned([*equation, *_lines(self.provisos(display))])

    def lay_out(self, rows: Sequence[Row]) -> str:
        """Write the rows as an `aligned` block, for mathematics mode."""
        return _aligned(_lines(rows))


def _takes_coefficient(top: str, bottom: str) -> bool:
    """Return whether a quotient reads better as 1/b times its top: one that is tall, long, or merely halved."""
    if width_of(bottom) > _WIDEST_COEFFICIENT or r"\sum" in bottom:
        return False
    if bottom.isdigit() and not top[0].isdigit():
        return width_of(top) > _WIDEST_SYMBOL
    return r"\begin" in top or r"\sum" in top or width_of(top) > LINE_WIDTH / 2


def _aligned(lines: Sequence[str]) -> str:
    """A gap sets the outputs apart from the constraints."""
    outputs = rf"\text{{{RECOVER}}}"
    body = " \\\\\n".join(lines).replace(f"\n{outputs}", f"{GAP}\n{outputs}")
    return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"


def _continued(formula: str, room: float) -> list[str]:
    first, *more = broken(formula, room)
    return [first, *(rf"\quad {'{}' if line[0] in '+-' else ''}{line}" for line in more)]


def _unary(line: str) -> str:
    """After an ampersand a minus would be spaced as a subtraction."""
    return "{-}" + line[1:] if line.startswith("-") else line


def _lines(rows: Sequence[Row]) -> list[str]:
    """Notes stand in a column, but a single note stays by its row if a wide row would push it far away."""
    widest = [max((width_of(row.body) for row in rows if bool(row.note) == kind), default=0) for kind in (False, True)]
    has_column = sum(bool(row.note) for row in rows) > 1 or min(widest[0], LINE_WIDTH) - widest[1] < _WIDEST_GAP
    noted = max((width_of(row.note) + 2 for row in rows if row.note), default=0)
    lines = []
    for row in rows:
        first, *more = _continued(row.body, max(LINE_WIDTH - noted * bool(has_column or row.note), LINE_WIDTH / 2))
        head = rf"\text{{{row.head}}} \quad " if row.head else ""
        lines += [f"{head}& {_unary(first)}", *(f"& {line}" for line in more)]
        lines[-1] += row.note and (" && " if has_column else r" \qquad ") + row.note
    return lines


def _guarded(row: str) -> str:
    r"""After \\, a square bracket would be read as a length."""
    return "{}" + row if row.startswith("[") else row
