"""Ten varied models for the sampling benchmark, written the plain way. Each has its data in `y`."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

import bothways as bw


def line() -> Any:
    data = bw.examples.get("straight-line").arguments()
    with pm.Model() as model:
        mean = pm.Flat("intercept") + pm.Flat("slope") * np.asarray(data["x"])
        pm.Normal("observed", mean, 0.3, observed=pm.Data("y", data["y"]))
    return model


def regression(n: int = 200, k: int = 5) -> Any:
    rng = np.random.default_rng(0)
    design = rng.normal(size=(n, k))
    y = design @ rng.normal(size=k) + rng.normal(size=n)
    with pm.Model() as model:
        mean = design @ pm.Normal("beta", 0, 2, shape=k)
        pm.Normal("observed", mean, pm.HalfNormal("sigma", 2), observed=pm.Data("y", y))
    return model


def schools() -> Any:
    data = bw.examples.get("random-effects").arguments()
    with pm.Model() as model:
        theta = pm.Normal("mu", 0, 5) + pm.HalfCauchy("tau", 5) * pm.Normal("z", shape=8)
        y = pm.Data("y", np.array(data["y"], dtype=float))
        pm.Normal("observed", theta, np.array(data["sigma"], dtype=float), observed=y)
    return model


def logistic() -> Any:
    rng = np.random.default_rng(1)
    design = rng.normal(size=(500, 25)) + 0.5 * rng.normal(size=(500, 1))
    y = rng.random(500) < 1 / (1 + np.exp(-design @ rng.normal(0, 0.4, 25)))
    with pm.Model() as model:
        score = pm.Normal("intercept", 0, 2) + design @ pm.Normal("beta", 0, 1, shape=25)
        pm.Bernoulli("observed", logit_p=score, observed=pm.Data("y", y.astype(int)))
    return model


def decay() -> Any:
    t = np.linspace(0, 6, 40)
    y = 5 * np.exp(-0.7 * t) + 1 + 0.3 * np.random.default_rng(2).standard_t(4, 40)
    with pm.Model() as model:
        height, rate = pm.HalfNormal("height", 10), pm.LogNormal("rate", 0, 1)
        mean = height * pt.exp(-rate * t) + pm.Normal("floor", 0, 5)
        noise, nu = pm.HalfNormal("sigma", 1), pm.Gamma("nu", 2, 0.1)
        pm.StudentT("observed", nu=nu, mu=mean, sigma=noise, observed=pm.Data("y", y))
    return model


def process() -> Any:
    rng = np.random.default_rng(3)
    x = np.sort(rng.uniform(0, 10, 30))
    y = np.sin(x) + 0.3 * rng.normal(size=30)
    with pm.Model() as model:
        length, height = pm.Gamma("length", 2, 1), pm.HalfNormal("height", 2)
        gp = pm.gp.Marginal(cov_func=height**2 * pm.gp.cov.ExpQuad(1, length))
        gp.marginal_likelihood("observed", x[:, None], pm.Data("y", y), pm.HalfNormal("sigma", 1))
    return model


def counties() -> Any:
    rng = np.random.default_rng(4)
    county = np.r_[np.arange(85), rng.choice(85, 800, p=rng.dirichlet(np.full(85, 0.7)))]
    floor = (rng.random(885) < 0.2) * 1.0
    y = rng.normal(1.5, 0.33, 85)[county] - 0.7 * floor + 0.75 * rng.normal(size=885)
    with pm.Model() as model:
        level = pm.Normal("level", pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 1), shape=85)
        mean = level[county] + pm.Normal("slope", 0, 5) * floor
        pm.Normal("observed", mean, pm.HalfNormal("sigma", 1), observed=pm.Data("y", y))
    return model


def counts() -> Any:
    rng = np.random.default_rng(5)
    site, year = np.divmod(np.arange(240), 8)
    y = rng.poisson(np.exp(1 + rng.normal(0, 0.6, 30)[site] + rng.normal(0, 0.2, 8)[year]))
    with pm.Model() as model:
        by_site = pm.HalfNormal("site_sd", 1) * pm.Normal("site", shape=30)
        by_year = pm.HalfNormal("year_sd", 1) * pm.Normal("year", shape=8)
        rate = pt.exp(pm.Normal("base", 0, 3) + by_site[site] + by_year[year])
        pm.Poisson("observed", rate, observed=pm.Data("y", y))
    return model


def mixture() -> Any:
    rng = np.random.default_rng(6)
    y = np.r_[rng.normal(-1, 0.7, 90), rng.normal(2, 1, 60)]
    with pm.Model() as model:
        ordered = pm.distributions.transforms.ordered
        means = pm.Normal("means", 0, 5, shape=2, transform=ordered, initval=np.array([-1.0, 1]))
        weights, sds = pm.Dirichlet("weights", np.ones(2)), pm.HalfNormal("sds", 2, shape=2)
        pm.NormalMixture("observed", weights, means, sds, observed=pm.Data("y", y))
    return model


def volatility() -> Any:
    rng = np.random.default_rng(7)
    y = np.exp(np.cumsum(rng.normal(0, 0.15, 300))) * rng.normal(size=300)
    with pm.Model() as model:
        step, first = pm.Exponential("step", 10), pm.Normal.dist(0, 2)
        level = pm.GaussianRandomWalk("level", sigma=step, init_dist=first, shape=300)
        pm.Normal("observed", 0, pt.exp(level), observed=pm.Data("y", y))
    return model


MODELS = {
    line: "a line whose parameters are 99% correlated",
    regression: "a well-scaled regression",
    schools: "non-centred eight schools",
    logistic: "logistic regression, 26 coefficients",
    decay: "a decay curve with Student's noise",
    process: "a Gaussian process on 30 points",
    counties: "centred intercepts of 85 groups",
    counts: "Poisson counts, crossed non-centred effects",
    mixture: "an ordered mixture of two normals",
    volatility: "stochastic volatility, 300 steps",
}
