"""bw.exact on models as a user writes them, against published values and plain sums."""

import copy
import pickle

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bothways as bw
from bothways.discovery import prior_of

SCHOOLS = bw.examples.get("random-effects")


def table(shared, name):
    return pd.read_csv(shared / "reference" / name)


@pytest.mark.parametrize("with_rates", [True, False])
@pytest.mark.slow
def test_the_rats(shared, with_rates):
    data = table(shared, "groups/rats.csv")
    with pm.Model() as model:
        a, b = pm.HalfFlat("a"), pm.HalfFlat("b")
        pm.Potential("prior_shapes", -2.5 * pt.log(a + b))
        pm.Deterministic("mean", a / (a + b))
        pm.Deterministic("size", pt.log(a + b))
        if with_rates:
            pm.Binomial("y", data.rats, pm.Beta("rate", a, b, shape=71), observed=data.tumours)
        else:
            # Far out, its gamma functions cancel and leave a false peak.
            pm.BetaBinomial("y", n=data.rats, alpha=a, beta=b, observed=data.tumours)
    exact = bw.exact(model)
    posterior = exact.posterior
    assert posterior["mean"].value == pytest.approx(0.14430, abs=5e-6)
    assert posterior["size"].value == pytest.approx(2.756, abs=5e-4)
    assert np.isposinf(posterior.value[:2]).all()
    assert exact.log_evidence is None
    if with_rates:
        assert posterior["rate[70]"].value == pytest.approx(0.21086, abs=5e-6)


def test_the_coal_mines(shared):
    data = table(shared, "coal.csv")
    with pm.Model() as model:
        years = pm.DiscreteUniform("years", 1, 111)
        rates = pm.Gamma("early", 1, 1), pm.Gamma("late", 1, 1)
        pm.Poisson("y", pm.math.switch(np.arange(112) < years, *rates), observed=data.disasters)
    exact = bw.exact(model)
    assert exact.method == "a sum over years, with Gamma distributions for early and late"
    assert_allclose(exact.posterior.value, [40.07101, 3.064235, 0.922368], rtol=1e-6)
    assert exact.posterior.pdf("years", 41) == pytest.approx(0.245020, abs=5e-7)


@pytest.mark.parametrize("centred", [True, False])
def test_dyestuff_against_a_plain_sum(shared, centred):
    data = table(shared, "groups/dyestuff.csv")
    index, batches = pd.factorize(data.Batch)
    with pm.Model(coords={"batch": batches}) as model:
        mu = pm.Normal("mu", 1500, 300)
        tau, sigma = pm.HalfNormal("tau", 70), pm.HalfNormal("sigma", 90)
        if centred:
            level = pm.Normal("level", mu, tau, dims="batch")
        else:
            level = pm.Deterministic("level", mu + tau * pm.Normal("z", dims="batch"), dims="batch")
        pm.Normal("y", level[index], sigma, observed=data.Yield)
    exact = bw.exact(model)

    # The midpoint rule, with the yields' covariance written out.
    grid = np.stack(np.meshgrid(np.arange(3, 330, 6), np.arange(21, 140, 2))).reshape(2, -1)
    between = 300**2 + grid[0, :, None, None] ** 2 * (index == index[:, None])
    cov, offsets = between + grid[1, :, None, None] ** 2 * np.eye(30), data.Yield.values - 1500
    pulls = np.linalg.solve(cov, offsets)
    weights = np.exp(-(pulls @ offsets + np.linalg.slogdet(2 * np.pi * cov)[1]) / 2)
    weights *= 12 * stats.halfnorm(0, [70, 90]).pdf(grid.T).prod(axis=1)
    means = [*grid, 1500 + np.vecdot(between[:, 0], pulls)] @ weights / weights.sum()
    found = [exact.posterior[name] for name in ("tau", "sigma", "level[A]")]
    assert_allclose(
        [(own.value - mean) / own.sd for own, mean in zip(found, means, strict=True)], 0, atol=1e-3
    )
    assert exact.log_evidence == pytest.approx(np.log(weights.sum()), abs=1e-5)


def arms(successes, trials):
    with pm.Model() as model:
        p = pm.Uniform("p", 0, 1, shape=len(successes))
        pm.Binomial("k", trials, p, observed=successes)
        pm.Deterministic("difference", p[1] - p[0])
        pm.Deterministic("three_losses", (1 - p[0]) ** 3)
    return model


def test_two_arms_and_the_billiard_table():
    exact = bw.exact(arms([7, 14], [20, 20]))
    assert 1 - exact.posterior["difference"].cdf(0) == pytest.approx(0.98532, abs=5e-6)
    assert_allclose(exact.mle["difference"].interval(0.95), [0.04480, 0.61188], atol=5e-6)
    assert exact.log_evidence == pytest.approx(-2 * np.log(21))
    billiards = bw.exact(arms([5, 3], [8, 9]))
    assert billiards.posterior["three_losses"].value == pytest.approx(1 / 11)
    assert billiards.mle["three_losses"].value == pytest.approx(0.052734, abs=5e-7)


def test_thousands_of_arms():
    successes = np.arange(5000) % 21
    posterior = bw.exact(arms(successes, np.full(5000, 20))).posterior
    assert_allclose(posterior.sd, stats.beta(1 + successes, 21 - successes).std())


def test_a_result_keeps_to_the_model_as_it_was_and_can_be_copied():
    with pm.Model():
        y = pm.Data("y", [3.1, 4.7, 2.2, 5.9, 4.4])
        pm.Normal("seen", pm.Normal("mu", 3, 7), pm.HalfNormal("sigma", 4), observed=y)
        exact = bw.exact()
        pm.set_data({"y": [13.1, 14.7, 12.2, 15.9, 11.0, 12.0]})
        second = bw.exact()
        pm.set_data({"y": [0.0, 1.0]})
    assert second.posterior["mu"].value > 12
    assert second.mle["mu"].value == pytest.approx(13.15)
    for twin in (exact, pickle.loads(pickle.dumps(exact)), copy.deepcopy(exact)):
        assert twin.mle["mu"].value == pytest.approx(4.06)
        assert_allclose(twin.posterior.draw(3, 1), exact.posterior.draw(3, 1))
        assert "quadrature over sigma, with a Gaussian for mu" in " ".join(repr(twin).split())
    assert bw.check(exact.posterior.chains(seed=1), exact).verdict == "agree"


@pytest.mark.parametrize(
    ("weight", "centre", "width"), [(1e-5, 777.3, 1e-3), (1e-3, 1.2, 3e-3), (1e-9, -3e4, 2.5)]
)
def test_a_faint_second_mode_is_counted(weight, centre, width):
    with pm.Model() as model:
        pm.NormalMixture("x", np.array([1 - weight, weight]), [0.1, centre], [0.9, width])
    mean = 0.1 + weight * (centre - 0.1)
    square = (1 - weight) * (0.1**2 + 0.9**2) + weight * (centre**2 + width**2)
    posterior = bw.exact(model).posterior
    assert_allclose([*posterior.value, *posterior.sd], [mean, (square - mean**2) ** 0.5], atol=1e-4)


def test_a_spike_on_a_slab_with_unknown_noise():
    y = np.array([0.3, 0.9, -0.2, 0.8, 0.5, -0.6, 1.1, 0.1])
    with pm.Model() as model:
        effect = pm.NormalMixture("effect", [0.003, 0.997], [0, 0], [1e-3, 1])
        pm.Normal("y", effect, pm.HalfNormal("s", 1), observed=y)
    x = np.union1d(np.linspace(-4, 4, 4001), np.linspace(-0.01, 0.01, 401))
    s = np.linspace(0.05, 5, 600)[:, None]
    squares = np.square(y[:, None] - x).sum(axis=0)
    density = np.sum(np.exp(-(s**2) / 2 - squares / 2 / s**2) / s**8, axis=0)
    density *= 0.003 * stats.norm.pdf(x, 0, 1e-3) + 0.997 * stats.norm.pdf(x)
    mean = np.trapezoid(density * x, x) / np.trapezoid(density, x)
    assert bw.exact(model).posterior["effect"].value == pytest.approx(mean, abs=3e-6)


@pytest.mark.slow
def test_an_order_is_part_of_the_prior():
    with pm.Model() as model:
        ordered = pm.distributions.transforms.ordered
        mu = pm.Normal("mu", shape=2, transform=ordered, initval=[-1, 1])
        pm.Normal("y", mu, 1, observed=[0.3, 0.1])
    exact, share = bw.exact(model), stats.norm.cdf(-0.1)
    gap = stats.norm.pdf(0.1) / share - 0.1
    assert_allclose(exact.posterior.value, [0.1 - gap / 2, 0.1 + gap / 2], atol=1e-5)
    free = stats.norm(0, 2**0.5).logpdf([0.3, 0.1]).sum()
    assert exact.log_evidence == pytest.approx(free + np.log(2 * share), abs=1e-5)


def test_two_groups_cannot_make_a_flat_spread_proper():
    with pm.Model():
        theta = pm.Normal("theta", pm.Flat("mu"), pm.HalfFlat("tau"), shape=2)
        pm.Normal("y", theta, [15, 10], observed=[28, 8])
        assert bw.exact().posterior.flags == {"improper"}


def test_an_improper_posterior_and_prior_are_named():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("a") + pm.Flat("b"), 0.7, observed=[0.3, 1.1])
    exact = bw.exact(model)
    assert (exact.posterior.flags, exact.log_evidence) == ({"improper"}, None)
    assert prior_of(model).improper == ("a", "b")
