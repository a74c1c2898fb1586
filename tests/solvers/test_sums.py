import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from bothways.analytic import lighthouse, logistic
from bothways.solvers.sums import Sum

RNG = np.random.default_rng(5)
FLASHES = 1.3 + 2.1 * RNG.standard_cauchy(30_000)
DOSES = RNG.lognormal(0, 1.5, 30_000)
CURED = RNG.binomial(1, special.expit(0.8 * DOSES - 2.3))


@pytest.mark.parametrize(
    ("place", "width", "is_quick"), [(1.4, 2.0, True), (1.4, 1e-3, False), (40.0, 2.0, False)]
)
def test_a_sum_is_right_whether_or_not_the_bins_resolve_its_terms(place, width, is_quick):
    lengths = []

    def terms(place, width, x, counts):
        lengths.append(len(x))
        return np.log(width**2 + (x - place) ** 2) @ counts

    total = Sum.of(FLASHES, np.ones((1, len(FLASHES))), 1.3, 2.1)
    found = total.at(terms, place - total.origin, width)
    assert_allclose(found, np.log(width**2 + (FLASHES - place) ** 2).sum(), rtol=1e-12)
    assert (max(lengths) < 1000) == is_quick


@pytest.mark.parametrize(
    ("solve", "terms"),
    [
        (
            lambda: lighthouse(FLASHES, (-20, 20), (0, 10)),
            lambda a, b: stats.cauchy.logpdf(FLASHES, a, b),
        ),
        (
            lambda: logistic(DOSES, CURED, 1),
            lambda a, b: special.log_expit((2 * CURED - 1) * (a + b * DOSES)),
        ),
    ],
)
def test_many_observations_against_gauss_and_hermites_rule(solve, terms):
    exact = solve()
    assert_allclose(exact.mle.log_density, terms(*exact.mle.value).sum(), rtol=1e-12)
    z, weights = special.roots_hermitenorm(9)
    grid = np.array(np.meshgrid(z, z)).reshape(2, -1).T
    points = exact.mle.value + grid @ np.linalg.cholesky(exact.mle.cov).T
    logs = np.array([terms(*point).sum() for point in points]) - exact.mle.log_density
    assert logs.argmax() == len(logs) // 2
    weights = np.outer(weights, weights).ravel() * np.exp(logs + (grid**2).sum(axis=1) / 2)
    mean = np.average(points, axis=0, weights=weights)
    assert_allclose((exact.posterior.value - mean) / exact.posterior.sd, 0, atol=1e-7)
    assert_allclose(exact.posterior.cov, np.cov(points.T, aweights=weights, ddof=0), rtol=1e-5)
