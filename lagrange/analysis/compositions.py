"""Compositions that are convex as a whole though the rules of composition cannot see it."""

from __future__ import annotations

from fractions import Fraction

from lagrange.algebra.arrays import concatenate
from lagrange.algebra.nodes import ONE, Apply, Expr, Index, Tensor, as_expr, lone
from lagrange.algebra.normal import apply, summed
from lagrange.algebra.rewrite import multiply_out
from lagrange.algebra.terms import Split, call_of, partition, product_of, splits
from lagrange.analysis.facts import Facts
from lagrange.analysis.mirror import mirrors
from lagrange.analysis.unproven import Unproven, sign_advice
from lagrange.atoms import ABS, DET, EXP, INV, LOG, LOG_SUM_EXP, LOGISTIC, NORM, QUAD_FORM, SQUARE
from lagrange.atoms.base import FUNCTIONS
from lagrange.atoms.power import power

HALF = as_expr(Fraction(1, 2))


def of_logarithm(call: Apply, facts: Facts) -> Expr | None:
    """log(det(X)), log(1 + exp(x)) and log(sum(exp(x)))."""
    argument = call.args[0].expr
    if determinant := call_of(argument, DET):
        return FUNCTIONS["log_det"](determinant.args[0]).expr
    unknown, constant = partition(argument)
    parts = list(splits(unknown))
    calls = [call_of(product_of(part.unknown), EXP) for part in parts]
    if not parts or not all(calls):
        return None
    for weight in [part.data for part in parts] + ([constant] if constant else []):
        if not facts.positive(weight):
            if len(parts) > 1 or (weight is not constant and not facts.nonneg(-weight)):
                raise Unproven("{} is convex only if {} > 0", lone(call), weight, mend=sign_advice(weight))
            return None
    exponents = [
        Tensor(own.args[0].expr + apply(LOG, part.data), part.bound)
        for part, own in zip(parts, calls, strict=True)
        if own
    ]
    return log_of_sum(exponents, constant)


def log_of_sum(exponents: list[Tensor], constant: Expr) -> Expr:
    """The logarithm of a constant plus the exponentials of all the entries of some arrays."""
    if constant and len(exponents) == 1 and not exponents[0].axes:
        return apply(LOGISTIC, exponents[0].expr - apply(LOG, constant)) + apply(LOG, constant)
    arrays = ([Tensor(apply(LOG, constant))] if constant else []) + exponents
    if len(arrays) == 1:
        return apply(LOG_SUM_EXP, arrays[0]) if arrays[0].axes else arrays[0].expr
    flat = [array if len(array.axes) <= 1 else Tensor(apply(LOG_SUM_EXP, array)) for array in arrays]
    return apply(LOG_SUM_EXP, concatenate(flat))


def root_of_squares(radicand: Expr, facts: Facts) -> Expr | None:
    """The 2-norm that is the square root of a convex quadratic in convex form, if it is one."""
    unknown, constant = partition(radicand)
    arrays = []
    for part in splits(unknown):
        call = part.single
        if not isinstance(call, Apply) or call.function not in (SQUARE, QUAD_FORM) or call.scale is not None:
            return None
        if not facts.nonneg(part.data):
            return None
        vector = call.args[0].fresh()
        if call.function is QUAD_FORM:
            root, row = FUNCTIONS["sqrtm"](call.args[1]), Index(vector.axes[0].lo, vector.axes[0].hi)
            vector = Tensor(summed(root.at(row, *vector.axes) * vector.expr, vector.axes), (row,))
        weight = ONE if part.data == ONE else power(part.data, HALF)
        arrays.append(Tensor(weight * vector.expr, part.bound + vector.axes))
    if not arrays or not facts.nonneg(constant):
        return None
    if constant:
        arrays.append(Tensor(power(constant, HALF)))
    if len(arrays) == 1:
        return _length(arrays[0])
    return _length(concatenate([array if len(array.axes) <= 1 else Tensor(_length(array)) for array in arrays]))


def _length(array: Tensor) -> Expr:
    return apply(NORM, array, as_expr(2)) if array.axes else apply(ABS, array.expr)


def through_inverse(part: Split) -> Expr:
    """trace(inv(X)) and b'*inv(Y)*b."""
    for term, weight in part.expr.terms.items():
        inverse = part.single
        if isinstance(inverse, Apply) and inverse.function is INV:
            matrix, (row, column) = inverse.args[0], inverse.indices
            index = row.factor
            if row == column and isinstance(index, Index) and index in part.bound:
                whole = index.range_key == matrix.axes[0].range_key
                if whole and index not in part.data.free and index not in matrix.free:
                    others = [other for other in part.bound if other is not index]
                    return summed(part.data * FUNCTIONS["tr_inv"](matrix).expr, others)
        for mirror in mirrors(term.factors, term.bound):
            inverse = product_of(mirror.bridge).factor
            if not isinstance(inverse, Apply) or inverse.function is not INV or product_of(mirror.still).variables:
                continue
            matrix = inverse.args[0]
            for a, b in mirror.pairs:
                if inverse.indices == (a.expr, b.expr) and a.range_key == matrix.axes[0].range_key:
                    half = multiply_out(product_of(mirror.half))
                    vector = Tensor(summed(half, [left for left, _ in mirror.pairs if left is not a]), (a,))
                    paired = {index for pair in mirror.pairs for index in pair}
                    if paired.isdisjoint(matrix.free):
                        form = product_of(mirror.still) * FUNCTIONS["matrix_frac"](vector, matrix).expr
                        return summed(form, [index for index in term.bound if index not in paired]) * weight
    mend = "of an unknown matrix, inv is convex only in  trace(inv(X))  and  b'*inv(Y)*b, which is matrix_frac(b, Y)"
    raise Unproven("{} is not proven convex or concave", part.expr, mend=mend)
