"""Bounds, walls and rival optima in a batch, each experiment against an independent answer."""

import math

import numpy as np
import pymc as pm
import pytest
from iminuit import Minuit
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import xlogy

import bothways as bw
from bothways.studies import fits, holds
from bothways.studies.refits import simulated_fits

BINS = np.arange(30) + 0.5


@pytest.fixture(autouse=True)
def no_fallback(monkeypatch):
    def refuse(*_):
        raise AssertionError("an experiment was left out of the batch")

    for module in (fits, holds):
        monkeypatch.setattr(module, "locate_alone", refuse)
        monkeypatch.setattr(module, "settle_all", refuse)


def bump(position):
    return np.exp(-0.5 * ((BINS - position) / 2) ** 2)


@pytest.fixture(scope="module")
def peak():
    with pm.Model() as model:
        height, background = pm.HalfNormal("height", 50), pm.HalfNormal("background", 50)
        mean = height * bump(pm.Uniform("position", 0, 30)) + background
        pm.Poisson("counts", mean, observed=np.full(30, 9))
    return model


def assert_hull(study, name, values, costs):
    """`costs` (experiments, values) is the profile, on a grid that is even and fine."""
    column, step = study.names.index(name), values[1] - values[0]
    inside = np.where(costs < costs.min(axis=1, keepdims=True) + 0.5, values, np.nan)
    assert_allclose(study.estimates[:, column], values[costs.argmin(axis=1)], atol=step)
    hull = np.column_stack([np.nanmin(inside, axis=1), np.nanmax(inside, axis=1)])
    assert_allclose(study.intervals[:, column], hull, atol=2 * step)


@pytest.mark.parametrize("height", [0, 1.6])
def test_a_peak_bounded_at_zero_matches_minuit(peak, height):
    truth = {"height": height, "background": 10.3, "position": 15}
    study = bw.repeat(peak, truth, n=60, seed=1, fixed={"position": 15})
    assert 0 < study.at_bound < 60
    for i, counts in enumerate(study.data["counts"]):

        def cost(a, counts=counts):
            mean = a[0] * bump(15) + a[1]
            return np.sum(mean - counts * np.log(mean))

        minuit = Minuit(cost, [1.0, 10.0])
        minuit.errordef, minuit.tol, minuit.limits = 0.5, 1e-5, [(0, None), (None, None)]
        least = minuit.migrad().fval
        assert_allclose(study.estimates[i, :2], minuit.values, atol=2e-3)
        # MINOS stops within 0.02 of the rise, so the ends are checked by refits.
        for axis, end in np.ndindex(2, 2):
            minuit.values, minuit.fixed = [1.0, 10.0], [axis == 0, axis == 1]
            minuit.values[axis] = value = study.intervals[i, axis, end]
            rise = minuit.migrad().fval - least
            assert rise < 0.5 if value == 0 else rise == pytest.approx(0.5, abs=2e-3)


def test_a_peak_that_is_not_there_is_looked_for_everywhere(peak):
    holds_ = [{}, {"height": 0}]
    free, null = simulated_fits(peak, [0, 10.3, 12], holds_, n=300, seed=1)
    counts = free.data["counts"]
    flat = counts.mean(axis=1, keepdims=True)
    assert_allclose(null.cost, -stats.poisson(flat).logpmf(counts).sum(axis=1), atol=1e-5)
    # The fitted total is the observed one, which leaves the peak's share of it, by bisection.
    shapes = bump(np.linspace(0, 30, 151)[:, None])
    excess = shapes / shapes.mean(axis=1, keepdims=True) - 1
    low, high = np.zeros((300, 151, 1)), np.ones((300, 151, 1))
    for _ in range(16):
        share = (low + high) / 2
        rising = (counts[:, None] * excess / (1 + share * excess)).sum(axis=2, keepdims=True) > 0
        low, high = np.where(rising, [share, high], [low, share])
    gain = xlogy(counts[:, None], 1 + low * excess).sum(axis=2).max(axis=1)
    assert_allclose(null.cost - free.cost, gain, atol=0.02)
    assert_array_equal(free.unfixed[:, 2], free.estimates[:, 0] == 0)


def test_a_weak_wave_is_found_at_its_best_frequency():
    example = bw.examples.get("sinusoid")
    t, sigma = np.sort(np.random.default_rng(1).uniform(-5, 5, 40)), 0.5
    model = example.model(t=t, y=np.zeros(40), sigma=sigma, band=(0.2, 3))
    study = bw.repeat(model, {"frequency": 0.62, "cosine": 0.3, "sine": -0.2}, n=200, seed=1)
    (y,), frequencies = study.data.values(), np.linspace(0.2, 3, 5601)
    phase = 2 * np.pi * np.outer(frequencies, t)
    columns = np.linalg.qr(np.stack([np.cos(phase), np.sin(phase)], axis=2))[0]
    costs = -np.square(y @ columns).sum(axis=2).T / (2 * sigma**2)
    assert np.ptp(frequencies[costs.argmin(axis=1)]) > 1
    assert_hull(study, "frequency", frequencies, costs)


def test_a_shifted_exponential_stands_against_its_wall():
    def delayed(delay, tau, size):
        return delay + pm.Exponential.dist(scale=tau, size=size)

    with pm.Model() as model:
        x = np.array([2.4, 3.9, 2.2, 5.1, 2.9, 3.3])
        pm.CustomDist("x", pm.Flat("delay"), pm.HalfNormal("tau", 20), dist=delayed, observed=x)
    study, fit = bw.repeat(model, {"delay": 2.1, "tau": 1.3}, n=100, seed=1), bw.mle(model)
    first, tau = (data := np.vstack([study.data["x"], x])).min(axis=1), data.mean(axis=1)
    tau -= first
    ends = np.column_stack([first - tau * np.expm1(0.5 / 6), first])
    assert study.at_bound == 100
    assert_allclose(study.estimates, np.column_stack([first, tau])[:-1], rtol=1e-3)
    assert_allclose(study.intervals[:, 0], ends[:-1], atol=2e-4)
    assert_allclose(fit.interval(math.erf(0.5**0.5))[0], ends[-1], atol=1e-7)


def test_a_width_leaves_zero_although_it_has_no_slope_there():
    errors = np.array([15, 10, 16, 11, 9, 11, 10, 18.0])
    with pm.Model() as model:
        sd = pm.math.sqrt(pm.HalfNormal("tau", 10) ** 2 + errors**2)
        pm.Normal("y", pm.Flat("mu"), sd, observed=np.zeros(8))
    study = bw.repeat(model, {"mu": 4.7, "tau": 0}, n=100, seed=1)
    y, taus, mus = study.data["y"], np.linspace(0, 40, 801), np.linspace(-20, 30, 1001)
    variance = taus[:, None] ** 2 + errors**2
    costs = (np.square(one - mus[:, None]) @ (1 / variance).T for one in y)
    costs = [(cost + np.log(variance).sum(axis=1)) / 2 for cost in costs]
    assert 0 < study.at_bound < 100
    assert_hull(study, "tau", taus, np.array([cost.min(axis=0) for cost in costs]))
    assert_hull(study, "mu", mus, np.array([cost.min(axis=1) for cost in costs]))


def test_separated_classes_have_no_estimate_but_a_least_cost():
    x, trials = [-1.0, 0.2, 1.0], [2, 2, 2]
    (free,) = simulated_fits(bw.models.logistic(x, [0, 1, 2], trials), [0, 1.5], n=100, seed=1)
    (counts,) = free.data.values()
    kinds, copies = np.unique(counts, axis=0, return_inverse=True)
    absent = np.array([bw.analytic.logistic(x, k, trials).mle.absent for k in kinds])[copies]
    assert 0 < absent.sum() < 100
    assert_array_equal(np.isnan(free.estimates[:, 0]), absent)
    saturated = -stats.binom(2, counts / 2).logpmf(counts).sum(axis=1)
    assert_allclose(free.cost[absent], saturated[absent], atol=1e-5)


def test_the_means_of_a_mixture_are_tried_both_ways_round():
    def mixture(y):
        with pm.Model() as model:
            mu = pm.Normal("mu", 0, 5, shape=2)
            pm.NormalMixture("y", w=[0.3, 0.7], mu=mu, sigma=1, observed=y)
        return model

    study = bw.repeat(mixture(np.linspace(-1, 2, 40)), {"mu": [0, 1.5]}, n=30, seed=1)
    data, means = study.data["y"], np.linspace(-2, 4, 301)
    parts = stats.norm.pdf(data[:, None], means[:, None])
    costs = [-np.log(0.3 * part[:, None] + 0.7 * part).sum(axis=2) for part in parts]
    assert 0 < (np.diff(study.estimates) < -0.1).sum() < 30
    assert_allclose(study.estimates[:, 0], means[np.min(costs, axis=2).argmin(axis=1)], atol=0.06)
    # With too little spread the means meet, and the curvature there is known.
    y = (data[0] - data[0].mean()) / data[0].std() * 0.9934 + 1.27
    between = 1 / (40 * 0.21 * (1 - y.var()))
    expected = np.sqrt(1 / 40 + np.square([0.7, 0.3]) * between)
    assert_allclose(bw.mle(mixture(y)).sd, expected, rtol=1e-3)
