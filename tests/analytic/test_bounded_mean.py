import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from bothways.analytic import bounded_mean

Y = np.array([-0.8, -0.2, -0.6, -0.4])


@pytest.mark.parametrize("unit", [1, 1e-19, 1e19])
def test_a_mean_below_the_bound(unit):
    exact = bounded_mean(Y * unit, unit)
    assert (exact.mle.value[0], exact.mle.flags) == (0, {"at_bound"})
    assert_allclose(exact.mle.interval() / unit, [[0, 0.20711]], atol=2e-5)
    assert_allclose(exact.posterior.value / unit, 0.26257, atol=5e-6)
    assert_allclose(exact.upper_limit(0.95) / unit, 0.70600, atol=5e-6)
    assert_allclose(exact.feldman_cousins() / unit, [0, 0.136], atol=5e-4)


def test_far_from_the_bound_it_is_the_weighted_mean():
    exact = bounded_mean([1e9 + 10, 1e9 + 20], [1, 2])
    for estimate in (exact.mle, exact.posterior):
        assert_allclose([estimate.value[0] - 1e9, estimate.sd[0]], [12, 0.89443], atol=5e-6)
        assert_allclose(estimate.interval(0.9)[0], exact.feldman_cousins(0.9), rtol=1e-15)


@pytest.mark.parametrize("mu", [0.02, 0.7, 1.5, 4.1])
def test_feldman_cousins_covers_exactly_and_ranks_by_likelihood_ratio(mu):
    def reading_with_end(end):
        return optimize.brentq(lambda x: bounded_mean(x, 1).feldman_cousins(0.9)[end] - mu, -99, 9)

    x = np.array([reading_with_end(1), reading_with_end(0)])
    assert_allclose(np.diff(stats.norm.cdf(x, mu)), 0.9)
    assert_allclose(*((x - mu) ** 2 - np.minimum(x, 0) ** 2))


@pytest.mark.parametrize("x", [2.3, -0.4, -6.9, -7.2, -60, -1e7])
def test_posterior_against_mpmath(x):
    posterior = bounded_mean(x, 1).posterior
    with mpmath.workdps(80):
        hazard = mpmath.npdf(x) / mpmath.ncdf(x)
        assert_allclose(posterior.value, float(x + hazard), rtol=1e-9)
        assert_allclose(posterior.sd**2, float(1 - hazard * (x + hazard)), rtol=1e-8)
        above = mpmath.ncdf(mpmath.mpf(x) - float(posterior.quantile(0, 0.3))) / mpmath.ncdf(x)
        assert_allclose(float(above), 0.7)


def test_theory_against_integration():
    theory, reading = bounded_mean(Y, 1.3).theory({"mu": 0.2}), stats.norm(0.2, 0.65)
    assert_allclose(theory.mean, reading.expect(lambda x: x, lb=0))
    assert_allclose(
        theory.mse, reading.expect(lambda x: (x - 0.2) ** 2, lb=0) + 0.04 * reading.cdf(0)
    )
