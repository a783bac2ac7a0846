"""The functions that random convex models are made of, each with its twin in cvxpy."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

CONVEX, CONCAVE, AFFINE = 1, -1, 0
RISING, FALLING, NEITHER, EVEN = 1, -1, 0, 2


@dataclass(frozen=True)
class Form:
    """Ways to write one function, how it bends and moves, and whether its argument must be positive."""

    spellings: tuple
    twin: object
    curvature: int
    direction: int
    positive: bool = False


ENTRYWISE = [
    Form(("abs({})",), cp.abs, CONVEX, EVEN),
    Form(("pos({})", "max(0, {})"), cp.pos, CONVEX, RISING),
    Form(("neg({})",), cp.neg, CONVEX, FALLING),
    Form(("min({}, 1/2)",), lambda u: cp.minimum(u, 0.5), CONCAVE, RISING),
    Form(("scalene({}, 1/4, 3/4)",), lambda u: cp.scalene(u, 0.25, 0.75), CONVEX, NEITHER),
    Form(("square({})", "({})^2"), cp.square, CONVEX, EVEN),
    Form(("({})^4",), lambda u: cp.power(u, 4), CONVEX, EVEN),
    Form(("abs({})^(3/2)",), lambda u: cp.power(cp.abs(u), 1.5), CONVEX, EVEN),
    Form(("pos({})^3",), lambda u: cp.power(cp.pos(u), 3), CONVEX, RISING),
    Form(("({})^(5/2)",), lambda u: cp.power(u, 2.5), CONVEX, NEITHER, True),
    Form(("huber({}, 1/2)",), lambda u: cp.huber(u, 0.5), CONVEX, EVEN),
    Form(("exp({})",), cp.exp, CONVEX, RISING),
    Form(("xexp(pos({}))",), lambda u: cp.xexp(cp.pos(u)), CONVEX, RISING),
    Form(("logistic({})", "log(1 + exp({}))"), cp.logistic, CONVEX, RISING),
    Form(("log({})",), cp.log, CONCAVE, RISING, True),
    Form(("log1p({})",), cp.log1p, CONCAVE, RISING, True),
    Form(("entr({})",), cp.entr, CONCAVE, NEITHER, True),
    Form(("sqrt({})", "({})^(1/2)"), cp.sqrt, CONCAVE, RISING, True),
    Form(("({})^(1/3)",), lambda u: cp.power(u, 1 / 3), CONCAVE, RISING, True),
    Form(("inv_pos({})",), cp.inv_pos, CONVEX, FALLING, True),
    Form(("({})^(-1/2)",), lambda u: cp.power(u, -0.5), CONVEX, FALLING, True),
]
OF_VECTOR = [
    Form(("norm({})", "norm({}, 2)"), cp.norm, CONVEX, EVEN),
    Form(("norm({}, 1)", "norm1({})"), cp.norm1, CONVEX, EVEN),
    Form(("norm({}, inf)",), cp.norm_inf, CONVEX, EVEN),
    Form(("norm({}, 3)",), lambda u: cp.norm(u, 3), CONVEX, EVEN),
    Form(("sum_squares({})", "norm({})^2"), cp.sum_squares, CONVEX, EVEN),
    Form(("log_sum_exp({})", "log(sum(exp({})))"), cp.log_sum_exp, CONVEX, RISING),
    Form(("sum_largest({}, 3/2)",), lambda u: cp.sum_largest(u, 1.5), CONVEX, RISING),
    Form(("sum_smallest({}, 2)",), lambda u: cp.sum_smallest(u, 2), CONCAVE, RISING),
    Form(("cvar({}, 1/4)",), lambda u: cp.cvar(u, 0.25), CONVEX, RISING),
    Form(("geo_mean({})",), cp.geo_mean, CONCAVE, RISING, True),
    Form(("harmonic_mean({})",), cp.harmonic_mean, CONCAVE, RISING, True),
    Form(("inv_prod({})",), cp.inv_prod, CONVEX, FALLING, True),
    Form(("dotsort({}, [1, 1/2])",), lambda u: cp.sum(cp.dotsort(u, [1, 0.5])), CONVEX, RISING),
    Form(("tv({})", "norm(diff({}), 1)"), cp.tv, CONVEX, NEITHER),
    Form(("std({})",), cp.std, CONVEX, NEITHER),
    Form(("ptp({})",), cp.ptp, CONVEX, NEITHER),
]
OF_MATRIX = [
    Form(("log_det({})", "log(det({}))"), cp.log_det, CONCAVE, NEITHER, True),
    Form(("tr_inv({})", "trace(inv({}))"), cp.tr_inv, CONVEX, NEITHER, True),
    Form(("matrix_frac(ones(k), {})",), lambda u: cp.matrix_frac(np.ones(u.shape[0]), u), CONVEX, NEITHER, True),
    Form(("lambda_max({})",), cp.lambda_max, CONVEX, NEITHER),
    Form(("lambda_min({})",), cp.lambda_min, CONCAVE, NEITHER),
    Form(("lambda_sum_largest({}, 3/2)",), lambda u: cp.lambda_sum_largest(u, 1.5), CONVEX, NEITHER),
    Form(("norm({}, 2)",), cp.sigma_max, CONVEX, NEITHER),
    Form(('norm({}, "nuc")',), cp.normNuc, CONVEX, NEITHER),
    Form(('norm({}, "fro")',), lambda u: cp.norm(u, "fro"), CONVEX, NEITHER),
]
REDUCTIONS = [("sum", cp.sum, AFFINE), ("mean", cp.mean, AFFINE), ("max", cp.max, CONVEX), ("min", cp.min, CONCAVE)]
