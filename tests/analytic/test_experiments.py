"""The closed-form studies, slices and planted faults behind the lessons."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate

import bothways as bw
from bothways.teaching import (
    faulty_draws,
    fit_events,
    linear_study,
    performance,
    prior_path,
    profile_and_slice,
    sample_study,
    variance_density,
)

THREE = bw.examples.get("correlated-observations").exact()
SENSORS, LINE = bw.examples.get("two-sensors"), bw.examples.get("straight-line").exact()
TRUTH = [2.3, -0.7, 1.1]


@pytest.mark.parametrize("truth", ["prior", {"alpha": TRUTH}])
def test_a_linear_study_matches_theory(truth):
    assert linear_study(THREE, truth, n=200_000, seed=1).verdict == "agree"


def test_a_flat_prior_gives_the_mle_and_follows_predictions():
    truth = {"intercept": 1.3, "slope": 0.7}
    study = linear_study(LINE, truth, n=100_000, seed=1, combinations={"at": [1, 0.5]})
    assert (study.estimator, study.verdict) == ("mle", "agree")
    assert_allclose(study.errors[0, 2], 0.5791843795)
    assert_allclose(study.coverage, 0.6827, atol=0.007)


@pytest.mark.parametrize("scatter", [0, 1.7])
def test_exact_performance_matches_simulation(scatter):
    study = linear_study(THREE, {"alpha": TRUTH}, scatter=scatter, n=200_000, seed=1)
    exact = performance(THREE, TRUTH, scatter)
    for name in "bias", "mse", "coverage":
        miss = getattr(study, name) - getattr(exact, name)[0]
        assert np.all(abs(miss) < 4.5 * getattr(study, f"{name}_error"))


def test_the_prior_path_is_the_map_at_each_width():
    widths = [0.13, 0.8, 7]
    maps = [SENSORS.exact(prior_mean=[-0.6], prior_cov=[[s**2]]).map.value[0] for s in widths]
    assert_allclose(prior_path(SENSORS.exact(prior_mean=[-0.6]), widths), maps)


def test_a_sample_study_matches_theory_and_its_intervals_are_exact():
    study = sample_study(4, 5.2, 0.7, n=200_000, seed=1)
    assert study.verdict == "agree"
    assert_allclose(study.coverage, 0.6827, atol=0.005)
    mean = integrate.quad(lambda x: x * variance_density(4, 0.7)(x), 0, np.inf)[0]
    assert_allclose(mean, 0.49 * 3 / 4)


def test_refusals():
    with pytest.raises(ValueError, match="flat prior"):
        linear_study(LINE, "prior")
    with pytest.raises(ValueError, match="known noise"):
        performance(bw.analytic.gaussian([1, 2, 4]), 0)
    with pytest.raises(ValueError, match="one coefficient"):
        prior_path(THREE, [1])
    with pytest.raises(ValueError, match="two parameters"):
        profile_and_slice(THREE, "alpha[0]")
    with pytest.raises(ValueError, match="fault must be"):
        faulty_draws(LINE.posterior, "wide")


def test_profile_and_slice_of_a_gaussian_sample():
    y = np.array([4.1, 5.3, 4.8, 6.2])
    refitted, held = profile_and_slice(bw.analytic.gaussian(y), "mu")
    distance = (refitted.values - y.mean()) ** 2 / y.var()
    assert_allclose(refitted.deviance, 4 * np.log1p(distance), atol=1e-4)
    assert_allclose(held.deviance, 4 * distance, atol=1e-10)


@pytest.mark.parametrize(("n", "a1", "a2"), [(2000, 0.5, 0.5), (100, 0.9, 0), (100, -0.9, 2)])
def test_a_profile_of_events_crosses_each_level_at_the_interval(n, a1, a2):
    fit = fit_events(bw.analytic.quadratic_density.generate(n, a1, a2, seed=1))
    refitted, held = profile_and_slice(fit, "a1")
    for level, cut in (0.6827, 1), (0.9545, 4):
        heights = np.interp(fit.mle.interval(level)[0], refitted.values, refitted.deviance)
        assert_allclose(heights, cut, rtol=0.03)
    assert np.all(held.deviance >= refitted.deviance)


def test_each_fault_is_the_size_it_says():
    exact = LINE.posterior

    def spoilt(fault):
        draws = faulty_draws(exact, fault, 50_000, seed=1)
        return (np.array([draws[name].ravel() for name in exact.names]).T - exact.value) / exact.sd

    assert_allclose(abs(spoilt("shifted").mean(axis=0)), 0.15, atol=0.012)
    assert_allclose(spoilt("narrow").std(axis=0), 0.85, atol=0.01)
    assert abs(np.corrcoef(spoilt("shuffled").T)[0, 1]) < 0.012
    assert_allclose(np.mean(np.diff(spoilt("sticky")[:, 0]) != 0), 0.02, atol=0.002)
