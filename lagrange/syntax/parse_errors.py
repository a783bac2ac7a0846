"""What to say when a statement does not fit the grammar."""

from __future__ import annotations

from lark import Token

from lagrange.errors import LagrangeError
from lagrange.syntax.foreign_syntax_hints import foreign_syntax_hint, open_bracket
from lagrange.syntax.suggest import nearest
from lagrange.syntax.tokens import (
    OPENERS,
    OPERAND_ENDS,
    OPERAND_STARTS,
    RESERVED,
    Sentence,
    Source,
    Unfinished,
    outermost,
    touch,
)

_OPERATORS = ("SIGN", "TIMES", "POWER", "RELATION")
_STATEMENT_WORDS = ("model", "dim", "param", "var", "let", "output", "minimize", "maximize", "subject to")
_FOREIGN_WORDS = {
    **dict.fromkeys(("data", "const", "given"), "param"),
    **dict.fromkeys(("expression", "define"), "let"),
    **dict.fromkeys(("st", "subject", "such", "constraint", "constraints", "subjectto"), "subject to"),
    "min": "minimize",
    "max": "maximize",
}
_FORMS = {
    "MODEL": 'a header reads  model name "title"',
    "KIND": "a declaration reads  {0} a, b[n] >= 0",
    "DEFINE": "a definition reads  {0} r = A*x - b  or  {0} r[i in m] = ...",
    "SENSE": "an objective is one expression; constraints go on lines of their own, after  subject to",
}
_CONSTRAINT_FORM = "a constraint reads  label: a <= b  for i in n  dual name, where only a <= b is needed"


def parse_error(source: Source, sentence: Sentence, position: int, expected: set[str]) -> LagrangeError:
    """Return the error for the token at `position`, or for a statement that stops short if there is none."""
    tokens = sentence.tokens
    first = tokens[0]
    if position <= 2 and first.type == "NAME" and (meant := _statement_word(first)):
        return LagrangeError(f"no statement starts with {first}", f"did you mean  {meant}?", source.place(first))
    form = _FORMS.get(first.type, _CONSTRAINT_FORM).format(first)
    if position < len(tokens):
        earlier, later = tokens[:position], tokens[position:]
        cause, mend = foreign_syntax_hint(earlier, later) or _misplaced(earlier, later[0], expected)
        return LagrangeError(cause, mend or form, source.place(tokens[position]))
    last = tokens[-1]
    place = source.at(last.end_line or 1, last.end_column or 1)
    if first.type not in OPENERS and "RELATION" in expected and not any(t.type == "RELATION" for t in tokens):
        return LagrangeError(
            "this is an expression, but no statement: it has no <=, >= or ==",
            "add a relation to make it a constraint; to continue the line above, end that line with an operator",
            source.place(first),
        )
    kind = Unfinished if sentence.last and last.type not in OPERAND_ENDS else LagrangeError
    mend = f"complete it, or remove the  {last}" if last.type in _OPERATORS else form
    return kind(f"the statement stops after  {last}  where {_wanted(expected)} should follow", mend, place)


def refuse_decimal_comma(source: Source, tokens: list[Token]) -> None:
    """Refuse 0,5*x <= 1, which would otherwise be a list of two constraints."""
    if "," not in tokens:
        return
    for before, comma, after in (tokens[k - 1 : k + 2] for k in outermost(tokens) if 0 < k < len(tokens) - 1):
        if comma == "," and before.type == after.type == "NUMBER" and touch(comma, after):
            mend = "write a decimal point, as in 0.5, and nothing between thousands"
            raise LagrangeError("a comma cannot stand in a number", mend, source.place(comma))


def _statement_word(token: Token) -> str | None:
    return _FOREIGN_WORDS.get(token.lower()) or nearest(token, _STATEMENT_WORDS)


def _wanted(expected: set[str]) -> str:
    for kind, words in (("NUMBER", "an expression"), ("RPAREN", "an operator or )"), ("RBRACKET", "an operator or ]")):
        if kind in expected and (kind == "NUMBER" or "$END" not in expected):
            return words
    for kind, words in (("NAME", "a name"), ("IN", "in"), ("RELATION", "a relation, such as =")):
        if kind in expected and "$END" not in expected:
            return words
    return "the end of the statement"


def _misplaced(earlier: list[Token], token: Token, expected: set[str]) -> tuple[str, str]:
    before = earlier[-1] if earlier else None
    in_brackets = open_bracket(earlier) in ("(", "[")
    after_operand = before is not None and before.type in OPERAND_ENDS
    if token.type in OPENERS and after_operand:
        return f"{token} starts a new statement", "put it on a line of its own, or a ; before it"
    if before is not None and before.type in OPENERS and token.type in ("COLON", "RELATION"):
        return f"{token} cannot follow {before}, which is a reserved word", ""
    opens_line = before is None or before.line != token.line
    if token.value in RESERVED and (opens_line or ("NAME" in expected and not after_operand)):
        return f"{token} is a reserved word, and cannot stand here", f"if it is meant as a name, write {token}_"
    if after_operand and token.type in OPERAND_STARTS and earlier[0].type != "MODEL":
        return _missing_operator(earlier, token)
    if token.type == "COLON" and in_brackets:
        return "a : stands for a whole axis, and only by itself", "write a range with two dots, as in x[2..n]"
    if token.type == "RELATION" and before is not None and before.type == "RELATION":
        return f"{before}{token} is not a relation", "write <=, >= or =="
    if token.type == "RELATION" and in_brackets:
        return f"a comparison with {token} cannot stand here", "as a number, 0 or 1, it needs round brackets: (i == j)"
    if token.type == "LBRACE":
        return "curly brackets do not group", "write round ones, as in max(a, b), and square ones, as in x[i]"
    unfinished = before is not None and before.type in _OPERATORS
    mend = f"put one after the  {before}, or remove that" if unfinished else ""
    return f"found  {token}  where {_wanted(expected)} should stand", mend


def _missing_operator(earlier: list[Token], token: Token) -> tuple[str, str]:
    left, right = _last_operand(earlier), {"LPAREN": "(...)", "LBAR": f"{token}...{token}"}.get(token.type, token)
    if len(earlier) == 1 and earlier[0].type == token.type == "NAME":
        words = ", ".join(_STATEMENT_WORDS)
        return f"no statement starts with {left}", f"the keywords are {words}; a label needs a colon, and a product a *"
    mend = f"for a product, write  {left}*{right}"
    if token == "1":
        mend = f"for a vector of ones, write  {left}*ones(n)"
    elif open_bracket(earlier) == "[":
        mend = f"write  {left}, {right}  for two entries, or  {left}*{right}  for a product"
    elif any(other.type == "RELATION" for other in earlier) and not open_bracket(earlier):
        mend += "; another constraint needs a line of its own"
    return f"an operator is missing between {left} and {right}", mend


def _last_operand(earlier: list[Token]) -> str:
    """Return the last operand, with what its brackets hold left out."""
    *others, last = earlier
    marks = ""
    while last.type in ("PRIME", "SUPERSCRIPT"):
        marks, last = last + marks, others.pop()
    return {")": "(...)", "]": "[...]"}.get(last, last) + marks
