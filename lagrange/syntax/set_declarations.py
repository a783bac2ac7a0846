"""The statement `set CITIES, LINKS within CITIES * CITIES`, and the symbols that it declares."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from lark import Token

from lagrange import tree
from lagrange.algebra.nodes import ONE, ZERO, Symbol
from lagrange.algebra.sets import key_dims
from lagrange.errors import LagrangeError
from lagrange.syntax import limits
from lagrange.syntax.foreign_syntax_hints import SET_OPERATORS
from lagrange.syntax.scope import Scope
from lagrange.syntax.tokens import Source, outermost

_FORM = "write  set CITIES  or  set LINKS within CITIES * CITIES"
_MEMBER_SIGNS = ("{", ":", *SET_OPERATORS)


def parsed_sets(source: Source, tokens: Sequence[Token]) -> tree.Declaration | None:
    """Return the statement if it declares sets. The word is no keyword where it opens a constraint."""
    if len(tokens) < 2 or tokens[0] not in ("set", "sets") or tokens[1].type != "NAME":
        return None
    name = tokens[1]
    if "=" in tokens and any(token in _MEMBER_SIGNS or token.type == "_DOTS" for token in tokens):
        mend = f"write  set {name} , and give them in a table {name}.csv, or as the keys of a param over {name}"
        if any(token.type == "_DOTS" for token in tokens):
            mend = f"for a range, write  dim {name} , which counts from 1"
        raise LagrangeError("a set's members come from the data, and not from the model", mend, source.place(name))
    if any(token.type == "RELATION" for token in tokens):
        return None
    if tokens[2:3] in (["["], ["{"]):
        mend = f"declare the pairs,  set {name} within I * J , and select with  for (i, j) in {name}"
        raise LagrangeError("a set takes no indices", mend, source.place(tokens[2]))
    commas = [k for k in outermost(tokens) if tokens[k] == ","]
    pieces = (tokens[start + 1 : end] for start, end in pairwise([0, *commas, len(tokens)]))
    items = tuple(_declared(source, piece) for piece in pieces if piece)
    return tree.Declaration("set", items, place=source.place(tokens[0]))


def _declared(source: Source, tokens: Sequence[Token]) -> tree.Declared:
    words = [
        tokens[0],
        *(token for token in tokens[1:] if token.type != "STRING" and token not in ("(", ")", "{", "}")),
    ]
    if len(words) % 2 == 0 and words[-1] == "ordered":
        words.pop()  # Every set has an order.
    for k, word in enumerate(words):
        is_name = word.type == "NAME" and word.isidentifier() and word != "inf"
        is_link = word.value in (("within", "in", "∈") if k == 1 else ("*", "cross", ",")) and k < len(words) - 1
        if not (is_link if k % 2 else is_name):
            raise LagrangeError(f"{word} cannot stand here in the declaration of a set", _FORM, source.place(word))
    name, *factors = (tree.Name(str(word), place=source.place(word)) for word in words[::2])
    attributes = (tree.Attribute("within", tuple(factors)),) if factors else ()
    description = " ".join(token[1:-1] for token in tokens if token.type == "STRING")
    return tree.Declared(name.name, None, attributes, None, description, place=name.place)


def set_symbol(scope: Scope, item: tree.Declared) -> Symbol:
    within = tuple(scope.dim(node) for attribute in item.attributes for node in attribute.values)
    limits.check_axes(sum(len(key_dims(factor)) for factor in within))
    return Symbol(
        item.name,
        "dim",
        lower=ZERO if within else ONE,
        integer=True,
        description=item.description,
        place=item.place,
        is_set=True,
        within=within,
    )
