"""Each flag is raised when it should be, and only then."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bothways as bw

ONE_SD = 0.682689492
X, Y = np.arange(4.0), np.array([1.1, 2.9, 4.9, 7.1])
NEGATIVE = np.array([-0.8, -0.2, -0.6, -0.4])


def positive_mean(readings):
    with pm.Model() as model:
        pm.Normal("y", pm.HalfFlat("mu"), 1, observed=pm.Data("readings", readings))
    return model


def test_an_optimum_on_a_bound():
    fit = bw.mle(positive_mean(NEGATIVE))
    assert fit.flags == {"at_bound"}
    assert fit.value[0] == 0
    assert np.isnan([fit.sd[0], *fit.wald_interval()[0]]).all()
    assert_allclose(fit.interval(ONE_SD), [[0, 0.20711]], atol=1e-5)
    assert_allclose(fit.profile("mu", [-0.1, 0.5]).deviance, [np.inf, 3], rtol=1e-5)
    exact = bw.compare(positive_mean(NEGATIVE), seed=1).analytic.posterior
    assert_allclose([exact.value[0], exact.quantile("mu", 0.95)], [0.26257, 0.70600], atol=1e-5)


@pytest.mark.parametrize("mean", [1e-3, 0.3])
def test_an_optimum_near_a_bound_is_not_on_it(mean):
    fit = bw.mle(positive_mean(NEGATIVE + 0.5 + mean))
    assert fit.flags == set()
    assert_allclose([fit.value[0], fit.sd[0]], [mean, 0.5], rtol=1e-5)
    assert_allclose(fit.interval(ONE_SD), [[0, mean + 0.5]], atol=1e-6)


def test_a_contour_runs_along_the_bound_that_its_optimum_is_on():
    with pm.Model() as model:
        pm.Normal("y", pm.HalfFlat("mu"), 1, observed=NEGATIVE)
        pm.Normal("z", pm.Flat("nu"), 2, observed=3.0)
    mu, nu = bw.mle(model).contour("mu", "nu", points=8).T
    deviance = 4 * mu * (mu + 1) + ((nu - 3) / 2) ** 2
    assert_allclose(deviance[mu > 1e-3], [2.2958] * 4, rtol=1e-3)
    assert ((mu >= 0) & (deviance < 2.2959)).all()


def test_a_hypothesis_on_a_bound_halves_the_p_value():
    test = bw.likelihood_ratio(positive_mean(NEGATIVE + 1.5), {"mu": 0})
    assert (test.statistic, test.p_value) == pytest.approx((4, stats.norm.sf(2)))


def test_a_bound_stated_by_a_potential():
    with pm.Model() as model:
        mu = pm.Flat("mu")
        pm.Potential("prior_positive", pt.switch(mu >= 0, 0, -np.inf))
        pm.Normal("y", mu, 1, observed=NEGATIVE)
    fit = bw.mle(model)
    assert (fit.flags, fit.value[0]) == ({"at_bound"}, 0)
    assert_allclose(fit.interval(ONE_SD), [[0, 0.20711]], atol=1e-5)


def test_a_bound_set_by_the_data():
    with pm.Model() as model:
        pm.Uniform("x", 0, pm.HalfFlat("top"), observed=[1.0, 3, 2.5])
    fit = bw.mle(model)
    assert fit.flags == {"at_bound"}
    assert_allclose(fit.interval(ONE_SD), [[3, 3 * np.exp(1 / 6)]], rtol=1e-6)


def test_a_slanting_boundary_is_not_taken_for_a_bound():
    counts = [30, 12, 3, 1, 0, 0, 0, 0]
    model = bw.models.curve("A*exp(-x/tau)+c", np.arange(8), counts, poisson=True)
    fit = bw.mle(model)
    height, tau, floor = fit.value
    assert fit.flags == {"at_bound"}
    assert floor < 0
    assert height * np.exp(-7 / tau) + floor == pytest.approx(0, abs=1e-9)


def test_parameters_that_the_likelihood_never_sees():
    groups = np.arange(120) % 30
    y = np.random.default_rng(0).normal(groups % 7, 1.0)
    with pm.Model() as model:
        means = pm.Normal("theta", pm.Normal("mu", 0, 10), pm.HalfNormal("tau", 5), shape=30)
        pm.Normal("y", means[groups], 1, observed=y)
    fit = bw.mle(model, integrate=[])
    assert fit.raised == {"not_identifiable"}
    assert_allclose(fit.value, [np.nan, np.nan, *y.reshape(4, 30).mean(axis=0)], atol=1e-8)
    assert "local_optimum" in bw.map_estimate(model).raised


@pytest.mark.parametrize("scale", [1e-4, 1, 1e6])
def test_the_local_mode_of_many_centred_effects_is_found_at_any_scale(scale):
    groups, rng = np.arange(200) % 50, np.random.default_rng(0)
    y = scale * (30 + rng.normal(0, 2, 50)[groups] + rng.normal(size=200))
    fit = bw.map_estimate(bw.models.variance_components(y, groups))
    assert fit.raised == {"local_optimum"}
    (mu, tau, sigma), effects = fit.value[:3], fit.value[3:]
    assert_allclose(tau**2, np.mean(effects**2), rtol=1e-5)
    assert_allclose(sigma**2, np.sum((y - mu - effects[groups]) ** 2) / 201, rtol=1e-5)


@pytest.mark.parametrize(
    ("problem", "arguments", "flags"),
    [
        ("quadratic_density", ([0.01, -0.01, 0],), {"at_bound"}),
        ("signal_over_background", (1_001_000, 1e6), set()),
        ("lighthouse", ([0.6, 8.3], (-5, 5), (0.1, 4)), {"not_identifiable"}),
        ("lighthouse", (1e9 + np.array([0.6, 2.3, -1, 0.9]), (1e9 - 5, 1e9 + 5), (0.1, 4)), set()),
        ("logistic", ([-4e-6, -6e-6, 2e-6, 3e-6], [0, 0, 3, 3], [3] * 4), {"not_converged"}),
        ("binomial", (12, 12), {"at_bound"}),
    ],
)
def test_awkward_data_match_the_exact_side(problem, arguments, flags):
    model, exact = (getattr(side, problem)(*arguments) for side in (bw.models, bw.analytic))
    comparison = bw.compare(model, exact, sampler=None, seed=1)
    assert comparison.pymc.mle.flags == flags
    assert comparison.verdict == "agree"


def test_ordered_values_that_meet():
    with pm.Model() as model:
        ordered = pm.distributions.transforms.ordered
        levels = pm.Normal("m", 0, 10, shape=3, transform=ordered, initval=[-1, 0, 1])
        pm.Normal("y", levels, 1, observed=pm.Data("seen", [1.0, 3, 2]))
    fit = bw.mle(model)
    assert fit.flags == {"at_bound"}
    assert_allclose([fit.value, fit.sd], [[1, 2.5, 2.5], [1, np.nan, np.nan]], atol=1e-6)
    pm.set_data({"seen": [1.0, 5, 9]}, model=model)
    assert_allclose(bw.mle(model).interval(ONE_SD), [[0, 2], [4, 6], [8, 10]], atol=1e-6)


@pytest.mark.parametrize("prior", [pm.Flat, pm.HalfFlat])
def test_an_open_interval_and_its_improper_posterior(prior):
    with pm.Model() as model:
        pm.Normal("y", pt.exp(-prior("k") * np.array([1.0, 2])), 0.2, observed=[0.1, 0])
    fit = bw.mle(model)
    assert fit.flags == {"open_interval"}
    assert_allclose([fit.value[0], *fit.interval()[0]], [2.3217, 1.2608, np.inf], atol=1e-4)
    with pytest.raises(ValueError, match="improper"):
        bw.sample(model)
    comparison = bw.compare(model)
    assert (comparison.verdict, comparison.draws) == (None, None)
    assert "improper" in repr(comparison)


RIDGES = {
    "sum": lambda: pm.Flat("a") + pm.Flat("b"),
    "product": lambda: pm.Flat("a") * pm.Flat("b"),
    "sum of positives": lambda: pm.HalfNormal("a", 1) + pm.HalfNormal("b", 30),
}


@pytest.mark.parametrize("ridge", RIDGES)
def test_a_ridge_spoils_only_the_parameters_on_it(ridge):
    with pm.Model() as model:
        slope = pm.Deterministic("slope", RIDGES[ridge]())
        pm.Normal("y", slope * X + pm.Flat("c"), 0.5, observed=Y)
    fit = bw.mle(model)
    assert fit.flags == {"not_identifiable"}
    assert "do not fix a and b" in repr(fit)
    assert_allclose(
        [fit.value, fit.sd], [[np.nan, np.nan, 1], [np.nan, np.nan, 0.175**0.5]], rtol=1e-6
    )
    assert_allclose([fit.derived.value[0], fit.derived.sd[0]], [2, 0.05**0.5], rtol=1e-6)
    assert bw.mle(model, fixed={"b": 0.5}).flags == set()


def test_a_ridge_under_flat_priors_is_not_sampled():
    with pm.Model() as model:
        pm.Normal("y", RIDGES["sum"]() * X + pm.Flat("c"), 0.5, observed=Y)
    with pytest.raises(ValueError, match=r"improper.*a and b"):
        bw.sample(model)


@pytest.mark.parametrize("x", [[-2.0, -1, 1, 2], [-2.0, 1, 1, 2]])
def test_separated_data_have_a_map_but_no_mle(x):
    with pm.Model() as model:
        odds = pm.Normal("a", 0, 3) + pm.Normal("b", 0, 3) * np.array(x)
        pm.Bernoulli("y", logit_p=odds, observed=[0, 0, 1, 1])
    fit = bw.mle(model)
    assert fit.flags == {"not_converged"}
    assert np.isnan(fit.value).all()
    assert bw.map_estimate(model).flags == set()


def test_a_perfect_fit_has_no_finite_optimum():
    assert bw.mle(bw.models.line(X, 1 + 2 * X)).flags == {"not_converged"}
