import numpy as np
import pytest
from sklearn.linear_model import Ridge

import lagrange
from lagrange.learn import RidgeStatistics, penalty_weight, squared_radius


@pytest.mark.parametrize("shape", [(30, 4), (3, 5)])
def test_bias_covariance_and_risk_match_a_simulation(shape):
    rng, trials = np.random.default_rng(0), 100_000
    X, theta = rng.normal(size=shape), rng.normal(size=shape[1])
    targets = (X @ theta)[:, None] + 1.5 * rng.normal(size=(shape[0], trials))
    errors = Ridge(7.0, fit_intercept=False).fit(X, targets).coef_ - theta
    exact = RidgeStatistics(X, theta, 1.5)
    largest = exact.covariance(7).max()
    np.testing.assert_allclose(errors.mean(axis=0), exact.bias(7), atol=4 * (largest / trials) ** 0.5)
    np.testing.assert_allclose(np.cov(errors.T), exact.covariance(7), atol=4 * largest * (2 / trials) ** 0.5)
    assert np.square(errors).sum(axis=1).mean() == pytest.approx(exact.risk(7), rel=0.01)
    inverse = np.linalg.inv(X.T @ X + 7 * np.eye(shape[1]))
    np.testing.assert_allclose(exact.bias(7), -7 * inverse @ theta)
    np.testing.assert_allclose(exact.covariance(7), 1.5**2 * inverse @ X.T @ X @ inverse)


def test_a_penalty_is_the_multiplier_of_its_radius(blobs):
    X, y = blobs
    t = squared_radius(X, y, 12.0)
    report = lagrange.load("ridge_constrained").solve({"X": X, "y": y, "t": t})
    assert report.multipliers["size"] == pytest.approx(12.0, rel=1e-4)
    np.testing.assert_allclose(report.primal["theta"], Ridge(12.0, fit_intercept=False).fit(X, y).coef_, atol=1e-5)
    for penalty in (1e-4, 12.0, 1e12):
        assert penalty_weight(X, y, squared_radius(X, y, penalty)) == pytest.approx(penalty, rel=1e-7)
    assert penalty_weight(X, y, 2 * squared_radius(X, y, 0)) == 0


def test_wrong_arguments_are_named(blobs):
    with pytest.raises(lagrange.LagrangeError, match="theta has 2 entries, but X has 3 columns"):
        RidgeStatistics(blobs[0], [1, 2], 1)
    with pytest.raises(lagrange.LagrangeError, match="the penalty is -1"):
        squared_radius(*blobs, -1)
