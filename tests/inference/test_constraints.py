"""Optima on or near a bound, against a wall of zero density, on a flat bottom or on a ridge."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import bothways as bw

pytestmark = pytest.mark.slow

ONE_SD = 0.682689492
LIVES = np.array([12.0, 14, 16])


def shifted_exponential(theta, data):
    def logp(x, theta):
        return pt.switch(x >= theta, theta - x, -np.inf)

    pm.CustomDist("x", theta, logp=logp, observed=data)


def truncated_exponential(theta, data):
    pm.Truncated("x", pm.Exponential.dist(1), lower=theta, observed=data)


def log_of_a_step(theta, data):
    pm.Potential("likelihood_x", pt.log(pt.exp(theta - data) * (data >= theta)).sum())


@pytest.mark.parametrize("observe", [shifted_exponential, truncated_exponential, log_of_a_step])
def test_a_guarantee_ends_at_the_first_failure(observe):
    with pm.Model() as model:
        observe(pm.Flat("theta"), pm.Data("lives", LIVES))
    fit = bw.mle(model)
    assert (fit.flags, fit.value[0]) == ({"at_bound"}, 12)
    assert_allclose(fit.interval(ONE_SD), [[12 - 1 / 6, 12]], atol=1e-6)
    assert_allclose(fit.profile("theta", [11, 12.5]).deviance, [6, np.inf], rtol=1e-5)


@pytest.mark.parametrize(("shift", "unit"), [(-40, 1), (1.7e9, 1), (0, 1e-9), (0, 1e12)])
def test_a_wall_is_found_at_any_place_and_scale(shift, unit):
    with pm.Model() as model:
        theta, scale = pm.Flat("theta"), pm.HalfFlat("scale")
        z = (pm.Data("lives", LIVES * unit + shift) - theta) / scale
        pm.Potential("likelihood_x", pt.switch(z >= 0, -z - pt.log(scale), -np.inf))
    fit = bw.mle(model)
    assert fit.raised == {"at_bound"}
    assert_allclose((fit.value - [shift, 0]) / unit, [12, 2], atol=1e-4)
    assert_allclose(fit.sd / unit, [np.nan, 2 / 3**0.5], rtol=1e-3)


def test_draws_stay_behind_a_wall():
    with pm.Model() as model:
        shifted_exponential(pm.Flat("theta"), pm.Data("lives", LIVES))
    drawn = bw.sample(model, seed=1).posterior["theta"].values
    assert drawn.max() <= 12
    assert_allclose([drawn.mean(), drawn.std()], [12 - 1 / 3, 1 / 3], atol=0.06)


@pytest.mark.parametrize(
    ("problem", "arguments", "value", "sd"),
    [
        ("signal_over_background", (1000010, 1e6), 10, 1000010**0.5),
        ("signal_over_background", (999900, 1e6), 0, np.nan),
        ("signal_over_background", (100, 99.99), 0.01, 10),
        ("signal_over_background", (10**9, 3), 10**9 - 3, 10**4.5),
        ("signal_over_background", (10**12 + 500, 1e12), 500, 1e6),
        ("bounded_mean", (1e-4, 1), 1e-4, 1),
        ("bounded_mean", (1e-5, 1), 1e-5, 1),
        ("bounded_mean", (-1e-5, 1), 0, np.nan),
        ("bounded_mean", (0, 1), 0, np.nan),
        ("bounded_mean", (-1e7, 1), 0, np.nan),
        ("bounded_mean", (1e11, 1), 1e11, 1),
        ("bounded_mean", (3e13, 1), 3e13, 1),
        ("binomial", (10**7, 10**7), 1, np.nan),
        ("binomial", (10**5, 10**5), 1, np.nan),
        ("binomial", (0, 10**7), 0, np.nan),
        ("binomial", (10**7 - 1, 10**7), 1 - 1e-7, 1e-7),
        ("binomial", (4e14, 1e15), 0.4, (0.24 / 1e15) ** 0.5),
        ("poisson", (10**15,), 1e15, 10**7.5),
        ("poisson", (10**12,), 1e12, 1e6),
    ],
)
def test_an_optimum_at_an_extreme_is_measured_in_its_own_parameter(problem, arguments, value, sd):
    fit = bw.mle(getattr(bw.models, problem)(*arguments))
    exact = getattr(bw.analytic, problem)(*arguments).mle.interval()
    width = np.ptp(exact)
    assert fit.flags == ({"at_bound"} if np.isnan(sd) else set())
    assert_allclose(fit.value, value, rtol=1e-14, atol=1e-8 * width)
    assert_allclose(fit.sd, sd, rtol=1e-5)
    assert_allclose(fit.interval(), exact, rtol=1e-14, atol=1e-5 * width)


def test_a_study_of_a_faint_signal_loses_no_experiment():
    model = bw.models.signal_over_background(1000500, 1e6)
    study = bw.repeat(model, {"signal": 500}, n=200, seed=1)
    counts = study.data["events"].ravel()
    assert study.failed == 0
    assert_allclose(study.estimates[:, 0], np.maximum(counts - 1e6, 0), atol=1)
    exact = np.vstack([bw.analytic.signal_over_background(n, 1e6).mle.interval() for n in counts])
    assert_allclose(study.intervals[:, 0], exact, atol=2)


def falling_counts(counts=(6, 1, 0)):
    with pm.Model() as model:
        mean = pm.Flat("a") + pm.Flat("b") * np.arange(3.0)
        pm.Deterministic("middle", mean[1])
        pm.Poisson("n", mean, observed=pm.Data("counts", counts))
    return model


def test_a_poisson_mean_that_reaches_zero():
    fit, counts = bw.mle(falling_counts()), np.array([6, 1, 0])
    assert fit.flags == {"at_bound"}
    assert_allclose([fit.value, fit.sd], [[14 / 3, -7 / 3], [np.nan] * 2], rtol=1e-7)

    def cost(a, b):
        return -stats.poisson.logpmf(counts, np.maximum(a + b * np.arange(3), 0)).sum()

    def least(along, low):
        return optimize.minimize_scalar(along, bounds=(low, 50), options={"xatol": 1e-10}).fun

    (a_ends, b_ends), best = fit.interval(ONE_SD), cost(14 / 3, -7 / 3)
    rises = [least(lambda b, a=a: cost(a, b), -a / 2) - best for a in a_ends]
    rises += [least(lambda a, b=b: cost(a, b), -2 * b) - best for b in b_ends]
    assert_allclose(rises, 0.5, atol=1e-4)
    assert fit.log_density == pytest.approx(-best, abs=1e-7)
    a, b = fit.contour("a", "b", points=12).T
    assert (a + 2 * b > -1e-6).all()
    assert max(map(cost, a, b)) - best == pytest.approx(2.2958 / 2, abs=1e-3)


def test_a_study_against_a_slanting_wall():
    study = bw.repeat(falling_counts(), {"a": 9, "b": -4}, n=12, seed=1)
    assert study.failed == 0
    assert study.bounded.any()
    for counts, estimate, ends in zip(
        study.data["n"][:4], study.estimates, study.intervals, strict=False
    ):
        alone = bw.mle(falling_counts(counts))
        assert_allclose(estimate, alone.value, atol=1e-2)
        assert_allclose(ends, alone.interval(), atol=1e-2)


def test_a_curved_wall_leaves_other_parameters_their_errors():
    with pm.Model() as model:
        u, v = pm.Flat("u"), pm.Flat("v")
        pm.Potential("prior_disc", pt.log(pt.switch(u**2 + v**2 <= 1, 1, 0)))
        pm.Normal("seen", pt.stack([u, v, pm.Flat("w")]), 0.5, observed=pm.Data("y", [3, 4, 1.5]))
    fit = bw.mle(model)
    assert fit.flags == {"at_bound"}
    assert_allclose([fit.value, fit.sd], [[0.6, 0.8, 1.5], [np.nan, np.nan, 0.5]], rtol=1e-5)
    turn = np.arccos(1 - 1 / 40)
    assert_allclose(
        fit.interval(ONE_SD)[0], np.cos(np.arccos(0.6) + turn * np.r_[1, -1]), atol=1e-4
    )

    pm.set_data({"y": [0.6, 0.7999, 1.5]}, model=model)
    fit = bw.mle(model)
    assert fit.flags == set()
    assert_allclose([fit.value, fit.sd], [[0.6, 0.7999, 1.5], [0.5] * 3], rtol=1e-6)


def test_uniform_errors_give_the_minimax_line():
    x = np.linspace(0, 5, 12)
    y = 1.3 + 0.7 * x + np.random.default_rng(0).uniform(-0.5, 0.5, 12)
    with pm.Model() as model:
        line, half = pm.Flat("a") + pm.Flat("b") * x, pm.HalfFlat("half")
        pm.Uniform("y", line - half, line + half, observed=y)
    rows = np.column_stack([np.ones(12), x])
    best = optimize.linprog(
        [0, 0, 1], np.c_[np.r_[rows, -rows], -np.ones(24)], np.r_[y, -y], bounds=(None, None)
    )
    fit = bw.mle(model)
    assert fit.flags == {"at_bound"}
    assert_allclose(fit.value, best.x, rtol=1e-7)
    assert_allclose(fit.interval(ONE_SD)[2], best.x[2] * np.exp([0, 1 / 24]), rtol=1e-5)


@pytest.mark.parametrize("readings", [[1, 2, 4, 9], [-3, -1, 1.5, 2], [0, 100], [5, 6, 6.5, 20]])
def test_laplace_errors_on_an_even_number_of_points(readings):
    with pm.Model() as model:
        pm.Laplace(
            "y", pm.Flat("centre"), 1.5, observed=pm.Data("readings", np.array(readings, float))
        )
    fit, half = bw.mle(model), len(readings) // 2
    low, high = readings[half - 1 : half + 1]
    assert fit.flags == set()
    assert fit.value[0] == pytest.approx((low + high) / 2, abs=1e-5)
    assert "flat top" in repr(fit)
    assert_allclose(fit.interval(ONE_SD), [[low - 0.375, high + 0.375]], atol=1e-4)


@pytest.mark.parametrize("jump", [2, 0.6])
def test_a_change_point_is_scanned(jump):
    t = np.arange(40.0)
    y = jump * (t >= 17) + np.random.default_rng(3).normal(0, 0.5, 40)
    with pm.Model() as model:
        mean = pt.switch(t < pm.Uniform("change", 0, 39), pm.Flat("before"), pm.Flat("after"))
        pm.Normal("y", mean, 0.5, observed=y)
    early = np.arange(1, 40)
    chi2 = np.array([k * y[:k].var() + (40 - k) * y[k:].var() for k in early]) / 0.25
    best, within = early[chi2.argmin()], early[chi2 < chi2.min() + 3.841459]
    fit = bw.mle(model)
    assert fit.flags == set()
    assert_allclose(fit.value, [best - 0.5, y[:best].mean(), y[best:].mean()], atol=0.02)
    assert_allclose(fit.sd[1:], 0.5 / np.sqrt([best, 40 - best]), rtol=1e-6)
    assert_allclose(fit["change"].interval(0.95), [within[0] - 1, within[-1]], atol=1e-4)


def test_a_mixture_weight_on_its_bound():
    counts = np.random.default_rng(3).binomial(6, 0.5, 40)
    with pm.Model() as model:
        pm.ZeroInflatedPoisson("y", pm.Beta("psi", 2, 2), pm.Gamma("mu", 2, 1), observed=counts)
    fit = bw.mle(model)
    assert fit.flags == {"at_bound"}
    assert_allclose([fit.value, fit.sd], [[1, 2.9], [np.nan, (2.9 / 40) ** 0.5]], rtol=1e-6)


def test_a_box_that_can_slide_over_its_data():
    with pm.Model() as model:
        centre = pm.Flat("centre")
        pm.Uniform("x", centre - 0.5, centre + 0.5, observed=[7.2, 7.9, 7.4, 7.5])
    fit = bw.mle(model)
    assert fit.flags == set()
    assert fit.value[0] == pytest.approx(7.55)
    assert_allclose(fit.interval(), [[7.4, 7.7]], atol=1e-6)


def test_a_ridge_under_laplace_errors_is_still_a_ridge():
    with pm.Model() as model:
        pm.Laplace("y", pm.Flat("a") + pm.Flat("b"), 1.5, observed=[1.0, 2, 4, 9, 11])
    assert bw.mle(model).raised == {"not_identifiable"}


def test_overflow_in_a_prior_is_no_bound():
    with pm.Model() as model:
        pm.Normal("y", pm.Gumbel("mu", 0, 1), 1, observed=-800.0)
    fit = bw.mle(model)
    assert fit.flags == set()
    assert_allclose([fit.value[0], fit.sd[0]], [-800, 1])


T = np.linspace(0, 6, 40)
NOISE = np.random.default_rng(0).normal(0, 0.05, 40)
BENT_RIDGES = {
    "ratio": (lambda a, b: T * a / b, 1.7 * T, "ab"),
    "pendulum": (lambda g, s, r: pt.cos(pt.sqrt(g / (s + r)) * T), np.cos(1.1 * T), "gsr"),
    "circle": (lambda a, b: (a**2 + b**2) * T, 1.7 * T, "ab"),
}


@pytest.mark.parametrize("ridge", BENT_RIDGES)
@pytest.mark.parametrize("prior", [pm.Flat, pm.HalfFlat])
def test_a_bent_ridge_is_named(ridge, prior):
    curve, y, names = BENT_RIDGES[ridge]
    with pm.Model() as model:
        mean = curve(*(prior(name, initval=1.5) for name in names)) + pm.Flat("c")
        pm.Normal("y", mean, 0.05, observed=y + 0.3 + NOISE)
    fit = bw.mle(model)
    assert fit.raised == {"not_identifiable"}
    assert np.isnan(fit.value[:-1]).all()
    assert abs(fit.value[-1] - 0.3) < 3 * fit.sd[-1] < 0.06


def test_nested_effects_that_are_not_integrated_out_fix_no_scale():
    school, room = np.arange(48) // 16, np.arange(48) // 8
    rng = np.random.default_rng(0)
    y = 5 + rng.normal(0, 2, 3)[school] + rng.normal(0, 1, 6)[room] + rng.normal(0, 0.5, 48)
    with pm.Model() as model:
        schools = pm.HalfNormal("school_sd", 3) * pm.Normal("school", shape=3)
        rooms = pm.HalfNormal("room_sd", 3) * pm.Normal("room", shape=6)
        mean = pm.Normal("mu", 0, 10) + schools[school] + rooms[room]
        pm.Normal("y", mean, pm.HalfNormal("sigma", 3), observed=y)
    fit = bw.mle(model, integrate=[])
    assert fit.raised == {"not_identifiable"}
    assert np.isnan(fit.value[:-1]).all()
    sigma = np.sqrt(y.reshape(6, 8).var(axis=1).mean())
    assert_allclose([fit.value[-1], fit.sd[-1]], [sigma, sigma / 96**0.5], rtol=1e-5)


@pytest.mark.parametrize(("period", "span"), [(86400, 5e5), (600, 3600), (12, 100)])
@pytest.mark.parametrize("one_turn", [False, True])
def test_a_wave_against_unix_time(period, span, one_turn):
    t = np.sort(np.random.default_rng(1).uniform(0, span, 40))
    y = 2 * np.cos(2 * np.pi * t / period + 0.4) + NOISE

    def fit(origin):
        with pm.Model() as model:
            angle = 2 * np.pi * pm.Data("t", t + origin) / pm.HalfFlat("T")
            angle += pm.Uniform("phi", -np.pi, np.pi) if one_turn else pm.Flat("phi")
            pm.Normal("y", pm.HalfFlat("A") * pt.cos(angle), 0.05, observed=y)
        return bw.mle(model, start={"T": 1.01 * period, "A": 1.5})

    near, far = fit(0), fit(1.7e9)
    assert far.raised == ({"not_identifiable"} if one_turn else set())
    for name in "TA":
        assert far[name].value == pytest.approx(near[name].value, abs=1e-2 * near[name].sd)
        assert far[name].sd == pytest.approx(near[name].sd, rel=1e-2)
        assert_allclose(far[name].interval(), near[name].interval(), atol=1e-2 * near[name].sd)


@pytest.mark.parametrize("prior", [pm.Flat, pm.HalfFlat])
def test_a_decay_against_unix_time(prior):
    t = np.linspace(0, 4e7, 40)
    y = 3 * np.exp(-t / 1.2e7) + NOISE

    def fit(origin):
        with pm.Model() as model:
            mean = prior("A") * pt.exp(-pm.Data("t", t + origin) / pm.HalfFlat("tau"))
            pm.Normal("y", mean, 0.05, observed=y)
        return bw.mle(model)

    near, far = fit(0), fit(1.7e9)
    assert far.flags == set()
    assert_allclose([far.value[1], far.sd[1]], [near.value[1], near.sd[1]], rtol=1e-5)
    assert_allclose(far.interval()[1], near.interval()[1], rtol=1e-5)
    assert far.value[0] == pytest.approx(near.value[0] * np.exp(1.7e9 / near.value[1]), rel=1e-4)


def test_a_row_whose_mean_passes_through_infinity():
    x = np.array([0, 0.5, 1, 2, 4, 8, 16])
    y = np.array([0.02, 0.55, 1.52, 2.9, 4.2, 4.72, 4.93])

    def fit(rows):
        with pm.Model() as model:
            v, k, n = (pm.HalfFlat(name) for name in "VKn")
            pm.Normal("y", v / (1 + (k / x[rows]) ** n), 0.05, observed=y[rows])
        return bw.mle(model)

    assert_allclose(fit(slice(None)).value, fit(slice(1, None)).value, rtol=1e-6)
