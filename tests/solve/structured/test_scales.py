"""Fits to data that is unscaled, uncentred or tiny, against the same fits in friendlier units."""

import numpy as np
import pytest
from scipy import sparse

import lagrange
from lagrange.solve.options import SolveOptions
from lagrange.solve.structured import dense, matrix_free, selection
from lagrange.solve.structured.algorithm import Algorithm
from lagrange.solve.structured.coordinate import budget

pytestmark = pytest.mark.usefixtures("any_size")

HEAD = "dim n, p; param X[n, p], y[n]; var w[p], b\nminimize "
R, HINGE, LOGISTIC = "y - X*w - b", "sum(pos(1 - y.*(X*w + b)))", "sum(log(1 + exp(-y.*(X*w + b))))"


def solve(objective, X, y, **options):
    report = lagrange.parse(HEAD + objective).solve({"X": X, "y": y}, **options)
    assert report.duality == "strong" and (options or report.why_not_structured is None)
    return report


def samples(n, p, density=1):
    random = np.random.default_rng(0)
    X = random.normal(size=(n, p)) * (random.random((n, p)) < density)
    return X, np.sign(X.sum(1) + random.normal(size=n) - 0.5)


@pytest.mark.parametrize("stored", [sparse.csr_array, np.asarray])
def test_slow_coordinate_descent_hands_unscaled_features_on(stored, monkeypatch):
    monkeypatch.setattr(budget, "_LEAST_WORK", 0)
    X, y = samples(300, 120, 0.04)
    X, stages = stored(X * np.logspace(-2, 3, 120)), []
    ours = solve(f"w'*w/2 + {HINGE}", X, y, progress=stages.append)
    theirs = solve(f"w'*w/2 + {HINGE}", X, y, solver="CLARABEL")
    assert "solving both sides by coordinate descent" in stages and ours.primal.solver == "interior point"
    assert ours.primal["w"] == pytest.approx(theirs.primal["w"], abs=1e-5)


def test_the_augmented_lagrangian_steps_in_unscaled_weights_though_they_outnumber_the_samples(monkeypatch):
    monkeypatch.setattr(selection, "ALGORITHMS", matrix_free.ALGORITHMS)
    sizes, points = [], matrix_free.augmented_lagrangian._points
    monkeypatch.setattr(
        matrix_free.augmented_lagrangian,
        "_points",
        lambda side, *rest: sizes.append(side.x_cost.size) or points(side, *rest),
    )
    X, y = samples(40, 50)
    ours, theirs = (
        solve(f"w'*w + {HINGE}", X * np.logspace(-3, 1, 50), y, solver=name) for name in ("auto", "CLARABEL")
    )
    assert sizes == [51] and ours.primal["w"] == pytest.approx(theirs.primal["w"], abs=1e-4)


def test_a_run_that_is_cut_short_is_no_worse_than_its_start(monkeypatch):
    def astray(saddle, *_):
        monkeypatch.setattr(SolveOptions, "out_of_time", True)
        yield np.full(saddle.x_cost.size, 100.0), saddle.u_cost.clip(np.zeros(saddle.u_cost.size))

    monkeypatch.setattr(selection, "ALGORITHMS", (Algorithm("astray", astray, ()),))
    X, y = samples(60, 4)
    report = lagrange.parse(f"{HEAD}w'*w + {HINGE}").solve({"X": X, "y": y})
    assert (report.duality, report.primal.value) == ("unknown", pytest.approx(60))


def test_a_weak_loss_still_fixes_the_weights():
    X, y = samples(400, 10)
    ours = solve(f"w'*w + 1e-9*{HINGE}", X, y)
    # Under so weak a loss the weights are in proportion to it, and Clarabel is more accurate with a stronger one.
    theirs = 1e-6 * solve(f"w'*w + 1e-3*{HINGE}", X, y, solver="CLARABEL").primal["w"]
    assert np.abs(ours.primal["w"] - theirs).max() < 1e-5 * np.abs(theirs).max()


@pytest.mark.parametrize(
    ("family", "objective"), [(dense, f"norm({R}, 1)"), (matrix_free, f"w'*w + sum_squares({R})")], ids=["lad", "ridge"]
)
def test_tiny_targets_give_tiny_weights(family, objective, monkeypatch):
    monkeypatch.setattr(selection, "ALGORITHMS", family.ALGORITHMS)
    X, y = samples(200, 10)
    y = y + np.sin(np.arange(200))
    assert 1e12 * solve(objective, X, 1e-12 * y).primal["w"] == pytest.approx(
        solve(objective, X, y).primal["w"], abs=1e-5
    )


@pytest.mark.parametrize(
    ("objective", "shape"),
    [
        (f"0.1*norm(w, 1) + sum_squares({R})/(2*n)", (40, 100)),
        (f"w'*w + sum_squares({R})", (40, 100)),
        (f"3*norm(w, 1) + sum(huber({R}, 1))", (200, 10)),
        (f"3*norm(w, 1) + norm({R}, 1)", (200, 10)),
    ],
    ids=["lasso", "ridge", "huber", "lad"],
)
def test_offsets_change_only_the_intercept(objective, shape):
    X, y = samples(*shape)
    y = y + np.sin(np.arange(y.size))
    near, far = solve(objective, X, y).primal, solve(objective, X + 1000, y + 1e7).primal
    assert far["w"] == pytest.approx(near["w"], abs=1e-6)
    assert far["b"] + 1000 * far["w"].sum() - 1e7 == pytest.approx(near["b"], abs=1e-5)


@pytest.mark.parametrize("loss", [HINGE, LOGISTIC], ids=["hinge", "logistic"])
def test_timestamps_of_a_few_weeks_take_a_fast_path(loss):
    X, y = samples(200, 4)
    centred = solve(loss, X, y)
    timed = solve(loss, X * [1e6, 1, 1, 1] + [1.7e9, 0, 0, 0], y)
    assert timed.primal.value == pytest.approx(centred.primal.value, rel=1e-8)
    assert timed.primal["w"] * [1e6, 1, 1, 1] == pytest.approx(centred.primal["w"], abs=1e-5)
