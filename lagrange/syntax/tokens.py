"""Tokens, and the rules that cut them into statements."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from lark import Token, UnexpectedCharacters

from lagrange.errors import LagrangeError, Place
from lagrange.syntax import limits
from lagrange.syntax.grammar import grammar
from lagrange.syntax.vocabulary import complex_refusal

RESERVED = frozenset(
    {"model", "dim", "param", "var", "let", "output", "minimize", "maximize", "minimise", "maximise"}
    | {"for", "in", "if", "and", "or", "not", "dual", "default", "inf"}
)
OPENERS = frozenset({"MODEL", "KIND", "DEFINE", "SENSE"})
OPENING = frozenset({"LPAREN", "LBRACKET", "LBRACE", "LANGLE", "LBAR", "LINTERVAL"})
CLOSING = frozenset({"RPAREN", "RBRACKET", "RBRACE", "RANGLE", "RBAR", "RINTERVAL"})
OPERAND_STARTS = ("NUMBER", "NAME", "LPAREN", "LBAR", "LANGLE")
OPERAND_ENDS = CLOSING | {"NUMBER", "NAME", "PRIME", "SUPERSCRIPT"}

_PLAIN = {
    **dict.fromkeys("≤⩽", "<="),
    **dict.fromkeys("≥⩾", ">="),
    **dict.fromkeys("⪯≼", "<<"),
    **dict.fromkeys("⪰≽", ">>"),
    **dict.fromkeys("−–", "-"),
    **dict.fromkeys("·⋅×∗", "*"),
    "∥": "‖",
    "≠": "!=",
    "⊙": ".*",
    "**": "^",
    ".**": ".^",
    "∞": "inf",
    "minimise": "minimize",
    "maximise": "maximize",
}
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">", "⟨": "⟩"}
_JOINERS = frozenset(
    {"SIGN", "TIMES", "POWER", "RELATION", "_COMMA", "_DOTS", "FOR", "IN", "_IF", "_AND", "_OR", "DUAL", "DEFAULT"}
)
_WANT_MORE = _JOINERS | {"COLON", "SENSE", "NOT"}
_METHOD = re.compile(r"\.([^\W\d]\w*)\(")
_INNER_PRODUCT = re.compile(r"<[^\W\d][^<>=\n]*,[^<>=\n]*>")
_ADJOINT = re.compile(r"†|\.(H|conj|real|imag)\b")
_STRAY_MENDS = {
    '"': 'close the text with " on the same line',
    ".": "a digit must follow a decimal point, as in 1.0; a range is 1..n, and a transpose is A' or A.T",
    "&": "write  and  between conditions",
    "%": "a comment starts with #, and a remainder is mod(a, n)",
    "\\": "a line goes on by itself after an operator or inside brackets; LaTeX commands are not read",
    "$": "LaTeX is not read: write the formula with no $ around it",
    "√": "write sqrt(x)",
    **dict.fromkeys("⊆⊂", "write  set VEG within OILS"),
    **dict.fromkeys("∪∩∖", "sets take no operators: write a filter, such as  if i in S or i not in T"),
}


class Unfinished(LagrangeError):
    """The text stops inside a statement, so another line might mend it."""


@dataclass
class Sentence:
    """A sentence holds the tokens of one statement, and the comments beside them."""

    tokens: list[Token] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    last: bool = False


def touch(before: Token, after: Token) -> bool:
    return before.end_pos == after.start_pos


def supplied(kind: str, text: str, at: Token) -> Token:
    """Return a token that was not typed, at the place of one that was."""
    return Token.new_borrow_pos(kind, text, at)


def retyped(token: Token, kind: str, value: str | None = None) -> Token:
    result = supplied(kind, str(token), token)
    result.value = value or token.value
    return result


def outermost(tokens: Sequence[Token], start: int = 0) -> Iterator[int]:
    """Yield the positions from `start` on that are in no bracket opened since, up to the end of the one around them."""
    depth = 0
    for k in range(start, len(tokens)):
        if not depth:
            yield k
        depth += (tokens[k].type in OPENING) - (tokens[k].type in CLOSING)
        if depth < 0:
            return


def closer_of(tokens: Sequence[Token], start: int) -> int:
    *_, end = outermost(tokens, start + 1)
    return end


class Source:
    def __init__(self, text: str, name: str = "") -> None:
        if len(text) > limits.MOST_CHARACTERS:
            raise LagrangeError(
                f"{name or 'the model'} is longer than {limits.MOST_CHARACTERS:,} characters, which is the limit",
                "declare large arrays with param, and pass them as data",
            )
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.name = name
        self.lines = self.text.split("\n")

    def at(self, line: int, column: int) -> Place:
        return Place(line, column, self.name, self.lines[line - 1])

    def place(self, token: Token) -> Place:
        return self.at(token.line or 1, token.column or 1)

    def spanned(self, tokens: Sequence[Token]) -> str:
        """Return the text that was typed from the first of the tokens to the last."""
        return self.text[tokens[0].start_pos : tokens[-1].end_pos] if tokens else ""

    def tokens(self) -> Iterator[Token]:
        """Return the tokens. Each has the plain spelling as its `value`, and is itself the text that was typed."""
        try:
            lexer: Any = grammar().parse_interactive(self.text, "layout").lexer_thread
            for token in lexer.lex(None):
                token.value = _PLAIN.get(token.value, token.value)
                if token == "∉":
                    yield supplied("NOT", "not", token)
                yield token
        except UnexpectedCharacters as stray:
            if _ADJOINT.match(self.text, stray.pos_in_stream or 0):
                raise complex_refusal(self.at(stray.line, stray.column)) from None
            character = self.text[stray.pos_in_stream or 0]
            shown = character if character.isprintable() else f"U+{ord(character):04X}"
            if not character.isascii() and (title := unicodedata.name(character, "")):
                shown += f" ({title.lower()})"
            cause = "this quotation mark is never closed" if character == '"' else f"{shown} has no meaning here"
            mend = _STRAY_MENDS.get(character, "remove it")
            if method := _METHOD.match(self.text, stray.pos_in_stream or 0):
                mend = f"a function takes all its arguments in its brackets, with nothing in front: {method[1]}(...)"
            raise LagrangeError(cause, mend, self.at(stray.line, stray.column)) from None

    def sentences(self) -> Iterator[Sentence]:
        current, opened, line_ended = Sentence(), list[Token](), False
        for token in self.tokens():
            if token.type == "NEWLINE":
                line_ended = True
            elif token.type == "COMMENT":
                if not line_ended:
                    current.comments.append(token[1:].strip())
            else:
                if token.type == "RELATION":
                    token = self._as_angle_bracket(token, current.tokens, opened, line_ended)
                is_inner = token.type == "SUBJECT" and opened[-1:] == ["("] and "over" in current.tokens
                divides = (token.type == "SUBJECT" and not is_inner) or (
                    token.type == "SEMICOLON" and opened[-1:] != ["["]
                )
                if opened and (divides or (line_ended and token.type in OPENERS)):
                    raise self._unclosed(opened[-1], token)
                if divides or (line_ended and not opened and not self._continues(current.tokens, token)):
                    if current.tokens:
                        yield current
                    current = Sentence()
                if not divides:
                    self._match_bracket(token, opened, current.tokens)
                    current.tokens.append(token)
                line_ended = False
        if opened:
            raise self._unclosed(opened[-1], None)
        if current.tokens:
            current.last = True
            yield current

    def _as_angle_bracket(self, sign: Token, statement: list[Token], opened: list[Token], line_ended: bool) -> Token:
        """Return the signs of <x, y> as brackets. A relation has an operand before it, and this < has none."""
        if sign == ">" and opened[-1:] == ["<"]:
            return retyped(sign, "RANGLE")
        after_operand = bool(statement) and statement[-1].type in (*OPERAND_ENDS, "BAR", "ORDER", "STRING")
        if after_operand and (opened or not line_ended or statement[0].type in ("KIND", "DEFINE")):
            return sign
        return retyped(sign, "LANGLE") if _INNER_PRODUCT.match(self.text, sign.start_pos or 0) else sign

    def _continues(self, statement: list[Token], token: Token) -> bool:
        """Return whether the line that starts with `token` belongs to the statement before it."""
        if not statement or token.type in OPENERS:
            return False
        if statement[-1].type in _WANT_MORE:
            return True
        if token.value != "-" or statement[0].type in OPENERS:
            return token.type in _JOINERS or token.type == "STRING"
        if self._indent(token) > self._indent(statement[0]):
            raise LagrangeError(
                "this line starts with -, so it could continue the constraint above or start a new one",
                "to continue, move the - to the end of the line above; for a new constraint, indent it like that one",
                self.place(token),
            )
        return False

    def _indent(self, token: Token) -> int:
        place = self.place(token)
        return len(place.text[: place.column - 1].expandtabs(4))

    def _match_bracket(self, token: Token, opened: list[Token], statement: list[Token]) -> None:
        if token.type in OPENING:
            in_interval = bool(statement) and statement[-1].type == "IN" and token in "(["
            opened.append(retyped(token, "LINTERVAL") if in_interval else token)
            if len(opened) > limits.MOST_BRACKETS:
                error = limits.too_deep()
                error.place = self.place(token)
                raise error
        elif token.type in CLOSING:
            if not opened:
                raise LagrangeError(f"this {token} closes nothing", "remove it, or open it earlier", self.place(token))
            opener = opened.pop()
            if _CLOSERS[opener] != token and not (opener.type == "LINTERVAL" and token in ")]"):
                raise LagrangeError(
                    f"this {token} does not match the {opener} at line {opener.line}, column {opener.column}",
                    f"close that with {_CLOSERS[opener]} first",
                    self.place(token),
                )

    def _unclosed(self, opener: Token, found: Token | None) -> LagrangeError:
        kind = Unfinished if found is None else LagrangeError
        return kind(f"this {opener} is never closed", f"add the missing {_CLOSERS[opener]}", self.place(opener))
