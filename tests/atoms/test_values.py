import re

import cvxpy as cp
import numpy as np
import pytest

from lagrange.atoms import FUNCTIONS
from lagrange.errors import LagrangeError
from lagrange.evaluation.evaluate import evaluate
from tests.atoms.catalogue import AFFINE, CURVED, OF_DATA, sample_data, sample_point, tensor_of

EXAMPLES = CURVED + AFFINE + OF_DATA


def test_the_catalogue_calls_every_function():
    assert set(FUNCTIONS) <= {name for example in EXAMPLES for name in re.findall(r"(\w+)\(", example.text)}


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_the_value_is_cvxpys(example):
    data, rng, tensor = sample_data(), np.random.default_rng(1), tensor_of(example.text)
    for _ in range(3):
        point = sample_point(rng, example.positive)
        twin = example.twin_of(**data, **{name: cp.Constant(value) for name, value in point.items()})
        expected = np.asarray(getattr(twin, "value", twin), dtype=float)
        np.testing.assert_allclose(evaluate(tensor, data | point), expected, rtol=1e-10, atol=1e-12, strict=True)


@pytest.mark.parametrize(
    ("text", "simpler"),
    [
        ("sqrt(9/4) + 8^(2/3) + abs(-2) + pos(-1) + exp(0) + log(1) + entr(1) + mod(-1, 5) + max(1, 2)", "29/2"),
        ("max(0, x)", "pos(x)"),
        ("pos(abs(2*pos(x)))", "2*pos(x)"),
        ("max(x, -1, 0, x)", "pos(x)"),
        ("abs(-2*x - 4)", "2*abs(x + 2)"),
        ("norm(x/2 - y/2)", "norm(x - y)/2"),
        ("quad_over_lin(3*x, 2*t)", "9/2*quad_over_lin(x, t)"),
        ("square(1000*x - 1)", "1000000*square(x - 0.001)"),
        ("sqrt(4*t)", "2*sqrt(t)"),
        ("inv(inv(P))", "P"),
        ("inv(2*P)", "inv(P)/2"),
        ("norm(t)", "abs(t)"),
        ("sum(a[mod(i - 1, n) + 1] for i in n)", "sum(a)"),
    ],
)
def test_simplifications(text, simpler):
    assert tensor_of(text) == tensor_of(simpler)


@pytest.mark.parametrize(
    ("text", "unsound"),
    [("exp(log(t))", "t"), ("inv(inv(S))", "S"), ("quad_over_lin(0, t)", "0"), ("rel_entr(0, t)", "0")],
)
def test_a_domain_is_never_simplified_away(text, unsound):
    assert tensor_of(text) != tensor_of(unsound)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("norm(R)", '"fro"'),
        ("norm(R, 1)", "ambiguous"),
        ("norm(x, 1/2)", "at least 1"),
        ("norm(x, t)", "variable t"),
        ('norm(x, "nuc")', "of a vector"),
        ("abs(x, y)", "abs(x)"),
        ("sum(x, keepdims=1)", "axis"),
        ('exp("x")', "text"),
        ("sum(x, axis=1)", "no axis 1"),
        ("max(x, w)", "one shape"),
        ("dot(x, w)", "one shape"),
        ("trace(R)", "square"),
        ("log_det(G*S)", "symmetric"),
        ("lambda_min(x)", "lambda_min needs a matrix"),
        ("geo_mean(R)", "needs a vector"),
        ("quad_over_lin(x, y)", "./"),
        ("quad_form(w, P)", "as many entries"),
        ("huber(x, -1)", "not negative"),
        ("sum_largest(x, n + 1)", "count"),
        ("cvar(x, 1)", "below 1"),
        ("reshape(R, m, m)", "number of entries"),
        ("vstack(x, w)", "columns"),
        ("diff([1, 2], 2)", "more than 2"),
        ("mod(3, 0)", "positive"),
        ("(-8)^(1/2)", "negative"),
        ("(-2)^t", "positive base"),
    ],
)
def test_a_misuse_is_refused_in_the_users_terms(text, words):
    with pytest.raises(LagrangeError) as caught:
        tensor_of(text)
    assert words in f"{caught.value.cause} {caught.value.mend}"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("inv(Q)", "singular"),
        ("sqrtm(-P)", "semidefinite"),
        ("lambda_max(G)", "symmetric"),
        ("sum_largest(a, 4)", "4 largest"),
        ("dotsort(w, a)", "3 weights for 2"),
    ],
)
def test_data_that_a_function_cannot_take_is_refused(text, words):
    with pytest.raises(LagrangeError, match=words):
        evaluate(tensor_of(text), sample_data())


def test_mixed_units_are_not_taken_for_singularity():
    units = np.diag([1e-9, 1, 1e9])
    data = sample_data()
    inverse = evaluate(tensor_of("inv(P)"), data | {"P": units @ data["P"] @ units})
    np.testing.assert_allclose(units @ inverse @ units, np.linalg.inv(data["P"]))
