"""Estimates, draws and studies of models with discrete parameters."""

import copy
import pickle

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import optimize, special, stats

import bothways as bw
from bothways.diagnostics import diagnose

COUNTS = np.array([1, 2, 0, 3, 1, 2, 4, 1, 2, 5, 2, 4, 1, 6, 3, 4])


def change_point(counts, first=1, indexed=False):
    years = np.arange(len(counts))
    with pm.Model() as model:
        k = pm.DiscreteUniform("k", first, len(counts) - 1)
        early, late = pm.Gamma("early", 1, 1), pm.Gamma("late", 1, 1)
        pm.Deterministic("drop", early - late)
        pm.Deterministic("year", 1850 + k)
        rate = pm.math.switch(years < k, early, late)
        if indexed:
            rate = pt.stack([early, late])[(years >= k).astype(int)]
        pm.Poisson("counts", rate, observed=counts)
    return model


def tank(serials=(19, 40, 42, 60)):
    with pm.Model() as model:
        pm.DiscreteUniform("serial", 1, pm.DiscreteUniform("N", 1, 1000), observed=serials)
    return model


def log_likelihood(counts, k, early=None):
    """With the late rate, and unless it is given the early one, at its best."""
    early = counts[:k].mean() if early is None else early
    rates = np.where(np.arange(len(counts)) < k, early, counts[k:].mean())
    return stats.poisson.logpmf(counts, rates).sum()


@pytest.fixture(scope="module")
def coal(shared):
    return pd.read_csv(shared / "reference" / "coal.csv")["disasters"].to_numpy()


@pytest.mark.parametrize("indexed", [False, True])
def test_the_coal_mining_change_point(coal, indexed):
    fit = bw.mle(change_point(coal, indexed=indexed))
    assert fit.names == ["k", "early", "late"]
    np.testing.assert_allclose(fit.value, [41, 3.097561, 0.901408], atol=1e-6)
    assert np.isnan(fit["k"].sd)
    assert fit["year"].value == 1891
    assert not fit.flags


def test_draws_of_the_change_point_mix_well_and_are_right(coal):
    draws = bw.sample(change_point(coal), draws=5000, seed=1)
    posterior, mixing = draws["posterior"], diagnose(draws)
    assert mixing.r_hat.max() < 1.01
    assert mixing.ess_bulk.min() > 15_000
    for found, expected in [
        (posterior["k"] == 41, 0.245020),
        (posterior["k"], 40.07101),
        (posterior["early"], 3.064235),
        (posterior["late"], 0.922368),
    ]:
        assert abs(found.mean() - expected) < 4 * found.std() / np.sqrt(found.size)


def test_the_german_tank():
    fit = bw.mle(tank())
    assert fit.value.tolist() == [60]
    assert fit.flags == {"at_bound"}
    # −2 ln(ratio) = 8·ln(N/60)
    assert fit.interval(0.95).tolist() == [[60, np.floor(60 * np.exp(3.841459 / 8))]]
    assert "[60, 67]" in repr(fit)
    drawn, sizes = bw.sample(tank(), seed=1)["posterior"]["N"], np.arange(60, 1001)
    mass = sizes**-4.0 / (sizes**-4.0).sum()
    assert abs(drawn.mean() - mass @ sizes) < 4 * drawn.std() / np.sqrt(drawn.size)


def test_the_likelihood_set_has_its_gaps_and_the_interval_spans_it():
    fit, values = bw.mle(change_point(COUNTS)), np.arange(1, len(COUNTS))
    heights = np.array([log_likelihood(COUNTS, k) for k in values])
    deviance = 2 * (heights.max() - heights)
    np.testing.assert_allclose(fit.profile("k").deviance, deviance, atol=1e-8)
    within = values[deviance <= 1]
    assert np.diff(within).max() > 1
    np.testing.assert_array_equal(fit.likelihood_set("k"), within)
    np.testing.assert_array_equal(fit.likelihood_set("year"), 1850 + within)
    assert fit["k"].interval().tolist() == [within[0], within[-1]]
    assert any("has gaps" in remark for remark in fit.remarks())


def test_a_continuous_interval_profiles_over_the_discrete_parameter():
    fit = bw.mle(change_point(COUNTS))

    def deviance(early):
        best = max(log_likelihood(COUNTS, k, early) for k in range(1, len(COUNTS)))
        return 2 * (fit.log_density - best)

    centre = fit["early"].value
    ends = [optimize.brentq(lambda x: deviance(x) - 3.841459, centre, far) for far in (0.01, 9)]
    np.testing.assert_allclose(fit["early"].interval(0.95), ends, rtol=1e-5)
    curve = fit.profile("early", [0.7, 1.9, 2.6])
    np.testing.assert_allclose(curve.deviance, list(map(deviance, curve.values)), atol=1e-6)
    held = bw.mle(change_point(COUNTS), fixed={"k": fit["k"].value})
    assert held["k"].sd == 0
    assert fit["early"].sd > 1.05 * held["early"].sd


def test_a_value_that_leaves_a_rate_without_data_opens_its_interval():
    fit = bw.mle(change_point(COUNTS, first=0))
    assert fit["k"].interval(0.999)[0] == 0
    assert fit["early"].interval(0.999).tolist() == [0, np.inf]


def test_the_map_counts_the_discrete_prior_and_the_mle_only_its_support():
    with pm.Model() as model:
        state = pm.Categorical("state", [0.9, 0.1, 0.0])
        pm.Normal("y", state, 1, observed=1.8)
    assert bw.mle(model).value.tolist() == [1]
    assert bw.map_estimate(model).value.tolist() == [0]


def test_ties_are_named():
    with pm.Model() as model:
        pm.HyperGeometric("marked", pm.DiscreteUniform("N", 100, 3000), 50, 40, observed=10)
    assert "N = 199 and N = 200" in " ".join(bw.mle(model).notes)


def test_a_discrete_parameter_with_no_effect_has_no_estimate():
    fit = bw.mle(change_point(COUNTS), fixed={"early": 2.5, "late": 2.5})
    assert np.isnan(fit["k"].value)
    assert "not_identifiable" in fit.flags


def test_values_with_no_maximum_are_left_out_and_a_sure_value_is_no_stuck_chain():
    y = np.random.default_rng(1).normal(np.repeat([0, 40], 10), np.repeat([1, 3], 10))
    with pm.Model() as model:
        side = (np.arange(20) >= pm.DiscreteUniform("k", 1, 19)).astype(int)
        mu, sigma = pm.Normal("mu", 0, 50, shape=2), pm.HalfNormal("sigma", 3, shape=2)
        pm.Normal("y", mu[side], sigma[side], observed=y)
    fit, halves = bw.mle(model), y.reshape(2, 10)
    np.testing.assert_allclose(fit.value, [10, *halves.mean(axis=1), *halves.std(axis=1)], 1e-6)
    assert fit.flags == {"local_optimum"}
    posterior = bw.sample(model, seed=1)["posterior"]
    assert (posterior["k"] == 10).all()
    assert posterior.attrs["warnings"] == "[]"


def test_missing_counts_are_left_out_of_the_fit_and_predicted_in_the_draws():
    with pm.Model() as model, pytest.warns(pm.exceptions.ImputationWarning):
        pm.Poisson("y", pm.Gamma("rate", 2, 1), observed=np.ma.masked_less([3, -1, 8], 0))
    fit = bw.mle(model)
    assert fit.names == ["rate"]
    assert fit.value == pytest.approx([5.5])
    drawn = bw.sample(model, seed=1)["posterior"]["y_unobserved"]
    assert float(drawn.mean()) == pytest.approx(13 / 3, abs=0.2)


def test_an_endless_range_is_refused_unless_the_value_is_fixed():
    with pm.Model() as model:
        pm.Binomial("y", pm.Poisson("N", 20), pm.Beta("p", 1, 1), observed=[6, 8])
    with pytest.raises(bw.InputError, match="no finite range"):
        bw.mle(model)
    assert bw.mle(model, fixed={"N": 20}).value == pytest.approx([20, 0.35])
    with pytest.raises(bw.InputError, match="parameters are N, p"):
        bw.mle(model, fixed={"N": 20, "q": 0.3})


def test_a_likelihood_ratio_has_a_p_value_only_where_wilks_applies():
    model = change_point(COUNTS)
    best = bw.mle(model).log_density
    with pytest.warns(UserWarning, match="far off"):
        rate = bw.likelihood_ratio(model, {"early": 1.0})
    expected = 2 * (best - max(log_likelihood(COUNTS, k, 1.0) for k in range(1, len(COUNTS))))
    assert rate.p_value == pytest.approx(special.chdtrc(1, expected))
    for null in ({"k": 3}, {"year": 1853}):
        place = bw.likelihood_ratio(model, null)
        assert place.statistic == pytest.approx(2 * (best - log_likelihood(COUNTS, 3)))
        assert np.isnan(place.p_value)
    no_change = bw.likelihood_ratio(model, {"drop": 0})
    level = stats.poisson.logpmf(COUNTS, COUNTS.mean()).sum()
    assert no_change.statistic == pytest.approx(2 * (best - level))
    assert np.isnan(no_change.p_value)


def test_a_study_of_the_tank_finds_the_largest_serial_number():
    study = bw.repeat(tank(), {"N": 50}, n=300, seed=1)
    np.testing.assert_array_equal(study.estimates[:, 0], study.data["serial"].max(axis=1))
    for truth, message in ((2000, "outside the range"), (50.5, "whole values")):
        with pytest.raises(bw.InputError, match=message):
            bw.repeat(tank(), {"N": truth})
    over_prior = bw.repeat(tank(), "prior", n=100, seed=1, estimator="posterior", level=0.9)
    assert over_prior.coverage[0] > 0.78


def test_a_study_gives_each_experiment_the_answer_of_its_own_fit():
    truth = {"k": 8, "early": 1.5, "late": 4}
    study = bw.repeat(change_point(COUNTS), truth, n=6, seed=1, follow="drop")
    for i, counts in enumerate(study.data["counts"]):
        fit = bw.mle(change_point(counts))
        np.testing.assert_allclose(study.estimates[i], [*fit.value, fit["drop"].value], 1e-5)
        np.testing.assert_allclose(study.intervals[i, :3], fit.interval(), 1e-4)


def test_a_comparison_is_drawn_and_copied():
    result = bw.compare(change_point(COUNTS), seed=1)
    assert result.frequentist.names == ["k", "early", "late", "drop", "year"]
    for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        np.testing.assert_allclose(twin.frequentist.interval(0.9), result.frequentist.interval(0.9))
    points = bw.plots.profile(result, "k").lines[0]
    assert points.get_linestyle() == "None"
    assert bw.plots.both_ways(result).size == 3
    assert bw.plots.contours(result, "early", "late").lines
