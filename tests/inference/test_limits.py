"""Shapes that run to infinity: a t on light tails, a negative binomial with no overdispersion."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bothways as bw
from bothways.inference import Evaluator, with_gammas_paired

RNG = np.random.default_rng(1)
COUNTS, LIGHT = RNG.binomial(10, 0.4, 40), RNG.uniform(-1, 1, 40)
X = np.linspace(0.5, 10, 20)
LINE = 0.3 * X + 0.004 * X**2


def normal_limit(centre=None):
    centre = LIGHT.mean() if centre is None else centre
    return stats.norm.logpdf(LIGHT, centre, np.sqrt(np.mean((LIGHT - centre) ** 2))).sum()


def poisson_limit(mean=None):
    return stats.poisson.logpmf(COUNTS, COUNTS.mean() if mean is None else mean).sum()


def shape(inverse):
    return 1 / pm.HalfNormal("phi", 1) if inverse else pm.HalfCauchy("shape", 10)


def student(inverse=False):
    with pm.Model() as model:
        mu, sigma = pm.Normal("mu", 0, 5), pm.HalfNormal("sigma", 5)
        pm.StudentT("y", nu=shape(inverse), mu=mu, sigma=sigma, observed=LIGHT)
    return model


def negative_binomial(inverse=False):
    with pm.Model() as model:
        mu = pm.HalfNormal("mu", 20)
        pm.NegativeBinomial("y", mu=mu, alpha=shape(inverse), observed=COUNTS)
    return model


def student_by_hand():
    def logp(y, nu, mu, sigma):
        top = pt.gammaln((nu + 1) / 2) - pt.gammaln(nu / 2) - pt.log(nu * np.pi * sigma**2) / 2
        return top - (nu + 1) / 2 * pt.log1p(((y - mu) / sigma) ** 2 / nu)

    with pm.Model() as model:
        mu, sigma = pm.Normal("mu", 0, 5), pm.HalfNormal("sigma", 5)
        pm.CustomDist("y", shape(False), mu, sigma, logp=logp, observed=LIGHT)
    return model


def beta_binomial():
    with pm.Model() as model:
        rate, size = pm.Beta("rate", 1, 1), shape(False)
        pm.BetaBinomial("y", n=20, alpha=rate * size, beta=(1 - rate) * size, observed=COUNTS)
    return model


def censored_student():
    with pm.Model() as model:
        mu, sigma = pm.Normal("mu", 0, 5), pm.HalfNormal("sigma", 5)
        whole = pm.StudentT.dist(nu=shape(False), mu=mu, sigma=sigma)
        pm.Censored("y", whole, lower=None, upper=0.9, observed=np.minimum(LIGHT, 0.9))
    return model


def censored_limit():
    seen, beyond = LIGHT[LIGHT < 0.9], np.count_nonzero(LIGHT >= 0.9)
    law = stats.norm(*stats.norm.fit(stats.CensoredData(seen, right=[0.9] * beyond)))
    return law.logpdf(seen).sum() + beyond * law.logsf(0.9)


def test_a_difference_of_ln_gamma_keeps_its_digits():
    a, steps = pt.dscalar("a"), np.array([0.0, 1, 3, 20])
    paired = Evaluator(with_gammas_paired([pt.gammaln(a + steps) - pt.gammaln(a)], [a]))
    sizes = np.array([0.01, 2.5, 990, 1001, 1e6, 1e15, 1e100])
    (found,) = paired.stacks({}, {a: sizes}, len(sizes))
    products = [[np.log(size + np.arange(k)).sum() for k in steps] for size in sizes]
    assert_allclose(found, products, rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        (student, normal_limit),
        (negative_binomial, poisson_limit),
        pytest.param(student_by_hand, normal_limit, marks=pytest.mark.slow),
        pytest.param(censored_student, censored_limit, marks=pytest.mark.slow),
        pytest.param(
            beta_binomial,
            lambda: stats.binom.logpmf(COUNTS, 20, COUNTS.mean() / 20).sum(),
            marks=pytest.mark.slow,
        ),
    ],
)
def test_there_is_no_best_fit_but_ln_l_has_its_limit(model, limit):
    fit = bw.mle(model())
    assert fit.flags == {"not_converged"}
    assert fit.supremum == pytest.approx(limit(), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "best"),
    [
        (student, [LIGHT.mean(), LIGHT.std(), 0]),
        (negative_binomial, [COUNTS.mean(), 0]),
    ],
)
def test_the_inverse_of_the_shape_is_on_its_bound(model, best):
    fit = bw.mle(model(inverse=True))
    assert fit.flags == {"at_bound"}
    assert_allclose(fit.value, best, rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "curve",
    [
        lambda size, tau: size * (1 - pt.exp(-X / tau)),
        lambda size, tau: pm.Flat("offset") - size * pt.exp(-X / tau),
    ],
)
def test_a_curve_that_straightens_for_ever_has_no_best_fit(curve):
    with pm.Model() as model:
        pm.Normal("y", curve(pm.HalfFlat("size"), pm.HalfFlat("tau")), 0.1, observed=LINE)
    assert "not_converged" in bw.mle(model).flags


def test_a_test_uses_the_limits():
    test = bw.hypothesis_test(student(), {"mu": 0.3}, n=2000, seed=1)
    assert test.statistic == pytest.approx(2 * (normal_limit() - normal_limit(0.3)), abs=1e-4)
    assert test.frequentist.tail.failed == 0
    # The null is a Normal, under which a t's fit is nearly always close to a Normal's.
    assert test.p_value == pytest.approx(stats.ttest_1samp(LIGHT, 0.3).pvalue, abs=4 * test.error)


@pytest.mark.slow
def test_an_empty_cell_is_tested_by_its_limit():
    with pm.Model() as model:
        odds = pm.Normal("a", 0, 3) + pm.Normal("b", 0, 3) * np.array([0, 1])
        pm.Binomial("k", n=15, logit_p=odds, observed=[5, 0])
    cells = np.array([[5, 10], [0, 15]])
    g = 2 * special.xlogy(cells, cells / cells.mean(axis=0)).sum()
    assert bw.hypothesis_test(model, {"b": 0}, n=100, seed=1).statistic == pytest.approx(g)


@pytest.mark.slow
def test_a_ranking_uses_the_limit():
    with pm.Model() as poisson:
        pm.Poisson("y", pm.HalfNormal("mu", 20), observed=COUNTS)
    ranking = bw.rank_models({"wider": negative_binomial(), "poisson": poisson}, seed=1)
    assert_allclose(ranking.aic, np.array([4, 2]) - 2 * poisson_limit(), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "truth", "sd"),
    [
        (student, {"mu": 4, "sigma": 2, "phi": 0}, 2),
        (negative_binomial, {"mu": 4, "phi": 0}, 2),
        (negative_binomial, {"mu": 4, "phi": 1e-18}, 2),
        (negative_binomial, {"mu": 4, "phi": 0.75}, 4),
    ],
)
def test_the_limit_is_simulated(model, truth, sd):
    def moments(data):
        return {"mu": data["y"].mean(), "phi": data["y"].var(ddof=1)}

    study = bw.repeat(model(inverse=True), truth, estimator=moments, n=2000, seed=1)
    spread = study.estimates.std(axis=0) / np.sqrt(2000)
    assert (np.abs(study.estimates.mean(axis=0) - [4, sd**2]) < 4 * spread).all()


@pytest.mark.slow
def test_the_deviance_on_the_bound_is_the_limit():
    counts = bw.goodness_of_fit(negative_binomial(inverse=True), n=200, seed=1).frequentist
    poisson = 2 * special.xlogy(COUNTS, COUNTS / COUNTS.mean()).sum()
    assert counts.observed == pytest.approx(poisson, rel=1e-4)
    assert counts.tail.failed == 0
    # At the Normal limit the deviance is n, its least value, as for about half of such data.
    light = bw.goodness_of_fit(student(inverse=True), n=200, seed=1)
    assert light.frequentist.observed == pytest.approx(len(LIGHT))
    assert "No misfit found" in str(light)
