"""The statement `set CITIES, LINKS within CITIES * CITIES`, and the symbols that it declares."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from lark import Token

from lagrange import tree
from lagrange.algebra.nodes import ONE, ZERO, Symbol
from lagrange.algebra.sets import key_dims
from lagrange.errors import LagrangeError
from lagrange.syntax import limits
from lagrange.syntax.scope import Scope
from lagrange.syntax.tokens import Source

_FORM = "write  set CITIES  or  set LINKS within CITIES * CITIES"


def parsed_sets(source: Source, tokens: Sequence[Token]) -> tree.Declaration | None:
    """Return the statement if it declares sets. The word is no keyword where it opens a constraint."""
    if len(tokens) < 2 or tokens[0] not in ("set", "sets") or tokens[1].type != "NAME":
        return None
    if "{" in tokens or ("=" in tokens and (":" in tokens or any(token.type == "_DOTS" for token in tokens))):
        name = tokens[1]
        mend = f"write  set {name} , and give them in a table {name}.csv, or as the keys of a param over {name}"
        raise LagrangeError("a set's members come from the data, and not from the model", mend, source.place(name))
    if any(token.type == "RELATION" for token in tokens):
        return None
    pieces = [list(run) for is_comma, run in groupby(tokens[1:], lambda token: token == ",") if not is_comma]
    return tree.Declaration("set", tuple(_declared(source, piece) for piece in pieces), place=source.place(tokens[0]))


def _declared(source: Source, tokens: Sequence[Token]) -> tree.Declared:
    words = [tokens[0], *(token for token in tokens[1:] if token.type != "STRING")]
    for k, word in enumerate(words):
        is_name = word.type == "NAME" and word.isidentifier() and word != "inf"
        is_link = word.value in (("within",) if k == 1 else ("*", "cross")) and k < len(words) - 1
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
