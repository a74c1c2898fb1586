import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from bothways.solvers.mixture import integrate
from bothways.solvers.quadrature import QuadratureError

LINE, POSITIVE = (-np.inf, np.inf), (0, np.inf)
LEVELS = np.array([1e-9, 1e-4, 0.13, 0.5, 0.91, 1 - 1e-6])

pytestmark = pytest.mark.filterwarnings("error")


def solve(log_density, bounds, starts=None):
    return integrate(lambda p: log_density(*p.T), "ab"[: len(bounds)], bounds, starts=starts)


def assert_marginal(found, i, expected, rtol=1e-6):
    x = expected.ppf(LEVELS)
    x = x[(x > expected.support()[0]) & (x < expected.support()[1] - 1e-12)]
    assert_allclose(found.cdf(i, x), expected.cdf(x), rtol=rtol)
    assert_allclose(found.pdf(i, x[1:-1]), expected.pdf(x[1:-1]), rtol=10 * rtol)
    assert_allclose(expected.cdf(found.quantile(i, expected.cdf(x))), expected.cdf(x), rtol=rtol)


@pytest.mark.parametrize(
    "known",
    [
        stats.norm(3.2, 1.7),
        stats.norm(3e-19, 2e-20),
        stats.norm(3e19, 2e13),
        stats.t(2.2, 4.1),
        stats.beta(0.5, 0.5),
        stats.beta(1.3, 0.1),
        stats.gamma(0.05),
        stats.lognorm(3),
        stats.uniform(2.1, 3.4),
        stats.expon(scale=1e-7),
        stats.gumbel_r(-40),
    ],
    ids=lambda known: f"{known.dist.name}{known.args}",
)
def test_one_parameter_from_no_start(known):
    found = solve(known.logpdf, [known.support()])
    assert_allclose(found.value, known.mean(), rtol=0, atol=1e-7 * known.std())
    assert_allclose(found.sd, known.std(), rtol=1e-7)
    assert abs(found.log_evidence) < 1e-7
    assert_marginal(found, 0, known)
    assert_allclose(found.quantile(0, [0, 1]), known.support())
    assert_allclose(found.cdf(0, LINE), [0, 1])
    assert_allclose(found.pdf(0, LINE), 0)


@pytest.mark.parametrize(
    ("known", "mean", "sd"),
    [
        (stats.cauchy(0.7), np.nan, np.nan),
        (stats.t(2, 0.7), 0.7, np.inf),
        (stats.invgamma(0.5), np.inf, np.nan),
        (stats.invgamma(1.5), 2, np.inf),
    ],
)
def test_a_moment_that_diverges_is_not_a_number(known, mean, sd):
    found = solve(known.logpdf, [known.support()])
    assert_allclose([found.value[0], found.sd[0]], [mean, sd], rtol=1e-7)
    assert_marginal(found, 0, known)


def test_a_kink_and_a_wall():
    assert_allclose(solve(lambda x: -abs(x - 0.3), [LINE]).sd, np.sqrt(2), rtol=1e-7)
    walled = solve(lambda x: np.where(x > 1.7, -x, -np.inf), [LINE])
    assert_allclose([walled.value[0], walled.sd[0]], [2.7, 1], rtol=1e-7)


def test_a_faint_plateau_under_a_wide_prior_holds_its_share():
    found = solve(lambda x: np.logaddexp(-x * x / 2, -np.log(1e18) - x * x / 2e36), [LINE], [0])
    assert_allclose(found.cdf(0, -30), 0.25, rtol=1e-6)


def test_many_narrow_peaks():
    t = np.linspace(0, 100, 40) ** 1.3

    def log_density(w):
        return -np.sum((np.sin(np.outer(w, t)) - np.sin(2.5 * t)) ** 2, axis=1) / 4

    grid = np.linspace(0.1, 4, 60_001)
    weights = np.exp(log_density(grid))
    mean = np.trapezoid(grid * weights) / np.trapezoid(weights)
    assert_allclose(solve(log_density, [(0.1, 4)]).value, mean, rtol=1e-6)


@pytest.mark.parametrize(
    ("log_density", "bounds", "start"),
    [
        (lambda k: -((np.exp(-k) - 0.1) ** 2 + np.exp(-4 * k)) / 0.08, [LINE], [2.3]),
        (lambda k: -((np.exp(-k) - 0.5) ** 2) / 1e-5, [LINE], [0.7]),
        (lambda x: -np.log(x) - (x - 20) ** 2, [POSITIVE], [20]),
        (lambda x: -np.log1p(x), [POSITIVE], [1]),
        (lambda a, b: -50 * (a + b - 2) ** 2, [LINE, LINE], [1, 1]),
        (lambda a, b: -50 * (a * b - 2) ** 2, [LINE, LINE], [1, 2]),
        (lambda m, s: -2 * np.log(s) - (m - 5) ** 2 / s**2, [LINE, POSITIVE], [5, 0.7]),
    ],
)
def test_divergence_is_reported(log_density, bounds, start):
    found = solve(log_density, bounds, start)
    assert found.flags == {"improper"}
    assert not found.proper


def test_a_line_against_unix_time():
    x, y = 1.7e9 + np.arange(4), np.array([1.1, 2.9, 4.9, 7.1])
    found = solve(
        lambda a, b: -2 * np.sum((a[:, None] + np.outer(b, x) - y) ** 2, axis=1),
        [LINE, LINE],
        [1 - 3.4e9, 2],
    )
    assert_allclose([found.value[1], found.sd[1]], [2, np.sqrt(0.05)], rtol=1e-6)
    middle = np.array([1, x.mean()])
    assert_allclose(middle @ found.value, 4, atol=1e-4)
    assert_allclose(np.linalg.norm(middle @ found.factor), 0.25, rtol=1e-4)
    assert stats.kstest(found.draw(5000, seed=1) @ middle, stats.norm(4, 0.25).cdf).pvalue > 1e-4


def test_a_mean_and_a_scale_have_students_and_inverse_gamma_marginals():
    found = solve(
        lambda m, s: -11 * np.log(s) - (5.16 + 10 * (m - 5) ** 2) / (2 * s * s),
        [LINE, POSITIVE],
        [5, 0.7],
    )
    assert_marginal(found, 0, stats.t(9, 5, np.sqrt(5.16 / 90)))
    sigma = np.array([0.3, 0.8, 4.0])
    assert_allclose(found.cdf(1, sigma), special.chdtrc(9, 5.16 / sigma**2), rtol=1e-6)


def test_a_thin_curved_ridge():
    found = solve(lambda a, b: -(a * a + 100 * (b - a * a) ** 2) / 2, [LINE, LINE], [0, 0])
    assert_allclose(found.cov, [[1, 0], [0, 2.01]], atol=1e-6)
    a, b = found.draw(5000, seed=2).T
    assert stats.kstest(10 * (b - a * a), "norm").pvalue > 1e-4


def test_a_curved_edge_of_support():
    found = solve(lambda a, b: np.where(a * a + b * b < 1, 0.0, -np.inf), [LINE, LINE])
    assert_allclose(found.log_evidence, np.log(np.pi), rtol=1e-7)
    assert_marginal(found, 1, stats.semicircular(), rtol=1e-4)
    radius = np.linalg.norm(found.draw(5000, seed=3), axis=1)
    assert radius.max() < 1
    assert stats.kstest(radius**2, "uniform").pvalue > 1e-4


def test_two_distant_modes_of_different_widths():
    def log_density(a, b):
        wide = -((a + 20) ** 2 + (b - 30) ** 2) / 2 - np.log(100)
        return np.logaddexp(-50 * ((a - 3) ** 2 + b * b), wide)

    found = solve(log_density, [LINE, LINE], [[3, 0], [-20, 30]])
    assert_allclose(found.value, [-8.5, 15], rtol=1e-7)
    assert_allclose(found.cov[0, 1], -11.5 * 15, rtol=1e-6)
    assert log_density(*found.draw(5000, seed=4).T).min() > -25


@pytest.mark.parametrize(
    ("log_density", "bounds", "cause"),
    [
        (lambda x: np.sin(1e12 * x), [(0, 1)], "converge|fine structure"),
        (lambda x: np.full(len(x), -np.inf), [LINE], "give a start"),
    ],
)
def test_it_refuses_rather_than_guess(log_density, bounds, cause):
    with pytest.raises(QuadratureError, match=cause):
        solve(log_density, bounds)


def test_a_start_far_out_does_not_displace_the_others():
    def log_density(points):
        return np.where(points[:, 0] < 50, stats.gamma.logpdf(points[:, 0], 7.5), -np.inf)

    found = integrate(log_density, ["x"], [(0, np.inf)], starts=[[6.0], [7.0], [1e20]])
    assert found.value[0] == pytest.approx(7.5)
