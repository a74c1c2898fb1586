import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bothways.analytic import binomial

METHODS = ("wald", "wilson", "clopper_pearson", "jeffreys")


def test_three_of_twelve():
    exact = binomial(3, 12)
    assert_allclose(exact.clopper_pearson(0.95), [0.05486, 0.57186], atol=5e-6)
    assert_allclose(exact.wilson(0.95), [0.08894, 0.53231], atol=5e-6)
    assert_allclose(exact.jeffreys(0.95), stats.beta(3.5, 9.5).interval(0.95))
    assert_allclose([exact.map.value[0], exact.map.sd[0]], [0.25, 0.125])
    assert_allclose(exact.posterior.sd, 0.11664, atol=5e-6)
    assert "Clopper–Pearson" in repr(exact)


@pytest.mark.parametrize(("k", "n"), [(0, 7), (1, 7), (7, 7), (19, 53)])
def test_intervals_match_scipy(k, n):
    exact, test = binomial(k, n), stats.binomtest(k, n)
    assert_allclose(exact.wilson(0.9), test.proportion_ci(0.9, "wilson"), atol=1e-12)
    assert_allclose(exact.clopper_pearson(0.9), test.proportion_ci(0.9, "exact"), atol=1e-10)


def test_wald_undercovers():
    assert_allclose(binomial(1, 10).coverage("wald", 0.1, 0.95), 0.6497, atol=5e-5)


@pytest.mark.parametrize("method", [*METHODS, "profile", "credible"])
def test_coverage_is_the_sum_over_outcomes(method):
    def ends(exact):
        if method in METHODS:
            return getattr(exact, method)(0.9)
        return (exact.mle if method == "profile" else exact.posterior).interval(0.9)[0]

    p, k = np.linspace(0, 1, 98), np.arange(14)[:, None]
    low, high = np.array([ends(binomial(i, 13, (2.5, 1.5))) for i in range(14)]).T[:, :, None]
    expected = np.sum(stats.binom.pmf(k, 13, p) * ((low <= p) & (p <= high)), axis=0)
    assert_allclose(binomial(4, 13, (2.5, 1.5)).coverage(method, p, 0.9), expected, atol=1e-12)


@pytest.mark.parametrize(("k", "n"), [(3, 12), (2, 10**13), (4 * 10**12, 10**13), (0, 10**13)])
def test_profile_ends_have_the_right_deviance(k, n):
    def log_likelihood(p):
        return (k * mpmath.log(p) if k else 0) + (n - k) * mpmath.log(1 - mpmath.mpf(p))

    with mpmath.workdps(40):
        for end in binomial(k, n).mle.interval(0.95)[0, int(k == 0) :]:
            deviance = 2 * (log_likelihood(mpmath.mpf(k) / n) - log_likelihood(end))
            assert_allclose(float(deviance), stats.chi2.ppf(0.95, 1), rtol=1e-7)


def test_no_successes_and_no_failures():
    none, every = binomial(0, 9), binomial(9, 9)
    assert none.mle.flags == every.map.flags == {"at_bound"}
    assert (none.mle.value[0], every.mle.value[0]) == (0, 1)
    assert np.isnan(none.mle.sd[0])
    assert_allclose(none.mle.interval(), 1 - every.mle.interval()[:, ::-1])
    assert_allclose(none.posterior.value, 1 / 11)


def test_an_unbounded_density_has_no_mode():
    exact = binomial(0, 9, prior=(0.5, 0.5))
    assert exact.map.flags == {"not_converged"}
    assert_allclose(exact.posterior.value, 0.05)


def test_batches_are_pooled():
    assert_allclose(binomial([1, 2], [5, 7]).posterior.sd, binomial(3, 12).posterior.sd)


@pytest.mark.parametrize("estimator", ["mle", "map", "posterior"])
@pytest.mark.parametrize("truth", ["prior", {"p": 0.23}])
def test_theory_is_the_sum_over_outcomes(estimator, truth):
    k, (a, b) = np.arange(10), (2.5, 1.5)
    found = np.array([getattr(binomial(i, 9, (a, b)), estimator).value[0] for i in k])
    if truth == "prior":
        chance, after = stats.betabinom.pmf(k, 9, a, b), stats.beta(a + k, b + 9 - k)
        mse = chance @ ((found - after.mean()) ** 2 + after.var())
    else:
        chance = stats.binom.pmf(k, 9, 0.23)
        mse = chance @ (found - 0.23) ** 2
    theory = binomial(3, 9, (a, b)).theory(truth, estimator)
    assert_allclose(theory.mean, chance @ found)
    assert_allclose(theory.spread**2, chance @ (found - chance @ found) ** 2)
    assert_allclose(theory.mse, mse)
