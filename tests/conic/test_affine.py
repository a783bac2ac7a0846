import numpy as np
import pytest

from lagrange.conic.affine import Affine, concatenate, stack
from lagrange.conic.builder import Builder

WEIGHTS = np.arange(6.0).reshape(2, 3) - 2
OPERATIONS = {
    "broadcast sum": lambda a, b, xp: a + b,
    "difference": lambda a, b, xp: WEIGHTS - a - b - 1,
    "scaling": lambda a, b, xp: WEIGHTS * b / 4 * 3,
    "indexing": lambda a, b, xp: a[:, None, [2, 0]],
    "one entry": lambda a, b, xp: a[1, 2] + b[0],
    "sum of all": lambda a, b, xp: (a + 1).sum(),
    "sum along": lambda a, b, xp: (a + WEIGHTS).sum(-1),
    "sum along none": lambda a, b, xp: a.sum(()),
    "sum of nothing": lambda a, b, xp: a[:, :0].sum(1),
    "transpose": lambda a, b, xp: a.mT.reshape((2, 3)).transpose((1, 0)),
    "concatenate": lambda a, b, xp: xp["concatenate"]([a, WEIGHTS, a[:, :1]], 1),
    "stack": lambda a, b, xp: xp["stack"]([a, a + b, WEIGHTS], -1),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operations_agree_with_numpy(name):
    cones = Builder()
    a, b = cones.unknown((2, 3)), cones.unknown(3)
    x = np.random.default_rng(0).normal(size=cones.width)
    got = OPERATIONS[name](a, b, {"concatenate": concatenate, "stack": stack})
    expected = OPERATIONS[name](x[:6].reshape(2, 3), x[6:], vars(np))
    assert got.shape == expected.shape
    np.testing.assert_allclose(got.value(x), expected)


def test_batched_matrix_product():
    rng = np.random.default_rng(1)
    matrices, x = rng.normal(size=(2, 4, 3)), rng.normal(size=6)
    product = (Builder().unknown((2, 3)) + 1).premultiplied(matrices)
    np.testing.assert_allclose(product.value(x), np.einsum("bij,bj->bi", matrices, x.reshape(2, 3) + 1))


def test_a_symmetric_unknown_takes_one_triangle():
    cones = Builder()
    value = cones.unknown((2, 3, 3), symmetric=True).value(np.arange(12.0))
    assert cones.width == 12
    np.testing.assert_array_equal(value[1], [[6, 7, 8], [7, 9, 10], [8, 10, 11]])


def test_blocks_have_their_stated_layout():
    cones = Builder()
    t, u = cones.unknown(2), cones.unknown((2, 2))
    x = np.arange(6.0)
    np.testing.assert_array_equal(cones.soc(t, u).rows.value(x), [[0, 2, 3], [1, 4, 5]])
    np.testing.assert_array_equal(cones.exp(t, 1, u[0]).rows.value(x), [[0, 1, 2], [1, 1, 3]])
    np.testing.assert_array_equal(cones.power(t, t, 1, 0.25).exponents, [0.25, 0.25])
    np.testing.assert_array_equal(cones.psd(u).rows.value(x), [[[2, 3.5], [3.5, 5]]])
    assert cones.nonneg(Affine.of(np.ones((2, 2)))).rows.shape == (4,)
