"""Problems whose likelihood has a cliff, a pole or steps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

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


@pytest.mark.parametrize(
    ("data", "expected", "flags", "shown"),
    [
        ((10, 1, 4, 1), [1.58267, 4.99706], set(), "[1.58, 5.00]"),
        ((10, 1, 1.5, 1), [2.7918, -21.6424], set(), "all but (-21.6, 2.8)"),
        ((20, 2, -0.15, 0.1), [432.849, -55.836], set(), "all but (-56, 433)"),
        ((0.3, 1, 0.5, 1), [-np.inf, np.inf], {"open_interval"}, "[-∞, ∞]"),
        ((10, 1, 0, 1), [5.00317, -5.00317], {"open_interval", "not_converged"}, "all but"),
        ((0, 1, 0, 1), [-np.inf, np.inf], {"open_interval", "not_identifiable"}, "[-∞, ∞]"),
    ],
)
def test_fiellers_three_forms_on_both_sides(data, expected, flags, shown):
    exact = bw.analytic.ratio(*data)
    for mle in exact.mle, bw.mle(bw.models.ratio(*data)):
        assert_allclose(mle["ratio"].interval(0.95), expected, rtol=2e-5)
        assert mle.derived.flags == flags
        assert np.isnan(mle["ratio"].value) == (data[2] == 0)
    assert shown in str(exact.details())


@pytest.mark.parametrize(
    "data", [(10, 1, 1.5, 1), (-3, 2, -0.2, 0.7), (2, 3, 0, 5), (0, 3, 0, 5), (4e9, 1, -2e-3, 1e-4)]
)
def test_the_posterior_of_a_ratio_against_quadrature(data):
    x, x_sigma, y, y_sigma = data
    posterior, shares = bw.analytic.ratio(*data).posterior, [0.01, 0.3, 0.6, 0.999]
    for share, r in zip(shares, posterior.quantile("ratio", shares), strict=True):

        def below(u, r=r):
            mu_y = y + y_sigma * u
            return stats.norm.pdf(u) * stats.norm.cdf(np.sign(mu_y) * (r * mu_y - x) / x_sigma)

        breaks = np.clip([-y / y_sigma, (x / r - y) / y_sigma], -9, 9)
        breaks = np.r_[breaks, breaks[1] + 8 * x_sigma / y_sigma / r * np.array([-1, 1])]
        found = integrate.quad(below, -9, 9, points=np.clip(breaks, -9, 9))[0]
        assert found == pytest.approx(share, abs=1e-7)
        step = 1e-6 * abs(r) * np.array([-1, 1])
        slope = np.diff(posterior.cdf("ratio", r + step)) / np.diff(step)
        assert_allclose(posterior.pdf("ratio", r), slope, rtol=1e-5)
    assert posterior.quantile("ratio", [0, 1]).tolist() == [-np.inf, np.inf]


def test_no_mean_of_a_ratio_is_shown_even_if_the_draws_seem_to_have_one():
    result = bw.compare(bw.models.ratio(10, 1, 9, 1), bw.analytic.ratio(10, 1, 9, 1), seed=1)
    assert result.verdict == "agree"
    for posterior in result.bayesian, result.pymc.posterior:
        assert np.isnan([posterior["ratio"].value, posterior["ratio"].sd]).all()


def test_a_study_gives_each_experiment_its_own_set_of_any_form():
    truth = {"mu_x": 1.2, "mu_y": 0.9}
    study = bw.repeat(bw.models.ratio(1, 1, 1, 1), truth, n=40, seed=1, follow="ratio")
    runs = [bw.analytic.ratio(x, 1, y, 1) for x, y, _ in study.estimates]
    expected = np.array([run.fieller() for run in runs])
    assert np.isinf(expected).any()
    assert (np.diff(expected) < 0).any()
    assert_allclose(np.arctan(study.intervals[:, 2]), np.arctan(expected), atol=2e-3)
    assert study.covered[:, 2].tolist() == [run.deviance(1.2 / 0.9) < 1 for run in runs]


@pytest.mark.parametrize("side", [bw.models, bw.analytic])
@pytest.mark.parametrize(
    ("problem", "arguments", "cause"),
    [
        ("guarantee", ([],), "x has too few values"),
        ("guarantee", ([1, np.nan],), "x must be finite"),
        ("guarantee", ([1, 2], 0), "scale must be positive"),
        ("guarantee", ([1, 2], [1, 2]), "scale must be one number"),
        ("ratio", (10, 0, 4, 1), "x_sigma must be positive"),
        ("ratio", (10, 1, np.inf, 1), "y must be finite"),
        ("ratio", ([10, 11], 1, 4, 1), "x must be one number"),
    ],
)
def test_bad_input_is_refused(side, problem, arguments, cause):
    with pytest.raises(bw.InputError, match=cause):
        getattr(side, problem)(*arguments)
