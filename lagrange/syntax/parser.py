"""Text to tree."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

from lark import Token, UnexpectedToken

from lagrange import tree
from lagrange.errors import LagrangeError
from lagrange.syntax.abstract import parsed_declaration
from lagrange.syntax.grammar import grammar
from lagrange.syntax.inner import with_inner_problems_parsed
from lagrange.syntax.parse_errors import parse_error, refuse_decimal_comma
from lagrange.syntax.prefix_operators import looks_like_call
from lagrange.syntax.set_declarations import parsed_sets
from lagrange.syntax.shorthand import spelt_out
from lagrange.syntax.tokens import Sentence, Source, Unfinished
from lagrange.syntax.tree_builder import TreeBuilder
from lagrange.syntax.tuples import with_tuples


def parse_document(text: str, source: str = "") -> tree.Document:
    """`source` names the text in messages."""
    origin = Source(text, source)
    statements: list[tree.Statement] = []
    for sentence in origin.sentences():
        if sentence.tokens == ["st"]:
            continue
        parsed = _parse(origin, sentence, "statement")
        *others, statement = parsed if isinstance(parsed, list) else [parsed]
        comment = "; ".join(filter(None, sentence.comments))
        statements += [*others, replace(statement, comment=comment) if comment else statement]
    return tree.Document(tuple(statements))


def parse_expression(text: str) -> tree.Node:
    origin = Source(text)
    sentences = list(origin.sentences())
    if len(sentences) != 1:
        raise LagrangeError("one expression is needed here", "write one, such as  norm(A*x - b)")
    node: tree.Node = _parse(origin, sentences[0], "expression")
    return node


def is_unfinished(text: str) -> bool:
    """Return whether the text stops inside brackets or after an operator, so that a prompt should read on."""
    try:
        parse_document(text)
    except LagrangeError as error:
        return isinstance(error, Unfinished)
    return False


def _parse(source: Source, sentence: Sentence, start: str) -> Any:
    if start == "statement" and (
        declared := parsed_declaration(source, sentence.tokens) or parsed_sets(source, sentence.tokens)
    ):
        return declared
    if "over" in sentence.tokens:
        tokens = with_inner_problems_parsed(
            source, sentence.tokens, lambda part, rule: _parse(source, Sentence(part), rule)
        )
        sentence = replace(sentence, tokens=tokens)
    refuse_decimal_comma(source, sentence.tokens)
    parsed = None
    if not looks_like_call(sentence.tokens):
        with suppress(LagrangeError):
            parsed = _parse_tokens(source, sentence, start)
    if parsed is None:
        tokens = spelt_out(source, sentence.tokens, is_statement=start == "statement")
        parsed = _parse_tokens(source, replace(sentence, tokens=tokens), start)
    try:
        return TreeBuilder(source).build(parsed)
    except LagrangeError as error:
        error.place = error.place or source.place(sentence.tokens[0])
        raise


def _parse_tokens(source: Source, sentence: Sentence, start: str) -> Any:
    parser, fed = grammar().parse_interactive(start=start), 0
    try:
        for token in with_tuples(sentence.tokens):
            parser.feed_token(token)
            fed += 1
        return parser.feed_token(Token("$END", ""))
    except UnexpectedToken as error:
        expected = set(error.expected)
    # Raised out here, it has no context: Dask pickles that too, and lark's error holds the parser.
    raise parse_error(source, sentence, fed, expected)
