"""Strong duality with every function in an objective, a binding constraint, a slack one and a perspective.

The first call of each atom plays all these roles. The other calls take turns, unless LAGRANGE_ALL_ROLES is set.
"""

import os
import re

import cvxpy as cp
import numpy as np
import pytest

import lagrange
from lagrange.algebra.nodes import Apply
from lagrange.algebra.rewrite import walk
from lagrange.evaluation.evaluate import evaluate
from tests.atoms.catalogue import AFFINE, CURVED, DATA, SHAPES, sample_data, sample_point, tensor_of
from tests.random_convex import reference_value

CLOSE = {"rel": 1e-6, "abs": 1e-6}


def _atoms_in(example):
    calls = [factor for factor in walk(tensor_of(example.text).expr) if isinstance(factor, Apply)]
    return {(call.function, call.scale is None) for call in calls if call.variables}


def _in_role(role):
    seen, chosen = set(), []
    for position, example in enumerate(CURVED):
        if os.environ.get("LAGRANGE_ALL_ROLES") or position % 4 == role or not _atoms_in(example) <= seen:
            chosen.append(example)
        seen |= _atoms_in(example)
    return chosen


class Projection:
    """Models that pull the variables of an example to a target, against its function f, made convex."""

    def __init__(self, example):
        self.example, self.sign = example, example.curvature or 1
        self.tensor = tensor_of(example.text)
        self.names = sorted(self.tensor.variables)
        rng = np.random.default_rng(2)
        points = [sample_point(rng, example.positive) for _ in range(8)]
        self.centre, *_, self.target = sorted(points, key=lambda point: self.height(point).sum())
        self.data = sample_data() | {f"{name}0": self.target[name] for name in self.names}
        self.twins = {name: cp.Variable(np.shape(self.target[name]), symmetric=name == "S") for name in self.names}
        self.twin = self.sign * example.twin_of(**self.data, **self.twins)
        self.pull = sum(cp.sum_squares(twin - self.target[name]) for name, twin in self.twins.items())
        self.f = f"{self.sign}*({example.text})"

    def height(self, point):
        return self.sign * evaluate(self.tensor, sample_data() | point)

    def solve(self, cost="0", rest=""):
        """The report, after checking that the model is strong and that its printed dual has the same value."""
        declared = "".join(f"param {name}0{SHAPES[name]}\nvar {name}{SHAPES[name]}\n" for name in self.names)
        pulls = " + ".join(f"sum_squares({name} - {name}0)" for name in self.names)
        scale = "var s in [0, 2]\n" if "s*" in cost else ""
        model = lagrange.parse(f"{DATA}{declared}{scale}minimize {cost} + {pulls}\n{rest}")
        report = model.solve(self.data)
        assert report.duality == "strong", report.reason
        printed = lagrange.parse(str(model.dual())).solve(self.data)
        assert printed.duality == "strong", f"{model.dual()}\n{printed.reason}"
        assert printed.primal.value == pytest.approx(report.primal.value, **CLOSE)
        return report


@pytest.mark.parametrize("example", _in_role(0) + AFFINE, ids=str)
def test_in_an_objective(example):
    setting = Projection(example)
    report = setting.solve(f"3/2*sum({setting.f})")
    expected = reference_value(cp.Problem(cp.Minimize(1.5 * cp.sum(setting.twin) + setting.pull)))
    assert report.dual.value == pytest.approx(expected, **CLOSE)
    for name, twin in setting.twins.items():
        np.testing.assert_allclose(report.primal[name], twin.value, atol=1e-3)
        np.testing.assert_allclose(report.recovered.get(name, twin.value), twin.value, atol=1e-3)


@pytest.mark.parametrize("example", _in_role(1), ids=str)
def test_in_a_binding_constraint(example):
    setting = Projection(example)
    bound = round((setting.height(setting.centre).sum() + setting.height(setting.target).sum()) / 2, 3)
    report = setting.solve(rest=f"subject to limit: sum({setting.f}) <= {bound}")
    limit = cp.sum(setting.twin) <= bound
    expected = reference_value(cp.Problem(cp.Minimize(setting.pull), [limit]))
    assert expected > 1e-4
    assert report.dual.value == pytest.approx(expected, **CLOSE)
    assert report.multipliers["limit"] == pytest.approx(np.sum(limit.dual_value), rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("example", _in_role(2), ids=str)
def test_in_a_slack_constraint(example):
    setting = Projection(example)
    report = setting.solve(rest=f"subject to limit: {setting.f} <= {np.ceil(setting.height(setting.target).max()) + 1}")
    assert report.dual.value == pytest.approx(0, **CLOSE)
    np.testing.assert_allclose(report.multipliers["limit"], 0, atol=1e-5)


def _is_of_one_variable(example):
    return re.fullmatch(r"\w+\([xRS](, [^xytSa]*|, a)?\)", example.text)


@pytest.mark.parametrize("example", list(filter(_is_of_one_variable, _in_role(3))), ids=str)
def test_in_a_perspective(example):
    setting = Projection(example)
    (name,) = setting.names
    perspective = re.sub(rf"\b{name}\b", f"{name}/s", setting.f)
    report = setting.solve(f"sum(s*{perspective}) + 20*(s - 1.3)^2")
    # At the scale that was found, the model is one with no perspective in it.
    s = float(report.primal["s"])
    shrunk = setting.sign * example.twin_of(**setting.data, **{name: setting.twins[name] / s})
    expected = reference_value(cp.Problem(cp.Minimize(s * cp.sum(shrunk) + setting.pull))) + 20 * (s - 1.3) ** 2
    assert report.dual.value == pytest.approx(expected, **CLOSE)


@pytest.mark.parametrize("attribute", ["> 1", "< 0"])
def test_an_exponent_that_may_be_whole_adds_no_domain(attribute):
    text = f"param p {attribute}\nvar x {{}}\nminimize x^p + (x + 3)^2"
    with pytest.raises(lagrange.LagrangeError, match="not negative"):
        lagrange.parse(text.format("")).dual()
    # x^2 + (x + 3)^2 is least at 0, and 1/x + (x + 3)^2 where 2*x^2*(x + 3) = 1.
    x = np.roots([2, 6, 0, -1]).max()
    p, expected = (2, 9) if attribute == "> 1" else (-1, 1 / x + (x + 3) ** 2)
    dual = lagrange.parse(text.format(">= 0")).dual()
    assert dual.solve({"p": p}).primal.value == pytest.approx(expected, **CLOSE)
    assert dual.dual().solve({"p": p}).primal.value == pytest.approx(expected, **CLOSE)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_the_order_of_a_norm_may_be_data(p):
    model = lagrange.parse("param p >= 1\nvar x[2]\nminimize norm(x, p)\nsubject to [1, 2]'*x == 1")
    distance = 1 / np.linalg.norm([1, 2], p / (p - 1) if p > 1 else np.inf)
    for report in model.solve({"p": p}), model.dual().solve({"p": p}):
        assert report.duality == "strong"
        assert report.primal.value == pytest.approx(distance, **CLOSE)
