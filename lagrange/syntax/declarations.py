"""Dims, params, variables and lets become symbols."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

from lagrange import tree
from lagrange.algebra import ranges
from lagrange.algebra.arrays import INFINITY, is_symmetric
from lagrange.algebra.nodes import ONE, Expr, Index, Ref, Symbol, Tensor, as_expr
from lagrange.algebra.rewrite import number_of
from lagrange.atoms.base import FUNCTIONS
from lagrange.errors import LagrangeError
from lagrange.syntax import limits
from lagrange.syntax.abstract import cone_named, declared_symbol
from lagrange.syntax.expressions import Expressions
from lagrange.syntax.respelling import of_declared
from lagrange.syntax.scope import located
from lagrange.syntax.set_declarations import set_symbol
from lagrange.syntax.values import Value, describe, mismatch, quote, spell


def declare(reader: Expressions, statement: tree.Declaration) -> None:
    bare = False
    for typed in statement.items:
        # In `param a, b in R^n` the space may be meant for a too, so it is not read there.
        item = typed if bare or statement.kind == "dim" else of_declared(reader.scope, typed) or typed
        item = _with_sets(reader, _with_cones(reader, item))
        bare = typed.shape is None and not typed.attributes
        if item is not typed:
            reader.respelt[id(typed)] = typed, item
        with located(item.place):
            reader.scope.require_unused(item.name, item.place)
            if statement.kind == "function" or statement.kind == "cone":
                symbol = declared_symbol(item)
            elif statement.kind == "set":
                symbol = set_symbol(reader.scope, item)
            else:
                symbol = Symbol(item.name, statement.kind, description=item.description, place=item.place)
                symbol = _dim(reader, symbol, item) if statement.kind == "dim" else _array(reader, symbol, item)
            reader.scope.claim(item.name, item.place)
            reader.scope.symbols[item.name] = symbol


def _with_cones(reader: Expressions, item: tree.Declared) -> tree.Declared:
    """Return the declaration with `in K`, which is parsed as the range 1..K, marked as a cone where K is one."""
    attributes = tuple(
        replace(one, kind="cone", values=one.values[1:])
        if one.kind == "range" and cone_named(reader.scope, one.values[1])
        else one
        for one in item.attributes
    )
    return item if attributes == item.attributes else replace(item, attributes=attributes)


def _with_sets(reader: Expressions, item: tree.Declared) -> tree.Declared:
    """Return the declaration with `in CITIES`, which is parsed as a range too, marked."""
    for k, one in enumerate(item.attributes):
        dim = reader.scope.dim_named(one.values[1]) if one.kind == "range" else None
        if dim and dim.is_set and one.values[0] == tree.Number(Fraction(1)) and not one.over_set:
            marked = replace(one, over_set=True)
            item = replace(item, attributes=(*item.attributes[:k], marked, *item.attributes[k + 1 :]))
    return item


def define(reader: Expressions, statement: tree.Definition) -> Value:
    """Define a let or an output. A let of data keeps its name, as a symbol."""
    scope, name = reader.scope, statement.name
    scope.require_unused(name, statement.place)
    with reader.within(statement.loops) as (indices, guard):
        body = reader.value(statement.value)
    value = Value(guard * body.expr, indices + body.axes) if indices else body
    limits.check_axes(value.rank)
    limits.check_formula(value.expr)
    scope.claim(name, statement.place)
    scope.formulas[name] = reader.seen[id(statement)] = value
    if statement.kind == "let" and not value.expr.variables and "inf" not in value.expr.names:
        scope.extents[name] = limits.check_let(value.expr, scope.extents)
        symmetric = is_symmetric(value.tensor)
        scope.symbols[name] = Symbol(
            name, "let", value.axes, symmetric=symmetric, definition=value.expr, place=statement.place
        )
    return value


def _dim(reader: Expressions, symbol: Symbol, item: tree.Declared) -> Symbol:
    if item.shape is not None:
        raise LagrangeError(
            f"a dim is one number, so {item.name} has no shape", f"write  param {item.name}[...] integer"
        )
    lower, upper = ONE, None
    for attribute in item.attributes:
        if attribute.kind not in (">=", ">", "<=", "<", "range", "interval"):
            raise LagrangeError("a dim takes bounds and nothing else", f"write  dim {item.name} >= 2", attribute.place)
        ends = [reader.size(end, "the bound of a dim") for end in attribute.values]
        if "<" not in attribute.kind:
            lower = ends[0] + int(attribute.kind == ">")
        if ">" not in attribute.kind:
            upper = ends[-1] - int(attribute.kind == "<")
    size = None if item.default is None else reader.size(item.default, "a size")
    if size is not None and any(
        gap is not None and ranges.least(gap) > 0 for gap in (lower - size, None if upper is None else size - upper)
    ):
        bounds = f"at least {spell(lower)}" + ("" if upper is None else f" and at most {spell(upper)}")
        raise LagrangeError(f"{item.name} cannot be {spell(size)}", f"it must be {bounds}")
    if ranges.least(-lower) > 0:
        raise LagrangeError(f"the size {item.name} cannot be negative", "give it a bound of 0 or more")
    if size is not None:
        lower = upper = size
    return replace(symbol, integer=True, lower=lower, upper=upper, definition=size)


def _array(reader: Expressions, symbol: Symbol, item: tree.Declared) -> Symbol:
    shape = reader.ranged(item.shape, (), in_order=True) if item.shape and symbol.kind == "var" else item.shape
    with reader.within(shape) as (axes, guard):
        for axis in axes:
            if ranges.least(-axis.size) > 0:
                raise LagrangeError(f"{item.name} would have {spell(axis.size)} entries", "a size cannot be negative")
        symbol = replace(symbol, axes=axes, guard=None if guard == ONE else guard)
        if item.default is not None:
            symbol = _with_default(reader, symbol, item, item.default)
        implied = [tree.Attribute(kind) for name, kind in sorted(reader.scope.implied) if name == item.name]
        for attribute in (*item.attributes, *implied):
            with located(attribute.place):
                symbol = _with_attribute(reader, symbol, attribute)
    return _with_values_in_bounds(symbol)


def _with_default(reader: Expressions, symbol: Symbol, item: tree.Declared, node: tree.Node) -> Symbol:
    if symbol.kind == "var":
        mend = (
            f"write  param {item.name} = ...  for data,  let {item.name} = ...  for a formula, or a constraint with =="
        )
        raise LagrangeError(f"the variable {item.name} cannot be given a value", mend, node.place)
    if isinstance(node, tree.Text):
        named = (reader.scope.dim_named(one.values[1]) for one in item.attributes if one.kind == "range")
        return replace(symbol, definition=reader.label(node, [dim for dim in named if dim]))
    value = reader.data(node, "the value of a param")
    if item.shape is None:
        return replace(symbol, axes=value.axes, definition=value.expr)
    written = value.expr.factor
    if isinstance(written, Ref) and written.symbol.table and value.rank == len(symbol.axes):
        # Numbers that are written out fill any range that can have their size, as data from a file does.
        pairs = list(zip(symbol.axes, value.axes, strict=True))
        if all(ranges.least(a.size - b.size) <= 0 and ranges.least(b.size - a.size) <= 0 for a, b in pairs):
            return replace(symbol, definition=value.tensor.at(*(axis.expr - axis.lo + 1 for axis in symbol.axes)))
    return replace(symbol, definition=_entry(symbol, node, value))


def _entry(symbol: Symbol, node: tree.Node, value: Value) -> Expr:
    """Return a bound or a default over the symbol's axes; it may leave out leading ones that have index letters."""
    skipped = len(symbol.axes) - value.rank
    axes: tuple[Index, ...] = symbol.axes[skipped:]
    if value.axes and not (
        skipped >= 0 and all(axis.letter for axis in symbol.axes[:skipped]) and ranges.same_shape(axes, value.axes)
    ):
        raise mismatch("use this", (tree.Name(symbol.name), node), (Value(ONE, symbol.axes), value), node.place)
    return value.over(axes)


def _with_attribute(reader: Expressions, symbol: Symbol, attribute: tree.Attribute) -> Symbol:
    kind = attribute.kind
    if kind == "cone":
        if symbol.kind != "var":
            raise LagrangeError("only a variable is declared in a cone", "state it as a constraint")
        return symbol  # It becomes a constraint, since the conditions of optimality need its multiplier.
    if kind == "integer":
        return replace(symbol, integer=True)
    if kind in ("symmetric", "psd", "pd"):
        if len(symbol.axes) < 2 or not ranges.same_range(*symbol.axes[-2:]):
            shape = describe(Value(ONE, symbol.axes))
            raise LagrangeError(f"{kind} needs a square matrix, but {symbol.name} {shape}", "give it a shape [n, n]")
        if symbol.guard is not None and not is_symmetric(Tensor(symbol.guard, symbol.axes)):
            raise LagrangeError(f"{symbol.name} is {kind}, but its filter is not symmetric", "drop one of the two")
        if kind == "symmetric" or symbol.definite == "pd":
            return replace(symbol, symmetric=True)
        return replace(symbol, symmetric=True, definite="pd" if kind == "pd" else "psd")
    if kind in ("binary", "set"):
        members = {Fraction(0), Fraction(1)} if kind == "binary" else {_member(reader, v) for v in attribute.values}
        if symbol.values and not (members := members.intersection(symbol.values)):
            raise _empty(symbol)
        return replace(symbol, values=tuple(sorted(members)))
    ends = [_entry(symbol, node, reader.data(node, "a bound")) for node in attribute.values]
    if "<" not in kind:
        symbol = _bounded(symbol, ends[0], upper=False, strict=kind == ">")
    if ">" not in kind:
        symbol = _bounded(symbol, ends[-1], upper=True, strict=kind == "<")
    return replace(symbol, integer=True) if kind == "range" else symbol


def _member(reader: Expressions, node: tree.Node) -> Fraction:
    value = reader.finite(node)
    number = None if value.axes else number_of(value.expr)
    if number is None:
        raise LagrangeError(f"a set holds plain numbers, and {quote(node)} is none", "write in {-1, 1}", node.place)
    return number


def _bounded(symbol: Symbol, end: Expr, upper: bool, strict: bool) -> Symbol:
    if end in (INFINITY, -INFINITY):
        if (end == INFINITY) != upper:
            raise _empty(symbol)
        return symbol
    known, known_strict = (symbol.upper, symbol.strict_upper) if upper else (symbol.lower, symbol.strict_lower)
    if known is not None:
        gain = (known - end if upper else end - known).number
        if gain is None and (strict or known_strict):
            raise LagrangeError(f"{symbol.name} has two bounds on one side", "join them with max or min")
        if gain is None:
            end = FUNCTIONS["min" if upper else "max"](Tensor(known), Tensor(end)).expr
        elif gain < 0 or (gain == 0 and known_strict):
            return symbol
    return replace(symbol, upper=end, strict_upper=strict) if upper else replace(symbol, lower=end, strict_lower=strict)


def _admits(gap: Expr, strict: bool) -> bool:
    return gap.number is None or gap.number > 0 or (gap.number == 0 and not strict)


def _with_values_in_bounds(symbol: Symbol) -> Symbol:
    """Cut a finite set of values to the bounds, and move the bounds to its ends."""
    lower, upper = symbol.lower, symbol.upper
    if (
        lower is not None
        and upper is not None
        and not _admits(upper - lower, symbol.strict_lower or symbol.strict_upper)
    ):
        raise _empty(symbol)
    if not symbol.values:
        return symbol
    if any(end is not None and end.number is None for end in (lower, upper)):
        raise LagrangeError(
            f"{symbol.name} has both a set of values and a bound from data", "make the bound a constraint"
        )
    values = tuple(
        value
        for value in symbol.values
        if (lower is None or _admits(value - lower, symbol.strict_lower))
        and (upper is None or _admits(upper - value, symbol.strict_upper))
        and (value.denominator == 1 or not symbol.integer)
    )
    if not values:
        raise _empty(symbol)
    whole = all(value.denominator == 1 for value in values)
    lower, upper = as_expr(values[0]), as_expr(values[-1])
    return replace(
        symbol, values=values, integer=whole, lower=lower, upper=upper, strict_lower=False, strict_upper=False
    )


def _empty(symbol: Symbol) -> LagrangeError:
    return LagrangeError(
        f"the attributes of {symbol.name} leave it no value", "check them; the lower bound comes first"
    )
