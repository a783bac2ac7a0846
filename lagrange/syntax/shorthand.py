"""The second reading of a statement that does not fit the grammar as it stands.

Only such a statement is read this way, so no shorthand can change what a plain statement means.
"""

from __future__ import annotations

from collections.abc import Sequence

from lark import Token

from lagrange.syntax.attribute_words import without_hyphens
from lagrange.syntax.brackets import with_intervals, with_paired_bars, with_plain_brackets, with_separated_entries
from lagrange.syntax.juxtaposition import with_implied_products
from lagrange.syntax.keywords import (
    with_conditionals,
    with_constraint_words,
    with_opening_keyword,
    with_plain_label,
    with_plain_ranges,
)
from lagrange.syntax.prefix_operators import with_braced_subscripts, with_bracketed_arguments, with_reductions
from lagrange.syntax.tokens import Source, supplied, touch

_BEFORE_TEXT = (",", "=", "==", "!=", "[", "(", "{", "default")


def _with_joined_words(source: Source, tokens: Sequence[Token]) -> list[Token]:
    """Return the tokens with `log det` as one name, := as =, and 'fro' or 'New York' as one text.

    The comma of AMPL's `var x >= 0, <= u` is left out.
    """
    result: list[Token] = []
    opened: int | None = None
    for token in tokens:
        result.append(token)
        if result[-2:] == ["log", "det"]:
            result[-2:] = [supplied("NAME", "log_det", result[-2])]
        elif result[-2:] == [":", "="] or (token.type == "RELATION" and tokens[0].type == "KIND" and result[-2] == ","):
            del result[-2]
        elif token == "'" and opened is not None and touch(result[-2], token):
            text = source.spanned(result[opened:])[1:-1]
            result[opened:], opened = [supplied("STRING", f'"{text}"', result[opened])], None
        elif token == "'" and len(result) > 1 and result[-2] in _BEFORE_TEXT:
            opened = len(result) - 1
    return result


_STEPS = (
    _with_joined_words,
    with_paired_bars,
    with_intervals,
    with_opening_keyword,
    without_hyphens,
    with_plain_label,
    with_braced_subscripts,
    with_bracketed_arguments,
    with_reductions,
    with_plain_brackets,
    with_conditionals,
    with_plain_ranges,
    with_constraint_words,
    with_separated_entries,
    with_implied_products,
)
_FOR_STATEMENTS = (with_opening_keyword, with_plain_label, with_constraint_words)


def spelt_out(source: Source, tokens: list[Token], is_statement: bool) -> list[Token]:
    """Return the tokens with what people leave out put in, and with each sign and word in the role it has there."""
    for step in _STEPS:
        if is_statement or step not in _FOR_STATEMENTS:
            tokens = step(source, tokens)
    return tokens
