"""Shortest intervals and one-sided limits, against SciPy's distributions."""

import pickle
from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy import optimize, stats

import bothways as bw
from bothways.results.credible import shortest, shortest_of_draws, shortest_of_steps


def equal_densities(law, level):
    def gap(below):
        return np.diff(law.pdf(law.ppf([below, below + level])))[0]

    below = optimize.brentq(gap, 1e-12, 1 - level - 1e-12, xtol=1e-15)
    return law.ppf([below, below + level])


@pytest.mark.parametrize("level", [0.3, 0.6827, 0.99])
def test_an_exact_posteriors_shortest_interval_has_equal_densities_at_its_ends(level):
    posterior, law = bw.analytic.binomial(3, 17).posterior, stats.beta(4, 15)
    name = posterior.names[0]
    assert posterior[name].shortest_interval(level) == pytest.approx(
        equal_densities(law, level), rel=1e-5
    )
    assert posterior.shortest_interval(level)[0] == pytest.approx(
        posterior[name].shortest_interval(level)
    )
    assert posterior[name].upper_limit(level) == pytest.approx(law.ppf(level))
    assert posterior.lower_limit(level) == pytest.approx([law.isf(level)])


def test_a_posterior_that_peaks_on_a_bound_has_its_shortest_interval_there():
    none, every = (bw.analytic.binomial(k, 9).posterior for k in (0, 9))
    assert none.shortest_interval(0.9)[0] == pytest.approx([0, 1 - 0.1**0.1], abs=1e-12)
    assert every.shortest_interval(0.9)[0] == pytest.approx([0.1**0.1, 1], abs=1e-12)
    assert shortest(stats.uniform(2, 5), 0.8) == pytest.approx([2.5, 6.5])


@pytest.mark.parametrize("name", bw.examples.EXAMPLES)
def test_in_every_example_it_holds_the_level_and_is_no_longer_than_the_central_one(name):
    posterior = bw.examples.get(name).exact().posterior
    own = posterior[posterior.names[-1]]
    ends = own.shortest_interval(0.9)
    if posterior.names[-1] in posterior.discrete:
        assert own.cdf(ends[1] - 1) < 0.9 + own.cdf(ends[0] - 1) <= own.cdf(ends[1])
    else:
        assert np.diff(own.cdf(ends))[0] == pytest.approx(0.9, abs=1e-6)
    assert np.diff(ends) <= np.diff(own.interval(0.9)) * (1 + 1e-9)


@pytest.mark.parametrize("level", [0.5, 0.6827, 0.95])
def test_a_discrete_quantity_gets_the_fewest_values_and_then_the_most_mass(level):
    law = stats.nbinom(3, 0.37)
    law.pdf = law.pmf
    _, _, *ends = min(
        (high - low, -mass, low, high)
        for low, high in combinations_with_replacement(range(25), 2)
        if (mass := law.cdf(high) - law.cdf(low - 1)) >= level
    )
    assert list(shortest_of_steps(law, level)) == ends
    assert list(shortest_of_draws(law.ppf((np.arange(9999) + 0.5) / 9999), level)) == ends


def test_draws_give_them_for_vectors_and_deterministics_even_after_pickling():
    law = stats.gamma(3.3)
    values = law.rvs((4, 10_000, 2), random_state=5) * [1, 7]
    summary = bw.summarise({"v": values, "twice": 2 * values[..., 0]}, ["v"])
    vector, ends = pickle.loads(pickle.dumps(summary["v"])), equal_densities(law, 0.9)
    assert vector.shortest_interval(0.9) / [[1], [7]] == pytest.approx(
        np.array([ends, ends]), abs=0.2
    )
    assert vector.upper_limit(0.9) == pytest.approx(law.ppf(0.9) * np.array([1, 7]), rel=0.02)
    assert summary["twice"].shortest_interval() == pytest.approx(2 * summary.shortest_interval()[0])


def test_refusals():
    exact = bw.analytic.lifetime([1, 2, 3, 6])
    with pytest.raises(bw.InputError, match="only a posterior"):
        exact.mle["tau"].upper_limit(0.9)
    with pytest.raises(bw.InputError, match="level must be between"):
        exact.posterior["tau"].shortest_interval(90)
