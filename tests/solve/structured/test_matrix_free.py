"""Newton-CG, Sinkhorn's method and the augmented Lagrangian against the general path, and where they must give up."""

import numpy as np
import pytest
from scipy import sparse

import lagrange
from lagrange.solve.options import Limits
from lagrange.solve.structured import matrix_free, selection
from lagrange.solve.structured.algorithm import NoSaddlePoint
from lagrange.solve.structured.block_costs import GroupBall, GroupNorm, Groups
from lagrange.solve.structured.costs import SeparableCost
from lagrange.solve.structured.kronecker import Kronecker, Slicing
from lagrange.solve.structured.matrix_free.augmented_lagrangian import may_beat_conic_solver
from lagrange.solve.structured.matrix_free.group_conjugates import group_conjugate
from lagrange.solve.structured.matrix_free.normal_matrix import NormalMatrix
from lagrange.solve.structured.matrix_free.simplex import Simplices
from lagrange.solve.structured.matrix_free.sinkhorn import transport_points
from lagrange.solve.structured.matrix_free.smooth_functions import Hessian
from lagrange.solve.structured.matrix_free.smooth_side import newton_cg_points, whole_conjugate
from lagrange.solve.structured.operators import ScaledMatrix
from lagrange.solve.structured.saddle import BlockMatrix, SaddleProblem
from lagrange.solve.structured.scalar_functions import Function
from lagrange.solve.structured.warm_start import WarmStarts

pytestmark = pytest.mark.usefixtures("any_size")

NEWTON, SINKHORN, AUGMENTED = "Newton-CG", "Sinkhorn", "augmented Lagrangian"
CLASSES = "dim n, p, K; param X[n, p], Y[n, K]; param c[n] in 1..K; param s[n] >= 0\n"
SOFTMAX, SQUARES = "log_sum_exp(W*X[i] + b) - W[c[i]]'*X[i] - b[c[i]]", 'norm(W, "fro")^2'
ONE_HOT = "sum(log_sum_exp(W'*X[i]) for i in n) - sum(Y.*(X*W))"
LINE = "dim n, p; param S[n, p], t[n]; param y[n] in {-1, 1}; param s[n] >= 0; var w[p], b\nminimize "
PLAN = "dim m, n; param C[m, n]; param a[m] > 0; param b[n] > 0; var P[m, n] >= 0\nminimize sum(C.*P) "
ROWS, COLUMNS, ENTROPY = "sum(P[i, j] for j in n)", "sum(P[i, j] for i in m)", "- 0.05*sum(entr(P))"
BALANCE = f"\nsubject to\n {ROWS} == a[i] for i in m\n {COLUMNS} == b[j] for j in n"
MODELS = {
    "weighted softmax": (
        NEWTON,
        f"{CLASSES}var W[K, p], b[K]\nminimize sum(s[i]*({SOFTMAX}) for i in n) + {SQUARES} + b'*b/9",
    ),
    "l1 softmax": (NEWTON, f"{CLASSES}var W[p, K]\nminimize {ONE_HOT} + 2*sum(abs(W))"),
    "group softmax": (AUGMENTED, f"{CLASSES}var W[p, K]\nminimize {ONE_HOT} + 4*sum(norm(W[j]) for j in p)"),
    "multiclass hinge": (
        AUGMENTED,
        f"{CLASSES}var W[K, p]\n"
        f"minimize sum(max(1 - Y[i, k] + W[k]'*X[i] for k in K) - W[c[i]]'*X[i] for i in n) + {SQUARES}",
    ),
    "sparse logistic": (NEWTON, f"{LINE}sum(s.*log(1 + exp(-y.*(S*w + b)))) + w'*w"),
    "bounded huber": (NEWTON, f"{LINE}sum(huber(S*w + b - t, 0.5)) + w'*w\nsubject to w >= 0"),
    "unsquared norm": (AUGMENTED, f"{LINE}norm(X*w + b - t) + 0.3*norm(w, 1)".replace("S[", "X[")),
    "utilities": (AUGMENTED, "dim n, p; param S[n, p]; var x[p]\nmaximize sum(log(x))\nsubject to S*x <= 1"),
    "transport": (SINKHORN, f"{PLAN}{ENTROPY}{BALANCE}"),
    "sharp transport": (SINKHORN, f"{PLAN}- 0.002*sum(entr(P)){BALANCE}"),
    "partial transport": (SINKHORN, f"{PLAN}{ENTROPY}{BALANCE.replace('==', '<=')}\n sum(P) == 0.7"),
    "relaxed marginals": (
        SINKHORN,
        f"{PLAN}{ENTROPY} + sum(kl_div({ROWS}, a[i]) for i in m) + 5*sum(({COLUMNS} - b[j])^2 for j in n)",
    ),
    "quadratic transport": (NEWTON, f"{PLAN}+ 3*sum(P.^2){BALANCE}"),
}


@pytest.fixture(autouse=True)
def only_matrix_free_algorithms(monkeypatch):
    monkeypatch.setattr(selection, "ALGORITHMS", matrix_free.ALGORITHMS)


def data_for(model):
    random, names = np.random.default_rng(0), {symbol.name for symbol in model.problem.symbols}
    X = random.normal(size=(40, 4))
    classes = (X[:, :3] + random.gumbel(size=(40, 3))).argmax(axis=1)
    t = X[:, 0] + random.normal(size=40)
    data = {"X": X, "Y": np.eye(3)[classes], "c": classes + 1, "s": np.arange(40) % 3.0, "t": t, "y": np.sign(t)}
    data["S"] = sparse.random_array((40, 25), density=0.2, format="csr", rng=random)
    if "C" in names:
        a, b = 1 + random.random(11), 1 + random.random(10)
        data = {"C": np.subtract.outer(random.random(11), random.random(10)) ** 2, "a": a / a.sum(), "b": b / b.sum()}
    return {name: value for name, value in data.items() if name in names}


def assert_near(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=2e-4 * max(np.abs(theirs).max(), 1e-3))


@pytest.mark.parametrize("name", MODELS)
def test_points_and_multipliers_agree_with_a_conic_solver(name):
    path, text = MODELS[name]
    model = lagrange.parse(text)
    ours, theirs = (model.solve(data_for(model), solver=solver) for solver in ("auto", "CLARABEL"))
    assert (ours.primal.solver, ours.duality, theirs.duality) == (path, "strong", "strong")
    assert ours.primal.value == pytest.approx(theirs.primal.value, rel=1e-7)
    for variable, array in theirs.primal.variables.items():
        assert_near(ours.primal[variable], array)
    for label, array in theirs.multipliers.items():
        # A constant may move between the multipliers of two marginals that are both equations.
        shift = np.mean(ours.multipliers[label] - array) if BALANCE in text else 0
        assert_near(ours.multipliers[label] - shift, array)
    if name in ("l1 softmax", "group softmax"):
        assert np.array_equal(ours.primal["W"] == 0, np.abs(theirs.primal["W"]) < 1e-6) and not ours.primal["W"].all()


def test_a_divergence_from_a_reference_with_zeros_and_tiny_entries():
    reference = "param a[m] >= 0; param b[n] > 0; var P[m, n] >= 0\nminimize sum(C.*P) + "
    divergence = "0.05*sum(kl_div(P[i, j], a[i]*b[j]) for i in m, j in n)"
    model = lagrange.parse(f"dim m, n; param C[m, n]; {reference}{divergence}{BALANCE}")
    data = data_for(model)
    data["a"][:2] = 0, 1e-7
    data["a"] /= data["a"].sum()
    report = model.solve(data)
    kernel, scaling = np.exp(-data["C"] / 0.05), np.ones(10)
    for _ in range(500):
        rows = data["a"] / (kernel @ scaling)
        scaling = data["b"] / (rows @ kernel)
    assert (report.primal.solver, report.duality) == (SINKHORN, "strong")
    np.testing.assert_allclose(report.primal["P"], rows[:, None] * kernel * scaling, rtol=1e-6)


def free(size):
    return SeparableCost.concatenate([SeparableCost.zero(size)])


def entropy(size, weight):
    return free(size).restricted(0, np.inf).with_function(Function.ENTROPY, np.array([weight]))


def marginal(shape, axis):
    factor = np.ones((np.prod(shape) // shape[axis], 1))
    return ScaledMatrix.of(Kronecker(factor, Slicing(shape, (axis,)), Slicing((shape[axis],), (0,))))


def transport(costs, marginals, weight):
    ends = np.cumsum([0, *costs.shape])
    blocks = [(slice(0, costs.size), slice(*ends[i : i + 2]), marginal(costs.shape, i)) for i in range(costs.ndim)]
    return SaddleProblem(
        SeparableCost.concatenate([free(ends[-1]).plus(-np.concatenate(marginals))]),
        SeparableCost.concatenate([entropy(costs.size, weight).plus(costs.ravel())]),
        BlockMatrix((costs.size, ends[-1]), tuple(blocks)),
    )


@np.errstate(all="ignore")
def first_point(algorithm, saddle, warm_starts=None):
    return next(algorithm(saddle, Limits().start(), warm_starts), None)


@pytest.mark.parametrize("weight", [1, 1e-4])
def test_three_marginals_with_a_zero_and_costs_far_from_zero(weight):
    costs = np.random.default_rng(1).random((4, 3, 5)) - 50
    marginals = [np.array([0.5, 0, 0.2, 0.3]), np.full(3, 1 / 3), np.full(5, 0.2)]
    x, u = first_point(transport_points, transport(costs, marginals, weight))
    plan, potentials = u.reshape(costs.shape), sum(np.ix_(*np.split(x, [4, 7])))
    np.testing.assert_allclose(plan, np.exp((potentials - costs) / weight - 1), atol=1e-9)
    for axis, wanted in enumerate(marginals):
        np.testing.assert_allclose(np.einsum(plan, [0, 1, 2], [axis]), wanted, atol=1e-8)


def test_marginals_of_unequal_mass_give_a_ray():
    saddle = transport(np.random.default_rng(1).random((4, 3)), [np.ones(4), np.ones(3)], 0.1)
    with pytest.raises(NoSaddlePoint) as raised:
        first_point(transport_points, saddle)
    ray = raised.value.ray[0]
    assert not (saddle.design @ ray).any() and saddle.x_cost.linear @ ray < 0


def test_marginals_whose_masses_differ_by_rounding_are_met():
    saddle = transport(np.random.default_rng(1).random((4, 3)), [np.full(4, 0.25 + 1e-8), np.full(3, 1 / 3)], 0.1)
    np.testing.assert_allclose(first_point(transport_points, saddle)[1].reshape(4, 3).sum(0), 1 / 3, rtol=1e-7)


def test_an_infeasible_maximum_entropy_gives_no_point():
    design = BlockMatrix.of(np.column_stack([np.ones(9), np.arange(9.0)]))
    assert (
        first_point(newton_cg_points, SaddleProblem(free(2).plus(np.array([-1, -9.0])), entropy(9, 1), design)) is None
    )


def test_a_warm_start_at_the_optimum_takes_no_step(monkeypatch):
    matrix, warm_starts = np.random.default_rng(2).normal(size=(30, 5)), WarmStarts()
    saddle = SaddleProblem(free(5).plus(quadratic=1), entropy(30, 1), BlockMatrix.of(matrix))
    x, _ = first_point(newton_cg_points, saddle, warm_starts)
    np.testing.assert_allclose(x, -matrix.T @ np.exp(matrix @ x - 1), atol=1e-4)
    monkeypatch.delattr(NormalMatrix, "product")
    assert np.array_equal(first_point(newton_cg_points, saddle, warm_starts)[0], x)


@pytest.mark.parametrize("order", [1, 2, np.inf])
@pytest.mark.parametrize("kind", [GroupNorm, GroupBall])
def test_the_derivatives_of_a_group_conjugate_match_differences(kind, order):
    scores, step = np.random.default_rng(3).normal(size=(2, 12)) * [[2], [1e-6]]
    block = kind(Groups.along((3, 4), (0,), order), np.array([0.3, 1.0, 20.0]))
    function = group_conjugate(free(12).plus(0.1, 2.0, 0.4), block)
    here, ahead, behind = function(scores), function(scores + step), function(scores - step)
    assert (ahead.value - behind.value) / 2 == pytest.approx(here.gradient @ step, abs=1e-13)
    np.testing.assert_allclose((ahead.gradient - behind.gradient) / 2, here.hessian() @ step, atol=1e-13)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@np.errstate(all="ignore")
def test_the_factorization_inverts_the_newton_matrix_of_a_softmax(storage):
    random, rows, by_class = np.random.default_rng(4), slice(0, 60), Slicing((20, 3), (1,))
    weights = Kronecker(storage(random.normal(size=(20, 4))), by_class, Slicing((4, 3), (1,)))
    blocks = [
        (rows, slice(0, 20), marginal((20, 3), 0)),
        (rows, slice(20, 32), ScaledMatrix.of(weights, -2.0, 1 + random.random(12))),
        (rows, slice(32, 35), marginal((20, 3), 1)),
    ]
    x_cost = SeparableCost.concatenate([free(20).plus(-1.0), free(15).plus(quadratic=1)])
    saddle = SaddleProblem(x_cost, entropy(60, 1), BlockMatrix((60, 35), tuple(blocks)))
    simplices = Simplices.of(saddle)
    hessian = whole_conjugate(saddle.u_cost, (), simplices)(random.normal(size=60)).hessian()
    matrix, x = NormalMatrix(simplices.eliminated(saddle).design), random.normal(size=15)
    matrix.products = 1e4
    inverse, _ = matrix.preconditioner(hessian, Hessian(np.ones(15)), np.ones(15, bool))
    np.testing.assert_allclose(inverse(matrix.product(hessian)(x) + x), x, atol=1e-7)


def test_a_grid_is_left_to_a_conic_solver_and_scattered_data_is_not():
    differences, identity = sparse.eye_array(39, 40, k=1) - sparse.eye_array(39, 40), sparse.eye_array(40)
    grid = sparse.vstack([sparse.kron(differences, identity), sparse.kron(identity, differences)], "csr")
    scattered = sparse.random_array(grid.shape, density=0.005, format="csr", rng=np.random.default_rng(5))
    costs = free(grid.shape[1]).plus(quadratic=1), free(grid.shape[0]).restricted(-1, 1)
    verdicts = [may_beat_conic_solver(SaddleProblem(*costs, BlockMatrix.of(matrix))) for matrix in (grid, scattered)]
    assert verdicts == [False, True]
