"""Counts, scales, priors and sizes at the ends of their ranges."""

import sys
import tracemalloc

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bothways as bw

pytestmark = pytest.mark.filterwarnings("error")
SCORES = np.array([-6.5, -5, -1, 0, 1.96, 5])


@pytest.mark.parametrize(
    ("problem", "arguments", "value", "sd"),
    [
        ("signal_over_background", (1_000_010, 1e6), 10, 1000.005),
        ("signal_over_background", (999_900, 1e6), 0, np.nan),
        ("signal_over_background", (100, 99.99), 0.01, 10),
        ("bounded_mean", (1e-4, 1), 1e-4, 1),
        ("bounded_mean", (1e-5, 1), 1e-5, 1),
        ("bounded_mean", (1e-200, 1), 1e-200, 1),
        ("bounded_mean", (-1e7, 1), 0, np.nan),
        ("binomial", (10**7, 10**7), 1, np.nan),
    ],
)
def test_an_optimum_on_or_near_its_bound(problem, arguments, value, sd):
    mle = getattr(bw.analytic, problem)(*arguments).mle
    assert_allclose([*mle.value, *mle.sd], [value, sd], rtol=1e-9)
    assert mle.flags == ({"at_bound"} if np.isnan(sd) else set())


@pytest.mark.parametrize(
    ("problem", "arguments", "value", "sd"),
    [
        ("poisson", (10**15,), 1e15, 1e15**0.5),
        ("poisson", (3, 1, (4e14, 2e14)), 2, 1e-7),
        ("binomial", (4e14, 1e15), 0.4, 0.24**0.5 / 1e15**0.5),
        ("signal_over_background", (10**15, 3), 1e15, 1e15**0.5),
        ("bounded_mean", (1e9, 1), 1e9, 1),
    ],
)
def test_a_huge_count_gives_a_gaussian_far_into_its_tails(problem, arguments, value, sd):
    exact = getattr(bw.analytic, problem)(*arguments)
    posterior, x = exact.posterior, value + sd * SCORES
    assert_allclose([exact.map.sd[0], posterior.sd[0]], sd, rtol=1e-6)
    assert_allclose((posterior.quantile(0, special.ndtr(SCORES)) - value) / sd, SCORES, atol=1e-5)
    assert_allclose(special.ndtri(posterior.cdf(0, x)), SCORES, atol=1e-5)
    assert_allclose(posterior.pdf(0, x), stats.norm.pdf(x, value, sd), rtol=1e-4)
    assert np.ptp(posterior.log_density(x[:, None]) + SCORES**2 / 2) < 1e-4


def test_the_lower_tail_of_a_large_count_against_its_series():
    count = 4_000_000
    x = count - 6 * 2000
    series = mp.hyp1f1(1, count + 2, x, maxterms=10**6)
    expected = float(series * mp.exp((count + 1) * mp.log(x) - x - mp.loggamma(count + 2)))
    assert_allclose(bw.analytic.poisson(count).posterior.cdf(0, x), expected, rtol=1e-7)


def test_named_intervals_and_heights_at_huge_counts():
    rare = bw.analytic.binomial(1000, 1e15).clopper_pearson(0.95)
    assert_allclose(rare * 1e15, bw.analytic.poisson(1000).garwood(0.95), rtol=1e-9)
    even = bw.analytic.binomial(4e14, 1e15)
    for ends in even.jeffreys(0.95), even.clopper_pearson(0.95), even.wilson(0.95):
        assert_allclose((ends - 0.4) / even.mle.sd, [-1.959964, 1.959964], atol=1e-5)
    assert_allclose(even.mle.log_density, -np.log(2 * np.pi * 0.24e15) / 2, rtol=1e-9)


def test_a_proportion_near_one_mirrors_one_near_zero_to_the_last_float():
    high, low = bw.analytic.binomial(1e15 - 3, 1e15), bw.analytic.binomial(3, 1e15)
    for kind in "mle", "posterior":
        mirrored = 1 - getattr(high, kind).interval()[0, ::-1]
        assert_allclose(mirrored, getattr(low, kind).interval()[0], rtol=0, atol=2.3e-16)


@pytest.mark.parametrize(
    ("problem", "arguments"),
    [("poisson", (0, 1, (0.001, 0.001))), ("binomial", (10, 10, (0.05, 0.05)))],
)
def test_draws_of_a_posterior_that_piles_up_on_a_bound_have_a_finite_density(problem, arguments):
    posterior = getattr(bw.analytic, problem)(*arguments).posterior
    draws = posterior.draw(20_000, seed=1)
    assert np.isfinite(posterior.log_density(draws)).all()
    assert abs(draws.mean() - posterior.value[0]) < 4.5 * posterior.sd[0] / 20_000**0.5


def test_a_lighthouse_does_not_depend_on_how_wide_its_ranges_are():
    x = 1.3 + 0.8 * np.random.default_rng(1).standard_cauchy(30)
    wide, narrow = (bw.analytic.lighthouse(x, (-end, end), (0, end)) for end in (1e10, 50))
    for kind in "mle", "posterior":
        assert_allclose(getattr(wide, kind).interval(), getattr(narrow, kind).interval(), rtol=1e-7)


@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_a_scale_whose_square_floats_cannot_hold_is_refused(unit):
    values = np.array([1.3, 2.9, 0.4]) * unit
    for problem, arguments in [
        ("bounded_mean", (values, unit)),
        ("lifetime", (values,)),
        ("uniform_max", (values,)),
        ("poisson", (3, unit)),
        ("gaussian", (values,)),
        ("line", ([1, 2, 3], values)),
        ("line", ([1, 2, 3], values, unit)),
        ("random_effects", (values, unit, unit, unit)),
        ("local_level", (values, unit, unit, 0, unit)),
        ("lighthouse", (values, (-unit, unit), (0, unit))),
        ("logistic", (values, [1, 2, 1], 3)),
    ]:
        with pytest.raises(bw.InputError, match=r"change (the|its) unit"):
            getattr(bw.analytic, problem)(*arguments)


def test_many_groups_need_little_memory():
    rng = np.random.default_rng(1)
    sigma = rng.uniform(0.5, 2, 100_000)
    y = rng.normal(2, np.hypot(1.5, sigma))
    tracemalloc.start()
    exact = bw.analytic.random_effects(y, sigma)
    shrinkage, ends = exact.shrinkage(), exact.posterior["theta[7]"].interval()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    mu, tau = exact.posterior.value[:2]
    assert_allclose(shrinkage, sigma**2 / (sigma**2 + tau**2), rtol=1e-3)
    assert_allclose(ends.mean(), y[7] + shrinkage[7] * (mu - y[7]), atol=1e-3)


@pytest.mark.parametrize(
    ("spread", "size", "prior"),
    [(0, 0.4, {}), (4, 0.1, {}), (1, 1e-7, {}), (1, 0.4, {"prior_cov": [[0.3, 0], [0, 1e-3]]})],
)
def test_yorks_line_from_sums_over_bins_is_that_from_the_points(monkeypatch, spread, size, prior):
    rng = np.random.default_rng(1)
    x, (dx, dy) = rng.uniform(0, 10, 250), size * 10 ** rng.uniform(-spread, spread, (2, 250))
    given = rng.normal(x, dx), rng.normal(1 + 2 * x, dy), dy
    binned = bw.analytic.line(*given, x_sigma=dx, **prior)
    ends = {kind: getattr(binned, kind).interval(0.95) for kind in ("mle", "map", "posterior")}
    monkeypatch.setattr(sys.modules["bothways.analytic.line"], "MANY_POINTS", 1000)
    direct = bw.analytic.line(*given, x_sigma=dx, **prior)
    assert_allclose(binned.chi2, direct.chi2, rtol=1e-8)
    for kind, found in ends.items():
        miss = (found - getattr(direct, kind).interval(0.95)) / direct.map.sd[:, None]
        assert abs(miss).max() < 1e-5
