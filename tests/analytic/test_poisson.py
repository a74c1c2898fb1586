import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bothways.analytic import poisson


def test_garwood():
    assert_allclose(poisson([3]).garwood(0.95), [0.61867, 8.76727], atol=5e-6)
    assert_allclose(poisson([1, 2], [0.5, 2]).garwood(0.95), poisson(3).garwood(0.95) / 2.5)


def test_the_mode_has_no_jacobian():
    exact = poisson([4, 2, 3], prior=(2, 1))
    assert_allclose([exact.mle.value, exact.map.value, exact.posterior.value], [[3], [2.5], [2.75]])


def test_a_zero_count_is_ordinary():
    mle = poisson([0, 1, 1, 4, 9]).mle
    assert_allclose([mle.value[0], mle.sd[0]], [3, 0.7746], atol=5e-5)


@pytest.mark.parametrize("exposure", [1e-19, 0.7, 1e19])
def test_profile_at_any_scale(exposure):
    means = exposure * poisson([7], exposure).mle.interval(0.9)[0]
    deviance = 2 * (stats.poisson.logpmf(7, 7) - stats.poisson.logpmf(7, means))
    assert means[0] < 7 < means[1]
    assert_allclose(deviance, stats.chi2.ppf(0.9, 1))


def test_no_counts():
    exact = poisson([0, 0], exposure=2.5)
    assert exact.mle.flags == {"at_bound"}
    assert_allclose(exact.mle.interval(0.95), [[0, stats.chi2.ppf(0.95, 1) / 10]])
    assert_allclose(exact.garwood(0.9), [0, -np.log(0.05) / 5])
    assert_allclose(exact.posterior.value, 0.2)


def test_no_counts_under_a_scale_free_prior():
    exact = poisson([0], prior=(0, 0))
    assert exact.posterior.flags == {"improper"}
    assert exact.map.flags == {"not_converged"}
    assert "improper" in repr(exact)


@pytest.mark.parametrize("method", ["garwood", "wald", "profile", "credible"])
def test_coverage_is_the_sum_over_outcomes(method):
    def ends(exact):
        if method in ("garwood", "wald"):
            return getattr(exact, method)(0.9)
        return (exact.mle if method == "profile" else exact.posterior).interval(0.9)[0]

    rate, n = np.linspace(0, 4, 60), np.arange(45)[:, None]
    low, high = np.array([ends(poisson(i, 1.7, (2, 0.3))) for i in range(45)]).T[:, :, None]
    expected = np.sum(stats.poisson.pmf(n, 1.7 * rate) * ((low <= rate) & (rate <= high)), axis=0)
    assert_allclose(poisson(3, 1.7, (2, 0.3)).coverage(method, rate, 0.9), expected, atol=1e-12)


def test_theory_over_the_prior():
    n, (a, b) = np.arange(200), (2.5, 0.8)
    chance, mean = stats.nbinom.pmf(n, a, b / (b + 1.7)), (a + n) / (b + 1.7)
    theory = poisson(3, 1.7, (a, b)).theory("prior", "posterior")
    assert_allclose(theory.bias, 0, atol=1e-14)
    assert_allclose(theory.mse, chance @ mean / (b + 1.7))
    assert_allclose(theory.spread**2, chance @ (mean - a / b) ** 2)
    assert poisson(3).theory("prior") is None
