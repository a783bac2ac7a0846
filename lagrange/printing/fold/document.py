"""A derived problem as a model that can be read, printed and run."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from lagrange import tree
from lagrange.algebra.nodes import ONE, Expr, Index, Symbol, Tensor
from lagrange.algebra.problem import Output, Problem
from lagrange.algebra.rewrite import assume, brackets_of
from lagrange.algebra.splitting import cutting_brackets
from lagrange.algebra.terms import common_guard
from lagrange.printing.fold import layout
from lagrange.printing.fold.concise_builder import ConciseBuilder
from lagrange.printing.fold.difference_matrices import with_differences_named
from lagrange.printing.fold.habits import Habits, habits_of
from lagrange.printing.fold.loops import Scope, binding, conjunction, loops, with_letters
from lagrange.printing.fold.matrix_chains import Unfoldable
from lagrange.printing.fold.notation_builder import NotationBuilder
from lagrange.printing.fold.objective_display import simplify_for_display
from lagrange.printing.fold.page_size import page_size, plainly_shorter, scales_by_line_sums
from lagrange.printing.fold.relations import fold_constraint
from lagrange.printing.fold.repeated_parts import NamedPart
from lagrange.printing.fold.row_labels import labelled_rows
from lagrange.printing.fold.set_notation import with_named_members
from lagrange.printing.fold.shortest_form import Draft, shortest_draft
from lagrange.printing.fold.vectorizing import Vectorizing
from lagrange.syntax.traversal import descendants, introduced_names


def builder_for(
    problem: Problem, habits: Habits | None = None, vectorizes: bool = False, named: Sequence[NamedPart] = ()
) -> ConciseBuilder:
    """Return a builder whose letters avoid the problem's names."""
    names = {symbol.name for symbol in problem.symbols} | {output.name for output in problem.outputs}
    used = [axis for variable in problem.variables for axis in variable.axes]
    used += [axis for constraint in problem.constraints for axis in constraint.axes]
    return ConciseBuilder(names, used, habits or Habits(), Vectorizing(problem) if vectorizes else None, named)


def fold_problem(problem: Problem, source: tree.Document, remark: str = "") -> tree.Document:
    """The data is declared as in `source`, so that the same data serves both; `remark` joins the title."""
    habits, typed_names = habits_of(source), introduced_names(source)
    draft = shortest_draft(problem, functools.partial(_draft, habits), habits, typed_names)
    primal_names = {part.name for part in descendants(source) if isinstance(part, tree.Declared | tree.Definition)}
    outputs = (
        dataclasses.replace(
            fold_output(output, draft.builder),
            is_multiplier=output.name not in primal_names,
            is_named=output.name in typed_names,
        )
        for output in draft.problem.outputs
    )
    body = [*draft.statements, *outputs]
    body = with_differences_named(body, {*typed_names, *draft.builder.taken})
    return tree.Document((*_header(source, remark), *_data_statements(problem, source), *body))


def _draft(habits: Habits, problem: Problem, vectorizes: bool, named: Sequence[NamedPart]) -> Draft:
    builder = builder_for(problem, habits, vectorizes, named)
    body: list[tree.Statement] = [*_declarations(problem.variables, builder)]
    for position, part in enumerate(named):
        earlier = builder_for(problem, habits, vectorizes, named[:position])
        earlier.taken.update(builder.taken)
        body.append(dataclasses.replace(fold_output(Output(part.symbol.name, part.value), earlier), kind="let"))
    body.append(tree.Objective(problem.sense, fold_objective(problem, builder)))
    body += labelled_rows(
        [(row.origin, piece) for row in problem.constraints for piece in fold_constraint(row, builder)]
    )
    return Draft(problem, builder, tuple(body))


def declaring(
    source: tree.Document | None, symbols: Iterable[Symbol], builder: NotationBuilder
) -> tree.Document | None:
    """Return the declarations and lets of `source`, and a `var` for each of the symbols that it lacks."""
    if source is None:
        return None
    kept = [s for s in source.statements if isinstance(s, tree.Declaration | tree.Definition) and s.kind != "output"]
    known = {item.name for s in kept if isinstance(s, tree.Declaration) for item in s.items}
    new = {symbol.name: symbol for symbol in symbols if symbol.name not in known}
    return tree.Document((*kept, *(tree.Declaration("var", (fold_declared(s, builder),)) for s in new.values())))


def fold_objective(problem: Problem, builder: NotationBuilder) -> tree.Node:
    return builder.scalar(builder.prepared(simplify_for_display(problem.objective, problem.symbols)), {})


def _header(source: tree.Document, remark: str) -> list[tree.Header]:
    header = next((statement for statement in source.statements if isinstance(statement, tree.Header)), None)
    title = ". ".join(filter(None, [f"Dual of: {header.title}" if header and header.title else "", remark]))
    return [tree.Header(f"{header.name}_dual" if header else "derived", title)] if header or remark else []


def _data_statements(problem: Problem, source: tree.Document) -> Iterator[tree.Statement]:
    lets = {symbol.name for symbol in problem.symbols if symbol.kind == "let"}
    for statement in source.statements:
        if isinstance(statement, tree.Declaration) and statement.kind != "var":
            yield tree.Declaration(statement.kind, statement.items)
        elif isinstance(statement, tree.Definition) and statement.kind == "let" and statement.name in lets:
            yield statement


def _declarations(variables: Sequence[Symbol], builder: NotationBuilder) -> Iterator[tree.Declaration]:
    """Neighbours with the same kind of domain share a line."""
    line: list[tree.Declared] = []
    for item in (fold_declared(variable, builder) for variable in variables):
        kinds = [[attribute.kind for attribute in other.attributes] for other in (item, *line[:1])]
        if line and (kinds[0] != kinds[1] or len(line) == 4 or (item.shape and item.shape.condition)):
            yield tree.Declaration("var", tuple(line))
            line = []
        line.append(item)
    if line:
        yield tree.Declaration("var", tuple(line))


def fold_declared(symbol: Symbol, builder: NotationBuilder) -> tree.Declared:
    ends = [None if end is None else builder.prepared(end) for end in (symbol.lower, symbol.upper)]
    guard = symbol.guard or ONE
    scope: dict[Index, str] = {}
    try:
        if guard != ONE or any(axis.letter and end and axis in end.free for axis in symbol.axes for end in ends):
            raise Unfoldable
        nodes = [end if end is None else builder.fold(end, symbol.axes if end.free else (), {}) for end in ends]
    except Unfoldable:
        scope = with_letters({}, symbol.axes, builder.taken)
        nodes = [end if end is None else builder.scalar(end, scope) for end in ends]
    bindings = tuple(
        binding(axis, scope, tree.Span(None if axis.lo == ONE else builder.scalar(axis.lo, {}), hi))
        for axis, hi in ((axis, builder.scalar(axis.hi, {})) for axis in symbol.axes)
    )
    condition = conjunction(brackets_of(guard), scope, builder.scalar) if guard != ONE else None
    shape = tree.Loops(bindings, condition) if bindings else None
    return tree.Declared(symbol.name, shape, _attributes(symbol, *nodes))


def _attributes(symbol: Symbol, lower: tree.Node | None, upper: tree.Node | None) -> tuple[tree.Attribute, ...]:
    if symbol.values:
        listed = tree.Attribute("set", tuple(layout.summation([layout.Item(v)] if v else []) for v in symbol.values))
        return (tree.Attribute("binary") if set(symbol.values) == {Fraction(0), Fraction(1)} else listed,)
    words: list[str] = [symbol.definite or "symmetric"] if symbol.symmetric else []
    if symbol.integer:
        words.append("integer")
    attributes = [tree.Attribute(word) for word in words]
    if lower is not None and upper is not None and not (symbol.strict_lower or symbol.strict_upper):
        return (*attributes, tree.Attribute("interval", (lower, upper)))
    if lower is not None:
        attributes.append(tree.Attribute(">" if symbol.strict_lower else ">=", (lower,)))
    if upper is not None:
        attributes.append(tree.Attribute("<" if symbol.strict_upper else "<=", (upper,)))
    return tuple(attributes)


def fold_output(output: Output, builder: NotationBuilder) -> tree.Definition:
    """Return an array as a formula, by its indices or, where the builder prefers it, in matrix notation."""
    indexed, axes = _definition(output, builder), output.value.axes
    if indexed.loops is None or len(axes) > 2 or output.guard.free:
        return indexed
    if not builder.may_drop_letters(output.value.expr, axes, ()):
        return indexed
    plain = tuple(Index(axis.lo, axis.hi) for axis in axes)
    conditions = tuple(Tensor(test, axes).at(*plain) for test in output.conditions)
    whole = dataclasses.replace(output, value=Tensor(output.value.at(*plain), plain), conditions=conditions)
    vectorized = _definition(whole, builder)
    return vectorized if vectorized.loops is None and plainly_shorter(vectorized, indexed) else indexed


def _definition(output: Output, builder: NotationBuilder) -> tree.Definition:
    """Return an array as a formula, written over as few of its leading indices as it needs."""
    axes = output.value.axes
    if output.conditions:
        guard, entry = output.guard, output.value.expr
    else:
        guard, entry = common_guard(output.guard * output.value.expr)
        guard, entry = (guard, entry) if guard.free else (ONE, guard * entry)
    guard = with_named_members(guard)
    start = max((k + 1 for k, axis in enumerate(axes) if axis.letter), default=0)
    # A stack says better than brackets that the first or last period differs.
    stacked = [0] if any(cutting_brackets(entry, axis) for axis in axes) else []
    definitions = []
    for count in (*stacked, *range(start, len(axes) + 1)):
        scope = with_letters({}, axes[:count], builder.taken)
        filtered = guard.free <= scope.keys()
        if output.conditions and not filtered:
            continue
        body: Expr = builder.prepared(assume(entry, guard) if filtered else guard * entry)
        try:
            node = builder.fold(body, axes[count:], scope)
            tests = [_positive(assume(test, guard), axes[count:], scope, builder) for test in output.conditions]
        except Unfoldable:
            continue
        filters = brackets_of(guard) if filtered else []
        over = loops(axes[:count], filters, scope, builder.scalar, tighten=False) if count else None
        condition = tree.Logic("and", tuple(tests)) if len(tests) > 1 else next(iter(tests), None)
        definitions.append(tree.Definition("output", output.name, layout.with_late_divisor(node), over, condition))
        if count >= start and not scales_by_line_sums(node):
            break
    # A stack of matrices, though, may need more filler than the brackets that it saves.
    return min(definitions, key=page_size) if len(axes) > 1 else definitions[0]


def _positive(expr: Expr, axes: tuple[Index, ...], scope: Scope, builder: NotationBuilder) -> tree.Node:
    over = () if expr.free <= scope.keys() else axes
    if not expr.free.issuperset(over):
        raise Unfoldable
    shown, relation = (-expr, "<") if all(weight < 0 for weight in expr.terms.values()) else (expr, ">")
    return tree.Comparison((builder.fold(builder.prepared(shown), over, scope), layout.number(0)), (relation,))
