"""HTML in which a plain string is always text."""

from __future__ import annotations

import html
from collections.abc import Iterable
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element

from lagrange.app.streams import printable
from lagrange.printing.formats import for_mathml


class Markup(str):
    """HTML that is ready; any other string is escaped on its way into an element."""


def joined(children: Iterable[str]) -> Markup:
    return Markup("".join(own if isinstance(own, Markup) else html.escape(printable(own)) for own in children))


def element(tag: str, *children: str, kind: str = "") -> Markup:
    """`kind` is its class."""
    opening = f'{tag} class="{kind}"' if kind else tag
    return Markup(f"<{opening}>{joined(children)}</{tag}>")


def mathml(latex: str, *, block: bool = False) -> Markup:
    root = convert_to_element(for_mathml(latex), display="block" if block else "inline")
    del root.attrib["xmlns"]
    # The converter's own serializer unescapes all text, so that a < in it would open a tag.
    for node in root.iter():
        node.text = node.text and html.unescape(node.text)
    return Markup(tostring(root, encoding="unicode", short_empty_elements=False))
