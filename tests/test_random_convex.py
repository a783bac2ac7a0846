import pytest

from tests.random_convex import faults


@pytest.mark.parametrize("seed", range(16))
def test_a_random_convex_model_and_its_printed_dual_have_cvxpys_value(seed):
    assert not faults(seed)
