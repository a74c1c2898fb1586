"""Evidence, tests of hypotheses and rankings of models, against answers worked out apart."""

import copy
import pickle
import warnings

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import bothways as bw

X, Y = np.arange(6.0), np.array([1.1, 2.3, 2.2, 3.9, 3.6, 5.2])
L = {"x": np.arange(4.0), "y": np.array([1.1, 2.9, 4.9, 7.1]), "sigma": 0.5}


def line_l(slope_sd=3.0):
    return bw.models.line(**L, prior_cov=np.diag([9.0, slope_sd**2]))


def log_evidence_l(slope_sd):
    cov = 0.25 * np.eye(4) + 9 + slope_sd**2 * np.outer(L["x"], L["x"])
    return stats.multivariate_normal.logpdf(L["y"], cov=cov)


def level_l(y=L["y"]):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("level", 0, 3), 0.5, observed=y)
    return model


def coin(trials, heads):
    with pm.Model() as model:
        pm.Binomial("y", trials, pm.Uniform("p", 0, 1), observed=heads)
    return model


@pytest.fixture(scope="module")
def two_rates():
    with pm.Model(coords={"arm": ["placebo", "drug"]}) as model:
        p = pm.Uniform("p", 0, 1, dims="arm")
        pm.Deterministic("difference", p[1] - p[0])
        pm.Deterministic("odds ratio", p[1] / (1 - p[1]) * (1 - p[0]) / p[0])
        pm.Deterministic("spread", (p[1] - p[0]) ** 2 + p[0] ** 3)
        pm.Binomial("y", 20, p, observed=[7, 14])
    return model


def test_a_six_point_line_gets_the_t_test():
    model = bw.models.line(X, Y)
    test = bw.hypothesis_test(model, {"slope": 0})
    assert test.p_value == pytest.approx(0.0033842, abs=1e-7)
    assert (test.method, test.error, test.bayes_factor) == ("exact t test", 0, None)
    assert "prior of slope is improper" in repr(test)
    assert bw.likelihood_ratio(model, {"slope": 0}).p_value == test.p_value
    both = bw.hypothesis_test(model, {"slope": 0.5, "intercept": 1})
    null, best = np.square(Y - 1 - 0.5 * X).sum(), np.polyfit(X, Y, 1, full=True)[1][0]
    assert both.p_value == pytest.approx(stats.f.sf((null / best - 1) * 2, 2, 4))
    with pytest.raises(bw.InputError, match="improper"):
        bw.evidence(model)
    with pytest.raises(bw.InputError, match="no Bayes factor"):
        bw.plots.bayes_factor(test)


def test_a_test_of_the_noise_is_simulated_and_the_plain_ratio_warns():
    model, squares = bw.models.line(X, Y), np.polyfit(X, Y, 1, full=True)[1][0]
    test = bw.hypothesis_test(model, {"sigma": 1}, seed=1)
    ratios = stats.chi2.ppf((np.arange(100_000) + 0.5) / 100_000, 4)
    expected = np.mean(ratios - 6 * np.log(ratios) >= squares - 6 * np.log(squares))
    assert "simulated" in test.method
    assert abs(test.p_value - expected) < 4 * test.error < 0.03
    with pytest.warns(UserWarning, match="far off"):
        assert bw.likelihood_ratio(model, {"sigma": 1}).p_value < expected / 2


def test_the_evidence_of_a_line_with_and_without_its_slope():
    assert bw.evidence(line_l()).log_evidence == pytest.approx(-6.354231, abs=1e-6)
    assert bw.evidence(level_l()).log_evidence == pytest.approx(-44.354291, abs=1e-6)
    bridged = bw.evidence(line_l(), method="bridge", seed=1)
    assert abs(bridged.log_evidence + 6.354231) < 4 * bridged.error < 0.01
    test = bw.hypothesis_test(line_l(), {"slope": 0})
    assert test.log_bayes_factor == pytest.approx(44.354291 - 6.354231, abs=1e-5)


def test_the_bayes_factor_against_the_priors_width():
    model = line_l()
    test = bw.hypothesis_test(model, {"slope": 0})
    pm.set_data({"y": np.zeros(4)}, model=model)
    widths = [0.03, 0.7, 40]
    expected = [log_evidence_l(3 * width) - log_evidence_l(0) for width in widths]
    scan = pickle.loads(pickle.dumps(copy.deepcopy(test))).against_width(widths)
    assert_allclose(scan.log_bayes_factors, expected, atol=1e-5)
    curve = bw.plots.bayes_factor(scan).lines[0]
    assert_allclose(curve.get_ydata() * np.log(10), expected, atol=1e-5)


def test_lindleys_paradox():
    model = coin(98_451, 49_581)
    test = bw.hypothesis_test(model, {"p": 0.5})
    assert test.p_value == pytest.approx(0.0235, abs=1e-4)
    assert "Wilks" in test.method
    assert test.bayes_factor == pytest.approx(0.05205, abs=1e-5)
    narrow, impossible = test.against_width([0.1, 2]).log_bayes_factors
    assert np.exp(narrow) == pytest.approx(0.5205, abs=1e-4)
    assert np.isnan(impossible)
    with warnings.catch_warnings(action="error"):
        bw.likelihood_ratio(model, {"p": 0.5})


def test_few_counts_are_simulated_though_their_likelihood_is_a_parabola():
    test = bw.hypothesis_test(coin(40, 26), {"p": 0.5}, seed=1)
    assert abs(test.p_value - stats.binomtest(26, 40).pvalue) < 4 * test.error < 0.02


def test_one_rate_or_two(two_rates):
    test = bw.hypothesis_test(two_rates, {"difference": 0}, seed=1)
    assert test.bayes_factor == pytest.approx(4.0621, abs=1e-4)
    first, second = np.mgrid[:21, :21]

    def height(k, n):
        return special.xlogy(k, k / n) + special.xlogy(n - k, 1 - k / n)

    gain = height(first, 20) + height(second, 20) - height(first + second, 40)
    chances = stats.binom.pmf(first, 20, 0.525) * stats.binom.pmf(second, 20, 0.525)
    assert abs(test.p_value - chances[gain > gain[7, 14] - 1e-9].sum()) < 4 * test.error


@pytest.mark.parametrize(
    ("null", "other", "prior"),
    [
        ({"difference": 0.2}, lambda p: p + 0.2, stats.uniform(0, 0.8)),
        ({"odds ratio": 1}, lambda p: p, stats.beta(2, 2)),
        ({"p[drug]": 0.45}, lambda p: 0.45, stats.uniform()),
    ],
)
@pytest.mark.slow
def test_the_nulls_prior_is_the_conditional_one(two_rates, null, other, prior):
    chance = prior.expect(lambda p: stats.binom.pmf([7, 14], 20, [p, other(p)]).prod())
    test = bw.hypothesis_test(two_rates, null, n=10, seed=1)
    assert test.bayes_factor == pytest.approx(1 / 21**2 / chance, rel=1e-4)


def test_a_null_that_cannot_be_solved_has_a_p_value_alone(two_rates):
    test = bw.hypothesis_test(two_rates, {"spread": 0.1}, n=50, seed=1)
    assert 0 < test.p_value <= 1
    assert test.bayes_factor is None


def test_shared_improper_priors_cancel_in_jeffreyss_t_test():
    y = Y - 1.5
    with pm.Model() as model:
        sigma = pm.HalfFlat("sigma")
        pm.Potential("prior_sigma", -pm.math.log(sigma))
        pm.Normal("y", pm.Cauchy("mu", 0, sigma), sigma, observed=y)
    t = stats.ttest_1samp(y, 0).statistic

    def density(g):
        spread = 1 + 6 * g
        return spread**-0.5 * (1 + t**2 / (5 * spread)) ** -3 * stats.invgamma.pdf(g, 0.5, 0, 0.5)

    expected = integrate.quad(density, 0, np.inf)[0] / (1 + t**2 / 5) ** -3
    assert bw.hypothesis_test(model, {"mu": 0}).bayes_factor == pytest.approx(expected, rel=1e-4)


def test_a_comparison_holds_the_sampled_evidence_to_the_exact_one():
    exact = bw.analytic.line(**L, prior_cov=9 * np.eye(2))
    for given in (exact, None):
        result = bw.compare(line_l(), given, seed=1)
        (row,) = (row for row in result.check.rows if row.statistic == "log evidence")
        assert (result.verdict, row.expected) == ("agree", pytest.approx(-6.354231))
    object.__setattr__(exact, "log_evidence", exact.log_evidence + 0.05)
    assert bw.compare(line_l(), exact, seed=1).verdict == "disagree"


def test_models_are_ranked_both_ways():
    table = bw.rank_models({"line": line_l(), "level": level_l()}, seed=1).as_frame()
    fits = [1 + 2 * L["x"], L["y"].mean()]
    heights = np.array([stats.norm.logpdf(L["y"], fit, 0.5).sum() for fit in fits])
    assert_allclose(table["aic"], [4, 2] - 2 * heights)
    assert_allclose(table["bic"], np.log(4) * np.array([2, 1]) - 2 * heights)
    assert_allclose(table["probability"], special.softmax([-6.354231, -44.354291]), rtol=1e-5)


def test_loo_is_that_of_refits_and_a_model_may_have_no_parameters():
    y = np.array([0.3, -0.4, 0.9, 0.1, 0.6, -0.2, 0.4, 0.8])
    with pm.Model() as zero:
        pm.Normal("first", 0, 0.5, observed=y[:3])
        pm.Normal("rest", 0, 0.5, observed=y[3:])
    ranking = bw.rank_models({"level": level_l(y), "zero": zero}, seed=1)
    variance = 1 / (7 / 0.25 + 1 / 9)
    left_out = stats.norm.logpdf(y, variance * (y.sum() - y) / 0.25, np.sqrt(variance + 0.25))
    assert_allclose(ranking.loo, [left_out.sum(), stats.norm.logpdf(y, 0, 0.5).sum()], atol=0.05)
    assert ranking.log_evidence[1] == pytest.approx(ranking.loo[1])


def test_loo_and_the_bridged_evidence_of_many_observations_with_an_outlier():
    y = np.append(np.random.default_rng(1).normal(0.2, 0.5, 2999), 9)
    ranking = bw.rank_models({"level": level_l(y), "again": level_l(y)}, seed=1)
    variance = 1 / (2999 / 0.25 + 1 / 9)
    left_out = stats.norm.logpdf(y, variance * (y.sum() - y) / 0.25, np.sqrt(variance + 0.25))
    assert_allclose(ranking.loo, left_out.sum(), atol=0.1)
    bridged = bw.evidence(level_l(y), method="bridge", seed=1)
    assert abs(bridged.log_evidence - ranking.log_evidence[0]) < 5 * bridged.error < 0.02


@pytest.mark.parametrize("other", [np.log(L["y"]), L["y"][:3], L["y"][::-1]])
def test_models_of_other_data_are_not_ranked(other):
    with pytest.raises(bw.InputError, match="same data"):
        bw.rank_models({"line": line_l(), "level": level_l(other)})


@pytest.mark.parametrize(
    ("null", "message"),
    [({}, "at least one"), ({"slop": 0}, "intercept and slope"), ("slope", "must map")],
)
def test_a_bad_null_is_refused(null, message):
    with pytest.raises(bw.InputError, match=message):
        bw.hypothesis_test(line_l(), null)


def test_a_change_point_that_vanishes_is_simulated_and_summed_over():
    counts = np.array([1, 2, 0, 3, 1, 2, 4, 1, 2, 5, 2, 4, 1, 6, 3, 4])
    with pm.Model() as model:
        k = pm.DiscreteUniform("k", 1, 15)
        early, late = pm.Gamma("early", 1, 1), pm.Gamma("late", 1, 1)
        pm.Deterministic("drop", early - late)
        pm.Poisson("counts", pm.math.switch(np.arange(16) < k, early, late), observed=counts)

    def gain(rows):
        before, total, k = rows.cumsum(axis=1)[:, :-1], rows.sum(axis=1), np.arange(1, 16)
        after = total[:, None] - before
        split = special.xlogy(before, before / k) + special.xlogy(after, after / (16 - k))
        return split.max(axis=1) - special.xlogy(total, total / 16)

    def chance(own, rate=1):
        """Under an exponential prior, but for the factorials, which cancel."""
        return rate * special.gamma(own.sum() + 1) / (len(own) + float(rate)) ** (own.sum() + 1)

    test = bw.hypothesis_test(model, {"drop": 0}, seed=1)
    drawn = np.random.default_rng(1).poisson(counts.mean(), (50_000, 16))
    assert abs(test.p_value - np.mean(gain(drawn) > gain(counts[None]) - 1e-9)) < 4 * test.error
    whole = np.mean([chance(counts[:k]) * chance(counts[k:]) for k in range(1, 16)])
    assert test.bayes_factor == pytest.approx(whole / chance(counts, 2), rel=1e-5)
    bridged = bw.evidence(model, method="bridge", seed=1)
    expected = np.log(whole) - special.gammaln(counts + 1).sum()
    assert abs(bridged.log_evidence - expected) < 4 * bridged.error < 0.1
