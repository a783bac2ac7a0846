"""Slips that come from the habits of paper, MATLAB, Python and other modelling languages."""

from __future__ import annotations

from collections.abc import Sequence

from lark import Token

from lagrange.atoms import FUNCTIONS
from lagrange.syntax.vocabulary import is_attribute, is_function

Complaint = tuple[str, str]
"""The cause and the mend."""

_RANGE = "a range follows its formula, as in  sum(x[i] for i in 1..n)  or  x[i] <= 1  for i in n, j in m"
SET_OPERATORS = {
    "diff": "write  i in {0} if i not in {1}",
    "inter": "write  i in {0} if i in {1}",
    "union": "run over a set that holds both, and add  if i in {0} or i in {1}",
    "cross": "write  i in {0}, j in {1}",
}


def open_bracket(earlier: Sequence[Token]) -> str:
    """Return the innermost bracket that is open, if there is one."""
    opened: list[str] = []
    for token in earlier:
        if token in ("(", "[", "{"):
            opened.append(token)
        elif token in (")", "]", "}"):
            opened.pop()
    return opened[-1] if opened else ""


def foreign_syntax_hint(earlier: Sequence[Token], later: Sequence[Token]) -> Complaint | None:
    """Return a hint for syntax from another language. `later` starts with the token that does not fit."""
    if not earlier:
        return ("a range cannot come first", _RANGE) if [other.type for other in later[:2]] == ["FOR", "NAME"] else None
    in_statement = {"KIND": _in_declaration, "SENSE": _in_objective}.get(earlier[0].type)
    hints = (hint(earlier, later) for hint in (_in_set, _in_range, _in_formula, in_statement or _in_constraint))
    return next(filter(None, hints), None)


def _in_set(earlier: Sequence[Token], later: Sequence[Token]) -> Complaint | None:
    token, before = later[0], earlier[-1]
    if token in SET_OPERATORS and len(earlier) > 1 and earlier[-2].type == "IN":
        other = later[1] if later[1:] and later[1].type == "NAME" else "{a, b}"
        return f"sets take no operators, such as {token}", SET_OPERATORS[token].format(before, other)
    if before.type == "IN" and token in ("(", "[", "{") and any(other.type == "STRING" for other in later[1:2]):
        return "a list of labels stands in a filter, in curly brackets", 'write  for c in CROP if c in {"rye", "oats"}'
    return None


def _in_range(earlier: Sequence[Token], later: Sequence[Token]) -> Complaint | None:
    token, before = later[0], earlier[-1]
    if len(earlier) > 1 and earlier[-2].type == "FOR" and before.type == "NAME":
        if token.type == "PRIME":
            return "a ' transposes, and cannot be part of a name", f"write {before}2 for {before}'"
        return f"for {before}  must go on with  in", _RANGE
    if token.type in ("IN", "_DOTS") and open_bracket(earlier) == "(":
        return "this range has no  for", _RANGE
    if before.startswith("sum_") and before not in FUNCTIONS:
        return "it is not clear what this sum runs over", "write  sum_{i=1}^{n-1} x[i]  or  sum(x[i] for i in 1..n - 1)"
    return None


def _in_formula(earlier: Sequence[Token], later: Sequence[Token]) -> Complaint | None:
    token, before, inside = later[0], earlier[-1], open_bracket(earlier)
    if before == "/" and token == "/":
        return "// has no meaning here", "a comment starts with #"
    if token == "," and inside == "{" and any(other.type == "ORDER" for other in earlier):
        return "a norm takes one order", "write mixed_norm(X, 2, 1) for the sum of the 2-norms of the rows"
    if token.type == "LBAR" and is_function(before):
        return f"{before} is a function, and needs round brackets", "write log(det(X)) for a determinant's logarithm"
    if token.type == "_DOTS" and before.type in ("SIGN", "TIMES", "RELATION"):
        return "dots do not stand for what lies between", _RANGE
    if earlier[-2:] == ["^", "+"] or (token == "_" and later[1:2] == ["+"]):
        return "a + does not mark the positive part", "write pos(x), and declare  var x[n] >= 0"
    if token == "if" and "then" in later:
        return "a choice starts with its first value", "write  (a if t == 1 else b)"
    if before == "(" and token == ")":
        return "these brackets are empty", "put an expression between them"
    if token == "," and inside == "(" and not (earlier[0].type == "KIND" and "in" in earlier):
        return "round brackets hold one expression", "write a vector in square ones, as in [1, 2]"
    if token.type not in ("NUMBER", "NAME"):
        return None
    if token.startswith("_") and before in (")", "]"):
        return f"{token} is no subscript", "write x[1] for an entry, and norm(x, 1) for a norm"
    if is_function(before) and (earlier[0].type != "KIND" or inside):
        return f"{before} is a function, and needs round brackets", f"write  {before}({token})"
    return None


def _in_declaration(earlier: Sequence[Token], later: Sequence[Token]) -> Complaint | None:
    token, before, kind = later[0], earlier[-1], earlier[0]
    if token.type in ("NUMBER", "SIGN") and before.type == "KIND":
        return "a declaration starts with the name", f"write  {kind} x in [0, 1]  or  {kind} x >= 0"
    return None


def _in_objective(earlier: Sequence[Token], later: Sequence[Token]) -> Complaint | None:
    token, sense = later[0], earlier[0]
    if token == "=" and len(earlier) > 1 and not open_bracket(earlier):
        return "an objective is no function or equation", f"write only its formula after {sense}"
    if token == "over":
        return "an objective does not list its variables", "declare them above it, as in  var x"
    if token in ("where", "with", "st"):
        return f"{token} does not start the constraints", "write  subject to , and name a formula above with  let"
    return None


def _in_constraint(earlier: Sequence[Token], later: Sequence[Token]) -> Complaint | None:
    token, related = later[0], any(other.type == "RELATION" for other in earlier)
    if earlier[0].type in ("MODEL", "DEFINE") or open_bracket(earlier):
        return None
    if is_attribute(token):
        return (
            f"{token} belongs in the declaration",
            f"write  var {earlier[-1]} {token} , after its shape if it has one",
        )
    if earlier[-1].type == "IN" and not related and token != "{":
        return "a constraint takes  in  only with a closed interval", "write  x in [0, 1], or declare  var x in 1..n"
    if not related and any(other == ":" for other in later[:2]) and ":" not in earlier:
        return "a label is one word that starts with a letter", "write one such as  c1:  or  my_limit:"
    if related and [other.type for other in later] == ["LPAREN", "NUMBER", "RPAREN"]:
        return f"({later[1]}) follows the constraint", f"put a label in front of it, as in  c{later[1]}:"
    if related and [other.type for other in later] == ["LPAREN", "NAME", "RPAREN"]:
        name = later[1]
        return f"({name}) follows the constraint", f"write  dual {name}  to name its multiplier, or * for a product"
    return None
