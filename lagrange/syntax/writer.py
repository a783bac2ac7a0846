"""Tree to .opt text that parses back to the same tree."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from lagrange import tree
from lagrange.syntax.notation import Level, Notation
from lagrange.syntax.wrapping import WIDTH, wrap

_OPT = Notation()
_WIDEST_ALIGNED_LABEL = 24


def write_node(node: tree.Node) -> str:
    return _OPT.write(node)


def write_declared(item: tree.Declared) -> str:
    return _OPT.declared(item)


def _declaration(statement: tree.Declaration) -> str:
    lines = [statement.items]
    if statement.kind == "var" and statement.items[-1].attributes:
        # A last domain after a name without one would be refused as ambiguous.
        cut = max((k + 1 for k, item in enumerate(statement.items) if not item.attributes), default=0)
        lines = [statement.items[:cut], statement.items[cut:]]
    head = statement.kind + " "
    return "\n".join(_listed(head, [*map(write_declared, items)]) for items in lines if items)


def _listed(head: str, items: Sequence[str]) -> str:
    """A long list breaks between its items, and inside one only if that is too long for a line."""
    lines = [head + items[0]]
    for item in items[1:]:
        fits = len(f"{lines[-1]}, {item}") <= WIDTH
        lines[-1:] = [f"{lines[-1]}, {item}"] if fits else [f"{lines[-1]},", " " * len(head) + item]
    return "\n".join(wrap(line, len(head)) for line in lines)


def _commented(text: str, statement: tree.Statement) -> str:
    comment = " ".join(statement.comment.split())
    return f"{text}  # {comment}" if comment else text


def _constraints(relations: Sequence[tree.Relation], margin: str) -> list[str]:
    widest = max((len(r.label) for r in relations if len(r.label) <= _WIDEST_ALIGNED_LABEL), default=0)
    rows = []
    for relation in relations:
        label = f"{relation.label}: ".ljust(widest + 2) if relation.label else ""
        rows.append((margin + label, _OPT.chain(relation.sides, relation.relations), "  ".join(_OPT.tails(relation))))
    column = max((len(head + body) for head, body, tail in rows if tail), default=0)
    if column + 2 + max(len(tail) for _, _, tail in rows) > WIDTH:
        column = 0
    return [
        _commented(
            wrap(f"{(head + body).ljust(column)}  {tail}".rstrip(), len(head) + 2, trailing_minus=True), relation
        )
        for (head, body, tail), relation in zip(rows, relations, strict=True)
    ]


def write_statement(statement: tree.Statement) -> str:
    match statement:
        case tree.Relation():
            return _constraints([statement], "")[0]
        case tree.Header(name, title):
            text = f"model {name} {write_node(tree.Text(title))}" if title else f"model {name}"
        case tree.Declaration():
            text = _declaration(statement)
        case tree.Definition(kind, name, value, loops, condition):
            proviso = "" if condition is None else f"  if {_OPT.write(condition, Level.OR)}"
            text = wrap(f"{kind} {_OPT.shaped(name, loops)} = {write_node(value)}{proviso}", 2)
        case tree.Macro(name, parameters, value):
            text = wrap(f"let {name}({', '.join(parameters)}) = {write_node(value)}", 2)
        case tree.Objective(sense, value):
            text = wrap(f"{sense} {write_node(value)}", 2)
        case tree.Feasibility(variables):
            text = f"find {_OPT.listed(variables)}"
        case tree.Domain(subjects, attribute, loops):
            ranges = f"  for {_OPT.loops(loops)}" if loops else ""
            text = f"{_OPT.listed(subjects)} {_OPT.attribute(attribute) or 'free'}{ranges}"
        case _:
            raise TypeError(statement)
    return _commented(text, statement)


def write_document(document: tree.Document) -> str:
    paragraphs: list[list[str]] = []
    section, announced = "", False
    for constraints, run in groupby(document.statements, lambda statement: isinstance(statement, tree.Relation)):
        if constraints:
            if section != "problem":
                paragraphs.append([])
            rows = _constraints([r for r in run if isinstance(r, tree.Relation)], "  ")
            # A leading minus would continue the statement above it.
            paragraphs[-1] += rows if announced and not rows[0].startswith("  -") else ["subject to", *rows]
            section, announced = "constraints", True
            continue
        for statement in run:
            before, section = section, _section(statement, section)
            if section != before:
                paragraphs.append([])
            paragraphs[-1].append(write_statement(statement))
    return "\n".join("\n".join(lines) + "\n" for lines in paragraphs)


def _section(statement: tree.Statement, current: str) -> str:
    """Statements of one section stand together, with a blank line before the next."""
    if isinstance(statement, tree.Declaration):
        return "var" if statement.kind == "var" else "data"
    if isinstance(statement, tree.Macro):
        return current if current in ("data", "var") else "let"
    if isinstance(statement, tree.Definition):
        return current if statement.kind == "let" and current in ("data", "var") else statement.kind
    return "problem" if isinstance(statement, tree.Objective) else "header"
