"""Problems whose likelihood has a cliff, a pole or steps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bothways as bw


def test_jayness_intervals():
    exact = bw.analytic.guarantee(pd.Series([14, 12, 16], index=[7, 3, 5]))
    assert_allclose(exact.shortest_credible(0.9), [11.2325, 12], atol=5e-5)
    assert_allclose(exact.from_minimum(0.9), exact.posterior.shortest_interval(0.9)[0])
    assert exact.from_mean(0.9)[0] > 12
    assert "wholly above the least x, 12," in " ".join(str(exact.details()).split())
    assert (exact.mle.value, exact.mle.flags) == ([12], {"at_bound"})


@pytest.mark.parametrize(("n", "offset", "scale"), [(2, -40, 0.7), (7, 1e9, 30), (10**5, 0, 1e-9)])
def test_the_interval_from_the_mean_is_the_shortest_of_its_level(n, offset, scale):
    x = offset + np.random.default_rng(1).exponential(scale, n)
    exact, mean_wait = bw.analytic.guarantee(x, scale), stats.gamma(n, scale=scale / n)
    waits = x.mean() - exact.from_mean(0.8)
    assert_allclose(-np.diff(mean_wait.cdf(waits)), 0.8, rtol=1e-7)
    assert_allclose(*mean_wait.pdf(waits), rtol=1e-4)
    gap = stats.expon(scale=scale / n)
    assert_allclose(x.min() - exact.posterior.interval(0.8)[0], gap.interval(0.8)[::-1], rtol=1e-6)
    assert_allclose([x.min() - exact.unbiased, *exact.posterior.sd], gap.mean(), rtol=1e-6)
    assert stats.kstest(x.min() - exact.posterior.draw(2000, 1)[:, 0], gap.cdf).pvalue > 1e-4


def test_both_confidence_intervals_cover_and_one_is_sometimes_impossible():
    runs = [bw.analytic.guarantee(x, 2) for x in np.random.default_rng(1).exponential(2, (1500, 3))]
    for method in "from_mean", "from_minimum":
        low, high = np.transpose([getattr(run, method)(0.6) for run in runs])
        assert np.mean((low <= 0) & (high >= 0)) == pytest.approx(0.6, abs=0.05)
    impossible = np.mean([run.from_mean(0.6)[0] > run.x.min() for run in runs])
    assert impossible == pytest.approx(runs[0].chance_impossible(0.6), abs=0.04)


def test_one_failure_is_its_own_mean_and_minimum():
    exact = bw.analytic.guarantee(3.5, 2)
    assert_allclose(exact.from_mean(0.9), exact.from_minimum(0.9))
    assert exact.chance_impossible(0.9) == 0


@pytest.mark.parametrize("side", [bw.models, bw.analytic])
@pytest.mark.parametrize(
    ("problem", "arguments", "cause"),
    [
        ("guarantee", ([],), "x has too few values"),
        ("guarantee", ([1, np.nan],), "x must be finite"),
        ("guarantee", ([1, 2], 0), "scale must be positive"),
        ("guarantee", ([1, 2], [1, 2]), "scale must be one number"),
    ],
)
def test_bad_input_is_refused(side, problem, arguments, cause):
    with pytest.raises(bw.InputError, match=cause):
        getattr(side, problem)(*arguments)
