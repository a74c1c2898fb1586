import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bothways.analytic import signal_over_background


def accepts(n, background, signals, level):
    """The construction itself: rank every count at each signal."""
    m, means = np.arange(120), np.asarray(signals)[:, None] + background
    logs = stats.poisson.logpmf(m, means)
    rank = logs - stats.poisson.logpmf(m, np.maximum(m, background))
    return np.sum(np.exp(logs) * (rank > rank[:, [n]]), axis=1) < level


def test_published_values():
    ten, none = signal_over_background(10, 3), signal_over_background(0, 3)
    assert_allclose(ten.feldman_cousins(0.9), [2.63, 13.50], atol=0.005)
    assert_allclose([ten.upper_limit(0.9), none.upper_limit(0.9)], [12.4073, 2.3026], atol=5e-5)
    assert_allclose(none.feldman_cousins(0.9), [0, 1.08], atol=0.005)
    assert_allclose(none.feldman_cousins(0.9, published=False), [0, 0.95], atol=0.005)
    assert "as published" in repr(none)


@pytest.mark.parametrize("level", [0.6827, 0.9, 0.99])
@pytest.mark.parametrize("background", [0, 0.3, 3, 9])
def test_the_plain_interval_spans_the_signals_that_accept(background, level):
    grid = np.arange(0.01, 30, 0.1)
    for n in (0, 1, 4, 11):
        low, high = signal_over_background(n, background).feldman_cousins(level, published=False)
        assert accepts(n, background, [low + 1e-8, high - 1e-8], level).all()
        outside = np.concatenate([high + 1e-8 + np.append(0, grid), low - grid, [low - 1e-8]])
        assert not accepts(n, background, outside[outside > 0], level).any()


@pytest.mark.parametrize("n", [0, 2])
def test_the_published_end_is_the_highest_at_any_larger_background(n):
    exact = [signal_over_background(n, b) for b in np.arange(0, 7, 0.025)]
    plain = np.array([each.feldman_cousins(0.9, published=False)[1] for each in exact])
    published = np.array([each.feldman_cousins(0.9)[1] for each in exact[:200]])
    lift = published - np.maximum.accumulate(plain[::-1])[::-1][:200]
    assert 0 <= lift.min() <= lift.max() < 0.02


@pytest.mark.parametrize(("n", "b"), [(10, 3), (0, 0), (2, 25), (2, 40), (0, 1e9), (400, 900)])
def test_posterior_against_mpmath(n, b):
    def moment(power, top=mpmath.inf):
        edges = [edge for edge in (0, 2, 10, 40) if edge < top]
        shape = (lambda s: (1 + s / b) ** n) if n else (lambda s: 1)
        return float(mpmath.quad(lambda s: s**power * shape(s) * mpmath.exp(-s), [*edges, top]))

    exact = signal_over_background(n, b)
    mean, limit = moment(1) / moment(0), exact.upper_limit(0.9)
    assert_allclose(exact.posterior.value, mean, rtol=1e-9)
    assert_allclose(exact.posterior.sd**2, moment(2) / moment(0) - mean**2, rtol=1e-8)
    assert_allclose([moment(0, limit) / moment(0), exact.posterior.cdf(0, limit)], 0.9)


@pytest.mark.parametrize("n", [0, 2, 3])
def test_a_count_no_more_than_the_background_is_at_the_bound(n):
    mle = signal_over_background(n, 3).mle
    low, high = mle.interval(0.9)[0]
    assert (mle.value[0], low, mle.flags) == (0, 0, {"at_bound"})
    drop = stats.poisson.logpmf(n, 3) - stats.poisson.logpmf(n, 3 + high)
    assert_allclose(2 * drop, stats.chi2.ppf(0.9, 1))


def test_large_counts_become_gaussian():
    ends = signal_over_background(10**10, 4e9).feldman_cousins(0.9)
    assert_allclose((ends - 6e9) / 1e5, stats.norm.interval(0.9), atol=1e-4)
    posterior = signal_over_background(1e12, 1e12).posterior
    assert_allclose([*posterior.value, *posterior.sd], 1e6 * np.array([0.797885, 0.602810]), 5e-6)


def test_coverage_and_theory_are_sums_over_outcomes():
    every = [signal_over_background(n, 2.6) for n in range(50)]
    signal = np.linspace(0, 8, 81)
    chance = stats.poisson.pmf(np.arange(50)[:, None], signal + 2.6)
    methods = {
        "feldman_cousins": lambda exact: exact.feldman_cousins(0.9),
        "upper_limit": lambda exact: (0, exact.upper_limit(0.9)),
        "profile": lambda exact: exact.mle.interval(0.9)[0],
        "credible": lambda exact: exact.posterior.interval(0.9)[0],
    }
    for method, ends in methods.items():
        low, high = np.array([ends(exact) for exact in every]).T[:, :, None]
        expected = np.sum(chance * ((low <= signal) & (signal <= high)), axis=0)
        assert_allclose(every[0].coverage(method, signal, 0.9), expected, atol=1e-12)
    assert every[0].coverage("feldman_cousins", signal, 0.9).min() >= 0.9
    errors = np.array([exact.mle.value[0] for exact in every]) - signal[7]
    theory = every[0].theory({"signal": signal[7]})
    assert_allclose([theory.bias[0], theory.mse[0]], np.array([errors, errors**2]) @ chance[:, 7])
