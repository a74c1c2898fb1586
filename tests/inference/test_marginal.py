"""Group effects integrated out: against lme4's published answers, and against dense algebra."""

import pickle
from functools import cache, partial

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import bothways as bw
from bothways.inference import effects_of, graphs_of
from bothways.studies.refits import simulated_fits

pytestmark = pytest.mark.slow

FORMS = pytest.mark.parametrize("centred", [True, False], ids=["centred", "non-centred"])
GROUP = np.repeat(np.arange(7), [3, 5, 2, 6, 4, 3, 5])
READINGS = np.random.default_rng(4).normal(np.array([9.1, 12, 7.4, 11, 14, 8.3, 10])[GROUP], 1.3)
TRUTH = {"mu": 9.7, "tau": 2.1, "sigma": 1.3}


@pytest.fixture
def table(shared):
    return lambda name: pd.read_csv(shared / "reference" / "groups" / f"{name}.csv")


def effects(tau, count, centred):
    if centred:
        return pm.Normal("a", 0, tau, shape=count)
    return pm.Deterministic("a", tau * pm.Normal("z", 0, 1, shape=count))


def one_way(group, y, centred=True):
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 2000)
        tau, sigma = pm.HalfNormal("tau", 100), pm.HalfNormal("sigma", 100)
        a = effects(tau, len(set(group)), centred)
        pm.Deterministic("share", tau**2 / (tau**2 + sigma**2))
        pm.Normal("y", mu + a[group], sigma, observed=y)
    return model


@cache
def unbalanced():
    return one_way(GROUP, READINGS)


def dense_cost(y, mu, tau, sigma):
    cov = tau**2 * (GROUP[:, None] == GROUP) + sigma**2 * np.eye(len(GROUP))
    return -stats.multivariate_normal.logpdf(y, np.full(len(y), mu), cov)


def least(cost, start):
    return optimize.minimize(cost, start, method="Nelder-Mead", tol=1e-9)


def values(fit, *names):
    return np.hstack([fit[name].value for name in names])


@FORMS
def test_dyestuff(table, centred):
    data = table("dyestuff")
    model = one_way(pd.factorize(data.Batch)[0], data.Yield, centred)
    fit, restricted = bw.mle(model), bw.mle(model, reml=True)
    assert_allclose(values(fit, "mu", "tau", "sigma"), [1527.5, 37.26035, 49.51010], rtol=1e-6)
    assert_allclose([fit["mu"].sd, fit["a[0]"].value], [17.6946, -16.6282], rtol=1e-5)
    assert fit.log_density == pytest.approx(-163.66353, abs=1e-5)
    # lme4 reads these from a spline through the profile.
    assert_allclose(fit["tau"].interval(0.95), [12.1985, 84.0630], atol=3e-3)
    assert_allclose(fit["sigma"].interval(0.95), [38.2300, 67.6577], atol=3e-3)
    assert_allclose(values(restricted, "mu", "tau", "sigma"), [1527.5, 42.00059, 49.51010], 1e-6)
    assert restricted["mu"].sd == pytest.approx(19.3834, rel=1e-5)
    inner = [f"{'a' if centred else 'z'}[{i}]" for i in range(6)]
    assert fit.names == restricted.names == ["mu", "tau", "sigma", *inner]
    assert not fit.flags
    assert "Integrated out exactly" in repr(fit)


@FORMS
@pytest.mark.parametrize(("reml", "sigma"), [(False, 3.653231), (True, 3.715684)])
def test_a_variance_on_its_bound(table, centred, reml, sigma):
    data = table("dyestuff2")
    fit = bw.mle(one_way(pd.factorize(data.Batch)[0], data.Yield, centred), reml=reml)
    assert fit.flags == {"at_bound"}
    assert_allclose(values(fit, "tau", "sigma", "a[2]"), [0, sigma, 0], rtol=1e-6)
    low, high = fit["tau"].interval()
    assert np.isnan(fit["tau"].sd)
    assert low == 0 < high


def test_sleepstudy_with_an_intercept_for_each_subject(table):
    data = table("sleepstudy")
    with pm.Model():
        mu, slope = pm.Normal("mu", 250, 100), pm.Normal("b", 0, 100)
        tau, sigma = pm.HalfNormal("tau", 100), pm.HalfNormal("sigma", 100)
        own = pm.Normal("a", mu, tau, shape=18)[pd.factorize(data.Subject)[0]]
        pm.Normal("y", own + slope * data.Days.values, sigma, observed=data.Reaction)
        fit, restricted = bw.mle(), bw.mle(reml=True)
    assert_allclose(fit.value[:4], [251.4051, 10.46729, 36.01208, 30.89543], rtol=1e-6)
    assert_allclose(fit.sd[:2], [9.5062, 0.80174], rtol=1e-5)
    assert_allclose(restricted.value[2:4], [37.12383, 30.99123], rtol=1e-6)


@FORMS
def test_sleepstudy_with_a_correlated_slope(table, centred):
    data = table("sleepstudy")
    subject = pd.factorize(data.Subject)[0]
    with pm.Model():
        b, sigma = pm.Normal("b", 0, 300, shape=2), pm.HalfNormal("sigma", 100)
        root, *_ = pm.LKJCholeskyCov("L", n=2, eta=2, sd_dist=pm.Exponential.dist(0.05))
        if centred:
            u = pm.MvNormal("u", b, chol=root, shape=(18, 2))
        else:
            u = b + pt.dot(root, pm.Normal("z", 0, 1, shape=(2, 18))).T
        mean = u[subject, 0] + u[subject, 1] * data.Days.values
        pm.Normal("y", mean, sigma, observed=data.Reaction)
        fit, restricted = bw.mle(), bw.mle(reml=True)
    assert fit.log_density == pytest.approx(-875.96967, abs=1e-5)
    for own, sds, correlation in (
        (fit, [23.78056, 5.716835, 25.59182], 0.08132),
        (restricted, [24.74045, 5.922133, 25.59182], 0.06555),
    ):
        assert_allclose(values(own, "L_stds", "sigma"), sds, rtol=1e-6)
        assert own["L_corr[0, 1]"].value == pytest.approx(correlation, abs=1e-5)


@FORMS
def test_cbpp_by_quadrature(table, centred):
    data = table("cbpp")
    design = np.column_stack([np.ones(len(data)), pd.get_dummies(data.period).values[:, 1:]])
    with pm.Model():
        b, tau = pm.Normal("b", 0, 5, shape=4), pm.HalfNormal("tau", 1)
        logit = design @ b + effects(tau, 15, centred)[data.herd.values - 1]
        pm.Binomial("y", n=data["size"].values, logit_p=logit, observed=data.incidence)
        fit = bw.mle()
        with pytest.raises(bw.InputError, match="REML is for Gaussian noise"):
            bw.mle(reml=True)
    assert_allclose(fit.value[:5], [-1.39923, -0.99140, -1.12782, -1.57947, 0.64752], atol=2e-5)
    assert fit.method == "by adaptive quadrature"


def beta_binomial(trials, successes):
    with pm.Model() as model:
        a, b = pm.HalfFlat("a"), pm.HalfFlat("b")
        pm.Potential("prior_ab", -2.5 * pt.log(a + b))
        pm.Binomial("y", n=trials, p=pm.Beta("p", a, b, shape=len(trials)), observed=successes)
    return model


def test_counts_with_no_spread_have_no_finite_shapes():
    trials = np.arange(11, 82)
    fit = bw.mle(beta_binomial(trials, np.round(0.3 * trials).astype(int)))
    assert fit.flags == {"not_converged"}
    assert "no more than they would by chance" in repr(fit)
    assert_allclose(fit["p"].value, np.round(0.3 * trials).sum() / trials.sum(), rtol=1e-7)


def batting(hits):
    with pm.Model() as model:
        phi, kappa = pm.Uniform("phi", 0, 1), pt.exp(pm.Exponential("log_kappa", 1.5))
        theta = pm.Beta("theta", phi * kappa, (1 - phi) * kappa, shape=len(hits))
        pm.Binomial("y", 45, theta, observed=hits)
    return model


def test_a_size_that_is_the_exponential_of_a_positive_parameter():
    hits = np.array([18, 17, 16, 15, 14, 14, 13, 12, 11, 11, 10, 10, 10, 10, 10, 9, 8, 7])

    def cost(phi, log_kappa):
        return -stats.betabinom.logpmf(hits, 45, *np.exp(log_kappa) * np.r_[phi, 1 - phi]).sum()

    fit, best = bw.mle(batting(hits)), least(lambda x: cost(*x), [0.3, 5])
    assert_allclose(fit.value[:2], best.x, rtol=1e-4)
    low, high = fit["log_kappa"].interval(0.95)
    rise = least(lambda x: cost(x[0], low), [0.3]).fun - best.fun
    assert (2 * rise, high) == pytest.approx((stats.chi2.ppf(0.95, 1), np.inf), rel=1e-4)
    alike = bw.mle(batting(hits // 2 + 6))
    assert alike.flags == {"not_converged"}
    assert_allclose(alike["theta"].value, np.mean(hits // 2 + 6) / 45, rtol=1e-7)


def test_a_beta_binomial_with_no_overdispersion_has_infinite_shapes():
    with pm.Model():
        a, b, hits = pm.HalfNormal("a", 9), pm.HalfNormal("b", 9), np.array([1, 9, 4, 0, 12])
        pm.BetaBinomial("y", n=20, alpha=a, beta=b, observed=pm.Data("hits", hits))
        fit = bw.mle()
        assert_allclose(fit.log_density, stats.betabinom.logpmf(hits, 20, *fit.value).sum())
        pm.set_data({"hits": [5, 5, 6, 4, 5]})
        assert bw.mle().flags == {"not_converged"}


def test_rats_by_conjugacy(table):
    data = table("rats")
    fit = bw.mle(beta_binomial(data.rats.values, data.tumours))
    assert_allclose(fit.value[:2], [2.34162, 14.1148], rtol=1e-5)
    height = stats.betabinom.logpmf(data.tumours, data.rats, *fit.value[:2]).sum()
    assert fit.log_density == pytest.approx(height, abs=1e-9)
    assert fit.method == "exactly, by conjugacy"


def test_an_intervals_ends_are_where_the_dense_profile_has_fallen():
    fit = bw.mle(unbalanced())
    best = least(lambda x: dense_cost(READINGS, *x), [10, 2, 1])
    assert_allclose(fit.value[:3], best.x, rtol=1e-6)
    for tau in fit["tau"].interval(0.95):
        held = least(lambda x, tau=tau: dense_cost(READINGS, x[0], tau, x[1]), [10, 1])
        assert 2 * (held.fun - best.fun) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-4)


def test_laplace_on_crossed_counts():
    rng, other = np.random.default_rng(2), np.arange(len(GROUP)) % 4
    design = np.hstack([np.eye(7)[GROUP], np.eye(4)[other]])
    counts = rng.poisson(np.exp(1.6 + design @ rng.normal(0, 0.7, 11)))
    with pm.Model():
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 1, shape=2)
        a, b = pm.Normal("a", 0, tau[0], shape=7), pm.Normal("b", 0, tau[1], shape=4)
        pm.Poisson("y", pt.exp(mu + a[GROUP] + b[other]), observed=counts)
        fit = bw.mle()

    def cost(x):
        scaled, z = design * np.repeat(x[1:], [7, 4]), np.zeros(11)
        for _ in range(40):
            mean = np.exp(x[0] + scaled @ z)
            hessian = scaled.T * mean @ scaled + np.eye(11)
            z += np.linalg.solve(hessian, scaled.T @ (counts - mean) - z)
        return (z @ z + np.linalg.slogdet(hessian)[1]) / 2 - stats.poisson.logpmf(
            counts, mean
        ).sum()

    best = least(cost, [2, 0.5, 0.5])
    assert_allclose([*fit.value[:3], -fit.log_density], [*best.x, best.fun], rtol=1e-5)
    assert "Laplace's approximation, which is not exact" in repr(fit)


def test_new_data_in_one_model_give_the_answer_of_a_new_model():
    with pm.Model():
        mu = pm.Normal("mu", 0, 2000)
        tau, sigma = pm.HalfNormal("tau", 100), pm.HalfNormal("sigma", 100)
        own = effects(tau, 7, True)[pm.Data("group", GROUP[::-1] // 2)]
        pm.Deterministic("mean", mu + own)
        pm.Normal("y", mu + own, sigma, observed=pm.Data("readings", -READINGS))
        assert bw.mle()["mean[0]"].sd > 0
        pm.set_data({"group": GROUP, "readings": READINGS})
        fit, fresh = bw.mle(), bw.mle(unbalanced())
    assert_allclose([fit.value, fit.sd], [fresh.value, fresh.sd], rtol=1e-6)
    weights = np.eye(10)[0] + np.eye(10)[3 + GROUP]
    assert_allclose(fit["mean"].sd ** 2, np.vecdot(weights @ fresh.cov, weights), rtol=1e-6)


def test_the_estimate_survives_pickle():
    fit = bw.mle(unbalanced())
    copy = pickle.loads(pickle.dumps(fit))
    assert_allclose(copy.interval(0.9), fit.interval(0.9))
    assert_allclose(copy["share"].interval(), fit["share"].interval())
    assert_allclose(copy.cov, fit.cov)
    assert_allclose(copy.profile("tau").deviance, fit.profile("tau").deviance)


def test_compare_takes_the_options_of_mle():
    compare = partial(bw.compare, unbalanced(), sampler=None, reference=False)
    restricted, expected = compare(reml=True), bw.mle(unbalanced(), reml=True)
    assert restricted.frequentist["tau"].value == pytest.approx(expected["tau"].value)
    assert "REML, large-sample" in repr(restricted)
    assert repr(expected).startswith("Restricted maximum likelihood")
    assert "not_identifiable" in compare(integrate=[]).frequentist.flags


def test_a_predicted_effect_is_not_said_to_be_correlated():
    with pm.Model():
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), shape=4)
        pm.Normal("y", theta, 10, observed=[3.0, 8, -3, 7])
        assert "Correlation" not in repr(bw.compare(sampler=None, reference=False))


def test_nothing_is_integrated_on_request():
    fit = bw.mle(unbalanced(), integrate=[])
    assert "not_identifiable" in fit.flags
    assert np.isnan(fit["tau"].value)


def test_the_likelihood_ratio_for_no_spread_between_groups():
    test = bw.likelihood_ratio(unbalanced(), {"tau": 0})
    pooled = stats.norm.logpdf(READINGS, READINGS.mean(), READINGS.std()).sum()
    assert test.statistic == pytest.approx(2 * (test.full.log_density - pooled), abs=1e-7)
    assert test.p_value == pytest.approx(stats.chi2.sf(test.statistic, 1) / 2)
    end = test.full["share"].interval(0.95)[0]
    assert bw.likelihood_ratio(unbalanced(), {"share": end}).p_value == pytest.approx(0.05, 1e-3)


def test_a_study_draws_new_effects_and_reml_is_unbiased():
    model, n = one_way(np.repeat(np.arange(5), 6), np.arange(30.0) % 7), 400
    plain, restricted = (
        bw.repeat(model, TRUTH, n=n, seed=1, intervals="wald", reml=reml) for reml in (False, True)
    )
    assert (plain.names, plain.failed) == (["mu", "tau", "sigma"], 0)
    # A group's mean has this variance, and only new effects give its first part.
    variance = 2.1**2 + 1.3**2 / 6
    assert plain.spread[0] == pytest.approx(np.sqrt(variance / 5), rel=4 / np.sqrt(2 * n))
    for study, share in (plain, 4 / 5), (restricted, 1):
        tau, sigma = study.estimates[:, -2:].T
        assert np.mean(tau**2 + sigma**2 / 6) == pytest.approx(share * variance, rel=3 / np.sqrt(n))


def test_simulated_fits_with_no_spread_between_groups():
    free, held = simulated_fits(unbalanced(), [9.7, 0, 1.3], [{}, {"tau": 0}], n=12, seed=1)
    data = free.data["y"]
    pooled = stats.norm.logpdf(data.T, data.mean(axis=1), data.std(axis=1)).sum(axis=0)
    assert_allclose(held.cost, -pooled, atol=1e-6)
    assert_allclose(free.cost, list(map(dense_cost, data, *free.estimates.T)), atol=1e-6)
    assert (free.cost <= held.cost + 1e-6).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"integrate": ["b"]}, "integrate names 'b'"),
        ({"integrate": 3}, "must be a list"),
        ({"reml": "yes"}, "True or False"),
        ({"fixed": {"a[0]": 1}}, r"integrate=\[\]"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(bw.InputError, match=cause):
        bw.mle(unbalanced(), **options)


X = np.linspace(0.3, 2.9, len(GROUP))


def scale():
    return pm.HalfNormal("tau", 1)


MEANS = {
    "regression": ([], lambda: np.vander(X, 3) @ pm.Normal("b", 0, 1, shape=3)),
    "fixed effects": ([], lambda: pm.Normal("b", 0, 1, shape=7)[GROUP] + pm.Normal("mu", 0, 1)),
    "decay": ([], lambda: pm.Normal("b", 0, 1, shape=7)[GROUP] * pt.exp(-scale() * X)),
    "ridge": (["b"], lambda: np.vander(X, 3) @ pm.Normal("b", 0, scale(), shape=3)),
    "slopes": (["z"], lambda: X * (pm.Normal("z", 0, 1, shape=7) * scale())[GROUP]),
    "zero sum": (["a"], lambda: pm.ZeroSumNormal("a", scale(), shape=7)[GROUP]),
    "steps": (["z"], lambda: scale() * pm.Normal("z", 0, 1, shape=len(X)).cumsum()),
    "precision": (["z"], lambda: scale() * pm.Normal("z", 0, tau=1, shape=7)[GROUP]),
    "wide": (["z"], lambda: scale() * pm.Normal("z", 0, 5, shape=7)[GROUP]),
    "unit as data": (
        ["z"],
        lambda: scale() * pm.Normal("z", 0, pm.Data("one", 1.0), shape=7)[GROUP],
    ),
    "less its mean": (["z"], lambda: scale() * ((z := pm.Normal("z", shape=7)) - z.mean())[GROUP]),
    "scalars": (
        ["z0", "z1", "z2"],
        lambda: pt.stack([tau * pm.Normal(f"z{i}") for i, tau in enumerate([scale()] * 3)])[
            GROUP % 3
        ],
    ),
    "midpoints": ([], lambda: pt.sigmoid(scale() * (X - pm.Normal("b", shape=7)[GROUP]))),
    "gain": ([], lambda: pt.concatenate([b := pm.Normal("b", shape=14), scale() * b])),
    "reference level": (
        [],
        lambda: (np.vander(X, 3) @ pm.Normal("b", shape=3)) * pt.stack([1, scale()])[GROUP % 2],
    ),
    "rational": ([], lambda: (pm.Normal("a") + pm.Normal("b") * X) / (1 + scale() * X)),
    "nested": (
        ["top", "a"],
        lambda: pm.Normal(
            "a", pm.Normal("top", 0, scale(), shape=3)[np.arange(7) % 3], pm.Exponential("s", 1)
        )[GROUP],
    ),
}


@pytest.mark.parametrize("name", MEANS)
def test_which_variables_are_effects(name):
    expected, mean = MEANS[name]
    with pm.Model() as model:
        pm.Normal("y", mean(), pm.HalfNormal("sigma", 1), observed=READINGS)
    assert effects_of(graphs_of(model).parts) == expected
