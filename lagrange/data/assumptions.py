"""Holding a parameter's numbers against what its declaration assumes of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from lagrange.algebra.nodes import Expr, Index, Symbol, Tensor
from lagrange.algebra.problem import IndexCheck
from lagrange.algebra.sets import key_dims
from lagrange.data.instance import Instance
from lagrange.data.ranges import looks_up
from lagrange.errors import LagrangeError
from lagrange.evaluation.definiteness import MATRIX_ROUNDING, is_definite, least_eigenvalue
from lagrange.evaluation.evaluate import evaluate
from lagrange.evaluation.memory import require_room
from lagrange.option_names import option


def checked(symbol: Symbol, array: Any, instance: Instance) -> Any:
    """Return the array as the model reads it: 0 outside its filter, and exactly symmetric if it is declared so."""
    entries = _Entries(symbol, array, instance)
    entries.check_numbers()
    entries.check_bounds()
    entries.check_values()
    if symbol.symmetric:
        entries.symmetrize()
    if symbol.definite:
        _check_definite(symbol, entries.array)
    return entries.array


def _evaluated(expr: Expr, symbol: Symbol, instance: Instance) -> Any:
    return evaluate(Tensor(expr, symbol.axes if expr.free else ()), instance.values)


class _Entries:
    def __init__(self, symbol: Symbol, array: Any, instance: Instance) -> None:
        self.symbol, self.instance = symbol, instance
        varying = any(part is not None and part.free for part in (symbol.guard, symbol.lower, symbol.upper))
        if varying and sparse.issparse(array):
            require_room(symbol.name, array.shape, symbol.place)
            array = array.toarray()
        self.present = None if symbol.guard is None else _evaluated(symbol.guard, symbol, instance) != 0
        self.array = array if self.present is None else np.where(self.present, array, 0.0)

    def _first(self, fails: Callable[[Any], Any]) -> tuple[int, ...] | None:
        """Return the position of an entry that fails a test."""
        if not sparse.issparse(self.array):
            failing = np.asarray(fails(self.array) if self.present is None else fails(self.array) & self.present)
            return tuple(map(int, np.unravel_index(failing.argmax(), failing.shape))) if failing.any() else None
        failing = fails(self.array.data)
        if not failing.any() and not fails(np.zeros(())):
            return None
        stored = sparse.coo_array(self.array)
        if (failing := fails(stored.data)).any():
            return tuple(int(along[failing.argmax()]) for along in stored.coords)
        if stored.nnz == np.prod(stored.shape, dtype=float) or not fails(np.zeros(())):
            return None
        taken = np.ravel_multi_index(stored.coords, stored.shape)
        return tuple(map(int, np.unravel_index(np.setdiff1d(np.arange(stored.nnz + 1), taken)[0], stored.shape)))

    def _name(self, position: tuple[int, ...]) -> str:
        return self.instance.entry_name(self.symbol.name, self.symbol.axes, position)

    def _shown(self, position: tuple[int, ...]) -> str:
        return f"{self._name(position)} is {self.array[position]:.12g}"

    def _broken(self, assumption: str, found: str, mend: str = "") -> LagrangeError:
        cause = f"{self.symbol.name} is declared {assumption}, but {found}"
        return LagrangeError(cause, mend or "mend the data, or change the declaration", self.symbol.place)

    def check_numbers(self) -> None:
        if self.array.dtype == object:
            if (at := self._first(np.vectorize(_is_no_number, otypes=[bool]))) is not None:
                dim = looks_up(self.symbol)
                mend = f"label the arrays over {dim}, or list its labels in the data" if dim else "give numbers only"
                raise LagrangeError(
                    f"{self._name(at)} is {self.array[at]!r:.40}, not a number", mend, self.symbol.place
                )
            self.array = self.array.astype(float)
        if (at := self._first(np.isnan)) is not None:
            raise LagrangeError(f"{self._name(at)} is missing, or NaN", "give it a value", self.symbol.place)

    def check_bounds(self) -> None:
        symbol = self.symbol
        if symbol.values:
            return
        if symbol.lower is not None:
            self._check_bound(symbol.lower, *((">", np.less_equal) if symbol.strict_lower else (">=", np.less)))
        if symbol.upper is not None:
            self._check_bound(symbol.upper, *(("<", np.greater_equal) if symbol.strict_upper else ("<=", np.greater)))

    def _check_bound(self, bound: Expr, relation: str, breaks: np.ufunc) -> None:
        limit = _evaluated(bound, self.symbol, self.instance)
        if (at := self._first(lambda entries: breaks(entries, limit))) is not None:
            counted = looks_up(self.symbol) and self.array[at] == 0
            mend = "indices start at 1: add 1 to positions that count from 0" if counted else ""
            raise self._broken(f"{relation} {limit[at] if np.ndim(limit) else limit:.12g}", self._shown(at), mend)

    def check_values(self) -> None:
        if self.symbol.values:
            allowed = np.array(self.symbol.values, float)
            if (at := self._first(lambda entries: ~np.isin(entries, allowed))) is not None:
                signs = allowed.tolist() == [-1, 1]
                recoder = option("target", python="lagrange.learn.Classifier")
                mend = f"recode the two classes as -1 and 1; {recoder} does that for a table's column" if signs else ""
                raise self._broken(f"in {{{', '.join(map(str, self.symbol.values))}}}", self._shown(at), mend)
        elif self.symbol.integer and (at := self._first(lambda entries: entries != np.round(entries))) is not None:
            raise self._broken("integer", self._shown(at))

    def symmetrize(self) -> None:
        array, rank = self.array, self.array.ndim
        mirror = array.T if rank == 2 else array.transpose((*range(rank - 2), rank - 1, rank - 2))
        if not (array != mirror).sum():
            return
        excess = abs(array - mirror) - MATRIX_ROUNDING * (abs(array) + abs(mirror))
        if not excess.max() <= np.finfo(float).eps * abs(array).max():
            at = tuple(map(int, np.unravel_index(excess.argmax(), array.shape)))
            found = f"{self._shown(at)} and {self._shown((*at[:-2], at[-1], at[-2]))}"
            raise self._broken(self.symbol.definite or "symmetric", found, "give a symmetric matrix")
        self.array = (array + mirror) / 2


def _is_no_number(entry: Any) -> bool:
    try:
        float(entry)
    except (TypeError, ValueError, OverflowError):
        return True
    return False


def _check_definite(symbol: Symbol, array: Any) -> None:
    if is_definite(array, strictly=symbol.definite == "pd"):
        return
    if np.isinf(array.data if sparse.issparse(array) else array).any():
        found = "has an infinite entry"
    else:
        found = f"its least eigenvalue is {least_eigenvalue(array):.6g}"
    singular = symbol.definite == "pd" and is_definite(array, strictly=False)
    mend = "it is singular, so declare it psd" if singular else "mend the data, or declare it symmetric"
    raise LagrangeError(f"{symbol.name} is declared {symbol.definite}, but {found}", mend, symbol.place)


def _no_member(
    check: IndexCheck, members: Symbol, loops: tuple[Index, ...], position: tuple[Any, ...], instance: Instance
) -> LagrangeError:
    labels = []
    for key, dim in zip(check.keys, key_dims(members), strict=True):
        number = int(np.asarray(evaluate(Tensor(key, loops), instance.values))[position])
        known = instance.labels.get(dim.name, ())
        labels.append(known[number - 1] if 1 <= number <= len(known) else str(number))
    member = labels[0] if len(labels) == 1 else f"({', '.join(labels)})"
    return LagrangeError(
        f"{check.written} does not exist at {member}, which is not in {members.name}",
        f"run over the members of {members.name}, filter with  if ... in {members.name} , or mend the data",
        check.place,
    )


def check_index(check: IndexCheck, instance: Instance) -> None:
    loops = tuple(loop for loop in check.loops if loop in check.value.free | check.guard.free)
    require_room(check.written, instance.shape(loops), check.place)
    values = evaluate(Tensor(check.guard * check.value, loops), instance.values)
    span = instance.span(check.axis)
    outside = (values < span.start) | (values >= span.stop) | (values != np.round(values))
    outside = outside & (evaluate(Tensor(check.guard, loops), instance.values) != 0)
    if not outside.any():
        return
    position = np.unravel_index(outside.argmax(), np.shape(outside))
    if check.members is not None:
        raise _no_member(check, check.members, loops, position, instance)
    where = ", ".join(f"{loop.letter} = {instance.ticks(loop)[at]}" for loop, at in zip(loops, position, strict=True))
    raise LagrangeError(
        f"{check.written} is out of range{f' at {where}' if where else ''}: "
        f"the index is {values[position]:g}, and must lie in {span.start}..{span.stop - 1}",
        "narrow the range, filter it with `if`, or mend the data",
        check.place,
    )
