import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import bothways as bw
from bothways.analytic.quadratic_density import Events, allowed
from bothways.validate.angular import largest_a1

quadratic = bw.analytic.quadratic_density
SHAPES = [
    (0.5, 0.5),
    (0, 0),
    (0.9, 1e-9),
    (1e-5, -1e-7),
    (-1.2, 0.3),
    (0.05, -0.9),
    (-5.9, 9),
    (1.6, 0.64),
]

pytestmark = pytest.mark.filterwarnings("error")


def region(count):
    """Points of the whole region with their areas, by Gauss's rule on each side of a2 = 1."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    a2, height = np.append(nodes, 5.5 + 4.5 * nodes), np.append(weights, 4.5 * weights)
    limit = np.array([largest_a1(value) for value in a2])
    points = np.column_stack([np.outer(limit, nodes).ravel(), np.repeat(a2, count)])
    return points, np.outer(limit * height, weights).ravel()


def log_likelihood(x, points):
    a1, a2 = points.T[..., None]
    return np.log((1 + a1 * x + a2 * x * x) / (2 + 2 * a2 / 3)).sum(axis=-1)


@pytest.mark.parametrize(("a1", "a2"), SHAPES)
def test_the_density_its_generator_and_its_information(a1, a2):
    assert_allclose(integrate.quad(quadratic.pdf, -1, 0.3, (a1, a2))[0], quadratic.cdf(0.3, a1, a2))
    assert_allclose(quadratic.cdf([-2, 1, 2], a1, a2), [0, 1, 1])
    events = quadratic.generate(3000, a1, a2, seed=1)
    assert events.shape == (3000,)
    assert stats.kstest(quadratic.cdf(events, a1, a2), "uniform").pvalue > 1e-5

    def products(x):
        q = 1 + a1 * x + a2 * x * x
        score = np.array([x / q, x * x / q - 1 / (3 + a2)])
        return np.outer(score, score) * q / (2 + 2 * a2 / 3)

    expected = integrate.quad_vec(products, -1, 1, epsrel=1e-10)[0]
    assert_allclose(quadratic.fisher_information(a1, a2), expected, rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("gap", [1e-3, 1e-6, 1e-9])
def test_the_information_where_the_density_all_but_vanishes_at_both_ends(gap):
    c = 1 - gap
    integral = 2 * (np.arctanh(np.sqrt(c)) / np.sqrt(c) - 1) / c
    assert_allclose(quadratic.fisher_information(0, -c)[0, 0], integral / (2 - 2 * c / 3), 1e-7)


def test_the_founding_values_are_profiled_not_sliced():
    found = bw.examples.get("angular-distribution").exact()
    theory = found.theory({"a1": 0.5, "a2": 0.5})
    assert_allclose(theory.spread, [0.0506239, 0.1028991], rtol=1e-6)
    information = quadratic.fisher_information(0.5, 0.5, 2000)
    assert_allclose(np.linalg.inv(information)[0, 1] / theory.spread.prod(), 0.43935, rtol=1e-4)
    assert_allclose(np.diag(information) ** -0.5, [0.0455, 0.0924], rtol=1e-3)
    assert_allclose(np.diff(found.mle.interval())[:, 0] / 2, found.mle.sd, rtol=5e-3)


def test_the_normalisation_enters_by_its_logarithm():
    grid = np.linspace(-1, 1, 4001)
    x = np.interp((np.arange(4000) + 0.5) / 4000, quadratic.cdf(grid, 0.5, 0.5), grid)
    assert_allclose(Events(x).mle().value, 0.5, atol=1e-4)


def test_small_samples_reach_every_edge_and_corner():
    points, rng, places = region(60)[0], np.random.default_rng(3), set()
    samples = [quadratic.generate(rng.integers(2, 12), 0.5, 0.5, rng) for _ in range(40)]
    for x in [*samples, np.array([0.0, 0.0]), np.array([1.0, 1.0, 0.9]), np.array([-1, 1, 0.9])]:
        mle, logs = Events(x).mle(), log_likelihood(x, points)
        (a1, a2), best = mle.value, log_likelihood(x, mle.value)
        assert best >= logs.max() - 1e-12
        on_edge = (abs(a1) == largest_a1(a2), a2 in (-1, 10))
        assert tuple(np.isnan(mle.sd)) == on_edge
        assert ("at_bound" in mle.flags) == any(on_edge)
        places.add(on_edge)
        inside, (low, high) = points[logs > best - 0.5], mle.interval().T
        assert np.all((low <= inside) & (inside <= high))
        assert_allclose([inside.min(axis=0), inside.max(axis=0)], [low, high], atol=0.35)
    assert len(places) == 4


@pytest.mark.parametrize("n", [3, 60])
def test_the_posterior_against_a_fixed_rule(n):
    x = quadratic.generate(n, -0.7, 1.2, seed=n)
    found, (points, area) = quadratic(x), region(80)
    weights = area * np.exp(log_likelihood(x, points))
    assert_allclose(found.posterior.value, np.average(points, 0, weights), rtol=1e-6)
    assert_allclose(found.posterior.cov, np.cov(points.T, aweights=weights, ddof=0), rtol=1e-5)
    assert found.theory({"a1": -0.7, "a2": 1.2}) is None


def test_coefficients_outside_the_region_are_refused():
    with pytest.raises(ValueError, match="a1 must be within"):
        quadratic.generate(5, 1.7, 0.5)


@pytest.mark.parametrize("truth", [(0.5, 0.5), (1.2, 0.32), (1.5, 0.5), (-5.5, 9.5), (0, -0.9)])
def test_binning_a_large_sample_changes_nothing(truth):
    x = quadratic.generate(30_000, *truth, seed=2)
    points = truth + np.random.default_rng(2).normal(0, 0.03, (60, 2))
    points = points[allowed(points)]
    binned = Events(x).binned(np.array(truth))
    assert len(points) > 10
    assert_allclose(binned(points), log_likelihood(x, points), rtol=0, atol=1e-7)
