import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bothways.analytic import lifetime

T = np.array([1, 2, 3, 6])


@pytest.mark.parametrize("unit", [1, 1e-19, 1e19])
def test_four_lifetimes(unit):
    exact = lifetime(T * unit)
    assert_allclose([exact.mle.value / unit, exact.mle.sd / unit], [[3], [1.5]])
    one_sd = 1 - 2 * stats.norm.sf(1)
    assert_allclose(exact.mle.interval(one_sd) / unit, [[1.89086, 5.17577]], atol=5e-6)
    assert_allclose(exact.exact_interval(0.9) / unit, 24 / stats.chi2.ppf([0.95, 0.05], 8))
    assert_allclose(exact.posterior.interval(0.9)[0], exact.exact_interval(0.9))


def test_censoring_against_scipy():
    exact = lifetime(T, observed=[True, False, True, True])
    _, scale = stats.expon.fit(stats.CensoredData(uncensored=[1, 3, 6], right=[2]), floc=0)
    assert_allclose(exact.mle.value, scale, rtol=1e-4)
    assert_allclose([exact.map.value, exact.posterior.value], [[3], [6]])
    with pytest.raises(ValueError, match="1 of the 4 times are censored"):
        exact.exact_interval()
    assert "censored" in repr(exact)


def test_every_time_censored():
    exact = lifetime(T, observed=[False] * 4)
    assert exact.mle.flags == {"not_converged"}
    assert exact.posterior.flags == {"improper"}
    assert_allclose(exact.map.value, 12)
    assert "Every time is censored" in repr(exact)


def test_moments_that_do_not_exist_are_infinite():
    one, two = lifetime([2.5]).posterior, lifetime([2.5, 1]).posterior
    assert (one.value[0], one.sd[0], two.value[0], two.sd[0]) == (np.inf, np.inf, 3.5, np.inf)
    assert np.isfinite(one.interval()).all()


@pytest.mark.parametrize(("estimator", "divisor"), [("mle", 4), ("map", 5), ("posterior", 3)])
def test_theory(estimator, divisor):
    theory, estimate = (
        lifetime(T).theory({"tau": 2.7}, estimator),
        stats.gamma(4, scale=2.7 / divisor),
    )
    assert_allclose([theory.mean[0], theory.spread[0]], [estimate.mean(), estimate.std()])
