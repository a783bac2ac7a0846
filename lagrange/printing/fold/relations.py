"""Writing a constraint: which terms go on which side, and which periods stand on their own."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.nodes import ONE, ZERO, Apply, Bracket, Expr, Index, Ref, Tensor, factor_expr, total
from lagrange.algebra.normal import apply, common_factor, substitute, within
from lagrange.algebra.problem import Constraint
from lagrange.algebra.rewrite import assume, brackets_of, negation, walk
from lagrange.algebra.splitting import cutting_brackets, segments
from lagrange.algebra.terms import call_of, factor_terms, is_affine, partition, sign_balance
from lagrange.analysis.facts import Facts
from lagrange.atoms import ABS, ENTR, MAX
from lagrange.atoms.abstract import ConeIndicator, abstract_atoms_in, membership
from lagrange.printing.fold.loops import loops, with_letters
from lagrange.printing.fold.matrix_chains import Unfoldable
from lagrange.printing.fold.matrix_inequalities import fold_matrix
from lagrange.printing.fold.notation_builder import NotationBuilder, without_implied_filters
from lagrange.printing.fold.page_size import count_of_fillers, has_differences, page_size, plainly_shorter
from lagrange.printing.fold.set_notation import with_named_members

_OPPOSITE = {"<=": ">=", ">=": "<=", "==": "=="}


Arrangement = Callable[[Constraint], tuple[Expr, str, Expr]]


def fold_constraint(
    constraint: Constraint, builder: NotationBuilder, arrange: Arrangement | None = None
) -> list[tree.Relation]:
    """`arrange` chooses the sides, in place of `sides`."""
    if constraint.cone == "in":
        constraint = membership(constraint)
    if any(isinstance(atom, ConeIndicator) for atom in abstract_atoms_in(constraint.expr)):
        return [_cone_relation(constraint, builder)]
    arrange = arrange or sides
    expr, guard = with_named_members(constraint.expr), with_named_members(constraint.guard)
    if (expr, guard) != (constraint.expr, constraint.guard):
        constraint = dataclasses.replace(constraint, expr=assume(expr, guard), guard=guard)
    pieces = list(_pieces(constraint, builder))
    rows = [_relation(piece, builder, arrange) for piece in pieces]
    if constraint.expr.has_bracket and (whole := _as_vectors(constraint, builder, arrange)) is not None:
        # A difference operator may say in one row what the first and last periods need several for.
        is_plain = has_differences(whole) and not count_of_fillers(whole)
        return [whole] if is_plain and page_size(whole) < page_size(*rows) else rows
    vectors = [None if piece.expr.has_bracket else _as_vectors(piece, builder, arrange) for piece in pieces]
    return [new if new and plainly_shorter(new, row) else row for new, row in zip(vectors, rows, strict=True)]


def _cone_relation(row: Constraint, builder: NotationBuilder) -> tree.Relation:
    """Write `indicator(u) <= 0` as `u in K`. A weight, which is never negative, may as well scale the point."""
    (term,) = row.expr.terms
    (call,) = (factor for factor, _ in term.factors if isinstance(factor, Apply) and abstract_atoms_in(factor))
    point = call.args[0].fresh()
    weight = row.expr / factor_expr(call) * (ONE if row.axes else row.guard)
    scope = with_letters({}, row.axes, builder.taken)
    node = builder.array(builder.prepared(point.expr * weight), point.axes, scope)
    over = loops(row.axes, brackets_of(row.guard), scope, builder.scalar) if row.axes else None
    return tree.Relation((node, tree.Name(call.function.name)), ("in",), loops=over)


def _as_vectors(constraint: Constraint, builder: NotationBuilder, arrange: Arrangement) -> tree.Relation | None:
    """Write a family of rows over one written index as a relation of vectors, if the builder allows that."""
    axes = constraint.axes
    if len(axes) != 1 or not axes[0].letter or constraint.guard != ONE:
        return None
    if not builder.may_drop_letters(constraint.expr, axes, ()):
        return None
    plain = Index(axes[0].lo, axes[0].hi)
    whole = dataclasses.replace(constraint, expr=Tensor(constraint.expr, axes).at(plain), axes=(plain,))
    relation = _relation(whole, builder, arrange)
    return relation if relation.loops is None else None


def _pieces(constraint: Constraint, builder: NotationBuilder) -> Iterator[Constraint]:
    expr, guard = constraint.expr, constraint.guard
    if not guard or not expr:
        return
    family = constraint.axes[: -2 if constraint.cone == "<<" else None]
    for position, index in enumerate(family):
        # A stack inside a function is folded where it stands.
        visible = expr if index.letter or is_affine(expr) else ZERO
        pieces = segments(index, visible, guard)
        for segment in pieces or ():
            body, new = builder.restricted(expr, index, segment, shifted=not index.letter)
            segment_guard, twin = builder.restricted(guard, index, segment, shifted=not index.letter)
            segment_guard = Tensor(segment_guard, twin).at(*new)
            axes = (*constraint.axes[:position], *new, *constraint.axes[position + 1 :])
            yield from _pieces(Constraint(assume(body, segment_guard), constraint.cone, axes, segment_guard), builder)
        if pieces is not None:
            return
    if (test := _only_case(expr, family, guard)) is not None:
        for case in (factor_expr(test), negation(factor_expr(test))):
            piece = Constraint(assume(expr, case), constraint.cone, constraint.axes, guard * case)
            yield from _pieces(_on_its_filter(piece), builder)
    elif expr.variables or not (constraint.cone == "<=" and builder.facts.nonneg(-expr)):
        yield dataclasses.replace(constraint, expr=expr, guard=guard)


def _only_case(expr: Expr, family: Sequence[Index], guard: Expr) -> Bracket | None:
    """Return the one bracket on written indices that switches an unknown on and off, if there is just one."""
    tests = {
        factor: None
        for term in expr.terms
        for factor, _ in without_implied_filters(term, ()).factors
        if isinstance(factor, Bracket) and factor.free and all(i in family and i.letter for i in factor.free)
        if term.variables
    }
    return next(iter(tests)) if len(tests) == 1 and guard * negation(factor_expr(next(iter(tests)))) != guard else None


def _on_its_filter(constraint: Constraint) -> Constraint:
    """Remove an index that the filter fixes, as in `for i in n if i == s`."""
    for test in brackets_of(constraint.guard):
        for index in reversed(constraint.axes) if test.relation == "==" else ():
            solved = ranges.isolate(test.expr, index)
            if solved and ranges.is_integer(solved[1]) and within(solved[1], index) == ONE:
                expr, guard = (substitute(part, {index: solved[1]}) for part in (constraint.expr, constraint.guard))
                others = tuple(axis for axis in constraint.axes if axis is not index)
                if guard.number is not None or any(axis.letter for axis in others):
                    return Constraint(expr, constraint.cone, others, guard)
    return constraint


def _positive(expr: Expr) -> Expr:
    return Expr({term: weight for term, weight in expr.terms.items() if weight > 0})


def sides(constraint: Constraint) -> tuple[Expr, str, Expr]:
    """Put unknowns on the left and data on the right, with as few minus signs as that leaves."""
    expr, relation = constraint.expr, str(constraint.cone)
    if relation == "<<":
        if cutting_brackets(expr, constraint.axes[-1]):
            expr /= common_factor(expr)
        return (expr, "<<", ZERO) if isinstance(expr.factor, Ref) else (-expr, ">>", ZERO)
    curved = total(part.expr for part in factor_terms(expr) if isinstance(part.single, Apply))
    if curved and relation == "<=":
        # A subtracted entropy with a scale is printed as an added rel_entr.
        if not _positive(curved) and not any(
            isinstance(f, Apply) and f.function is ENTR and f.scale for f in walk(curved)
        ):
            return -curved, ">=", expr - curved
        return curved, "<=", curved - expr
    unknown, data = partition(expr)
    if not unknown or not data:
        plain = [len(t.factors) == 1 and isinstance(t.factors[0][0], Ref) and not t.bound for t in expr.terms]
        defines = len(plain) == 2 and any(plain)
        if (relation == "==" and not defines) or not _positive(expr) or _positive(expr) == expr:
            upright = sign_balance(expr) > 0 or (sign_balance(expr) == 0 and next(iter(expr.terms.values()), 1) > 0)
            return (expr, relation, ZERO) if upright else (-expr, _OPPOSITE[relation], ZERO)
        return _positive(expr), relation, _positive(expr) - expr
    lean = sign_balance(data) or -sign_balance(unknown)
    flip = lean > 0 or (lean == 0 and Facts().nonneg(data))
    if data.number is not None and _positive(unknown) in (ZERO, unknown):
        flip = not _positive(unknown)
    if flip:
        unknown, data, relation = -unknown, -data, _OPPOSITE[relation]
    if not _positive(unknown):
        return -unknown - data, _OPPOSITE[relation], ZERO
    return unknown, relation, -data


def _as_norm(constraint: Constraint) -> Constraint:
    """abs(v) <= c, entry by entry, is a bound on a norm."""
    if constraint.cone != "<=" or not constraint.axes or constraint.axes[-1].letter:
        return constraint
    axis = constraint.axes[-1]
    size = total(part for part in constraint.expr.parts() if axis in part.free)
    if call_of(size, ABS) is None or axis in constraint.guard.free or sum(not a.letter for a in constraint.axes) != 1:
        return constraint
    if ranges.may_be_empty([axis]):
        return constraint  # An empty vector has no largest entry.
    largest = apply(MAX, Tensor(size, (axis,)))
    return dataclasses.replace(constraint, expr=constraint.expr - size + largest, axes=constraint.axes[:-1])


def _relation(constraint: Constraint, builder: NotationBuilder, arrange: Arrangement) -> tree.Relation:
    constraint = _as_norm(constraint)
    left, relation, right = arrange(constraint)
    left, right = builder.prepared(left), builder.prepared(right)
    matrix = constraint.axes[-2:] if constraint.cone == "<<" else ()
    family = [axis for axis in constraint.axes if axis not in matrix]
    implied = [axis for axis in family if not axis.letter and axis not in constraint.guard.free and not matrix]
    for count in range(len(implied) + 1):
        folded = tuple(implied[count:])
        written = [axis for axis in family if axis not in folded]
        scope = with_letters({}, written, builder.taken, brackets_of(constraint.guard), builder.scalar)
        try:
            if matrix:
                nodes = fold_matrix(left, matrix, scope, builder), builder.scalar(right, scope)
            else:
                needs_shape = right.free.isdisjoint(folded)
                nodes = builder.fold(left, folded, scope, not needs_shape), builder.fold(right, folded, scope, True)
        except Unfoldable:
            continue
        over = loops(written, brackets_of(constraint.guard), scope, builder.scalar) if written else None
        if not written and constraint.guard != ONE:
            unguarded = Constraint(constraint.expr * constraint.guard, constraint.cone, constraint.axes)
            return _relation(unguarded, builder, arrange)
        return tree.Relation(nodes, (relation,), loops=over)
    raise AssertionError("a constraint with all its indices written out always folds")
