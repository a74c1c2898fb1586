import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from bothways.analytic import uniform_max

X = np.array([2.3, 5.9, 0.7, 7.4, 4.1])


@pytest.mark.parametrize("unit", [1, 1e-19, 1e19])
def test_the_estimate_is_the_largest_value(unit):
    exact = uniform_max(X * unit)
    assert (exact.mle.value[0], exact.mle.flags) == (7.4 * unit, {"at_bound"})
    assert np.isnan(exact.mle.sd[0])
    high = 7.4 * np.exp(stats.chi2.ppf(0.9, 1) / 10)
    assert_allclose(exact.mle.interval(0.9) / unit, [[7.4, high]])


def test_posterior_against_integration():
    def moment(power):
        return integrate.quad(lambda theta: theta**power * (7.4 / theta) ** 6, 7.4, np.inf)[0]

    exact = uniform_max(X)
    assert_allclose(exact.posterior.value, moment(1) / moment(0))
    assert_allclose(exact.posterior.cdf(0, exact.exact_interval(0.9)), [0, 0.9])
    assert exact.log_likelihood(np.array([[7.39]]))[0] == -np.inf


def test_the_mle_is_biased_and_beats_the_bound():
    exact = uniform_max(X)
    theory, largest = exact.theory({"theta": 8.2}), stats.beta(5, 1, scale=8.2)
    assert_allclose(theory.mean, 8.2 * 5 / 6)
    assert_allclose(theory.spread, largest.std())
    assert theory.mse < theory.bound
    assert exact.unbiased_sd < exact.cramer_rao_sd
    assert "Cramér–Rao" in repr(exact.details())


def test_one_value_gives_an_interval_but_no_mean():
    posterior = uniform_max([3.0]).posterior
    assert posterior.value[0] == np.inf
    assert_allclose(posterior.interval(0.5), [[4, 12]])
