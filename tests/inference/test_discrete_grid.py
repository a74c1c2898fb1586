"""Discrete parameters held as data: their ranges, and one density for all their values."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from bothways import InputError
from bothways.inference import Density, graphs_of, grid_in, grid_of

COUNTS = np.array([4, 5, 3, 6, 1, 0, 2, 1])


def grid(build, fixed=None):
    with pm.Model() as model:
        build()
    graphs = graphs_of(model, discrete=True)
    return grid_in(graphs.parts, graphs.read(), fixed).values.tolist()


@pytest.mark.parametrize(
    ("build", "low", "high"),
    [
        (lambda: pm.DiscreteUniform("k", -2, pm.Data("top", 5)), -2, 5),
        (lambda: pm.Categorical("k", pm.Dirichlet("p", np.ones(3))), 0, 2),
        (lambda: pm.Categorical("k", pm.Data("p", [0.2, 0.1, 0.3, 0.4])), 0, 3),
        (lambda: pm.Bernoulli("k", pm.Beta("p", 2, 3)), 0, 1),
        (lambda: pm.Binomial("k", 7, pm.Beta("p", 2, 3)), 0, 7),
        (lambda: pm.BetaBinomial("k", n=6, alpha=2, beta=3), 0, 6),
        (lambda: pm.HyperGeometric("k", N=10, k=7, n=5), 2, 5),
        (lambda: pm.Truncated("k", pm.Poisson.dist(3.5), upper=9), 0, 9),
        (lambda: pm.Truncated("k", pm.Geometric.dist(0.3), upper=4), 1, 4),
        (lambda: pm.Truncated("k", pm.Binomial.dist(8, 0.3), lower=3), 3, 8),
    ],
)
def test_the_range_is_read_from_the_distribution(build, low, high):
    assert grid(build) == [[k] for k in range(low, high + 1)]


def test_a_range_may_depend_on_an_earlier_parameter():
    pairs = grid(lambda: pm.DiscreteUniform("second", pm.DiscreteUniform("first", 1, 3) + 1, 4))
    assert pairs == [[1, 2], [1, 3], [1, 4], [2, 3], [2, 4], [3, 4]]


def test_elements_of_a_vector_can_be_fixed():
    rows = grid(lambda: pm.Bernoulli("on", 0.4, shape=3), {"on[1]": 1})
    assert rows == [[0, 1, 0], [0, 1, 1], [1, 1, 0], [1, 1, 1]]
    assert grid(lambda: pm.Poisson("k", 3.5), {"k": 12}) == [[12]]


@pytest.mark.parametrize(
    ("build", "fixed", "message"),
    [
        (lambda: pm.Poisson("k", 3.5), None, "no finite range"),
        (lambda: pm.Bernoulli("k", 0.4, shape=5000), None, "more than 100,000 combinations"),
        (lambda: pm.DiscreteUniform("k", 0, 10**12), None, "more than 100,000 combinations"),
        (lambda: pm.Bernoulli("k", 0.4), {"k": 0.5}, "whole values only"),
    ],
)
def test_what_cannot_be_enumerated_is_refused(build, fixed, message):
    with pytest.raises(InputError, match=message):
        grid(build, fixed)


def test_one_density_serves_every_value_even_where_shapes_change_with_it():
    with pm.Model() as model:
        k, rate = pm.DiscreteUniform("k", 1, 7), pm.Flat("rate")
        early = pm.logp(pm.Poisson.dist(rate), pm.Data("counts", COUNTS)[:k])
        pm.Potential("likelihood_early", early.sum())
    density = Density(graphs_of(model, discrete=True), "map")
    each = density.on(grid_of(density).stacks)
    cost = each(np.full((7, 1), 3.3), np.arange(7))[0]
    expected = np.log(7) - stats.poisson.logpmf(COUNTS, 3.3).cumsum()[:7]
    np.testing.assert_allclose(cost, expected)


def test_a_density_may_have_no_continuous_parameter():
    with pm.Model() as model:
        tanks = pm.DiscreteUniform("N", 1, 100)
        pm.DiscreteUniform("serial", 1, tanks, observed=[19, 40, 42, 60])
    density = Density(graphs_of(model, discrete=True), "mle")
    each, n = density.on(grid_of(density).stacks), np.arange(1, 101)
    cost = each(np.empty((100, 0)), np.arange(100))[0]
    np.testing.assert_allclose(cost, np.where(n < 60, np.inf, 4 * np.log(n)))
    np.testing.assert_array_equal(each.view([tanks])(np.empty((100, 0)), n - 1)[:, 0], n)
