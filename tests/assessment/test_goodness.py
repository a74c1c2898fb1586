"""Simulated goodness-of-fit p-values, against those that theory gives."""

import pickle

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, special, stats

import bothways as bw
from bothways.assessment.deviance import SATURATED, deviance_of
from bothways.inference import Density, graphs_of

X, Y = np.arange(6.0), np.array([1.1, 2.3, 2.2, 3.9, 3.6, 5.2])
RESIDUALS = Y - np.polyval(np.polyfit(X, Y, 1), X)


def counts_model(counts):
    with pm.Model() as model:
        pm.Poisson("counts", pm.Gamma("rate", 2, 0.5), observed=counts)
    return model


def test_a_lines_deviance_is_chi_squared_both_ways():
    found = bw.goodness_of_fit(bw.models.line(X, Y, sigma=0.35), n=4000, seed=1)
    chi2 = np.sum(RESIDUALS**2) / 0.35**2
    assert found.frequentist.observed == pytest.approx(chi2)
    assert found.p_value == pytest.approx(stats.chi2.sf(chi2, 4), abs=4 * found.error)
    # At a draw, the observed χ² is larger by a χ² on 2 degrees of freedom; a replica's is on 6.
    predictive = integrate.quad(
        lambda more: stats.chi2.pdf(more, 2) * stats.chi2.sf(chi2 + more, 6), 0, np.inf
    )[0]
    assert found.predictive_p_value == pytest.approx(predictive, abs=4 * found.predictive_error)
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
    left, right = bw.plots.goodness_of_fit(found)
    assert (left.get_xlabel(), right.get_ylabel()) == ("deviance", "simulated deviance")


@pytest.mark.parametrize(("sigma", "words"), [(0.1, "Poor fit"), (9.0, "too large")])
def test_wrong_errors_are_noticed(sigma, words):
    assert words in str(bw.goodness_of_fit(bw.models.line(X, Y, sigma=sigma), n=500, seed=1))


def test_with_sigma_estimated_the_deviance_tests_nothing_but_a_statistic_of_ones_own_does():
    model = bw.models.line(X, Y)
    found = bw.goodness_of_fit(model, n=200, seed=1)
    assert found.p_value is None
    assert "same deviance" in found.notes[0]
    assert "No misfit" not in str(found)
    bw.plots.goodness_of_fit(found).figure.canvas.draw()

    def worst(data, fit):
        return np.abs(data["observed"] - fit["intercept"] - fit["slope"] * X).max() / fit["sigma"]

    found = bw.goodness_of_fit(model, worst, seed=1)
    noise = np.random.default_rng(2).normal(size=(6, 100_000))
    left = noise - np.vander(X, 2) @ np.polyfit(X, noise, 1)
    extreme = np.abs(left).max(0) / left.std(0) >= np.abs(RESIDUALS).max() / RESIDUALS.std()
    assert found.p_value == pytest.approx(extreme.mean(), abs=4 * found.error)


def test_a_statistic_of_counts_has_its_ties_counted():
    counts = np.array([0, 3, 1, 5, 2, 0, 1])
    with counts_model(counts):
        found = bw.goodness_of_fit(lambda data: data["counts"].max(), n=4000, seed=1)

    def reach(rate):
        return 1 - stats.poisson.cdf(4, rate) ** 7

    assert found.p_value == pytest.approx(reach(counts.mean()), abs=4 * found.error)
    predictive = stats.gamma(2 + 12, scale=1 / 7.5).expect(reach)
    assert found.predictive_p_value == pytest.approx(predictive, abs=4 * found.predictive_error)


@pytest.mark.slow
def test_the_deviance_is_the_textbooks_and_is_zero_where_the_model_meets_the_data():
    k, v, cov = np.array([0, 3, 7]), np.array([0.6, 1.9, 4.2]), np.eye(3) + 0.3
    with pm.Model() as model:
        a = pm.Flat("a")
        pm.Poisson("poisson", a * k, observed=k)
        pm.Binomial("binomial", 7, a * k / 7, observed=k)
        pm.NegativeBinomial("negative", mu=a * k[1:], alpha=2.5, observed=k[1:])
        pm.Multinomial("multinomial", 10, k**a / (k**a).sum(), observed=k)
        for family in pm.Normal, pm.Laplace, pm.Cauchy, pm.Logistic:
            family(family.__name__, a * v, 0.7, observed=v)
        pm.MvNormal("correlated", a * v, cov, observed=v)
        pm.StudentT("student", nu=4, mu=a * v, sigma=0.7, observed=v)
        pm.LogNormal("log", np.log(a * v), 0.7, observed=v)
        pm.Exponential("exponential", scale=a * v, observed=v)
        pm.Gamma("gamma", 3.3, 3.3 / (a * v), observed=v)
    assert len(model.observed_RVs) == len(SATURATED)
    deviance, plain = deviance_of(Density(graphs_of(model), "prior"))
    met, missed = deviance(np.array([[1.0], [0.9]]))[0]
    assert (plain, met) == ([], pytest.approx(0, abs=1e-9))
    assert missed > 0
    deviance, _ = deviance_of(Density(graphs_of(counts_model(k)), "prior"))
    assert deviance(np.array([[2.7]]))[0] == pytest.approx(2 * special.kl_div(k, 2.7).sum())


@pytest.mark.parametrize(
    ("statistic", "message"),
    [
        ("chi2", "must be a function"),
        (lambda data: data["y"], "raised KeyError: 'y'.*'counts'"),
        (lambda data: data["counts"], "one number"),
        (lambda data: np.nan, "observed data is NaN"),
    ],
)
def test_a_faulty_statistic_is_told_why(statistic, message):
    with pytest.raises(bw.InputError, match=message):
        bw.goodness_of_fit(counts_model([0, 3, 1]), statistic, n=20)


def test_very_many_observations_get_fewer_data_sets_and_no_refusal():
    rng = np.random.default_rng(1)
    counts = rng.poisson(rng.gamma(10, 0.4, 30_000))
    found = bw.goodness_of_fit(counts_model(counts), seed=1)
    assert found.p_value == found.predictive_p_value == 1 / 201
