"""Words and signs that are keywords only where they could not be anything else."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from lark import Token

from lagrange.errors import LagrangeError
from lagrange.syntax.tokens import (
    CLOSING,
    OPENERS,
    OPENING,
    OPERAND_ENDS,
    OPERAND_STARTS,
    Source,
    closer_of,
    outermost,
    retyped,
    supplied,
    touch,
)
from lagrange.syntax.vocabulary import ATTRIBUTE_SYNONYMS

_SENSES = {"min": "minimize", "max": "maximize", "minimize": "minimize", "maximize": "maximize"}
_STATED_DOMAINS = ("integer", "binary", "")
"""These have no multiplier, so they mean the same among the constraints as in a declaration."""
_CONE_NAMES = [["NAME", *end] for end in ([], ["FOR"], ["DUAL"], ["_COMMA"], ["_AND"])]
_TEST_ENDS = OPERAND_ENDS | {"STRING"}
_KINDS = {
    **dict.fromkeys(("variable", "variables", "vars"), "var"),
    **dict.fromkeys(("parameter", "parameters", "params"), "param"),
    "dims": "dim",
}


def with_opening_keyword(source: Source, tokens: Sequence[Token]) -> list[Token]:
    """Return the tokens with a first word such as find, min or variable as the keyword that it stands for."""
    first, *rest = tokens
    if first.type == "SENSE" and rest[:1] == [":"]:
        return [first, *rest[1:]]
    if first.type != "NAME" or not rest:
        return list(tokens)
    if first == "st" and rest[0].type in ("NAME", "NUMBER"):
        return rest
    word, relations = first.lower(), [k for k in outermost(tokens) if tokens[k].type == "RELATION"]
    if word not in _SENSES and word.partition("_")[0] in _SENSES and not relations:
        mend = f"declare them with var, and write  {word[:3]}imize"
        raise LagrangeError("an objective does not list its variables", mend, source.place(first))
    if word in _KINDS and rest[0].type == "NAME":
        first = retyped(first, "KIND", _KINDS[word])
    elif word == "find" and rest[0].type == "NAME" and not relations:
        first = retyped(first, "FIND")
    elif word in _SENSES and (rest[0] == ":" or not touch(first, rest[0])):
        named = relations == [2] and rest[0].type == "NAME" and rest[1] == "="
        if named or not relations:
            return with_opening_keyword(source, [retyped(first, "SENSE", _SENSES[word]), *rest])
    return [first, *rest]


def with_plain_label(source: Source, tokens: Sequence[Token]) -> list[Token]:
    """Return a constraint with a leading (2) as the label c2, and with the loops of AMPL's `name {i in n}:` last."""
    match [token.type for token in tokens[:4]]:
        case ["LPAREN", "NUMBER", "RPAREN", first] if first in OPERAND_STARTS and tokens[1].isdigit():
            if not touch(tokens[2], tokens[3]):
                return [supplied("NAME", f"c{tokens[1]}", tokens[1]), supplied("COLON", ":", tokens[2]), *tokens[3:]]
        case ["NAME", "LBRACE" | "LBRACKET", *_] if _labels_family(tokens, end := closer_of(tokens, 1)):
            loops = [retyped(token, "_IF") if token in (":", ";") else token for token in tokens[2:end]]
            cut = next((k for k, token in enumerate(tokens) if k > end and token.type == "DUAL"), len(tokens))
            return [tokens[0], *tokens[end + 1 : cut], supplied("FOR", "for", tokens[1]), *loops, *tokens[cut:]]
    return list(tokens)


def _labels_family(tokens: Sequence[Token], end: int) -> bool:
    return tokens[end + 1 : end + 2] == [":"] and (tokens[1] == "{" or any(t.type == "IN" for t in tokens[:end]))


def with_constraint_words(source: Source, tokens: Sequence[Token]) -> list[Token]:
    """Return a constraint with `and` as a comma, and with the keywords of `x integer` and `x in K` marked."""
    result, after = list(tokens), OPERAND_ENDS | {"_COMMA", "_AND"}
    for k in outermost(tokens) if tokens[0].type not in OPENERS else ():
        token, is_last = tokens[k], all(later.type == "FOR" for later in tokens[k + 1 : k + 2])
        if token.type in ("FOR", "_WHEN"):
            break
        if token.type == "_AND":
            result[k] = retyped(token, "_COMMA")
        elif token.type == "IN" and [later.type for later in tokens[k + 1 : k + 3]] in _CONE_NAMES:
            result[k] = retyped(token, "MEMBER")
        elif k and is_last and ATTRIBUTE_SYNONYMS.get(token, token) in _STATED_DOMAINS and tokens[k - 1].type in after:
            result[k] = retyped(token, "ATTRIBUTE")
    return result


def with_conditionals(source: Source, tokens: Sequence[Token]) -> list[Token]:
    """Return the tokens with the two words of each `a if c else b` marked, since a filter starts with `if` too."""
    result, waiting = list(tokens), list[int | None]([None])
    for k, token in enumerate(tokens):
        if token.type in OPENING:
            waiting.append(None)
        elif token.type in CLOSING:
            waiting.pop()
        elif token.type == "_IF":
            waiting[-1] = k
        elif token == "else" and (start := waiting[-1]) is not None and tokens[k - 1].type in _TEST_ENDS:
            result[start], result[k] = retyped(tokens[start], "_WHEN"), retyped(token, "_ELSE")
            waiting[-1] = None
    return result


def with_plain_ranges(source: Source, tokens: Sequence[Token]) -> list[Token]:
    """Return the tokens with `for all i = 1:n`, `, i = 1, 2, ..., n` and the like as `for i in 1..n`."""
    result, in_range = list[Token](), [False]
    for k, token in enumerate(tokens):
        before, later = result[-1] if result else token, tokens[k + 1 : k + 3]
        name_follows = bool(later) and later[0].type == "NAME"
        bare_range = token == "," and in_range == [False] and _starts_range(tokens, k + 1)
        if bare_range or (token == "forall" and name_follows):
            token = retyped(token, "FOR")
        elif token in ("all", "each", "every") and before.type == "FOR" and name_follows:
            continue
        elif in_range[-1] and token == "=" and before.type == "NAME" and result[-2].type in ("FOR", "_COMMA"):
            token = retyped(token, "IN")
        elif in_range[-1] and token.type == "COLON":
            token = retyped(token, "_DOTS")
        if token.type == "FOR" and before == ",":
            del result[-1:]
        elif token.type == "_DOTS" and result[-3:] in (["0", ",", "1"], ["1", ",", "2"]) and in_range[-1]:
            del result[-2:]
        if token.type in OPENING:
            in_range.append(False)
        elif token.type in CLOSING:
            in_range.pop()
        elif token.type in ("FOR", "_IF", "DUAL"):
            in_range[-1] = token.type == "FOR"
        result.append(token)
    return result


def _starts_range(tokens: Sequence[Token], start: int) -> bool:
    """Return whether a constraint goes on with `i in n` or `i = 1..n`, and not with another constraint."""
    head = tokens[start : start + 3]
    if tokens[0].type == "KIND" or len(head) < 3 or head[0].type != "NAME" or head[2].type not in OPERAND_STARTS:
        return False
    soon = [tokens[k].type for k in islice(outermost(tokens, start + 2), 4)]
    is_range = head[1].type == "IN" or (head[1] == "=" and ("_DOTS" in soon or "COLON" in soon))
    return is_range and any(token.type in ("RELATION", "IN") or token in _STATED_DOMAINS for token in tokens[:start])
