import random

import numpy as np
import pytest

import lagrange
from lagrange.algebra.nodes import Tensor
from lagrange.analysis.convexity import convex_expression, require_curvature
from lagrange.analysis.facts import Facts
from lagrange.analysis.unproven import Unproven
from tests.expressions import random_text, random_values, tensor_of, value_of

VARIABLES = ["x", "y", "X", "Y", "t", "s", "u", "h", "F"]
OUTER = ["{}", "{}^2", "sqrt({}^2 + c)", "{}^2/t", "t*exp({}/(9*t))", "{}^4", "log(1 + exp({}/9))", "{}*t", "{}/t"]


def proven_curvature(text):
    """1, -1, or 0 if neither is proven; a form that is proven must keep its values and have that curvature."""
    tensor, facts = tensor_of(text), Facts()
    try:
        form = convex_expression(tensor.expr, facts)
    except Unproven:
        return 0
    for sign in (1, -1):
        try:
            require_curvature(form, sign, facts, "")
        except Unproven:
            continue
        data = random_values(0)
        for seed in range(1, 7, 2):
            ends = [data | {name: random_values(seed + k)[name] for name in VARIABLES} for k in (0, 1)]
            middle = data | {name: (ends[0][name] + ends[1][name]) / 2 for name in VARIABLES}
            first, second, between = (value_of(tensor, point) for point in (*ends, middle))
            np.testing.assert_allclose(value_of(Tensor(form), middle), between, rtol=1e-7, atol=1e-8, err_msg=text)
            assert sign * ((first + second) / 2 - between) >= -1e-8 * (1 + abs(between)), text
        return sign
    return 0


def check_random(seed):
    source = random.Random(seed)
    return proven_curvature(source.choice(OUTER).format(f"({random_text(source, '', 2)})"))


def test_what_is_proven_convex_is_convex():
    assert sum(abs(check_random(seed)) for seed in range(120)) > 40


@pytest.mark.parametrize(
    "text",
    [
        *("x'*S*x", "(x - a)'*inv(S)*(x - a)", "x'*A'*A*x", "x'*(S + c*eye(n))*x", "trace(X'*S*X)", "s^2 + s*t + t^2"),
        *("sum(w[i]*x[i]*(x[i] - a[i]) for i in n)", "x'*x + x'*u + u'*u", "sqrt(x'*S*x + c)", "norm(x)^2/t", "t^3"),
        *("sum(x[i]*x[j]*a[i]*a[j]*S[i, j] for i in n, j in n)", "sum(x[i]^2 for i in n)/(2*t)", "1/(t*u[1])"),
        *("u'*log(u)", "sum(u .* log(u ./ w))", "t*log(sum(exp(x/t)))", "t^3/u[1]^2", "s^4/t^3", "exp(s)*exp(t)"),
        *("log(c + sum(w .* exp(x)))", "t*exp(t)", "sum(w ./ u)", "norm(pos(x))^2", "(s^2 + 1)/t", "t*log(t/u[1])"),
    ],
)
def test_convex_spellings(text):
    assert proven_curvature(text) == 1


@pytest.mark.parametrize(
    "text",
    ["sqrt(t*u[1])", "t*log(1 + u[1]/t)", "log(t*u[2])", "(t*u[1]*u[2])^(1/4)", "s*(1 - s)", "t^(1/3)*u[1]^(2/3)"],
)
def test_concave_spellings(text):
    assert proven_curvature(text) == -1


@pytest.mark.parametrize(
    "text",
    ["s*t", "s^3", "1/s", "x'*B*x", "d*s^2", "s^2 + 3*s*t + t^2", "t^2/s", "s*exp(t/s)", "(s^2 - 1)^2", "t*u[1]"],
)
def test_unproven_spellings(text):
    assert proven_curvature(text) == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("var x\nminimize x^2\ns.t. exp(x) + exp(sqrt(x)) <= 9", ["3:15", "exp(sqrt(x))", "convex argument"]),
        ("param C\nvar x\nminimize x^2 + C*abs(x)", ["abs(x)", "param C > 0"]),
        ("dim n\nparam P[n, n]\nvar x[n]\nminimize x'*P*x + exp(x[1])", ["x'*P*x", "psd"]),
    ],
)
def test_a_refusal_names_the_smallest_culprit_and_the_mend(text, words):
    with pytest.raises(lagrange.LagrangeError) as caught:
        lagrange.parse(text).dual()
    assert all(word in str(caught.value) for word in words), caught.value
