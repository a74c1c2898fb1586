import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bothways.analytic import linear_gaussian, local_level

Y = np.array([9.6, 10.4, 11.9, 10.8, 12.7, 12.1, 11.3])
SIGMA = np.array([0.8, 0.3, 1.4, 0.8, 2.1, 0.6, 0.9])
WALK = {"drift": 0.45, "prior_mean": 8.5, "prior_sd": 1.7}


def prior_cov(n):
    return 1.7**2 + 0.45**2 * np.minimum.outer(np.arange(n), np.arange(n))


def whole(n):
    prior = {"prior_mean": np.full(n, 8.5), "prior_cov": prior_cov(n)}
    return linear_gaussian(np.eye(n), Y[:n], sigma=SIGMA[:n], **prior)


@pytest.mark.parametrize("n", [1, 2, 7])
def test_equals_the_linear_gaussian_model(n):
    exact, dense = local_level(Y[:n], SIGMA[:n], **WALK), whole(n)
    for kind in ("mle", "map", "posterior"):
        ours, theirs = getattr(exact, kind), getattr(dense, kind)
        assert_allclose(ours.value, theirs.value)
        assert_allclose(ours.cov, theirs.cov, atol=1e-14)
        assert_allclose(ours.interval(0.9), theirs.interval(0.9))
    assert_allclose(exact.map.factor @ exact.map.factor.T, dense.map.cov)
    assert_allclose(exact.filtered, [whole(i + 1).map.value[-1] for i in range(n)])
    assert_allclose(exact.filtered_sd, [whole(i + 1).map.sd[-1] for i in range(n)])
    for estimator in ("mle", "map"):
        ours, theirs = exact.theory("prior", estimator), dense.theory("prior", estimator)
        assert_allclose([ours.spread, ours.mse], [theirs.spread, theirs.mse])


def test_density_evidence_and_draws():
    exact, dense = local_level(Y, SIGMA, **WALK), whole(7).posterior
    readings = stats.multivariate_normal(np.full(7, 8.5), prior_cov(7) + np.diag(SIGMA**2))
    assert_allclose(exact.log_evidence, readings.logpdf(Y))
    draws = exact.posterior.draw(40_000, seed=1)
    assert np.ptp(exact.posterior.log_density(draws[:9]) - dense.log_density(draws[:9])) < 1e-10
    white = np.linalg.solve(np.linalg.cholesky(dense.cov), (draws - dense.value).T)
    assert_allclose(white @ white.T / 40_000, np.eye(7), atol=0.04)


@pytest.mark.parametrize("unit", [1e-19, 1e19])
def test_any_scale(unit):
    scaled = local_level(Y * unit, SIGMA * unit, **{key: WALK[key] * unit for key in WALK})
    assert_allclose(scaled.smoothed / unit, whole(7).map.value)
    assert_allclose(scaled.smoothed_sd / unit, whole(7).map.sd)


def test_a_level_that_barely_moves_under_a_vague_prior_is_the_weighted_mean():
    exact = local_level(Y, SIGMA, drift=1e-12, prior_mean=1e15, prior_sd=1e30)
    assert_allclose(exact.smoothed, np.average(Y, weights=SIGMA**-2), rtol=1e-13)


def test_a_long_series_needs_no_matrix():
    y = np.random.default_rng(1).normal(size=100_000).cumsum()
    tracemalloc.start()
    exact = local_level(y, 0.8, **WALK)
    shapes = exact.posterior.interval().shape, exact.posterior.draw(3, seed=1).shape
    text, peak = repr(exact), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert shapes == ((100_000, 2), (3, 100_000))
    assert peak < 100e6
    assert text.count("\n") < 150
    middle = local_level(y[49_900:50_100], 0.8, **WALK).posterior
    pair = exact.posterior.subset(["level[50002]", "level[50000]"])
    assert_allclose(pair.value, middle.value[[102, 100]])
    assert_allclose(pair.cov, middle.cov[np.ix_([102, 100], [102, 100])])
    with pytest.raises(ValueError, match="use sd, or subset"):
        _ = exact.posterior.cov
